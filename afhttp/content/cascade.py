"""What a page's own style sheets hide, worked out without a browser.

An element counts as hidden only if it is so on every desktop screen, and no one click would show it. What cannot be
told, such as a container query, is taken to show and never to hide.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urljoin

from turbohtml import Element

from afhttp.content.style_rules import NOWHERE, WIDTHS, Rule, declarations_of, imports_of, on_screens, rules_of
from afhttp.content.visibility import hides
from afhttp.protocol import effort

MAX_SHEETS = 12

_HIDING_NAMES = re.compile(
    r"hid(?:e|den|ing)|invisible|conceal|(?:^|[\s_:-])(?:none|off|closed|inactive|collapsed|only|clipped|ghost)(?![a-z])"
    r"|no-?(?:display|show)|display-?no|screen-?reader|visually|off-?(?:screen|canvas|page|left)|assistive|a11y"
    r"|(?:^|\s)(?:modal|popup|visible-\w+|show-for-\w+)(?:\s|$)",
    re.I,
)
_ENTRANCE = ("animation", "transition", "transform")
Weight = tuple[object, ...]
Style = dict[str, str]


@dataclass
class Sheets:
    rules: list[Rule]
    unread: list[str]
    """The addresses of the linked sheets that were not at hand."""
    paints: bool
    """Whether anything may have a background other than white."""


def _sources(root: Element, base_url: str) -> Iterator[tuple[str | None, str, str]]:
    """Each sheet's address or else its text, and its media queries."""
    for element in root.select(
        ":is(style, link[href][rel~=stylesheet i]):not([rel~=alternate i], [disabled], template *)"
    ):
        # A sheet that loads as `print` and then switches itself on is a common way not to block the page.
        media = "" if "onload" in element.attrs else element.attr("media") or ""
        if on_screens(media) == NOWHERE:
            continue
        if element.tag == "link":
            yield _absolute(base_url, element.attr("href") or ""), "", media
        elif (element.attr("type") or "text/css").lower() == "text/css":
            yield None, element.text, media


def _absolute(base_url: str, reference: str) -> str:
    try:
        return urljoin(base_url, reference.strip())
    except ValueError:
        return ""


def sheets_of(root: Element, base_url: str, linked: Mapping[str, str]) -> Sheets:
    sheets, seen = Sheets([], [], paints=False), set[str]()

    def add(url: str | None, text: str, media: str) -> None:
        if url is not None:
            if url in seen or len(seen) >= MAX_SHEETS or not url.startswith("http"):
                return
            seen.add(url)
            if url not in linked:
                sheets.unread.append(url)
                return
            text = linked[url]
        for address, own_media in imports_of(text):
            add(_absolute(url or base_url, address), "", own_media or media)
        sheets.rules += rules_of(text, media)
        sheets.paints |= "background" in text or "color-scheme" in text

    for source in _sources(root, base_url):
        add(*source)
    sheets.paints |= bool(sheets.unread)
    return sheets


def has_hiding_names(root: Element) -> bool:
    """Whether a linked sheet is worth a request: some text is in an element whose class suggests that it is hidden."""
    candidates = root.select(
        "body :is([class*=hid i], [class*=vis i], [class*=no i], [class*=off i], [class*=only i], [class*=close i], "
        "[class*=inactive i], [class*=collapsed i], [class*=screen i], [class*=conceal i], [class*=clip i], "
        "[class*=ghost i], [class*=assist i], [class*=a11y], [class*=modal], [class*=popup], [class*=show-for])"
    )
    return any(_HIDING_NAMES.search((it.attr("class") or "")[:300]) and it.text.strip() for it in candidates)


def _names_of(elements: list[Element]) -> set[str]:
    classes = " ".join(element.attr("class") or "" for element in elements).split()
    return {*(f".{name}" for name in set(classes)), *(f"#{name}" for it in elements if (name := it.attr("id")))}


def _matches(root: Element, rule: Rule) -> Iterator[tuple[Element, tuple[int, ...], bool]]:
    for selector, specificity, takes_a_click in rule.selectors:
        effort.check()
        try:
            found = root.select(selector)
        except (ValueError, RecursionError):
            continue
        for element in found:
            yield element, specificity, takes_a_click


def hidden_by(sheets: Sheets, root: Element) -> dict[Element, Style]:
    """The elements with text that the sheets hide, each with the style that does it."""
    if not any(rule.may_hide for rule in sheets.rules):
        return {}
    # A script takes `no-js` away at once.
    present = _names_of([root, *root.select("[class], [id]")]) - {".no-js", ".nojs"}
    usable = [rule for rule in sheets.rules if any(needed <= present for needed, _ in rule.alternatives)]
    suspects = {it for rule in usable if rule.may_hide for it, _, clicked in _matches(root, rule) if not clicked}
    suspects = {
        it for it in suspects if it.tag not in ("body", "script", "style") and (it.tag == "img" or it.text.strip())
    }
    own_names = _names_of([*suspects])
    matched: dict[Element, list[tuple[Weight, Rule, bool]]] = defaultdict(list)
    shown_again: list[Element] = []
    for order, rule in enumerate(usable if suspects else ()):
        shows = "visible" in rule.source and rule.declarations.get("visibility", ("",))[0] == "visible"
        if shows or any(own <= own_names for _, own in rule.alternatives):
            for element, specificity, takes_a_click in _matches(root, rule):
                if element in suspects:
                    matched[element].append(((not rule.is_layered, specificity, order), rule, takes_a_click))
                if shows:
                    shown_again.append(element)
    around_shown = {outer for element in shown_again for outer in element.ancestors}
    hidden = {}
    for element, rules in matched.items():
        effort.check()
        rules.sort(key=lambda match: match[0])
        screens = range(len(WIDTHS)) if any(len(set(rule.screens)) > 1 for _, rule, _ in rules) else (0,)
        styles = [_computed(element, rules, screen, element in around_shown) for screen in screens]
        if all(hides(element, style, may_be_painted=sheets.paints) for style in styles):
            hidden[element] = styles[0]
    return hidden


def _computed(element: Element, rules: list[tuple[Weight, Rule, bool]], screen: int, holds_shown: bool) -> Style:
    """rules: the weakest first."""
    applying = []
    for _, rule, takes_a_click in rules:
        is_sure = rule.screens[screen] and not takes_a_click
        if is_sure or (rule.screens[screen] is not False and not rule.may_hide):
            applying.append(rule.declarations)
    if inline := element.attr("style"):
        applying.append(declarations_of(inline))
    style = {
        name: value
        for importance in (False, True)
        for declarations in applying
        for name, (value, is_important) in declarations.items()
        if is_important == importance
    }
    # What is inherited, the children's own rules may undo. What is animated is on its way in.
    unsure = ["font-size", "color", "text-indent"] if element.select_one(":not(br, b, i, em, strong)") else []
    if holds_shown:
        unsure.append("visibility")
    if style.get("position") not in ("absolute", "fixed") or any("animation" in name for name in style):
        if any(word in name for name in style for word in _ENTRANCE):
            unsure += ["opacity", "transform", "visibility", "clip-path"]
    return {name: value for name, value in style.items() if name not in unsure}
