"""A DOM snapshot as one tree: shadow roots flattened, frames inlined, and what the layout says written on as marks."""

import re
from functools import lru_cache
from typing import Any

from turbohtml import Element, Node, Text

from afhttp.content.clean.visibility import is_folded, makes_an_entrance
from afhttp.content.clean.whitespace import Gaps
from afhttp.content.dom import marks
from afhttp.content.dom.layout import ELEMENT, TEXT, Layout
from afhttp.content.formats.html import Tree, shown_base, title_text
from afhttp.protocol import effort
from afhttp.protocol.snapshots import Snapshot, Style, decode_message
from afhttp.protocol.trackers import is_tracker

MAX_DEPTH = 500
_GENERIC_BLOCKS = {"div", "section", "article", "header", "footer", "p"}
_INLINE = {"a", "span", "b", "i", "em", "strong", "small", "label", "code", "time", "cite", "font", "abbr", "q"}
_UNMARKED = {"head", "br", "wbr", "col", "colgroup", "option", "optgroup", "source", "track", "annotation"}
_WORDLESS = {"img", "input", "iframe", "select", "button", "svg", "i"}
_OPAQUE = {"select", "textarea", "math"}
_TABLE_FLOWS = {"table": "table", "table-row": "tr", "table-cell": "td"}
_is_monospace = lru_cache(maxsize=256)(re.compile(r"mono|courier|consolas|menlo", re.I).search)
_WORD = re.compile(r"[^\W\d_]{2}|[$€£¥]")


def compose(snapshot: Snapshot) -> Tree:
    holder = Element("div")
    layout = _Process(snapshot).build(0, holder, 0)
    root = next(holder.iter_elements(), holder)
    return Tree(root, title_text(layout.field("title")), shown_base(layout.field("baseURL")), laid_out=True)


class _Process:
    def __init__(self, snapshot: Snapshot) -> None:
        self.remote_frames = snapshot.remote_frames
        self.result: dict[str, Any] = decode_message(snapshot.reply)["result"]
        self.result["strings"].append("")

    def build(self, index: int, holder: Element, depth: int) -> Layout:
        layout = Layout(self.result["documents"][index], self.result["strings"])
        frames = layout.rare("contentDocumentIndex")
        for node, element, frame_depth in _Document(layout).build(holder, depth):
            inner = Element("div")
            if node in frames:
                frame = self.build(frames[node], inner, frame_depth)
            elif remote := self.remote_frames.get(layout.backend_ids[node]):
                frame = _Process(remote).build(0, inner, frame_depth)
            else:
                continue
            address = frame.field("documentURL")
            if not address.startswith("chrome-error:") and not is_tracker(address, layout.field("documentURL")):
                inner.resolve_links(shown_base(frame.field("baseURL")))
                element.clear()
                element.append(inner)
        return layout


