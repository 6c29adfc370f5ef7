"""`console.json`: what the page logged and threw."""

from pathlib import Path

from afhttp.browser import captures
from afhttp.browser.waiting import Waiter
from afhttp.engine.stage import stage
from afhttp.protocol.artifacts import ConsoleArtifact, ConsoleEvent
from afhttp.runtime.network_log import learn_secrets
from afhttp.runtime.run import Run


@stage(needs=["whole_page"], gives="console_file", page="shared", on_failure="warn")
async def capture_console(run: Run, page: Waiter) -> Path:
    tab, redactor = page.tab, run.redactor
    if tab.console.events:
        learn_secrets(tab.network.exchanges, redactor)
        for password in await captures.passwords(tab):
            redactor.learn(password, minimum=4)
    events = [
        ConsoleEvent(
            **event._asdict()
            | {"text": redactor.text(event.text), "source_url": redactor.url(event.source_url or "") or None}
        )
        for event in tab.console.events
    ]
    return await run.save_model(
        "console.json", ConsoleArtifact(events=events, dropped_total=tab.console.dropped or None)
    )
