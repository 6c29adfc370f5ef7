"""`text.txt`: the visible text."""

from pathlib import Path

from afhttp.engine.stage import stage
from afhttp.runtime.run import DOCUMENT, Document, Run


@stage(needs=[DOCUMENT], gives="text_file", when=lambda run, page: page.has(run, "text"), on_failure="warn")
async def capture_text(run: Run, document: Document) -> Path:
    return await run.save("text.txt", document.view("text"))
