"""The live page that a stage is handed."""

from typing import Any

from afhttp.browser import captures
from afhttp.browser.readiness.waiter import Expectations, TabOwner, Waiter
from afhttp.browser.screenshot import take_screenshot
from afhttp.browser.tab import Tab
from afhttp.protocol.deadline import Deadline


class Page:
    """One tab's page. Its methods and `url` are public; `tab` and `waiter` are for the built-in stages."""

    def __init__(self, tab: Tab, owner: TabOwner, expectations: Expectations) -> None:
        self.tab = tab
        self.waiter = Waiter(tab, owner, expectations)
        self.last_snapshots: dict[str, list[str]] = {}
        """The lines of the latest snapshot of each kind, for `--diff`."""
        self.entered_secret = False
        """Whether the text that was last typed into it is a secret."""
        self._owner = owner

    @property
    def outlives_call(self) -> bool:
        return self._owner.outlives_call

    @property
    def url(self) -> str:
        return self.tab.frames.main.url

    async def title(self) -> str:
        return await self.tab.title()

    async def html(self) -> str:
        """The DOM as it stands, shadow roots included."""
        return await captures.rendered_html(self.tab)

    async def evaluate(self, script: str) -> Any:
        """Run JavaScript as the console would, and return its value. One that throws raises `script_failed`."""
        self.waiter.mark_activity(acted=True)
        return await self.tab.run_script(script)

    async def screenshot(self, full: bool = False) -> bytes:
        """A PNG of the window, or of the whole page."""
        return (await take_screenshot(self.tab, full)).png

    async def settle(self, deadline: Deadline) -> bool:
        """Wait until the page has finished what it was doing. False if time ran out first."""
        return await self.waiter.settle(deadline.last_call)
