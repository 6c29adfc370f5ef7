"""The commands that exist."""

from dataclasses import dataclass
from typing import Literal

from afhttp.protocol.options import FetchOptions, Options


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    options: type[Options]
    runs: Literal["in_engine", "in_daemon", "locally"]
    """`in_engine` starts a daemon if it may; `in_daemon` asks one if there is one."""
    examples: tuple[str, ...]


COMMANDS = {
    command.name: command
    for command in (
        Command(
            "fetch",
            "Get the page behind a URL, as files.",
            FetchOptions,
            "in_engine",
            (
                "afhttp fetch example.com",
                "afhttp fetch example.com --want content --main",
                "afhttp fetch example.com/api --data @query.json --header-secret Authorization:env:API_TOKEN",
            ),
        ),
        Command(
            "session", "Say whether the daemon is running, and its pid.", Options, "in_daemon", ("afhttp session",)
        ),
        Command("close", "Stop the daemon and its browsers.", Options, "in_daemon", ("afhttp close",)),
        Command("install", "Find a browser, or install one.", Options, "locally", ("afhttp install",)),
    )
}
