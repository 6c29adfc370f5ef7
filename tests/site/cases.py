"""Pages with known answers. Their delays, wording and markup are drawn from a seed."""

import importlib
import json
import pkgutil
import random
from dataclasses import dataclass, field

from tests.site import pages

MAKERS = {}
_WORDS = (  # noqa: SIM905
    "harbour lantern orchard granite meadow compass thistle ledger saddle furnace willow quarry beacon tunnel barley "
    "copper island marble otter pepper ribbon signal timber valley walnut anchor bridge cellar desert engine"
).split()
_SPINNER_WORDS = (
    "Loading…",
    "Wird geladen",
    "読み込み中",
    "Загрузка...",
    "Chargement en cours",
    "جارٍ التحميل",
    "Hleður",  # These last are in no word list of the product's.
    "Ag lódáil",
    "Kargatzen",
)
_ALARMS = {
    "readiness_timeout",
    "bot_wall_detected",
    "security_challenge_detected",
    "content_partial",
    "browser_fallback",
}


@dataclass
class Case:
    url: str
    present: list
    """Each is in the content exactly once, in this order."""
    absent: list = field(default_factory=list)
    own_ms: int = 0
    """When the page itself is done."""
    browser: bool | None = True
    """Whether it needs the browser; None if either path will do."""
    status: int = 200
    final_url: str | None = None
    warnings: set = field(default_factory=set)
    prompt_ms: int | None = None
    """The page would hold a quiet-window tool for ever; afhttp must be done this long after the page is."""

    def text_faults(self, text):
        found = [
            f"{needle!r} is there {text.count(needle)} times" for needle in self.present if text.count(needle) != 1
        ]
        positions = [text.find(needle) for needle in self.present]
        found += ["out of order"] * (not found and positions != sorted(positions))
        return found + [f"{needle!r} is there" for needle in self.absent if needle in text]

    def faults(self, result, check_path=True):
        """What is wrong with an afhttp result."""
        codes = {warning.code for warning in result.warnings}
        if result.page_kind:  # A wall is expected to look unfinished.
            codes -= {"readiness_timeout"}
        found = self.text_faults(result.content)
        found += [f"status {result.status}"] * (result.status != self.status)
        found += [f"final_url {result.final_url}"] * (result.final_url != (self.final_url or self.url))
        found += [f"warnings {result.warnings}"] * bool(self.warnings - codes or (codes & _ALARMS) - self.warnings)
        if check_path and self.browser not in (None, result.trace.render_used):
            found.append(f"render_used {result.trace.render_used} ({result.trace.escalation_detail})")
        return found


def page(row):
    """Register a function from a `Kit` to a `Case` under a row of the table in docs/testing.md."""

    def register(maker):
        MAKERS[f"{row}-{maker.__name__}"] = maker
        return maker

    return register


def names():
    for module in pkgutil.iter_modules(pages.__path__):
        importlib.import_module(f"{pages.__name__}.{module.name}")
    return list(MAKERS)


def build(name, server, seed):
    names()
    chance = random.Random(f"{name} {seed}")
    return MAKERS[name](Kit(server, f"/p{chance.getrandbits(40):x}/", chance))  # The URL gives no hint of the page.


class Kit:
    """What a page is made from."""

    def __init__(self, server, folder, chance):
        self.server = server
        self.folder = folder
        self.chance = chance
        self.url = server.origin + folder
        self.cross_site = server.cross_site + folder
        self.slot = chance.choice(["app", "root", "view", "outlet", "stage"])
        self._answers = 0

    def add(self, name, answer="", **options):
        return self.server.add(self.folder + name, answer, **options)

    def script(self, name, source, **options):
        return self.add(name, source, content_type="text/javascript", **options)

    def delay(self, low=60, high=400):
        return self.chance.randint(low, high)

    def answer(self):
        """A word that is nowhere else on the site."""
        self._answers += 1
        letters = "".join(self.chance.choices("bcdfghjkmnpqrstvwxz", k=6))
        return f"{self.chance.choice(_WORDS).title()}{letters}{self._answers}x"

    def sentence(self, words=12):
        return " ".join(self.chance.choices(_WORDS, k=words)).capitalize() + "."

    def prose(self, paragraphs=4):
        return "".join(f"<p>{' '.join(self.sentence() for _ in range(3))}</p>" for _ in range(paragraphs))

    def report(self, answer):
        return f"<h2>Report</h2><p>The code is {answer}. {self.sentence(20)}</p>{self.prose(1)}"

    def spinner(self):
        words = self.chance.choice(_SPINNER_WORDS)
        ring = (
            "<style>@keyframes t{to{rotate:1turn}}.r{width:24px;height:24px;border:3px dotted;"
            "animation:t 1s infinite}</style><div class=r></div>"
        )
        return self.chance.choice([f"<p>{words}</p>", f"<div class=spinner>{words}</div>", ring, ""])

    def show(self, html):
        """A statement that puts `html` in the slot. The markup is not in the source as it will be on the page."""
        return self.put(self.hidden(html))

    def put(self, expression):
        return f"document.getElementById('{self.slot}').innerHTML = {expression}"

    def hidden(self, text):
        return f"[...{json.dumps(text[::-1])}].reverse().join('')".replace("</", r"<\/")

    def frame(self, main, head=""):
        """A whole document: a menu and a footer around `main`."""
        links = " ".join(f"<a href='/{word}'>{word.title()}</a>" for word in self.chance.sample(_WORDS, 8))
        small_print = f"{self.sentence()} {self.sentence()} All rights reserved."
        layout = self.chance.choice(
            [
                "<header><nav>{}</nav></header><main>{}</main><footer>{}</footer>",
                "<nav>{}</nav><div class=page>{}</div><footer><p>{}</p></footer>",
                "<div id=header>{}</div><div>{}</div><div class=footer>{}</div>",
            ]
        )
        title = self.chance.choice(_WORDS).title()
        return f"<!doctype html><meta charset=utf-8><title>{title}</title>{head}<body>" + layout.format(
            links, main, small_print
        )

    def app(self, source, inside=None, before="", name="", **options):
        """Serve a page whose script, inline or in a file, has a slot to fill."""
        slot = f"<div id={self.slot}>{self.spinner() if inside is None else inside}</div>"
        if self.chance.random() < 0.5:
            script = f"<script>{source}</script>"
        else:
            script = f"<script src={self.script(f'{name}main.js', source)}></script>"
        return self.add(name, self.frame(before + slot) + script, **options)
