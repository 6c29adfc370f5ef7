"""The options of `afhttp host`, and of the commands that ask a host or else the session's daemon."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import orjson
from pydantic import BeforeValidator, Field

from afhttp.protocol import option_types, urls
from afhttp.protocol.options import (
    MAX_MS,
    BrowserBin,
    BrowserFamily,
    CallOptions,
    EndpointUrl,
    Flag,
    Options,
    RunningBrowser,
    TokenSecret,
    repeated,
)

HANDOFF_TTL_S = 900
Ttl = Annotated[int, Field(ge=60, le=3600)]


class Listen(NamedTuple):
    host: str = ""
    port: int = 0
    path: str = ""


def _listen(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.startswith("unix:") and value[5:]:
        return Listen(path=value[5:])
    if (match := re.fullmatch(r"tcp:\[?([\w.:-]+)\]?:([0-9]{1,5})", value)) and int(match[2]) < 65_536:
        return Listen(match[1], int(match[2]))
    raise ValueError("expected tcp:HOST:PORT or unix:PATH")


def _host_flag(help_: str, metavar: str | None = None, **more: Any) -> Flag:
    return Flag("Command", help_, metavar, operator_only=True, **more)


class HostOptions(Options):
    listen: Annotated[
        Listen, BeforeValidator(_listen), _host_flag("Port 0 takes a free one.", "tcp:HOST:PORT|unix:PATH")
    ]
    token_secret: TokenSecret = None
    no_auth: Annotated[bool, _host_flag("Ask for no token; on loopback only.")] = False
    profile: Annotated[str, _host_flag("Keep logins in this profile; - keeps none.", "NAME|-")] = "-"
    display: Annotated[
        Literal["headless", "headful"] | None, _host_flag("Whether the browser has a window.", "headless|headful")
    ] = None
    takeover_provider: Annotated[
        Literal["off", "screencast", "tigervnc", "kasmvnc"] | None,
        _host_flag("How a person sees the browser (screencast).", "off|screencast|tigervnc|kasmvnc"),
    ] = None
    takeover_quality_percent: Annotated[int, Field(ge=0, le=100), _host_flag("The picture's quality.", "N")] = 80
    no_health: Annotated[bool, _host_flag("Serve neither /health nor /capabilities.")] = False
    health_public: Annotated[
        Literal["off", "minimal"], _host_flag("Whether /health gives its status with no token.", "off|minimal")
    ] = "off"
    recent_requests_cap: Annotated[
        int, Field(ge=0, le=100_000), _host_flag("How many of the browser's requests /recent-requests keeps.", "N")
    ] = 0
    browser: BrowserFamily = "auto"
    browser_bin: BrowserBin = None
    browser_args: Annotated[
        option_types.Strings, Flag("Browser", "An argument for the browser.", "ARG", repeats=True)
    ] = repeated("browser_arg", "browser_args")
    engine_env: Annotated[
        option_types.Assignments, Flag("Browser", "A variable for the browser.", "K=V", repeats=True)
    ] = ()
    proxy_url: Annotated[str | None, Flag("Browser", "A proxy for the browser's traffic.", "URL")] = None

    @property
    def has_own_display(self) -> bool:
        return self.takeover_provider in ("tigervnc", "kasmvnc")

    def _contradiction(self) -> str | None:
        if self.no_auth and self.token_secret:
            return "--no-auth cannot be combined with --token-secret"
        if self.no_auth and self.listen.host and not urls.is_loopback(self.listen.host):
            return "--no-auth is for a loopback address only"
        if self.no_health and self.health_public != "off":
            return "--no-health cannot be combined with --health-public"
        if self.has_own_display and (self.display == "headless" or self.browser == "chrome-headless-shell"):
            return "a real display needs a browser with a window"
        if any(arg.startswith("--remote-debugging-") for arg in self.browser_args):
            return "the browser's own debugging port stays closed; clients use the host's /cdp"
        return None


class Control(Options):
    """Which browser a command is about."""

    timeout_ms: Annotated[int, Field(gt=0, le=MAX_MS), Flag("Call", "One deadline for the whole call.", "MS")] = 30_000
    session: Annotated[
        option_types.Name | None, Flag("Identity", "With no host, this session's daemon (default).", "NAME")
    ] = None
    endpoint_url: EndpointUrl = None
    token_secret: TokenSecret = None
    cdp: RunningBrowser = None

    def as_call(self) -> CallOptions:
        return CallOptions.parse({name: value for name, value in self.given().items() if name in Control.model_fields})

    def _contradiction(self) -> str | None:
        places = [self.session, self.endpoint_url, self.cdp]
        return "only one of --session, --endpoint-url and --cdp can be given" if places.count(None) < 2 else None


class OnTab(Control):
    tab: Annotated[str, Field(min_length=1), Flag("Command", "From `tabs list`, or a fetch's tab_id.", "ID")]


def _json_object(value: object) -> object:
    try:
        return orjson.loads(value) if isinstance(value, str) and not value.startswith("@") else value
    except orjson.JSONDecodeError:
        raise ValueError("expected a JSON object") from None


class Cdp(OnTab):
    method: Annotated[
        str, Field(pattern=r"^\w+\.\w+$"), Flag("", "Such as Runtime.evaluate.", "METHOD", positional=True)
    ]
    params: Annotated[
        dict[str, Any] | Annotated[str, Field(pattern="^@.")],
        BeforeValidator(_json_object),
        Flag("Command", "Its parameters; @- reads standard input.", "JSON|@FILE"),
    ] = Field(default={})
    wait_event: Annotated[
        str | None,
        Field(pattern=r"^\w+\.\w+(:[0-9]{1,8}(ms|s)?)?$"),
        Flag("Command", "Then wait for this, such as Page.loadEventFired:5s.", "EVENT:TIMEOUT"),
    ] = None


class UploadToTab(OnTab):
    selector: Annotated[str, Flag("Command", "The file input, or its button.", "CSS")]
    file: Annotated[Path, Flag("Command", "A file on this machine.", "PATH")]


class Panel(Control):
    tab: Annotated[str | None, Flag("Command", "The tab to show first.", "ID")] = None
    ttl_s: Annotated[Ttl, Flag("Command", "How long the URL works, from 60 to 3600.", "S")] = HANDOFF_TTL_S


@dataclass(frozen=True)
class ControlCommand:
    name: str
    summary: str
    arguments: type[Control]
    example: str


CONTROL_COMMANDS = {
    command.name: command
    for command in (
        ControlCommand("health", "Say whether the browser is up.", Control, "--endpoint-url ws://127.0.0.1:9222"),
        ControlCommand("capabilities", "Say what the browser supports.", Control, "--endpoint-url ws://127.0.0.1:9222"),
        ControlCommand("tabs list", "List the browser's tabs.", Control, "--endpoint-url ws://127.0.0.1:9222"),
        ControlCommand("tabs close", "Close one of the browser's tabs.", OnTab, "--tab ID"),
        ControlCommand(
            "cdp",
            "Send one DevTools command to a tab.",
            Cdp,
            """Runtime.evaluate --tab ID --params '{"expression": "6*7"}'""",
        ),
        ControlCommand(
            "upload --tab", "Give a file to an input in any tab.", UploadToTab, "ID --selector '#cv' --file cv.pdf"
        ),
        ControlCommand("panel", "Get a URL at which a person can use the browser.", Panel, ""),
    )
}
