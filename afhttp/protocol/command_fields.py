"""Fields that the results of several session commands share."""

from pathlib import Path
from typing import Any, Literal, TypedDict

from afhttp.protocol.content import PageKind


class ActionResult(TypedDict, total=False):
    """What came of an action."""

    navigated: bool
    url: str
    title: str
    status: int | None
    page_kind: PageKind
    opened_tab: str
    closed_tab: bool
    dialog: dict[str, Any] | None
    download_file: Path
    download_files: list[Path]
    download_bytes: int
    download_filename: str
    download_url: str
    download_state: Literal["completed", "in_progress"]


class Truncated(TypedDict, total=False):
    """Set when an answer was cut at `--max-output`."""

    truncated: bool
    total_chars: int


class Value(Truncated, total=False):
    value: Any
    value_file: Path


class ValueOrAction(Value, ActionResult):
    pass
