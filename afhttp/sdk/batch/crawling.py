"""The URLs of a crawl: a site's links or its sitemap, within `--follow` and `robots.txt`."""

import asyncio
import html
import re
import zlib
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path

import orjson
from protego import Protego

from afhttp.protocol import urls
from afhttp.protocol.batches import CrawlOptions
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchResult
from afhttp.protocol.targets import glob_matches
from afhttp.sdk.batch.manifest import open_private, read_lines
from afhttp.sdk.batch.pacing import Pacer, site_key
from afhttp.sdk.batch.url_lists import Item

AGENT = "afhttp"
MAX_SITEMAPS = 100
MAX_SITEMAP_BYTES = 50 << 20
MAX_CRAWL_DELAY_S = 60
_NOT_PAGES = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|woff2?|ttf|mp[34]|webm|zip|t?gz|bz2|xz|exe|dmg|iso|whl|epub)$", re.I
)
_SIGNS_OUT = re.compile(r"(?:[/=]|_)(?:log|sign)[_-]?(?:out|off)(?:\.\w+|/)?(?:$|[?&])", re.I)
_NOISE = re.compile(r"(?<=[?&])(?:utm_\w+|fbclid|gclid|msclkid)=[^&#]*&?|(?<=/)index\.html?(?=$|[?#])")
Download = Callable[[str], Awaitable[tuple[FetchResult, bytes]]]


