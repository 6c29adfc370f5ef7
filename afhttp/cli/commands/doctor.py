"""`doctor`: each part is really used, and each failure comes with its remedy."""

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from afhttp.browser import page_scripts
from afhttp.core.daemon_client import DaemonLink
from afhttp.ipc import addresses
from afhttp.profiles.folders import data_folder
from afhttp.protocol import extras
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandResult
from afhttp.runtime.artifact_folder import default_root
from afhttp.sdk.async_client import AsyncClient

_PAGE = "data:text/html,<body><script>document.body.append('Six times seven, says this script, is ' + 6 * 7)</script>"
_SAMPLES = {
    "Latin": "é",
    "Cyrillic": "Ж",
    "Arabic": "ض",
    "Devanagari": "क",
    "Chinese and Japanese": "語",
    "emoji": "🙂",
}
_LOCAL: dict[str, Any] = {"allow_file_access": True, "no_cookie_jar": True, "browser_args": ["--disable-extensions"]}
"""An argument for the browser also keeps a host or a provider in the environment out of it."""


class _Shortcoming(AfhttpError):
    """A failed check that is only a warning, since afhttp works without that part."""

    def __init__(self, detail: str, remedy: str) -> None:
        super().__init__("doctor_failed", detail, remedy)


async def _browser(client: AsyncClient) -> str:
    async with client.session(**_LOCAL) as session:
        await session.open(_PAGE)
        await session.screenshot()
        if "42" not in ((await session.read()).content or ""):
            raise AfhttpError("browser_launch_failed", "the browser ran no script")
    browser = client.core.pool.latest
    assert browser
    return f"{browser.source.options.binary} ({browser.version['product']}) ran a script and took a screenshot"


async def _sandbox(client: AsyncClient) -> str:
    if not (browser := client.core.pool.latest):
        raise _Shortcoming("it cannot be tried without a browser", "Mend the browser first.")
    if not browser.source.options.sandbox:
        raise _Shortcoming(
            "the browser runs without its sandbox", "Run as a user who is not root, with AFHTTP_NO_SANDBOX unset."
        )
    return "the browser started with its sandbox on"


async def _fonts(client: AsyncClient) -> str:
    if not client.core.pool.latest:
        raise _Shortcoming("they cannot be tried without a browser", "Mend the browser first.")
    async with client.session(**_LOCAL) as session:
        await session.open(_PAGE)
        missing = (await session.eval(page_scripts.call("glyphs", _SAMPLES))).value
    if missing:
        remedy = "On Debian: apt install fonts-liberation fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji"
        raise _Shortcoming(f"screenshots will show boxes for: {', '.join(missing)}", remedy)
    return f"{', '.join(_SAMPLES)} are drawn"


async def _daemon() -> str:
    folder, name = addresses.socket_folder(), f"doctor-{os.getpid()}"
    link = DaemonLink(folder, name)
    try:
        await link.command("session", caller=Caller(), start=True)
        await link.command("close", caller=Caller())
    except AfhttpError as error:
        raise AfhttpError(error.code, error.message, "Set AFHTTP_SOCKET_DIR to a folder that you can write.") from None
    for suffix in ("lock", "log"):
        Path(folder, f"{name}.{suffix}").unlink(missing_ok=True)
    return f"one started in {folder}, answered and closed"


async def _folder(find: Callable[[], Path], variable: str) -> str:
    try:
        (folder := find()).mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(1 << 20))
    except (OSError, AfhttpError) as error:
        raise AfhttpError(
            "io_error", str(error), f"Make room, or set {variable} to a folder that you can write."
        ) from None
    return f"{folder} can be written"


async def _extra(name: str, client: AsyncClient) -> str:
    command = (sys.executable, "-P", "-c", f"import {', '.join(extras.MODULES[name])}")
    importer = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    complaint = (await importer.communicate())[1].decode(errors="replace").strip().rpartition("\n")[2]
    if importer.returncode:
        raise _Shortcoming(complaint, extras.remedy(name))
    if name == "lightpanda":
        try:
            async with client.session(browser="lightpanda", no_cookie_jar=True) as session:
                await session.open("about:blank")
        except AfhttpError as error:
            raise _Shortcoming(error.message, error.hint) from None
    return "it runs"


async def run() -> CommandResult:
    checks = []
    with contextlib.ExitStack() as stack:
        scratch: dict[str, Any] = {}
        with contextlib.suppress(OSError):  # The check of that folder says why not.
            scratch["out"] = stack.enter_context(tempfile.TemporaryDirectory())
        async with AsyncClient(**scratch) as client:
            trials: dict[str, Callable[[], Awaitable[str]]] = {
                "browser": partial(_browser, client),
                "sandbox": partial(_sandbox, client),
                "fonts": partial(_fonts, client),
                "daemon": _daemon,
                "artifact folder": partial(_folder, partial(default_root, Caller()), "TMPDIR"),
                "profile folder": partial(_folder, partial(data_folder, os.environ), "XDG_DATA_HOME"),
                **{f"{name} extra": partial(_extra, name, client) for name in extras.MODULES},
            }
            for name, trial in trials.items():
                try:
                    checks.append({"status": "ok", "name": name, "detail": await trial()})
                except AfhttpError as error:
                    status = "warning" if isinstance(error, _Shortcoming) else "failed"
                    checks.append({"status": status, "name": name, "detail": error.message, "remedy": error.hint})
    if failed := [check for check in checks if check["status"] == "failed"]:
        failure = AfhttpError(
            "doctor_failed", "; ".join(f"{it['name']}: {it['detail']}" for it in failed), failed[0]["remedy"]
        )
        failure.details["checks"] = checks
        raise failure
    return CommandResult(code="doctor", checks=checks)
