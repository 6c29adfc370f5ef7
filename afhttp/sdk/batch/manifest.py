"""A run's record: one line for each URL, written as it finishes. It is also what `--resume` goes by."""

import contextlib
import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import orjson

from afhttp.profiles.state import write_privately
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import MASK
from afhttp.runtime.folder import unused
from afhttp.sdk.batch.url_lists import Item

VERSION = 1
Entry = dict[str, Any]


def open_private(path: Path, mode: str) -> BinaryIO:
    return open(path, mode, opener=lambda file, flags: os.open(file, flags, 0o600))  # type: ignore[return-value]


def read_lines(path: Path) -> Iterator[Any]:
    """A kill can tear the last line, which then does not count."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with contextlib.suppress(orjson.JSONDecodeError):
                yield orjson.loads(line)


class Manifest:
    def __init__(self, folder: Path, resume: bool) -> None:
        self.path = folder / "manifest.jsonl"
        self.statuses, self.causes, self.warnings = Counter[str](), Counter[str](), Counter[str]()
        self.succeeded = self.resumed = 0
        self._done = Counter[str]()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / ".lock", mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise AfhttpError(
                "io_error", f"another run is writing to {folder}", "Wait, or use another --out."
            ) from None
        try:
            self._salt = self._begin(folder / "run.json", resume)
            self._file = open_private(self.path, "ab")
        except BaseException:
            self._lock.release()
            raise

    def _begin(self, run_file: Path, resume: bool) -> bytes:
        about = next(read_lines(run_file), None)
        if about and about.get("version", VERSION) > VERSION:
            raise AfhttpError("state_invalid", f"{run_file} has format version {about['version']}", "Upgrade afhttp.")
        if not about:
            about = {"version": VERSION, "salt": os.urandom(16).hex()}
            write_privately(run_file, orjson.dumps(about))
        if resume:
            self._keep_successes()
        elif self.path.exists():
            self.path.rename(unused(self.path))
        return bytes.fromhex(about["salt"])

    def _keep_successes(self) -> None:
        """What had failed, or has lost its files, is about to be done again, and gets a new line then."""
        scratch = self.path.with_name(".manifest.part")
        with open_private(scratch, "wb") as file:
            for entry in read_lines(self.path):
                if entry.get("ok") and all(
                    os.path.exists(path) for name, path in entry.items() if name.endswith("_file")
                ):
                    file.write(orjson.dumps(entry) + b"\n")
                    self._done[entry["key"]] += 1
                    self._count(entry)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(self.path)
        self.resumed = self.succeeded

    def key_of(self, item: Item) -> str:
        """Redacted URLs may look alike. A keyed hash tells them apart, and gives no password away."""
        return hashlib.blake2b(
            ascii((item.url, sorted(item.inputs.items()))).encode(), key=self._salt, digest_size=12
        ).hexdigest()

    def take_done(self, item: Item) -> bool:
        """Whether an earlier run did this item. A URL that is listed twice counts twice."""
        if not self._done or not self._done[key := self.key_of(item)]:
            return False
        self._done[key] -= 1
        return True

    def add(self, item: Item, entry: Entry) -> None:
        self._file.write(orjson.dumps(entry | {"key": self.key_of(item)}) + b"\n")
        self._file.flush()
        self._count(entry)

    def _count(self, entry: Entry) -> None:
        self.succeeded += entry["ok"]
        if entry["ok"] and "warnings" in entry:
            self.warnings.update({warning["code"] for warning in entry["warnings"]})
        self.statuses.update([str(entry["status"])] if "status" in entry else [])
        self.causes.update([] if entry["ok"] else [entry["cause"]])

    def merge(self, stage_id: str, once_a_page: bool) -> Path | None:
        """One file with the rows that a stage extracted from every page, in the order of the input.

        once_a_page: several URLs that lead to one page give its rows once.
        """
        field, pages = f"{stage_id}_file", dict[object, tuple[int, str]]()
        for number, entry in enumerate(read_lines(self.path)):
            if entry["ok"] and field in entry:
                is_known = once_a_page and MASK not in entry["final_url"]
                pages.setdefault(entry["final_url"] if is_known else number, (entry["index"], entry[field]))
        parts = sorted(pages.values())
        if not parts:
            return None
        merged = self.path.with_name(Path(parts[0][1]).name)
        is_json, scratch, written = merged.suffix == ".json", self.path.with_name(".merged.part"), False
        with open_private(scratch, "wb") as file:
            file.write(b"[" * is_json)
            for _, part in parts:
                content = Path(part).read_bytes()
                if rows := content[1:-1] if is_json else content.partition(b"\r\n")[2] if written else content:
                    file.write(b"," * (is_json and written) + rows)
                    written = True
            file.write(b"]" * is_json)
        return scratch.replace(merged)

    def close(self) -> None:
        self._file.close()
        self._lock.release()
