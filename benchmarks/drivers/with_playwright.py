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

        async def sign_in(url, password, file):
            context = await browser.new_context()
            page = await context.new_page()
            await page.goto(url)
            await page.get_by_label("User").fill("ann")
            await page.get_by_label("Password").fill(password)
            await page.get_by_role("button").click()
            await page.get_by_label("Search").wait_for()
            await context.storage_state(path=file)
            return "saved", context.close

        async def resume(url, file):
            context = await browser.new_context(storage_state=file)
            page = await context.new_page()
            await page.goto(url)
            return f"{await page.inner_text('h1')} {await page.evaluate('localStorage.theme')}", context.close

        await serve({"content": content, "sign_in": sign_in, "resume": resume})


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
