"""What a page's own style sheets hide, worked out without a browser.

An element counts as hidden only if it is so on every screen, and no one click would show it. What cannot be
told, such as a container query, is taken to show and never to hide.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from urllib.parse import urljoin

from turbohtml import Element

from afhttp.content.clean.icons import MAX_LABEL_CHARS
from afhttp.content.clean.visibility import hides
from afhttp.content.formats.html import squeeze
from afhttp.content.styles.rules import (
    NOWHERE,
    WIDTHS,
    Rule,
    declarations_of,
    imports_of,
    layers_of,
    may_hide,
    on_screens,
    rules_of,
)
from afhttp.protocol import effort

MAX_SHEETS = 12

_HIDING_NAMES = re.compile(
    r"hid(?:e|den|ing)|invisible|conceal|(?:^|[\s_:-])(?:none|off|closed|inactive|collapsed|only|clipped|ghost)(?![a-z])"
    r"|no-?(?:display|show)|display-?no|screen-?reader|visually|off-?(?:screen|canvas|page|left)|assistive|a11y"
    r"|(?:^|\s)(?:modal|popup|visible-\w+|show-for-\w+)(?:\s|$)",
    re.I,
)
_PAINT = re.compile(
    r"background[\w-]{0,9}\s{0,9}:\s{0,9}+(?!(?:#fff|#ffffff|white|none|transparent)\s{0,9}[;}!])|color-scheme"
)
_PICTURES = "img, svg, video, canvas"
_INHERITED = ("font-size", "color", "text-indent")
Weight = tuple[object, ...]
Style = dict[str, str]


@dataclass
class Sheets:
    rules: list[Rule]
    unread: list[str]
    """The addresses of the linked sheets that were not at hand."""
    paints: bool
    """Whether anything may have a background other than white."""
    layers: dict[str | None, int] = field(default_factory=dict)
    """The rank of each cascade layer."""


def _sources(root: Element, base_url: str) -> Iterator[tuple[str | None, str, str]]:
    """Each sheet's address or else its text, and its media queries."""
    preferred = None
    for element in root.select(
        ":is(style, link[href][rel~=stylesheet i]):not([rel~=alternate i], [disabled], template *)"
    ):
        # A sheet that loads as `print` and then switches itself on is a common way not to block the page.
        media = "" if "onload" in element.attrs else element.attr("media") or ""
        title = element.attr("title")
        preferred = preferred or title
        if on_screens(media) == NOWHERE or (title and title != preferred):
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
        for name in layers_of(text):
            sheets.layers.setdefault(name, len(sheets.layers))
        if not sheets.paints:
            lays_over_pictures = ("absolute" in text or "grid-area" in text) and root.select_one(_PICTURES) is not None
            sheets.paints = lays_over_pictures or bool(_PAINT.search(text))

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
    for selector, specificity, is_unsure in rule.selectors:
        effort.check()
        try:
            found = root.select(selector)
        except (ValueError, RecursionError):
            continue
        for element in found:
            yield element, specificity, is_unsure


