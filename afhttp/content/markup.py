"""An HTML response as a tree."""

from dataclasses import dataclass

import turbohtml
from turbohtml import Element, Node

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import Redactor

HEADINGS = "h1, h2, h3, h4, h5, h6"
MAX_BASE_CHARS = 8192
"""Every link repeats it."""


@dataclass
class Tree:
    root: Element
    title: str
    base_url: str
    refresh: tuple[float, str] | None = None
    encoding: str | None = None
    laid_out: bool = False
    """A browser's layout is written on it as marks."""


def squeeze(text: str) -> str:
    return " ".join(text.split())


def shown_base(url: str) -> str:
    """A link such as `#top` takes on the page's own query, and with it any token there."""
    return Redactor().url(url)


def check_selector(selector: str, flag: str) -> None:
    try:
        Element("p").select(selector)
    except (ValueError, RecursionError) as error:
        raise AfhttpError("invalid_argument", f"{flag} is not a valid CSS selector: {error}") from None


def parse(body: bytes, charset: str | None, url: str) -> Tree:
    document = turbohtml.parse(body, encoding=charset, detect_encoding=True, positions=False)
    assert document.root is not None  # The HTML parser always makes one.
    title = document.select_one("title:not(svg *)")
    root = _flattened(document.root) if b"shadowroot" in body.lower() else document.root
    base_url, refresh = document.base_url(shown_base(url)), document.meta_refresh(url)
    base_url = base_url if len(base_url) <= MAX_BASE_CHARS else shown_base(url)[:MAX_BASE_CHARS]
    return Tree(root, squeeze(title.text) if title else "", base_url, refresh, document.encoding)


def _flattened(source: Element) -> Element:
    """A copy in which declarative shadow roots and slots are composed as a browser would show them."""
    root = Element(source.tag, dict(source.attrs))
    pending: list[tuple[Node, Element]] = [(source, root)]
    while pending:
        original, copy = pending.pop()
        for child in original.flattened_children:
            if isinstance(child, Element):
                copy.append(twin := Element(child.tag, dict(child.attrs)))
                pending.append((child, twin))
            elif isinstance(child, turbohtml.Text):
                copy.append(turbohtml.Text(child.data))
    return root
