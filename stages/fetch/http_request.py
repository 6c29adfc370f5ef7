"""Fetches the URL by plain HTTP, unless the call is sure to need a browser."""

import asyncio

from afhttp.engine.stage import stage
from afhttp.http.local import read_local
from afhttp.profiles.cookies import CookieJar
from afhttp.profiles.state import changes_between
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.media_types import extension_for
from afhttp.protocol.results import FetchWarning
from afhttp.protocol.traffic import Rebuffed, Response
from afhttp.runtime.downloads import keep_download
from afhttp.runtime.retry import with_retries
from afhttp.runtime.run import Run


def _leave_to_browser(run: Run, error: AfhttpError) -> list[FetchWarning] | None:
    if run.options.render != "auto" or not isinstance(error, Rebuffed) or run.outbound.request.method != "GET":
        return None
    return []


@stage(gives="response", when=lambda run: not run.needs_browser, on_failure=_leave_to_browser)
async def http_request(run: Run) -> Response | None:
    outbound, limit, identity = run.outbound, run.options.max_response_bytes, run.tabs.identity
    jar = CookieJar(before := await identity.cookies())
    if identity.context and identity.context.source.proxied and not outbound.proxies.for_url(outbound.request.url):
        if run.options.render == "auto":
            return None
        hint = "Leave out --render none, or give this call a --proxy-url."
        raise AfhttpError("proxy_failed", "the HTTP path starts here, and would go round the host's proxy", hint)
    transfer = run.transfer(jar, limit, run.exchanges)
    transfer.is_for_page = True
    transfer.leaves_stalled_pages = run.options.render == "auto" and outbound.request.method == "GET"

    async def attempt() -> Response:
        if not outbound.request.url.startswith("http"):
            return await read_local(outbound.request.url, limit)
        return await transfer.send(outbound.request, run.deadline.at)

    run.awaiting("the response")
    try:
        response = await with_retries(run, attempt)
    finally:
        if changes := changes_between(before, jar):
            await asyncio.shield(identity.sync(changes))
    run.trace.main_request_observed = True
    if response.is_download and response.method != "HEAD" and response.status != 204:
        run.trace.capture_reason = "download"
        response = await keep_download(run, response)
    if "body" in run.wanted and response.body is not None:  # Now, so that it is kept if the browser fails.
        response.saved_as = await run.write(f"body{extension_for(response.mime_type)}", response.body)
        run.note_file("body_file", response.saved_as)
    return response
