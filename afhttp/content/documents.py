"""Responses that are not HTML: PDF, JSON, XML, Markdown and plain text."""

import codecs
import re
from pathlib import Path

from turbohtml.detect import detect

from afhttp.protocol.errors import AfhttpError

MAX_PDF_PAGES = 2000


def decode(body: bytes, charset: str | None) -> str:
    sniffed = detect(body)
    return body.decode(f"whatwg-{charset}" if charset and not sniffed.bom else sniffed.codec or "ascii").lstrip(
        "\ufeff"
    )


def known_charset(label: str | None) -> str | None:
    """Browsers ignore a label that the Encoding Standard does not have."""
    try:
        return label and codecs.lookup(f"whatwg-{label}") and label
    except (LookupError, ValueError):
        return None


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def read_pdf(source: bytes | Path) -> tuple[str, list[str], int]:
    """The title, the text of each page up to the limit, and the number of pages."""
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(source) as document:
            count = min(len(document), MAX_PDF_PAGES)
            pages = [document[number].get_textpage().get_text_bounded() for number in range(count)]
            title = document.get_metadata_value("Title")
            # PDFium marks a hyphen at the end of a line with U+0002.
            return title, [page.replace("\r\n", "\n").replace("\x02", "").strip() for page in pages], len(document)
    except pypdfium2.PdfiumError as error:
        raise AfhttpError("artifact_capture_failed", f"the PDF cannot be read: {error}") from None
