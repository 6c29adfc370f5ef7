"""The JSON artifacts that describe a page's traffic, console, storage and elements."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel
from typing_extensions import TypedDict


class Timing(TypedDict):
    start_monotonic_ms: int
    end_monotonic_ms: NotRequired[int]


class Failure(TypedDict):
    error_text: str
    canceled: bool


class NetworkEntry(BaseModel):
    request_id: str
    state: Literal["pending", "responded", "finished", "failed"]
    redirect_from_request_id: str | None = None
    frame_id: str | None = None
    loader_id: str | None = None
    resource_type: str
    initiator: dict[str, Any] | None = None
    request_url: str
    method: str
    status: int | None = None
    mime_type: str | None = None
    request_headers: dict[str, str]
    response_headers: dict[str, str] | None = None
    request_post_data_present: bool
    request_post_data_size_bytes: int | None = None
    timing: Timing
    failure: Failure | None = None
    body_file: str | None = None
    request_body_file: str | None = None
    websocket_frames_file: str | None = None
    sse_events_file: str | None = None
    hints: dict[str, Any] | None = None


class NetworkSummary(BaseModel):
    requests_total: int
    responses_total: int
    finished_total: int
    failed_total: int
    incomplete_total: int
    inflight_total_at_capture: int
    pending_by_resource_type: dict[str, int]
    captured_body_files: int
    redacted: bool
    dropped_total: int | None = None


class NetworkArtifact(BaseModel):
    schema_version: Literal[2] = 2
    main_request_id: str | None = None
    entries: list[NetworkEntry]
    summary: NetworkSummary


class ConsoleEvent(BaseModel):
    timestamp_epoch_ms: int
    level: str
    text: str
    source_url: str | None = None
    line_number: int | None = None


class ConsoleArtifact(BaseModel):
    schema_version: Literal[2] = 2
    events: list[ConsoleEvent]
    dropped_total: int | None = None


class StorageArtifact(BaseModel):
    schema_version: Literal[1] = 1
    page_url: str
    local_storage: dict[str, str]
    session_storage: dict[str, str]
    indexed_db_names: list[str]


class Box(TypedDict):
    x: int
    y: int
    width: int
    height: int


class ObservedNode(BaseModel):
    ref: str
    frame_id: str
    role: str
    name: str | None = None
    text: str | None = None
    visible: bool
    enabled: bool
    bbox: Box | None = None
    actions: list[str]
    href: str | None = None
    src: str | None = None
    frame_ref: str | None = None
    level: int | None = None
    checked: bool | Literal["mixed"] | None = None
    expanded: bool | None = None
    selected: bool | None = None
    options: list[str] | None = None
    options_total: int | None = None
    value_redacted: bool | None = None
    selector_hint: str | None = None
    selector_hint_unique: bool | None = None


class ObservedViewport(TypedDict):
    width: int
    height: int
    device_scale_factor: float


class ObservedFrame(TypedDict):
    frame_id: str
    frame_url: str


class ObservedForm(TypedDict):
    ref: str
    action: str
    field_refs: list[str]


class Truncation(TypedDict):
    reason: str
    node_limit: int
    scan_limit: int


class ObservationArtifact(BaseModel):
    schema_version: Literal[2] = 2
    page_url: str
    title: str
    viewport: ObservedViewport
    frames: list[ObservedFrame]
    nodes: list[ObservedNode]
    forms: list[ObservedForm]
    focused_ref: str | None = None
    truncated: Truncation | None = None
