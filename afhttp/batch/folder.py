"""A run's `--out`, and the one place that decides which files there are afhttp's.

It is often the user's own folder. A file there is afhttp's only if the run record names it, and anything else keeps
its name and its content: afhttp takes the next free name, such as `rows (2).csv`.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import orjson
from pydantic import BaseModel, Field, ValidationError

from afhttp.profiles.state import write_privately
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.artifact_folder import unused

VERSION = 2
_FILE_NAME = r"^[^/\\]*[^/\\.][^/\\]*$"
_MAX_RECORD_BYTES = 1 << 20


class Record(BaseModel):
    """`run.json`. Version 1 had only the first two fields, and the names that are the defaults here."""

    version: int
    salt: str = Field(pattern=r"^[0-9a-f]{32}$")
    job: dict[str, str] | None = None
    """A keyed hash of each thing that decides what a URL gives."""
    manifest: str = Field("manifest.jsonl", pattern=_FILE_NAME)
    links: str = Field(".links.jsonl", pattern=_FILE_NAME)
    merged: dict[str, str] = {}
    """The SHA-256 of each file of merged rows that this run wrote, by its name."""
    links_are_whole: bool = False
    """Version 1 could lose a crawl's links."""
    links_forgotten: bool = False


def open_private(path: Path, mode: str) -> BinaryIO:
    return open(path, mode, opener=lambda file, flags: os.open(file, flags, 0o600))  # type: ignore[return-value]


def read_lines(path: Path) -> Iterator[Any]:
    """The entries of a JSON Lines file. A last line that a kill has torn is skipped."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with contextlib.suppress(orjson.JSONDecodeError):
                yield orjson.loads(line)


def find_record(folder: Path) -> tuple[Path, Record] | None:
    for path in (folder / "run.json", *sorted(folder.glob("run (*).json"))):
        with contextlib.suppress(OSError, ValidationError), path.open("rb") as file:
            return path, Record.model_validate_json(file.read(_MAX_RECORD_BYTES))
    return None


def manifest_in(folder: Path) -> Path | None:
    return folder / found[1].manifest if (found := find_record(folder)) else None


def job_changed(what: str) -> AfhttpError:
    return AfhttpError("job_changed", f"--resume goes on with the run in --out, and this one differs in {what}")


def _is_manifest(path: Path) -> bool:
    """Whether the file is a manifest, or absent. The user may have put a file of their own in its place."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        line = file.readline()
        return not line or (line.startswith(b'{"code":') and (b'"key":' in line or not line.endswith(b"\n")))
    return True


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class RunFolder:
    def __init__(self, path: Path, job: Mapping[str, object], resume: bool) -> None:
        self.path = path
        self.starts = path / ".afhttp-starts.jsonl"
        self.scratch = path / ".afhttp-part"
        path.mkdir(0o700, parents=True, exist_ok=True)
        self._lock = filelock.FileLock(path / ".afhttp-lock", mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise AfhttpError("io_error", f"another run is writing to {path}", "Wait, or use another --out.") from None
        try:
            self._record_file, earlier = find_record(path) or (unused(path / "run.json"), None)
            if earlier and earlier.version > VERSION:
                message = f"{self._record_file} has format version {earlier.version}"
                raise AfhttpError("state_invalid", message, "Upgrade afhttp.")
            self.is_resumed = resume and earlier is not None
            self.record = earlier if earlier and resume else self._begin(earlier)
            self._claim(job)
        except BaseException:
            self._lock.release()
            raise

    @property
    def manifest(self) -> Path:
        return self.path / self.record.manifest

    @property
    def links(self) -> Path:
        return self.path / self.record.links

    def _begin(self, earlier: Record | None) -> Record:
        """Start a new run. The order ensures that a kill leaves no old result that could pass for the new run's."""
        if earlier:
            if (manifest := self.path / earlier.manifest).exists() and _is_manifest(manifest):
                manifest.rename(unused(manifest))
            (self.path / earlier.links).unlink(missing_ok=True)
        self.starts.unlink(missing_ok=True)
        return Record(
            version=VERSION,
            salt=os.urandom(16).hex(),
            manifest=unused(self.path / "manifest.jsonl").name,
            links=unused(self.path / ".links.jsonl").name,
            links_are_whole=True,
        )

    def _claim(self, job: Mapping[str, object]) -> None:
        known, hashed = self.record.job, {name: self.keyed_hash(value) for name, value in job.items()}
        if known is not None and (changed := [name for name in known | hashed if known.get(name) != hashed.get(name)]):
            raise job_changed(", ".join(changed))
        if not _is_manifest(self.manifest):
            raise AfhttpError("state_invalid", f"{self.manifest} is no longer the run's manifest")
        self.record.version, self.record.job = VERSION, hashed
        self.save_record()

    def save_record(self) -> None:
        write_privately(self._record_file, self.record.model_dump_json().encode())

    def keyed_hash(self, value: object) -> str:
        """A salted hash, which tells values apart without revealing a password among them."""
        return hashlib.blake2b(ascii(value).encode(), key=bytes.fromhex(self.record.salt), digest_size=12).hexdigest()

    def keep_merged(self, name: str) -> Path:
        """Give `scratch` its name. Only this run's own earlier merge is replaced, and only if nobody has edited it."""
        wanted, merged = self.path / name, self.record.merged
        namesakes = (wanted, *self.path.glob(f"{wanted.stem} (*){wanted.suffix}"))
        own = (it for it in namesakes if it.name in merged and it.is_file() and _digest(it) == merged[it.name])
        path = self.scratch.replace(next(own, None) or unused(wanted))
        merged[path.name] = _digest(path)
        self.save_record()
        return path

    def close(self) -> None:
        self._lock.release()
