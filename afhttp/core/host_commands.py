"""`health`, `capabilities`, `tabs`, `cdp`, `upload --tab` and `panel`: about a host's browser, or else a daemon's."""

import asyncio
import contextlib
import re
import time
from typing import Any

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.context import Context
from afhttp.core import health
from afhttp.core.core import Core, classified, deadline_for
from afhttp.core.session import LiveSession
from afhttp.core.session_commands import run_command
from afhttp.identity.identity import Identity
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import Cdp, Control, OnTab, Panel, UploadToTab
from afhttp.protocol.options import SessionOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import CommandResult
from afhttp.takeover.kept_tabs import host_line

_EVENT_TIMEOUT_MS = 5000


async def run_control(
    core: Core, name: str, arguments: Control, caller: Caller, session: LiveSession | None
) -> CommandResult:
    """About a session's browser or, with no session, the one that the arguments name."""
    with classified(Redactor()):
        call = arguments.as_call()
        remote = None if session else await core.identities.acquire(call, caller)
        deadline = deadline_for(call, caller)
        grace_s = 0.2 if isinstance(arguments, UploadToTab) else 0  # Its own error says more.
        try:
            async with asyncio.timeout(deadline.remaining + grace_s):
                return await _Controller(core, caller, session, remote).run(name, arguments)
        except TimeoutError:
            raise AfhttpError("cdp_timeout", f"{name} had no answer within {deadline.timeout_ms}ms") from None
        finally:
            if remote:
                await core.identities.release(remote)


class _Controller:
    def __init__(self, core: Core, caller: Caller, session: LiveSession | None, remote: Identity | None) -> None:
        self.core, self.caller, self.session, self.remote = core, caller, session, remote
        own = [session.tabs] if session and session.is_open else []
        self.identities = (
            [remote] if remote else list(dict.fromkeys(it.identity for it in (*own, *core.handover.tab_sets)))
        )

    async def run(self, name: str, arguments: Control) -> CommandResult:
        if name in ("health", "capabilities"):
            return CommandResult(**await self._describe(name))
        if name == "tabs list":
            targets = [
                {"id": key, "target_id": key, "type": "page"}
                | {"url": self._redacted(it["url"][:2000]), "title": self._redacted(it["title"][:300])}
                for key, (_, it) in (await self._tabs()).items()
            ]
            return CommandResult(code="tabs", targets=targets)
        if isinstance(arguments, Panel):
            return await self._panel(arguments)
        assert isinstance(arguments, OnTab)
        context, target_id = await self._find(arguments.tab)
        if isinstance(arguments, Cdp):
            return CommandResult(code="cdp", **await _send(context, target_id, arguments))
        if isinstance(arguments, UploadToTab):
            return await self._upload(context, target_id, arguments)
        await context.root.send("Target.closeTarget", targetId=target_id)
        while target_id in await self._tabs():
            await asyncio.sleep(0.01)
        return CommandResult(code="tab_closed", target_id=target_id)

    def _redacted(self, text: str) -> str:
        """The text as every session's redactor leaves it, since any of them may have typed a password."""
        for redactor in (Redactor(), *(session.redactor for session in self.core.sessions.values())):
            text = redactor.url(text)
        return text

    async def _tabs(self) -> dict[str, tuple[Context, Params]]:
        contexts = (
            [await self.remote.connect()] if self.remote else [it.context for it in self.identities if it.context]
        )
        return {page["targetId"]: (context, page) for context in contexts for page in await context.pages()}

    async def _find(self, name: str) -> tuple[Context, str]:
        tabs = await self._tabs()
        if name not in tabs and self.session and self.session.is_open:
            name = self.session.tabs.named(name).tab.id
        if name not in tabs:
            raise AfhttpError("tab_not_found", "the browser has no such tab", "Run `afhttp tabs list`.")
        return tabs[name][0], name

    async def _describe(self, name: str) -> dict[str, Any]:
        if self.remote and (endpoint := self.remote.endpoint) and endpoint.may_be_host:
            from afhttp.browser.cdp.websocket import EndpointClient

            async with contextlib.aclosing(EndpointClient(endpoint)) as line:  # Not over CDP: a degraded host has none.
                if answer := await line.ask("GET", f"/{name}"):
                    return answer
        tabs, identity = await self._tabs(), next(iter(self.identities), None)
        browser = (identity and identity.browser) or self.core.pool.latest
        if name == "capabilities":
            return health.capabilities(
                browser, "screencast" if not browser or browser.source.backend.is_chromium else None
            )
        return health.health(browser, identity, time.monotonic() - self.core.started, len(tabs))

    async def _panel(self, arguments: Panel) -> CommandResult:
        tab_id: str | None = None
        if arguments.tab:
            context, tab_id = await self._find(arguments.tab)
        elif self.remote:
            context = await self.remote.connect()
        elif self.session and self.session.is_open and (page := self.session.tabs.active):
            context, tab_id = await self._find(page.tab.id)
        elif tabs := await self._tabs():
            context, tab_id = await self._find([*tabs][-1])
        else:
            raise AfhttpError("no_page", "this session has no page to show")
        if not (self.core.home or self.session or host_line(context)):
            hint = "Run it through the daemon, without --no-daemon."
            raise AfhttpError("backend_unsupported", "a panel needs a host or a daemon to serve it", hint)
        fields = await self.core.handover.mint(context, tab_id, arguments.ttl_s)
        if self.remote and not host_line(context):
            self.core.handover.keep_connected(self.remote)
        return CommandResult(**fields | {"code": "panel"})

    async def _upload(self, context: Context, target_id: str, arguments: UploadToTab) -> CommandResult:
        identity = next(it for it in self.identities if it.context is context)
        path = self.caller.path(arguments.file)
        visit = LiveSession.visiting(self.core.identities, identity, target_id)
        try:
            upload = self.core.catalogue.commands["upload"].arguments.parse(
                {"target": arguments.selector, "files": str(path)}
            )
            options = SessionOptions.parse(
                {"timeout_ms": arguments.timeout_ms} if "timeout_ms" in arguments.model_fields_set else {}
            )
            done = await run_command(self.core, visit, "upload", upload, options, self.caller)
        finally:
            await visit.end()
        fields = {
            "tab_id": arguments.tab,
            "selector": arguments.selector,
            "path": path,
            "size_bytes": dict(done)["size_bytes"],
        }
        return CommandResult(code="upload", warnings=done.warnings, **fields)


