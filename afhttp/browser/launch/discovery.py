"""Finding a browser. The headless shell comes first: it starts, and opens a tab, about three times as fast."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from afhttp.protocol import extras
from afhttp.protocol.errors import AfhttpError


class Places(NamedTuple):
    commands: tuple[str, ...]
    mac_app: str = ""
    windows_path: str = ""
    """Below a Program Files folder, or the user's own."""


_FAMILIES = {
    "chrome-headless-shell": Places(("chromium-headless-shell", "chrome-headless-shell", "headless_shell")),
    "chromium": Places(("chromium", "chromium-browser"), "Chromium", "Chromium/Application/chrome.exe"),
    "chrome": Places(
        ("google-chrome-stable", "google-chrome"), "Google Chrome", "Google/Chrome/Application/chrome.exe"
    ),
    "edge": Places(
        ("microsoft-edge", "microsoft-edge-stable"), "Microsoft Edge", "Microsoft/Edge/Application/msedge.exe"
    ),
    "brave": Places(("brave-browser", "brave"), "Brave Browser", "BraveSoftware/Brave-Browser/Application/brave.exe"),
    "fingerprint-chromium": Places(
        ("fingerprint-chromium",), "fingerprint-chromium", "fingerprint-chromium/chrome.exe"
    ),
    "lightpanda": Places(("lightpanda",)),
    "camoufox": Places(("camoufox", "camoufox-bin")),
    "foxbridge": Places(("foxbridge",)),
}
_AUTO = ("chrome-headless-shell", "chromium", "chrome", "edge", "brave")
_REMEDIES = {
    "lightpanda": extras.remedy("lightpanda"),
    "foxbridge": "Camoufox is driven through foxbridge. Put it on the PATH, or name it with --browser-bin.",
    "camoufox": "Put camoufox on the PATH.",
}


def download_folder(env: Mapping[str, str]) -> Path:
    import platformdirs

    cache = env.get("XDG_CACHE_HOME")
    return (Path(cache, "afhttp") if cache else platformdirs.user_cache_path("afhttp")) / "browsers"


def candidates(family: str, env: Mapping[str, str], platform: str = sys.platform) -> Iterator[str]:
    """Commands and paths, the likeliest first."""
    places = _FAMILIES[family]
    if family == "lightpanda":
        with contextlib.suppress(ImportError):
            from lightpanda.client import find_binary

            yield str(find_binary(env.get("LIGHTPANDA_BIN")))
    yield from places.commands
    if family == "chrome-headless-shell":
        downloads = download_folder(env).glob("[0-9]*/*/chrome-headless-shell")
        yield from map(str, sorted(downloads, key=lambda binary: binary.stat().st_mtime, reverse=True))
    if platform == "darwin" and (app := places.mac_app):
        yield from (f"{root}/Applications/{app}.app/Contents/MacOS/{app}" for root in ("", env.get("HOME", "")))
    if platform == "win32" and places.windows_path:
        roots = filter(None, map(env.get, ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")))
        yield from (os.path.join(root, places.windows_path) for root in roots)


def find_browser(
    env: Mapping[str, str], headed: bool = False, family: str = "auto", platform: str = sys.platform
) -> str:
    automatic = _AUTO[1:] if headed else _AUTO  # The headless shell has no window.
    for name in automatic if family == "auto" else (family,):
        for candidate in candidates(name, env, platform):
            if found := shutil.which(candidate, path=env.get("PATH", os.defpath)):
                return found
    if family != "auto":
        hint = _REMEDIES.get(family, "Install it, or name it with --browser-bin.")
        raise AfhttpError("render_unavailable", f"{family} is not installed", hint)
    if headed:
        raise AfhttpError(
            "render_unavailable", "no browser that has a window is installed", "Install Chromium or Chrome."
        )
    raise AfhttpError("render_unavailable", "this page needs a browser, and none is installed")


def family_of(binary: str) -> str:
    """A browser's family, judged by its file's name. An unknown one is taken for Chromium."""
    name = Path(binary).name.lower()
    if name.startswith("foxbridge"):
        return "camoufox"
    known = (it for it, places in _FAMILIES.items() if name in (*places.commands, places.mac_app.lower()))
    return next(known, "lightpanda" if name.startswith("lightpanda") else "chromium")
