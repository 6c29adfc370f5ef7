"""Icons that are the content: the ticks of a comparison table, and the stars of a rating."""

import re
from collections import defaultdict

from turbohtml import Element, Text

from afhttp.content.formats.html import squeeze

LIGATURES = ".material-icons, [class*=material-icons-], [class*=material-symbols]"
"""Their text is the icon's name, such as `arrow_upward`."""
MAX_LABEL_CHARS = 30
_CELLS = "td, th, [role=cell], [role=gridcell]"
_TICK = re.compile(
    r"(?<!\S)(?:(?:fa|bi|mdi|ti|lucide|feather|glyphicon|icon|octicon)-)?(?:circle-)?"
    r"(?:check|checkmark|tick|(times|xmark|x|close|cross))(?:-(?:circle|lg|fill|icon))*(?!\S)"
)


def keep_names(root: Element) -> None:
    """Move each icon's name into `aria-label`, before `title` and other undrawn elements are removed."""
    for name in root.select(f"svg > title, {LIGATURES}"):
        icon = name.parent if name.tag == "title" else name
        if isinstance(icon, Element):
            icon.attrs.setdefault("aria-label", name.text)
            name.clear()


def _meaning(icon: Element) -> str:
    label = squeeze(icon.attr("aria-label") or icon.attr("title") or "")
    if label and len(label) <= MAX_LABEL_CHARS:
        return label
    named = _TICK.search(f"{icon.attr('class') or ''} {icon.attr('data-icon') or ''}")
    if not named or icon.tag not in ("svg", "i"):
        return ""
    return "✗" if named[1] else "✓"


def name_icons(root: Element) -> None:
    """Write out ratings, and icons that are alone in a table cell. An icon beside words only decorates them."""
    cells: dict[Element | None, list[Element]] = defaultdict(list)
    for icon in root.select(":is(svg, i:empty, [role=img], :is(td, th, span)[aria-label]):not(a[href] *, button *)"):
        if icon.attr("role") == "img" and not icon.text.strip() and re.search(r"\d", label := _meaning(icon)):
            icon.replace_with(Text(f" {label} "))
        else:
            cells[icon.closest(_CELLS)].append(icon)
    for cell, icons in cells.items():
        if cell is not None and not cell.text.strip() and cell.select_one("img") is None:
            meanings = {_meaning(cell)} - {""} or set(map(_meaning, icons)) - {""}
            if len(meanings) == 1:
                cell.append(Text(meanings.pop()))
