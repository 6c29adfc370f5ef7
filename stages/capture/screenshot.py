"""`page.png`: the whole page."""

from pathlib import Path

from afhttp.browser.page import Page
from afhttp.browser.screenshot import take_screenshot
from afhttp.engine.stage import stage
from afhttp.runtime.run import Run, has_document


@stage(needs=["whole_page"], gives="screenshot_file", page="exclusive", when=has_document, on_failure="warn")
async def capture_screenshot(run: Run, page: Page) -> Path:
    shot = await take_screenshot(page.tab)
    path = await run.save("page.png", shot.png, masked=False)
    run.fields |= {"screenshot_width_px": shot.width, "screenshot_height_px": shot.height}
    if shot.clipped:
        run.warn("screenshot_clipped", shot.clipped, "screenshot")
    return path
