"""Requests and responses as both paths see them, before any redaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Protocol

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.media_types import media_type
from afhttp.protocol.retry_rules import REPEATABLE_METHODS

MAX_REDIRECTS = 20
REDIRECT_STATUSES = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class Request:
    """The main request of a fetch. Its headers and cookies are the policy's to hand out."""

    url: str
    method: str = "GET"
    body: bytes | None = None
    content_type: str | None = None

    @property
    def repeatable(self) -> bool:
        return self.method in REPEATABLE_METHODS


@dataclass(frozen=True)
class Trust:
    insecure: bool = False
    authorities: str = ""
    """PEM text, trusted beside the system's own."""
    bundle: str | None = None
    """The caller's `SSL_CERT_FILE`."""


class Rebuffed(AfhttpError):
    """The server was reached but would not talk. It may treat a browser differently."""


class HopPolicy(Protocol):
    """What both paths ask before every hop."""

    judges_every_address: bool
    """Otherwise only those of documents are judged."""

    def admit(self, url: str) -> None:
        """Raise `request_blocked` unless the scheme and the host are allowed."""

    def admit_page(self, url: str) -> None:
        """Raise `request_blocked` if this is a crawl, and it may not go there."""

    def needs_lookup(self, url: str) -> bool:
        """Whether `admit_address` has anything to check."""

    def admit_address(self, url: str) -> None:
        """Raise `request_blocked` if the host lies in a more private network than the caller named. May block."""

    def admit_peer(self, url: str, peer: str) -> None:
        """Like `admit_address`, for the address that was really reached: a name may answer differently each time."""

    def headers_for(self, url: str) -> Mapping[str, str]: ...

    def scope_cookies(self, url: str, cookie_header: str) -> str:
        """The header less the caller's own cookies, unless `url` is on the origin that the caller named."""


class CookieStore(Protocol):
    def header_for(self, url: str) -> str: ...

    def receive(self, url: str, set_cookie: str) -> None: ...


@dataclass
class Response:
    """The response that a fetch ended on."""

    url: str
    status: int | None
    headers: Mapping[str, str]
    """Names are in lower case; repeated headers are joined by a newline."""
    body: bytes | Path | None = None
    method: str = "GET"
    unfinished: bool = False
    download_name: str | None = None
    """Set when the response is a file to keep and not a page to show."""
    style_sheets: Mapping[str, str] = field(default_factory=dict)
    """The text of the sheets that it links to and that have been read, by address."""
    saved_as: Path | None = None
    """The `body` artifact, if that has been written already."""
    peer: str | None = None
    """The address that it came from, unless a proxy brought it."""

    @property
    def mime_type(self) -> str:
        return mime_type_of(self.headers)

    @property
    def charset(self) -> str | None:
        return _charset_in(self.headers.get("content-type", ""))

    @property
    def size(self) -> int:
        return self.body.stat().st_size if isinstance(self.body, Path) else len(self.body or b"")

    @property
    def is_download(self) -> bool:
        """Whether a browser would save this response instead of showing it."""
        attached = self.headers.get("content-disposition", "").lower().startswith("attachment")
        return (self.status or 200) < 300 and (attached or not media_type(self.mime_type).is_shown)

    def may_be_cut(self, by_browser: bool) -> bool:
        """Whether half a body would have passed for a whole one. Chromium takes half a compressed stream, too."""
        if "content-encoding" in self.headers:
            return by_browser
        return self.status is not None and self.headers.keys().isdisjoint({"content-length", "transfer-encoding"})

    @property
    def attachment_name(self) -> str | None:
        return _parsed("content-disposition", self.headers.get("content-disposition", "")).get_filename()

    def read(self, limit: int | None = None) -> bytes:
        if not isinstance(self.body, Path):
            return (self.body or b"")[:limit]
        with self.body.open("rb") as file:
            return file.read(limit)


def mime_type_of(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").rpartition("\n")[2].partition(";")[0].strip().lower()


def _parsed(name: str, value: str) -> Message:
    message = Message()
    message[name] = value.rpartition("\n")[2]
    return message


@lru_cache(maxsize=32)
def _charset_in(content_type: str) -> str | None:
    return _parsed("content-type", content_type).get_content_charset()


@dataclass(slots=True, eq=False)
class Exchange:
    """One request and what has come of it so far. Times are `time.monotonic()`."""

    request_id: str
    url: str
    method: str
    resource_type: str
    started: float
    request_headers: Mapping[str, str]
    state: Literal["pending", "responded", "finished", "failed"] = "pending"
    ended: float | None = None
    redirect_from: str | None = None
    frame_id: str | None = None
    loader_id: str | None = None
    initiator: dict[str, Any] | None = None
    post_data: str | None = None
    post_data_size: int | None = None
    status: int | None = None
    response_headers: Mapping[str, str] = field(default_factory=dict)
    received_bytes: int = 0
    error_text: str | None = None
    canceled: bool = False

    @property
    def open(self) -> bool:
        return self.state in ("pending", "responded")

    @property
    def mime_type(self) -> str:
        return mime_type_of(self.response_headers)


def is_static(headers: Mapping[str, str]) -> bool:
    """Whether a response says that it is the same for everyone, as a file on a disk or on a CDN does."""
    control, varies = headers.get("cache-control", "").lower(), headers.get("vary", "").lower()
    if "private" in control or "no-store" in control or "cookie" in varies or "set-cookie" in headers:
        return False
    return "last-modified" in headers or "public" in control or "immutable" in control
