"""The request policy: which hops may be made, and what each may carry. Both paths ask it."""

import ipaddress
import socket
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from urllib.parse import urlsplit

from afhttp.protocol import robots, urls
from afhttp.protocol.errors import AfhttpError

# Cloud metadata services that sit outside the link-local range.
_METADATA = {ipaddress.ip_address("fd00:ec2::254"), ipaddress.ip_address("100.100.100.200")}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Reach(IntEnum):
    """How far inside the caller's own network an address lies."""

    PUBLIC = 0
    PRIVATE = 1
    LINK_LOCAL = 2


def reach_of(address: urls.Address) -> Reach:
    if address.version == 6 and address in _NAT64:
        address = ipaddress.IPv4Address(address.packed[-4:])
    if address.is_link_local or address in _METADATA:
        return Reach.LINK_LOCAL
    return Reach.PUBLIC if address.is_global else Reach.PRIVATE


def may_hop(named: Sequence[urls.Address], target: Iterable[urls.Address]) -> bool:
    """A page may lead only as far in as the caller went. A name with any public address counts as public."""
    allowed = min(map(reach_of, named), default=Reach.PUBLIC)
    return all(reach_of(address) <= allowed for address in target)


def is_refused(address: urls.Address, refused: str) -> bool:
    """Whether `--refuse-addresses` rules the address out, which holds even when the caller names it."""
    return not address.is_loopback and reach_of(address) >= (
        Reach.PRIVATE if refused == "private" else Reach.LINK_LOCAL
    )


def _too_private(host: str) -> AfhttpError:
    return AfhttpError("request_blocked", f"the page leads to {host}, a more private address than its own")


def domain_allowed(host: str, patterns: Iterable[str]) -> bool:
    """`*.example.com` covers example.com too."""
    host = host.rstrip(".")
    return any(f".{host}".endswith(item[1:]) if item.startswith("*.") else host == item for item in patterns)


def _addresses(host: str) -> list[urls.Address]:
    if address := urls.literal_address("127.0.0.1" if urls.is_loopback(host) else host):
        return [address]
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []  # The request will fail by itself, or a proxy will resolve the name.
    return [address for *_, place in found if (address := urls.literal_address(str(place[0]).partition("%")[0]))]


class Policy:
    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        cookies: Iterable[tuple[str, str]],
        allowed_domains: Sequence[str] | None,
        allow_file_access: bool,
        refused_addresses: str | None = None,
    ) -> None:
        self.judges_every_address = refused_addresses is not None
        self._refused = refused_addresses
        self._first_peer: list[urls.Address] = []
        self._url = url
        self._origin = urls.origin_of(url) if url.startswith("http") else ("", "", None)
        self.headers = {self._origin: headers} if headers else {}
        """By origin."""
        self.robots: Mapping[str, str] | None = None
        """In a crawl: the text of each `robots.txt` that has been read, by origin."""
        self.adds_cookies = False
        """Whether the caller's cookies are kept out of the jar, which is someone's own, and added hop by hop."""
        self._cookies = [f"{name}={value}" for name, value in cookies]
        self._allowed_domains = allowed_domains
        self._allow_file_access = allow_file_access
        self._named: list[urls.Address] | None = None
        self._cleared = set() if refused_addresses else {self._origin[1]}

    @property
    def judges_every_request(self) -> bool:
        return bool(self.headers or self._cookies or self._allowed_domains or self.judges_every_address)

    def admit(self, url: str) -> None:
        scheme = url.partition(":")[0].lower()
        if scheme in ("http", "https", "ws", "wss"):
            host = urls.host_of(url)
            if self._allowed_domains and not domain_allowed(host, self._allowed_domains):
                raise AfhttpError("request_blocked", f"{host} is not in --allowed-domains")
        elif scheme in ("file", "data") and not (self._allow_file_access and self._url.lower().startswith(scheme)):
            hint = "Name the URL yourself, with --allow-file-access. No redirect reaches one."
            raise AfhttpError("request_blocked", f"a {scheme}: URL is not opened without permission", hint)
        elif scheme not in ("file", "data") and url != urls.BLANK:
            raise AfhttpError("request_blocked", f"{scheme[:20]}: URLs are not opened", "Use an http or https URL.")

    def admit_page(self, url: str) -> None:
        if self.robots is not None and url.startswith("http"):
            robots.admit(self.robots, url)

    def needs_lookup(self, url: str) -> bool:
        return url.startswith("http") and urls.host_of(url) not in self._cleared

    def admit_address(self, url: str) -> None:
        if not self.needs_lookup(url):
            return
        host = urls.host_of(url)
        self._refuse_private(host, target := _addresses(host))
        if host != self._origin[1] and not may_hop([], target):
            self._named = _addresses(self._origin[1] or "localhost") if self._named is None else self._named
            if not (may_hop(self._named, target) and may_hop(self._first_peer or target, target)):
                raise _too_private(host)
        self._cleared.add(host)

    def admit_peer(self, url: str, peer: str) -> None:
        host, address = urls.host_of(url), urls.literal_address(peer.strip("[]").partition("%")[0])
        if address is None:
            return
        self._refuse_private(host, [address])
        if host == self._origin[1]:
            self._first_peer = self._first_peer or [address]
        if not may_hop(self._first_peer or [address], [address]):
            raise _too_private(host)

    def _refuse_private(self, host: str, addresses: Iterable[urls.Address]) -> None:
        if self._refused and any(is_refused(address, self._refused) for address in addresses):
            hint = "The operator has ruled such addresses out."
            raise AfhttpError("request_blocked", f"{host} is a private or link-local address", hint)

    def headers_for(self, url: str) -> Mapping[str, str]:
        matching = (headers for origin, headers in self.headers.items() if _is_on(url, origin))
        return next(matching, {})

    def scope_cookies(self, url: str, cookie_header: str) -> str:
        if not self._cookies:
            return cookie_header
        pairs = [pair for pair in cookie_header.split("; ") if pair]
        if not _is_on(url, self._origin):  # Cookies know no ports, but an origin does.
            return (
                cookie_header if self.adds_cookies else "; ".join(pair for pair in pairs if pair not in self._cookies)
            )
        names = {pair.partition("=")[0] for pair in self._cookies}
        others = [pair for pair in pairs if pair.partition("=")[0] not in names]
        return "; ".join([*others, *self._cookies]) if self.adds_cookies else cookie_header


def _is_on(url: str, origin: urls.Origin) -> bool:
    found, host = urls.origin_of(url) if urlsplit(url).netloc else None, origin[1]
    return found == origin or (origin, found) == (("http", host, 80), ("https", host, 443))
