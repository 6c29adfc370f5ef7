"""The stages that exist. Built-in and third-party stages alike come from one entry-point group."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import get_args

from afhttp.engine.stage import Stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.session_commands import WITHOUT_A_STAGE, SessionCommand, Topic

ENTRY_POINT_GROUP = "afhttp.stages"


def suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {close}?" for close in get_close_matches(word, known, n=1, cutoff=0.7))


class Catalogue:
    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = {stage.name: stage for stage in stages}

    @cached_property
    def commands(self) -> dict[str, SessionCommand]:
        """The session commands, by topic."""
        declared = [*WITHOUT_A_STAGE.values(), *(stage.command for stage in self.stages.values() if stage.command)]
        return {it.name: it for it in sorted(declared, key=lambda it: (get_args(Topic).index(it.topic), it.name))}

    def named(self, name: str) -> Stage:
        if name not in self.stages:
            raise AfhttpError("invalid_pipeline", f"there is no stage named {name}{suggestion(name, self.stages)}")
        return self.stages[name]

    def giving(self, value: str) -> Stage:
        givers = [stage for stage in self.stages.values() if stage.gives == value]
        if len(givers) != 1:
            names = ", ".join(stage.name for stage in givers) or "no stage"
            raise AfhttpError("invalid_pipeline", f"exactly one stage must give {value}, but {names} does")
        return givers[0]


@cache
def installed() -> Catalogue:
    from importlib.metadata import entry_points

    stages = {point.value: point.load() for point in entry_points(group=ENTRY_POINT_GROUP)}
    for source, loaded in stages.items():
        if not isinstance(loaded, Stage):
            raise AfhttpError("invalid_pipeline", f"the entry point {source} is not a stage; decorate it with @stage")
    return Catalogue(stages.values())
