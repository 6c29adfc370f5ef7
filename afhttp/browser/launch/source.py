"""`LaunchOptions`, and `Source`, the base class of every way to launch or attach to a browser."""

import asyncio
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from afhttp.browser.cdp.connection import Connection, Params
from afhttp.browser.launch.backends import backend_of
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError

_FOLDER_PREFIX = "afhttp-browser-"
_INHERITED = (
    "HOME",
    "PATH",
    "LANG",
    "LANGUAGE",
    "TZ",
    "TMPDIR",
    "USER",
    "LC_",
    "XDG_",
    "FONTCONFIG_",
    "LD_",
    "CHROME_",
)


@dataclass(frozen=True)
class LaunchOptions:
    """Everything that is fixed when a browser starts. Calls that agree on it share a browser."""

    binary: str = ""
    args: tuple[str, ...] = ()
    sandbox: bool = True
    headed: bool = False
    user_data_dir: Path | None = None
    """A profile's own folder. Without one, the browser gets a temporary folder."""
    authorities: str = ""
    env: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    proxy_logins: tuple[str, ...] = field(default=(), repr=False)
    """Not passed to the browser. It caches a proxy's password, so two logins do not share one browser."""
    family: str = "chromium"
    hosted: bool = False
    """It is a host's, and its tabs are the clients' own business."""
    endpoint: Endpoint | None = None
    provider: str | None = None
    tenant: int = 0
    """Tells one identity's rented browser from another's."""

    @property
    def has_one_identity(self) -> bool:
        """Whether the browser's default context holds an identity, so that no other identity can share it."""
        return bool(self.user_data_dir or self.hosted or self.endpoint or self.provider)


class Source(ABC):
    proxied = False
    """Its pages go through a proxy that the caller does not have."""

    def __init__(self, options: LaunchOptions) -> None:
        self.options = options
        self.backend = backend_of(options.family)
        self.connection = Connection()
        self.folder = private_folder()
        self.downloads = self.folder / "downloads"
        self.pid = 0

    @abstractmethod
    async def start(self) -> None:
        """Return with `connection` open."""

    async def stop(self) -> None:
        for _ in range(5):  # A child that is still dying can write one more file.
            shutil.rmtree(self.folder, ignore_errors=True)
            if not self.folder.exists():
                break
            await asyncio.sleep(0.02)

    @abstractmethod
    def launch_error(self) -> AfhttpError:
        """The error to report when the browser does not answer its first command."""

    async def another_connection(self) -> Connection:
        raise AfhttpError("backend_unsupported", f"{self.backend.family} has one connection")

    def child_env(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        return env | {"TMPDIR": str(self.folder)} | dict(self.options.env)

    def download_behaviour(self, has_window: bool) -> Params:
        return {"behavior": "allowAndName", "downloadPath": str(self.downloads)}

    async def collect(self, progress: Params, destination: Path) -> None:  # noqa: B027
        """Bring a finished download here, if the browser saved it elsewhere."""

    async def deliver(self, files: Sequence[Path]) -> list[str] | None:
        """The paths at which the browser can read these files, or None if it can read none."""
        return [*map(str, files)]


def private_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{_FOLDER_PREFIX}{os.getpid()}-"))


def remove_orphaned_folders() -> None:
    """A killed owner leaves its browser's temporary profile behind."""
    if os.name == "nt":  # There signal 0 is no question, but an interrupt.
        return
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
        try:
            os.kill(int(folder.name.removeprefix(_FOLDER_PREFIX).partition("-")[0]), 0)
        except ProcessLookupError:
            shutil.rmtree(folder, ignore_errors=True)
        except (PermissionError, ValueError):
            continue
