"""A list of URLs as people save it: one a line, a table with a column of URLs, JSON Lines or a JSON array."""

import codecs
import csv
import io
import itertools
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from afhttp.batch import list_layout as layout
from afhttp.batch.list_layout import PADDING, Table

MAX_LINE_CHARS = 100_000
MAX_ARRAY_CHARS = 256 << 20
_TITLE_LINES = 20
_SAMPLE_ROWS = 20
_MAX_LINES_WITH_NO_URL = 2000
_URL = re.compile(r"(?:https?://|www\.)\S+", re.I)
_FILE = re.compile(r"\.[A-Za-z][A-Za-z\d]{1,4}$")
_DATE = re.compile(r"\d{1,4}/\d{1,2}/\d{1,4}")
_COORDINATES = re.compile(r"@-?\d.*|-?\d++\.\d++,-?\d++\.\d++|[\d.-]++(?:[,;|][\d.-]++){2,}")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_STATUSES = {str(status.value) for status in HTTPStatus}

Line = tuple[int, str]


@dataclass
class Item:
    url: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    line: int | None = None
    problem: str | None = None
    depth: int = 0
    unused: Mapping[str, str] = field(default_factory=dict)
    """The columns that set none of the pipeline's inputs, once a run has taken them out of `inputs`."""


def column_name(written: str) -> str:
    return "_".join(written.lower().replace("-", " ").split())


def item_of(entry: object, line: int | None = None) -> Item:
    """The item for a list's entry, which is a URL or a mapping that holds one."""
    if isinstance(entry, str):
        return Item(entry, line=line)
    fields: dict[str, Any] = (
        {column_name(str(key)): value for key, value in entry.items()} if isinstance(entry, Mapping) else {}
    )
    holders = ["url"] if "url" in fields else [key for key, it in fields.items() if _URL.fullmatch(str(it).strip())]
    if not holders:  # A URL may have a space in it, but so has a remark that begins with one.
        holders = [key for key, it in fields.items() if _URL.match(str(it).strip())]
    if holders[1:]:
        return Item("", line=line, problem=f"{' and '.join(holders[:2])} both hold a URL; call the one to fetch url")
    if not holders or not isinstance(url := fields.pop(holders[0]), str) or not url.strip():
        return Item("", line=line, problem="it has no url")
    inputs = {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in fields.items()
        if value not in (None, "")
    }
    return Item(url, inputs, line)


def read_list(stream: io.BufferedReader) -> Iterator[Item]:
    encoding = "utf-16" if stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    text = io.TextIOWrapper(stream, encoding, errors="replace")
    above = []
    while (start := text.readline(MAX_LINE_CHARS)) and _is_blank(start) and start.endswith("\n"):
        above.append(start)
    if re.match(r"""[ \t]*\[\s*(?:["{\]]|$)""", start):
        yield from _array(start + text.read(MAX_ARRAY_CHARS), len(above) + 1)
    else:
        yield from parse_lines(itertools.chain(above, _bounded_lines(start, text)))


def _array(text: str, line: int) -> Iterator[Item]:
    decoder = json.JSONDecoder()
    counted, position = 0, text.index("[") + 1
    while True:
        position = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        if text.startswith("]", position):
            if text[position + 1 :].strip().strip("`"):
                yield Item("", line=line, problem="there is more after the JSON array")
            return
        try:
            entry, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            yield Item("", line=line, problem="from here on the array is not valid JSON, or is too long")
            return
        yield _checked(item_of(entry, line), text[counted:position])


def _bounded_lines(first: str, text: io.TextIOWrapper) -> Iterator[str]:
    for line in itertools.chain([first], iter(lambda: text.readline(MAX_LINE_CHARS), "")):
        if len(line) == MAX_LINE_CHARS:
            while (rest := text.readline(MAX_LINE_CHARS)) and not rest.endswith("\n"):
                pass
            line = "\ufffd"
        yield line


def _is_blank(line: str) -> bool:
    return not line.strip(PADDING) or line.lstrip(PADDING).startswith(("#", "// ", "```"))