class Crawl:
    def __init__(
        self, start: str, options: CrawlOptions, pacer: Pacer, download: Download, file: Path, has_login: bool
    ) -> None:
        """file: the links found so far, so that a resumed crawl need not read its pages again."""
        self.start = urls.page_of(urls.normalise(start))
        self.disallowed = 0
        self.truncated = False
        self._options = options
        self._has_login = has_login
        self._pacer = pacer
        self._download = download
        self._folders = {_folder_of(urls.without_userinfo(self.start))}
        self._robots: dict[str, Protego] = {}
        self._seen = {_identity(urls.without_userinfo(self.start))}
        self._queue = deque([Item(self.start)])
        self._given = self._open = 0
        self._changed = asyncio.Event()
        earlier = list(read_lines(file)) if options.resume else []
        self._path, self._file = file, open_private(file, "wb")
        for url, depth in earlier:
            if depth == 0:
                self._land(url)
            else:
                self._offer(url, depth)

    async def _rules(self, url: str) -> Protego:
        origin = urls.origin_text(urls.without_userinfo(url))
        if origin not in self._robots:
            try:
                reply, body = await self._download(f"{origin}/robots.txt")
                status = reply.status or 200
            except AfhttpError:
                status, body = 404, b""  # The page will fail by itself, with the real cause.
            # RFC 9309: a file that is missing allows everything, and a server that is failing nothing.
            text = (
                body.decode("utf-8-sig", "replace") if status < 300 else "User-agent: *\nDisallow: /" * (status >= 500)
            )
            self._robots[origin] = Protego.parse(text)
            self._pacer.slow_down(url, min(self._robots[origin].crawl_delay(AGENT) or 0, MAX_CRAWL_DELAY_S))
        return self._robots[origin]

    def _land(self, url: str, links: Sequence[str] = ()) -> None:
        """The first page's redirect moves the whole crawl with it."""
        start, landing = (re.split("[?#]", urls.without_userinfo(it))[0] for it in (self.start, url))
        as_folder = landing.rstrip("/") + "/"
        # `/docs` is a folder if its server says so, or if it stands at the top and has pages below it.
        is_top = _folder_of(landing).count("/") == 3 and any(link.startswith(as_folder) for link in links)
        if start.rstrip("/").split("/")[3:] == landing.rstrip("/").split("/")[3:]:
            if is_top or start.endswith("/") or landing.endswith("/"):
                self._folders, url = {start.rstrip("/") + "/"}, as_folder
        self._folders.add(_folder_of(url))
        self._seen.add(_identity(url))
        self._file.write(orjson.dumps([url, 0]) + b"\n")

    def _offer(self, link: str, depth: int) -> None:
        try:
            url = urls.without_userinfo(urls.canonical(urls.page_of(link)))
        except ValueError:
            return
        if (identity := _identity(url)) in self._seen or not url.startswith(("http:", "https:")):
            return
        if _NOT_PAGES.search(url.partition("?")[0]) or (self._has_login and _SIGNS_OUT.search(url)):
            return
        follow, deepest = self._options.follow, self._options.depth
        path = url.removeprefix(urls.origin_text(url)) if site_key(url) == site_key(self.start) else ""
        within = (
            any(glob_matches(glob, url) or glob_matches(glob, path) for glob in follow)
            if follow
            else url.startswith(tuple(self._folders))
        )
        if not within or (deepest is not None and depth > deepest):
            return
        if len(self._queue) > 10 * self._options.max_pages:
            self.truncated = True
            return
        self._seen.add(identity)
        self._queue.append(Item(url, depth=depth))
        self._file.write(orjson.dumps([url, depth]) + b"\n")

    async def _read_sitemaps(self) -> None:
        home = self.start
        if (await self._rules(home)).can_fetch(urls.without_userinfo(home), AGENT):
            self._land(home := (await self._download(home))[0].final_url)
        own = (site_key(self.start), site_key(home))
        named = [url for url in (await self._rules(self.start)).sitemaps if site_key(url) in own]
        maps, found = named or [f"{urls.origin_text(self.start)}/sitemap.xml"], False
        for url in maps:
            reply, body = await self._download(url)
            self.truncated |= (status := reply.status or 200) >= 400
            if body.startswith(b"\x1f\x8b"):
                body = zlib.decompressobj(31).decompress(body, MAX_SITEMAP_BYTES)
            text = body.decode(errors="replace") if status < 300 else ""
            for location in re.findall(r"<loc>\s*(?:<!\[CDATA\[)?\s*([^<\s\]]+)", text):
                location, found = html.unescape(location), True
                if "<sitemapindex" not in text[:2000]:
                    self._offer(location, 1)
                elif len(maps) >= MAX_SITEMAPS:
                    self.truncated = True
                elif location not in maps and site_key(location) in own:
                    maps.append(location)
        if not found:
            raise AfhttpError(
                "invalid_argument", "the site has no sitemap that lists anything", "Crawl without --sitemap."
            )

    async def items(self) -> AsyncIterator[Item]:
        if self._options.sitemap:
            await self._read_sitemaps()
        while self._queue or self._open:
            self._changed.clear()
            if not self._queue:
                await self._changed.wait()
                continue
            item = self._queue.popleft()
            if not (await self._rules(item.url)).can_fetch(urls.without_userinfo(item.url), AGENT):
                if item.depth == 0 and not self._options.sitemap:
                    raise AfhttpError(
                        "request_blocked", "robots.txt forbids crawling this URL", "Fetch the page by itself."
                    )
                self.disallowed += 1
            elif self._given >= self._options.max_pages:
                self.truncated = True
                return
            else:
                self._given, self._open = self._given + 1, self._open + 1
                yield item

    def finished(self, item: Item, result: FetchResult | None, links: list[str]) -> None:
        if result and item.depth == 0:
            self._land(result.final_url, links)
        elif result:
            self._seen.add(_identity(result.final_url))
        for link in () if self._options.sitemap else links:
            self._offer(link, item.depth + 1)
        self._file.flush()  # Before the page is in the manifest, or a kill in between would lose its links.
        self._open -= 1
        self._changed.set()

    def forget_secrets(self) -> None:
        """Once nothing is left to resume, links that carry a token have no reason to stay on the disk."""
        self._file.flush()
        if any(Redactor().url(url) != url for url, _ in read_lines(self._path)):
            self._file.truncate(0)

    def close(self) -> None:
        self._file.close()


def _folder_of(url: str) -> str:
    return re.split("[?#]", url)[0].rpartition("/")[0] + "/"


def _identity(url: str) -> str:
    """What the spellings of one page's address have in common."""
    address, _, route = url.partition("#")
    path, _, query = _NOISE.sub("", address).partition("?")
    return f"{path}?{query.rstrip('&')}#{route.partition('?id=')[0].strip('/!')}"
