"""When each fetch of a run may start: within the concurrency, at its site's rate, and after any pause."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from asyncio_throttle.throttler import Throttler

from afhttp.protocol import urls

USUAL_RATE = 2.0
_MAX_SITES = 2000


def site_key(url: str) -> str:
    host = urls.host_of(url)
    return host if "." not in host else urls.site_of(host) or host


@dataclass
class _Site:
    interval: float
    # The throttler is unfair among waiters, so they queue here first.
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    not_before: float = 0

    def __post_init__(self) -> None:
        self.throttler = Throttler(rate_limit=1, period=self.interval, retry_interval=0.002)


class Pacer:
    def __init__(self, concurrency: int, rate: float | None) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._rate = rate
        self._sites: dict[str, _Site] = {}

    def _site(self, url: str) -> _Site:
        key = site_key(url)
        if key not in self._sites:
            if len(self._sites) >= _MAX_SITES:
                now = time.monotonic()
                self._sites = {name: it for name, it in self._sites.items() if it.line.locked() or it.not_before > now}
            rate = self._rate if self._rate is not None else 0 if urls.is_loopback(key) or not key else USUAL_RATE
            self._sites[key] = _Site(1 / rate if rate else 0)
        return self._sites[key]

    def hold_back(self, url: str, seconds: float) -> None:
        site = self._site(url)
        site.not_before = max(site.not_before, time.monotonic() + seconds)

    def slow_down(self, url: str, interval: float) -> None:
        site = self._site(url)
        site.interval = site.throttler.period = max(site.interval, interval)

    @contextlib.asynccontextmanager
    async def turn(self, url: str) -> AsyncIterator[None]:
        """A site that has to wait takes no slot meanwhile, so it holds up no other."""
        site = self._site(url)
        async with site.line:
            while True:
                if (wait := site.not_before - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                await self._slots.acquire()
                if site.not_before <= time.monotonic():
                    break
                self._slots.release()  # It asked for a pause while this fetch was queueing.
            try:
                if site.interval:
                    await site.throttler.acquire()
                    self.hold_back(url, site.interval)
            except BaseException:
                self._slots.release()
                raise
        try:
            yield
        finally:
            self._slots.release()
