"""Text and images for MCP replies: cut to size, with a cursor to the rest, and page text marked as untrusted."""

import io
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import FetchWarning
from afhttp.runtime.output_limit import end_of_part

MAX_SIDE_PX = 1568
MAX_IMAGE_BYTES = 750_000
"""A megabyte in base64."""
_PASSAGE_CHARS = 900
_MAX_KEPT_CHARS = 20_000_000
_MARKUP = r"\]\([^\s()]{0,2000}\)|[\\*_`~\[\]]"


def untrusted(text: str) -> str:
    """Wrap a page's text in a random tag, which the page cannot guess and so cannot close."""
    tag = f"untrusted-{os.urandom(3).hex()}"
    return f"<{tag}>\n{text.strip(chr(10))}\n</{tag}>"


def warning_lines(warnings: Iterable[FetchWarning]) -> list[str]:
    """The first few warnings, less `artifact_tiny`: a model can see for itself that a text is short."""
    return [f"warning {it.code}: {it.detail[:300]}" for it in warnings if it.code != "artifact_tiny"][:5]


def _through_markup(words: str) -> str:
    """A pattern for words as a person reads them, which Markdown may have escaped, stressed or linked."""
    inside, between = f"(?:{_MARKUP})*+", rf"(?:\s|{_MARKUP})++"
    spelt = (inside.join(map(re.escape, word)) for word in re.sub(_MARKUP, "", words).split())
    return between.join(spelt) or re.escape(words)


class Pager:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: dict[str, str] = {}
        self._numbers = itertools.count(1)

    def first(self, text: str) -> str:
        if len(text) <= self._limit:
            return untrusted(text)
        return self.more(f"{self._keep(text)}:0")

    def _keep(self, text: str) -> str:
        while self._kept and sum(map(len, self._kept.values())) + len(text) > _MAX_KEPT_CHARS:
            del self._kept[next(iter(self._kept))]
        self._kept[key := str(next(self._numbers))] = text
        return key

    def passages(self, text: str, words: str | None) -> str:
        """The passages that contain `words`, each with a cursor for reading on from there."""
        if not words:
            return text
        key = self._keep(text)
        found, end = [], 0
        for match in re.finditer(_through_markup(words), text, re.I):
            if match.start() >= end:
                start = max(end, text.rfind("\n", 0, match.start()) + 1, match.start() - _PASSAGE_CHARS // 3)
                end = max(match.end(), end_of_part(text, start, _PASSAGE_CHARS))
                found.append(f'[more="{key}:{start}"]\n{text[start:end].strip()}')
        return "\n\n".join(found) or "(that text is not on the page)"

    def more(self, cursor: str) -> str:
        key, _, offset = cursor.partition(":")
        if key not in self._kept or not (offset.isdecimal() and len(offset) < 12):
            raise AfhttpError("invalid_argument", "that cursor is unknown, or too old", "Make the call again.")
        text, start = self._kept[key], int(offset)
        end = end_of_part(text, start, self._limit)
        part = untrusted(text[start:end])
        if end >= len(text):
            return part
        rest = f'\nCut at {end} of {len(text)} characters. For the rest call read with more="{key}:{end}".'
        return part + rest


def picture(path: Path, part: int) -> tuple[bytes, str, int]:
    """One part at a size that models take, its type, and the number of parts. Squeezing a tall page would blur it."""
    from PIL import Image

    with Image.open(path) as whole:
        step = max(MAX_SIDE_PX, whole.width)
        parts = -(-whole.height // step)
        if part > parts:
            raise AfhttpError("invalid_argument", f"the picture has {parts} part(s)")
        piece = whole.crop((0, (part - 1) * step, whole.width, min(part * step, whole.height))).convert("RGB")
    piece.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
    for kind, quality in (("png", 0), ("jpeg", 80), ("jpeg", 40), ("jpeg", 10)):
        piece.save(encoded := io.BytesIO(), kind, quality=quality, compress_level=3)
        if encoded.tell() <= MAX_IMAGE_BYTES:
            break
    return encoded.getvalue(), f"image/{kind}", parts
