"""`robots.txt` (RFC 9309), as a crawl and the request policy both read it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError

if TYPE_CHECKING:
    from protego import Protego

AGENT = "afhttp"
MAX_BYTES = 500 << 10
"""As much as the RFC asks a crawler to read."""
UNREAD = "robots_unread"
"""The detail of a refusal that names an origin whose file must be read first."""
FORBIDDEN = "robots_forbids"


@lru_cache(maxsize=64)
def parsed(text: str) -> "Protego":
    from protego import Protego

    return Protego.parse(text)


def origin_of(url: str) -> str:
    return urls.origin_text(urls.without_userinfo(url))


def admit(texts: Mapping[str, str], url: str) -> None:
    """Raise `request_blocked` unless the file of the URL's origin is among `texts`, and allows the URL."""
    if (origin := origin_of(url)) not in texts:
        error = AfhttpError("request_blocked", f"the robots.txt of {origin} has not been read")
        error.details[UNREAD] = origin
        raise error
    if not parsed(texts[origin]).can_fetch(urls.without_userinfo(url), AGENT):
        error = AfhttpError("request_blocked", f"robots.txt forbids crawling {url[:300]}", "Fetch the page by itself.")
        error.details[FORBIDDEN] = True
        raise error
