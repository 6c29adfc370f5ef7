"""The options and the results of a run over many URLs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from afhttp.protocol import option_types
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event, result_event
from afhttp.protocol.options import CallOptions, Flag, PageOptions
from afhttp.protocol.results import FetchResult


class BatchOptions(PageOptions):
    concurrency: Annotated[int, Field(gt=0, le=256), Flag("Command", "How many at once.", "N")] = 8
    rate_per_site: Annotated[
        float | None,
        Field(ge=0, allow_inf_nan=False),
        Flag("Command", "Starts a second for one site (2; on loopback 0, no limit).", "N"),
    ] = None
    share_state: Annotated[bool, Flag("Command", "Let a site's pages share cookies and local storage.")] = False
    isolate: Annotated[bool, Flag("Command", "Give each URL an empty browser cache too.")] = False
    max_failures: Annotated[
        int | None, Field(ge=0), Flag("Command", "Stop with an error after more than this many.", "N")
    ] = None
    resume: Annotated[bool, Flag("Command", "Do only what the run in --out left undone, or failed.")] = False
    scheduler: Annotated[str | None, Flag("Command", "Run on this Dask cluster.", "ADDRESS", operator_only=True)] = None
    retry: Annotated[
        int, Field(ge=0, le=100), Flag("Transport", "Repeat a GET that failed in a way that may pass.", "N")
    ] = 2

    @staticmethod
    def transport_names() -> set[str]:
        return set(CallOptions.model_fields) - {"headed"}

    def _contradiction(self) -> str | None:
        if self.resume and not self.out:
            return "--resume needs the earlier run's --out"
        if self.isolate and self.share_state:
            return "--isolate cannot be combined with --share-state"
        if (self.isolate or self.scheduler) and self.names_identity({}):
            return "--isolate and --scheduler cannot be combined with a session, a profile, a jar or a host"
        return super()._contradiction()


class CrawlOptions(BatchOptions):
    follow: Annotated[
        option_types.Strings, Flag("Command", "Follow links that match (the URL's own folder).", "GLOB", repeats=True)
    ] = ()
    sitemap: Annotated[bool, Flag("Command", "Take the URLs from the site's sitemap, not from its links.")] = False
    depth: Annotated[int | None, Field(ge=0), Flag("Command", "Go at most this many links from the start.", "N")] = None
    max_pages: Annotated[int, Field(gt=0), Flag("Command", "Stop after this many pages.", "N")] = 100


@dataclass
class BatchItem:
    """One URL's outcome: a `result` or an `error`."""

    index: int
    url: str
    line: int | None = None
    result: FetchResult | None = None
    error: AfhttpError | None = None
    request_id: str | None = None

    @property
    def cause(self) -> str | None:
        """Why the URL failed, or None. In a batch, a bot wall, an error status or a sign-in form is a failure too."""
        if self.result is None:
            return self.error.code if self.error else None
        if self.result.page_kind or (self.result.status or 0) >= 400:
            return self.result.page_kind or f"http_status_{self.result.status}"
        return next((warning.code for warning in self.result.warnings if warning.code == "login_required"), None)

    @property
    def ok(self) -> bool:
        return self.cause is None

    @cached_property
    def payload(self) -> dict[str, Any]:
        """The outcome as JSON, for its progress event and its line of the manifest."""
        if self.error:
            fields = {"code": "fetch_failed", "request_url": self.url, "error": error_event(self.error)["error"]}
        else:
            assert self.result
            fields = result_event(self.result)["result"]
        more = {
            "index": self.index,
            "ok": self.ok,
            "cause": self.cause,
            "line": self.line,
            "request_id": self.request_id,
        }
        return fields | {name: value for name, value in more.items() if value is not None}


class BatchResult(BaseModel):
    """Each `extract` stage adds an `<id>_file` with the rows of every page."""

    model_config = ConfigDict(extra="allow")

    code: Literal["fetch_many"] = "fetch_many"
    total: int
    succeeded: int
    failed: int
    resumed: int | None = None
    by_status: dict[str, int]
    by_cause: dict[str, int]
    by_warning: dict[str, int] | None = None
    """How many of the pages that succeeded have each warning."""
    unused_columns: list[str] | None = None
    """The list's columns that set none of the pipeline's inputs."""
    disallowed_by_robots: int | None = None
    truncated: bool | None = None
    manifest_file: Path

    def added_to(self, error: AfhttpError) -> AfhttpError:
        error.details |= self.model_dump(mode="json", exclude={"code"}, exclude_none=True)
        return error
