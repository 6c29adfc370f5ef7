"""The links that a crawl has found, and the order in which it visits them.

Each is written to a file before the page that it was found on counts as done, whatever the limits of the run. So a
resumed crawl need not read its pages again, even with higher limits.
"""

import heapq
import itertools
import re
from pathlib import Path

import orjson

from afhttp.batch.folder import open_private, read_lines
from afhttp.protocol.redaction import Redactor

LANDING = 0
"""In place of a depth: where the start led."""
ALIAS = -1
"""In place of a depth: where another link led."""

_NOISE = re.compile(r"(?<=[?&])(?:utm_\w+|fbclid|gclid|msclkid)=[^&#]*&?|(?<=/)index\.html?(?=$|[?#])")


def _identity(url: str) -> str:
    """A key that is the same for every spelling of one page's URL."""
    address, _, route = url.partition("#")
    path, _, query = _NOISE.sub("", address).partition("?")
    return f"{path}?{query.rstrip('&')}#{route.strip('/!')}"


class Frontier:
    def __init__(self, path: Path) -> None:
        self.earlier: list[tuple[str, int]] = [(url, depth) for url, depth in read_lines(path)]
        """What an earlier run wrote."""
        self._path = path
        self._file = open_private(path, "ab")
        if self._file.tell():
            self._file.write(b"\n")  # A kill may have torn its last line.
        self._depths: dict[str, int] = {}
        self._taken: set[str] = set()
        self._queue: list[tuple[int, int, str]] = []
        self._order = itertools.count()

    def __len__(self) -> int:
        return len(self._queue)

    def write(self, url: str, depth: int) -> None:
        self._file.write(orjson.dumps([url, depth]) + b"\n")

    def add(self, url: str, depth: int) -> bool:
        """Queue a link. Returns whether it is a new page, or a shorter way to one that is waiting."""
        identity = _identity(url)
        if identity in self._taken or self._depths.get(identity, depth + 1) <= depth:
            return False
        self._depths[identity] = depth
        heapq.heappush(self._queue, (depth, next(self._order), url))
        return True

    def rule_out(self, url: str) -> bool:
        """Note a page that was reached under another address. Returns whether that is news."""
        if (identity := _identity(url)) in self._taken or identity in self._depths:
            return False
        self._taken.add(identity)
        return True

    def peek(self) -> tuple[str, int] | None:
        """The shallowest link, and of those the oldest."""
        while self._queue and _identity(self._queue[0][2]) in self._taken:
            heapq.heappop(self._queue)
        return (self._queue[0][2], self._queue[0][0]) if self._queue else None

    def take(self, url: str) -> None:
        self._taken.add(identity := _identity(url))
        del self._depths[identity]

    def flush(self) -> None:
        self._file.flush()

    def holds_secrets(self) -> bool:
        self._file.flush()
        return any(Redactor().url(url) != url for url, _ in read_lines(self._path))

    def erase(self) -> None:
        self._file.flush()
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()
