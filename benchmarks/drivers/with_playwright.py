"""Playwright as its docs have it: one browser, and a new context for each page."""

import asyncio
import sys

from line_protocol import serve
from playwright.async_api import async_playwright


async def main(binary, timeout_ms):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=binary)

        async def content(url):
            context = await browser.new_context()
            try:
                page = await context.new_page()
                await page.goto(url, wait_until="networkidle", timeout=timeout_ms)
                return await page.inner_text("body"), context.close
            except Exception:
                await context.close()
                raise

        await serve({"content": content})


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
