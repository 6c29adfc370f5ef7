"""From a fetch's options to what goes on the wire: the request, its policy, its proxies and its trust."""

import base64
import contextlib
import ssl
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlencode, urlsplit

import orjson

from afhttp.profiles.cookies import Cookie
from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import header_value
from afhttp.protocol.options import PageOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.traffic import Request, Trust
from afhttp.request.policy import Policy
from afhttp.request.proxies import Proxies

_FORM = "application/x-www-form-urlencoded"


@dataclass
class Outbound:
    shown_url: str
    """The URL as the caller meant it, redacted."""
    opening: Request | None
    """None for a session command, which has no URL of its own."""
    policy: Policy
    cookies: list[Cookie]
    """The caller's own."""
    user_agent: str | None
    proxies: Proxies
    trust: Trust

    @property
    def request(self) -> Request:
        """The main request of a fetch."""
        assert self.opening
        return self.opening


async def prepare(address: str | None, options: PageOptions, caller: Caller, redactor: Redactor) -> Outbound:
    named = "" if address is None else urls.normalise(address)
    url = urls.without_userinfo(named) if named.startswith("http") else named
    headers = await _headers(options, named, caller, redactor)
    pairs = (pair.strip().partition("=") for pair in headers.pop("cookie", ("", ""))[1].split(";"))
    cookies = [*((name, value) for name, equals, value in pairs if equals), *options.cookies]
    user_agent = headers.pop("user-agent", (None, None))[1]
    proxies = Proxies.of(options.proxy_url, caller.env)
    for password in proxies.passwords:
        redactor.learn(password, minimum=4)
    for name, value in (*cookies, *options.form):
        redactor.learn_header("cookie", f"{name}={value}")
    policy = Policy(
        url,
        dict(headers.values()),
        cookies,
        options.allowed_domains,
        options.allow_file_access,
        options.refuse_addresses,
    )
    if url:
        policy.admit(url)
    bundle = caller.env.get("SSL_CERT_FILE")
    return Outbound(
        redactor.url(named),
        _request(options, url, redactor) if url else None,
        policy,
        [Cookie(name, value, urls.host_of(url)) for name, value in cookies],
        user_agent if options.user_agent is None else options.user_agent,
        proxies,
        Trust(options.tls_insecure, await _authorities(options, caller), bundle and str(caller.path(bundle))),
    )


async def _headers(options: PageOptions, url: str, caller: Caller, redactor: Redactor) -> dict[str, tuple[str, str]]:
    """Each header's name and value, by its name in lower case."""
    given = list(options.headers)
    for name, reference in options.secret_headers:
        secret = await caller.secret(reference, "--header-secret")
        redactor.declare(secret)
        try:
            given.append((name, header_value(secret)))
        except ValueError as error:
            raise AfhttpError("invalid_argument", f"--header-secret: {error}") from None
    headers: dict[str, tuple[str, str]] = {}
    for name, value in given:
        redactor.learn_header(name, value)
        if earlier := headers.get(name.lower()):
            value = f"{earlier[1]}{'; ' if name.lower() == 'cookie' else ', '}{value}"
        headers[name.lower()] = name, value
    parts = urlsplit(url) if url.startswith("http") else None
    if parts and (parts.username or parts.password):
        redactor.learn(password := unquote(parts.password or ""))
        redactor.learn(basic := base64.b64encode(f"{unquote(parts.username or '')}:{password}".encode()).decode())
        headers.setdefault("authorization", ("Authorization", f"Basic {basic}"))
    return headers


def _request(options: PageOptions, url: str, redactor: Redactor) -> Request:
    body, content_type = urlencode(options.form).encode() if options.form else options.data, _FORM
    if body is None:
        return Request(url, options.method or "GET")
    if body.lstrip().startswith((b"{", b"[")):
        with contextlib.suppress(orjson.JSONDecodeError):
            orjson.loads(body)
            content_type = "application/json"
    if len(body) < 1 << 16:
        redactor.payload(body.decode(errors="replace"))  # Learns the secrets in it, should the page echo them.
    return Request(url, options.method or "POST", body, content_type)


async def _authorities(options: PageOptions, caller: Caller) -> str:
    if options.ca_cert is None:
        return ""
    pem = (await caller.read(str(options.ca_cert))).decode("ascii", "ignore").replace("\0", "")
    if not _holds_certificates(pem):
        raise AfhttpError("invalid_argument", "--ca-cert: the file holds no valid PEM certificate")
    return pem


@lru_cache(maxsize=8)
def _holds_certificates(pem: str) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        return False
    return True
