"""The options of a call. The CLI flag, the pipeline key and the SDK argument all come from one field here."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from afhttp.protocol import option_types
from afhttp.protocol.declared import Artifact
from afhttp.protocol.errors import AfhttpError

MAX_MS = 86_400_000
BROWSER_OPTIONS = (
    "wait",
    "evaluate_after_wait",
    "viewport",
    "readiness_idle_ms",
    "readiness_stable_ms",
    "capture_ws",
    "capture_sse",
    "headed",
    "tab",
    "takeover",
)
"""Options that only a browser can honour."""

Family = Literal[
    "auto",
    "chromium",
    "chrome",
    "chrome-headless-shell",
    "edge",
    "brave",
    "fingerprint-chromium",
    "lightpanda",
    "camoufox",
]
_LAUNCHING = ("browser", "browser_bin", "browser_args", "headed")
_ELSEWHERE = ("endpoint_url", "cdp", "provider")


@dataclass(frozen=True)
class Flag:
    """How a field appears on the command line."""

    group: str
    help: str
    metavar: str | None = None
    repeats: bool = False
    operator_only: bool = False
    """It names a program, a path or a proxy, or loosens a protection: a pipeline file cannot set it."""
    positional: bool = False
    short: str | None = None


def flag_of(field: FieldInfo) -> Flag:
    return next(item for item in field.metadata if isinstance(item, Flag))


def flag_name(name: str, field: FieldInfo) -> str:
    alias = field.validation_alias
    return "--" + (str(alias.choices[0]) if isinstance(alias, AliasChoices) else name).replace("_", "-")


def repeated(singular: str, plural: str) -> Any:
    """A list that is filled by a flag in the singular. Code may use either name."""
    return Field(default=(), validation_alias=AliasChoices(singular, plural))


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise AfhttpError("invalid_argument", ": ".join(filter(None, first_problem(error)))) from None

    def given(self) -> dict[str, Any]:
        """The options that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if contradiction := self._contradiction():
            raise PydanticCustomError("contradiction", "{cause}", {"cause": contradiction})
        return self

    def _contradiction(self) -> str | None:
        return None


def cause_of(problem: ErrorDetails) -> str:
    cause = "there is no such option" if problem["type"] == "extra_forbidden" else problem["msg"]
    return cause.removeprefix("Value error, ").replace("Input should be", "expected")


def first_problem(error: ValidationError) -> tuple[str, str]:
    """The field (empty when fields contradict each other) and the cause."""
    problem = error.errors()[0]
    return str(problem["loc"][0]) if problem["loc"] else "", cause_of(problem)


def spelled(name: str) -> str:
    return "--" + name.removesuffix("s" if name == "browser_args" else "").replace("_", "-")


BrowserFamily = Annotated[
    Family, Flag("Browser", f"Which to launch: {', '.join(get_args(Family))}.", "NAME", operator_only=True)
]
BrowserBin = Annotated[str | None, Flag("Browser", "The browser to launch.", "PATH", operator_only=True)]
EndpointUrl = Annotated[str | None, Flag("Browser", "Use an `afhttp host`, and its logins.", "URL", operator_only=True)]
TokenSecret = Annotated[
    str | None,
    Field(min_length=1),
    Flag("Browser", "The host's token.", "VALUE|env:NAME|file:PATH", operator_only=True),
]
RunningBrowser = Annotated[
    str | None, Flag("Browser", "Use a browser that is running, and its logins.", "PORT|URL", operator_only=True)
]


