"""The composed DOM with its layout, which the content and the observation are both made from."""

from afhttp.browser import captures
from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.protocol.snapshots import Snapshot
from afhttp.runtime.browser_entry import FALL_BACK
from afhttp.runtime.run import Run


@stage(
    needs=["whole_page"],
    gives="snapshot",
    page="shared",
    when=lambda _, page: page.tab.shows_html,
    on_failure=FALL_BACK,
)
async def snapshot_dom(run: Run, page: Page) -> Snapshot:
    return await captures.snapshot(page.tab)
