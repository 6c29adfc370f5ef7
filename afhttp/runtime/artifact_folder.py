"""Where one fetch's artifacts go."""

import contextlib
import io
import itertools
import os
import re
import shutil
import stat
import threading
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from afhttp.ipc.addresses import user_id
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError

KEEP_S = 7 * 86_400
_REQUEST_ID = re.compile(r"[0-9a-f]{12}")
_pruned: dict[Path, float] = {}


def safe_name(name: str) -> str:
    """A file name from a server, as one harmless path component, the way that Chromium spells it."""
    name = re.sub(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|\u202a-\u202e\u2066-\u2069]', "_", name).strip(". ")
    stem, extension = os.path.splitext(name)
    return (stem.encode(errors="replace")[:150].decode(errors="ignore") or "download") + extension[:20]


@lru_cache(maxsize=8)
def _root_in(cwd: str, temp: str) -> Path:
    return Path(cwd, temp, f"afhttp-out-{user_id()}")


def default_root(caller: Caller) -> Path:
    """The user's own output folder. The temp directory is shared, so it is checked for being someone else's."""
    root = _root_in(caller.cwd, caller.env.get("TMPDIR") or caller.env.get("TEMP") or "/tmp")
    try:
        status = root.lstat()
    except FileNotFoundError:
        with contextlib.suppress(FileExistsError):
            root.mkdir(0o700, parents=True)
        status = root.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != user_id():
        raise AfhttpError("io_error", f"{root} is a link, or belongs to someone else", "Remove it, or give --out.")
    if status.st_mode & 0o077:
        root.chmod(0o700)
    if time.time() - _pruned.get(root, 0) > 3600:
        _pruned[root] = time.time()
        threading.Thread(target=_prune, args=(root,), daemon=True).start()
    return root


def _prune(root: Path) -> None:
    with contextlib.suppress(OSError), os.scandir(root) as entries:
        for entry in entries:
            if is_request_id(entry.name) and entry.stat(follow_symlinks=False).st_mtime < time.time() - KEEP_S:
                shutil.rmtree(entry.path, ignore_errors=True)


def is_request_id(text: str) -> bool:
    return bool(_REQUEST_ID.fullmatch(text))


def new_request_id() -> str:
    return os.urandom(6).hex()


class ArtifactFolder:
    def __init__(self, root: Callable[[], Path], request_id: str | None = None) -> None:
        self.request_id = request_id or new_request_id()
        self._root = root
        self._path: Path | None = None
        self._scratch: list[Path] = []
        self._owners: dict[str, str] = {}

    @property
    def path(self) -> Path:
        return self._path or self.create()

    def create(self) -> Path:
        path = self._root() / self.request_id
        path.mkdir(0o700, parents=True)
        self._path = path
        return path

    def _place(self, name: str) -> Path:
        path = self.path / name
        if "/" in name:
            path.parent.mkdir(0o700, exist_ok=True)
        return path

    def reserve(self, name: str, owner: str) -> str:
        """`name`, or another if it is a different stage's: a step called `page` would write `page.png` too."""
        if self._owners.setdefault(name.lower(), owner) == owner:
            return name
        return next(
            it.name for it in candidates(Path(name)) if self._owners.setdefault(it.name.lower(), owner) == owner
        )

    def write(self, name: str, content: bytes | Path) -> Path:
        return write_whole(self._place(name), content)

    def scratch(self) -> Path:
        """A path on the same disk for a file that is gone when the fetch is."""
        self._scratch.append(self.path / f".scratch-{len(self._scratch)}")
        return self._scratch[-1]

    def close(self, keep_empty: bool) -> None:
        for path in self._scratch:
            path.unlink(missing_ok=True)
        if self._path and not keep_empty:
            with contextlib.suppress(OSError):
                self.path.rmdir()


def write_whole(path: Path, content: bytes | Path) -> Path:
    """A file has its name only once it is whole. `content` may be another file, which stays where it is."""
    partial = f"{path}.{os.getpid()}.part"
    try:
        if isinstance(content, Path):
            _link(content, partial)
        else:
            with open(
                partial, "wb", io.DEFAULT_BUFFER_SIZE, opener=lambda file, flags: os.open(file, flags, 0o600)
            ) as file:
                file.write(content)
        os.replace(partial, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise AfhttpError("io_error", f"write {path}: {error.strerror}") from None
    return path


def candidates(path: Path) -> Iterator[Path]:
    """`report.csv`, `report (2).csv`, and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem} ({number})")


def unused(path: Path) -> Path:
    return next(candidate for candidate in candidates(path) if not os.path.lexists(candidate))


def _link(source: Path, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Another disk, or one without hard links.
        shutil.copyfile(source, target)
    os.chmod(target, 0o600)
