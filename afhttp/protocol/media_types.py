"""What each media type is: its kind, which picks its converter, its extension, and whether a browser shows it."""

import mimetypes
import re
from functools import lru_cache
from typing import Literal, NamedTuple

Kind = Literal["html", "pdf", "text", "binary"]


class MediaType(NamedTuple):
    kind: Kind
    extension: str = ""
    """Empty for the one that the system's own table gives."""
    language: str = ""
    """The label of the Markdown fence that its text goes in."""
    is_shown: bool = False
    """Otherwise a browser would save it."""


_TABLE = {
    r"text/html|application/xhtml\+xml": MediaType("html", ".html", is_shown=True),
    r"application/pdf": MediaType("pdf", ".pdf"),
    r"image/svg\+xml": MediaType("text", ".svg", "xml", is_shown=True),
    r"(application|text)/json": MediaType("text", ".json", "json", is_shown=True),
    r"(application|text)/xml": MediaType("text", ".xml", "xml", is_shown=True),
    r".*[/+]json": MediaType("text", language="json", is_shown=True),
    r".*[/+]xml": MediaType("text", language="xml", is_shown=True),
    r"text/.*javascript|.*[/+]javascript": MediaType("text", ".js", "javascript", is_shown=True),
    r"text/css": MediaType("text", ".css", "css", is_shown=True),
    r"text/csv": MediaType("text", ".csv", "csv"),
    r"text/(tab-separated|calendar|vcard).*": MediaType("text"),
    r"text/.*yaml": MediaType("text", language="yaml", is_shown=True),
    r"text/.*toml": MediaType("text", language="toml", is_shown=True),
    r"text/plain": MediaType("text", ".txt", is_shown=True),
    r"text/.*": MediaType("text", is_shown=True),
    r".*json.*": MediaType("text", language="json"),
    r".*javascript.*": MediaType("text", language="javascript"),
    r".*yaml.*": MediaType("text", language="yaml"),
    r".*[/+]toml": MediaType("text", language="toml"),
    r".*/x-sh|.*x-www-form-urlencoded|.*graphql.*": MediaType("text"),
    r"image/(png|jpeg|gif|webp|avif)": MediaType("binary", is_shown=True),
    r"": MediaType("text", ".bin", is_shown=True),
}
"""The first pattern that matches wins."""
_MAX_CHARS = 255


@lru_cache(maxsize=256)
def media_type(name: str) -> MediaType:
    return next((it for pattern, it in _TABLE.items() if re.fullmatch(pattern, name[:_MAX_CHARS])), MediaType("binary"))


def is_textual(name: str) -> bool:
    return media_type(name).kind in ("html", "text")


def extension_for(name: str) -> str:
    known = media_type(name)
    usual = f".{known.language}" if known.language in ("json", "xml") else ".bin"
    return known.extension or mimetypes.guess_extension(name) or usual
