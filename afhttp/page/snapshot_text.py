"""The page's elements as the indented lines of `snapshot`."""

import difflib
import json
from urllib.parse import urlsplit

from afhttp.content.dom.outline import Outline, PageNode
from afhttp.content.formats.html import squeeze
from afhttp.page.observation import Element, address_of
from afhttp.protocol.known_secrets import MASK
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.secret_signs import is_secret_field
from afhttp.protocol.snapshot_options import SnapshotArgs

SHOWN_OPTIONS = 15
_CHARS = 200


def _quoted(text: str) -> str:
    text = squeeze(text)
    return json.dumps(text if len(text) <= _CHARS else f"{text[:_CHARS]}…", ensure_ascii=False)


def _clue(node: PageNode) -> str | None:
    """What tells a control with no name from its neighbours."""
    link = urlsplit(address_of(node, "href") or "").path
    clues = {"icon": node.icon, "name": node.attributes.get("name"), "id": node.attributes.get("id"), "to": link}
    return next((f"[{kind}={_quoted(clue[:60])}]" for kind, clue in clues.items() if clue), None)


def _holds_secret(element: Element, value: str, redactor: Redactor) -> bool:
    attributes = element.node.attributes
    if redactor.was_entered(attributes.get("name") or attributes.get("id", ""), value):
        return True
    labels = [element.label] if element.role == "textbox" else []
    return is_secret_field(attributes, labels, value)


def _value_of(element: Element) -> str:
    node, properties = element.node, element.accessible.properties
    if element.holds_value:
        return node.value
    if element.role in ("combobox", "slider", "spinbutton"):
        shown = properties.get("valuetext") or properties.get("value")
        return node.text if shown in (None, "") else str(shown)
    return node.text if "fill" in element.actions else ""


def _line(element: Element, options: SnapshotArgs, redactor: Redactor) -> str:
    node, properties = element.node, element.accessible.properties
    words = [f"- {element.role}"]
    if element.label.strip():
        words.append(_quoted(element.label))
    words.append(f"[ref={element.ref}]")
    if element.role == "heading":
        words.append(f"[level={properties.get('level')}]")
    for state in ("checked", "pressed", "expanded", "selected", "disabled", "required", "invalid", "readonly"):
        if (value := properties.get(state)) not in (None, False, "false"):
            words.append(f"[{state}=mixed]" if value == "mixed" else f"[{state}]")
    if element.role == "generic" and element.actions:
        words.append("[editable]" if "fill" in element.actions else "[clickable]")
    if element.actions and not element.label.strip() and (clue := _clue(node)):
        words.append(clue)
    if "upload" in element.actions:
        words.append("[file]")
    if options.urls and (address := address_of(node, "href") or address_of(node, "src")):
        words.append(f"[url={redactor.url(address)}]")
    if node.options:
        listed = [*map(_quoted, node.options[:SHOWN_OPTIONS])]
        if len(node.options) > SHOWN_OPTIONS:
            listed.append(f"… {len(node.options) - SHOWN_OPTIONS} more: get html @{element.ref}")
        words.append(f"[options: {', '.join(listed)}]")
    line, value = " ".join(words), _value_of(element)
    if not value.strip():
        return line
    return f"{line}: {MASK if _holds_secret(element, value, redactor) else _quoted(value)}"


def _repeats_a_name(index: int, node: PageNode, elements: dict[int, Element], holder: Element | None) -> bool:
    text = squeeze(node.text)
    if holder and ("fill" in holder.actions or (text in squeeze(holder.label) and len(holder.label) <= _CHARS)):
        return True
    nearby = (elements.get(index + step) for step in (-2, -1, 1, 2))  # A label, beside its field.
    return any(element and squeeze(element.accessible.name) == text for element in nearby)


def lines_of(outline: Outline, elements: dict[int, Element], options: SnapshotArgs, redactor: Redactor) -> list[str]:
    lines = []
    # For each node: the level of what is in it, and the nearest element that has a line.
    inside: dict[int | None, tuple[int, Element | None]] = {None: (0, None)}
    for index, node in enumerate(outline.nodes):
        level, holder = inside[node.parent]
        element = elements.get(index)
        line = None
        if node.tag == "#text":
            line = None if _repeats_a_name(index, node, elements, holder) else f"- text: {squeeze(node.text)}"
        elif element and (element.actions or node.interactive):
            line = _line(element, options, redactor)
        elif element and not options.interactive and (element.label or not options.compact):
            line = (
                None
                if holder and element.label and element.label in holder.label
                else _line(element, options, redactor)
            )
        if line and (options.depth is None or level < options.depth):
            lines.append("  " * level + line)
        inside[index] = (level + 1, element) if line else (level, holder)
    return lines


def difference(before: list[str], after: list[str]) -> list[str]:
    """Each line that went, after `-`, or came, after `+`."""
    changes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return [
        f"{sign} {line}"
        for kind, old_start, old_end, new_start, new_end in changes
        if kind != "equal"
        for sign, lines in (("-", before[old_start:old_end]), ("+", after[new_start:new_end]))
        for line in lines
    ]
