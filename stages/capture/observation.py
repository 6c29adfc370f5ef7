"""`observation.json`: what can be acted on, with a ref for each."""

from pathlib import Path

from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.page.observation import observe
from afhttp.protocol.snapshots import Snapshot
from afhttp.runtime.run import Run


@stage(needs=["whole_page", "snapshot"], gives="observation_file", page="shared", on_failure="warn")
async def capture_observation(run: Run, page: Page, snapshot: Snapshot) -> Path:
    observation = await observe(run, page.tab, snapshot)
    if not observation.nodes and (
        "observation" in run.insisted or not (page.waiter.verdict and page.waiter.verdict.text)
    ):
        run.warn("observation_empty", "the page has no controls, headings or landmarks", "observation")
    if observation.truncated:
        run.warn("content_partial", f"the observation stopped at its {observation.truncated['reason']}", "observation")
    return await run.save_model("observation.json", observation)
