"""crawl4ai with its defaults."""

import asyncio
import sys
from functools import partial

from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig, SemaphoreDispatcher
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from line_protocol import serve
from playwright.async_api import BrowserType


def use_browser(binary):
    """crawl4ai has no setting for the binary, and every contender must run the same one."""
    launch = BrowserType.launch
    BrowserType.launch = lambda self, **options: launch(self, **options | {"executable_path": binary, "channel": None})


async def main(binary, timeout_ms):
    use_browser(binary)
    config = CrawlerRunConfig(cache_mode=CacheMode.BYPASS, page_timeout=timeout_ms, verbose=False)
    async with AsyncWebCrawler(config=BrowserConfig(verbose=False)) as crawler:

        async def content(url):
            return str((await crawler.arun(url, config=config)).markdown), None

        async def many(urls, concurrency, using=crawler):
            results = await using.arun_many(
                urls, config=config, dispatcher=SemaphoreDispatcher(concurrency, concurrency)
            )
            return {result.url: str(result.markdown) for result in results}, None

        async with AsyncWebCrawler(crawler_strategy=AsyncHTTPCrawlerStrategy()) as plain:
            await serve({"content": content, "many": many, "many_http": partial(many, using=plain)})


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