def hidden_by(sheets: Sheets, root: Element) -> dict[Element, Style]:
    """The elements with text that the sheets hide, each with the style that does it."""
    if not any(rule.may_hide for rule in sheets.rules):
        return {}
    # A script turns `no-js` into `js` at once.
    present = _names_of([root, *root.select("[class], [id]")]) - {".no-js", ".nojs"} | {".js"}
    usable = [rule for rule in sheets.rules if any(needed <= present for needed, _ in rule.alternatives)]
    suspects = {it for rule in usable if rule.may_hide for it, _, unsure in _matches(root, rule) if not unsure}
    suspects = {
        it for it in suspects if it.tag not in ("body", "script", "style") and (it.tag == "img" or it.text.strip())
    }
    own_names = _names_of([*suspects])
    matched: dict[Element, list[tuple[Weight, Rule, bool]]] = defaultdict(list)
    shown_again: list[Element] = []
    for order, rule in enumerate(usable if suspects else ()):
        shows = "visible" in rule.source and rule.declarations.get("visibility", ("",))[0] == "visible"
        if shows or any(own <= own_names for _, own in rule.alternatives):
            for element, specificity, is_unsure in _matches(root, rule):
                if element in suspects:
                    rank = inf if rule.layer is None else sheets.layers.get(rule.layer, -1)
                    matched[element].append(((rank, specificity, order), rule, is_unsure))
                if shows:
                    shown_again.append(element)
    around_shown = {outer for element in shown_again for outer in element.ancestors}
    hidden: dict[Element, Style] = {}
    for_phones: dict[Element, Style] = {}
    for element, rules in matched.items():
        effort.check()
        rules.sort(key=lambda match: match[0])
        screens = range(len(WIDTHS)) if any(len(set(rule.screens)) > 1 for _, rule, _ in rules) else (0,)
        styles = [_computed(element, rules, screen, element in around_shown) for screen in screens]
        if _is_restyled_inside(element, styles[0], usable):
            styles = [{name: style[name] for name in style if name not in _INHERITED} for style in styles]
        verdicts = [hides(element, style, may_be_painted=sheets.paints) for style in styles]
        if all(verdicts) and not _is_spoken_label(element, styles[0]):
            hidden[element] = styles[0]
        elif verdicts[1:] and all(verdicts[:-1]):
            for_phones[element] = styles[0]
    # What a phone alone shows is often a second copy of what the others show.
    if for_phones:
        unseen = {*hidden, *for_phones, *root.select("head, script, style, template")}
        unseen_text = " ".join(squeeze(it.text) for it in unseen if not any(map(unseen.__contains__, it.ancestors)))
        text = squeeze(root.text)
        for element, style in for_phones.items():
            effort.check()
            if len(own := squeeze(element.text)) > MAX_LABEL_CHARS and text.count(own) > unseen_text.count(own):
                hidden[element] = style
    return hidden


def _is_spoken_label(element: Element, style: Style) -> bool:
    """A word or two for a screen reader, such as "Price" or "Credit", says what the layout tells the eye."""
    is_clipped = "clip" in style and style.get("display") != "none" and "visibility" not in style
    return is_clipped and len(element.text.split()) <= 2 and len(element.text.strip()) <= MAX_LABEL_CHARS


def _is_restyled_inside(element: Element, style: Style, rules: list[Rule]) -> bool:
    """Whether a child could undo what it would inherit from the element."""
    if not (names := [name for name in _INHERITED if name in style and may_hide(f"{name}:{style[name]}")]):
        return element.select_one(":not(br)") is not None
    if element.select_one(":not(br, b, i, em, strong)") is not None:
        return True
    children = set(element.select(":not(br)"))
    if not children:
        return False
    setting = (rule for rule in rules if any(name in rule.source and name in rule.declarations for name in names))
    return any(found in children for rule in setting for found, _, _ in _matches(element, rule))


def _makes_an_entrance(style: Style) -> bool:
    """What is animated is on its way in. In the flow of the page, so is what is set to fade or slide."""
    if any("animation" in name for name in style):
        return True
    if style.get("position") in ("absolute", "fixed"):
        return False
    changes = style.get("transition") or style.get("transition-property", "")
    is_of_colours = all("color" in part or "background" in part for part in changes.split(","))
    return "transform" in style or (any("transition" in name for name in style) and not is_of_colours)


def _computed(element: Element, rules: list[tuple[Weight, Rule, bool]], screen: int, holds_shown: bool) -> Style:
    """rules: the weakest first. Of a rule that may not apply, only what shows counts."""
    applying = []
    for _, rule, is_unsure in rules:
        if rule.screens[screen] and not is_unsure:
            applying.append(rule.declarations)
        elif rule.screens[screen] is not False:
            applying.append({name: it for name, it in rule.declarations.items() if not may_hide(f"{name}:{it[0]}")})
    if inline := element.attr("style"):
        applying.append(declarations_of(inline))
    style: Style = {}
    for importance in (False, True):
        for declarations in applying:
            for name, (value, is_important) in declarations.items():
                if is_important != importance:
                    continue
                if name == "all":
                    style.clear()
                style[name] = value
    unsure = ["visibility"] if holds_shown else []
    if _makes_an_entrance(style):
        unsure += ["opacity", "transform", "visibility", "clip-path"]
    return {name: value for name, value in style.items() if name not in unsure}
