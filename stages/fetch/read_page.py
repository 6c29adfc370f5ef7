"""Converts what the browser shows, with the converter that the HTTP path uses."""

from afhttp.engine.stage import failure_of, optional, stage
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.traffic import Response
from afhttp.runtime.browser_entry import FALL_BACK
from afhttp.runtime.run import Document, Run


@stage(
    needs=["page_response", optional("snapshot"), failure_of("snapshot")],
    gives="rendered_document",
    when=lambda _run, _response, _snapshot, failure: failure is None,
    on_failure=FALL_BACK,
)
async def read_page(run: Run, response: Response, snapshot: Snapshot | None, _: None) -> Document:
    return await run.read(response, snapshot)
