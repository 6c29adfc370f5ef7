"""Converts the HTTP response, and gathers the evidence that `decide_render` weighs."""

from dataclasses import replace

from afhttp.engine.stage import stage
from afhttp.protocol.traffic import Response
from afhttp.runtime.linked_assets import scripts_are_inert, style_sheets
from afhttp.runtime.run import Document, Run

_IMPORT_LEVELS = 3


async def _with_style_sheets(run: Run, document: Document) -> Document:
    for _ in range(_IMPORT_LEVELS):
        if not document.reading.wanted_sheets:
            break
        run.awaiting("the page's style sheets")
        texts = await style_sheets(run, document.reading.wanted_sheets)
        read = {url: text for url, text in texts.items() if text is not None}
        document.response = replace(document.response, style_sheets={**document.response.style_sheets, **read})
        if any(read.values()):
            document = await run.read(document.response)
        document.reading.wanted_sheets = [url for url in document.reading.wanted_sheets if url not in read]
        if len(read) < len(texts):
            break
    return document


@stage(needs=["response"], gives="fetched_document")
async def read_response(run: Run, response: Response) -> Document:
    document, may_render = await run.read(response), run.options.render == "auto"
    if not response.url.startswith("http"):
        return document
    if not (may_render and document.reading.shell and not document.reading.turns_on_scripts):
        document = await _with_style_sheets(run, document)
    if may_render and document.reading.turns_on_scripts and await scripts_are_inert(run, document):
        document.reading.shell = None
    return document
