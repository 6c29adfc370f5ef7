"""One document of a DOM snapshot, and which of its nodes a person can see."""

import re
from functools import cached_property, lru_cache
from typing import Any

from afhttp.protocol.snapshots import Style

ELEMENT, TEXT = 1, 3
Rect = tuple[float, float, float, float]
"""Left, top, right, bottom."""

_EMPTY_CLIP = re.compile(r"rect\((?:[01]px,? ?){4}\)|inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?[ )].*")
_TRANSPARENT = re.compile(r"rgba\(.*, 0\)|.*/ 0\)")
_PICTURES = {"img", "video", "canvas", "svg", "picture", "iframe"}
_MAX_CAMOUFLAGE_CHECKS = 200


@lru_cache(maxsize=4096)
def _erases(style: Style) -> bool:
    """Whether a style hides its element with everything in it."""
    if float(style.opacity or 1) < 0.03:
        # In the flow of the page and animated, it is an entrance that a scroll or a frame will play.
        animated = style.animation_name != "none" or style.transition_duration.strip("0s, ")
        if not animated or style.position in ("absolute", "fixed"):
            return True
    clipped = style.position in ("absolute", "fixed") and _EMPTY_CLIP.fullmatch(style.clip)
    return bool(clipped or _EMPTY_CLIP.fullmatch(style.clip_path))


@lru_cache(maxsize=4096)
def _illegible(style: Style) -> bool:
    return style.visibility != "visible" or float(style.font_size.removesuffix("px") or 16) < 3


