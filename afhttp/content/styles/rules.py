"""The rules of a style sheet that could hide or show something.

turbohtml reads the declarations and the selectors. It skips at-rules and nested rules, so the blocks are cut here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from turbohtml.convert import css_specificity
from turbohtml.cssom import StyleDeclaration

from afhttp.content.styles.media_queries import holds
from afhttp.protocol import effort

WIDTHS = (1280, 1920, 3840, 390)
"""The browser's own window, wider ones, and a phone."""
MAX_NESTING = 8

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_QUOTED = re.compile(rf"\\.|{_STRING}")
_PIECE = re.compile(rf"""((?:[^{{}}"'/\\]++|\\.?|{_STRING}|/(?!\*))*+)([{{}}]|/\*.*?(?:\*/|\Z)|\Z)""", re.S)
_MATTERS = re.compile(
    r"display|visibility|opacity|font-size|clip|overflow|position|left|top|right|bottom|text-indent|transform|color"
    r"|background|animation|transition|height|width|padding|flex|all ?:"
)
_MAY_HIDE = re.compile(
    r"display ?: ?none|visibility ?: ?(?:hidden|collapse)|opacity ?: ?0?\.?0(?![.\d])"
    r"|font-size ?: ?[012](?![\d.]*r?em|\d)"
    r"|clip(?:-path)? ?:|[( :]-\d{3}|scale[xy]?\(0\)|(?<!min-)(?:height|width) ?: ?[01](?:px)?(?![.\w%])"
    r"|(?<![\w-])color ?: ?(?:transparent|white|#fff(?:fff)?\b)"
)
_IMPORT = re.compile(r"""@import\s{0,9}(?:url\(\s{0,9})?["']?([^"')\s;]{1,500}+)["']?\s{0,9}\)?([^;]{0,100}+);""", re.I)
_BRACKETED = re.compile(r"\\.|\([^()]*+\)|\[[^\[\]]*+\]")
_NAME = re.compile(r"[.#](?:[\w-]|\\[^0-9a-fA-F])++(?!\\)")
_COMBINATOR = re.compile(r"[\s>+~]")
_PSEUDO_ELEMENT = re.compile(r"::|(?<!\\):(?:before|after|first-l(?:ine|etter))\b")
_UNSURE = re.compile(
    r"(?<!\()(?::checked|:target|\[open\]|\.js(?![\w-])|:defined)|:not\(:defined\)"
    r"|(?:(?<=^html)|(?<=^body)|(?<=^:root)):not\(\.[\w-]++\)"
)
"""What one click changes, or a script as it starts."""
_LAYERS = re.compile(r"@layer\s([\w.,\s-]{1,300}+)[;{]")

Screens = tuple[bool | None, ...]
"""For each of `WIDTHS`: whether a rule applies, or None if it may."""
_EVERYWHERE: Screens = (True,) * len(WIDTHS)
NOWHERE: Screens = (False,) * len(WIDTHS)


@dataclass(eq=False)
class Rule:
    selector: str
    source: str
    """Its declarations."""
    screens: Screens
    layer: str | None
    may_hide: bool

    @cached_property
    def _outline(self) -> str:
        """The selector without what is in brackets, where a name is no condition of a match."""
        text = self.selector
        for _ in range(MAX_NESTING if "(" in text or "[" in text else 0):
            text = _BRACKETED.sub(lambda match: match[0] if match[0][0] == "\\" else "\0", text)
        return "" if "(" in text.replace("\\(", "") else text

    @cached_property
    def alternatives(self) -> list[tuple[frozenset[str], frozenset[str]]]:
        """For each selector of its list: the classes and ids that a match needs in the page, and on itself."""

        def names(text: str) -> frozenset[str]:
            return frozenset(name.replace("\\", "") for name in _NAME.findall(text))

        parts = re.split(r"(?<!\\),", self._outline)
        return [(names(part), names(_COMBINATOR.split(part.strip())[-1])) for part in parts]

    @cached_property
    def selectors(self) -> list[tuple[str, tuple[int, ...], bool]]:
        """Each that can match an element, with its specificity and whether it may not match as the page stands."""
        found: list[tuple[str, tuple[int, ...], bool]] = []
        for written in _split_list(self.selector):
            selector = _UNSURE.sub(":where(*)", written)
            try:
                if not _PSEUDO_ELEMENT.search(written):
                    found.append((selector, css_specificity(written)[0], selector != written))
            except (ValueError, SyntaxError, RecursionError):
                continue
        return found

    @cached_property
    def declarations(self) -> dict[str, tuple[str, bool]]:
        return declarations_of(self.source)


