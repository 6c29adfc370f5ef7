"""Declaring a stage that is also a session command."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, get_type_hints

from afhttp.engine.stage import PageUse, Stage, Work, optional, stage
from afhttp.protocol.options import Options
from afhttp.protocol.session_commands import Replay, SessionCommand, Topic


def command(
    *,
    changes_page: bool,
    options: type[Options] | None = None,
    example: str = "",
    topic: Topic | None = None,
    name: str | None = None,
    stage_name: str | None = None,
    page: PageUse | None = None,
    needs_page: bool = True,
    gives: str | None = None,
    answers: bool | None = None,
    harmless: bool = False,
    works_past: Literal["dialog", "failed_page"] | None = None,
    replay: Replay | Callable[[Any], Replay] | None = None,
    in_mcp: bool = True,
    result: type | None = None,
) -> Callable[[Work], Stage]:
    """Make a command of `async def name(run, page, options)`. The first line of its docstring is its summary.

    changes_page: an action has the page alone, and `session export` repeats it. Any other command shares the page,
        and a pipeline writes its answer to a file. `topic`, `page`, `answers` and `replay` follow from this by default.
    example: its arguments, for `--help`.
    topic: where `--help` lists it.
    name, stage_name: as typed, and as a pipeline uses it, if not the function's name.
    needs_page: if not, `page` is None until something is opened.
    works_past: it also runs on a page that has failed to load, or on one that a dialog holds as well.
    replay: for `session export`; it may depend on the options.
    in_mcp: the `act` tool offers it, with `value` for its first argument other than `target`.
    result: a `TypedDict` of the result's fields, if not the function's return type.
    The rest are as for `stage`.
    """
    make_stage = stage(
        name=stage_name,
        needs=["page" if needs_page else optional("page")],
        gives=gives,
        options=options,
        page=page or ("exclusive" if changes_page else "shared"),
        changes_page=changes_page,
        answers=not (changes_page or gives) if answers is None else answers,
        harmless=harmless,
    )

    def declare(work: Work) -> Stage:
        made = make_stage(work)
        described = SessionCommand(
            name or made.name.replace("_", " "),
            (inspect.getdoc(work) or "").partition("\n")[0],
            options or Options,
            example,
            topic or ("act" if changes_page else "look"),
            result or get_type_hints(work).get("return"),
            made.name,
            needs_page,
            works_past,
            replay or ("repeat" if changes_page else "skip"),
            in_mcp,
        )
        return replace(made, command=described)

    return declare
