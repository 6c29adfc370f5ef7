"""`ui takeover`: holds a panel open. Its secret reaches the window or an owner-only file, and no event or argv."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

import filelock
import orjson

from afhttp.cli.registry import UiTakeover
from afhttp.ipc import addresses
from afhttp.profiles.state import write_privately
from afhttp.protocol.caller import Caller
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import Panel
from afhttp.protocol.options import CallOptions
from afhttp.protocol.results import CommandResult

if TYPE_CHECKING:
    from afhttp.browser.context import Context
    from afhttp.core.core import Core


def open_panels() -> list[dict[str, Any]]:
    """A panel is listed while its command holds the lock, so a killed one is not."""
    panels = []
    for file in sorted(Path(addresses.socket_folder()).glob("*.panel")):
        try:
            with filelock.FileLock(file.with_suffix(".held"), timeout=0):
                _withdraw(file)
        except filelock.Timeout:
            with contextlib.suppress(FileNotFoundError):
                panels.append(orjson.loads(file.read_bytes()))
    return panels


def _withdraw(file: Path) -> None:
    for suffix in (".panel", ".url", ".held"):
        file.with_suffix(suffix).unlink(missing_ok=True)


def _announce(stack: contextlib.ExitStack, url: str, fields: dict[str, Any]) -> str:
    file = Path(addresses.socket_folder(), f"{os.urandom(16).hex()}.panel")
    stack.callback(_withdraw, file)
    write_privately(file.with_suffix(".url"), url.encode())
    stack.enter_context(filelock.FileLock(file.with_suffix(".held"), mode=0o600))
    write_privately(
        file, orjson.dumps(fields | {"session_id": file.stem, "takeover_url_file": str(file.with_suffix(".url"))})
    )
    return file.stem


async def _seconds_left(url: str) -> float:
    from afhttp.browser.cdp.websocket import EndpointClient

    base, found, query = url.partition("/takeover/panel?")
    secret = dict(parse_qsl(query)).get("handoff_secret", "")
    if not (
        found and secret.replace("-", "").replace("_", "").isalnum() and urlsplit(base).scheme in ("http", "https")
    ):
        raise AfhttpError(
            "invalid_argument", "--takeover-url-secret is not a takeover URL", "Get one with `afhttp panel`."
        )
    async with contextlib.aclosing(EndpointClient(Endpoint.parse(base))) as line:
        status = await line.ask("GET", f"/takeover/{secret}/status", timeout=10)
    if status is None:
        raise AfhttpError("invalid_endpoint", "no afhttp serves that takeover URL")
    return float(status["seconds_left"])


async def _open_window(core: "Core", url: str) -> "Context":
    from afhttp.identity.identity import Identity
    from afhttp.identity.launch_options import launch_options
    from afhttp.request.proxies import Proxies

    launch = launch_options(CallOptions(headed=True), Proxies(), "", Caller())
    context = await Identity(core.pool).context_for(replace(launch, hosted=True))
    await context.root.send("Target.createTarget", url=url, newWindow=True, width=1320, height=940)
    return context


async def _until_closed(window: "Context") -> None:
    with contextlib.suppress(AfhttpError):  # The whole browser has gone.
        while await window.pages():
            await asyncio.sleep(0.2)


async def run(core: "Core", options: UiTakeover, progress: Callable[[dict[str, Any]], None]) -> CommandResult:
    from afhttp.core import router

    url, minted = options.takeover_url_secret or "", {}
    if url.startswith(("env:", "file:")):
        url = await Caller().secret(url, "--takeover-url-secret")
    if not url:
        asked = Panel.parse({name: value for name, value in options.given().items() if name in Panel.model_fields})
        panel = (await router.control(core, "panel", asked, Caller())).model_dump()
        url = panel["takeover_url_secret"]
        minted = {name: panel[name] for name in ("takeover_url_expires_at_rfc3339", "takeover_url_ttl_s")}
    seconds_left = await _seconds_left(url)
    window = None if options.takeover_no_window else await _open_window(core, url)
    fields = {"panel_url": url.partition("?")[0], "session": "watch", "delivery": "window" if window else "listed"}
    started, session_id = time.monotonic(), {}
    with contextlib.ExitStack() as stack:
        try:
            session_id["session_id"] = _announce(stack, url, fields)
        except OSError:
            if not window:  # A window is of use even when the panel cannot be listed.
                raise
        progress({"code": "ui_takeover", **fields, **session_id, **minted})
        try:
            await (_until_closed(window) if window else asyncio.sleep(seconds_left))
            outcome = "closed" if window else "expired"
        except asyncio.CancelledError:
            outcome = "stopped"
    return CommandResult(code="ui_takeover", **fields, outcome=outcome, open_s=int(time.monotonic() - started))
