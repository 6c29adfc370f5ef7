"""A tidy tree as Markdown, as plain text and as the structure of `content.json`."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import lru_cache

from turbohtml import Element, Markdown, PlainText, Text

from afhttp.content.clean.tidy import label_of
from afhttp.content.detect.patterns import PATTERNS
from afhttp.content.formats.html import HEADINGS, squeeze
from afhttp.protocol.content import ContentAction, ContentItem, ContentLink, ContentSection, ContentTable, ShortLink
from afhttp.protocol.urls import site_of

_MARKDOWN = Markdown(tables=Markdown.Tables(header="detect"))
_TEXT = PlainText(layout="strict", bullet="")
# An underscore inside a word is no emphasis in GFM, and an escaped one breaks a search for `snake_case`.
# Other escapes are matched to be stepped over. The class comes first so that `re` can skip to it.
_ESCAPE_OR_TICKS = re.compile(r"[\\`](?:(?<=[^\W_]\\)(_)(?=[^\W_])|(?<=\\).|(?<=`)`*+)")
_TICKS = re.compile("`+")
_HEADING_MARK = "\ufdd0"
_HOST = re.compile(r"[a-z]+://(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]*)")
_ACTIONS = (
    "button, summary, select, textarea, input, [role=button], [role=tab], [role=menuitem], [role=switch], "
    "a[href^='javascript:'], a[href='#']"
)
_ITEMS = f":is(li, article, [role=listitem], [role=article]):has({HEADINGS}, a[href]), div:has(> :is(h2, h3, h4, h5))"


@dataclass
class Structure:
    sections: list[ContentSection] = field(default_factory=list)
    items: list[ContentItem] = field(default_factory=list)
    tables: list[ContentTable] = field(default_factory=list)
    links: list[ContentLink] = field(default_factory=list)


def to_markdown(root: Element) -> str:
    markdown = root.to_markdown(_MARKDOWN)
    return _without_needless_escapes(markdown) if "\\_" in markdown else markdown


def _without_needless_escapes(markdown: str) -> str:
    """Unescape the underscores inside words, except in code spans and blocks."""
    runs: dict[int, deque[int]] = defaultdict(deque)
    for run in _TICKS.finditer(markdown):
        runs[len(run[0])].append(run.end())
    pieces, copied, position = [], 0, 0
    while found := _ESCAPE_OR_TICKS.search(markdown, position):
        position = found.end()
        if found[1]:
            pieces.append(markdown[copied : found.start()])
            copied = found.start() + 1
        elif found[0][0] == "`":
            ends = runs[len(found[0])]
            while ends and ends[0] <= position:
                ends.popleft()
            position = ends[0] if ends else position
    return "".join(pieces) + markdown[copied:]


def escape_line(text: str) -> str:
    return to_markdown(Element("p", {}, [Text(text)]))


def list_actions(root: Element) -> list[ContentAction]:
    """The page's buttons and fields. Call it before `tidy`, which turns them into text."""
    actions: list[ContentAction] = []
    section = ""
    for element in root.select(f"{HEADINGS}, {_ACTIONS}"):
        if element.matches(HEADINGS):
            section = squeeze(element.text).rstrip("¶#§ ")
            continue
        kind = element.attr("role") or {"a": "button", "summary": "disclosure"}.get(element.tag, element.tag)
        if element.tag in ("input", "select", "textarea"):
            form_type = (element.attr("type") or "").lower()
            kind = form_type if form_type in ("submit", "button", "reset", "checkbox", "radio", "file") else kind
            label = element.closest("label")
            names = ["aria-label", "placeholder", "name"]
            if kind in ("submit", "button", "reset"):
                names.insert(0, "value")
            text = squeeze(next(iter(label.stripped_strings), "")) if label else ""
            text = text or next(filter(None, map(element.attr, names)), "")
        else:
            text = label_of(element)
        if text:
            actions.append({"text": text[:200], "kind": kind, "source_section": section})
    return actions


