"""`rendered.html`: the DOM after its scripts have run, shadow roots included."""

from pathlib import Path

from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.runtime.run import Run, has_document


@stage(needs=["whole_page"], gives="rendered_html_file", page="shared", when=has_document, on_failure="warn")
async def capture_rendered_html(run: Run, page: Page) -> Path:
    return await run.save("rendered.html", (await page.html()).encode())