async def _send(context: Context, target_id: str, arguments: Cdp) -> dict[str, Any]:
    """Send a raw CDP command, in a session of its own so that it cannot switch off afhttp's request policy."""
    assert isinstance(arguments.params, dict)
    root = context.root
    browser = root.connection.session((await root.send("Target.attachToBrowserTarget"))["sessionId"])
    try:
        attached = await browser.send("Target.attachToTarget", targetId=target_id, flatten=True)
        page = root.connection.session(attached["sessionId"])
        event, _, patience = (arguments.wait_event or "").partition(":")
        heard: asyncio.Queue[Params] = asyncio.Queue()
        if event:
            with contextlib.suppress(AfhttpError):  # Not every domain has to be enabled.
                await page.send(f"{event.partition('.')[0]}.enable")

            def note(_: CdpSession, method: str, params: Params) -> None:
                if method == event:
                    heard.put_nowait(params)

            page.on_event = note
        try:
            answer = {"result": await page.send(arguments.method, **arguments.params)}
        except AfhttpError as error:
            if error.code not in ("cdp_error", "backend_unsupported"):
                raise
            raise AfhttpError("cdp_error", error.message, "Check the method's name and its parameters.") from None
        if event:
            ms = int(re.sub(r"\D", "", patience) or _EVENT_TIMEOUT_MS)
            if re.search(r"\ds$", patience):
                ms *= 1000
            try:
                answer["event"] = {"method": event, "params": await asyncio.wait_for(heard.get(), ms / 1000)}
            except TimeoutError:
                raise AfhttpError("cdp_timeout", f"{event} did not come within {ms}ms") from None
        return answer
    finally:
        root.post("Target.detachFromTarget", sessionId=browser.id)