def _is_title(line: str) -> bool:
    """Whether a line above the first URL is a title. A lone word such as `wiki` may be a host's name."""
    return not re.search("[@/]", line) and bool(re.search(r"[A-Z]|\w \w", line))


def parse_lines(lines: Iterable[str]) -> Iterator[Item]:
    numbered, above = enumerate(lines, 1), list[Line]()
    for number, line in numbered:
        if _is_blank(line) and not _numbers_its_rows(line):
            above.append((number, line))
            continue
        if line.lstrip().startswith("{") or len(above) > _MAX_LINES_WITH_NO_URL:
            yield from _plain(itertools.chain(_untitled(above), [(number, line)], numbered))
            return
        if header := layout.named_table(line):
            # With one column there is no separator, and a comma belongs to its URL.
            yield from (
                _table(numbered, Table(*header, 0, is_guessed=False))
                if header[1][1:]
                else _plain(numbered, is_named=True)
            )
            return
        if layout.has_url(line) or layout.has_host(line):
            yield from _unnamed(above, (number, line), numbered)
            return
        above.append((number, line))
    yield from _plain(above)


def _numbers_its_rows(line: str) -> bool:
    """Whether it is a header such as `#,name,url`, and no comment."""
    return bool(re.match(r"#[,;|\t]\S", line))


def _untitled(above: list[Line], delimiter: str | None = None) -> list[Line]:
    """The lines above the first URL that count as entries: a title has no second cell, unless it is prose."""
    filled = [it for it in above if not _is_blank(it[1])]
    if len(filled) > _TITLE_LINES:
        return filled
    kept = []
    for number, line in filled:
        has_cells = delimiter is not None and delimiter in line and f"{delimiter} " not in line
        if has_cells or not _is_title(line):
            kept.append((number, line))
    return kept


def _unnamed(above: list[Line], first: Line, rest: Iterator[Line]) -> Iterator[Item]:
    """A list that has no `url` header. first: its first line with a URL or a host in it."""
    sample = [first]
    if not layout.has_url(first[1]) and re.search(r"[,;|\t]", first[1]):  # The host may be a file's name.
        sample += itertools.islice(rest, _SAMPLE_ROWS)
    filled = [it for it in above if not _is_blank(it[1]) or _numbers_its_rows(it[1])]
    table = layout.guess_table(
        [line for _, line in filled], [line for _, line in sample if not _is_blank(line)] or [""]
    )
    if table and table.header is not None:
        yield from _table(itertools.chain(above[filled[table.header][0] :], sample, rest), table)
    elif table:
        yield from _table(itertools.chain(_untitled(above, table.delimiter), sample, rest), table)
    elif header := next((number for number, line in filled if layout.is_url_name(line.strip(PADDING))), None):
        yield from _plain(itertools.chain(above[header:], sample, rest), is_named=True)
    else:
        yield from _plain(itertools.chain(_untitled(above), sample, rest))


def _checked(item: Item, text: str) -> Item:
    if "\ufffd" in text or "\0" in text:
        item.problem = f"it is not UTF-8 text, or is longer than {MAX_LINE_CHARS} characters"
    return item


def _ends_in_words(url: str) -> bool:
    """Whether words follow the URL, as in `/tea Green tea`. `/my file.pdf` and `?q=green tea` are whole URLs."""
    start, last = url.partition(" ")[0], url.rpartition(" ")[2]
    if re.search(r"[,;|]", start):
        return True
    is_search = "?" in start and "=" in start and start.rpartition("=")[2].isalpha()
    return not (is_search or _FILE.search(last) or re.search(r"[/=]", last))


def _may_be_a_row(url: str) -> bool:
    """`/tea,Assam` and `/tea,12.50` may be rows. `?q=Paris,France`, `/@51.5,0.1,9z` and `/a,7,b.html` are URLs."""
    if " " in url:
        return layout.starts_as_url(url) and _ends_in_words(url)
    start, *cells = re.split("[,;|]", url)
    if not cells or "?" in start or "#" in start:
        return False
    last = cells[-1]
    if _DATE.fullmatch(last) or ("@" in last[1:] and "/" not in last):
        return True
    goes_on = last.startswith(("_", "+", "%")) or re.search("[/=]", "".join(cells)) or _FILE.search(last)
    return not (goes_on or _COORDINATES.fullmatch(url.rpartition("/")[2]))


