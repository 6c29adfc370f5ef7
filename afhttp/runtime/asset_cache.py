"""The scripts and style sheets that the HTTP path has read. The pages of one site share theirs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

KEEP_S = 30
MAX_CHARS = 16 << 20


@dataclass(frozen=True)
class Asset:
    text: str | None
    """None if it could not be had in time."""
    is_static: bool = False


@dataclass
class _Entry:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    asset: Asset = Asset(None)
    sent: str = ""
    expires: float = 0


class AssetCache:
    def __init__(self, keep_s: float = KEEP_S) -> None:
        self._keep_s = keep_s
        self._entries: dict[tuple[str, ...], _Entry] = {}
        self._chars = 0

    async def get(self, url: str, sent: str, load: Callable[[], Awaitable[Asset]]) -> str | None:
        """sent: the cookies and headers of the request. Requests that differ in them share only static files."""
        entry = await self._entry((url,), sent, load)
        if entry.sent != sent and not entry.asset.is_static:
            entry = await self._entry((url, sent), sent, load)
        return entry.asset.text

    async def _entry(self, key: tuple[str, ...], sent: str, load: Callable[[], Awaitable[Asset]]) -> _Entry:
        """Callers that come together cause one request."""
        if self._chars > MAX_CHARS:
            self._entries, self._chars = {}, 0
        entry = self._entries.setdefault(key, _Entry())
        async with entry.turn:
            if entry.expires < time.monotonic():
                entry.asset, entry.sent = await load(), sent
                entry.expires = time.monotonic() + (KEEP_S if entry.asset.text is None else self._keep_s)
                self._chars += len(entry.asset.text or "") + 1000
        return entry
