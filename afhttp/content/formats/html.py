"""An HTML response as a tree."""

import re
from dataclasses import dataclass

import turbohtml
from turbohtml import Element, Node

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import Redactor

CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
"""Those that are no white space. A browser draws none, and a terminal obeys some."""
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


def title_text(text: str) -> str:
    return squeeze(CONTROLS.sub("", text))


def shown_base(url: str) -> str:
    """The base URL for links, redacted: a link such as `#top` would repeat any token in the page's query."""
    return Redactor().url(url)


def check_selector(selector: str, flag: str) -> None:
    try:
        Element("p").select(selector)
    except (ValueError, RecursionError) as error:
        raise AfhttpError("invalid_argument", f"{flag} is not a valid CSS selector: {error}") from None


def parse(body: bytes, charset: str | None, url: str) -> Tree:
    # As in a browser, what is in `noscript` is only text, so a tag that is left open there takes nothing with it.
    document = turbohtml.parse(body, encoding=charset, detect_encoding=True, positions=False, scripting=True)
    assert document.root is not None  # The HTML parser always makes one.
    title = document.select_one("title:not(svg *)")
    root = _flattened(document.root) if b"shadowroot" in body.lower() else document.root
    base_url, refresh = document.base_url(shown_base(url)), document.meta_refresh(url)
    base_url = base_url if len(base_url) <= MAX_BASE_CHARS else shown_base(url)[:MAX_BASE_CHARS]
    return Tree(root, title_text(title.text) if title else "", base_url, refresh, document.encoding)


def stops_short(body: bytes) -> bool:
    """Whether a document opens its `body`, never closes it, and ends in the middle of a text or a tag."""
    if body.rstrip().endswith(b">"):
        return False
    lower = body.lower()
    return b"<body" in lower and b"</body" not in lower and b"</html" not in lower


def noscript_content(noscript: Element) -> Element:
    """What a browser without scripts would make of it."""
    body = turbohtml.parse(f"<body>{noscript.text}", positions=False).select_one("body")
    return Element("div", {}, body.children if body else ())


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
