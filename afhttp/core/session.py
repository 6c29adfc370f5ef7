"""A session's own state: its identity, its tabs, the options that stick to it, and its queue."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from afhttp.core.daemon_client import DaemonLink
from afhttp.core.recorder import Recording
from afhttp.identity.identity import Identity
from afhttp.identity.registry import Identities
from afhttp.identity.tab_set import TabSet
from afhttp.ipc.addresses import PROVIDER_PREFIXES
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions, FetchOptions
from afhttp.protocol.redaction import Redactor

T = TypeVar("T")
Given = TypeVar("Given", bound=CallOptions)
_IDENTITY = ("session_name", "profile", "cookie_jar", "no_cookie_jar", "browser", "endpoint_url", "token_secret", "cdp")
_PER_CALL = ("timeout_ms", "out", "session", "retry", "backoff_ms")
_STICKY = tuple(name for name in CallOptions.model_fields if name not in _PER_CALL)
_LAUNCH_VARIABLES = (
    "PATH",
    "TZ",
    "LANG",
    "LANGUAGE",
    "DISPLAY",
    "AFHTTP_BROWSER_BIN",
    "AFHTTP_NO_SANDBOX",
    "AFHTTP_PROVIDER",
)


def _launch_env(caller: Caller) -> dict[str, str]:
    return {
        name: value
        for name, value in caller.env.items()
        if name in _LAUNCH_VARIABLES or name.startswith(PROVIDER_PREFIXES) or name.lower().endswith("_proxy")
    }


class LiveSession:
    def __init__(self, name: str, identities: Identities, socket_folder: str | None) -> None:
        self.name = name
        self.queue = asyncio.Lock()
        self.commands: set[asyncio.Task[Any]] = set()
        """Those that are running or queued."""
        self.redactor = Redactor()
        self.recording = Recording()
        self.host: DaemonLink | None = None
        """The daemon that has this session's profile, and therefore its tabs."""
        self.visited: str | None = None
        self._identities = identities
        self._tabs: TabSet | None = None
        self._joining = asyncio.Lock()
        self._sticky: dict[str, Any] = {}
        self._env: dict[str, str] | None = None
        self._marker = Path(socket_folder, f"{name}.page") if socket_folder else None
        self._marked = ""
        self.lost: str | None = None
        """Why the session's pages are gone, until the caller opens another."""
        if self._marker and self._marker.exists():
            self.lost = f"its daemon idled out or was stopped while it showed {self._marker.read_text()}"

    @classmethod
    def visiting(cls, identities: Identities, identity: Identity, target_id: str) -> "LiveSession":
        """For one command on a tab that is someone else's."""
        session = cls("visit", identities, None)
        session._tabs, session.visited = TabSet(identities.share(identity), outlives_call=True), target_id
        return session

    def pages_lost(self) -> AfhttpError:
        return AfhttpError("session_lost", f"session {self.name} lost its pages: {self.lost}")

    async def forwarded(self, call: Awaitable[T]) -> T:
        """The answer of the daemon that has the profile. If that has ended, the next call is this session's own."""
        host = self.host
        try:
            return await call
        except AfhttpError as error:
            if error.code != "daemon_unavailable" or host is None:
                raise
            self.host, self.lost = None, f"session {host.session}, whose daemon had its profile, has ended"
            raise self.pages_lost() from None

    @property
    def is_open(self) -> bool:
        return self._tabs is not None

    @property
    def tabs(self) -> TabSet:
        assert self._tabs
        return self._tabs

    @property
    def tab_count(self) -> int:
        return len(self._tabs.pages) if self._tabs else 0

    async def join(self, options: Given, caller: Caller) -> tuple[Given, Caller]:
        """The call's options and environment, with what sticks to the session filled in.

        Until there is a browser or a cookie, a later call may add to what sticks. From then on it must agree.
        """
        given = {name: getattr(options, name) for name in _STICKY if name in options.model_fields_set}
        given |= {name: caller.path(given[name]) for name in ("cookie_jar", "ca_cert") if given.get(name)}
        async with self._joining:
            identity = self._tabs.identity if self._tabs else None
            changed = [
                name
                for name, value in given.items()
                if value != self._sticky.get(name, CallOptions.model_fields[name].default)
            ]
            for name in changed:
                if name in self._sticky or (identity and (identity.context or (name in _IDENTITY and identity.state))):
                    raise AfhttpError(
                        "option_conflict", f"session {self.name} was started with another --{name.replace('_', '-')}"
                    )
            merged = type(options).parse(options.given() | self._sticky | given) if self._sticky or given else options
            if identity is None or not set(changed).isdisjoint(_IDENTITY):
                chosen = await self._identities.acquire(merged, caller)
                chosen.keep_cookies()
                self._tabs = self._tabs or TabSet(chosen, outlives_call=True)
                self._tabs.identity = chosen
                if identity:
                    await self._identities.release(identity)
            self._sticky |= {name: given[name] for name in changed}
            if self._env is None or not self.tabs.identity.context:
                self._env = _launch_env(caller)
        own = _launch_env(caller)
        if own == self._env:
            return merged, caller
        return merged, replace(
            caller, env={name: value for name, value in caller.env.items() if name not in own} | self._env
        )

    def with_tab_resolved(self, options: FetchOptions) -> FetchOptions:
        """`--tab` also takes the session's short names."""
        page = self.tabs.pages.get(options.named_tab or "")
        return options.model_copy(update={"tab": page.tab.id}) if page else options

    def check_browser(self) -> None:
        if self.tab_count and not self.tabs.identity.context:
            self.tabs.close_all()
            self.lost = f"its browser exited while it showed {self._marked}"

    def mark(self) -> None:
        """Write the open page's URL to a marker file, so that a later daemon can say what was lost."""
        page = self.tabs.active
        url = self.redactor.url(page.url)[:500] if page else ""
        if page:
            self.lost = None
        if url != self._marked and not self.lost:
            self._marked = url
            if self._marker and url:
                self._marker.touch(0o600)
                self._marker.write_text(url)
            elif self._marker:
                self._marker.unlink(missing_ok=True)

    async def end(self) -> None:
        for command in self.commands - {asyncio.current_task()}:
            command.cancel()
        tabs, self._tabs = self._tabs, None
        if tabs:
            try:
                if tabs.identity.on_disk:
                    await tabs.identity.sync()
            finally:
                tabs.close_all()
                await self._identities.release(tabs.identity, linger=self.visited is not None)

    async def close(self) -> None:
        """End it for good, with nothing for a later daemon to report."""
        if self._marker:
            self._marker.unlink(missing_ok=True)
        if self.host:
            await self.host.close_guest(self.name)
        await self.end()
