"""The URLs that need no network: `about:blank`, `data:` and `file:`."""

import asyncio
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response
from afhttp.protocol.urls import BLANK


async def read_local(url: str, max_bytes: int) -> Response:
    if url == BLANK:
        return Response(url, None, {"content-type": "text/html"}, b"")
    return await asyncio.to_thread(_read, url, max_bytes)


def _read(url: str, max_bytes: int) -> Response:
    parts = urlsplit(url)
    if parts.scheme == "file":
        path = Path(urllib.request.url2pathname(parts.path))
        if parts.netloc not in ("", "localhost") or not path.is_file():
            raise AfhttpError("io_error", f"{path} is not a file on this machine")
        url = path.absolute().as_uri()
    try:
        with urllib.request.urlopen(url) as source:
            body, content_type = source.read(max_bytes + 1), source.headers["content-type"]
    except ValueError:
        raise AfhttpError("invalid_argument", "the data: URL is malformed") from None
    if len(body) > max_bytes:
        raise AfhttpError("response_too_large", f"the file is larger than {max_bytes} bytes")
    return Response(url, None, {"content-type": content_type}, body)
