"""The command line's commands: its own, and those that stages declare."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from afhttp.engine.catalogue import installed
from afhttp.protocol.batch_options import BatchOptions, CrawlOptions
from afhttp.protocol.host_options import CONTROL_COMMANDS, Control, HostOptions
from afhttp.protocol.option_types import Name, Strings
from afhttp.protocol.options import CallOptions, FetchOptions, Flag, McpOptions, Options, SessionOptions
from afhttp.protocol.session_commands import WITHOUT_A_STAGE, SessionCommand


class WhichSession(Options):
    session: Annotated[Name | None, Flag("Identity", "Which session (default).", "NAME")] = None


class Close(WhichSession):
    all: Annotated[bool, Flag("Command", "Every session.")] = False


class Batch(Options):
    commands: Annotated[
        Strings,
        Flag(
            "",
            "A command, quoted as in a shell. With none, they are read from standard input.",
            "CMD",
            repeats=True,
            positional=True,
        ),
    ] = ()
    bail: Annotated[bool, Flag("Command", "Stop at the first failure.")] = False


class Profiles(Options):
    backend: Annotated[str | None, Flag("Command", "The browser family that the profile is for.", "NAME")] = None
    profile_root: Annotated[Path | None, Flag("Command", "Where the profiles are.", "DIR")] = None


class OneProfile(Profiles):
    name: Annotated[str, Flag("", "The profile.", "NAME", positional=True)]


class DeleteProfile(OneProfile):
    confirm: Annotated[str, Flag("Command", "Its name again.", "NAME")]


class PruneProfiles(Profiles):
    older_than: Annotated[
        str, Field(pattern=r"^[0-9]{1,9}[smhdw]$"), Flag("Command", "Unused for this long, such as 30d.", "AGE")
    ]
    dry_run: Annotated[bool, Flag("Command", "Only list them.")] = False


class FetchMany(BatchOptions):
    file: Annotated[
        str,
        Flag(
            "", "URLs one a line, a CSV with a url column, or JSON Lines; - is standard input.", "FILE", positional=True
        ),
    ]


class CrawlFrom(CrawlOptions):
    url: Annotated[str, Flag("", "Where to start.", "URL", positional=True)]


class WhichPipeline(Options):
    pipeline: Annotated[str, Flag("", "A built-in pipeline or a YAML file.", "NAME|FILE", positional=True)]


class Report(Options):
    folder: Annotated[
        Path, Flag("", "A fetch's folder, or the --out of fetches or of a batch.", "DIR", positional=True)
    ]


class UiTakeover(Control):
    takeover_url_secret: Annotated[
        str | None, Flag("Command", "Show this panel, and make no new one; also env:NAME or file:PATH.", "URL")
    ] = None
    takeover_no_window: Annotated[bool, Flag("Command", "Open no window; `session list` shows the panel.")] = False

    def _contradiction(self) -> str | None:
        if self.takeover_url_secret and self.model_fields_set & {"endpoint_url", "token_secret", "session", "cdp"}:
            return "--takeover-url-secret says where the panel is, so it takes no host or session"
        return super()._contradiction()


class Container(Options):
    runtime: Annotated[
        Literal["docker", "podman"] | None,
        Flag("Command", "The engine (the first that is installed).", "docker|podman"),
    ] = None
    name: Annotated[
        str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{1,62}$"), Flag("Command", "The container's name.", "NAME")
    ] = "afhttp-host"
    port: Annotated[int, Field(gt=0, lt=65_536), Flag("Command", "Its port on this machine's loopback.", "PORT")] = 9222


class Skill(Options):
    agent: Annotated[
        Literal["all", "codex", "claude-code", "opencode"],
        Flag("Command", "Whose skills.", "all|codex|claude-code|opencode"),
    ] = "all"
    scope: Annotated[
        Literal["personal", "workspace"], Flag("Command", "Yours, or this folder's.", "personal|workspace")
    ] = "personal"
    skills_dir: Annotated[Path | None, Flag("Command", "This folder of skills instead.", "DIR")] = None
    force: Annotated[bool, Flag("Command", "Also replace or remove a skill that was edited.")] = False


class Completion(Options):
    shell: Annotated[
        Literal["bash", "zsh", "fish", "tcsh"], Flag("", "Your shell.", "bash|zsh|fish|tcsh", positional=True)
    ]


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    arguments: type[Options]
    runs: Literal["in_engine", "in_session", "in_daemon", "locally"]
    """`in_engine` starts a daemon if it may, and `in_session` must. `in_daemon` asks one if there is one."""
    examples: tuple[str, ...] = ("",)

    @property
    def shared(self) -> type[CallOptions] | None:
        return SessionOptions if self.runs == "in_session" else None


def _in_session(command: SessionCommand) -> Command:
    return Command(command.name, command.summary, command.arguments, "in_session", (command.example,))


_OWN = {
    command.name: command
    for command in (
        Command(
            "fetch",
            "Get the page behind a URL, as files.",
            FetchOptions,
            "in_engine",
            (
                "example.com",
                "example.com --want content --main",
                "example.com/api --data @query.json --header-secret Authorization:env:API_TOKEN",
            ),
        ),
        Command(
            "fetch-many",
            "Fetch a list of URLs.",
            FetchMany,
            "locally",
            ("urls.txt --out pages", "urls.txt --out pages --resume"),
        ),
        Command(
            "crawl",
            "Fetch a site, by its links or its sitemap.",
            CrawlFrom,
            "locally",
            ("example.com/docs/ --out docs --max-pages 500",),
        ),
        Command("report", "Write an HTML view of a fetch or a batch.", Report, "locally", ("pages",)),
        Command("pipeline list", "List the built-in pipelines.", Options, "locally"),
        Command("pipeline show", "Print a pipeline.", WhichPipeline, "locally", ("archive --output plain",)),
        Command("pipeline check", "Find every mistake in a pipeline.", WhichPipeline, "locally", ("prices.yaml",)),
        Command(
            "pipeline graph", "Draw a pipeline in Mermaid.", WhichPipeline, "locally", ("prices.yaml --output plain",)
        ),
        Command(
            "pipeline schema",
            "Print a JSON Schema for editors.",
            Options,
            "locally",
            ("--output plain > pipeline.schema.json",),
        ),
        Command("pipeline stages", "List the stages and their options.", Options, "locally"),
        *map(_in_session, WITHOUT_A_STAGE.values()),
        Command(
            "batch",
            "Run several session commands in one call.",
            Batch,
            "in_session",
            ("--bail 'fill @e1 tea' 'press Enter'",),
        ),
        Command("session", "Say whether the session's daemon is running, and its pid.", WhichSession, "in_daemon"),
        Command("session list", "List the running daemons.", Options, "locally"),
        Command("close", "End the session, and stop its daemon.", Close, "in_daemon", ("", "--all")),
        Command("profile list", "List the profiles.", Profiles, "locally"),
        Command("profile info", "Describe a profile.", OneProfile, "locally", ("work",)),
        Command("profile lock-status", "Say who is using a profile.", OneProfile, "locally", ("work",)),
        Command("profile downloads", "List a profile's downloads.", OneProfile, "locally", ("work",)),
        Command("profile cookies", "List a profile's cookies.", OneProfile, "locally", ("work",)),
        Command("profile delete", "Delete a profile.", DeleteProfile, "locally", ("work --confirm work",)),
        Command(
            "profile prune",
            "Delete the profiles that have not been used lately.",
            PruneProfiles,
            "locally",
            ("--older-than 30d --dry-run",),
        ),
        Command(
            "host",
            "Serve a browser to other machines and programs.",
            HostOptions,
            "locally",
            ("--listen tcp:127.0.0.1:9222 --profile work", "--listen tcp:0.0.0.0:9222 --takeover-provider tigervnc"),
        ),
        *(Command(it.name, it.summary, it.arguments, "in_engine", (it.example,)) for it in CONTROL_COMMANDS.values()),
        Command("ui takeover", "Open the takeover panel, and wait until it is closed.", UiTakeover, "locally"),
        Command("container install", "Build and start a host in a container.", Container, "locally"),
        Command("container status", "Say whether the container and its host are up.", Container, "locally"),
        Command("container logs", "Show the container's latest output.", Container, "locally"),
        Command("container uninstall", "Remove the container. Its profiles are kept.", Container, "locally"),
        Command("install", "Find a browser, or install one.", Options, "locally"),
        Command(
            "doctor",
            "Try the browser, the daemon and the rest, and say how to mend each.",
            Options,
            "locally",
            ("--output plain",),
        ),
        Command(
            "mcp",
            "Serve a model over MCP, on standard input and output.",
            McpOptions,
            "locally",
            ("", "--profile work --folder ~/shared"),
        ),
        Command(
            "skill install",
            "Teach coding agents to use afhttp.",
            Skill,
            "locally",
            ("", "--agent claude-code --scope workspace"),
        ),
        Command("skill status", "Say which agents have the skill.", Skill, "locally"),
        Command("skill uninstall", "Remove the skill.", Skill, "locally"),
        Command(
            "completion",
            "Print a shell's completion script.",
            Completion,
            "locally",
            ("bash > ~/.local/share/bash-completion/completions/afhttp",),
        ),
    )
}


@cache
def all_commands() -> dict[str, Command]:
    """In the order of `--help`. This loads every stage."""
    names = list(_OWN)
    leading = names[: names.index(next(iter(WITHOUT_A_STAGE)))]
    declared = {name: _in_session(it) for name, it in installed().commands.items()}
    return {name: _OWN[name] for name in leading} | declared | _OWN


def own_command(*words: str) -> Command | None:
    """The command that the words begin with, if it can be told without loading the stages."""
    return _OWN.get(" ".join(words[:2])) or _OWN.get(words[0])


def find_command(*words: str) -> Command | None:
    return own_command(*words) or all_commands().get(" ".join(words[:2])) or all_commands().get(words[0])
