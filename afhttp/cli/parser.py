"""The one argument parser, generated from the options models. A rejection never repeats a value."""

import argparse
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from typing import Annotated, Any, Literal, NoReturn

from pydantic import ValidationError

import afhttp
from afhttp.cli.registry import Command, all_commands, find_command
from afhttp.engine.catalogue import suggestion
from afhttp.ipc.addresses import is_valid_name
from afhttp.protocol.declared import ErrorCode
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import NAME_RULE
from afhttp.protocol.options import FetchOptions, Flag, Options, SessionOptions, first_problem, flag_name, flag_of


class Common(Options):
    """The flags that every command takes. They may come before its name."""

    output: Annotated[Literal["json", "plain"], Flag("Output", "JSON events, or the bare payload.", "json|plain")] = (
        "json"
    )
    output_to: Annotated[
        Literal["split", "stdout", "stderr"],
        Flag("Output", "Where events go; split sends errors to stderr.", "split|stdout|stderr"),
    ] = "split"
    no_daemon: Annotated[bool, Flag("Call", "Run in this process, and leave nothing running.")] = False


_GROUPS = [
    "",
    "Command",
    "Render",
    "Readiness",
    "Artifacts",
    "Request",
    "Network log",
    "Call",
    "Identity",
    "Transport",
    "Browser",
    "Output",
]

_HABITS = {"goto": "open", "navigate": "open", "-H": "--header", "-X": "--method", "-d": "--data", "-o": "--out"}
"""From other tools."""
_OWN_DEFAULTS = {"host": {"output_to": "stdout"}, "mcp": {"output_to": "stderr"}, "completion": {"output": "plain"}}


class Rejection(AfhttpError):
    def __init__(self, code: ErrorCode, message: str, command: str = "") -> None:
        super().__init__(code, message, f"Run `{' '.join(filter(None, ['afhttp', command]))} --help`.")


_NO_ARGUMENTS, _NO_OPTIONS = Options.model_construct(), SessionOptions.model_construct()


@dataclass
class Invocation:
    """A parsed command line. A rejected one keeps its output flags, so the error goes where they say."""

    common: Common = field(default_factory=Common)
    command: Command | None = None
    arguments: Options = _NO_ARGUMENTS
    options: SessionOptions = _NO_OPTIONS
    """For a session command."""
    text: str | None = None
    """The answer to `--help` or `--version`."""
    rejection: Rejection | None = None

    @property
    def named_session(self) -> str | None:
        return getattr(self.arguments, "session", None) or self.options.session

    def session(self, env: Mapping[str, str]) -> str:
        return self.named_session or env.get("AFHTTP_SESSION") or "default"


class _Parser(argparse.ArgumentParser):
    takes_value: dict[str, bool]

    def error(self, message: str) -> NoReturn:
        flag = (
            message.removeprefix("argument ").partition(":")[0].rpartition("/")[2]
        )  # The rest of argparse's message quotes the value.
        if "expected one argument" in message:
            raise Rejection("cli_missing_argument_value", f"{flag} needs a value")
        raise Rejection("cli_invalid_argument_value", f"{flag} takes no value")


class _Once(argparse.Action):
    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if hasattr(namespace, self.dest):
            raise Rejection("cli_duplicate_argument", f"{option_string} was given more than once")
        setattr(namespace, self.dest, True if self.nargs == 0 else values)


def add_flags(parser: Any, *models: type[Options] | None) -> dict[str, bool]:
    """Returns, for each spelling, whether it takes a value."""
    takes_value: dict[str, bool] = {}
    fields = [(name, it, flag_of(it)) for model in models if model for name, it in model.model_fields.items()]
    groups: dict[str, Any] = {}
    for name, model_field, flag in sorted(fields, key=lambda entry: _GROUPS.index(entry[2].group)):
        if flag.positional:
            parser.add_argument(name, metavar=flag.metavar, help=flag.help).required = False
            continue
        default = model_field.default
        shown = (
            f"{flag.help[:-1]} ({default})." if type(default) in (int, str) and default not in ("", -1) else flag.help
        )
        shape: dict[str, Any] = {"metavar": flag.metavar} if flag.metavar else {"nargs": 0}
        group = groups.get(flag.group) or groups.setdefault(flag.group, parser.add_argument_group(flag.group))
        spellings = [*filter(None, [flag.short, flag_name(name, model_field)])]
        if flag.repeats:
            shown += " Repeatable."
        group.add_argument(*spellings, dest=name, action="append" if flag.repeats else _Once, help=shown, **shape)
        takes_value |= dict.fromkeys(spellings, flag.metavar is not None)
    return takes_value