def may_hide(declarations: str) -> bool:
    return bool(_MAY_HIDE.search(" ".join(declarations.split())))


def layers_of(sheet: str) -> list[str]:
    """The names of its layers, the weakest first."""
    return [name.strip() for names in _LAYERS.findall(sheet) for name in names.split(",")]


def declarations_of(source: str) -> dict[str, tuple[str, bool]]:
    """Each property's value, and whether it is important."""
    style = StyleDeclaration.parse(source.lower())
    return {name: (style[name].strip(), style.important(name)) for name in style}


def _split_list(selectors: str) -> Iterator[str]:
    depth = start = 0
    for mark in re.finditer(r"\\.|[,()\[\]]", selectors):
        if mark[0] in "([":
            depth += 1
        elif mark[0] in ")]":
            depth -= 1
        elif mark[0] == "," and not depth:
            yield selectors[start : mark.start()].strip()
            start = mark.end()
    yield selectors[start:].strip()


def _both(outer: bool | None, inner: bool | None) -> bool | None:
    return False if outer is False or inner is False else outer and inner


def on_screens(queries: str, outer: Screens = _EVERYWHERE) -> Screens:
    return tuple(_both(known, holds(queries, width)) for known, width in zip(outer, WIDTHS, strict=True))


@dataclass(frozen=True)
class _Block:
    screens: Screens
    selector: str = ""
    layer: str | None = None

    def inner(self, prelude: str) -> "_Block":
        if not prelude.startswith("@"):
            if self.selector and len(self.selector) * (1 + prelude.count("&") + prelude.count(",")) > 10_000:
                return _Block(NOWHERE)
            if self.selector:
                parts = (part if "&" in part else f"& {part}" for part in _split_list(prelude))
                prelude = ",".join(parts).replace("&", f":is({self.selector})")
            return _Block(self.screens, prelude, self.layer)
        name, screens = prelude[1:10].lower(), self.screens
        if name.startswith("media"):
            screens = on_screens(prelude[6:], screens)
        elif name.startswith(("supports", "container", "scope")):
            screens = tuple(_both(known, None) for known in screens)
        elif name.startswith("layer"):
            return _Block(screens, self.selector, self.layer or prelude[6:].strip())
        else:  # Keyframes, fonts and the like hold no style rules.
            screens = NOWHERE
        return _Block(screens, self.selector, self.layer)


def imports_of(sheet: str) -> list[tuple[str, str]]:
    """The URL and the media queries of each `@import`. Imports precede all rules, so only the start is read."""
    return [(url, "" if "(" in media and ":" not in media else media) for url, media in _IMPORT.findall(sheet[:20_000])]


def _leaves_a_bracket_open(prelude: str) -> bool:
    """Whether a selector has an unclosed bracket, as `<![CDATA[` does. A browser then ignores the rules after it."""
    if prelude.count("[") == prelude.count("]") and prelude.count("(") == prelude.count(")"):
        return False
    bare = _QUOTED.sub("", prelude)
    return bare.count("[") > bare.count("]") or bare.count("(") > bare.count(")")


@lru_cache(maxsize=32)
def rules_of(sheet: str, media: str = "") -> list[Rule]:
    rules = []
    blocks = [_Block(on_screens(media))]
    text = ""
    for number, piece in enumerate(_PIECE.finditer(sheet)):
        text += piece[1]
        if piece[2].startswith("/*"):
            continue
        if number % 500 == 0:
            effort.check()
        block, prelude = blocks[-1], ""
        if piece[2] == "{":
            text, _, prelude = text.rpartition(";")
            if _leaves_a_bracket_open(prelude):
                break
        if block.selector and block.screens != NOWHERE and _MATTERS.search(lower := text.lower()):
            rules.append(Rule(block.selector, text, block.screens, block.layer, may_hide(lower)))
        if piece[2] == "{":
            blocks.append(block.inner(prelude.replace("<!--", "").strip()))
        elif blocks[1:]:
            blocks.pop()
        text = ""
    return rules
