"""Each control's name and the list rows around it, from which `ref_context` judges whether a ref still holds."""

import itertools
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict

from afhttp.content.dom.layout import TEXT, Layout
from afhttp.protocol.ref_context import Meaning, Row, Surrounding

MAX_LEVELS = 8
MAX_ROW_TEXTS = 60
MAX_ROW_CHARS = 1000
FEW_TEXTS = 8
_ROW_TAGS = {"tr", "li", "article"}
_NO_WORDS = {"script", "style", "textarea", "option"}
_SHOWS_STATE = {"aria-pressed", "aria-checked", "aria-expanded", "aria-haspopup", "contenteditable"}
_SHOWS_VALUE = {"combobox", "textbox", "searchbox", "slider", "spinbutton", "switch"}


class _Texts:
    """The text of any element, without a walk over it. A snapshot lists its nodes in document order."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._nodes = [node for node, kind in enumerate(layout.types) if kind == TEXT]
        self._first = [0, *itertools.accumulate(kind == TEXT for kind in layout.types)]
        self._ends = list(range(1, len(layout.parents) + 1))
        for node in range(len(layout.parents) - 1, 0, -1):
            if self._ends[node] > self._ends[parent := layout.parents[node]]:
                self._ends[parent] = self._ends[node]
        self._known: dict[int, tuple[str, str] | None] = {}
        self._valued = [node for node, tag in enumerate(layout.tags) if tag in ("input", "img")]
        self._input_values = layout.rare("inputValue")

    def _value(self, node: int) -> str:
        attributes = self._layout.attributes(node)
        if self._layout.tags[node] == "img":
            return attributes.get("alt") or attributes.get("src", "")
        if attributes.get("type") in ("checkbox", "radio"):
            return ""
        return self._layout.strings[self._input_values.get(node, -1)]

    def of(self, node: int) -> tuple[str, str] | None:
        """Its words, and all that it holds without white space: `textContent`, then its fields and pictures.

        None if it has too much to be a row.
        """
        if node not in self._known:
            layout, end = self._layout, self._ends[node]
            first, last = self._first[node], self._first[end]
            valued = range(bisect_right(self._valued, node), bisect_left(self._valued, end))
            self._known[node] = None
            if last - first + len(valued) <= 4 * MAX_ROW_TEXTS:
                texts = [(layout.tags[layout.parents[it]], layout.value(it)) for it in self._nodes[first:last]]
                words = [text for tag, text in texts if tag not in _NO_WORDS and not text.isspace()]
                if sum(map(len, words)) <= MAX_ROW_CHARS or layout.tags[node] in _ROW_TAGS or len(words) <= FEW_TEXTS:
                    whole = "".join(text for _, text in texts) + "".join(self._value(self._valued[it]) for it in valued)
                    self._known[node] = " ".join(words)[:MAX_ROW_CHARS], "".join(whole.split())
        return self._known[node]


def _has_own_name(attributes: dict[str, str], names: Counter[str]) -> bool:
    """A control in a list cannot have an id or a name to itself, unless there is a number in it."""
    own = (attributes.get("id"), attributes.get("name") if names[attributes.get("name", "")] == 1 else None)
    return any(it and not any(map(str.isdigit, it)) for it in own)


def meanings_of(layout: Layout, controls: dict[int, dict[str, str]]) -> dict[int, Meaning]:
    """controls: the attributes of each, by node. The answer is by backend id."""
    texts, ids = _Texts(layout), layout.backend_ids
    names = Counter(attributes.get("name", "") for attributes in controls.values())
    # Rows are siblings that each hold a control at the same place.
    lists: dict[tuple[int, str], dict[int, Row]] = defaultdict(dict)
    places: dict[int, list[tuple[int, Row, dict[int, Row]]]] = {}
    for control, attributes in controls.items():
        places[control] = []
        node, path = control, ""
        for _ in range(0 if _has_own_name(attributes, names) else MAX_LEVELS):
            if layout.tags[node] in ("body", "html", "#document") or (text := texts.of(node)) is None:
                break
            path = f"{layout.tags[node]}>{path}"
            rows = lists[layout.parents[node], path]
            words = f"{text[0]} {attributes.get('aria-label', '')}" if node == control else text[0]
            places[control].append((node, rows.setdefault(ids[node], Row(words, text[1])), rows))
            if layout.tags[node] == "tr":
                break
            node = layout.parents[node]
    meanings = {}
    for control, attributes in controls.items():
        label, own = attributes.get("aria-label", ""), texts.of(control) or ("", "")
        shows_state = attributes.get("role") in _SHOWS_VALUE or not _SHOWS_STATE.isdisjoint(attributes)
        is_button = attributes.get("type") in ("button", "submit")
        name = label or own[0] or (attributes.get("value", "") if is_button else "") or attributes.get("title", "")
        is_editable = "contenteditable" in attributes or attributes.get("role") in _SHOWS_VALUE - {"switch"}
        surroundings, watched = [], (0, own[1], label)
        for level, (node, row, rows) in enumerate(() if is_editable and own[0] else places[control]):
            is_row = len(rows) > 1 or layout.tags[node] in _ROW_TAGS
            surroundings.append(Surrounding(ids[node], row, rows if is_row else None))
            if is_row and (text := texts.of(node)):
                watched = (level, text[1], label)
        is_panel = len(own[0]) > 200 or layout.tags[control] in ("select", "textarea")
        meanings[ids[control]] = Meaning("" if shows_state or is_panel else name, tuple(surroundings), watched)
    return meanings