class CallOptions(Options):
    """What a fetch and a session command both take: whose call it is, and how it reaches the web."""

    timeout_ms: Annotated[int, Field(gt=0, le=MAX_MS), Flag("Call", "One deadline for the whole call.", "MS")] = 30_000
    out: Annotated[
        Path | None, Flag("Call", "Write to DIR/<request_id>/ (a temporary folder).", "DIR", operator_only=True)
    ] = None

    session: Annotated[
        option_types.Name | None, Flag("Identity", "A live session, with its own daemon.", "NAME", operator_only=True)
    ] = None
    session_name: Annotated[
        option_types.Name | None,
        Flag("Identity", "Keep cookies and web storage on disk by this name.", "NAME", operator_only=True),
    ] = None
    profile: Annotated[
        str | None,
        Flag("Identity", "A whole browser profile on disk: the way to stay signed in.", "NAME", operator_only=True),
    ] = None
    cookie_jar: Annotated[Path | None, Flag("Identity", "Keep cookies in this file.", "FILE", operator_only=True)] = (
        None
    )
    no_cookie_jar: Annotated[bool, Flag("Identity", "Ignore AFHTTP_COOKIE_JAR.", operator_only=True)] = False

    user_agent: Annotated[
        option_types.HeaderValue | None, Flag("Transport", "The User-Agent on both paths.", "TEXT")
    ] = None
    proxy_url: Annotated[
        str | None, Flag("Transport", "An http, https or socks5 proxy for page traffic.", "URL", operator_only=True)
    ] = None
    ca_cert: Annotated[
        Path | None, Flag("Transport", "Also trust the authorities in this PEM file.", "FILE", operator_only=True)
    ] = None
    tls_insecure: Annotated[bool, Flag("Transport", "Accept any certificate.", operator_only=True)] = False
    max_response_bytes: Annotated[
        int, Field(gt=0), Flag("Transport", "Refuse a larger response, counted after decompression.", "N")
    ] = 1 << 30
    retry: Annotated[
        int, Field(ge=0, le=100), Flag("Transport", "Repeat a GET or HEAD that failed in a way that may pass.", "N")
    ] = 0
    backoff_ms: Annotated[
        int, Field(ge=0, le=MAX_MS), Flag("Transport", "The pause before the first retry; it doubles.", "MS")
    ] = 250
    allowed_domains: Annotated[
        option_types.Domains | None,
        Flag("Transport", "Refuse requests to any other host.", "A,*.B", operator_only=True),
    ] = None
    refuse_addresses: Annotated[
        Literal["link-local", "private"] | None,
        Flag(
            "Transport",
            "Refuse these even when named; private spares loopback.",
            "link-local|private",
            operator_only=True,
        ),
    ] = None
    allow_file_access: Annotated[bool, Flag("Transport", "Open a file: or data: URL.", operator_only=True)] = False

    browser: BrowserFamily = "auto"
    browser_bin: BrowserBin = None
    browser_args: Annotated[
        option_types.Strings, Flag("Browser", "An argument for the browser.", "ARG", repeats=True, operator_only=True)
    ] = repeated("browser_arg", "browser_args")

    headed: Annotated[bool, Flag("Browser", "Show the browser's window.", operator_only=True)] = False
    endpoint_url: EndpointUrl = None
    token_secret: TokenSecret = None
    cdp: RunningBrowser = None
    provider: Annotated[
        Literal["browserbase", "browseruse", "kernel"] | None,
        Flag("Browser", "Rent a cloud browser.", "browserbase|browseruse|kernel", operator_only=True),
    ] = None

    def source(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        """The option that puts the browser elsewhere, and its value. Any flag that chooses one beats the variables."""
        if name := next((name for name in _ELSEWHERE if getattr(self, name) is not None), None):
            return name, getattr(self, name)
        if self._launching():
            return None
        variables = ((name, env.get(f"AFHTTP_{name.upper()}")) for name in ("endpoint_url", "provider"))
        return next(((name, value) for name, value in variables if value), None)

    def _launching(self) -> list[str]:
        return [
            name
            for name in _LAUNCHING
            if name in self.model_fields_set and getattr(self, name) not in ("auto", None, (), False)
        ]

    def unhonoured_by(self, source: str) -> str | None:
        """Why these options cannot go with a browser that is elsewhere."""
        impossible = []
        if getattr(self, "render", None) != "none":
            impossible += ["proxy_url", "ca_cert"]
        if source != "endpoint_url":
            impossible.append("profile")
        if source != "provider":
            impossible += ["session_name", "cookie_jar"]
        clash = [*self._launching(), *(name for name in impossible if getattr(self, name) is not None)]
        return f"{spelled(clash[0])} cannot be combined with {spelled(source)}" if clash else None

    def names_identity(self, env: Mapping[str, str]) -> bool:
        jar = self.cookie_jar or (not self.no_cookie_jar and env.get("AFHTTP_COOKIE_JAR"))
        named = self.session or env.get("AFHTTP_SESSION") or self.session_name or self.profile is not None or jar
        return bool(named or ((source := self.source(env)) and source[0] != "provider"))

    def _contradiction(self) -> str | None:
        if self.ca_cert and self.tls_insecure:
            return "--ca-cert cannot be combined with --tls-insecure"
        if self.cookie_jar and self.no_cookie_jar:
            return "--cookie-jar cannot be combined with --no-cookie-jar"
        if sum(store is not None for store in (self.session_name, self.profile, self.cookie_jar)) > 1:
            return "only one of --session-name, --profile and --cookie-jar can be given"
        if sources := [name for name in _ELSEWHERE if getattr(self, name) is not None]:
            return (
                f"{spelled(sources[0])} cannot be combined with {spelled(sources[1])}"
                if sources[1:]
                else self.unhonoured_by(sources[0])
            )
        return None


class SessionOptions(CallOptions):
    timeout_ms: Annotated[int, Field(gt=0, le=MAX_MS), Flag("Call", "One deadline for the whole call.", "MS")] = 25_000
    max_output: Annotated[
        int, Field(gt=0), Flag("Call", "Cut inline text here; the whole of it then goes to a file.", "CHARS")
    ] = 40_000


class McpOptions(CallOptions):
    folders: Annotated[
        option_types.Strings,
        Flag("Command", "A folder whose files a model may upload, or run as pipelines.", "DIR", repeats=True),
    ] = repeated("folder", "folders")
    allow_private_addresses: Annotated[
        bool, Flag("Command", "Also reach private networks. Link-local stays refused.")
    ] = False
    max_output: Annotated[int, Field(ge=100), Flag("Call", "Cut each reply here.", "CHARS")] = 20_000


class PageOptions(CallOptions):
    """The options of a fetch, less its URL."""

    render: Annotated[
        Literal["none", "auto", "always"],
        Flag("Render", "Whether to use the browser; auto does when the page needs one.", "none|auto|always"),
    ] = "auto"
    wait: Annotated[
        option_types.WaitValue,
        Flag("Render", "When to capture: auto, load, idle, selector:CSS, selector-visible:CSS or ms:N.", "MODE"),
    ] = option_types.Wait()
    evaluate_after_wait: Annotated[
        option_types.Strings, Flag("Render", "Run a script in the page before the capture.", "JS", repeats=True)
    ] = ()
    viewport: Annotated[option_types.ViewportValue, Flag("Render", "Window size in CSS pixels (1280x720).", "WxH")] = (
        option_types.Viewport()
    )

    readiness_idle_ms: Annotated[
        int, Field(ge=0, le=MAX_MS), Flag("Readiness", "Also insist on this long without network activity.", "MS")
    ] = 0
    readiness_stable_ms: Annotated[
        int, Field(ge=0, le=MAX_MS), Flag("Readiness", "Also insist on this long without a change of text.", "MS")
    ] = 0
    readiness_min_text_bytes: Annotated[
        int, Field(ge=0), Flag("Readiness", "A page with less text than this counts as unfinished.", "N")
    ] = 32

    want: Annotated[
        option_types.Artifacts | None,
        Field(min_length=1),
        Flag(
            "Artifacts",
            f"What to write: {', '.join(get_args(Artifact))}.",
            "A,B",
        ),
    ] = None
    selector: Annotated[str | None, Flag("Artifacts", "Narrow the content to the parts that match.", "CSS")] = None
    main: Annotated[bool, Flag("Artifacts", "Narrow the content to the article.")] = False
    no_links: Annotated[bool, Flag("Artifacts", "Leave out addresses and menus, for about half the tokens.")] = False
    expect: Annotated[str | None, Flag("Artifacts", "Fail unless the final page has a match.", "CSS")] = None
    pipeline: Annotated[
        option_types.PathText | None,
        Flag("Artifacts", "Run a built-in pipeline or a YAML file.", "NAME|FILE", operator_only=True),
    ] = None
    inputs: Annotated[
        option_types.Assignments, Flag("Artifacts", "Set a pipeline input.", "K=V", repeats=True, operator_only=True)
    ] = repeated("set", "inputs")
    secret_inputs: Annotated[
        option_types.SecretAssignments,
        Flag("Artifacts", "Set an input from env:NAME or file:PATH.", "K=REF", repeats=True, operator_only=True),
    ] = repeated("set_secret", "secret_inputs")

    method: Annotated[option_types.Method | None, Flag("Request", "GET, or POST when there is a body.", "METHOD")] = (
        None
    )
    data: Annotated[bytes | None, Flag("Request", "The request body; @- reads standard input.", "STRING|@FILE")] = None
    form: Annotated[
        option_types.Assignments, Flag("Request", "A field of a URL-encoded body.", "K=V", repeats=True)
    ] = ()
    headers: Annotated[
        option_types.Headers, Flag("Request", "A header for the URL's origin only.", "K:V", repeats=True)
    ] = repeated("header", "headers")
    secret_headers: Annotated[
        option_types.SecretHeaders,
        Flag("Request", "A header from env:NAME or file:PATH.", "K:REF", repeats=True, operator_only=True),
    ] = repeated("header_secret", "secret_headers")
    cookies: Annotated[
        option_types.Cookies, Flag("Request", "A cookie for the URL's origin only.", "K=V", repeats=True)
    ] = repeated("cookie", "cookies")

    network_bodies: Annotated[
        Literal["off", "xhr", "all"] | None,
        Flag("Network log", "Which response bodies to keep (xhr under --wait auto, else off).", "off|xhr|all"),
    ] = None
    network_body_max_bytes: Annotated[int, Field(gt=0), Flag("Network log", "Cut each kept body here.", "N")] = 10 << 20
    no_network_redact: Annotated[
        bool, Flag("Network log", "Leave credentials in the network log.", operator_only=True)
    ] = False
    capture_ws: Annotated[bool, Flag("Network log", "Keep WebSocket frames.")] = False
    capture_sse: Annotated[bool, Flag("Network log", "Keep server-sent events.")] = False

    @property
    def browser_options(self) -> list[str]:
        """The options that were given and need a browser."""
        return [name for name in BROWSER_OPTIONS if name in self.model_fields_set and getattr(self, name)]

    def _contradiction(self) -> str | None:
        if self.data is not None and self.form:
            return "--data cannot be combined with --form"
        if (self.data is not None or self.form) and self.method in ("GET", "HEAD"):
            return "a GET or HEAD request cannot have --data or --form"
        if self.selector is not None and self.main:
            return "--selector cannot be combined with --main"
        if self.render == "none" and self.browser_options:
            return f"--render none cannot be combined with {spelled(self.browser_options[0])}"
        if (self.inputs or self.secret_inputs) and not self.pipeline:
            return "--set and --set-secret need --pipeline"
        return super()._contradiction()


class FetchOptions(PageOptions):
    url: Annotated[str, Flag("", "With no scheme it gets https://, or http:// on loopback.", "URL", positional=True)]
    tab: Annotated[
        str | None,
        Field(min_length=1),
        Flag("Identity", "Load it in this open tab, which stays open.", "new|ID", operator_only=True),
    ] = None
    takeover: Annotated[
        bool, Flag("Identity", "If the page needs a person, keep its tab and give a URL for one.", operator_only=True)
    ] = False

    @property
    def named_tab(self) -> str | None:
        return None if self.tab == "new" else self.tab
