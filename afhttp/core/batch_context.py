"""What a batch adds to each of its fetches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from afhttp.identity.identity import Identity
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.artifact_folder import is_request_id
from afhttp.runtime.asset_cache import AssetCache


@dataclass(frozen=True)
class BatchContext:
    identity: Identity | None = None
    """Whose cookies to use, if the options name nobody's."""
    request_id: str | None = None
    robots: Mapping[str, str] | None = None
    """For a crawl: the text of each `robots.txt` that has been read, by origin."""
    assets: AssetCache | None = None
    with_links: bool = False
    has_manifest: bool = False
    """The batch's manifest records a plain HTTP fetch in full, so that needs no `.result.json`."""
    crowded: bool = False
    """Other pages are waiting for the loop, in a run long enough to repay starting more processes."""

    def for_a_daemon(self) -> dict[str, Any]:
        return {"with_links": self.with_links, "request_id": self.request_id, "robots": self.robots}

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> "BatchContext":
        request_id, robots = message.get("request_id"), message.get("robots")
        if not (request_id is None or is_request_id(str(request_id))) or not isinstance(robots, dict | None):
            raise AfhttpError("invalid_argument", "request_id is twelve hex digits, and robots an object")
        return cls(with_links=bool(message.get("with_links")), request_id=request_id and str(request_id), robots=robots)


NO_BATCH = BatchContext()
