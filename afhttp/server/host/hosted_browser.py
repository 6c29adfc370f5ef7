"""A host's browser: launched on its profile, watched, and launched again when it exits."""

import asyncio
import contextlib
import os
import shutil
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from afhttp.browser.browser import Browser
from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.context import Context
from afhttp.browser.launch.source import private_folder
from afhttp.core.core import Core
from afhttp.identity.identity import Identity
from afhttp.identity.launch_options import launch_options
from afhttp.identity.registry import OwnedByDaemon
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import HostOptions
from afhttp.protocol.options import CallOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.urls import BLANK
from afhttp.request.proxies import Proxies
from afhttp.runtime.artifact_folder import safe_name, unused, write_whole
from afhttp.server.host.cdp_relay import Switchboard
from afhttp.takeover.display import HEIGHT, WIDTH, Display

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 30
_CLIENT_PATIENCE_S = 10
_LEAVING_S = 0.5


class HostedBrowser:
    def __init__(self, core: Core, options: HostOptions, display: Display | None, caller: Caller) -> None:
        self.identity: Identity
        self.browser: Browser
        self.board: Switchboard
        self.failure: AfhttpError | None = None
        self.restarts = 0
        self.recent: deque[dict[str, Any]] = deque(maxlen=options.recent_requests_cap)
        self.proxies = Proxies.of(options.proxy_url, caller.env)
        named = {name: value for name, value in options.given().items() if name.startswith("browser")}
        self._call = CallOptions.parse(named | {"headed": options.display == "headful" or display is not None})
        self._launch = replace(launch_options(self._call, self.proxies, "", caller), hosted=True)
        self._core = core
        self._options = options
        self._display = display
        self._caller = caller
        self._changing = asyncio.Lock()
        self._ended = asyncio.Event()
        self._download_names: dict[str, str] = {}
        self._challenged: deque[str] = deque(maxlen=1000)
        self.folder = private_folder()
        """Uploads on their way in, and downloads on their way out."""

    @property
    def downloads(self) -> Path:
        return self.folder / "downloads"

    async def _acquire(self, profile: str) -> Identity:
        call = self._call.model_copy(
            update={
                "profile": None if profile == "-" else profile,
                "no_cookie_jar": True,
                "browser_bin": self._launch.binary,
            }
        )
        try:
            identity = await self._core.identities.acquire(call, self._caller)
        except OwnedByDaemon as owner:
            hint = f"Run `afhttp close --session {owner.session}`."
            raise AfhttpError(
                "profile_locked", f"profile {profile} is in use by session {owner.session}", hint
            ) from None
        identity.keep_cookies()  # Its cookies come back after a crash.
        return identity

    async def start(self) -> None:
        self.identity = await self._acquire(self._options.profile)
        await self._open()

    async def _open(self) -> None:
        launch = replace(self._launch, env=(*self._launch.env, *self._options.engine_env))
        if self._display:
            await self._display.ensure_running()
            window = ("--ozone-platform=x11", "--window-position=0,0", f"--window-size={WIDTH},{HEIGHT}", "--test-type")
            args = launch.args if launch.family == "camoufox" else (*window, *launch.args)
            launch = replace(launch, env=(*launch.env, *self._display.env.items()), args=args)
        context = await self.identity.context_for(launch)
        assert self.identity.browser
        self.browser, root = self.identity.browser, context.root
        root.on_event, root.on_end = self._on_event, self._ended.set
        self.board = Switchboard(root, keeps_spare=not launch.headed and context.source.backend.is_chromium)
        if context.source.backend.is_chromium:
            self._direct_downloads()
            if self.recent.maxlen or self.proxies.passwords:
                root.post("Fetch.enable", patterns=[{"urlPattern": "*"}], handleAuthRequests=True)
            await root.send("Target.createTarget", url=BLANK)
        self.failure = None

    def _direct_downloads(self) -> None:
        self.browser.root.post(
            "Browser.setDownloadBehavior", behavior="allowAndName", downloadPath=str(self.downloads), eventsEnabled=True
        )

    async def watch(self) -> None:
        pause = _FIRST_PAUSE_S
        while True:
            since = time.monotonic()
            await self._ended.wait()
            self._ended.clear()
            pause = _FIRST_PAUSE_S if time.monotonic() - since > 5 else pause
            async with self._changing:
                if not self.identity.context:  # A switch of profile also ends a browser.
                    self.failure = AfhttpError("cdp_unavailable", "the browser exited, and is being launched again")
            while not self.identity.context:
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_S)
                async with self._changing:
                    try:
                        await self._open()
                        self.restarts += 1
                    except (AfhttpError, OSError) as error:
                        self.failure = AfhttpError.from_exception(error)

    async def context(self) -> Context:
        """The browser's context. During a relaunch this waits for it."""
        give_up_at = time.monotonic() + _CLIENT_PATIENCE_S
        while self._changing.locked() or not (context := self.identity.context):
            if time.monotonic() > give_up_at:
                raise AfhttpError("cdp_unavailable", f"the host's browser is down: {self.failure}")
            await asyncio.sleep(0.02)
        return context

    async def switch(self, profile: str, others_attached: Callable[[], object]) -> None:
        async with self._changing:
            if profile == (current := self.identity.profile.name if self.identity.profile else "-"):
                return
            give_up_at = time.monotonic() + _LEAVING_S
            while others_attached() or not all(client.is_idle for client in self.board.clients):
                if time.monotonic() > give_up_at:
                    hint = "Wait for them to leave, or start another host."
                    raise AfhttpError("profile_locked", f"other clients are using the host's profile ({current})", hint)
                await asyncio.sleep(0.02)
            old, self.identity = self.identity, await self._acquire(profile)
            await asyncio.shield(self._replace(old))

    async def _replace(self, old: Identity) -> None:
        await self._core.identities.release(old, linger=False)
        await self._open()

    def client_left(self) -> None:
        if self.browser.source.backend.is_chromium:  # Its leaving undoes whatever it had set.
            self._direct_downloads()

    async def stop(self) -> None:
        with contextlib.suppress(AttributeError):  # It never started.
            await self._core.identities.release(self.identity, linger=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _on_event(self, root: CdpSession, method: str, params: Params) -> None:
        if method == "Fetch.requestPaused":
            root.post("Fetch.continueRequest", requestId=params["requestId"])
            request = params["request"]
            self.recent.append(
                {"timestamp_epoch_ms": int(time.time() * 1000), "method": request["method"]}
                | {"request_url": Redactor().url(request["url"][:2000]), "resource_type": params["resourceType"]}
            )
        elif method == "Fetch.authRequired":
            answer, challenge = {"response": "Default"}, params["authChallenge"]
            if challenge.get("source") == "Proxy" and (login := self.proxies.login(challenge["origin"])):
                answer = {"response": "ProvideCredentials", "username": login[0], "password": login[1]}
                answer = {"response": "CancelAuth"} if params["requestId"] in self._challenged else answer
                self._challenged.append(params["requestId"])
            root.post("Fetch.continueWithAuth", requestId=params["requestId"], authChallengeResponse=answer)
        elif method == "Browser.downloadWillBegin":
            self._download_names[params["guid"]] = params["suggestedFilename"]
        elif method == "Browser.downloadProgress" and params["state"] != "inProgress":
            name, file = self._download_names.pop(params["guid"], "download"), self.downloads / params["guid"]
            if (profile := self.identity.profile) and os.path.isfile(file):
                profile.downloads.mkdir(0o700, exist_ok=True)
                write_whole(unused(profile.downloads / safe_name(name)), file)
