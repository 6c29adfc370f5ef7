"""The AFDATA envelopes that carry results and errors."""

from typing import Any

from pydantic import BaseModel

from afhttp.protocol.errors import AfhttpError

Event = dict[str, Any]


def _plain(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_none=True)


def result_event(result: BaseModel) -> Event:
    payload = _plain(result)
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
    }
    if error.warnings:
        payload["warnings"] = [_plain(warning) for warning in error.warnings]
    return {"kind": "error", "error": payload, "trace": _plain(error.trace) if error.trace else {}}
