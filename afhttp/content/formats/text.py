"""Responses that are text: JSON, XML, Markdown and plain text."""

import codecs
import re

from turbohtml.detect import detect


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
