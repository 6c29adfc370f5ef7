"""Rewrites a visible tree into the plain HTML that converts to compact Markdown."""

import contextlib
import re
import string

from turbohtml import Element, Text

from afhttp.content.clean.code import restore_code
from afhttp.content.clean.formulas import flatten_formulas
from afhttp.content.clean.icons import name_icons
from afhttp.content.clean.tables import UNKNOWN_BLOCKS, adopt_lookalikes, flatten_tables
from afhttp.content.clean.whitespace import apply_flow
from afhttp.content.detect.patterns import PATTERNS
from afhttp.content.dom import marks
from afhttp.content.formats.html import HEADINGS, squeeze
from afhttp.protocol import effort
from afhttp.protocol.secret_signs import is_secret_name
from afhttp.protocol.trackers import is_tracker

MAX_OPTIONS = 12
_CHROME = PATTERNS["chrome"]
_PERMALINKS = {"¶", "#", "§", "🔗", ""}
_BUTTON_TYPES = ("submit", "button", "reset")
_KEEPS_LINES = re.compile(r"white-space(?:-collapse)?\s*:\s*(pre[\w-]*|break-spaces)")
_INDENT = re.compile(r"^(?:  |\t)", re.M)
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = ["x" * (number // 10) + _ONES[number % 10] for number in range(1, 40)]
_NOT_A_WORD = re.compile(r"[\W_]+")


def tidy(root: Element) -> None:
    for step in (
        *(unmask_addresses, name_icons, adopt_lookalikes, _keep_line_breaks, restore_code, apply_flow),
        *(flatten_formulas, _embeds, _images, _controls, _links),
    ):
        effort.check()
        step(root)
    for term in root.select(f"[role=heading]:not({HEADINGS})"):
        term.tag = f"h{level}" if (level := term.attr("aria-level") or "") in tuple("123456") else "h2"
    for old in root.select("span:is(.line-through, .text-decoration-line-through, [style*=line-through])"):
        old.tag = "s"  # A price that no longer holds.
    for reading in root.select("rt"):
        reading.text = f"({reading.text})"
    for element in root.select(f":is({HEADINGS}, li):not(:has(img))"):
        if not element.text.strip() and (element.tag != "li" or element.closest(f"[class], {_CHROME}")):
            element.extract()
    for line_break in root.select("br + br:not(td *, th *)"):
        before = line_break.previous_sibling
        if isinstance(before, Element) or not (before and before.text.strip()):
            line_break.tag = "p"  # A blank line is a paragraph's end, and Markdown has no better way to say it.
    _count_by_hand(root)
    flatten_tables(root)
    for block in root.select(UNKNOWN_BLOCKS):
        block.tag = "div"


def unmask_addresses(root: Element) -> None:
    """Cloudflare scrambles whatever looks like an email address, and a script of its own restores it."""
    for element in root.select("[data-cfemail], a[href*='/cdn-cgi/l/email-protection#']"):
        with contextlib.suppress(ValueError):
            key, *rest = bytes.fromhex(element.attr("data-cfemail") or (element.attr("href") or "").partition("#")[2])
            address = bytes(byte ^ key for byte in rest).decode()
            if "data-cfemail" in element.attrs:
                element.replace_with(Text(address))
            else:
                element.attrs["href"] = f"mailto:{address}"


def _keep_line_breaks(root: Element) -> None:
    """The converter would fence whatever keeps its white space, and site builders put that style on all their prose."""
    for element in root.select("[style*=white-space i]"):
        style = (element.attrs.pop("style") or "").lower()  # type: ignore[union-attr]
        if not (kept := _KEEPS_LINES.search(style)) or element.closest("pre") is not None:
            continue
        is_indented = element.select_one(":not(br)") is None and any(map(_INDENT.search, element.strings))
        is_code = element.tag in ("code", "div", "p") and (kept[1] == "pre" or "monospace" in style or is_indented)
        if is_code and ("\n" in element.text or element.select_one("br") is not None):
            element.attrs[marks.FLOW] = "code"
            continue
        for node in [it for it in element.descendants if isinstance(it, Text) and "\n" in it.data and it.data.strip()]:
            first, *rest = node.data.split("\n")
            later = (piece for line in rest for piece in (Element("br"), Text(line)))
            node.replace_with(Element("span", {}, [Text(first), *later]))


def _count_by_hand(root: Element) -> None:
    """Markdown's lists count upwards, in figures. Others keep their markers as text, since the prose refers to them."""
    for listing in root.select("ol:is([reversed], [type=a i], [type=i i])"):
        items = listing.select(":scope > li")
        kind = listing.attr("type") or "1"
        start = listing.attr("start") or ""
        step = -1 if "reversed" in listing.attrs else 1
        default_start = len(items) if step < 0 else 1
        first = int(start[:6]) if start.isdecimal() else default_start
        markers = {"a": string.ascii_lowercase, "i": _ROMAN}.get(kind.lower(), ())
        number = first - step
        for item in items:
            number = int(own[:6]) if (own := item.attr("value") or "").isdecimal() else number + step
            marker = markers[number - 1] if 0 < number <= len(markers) else str(number)
            lead = item.select_one(":scope > p:first-child") or item
            lead.insert(0, Text(f"({marker.upper() if kind.isupper() else marker}) "))
        listing.tag = "ul"


def _link(url: str, label: str) -> Element:
    return Element("div", {}, [Element("a", {"href": url}, [Text(label)])])


def _embeds(root: Element) -> None:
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


def source_of(image: Element) -> str:
    """An image's real URL. A lazy-loaded one keeps it in a `data-` attribute, and a placeholder in `src`."""
    source = image.attr("src") or ""
    if source and not source.startswith("data:"):
        return source
    return image.attr("data-src") or image.attr("data-lazy-src") or image.attr("data-original") or source


def _images(root: Element) -> None:
    for image in root.select("img"):
        attributes = image.attrs
        source, alt = source_of(image), squeeze(image.attr("alt") or "")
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
            box = "☑" if "checked" in control.attrs else "☐"
            shown = "" if toggle else box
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
