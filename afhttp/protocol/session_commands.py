"""What describes a session command, and the four commands that are not one stage."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field

from afhttp.protocol import option_types
from afhttp.protocol.arguments import flag, positional
from afhttp.protocol.command_fields import Truncated, ValueOrAction
from afhttp.protocol.content import PageKind
from afhttp.protocol.options import Options
from afhttp.protocol.results import FetchResult

Topic = Literal["navigate", "look", "act", "state"]
Replay = Literal["repeat", "skip", "gap"]
"""What `session export` does with a command: write it as a step, leave it out, or warn that it cannot be repeated."""


@dataclass(frozen=True)
class SessionCommand:
    """The command line, the socket, the SDK, MCP, `session export` and the docs all read this."""

    name: str
    summary: str
    arguments: type[Options]
    example: str
    topic: Topic
    result: Any
    """A class whose annotations are the fields of its result."""
    stage: str = ""
    needs_page: bool = True
    works_past: Literal["dialog", "failed_page"] | None = None
    replay: Replay | Callable[[Any], Replay] = "skip"
    in_mcp: bool = False


class Read(Options):
    url: Annotated[str | None, positional("URL", "Fetch this with the session's cookies; the tab stays put.")] = None
    main: Annotated[bool, flag("Only the article.")] = False
    selector: Annotated[str | None, flag("Only the parts that match.", "CSS")] = None
    no_links: Annotated[bool, flag("Leave out addresses and menus, for about half the tokens.")] = False
    outline: Annotated[bool, flag("Only the headings, each with its offset.")] = False
    offset: Annotated[int, Field(ge=0), flag("Start this many characters in.", "N")] = 0

    def _contradiction(self) -> str | None:
        return "--selector cannot be combined with --main" if self.main and self.selector else None


class Capture(Options):
    want: Annotated[option_types.Artifacts | None, Field(min_length=1), flag("The artifacts, as for fetch.", "A,B")] = (
        None
    )


class Find(Options):
    by: Annotated[
        Literal["role", "text", "label", "placeholder", "testid"],
        positional("role|text|label|placeholder|testid", "How to find it."),
    ]
    value: Annotated[str, positional("VALUE", "An exact match wins over a partial one.")]
    action: Annotated[
        Literal["click", "dblclick", "hover", "focus", "fill", "type", "select", "check", "uncheck", "text"],
        positional("ACTION", "click, dblclick, hover, focus, fill, type, select, check, uncheck or text."),
    ] = "click"
    text: Annotated[str | None, positional("TEXT", "For fill, type and select.")] = None
    name: Annotated[str | None, flag("The accessible name, with role.", "NAME")] = None

    def _contradiction(self) -> str | None:
        if self.name is not None and self.by != "role":
            return "--name goes with role"
        needs_text = self.action in ("fill", "type", "select")
        return "fill, type and select, and nothing else, take TEXT" if needs_text == (self.text is None) else None


class Export(Options):
    file: Annotated[Path, positional("FILE", "Where to write the pipeline.", operator_only=True)]


class ReadFields(Truncated, total=False):
    url: str
    status: int | None
    title: str
    page_kind: PageKind
    content: str
    content_file: Path
    next_offset: int
    download_file: Path


class FindFields(ValueOrAction, total=False):
    checked: bool
    changed: bool
    values: list[str]


class ExportFields(TypedDict):
    pipeline_file: Path
    previous_file: Path | None
    steps: int
    inputs: list[str]
    replay_command: str


WITHOUT_A_STAGE = {
    command.name: command
    for command in (
        SessionCommand("read", "Show the page as Markdown.", Read, "--main", "look", ReadFields),
        SessionCommand(
            "capture",
            "Write the page's artifacts, as fetch does.",
            Capture,
            "--want content,screenshot",
            "look",
            FetchResult,
        ),
        SessionCommand(
            "find",
            "Find an element by what a person sees, and act on it.",
            Find,
            "role button click --name Save",
            "act",
            FindFields,
        ),
        SessionCommand(
            "session export",
            "Write the commands so far as a pipeline.",
            Export,
            "task.yaml",
            "state",
            ExportFields,
            needs_page=False,
        ),
    )
}
