"""What each kind of browser can do. `capabilities` and the `backend_unsupported` warnings both come from here."""

from dataclasses import dataclass

from afhttp.protocol.errors import AfhttpError


@dataclass(frozen=True)
class Backend:
    family: str
    is_chromium: bool = True
    """It has layout snapshots, and carries many clients' sessions on one connection."""
    one_tab: bool = False
    """Each connection has one context with one tab."""
    lacks: frozenset[str] = frozenset()

    def require(self, feature: str) -> None:
        if feature in self.lacks:
            raise AfhttpError(
                "backend_unsupported", f"{self.family} does not support {feature}", "Use Chromium for that."
            )


_BRIDGED = frozenset({"observation", "pdf", "screencast", "--allowed-domains"})
_OTHERS = {
    # Lightpanda lays nothing out. Its own screenshot is a drawing of the page's text, which would mislead.
    "lightpanda": Backend("lightpanda", False, True, _BRIDGED | {"screenshot", "takeover", "--headed", "--user-agent"}),
    "camoufox": Backend("camoufox", False, False, _BRIDGED | {"--proxy-url", "--ca-cert"}),
}


def backend_of(family: str) -> Backend:
    return _OTHERS.get(family) or Backend(family)
