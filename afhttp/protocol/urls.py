"""URLs, spelled the way that a browser would send them."""

import ipaddress
import re
import socket
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

from afhttp.protocol.errors import AfhttpError

BLANK = "about:blank"
Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Origin = tuple[str, str, int | None]

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)  # `localhost:8000` has a port, not a scheme.
_LOGIN = re.compile(r"(?!(?:mailto|sips?|xmpp|data|javascript|blob|file|about|https?):)[^/:@]+:[^/@]*@", re.I)
"""`ann:password@host` has no scheme either."""
_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?", re.A)
_NUMERIC_HOST = re.compile(r"(?:(?:0x[0-9a-f]*|\d+)\.){0,3}(?:0x[0-9a-f]*|\d+)\.?")
_UNESCAPED = "%/:?#[]@!$&'()*+,;=~|^"
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


@lru_cache(maxsize=1024)
def literal_address(host: str) -> Address | None:
    """The address that `host` spells out, in any form that resolvers take (`0x7f.1`, `::ffff:127.0.0.1`)."""
    try:
        if ":" in host:
            address = ipaddress.IPv6Address(host)
            return address.ipv4_mapped or address
        return ipaddress.IPv4Address(socket.inet_aton(host.rstrip("."))) if _NUMERIC_HOST.fullmatch(host) else None
    except (ValueError, OSError):
        return None


def is_loopback(host: str) -> bool:
    address = literal_address(host)
    return address.is_loopback if address else f".{host.rstrip('.')}".endswith(".localhost")


def is_secure(url: str) -> bool:
    return url.startswith(("https:", "wss:")) or is_loopback(host_of(url))


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def site_of(host: str) -> str | None:
    """The registrable domain, or None for a public suffix such as `co.uk`."""
    return host if literal_address(host) else _suffixes().privatesuffix(host)


def origin_of(url: str) -> Origin:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)


def origin_text(url: str) -> str:
    """The URL's scheme, host and port, as `location.origin` writes them."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def without_userinfo(url: str) -> str:
    netloc = urlsplit(url).netloc
    return url.replace(netloc, netloc.rpartition("@")[2], 1) if "@" in netloc else url


def page_of(url: str) -> str:
    """The URL without its fragment, unless that is a route, as in `#/install`."""
    address, _, fragment = url.partition("#")
    return url if fragment.startswith(("/", "!")) and fragment.strip("/!") else address


def canonical(url: str) -> str:
    """An absolute URL in ASCII. Raises ValueError for an http(s) URL that names no valid host and port.

    The policy and the transport must agree on the host, so the spellings that parsers disagree about go here.
    """
    if not url.lower().startswith(("http:", "https:")):
        return url
    head, tail = re.fullmatch(r"([^?#]*)(.*)", url, re.S).groups()  # type: ignore[union-attr]
    parts = urlsplit(head.replace("\\", "/"))
    host = parts.hostname or ""
    if ":" in host:
        host = f"[{ipaddress.IPv6Address(host)}]"
    elif address := literal_address(host):
        host = str(address)
    else:
        if not host.isascii():
            import idna

            host = idna.encode(host, uts46=True).decode()
        if not _HOST.fullmatch(host):
            raise ValueError("it has no valid host name")
    userinfo, at, _ = parts.netloc.rpartition("@")
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    rest = quote((parts.path or "/") + re.sub(r"[\t\r\n]", "", tail), safe=_UNESCAPED, errors="surrogateescape")
    return f"{parts.scheme}://{userinfo}{at}{host}{port}{rest}"


@lru_cache(maxsize=1024)
def normalise(text: str) -> str:
    """The URL that a caller means by `text`."""
    url = text.strip()
    try:
        if url.startswith("/") and not url.startswith("//"):
            raise ValueError("it has no host name")
        if not _SCHEME.match(url) or _LOGIN.match(url):
            url = url.removeprefix("//")
            url = f"{'http' if is_loopback(host_of(f'//{url}')) else 'https'}://{url}"
        return canonical(url)
    except ValueError as error:
        # urllib's own messages quote the text, which may hold a password.
        reason = str(error) if str(error).startswith("it has") else "its host or port cannot be read"
        raise AfhttpError(
            "invalid_argument", f"the URL is malformed: {reason}", "Give a URL such as https://example.com/page."
        ) from None
