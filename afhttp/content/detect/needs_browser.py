"""Whether an HTML response is the page, or only the place where a script will put it.

The file's size says nothing: a shell can carry a megabyte of menu, and a finished page one sentence. What counts is
the main content, the placeholders in it, and whether any script could fill them. A wrong "browser" costs a tenth of a
second and a wrong "finished" costs the answer, so doubt goes to the browser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from turbohtml import Element

from afhttp.content.detect.patterns import PATTERNS
from afhttp.content.formats.html import HEADINGS, Tree, squeeze
from afhttp.protocol.trackers import is_tracker

THIN_CHARS = 400
LONG_CHARS = 2500
MAX_REFRESH_S = 10
MERELY_SHORT = "it has scripts and little content of its own"

_WORDS, _ELLIPSIS, _NAMES, _FALSE_NAMES, _ADVERTS = (
    re.compile(PATTERNS[name], re.I) for name in ("words", "ellipsis", "names", "falseNames", "adverts")
)
_WRITES = re.compile(PATTERNS["writes"])
_SAYS_LOADING = re.compile(
    rf"(?!running|waiting|hold on|\w+ing\s\S+\s)(?:{PATTERNS['words']}).{{0,30}}{PATTERNS['ellipsis']}", re.I
)
_CHROME = PATTERNS["chrome"]
_SCRIPTS = "script:is(:not([type]), [type=''], [type=module], [type*=script i], [type*=babel], [type*=rocket])"
_MEASURES = re.compile(
    r"dataLayer|\b(?:gtag|ga|fbq|sendBeacon)\(|\b_(?:gaq|paq|hjSettings)\b|\b(?:analytics|mixpanel)\.\w+\("
)
_BUILDS = re.compile(
    r"""createElement\(\s?['"](?!script|img|link|style|iframe)|\.(?:append|prepend|after|before)\(\s?['"`]"""
)
_REVEALS = re.compile(
    r"classList\.(?:remove|toggle|replace|add)\(|\.className\s?=|\.style\.(?:display|visibility|opacity)\s?=[^=]"
    r"|\.(?:show|fadeIn|removeClass|slideDown)\(|removeAttribute\("
)
_ACTS = re.compile(r"\.append(?:Child)?\(|\.prepend\(|document\.write|\.hidden\s*=|\.style\b|classList|customElements")
_DECORATES = re.compile(
    r"(?:^|/)(?:jquery|bootstrap|popper|modernizr|underscore|html5shiv|respond|highlight|prism|clipboard|copybutton)"
    r"(?:[.-](?:min|slim|bundle|pack|custom|migrate|ui|v?\d+)){0,8}\.js|/cloudflare-static/email-decode"
)
"""Well-known libraries, which add nothing by themselves."""
_GENERATORS = re.compile(r"sphinx|docutils|hugo|jekyll|mkdocs|doxygen|pandoc|asciidoctor|javadoc|rustdoc", re.I)
_LATER = re.compile(
    r"\bfetch\(|XMLHttpRequest|\.ajax\(|\.getJSON\(|\bimport\(|new (?:WebSocket|EventSource|Worker)"
    r"|IntersectionObserver|indexedDB|set(?:Timeout|Interval)\(|attachShadow|['\"]scroll['\"]"
)
_LOADS = re.compile(
    r"\bfetch\(|XMLHttpRequest|\.ajax\(|\.getJSON\(|new (?:WebSocket|EventSource|Worker)|IntersectionObserver"
)
_APPENDS = re.compile(r"\.(?:append|appendChild|prepend|after|before)\(")
_MOVES = re.compile(r"\blocation(?:\.href)?\s*=(?!=)|\blocation\.(?:replace|assign|reload)\(|\.submit\(\)")
_ON_DEMAND = re.compile(
    r"click|change|submit['\"]|key(?:up|down|press)|top\s*[!=]=|[!=]==?\s*(?:window\.)?(?:top|self)"
)
_NEEDS_SCRIPT = re.compile(r"javascript|\bJS\b", re.I)
_SELF_FILLING = (
    "[v-cloak], [ng-cloak], [ng-repeat], [ng-bind], [v-for], [v-text], [x-text], [x-html], [x-for], "
    "[hx-trigger*=load], [hx-trigger*=revealed], [hx-trigger*=intersect], turbo-frame[src], include-fragment[src], "
    "template[id^='B:'], [hidden][id^='S:'], astro-island[client=only], [data-island-id]"
)
_SLOTS = ":is(div, section, span, p, ul, ol, tbody, td, dd, pre, output, b, strong, h1, h2, h3, article)"
_UNSEEN = ".sr-only, .visually-hidden, .hidden, .d-none, .screen-reader-text"
_SOURCES = {"data-url", "data-endpoint", "data-api", "data-fetch", "data-load", "data-lazy", "data-source"}
_SLOT_NAME = re.compile(
    r"(?:^|[_-])(?:results?|reviews|prices?|products?|items|rows|listings?|data|table|grid|feed|posts|stock|details"
    r"|output|dashboard|answer|app|root|mount)$",
    re.I,
)
_EMBEDS = re.compile(
    r"youtu|vimeo|twitter|facebook|instagram|spotify|soundcloud|disqus|giphy|dailymotion|tiktok|google\.com|player"
    r"|video|embed|widget|share|comment|newsletter|like|consent|captcha",
    re.I,
)


@dataclass
class Scripting:
    """What the markup could do in a browser. Read before the tree is cleaned."""

    blocks: list[str]
    """The code of each inline script."""
    external: list[str]
    libraries: list[str]
    """Those that go by a library's name."""
    generated: bool
    notice: bool
    self_filling: bool

    @classmethod
    def of(cls, root: Element, notices: list[Element], url: str) -> "Scripting":
        inline, external, libraries = list[str](), list[str](), list[str]()
        for script in root.select(_SCRIPTS):
            if source := script.attr("src"):
                if not is_tracker(source, url):
                    (libraries if _DECORATES.search(source) else external).append(source)
            elif (code := script.text).strip() and not _only_measures(code):
                inline.append(code)
        inline += [element.attr("onload") or "" for element in root.select("body[onload]")]
        generator = root.select_one("meta[name=generator i]")
        # Sphinx names no generator on its index pages.
        by_sphinx = any("documentation_options.js" in source for source in external)
        return cls(
            inline,
            external,
            libraries,
            generated=by_sphinx or bool(generator and _GENERATORS.search(generator.attr("content") or "")),
            notice=any(_NEEDS_SCRIPT.search(text) and len(text) < 400 for text in (n.text for n in notices)),
            self_filling=root.select_one(_SELF_FILLING) is not None and root.select_one(_SCRIPTS) is not None,
        )

    @cached_property
    def inline(self) -> str:
        return "\n".join(self.blocks)

    @property
    def revealing_code(self) -> str:
        return "\n".join(filter(reveals, self.blocks))

    @property
    def active(self) -> bool:
        return bool(self.inline or self.external)

    @property
    def worth_reading(self) -> list[str]:
        """The URLs of scripts to download and inspect. When there are few, reading them is quicker than a browser."""
        return [] if self.generated or len(self.external) > 3 else self.external + self.libraries[:4]


def _only_measures(code: str) -> bool:
    """Whether it calls on an analytics service, and builds nothing that a reader could see."""
    return bool(_MEASURES.search(code)) and not (_WRITES.search(code) or _BUILDS.search(code))


def may_change_page(code: str) -> bool:
    return any(pattern.search(code) for pattern in (_WRITES, _ACTS, _MOVES, _LATER))


def is_inert(code: str) -> bool:
    """Whether a script surely leaves the page as it is."""
    if _only_measures(code):
        return not any(pattern.search(code) for pattern in (_REVEALS, _MOVES, _LOADS))
    return not code.strip()


def reveals(code: str) -> bool:
    """Whether a script's source suggests that it shows hidden elements with no one touching the page."""
    return bool(_REVEALS.search(code)) and not _ON_DEMAND.search(code)


@lru_cache(maxsize=64)
def fills_page(code: str) -> bool:
    """Whether a script's source suggests that it adds content, or moves on, with no one touching the page."""
    unprompted = not _ON_DEMAND.search(code)
    adds = _WRITES.search(code) or (_APPENDS.search(code) and not _only_measures(code))
    return bool((adds and (unprompted or _LOADS.search(code))) or (_MOVES.search(code) and unprompted))


def _chars(element: Element) -> int:
    text = element.text
    return len(text) - sum(map(text.count, " \n\t\r\xa0\u3000"))


def shown_chars(element: Element) -> int:
    """Like `own_chars`, for a tree that still has its scripts and styles."""
    sources = element.select(f":is(script, style, template, noscript):not(:is({_CHROME}, head) *)")
    mains = element.select_one("main, [role=main]")
    inside = [it for it in sources if mains is None or it.closest("main, [role=main]") is not None]
    head = element.select_one("head") if mains is None else None
    return own_chars(element) - sum(map(_chars, inside)) - (_chars(head) if head else 0)


def own_chars(root: Element) -> int:
    """How much the page says itself, leaving out its menus and its footer."""
    mains = root.select(":is(main, [role=main]):not(:is(main, [role=main]) *)") or [root]
    furniture = [part for main in mains for part in main.select(f":is({_CHROME}):not(:is({_CHROME}) *)")]
    return sum(map(_chars, mains)) - sum(map(_chars, furniture))


def why_browser(tree: Tree, scripting: Scripting, url: str, chars: int, hidden_chars: int) -> str | None:
    """The first sign that the cleaned `tree` is unfinished, in words. `chars` is its `own_chars`."""
    return next(_signs(tree, scripting, url, chars, hidden_chars), None)


def _signs(tree: Tree, scripting: Scripting, url: str, chars: int, hidden_chars: int) -> Iterator[str]:
    root = tree.root
    if tree.refresh and tree.refresh[0] <= MAX_REFRESH_S and (tree.refresh[1] != url or chars < THIN_CHARS):
        yield "it redirects itself by a meta refresh"
    if any(_holds_content(frame, chars, url) for frame in root.select("frame, iframe")):
        yield "some of its content is in a frame"
    if scripting.self_filling:
        yield "its markup is a template that a script completes"
    if not scripting.active:
        return
    if scripting.notice and chars < LONG_CHARS:
        yield "it says that it needs JavaScript"
    mounts = [] if scripting.generated else root.select(PATTERNS["mounts"])
    thin_mounts = [mount for mount in mounts if _chars(mount) < 30 and _is_own(mount)]
    if not all(map(_is_a_brief_page, thin_mounts)):
        yield "its mount point is empty"
    if hidden_chars > max(chars, 200) and chars < LONG_CHARS:
        yield "most of its text is hidden until a script shows it"
    yield from _placeholders(root, scripting, chars)
    yield from _inline_intentions(root, scripting, chars)
    can_change = scripting.external or may_change_page(scripting.inline)
    if chars == 0 or thin_mounts or (chars < THIN_CHARS and can_change and not scripting.generated):
        yield MERELY_SHORT


def _is_a_brief_page(mount: Element) -> bool:
    """A heading and a paragraph may be all that there is. Its scripts then decide, as for any short page."""
    parts = (mount.select_one("h1"), mount.select_one("p"))
    return all(part is not None and part.text.strip() for part in parts)


def _is_own(element: Element) -> bool:
    name = f"{element.attr('id') or ''} {element.attr('class') or ''}"
    return element.closest(f"{_CHROME}, form, button, a, pre") is None and not _ADVERTS.search(name)


def _holds_content(frame: Element, chars: int, url: str) -> bool:
    source = frame.attr("src") or ""
    if not frame.attr("srcdoc") and (
        not source or source.startswith(("about:", "javascript:")) or is_tracker(source, url)
    ):
        return False
    if any((frame.attr(side) or "") in ("0", "1") for side in ("width", "height")) or not _is_own(frame):
        return False
    is_own = "//" not in source or source.partition("//")[2].startswith(url.partition("//")[2].partition("/")[0] + "/")
    return chars < THIN_CHARS or is_own or (chars < LONG_CHARS and not _EMBEDS.search(source))


def _placeholders(root: Element, scripting: Scripting, chars: int) -> Iterator[str]:
    # A long page on a large site has spinners for its comments and widgets, mostly hidden by a stylesheet.
    sprawling = chars >= LONG_CHARS and len(scripting.external) > 3
    candidates = (
        "[aria-busy=true], [class*=skeleton i], [class*=shimmer i], [class*=animate-pulse]"
        if sprawling
        else "[aria-busy=true], progress:not([value]), [role=progressbar]:not([aria-valuenow]), [id*=load i], "
        "[id*=spinner i], [class*=load i], [class*=spin i], [class*=skeleton i], [class*=shimmer i], [class*=pulse]"
    )
    for element in root.select(candidates):
        own_id = "" if element.matches(HEADINGS) else element.attr("id")  # That is made of its words.
        name = f"{own_id or ''} {element.attr('class') or ''}"
        named = _NAMES.search(name) and not _FALSE_NAMES.search(name)
        declared = element.matches("[aria-busy=true], progress, [role=progressbar]")
        if (named or declared) and element.tag != "img" and _chars(element) < 80 and _is_own(element):
            yield "it shows a loading placeholder"
    if any(not body.text.strip() and _is_own(body) for body in root.select("thead + tbody:not(:has(tr))")):
        yield "it has a table with no rows"
    scope = "main " if sprawling else ""
    for element in root.select(f"{scope}:is(div, p, td, li, span):not(:has(*), pre *, {_UNSEEN})"):
        if len(text := element.text) < 200 and _SAYS_LOADING.fullmatch(text.strip()) and _is_own(element):
            yield "it says that it is loading"
    if sprawling:
        return
    for element in root.select(f"{_SLOTS}:is([id], [role=status], [aria-live], [id] > :only-child)"):
        text = squeeze(element.text) if len(element) < 4 else "-" * 80
        if len(text) >= 80 or not _is_own(element):
            continue
        if _ELLIPSIS.search(text) or (len(text) < 40 and _WORDS.match(text) and element.tag[0] != "h"):
            yield "it says that it is loading"
        elif not text and element.select_one("img, canvas, svg, video, iframe, input") is None:
            named = _SLOT_NAME.search(element.attr("id") or "") and element.tag != "span"
            few = chars < THIN_CHARS and element.tag == "div" if scripting.generated else len(scripting.external) <= 2
            sole_script = few and scripting.external and element.attr("id")
            if named or element.tag == "tbody" or (sole_script and chars < LONG_CHARS):
                yield "it has an empty slot for a script to fill"
    for element in root.select("tbody:empty, :is(main, article, body, section) > :not(:has(*))"):
        if (
            ("-" in element.tag or element.tag in ("tbody", "ul", "ol"))
            and not element.text.strip()
            and _is_own(element)
        ):
            yield "it has an empty element for a script to fill"
        elif len(text := element.text.strip()) < 40 and _ELLIPSIS.search(text) and _WORDS.search(text):
            yield "it says that it is loading"
    for element in root.select(":is(div, section, article, ul, ol):not(:has(*))") if not scripting.generated else ():
        data = [name for name in element.attrs if name.startswith("data-") and name != "data-sitekey"]
        reserved = element.tag in ("section", "article") or "min-height" in (element.attr("style") or "")
        addressed = (reserved and data) or (chars < LONG_CHARS and (reserved or data)) or _SOURCES.intersection(data)
        if addressed and not element.text.strip() and _is_own(element):
            yield "it has an empty block for a script to fill"
    if "{{" in (text := root.text) and not scripting.generated and re.search(r"\{\{\s*[\w.]+\s*\}\}", text):
        if not any("{{" in code.text for code in root.select("pre, code")):
            yield "it shows template syntax"


def _inline_intentions(root: Element, scripting: Scripting, chars: int) -> Iterator[str]:
    code = scripting.inline
    if scripting.generated or not code:
        return
    simple = chars < LONG_CHARS or (len(scripting.external) <= 1 and len(code) < 5000)
    if simple and fills_page(code) and "getFullYear" not in code[:300]:
        yield "a script writes into it, or redirects it"
    if not _WRITES.search(code):
        return
    if simple and _LATER.search(code):
        yield "a script writes into it later"
    for name in set(re.findall(r"""(?:getElementById\(|querySelector\()['"]#?([A-Za-z][\w-]*)['"]\)""", code)):
        slot = root.select_one(f"{_SLOTS}#{name}")
        if slot is not None and _LATER.search(code) and not slot.text.strip() and _is_own(slot):
            yield "a script fills one of its empty elements"
