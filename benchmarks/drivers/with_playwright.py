"""Playwright as its docs have it: one browser, and a new context for each page."""

import asyncio
import contextlib
import json
import sys
import tempfile
from pathlib import Path

from line_protocol import serve
from playwright.async_api import Error, async_playwright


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

        async def everything(url):
            """The nearest that it has to afhttp's nine artifacts, less the conversion to Markdown."""
            context, folder = await browser.new_context(), Path(tempfile.mkdtemp())
            page, logged, responses = await context.new_page(), [], []
            page.on("console", lambda message: logged.append([message.type, message.text]))
            page.on("response", lambda response: responses.append(response))
            main = await page.goto(url, wait_until="networkidle", timeout=timeout_ms)
            traffic = [[it.url, it.status, await it.request.all_headers(), await it.all_headers()] for it in responses]
            bodies = [await it.body() for it in responses if it.request.resource_type in ("xhr", "fetch")]
            text, links = (
                await page.inner_text("body"),
                await page.evaluate("[...document.links].map(it => [it.text, it.href])"),
            )
            written = [
                text,
                await page.content(),
                await page.locator("body").aria_snapshot(),
                json.dumps([logged, traffic, links]),
            ]
            for number, content in enumerate([await main.body(), *bodies, *map(str.encode, written)]):
                (folder / str(number)).write_bytes(content)
            await page.screenshot(path=folder / "page.png", full_page=True)
            return text, context.close

        async def offline(url):
            context = await browser.new_context(proxy={"server": "http://127.0.0.1:9", "bypass": "127.0.0.1"})
            page = await context.new_page()
            with contextlib.suppress(Error):
                await page.goto(url, timeout=timeout_ms)
                await page.screenshot(full_page=True, timeout=timeout_ms)
            return await page.content(), context.close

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

        await serve(
            {"content": content, "everything": everything, "offline": offline, "sign_in": sign_in, "resume": resume}
        )


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
