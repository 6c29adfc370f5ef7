"""Applying a page's style sheets on the HTTP path, without losing what a script would show."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from turbohtml import Element

from afhttp.content.clean.visibility import mark_hidden
from afhttp.content.detect import needs_browser
from afhttp.content.detect.patterns import PATTERNS
from afhttp.content.formats.html import Tree
from afhttp.content.styles import cascade

MIN_SHARE = 0.25
"""Of a scripted page's own text: more than this is not hidden for good."""
MIN_CHARS = 200


@dataclass
class Styling:
    wanted_sheets: list[str]
    """The linked sheets that could matter, and have not been read."""
    hides_text: bool = False
    awaits_script: bool = False
    """Some hidden text was kept, since a script is likely to show it."""


def _is_named_in(code: str, element: Element) -> bool:
    names = [element.attr("id") or "", *(element.attr("class") or "").split()[:20]]
    return any(re.search(rf"""['"`.#]{re.escape(name)}['"`]""", code) for name in names if name and name in code)


def apply_styles(tree: Tree, linked: Mapping[str, str], scripting: needs_browser.Scripting) -> Styling:
    root = tree.root
    sheets = cascade.sheets_of(root, tree.base_url, linked)
    hidden = cascade.hidden_by(sheets, root)
    styling = Styling(
        sheets.unread if sheets.unread and (hidden or cascade.has_hiding_names(root)) else [], bool(hidden)
    )
    own_chars = needs_browser.shown_chars(root) if hidden and scripting.active else 0
    code = scripting.revealing_code if hidden else ""
    for element, style in hidden.items():
        if scripting.active and element.closest(PATTERNS["chrome"]) is None:
            is_much = needs_browser.shown_chars(element) > max(MIN_SHARE * own_chars, MIN_CHARS)
            if is_much or (code and _is_named_in(code, element)):
                styling.awaits_script = True
                continue
        mark_hidden(element, style)
    return styling
