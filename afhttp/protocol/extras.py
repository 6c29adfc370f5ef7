"""The optional extras of the package, and the error for one that is not installed."""

from importlib.util import find_spec

from afhttp.protocol.errors import AfhttpError

MODULES = {"mcp": ("mcp", "PIL"), "cluster": ("distributed",), "lightpanda": ("lightpanda",)}


def remedy(extra: str) -> str:
    return f"In afhttp's folder, run: pip install '.[{extra}]' (or uv tool install '.[{extra}]')"


def require(extra: str, purpose: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise AfhttpError("backend_unsupported", f"{purpose} needs the {extra} extra", remedy(extra))
