"""A list of URLs as people save it: one a line, a table with a column of URLs, JSON Lines or a JSON array."""

import codecs
import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

MAX_LINE_CHARS = 100_000
MAX_ARRAY_CHARS = 256 << 20
_TITLE_LINES = 20
_DELIMITERS = ",;\t|"
_URL = re.compile(r"(?:https?://|www\.)\S+", re.I)
_BARE_URL = re.compile(r"(?:[a-z\d-]{1,63}\.){1,10}[a-z]{2,24}(?:[:/]\S*)?|(?:localhost|127\.0\.0\.1)[:/]\S*", re.I)
_LAST_CELL = re.compile(r"[,;|]([^\W_][\w-]*)$")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_PADDING = f' \r\n\ufeff\xa0"{_DELIMITERS}'


@dataclass
class Item:
    url: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    line: int | None = None
    problem: str | None = None
    depth: int = 0


def column_name(written: str) -> str:
    return "_".join(written.lower().replace("-", " ").split())


def item_of(entry: object, line: int | None = None) -> Item:
    """A URL, or a mapping with one."""
    if isinstance(entry, str):
        return Item(entry, line=line)
    fields: dict[str, Any] = (
        {column_name(str(key)): value for key, value in entry.items()} if isinstance(entry, Mapping) else {}
    )
    holders = ["url"] if "url" in fields else [key for key, it in fields.items() if _URL.fullmatch(str(it).strip())]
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
    decoder, counted, position = json.JSONDecoder(), 0, text.index("[") + 1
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
    return not line.strip(_PADDING) or line.lstrip(_PADDING).startswith(("#", "```"))


def _cells(line: str, delimiter: str) -> list[str]:
    if len(line) > 10_000 or "\0" in line or line.lstrip().startswith("{"):
        return []
    cells = next(csv.reader([line.strip("\r\n").replace("\r", " ")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip(" \t\ufeff\xa0") for cell in cells]


def _header(line: str) -> tuple[str, list[str]] | None:
    for delimiter in _DELIMITERS:
        if "url" in (names := [name.strip(_PADDING).lower() for name in _cells(line, delimiter)]):
            return delimiter, names
    return None


def _url_columns(cells: list[str]) -> list[int]:
    for pattern in (_URL, _BARE_URL):
        if found := [number for number, cell in enumerate(cells) if pattern.fullmatch(cell)]:
            return found
    return []


def _is_row(line: str, cells: list[str]) -> bool:
    """Whether a line's separators cannot all be part of one URL."""
    columns, bare = _url_columns(cells), _uncommented(line)
    is_nested = "?" in cells[0] and "=" in cells[0]  # As in `?pages=http://a,http://b`.
    return any(cells[1:]) and (
        bool(re.search(r'[\s"]', bare)) or columns[0] > 0 or (bool(columns[1:]) and not is_nested)
    )


def _is_title(line: str) -> bool:
    """For a line above the first URL. `wiki` may be a host's name."""
    return not re.search("[@/]", line) and bool(re.search(r"[A-Z]|\w \w", line))


def _may_be_a_row(url: str) -> bool:
    """`/tea,Assam` and `/tea,200` may be rows. `?fields=a,b`, `/@51.5,0.1,9z` and `/a,7,b.html` are URLs."""
    if not (last := _LAST_CELL.search(url[-200:])):
        return False
    is_title = last[1][0].isalpha() and not last[1][0].islower() and not last[1].isupper()
    return is_title or not re.search(r"[?#@]|\d[,;|]\d+[,;|]", url)


def _guess_table(first: str, above: str) -> tuple[str, list[str], bool] | None:
    """For a list that has no `url` header: its separator, its columns, and whether the line above is their header.

    first: the first line that has a URL in it.
    """
    for delimiter in "\t;,|":
        cells, names = _cells(_uncommented(first, strip=False), delimiter), _cells(above, delimiter)
        has_header = len(names) == len(cells) and any(names[1:])
        if len(cells) > 1 and (columns := _url_columns(cells)) and (has_header or _is_row(first, cells)):
            names = [name.lower() for name in names] if has_header else [f"column {n + 1}" for n in range(len(cells))]
            if not columns[1:]:
                names[columns[0]] = "url"
            return delimiter, names, has_header
    return None


def parse_lines(lines: Iterable[str]) -> Iterator[Item]:
    numbered, above = enumerate(lines, 1), list[tuple[int, str]]()
    for number, line in numbered:
        if _is_blank(line):
            continue
        if header := _header(line):
            # With one column there is no separator, and a comma belongs to its URL.
            yield from _table(numbered, number, *header) if len(header[1]) > 1 else _plain(numbered, is_named=True)
            return
        if "://" not in line and not any(_url_columns(_cells(line, it)) for it in _DELIMITERS):
            above.append((number, line))
            if len(above) > _TITLE_LINES:
                break
            continue
        rest = itertools.chain([(number, line)], numbered)
        if table := _guess_table(line, above[-1][1] if above else ""):
            yield from _table(rest, number - 1, *table)
        else:
            yield from _plain(itertools.chain((it for it in above if not _is_title(it[1])), rest))
        return
    yield from _plain(itertools.chain(above, numbered))


def _uncommented(line: str, strip: bool = True) -> str:
    text = re.split(r"\s#", line, maxsplit=1)[0]
    return text.strip(_PADDING) if strip else text


def _checked(item: Item, text: str) -> Item:
    if "\ufffd" in text or "\0" in text:
        item.problem = f"it is not UTF-8 text, or is longer than {MAX_LINE_CHARS} characters"
    return item


def _plain(numbered: Iterable[tuple[int, str]], is_named: bool = False) -> Iterator[Item]:
    """is_named: a header says that each line is one URL."""
    for number, line in numbered:
        if _is_blank(line):
            continue
        if line.lstrip().startswith("{"):
            try:
                yield _checked(item_of(json.loads(line), number), line)
            except (ValueError, RecursionError):
                yield Item("", line=number, problem="it is not valid JSON")
            continue
        url, problem = _uncommented(line), None
        if "\t" in url or re.search(r"[,;|]\s|[,;|\s]\"|\"[,;|]|\shttps?://", url):
            problem = "it has several values; a table needs a header with a url column"
        elif not is_named and _may_be_a_row(url):
            problem = "it may be one URL, or a URL and another value; add the header `url`, or one such as `url,title`"
        yield _checked(Item("" if problem else url, line=number, problem=problem), line)


def _table(
    numbered: Iterator[tuple[int, str]], header_line: int, delimiter: str, names: list[str], has_header: bool = True
) -> Iterator[Item]:
    lines = ("\n" if line.strip() == "```" else line for _, line in numbered)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number = header_line + rows.line_num + 1
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error:
            yield Item("", line=number, problem=f"its quotes are unbalanced, up to line {header_line + rows.line_num}")
            continue
        if has_header and any(cells[len(names) :]) and not _is_blank(cells[0]):
            yield Item(
                "", line=number, problem=f"it has more cells than the header; quote a value that holds {delimiter!r}"
            )
        elif any(cells) and not (cells[0].startswith("#") and (names[0] == "url" or not any(cells[1:]))):
            yield _checked(item_of(dict(zip(names, cells, strict=False)), number), "".join(cells))
