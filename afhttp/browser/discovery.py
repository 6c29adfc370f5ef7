"""Finding a browser. The headless shell comes first: it starts, and opens a tab, about three times as fast."""

import os
import shutil
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

from afhttp.protocol.errors import AfhttpError

SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
FULL_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "microsoft-edge",
    "brave-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser",
)


def download_folder(env: Mapping[str, str]) -> Path:
    import platformdirs

    cache = env.get("XDG_CACHE_HOME")
    return (Path(cache, "afhttp") if cache else platformdirs.user_cache_path("afhttp")) / "browsers"


def _shells(env: Mapping[str, str], path: str) -> Iterator[str | None]:
    yield from (shutil.which(name, path=path) for name in SHELLS)
    downloads = download_folder(env).glob("[0-9]*/*/chrome-headless-shell")
    yield from map(str, sorted(downloads, key=lambda binary: binary.stat().st_mtime, reverse=True))


def find_browser(env: Mapping[str, str], headed: bool = False) -> str:
    path = env.get("PATH", os.defpath)
    full = (shutil.which(name, path=path) for name in FULL_BROWSERS)
    if found := next(filter(None, full if headed else chain(_shells(env, path), full)), None):
        return found
    if headed:
        raise AfhttpError(
            "render_unavailable", "no browser that has a window is installed", "Install Chromium or Chrome."
        )
    raise AfhttpError("render_unavailable", "this page needs a browser, and none is installed")
