"""The elements of a page that can be acted on or that give it structure, in display order, across every frame."""

from dataclasses import dataclass, field
from typing import Any

from afhttp.content.layout import ELEMENT, TEXT, Layout
from afhttp.content.markup import squeeze
from afhttp.protocol.snapshots import Snapshot, Style, decode_message

NODE_LIMIT = 10_000
SCAN_LIMIT = 1_000_000
TEXT_CHARS = 120

_CONTROLS = {"button", "input", "select", "textarea", "summary"}
_FRAMES = {"iframe", "frame"}
_STRUCTURE = {
    *("h1", "h2", "h3", "h4", "h5", "h6", "img", "video", "audio", "canvas", "progress", "meter", "output"),
    *("form", "fieldset", "dialog", "nav", "main", "aside", "search", "table", "figure", "area"),
}
_MARKERS = {"role", "aria-label", "aria-labelledby", "title"}
_KEPT = {"href", "src", "type", "name", "id", "form", "action", "role", "autocomplete", "draggable"}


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
    child_frame_id: str | None = None


@dataclass
class Outline:
    title: str = ""
    frames: dict[str, str] = field(default_factory=dict)
    """Each frame's URL, by its id."""
    nodes: list[PageNode] = field(default_factory=list)
    truncated: str | None = None
    scanned: int = 0


def outline_of(snapshot: Snapshot) -> Outline:
    outline = Outline()
    outline.title = _Scan(outline, snapshot).document(0, None, (0, 0)).field("title")
    return outline


class _Scan:
    def __init__(self, outline: Outline, snapshot: Snapshot) -> None:
        self.outline = outline
        self.remote_frames = snapshot.remote_frames
        self.result: dict[str, Any] = decode_message(snapshot.reply)["result"]
        self.result["strings"].append("")

    def document(self, index: int, holder: int | None, origin: tuple[float, float]) -> Layout:
        layout = Layout(self.result["documents"][index], self.result["strings"])
        nodes, frame_id, base_url = self.outline.nodes, layout.field("frameId"), layout.field("baseURL")
        self.outline.frames[frame_id] = layout.field("documentURL")
        if holder is not None:
            origin = origin[0] - layout.document["scrollOffsetX"], origin[1] - layout.document["scrollOffsetY"]
        values, frames = layout.rare("inputValue") | layout.rare("textValue"), layout.rare("contentDocumentIndex")
        listening = layout.rare("isClickable")
        # For each element: the nearest kept node, whether it is erased, and whether it lies in something clickable.
        around: dict[int, tuple[int | None, bool, bool]] = {0: (holder, False, False)}
        for node, parent_node in enumerate(layout.parents):
            if parent_node not in around or self._is_full():
                continue
            parent, erased, in_control = around[parent_node]
            tag, style = layout.tags[node], layout.styles[node]
            if layout.types[node] == TEXT:
                self._add_text(layout, node, parent, erased, holder)
            elif layout.types[node] == ELEMENT and not tag.startswith("::"):
                attributes = layout.attributes(node)
                inherited = erased
                erased = erased or (style is not None and layout.is_erased(node, style))
                drawn = layout.drawn[node] and (style is None or style.visibility == "visible")
                interactive = _is_control(tag, attributes) or (
                    not in_control and _invites_clicks(layout, node, style, node in listening)
                )
                # A styled checkbox or file button hides the real control, which is still the one to act on.
                masked = tag == "input" and attributes.get("type") in ("file", "checkbox", "radio")
                masked = masked and not inherited and layout.drawn[parent_node]
                structural = tag in _STRUCTURE or tag in _FRAMES or "-" in tag or not _MARKERS.isdisjoint(attributes)
                if masked or (drawn and not erased and (interactive or structural)):
                    kept = {name: value for name, value in attributes.items() if name in _KEPT}
                    box = _box(layout, node, origin) if drawn and not erased else None
                    item = PageNode(frame_id, layout.backend_ids[node], tag, kept, parent, base_url, box, interactive)
                    item.value = layout.strings[values.get(node, -1)]
                    nodes.append(item)
                    parent = len(nodes) - 1
                    if tag in _FRAMES and box:
                        item.child_frame_id = self._frame(frames.get(node), item.backend_id, parent, box[:2])
                around[node] = (parent, erased, in_control or interactive)
        return layout

    def _is_full(self) -> bool:
        outline = self.outline
        outline.scanned += 1
        if len(outline.nodes) >= NODE_LIMIT or outline.scanned > SCAN_LIMIT:
            outline.truncated = "node_limit" if len(outline.nodes) >= NODE_LIMIT else "scan_limit"
        return outline.truncated is not None

    def _frame(self, index: int | None, backend_id: int, holder: int, origin: tuple[int, int]) -> str | None:
        if index is not None:
            return self.document(index, holder, origin).field("frameId")
        remote = self.remote_frames.get(backend_id)
        return _Scan(self.outline, remote).document(0, holder, origin).field("frameId") if remote else None

    def _add_text(self, layout: Layout, node: int, owner: int | None, erased: bool, holder: int | None) -> None:
        nodes, style = self.outline.nodes, layout.styles[node]
        if owner is not None and nodes[owner].tag == "select":
            if layout.tags[layout.parents[node]] == "option":
                nodes[owner].options.append(squeeze(layout.value(node)))
        elif style and not erased and not layout.is_unreadable(node, style):
            while owner is not None and owner != holder and len(nodes[owner].text) < 2 * TEXT_CHARS:
                nodes[owner].text += layout.value(node)[: 2 * TEXT_CHARS]
                owner = nodes[owner].parent


def _is_control(tag: str, attributes: dict[str, str]) -> bool:
    if tag in _CONTROLS or (tag in ("a", "area") and "href" in attributes):
        return True
    editable = attributes.get("contenteditable") in ("", "true", "plaintext-only")
    return editable or attributes.get("tabindex", "-1") != "-1" or attributes.get("draggable") == "true"


def _invites_clicks(layout: Layout, node: int, style: Style | None, listening: bool) -> bool:
    if style is None or layout.tags[node] in ("html", "body", "label"):
        return False
    if style.cursor == "pointer":
        return True
    # A framework listens at its root for every click, so only a small listener is a thing to click.
    return (
        listening
        and layout.bounds[node][3] <= 120
        and not any(tag in _CONTROLS or tag == "a" for tag in _inside(layout, node))
    )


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
