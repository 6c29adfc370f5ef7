"""Cookies by the rules that browsers follow today (RFC 6265bis), so that both paths can share one jar.

`http.cookiejar` follows the Netscape rules instead: it renames `localhost`, sends host-only cookies to subdomains,
and has no notion of SameSite or of public suffixes.
"""

import calendar
import contextlib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from afhttp.protocol import urls

MAX_COOKIES = 3000
MAX_COOKIE_BYTES = 4096
_MAX_AGE_S = 400 * 86_400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_FIELDS = {
    "time": re.compile(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)"),
    "day": re.compile(r"(\d\d?)(?!\d)"),
    "month": re.compile(f"({'|'.join(_MONTHS)})", re.I),
    "year": re.compile(r"(\d{2,4})(?!\d)"),
}


@dataclass(frozen=True)
class Cookie:
    name: str
    value: str
    domain: str
    """With a leading dot it covers subdomains; without, that host alone."""
    path: str = "/"
    expires: float = -1
    """Seconds since the epoch, or -1 for the session."""
    secure: bool = False
    http_only: bool = False
    same_site: str | None = None
    partition_key: str | None = None
    """The top-level site that a partitioned cookie belongs to."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.domain, self.path, self.name, self.partition_key or ""

    @classmethod
    def from_cdp(cls, fields: dict[str, Any]) -> "Cookie":
        named = fields["name"], fields["value"], fields["domain"], fields["path"]
        partition = fields.get("partitionKey", {}).get("topLevelSite")
        expires = -1 if fields["session"] else int(fields["expires"])
        return cls(*named, expires, fields["secure"], fields["httpOnly"], fields.get("sameSite"), partition)

    @property
    def _is_first_party(self) -> bool:
        return not self.partition_key or _covers(f".{urls.host_of(self.partition_key)}", self.domain.lstrip("."))

    def is_for(self, host: str) -> bool:
        return _covers(self.domain, host) and self._is_first_party

    def to_cdp(self) -> dict[str, Any]:
        fields = {"name": self.name, "value": self.value, "domain": self.domain, "path": self.path}
        extra: dict[str, Any] = {
            "expires": max(self.expires, 1) if self.expires >= 0 else None,
            "sameSite": self.same_site,
        }
        if self.same_site == "None" and not self.secure:  # Other browsers write this, and Chromium would drop it.
            del extra["sameSite"]
        if self.partition_key:
            extra["partitionKey"] = {
                "topLevelSite": self.partition_key,
                "hasCrossSiteAncestor": not self._is_first_party,
            }
        return {**fields, "secure": self.secure, "httpOnly": self.http_only} | {k: v for k, v in extra.items() if v}


def _covers(domain: str, host: str) -> bool:
    return f".{host}".endswith(domain) if domain.startswith(".") else host == domain


def _parse_date(text: str) -> float | None:
    found: dict[str, tuple[str, ...]] = {}
    for token in re.split(r"[\t -/;-@\[-`{-~]+", text):
        for name, pattern in _DATE_FIELDS.items():
            if name not in found and (match := pattern.match(token)):
                found[name] = match.groups()
                break
    if len(found) < len(_DATE_FIELDS):
        return None
    year = int(found["year"][0])
    if year < 100:
        year += 2000 if year < 70 else 1900
    month = _MONTHS.index(found["month"][0].lower()) + 1
    day = int(found["day"][0])
    hour, minute, second = map(int, found["time"])
    valid = 1 <= day <= calendar.monthrange(year, month)[1] and hour < 24 and minute < 60 and second < 60
    return max(0, calendar.timegm((year, month, day, hour, minute, second))) if valid else None


def _parse(url: str, line: str, now: float) -> Cookie | None:
    pair, *rest = line.split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    name, value = (name, value) if equals else ("", name)
    if (
        not (name or value)
        or len(f"{name}{value}".encode()) > MAX_COOKIE_BYTES
        or re.search(r"[\0-\b\n-\x1f\x7f]", line)
    ):
        return None
    if not name and "=" in value:  # It would be read back as a cookie with a name.
        return None
    attributes = [(k.strip().lower(), v.strip(" \t")) for k, _, v in (item.partition("=") for item in rest)]
    last = dict(attributes)
    expiries = [_parse_date(text) for key, text in attributes if key == "expires"]
    for key, text in attributes:
        if key == "max-age" and re.fullmatch(r"-?[0-9]+", text):
            with contextlib.suppress(ValueError):
                expiries.append(now + min(int(text), _MAX_AGE_S) if int(text) > 0 else 0)
    expires = next((int(min(at, now + _MAX_AGE_S)) for at in reversed(expiries) if at is not None), -1)

    host, request_path = urls.host_of(url), urlsplit(url).path
    domain = host
    if named := last.get("domain", "").lower():
        named = named.removeprefix(".")
        shareable = not urls.literal_address(host) and urls.site_of(named) is not None
        if named != host and not (shareable and _covers(f".{named}", host)):
            return None
        domain = f".{named}" if shareable else host
    path = last["path"] if last.get("path", "").startswith("/") else request_path.rpartition("/")[0] or "/"
    secure, same_site = "secure" in last, last.get("samesite", "").capitalize()
    if (secure and not urls.is_secure(url)) or (name.lower().startswith(("__secure-", "__host-")) and not secure):
        return None
    if name.lower().startswith("__host-") and (named or path != "/"):
        return None
    # A browser drops SameSite=None without Secure, where it would keep the same cookie without the attribute.
    known = same_site in ("Strict", "Lax") or (same_site == "None" and secure)
    return Cookie(name, value, domain, path, expires, secure, "httponly" in last, same_site if known else None)


class CookieJar:
    def __init__(self, cookies: Iterable[Cookie] = (), clock: Callable[[], float] = time.time) -> None:
        self._cookies = {cookie.key: cookie for cookie in cookies}
        self._clock = clock

    def __iter__(self) -> Iterator[Cookie]:
        now = self._clock()
        return (cookie for cookie in list(self._cookies.values()) if not 0 <= cookie.expires <= now)

    def put(self, cookie: Cookie) -> None:
        if 0 <= cookie.expires <= self._clock():
            self._cookies.pop(cookie.key, None)
            return
        self._cookies[cookie.key] = cookie
        if len(self._cookies) > MAX_COOKIES:
            del self._cookies[next(iter(self._cookies))]

    def receive(self, url: str, set_cookie: str) -> None:
        if cookie := _parse(url, set_cookie, self._clock()):
            self.put(cookie)

    def header_for(self, url: str) -> str:
        if not self._cookies:
            return ""
        host, path, secure = urls.host_of(url), urlsplit(url).path or "/", urls.is_secure(url)
        sent = [
            cookie
            for cookie in self
            if cookie.is_for(host)
            and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
            and (secure or not cookie.secure)
        ]
        sent.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join(f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in sent)
