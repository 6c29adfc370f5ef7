"""The scripts and style sheets that the HTTP path has read. The pages of one site share theirs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

KEEP_S = 30
MAX_CHARS = 16 << 20


@dataclass
class _Entry:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    text: str | None = None
    expires: float = 0


class AssetCache:
    def __init__(self, keep_s: float = KEEP_S) -> None:
        self._keep_s = keep_s
        self._entries: dict[str, _Entry] = {}
        self._chars = 0

    async def get(self, url: str, load: Callable[[], Awaitable[str | None]]) -> str | None:
        """Its text, or None if that could not be had in time. Callers that come together cause one request."""
        if self._chars > MAX_CHARS:
            self._entries, self._chars = {}, 0
        entry = self._entries.setdefault(url, _Entry())
        async with entry.turn:
            if entry.expires < time.monotonic():
                entry.text = await load()
                entry.expires = time.monotonic() + (KEEP_S if entry.text is None else self._keep_s)
                self._chars += len(entry.text or "") + 1000
            return entry.text
