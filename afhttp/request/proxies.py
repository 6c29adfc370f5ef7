"""Choosing the proxy for a URL, in the same way for the HTTP path and the browser."""

import contextlib
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


def _parse(text: str | None, source: str) -> SplitResult | None:
    if not text:
        return None
    with contextlib.suppress(ValueError):
        proxy = urlsplit(text if "://" in text else f"http://{text}")
        if proxy.scheme in _DEFAULT_PORTS and proxy.hostname and proxy.port != 0:
            # A browser lets a SOCKS proxy resolve names, so the HTTP path does too.
            return proxy._replace(scheme="socks5h") if proxy.scheme == "socks5" else proxy
    raise AfhttpError("invalid_argument", f"{source} is not an http, https or socks5 proxy URL")


def _place(proxy: SplitResult) -> tuple[str, int]:
    return proxy.hostname or "", proxy.port or _DEFAULT_PORTS[proxy.scheme]


@dataclass(frozen=True)
class Proxies:
    http: SplitResult | None = None
    https: SplitResult | None = None
    bypass: tuple[str, ...] = ()

    @classmethod
    def of(cls, proxy_url: str | None, env: Mapping[str, str]) -> "Proxies":
        if explicit := _parse(proxy_url, "--proxy-url"):
            return cls(explicit, explicit)

        def variable(name: str) -> SplitResult | None:
            return _parse(env.get(name.lower()) or env.get(name), name)

        bypass = (env.get("no_proxy") or env.get("NO_PROXY") or "").lower().replace(",", " ").split()
        if "*" in bypass:
            return cls()
        fallback = variable("ALL_PROXY")
        rules = tuple(rule.lstrip("*.") for rule in bypass)
        return cls(variable("HTTP_PROXY") or fallback, variable("HTTPS_PROXY") or fallback, rules)

    @property
    def passwords(self) -> list[str]:
        return [unquote(proxy.password) for proxy in (self.http, self.https) if proxy and proxy.password]

    def for_url(self, url: str) -> str | None:
        proxy = self.https if url.startswith("https:") else self.http
        return proxy.geturl() if proxy and not self._bypassed(url) else None

    def _bypassed(self, url: str) -> bool:
        _, host, port = urls.origin_of(url)
        address = urls.literal_address(host)
        for rule in self.bypass:
            if any(f".{place}".endswith(f".{rule}") for place in (host, f"{host}:{port}")):
                return True
            with contextlib.suppress(ValueError):
                if address and address in ipaddress.ip_network(rule.strip("[]"), strict=False):
                    return True
        return False

    def login(self, origin: str) -> tuple[str, str] | None:
        """The user name and password for the proxy at `origin`."""
        for proxy in (self.http, self.https):
            if proxy and proxy.username and _place(proxy) == urls.origin_of(origin)[1:]:
                return unquote(proxy.username), unquote(proxy.password or "")
        return None

    def variables(self) -> dict[str, str]:
        """The proxies as environment variables, for a browser that is built on libcurl."""
        named = {f"{scheme}_proxy": it.geturl() for scheme, it in (("http", self.http), ("https", self.https)) if it}
        return named and named | {"no_proxy": ",".join(self.bypass)}

    def browser_args(self) -> tuple[str, ...]:
        """Chromium's proxy flags. They hold no password: the browser asks for that when it needs it."""
        servers = []
        for scheme, proxy in (("http", self.http), ("https", self.https)):
            if proxy and proxy.scheme == "socks5h" and proxy.username:
                hint = "Use an http proxy, or --render none."
                raise AfhttpError("backend_unsupported", "Chromium cannot sign in to a SOCKS proxy", hint)
            if proxy:
                servers.append(f"{scheme}={proxy.scheme.replace('5h', '5')}://{proxy.netloc.rpartition('@')[2]}")
        if not servers:
            return ("--no-proxy-server",)
        rules = [form for rule in self.bypass for form in ((f"[{rule}]",) if rule == "::1" else (rule, f"*.{rule}"))]
        return f"--proxy-server={';'.join(servers)}", f"--proxy-bypass-list={';'.join(['<-loopback>', *rules])}"
