"""`extract`: rows of fields, on either path."""

from pathlib import Path

import orjson

from afhttp.content import extraction
from afhttp.content.formats.html import check_selector
from afhttp.engine.executor import current_attempt
from afhttp.engine.stage import stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.extraction import Extract, split_field
from afhttp.runtime.run import DOCUMENT, Document, Run
from afhttp.runtime.workers import weight


class CheckedExtract(Extract):
    def _contradiction(self) -> str | None:
        try:
            for selector in (self.each, *(split_field(it)[0] for it in self.fields.values() if it != "$url")):
                if selector:
                    check_selector(selector, repr(selector))
        except AfhttpError as error:
            return error.message
        return None


def _fail_but_allow_no_rows(run: Run, error: AfhttpError) -> None:
    """An empty list can be the answer. Only a step that says `on_failure: fail` insists on rows."""


@stage(needs=[DOCUMENT], gives="rows_file", options=CheckedExtract, on_failure=_fail_but_allow_no_rows)
async def extract(run: Run, document: Document, options: Extract) -> Path:
    """One row for each match of `each`, with a value for each of `fields`."""
    response, snapshot, name = document.response, document.snapshot, (node := current_attempt.get().node).id
    if document.reading.kind != "html":
        raise AfhttpError("backend_unsupported", f"{name}: a response of type {response.mime_type} has no elements")
    spec, url = Extract(**dict(options)), run.redactor.url(response.url)
    rows = await run.compute(weight(response, snapshot), extraction.extract, response, snapshot, spec, url)
    if not rows and node.on_failure == "fail":
        raise AfhttpError("selector_unmatched", f"{name}: nothing visible matches {options.each!r}")
    if not rows:
        run.warn("artifact_empty", f"nothing visible matches {options.each!r}", name)
    elif unmatched := [field for field in options.fields if all(row[field] in (None, []) for row in rows)]:
        run.warn("artifact_empty", f"no row has a match for: {', '.join(unmatched)}", name)
    if (shown := run.redactor.answer(rows)) != rows:
        run.warn_of_masking(name)
    if options.format == "csv":
        return await run.save("rows.csv", extraction.to_csv(options.fields, shown), masked=False)
    return await run.save("rows.json", orjson.dumps(shown), masked=False)
