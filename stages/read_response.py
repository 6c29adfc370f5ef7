"""Converts the HTTP response, and gathers the evidence that `decide_render` weighs."""

from afhttp.engine.stage import stage
from afhttp.protocol.traffic import Response
from afhttp.runtime.run import Document, Run


@stage(needs=["response"], gives="fetched_document")
async def read_response(run: Run, response: Response) -> Document:
    return await run.read(response)