class Layout:
    def __init__(self, document: dict[str, Any], strings: list[str]) -> None:
        self.strings = strings
        """With an empty one at the end, since the index -1 stands for none."""
        self.document = document
        nodes, layout = document["nodes"], document["layout"]
        self.parents: list[int] = nodes["parentIndex"]
        self.types: list[int] = nodes["nodeType"]
        self._values: list[int] = nodes["nodeValue"]
        self.backend_ids: list[int] = nodes["backendNodeId"]
        tags = {index: self.strings[index].lower() for index in set(nodes["nodeName"])}
        self.tags = [tags[index] for index in nodes["nodeName"]]
        self.styles: list[Style | None] = [None] * len(self.parents)
        self.bounds: dict[int, list[float]] = {}
        self.generated: dict[int, str] = {}
        """The text of `::before` and `::after`."""
        known: dict[tuple[int, ...], Style] = {}
        columns = zip(layout["nodeIndex"], layout["styles"], layout["bounds"], layout["text"], strict=True)
        for node, style, bounds, text in columns:
            if node == 0:
                self.bounds[0] = bounds  # The window.
            elif style and self.styles[node] is None:
                key = tuple(style)
                self.styles[node] = known.get(key) or known.setdefault(key, Style(*(self.strings[i] for i in key)))
                self.bounds[node] = bounds
            if text >= 0 and self.types[node] == ELEMENT:
                self.generated[node] = self.generated.get(node, "") + self.strings[text]
        self._camouflage_checks = 0

    def field(self, name: str) -> str:
        return self.strings[int(self.document[name])]

    def value(self, node: int) -> str:
        return self.strings[self._values[node]]

    def attributes(self, node: int) -> dict[str, str]:
        flat = [self.strings[index] for index in self.document["nodes"]["attributes"][node]]
        return dict(zip(flat[::2], flat[1::2], strict=True)) if flat else {}

    def rare(self, name: str) -> dict[int, int]:
        """A property that few nodes have, by node."""
        data = self.document["nodes"].get(name, {"index": []})
        return dict(zip(data["index"], data.get("value", data["index"]), strict=True))

    def rect(self, node: int) -> Rect:
        x, y, width, height = self.bounds[node]
        return x, y, x + width, y + height

    @cached_property
    def drawn(self) -> list[bool]:
        """Whether each node or something in it has a box. `display: contents` has none of its own."""
        drawn = [style is not None for style in self.styles]
        for node in range(len(drawn) - 1, 0, -1):
            if drawn[node]:
                drawn[self.parents[node]] = True
        return drawn

    @cached_property
    def _left_edge(self) -> float:
        """A page that is written from right to left scrolls to the left of its origin."""
        roots = (node for node, tag in enumerate(self.tags) if tag in ("html", "body"))
        if not any(self.attributes(node).get("dir", "").lower() == "rtl" for node in roots):
            return 0
        return -min(float(self.document.get("contentWidth", 0)), 9000)

    @cached_property
    def labelled(self) -> set[str]:
        """The ids that a label with a box is for."""
        labels = (node for node, tag in enumerate(self.tags) if tag == "label" and self.drawn[node])
        return {name for node in labels if (name := self.attributes(node).get("for"))}

    def is_below_the_fold(self, node: int) -> bool:
        return self.bounds[node][1] > self.bounds.get(0, (0, 0, 0, 0))[3] - 150

    def is_narrow(self, node: int) -> bool:
        """Whether the node's box is taller than it is wide, as that of a single letter is."""
        _, _, width, height = self.bounds[node]
        return bool(width < height)

    def is_erased(self, node: int, style: Style) -> bool:
        """Whether an element that has a box is hidden all the same, with all that is in it."""
        if _erases(style):
            return True
        _, _, width, height = self.bounds[node]
        clips_x, clips_y = style.overflow_x != "visible", style.overflow_y != "visible"
        if (width < 2 and clips_x) or (height < 2 and clips_y):
            return self.tags[node] not in ("html", "body") and style.display != "inline" and not self._escapes(node)
        return False

    def _escapes(self, node: int) -> bool:
        """Whether a positioned descendant is drawn outside this box, which clips only what it contains."""
        own = self.styles[node]
        free = ("fixed", "absolute") if own and own.position == "static" else ("fixed",)
        for inner in range(node + 1, len(self.parents)):
            if self.parents[inner] < node:
                break
            if (style := self.styles[inner]) and style.position in free:
                return True
        return False

    def is_unreadable(self, node: int, style: Style) -> bool:
        """Whether a text node that has a box is hidden all the same."""
        x, y, width, height = self.bounds[node]
        if _illegible(style) or width * height == 0:
            return True
        if (x + width <= self._left_edge or y + height <= 0 or x > 9000) and not self._reachable(node, x):
            return True
        if x >= self.bounds.get(0, (0, 0, 9000))[2] and any(
            outer.position == "fixed" for _, outer in self._ancestry(node)
        ):
            return not self._reachable(node, 0)  # No scroll of the page brings a fixed box in.
        return style.color in self._risky_colors and self._camouflaged(node, style.color)

    def _ancestry(self, node: int) -> list[tuple[int, Style]]:
        found = []
        while (node := self.parents[node]) > 0:
            if style := self.styles[node]:
                found.append((node, style))
        return found

    def _reachable(self, node: int, x: float) -> bool:
        """Whether text outside the page's area is only scrolled away, or on a carousel's other slide."""
        positioned = False
        for ancestor, style in self._ancestry(node):
            left, top, right, bottom = self.rect(ancestor)
            if right > 0 and bottom > 0 and left < 9000:
                scrolls = style.overflow_x in ("auto", "scroll") or style.overflow_y in ("auto", "scroll")
                carousel = style.overflow_x == "hidden" and top <= self.bounds[node][1] <= bottom and x > -9000
                if scrolls or carousel or (x > 9000 and not positioned):
                    return True
            positioned = positioned or style.position in ("absolute", "fixed")
        return False

    @cached_property
    def _risky_colors(self) -> set[str]:
        styles = set(filter(None, self.styles))
        transparent = {style.color for style in styles if _TRANSPARENT.fullmatch(style.color)}
        return {"rgb(255, 255, 255)", *transparent, *(style.background_color for style in styles)}

    def _camouflaged(self, node: int, color: str) -> bool:
        """Whether text has no colour, or the colour of what is behind it."""
        background = "rgb(255, 255, 255)"
        ancestry = self._ancestry(node)
        for ancestor, style in ancestry:
            if style.background_image != "none" or self.tags[ancestor] == "svg":
                return False  # A picture behind it, a gradient clipped to the letters, or a fill of its own.
            if not _TRANSPARENT.fullmatch(style.background_color):
                background = style.background_color
                break
        else:
            if ancestry and ancestry[-1][1].color == color:
                return False  # The page's own text colour: the canvas is dark, by `color-scheme` or a parent frame.
        if _TRANSPARENT.fullmatch(color):
            return True
        return color == background and not self._painted_over(node, color, {ancestor for ancestor, _ in ancestry})

    def _painted_over(self, node: int, color: str, ancestors: set[int]) -> bool:
        self._camouflage_checks += 1
        if self._camouflage_checks > _MAX_CAMOUFLAGE_CHECKS:
            return True
        left, top, right, bottom = self.rect(node)
        return any(
            other not in ancestors and fill != color and a < right and c > left and b < bottom and d > top
            for other, fill, (a, b, c, d) in self._paint
        )

    @cached_property
    def _paint(self) -> list[tuple[int, str, Rect]]:
        paint = []
        for node, style in enumerate(self.styles):
            if style and self.types[node] == ELEMENT:
                picture = self.tags[node] in _PICTURES or style.background_image != "none"
                if picture or not _TRANSPARENT.fullmatch(style.background_color):
                    paint.append((node, "" if picture else style.background_color, self.rect(node)))
        return paint
