"""Rewrites a visible tree into the plain HTML that converts to compact Markdown."""

import re

from turbohtml import Element, Text

from afhttp.content import marks
from afhttp.content.code import restore_code
from afhttp.content.loading import PATTERNS
from afhttp.content.markup import squeeze
from afhttp.content.tables import adopt_lookalikes, flatten_tables
from afhttp.protocol.redaction import is_secret_name
from afhttp.protocol.trackers import is_tracker

HEADINGS = "h1, h2, h3, h4, h5, h6"
MAX_OPTIONS = 12
_CHROME = PATTERNS["chrome"]
_PERMALINKS = {"¶", "#", "§", "🔗", ""}
_BUTTON_TYPES = ("submit", "button", "reset")
_NOT_A_WORD = re.compile(r"[\W_]+")


def tidy(root: Element) -> None:
    adopt_lookalikes(root)
    restore_code(root)
    _apply_flow(root)
    _embeds(root)
    _images(root)
    _controls(root)
    _links(root)
    for term in root.select("[role=heading]:not(h1, h2, h3, h4, h5, h6)"):
        term.tag = f"h{level}" if (level := term.attr("aria-level") or "") in tuple("123456") else "h2"
    for raised in root.select("sup"):
        if (text := raised.text.strip())[:1].isalnum() and text not in ("st", "nd", "rd", "th", "TM"):
            raised.insert(0, Text("^"))  # Or 10² would read as 102.
    for reading in root.select("rt"):
        reading.text = f"({reading.text})"
    for element in root.select(f":is({HEADINGS}, li):not(:has(img))"):
        if not element.text.strip() and (element.tag != "li" or element.closest(f"[class], {_CHROME}")):
            element.extract()
    for line_break in root.select("br + br:not(td *, th *)"):
        before = line_break.previous_sibling
        if isinstance(before, Element) or not (before and before.text.strip()):
            line_break.tag = "p"  # A blank line is a paragraph's end, and Markdown has no better way to say it.
    flatten_tables(root)


def _set_apart(element: Element) -> None:
    element.insert_before(Text(" "))
    element.insert_after(Text(" "))


def _apply_flow(root: Element) -> None:
    for element in root.select(f"[{marks.FLOW}]:not(td, th, tr)"):
        flow = element.attr(marks.FLOW)
        if flow == "inline":
            element.tag = "span"
        elif flow == "apart":
            _set_apart(element)
        elif element.tag == "span" or "-" in element.tag:
            element.tag = "div"
        else:
            element.wrap(Element("div"))
    for element in root.select("a + a, button, label, select, textarea, input, option"):
        if element.tag != "a" or isinstance(element.previous_sibling, Element):
            _set_apart(element)


def _link(url: str, label: str) -> Element:
    return Element("div", {}, [Element("a", {"href": url}, [Text(label)])])


def _embeds(root: Element) -> None:
    for formula in root.select("math"):
        tex = formula.select_one("annotation[encoding*=tex i]")
        if source := (tex.text if tex else formula.attr("alttext")):
            formula.replace_with(Element("code", {}, [Text(squeeze(source))]))
    root.remove("annotation, annotation-xml, .katex-html")
    for label in root.select("svg text"):
        _set_apart(label)
    for embed in root.select("iframe, frame, object, embed, video, audio"):
        if embed.select_one(":scope > div > html") is not None:  # The browser's copy of the frame's document.
            embed.tag = "div"
            continue
        source = next((s for e in (embed, *embed.select("source")) if (s := e.attr("src") or e.attr("data"))), "")
        kind = embed.tag if embed.tag in ("video", "audio") else "frame"
        if source and not source.startswith(("about:", "data:", "blob:", "javascript:")) and not is_tracker(source):
            embed.replace_with(_link(source, f"{kind}: {title}" if (title := embed.attr("title")) else kind))
        elif embed.tag != "object":
            embed.extract()
    for part in root.select("html, body, frameset"):
        part.tag = "div"


def _images(root: Element) -> None:
    for image in root.select("img"):
        attributes = image.attrs
        source, alt = image.attr("src") or "", squeeze(image.attr("alt") or "")
        if not source or source.startswith("data:"):
            source = image.attr("data-src") or image.attr("data-lazy-src") or image.attr("data-original") or ""
        if source and not source.startswith(("data:", "blob:")) and (alt or _is_picture(image, source)):
            attributes["src"] = source
            if image.attr("title") == alt:
                del attributes["title"]
        elif alt:
            image.replace_with(Text(f" {alt} "))
        else:
            image.extract()


def _is_picture(image: Element, source: str) -> bool:
    """Whether an image without alt text is content all the same."""
    if image.closest("figure") is not None:
        return True
    sizes = [size for name in ("width", "height") if (size := image.attr(name) or "").isdecimal()]
    return "alt" not in image.attrs and all(int(size[:6]) > 50 for size in sizes) and not is_tracker(source)


def _controls(root: Element) -> None:
    """A form control reads as what it shows."""
    for control in root.select("input, select, textarea"):
        kind = (control.attr("type") or "text").lower()
        if kind in ("checkbox", "radio"):
            if control.matches("li > [type=checkbox]:first-child, li > p:first-child > [type=checkbox]:first-child"):
                continue  # A task list, which Markdown has its own form for.
            toggle = control.attr("role") == "button" or "aria-controls" in control.attrs  # It opens a menu.
            shown = "" if toggle else "☑" if "checked" in control.attrs else "☐"
        elif control.tag == "select":
            options = [squeeze(option.text) for option in control.select("option")]
            chosen = control.select_one("option[selected]")
            if chosen is not None:
                options.remove(name := squeeze(chosen.text))
                options.insert(0, name)
            more = [f"{len(options) - MAX_OPTIONS} more"] if len(options) > MAX_OPTIONS else []
            shown = f"{options[0]} (or {', '.join(options[1:MAX_OPTIONS] + more)})" if options[1:] else "".join(options)
        elif kind == "password" or is_secret_name(control.attr("name") or ""):
            shown = ""
        else:
            typed = control.attr("value") or (control.text if control.tag == "textarea" else "")
            shown = typed if kind in _BUTTON_TYPES else typed or control.attr("placeholder") or ""
        control.replace_with(Text(shown))


def label_of(element: Element) -> str:
    return squeeze(element.text) or squeeze(element.attr("aria-label") or element.attr("title") or "")


def _links(root: Element) -> None:
    for link in root.select("a[href]"):
        href, text = (link.attr("href") or "").strip(), link.text.strip()
        pictured = not text and link.select_one("img") is not None
        if href.startswith("#") and text in _PERMALINKS and not pictured:
            link.extract()
        elif href == "#" or href[:11].lower().startswith(("javascript:", "data:", "blob:", "vbscript:")):
            link.tag = "span"
        elif not text and not pictured:
            if label := label_of(link):
                link.text = label
                link.attrs.pop("title", None)
            else:
                link.unwrap()
        elif title := link.attr("title"):
            if title in href or _letters(title) in _letters(f"{text} {href}"):
                del link.attrs["title"]
    for card in root.select(f"a[href]:has({HEADINGS}, p, ul, table, pre)"):
        _open_card(card)


def _letters(text: str) -> str:
    return _NOT_A_WORD.sub("", text).lower()


def _open_card(card: Element) -> None:
    """A link around blocks would flatten them into one line. Its heading, or its first line, takes the link."""
    blocks = card.select(HEADINGS) or card.select("p, li")
    if anchor := next((block for block in blocks if block.text.strip() and block.select_one("p, ul") is None), None):
        anchor.wrap_children(Element("a", {"href": card.attr("href")}))
        card.tag = "div"
