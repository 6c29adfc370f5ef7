"""afhttp's SDK."""

import asyncio
import sys

from line_protocol import serve

import afhttp


async def main(binary, timeout_ms):
    async with afhttp.AsyncClient(browser_bin=binary, timeout_ms=timeout_ms) as client:

        async def content(url):
            return (await client.fetch(url, want="content")).content, None

        await serve({"content": content})


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
