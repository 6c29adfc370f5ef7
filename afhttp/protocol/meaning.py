"""What a control stands for, and whether it still does.

A list that reuses its nodes by position leaves "Delete Tern" in the page, and makes it delete the skua. A counter or a
toggle changes its words too, so a change alone proves nothing. The evidence is in which words told the row from its
neighbours, whether those have changed as well, and whether the caller's own action on the control came in between.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+")
_STATES = {"on", "off", "more", "less", "all", "none", "dark", "light"}


class Surrounding(NamedTuple):
    """The control itself, or an element around it."""

    node: int
    text: str
    rows: Mapping[int, str] | None
    """If it is a row of a list: the text of each row, by node."""


@dataclass(frozen=True, slots=True)
class Meaning:
    name: str
    """Empty if it shows a value or a state, which is meant to change."""
    surroundings: tuple[Surrounding, ...]
    """From the control outward."""
    watched: tuple[int, str, str]
    """For a quick check in the page: how many levels up its outermost row is, that row's text, and its own label."""


def _keeps_name(old: str, new: str, acted_on: bool) -> bool:
    before, after = _WORD.findall(old), _WORD.findall(new)
    if not (before and after) or before == after:
        return True
    # Its own click turned it. "Play" to "Pause" is a toggle; "Delete Auk" to "Delete Tern" is the next in line.
    others = [word for word in after[1:] if word not in before and word.lower() not in _STATES]
    return acted_on and not (before[0] == after[0] and any(not word.islower() for word in others))


def _keeps_row(old: Surrounding, new: Surrounding, label: str, acted_on: bool) -> bool:
    if old.rows is None or old.text == new.text:
        return True
    neighbours = {node: text for node, text in old.rows.items() if node != old.node}
    for pattern in (_WORD, _NUMBER):
        theirs = set(pattern.findall(" ".join(neighbours.values())))
        if own := set(pattern.findall(old.text)) - theirs:
            own = own - set(pattern.findall(label)) or own
            break
    else:  # Nothing told it from its neighbours.
        pattern, own = _WORD, set(_WORD.findall(old.text))
    if not (lost := own - set(pattern.findall(new.text))):
        return True
    rows = new.rows or {new.node: new.text}
    if len(rows) != len(old.rows):
        return False
    changed = [
        text for node, text in neighbours.items() if pattern.findall(rows.get(node, "")) != pattern.findall(text)
    ]
    gained = set(pattern.findall(new.text)) - set(pattern.findall(old.text))
    has_moved_in = not gained.isdisjoint(pattern.findall(" ".join(changed)))
    if lost <= set(pattern.findall(label)) and not has_moved_in and (acted_on or pattern is _WORD):
        return True  # Only its own label has changed, and that is judged by itself.
    return not changed and (pattern is _NUMBER or 2 * len(lost) <= len(own))


def is_same(old: Meaning, new: Meaning, acted_on: bool) -> bool:
    """acted_on: the caller has acted on this very control since `old` was read."""
    now = {it.node: it for it in new.surroundings}
    label = old.surroundings[0].text if old.surroundings else ""
    return _keeps_name(old.name, new.name, acted_on) and all(
        _keeps_row(it, now[it.node], label, acted_on) for it in old.surroundings if it.node in now
    )
