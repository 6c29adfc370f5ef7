"""The stage contract."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import FetchWarning
from afhttp.protocol.session_commands import SessionCommand

Work = Callable[..., Awaitable[Any]]
PageUse = Literal["shared", "exclusive"]


@dataclass(frozen=True)
class Recovery:
    """A failure policy that also reads values: `decide(run, error, *values)`. One that was not produced is None."""

    needs: tuple[str, ...]
    decide: Callable[..., list[FetchWarning] | None]


FailurePolicy = Literal["fail", "warn"] | Callable[[Any, AfhttpError], list[FetchWarning] | None] | Recovery
"""Fail the run, warn and go on, or a function of the run and the error that gives the warnings (None fails)."""


@dataclass(frozen=True)
class Input:
    """A value that a stage needs: the first of `sources` that was produced."""

    sources: tuple[str, ...]
    required: bool = True
    is_failure: bool = False


def either(*sources: str) -> Input:
    return Input(sources)


def optional(*sources: str) -> Input:
    return Input(sources, required=False)


def failure_of(source: str) -> Input:
    """The error that the giver of `source` went on from, or None if it had none."""
    return Input((source,), required=False, is_failure=True)


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    work: Work
    needs: tuple[Input, ...]
    gives: str | None
    options: type[BaseModel] | None
    when: Callable[..., object] | None
    on_failure: FailurePolicy
    page: PageUse | None
    changes_page: bool
    answers: bool
    harmless: bool
    command: SessionCommand | None = None

    @property
    def is_action(self) -> bool:
        """Whether it runs for its effect, so that it keeps its place among a pipeline's steps."""
        return self.changes_page or not (self.gives or self.answers)

    @property
    def artifact(self) -> str | None:
        return self.gives.removesuffix("_file") if self.gives and self.gives.endswith("_file") else None


def stage(
    *,
    name: str | None = None,
    needs: Sequence[str | Input] = (),
    gives: str | None = None,
    options: type[BaseModel] | None = None,
    when: Callable[..., object] | None = None,
    on_failure: FailurePolicy = "fail",
    page: PageUse | None = None,
    changes_page: bool | None = None,
    answers: bool = False,
    harmless: bool = False,
) -> Callable[[Work], Stage]:
    """Make a stage of `async def name(run, *values)`, which gets `options=` too if it has a model of them.

    name: for a stage whose name Python keeps for itself.
    needs: the values, in order. If a required one was not produced, the stage is skipped.
    gives: the name of the value that it returns; None is "not produced". A name that ends in `_file` is an artifact.
    when: a guard with the stage's own arguments. A skipped stage leaves no entry in the trace.
    page: `shared` stages read the page side by side; an `exclusive` one has it alone.
    changes_page: what was read before it must be read again. By default, an exclusive stage that gives nothing does.
    answers: it returns a dict, which a pipeline writes to `<id>.json`: its `value` if it has one, or else all of it.
    harmless: it is an action that tells the site nothing, so a pipeline that has it may be run again.
    """
    inputs = tuple(Input((need,)) if isinstance(need, str) else need for need in needs)
    if changes_page is None:
        changes_page = page == "exclusive" and gives is None
    return lambda work: Stage(
        name or work.__name__, work, inputs, gives, options, when, on_failure, page, changes_page, answers, harmless
    )