def _new_parser(name: str, usage: str, description: str) -> _Parser:
    parser = _Parser(
        prog=name,
        usage=usage,
        description=description,
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=110, max_help_position=34),
        argument_default=argparse.SUPPRESS,
        add_help=False,
        allow_abbrev=False,
    )
    parser.takes_value = {"--help": False, "-h": False}
    parser.add_argument("-h", "--help", action="store_true", help=argparse.SUPPRESS)
    return parser


@cache
def command_parser(command: Command) -> _Parser:
    name = command.name
    slots = [
        (flag_of(it), it.is_required()) for it in command.arguments.model_fields.values() if flag_of(it).positional
    ]
    shown = [(f"{flag.metavar}..." if flag.repeats else str(flag.metavar), required) for flag, required in slots]
    usage = " ".join(["afhttp", name, *(word if required else f"[{word}]" for word, required in shown), "[flags]"])
    forms = dict.fromkeys(filter(None, [command, find_command(name, "--tab")]))
    examples = "\n".join(f"  afhttp {it.name} {example}".rstrip() for it in forms for example in it.examples)
    parser = _new_parser(f"afhttp {name}", usage, f"{command.summary}\n\nExamples:\n{examples}")
    parser.takes_value |= add_flags(parser, command.arguments, command.shared, Common)
    return parser


@cache
def _shared_parser() -> _Parser:
    """For the flags that every session command takes."""
    parser = _new_parser("afhttp", "", "")
    parser.takes_value |= add_flags(parser, SessionOptions, Common)
    return parser


def shared_options(argv: Sequence[str]) -> SessionOptions:
    """The options of a session command that has no flags of its own, read without loading the command."""
    flags, _ = _attach_values(argv, _shared_parser())
    return SessionOptions.parse(_take(vars(_shared_parser().parse_args(flags)), SessionOptions))


@cache
def top_parser() -> _Parser:
    listed = "\n".join(f"  {command.name:<21}{command.summary}" for command in all_commands().values())
    examples = "\n".join(
        f"  afhttp {example}" for example in ("fetch example.com", "open example.com", "snapshot -i", "click @e3")
    )
    parser = _new_parser(
        "afhttp",
        "afhttp COMMAND [flags]",
        f"The real page behind a URL.\n\nExamples:\n{examples}\n\nCommands:\n{listed}",
    )
    parser.add_argument("--version", action="store_true", help="Print the version.")
    parser.takes_value["--version"] = False
    parser.takes_value |= add_flags(parser, Common)
    return parser


def _attach_values(argv: Sequence[str], parser: _Parser) -> tuple[list[str], list[str]]:
    """The flags, each joined to its value (to argparse, `--browser-arg --x` is two flags), and the positionals."""
    flags: list[str] = []
    positionals: list[str] = []
    rest = list(reversed(argv))
    while rest:
        token = rest.pop()
        if token == "--":
            return flags, positionals + rest[::-1]
        if not re.match(r"--?[A-Za-z][\w-]*(=|$)", token):  # `-5`, `-` and `- buy tea` are values.
            positionals.append(token)
        elif token.partition("=")[0] not in parser.takes_value:
            raise Rejection("cli_unknown_argument", _unknown("flag", token.partition("=")[0], parser.takes_value))
        elif parser.takes_value.get(token) and rest and rest[-1] not in parser.takes_value:
            flags.append(f"{token}={rest.pop()}")
        else:
            flags.append(token)
    return flags, positionals


def _unknown(kind: str, word: str, known: Mapping[str, object]) -> str:
    named = f": {word}" if kind == "flag" and re.fullmatch(r"--[A-Za-z-]+|-[A-Za-z]", word) else ""
    habit = "fetch URL" if kind == "command" and re.search(r"[.:]", word) else _HABITS.get(word)
    if habit and habit.split()[0] in known:
        return f"there is no such {kind}{named}; did you mean {habit}?"
    return f"there is no such {kind}{named}{suggestion(word, known)}"


def _validated(model: type[Options], given: dict[str, Any]) -> Any:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        name, cause = first_problem(error)
        if not name:
            raise Rejection("cli_unregistered_combination", cause) from None
        flag = flag_of(model_field := model.model_fields[name])
        spelled = flag.metavar if flag.positional else flag_name(name, model_field)
        if error.errors()[0]["type"] == "missing":
            raise Rejection("cli_unregistered_combination", f"the command needs {spelled}") from None
        raise Rejection("cli_invalid_argument_value", f"{spelled}: {cause}") from None


def _command_position(argv: Sequence[str]) -> int:
    position = 0
    while position < len(argv) and argv[position].startswith("-"):
        position += 2 if _shared_parser().takes_value.get(argv[position]) else 1
    return position


def _take(given: dict[str, Any], model: type[Options]) -> dict[str, Any]:
    return {name: given.pop(name) for name in list(given) if name in model.model_fields}


