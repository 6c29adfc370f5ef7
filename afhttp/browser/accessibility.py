"""Roles and names as the browser computes them."""

import asyncio
import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from afhttp.browser.cdp.connection import CdpSession
from afhttp.protocol.errors import AfhttpError

_TIMEOUT_S = 5.0
_MANY = 1000


@dataclass
class Accessible:
    role: str = "generic"
    name: str = ""
    properties: dict[str, Any] = field(default_factory=dict)


async def describe(session: CdpSession, backend_ids: Collection[int]) -> dict[int, Accessible]:
    """Asking node by node is up to ten times as fast as taking the whole tree, most of which is text."""
    session.post("Accessibility.enable")
    try:
        nodes = []
        if len(backend_ids) > _MANY:  # One node costs as much as it has siblings, and links come in long runs.
            query = session.send("Accessibility.queryAXTree", objectId=await session.document(), role="link")
            nodes = (await query)["nodes"]
        described = {node.get("backendDOMNodeId"): _accessible(node) for node in nodes}
        replies = {
            backend_id: session.send("Accessibility.getPartialAXTree", backendNodeId=backend_id, fetchRelatives=False)
            for backend_id in backend_ids
            if backend_id not in described
        }
        for backend_id, reply in replies.items():
            with contextlib.suppress(AfhttpError):  # It left the page after the snapshot.
                described[backend_id] = _accessible((await reply)["nodes"][0])
        return described
    finally:
        session.post("Accessibility.disable")


def _accessible(node: dict[str, Any]) -> Accessible:
    properties = {item["name"]: item["value"].get("value") for item in node.get("properties", ())}
    properties["value"] = node.get("value", {}).get("value")
    role = node.get("role", {}).get("value", "none")
    return Accessible(
        "generic" if role == "none" or role.startswith("Layout") else role.lower(),
        node.get("name", {}).get("value", ""),
        properties,
    )


async def describe_dom(session: CdpSession) -> bytes | None:
    """The DOM with its shadow roots, which a snapshot flattens. None if it is too deep or too slow to get."""
    with contextlib.suppress(AfhttpError, TimeoutError):
        async with asyncio.timeout(_TIMEOUT_S):
            return await session.send_raw("DOM.describeNode", objectId=await session.document(), depth=-1, pierce=True)
    return None
