"""Restoring the spaces between words. Generated markup has none between elements, and leaves the gaps to CSS."""

import re

from turbohtml import Element, Text

from afhttp.content.dom import marks
from afhttp.content.dom.layout import Layout

_INLINE = ":is(span, a, b, i, em, strong, small, time)"
_BLOCKS = f"{_INLINE}:is(.block, .d-block, [style*='display:block'], [style*='display: block'])"
_ROWS = ".flex, .d-flex, .inline-flex, .grid, [style*=flex], [style*=grid]"
_WORD_GAP = re.compile(r"[\w%)][\w$€£¥(]")
_RUN_NAME = re.compile(r"c\d+(?: c\d+)*")
_PADDED = {"code", "mark", "kbd", "samp", "tt"}


def guess_flow(root: Element) -> None:
    """Guess breaks and spaces when there is no layout, from inline styles, utility classes and the adjoining text."""
    for element in root.select(f"{_BLOCKS}:not(pre *)"):
        element.attrs[marks.FLOW] = "block"
    for element in root.select(f"{_INLINE} + {_INLINE}:not(:is(pre, code, tt, kbd, samp, .sig) *)"):
        before = element.previous_sibling
        if not isinstance(before, Element):
            continue
        left, right = before.text, element.text
        if not _WORD_GAP.fullmatch(left[-1:] + right[:1]) or (len(left) == 1 and (left.isalpha() or len(right) == 1)):
            continue  # An initial letter, or a word that is spelt out in boxes.
        parent, names = element.parent, {element.attr("class") or "", before.attr("class") or ""}
        assert isinstance(parent, Element)
        # An editor exports prose as runs that end anywhere, and a long address is shown in parts.
        is_prose = (parent.tag == "p" and len(names) > 1) or "/" in left or any(map(_RUN_NAME.fullmatch, names))
        starts_anew = any(names) and not is_prose and (right[0].isupper() or right[0] in "0123456789$€£¥")
        if starts_anew or parent.matches(_ROWS):
            element.insert_before(Text(" "))


class Gaps:
    """Finds spaces from a layout: text that is drawn apart gets one, and letters that touch are one word."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._boxes: dict[int, Element] = {}
        """For each node, the nearest element around it that is marked as `apart`."""
        self._last: tuple[int, str] | None = None

    def note(self, node: int, element: Element, is_apart: bool) -> None:
        if box := element if is_apart else self._boxes.get(self._layout.parents[node]):
            self._boxes[node] = box

    def interrupt(self) -> None:
        self._last = None

    def before(self, node: int, text: str) -> str:
        """The space that belongs before this text, if any."""
        last, self._last = self._last, None if text[-1].isspace() else (node, text)
        if last is None or text[0].isspace():
            return ""
        layout = self._layout
        (x, y, width, height), (x0, y0, width0, height0) = layout.bounds[node], layout.bounds[last[0]]
        gap = max(x - x0 - width0, x0 - x - width) if y < y0 + height0 and y0 < y + height else None
        parents = layout.parents[last[0]], layout.parents[node]
        boxes, seam = [self._boxes.get(parent) for parent in parents], last[1][-1] + text[0]
        if boxes[0] is boxes[1]:
            wide = (
                gap is not None and gap >= 3 and _WORD_GAP.fullmatch(seam) and not (seam.isalpha() and seam.islower())
            )
            return " " if wide and _PADDED.isdisjoint(layout.tags[parent] for parent in parents) else ""
        is_one_word = len(last[1]) == len(text) == 1 or last[1][-1] in "$€£¥" or text[0] in ".,%"
        if gap is None or abs(gap) > 1.5 or not is_one_word:
            return " "
        for box in filter(None, boxes):
            box.attrs[marks.FLOW] = "inline" if box.tag == "div" else "joined"
        return ""


def _set_apart(element: Element) -> None:
    element.insert_before(Text(" "))
    element.insert_after(Text(" "))


def _is_initial(element: Element) -> bool:
    """Whether the element is a drop cap, which floats and so looks like a block."""
    after = element.next_sibling
    return isinstance(after, Text) and after.data[:1].isalpha() and len(text := element.text) == 1 and text.isupper()


def apply_flow(root: Element) -> None:
    for element in root.select(f"[{marks.FLOW}]:not(td, th, tr)"):
        flow = element.attr(marks.FLOW)
        if flow == "inline":
            element.tag = "span"
        elif flow == "apart":
            element.tag = "span" if element.tag == "div" else element.tag
            _set_apart(element)
        elif flow == "joined" or _is_initial(element):
            continue
        elif element.tag == "span" or "-" in element.tag:
            element.tag = "div"
        else:
            element.wrap(Element("div"))
    for element in root.select("a + a, button, label, select, textarea, input, option, svg text"):
        if element.tag != "a" or isinstance(element.previous_sibling, Element):
            _set_apart(element)
