"""afhttp: the real page behind a URL, as files.

The launcher imports this module on every command, so the public names load on first use.
"""

__version__ = "0.1.0"
__all__ = [
    "DOCUMENT",
    "AfhttpError",
    "AsyncClient",
    "AsyncSession",
    "BatchItem",
    "BatchResult",
    "Client",
    "CommandResult",
    "Document",
    "FetchOptions",
    "FetchResult",
    "Run",
    "Session",
    "fetch",
    "stage",
]

TYPE_CHECKING = False  # Importing `typing` for the real one would cost the launcher several milliseconds.
if TYPE_CHECKING:
    from afhttp.sdk import (
        DOCUMENT,
        AfhttpError,
        AsyncClient,
        AsyncSession,
        BatchItem,
        BatchResult,
        Client,
        CommandResult,
        Document,
        FetchOptions,
        FetchResult,
        Run,
        Session,
        fetch,
        stage,
    )


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'afhttp' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("afhttp.sdk"), name)
