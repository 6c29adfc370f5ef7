"""afhttp's SDK."""

import asyncio
import sys
from functools import partial

from line_protocol import serve

import afhttp


async def main(binary, timeout_ms):
    async with afhttp.AsyncClient(browser_bin=binary, timeout_ms=timeout_ms) as client:

        async def content(url):
            return (await client.fetch(url, want="content")).content, None

        async def many(urls, concurrency, isolate=False):
            run = client.fetch_many(urls, concurrency=concurrency, isolate=isolate)
            return {item.url: item.result.content async for item in run}, None

        await serve({"content": content, "many": many, "many_isolated": partial(many, isolate=True)})


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
