import re

import pytest

from tests.reference import DOCS, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (DOCS / name).read_text(encoding="utf-8").split() == PAGES[name]().split(), "run `make docs`"


def test_links_between_pages_lead_somewhere():
    pages = [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([\w./-]+)", page.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []
