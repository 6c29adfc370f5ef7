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


class _Throttler(Throttler):
    """One start in each `period`."""

    def __init__(self, period: float) -> None:
        super().__init__(rate_limit=1, period=period, retry_interval=0.002)

    def started(self) -> None:
        """Count the period from now, since the fetch may have waited for a slot after `acquire`."""
        self._task_logs.clear()
        self._task_logs.append(time.monotonic())

    @property
    def is_idle(self) -> bool:
        self.flush()
        return not self._task_logs


@dataclass
class _Site:
    throttler: _Throttler
    # The throttler is unfair among waiters, so they queue here first.
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    paused_until: float = 0
    """As the site asked, by `Retry-After`."""

    @property
    def is_idle(self) -> bool:
        return not self.line.locked() and self.paused_until < time.monotonic() and self.throttler.is_idle


class Pacer:
    def __init__(self, concurrency: int, rate: float | None) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._rate = rate
        self._sites: dict[str, _Site] = {}

    def _site(self, url: str) -> _Site:
        key = site_key(url)
        if key not in self._sites:
            if len(self._sites) >= _MAX_SITES:
                self._sites = {name: site for name, site in self._sites.items() if not site.is_idle}
            rate = self._rate
            if rate is None:
                rate = 0 if urls.is_loopback(key) or not key else USUAL_RATE
            self._sites[key] = _Site(_Throttler(1 / rate if rate else 0))
        return self._sites[key]

    def hold_back(self, url: str, seconds: float) -> None:
        site = self._site(url)
        site.paused_until = max(site.paused_until, time.monotonic() + seconds)

    def slow_down(self, url: str, interval: float) -> None:
        throttler = self._site(url).throttler
        throttler.period = max(throttler.period, interval)

    @contextlib.asynccontextmanager
    async def turn(self, url: str) -> AsyncIterator[None]:
        """A site that has to wait takes no slot meanwhile, so it holds up no other."""
        site = self._site(url)
        async with site.line:
            if site.throttler.period:
                await site.throttler.acquire()
            while True:
                if (wait := site.paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                await self._slots.acquire()
                if site.paused_until <= time.monotonic():
                    break
                self._slots.release()  # It asked for a pause while this fetch was queueing.
            site.throttler.started()
        try:
            yield
        finally:
            self._slots.release()
