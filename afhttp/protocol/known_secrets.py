"""Values that are known to be secrets, and finding them in a text."""

import html
import json
import re
from collections import OrderedDict
from urllib.parse import quote, quote_plus

from afhttp.protocol.secret_signs import is_word

MASK = "***"
MAX_VALUES = 100_000
_RECENT = 300
_HEAD_CHARS = 12
_RUN = re.compile(r"[A-Za-z\d]+")


def _spellings(value: str) -> set[str]:
    """The ways a value may be written: as it is, escaped for JSON, HTML or Markdown, and URL-encoded."""
    if value.isascii() and value.isalnum():
        return {value}
    escaped = {quote(value, safe, errors="replace") for safe in ("", "!*'()", "!*()", "!*();/?:@&=+$,#")}
    posted = {quote_plus(value, errors="replace"), quote_plus(value, "*", errors="replace").replace("~", "%7E")}
    marked_up = {re.sub(f"([{special}])", r"\\\1", value) for special in (r"\\`*\[\]<>~&|", r"\\`*\[\]_", r"\\`*\[\]")}
    return {value, json.dumps(value)[1:-1], html.escape(value, quote=False), *escaped, *posted, *marked_up}


def standing_alone(pattern: str, joiners: str = "") -> re.Pattern[str]:
    """A pattern that matches only a whole word or number: `1234` is not in `1234567`, nor in `1.1234`."""
    start = rf"(?:(?<![A-Za-z\d{joiners}])(?<!\d[.,])|(?<=%[0-9A-F]{{2}}))"
    return re.compile(rf"{start}(?:{pattern})(?![A-Za-z\d]|[.,]\d)")


def _may_be_a_part(value: str) -> bool:
    """Whether it could well be a piece of some other word or number."""
    return len(value) < 8 or is_word(value) or (value.isdecimal() and len(value) < 15)


def _anchor(value: str) -> str:
    return max(_RUN.findall(value), key=len, default="")


class KnownSecrets:
    """The latest values are searched for one by one, and the rest by their longest run of letters and digits. So a
    session that has seen thousands is no slower than one that has seen a few hundred, and forgets none.
    """

    def __init__(self) -> None:
        self._recent: OrderedDict[str, str] = OrderedDict()
        """Each with its start."""
        self._older: OrderedDict[str, set[str]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._recent)

    def __contains__(self, value: str) -> bool:
        return value in self._recent or bool(self._older and value in self._older.get(_anchor(value), ()))

    def add(self, value: str) -> None:
        if value not in self._recent:
            for spelling in _spellings(value):
                self._add(spelling)

    def _add(self, spelling: str) -> None:
        self._recent[spelling] = spelling[:_HEAD_CHARS]
        if len(self._recent) > _RECENT:
            oldest, _ = self._recent.popitem(last=False)
            self._older.setdefault(_anchor(oldest), set()).add(oldest)
            if len(self._older) > MAX_VALUES:
                self._older.popitem(last=False)

    def update(self, other: "KnownSecrets") -> None:
        for anchor, values in other._older.items():
            self._older.setdefault(anchor, set()).update(values)
        for spelling in other._recent:
            self._add(spelling)

    def mask(self, text: str) -> str:
        present = [value for value, head in self._recent.items() if head in text]
        if self._older:
            anchors = {"", *_RUN.findall(text), *_RUN.findall(re.sub("%[0-9A-F]{2}", " ", text))}
            present += [value for anchor in anchors for value in self._older.get(anchor, ()) if value in text]
        for value in sorted(present, key=len, reverse=True):
            if _may_be_a_part(value):
                text = standing_alone(re.escape(value)).sub(MASK, text)
            else:
                text = _mask_cut_off(text.replace(value, MASK), value)
        return text


def _mask_cut_off(text: str, value: str) -> str:
    """A long address is shortened for show, and may then end in the middle of a secret."""
    start = text.rfind(value[:_HEAD_CHARS]) if len(value) > _HEAD_CHARS else -1
    if start < 0 or text.startswith(value, start) or not any(map(str.isdigit, value[:_HEAD_CHARS])):
        return text
    end = start + next(size for size in range(_HEAD_CHARS, len(value)) if not text.startswith(value[: size + 1], start))
    return text[:start] + MASK + text[end:] if text[end : end + 1] in ("", " ", "…") else text
