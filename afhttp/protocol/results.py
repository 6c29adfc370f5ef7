"""What a command answers with."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

from pydantic import BaseModel, ConfigDict, Field

from afhttp.protocol.content import PageKind

if TYPE_CHECKING:
    from afhttp.protocol.declared import WarningCode
else:
    WarningCode = str  # Someone else's stage may warn with a code of its own.


class FetchWarning(BaseModel):
    artifact: str
    code: WarningCode
    detail: str
    request_id: str | None = None


class StageTiming(BaseModel):
    name: str
    status: Literal["ok", "error", "timeout", "started"]
    duration_ms: int
    started: float = Field(default=0, exclude=True, repr=False)


class CommandTrace(BaseModel):
    duration_ms: int
    stages: list[StageTiming]


class ReadinessTrace(BaseModel):
    """The reasoning behind `--wait auto`."""

    page_state: str
    waited_for: list[str]
    ignored: list[str]


class Trace(BaseModel):
    render_decision: Literal["http_only", "browser"] = "http_only"
    render_mode: str
    render_used: bool = False
    escalation_reason: str | None = None
    escalation_detail: str | None = None
    main_request_observed: bool = False
    current_stage: str = "complete"
    duration_ms: int = 0
    timeout_ms: int
    queued_ms: int | None = None
    attempts: int | None = None
    navigation_duration_ms: int | None = None
    wait_mode: str | None = None
    wait_satisfied_by: str | None = None
    network_quiet: bool | None = None
    dom_stable: bool | None = None
    text_stable: bool | None = None
    capture_reason: str | None = None
    readiness: ReadinessTrace | None = None
    recaptures: int | None = None
    hidden_text_chars: int | None = None
    cookie_jar_file: Path | None = None
    sensitive_capture: list[str] | None = None
    stages: list[StageTiming] = []

    def brief(self) -> CommandTrace:
        return CommandTrace(duration_ms=self.duration_ms, stages=self.stages)


class NextAction(BaseModel):
    kind: Literal["human_takeover"] = "human_takeover"
    takeover_url_secret: str
    takeover_url_expires_at_rfc3339: str
    takeover_url_ttl_s: int
    takeover_url_scope: Literal["takeover"] = "takeover"
    recommended_command: str


class FetchResult(BaseModel):
    """A finished fetch. A pipeline's own stages add one `<id>_file` field each."""

    model_config = ConfigDict(extra="allow")

    code: Literal["fetch"] = "fetch"
    request_id: str
    request_url: str
    status: int | None = None
    final_url: str
    title: str | None = None
    page_kind: PageKind | None = None
    tab_id: str | None = None
    content_type: str | None = None
    retry_after_s: int | None = None
    content_file: Path | None = None
    content_json_file: Path | None = None
    text_file: Path | None = None
    body_file: Path | None = None
    rendered_html_file: Path | None = None
    screenshot_file: Path | None = None
    screenshot_width_px: int | None = None
    screenshot_height_px: int | None = None
    network_file: Path | None = None
    console_file: Path | None = None
    observation_file: Path | None = None
    storage_file: Path | None = None
    download_file: Path | None = None
    download_bytes: int | None = None
    download_filename: str | None = None
    download_url: str | None = None
    download_state: Literal["completed", "in_progress"] | None = None
    warnings: list[FetchWarning] = []
    next_action: NextAction | None = None
    trace: Trace

    @property
    def content(self) -> str:
        """The text of `content.md`."""
        if self.content_file is None:
            raise AttributeError("this fetch wrote no content artifact")
        return self.content_file.read_text(encoding="utf-8")


class CommandResult(BaseModel):
    """A session command's answer. `code` is the command's name; docs/sessions.md lists the other fields."""

    model_config = ConfigDict(extra="allow")

    code: str
    warnings: list[FetchWarning] = []
    trace: CommandTrace | None = None

    optional_fields: ClassVar[frozenset[str]] = frozenset()
    """Those of a subclass that read as None when they are absent."""

    @classmethod
    def of(cls, result: "CommandResult") -> Self:
        return cast(Self, cls.model_construct(**dict(result)))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in self.optional_fields:
                return self.model_extra.get(name)
            return super().__getattr__(name)


class UntypedResult(CommandResult):
    """The result of a command that is run by its name. A type checker allows it any field."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class SessionResult(BaseModel):
    code: Literal["session"] = "session"
    session: str
    running: bool
    pid: int | None = None
    version: str | None = None
    socket_file: Path | None = None
    uptime_s: int | None = None
    browser_pids: list[int] | None = None
    tabs: int | None = None
    profiles: list[str] | None = None


class CloseResult(BaseModel):
    code: Literal["close"] = "close"
    session: str
    closed: bool


class InstallResult(BaseModel):
    code: Literal["install"] = "install"
    browser_bin: Path
    version: str
    source: Literal["existing", "system_package", "chrome_for_testing"]