def _url_in(line: str) -> str:
    return layout.uncommented(line).strip(PADDING)


def _with_status_column(lines: Iterator[Line]) -> tuple[Iterator[Line], bool]:
    """The same lines, and whether each of the first ends in an HTTP status. `?id=1,200` alone is a URL."""
    head, ends = list[Line](), list[str]()
    for number, line in lines:
        head.append((number, line))
        ends.append(re.split("[,;|]", _url_in(line))[-1])
        if ends[-1] not in _STATUSES or len(head) == _SAMPLE_ROWS:
            break
    is_telling = any(not end.endswith("00") for end in ends) or any(_may_be_a_row(_url_in(it)) for _, it in head)
    return itertools.chain(head, lines), len(head) > 1 and is_telling and _STATUSES.issuperset(ends)


def _plain(numbered: Iterable[Line], is_named: bool = False) -> Iterator[Item]:
    """is_named: a header says that each line is one URL."""
    lines: Iterator[Line] = (it for it in numbered if not _is_blank(it[1]))
    has_statuses = False
    if not is_named:
        lines, has_statuses = _with_status_column(lines)
    for number, line in lines:
        if line.lstrip().startswith("{"):
            try:
                yield _checked(item_of(json.loads(line), number), line)
            except (ValueError, RecursionError):
                yield Item("", line=number, problem="it is not valid JSON")
            continue
        url, problem = _url_in(line), None
        if "\t" in url or re.search(r"[,;|]\s|[,;|\s]\"|\"[,;|]|\shttps?://", url):
            problem = "it has several values; a table needs a header with a url column"
        elif url.lower() in layout.PLACEHOLDERS or (re.search("[,;|]", url) and not re.search("[./:]", url)):
            problem = "it has no url"
        elif not is_named and (_may_be_a_row(url) or (has_statuses and re.search(r"[,;|]\d{3}$", url))):
            problem = "it may be one URL, or a URL and another value; add the header `url`, or one such as `url,title`"
        yield _checked(Item("" if problem else url, line=number, problem=problem), line)


def _records(numbered: Iterator[Line], table: Table) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's line number and cells, or None for a line with an open quote. That spoils no other line."""
    delimiter = table.delimiter
    again, taken = deque[Line](), list[Line]()

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else next(numbered, None):
            taken.append(line)
            yield "\n" if line[1].strip() == "```" else line[1]

    def is_whole_row(line: str) -> bool:
        cells = dict(zip(table.names, layout.split_cells(line, delimiter), strict=False))
        return len(cells) == len(table.names) and layout.starts_as_url(cells.get("url", ""))

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True), None)
        except csv.Error:
            cells = None
        if not taken:
            return
        number, line = taken[0]
        swallows_rows = len(taken) > 1 and is_whole_row(line) and is_whole_row(taken[1][1])
        if cells is None or swallows_rows:
            again.extendleft(reversed(taken[1:]))
            is_open = delimiter != "\t" and line.count('"') % 2 == 1
            cells = None if is_open else layout.split_cells(line, delimiter)
        yield number, None if cells is None else [cell.strip() for cell in cells]


def _table(numbered: Iterator[Line], table: Table) -> Iterator[Item]:
    names = table.names
    for number, cells in _records(numbered, table):
        if cells is None:
            yield Item("", line=number, problem="its quotes are unbalanced")
        elif table.header is not None and any(cells[len(names) :]) and not cells[0].startswith("#"):
            problem = f"it has more cells than the header; quote a value that holds {table.delimiter!r}"
            yield Item("", line=number, problem=problem)
        elif any(cells) and not (cells[0].startswith("#") and (names[0] == "url" or not any(cells[1:]))):
            row = dict(zip(names, cells, strict=False))
            url = row.get("url", "")
            is_remark = table.is_guessed and not re.search("[.:]|^localhost", url)
            if url and (is_remark or url.lower() in layout.PLACEHOLDERS):
                row["url"] = ""
            yield _checked(item_of(row, number), "".join(cells))
