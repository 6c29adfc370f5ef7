"""Rows from a page, by CSS, and rows as CSV."""

import copy
import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

from turbohtml import Element, PlainText

from afhttp.content.clean.formulas import flatten_formulas
from afhttp.content.clean.tidy import source_of, unmask_addresses
from afhttp.content.clean.visibility import drop_hidden, is_hidden
from afhttp.content.clean.whitespace import apply_flow, guess_flow
from afhttp.content.convert import tree_of
from afhttp.content.detect.needs_browser import Scripting
from afhttp.content.dom import marks
from afhttp.content.formats.html import squeeze
from afhttp.content.styles.hidden_text import apply_styles
from afhttp.protocol.extraction import Extract, split_field
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.traffic import Response

Row = dict[str, Any]
_TEXT = PlainText(layout="strict", bullet="")
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")
_MAY_HIDE = f"[{marks.HIDDEN}], [hidden], [style]"


def _is_unseen(element: Element) -> bool:
    """Whether an element is hidden. Those in the head are never drawn, but may still be extracted."""
    suspect = element.closest(_MAY_HIDE) if element.closest("head, script, input[type=hidden]") is None else None
    while suspect is not None and not is_hidden(suspect):
        suspect = suspect.parent.closest(_MAY_HIDE) if isinstance(suspect.parent, Element) else None
    return suspect is not None


def _value(element: Element, attribute: str | None, laid_out: bool) -> str | None:
    if attribute:
        return None if attribute == "value" and element.attr("type") == "password" else element.attr(attribute)
    if element.tag in ("script", "title") or not len(element):
        return element.text.strip()
    parts = [element] if element.tag == "select" else element.children
    visible = Element("div", {}, [copy.deepcopy(part) for part in parts])
    drop_hidden(visible)
    if visible.select_one("*") is not None:
        visible.remove("select:has([selected]) option:not([selected]), select:not(:has([selected])) option ~ option")
        if not laid_out:
            guess_flow(visible)
        unmask_addresses(visible)
        apply_flow(visible)
        flatten_formulas(visible)
    return squeeze(visible.to_text(_TEXT))


def extract(response: Response, snapshot: Snapshot | None, spec: Extract, shown_url: str) -> list[Row]:
    tree = tree_of(response, snapshot)
    if not snapshot:
        apply_styles(tree, response.style_sheets, Scripting.of(tree.root, [], response.url))
    tree.root.remove("template, noscript")
    scopes = [it for it in tree.root.select(spec.each) if not _is_unseen(it)] if spec.each else [tree.root]
    fields = {name: split_field(written) for name, written in spec.fields.items()}
    # Only now, so that a selector such as `a[href^="/item"]` sees the link as the page wrote it.
    found = [
        {
            name: [it for it in (scope.select(selector) if selector else [scope]) if attribute or not _is_unseen(it)]
            for name, (selector, attribute, _) in fields.items()
            if selector != "$url"
        }
        for scope in scopes
    ]
    for image in tree.root.select("img"):
        if source := source_of(image):
            image.attrs["src"] = source
    tree.root.resolve_links(tree.base_url)
    rows = []
    for matches in found:
        row: Row = {}
        for name, (_, attribute, many) in fields.items():
            if name in matches:
                values = (_value(element, attribute, tree.laid_out) for element in matches[name])
                row[name] = list(values) if many else next(values, None)
            else:  # The field is `$url`.
                row[name] = shown_url
        rows.append(row)
    return rows


def _cell(value: Any) -> str:
    """A spreadsheet would run a page's `=…` as a formula."""
    text = "\n".join(filter(None, value)) if isinstance(value, list) else value or ""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def to_csv(names: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows([[*map(_cell, names)], *([*map(_cell, row.values())] for row in rows)])
    return out.getvalue().encode()