def _interpret(argv: Sequence[str], env: Mapping[str, str], invocation: Invocation) -> None:
    try:
        "".join(argv).encode()
    except UnicodeEncodeError:
        raise Rejection("cli_invalid_utf8", "an argument is not valid UTF-8") from None
    argv = [*argv[1:], "--help"] if argv[:1] == ["help"] else argv
    position = end = _command_position(argv)
    if position < len(argv):
        invocation.command = find_command(*argv[position : position + 2])
        if invocation.command is None:
            family = [name for name in all_commands() if name.startswith(f"{argv[position]} ")]
            if family and not {"-h", "--help"}.isdisjoint(argv):
                invocation.text = "".join(f"afhttp {name:<21}{all_commands()[name].summary}\n" for name in family)
                return
            if family:
                guess = suggestion(" ".join(argv[position : position + 2]), family) if argv[position + 1 :] else ""
                raise Rejection("cli_unknown_command", f"the commands of that name are: {', '.join(family)}{guess}")
            _attach_values(argv[:position], _shared_parser())
            raise Rejection(
                "cli_unknown_command",
                _unknown("command", argv[position], dict.fromkeys(name.split()[0] for name in all_commands())),
            )
        if argv[position] == "upload" and any(re.match(r"--(tab|selector|file)(=|$)", word) for word in argv):
            invocation.command = find_command("upload", "--tab") or invocation.command
        end += len(invocation.command.name.removesuffix(" --tab").split())
    command = invocation.command
    parser = command_parser(command) if command else top_parser()
    flags, positionals = _attach_values([*argv[:position], *argv[end:]], parser)
    given = vars(parser.parse_args(flags)) if flags else {}
    if given.pop("help", False) or given.pop("version", False) or not argv:
        invocation.text = f"afhttp {afhttp.__version__}\n" if "--version" in flags else parser.format_help()
        return
    if command is None:
        raise Rejection("cli_unknown_command", "no command was given")
    usual = _OWN_DEFAULTS.get(command.name, {})
    invocation.common = _validated(Common, _output_default(env) | usual | _take(given, Common))
    slots, last_repeats = _positionals(command.arguments)
    if len(positionals) > len(slots) and not last_repeats:
        fields = command.arguments.model_fields
        needed = "".join(
            f", and {flag_name(name, it)}" for name, it in fields.items() if it.is_required() and name not in slots
        )
        raise Rejection(
            "cli_unexpected_positional", f"{command.name} takes {len(slots)} positional argument(s){needed}"
        )
    placed: dict[str, Any] = dict(zip(slots, positionals, strict=False))
    if last_repeats and slots[-1] in placed:
        placed[slots[-1]] = positionals[len(slots) - 1 :]
    invocation.arguments = _validated(command.arguments, _take(given, command.arguments) | placed)
    invocation.options = _validated(SessionOptions, given) if given else _NO_OPTIONS
    if not is_valid_name(invocation.session(env)):
        raise Rejection("cli_invalid_argument_value", f"AFHTTP_SESSION: a name is {NAME_RULE}")
    named = invocation.named_session or (command.name == "fetch" and env.get("AFHTTP_SESSION"))
    if invocation.common.no_daemon and (named or command.runs in ("in_daemon", "in_session")):
        raise Rejection("cli_unregistered_combination", "--no-daemon cannot be combined with a daemon's session")
    fetch = invocation.arguments
    if invocation.common.no_daemon and isinstance(fetch, FetchOptions) and (fetch.takeover or fetch.named_tab):
        if not fetch.source(env):
            raise Rejection("cli_unregistered_combination", "with no host, --takeover and --tab need the daemon")


@cache
def _positionals(model: type[Options]) -> tuple[list[str], bool]:
    """Their names, and whether the last takes all that remain."""
    flags = {name: flag for name, it in model.model_fields.items() if (flag := flag_of(it)).positional}
    return list(flags), any(flag.repeats for flag in flags.values())


def _output_default(env: Mapping[str, str]) -> dict[str, str]:
    return {"output": env["AFHTTP_OUTPUT"]} if env.get("AFHTTP_OUTPUT") else {}


def parse(argv: Sequence[str], env: Mapping[str, str]) -> Invocation:
    invocation = Invocation()
    try:
        _interpret(argv, env, invocation)
    except Rejection as rejection:
        name = invocation.command.name if invocation.command else ""
        invocation.rejection = Rejection(rejection.code, rejection.message, name)
        invocation.common = _routing(argv, env)
    return invocation


def _routing(argv: Sequence[str], env: Mapping[str, str]) -> Common:
    """The output flags of a command line that does not parse as a whole."""
    words = [part for token in argv for part in token.split("=", 1)]
    pairs = dict(pairwise(words))
    plain = pairs.get("--output", env.get("AFHTTP_OUTPUT")) == "plain"
    stream: Any = pairs["--output-to"] if pairs.get("--output-to") in ("stdout", "stderr") else "split"
    return Common(output="plain" if plain else "json", output_to=stream)
