"""The elements of a page that can be acted on or that give it structure, in display order, across every frame."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from afhttp.content.dom.layout import ELEMENT, TEXT, Layout
from afhttp.content.dom.rows import meanings_of
from afhttp.content.formats.html import squeeze
from afhttp.protocol import effort
from afhttp.protocol.ref_context import Meaning
from afhttp.protocol.snapshots import Snapshot, Style, decode_message

NODE_LIMIT = 10_000
SCAN_LIMIT = 1_000_000
TEXT_CHARS = 120

_CONTROLS = {"button", "input", "select", "textarea", "summary"}
_CONTAINED = {*_CONTROLS, "a", "table", "ul", "ol"}
_WIDGETS = {"button", "link", "tab", "option", "menuitem", "checkbox", "radio", "switch", "combobox", "slider"}
_ICON = re.compile(
    r"(?<![\w-])(?:fa|bi|mdi|lucide|feather|glyphicon|icon)-(?!solid|regular|light|fw|lg|sm)([\w-]{1,30})"
)
_FRAMES = {"iframe", "frame"}
_STRUCTURE = {
    *("h1", "h2", "h3", "h4", "h5", "h6", "img", "video", "audio", "canvas", "progress", "meter", "output"),
    *("form", "fieldset", "dialog", "nav", "main", "aside", "search", "table", "figure", "area", "label"),
}
_MARKERS = {"role", "aria-label", "aria-labelledby", "title"}
_KEPT = {
    "href",
    "src",
    "type",
    "name",
    "id",
    "form",
    "action",
    "role",
    "autocomplete",
    "draggable",
    "for",
    "aria-label",
}


@dataclass(slots=True)
class PageNode:
    frame_id: str
    backend_id: int
    tag: str
    attributes: dict[str, str]
    parent: int | None
    """The index of the nearest node around it."""
    base_url: str
    box: tuple[int, int, int, int] | None
    """Left, top, width and height in the main document's CSS pixels; None if it is not visible."""
    interactive: bool
    text: str = ""
    value: str = ""
    options: list[str] = field(default_factory=list)
    checked: bool = False
    child_frame_id: str | None = None
    icon: str = ""


@dataclass
class Outline:
    title: str = ""
    frames: dict[str, str] = field(default_factory=dict)
    """Each frame's URL, by its id."""
    nodes: list[PageNode] = field(default_factory=list)
    with_text: bool = False
    """Whether there are `#text` nodes too, one for each run of text in a block or a table row."""
    scope: frozenset[tuple[str, int]] | None = None
    """The frame and backend ids of the only elements to look in."""
    meanings: dict[str, dict[int, Meaning]] = field(default_factory=dict)
    """What each control stands for, by frame and backend id."""
    truncated: str | None = None
    scanned: int = 0


class _Place(NamedTuple):
    """What an element passes on to what is in it."""

    owner: int | None
    """The nearest kept node."""
    in_scope: bool
    erased: bool = False
    in_control: bool = False
    line: int = 0
    """The block or table row that its text runs on in."""
    cell: int = 0


def outline_of(snapshot: Snapshot, with_text: bool = False, scope: frozenset[tuple[str, int]] | None = None) -> Outline:
    outline = Outline(with_text=with_text, scope=scope)
    outline.title = _Scan(outline, snapshot).document(0, _Place(None, scope is None), (0, 0)).field("title")
    return outline


