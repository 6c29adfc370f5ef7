"""Events as the lines that a caller sees."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from afhttp.cli.parser import Common, Invocation, Rejection
from afhttp.ipc import relay
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import Event, error_event

Message = dict[str, Any]
"""For the launcher: `{"stdout": text}`, `{"stderr": text}`, `{"exit": status}` or `{"local": true}`."""
_BARE = {"snapshot": "snapshot", "read": "content", "pipeline_show": "yaml", "pipeline_graph": "mermaid"}
_BARE |= {"container_logs": "logs", "completion": "script"}
_BRIEF_TRACE = ("render_decision", "escalation_reason", "capture_reason", "duration_ms")
_TERMINAL_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _plain_lines(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _plain_lines(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield f"{key}.{index}: {one_line(_pairs(item) if isinstance(item, dict) else [item])}"
    else:
        yield f"{key}: {one_line(value if isinstance(value, list) else [value])}"


def _pairs(item: dict[str, Any]) -> list[str]:
    return [f"{name}={one_line([value])}" for name, value in item.items()]


def one_line(values: Any) -> str:
    """The text without line breaks or terminal controls, so that a page cannot forge a line."""
    words = (value if isinstance(value, str) else orjson.dumps(value).decode() for value in values)
    return _CONTROL.sub(" ", ", ".join(words))


def _plain(payload: dict[str, Any]) -> str:
    """A result for `--output plain`: its main text bare, and then any other field that matters."""
    if payload.get("code") == "batch":
        return "\n".join(map(_plain, payload["results"]))
    if payload.get("code") == "pipeline_schema":
        return orjson.dumps(payload["schema"], option=orjson.OPT_INDENT_2).decode()
    name = _BARE.get(payload.get("code", ""))
    if name not in payload:
        brief = {key: value for key, value in payload.items() if key != "trace"}
        if isinstance(value := brief.get("value"), dict | list) or (isinstance(value, str) and _CONTROL.search(value)):
            brief["value"] = orjson.dumps(value).decode()  # On one line, and still exact.
        if payload.get("code") == "fetch":
            brief["trace"] = {key: value for key, value in payload["trace"].items() if key in _BRIEF_TRACE}
        return "\n".join(_plain_lines(brief, ""))
    notes = {
        key: payload[key]
        for key in ("truncated", "next_offset", f"{name}_file", "page_kind", "warnings")
        if key in payload
    }
    return "\n".join([_TERMINAL_CONTROL.sub("", payload[name or ""]).removesuffix("\n"), *_plain_lines(notes, "")])


def _json_line(event: Event) -> str:
    """An event as JSON, with the C1 controls escaped too, since a terminal obeys them."""
    line = orjson.dumps(event).decode()
    return line if line.isascii() else _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", line)


def printed(event: Event, common: Common) -> Message:
    usual = "stdout" if event["kind"] == "result" else "stderr"
    text = _plain(event[event["kind"]]) if common.output == "plain" else _json_line(event)
    return {usual if common.output_to == "split" else common.output_to: text + "\n"}


def emit_progress(payload: dict[str, Any], common: Common) -> None:
    for stream, text in printed({"kind": "progress", "progress": payload, "trace": {}}, common).items():
        relay.write(1 if stream == "stdout" else 2, text)


def failed(error: AfhttpError, common: Common) -> list[Message]:
    return [printed(error_event(error), common), {"exit": 2 if isinstance(error, Rejection) else 1}]


def immediate(invocation: Invocation) -> list[Message] | None:
    """The answer to a command line that starts no work: help, the version, or a rejection."""
    if invocation.rejection:
        return failed(invocation.rejection, invocation.common)
    return [{"stdout": invocation.text}, {"exit": 0}] if invocation.text else None
