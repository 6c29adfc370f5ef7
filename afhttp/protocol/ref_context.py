"""What a control stands for, and whether it still does.

A list that reuses its nodes by position leaves "Delete Tern" in the page, and makes it delete the skua. A counter or a
toggle changes its words too, so a change alone proves nothing. The evidence is in which words told the row from its
neighbours, whether those have changed as well, and whether the caller's own action on the control came in between.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+")
_COUNT = re.compile(r"\([^()]*+\)")
_ENDING = re.compile(r"e?s$|ed$")
_STATES = {"on", "off", "more", "less", "fewer", "all", "none", "dark", "light"}


class Row(NamedTuple):
    words: str
    content: str
    """All its text, the values of its fields and the names of its pictures."""


class Surrounding(NamedTuple):
    """The control itself, or an element around it."""

    node: int
    own: Row
    rows: Mapping[int, Row] | None
    """If it is a row of a list: each row, by node."""


@dataclass(frozen=True, slots=True)
class Meaning:
    name: str
    """Empty if it shows a value or a state, which is meant to change."""
    surroundings: tuple[Surrounding, ...]
    """From the control outward."""
    watched: tuple[int, str, str]
    """For a quick check in the page: how many levels up its outermost row is, that row's text, and its own label."""


def _stems(name: str) -> list[str]:
    return [_ENDING.sub("", word) for word in _WORD.findall(name)]


def _keeps_name(old: str, new: str, acted_on: bool) -> bool:
    if _NUMBER.search(" ".join(_COUNT.findall(old + new))):  # "Cart (empty)" and "Cart (1 item)".
        old, new = _COUNT.sub("", old), _COUNT.sub("", new)
    before, after = _WORD.findall(old), _WORD.findall(new)
    if not (before and after) or _stems(old) == _stems(new):
        return True
    if not acted_on:
        return False
    # Its own click turned it. "Play" to "Pause" is a toggle; "Delete Auk" to "Delete Tern" is the next in line.
    if before[0] != after[0] or before[-1].lower() in _STATES:
        return True
    return all(word.islower() or word in before or word.lower() in _STATES for word in after[1:])


def _took_a_neighbours_place(old_rows: Mapping[int, Row], rows: Mapping[int, Row], node: int) -> bool:
    """Whether the row holds just what another did, and that one has moved on."""
    content = rows[node].content
    return any(
        it.content == content and (other not in rows or rows[other].content != content)
        for other, it in old_rows.items()
    )


def _all_keep_their_titles(old_rows: Mapping[int, Row], rows: Mapping[int, Row], pattern: re.Pattern[str]) -> bool:
    """A row's title is the first word that no other row has. While those stay, what changes is a state or a time."""
    words = {node: pattern.findall(row.words) for node, row in old_rows.items()}
    counts = Counter(word for found in words.values() for word in set(found))
    for node, found in words.items():
        title = next((word for word in found if counts[word] == 1), None)
        if title and (node not in rows or title not in pattern.findall(rows[node].words)):
            return False
    return True


def _keeps_row(old: Surrounding, new: Surrounding, label: str, acted_on: bool) -> bool:
    if old.rows is None or old.own == new.own:
        return True
    rows = new.rows or {new.node: new.own}
    is_more_than_its_label = old.own.content != "".join(label.split())
    if is_more_than_its_label and old.own.content != new.own.content:
        if _took_a_neighbours_place(old.rows, rows, new.node):
            return False
    before, after = old.own.words, new.own.words
    neighbours = {node: row.words for node, row in old.rows.items() if node != old.node}
    for pattern in (_WORD, _NUMBER):
        theirs = set(pattern.findall(" ".join(neighbours.values())))
        if own := set(pattern.findall(before)) - theirs:
            own = own - set(pattern.findall(label)) or own
            break
    else:  # Nothing told it from its neighbours.
        pattern, own = _WORD, set(_WORD.findall(before))
    if not (lost := own - set(pattern.findall(after))):
        return True
    keeps_title = next(word for word in pattern.findall(before) if word in own) not in lost
    if keeps_title and _all_keep_their_titles(old.rows, rows, pattern):
        return True
    if len(rows) != len(old.rows):
        return False
    changed = [
        words
        for node, words in neighbours.items()
        if node not in rows or pattern.findall(rows[node].words) != pattern.findall(words)
    ]
    gained = set(pattern.findall(after)) - set(pattern.findall(before))
    has_moved_in = not gained.isdisjoint(pattern.findall(" ".join(changed)))
    if lost <= set(pattern.findall(label)) and not has_moved_in and (acted_on or pattern is _WORD):
        return True  # Only its own label has changed, and that is judged by itself.
    return not changed and (pattern is _NUMBER or (len(lost) == 1 and len(own) > 1))


def is_same(old: Meaning, new: Meaning, acted_on: bool) -> bool:
    """acted_on: the caller has acted on this very control since `old` was read."""
    now = {it.node: it for it in new.surroundings}
    label = old.surroundings[0].own.words if old.surroundings else ""
    return _keeps_name(old.name, new.name, acted_on) and all(
        _keeps_row(it, now[it.node], label, acted_on) for it in old.surroundings if it.node in now
    )
