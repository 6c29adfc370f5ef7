"""A look at a page's own small scripts, when its markup gives no sign either way."""

import asyncio
import contextlib
import time
from urllib.parse import urljoin, urlsplit

from afhttp.content.shell import fills_page
from afhttp.profiles.cookies import CookieJar
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Request
from afhttp.runtime.run import Run

MAX_SCRIPT_BYTES = 50_000
"""Anything larger holds a library, and every library can write to a page."""
_PATIENCE_S = 1.5
_REMEMBER_S = 30
_verdicts: dict[str, tuple[float, bool]] = {}
"""The pages of one site share their scripts."""


async def script_that_fills(run: Run, page_url: str, base_url: str, sources: list[str]) -> str | None:
    """The path of a script that looks as if it adds content."""
    own = []
    for source in sources:
        with contextlib.suppress(ValueError):
            if urls.origin_of(url := urls.canonical(urljoin(base_url, source.strip()))) == urls.origin_of(page_url):
                own.append(url)
    verdicts = await asyncio.gather(*(_fills(run, url) for url in own))
    return next((urlsplit(url).path[:100] for url, fills in zip(own, verdicts, strict=True) if fills), None)


async def _fills(run: Run, url: str) -> bool:
    now = time.monotonic()
    if url in _verdicts and _verdicts[url][0] > now:
        return _verdicts[url][1]
    transfer = run.transfer(CookieJar(run.tabs.identity.state.live_cookies), MAX_SCRIPT_BYTES, log=[])
    try:
        async with asyncio.timeout(min(_PATIENCE_S, run.deadline.remaining / 4)):
            response = await transfer.send(Request(url), run.deadline.at)
    except TimeoutError:
        return False
    except AfhttpError:
        fills = False
    else:
        if response.status != 200:
            return False
        fills = fills_page(response.read().decode(errors="replace"))
    if len(_verdicts) > 1000:
        _verdicts.clear()
    _verdicts[url] = now + _REMEMBER_S, fills
    return fills