@lru_cache(maxsize=1024)
def _same_site(host: str, other: str) -> bool:
    if host == other or host.split(".")[-2:] != other.split(".")[-2:]:
        return host == other
    site = site_of(host)
    return site is not None and site == site_of(other)


def _host(url: str) -> str:
    return match[1].lower() if (match := _HOST.match(url)) else ""


def _link_text(link: Element) -> str:
    return squeeze(link.text) or " ".join(image.attr("alt") or "" for image in link.select("img")).strip()


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def _items(root: Element) -> list[ContentItem]:
    """Repeated cards: the innermost blocks that have a title, say more than it, and have a sibling like them."""
    candidates = root.select(f":is({_ITEMS}):not(:is({PATTERNS['chrome']}) *)")
    kinds = Counter((card.parent, card.tag) for card in candidates)
    cards = [card for card in candidates if kinds[card.parent, card.tag] > 1 and len(card.text) < 2000]
    outer = {parent.closest(_ITEMS) for card in cards if isinstance(parent := card.parent, Element)}
    items: list[ContentItem] = []
    for card in cards:
        head = card.select_one(HEADINGS) or card.select_one("a[href]")
        title = squeeze(head.text) if head and card not in outer else ""
        if title and (text := [line for line in _lines(card.to_text(_TEXT)) if line != title]):
            links: list[ShortLink] = [
                {"text": _link_text(link), "absolute_url": link.attr("href") or ""} for link in card.select("a[href]")
            ]
            items.append({"title": title, "text": text, "links": links})
    return items


def to_text(root: Element, structure: Structure | None, written: dict[Element, str], url: str) -> str:
    """The plain text, filling in `structure` on the way. It consumes the tree, so it comes last.

    written: each link's `href` as the page wrote it.
    """
    headings = _outline(root, structure, written, url) if structure else []
    for table in root.select("table"):
        for line_break in table.select("br"):
            line_break.replace_with(Text(" "))
        rows = [cells for row in table.select("tr") if any(cells := _cell_texts(row))]
        caption = squeeze(found.text) if (found := table.select_one("caption")) else ""
        if structure:
            structure.tables.append({"caption": caption, "rows": rows})
        table.replace_with(Element("pre", {}, [Text("\n".join(filter(None, [caption, *map("\t".join, rows)])))]))
    for number, heading in enumerate(headings, 1):
        heading.text = f"{_HEADING_MARK}{number}{_HEADING_MARK}"
    text = re.sub(r"\n{3,}", "\n\n", root.to_text(_TEXT)).strip("\n")
    if structure is None:
        return text
    pieces = text.split(_HEADING_MARK)
    structure.sections[0]["text"] = _lines(pieces[0])
    for index in range(1, len(pieces) - 1, 2):
        section = structure.sections[int(pieces[index])]
        pieces[index], section["text"] = section["heading"], _lines(pieces[index + 1])
    if not structure.sections[0]["text"] and not structure.sections[0]["links"]:
        del structure.sections[0]
    return "".join(pieces)


def _cell_texts(row: Element) -> list[str]:
    return [squeeze(cell.text) for cell in row.children if isinstance(cell, Element)]


def _outline(root: Element, structure: Structure, written: dict[Element, str], url: str) -> list[Element]:
    structure.items = _items(root)
    section: ContentSection = {"heading": "", "level": 0, "text": [], "links": []}
    structure.sections.append(section)
    headings, own_host = [], _host(url)
    for element in root.select(f"{HEADINGS}, a[href]"):
        if element.tag != "a":
            title = squeeze(element.to_text(_TEXT))
            section = {"heading": title, "level": int(element.tag[1]), "text": [], "links": []}
            structure.sections.append(section)
            headings.append(element)
            continue
        text, absolute = _link_text(element), element.attr("href") or ""
        section["links"].append({"text": text, "absolute_url": absolute})
        structure.links.append(
            {
                "text": text,
                "url": written.get(element, absolute),
                "absolute_url": absolute,
                "same_site": _same_site(own_host, _host(absolute)),
                "source_section": section["heading"],
            }
        )
    return headings
