"""`report`: fetches as one HTML page that needs no other file. A site's words are escaped, and it runs no script."""

import base64
import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import orjson

from afhttp.batch.folder import manifest_in, read_lines
from afhttp.batch.manifest import Entry
from afhttp.core.results import RECORD
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandResult
from afhttp.runtime.artifact_folder import candidates, write_whole

MAX_DETAILED = 500
MAX_ROWS = 300
MAX_PICTURE_BYTES = 40 << 20
_HEAD = """<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content="width=device-width">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>afhttp report</title>"""


def _text(value: object, limit: int = 500) -> str:
    return escape(str(value)[:limit])


def _json(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, orjson.JSONDecodeError):
        return dict(orjson.loads(path.read_bytes()))
    return {}


def _bars(title: str, rows: list[tuple[str, object, int, int, bool]], total_ms: int) -> str:
    """Each row: its label, its state, when it began, how long it took, and whether it went wrong."""
    scale = 100 / max(1, total_ms, *(start + length for _, _, start, length, _ in rows))
    lines = [
        f'<tr class="{"bad" if bad else ""}"><td title="{_text(label)}">{_text(label)}<td>{_text(state)}<td>{length} ms'
        f'<td><i style="margin-left:{min(start * scale, 99):.1f}%;width:{length * scale:.1f}%"></i>'
        for label, state, start, length, bad in rows[:MAX_ROWS]
    ]
    more = f"<small>and {len(rows) - MAX_ROWS} more</small>" if len(rows) > MAX_ROWS else ""
    return f"<h2>{title}</h2><table>{''.join(lines)}</table>{more}" if rows else ""


def _timeline(trace: dict[str, Any], starts: Iterable[int] | None) -> str:
    stages = trace.get("stages", [])
    starts = starts or itertools.accumulate((stage["duration_ms"] for stage in stages), initial=0)
    rows = [
        (it["name"], it["status"], start, it["duration_ms"], it["status"] != "ok")
        for it, start in zip(stages, starts, strict=False)
    ]
    return _bars("Stages", rows, trace.get("duration_ms", 0))


def _waterfall(entries: list[dict[str, Any]], total_ms: int) -> str:
    rows = []
    for entry in entries:
        start = max(0, entry["timing"]["start_monotonic_ms"])
        length = max(0, entry["timing"].get("end_monotonic_ms", total_ms) - start)
        label, bad = (
            entry["request_url"].partition("://")[2],
            entry["state"] == "failed" or entry.get("status", 0) >= 400,
        )
        rows.append((f"{entry['method']} {label}", entry.get("status", entry["state"]), start, length, bad))
    return _bars("Network", rows, total_ms)


def _console(events: list[dict[str, Any]]) -> str:
    lines = []
    for event in events:
        style = "bad" if event["level"] == "error" else ""
        lines.append(f'<pre class="{style}">{_text(event["level"])}: {_text(event["text"], 2000)}</pre>')
    return f"<h2>Console</h2>{''.join(lines[-MAX_ROWS:])}" if lines else ""


class _Page:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._picture_bytes = 0

    def _folder(self, request_id: str) -> Path:
        return self._root if (self._root / RECORD).is_file() else self._root / Path(request_id).name.strip(".")

    def _file(self, entry: Entry, field: str) -> Path:
        """An artifact's path, found by name, so the folder can be moved and a manifest can name nothing outside it."""
        named = Path(entry.get(field) or entry.get("error", {}).get(field) or "none/none")
        return self._folder(named.parent.name) / named.name

    def _picture(self, entry: Entry) -> str:
        if not (file := self._file(entry, "screenshot_file")).is_file():
            return ""
        if self._picture_bytes + file.stat().st_size > MAX_PICTURE_BYTES:
            return f"<small>The screenshot is left out for its size: {_text(file)}</small>"
        self._picture_bytes += file.stat().st_size
        source = f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}"
        return f'<div><h2>Screenshot</h2><div class=picture><img alt="The page" src="{source}"></div></div>'

    def details(self, entry: Entry) -> str:
        record = _json(self._folder(entry.get("request_id", "none")) / RECORD)
        trace, error = entry.get("trace", {}), entry.get("error", {})
        notes = [f'<p class="note bad"><b>{_text(error["code"])}</b> {_text(error["message"])}'] if error else []
        warnings = entry.get("warnings") or error.get("warnings", ())
        notes += [f"<p class=note><b>{_text(it['code'])}</b> {_text(it['detail'])}" for it in warnings[:MAX_ROWS]]
        parts = [
            _timeline(trace, record.get("stage_starts_ms")),
            _waterfall(_json(self._file(entry, "network_file")).get("entries", []), trace.get("duration_ms", 0)),
            _console(_json(self._file(entry, "console_file")).get("events", [])),
        ]
        return f"{''.join(notes)}<div class=fetch><div>{''.join(parts)}</div>{self._picture(entry)}</div>"


