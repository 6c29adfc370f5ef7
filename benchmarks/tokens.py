"""The tokens that an agent must read for five tasks. Each tool takes its shortest way, and its answer is checked."""

import json
import random
import re
import subprocess
import time
from pathlib import Path

from benchmarks.contenders import AFHTTP, PEERS, timed
from benchmarks.pages import PYTHON_DOCS
from tests.site import cases, shop

WORK = "Tokens read"
THINKING_S = 0.5
"""A model's own delay between calls, which spares a tool the tokens of a wait."""


class Agent:
    """Everything that a tool says is kept."""

    def __init__(self, call):
        self._call, self.heard = call, []

    def __call__(self, *words, **arguments):
        self.heard.append(self._call(*words, **arguments))
        return self.heard[-1]

    def ref(self, label):
        """From the latest reply that shows it."""
        return next(
            found[1] for text in reversed(self.heard) if (found := re.search(rf"{re.escape(label)}.*?ref=(\w+)", text))
        )


class Shell(Agent):
    """afhttp's command line and agent-browser's have the same words."""

    def __init__(self, call, waits):
        super().__init__(call)
        self._waits = waits

    def settle(self):
        if self._waits:
            self("wait", "--load", "networkidle")

    def open(self, url):
        self("open", url)
        self.settle()

    def read_url(self, url, is_static):
        if is_static or not self._waits:
            return self("read", url, *["--no-links"] * (not self._waits))
        self.open(url)
        return self.text()

    def text(self):
        return self("get", "text", "body")

    def look(self):
        self("snapshot", "-i")

    def act(self, action, label, *value):
        self(action, f"@{self.ref(label)}", *value)
        if action == "click" or "Search" in label:
            self.settle()

    def requests(self):
        return self("network", "requests", "--type", "xhr,fetch")


class AfhttpMcp(Agent):
    def open(self, url):
        self("open", url=url)

    def read_url(self, url, _):
        text = self("fetch", url=url)
        while cursor := re.search(r'more="(.+)"\.$', self.heard[-1]):
            text += self("read", more=cursor[1])
        return text

    def text(self):
        return self("read")

    def look(self):
        self("snapshot", interactive=True)

    def act(self, action, label, value=None):
        self("act", action=action, target=self.ref(label), value=value)

    def requests(self):
        return self("network")


class PlaywrightMcp(Agent):
    def open(self, url):
        self("browser_navigate", url=url)

    def read_url(self, url, _):
        self.open(url)
        return self.text()

    def look(self):
        return self("browser_snapshot")

    def text(self):
        time.sleep(THINKING_S)
        return self.look()

    def act(self, action, label, value=None):
        tool, more = {
            "click": ("click", {}),
            "fill": ("type", {"text": value}),
            "select": ("select_option", {"values": [value]}),
        }[action]
        self(f"browser_{tool}", target=self.ref(label), **more)

    def requests(self):
        return self("browser_network_requests", static=False)


def _sign_in(agent, url):
    agent.open(url + "logout")
    agent.heard.clear()
    agent.open(url)
    time.sleep(THINKING_S)
    agent.look()
    agent.act("fill", 'textbox "User', "ann")
    agent.act("fill", 'textbox "Password', shop.PASSWORD)
    agent.act("click", 'button "Sign in"')
    return "Welcome, Ann" in agent.text()


def _order(agent, url):
    agent.open(url)
    for step in (
        ("fill", 'textbox "Search"', "Sencha"),
        ("click", 'button "Sencha leaf"'),
        ("select", 'combobox "Size"', "Large"),
    ):
        time.sleep(THINKING_S)
        agent.look()
        agent.act(*step)
    agent.act("click", 'button "Buy"')
    return "Sencha leaf, Large" in agent.text()


def _find_api(agent, url):
    agent.open(url)
    time.sleep(THINKING_S)
    return "/api/me" in agent.requests()


def tokens(arena):
    server, store = arena.server, shop.install(arena.server)
    arena.agent_browser.run("close")  # Or each would list the requests of the earlier rounds.
    timed(AFHTTP, "close")
    kit = cases.Kit(server, "/tokens/", random.Random(arena.seed))
    manual = server.add("/library/json.html", (PYTHON_DOCS / "library/json.html").read_bytes())
    rows = [[f"Item {number}", number * 7] for number in range(40)]
    script = "fetch('/rows').then(r => r.json()).then(rows => t.innerHTML = rows.map(([a, b]) => `<tr><td>${a}<td>${b}`).join(''))"
    server.add("/rows", rows)
    table = kit.add(
        "table",
        kit.frame(f"<h1>Stock</h1><table><thead><tr><th>Item<th>Count<tbody id=t></table><script>{script}</script>"),
    )
    tasks = {
        "read a manual page": lambda agent: "JSONDecodeError" in agent.read_url(manual, True),
        "read a table that a script draws": lambda agent: "273" in agent.read_url(table, False),
        "sign in and read": lambda agent: _sign_in(agent, store),
        "search, choose and order": lambda agent: _order(agent, store),
        "find the API behind a page": lambda agent: _find_api(agent, store),
    }
    servers = {"afhttp MCP": arena.mcp, "Playwright MCP": arena.playwright_mcp}
    agents = {
        "afhttp MCP": AfhttpMcp(arena.mcp.call),
        "afhttp CLI": Shell(
            lambda *words: timed(AFHTTP, *words, "--output", "plain", "--max-output", "1000000")[1], waits=False
        ),
        "Playwright MCP": PlaywrightMcp(arena.playwright_mcp.call),
        "agent-browser": Shell(lambda *words: arena.agent_browser.run(*words)[1], waits=True),
    }
    texts = {("tool definitions", name): (it.definitions(), True) for name, it in servers.items()}
    for name, agent in agents.items():
        for task, perform in tasks.items():
            agent.heard.clear()
            right = perform(agent)
            texts[task, name] = "\n".join(agent.heard), right
    (Path(__file__).parent / "results/heard.json").write_text(
        json.dumps({" / ".join(key): it[0] for key, it in texts.items()}, indent=1)
    )
    counter = [PEERS / "bin/python", Path(__file__).parent / "drivers/count_tokens.py"]
    counted = json.loads(
        subprocess.check_output(counter, input=json.dumps([text for text, _ in texts.values()]).encode())
    )
    counts = dict(zip(texts, counted, strict=True))
    for (task, name), count in counts.items():
        arena.board.record(f"{WORK}: {task}", name, task, count, texts[task, name][1])
    for name in agents:
        arena.board.record(
            WORK, name, "all", sum(counts[task, name] for task in tasks), all(texts[task, name][1] for task in tasks)
        )
    for ours in ("afhttp MCP", "afhttp CLI"):
        arena.board.compare(WORK, ours, "Playwright MCP", at_most=0.5)
        arena.board.compare(WORK, ours, "agent-browser", at_most=1)
