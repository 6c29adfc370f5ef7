"""The page's nodes with their roles, names and refs: the snapshot's outline joined with the accessibility tree."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass
from urllib.parse import urljoin

from afhttp.browser import accessibility, captures
from afhttp.browser.accessibility import Accessible
from afhttp.browser.cdp.connection import CdpSession
from afhttp.browser.tab import Tab
from afhttp.content.dom.outline import NODE_LIMIT, SCAN_LIMIT, TEXT_CHARS, Outline, PageNode, outline_of
from afhttp.content.dom.selector_hints import selector_hints
from afhttp.protocol.artifacts import ObservationArtifact, ObservedForm, ObservedNode
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.targets import Locator
from afhttp.runtime.run import Run

MAX_OPTIONS = 50
_CHECKED_ROLES = {"checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"}
_CLICKED_ROLES = {"button", "link", "tab", "menuitem", "option", "treeitem", "combobox", *_CHECKED_ROLES}
_FIELDS = {"input", "select", "textarea", "button", "output"}


@dataclass
class Element:
    node: PageNode
    accessible: Accessible
    ref: str

    @property
    def role(self) -> str:
        return self.accessible.role

    @property
    def label(self) -> str:
        """Its name or, for a clickable that has none, its text."""
        unnamed = self.node.interactive and not self.accessible.properties.get("editable") and not self.holds_value
        return self.accessible.name or (self.node.text if unnamed else "")

    @property
    def holds_value(self) -> bool:
        """Whether its value is something entered, and not a button's or a checkbox's own."""
        return self.node.tag in ("textarea", "select") or (
            self.node.tag == "input" and self.role not in _CLICKED_ROLES - {"combobox"}
        )

    @property
    def actions(self) -> list[str]:
        node, properties = self.node, self.accessible.properties
        if properties.get("disabled"):
            return []
        if node.attributes.get("type") == "file":
            return ["upload"]
        if node.tag == "select":
            return ["select", "focus"]
        found = []
        if node.interactive or self.role in _CLICKED_ROLES:
            found.append("click")
        takes_text = self.holds_value or (node.interactive and properties.get("editable"))
        if takes_text and not properties.get("readonly"):
            found.append("fill")
        if self.role in _CHECKED_ROLES:
            found.append("check")
        if found and properties.get("focusable"):
            found.append("focus")
        return found


def _unmasked(node: PageNode, outline: Outline, labels: dict[tuple[str, str], PageNode]) -> Accessible:
    """The role and name of a hidden input, taken from its label, since the accessibility tree leaves it out."""
    around = outline.nodes[node.parent] if node.parent is not None else None
    label = around if around and around.tag == "label" else labels.get((node.frame_id, node.attributes.get("id", "")))
    name = " ".join(label.text.split()) if label else node.attributes.get("aria-label", node.attributes.get("name", ""))
    kind = node.attributes.get("role") or node.attributes.get("type", "")
    return Accessible(
        "button" if kind == "file" else kind, name, {"checked": node.checked} if kind in _CHECKED_ROLES else {}
    )


def _by_session(tab: Tab, outline: Outline) -> dict[CdpSession, list[int]]:
    grouped = defaultdict(list)
    for node in outline.nodes:
        if (
            node.tag != "#text"
            and (
                node.tag != "label" or node.interactive or "aria-label" in node.attributes or "role" in node.attributes
            )
            and (frame := tab.frames.by_id.get(node.frame_id))
        ):
            grouped[frame.session].append(node.backend_id)
    return grouped


def review_refs(tab: Tab, outline: Outline) -> None:
    for frame_id, meanings in outline.meanings.items():
        if frame := tab.frames.by_id.get(frame_id):
            tab.refs.review(frame, meanings)


async def elements_of(tab: Tab, outline: Outline) -> dict[int, Element]:
    """By index in the outline. A node that turns out to mean nothing, or that has just left the page, is omitted."""
    review_refs(tab, outline)
    grouped = _by_session(tab, outline)
    replies = await asyncio.gather(*(accessibility.describe(session, ids) for session, ids in grouped.items()))
    described = dict(zip(grouped, replies, strict=True))
    labels = {
        (it.frame_id, name): it for it in outline.nodes if it.tag == "label" and (name := it.attributes.get("for"))
    }
    elements = {}
    for index, node in enumerate(outline.nodes):
        frame = tab.frames.by_id.get(node.frame_id)
        accessible = described.get(frame.session, {}).get(node.backend_id) if frame and node.tag != "#text" else None
        if accessible and node.tag == "input" and accessible.role == "generic" and node.box is None:
            accessible = _unmasked(node, outline, labels)
        meaningful = accessible and (node.interactive or accessible.name or accessible.role != "generic")
        if frame and accessible and (meaningful or node.tag == "form"):
            elements[index] = Element(node, accessible, tab.refs.of(frame, node.backend_id))
    if outline.scope is None:
        named = {it.ref: (it.role, " ".join(it.accessible.name.split())) for it in elements.values() if it.actions}
        counts = Counter(named.values())
        tab.refs.locators = {
            ref: str(Locator("role", *key)) for ref, key in named.items() if key[1] and counts[key] == 1
        }
    return elements


async def page_outline(
    run: Run, tab: Tab, with_text: bool = False, scope: frozenset[tuple[str, int]] | None = None
) -> Outline:
    tab.backend.require("observation")
    snapshot = await captures.snapshot(tab)
    return await run.compute(snapshot.size // 2, outline_of, snapshot, with_text, scope)


async def page_elements(
    run: Run, tab: Tab, with_text: bool = False, scope: frozenset[tuple[str, int]] | None = None
) -> tuple[Outline, dict[int, Element]]:
    outline = await page_outline(run, tab, with_text, scope)
    return outline, await elements_of(tab, outline)


async def observe(run: Run, tab: Tab, snapshot: Snapshot) -> ObservationArtifact:
    tab.backend.require("observation")
    outline = await run.compute(snapshot.size // 2, outline_of, snapshot)

    async def hints_in(session: CdpSession, wanted: list[int]) -> dict[int, str]:
        described = await accessibility.describe_dom(session)
        return await run.compute(len(described) // 2, selector_hints, described, set(wanted)) if described else {}

    grouped = _by_session(tab, outline)
    elements, found = await asyncio.gather(
        elements_of(tab, outline), asyncio.gather(*(hints_in(*group) for group in grouped.items()))
    )
    by_session = dict(zip(grouped, found, strict=True))
    hints = {frame.id: by_session.get(frame.session, {}) for frame in tab.frames.by_id.values()}
    focused = [element.ref for element in elements.values() if element.accessible.properties.get("focused")]
    truncated = outline.truncated
    return ObservationArtifact(
        page_url=tab.frames.main.url,
        title=outline.title,
        viewport={
            "width": tab.viewport.width,
            "height": tab.viewport.height,
            "device_scale_factor": tab.viewport.scale,
        },
        frames=[{"frame_id": key, "frame_url": url[:2000]} for key, url in outline.frames.items()],
        nodes=[
            _observed(element, hints.get(element.node.frame_id, {}).get(element.node.backend_id))
            for element in elements.values()
        ],
        forms=_forms(outline, elements),
        focused_ref=focused[-1] if focused else None,
        truncated={"reason": truncated, "node_limit": NODE_LIMIT, "scan_limit": SCAN_LIMIT} if truncated else None,
    )


def address_of(node: PageNode, attribute: str) -> str | None:
    written = node.attributes.get(attribute)
    if written is None or written.startswith("data:"):
        return None
    try:
        return urljoin(node.base_url, written.strip())[:2000]
    except ValueError:
        return None


def _observed(element: Element, hint: str | None) -> ObservedNode:
    node, properties, actions = element.node, element.accessible.properties, element.actions
    name, text = element.accessible.name.strip(" \t\n\r\f"), " ".join(node.text.split())[:TEXT_CHARS]
    has_value = bool(node.value) and element.holds_value
    x, y, width, height = node.box or (0, 0, 0, 0)
    return ObservedNode(
        ref=element.ref,
        frame_id=node.frame_id,
        role=element.role,
        name=name or None,
        text=text if text and (actions or element.role not in ("main", "navigation", "form", "table")) else None,
        visible=node.box is not None,
        enabled=not properties.get("disabled"),
        bbox={"x": x, "y": y, "width": width, "height": height} if node.box else None,
        actions=actions,
        href=address_of(node, "href"),
        src=address_of(node, "src"),
        frame_ref=node.child_frame_id,
        level=properties.get("level") if element.role == "heading" else None,
        checked=properties.get("checked"),
        expanded=properties.get("expanded"),
        selected=properties.get("selected"),
        options=node.options[:MAX_OPTIONS] or None,
        options_total=len(node.options) or None,
        value_redacted=has_value or None,
        selector_hint=hint,
        selector_hint_unique=True if hint else None,
    )


def _forms(outline: Outline, elements: dict[int, Element]) -> list[ObservedForm]:
    forms: dict[int, ObservedForm] = {}
    by_id = {}
    for index, element in elements.items():
        if (node := element.node).tag == "form":
            action = address_of(node, "action") or outline.frames[node.frame_id]
            forms[index] = {"ref": element.ref, "action": action, "field_refs": []}
            by_id[node.frame_id, node.attributes.get("id")] = index
    for element in elements.values():
        node = element.node
        owner = by_id.get((node.frame_id, node.attributes["form"])) if "form" in node.attributes else node.parent
        while node.tag in _FIELDS and owner is not None and outline.nodes[owner].frame_id == node.frame_id:
            if owner in forms:
                forms[owner]["field_refs"].append(element.ref)
                break
            owner = outline.nodes[owner].parent
    return list(forms.values())
