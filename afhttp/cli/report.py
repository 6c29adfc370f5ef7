"""`report`: a run's manifest as one HTML page. Everything from a site is escaped, and the page runs no script."""

import os
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandResult
from afhttp.runtime.folder import write_whole
from afhttp.sdk.batch.manifest import read_lines

_HEAD = """<!doctype html><meta charset=utf-8><title>afhttp run</title>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; img-src 'self' file:">
<style>
:root { color-scheme: light dark; font: 14px/1.5 system-ui, sans-serif }
body { margin: 2rem auto; max-width: 76rem; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { border-top: 1px solid #8884; padding: .5rem .7rem; text-align: left; vertical-align: top }
td { overflow-wrap: anywhere } td:not(:nth-child(3)) { overflow-wrap: normal }
small { display: block; opacity: .7 } .failed { color: #d33; font-weight: 600 }
img { display: block; height: 90px; width: 160px; object-fit: cover; object-position: top; border: 1px solid #8884 }
</style>
"""
_RUNNABLE = (".html", ".svg", ".xml")  # Opened from disk, a site's own file could read its neighbours.


def _row(entry: dict[str, Any], folder: Path) -> str:
    paths = {name[:-5]: os.path.relpath(path, folder) for name, path in entry.items() if name.endswith("_file")}
    links = [
        escape(name) if path.endswith(_RUNNABLE) else f'<a href="{quote(path)}">{escape(name)}</a>'
        for name, path in paths.items()
    ]
    picture = f'<img loading=lazy alt="" src="{quote(paths["screenshot"])}">' if "screenshot" in paths else ""
    notes = [
        entry["request_url"],
        entry.get("error", {}).get("message"),
        *(it["detail"] for it in entry.get("warnings", ())),
    ]
    trace = entry.get("trace", {})
    cells = [
        entry["index"],
        entry.get("status", "") if entry["ok"] else f"<span class=failed>{escape(entry['cause'])}</span>",
        escape(entry.get("title", "")) + "".join(f"<small>{escape(note)}</small>" for note in notes if note),
        f"{trace['duration_ms']}&nbsp;ms<small>{escape(trace['render_decision'])}</small>" if trace else "",
        picture + " ".join(links),
    ]
    return "<tr>" + "".join(f"<td>{cell}" for cell in cells)


def write_report(folder: Path) -> CommandResult:
    folder = folder.absolute()
    if not (folder / "manifest.jsonl").is_file():
        raise AfhttpError(
            "invalid_argument", f"{folder} has no manifest.jsonl", "Name the --out of a fetch-many or a crawl."
        )
    entries = sorted(read_lines(folder / "manifest.jsonl"), key=lambda entry: (entry["ok"], entry["index"]))
    causes = Counter(entry["cause"] for entry in entries if not entry["ok"])
    summary = ", ".join(
        [f"{len(entries) - causes.total()} succeeded", *(f"{n} {escape(cause)}" for cause, n in causes.most_common())]
    )
    table = "<table><tr><th>#<th>Outcome<th>Page<th>Time<th>Artifacts" + "\n".join(
        _row(entry, folder) for entry in entries
    )
    page = f"{_HEAD}<h1>{len(entries)} URLs</h1><p>{summary}</p>{table}</table>"
    return CommandResult(
        code="report", report_file=write_whole(folder / "report.html", page.encode()), total=len(entries)
    )
