"""Dropping what a reader cannot see. A panel that one click opens is kept; text that nothing would show is not."""

import re
from collections.abc import Collection, Mapping

from turbohtml import Element, Text

from afhttp.content.clean import formulas, icons
from afhttp.content.detect.patterns import PATTERNS
from afhttp.content.dom import marks
from afhttp.content.formats.html import CONTROLS

NEVER_SHOWN = (
    "head, script, style, template, link, meta, title, datalist, noembed, noframes, rp, input[type=hidden i], "
    "svg :is(defs, desc, metadata, symbol)"
)
_SUSPECTS = (
    f"[{marks.HIDDEN}], :is([hidden], [style*=none i], [style*=hidden i], [style*='0'], [style*='1px'], "
    f"[style*='-9'], [style*=color i], [popover], dialog:not([open])):not([{marks.SHOWN}])"
)
_PANEL_NAME = re.compile(
    r"tab[_-]?(?:pane|panel|content|item)|tabs__(?:panel|content)|tabbed-block|accordion|MuiCollapse-root"
    r"|(?:faq|pb_toggle|collapsible)[_-]*(?:answer|content|body)|(?:^|\s)(?:panel-)?collapse(?:\s|$)",
    re.I,
)
_NOTICE_NAME = re.compile(r"error|alert|badge|icon|success|invalid|spinner|loading|navbar", re.I)
_ZERO = re.compile(r"0*+\.?0*+(?:px|pt|r?em|%)?")
_TINY = re.compile(r"0*+\.?0*+(?:px|pt|r?em|%)?|[012](?:\.\d+)?(?:px|pt)|0?\.0\d*r?em")
_ANIMATED = re.compile(r"(?:^|;)\s*(?:transform|transition|animation)\s*:", re.I)
_OPPOSITES = (("left", "right"), ("top", "bottom"))
_STYLED = "data-afhttp-styled"
_WHITE = re.compile(r"#fff(?:fff)?$|rgb\(255, ?255, ?255\)")
_VANISHED = re.compile(r"scale[xy]?\(0\)|translate[xy]?\(-\d{4,}px.*|inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?\)")
_OFF_SCREEN = re.compile(r"-[3-9]\d\dpx|[1-9]\d{2,}v[wh]")
_FAR = re.compile(r"-(?:\d{4,}|999)(?:\.\d+)?(?:px|pt)|-\d{3,}(?:r?em|vw|vh)")
# Tag characters and stray runs of zero-width ones can spell text that only a model reads. A lone joiner is spelling.
_INVISIBLE = re.compile(
    "(\U0001f3f4[\U000e0020-\U000e007e]{2,6}\U000e007f)|[\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f\ufeff]{3,}"
    f"|{CONTROLS.pattern}|[\U000e0000-\U000e007f\u200b\u00ad\u2060-\u2064\ufeff\u202d\u202e\ufdd0]|[\U000e0100-\U000e01ef]{{2,}}"
)
_MAYBE_INVISIBLE = re.compile(
    f"{CONTROLS.pattern[:-1]}\u00ad\u200b-\u200f\u202d\u202e\u2060-\u2064\ufdd0\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)


def is_folded(tag: str, attributes: Mapping[str, object], parent: Element, controlled: Collection[str]) -> bool:
    """Whether a hidden element is a closed tab panel or accordion section."""
    if attributes.get("role") == "tabpanel" or attributes.get("hidden") == "until-found":
        return True
    name = str(attributes.get("class"))
    named = (
        attributes.get("id") in controlled
        or (tag != "svg" and _PANEL_NAME.search(name) and not _NOTICE_NAME.search(name))
        or (parent.tag == "details" and "height" in str(attributes.get("style")))
        or (name in ("panel", "content") and parent.select_one(":scope > :is(.accordion, .collapsible)") is not None)
    )
    menu = attributes.get("role") in ("menu", "listbox", "dialog", "tooltip") or tag in ("nav", "dialog")
    return bool(named) and not menu and parent.closest(PATTERNS["chrome"]) is None


def makes_an_entrance(attributes: Mapping[str, object]) -> bool:
    """Whether a script will fade it in when a scroll gets there. Webflow marks those, and others slide them in too."""
    return "data-w-id" in attributes or _ANIMATED.search(str(attributes.get("style"))) is not None


def _is_entrance(element: Element) -> bool:
    """Whether a transparent element will fade in. Webflow hides its notices the same way, but those are bare text."""
    return makes_an_entrance(element.attrs) and (
        "data-w-id" not in element.attrs or not element.matches("div:not(:has(*))")
    )


def _is_camouflaged(element: Element, style: Mapping[str, str], may_be_painted: bool) -> bool:
    color, own = (
        _WHITE.sub("white", style.get(name, ""))
        for name in ("color", "background-color" if "background-color" in style else "background")
    )
    if not color or element.select_one("[style*=color i], a") is not None:
        return False
    if own:
        return own == color and color not in ("inherit", "initial", "unset")
    # Behind it is the white of the canvas, unless something could have painted over that.
    return (
        color == "white"
        and not may_be_painted
        and element.closest(f"[{_STYLED}], [style*=background i], [bgcolor], [background]") is None
    )


def _hidden_by_style(element: Element) -> bool:
    declarations = (item.partition(":") for item in (element.attr("style") or "").lower().split(";"))
    return hides(element, {name.strip(): value.replace("!important", "").strip() for name, _, value in declarations})


def hides(element: Element, style: Mapping[str, str], may_be_painted: bool = False) -> bool:
    """Whether a style hides the element. may_be_painted: a style sheet may have put a background behind it."""

    def says(pattern: re.Pattern[str], *names: str) -> bool:
        return any(style.get(name) and pattern.fullmatch(style[name]) for name in names)

    def is_flat(size: str) -> bool:
        """A table, a flex box or a minimum can each give room to what asks for none."""
        if element.tag in ("td", "th") or style.get("display") == "table-cell":
            return False
        if f"min-{size}" in style and not says(_TINY, f"min-{size}"):
            return False
        return says(_TINY, f"max-{size}") or (says(_TINY, size) and not style.keys() & {"flex", "flex-grow"})

    if style.get("display") == "none":
        return True
    if style.get("content-visibility") == "hidden":
        return True
    if style.get("visibility") in ("hidden", "collapse"):
        return element.select_one("[style*=visible i]") is None
    if element.tag == "img":  # Next.js gives every picture a transparent colour.
        style = {name: value for name, value in style.items() if name not in ("color", "font-size")}
    if says(_TINY, "font-size"):  # Also the old way to close the gaps between children that set their own size.
        return element.select_one("[class], [style*=font i], img") is None
    positioned = style.get("position") in ("absolute", "fixed", "relative")
    clipped = style.get("overflow") in ("hidden", "clip") and not any(name.startswith("padding") for name in style)
    return (
        (says(_ZERO, "opacity") and not _is_entrance(element))
        or (style.get("color") == "transparent" and not any("background" in name for name in style))
        or (positioned and any(says(_FAR, one) != says(_FAR, other) for one, other in _OPPOSITES))
        or says(_FAR, "text-indent", "margin-left")
        or says(_VANISHED, "transform", "clip-path")
        or (style.get("position") == "fixed" and says(_OFF_SCREEN, "left", "top"))
        or _is_camouflaged(element, style, may_be_painted)
        or (clipped and (is_flat("width") or is_flat("height")))
        or bool(re.fullmatch(r"rect\((?:[01](?:px)?[, ]*){4}\)", style.get("clip", "")))
    )


def is_hidden(element: Element, controlled: Collection[str] = ()) -> bool:
    attributes = element.attrs
    if marks.SHOWN in attributes:
        return False
    if marks.HIDDEN in attributes:
        return True
    closed = "popover" in attributes or (element.tag == "dialog" and "open" not in attributes)
    if not (closed or "hidden" in attributes or _hidden_by_style(element)):
        return False
    parent = element.parent
    return not (isinstance(parent, Element) and is_folded(element.tag, attributes, parent, controlled))


def mark_hidden(element: Element, style: Mapping[str, str]) -> None:
    """Write what a style sheet says onto the element, where `drop_hidden` will find it."""
    if style.get("display") == "none":
        element.attrs["style"] = "display:none"
    else:
        element.attrs["style"] = "clip-path:inset(100%)"


def _visible_length(text: str) -> int:
    return sum(map(len, text.split()))


def drop_hidden(root: Element) -> int:
    """Remove what is not shown, and return how many characters of text went with it."""
    if root.select_one("style, link[rel~=stylesheet i]") is not None:
        root.attrs[_STYLED] = ""
    formulas.keep_sources(root)
    icons.keep_names(root)
    root.remove(NEVER_SHOWN)
    controls = root.select("[role=tab][aria-controls], [aria-expanded][aria-controls]")
    controlled = {control.attr("aria-controls") or "" for control in controls}
    dropped = 0
    for element in reversed(root.select(_SUSPECTS)):  # Inner ones first, so that nothing is counted twice.
        if element.tag == "body" and marks.HIDDEN not in element.attrs:
            continue  # Hidden until a script or a stylesheet has loaded.
        if is_hidden(element, controlled):
            dropped += _visible_length(element.text)
            _keep_label(element)
            if element.tag in ("td", "th") and _takes_up_room(element):
                element.clear()  # It keeps its place in the grid.
            else:
                element.extract()
    if _MAYBE_INVISIBLE.search(root.text):
        for node in root.descendants:
            if isinstance(node, Text) and _MAYBE_INVISIBLE.search(text := node.data):
                node.data = _INVISIBLE.sub(lambda match: match[1] or "", text)
                dropped += len(text) - len(node.data)
    return dropped


def _takes_up_room(hidden: Element) -> bool:
    if marks.HIDDEN in hidden.attrs:
        return hidden.attr(marks.HIDDEN) == "boxed"
    return "hidden" not in hidden.attrs and not re.search(r"display\s*:\s*none", hidden.attr("style") or "", re.I)


def _keep_label(hidden: Element) -> None:
    """An icon's short screen-reader text is the only name that its link or its cell has."""
    text = hidden.text.strip()
    if 0 < len(text) <= icons.MAX_LABEL_CHARS and (named := hidden.closest("a[href], button, td, th")):
        is_cell = named.tag in ("td", "th")
        if is_cell and not (_takes_up_room(hidden) and len(named) < 9 and named.matches("th, :has(svg, i)")):
            return
        if named.text.strip() == text:
            named.attrs.setdefault("aria-label", text)
