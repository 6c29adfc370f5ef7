"""Real pages, which afhttp's speed was not tuned on."""

import random
import tarfile
from pathlib import Path

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
"""Debian's python3.11-doc."""


def saved_files(data):
    with tarfile.open(data / "saved-pages.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def saved_pages(arena):
    """The URLs of mozilla/readability's test pages."""
    files = saved_files(arena.data).items() if arena.data else ()
    return [
        arena.server.add(f"/saved/{Path(name).parent.name}", page)
        for name, page in files
        if name.endswith("/source.html")
    ]


def documentation(arena, count):
    """A fixed sample of the library reference, by URL, each with words from the foot of the page."""
    files = sorted(PYTHON_DOCS.glob("library/*.html"))
    chosen = random.Random(0).sample(files, count) if files else ()
    return {arena.server.add(f"/library/{file.name}", file.read_bytes()): "Last updated on" for file in chosen}
