"""The text of a PDF."""

import re
from pathlib import Path
from typing import Any

from afhttp.protocol.errors import AfhttpError

MAX_PAGES = 2000
_COLUMN_PT = 5
_BROKEN_WORD = re.compile(r"(?<![\w-])([\w-]*+)\x02(\w*)")  # PDFium marks a hyphen at the end of a line with U+0002.


def read_pdf(source: bytes | Path) -> tuple[str, list[str], int, list[int]]:
    """The title, the text of each page up to the limit, the number of pages, and those that are only pictures."""
    import pypdfium2

    pages, scans = [], []
    try:
        with pypdfium2.PdfDocument(source) as document:
            for number in range(min(len(document), MAX_PAGES)):
                page = document[number]
                pages.append(_text(page.get_textpage()).strip("\n").rstrip())
                if not pages[-1] and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                    scans.append(number + 1)
            title, count = document.get_metadata_value("Title"), len(document)
    except pypdfium2.PdfiumError as error:
        raise AfhttpError("artifact_capture_failed", f"the PDF cannot be read: {error}") from None
    words = {word for page in pages for word in re.findall(r"[\w-]+", page.lower())}
    return title, [_BROKEN_WORD.sub(lambda it: _mended(it[1], it[2], words), page) for page in pages], count, scans


def _mended(left: str, right: str, words: set[str]) -> str:
    """Whether a hyphen is the word's own is best told by how the document spells it elsewhere."""
    looks_own = "-" in left or not (right[:1].islower() or (left + right).isupper())
    is_own = f"{left}-{right}".lower() in words or (looks_own and (left + right).lower() not in words)
    return f"{left}-{right}" if is_own else left + right


def _text(page: Any) -> str:
    text = page.get_text_bounded()
    if len(text) != page.count_chars():  # Some lie off the page, so the places of the rest are not known.
        return str(text.replace("\r\n", "\n"))
    return "\n".join(_spread(page, line[0], line.start()) for line in re.finditer(r"[^\r\n]+", text))


def _spread(page: Any, line: str, start: int) -> str:
    """A table's row keeps its columns, or else an empty cell would shift the rest."""
    left, bottom, _, top = page.get_charbox(start, loose=True)
    size = top - bottom
    if page.get_charbox(start + len(line) - 1)[2] - left < len(line) * size * 0.6:
        return line
    spread, edge = "", left
    for word in re.finditer(r"\S+", line):
        x = page.get_charbox(start + word.start())[0]
        if spread:
            spread = (spread + " ").ljust(min(round((x - left) / _COLUMN_PT), 300) if x - edge > size else 0)
        spread, edge = spread + word[0], page.get_charbox(start + word.end() - 1)[2]
    return spread
