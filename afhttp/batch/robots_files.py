"""The `robots.txt` of each origin that a crawl comes to, read once."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from afhttp.batch.pacer import Pacer
from afhttp.protocol import robots
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import FetchResult

MAX_CRAWL_DELAY_S = 60

Download = Callable[[str], Awaitable[tuple[FetchResult, bytes]]]


class RobotsFiles:
    def __init__(self, download: Download, pacer: Pacer) -> None:
        self.texts: dict[str, str] = {}
        """By origin."""
        self._failures: dict[str, AfhttpError] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._download = download
        self._pacer = pacer

    async def load(self, url: str) -> str:
        """The file for a URL. RFC 9309: one that is missing allows everything, and one out of reach nothing."""
        origin = robots.origin_of(url)
        async with self._turns[origin]:
            if origin not in self.texts and origin not in self._failures:
                try:
                    self.texts[origin] = text = await self._read(origin)
                    self._pacer.slow_down(
                        url, min(robots.parsed(text).crawl_delay(robots.AGENT) or 0, MAX_CRAWL_DELAY_S)
                    )
                except AfhttpError as error:
                    self._failures[origin] = error
        if failure := self._failures.get(origin):
            message = f"{origin} is not crawled while its robots.txt cannot be read: {failure.message}"
            raise AfhttpError(failure.code, message, failure.hint)
        return self.texts[origin]

    async def admit(self, url: str) -> None:
        await self.load(url)
        robots.admit(self.texts, url)

    async def _read(self, origin: str) -> str:
        try:
            reply, body = await self._download(f"{origin}/robots.txt")
        except AfhttpError as error:
            if error.code == "too_many_redirects":
                return ""
            raise
        status = reply.status or 200
        if status >= 500 or status == 429:
            raise AfhttpError("request_blocked", f"its status is {status}", "Try again later, with --resume.")
        return body[: robots.MAX_BYTES].decode("utf-8-sig", "replace") if status < 300 else ""
