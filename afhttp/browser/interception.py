"""Pausing the browser's requests to apply the request policy, mocked routes, headers and proxy logins."""

import asyncio
import base64
from collections.abc import Callable
from dataclasses import dataclass, field

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.targets import glob_matches
from afhttp.protocol.traffic import HopPolicy, Request, Response

_UNTHROTTLED = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
_NOT_REPLAYED = ("content-encoding", "content-length", "transfer-encoding", "connection", "set-cookie")


@dataclass
class Rules:
    policy: HopPolicy
    every_request: bool = False
    """Otherwise only documents are stopped, which is all that the default policy judges."""
    socket_hosts: tuple[str, ...] | None = None
    """The only hosts that WebSockets may reach, as `example.com` or `*.example.com`."""
    proxy_login: Callable[[str], tuple[str, str] | None] = lambda _: None
    routes: dict[str, Response | None] = field(default_factory=dict)
    """By URL pattern: the answer to give in the server's place, or None to fail the request."""
    has_others_proxy: bool = False
    """The browser's owner has the proxy's password."""
    goes_direct: bool = False


@dataclass
class Interceptor:
    main_frame: str
    rules: Rules | None = None
    opening: Request | Response | None = None
    """What the next navigation sends in place of a plain GET, or gets in place of sending anything."""
    relay_url: str | None = None
    """Where the browser is to get such a response from, without the page knowing."""
    refused: dict[str, AfhttpError] = field(default_factory=dict)
    """By CDP request id."""
    attended: bool = False
    """A person has the tab, and answers a site's password challenge."""
    _answered: set[str] = field(default_factory=set)
    _lookups: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def handlers(self) -> dict[str, Callable[[CdpSession, Params], None]]:
        return {"Fetch.requestPaused": self._paused, "Fetch.authRequired": self._challenged}

    def enable(self, session: CdpSession) -> None:
        pattern = {} if self.rules and (self.rules.every_request or self.rules.routes) else {"resourceType": "Document"}
        session.post("Fetch.enable", patterns=[{"urlPattern": "*", **pattern}], handleAuthRequests=True)
        if self.rules and self.rules.socket_hosts:
            # A WebSocket is never paused. It can be taken offline, by the first of these rules that matches it.
            hosts = [
                f"[{host}]".replace(":", r"\:") if ":" in host else host.replace("*.", "{*.}?")
                for host in self.rules.socket_hosts
            ]
            conditions = [
                {"urlPattern": f"{scheme}://{host}:*/*", "offline": host == "*", **_UNTHROTTLED}
                for host in (*hosts, "*")
                for scheme in ("ws", "wss")
            ]
            session.post("Network.emulateNetworkConditionsByRule", matchedNetworkConditions=conditions)

    def _paused(self, session: CdpSession, params: Params) -> None:
        url = params["request"]["url"]
        if self.rules is None:  # Only afhttp's own scratch tabs have none, and they load nothing.
            if isinstance(self.opening, Response):
                _replay(session, params["requestId"], self.opening)
            else:
                session.post("Fetch.failRequest", requestId=params["requestId"], errorReason="BlockedByClient")
            return
        try:
            self.rules.policy.admit(url)
            if params["resourceType"] == "Document" and params["frameId"] == self.main_frame:
                self.rules.policy.admit_page(url)
        except AfhttpError as error:
            self._refuse(session, params, error)
            return
        if pattern := next((glob for glob in reversed(self.rules.routes) if glob_matches(glob, url)), None):
            if answer := self.rules.routes[pattern]:
                _replay(session, params["requestId"], answer)
            else:
                session.post("Fetch.failRequest", requestId=params["requestId"], errorReason="Failed")
        elif self._judges_address(params["resourceType"]) and self.rules.policy.needs_lookup(url):
            task = asyncio.create_task(self._look_up(session, params, self.rules.policy))
            self._lookups.add(task)
            task.add_done_callback(self._lookups.discard)
        else:
            self._proceed(session, params, self.rules.policy)

    def _judges_address(self, resource_type: str) -> bool:
        return self.rules is not None and (resource_type == "Document" or self.rules.policy.judges_every_address)

    def admit_response(self, params: Params) -> None:
        """The browser resolves names by itself, so where it really went is known only from the response."""
        response = params["response"]
        if self.rules and self.rules.goes_direct and self._judges_address(params["type"]):
            self.rules.policy.admit_peer(response["url"], response.get("remoteIPAddress", ""))

    async def _look_up(self, session: CdpSession, params: Params, policy: HopPolicy) -> None:
        try:
            await asyncio.to_thread(policy.admit_address, params["request"]["url"])
        except AfhttpError as error:
            self._refuse(session, params, error)
        else:
            self._proceed(session, params, policy)

    def _refuse(self, session: CdpSession, params: Params, error: AfhttpError) -> None:
        if len(self.refused) < 1000:
            self.refused[params.get("networkId") or params["requestId"]] = error
        session.post("Fetch.failRequest", requestId=params["requestId"], errorReason="BlockedByClient")

    def _proceed(self, session: CdpSession, params: Params, policy: HopPolicy) -> None:
        request, opening = params["request"], None
        if params["resourceType"] == "Document" and params["frameId"] == self.main_frame:
            opening, self.opening = self.opening, None
        if isinstance(opening, Response):
            if relay_url := self.relay_url:
                self.relay_url = None
                session.post("Fetch.continueRequest", requestId=params["requestId"], url=relay_url)
            else:
                _replay(session, params["requestId"], opening)
            return
        changes: Params = {}
        headers = dict(policy.headers_for(request["url"]))
        if opening and opening.method != "GET":
            changes = {"method": opening.method, "postData": base64.b64encode(opening.body or b"").decode()}
            if opening.content_type and "content-type" not in map(str.lower, headers):
                headers["Content-Type"] = opening.content_type
        cookies = request["headers"].get("Cookie", "")
        if (scoped := policy.scope_cookies(request["url"], cookies)) != cookies:
            headers["Cookie"] = scoped
        if headers:  # An override holds for this hop alone: a redirect is paused, and judged, afresh.
            replaced = set(map(str.lower, headers)) | {"cookie"}
            kept = {name: value for name, value in request["headers"].items() if name.lower() not in replaced}
            changes["headers"] = [{"name": name, "value": value} for name, value in (kept | headers).items()]
        session.post("Fetch.continueRequest", requestId=params["requestId"], **changes)

    def _challenged(self, session: CdpSession, params: Params) -> None:
        """A site's challenge is cancelled, which shows its 401. A proxy gets its password, once per request."""
        challenge, answer = params["authChallenge"], {"response": "Default" if self.attended else "CancelAuth"}
        if challenge.get("source") == "Proxy" and self.rules and params["requestId"] not in self._answered:
            self._answered.add(params["requestId"])
            if login := self.rules.proxy_login(challenge["origin"]):
                answer = {"response": "ProvideCredentials", "username": login[0], "password": login[1]}
            elif self.rules.has_others_proxy:
                answer = {"response": "Default"}
        session.post("Fetch.continueWithAuth", requestId=params["requestId"], authChallengeResponse=answer)


def replayed_headers(response: Response) -> list[tuple[str, str]]:
    kept = {name: values for name, values in response.headers.items() if name not in _NOT_REPLAYED}
    return [(name, value) for name, values in kept.items() for value in values.split("\n")]


def _replay(session: CdpSession, request_id: str, response: Response) -> None:
    headers = [{"name": name, "value": value} for name, value in replayed_headers(response)]
    body = base64.b64encode(response.read()).decode()
    session.post(
        "Fetch.fulfillRequest", requestId=request_id, responseCode=response.status, responseHeaders=headers, body=body
    )
