"""`content.md`: the title, the final URL, and the visible page as Markdown."""

from pathlib import Path

from afhttp.engine.stage import stage
from afhttp.runtime.run import DOCUMENT, Document, Run


@stage(needs=[DOCUMENT], gives="content_file", when=lambda run, page: page.has(run, "content"), on_failure="warn")
async def capture_content(run: Run, document: Document) -> Path:
    return await run.save("content.md", document.view("content"))
