"""A run's manifest: one line for each URL, written as it finishes.

Beside it each start is noted before its request is sent. So `--resume` knows what was in flight at a kill.
"""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from afhttp.batch.folder import RunFolder, open_private, read_lines
from afhttp.batch.url_lists import Item
from afhttp.protocol.known_secrets import MASK
from afhttp.runtime.artifact_folder import new_request_id

Entry = dict[str, Any]


def key_of(folder: RunFolder, item: Item) -> str:
    """The key of a URL's manifest line. The URL itself will not do, since redacted URLs may look alike."""
    return folder.keyed_hash((item.url, sorted(item.inputs.items())))


class Manifest:
    def __init__(self, folder: RunFolder, kept: Iterable[Entry]) -> None:
        """kept: the lines of an earlier run that are still valid."""
        self.path = folder.manifest
        self.statuses = Counter[str]()
        self.causes = Counter[str]()
        self.warnings = Counter[str]()
        self.succeeded = 0
        self._folder = folder
        with open_private(folder.scratch, "wb") as file:
            for entry in kept:
                file.write(orjson.dumps(entry) + b"\n")
                self._count(entry)
            file.flush()
            os.fsync(file.fileno())
        folder.scratch.replace(self.path)
        self.resumed = self.succeeded
        self._file = open_private(self.path, "ab")
        self._starts = open_private(folder.starts, "wb")

    def start(self, item: Item, durably: bool) -> str:
        """The id of a request that is about to be sent. durably: the note must outlast a power cut too."""
        request_id = new_request_id()
        self._starts.write(orjson.dumps([request_id, key_of(self._folder, item)]) + b"\n")
        self._starts.flush()
        if durably:
            os.fsync(self._starts.fileno())
        return request_id

    def discard(self, request_id: str) -> None:
        """Remove the files of a try that has no line."""
        shutil.rmtree(self._folder.path / request_id, ignore_errors=True)

    def add(self, item: Item, entry: Entry) -> None:
        self._file.write(orjson.dumps(entry | {"key": key_of(self._folder, item)}) + b"\n")
        self._file.flush()
        self._count(entry)

    def _count(self, entry: Entry) -> None:
        if entry["ok"]:
            self.succeeded += 1
            if "warnings" in entry:
                self.warnings.update({warning["code"] for warning in entry["warnings"]})
        else:
            self.causes[entry["cause"]] += 1
        if "status" in entry:
            self.statuses[str(entry["status"])] += 1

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
        name = Path(parts[0][1]).name
        is_json, written = name.endswith(".json"), False
        with open_private(self._folder.scratch, "wb") as file:
            file.write(b"[" if is_json else b"")
            for _, part in parts:
                rows = Path(part).read_bytes()
                if is_json:
                    rows = rows[1:-1]
                elif written:  # The header is there already.
                    rows = rows.partition(b"\r\n")[2]
                if rows:
                    file.write(b"," + rows if is_json and written else rows)
                    written = True
            file.write(b"]" if is_json else b"")
        return self._folder.keep_merged(name)

    def finish(self) -> None:
        """Remove the file of started requests, now that none is in flight."""
        self._starts.close()
        self._folder.starts.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()
        self._starts.close()
