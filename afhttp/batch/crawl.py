"""The URLs of a crawl: a site's links or its sitemap, within `--follow` and `robots.txt`."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from afhttp.batch.folder import RunFolder
from afhttp.batch.frontier import ALIAS, LANDING, Frontier
from afhttp.batch.manifest import key_of
from afhttp.batch.pacer import site_key
from afhttp.batch.resume import EarlierRun
from afhttp.batch.robots_files import RobotsFiles
from afhttp.batch.sitemaps import Sitemap
from afhttp.batch.url_lists import Item
from afhttp.protocol import robots, urls
from afhttp.protocol.batch_options import CrawlOptions
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.targets import glob_matches

MAX_SITEMAPS = 100
_NOT_PAGES = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|woff2?|ttf|mp[34]|webm|zip|t?gz|bz2|xz|exe|dmg|iso|whl|epub)$", re.I
)
_SIGNS_OUT = re.compile(r"(?:[/=]|_)(?:log|sign)[_-]?(?:out|off)(?:\.\w+|/)?(?:$|[?&])", re.I)


@dataclass
class Site:
    """How a crawl fetches things other than pages: `robots.txt`, sitemaps and the start's redirects."""

    robots: RobotsFiles
    sitemap: Callable[[str], Awaitable[Sitemap]]
    landing: Callable[[str], Awaitable[str]]
    """Where a URL's redirects end."""


