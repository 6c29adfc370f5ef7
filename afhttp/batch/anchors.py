"""Telling a link to a heading, which docsify writes as `#/install?id=linux`, from a route such as `#/item?id=7`."""

import re
from pathlib import Path
from urllib.parse import unquote


def _route_and_id(url: str) -> tuple[str, str]:
    address, _, fragment = url.partition("#")
    route, _, name = fragment.partition("?id=")
    return f"{address}#{route.strip('/!')}", unquote(name)


def _letters(text: str) -> str:
    """Only the letters and digits, in lower case, so that a heading's text can be compared with its id."""
    return "".join(filter(str.isalnum, text.casefold()))


def _headings(markdown: str) -> list[str]:
    lines = (line for line in markdown.splitlines() if re.match(r"#{1,6} ", line))
    return [_letters(re.sub(r"\]\([^()\s]*\)", "", line)) for line in lines]


def without_anchors(links: list[str], page: str, content_file: Path | None) -> list[str]:
    """A page's links, less those to its own headings. In doubt a link stays, since it may be a page.

    The cards of a list have headings and ids too, but there the title has no link of its own.
    """
    route, own_id = _route_and_id(page)
    parts = {link: _route_and_id(link) for link in links if "#" in link}
    ids = {link: name for link, (its_route, name) in parts.items() if its_route == route and name}
    needs_an_id = bool(own_id) and (route, "") not in parts.values()
    if not ids or not content_file or needs_an_id:
        return links
    headings = _headings(content_file.read_text(encoding="utf-8"))
    if not headings or headings[0] not in map(_letters, ids.values()):
        return links
    anchors, known = set(), set(headings)
    for link, name in ids.items():
        stem, _, count = name.rpartition("-")  # A heading that repeats is numbered.
        if _letters(name) in known or (count.isdecimal() and stem in ids.values() and _letters(stem) in known):
            anchors.add(link)
    return [link for link in links if link not in anchors]
