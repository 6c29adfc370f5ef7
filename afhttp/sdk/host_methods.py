"""The commands about a host's browser, or else a daemon's, as methods. They are written once for both clients."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, TypeVar

R = TypeVar("R")


class Controls(ABC, Generic[R]):
    """Each method also takes `endpoint_url`, `token_secret`, `session` and `timeout_ms`."""

    @abstractmethod
    def control(self, command: str, /, **options: Any) -> R:
        """Run a command by its name."""

    def health(self, **options: Any) -> R:
        return self.control("health", **options)

    def capabilities(self, **options: Any) -> R:
        return self.control("capabilities", **options)

    def tabs(self, **options: Any) -> R:
        return self.control("tabs list", **options)

    def close_tab(self, tab: str, **options: Any) -> R:
        return self.control("tabs close", tab=tab, **options)

    def cdp(self, method: str, tab: str, params: dict[str, Any] | None = None, **options: Any) -> R:
        return self.control("cdp", method=method, tab=tab, params=params or {}, **options)

    def upload(self, tab: str, selector: str, file: str | Path, **options: Any) -> R:
        return self.control("upload --tab", tab=tab, selector=selector, file=file, **options)

    def panel(self, **options: Any) -> R:
        return self.control("panel", **options)
