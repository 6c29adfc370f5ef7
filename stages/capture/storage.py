"""`storage.json`: web storage and the names of the IndexedDB databases. It is an explicit read, and is not redacted."""

from pathlib import Path

from afhttp.browser import page_scripts
from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.protocol.artifacts import StorageArtifact
from afhttp.runtime.run import Run, has_document


@stage(needs=["whole_page"], gives="storage_file", page="shared", when=has_document, on_failure="warn")
async def capture_storage(run: Run, page: Page) -> Path:
    found = await page.tab.evaluate_apart(page_scripts.call("storage"))
    artifact = StorageArtifact(
        page_url=run.redactor.url(page.url),
        local_storage=dict(found["local"]),
        session_storage=dict(found["session"]),
        indexed_db_names=found["databases"],
    )
    return await run.save_model("storage.json", artifact, scrubbed=False)
