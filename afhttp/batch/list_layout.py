"""Guessing the layout of a URL list from its first lines: its separator, its header, and its column of URLs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

DELIMITERS = "\t;,|"
PADDING = f' \r\n\ufeff\xa0"{DELIMITERS}'
_START = re.compile(r"(?:https?://|www\.)\S", re.I)
_BARE_URL = re.compile(r"(?:[a-z\d-]{1,63}\.){1,10}[a-z]{2,24}(?:[:/]\S*+)?|(?:localhost|127\.0\.0\.1)[:/]\S*+", re.I)
_QUOTED = re.compile(r' *+"((?:[^"]|"")*+)" *+')
_URL_NAMES = {"url", "uri", "link", "href", "address", "web", "website", "site", "page", "homepage", "domain"}
PLACEHOLDERS = {"", "n/a", "na", "none", "null", "unknown", "tbd", "tba", "#n/a", "-", "---"}


@dataclass
class Table:
    delimiter: str
    names: list[str]
    header: int | None
    """Its place among the lines that were looked at."""
    is_guessed: bool = True


def split_cells(line: str, delimiter: str) -> list[str]:
    """Quotes that do not enclose a whole cell are part of its text, as in `"Best" tea`."""
    line = line.rstrip("\r\n") + delimiter
    cells, start = [], 0
    while start < len(line):
        quoted = _QUOTED.match(line, start)
        if quoted and line.startswith(delimiter, quoted.end()):
            end, cell = quoted.end(), quoted[1].replace('""', '"')
        else:
            end = line.index(delimiter, start)
            cell = line[start:end]
        cells.append(cell.strip(" \t\ufeff\xa0"))
        start = end + 1
    return cells


def starts_as_url(text: str) -> bool:
    """It has a scheme, `www.`, or a host and a path. `report.pdf` and `example.com` look alike, so neither counts."""
    word = text.partition(" ")[0]
    return bool(_START.match(word) or (re.search("[:/]", word) and _BARE_URL.fullmatch(word)))


def has_url(line: str) -> bool:
    return any(starts_as_url(cell) for it in DELIMITERS for cell in split_cells(line, it))


def has_host(line: str) -> bool:
    return any(_BARE_URL.fullmatch(cell) for it in DELIMITERS for cell in split_cells(uncommented(line), it))


def uncommented(line: str) -> str:
    return re.split(r"\s#", line, maxsplit=1)[0].strip(" \r\n\ufeff\xa0")


def is_url_name(cell: str) -> bool:
    words = cell.lower().replace("_", " ").split()
    return bool(words) and _URL_NAMES.issuperset(words)


def named_table(line: str) -> tuple[str, list[str]] | None:
    """The separator and the columns, if the line is a header with a `url` column."""
    for delimiter in DELIMITERS:
        if "url" in (names := [name.strip(PADDING).lower() for name in split_cells(line, delimiter)]):
            return None if has_url(line) else (delimiter, names)
    return None


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False)


def _likeness(cell: str) -> int:
    """How much a cell is like a URL. A name that ends in no top-level domain is more often a file's."""
    if _START.match(cell):
        return 80 if " " in cell else 100
    if starts_as_url(cell):
        return 60
    if _BARE_URL.fullmatch(cell):
        return 35 if _suffixes().publicsuffix(cell) else 1
    return 0


def _url_columns(rows: Sequence[list[str]]) -> list[int]:
    width = max(map(len, rows))
    scores = [sum(_likeness(row[column]) for row in rows if column < len(row)) for column in range(width)]
    best = max(scores)
    return [column for column, score in enumerate(scores) if score and score == best]


def _is_row(line: str, cells: list[str], columns: list[int]) -> bool:
    """Whether a line's separators cannot all be part of one URL."""
    if columns[0] > 0:
        return True
    if " " in cells[0] or not any(cells[1:]):
        return False
    is_nested = "?" in cells[0] and "=" in cells[0]  # As in `?pages=http://a,http://b`.
    return bool(re.search(r'[\s"]', uncommented(line).strip(PADDING))) or (bool(columns[1:]) and not is_nested)


def _find_header(above: Sequence[str], row: str, delimiter: str, column: int) -> int | None:
    """The index of the header among the lines above the first URL. Titles may precede it, and other rows follow."""
    cells, likely = split_cells(row, delimiter), []
    for place, line in enumerate(above):
        names = split_cells(line, delimiter)
        if len(names) <= column or not any(names[1:]):
            continue
        if is_url_name(names[column]):
            return place
        is_prose = f"{delimiter} " in line and f"{delimiter} " not in row
        is_name = names[column].lower() not in PLACEHOLDERS and any(map(str.isalpha, names[column]))
        width = len(cells) if cells[-1] else len(cells) - 1  # A separator may end the row.
        if is_name and len(names) >= width:
            likely.append((is_prose, place))
    if not likely:
        return None
    is_prose, place = min(likely)
    return None if is_prose and not _is_row(row, cells, [column]) else place


def guess_table(above: Sequence[str], rows: Sequence[str]) -> Table | None:
    """For a list that has no `url` header. rows: from the first line that has a URL or a host in it."""
    first, headless = rows[0], None
    for delimiter in DELIMITERS:
        cells = split_cells(first, delimiter)
        columns = _url_columns([split_cells(row, delimiter) for row in rows])
        if len(cells) < 2 or not columns:
            continue
        if columns[0] == 0 and delimiter not in uncommented(first):
            continue
        header = _find_header(above, first, delimiter, columns[0])
        if header is not None:
            names = [name.lower() for name in split_cells(above[header], delimiter)]
        else:
            names = [f"column {number + 1}" for number in range(max(len(cells), columns[0] + 1))]
        if not columns[1:]:
            names[columns[0]] = "url"
        if header is not None:
            return Table(delimiter, names, header)
        if not headless and _is_row(first, cells, columns):
            headless = Table(delimiter, names, None)
    return headless
