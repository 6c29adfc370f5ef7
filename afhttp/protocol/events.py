"""The AFDATA envelopes that carry results and errors."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandTrace, FetchWarning, Trace

Event = dict[str, Any]


def _plain(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_none=True)


def error_of(event: Event) -> AfhttpError:
    """An error event from a daemon, as the exception that it was."""
    fields = dict(event["error"])
    error = AfhttpError(fields.pop("code"), fields.pop("message"), fields.pop("hint"))
    del fields["retryable"]
    error.warnings = [FetchWarning(**warning) for warning in fields.pop("warnings", ())]
    error.files = {name: Path(fields.pop(name)) for name in list(fields) if name.endswith("_file")}
    error.details = fields
    if trace := event["trace"]:
        error.trace = Trace(**trace) if "render_mode" in trace else CommandTrace(**trace)
    return error


def result_event(result: BaseModel) -> Event:
    payload = _plain(result)
    if "value" in (result.model_extra or ()):  # An answer may be null.
        payload.setdefault("value", None)
    if payload.get("warnings") == []:
        del payload["warnings"]
    return {"kind": "result", "result": payload, "trace": {}}


def error_event(error: AfhttpError) -> Event:
    payload: dict[str, Any] = {
        "code": error.code,
        "message": error.message,
        "retryable": error.retryable,
        "hint": error.hint,
        **{field: str(path) for field, path in error.files.items()},
        **error.details,
    }
    if error.warnings:
        payload["warnings"] = [_plain(warning) for warning in error.warnings]
    return {"kind": "error", "error": payload, "trace": _plain(error.trace) if error.trace else {}}
