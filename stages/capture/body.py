"""`body.*`: the main response, byte for byte."""

from pathlib import Path

from afhttp.engine.stage import either, stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response
from afhttp.runtime.artifact_folder import extension_for
from afhttp.runtime.run import Run


@stage(needs=[either("page_response", "response")], gives="body_file", on_failure="warn")
async def capture_body(run: Run, response: Response) -> Path:
    if "body_file" in run.kept and run.trace.render_decision == "http_only":
        return run.kept["body_file"]
    if superseded := run.kept.pop("body_file", None):
        superseded.unlink()
    if response.body is None:
        raise AfhttpError("artifact_capture_failed", "the response had not ended, or the browser no longer holds it")
    return await run.save(f"body{extension_for(response.mime_type)}", response.body, masked=False)