class _Scan:
    def __init__(self, outline: Outline, snapshot: Snapshot) -> None:
        self.outline = outline
        self.remote_frames = snapshot.remote_frames
        self.result: dict[str, Any] = decode_message(snapshot.reply)["result"]
        self.result["strings"].append("")
        self._line = self._cell = 0

    def document(self, index: int, top: _Place, origin: tuple[float, float]) -> Layout:
        layout = Layout(self.result["documents"][index], self.result["strings"])
        nodes = self.outline.nodes
        frame_id, base_url = layout.field("frameId"), layout.field("baseURL")
        self.outline.frames[frame_id] = layout.field("documentURL")
        if index or len(self.outline.frames) > 1:
            origin = origin[0] - layout.document["scrollOffsetX"], origin[1] - layout.document["scrollOffsetY"]
        values, frames = layout.rare("inputValue") | layout.rare("textValue"), layout.rare("contentDocumentIndex")
        listening, checked, selected = map(layout.rare, ("isClickable", "inputChecked", "optionSelected"))
        places, controls = {0: top}, {}
        for node, parent_node in enumerate(layout.parents):
            if parent_node not in places or self._is_full():
                continue
            outer = places[parent_node]
            tag, style = layout.tags[node], layout.styles[node]
            if layout.types[node] == TEXT and outer.in_scope:
                self._add_text(layout, node, outer, top.owner, parent_node in selected)
            elif layout.types[node] == ELEMENT and not tag.startswith("::"):
                attributes, owner = layout.attributes(node), outer.owner
                in_scope = outer.in_scope or (frame_id, layout.backend_ids[node]) in (self.outline.scope or ())
                erased = outer.erased or (style is not None and layout.is_erased(node, style))
                shown = not erased and layout.drawn[node] and (style is None or style.visibility == "visible")
                is_control = _is_control(tag, attributes)
                interactive = (
                    is_control
                    or _takes_focus(attributes)
                    or (not outer.in_control and _invites_clicks(layout, node, style, node in listening))
                )
                # A styled control hides the real one, which is still the one to act on.
                masked = not shown and _is_stand_in(layout, node, attributes, places)
                structural = tag in _STRUCTURE or tag in _FRAMES or "-" in tag or not _MARKERS.isdisjoint(attributes)
                box = _box(layout, node, origin) if shown and (interactive or structural) else None
                if interactive and (masked or box):
                    controls[node] = attributes
                if in_scope and (masked or box):
                    kept = {name: value for name, value in attributes.items() if name in _KEPT}
                    item = PageNode(frame_id, layout.backend_ids[node], tag, kept, owner, base_url, box, interactive)
                    item.value, item.checked = layout.strings[values.get(node, -1)], node in checked
                    nodes.append(item)
                    owner = len(nodes) - 1
                if owner is not None and tag in ("i", "svg", "span", "button") and not nodes[owner].icon:
                    nodes[owner].icon = icon[1] if (icon := _ICON.search(attributes.get("class", ""))) else ""
                if tag in _FRAMES and box:
                    inner = self._frame(frames.get(node), layout.backend_ids[node], _Place(owner, in_scope), box[:2])
                    if in_scope and owner is not None:
                        nodes[owner].child_frame_id = inner
                display = style.display if style else "inline"
                cell = node if display == "table-cell" else outer.cell
                line = node if display == "table-row" or not (cell or display.startswith("inline")) else outer.line
                places[node] = _Place(
                    owner, in_scope, erased, outer.in_control or is_control or tag == "label", line, cell
                )
        self.outline.meanings[frame_id] = meanings_of(layout, controls)
        return layout

    def _is_full(self) -> bool:
        outline = self.outline
        outline.scanned += 1
        if outline.scanned % 64 == 0:
            effort.check()
        if len(outline.nodes) >= NODE_LIMIT or outline.scanned > SCAN_LIMIT:
            outline.truncated = "node_limit" if len(outline.nodes) >= NODE_LIMIT else "scan_limit"
        return outline.truncated is not None

    def _frame(self, index: int | None, backend_id: int, top: _Place, origin: tuple[int, int]) -> str | None:
        if index is not None:
            return self.document(index, top, origin).field("frameId")
        remote = self.remote_frames.get(backend_id)
        return _Scan(self.outline, remote).document(0, top, origin).field("frameId") if remote else None

    def _add_text(self, layout: Layout, node: int, place: _Place, holder: int | None, selected: bool) -> None:
        nodes, owner = self.outline.nodes, place.owner
        style, text = layout.styles[node], layout.value(node)
        if owner is not None and nodes[owner].tag == "select":
            if layout.tags[layout.parents[node]] == "option":
                nodes[owner].options.append(squeeze(text))
                if selected:
                    nodes[owner].value = ", ".join(filter(None, [nodes[owner].value, squeeze(text)]))
            return
        unseen = place.erased or not style or layout.is_unreadable(node, style) or "Material " in style.font_family
        if unseen and not text.isspace():
            return
        while owner is not None and owner != holder and len(nodes[owner].text) < 2 * TEXT_CHARS:
            gap = "" if (place.line, place.cell) == (self._line, self._cell) else " "
            nodes[owner].text += gap + text[: 2 * TEXT_CHARS]
            owner = nodes[owner].parent
        last_cell = self._cell
        if not text.isspace():
            self._line, self._cell = place.line, place.cell
        if not self.outline.with_text:
            return
        if nodes and nodes[-1].tag == "#text" and (nodes[-1].parent, nodes[-1].backend_id) == (place.owner, place.line):
            nodes[-1].text += text if place.cell == last_cell or text.isspace() else f" | {text}"
        elif not text.isspace():
            nodes.append(PageNode(layout.field("frameId"), place.line, "#text", {}, place.owner, "", None, False, text))


