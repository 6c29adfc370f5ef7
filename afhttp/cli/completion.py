"""Every command in one argparse tree, for the tools that read one: shell completion and the man page."""

import argparse
import re
from typing import Any

from afhttp.cli.parser import Common, add_flags
from afhttp.cli.registry import all_commands


def command_tree(with_shared_flags: bool) -> argparse.ArgumentParser:
    settings: dict[str, Any] = {"conflict_handler": "resolve", "add_help": with_shared_flags}
    top = argparse.ArgumentParser("afhttp", **settings)
    add_flags(top, Common)
    parsers, branches = {"": top}, dict[str, Any]()

    def parser_of(name: str) -> argparse.ArgumentParser:
        if name not in parsers:
            family, _, word = name.rpartition(" ")
            if family not in branches:
                branches[family] = parser_of(family).add_subparsers(metavar="COMMAND")
            summary = all_commands()[name].summary if name in all_commands() else f"The {name} commands."
            parsers[name] = branches[family].add_parser(word, help=summary, description=summary, **settings)
        return parsers[name]

    for name, command in all_commands().items():
        shared = (command.shared, Common) if with_shared_flags else ()
        add_flags(parser_of(name.removesuffix(" --tab")), command.arguments, *shared)
    return top


def completion_script(shell: str) -> str:
    import shtab

    def annotate(parser: argparse.ArgumentParser) -> None:
        for action in parser._actions:
            if isinstance(action.choices, dict):
                for child in action.choices.values():
                    annotate(child)
            elif re.fullmatch(r"[a-z-]+(\|[a-z-]+)+", metavar := str(action.metavar)):
                action.choices = metavar.split("|")
            elif re.search("FILE|PATH|DIR", metavar):
                action.complete = shtab.DIRECTORY if metavar == "DIR" else shtab.FILE  # type: ignore[attr-defined]

    annotate(tree := command_tree(with_shared_flags=True))
    return shtab.complete(tree, shell)