class Crawl:
    def __init__(self, start: str, options: CrawlOptions, folder: RunFolder, site: Site, has_login: bool) -> None:
        self.start = urls.page_of(urls.normalise(start))
        self.disallowed = 0
        self.truncated = False
        self.robots = site.robots
        self._options = options
        self._folder = folder
        self._site = site
        self._has_login = has_login
        self._folders = {_folder_of(urls.without_userinfo(self.start))}
        self._frontier = Frontier(folder.links)
        self._frontier.add(urls.without_userinfo(self.start), 0)
        self._done: set[str] = set()
        self._given = 0
        self._open = Counter[int]()
        """The pages under way, by depth."""
        self._changed = asyncio.Event()

    def take_up(self, earlier: EarlierRun, shown: Callable[[Item], str]) -> None:
        """Go on from an earlier run. If it has lost links, its pages are read again."""
        if earlier.done and not self._options.sitemap and not self._has_every_link(earlier):
            earlier.forget()
        for url in (
            dict.fromkeys([self.start, *(url for url, _ in self._frontier.earlier)]) if earlier.has_doubts else ()
        ):
            earlier.is_in_doubt(Item(url), max(earlier.indexes, default=-1) + 1, shown(Item(url)))
        for url, depth in self._frontier.earlier:
            if depth == LANDING:
                self._take_landing(url)
            elif depth == ALIAS:
                self._frontier.rule_out(url)
            else:
                self._frontier.add(url, depth)
        self._frontier.earlier = []
        self._done = {*earlier.done, *(key for key, _ in earlier.unknown)}
        self._given = len(self._done)

    def _has_every_link(self, earlier: EarlierRun) -> bool:
        record, links = self._folder.record, self._frontier.earlier
        if record.links_forgotten:
            return earlier.is_whole
        known = {key_of(self._folder, Item(url)) for url in (self.start, *(url for url, _ in links))}
        # Format version 1 stopped noting links once ten times `--max-pages` were waiting.
        may_have_stopped = not record.links_are_whole and len(links) > 10 * len(earlier.done)
        return bool(links) and earlier.done.keys() <= known and not may_have_stopped

    def _land(self, url: str, links: Sequence[str] = ()) -> None:
        """Record where the start URL redirected to, which moves the crawl's scope there too."""
        start, landing = (re.split("[?#]", urls.without_userinfo(it))[0] for it in (self.start, url))
        as_folder = landing.rstrip("/") + "/"
        # `/docs` is a folder if its server says so, or if it stands at the top and has pages below it.
        is_top = _folder_of(landing).count("/") == 3 and any(link.startswith(as_folder) for link in links)
        if self._is_start(landing) and (is_top or start.endswith("/") or landing.endswith("/")):
            url = as_folder
        self._take_landing(url)
        self._frontier.write(url, LANDING)

    def _is_start(self, url: str) -> bool:
        """Whether a URL has the start URL's path, give or take a trailing slash."""
        start = re.split("[?#]", self.start)[0]
        return start.rstrip("/").split("/")[3:] == url.rstrip("/").split("/")[3:]

    def _take_landing(self, url: str) -> None:
        if url.endswith("/") and self._is_start(url):
            self._folders = {re.split("[?#]", urls.without_userinfo(self.start))[0].rstrip("/") + "/"}
        self._folders.add(_folder_of(url))
        self._frontier.rule_out(url)

    def _within(self, link: str) -> str | None:
        """The link as it is to be fetched, if it is part of the crawl."""
        if not (url := _page_url(link)) or _NOT_PAGES.search(url.partition("?")[0]):
            return None
        if self._has_login and _SIGNS_OUT.search(url):
            return None
        if not self._options.follow:
            return url if url.startswith(tuple(self._folders)) else None
        path = url.removeprefix(urls.origin_text(url)) if site_key(url) == site_key(self.start) else ""
        return url if any(glob_matches(it, url) or glob_matches(it, path) for it in self._options.follow) else None

    async def _read_sitemaps(self) -> None:
        home = self.start
        try:
            await self.robots.admit(home)
            self._land(home := await self._site.landing(home))
        except AfhttpError as error:
            if robots.FORBIDDEN not in error.details:
                raise
        own = (site_key(self.start), site_key(home))
        named = [url for url in robots.parsed(await self.robots.load(self.start)).sitemaps if site_key(url) in own]
        maps, found = named or [f"{urls.origin_text(self.start)}/sitemap.xml"], False
        for address in maps:
            if len(self._frontier) > 10 * self._options.max_pages:  # A resumed crawl reads the sitemaps again.
                self.truncated = True
                break
            sitemap = await self._site.sitemap(address)
            self.truncated |= not sitemap.is_whole
            found |= bool(sitemap.locations)
            for url in filter(None, map(_page_url if sitemap.is_index else self._within, sitemap.locations)):
                if not sitemap.is_index:
                    self._frontier.add(url, 1)
                elif len(maps) >= MAX_SITEMAPS:
                    self.truncated = True
                elif url not in maps and site_key(url) in own:
                    maps.append(url)
        if not found:
            hint = "Crawl without --sitemap."
            raise AfhttpError("invalid_argument", "the site has no sitemap that lists anything", hint)

    async def items(self) -> AsyncIterator[Item]:
        record = self._folder.record
        record.links_are_whole, record.links_forgotten = True, record.links_forgotten and bool(self._done)
        self._folder.save_record()
        if self._options.sitemap:
            await self._read_sitemaps()
        while True:
            self._changed.clear()
            if item := await self._next():
                self._given += 1
                self._open[item.depth] += 1
                yield item
            elif self._open.total():
                await self._changed.wait()
            elif not self._changed.is_set():
                return

    async def _next(self) -> Item | None:
        """None if there is nothing to start, at least until a page has finished."""
        deepest = self._options.depth
        while link := self._frontier.peek():
            item = Item(link[0] if link[1] else self.start, depth=link[1])
            # A page that is under way may yet show a shorter way to this one, and so bring its links within reach.
            if deepest is not None and (item.depth > deepest or any(it < item.depth - 1 for it in +self._open)):
                return None
            if not (self._done and key_of(self._folder, item) in self._done) and await self._is_allowed(item):
                if self._given >= self._options.max_pages:
                    self.truncated |= not self._open.total()
                    return None
                self._frontier.take(link[0])
                if self._options.sitemap and item.depth:  # Of a sitemap's links, only those that were begun.
                    self._frontier.write(*link)
                    self._frontier.flush()
                return item
            self._frontier.take(link[0])
        return None

    async def _is_allowed(self, item: Item) -> bool:
        try:
            await self.robots.admit(item.url)
        except AfhttpError as error:
            return not self.is_ruled_out(item, error)  # A file that cannot be read fails the page, for a resume to try.
        return True

    def is_ruled_out(self, item: Item, error: AfhttpError) -> bool:
        """Whether the error is that of a page which `robots.txt` forbids. If the start is, so is the whole crawl."""
        if robots.FORBIDDEN not in error.details:
            return False
        if item.depth == 0 and not self._options.sitemap:
            raise AfhttpError(error.code, error.message, error.hint)
        self.disallowed += 1
        return True

    def finished(self, item: Item, landing: str | None, links: list[str], counts: bool = True) -> None:
        """Record that a page is done, and queue its links. landing: its final URL, if it succeeded."""
        if landing and item.depth == 0:
            self._land(landing, links)
        elif landing and self._frontier.rule_out(landing):
            self._frontier.write(landing, ALIAS)
        for url in () if self._options.sitemap else filter(None, map(self._within, links)):
            if self._frontier.add(url, item.depth + 1):
                self._frontier.write(url, item.depth + 1)
        self._frontier.flush()  # Before the page is in the manifest, or a kill in between would lose its links.
        self._open[item.depth] -= 1
        if not counts:
            self._given -= 1
        self._changed.set()

    def forget_secrets(self) -> None:
        """Once no link is left to follow, those that carry a token have no reason to stay on the disk."""
        if self._frontier.peek() is None and self._frontier.holds_secrets():
            self._folder.record.links_forgotten = True
            self._folder.save_record()
            self._frontier.erase()

    def close(self) -> None:
        self._frontier.close()


def _page_url(link: str) -> str | None:
    try:
        url = urls.without_userinfo(urls.canonical(urls.page_of(link)))
    except ValueError:
        return None
    return url if url.startswith(("http:", "https:")) else None


def _folder_of(url: str) -> str:
    return re.split("[?#]", url)[0].rpartition("/")[0] + "/"
