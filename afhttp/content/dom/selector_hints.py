"""A CSS selector for an element, unique within its own document or shadow root."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from afhttp.protocol.snapshots import decode_message

_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*", re.A)
_PLAIN_VALUE = re.compile(r"[\w .:/\[\]-]{1,80}")
Node = dict[str, Any]


def selector_hints(described: bytes, wanted: Collection[int]) -> dict[int, str]:
    """described: the reply to a piercing `DOM.describeNode` of a document. wanted: backend node ids."""
    hints: dict[int, str] = {}
    scopes = [(decode_message(described)["result"]["node"], "", "")]
    while scopes:
        root, prefix, top = scopes.pop()
        elements = _elements(root)
        counts = Counter(anchor for element in elements for anchor in _anchors(element))
        paths: dict[int, str] = {}
        for parent in (root, *elements):
            outer = f"{paths[id(parent)]} > " if parent is not root else top
            children = [child for child in parent.get("children", ()) if child["nodeType"] == 1]
            totals, seen = Counter(child["localName"] for child in children), Counter[str]()
            for position, child in enumerate(children, 1):
                tag = child["localName"]
                seen[tag] += 1
                step = tag if totals[tag] == 1 else f"{tag}:nth-of-type({seen[tag]})"
                step = step if _IDENTIFIER.fullmatch(tag) else f":nth-child({position})"
                unique = next((anchor for anchor in _anchors(child) if counts[anchor] == 1), None)
                path = paths[id(child)] = unique or outer + step
                if child["backendNodeId"] in wanted:
                    hints[child["backendNodeId"]] = prefix + path
                shadows = [s for s in child.get("shadowRoots", ()) if s["shadowRootType"] != "user-agent"]
                scopes += [(shadow, f"{prefix}{path} >> shadow >> ", ":host > ") for shadow in shadows]
                if "contentDocument" in child:
                    scopes.append((child["contentDocument"], "", ""))
    return hints


def _elements(root: Node) -> list[Node]:
    """Parents before their children."""
    found = [root]
    for node in found:
        found += [child for child in node.get("children", ()) if child["nodeType"] == 1]
    return found[1:]


def _anchors(element: Node) -> list[str]:
    tag, flat = element["localName"], element.get("attributes", ())
    anchors = [tag] if tag in ("body", "main") else []
    for name, value in zip(flat[::2], flat[1::2], strict=True):
        if name == "id" and _IDENTIFIER.fullmatch(value):
            anchors.insert(0, f"#{value}")
        elif name in ("data-testid", "name") and _PLAIN_VALUE.fullmatch(value) and _IDENTIFIER.fullmatch(tag):
            anchors.append(f'{tag}[{name}="{value}"]')
    return anchors
