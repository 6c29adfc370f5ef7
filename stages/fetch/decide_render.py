"""Whether the browser is needed, and how it should open the page."""

from afhttp.engine.stage import failure_of, optional, stage
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.browser_entry import BrowserEntry
from afhttp.runtime.linked_assets import doubt_about_scripts
from afhttp.runtime.run import Document, Run

_PASSABLE_STATUSES = (403, 406, 412, 418, 429, 503)
"""What servers tell a client that does not look like a browser."""


def escalation(document: Document) -> tuple[str, str] | None:
    """The reason's token and its explanation."""
    response, reading = document.response, document.reading
    status, is_html = response.status or 200, reading.kind == "html"
    if response.download_name or response.method == "HEAD" or status == 204:
        return None
    if status >= 400:
        if "retry-after" in response.headers and not reading.wall:  # A browser would be asking again too soon.
            return None
        refused = status in _PASSABLE_STATUSES and (
            is_html or (status == 403 and response.mime_type in ("", "text/plain"))
        )
        # Static hosts serve a client-rendered app's deep links as a 404 that holds the whole app.
        app = reading.shell and reading.bare
        if (reading.wall and is_html) or refused or app:
            return f"http_status_{status}", reading.wall.detail if reading.wall else "a browser may be let in"
        return None
    if reading.wall:
        return reading.wall.kind, reading.wall.detail
    if reading.shell:
        return "empty_html_shell", reading.shell
    if reading.scripted and not (reading.expectation_met and reading.selector_matched and reading.awaited_found):
        return "empty_html_shell", "the selector matches nothing yet, and the page has scripts"
    return None


async def _second_look(run: Run, document: Document) -> tuple[str, str] | None:
    response, reading = document.response, document.reading
    if response.status != 200 or response.download_name:
        return None
    if reading.wanted_sheets:
        return "empty_html_shell", "a style sheet that may hide some of its text could not be read"
    doubt = await doubt_about_scripts(run, document) if reading.scripts else None
    return ("empty_html_shell", doubt) if doubt else None


@stage(
    needs=[optional("fetched_document"), failure_of("response")],
    gives="browser_entry",
    when=lambda run, *_: run.options.render != "none",
)
async def decide_render(run: Run, document: Document | None, http_failure: AfhttpError | None) -> BrowserEntry | None:
    trace, request = run.trace, run.outbound.request
    if document is None:
        if http_failure:
            trace.escalation_reason = f"http_failed_{http_failure.code}"
        elif run.options.render == "auto":
            trace.escalation_reason = "requested_browser_feature"
        return BrowserEntry(request, http_failure=http_failure)
    reason = escalation(document) or await _second_look(run, document)
    if reason is None:
        return None
    response, reading = document.response, document.reading
    # A static host's 404 that holds a whole app is a shell like any other.
    is_shell = reason[0] == "empty_html_shell" or (response.status == 404 and not reading.wall)
    if not is_shell and not request.repeatable:
        return None
    # A refusal is not the page, and may come of a redirect that a browser is spared, so the browser starts over.
    opening = response if is_shell and response.url.startswith("http") else request
    can_fall_back = reason[0] != "empty_html_shell" or reading.has_real_content
    trace.escalation_reason, trace.escalation_detail = reason
    return BrowserEntry(opening, can_fall_back, suspect_wall=bool(reading.wall))
