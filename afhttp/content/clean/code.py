"""Restoring highlighted code blocks to plain source, without line numbers or copy buttons."""

import re

from turbohtml import Element, Text

from afhttp.content.dom import marks

_BLOCKS = (
    f"pre, xmp, listing, [{marks.FLOW}=code], .cm-content, .CodeMirror-code, .view-lines, .ace_text-layer, "
    "table:has(> * > tr > :is(.blob-code, .hljs-ln-code))"
)
_GUTTERS = (
    ".lineno, .linenos, .linenodiv, .lnt, .ln, .line-number, .linenumber, .line-num, .line-numbers-rows, .gutter, "
    ".rouge-gutter, .hljs-ln-numbers, .blob-num, .CodeMirror-linenumber, .CodeMirror-gutter-wrapper, "
    ".react-syntax-highlighter-line-number, [class*=gutter i], [class*=linenum i], [class*=line-num i], .num, .no, "
    "[aria-hidden=true], [style*=user-select]"
)
_LINES = f"div, p, tr, li, pre, [{marks.FLOW}=block], [{marks.FLOW}=tr], [{marks.FLOW}=code], span.line, .code-line"
_NUMBERS = re.compile(r"[\d\s.:|]+")
_COPIES = re.compile(r"copy|copied|clipboard", re.I)
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourceCode\s+)([\w+#-]+)")
# Noncharacters, so no page has them: a line boundary that the markup implies, and the content of an empty line.
_BREAK, _BLANK = "\ufdd1", "\ufdd2"


def restore_code(root: Element) -> None:
    root.remove(".cm-gutters, .ace_gutter, .margin-view-overlays, .CodeMirror-gutters")
    for cell in root.select("td:first-child:has(+ td:last-child pre)"):
        if _NUMBERS.fullmatch(cell.text) and (table := cell.closest("table")) and len(table.select("tr")) == 1:
            cell.extract()
    for gutter in root.select(":is(pre, div):has(+ pre, + div > pre:first-child)"):
        lines = list(gutter.stripped_strings) if len(gutter.text) < 50_000 else []
        numbers = " ".join(lines).split()
        if len(numbers) > 1 and numbers == [str(number + 1) for number in range(len(numbers))]:
            gutter.extract()
    inner: set[Element] = set()
    for block in root.select(_BLOCKS):
        if block not in inner:
            inner.update(block.select(_BLOCKS))
            _restore(block)


def _restore(block: Element) -> None:
    language = _language(block)
    for button in block.select("button"):  # Inside `code`, one may be a word of the program that explains itself.
        if button.closest("code") is None or _COPIES.search(button.html):
            button.extract()
    for gutter in block.select(_GUTTERS):
        if _NUMBERS.fullmatch(gutter.text) and _starts_line(gutter, block):
            gutter.extract()
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))
    for line in block.select(f":is({_LINES}):not(span, :has(:is({_LINES}):not(span)))"):
        if line.text in ("", "\n"):
            line.text = _BLANK
    for line in block.select(_LINES):
        line.insert_before(Text(_BREAK))
        line.append(Text(_BREAK))
    source = block.text
    if _BREAK in source:
        source = re.sub(f"{_BREAK}+", _BREAK, source.strip(_BREAK))
        source = re.sub(f"{_BREAK}?\n{_BREAK}?", "\n", source).replace(_BREAK, "\n").replace(_BLANK, "")
    code = Element("code", {"class": f"language-{language}"} if language else {}, [Text(source.replace("\xa0", " "))])
    block.tag = "pre"
    block.clear()
    block.attrs.clear()
    block.append(code)


def _starts_line(gutter: Element, block: Element) -> bool:
    """A number in the middle of a line is code, whatever its class."""
    node: Element = gutter
    while node != block:
        before = next((n for n in node.previous_siblings if n.text or getattr(n, "tag", "") == "br"), None)
        if before is not None:
            ends_line = isinstance(before, Element) and before.matches(f"br, {_LINES}")
            return ends_line or before.text.endswith("\n") or node.matches(f"{_LINES}, .line-numbers-rows")
        if not isinstance(node.parent, Element):
            break
        node = node.parent
    return True


def _language(block: Element) -> str:
    outer = [element for element, _ in zip(block.ancestors, range(3), strict=False) if isinstance(element, Element)]
    for element in (*block.select("code")[:1], block, *outer):
        named = _LANGUAGE.search(element.attr("class") or "")
        language = element.attr("data-language") or element.attr("data-lang") or (named[1] if named else "")
        if language and re.fullmatch(r"[\w+#-]+", language):
            return "" if language in ("default", "none", "text", "plaintext") else language
    return ""
