"""Profiles on disk: `<root>/<backend>/<name>/`, and the lock that gives each one owner."""

import contextlib
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock
import orjson

from afhttp.ipc.addresses import is_valid_name
from afhttp.profiles.state import StateFile, write_privately
from afhttp.protocol.errors import AfhttpError

VERSION = 1
DEFAULT_BACKEND = "chromium"


def data_folder(env: Mapping[str, str]) -> Path:
    if env.get("XDG_DATA_HOME") or ("HOME" in env and sys.platform == "linux"):
        return Path(env.get("XDG_DATA_HOME") or f"{env['HOME']}/.local/share", "afhttp")
    import platformdirs

    return platformdirs.user_data_path("afhttp", appauthor=False)


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _read_json(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, orjson.JSONDecodeError):
        return found if isinstance(found := orjson.loads(path.read_bytes()), dict) else {}
    return {}


@dataclass(frozen=True)
class Profile:
    root: Path
    backend: str
    name: str

    def __post_init__(self) -> None:
        if not (is_valid_name(self.name) and is_valid_name(self.backend)):
            raise AfhttpError("profile_invalid_name", "that is not a valid profile or backend name")

    @property
    def path(self) -> Path:
        return self.root / self.backend / self.name

    @property
    def state_file(self) -> StateFile:
        return StateFile(self.path / "cookies.jar.json")

    @property
    def downloads(self) -> Path:
        return self.path / "downloads"

    @property
    def metadata(self) -> dict[str, Any]:
        return _read_json(self.path / "afhttp-profile.json")

    @property
    def last_used(self) -> str:
        return str(self.metadata.get("last_used_at_rfc3339") or timestamp(self.path.stat().st_mtime))

    def _beside(self, suffix: str) -> Path:
        """A path next to the profile's folder, so that the lock can be held while the folder is deleted."""
        return self.path.with_name(f".{self.name}.{suffix}")

    def try_lock(self) -> filelock.BaseFileLock | None:
        lock = filelock.FileLock(self._beside("lock"), mode=0o600, thread_local=False)
        try:
            for folder in (self.root, self.path.parent):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return None
        except OSError as error:
            raise AfhttpError("profile_root_unavailable", f"{self.root} cannot be used: {error.strerror}") from None
        return lock

    def claim(self, owner: Mapping[str, Any]) -> filelock.BaseFileLock | None:
        """Become the owner, creating the profile if need be. None if it has one."""
        if self.metadata.get("schema_version", VERSION) > VERSION:
            raise AfhttpError("state_invalid", f"profile {self.name} is from a newer afhttp", "Upgrade afhttp.")
        if lock := self.try_lock():
            self._beside("owner").write_bytes(orjson.dumps({"pid": os.getpid(), "since": timestamp(), **owner}))
            self.path.mkdir(0o700, exist_ok=True)
            self.touch()
        return lock

    def touch(self) -> None:
        known, now = self.metadata, timestamp()
        first = {"schema_version": VERSION, "name": self.name, "backend": self.backend, "created_at_rfc3339": now}
        if known.get("last_used_at_rfc3339") != now:
            write_privately(
                self.path / "afhttp-profile.json", orjson.dumps(first | known | {"last_used_at_rfc3339": now})
            )

    def owner(self) -> dict[str, Any] | None:
        """What the lock's holder says of itself, or None if nobody holds it."""
        if lock := self.try_lock():
            lock.release()
            return None
        return _read_json(self._beside("owner"))

    def delete(self) -> bool:
        """Remove the profile. Returns False if it is in use."""
        if lock := self.try_lock():
            try:
                shutil.rmtree(self.path)
                self._beside("owner").unlink(missing_ok=True)
            finally:
                lock.release()
        return lock is not None


def all_profiles(root: Path) -> list[Profile]:
    folders = sorted(path for path in root.glob("*/*") if path.is_dir() and not path.is_symlink())
    return [
        Profile(root, path.parent.name, path.name)
        for path in folders
        if is_valid_name(path.name) and is_valid_name(path.parent.name)
    ]
