"""Substituting `${name}` inputs into a pipeline. It happens after the YAML is parsed, so an input is only ever data."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from afhttp.protocol.targets import parse_target

INPUT = re.compile(r"\$(\$)(?=\{)|\$\{([\w-]+)\}")
_CODE = {"script", "fn", "evaluate_after_wait"}
SELECTORS = {"target", "to", "selector", "expect", "each", "fields", "wait"}


def _css(text: str) -> str:
    """Escape text for CSS, in a way that is valid both in an identifier and in a string."""
    return "".join(char if char.isalpha() else f"\\{ord(char):06x} " for char in text)


def _escape_for(key: str, template: str) -> Callable[[str], str]:
    if INPUT.fullmatch(template):
        return str
    if key in SELECTORS:
        if parse_target(template).by == "css":
            return _css
        return (lambda text: json.dumps(text)[1:-1]) if '="' in template else str
    return (lambda text: quote(text, safe="")) if key == "url" else str


def substitute(key: str, value: Any, inputs: Mapping[str, Any]) -> Any:
    """key: the option that `value` is for. Raises ValueError with the cause."""
    if isinstance(value, dict):
        return {name: substitute(key, item, inputs) for name, item in value.items()}
    if isinstance(value, list):
        return [substitute(key, item, inputs) for item in value]
    if not isinstance(value, str):
        return value
    if key in _CODE:  # There `${…}` is JavaScript's own.
        if name := next((match[2] for match in INPUT.finditer(value) if match[2] in inputs), None):
            raise ValueError(f"an input is never pasted into a script; write inputs.{name}")
        return value
    escape = _escape_for(key, value)

    def replace(match: re.Match[str]) -> str:
        if match[2] and match[2] not in inputs:
            raise ValueError(f"{match[0]} is not one of the pipeline's inputs")
        given = inputs.get(match[2])
        return match[1] or escape(json.dumps(given) if isinstance(given, bool) else str(given))

    return INPUT.sub(replace, value)


def literal(text: str) -> str:
    """What to write in a pipeline for it to mean `text`."""
    return text.replace("${", "$${")
