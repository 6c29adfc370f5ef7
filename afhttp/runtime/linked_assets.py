"""A look at what a page links to, when its markup leaves a doubt: its own small scripts, and its style sheets."""

import asyncio
import contextlib
from urllib.parse import urljoin, urlsplit

from afhttp.content.detect.needs_browser import fills_page, is_inert, reveals
from afhttp.profiles.cookies import CookieJar
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Request, is_static
from afhttp.runtime.asset_cache import Asset
from afhttp.runtime.run import Document, Run

MAX_SCRIPT_BYTES = 50_000
"""Anything larger holds a library, and every library can write to a page."""
MAX_SHEET_BYTES = 4 << 20
_PATIENCE_S = 1.5
_TOO_LARGE = "/* too large to read */"
_BROWSER_GETS_NOTHING = ("request_blocked", "dns_resolution_failed", "tls_error", "too_many_redirects")


async def _text_of(run: Run, url: str, max_bytes: int) -> str | None:
    """A linked file's text. Empty if a browser would get nothing either, and None if it could not be read."""

    jar, policy = CookieJar(run.tabs.identity.state.live_cookies), run.outbound.policy

    async def load() -> Asset:
        transfer = run.transfer(jar, max_bytes, log=[])
        try:
            async with asyncio.timeout(min(_PATIENCE_S, run.deadline.remaining / 4)):
                response = await transfer.send(Request(url), run.deadline.at)
        except TimeoutError:
            return Asset(None)
        except AfhttpError as error:
            if error.code == "response_too_large":
                return Asset(_TOO_LARGE, is_static=True)
            return Asset("" if error.code in _BROWSER_GETS_NOTHING else None)
        if response.status == 200:
            return Asset(response.read().decode("utf-8-sig", "replace"), is_static(response.headers))
        return Asset("" if response.status in (204, 404, 410) else None)

    try:
        policy.admit(url)
    except AfhttpError:
        return ""
    sent = (policy.scope_cookies(url, jar.header_for(url)), policy.headers_for(url), run.outbound.user_agent)
    return await run.assets.get(url, repr(sent), load)


async def _own_scripts(run: Run, document: Document) -> list[tuple[str, str | None]]:
    """The address and the code of those that are on the page's own origin."""
    reading, own = document.reading, []
    for source in reading.scripts:
        with contextlib.suppress(ValueError):
            url = urls.canonical(urljoin(reading.base_url, source.strip()))
            if urls.origin_of(url) == urls.origin_of(document.response.url):
                own.append(url)
    return list(zip(own, await asyncio.gather(*(_text_of(run, url, MAX_SCRIPT_BYTES) for url in own)), strict=True))


async def scripts_are_inert(run: Run, document: Document) -> bool:
    own = await _own_scripts(run, document)
    return len(own) == len(document.reading.scripts) and all(code is not None and is_inert(code) for _, code in own)


async def doubt_about_scripts(run: Run, document: Document) -> str | None:
    """Why one of the page's own scripts calls for the browser, if one does."""
    for url, code in await _own_scripts(run, document):
        path = urlsplit(url).path[:100]
        if code is None:
            return f"its script {path} could not be read"
        if fills_page(code) or (document.reading.hides_text and reveals(code)):
            return f"its script {path} adds content"
    return None


async def style_sheets(run: Run, addresses: list[str]) -> dict[str, str | None]:
    async def one(address: str) -> str | None:
        try:
            return await _text_of(run, urls.without_userinfo(urls.canonical(address)), MAX_SHEET_BYTES)
        except ValueError:
            return ""

    return dict(zip(addresses, await asyncio.gather(*map(one, addresses)), strict=True))
