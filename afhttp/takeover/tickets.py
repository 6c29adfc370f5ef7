"""Handoffs: the short-lived secrets that open the takeover panel, and grant nothing else."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from afhttp.browser.context import Context
from afhttp.profiles.folders import timestamp
from afhttp.protocol.errors import AfhttpError

MAX_HANDOFFS = 1000


@dataclass
class Handoff:
    context: Callable[[], Awaitable[Context]]
    """The tabs that it may show."""
    tab_id: str | None
    ttl_s: int
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    minted: float = field(default_factory=time.time)
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def seconds_left(self) -> float:
        return max(0, self.minted + self.ttl_s - time.time())

    def fields(self, origin: str) -> dict[str, Any]:
        return {
            "takeover_url_secret": f"{origin}/takeover/panel?handoff_secret={self.secret}",
            "takeover_url_expires_at_rfc3339": timestamp(self.minted + self.ttl_s),
            "takeover_url_ttl_s": self.ttl_s,
            "takeover_url_scope": "takeover",
        }


def _digest(secret: str) -> bytes:
    """Looking up a hash tells nothing of the secret by its timing."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


class Handoffs:
    def __init__(self) -> None:
        self._live: dict[bytes, Handoff] = {}

    def __len__(self) -> int:
        return len(self._live)

    def add(self, handoff: Handoff) -> Handoff:
        if len(self._live) >= MAX_HANDOFFS:
            raise AfhttpError(
                "invalid_argument", f"{MAX_HANDOFFS} handoffs are open already", "Wait for one to expire."
            )
        self._live[_digest(handoff.secret)] = handoff
        asyncio.get_running_loop().call_later(handoff.ttl_s, self._end, handoff)
        return handoff

    def find(self, secret: str) -> Handoff:
        handoff = self._live.get(_digest(secret))
        if handoff is None or not handoff.seconds_left:  # A timer does not run while the machine sleeps.
            raise AfhttpError("unauthorized", "this takeover URL is wrong, or has expired")
        return handoff

    def _end(self, handoff: Handoff) -> None:
        self._live.pop(_digest(handoff.secret), None)
        handoff.ended.set()

    def end_all(self) -> None:
        for handoff in list(self._live.values()):
            self._end(handoff)
