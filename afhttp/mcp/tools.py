"""The tools and their arguments, which are picked from the options models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from afhttp.engine.catalogue import installed
from afhttp.protocol.options import FetchOptions, Flag, Options, flag_of
from afhttp.protocol.session_commands import SessionCommand

COMMANDS = installed().commands


def _value_option(command: SessionCommand) -> str | None:
    return next((name for name in command.arguments.model_fields if name != "target"), None)


ACTIONS = {name: _value_option(command) for name, command in COMMANDS.items() if command.in_mcp}
"""What `act` can do, each with the option of its command that `value` goes to."""
ACTIONS |= {"accept": "text", "dismiss": None}


def _picked(model: type[Options], *names: str) -> dict[str, Any]:
    fields = {name: model.model_fields[name] for name in names}
    assert not any(flag_of(field).operator_only for field in fields.values())
    return {name: (field.annotation, field) for name, field in fields.items()}


def _own(kind: Any, help_: str, default: Any = None) -> tuple[Any, Any]:
    return Annotated[kind, Flag("", help_)], default


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    fields: dict[str, Any]
    read_only: bool = True

    @cached_property
    def arguments(self) -> type[Options]:
        return create_model(self.name, __base__=Options, **self.fields)

    @property
    def schema(self) -> dict[str, Any]:
        """Without the titles, defaults and nulls that cost a model tokens and tell it nothing."""
        full, properties = self.arguments.model_json_schema(), {}
        for name, field in self.arguments.model_fields.items():
            shape = full["properties"][name].get("anyOf", [full["properties"][name]])[0]
            kept = {key: shape[key] for key in ("type", "enum", "additionalProperties") if key in shape}
            properties[name] = kept | {"description": flag_of(field).help}
        return {
            "type": "object",
            "properties": properties,
            "required": full.get("required", []),
            "additionalProperties": False,
        }


_READING = {"find": _own(str | None, "Give only the passages that hold this text.")}
_READING |= {"links": _own(bool, "Also give menus, and where links lead. It doubles the size.", False)}
TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "fetch",
            "Get a page or a PDF as Markdown, once it has finished loading. A browser is used only if the page needs "
            "one. It has the logins of the open page, and leaves that page where it is. Start here.",
            _picked(FetchOptions, "url", "main", "selector", "expect", "render", "timeout_ms") | _READING,
        ),
        Tool(
            "open",
            "Go to a URL in the browser, in order to act on it. Then call snapshot or read.",
            _picked(COMMANDS["open"].arguments, "url"),
            read_only=False,
        ),
        Tool(
            "snapshot",
            "List the open page's elements, each with a ref for act. A ref lasts as long as its element.",
            _picked(COMMANDS["snapshot"].arguments, "interactive", "selector", "urls", "diff"),
        ),
        Tool(
            "read",
            "Get the open page as Markdown, or the next part of any reply that was cut.",
            _picked(COMMANDS["read"].arguments, "main", "selector")
            | _READING
            | {"more": _own(str | None, "The cursor that a cut reply gave.")},
        ),
        Tool(
            "act",
            "Act on the open page. It returns when the page has settled and says what came of it, so do not wait after "
            "it. accept and dismiss answer a dialog.",
            {"action": _own(Literal[tuple(ACTIONS)], "What to do.", ...)}
            | _picked(COMMANDS["get"].arguments, "target")
            | {
                "value": _own(
                    str | None,
                    "The text to fill or type; the text or milliseconds to wait for; the key to press; the option to "
                    "select; up or down to scroll; the target to drag to; the file to upload; list, close or an id "
                    "for tab.",
                )
            },
            read_only=False,
        ),
        Tool(
            "evaluate",
            "Run JavaScript in the open page, and get its value.",
            _picked(COMMANDS["eval"].arguments, "script"),
            read_only=False,
        ),
        Tool(
            "screenshot",
            "Get a picture of the open page. A tall one comes in parts.",
            _picked(COMMANDS["screenshot"].arguments, "full", "annotate", "target")
            | {"part": _own(Annotated[int, Field(ge=1)], "Which part.", 1)},
        ),
        Tool(
            "network",
            "List the open page's data requests, to find the API behind it, or show one with its body.",
            _picked(COMMANDS["network requests"].arguments, "filter", "type")
            | {"id": _own(str | None, "The request to show.")},
        ),
        Tool(
            "run_pipeline",
            "Fetch a URL through a pipeline, and get its outputs. Built in: article, links, archive. "
            "To extract rows, give YAML such as "
            "`stages: {rows: {use: extract, with: {each: .item, fields: {name: h2, link: a@href}}}}`.",
            _picked(FetchOptions, "url")
            | {
                "pipeline": _own(str, "A built-in name, YAML text, or a file in the server's folders.", ...),
                "inputs": _own(dict[str, str] | None, "The pipeline's inputs."),
            },
            read_only=False,
        ),
        Tool(
            "ask_person",
            "Get a link at which the user can see and use the open page, for a login or a bot check. Show it to "
            "them, and when they say that they are done, go on with read or fetch.",
            {"url": _own(str | None, "Open this first.")},
            read_only=False,
        ),
    )
}
