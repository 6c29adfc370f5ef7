"""`console.json`: what the page logged and threw."""

from pathlib import Path

from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.page.network_log import console_events
from afhttp.protocol.artifacts import ConsoleArtifact
from afhttp.runtime.run import Run


@stage(needs=["whole_page"], gives="console_file", page="shared", on_failure="warn")
async def capture_console(run: Run, page: Page) -> Path:
    artifact = ConsoleArtifact(
        events=await console_events(run, page.tab), dropped_total=page.tab.console.dropped or None
    )
    return await run.save_model("console.json", artifact)
