"""Mathematics on one line: without its layout, 10² would read as 102."""

import re

from turbohtml import Element, Text

from afhttp.content.formats.html import squeeze

_SHAPES = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_TERM = re.compile(r"[+−–-]?[\w.,]+|.")
_EXPONENT = re.compile(r"[+−–-]?[^\W_]")


def keep_sources(root: Element) -> None:
    """Keep the source of KaTeX and MathJax formulas. They hide it, so this runs before hidden elements are dropped."""
    drawings = set()
    for found in root.select(".katex, mjx-container, script[type^='math/tex']"):
        if found.tag == "script":
            found.replace_with(Element("math", {"alttext": found.text}))
            drawings.add(f"{found.attr('id')}-Frame")
        elif (source := found.select_one("math")) is not None:
            found.clear()
            found.append(source)
    for drawing in root.select("[id$=-Frame]") if drawings else ():
        if drawing.attr("id") in drawings:
            drawing.extract()


def _grouped(text: str) -> str:
    return text if _TERM.fullmatch(text) else f"({text})"


def _spell(formula: Element) -> None:
    formula.remove("annotation, annotation-xml")
    for part in reversed(formula.select(f"msqrt, {', '.join(_SHAPES)}")):
        pieces = [_grouped(squeeze(child.text)) for child in part.children if isinstance(child, Element)]
        if part.tag == "msqrt":
            part.text = f"√{_grouped(squeeze(part.text))}"
        elif part.matches("mfrac[linethickness^='0']"):
            part.text = " choose ".join(pieces)
        elif len(pieces) == _SHAPES[part.tag].count("{}"):
            part.text = f" {_SHAPES[part.tag].format(*pieces)} "


def flatten_formulas(root: Element) -> None:
    for element in root.select("math, sup, sub"):
        if element.tag == "math":
            tex = element.select_one("annotation[encoding*=tex i]")
            if source := (tex.text if tex else element.attr("alttext")):
                element.replace_with(Element("code", {}, [Text(squeeze(source))]))
            else:
                _spell(element)
            continue
        text = element.text.strip()
        before, after = (it.text if it else "" for it in (element.previous_sibling, element.next_sibling))
        if element.tag == "sub":
            runs_on = text[-1:].isdigit() and after[:1].isdigit()
            if runs_on or (text[:1].isdigit() and before[-1:].isdigit()):
                element.text = f"_({text})" if runs_on else f"_{text}"
        elif after in ("⁄", "/") and element.matches(":has(+ sub)"):
            element.insert(0, Text(" "))  # The top of a fraction.
        elif _EXPONENT.match(text) and text not in ("st", "nd", "rd", "th", "TM"):
            is_sum = re.search(r".[+−*/-]", text) is not None
            element.insert(0, Text("^(" if is_sum else "^"))
            element.append(Text(")" if is_sum else ""))
