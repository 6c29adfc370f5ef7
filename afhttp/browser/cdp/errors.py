"""Where Chromium's network errors become afhttp's codes."""

import re
from urllib.parse import urlsplit

from afhttp.protocol.declared import ErrorCode
from afhttp.protocol.errors import AfhttpError

_CODES: dict[str, ErrorCode] = {
    r"PROXY|TUNNEL|SOCKS": "proxy_failed",
    r"NAME_NOT_RESOLVED|NAME_RESOLUTION|DNS_": "dns_resolution_failed",
    r"CERT|SSL": "tls_error",
    r"TOO_MANY_REDIRECTS": "too_many_redirects",
    r"UNSAFE_|BLOCKED_|UNKNOWN_URL_SCHEME|DISALLOWED": "request_blocked",
    r"INVALID_|RESPONSE_HEADERS_|CONTENT_DECODING": "invalid_response",
    r"FILE_|ACCESS_DENIED": "io_error",
}


def translate(error_text: str, url: str) -> AfhttpError:
    code: ErrorCode = next(
        (code for pattern, code in _CODES.items() if re.search(pattern, error_text)), "target_unreachable"
    )
    hint = "Browsers refuse this port. Use another, or --render none." if "UNSAFE_PORT" in error_text else None
    return AfhttpError(code, f"the browser could not load {urlsplit(url).netloc or url[:200]}: {error_text}", hint)
