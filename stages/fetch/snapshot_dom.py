"""The composed DOM with its layout, which the content and the observation are both made from."""

from afhttp.browser import captures
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.protocol.snapshots import Snapshot
from afhttp.runtime.run import Run, fall_back


@stage(
    needs=["whole_page"],
    gives="snapshot",
    page="shared",
    when=lambda _, page: page.tab.shows_html,
    on_failure=fall_back,
)
async def snapshot_dom(run: Run, page: Waiter) -> Snapshot:
    return await captures.snapshot(page.tab)
