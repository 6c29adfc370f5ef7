"""The URLs in a sitemap or a sitemap index."""

import io
import re
import zlib
from dataclasses import dataclass, field
from xml.etree import ElementTree

MAX_BYTES = 50 << 20

_BARE_AMPERSAND = re.compile(rb"&(?!#?\w{1,10};)")


@dataclass
class Sitemap:
    locations: list[str] = field(default_factory=list)
    is_index: bool = False
    is_whole: bool = True


def read_sitemap(body: bytes) -> Sitemap:
    """Parse a sitemap, which may be gzipped. One that is cut off or malformed gives the URLs before the fault."""
    try:
        body = zlib.decompressobj(31).decompress(body, MAX_BYTES) if body.startswith(b"\x1f\x8b") else body
    except zlib.error:
        return Sitemap(is_whole=False)
    sitemap = _parse(body := body.lstrip())
    # Generators often forget to escape the ampersands of a query.
    return sitemap if sitemap.is_whole or b"<![CDATA[" in body else _parse(_BARE_AMPERSAND.sub(b"&amp;", body))


def _parse(body: bytes) -> Sitemap:
    sitemap, wanted = Sitemap(), None
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(body), ("start", "end")):
            if wanted is None:  # Only the root's own namespace counts: a picture has a `loc` too.
                namespace, brace, name = element.tag.rpartition("}")
                sitemap.is_index, wanted = name == "sitemapindex", f"{namespace}{brace}loc"
            elif event == "end":
                if element.tag == wanted and (location := (element.text or "").strip()):
                    sitemap.locations.append(location)
                element.clear()
    except (ElementTree.ParseError, ValueError, LookupError):  # The last two for an encoding that expat lacks.
        sitemap.is_whole = False
    return sitemap
