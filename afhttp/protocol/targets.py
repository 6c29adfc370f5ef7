"""Parsing the targets that name an element (`@e3`, `role=button`, CSS), and matching URLs against globs."""

import json
import re
from typing import Literal, NamedTuple

_REF = re.compile(r"(?:@|ref=)(\w*)|(e\d+)")
_LOCATOR = re.compile(r"(text|label|placeholder|testid)=(.+)", re.S)
_ROLE = re.compile(r"role=([\w-]+)(?:\[name=(.+)\])?", re.S)


class Locator(NamedTuple):
    by: Literal["ref", "css", "all", "role", "text", "label", "placeholder", "testid"]
    """`all` is `css` with no preference for what can be seen."""
    value: str
    name: str | None = None

    def __str__(self) -> str:
        if self.by in ("ref", "css"):
            return f"@{self.value}" if self.by == "ref" else self.value
        if self.by == "role":
            return f"role={self.value}" + ("" if self.name is None else f"[name={_quoted(self.name)}]")
        return f"{self.by}={_quoted(self.value)}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def parse_target(target: str) -> Locator:
    if match := _REF.fullmatch(target):
        return Locator("ref", match[1] or match[2] or "")
    if match := _ROLE.fullmatch(target):
        return Locator("role", match[1].lower(), match[2] and _unquoted(match[2]))
    if match := _LOCATOR.fullmatch(target):
        return Locator(match[1], _unquoted(match[2]))  # type: ignore[arg-type]
    return Locator("css", target)


def glob_matches(pattern: str, url: str) -> bool:
    """`*` stands for anything. A pattern without one matches wherever it occurs."""
    first, *rest = pattern.split("*") if "*" in pattern else ["", pattern, ""]
    if not url.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        if (found := url.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return url[position:].endswith(rest[-1])