def _is_control(tag: str, attributes: dict[str, str]) -> bool:
    if tag in _CONTROLS or (tag in ("a", "area") and "href" in attributes):
        return True
    editable = attributes.get("contenteditable") in ("", "true", "plaintext-only")
    return editable or (attributes.get("role") in _WIDGETS and _takes_focus(attributes))


def _takes_focus(attributes: dict[str, str]) -> bool:
    """Whether the element is focusable or draggable. Unlike a control, it may still hold other things to click."""
    return attributes.get("tabindex", "-1") != "-1" or attributes.get("draggable") == "true"


def _is_stand_in(layout: Layout, node: int, attributes: dict[str, str], places: dict[int, _Place]) -> bool:
    """Whether an unseen field lies in something that is seen: a styled checkbox, a select widget, a code editor."""
    tag, parent = layout.tags[node], layout.parents[node]
    if tag == "input" and attributes.get("type") in ("file", "checkbox", "radio"):
        is_labelled = attributes["type"] == "file" and attributes.get("id") in layout.labelled
        return is_labelled or (not places[parent].erased and layout.drawn[parent])
    style, outer = layout.styles[node], places.get(layout.parents[parent])
    # One that is only transparent lies over its styled twin, or shows when the pointer comes.
    if tag in _CONTROLS and style and style.opacity == "0" and not places[parent].erased:
        x, _, width, height = layout.bounds[node]
        if style.visibility == "visible" and x >= 0 and min(width, height) >= 8 and attributes.get("tabindex") != "-1":
            return True
    widget = tag in ("input", "textarea", "div") and attributes.get("role") in ("combobox", "textbox")
    return bool(widget and style and style.visibility == "visible" and outer and not outer.erased)


def _invites_clicks(layout: Layout, node: int, style: Style | None, listening: bool) -> bool:
    if style is None or layout.tags[node] in ("html", "body", "label"):
        return False
    outer = layout.styles[layout.parents[node]]
    if style.cursor == "pointer" and (listening or not outer or outer.cursor != "pointer"):  # It is inherited.
        return True
    # A framework listens at its root for every click, so only a small listener is a thing to click.
    return listening and layout.bounds[node][3] <= 120 and _CONTAINED.isdisjoint(_inside(layout, node))


def _inside(layout: Layout, node: int) -> list[str]:
    end = node + 1
    while end < len(layout.parents) and layout.parents[end] >= node and end < node + 200:
        end += 1
    return layout.tags[node + 1 : end]


def _box(layout: Layout, node: int, origin: tuple[float, float]) -> tuple[int, int, int, int] | None:
    # An element with `display: contents` has no box of its own, and shows where its first content does.
    boxed = next((inner for inner in range(node, len(layout.parents)) if inner in layout.bounds), node)
    x, y, width, height = layout.bounds[boxed]
    return round(x + origin[0]), round(y + origin[1]), round(width), round(height)
