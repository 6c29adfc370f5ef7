"""What `--resume` finds in the folder: the URLs that are done, and those that must not be tried again."""

import os
import shutil
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from afhttp.batch.folder import RunFolder, job_changed, read_lines
from afhttp.batch.manifest import Entry, key_of
from afhttp.batch.url_lists import Item
from afhttp.protocol.batch_options import BatchItem
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.artifact_folder import is_request_id

MAX_ADDED_URLS = 100_000
"""How far past its old length a list is read in search of the URLs that are done."""


def _may_have_taken_effect(entry: Entry) -> bool:
    """Whether a failed URL may have changed its site. Version 1 and `outcome_unknown` lines lack the field."""
    return bool(entry.get("may_have_acted", entry["cause"] != "invalid_argument"))


def _rehome(entry: Entry, folder: Path) -> bool:
    """Point a line's paths into the folder, which may have been moved or copied. Returns whether all are there."""
    request_id, is_whole = entry.get("request_id"), True
    for name in [name for name in entry if name.endswith("_file")]:
        parts = PureWindowsPath(entry[name]).parts  # It takes either separator.
        if request_id in parts:
            entry[name] = str(folder.joinpath(*parts[parts.index(request_id) :]))
        is_whole = is_whole and os.path.exists(entry[name])
    return is_whole


class EarlierRun:
    def __init__(self, folder: RunFolder, repeatable: bool) -> None:
        """repeatable: the job only reads, so a URL can be fetched again."""
        self.done = Counter[str]()
        """By key. A URL that is listed twice counts twice."""
        self.indexes: set[int] = set()
        self.is_whole = True
        """Whether every line stands."""
        self.unknown: list[tuple[str, BatchItem]] = []
        self._folder = folder
        self._repeatable = repeatable
        self._in_doubt = Counter[str]()
        self._places: dict[str, deque[tuple[int, int | None]]] = defaultdict(deque)
        self._in_flight = dict(read_lines(folder.starts))
        self._length = len(self._in_flight)
        for entry in read_lines(folder.manifest):
            self._length = max(self._length + 1, entry["index"])
            self._in_flight.pop(entry.get("request_id"), None)
            if self._stands(entry):
                self.done[entry["key"]] += 1
                self.indexes.add(entry["index"])
                continue
            self.is_whole = False
            if not repeatable and _may_have_taken_effect(entry):
                self._in_doubt[entry["key"]] += 1
        if not repeatable:
            self._in_doubt.update(self._in_flight.values())

    def _stands(self, entry: Entry) -> bool:
        """Whether a line still counts as done. One whose files are gone is redone, unless that would act twice."""
        return bool(entry["ok"] and (_rehome(entry, self._folder.path) or not self._repeatable))

    @property
    def has_doubts(self) -> bool:
        return bool(+self._in_doubt)

    def forget(self) -> None:
        """Have everything done again, if that does no harm."""
        if self._repeatable:
            self.done.clear()
            self.indexes.clear()

    def _key(self, item: Item) -> str:
        if item.unused:  # In format version 1, the columns that no pipeline uses were part of the key.
            old = key_of(self._folder, replace(item, inputs={**item.inputs, **item.unused}))
            if self.done[old] > len(self._places.get(old, ())) or self._in_doubt[old]:
                return old
        return key_of(self._folder, item)

    def _is_done(self, item: Item, index: int) -> bool:
        key = self._key(item)
        if self.done[key] <= len(self._places.get(key, ())):
            return False
        self._places[key].append((index, item.line))
        return True

    def is_in_doubt(self, item: Item, index: int, shown_url: str) -> bool:
        """Whether the earlier run may have posted or acted for this item. If so, it is added to `unknown`."""
        if not self._in_doubt[key := self._key(item)]:
            return False
        self._in_doubt[key] -= 1
        error = AfhttpError("outcome_unknown", "the earlier run posted or acted, and that may have taken effect")
        self.unknown.append((key, BatchItem(index, shown_url, item.line, error=error)))
        self.indexes.add(index)
        return True

    async def match(
        self, items: AsyncIterator[tuple[int, Item]], shown: Callable[[Item], str]
    ) -> list[tuple[int, Item]]:
        """Read the list until every done or doubtful URL has come by, and return the other items that were read.

        Nothing is fetched meanwhile, so a list that lacks any of them is refused before it has had an effect.
        """
        missing, undone = self.done.total() + self._in_doubt.total(), list[tuple[int, Item]]()
        while missing and len(undone) < self._length + MAX_ADDED_URLS and (numbered := await anext(items, None)):
            index, item = numbered
            if self._is_done(item, index) or (self._in_doubt and self.is_in_doubt(item, index, shown(item))):
                missing -= 1
            else:
                undone.append(numbered)
        if missing:
            raise job_changed(f"its list, which lacks {missing} URL(s) that were done")
        return undone

    def kept_lines(self) -> Iterator[Entry]:
        """For the new manifest, each at its place in today's list. The files of what was in flight are removed."""
        for entry in read_lines(self._folder.manifest):
            if self.done[entry["key"]] and self._stands(entry):
                if places := self._places.get(entry["key"]):
                    entry["index"], line = places.popleft()
                    entry |= {"line": line} if line else {}
                yield entry
        for key, outcome in self.unknown:
            yield outcome.payload | {"key": key}
        for request_id in self._in_flight if self._repeatable else ():
            if is_request_id(request_id):
                shutil.rmtree(self._folder.path / request_id, ignore_errors=True)
