"""Tables: a data table becomes the grid that is displayed, and a layout table becomes plain flow."""

import copy
from itertools import pairwise

from turbohtml import Element, Text

from afhttp.content.dom import marks
from afhttp.content.formats.html import HEADINGS
from afhttp.protocol import effort

MAX_COLUMNS = 1000
_FILL_PER_CELL = 30  # Keeps the grid in proportion to the markup, whatever spans it claims.
_REPEAT_CHARS = 100  # A longer spanning cell is written once: repeating it costs more than it explains.
_ROLES = {
    "table": "[role=table], [role=grid], [role=treegrid]",
    "tr": "[role=row]",
    "th": "[role=columnheader], [role=rowheader]",
    "td": "[role=cell], [role=gridcell]",
}
UNKNOWN_BLOCKS = "form, fieldset, legend, center, hgroup, search, dialog"
"""The converter takes these for inline elements."""
_CELL_BLOCKS = f"p, div, li, ul, ol, dl, dt, dd, {HEADINGS}, blockquote, section, figure, hr, pre, {UNKNOWN_BLOCKS}"
_PAGE_PARTS = "table, h1, h2, form:has(p), nav, article"


def adopt_lookalikes(root: Element) -> None:
    """Grids made of `div`, by ARIA role or by `display`, become real tables."""
    for table in root.select(f":is({_ROLES['table']}, [{marks.FLOW}=table]):not(table)"):
        effort.check()
        rows: dict[object, Element] = {}
        for row in table.select(f"{_ROLES['tr']}, [{marks.FLOW}=tr]"):
            cells = row.select(f"{_ROLES['th']}, {_ROLES['td']}, [{marks.FLOW}=td]")
            if cells and row.select_one(f"{_ROLES['tr']}, [{marks.FLOW}=tr]") is None:
                # A grid with pinned columns has each row in several pieces.
                twin = rows.setdefault(row.attr("aria-rowindex") or row, Element("tr"))
                for cell in cells:
                    cell.tag = "th" if cell.matches(_ROLES["th"]) else "td"
                    cell.attrs["colspan"] = cell.attr("aria-colspan") or "1"
                    twin.append(cell)
        if rows:
            table.append(Element("table", {}, [Element("tbody", {}, rows.values())]))


def _rejoin_headers(tables: list[Element]) -> None:
    """To keep its header in view, a grid widget draws it as a table of its own above the table of rows."""
    for head, body in pairwise(tables):
        heading = head.select_one(":scope > thead") if head.select_one("td") is None else None
        first = body.select_one(":scope > tbody > tr") if heading and body.select_one("th") is None else None
        if (
            heading
            and first
            and (last := heading.select_one("tr:last-child"))
            and len(_cells(last)) >= len(_cells(first))
        ):
            body.insert(0, heading)
            head.extract()


def flatten_tables(root: Element) -> None:
    _rejoin_headers(root.select("table"))
    # Judged before any is changed: a table that holds another is layout, even if the inner one is too.
    for table, layout in [(table, _is_layout(table)) for table in root.select("table")]:
        effort.check()
        if layout:
            _unfold(table)
        elif table.tag == "table":  # Or else it was unfolded, inside a data table.
            _square(table)


def _sections(table: Element) -> list[list[Element]]:
    """The row groups in display order."""
    parts = [child for child in table.children if isinstance(child, Element)]
    parts.sort(key=lambda part: {"thead": 0, "tfoot": 2}.get(part.tag, 1))
    return [[part] if part.tag == "tr" else _rows(part) for part in parts if part.tag != "caption"]


def _rows(group: Element) -> list[Element]:
    children = (child for child in group.children if isinstance(child, Element))
    return [row for child in children for row in ([child] if child.tag == "tr" else _rows(child))]


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row.children if isinstance(cell, Element) and cell.tag in ("td", "th")]


def _is_layout(table: Element) -> bool:
    if table.attr("role") in ("presentation", "none") or table.closest(HEADINGS) is not None:
        return True
    if table.select_one(":scope > thead, :scope > caption, :scope > tbody > tr > th") is not None:
        return False
    if table.select_one(f"{_PAGE_PARTS}, pre") is not None or table.select_one("tr + tr") is None:
        return True
    if table.select_one("td + td") is None:
        return True
    return any(len(cell.text) > 600 for cell in table.select("td:has(p + p, br + br, h3)"))


def _unfold(table: Element) -> None:
    for section in _sections(table):
        for row in section:
            cells = _cells(row)
            one_line = row.select_one(f"{_CELL_BLOCKS}, table") is None and len(row.text) < 300
            for cell in cells:
                cell.tag = "span" if one_line else "div"
                cell.append(Text(" "))
            row.tag = "div"
    for part in table.children:
        if isinstance(part, Element):
            part.tag = "div"
    table.tag = "div"


def _span(cell: Element, name: str, limit: int) -> int:
    text = (cell.attr(name) or "").strip()
    span = int(text[:6]) if text.isdecimal() else 1
    if span == 0:  # `rowspan="0"` reaches to the end of its section.
        return limit if name == "rowspan" else 1
    return min(span, limit)