class _Document:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.values = layout.rare("inputValue") | layout.rare("textValue")
        self.checked = layout.rare("inputChecked")
        self.selected = layout.rare("optionSelected")
        self.controlled: set[str] = set()
        self.orders: dict[Node, int] = {}
        self.gaps = Gaps(layout)

    def build(self, holder: Element, depth: int) -> list[tuple[int, Element, int]]:
        """Append the document to `holder`, and return its visible frames."""
        layout = self.layout
        # For each element: its twin, its depth, and whether the layout has anything to say about what is in it.
        built: dict[int, tuple[Element, int, bool]] = {0: (holder, depth, True)}
        frames, late = [], []
        reordered: dict[int, None] = {}
        for node, parent_node in enumerate(layout.parents):
            if node % 64 == 0:
                effort.check()
            if parent_node not in built:
                continue
            parent, level, judged = built[parent_node]
            tag, style = layout.tags[node], layout.styles[node]
            if layout.types[node] == TEXT:
                self._add_text(node, parent, style, judged)
            elif tag.startswith("::"):
                text = layout.generated.get(node, "")
                if tag == "::first-letter" or not style or not _WORD.search(text) or style.visibility != "visible":
                    continue
                if tag == "::before":
                    parent.insert(0, Text(text))
                elif tag == "::after":
                    late.append((parent, Text(text)))
            elif layout.types[node] == ELEMENT:
                attributes = self._attributes(node, tag)
                hidden = judged and tag not in _UNMARKED and self._hidden(node, style, attributes)
                if hidden and not is_folded(tag, attributes, parent, self.controlled):
                    attributes[marks.HIDDEN] = "boxed" if style else ""
                elif judged and style and not hidden:
                    self._mark(node, style, layout.styles[parent_node], attributes)
                element = Element(tag, attributes)
                parent.append(element)
                self.gaps.note(node, element, attributes.get(marks.FLOW) == "apart")
                outer = layout.styles[parent_node]
                if style and outer and outer.display.endswith(("flex", "grid")):
                    if style.order != "0" or outer.flex_direction.endswith("reverse"):
                        reordered[parent_node] = None
                    self.orders[element] = int(style.order)
                skipped = style is not None and style.content_visibility == "auto"  # Not laid out until it is near.
                closed = tag == "details" and "open" not in attributes
                inside = judged and not (hidden or skipped or closed or tag in _OPAQUE)
                built[node] = (element, level + 1, inside) if level < MAX_DEPTH else (parent, level, inside)
                if tag in ("iframe", "frame", "object", "embed") and marks.HIDDEN not in attributes:
                    frames.append((node, element, level + 3))
        for node in reordered:
            self._reorder(built[node][0], layout.styles[node])
        for parent, generated in late:
            parent.append(generated)
        return frames

    def _reorder(self, container: Element, style: Style | None) -> None:
        """Put a flex or grid container's children in the order that they are displayed in."""
        children = sorted(container.children, key=lambda child: self.orders.get(child, 0))
        backwards = style is not None and style.display.endswith("flex") and style.flex_direction.endswith("reverse")
        container.extend(children[::-1] if backwards else children)

    def _hidden(self, node: int, style: Style | None, attributes: dict[str, str]) -> bool:
        if style is None:
            return not self.layout.drawn[node]
        if style.opacity != "1" and style.position not in ("absolute", "fixed") and makes_an_entrance(attributes):
            style = style._replace(opacity="1") if self.layout.is_below_the_fold(node) else style
        if style.visibility != "visible" and self.layout.tags[node] in _WORDLESS:
            return True
        return style.content_visibility == "hidden" or self.layout.is_erased(node, style)

    def _attributes(self, node: int, tag: str) -> dict[str, str]:
        attributes = self.layout.attributes(node)
        if "aria-controls" in attributes and (attributes.get("role") == "tab" or "aria-expanded" in attributes):
            self.controlled.add(attributes["aria-controls"])
        if tag in ("input", "textarea", "option"):
            flag, live = ("selected", self.selected) if tag == "option" else ("checked", self.checked)
            attributes.pop(flag, None)
            if node in live:
                attributes[flag] = ""
            if node in self.values:
                attributes["value"] = self.layout.strings[self.values[node]]
        return attributes

    def _mark(self, node: int, style: Style, outer: Style | None, attributes: dict[str, str]) -> None:
        if "style" in attributes or "hidden" in attributes or "popover" in attributes:
            attributes[marks.SHOWN] = ""
        tag, display = self.layout.tags[node], style.display
        if tag in _INLINE or "-" in tag:
            in_row = outer is not None and outer.display.endswith("flex") and outer.flex_direction.startswith("row")
            if display != "inline":
                apart = display.startswith("inline") or (in_row and tag in _INLINE)
                attributes[marks.FLOW] = _TABLE_FLOWS.get(display, "apart" if apart else "block")
        elif tag in _GENERIC_BLOCKS and display != "block":
            if display in _TABLE_FLOWS:
                attributes[marks.FLOW] = _TABLE_FLOWS[display]
            elif display == "inline":
                attributes[marks.FLOW] = "inline"
            elif tag == "div" and display == "inline-block" and self.layout.is_narrow(node):  # A single letter.
                attributes[marks.FLOW] = "apart"
        verbatim = style.white_space_collapse == "preserve" and display == "block" and tag != "pre"
        if verbatim and tag in ("div", "code") and _is_monospace(style.font_family):
            attributes[marks.FLOW] = "code"

    def _add_text(self, node: int, parent: Element, style: Style | None, judged: bool) -> None:
        text = self.layout.value(node)
        if not judged or text.isspace() or not text:
            parent.append(Text(text))
            self.gaps.interrupt()
        elif style is None or self.layout.is_unreadable(node, style):
            parent.append(Element("span", {marks.HIDDEN: ""}, [Text(text)]))
        elif style.white_space_collapse != "collapse" and "\n" in text:
            for number, line in enumerate(text.split("\n")):
                parent.extend([Element("br"), Text(line)] if number else [Text(line)])
            self.gaps.interrupt()
        elif style.white_space_collapse != "collapse" or _is_monospace(style.font_family):
            parent.append(Text(text))
            self.gaps.interrupt()
        else:
            parent.append(Text(self.gaps.before(node, text) + text))
