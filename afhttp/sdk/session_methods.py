"""A session's commands as methods. They are written once, for the blocking and the asynchronous session alike."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

R = TypeVar("R")


class Commands(ABC, Generic[R]):
    """Each method takes its command's flags as keywords, and also `timeout_ms`, `out` and `max_output`."""

    @abstractmethod
    def run(self, command: str, /, **options: Any) -> R:
        """Run a command by its name."""

    def _given(self, command: str, options: dict[str, Any], **positionals: Any) -> R:
        return self.run(command, **{name: value for name, value in positionals.items() if value is not None}, **options)

    def open(self, url: str, **options: Any) -> R:
        return self._given("open", options, url=url)

    def back(self, **options: Any) -> R:
        return self.run("back", **options)

    def forward(self, **options: Any) -> R:
        return self.run("forward", **options)

    def reload(self, **options: Any) -> R:
        return self.run("reload", **options)

    def tab(self, action: str = "list", argument: str | None = None, **options: Any) -> R:
        return self._given("tab", options, action=action, argument=argument)

    def snapshot(self, **options: Any) -> R:
        return self.run("snapshot", **options)

    def read(self, url: str | None = None, **options: Any) -> R:
        return self._given("read", options, url=url)

    def capture(self, **options: Any) -> R:
        return self.run("capture", **options)

    def screenshot(self, path: str | Path | None = None, **options: Any) -> R:
        return self._given("screenshot", options, path=path)

    def pdf(self, path: str | Path | None = None, **options: Any) -> R:
        return self._given("pdf", options, path=path)

    def console(self, **options: Any) -> R:
        return self.run("console", **options)

    def errors(self, **options: Any) -> R:
        return self.run("errors", **options)

    def network_requests(self, **options: Any) -> R:
        return self.run("network requests", **options)

    def network_request(self, id: str, **options: Any) -> R:
        return self._given("network request", options, id=id)

    def network_har(self, path: str | Path | None = None, **options: Any) -> R:
        return self._given("network har", options, path=path)

    def network_route(self, url: str, **options: Any) -> R:
        return self._given("network route", options, url=url)

    def network_unroute(self, url: str | None = None, **options: Any) -> R:
        return self._given("network unroute", options, url=url)

    def get(self, what: str, target: str | None = None, name: str | None = None, **options: Any) -> R:
        return self._given("get", options, what=what, target=target, name=name)

    def is_(self, state: Literal["visible", "enabled", "checked"], target: str, **options: Any) -> R:
        return self._given("is", options, state=state, target=target)

    def eval(self, script: str, **options: Any) -> R:
        return self._given("eval", options, script=script)

    def click(self, target: str, **options: Any) -> R:
        return self._given("click", options, target=target)

    def dblclick(self, target: str, **options: Any) -> R:
        return self._given("dblclick", options, target=target)

    def hover(self, target: str, **options: Any) -> R:
        return self._given("hover", options, target=target)

    def focus(self, target: str, **options: Any) -> R:
        return self._given("focus", options, target=target)

    def fill(self, target: str, text: str | None = None, **options: Any) -> R:
        return self._given("fill", options, target=target, text=text)

    def type(self, target: str, text: str | None = None, **options: Any) -> R:
        return self._given("type", options, target=target, text=text)

    def press(self, key: str, **options: Any) -> R:
        return self._given("press", options, key=key)

    def select(self, target: str, *choices: str, **options: Any) -> R:
        return self._given("select", options, target=target, choices=choices)

    def check(self, target: str, **options: Any) -> R:
        return self._given("check", options, target=target)

    def uncheck(self, target: str, **options: Any) -> R:
        return self._given("uncheck", options, target=target)

    def scroll(self, direction: str = "down", pixels: int | None = None, **options: Any) -> R:
        return self._given("scroll", options, direction=direction, pixels=pixels)

    def scrollintoview(self, target: str, **options: Any) -> R:
        return self._given("scrollintoview", options, target=target)

    def drag(self, target: str, to: str, **options: Any) -> R:
        return self._given("drag", options, target=target, to=to)

    def upload(self, target: str, *files: str | Path, **options: Any) -> R:
        return self._given("upload", options, target=target, files=[*map(str, files)])

    def dialog(self, action: Literal["accept", "dismiss", "status"], text: str | None = None, **options: Any) -> R:
        return self._given("dialog", options, action=action, text=text)

    def find(self, by: str, value: str, action: str = "click", text: str | None = None, **options: Any) -> R:
        return self._given("find", options, by=by, value=value, action=action, text=text)

    def wait(self, target: str | int | None = None, **options: Any) -> R:
        return self._given("wait", options, target=target)

    def cookies(self, action: str = "get", name: str | None = None, value: str | None = None, **options: Any) -> R:
        return self._given("cookies", options, action=action, name=name, value=value)

    def storage(
        self,
        area: Literal["local", "session"],
        action: str = "get",
        key: str | None = None,
        value: str | None = None,
        **options: Any,
    ) -> R:
        return self._given("storage", options, area=area, action=action, key=key, value=value)

    def state(self, action: Literal["save", "load"], file: str | Path, **options: Any) -> R:
        return self._given("state", options, action=action, file=file)

    def set(self, setting: str, *to: str | float, **options: Any) -> R:
        return self._given("set", options, setting=setting, to=to)

    def export(self, file: str | Path, **options: Any) -> R:
        return self._given("session export", options, file=file)
