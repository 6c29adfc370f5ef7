"""`body.*`: the main response, byte for byte."""

from pathlib import Path

from afhttp.engine.stage import either, optional, stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.media_types import extension_for
from afhttp.protocol.traffic import Response
from afhttp.runtime.run import Run


@stage(needs=[either("page_response", "response"), optional("response")], gives="body_file", on_failure="warn")
async def capture_body(run: Run, response: Response, by_http: Response | None) -> Path:
    if response.saved_as:
        return response.saved_as
    if by_http and by_http.saved_as:
        by_http.saved_as.unlink(missing_ok=True)
    if response.body is None:
        raise AfhttpError("artifact_capture_failed", "the response had not ended, or the browser no longer holds it")
    return await run.save(f"body{extension_for(response.mime_type)}", response.body, masked=False)
