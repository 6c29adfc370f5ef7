"""`content.json`: the page's sections, items, tables, links and actions."""

from pathlib import Path

from afhttp.engine.stage import stage
from afhttp.runtime.run import DOCUMENT, Document, Run


@stage(
    needs=[DOCUMENT], gives="content_json_file", when=lambda run, page: page.has(run, "content_json"), on_failure="warn"
)
async def capture_content_json(run: Run, document: Document) -> Path:
    return await run.save("content.json", document.view("content_json"))
