"""A list of URLs as people save it: one a line, a table with a `url` column, or JSON Lines."""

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
_TITLE_LINES = 20
_DELIMITERS = ",;\t|"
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
    if not isinstance(url := fields.pop("url", None), str) or not url.strip():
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
    return parse_lines(_bounded_lines(text))


def _bounded_lines(text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(MAX_LINE_CHARS):
        if len(line) == MAX_LINE_CHARS:
            while (rest := text.readline(MAX_LINE_CHARS)) and not rest.endswith("\n"):
                pass
            line = "\ufffd"
        yield line


def _is_blank(line: str) -> bool:
    return not line.strip(_PADDING) or line.lstrip(_PADDING).startswith(("#", "```"))


def _header(line: str) -> tuple[str, list[str]] | None:
    for delimiter in _DELIMITERS if len(line) < 10_000 and "\0" not in line else ():
        names = [
            name.strip(_PADDING).lower()
            for name in next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
        ]
        if "url" in names:
            return delimiter, names
    return None


def parse_lines(lines: Iterable[str]) -> Iterator[Item]:
    numbered, above = enumerate(lines, 1), []
    for number, line in numbered:
        if _is_blank(line):
            continue
        if header := _header(line) if not line.lstrip().startswith("{") else None:
            # With one column there is no separator, and a comma belongs to its URL.
            yield from _table(numbered, number, *header) if len(header[1]) > 1 else _plain(numbered)
            return
        above.append((number, line))
        if "://" in line or len(above) > _TITLE_LINES:
            break
    yield from _plain(itertools.chain(above, numbered))


def _checked(item: Item, text: str) -> Item:
    if "\ufffd" in text or "\0" in text:
        item.problem = f"it is not UTF-8 text, or is longer than {MAX_LINE_CHARS} characters"
    return item


def _plain(numbered: Iterable[tuple[int, str]]) -> Iterator[Item]:
    for number, line in numbered:
        if _is_blank(line):
            continue
        if line.lstrip().startswith("{"):
            try:
                yield _checked(item_of(json.loads(line), number), line)
            except (ValueError, RecursionError):
                yield Item("", line=number, problem="it is not valid JSON")
            continue
        url = re.split(r"\s#", line)[0].strip(_PADDING)
        several = "\t" in url or re.search(r"[,;|]\s|[,;|\s]\"|\"[,;|]|\shttps?://", url)
        problem = "it has several values; a table needs a header with a url column" if several else None
        yield _checked(Item("" if several else url, line=number, problem=problem), line)


def _table(numbered: Iterator[tuple[int, str]], header_line: int, delimiter: str, names: list[str]) -> Iterator[Item]:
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
        if any(cells[len(names) :]) and not _is_blank(cells[0]):
            yield Item(
                "", line=number, problem=f"it has more cells than the header; quote a value that holds {delimiter!r}"
            )
        elif any(cells) and not (cells[0].startswith("#") and (names[0] == "url" or not any(cells[1:]))):
            yield _checked(item_of(dict(zip(names, cells, strict=False)), number), "".join(cells))
