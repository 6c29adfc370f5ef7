"""Says what the fetch ended on, and whether that is the page at all."""

import math
from urllib.parse import urlsplit

from afhttp.browser.page import Page
from afhttp.engine.stage import optional, stage
from afhttp.protocol.urls import page_of
from afhttp.runtime.retry import retry_after
from afhttp.runtime.run import DOCUMENT, Document, Run


def _place(url: str) -> tuple[str, ...]:
    parts = urlsplit(page_of(url))
    return (parts.hostname or "").removeprefix("www."), parts.path.rstrip("/"), parts.fragment.partition("?")[0]


@stage(needs=[DOCUMENT, optional("whole_page")])
async def check_page(run: Run, document: Document, page: Page | None) -> None:
    response, reading = document.response, document.reading
    run.fields |= {
        "status": response.status,
        "final_url": response.url,
        "content_type": response.headers.get("content-type"),
        "title": reading.title[:300] or None,
        "page_kind": reading.wall.kind if reading.wall else None,
    }
    if (response.status or 0) >= 400:
        run.fields["retry_after_s"] = max(0, math.ceil(retry_after(response))) or None
    if reading.links is not None:
        run.fields["links"] = reading.links
    if run.with_links:
        run.fields["landing_url"] = response.url
    run.trace.hidden_text_chars = reading.hidden_chars or None
    for warning in reading.warnings:
        run.warn(**warning)
    if reading.shell and run.options.render == "none" and not reading.wall and (response.status or 200) < 400:
        run.warn("empty_html_shell", f"a browser may show more: {reading.shell}")
    asked_for = run.outbound.opening
    if (
        reading.is_login
        and asked_for
        and ((page and page.entered_secret) or _place(response.url) != _place(asked_for.url))
    ):
        run.warn("login_required", "this ended on a sign-in form, and not on the page; use a --profile, or --takeover")
    if response.status == 401 and (challenge := response.headers.get("www-authenticate")):
        run.warn("authentication_required", f"the server asks for {challenge.split()[0][:20]} authentication")
