"""Whether a media query holds on a screen of some width."""

import operator
import re
from functools import lru_cache

_FEATURE = re.compile(r"\(([^()]*)\)")
_LENGTH = re.compile(r"(\d{1,6}(?:\.\d{1,6})?)(px|r?em)?")
_COMPARISON = re.compile(r"(<=|>=|<|>)")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SETTINGS = {"orientation": "landscape", "prefers-color-scheme": "light", "prefers-reduced-motion": "no-preference"}


def _pixels(term: str, width: int) -> float | None:
    if term in ("width", "device-width"):
        return width
    if not (length := _LENGTH.fullmatch(term)):
        return None
    return float(length[1]) * (16 if length[2] in ("em", "rem") else 1)


def _feature(text: str, width: int) -> bool | None:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if name in _SETTINGS:
        return value == _SETTINGS[name]
    if colon:
        bound, _, name = name.partition("-")
        text = f"{name} {'>=' if bound == 'min' else '<='} {value}"
    parts = [part.strip() for part in _COMPARISON.split(text)]
    terms = [pixels for term in parts[::2] if (pixels := _pixels(term, width)) is not None]
    if len(terms) < max(2, len(parts[::2])):
        return None
    return all(_COMPARE[sign](a, b) for a, sign, b in zip(terms, parts[1::2], terms[1:], strict=False))


def _query(text: str, width: int) -> bool | None:
    words = set(_FEATURE.sub(" ", text).split()) - {"only", "and"}
    if words - {"not", "all", "screen", "print", "speech", "handheld", "tv", "projection"}:
        return None
    verdicts = [_feature(feature, width) for feature in _FEATURE.findall(text)]
    if False in verdicts or words - {"not", "all", "screen"}:
        return "not" in words
    return None if None in verdicts else "not" not in words


@lru_cache(maxsize=1024)
def holds(queries: str, width: int) -> bool | None:
    """Whether any of the queries matches at this width, or None if only a browser could tell."""
    verdicts = [_query(query, width) for query in queries[:1000].lower().split(",")]
    if True in verdicts:
        return True
    return None if None in verdicts else False