def _square(table: Element) -> None:
    for inner in reversed(table.select("table")):
        _unfold(inner)
    if captions := table.select(":scope > caption"):
        for extra in captions[1:]:  # A browser shows them all, and the converter the first.
            captions[0].append(extra)
            extra.tag = "div"
    _inline_cells(table)
    irregular = "[rowspan], [colspan], tfoot, thead > tr + tr, :scope > tr, :scope > * > :not(tr):has(tr)"
    if table.select_one(irregular) is not None:
        _fill_spans(table)
    first = table.select_one("tr")
    if first is None:
        return
    width = len(_cells(first))
    if table.select_one(f"tr > :nth-child({width + 1}), tr:not(:has(> :nth-child({width})))") is not None:
        if not _pad(table.select("tr")):
            _unfold(table)
            return
    if not first.matches("thead > *") and _has_row_headings_only(first):
        first.insert_before(Element("tr", {}, [Element("th") for _ in _cells(first)]))


def _pad(rows: list[Element]) -> bool:
    """With rows of unequal length the converter gives up, and writes HTML. False if it would be mostly padding."""
    widths = [len(_cells(row)) for row in rows]
    if (widest := max(widths)) * len(rows) > _FILL_PER_CELL * sum(widths):
        return False
    for row, width in zip(rows, widths, strict=True):
        tag = "td" if row.select_one("td") is not None else "th"
        row.extend([Element(tag) for _ in range(widest - width)])
    return True


def _has_row_headings_only(row: Element) -> bool:
    tags = [cell.tag for cell in _cells(row)]
    return tags[:1] == ["th"] and "td" in tags and "th" not in tags[1:]


def _inline_cells(table: Element) -> None:
    """A pipe table's cell is one line, so its blocks become line breaks."""
    for code in table.select("pre"):
        lines = code.text.strip("\n").split("\n")
        code.clear()
        code.extend(Element("div", {}, [Element("code", {}, [Text(line)])]) for line in lines if line.strip())
    blocks = table.select(f":is(td, th) :is({_CELL_BLOCKS})")
    cells = {block.closest("td, th") for block in blocks}
    for block in blocks:
        block.insert_before(Element("br"))
        block.insert_after(Element("br"))
        block.tag = "span"
    for cell in cells | {line_break.closest("td, th") for line_break in table.select("br")}:
        if cell is not None:
            _trim_breaks(cell)


def _trim_breaks(cell: Element) -> None:
    """Keep one break between two pieces of content, and none at either end."""
    pending: Element | None = None
    has_content = False
    for node in list(cell.descendants):
        if isinstance(node, Element) and node.tag == "br":
            if has_content and pending is None:
                pending = node
            else:
                node.extract()
        elif (isinstance(node, Text) and node.data.strip()) or (isinstance(node, Element) and node.tag == "img"):
            has_content, pending = True, None
    if pending is not None:
        pending.extract()


def _fill_spans(table: Element) -> None:
    head_rows = len(table.select(":scope > thead > tr"))
    grid: list[dict[int, Element]] = []
    budget = _FILL_PER_CELL * len(table.select("td, th"))
    for section in _sections(table):
        rows: list[dict[int, Element]] = [{} for _ in section]
        for number, row in enumerate(section):
            column, cells = 0, _cells(row)
            for cell in cells:
                while column in rows[number]:
                    column += 1
                down, across = _span(cell, "rowspan", len(section) - number), _span(cell, "colspan", MAX_COLUMNS)
                banner = len(cells) == 1 and not rows[number] and down == 1  # A heading across the whole table.
                if banner or down * across > budget:
                    down = across = 1
                budget -= down * across - 1
                for covered in rows[number : number + down]:
                    covered.update((column + offset, cell) for offset in range(across))
                column += across
        grid += rows
    head_rows = head_rows or next((n for n, row in enumerate(grid) if any(c.tag != "th" for c in row.values())), 0)
    placed: set[Element] = set()
    body = [_row(row, placed) for row in grid[head_rows if head_rows > 1 else 0 :]]
    if head_rows > 1:
        body.insert(0, _merged_head(grid[:head_rows]))
    elif head_rows:
        for cell in _cells(body[0]):
            cell.tag = "th"
    table.remove(":scope > :not(caption)")
    table.append(Element("tbody", {}, body))


def _row(cells: dict[int, Element], placed: set[Element]) -> Element:
    row = Element("tr")
    for column in range(max(cells, default=-1) + 1):
        cell = cells.get(column)
        if cell is None or (cell in placed and len(cell.text) > _REPEAT_CHARS):
            row.append(Element("td"))
        else:
            placed.add(cell)
            row.append(Element(cell.tag, {}, [copy.deepcopy(child) for child in cell.children]))
    return row


def _merged_head(rows: list[dict[int, Element]]) -> Element:
    """Markdown has one header row, so each column gets its headings in a line: `2024 Q1`."""
    head = Element("tr")
    for column in range(max(max(row, default=-1) for row in rows) + 1):
        head.append(merged := Element("th"))
        for cell in dict.fromkeys(row[column] for row in rows if column in row):
            merged.extend([*(copy.deepcopy(child) for child in cell.children), Text(" ")])
    return head
