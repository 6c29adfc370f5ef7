"""Converts what the browser shows, with the converter that the HTTP path uses."""

from afhttp.engine.stage import optional, stage
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.traffic import Response
from afhttp.runtime.run import Document, Run, fall_back


@stage(
    needs=["page_response", optional("snapshot")],
    gives="rendered_document",
    when=lambda run, *_: run.trace.render_decision == "browser",
    on_failure=fall_back,
)
async def read_page(run: Run, response: Response, snapshot: Snapshot | None) -> Document:
    return await run.read(response, snapshot)