def _outcome(entry: Entry) -> str:
    trace = entry.get("trace", {})
    state = f"<span class=bad>{_text(entry['cause'])}</span>" if entry.get("cause") else _text(entry.get("status", ""))
    how = f" · {trace['duration_ms']} ms · {_text(trace['render_decision'])}" if trace else ""
    return f"{state} <small>{_text(entry['request_url'])}{how}</small>"


def _recorded(files: Iterable[Path]) -> Iterator[Entry]:
    for file in sorted(files, key=lambda file: file.stat().st_mtime):
        if (record := _json(file)).get("kind") == "error":
            known = {name: record[name] for name in ("request_url", "error", "trace")}
            yield known | {"request_id": file.parent.name, "cause": record["error"]["code"]}
        elif result := record.get("result"):
            bad_status = f"http_status_{result['status']}" if result.get("status", 0) >= 400 else None
            yield result | {"cause": result.get("page_kind") or bad_status}


def _many(page: _Page, entries: list[Entry]) -> Iterator[str]:
    causes = Counter(entry["cause"] for entry in entries if entry.get("cause"))
    counts = [
        f"{len(entries) - causes.total()} succeeded",
        *(f"{n} {_text(cause)}" for cause, n in causes.most_common()),
    ]
    warned = Counter(code for entry in entries for code in {it["code"] for it in entry.get("warnings", ())})
    counts += [f"{n} with the warning {_text(code)}" for code, n in warned.most_common()]
    yield f"<h1>{len(entries)} URLs</h1><p>{', '.join(counts)}</p>"
    for number, entry in enumerate(sorted(entries, key=lambda entry: (not entry.get("cause"), entry.get("index", 0)))):
        line = f"{_text(entry.get('title', ''))} {_outcome(entry)}"
        if number < MAX_DETAILED:
            tag = "<details open>" if number == 0 else "<details>"
            yield f"{tag}<summary>{line}</summary>{page.details(entry)}</details>"
        else:
            yield f"<div class=line>{line}</div>"


def _is_free_for_a_report(path: Path) -> bool:
    if not path.is_file():
        return not os.path.lexists(path)
    with path.open("rb") as file:
        return file.read(len(_HEAD)) == _HEAD.encode()


def write_report(folder: Path) -> CommandResult:
    folder = folder.absolute()
    is_one = (folder / RECORD).is_file()
    records = [folder / RECORD] if is_one else folder.glob(f"*/{RECORD}")
    manifest = manifest_in(folder)
    entries = list(read_lines(manifest) if manifest else ()) or list(_recorded(records))
    if not entries:
        hint = "Name the folder that a fetch's files are in, or the --out of a fetch-many or a crawl."
        raise AfhttpError("invalid_argument", f"{folder} holds no fetch", hint)
    page, first = _Page(folder), entries[0]
    if entries[1:] or "index" in first:
        body = "\n".join(_many(page, entries))
    else:
        body = f"<h1>{_text(first.get('title') or first['request_url'])}</h1>{_outcome(first)}{page.details(first)}"
    markup = f"{_HEAD}<style>{Path(__file__).with_suffix('.css').read_text()}</style>{body}"
    path = next(filter(_is_free_for_a_report, candidates(folder / "report.html")))
    return CommandResult(code="report", report_file=write_whole(path, markup.encode()), total=len(entries))
