"""The parts that a session command's arguments are declared with."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from afhttp.protocol.options import Flag, Options


def positional(metavar: str, help_: str, **more: Any) -> Flag:
    return Flag("", help_, metavar, positional=True, **more)


def flag(help_: str, metavar: str | None = None, **more: Any) -> Flag:
    return Flag("Command", help_, metavar, **more)


_TARGET = positional("TARGET", "A ref such as @e3, or a CSS selector.")
Target = Annotated[str, Field(min_length=1), _TARGET]
OptionalTarget = Annotated[str | None, Field(min_length=1), _TARGET]
Destination = Annotated[Path | None, positional("PATH", "Where to write it.", operator_only=True)]


class OnTarget(Options):
    target: Target


class ToFile(Options):
    path: Destination = None
