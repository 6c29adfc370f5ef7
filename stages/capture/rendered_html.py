"""`rendered.html`: the DOM after its scripts have run, shadow roots included."""

from pathlib import Path

from afhttp.browser import captures
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.runtime.run import Run, has_document


@stage(needs=["whole_page"], gives="rendered_html_file", page="shared", when=has_document, on_failure="warn")
async def capture_rendered_html(run: Run, page: Waiter) -> Path:
    return await run.save("rendered.html", (await captures.rendered_html(page.tab)).encode())
