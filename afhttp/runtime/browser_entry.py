"""How a fetch goes from the HTTP path to the browser, and back if the browser fails."""

from dataclasses import dataclass

from afhttp.engine.stage import Recovery
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import FetchWarning
from afhttp.protocol.traffic import Request, Response
from afhttp.runtime.run import Run


@dataclass
class BrowserEntry:
    opening: Request | Response
    """The request for the browser to make, or the response that it is handed."""
    can_fall_back: bool = False
    """Whether the HTTP result is worth returning if the browser fails."""
    suspect_wall: bool = False
    http_failure: AfhttpError | None = None
    """Why the HTTP path has no response, if it tried."""


def _keep_http_result(run: Run, error: AfhttpError, entry: BrowserEntry | None) -> list[FetchWarning] | None:
    if not (entry and entry.can_fall_back) or error.code in ("io_error", "request_blocked"):
        return None
    run.trace.render_decision = "http_only"
    detail = f"the browser failed ({error}), so this is the HTTP response and may be incomplete"
    return [FetchWarning(artifact="content", code="browser_fallback", detail=detail)]


FALL_BACK = Recovery(("browser_entry",), _keep_http_result)
"""The failure policy of the stages that stand between the HTTP result and the browser's."""
