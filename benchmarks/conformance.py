"""Measures afhttp against public test data: `make conformance DATA=FOLDER`. docs/testing.md names the sets."""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urljoin

import turbohtml
from markdown_it import MarkdownIt

import afhttp
from afhttp.content.formats.html import parse
from afhttp.profiles.cookies import CookieJar
from afhttp.protocol.urls import canonical as canonical_url
from benchmarks.pages import saved_files
from tests.site import cases
from tests.site.server import Server

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
_CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORD = re.compile(f"[{_CJK}]|[^\\W_{_CJK}]+")
_BLOCKS = {"p", "ul", "ol", "li", "blockquote", "pre", "table", "thead", "tbody", "tr", "td", "th", "hr", "br", "body"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Report:
    def __init__(self, verbose):
        self.verbose = verbose
        self.missed = False

    def line(self, what, figure, met, misses=()):
        self.missed |= not met
        print(f"{'ok  ' if met else 'MISS'} {what}: {figure}")
        for miss in misses if self.verbose or not met else ():
            print(f"       {miss}")


def words_of(html):
    """The words as a reader meets them: inline markup splits none, and a soft hyphen is no letter."""
    text = turbohtml.parse(html).remove("noscript, iframe, video, svg, select").to_text()
    return _WORD.findall(re.sub("[\u00ad\u200b\ufeff\u2060]", "", text).lower())


def saved_pages(data, server, client, report):
    files = saved_files(data)
    totals, recalls, escalated = Counter(), {}, []
    for name in sorted(path.removesuffix("/source.html") for path in files if path.endswith("/source.html")):
        url = server.add(f"/saved/{Path(name).name}", files[f"{name}/source.html"])
        result = client.fetch(url, render="none", want="content", allowed_domains="127.0.0.1")
        found = set(_WORD.findall(result.content.lower())) | set(words_of(_GFM.render(result.content)))
        expected = words_of(files[f"{name}/expected.html"].decode())
        lost = [word for word in expected if word not in found]
        totals.update(expected=len(expected), lost=len(lost))
        recalls[Path(name).name] = (1 - len(lost) / max(len(expected), 1), lost[:12])
        if reason := next((w.detail for w in result.warnings if w.code == "empty_html_shell"), result.page_kind):
            escalated.append(f"{Path(name).name}: {reason}")
    overall, worst = 1 - totals["lost"] / totals["expected"], sorted(recalls.items(), key=lambda item: item[1][0])
    report.line(f"article words in content.md, {len(recalls)} saved pages", f"{overall:.3%}", overall >= 0.999)
    misses = [f"{name} {recall:.1%} {lost}" for name, (recall, lost) in worst[:8]]
    report.line("on the worst page", f"{worst[0][1][0]:.1%}", worst[0][1][0] >= 0.98, misses)
    share = len(escalated) / len(recalls)
    report.line("saved pages that would go to the browser", f"{len(escalated)} ({share:.1%})", share <= 0.15, escalated)


def shells(data, server, client, report):
    built = {
        (name, seed): cases.build(name, server, seed) for name in cases.names() if "A4-" in name for seed in range(3)
    }
    kept = [key for key, case in built.items() if not client.fetch(case.url, want="content").trace.render_used]
    report.line("A4 pages that go to the browser", f"{len(built) - len(kept)} of {len(built)}", not kept, kept)


def encodings(data, server, client, report):
    samples = [
        sample
        for path in sorted((data / "html5lib-encoding").glob("*.dat"))
        for sample in re.findall(rb"#data\n(.*?)\n#encoding\n([\w-]+)", path.read_bytes(), re.S)
    ]
    misses = []
    for number, (body, label) in enumerate(samples):
        ours = parse(body, None, "http://localhost/").encoding
        if ours != turbohtml.parse(b"", encoding=label.decode()).encoding:
            misses.append(f"case {number}: {ours}, expected {label.decode()}")
    passed = len(samples) - len(misses)
    report.line("encoding cases", f"{passed} of {len(samples)}", passed >= 80, misses)


def accessible_names(data, server, client, report):
    """Each element under test is marked with an id, which its selector hint then gives back."""
    tag = "document.querySelectorAll('[data-expectedlabel]').forEach((e, i) => { e.id ||= 'case' + i; " + (
        "sessionStorage['#' + e.id] = JSON.stringify([e.dataset.testname, e.dataset.expectedlabel]) })"
    )
    total, misses = 0, []
    for path in sorted((data / "wpt-accname").glob("*.html")):
        url = server.add(f"/accname/{path.name}", path.read_bytes())
        result = client.fetch(url, want="observation,storage", evaluate_after_wait=tag)
        names = {
            n.get("selector_hint"): n.get("name", "") for n in json.loads(result.observation_file.read_text())["nodes"]
        }
        for hint, entry in json.loads(result.storage_file.read_text())["session_storage"].items():
            test, expected = json.loads(entry)
            total += 1
            if re.findall(r"[^ \t\n\r\f]+", names.get(hint, "")) != re.findall(r"[^ \t\n\r\f]+", expected):
                misses.append(f"{path.name}: {test}: {names.get(hint)!r}, expected {expected!r}")
    share = 1 - len(misses) / total
    report.line("accessible names", f"{total - len(misses)} of {total} ({share:.1%})", share >= 0.95, misses)


def canonical(url):
    """A browser reads `http://host` as `http://host/`."""
    return re.sub(r"^(https?://[^/?#]+)(?=$|[?#])", r"\1/", url)


def normalised(html, url):
    """Tags, the attributes that Markdown can carry, and text with its insignificant white space removed."""

    def walk(node, verbatim):
        if not isinstance(node, turbohtml.Element):
            return node.text if verbatim else re.sub(r"[ \t\n]+", " ", node.text)
        attributes = {
            name: node.attr(name) for name in ("title", "alt", "start", "class", "checked") if name in node.attrs
        }
        attributes |= {
            name: unquote(canonical(urljoin(url, node.attr(name)))) for name in ("href", "src") if name in node.attrs
        }
        inner = "".join(walk(child, verbatim or node.tag == "pre") for child in node.children)
        tag, edge = {"s": "del"}.get(node.tag, node.tag), "\0" * (node.tag in _BLOCKS)
        return f"{edge}<{tag} {sorted((k, v) for k, v in attributes.items() if v)}>{edge}{inner}{edge}</{tag}>{edge}"

    return re.sub(" *\0[ \0]*", "", walk(turbohtml.parse(html).select_one("body"), False))


def markdown_round_trip(data, server, client, report):
    examples = [
        example
        for example in json.loads((data / "gfm-examples.json").read_text())
        if not any(
            "html_" in part.type
            for token in _GFM.parse(example["markdown"])
            for part in (token, *(token.children or ()))
        )
    ]
    misses = []
    for example in examples:
        url = server.add(f"/gfm/{example['example']}", example["html"])
        markdown = client.fetch(url, render="none", want="content").content.removeprefix(url)
        if normalised(_GFM.render(markdown), url) != normalised(example["html"], url):
            misses.append(f"example {example['example']}: {example['html'][:150]!r} gave {markdown[:150]!r}")
    share = 1 - len(misses) / len(examples)
    figure = f"{len(examples) - len(misses)} of {len(examples)} ({share:.1%})"
    report.line("GFM examples that survive a round trip", figure, share >= 0.93, misses)


def cookies(data, server, client, report):
    """The jar alone, with a clock before the suite's dates ran out. A miss must be what Chromium does too."""
    misses, unexplained = [], []
    listed = [
        case
        for case in json.loads((data / "http-state-parser.json").read_text())
        if not case["test"].startswith("DISABLED")
    ]
    for case in listed:
        origin, jar = "http://home.example.org:8888/cookie-parser", CookieJar(clock=lambda: 1_400_000_000)
        asked = canonical_url(urljoin(origin, case.get("sent-to", "/cookie-parser-result")))
        for line in case["received"]:
            jar.receive(origin, line)
        sent = jar.header_for(asked)
        if sent != "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in case["sent"]):
            misses.append(f"{case['test']}: {case['received']!r:.80} gave {sent!r:.60}")
            unexplained += [misses[-1]] * (sent != what_chromium_sends(server, client, case["received"], asked))
    agreed = f"Chromium agrees with afhttp on {len(misses) - len(unexplained)} of the other {len(misses)}"
    figure = f"{len(listed) - len(misses)} of {len(listed)}; {agreed}"
    report.line("http-state cookie cases", figure, not unexplained, unexplained or misses)


def what_chromium_sends(server, client, lines, asked):
    """The suite's hosts all lead to the loopback server, which acts as the browser's proxy."""
    server.add(
        "/cookie-parser",
        lambda visit: visit.send(status=302, headers=[*(("Set-Cookie", line) for line in lines), ("Location", asked)]),
    )
    client.fetch("http://home.example.org:8888/cookie-parser", render="always", want="network", proxy_url=server.origin)
    return (server.hits[-1].headers["Cookie"] or "").encode("latin-1").decode()


CHECKS = (saved_pages, shells, encodings, accessible_names, markdown_round_trip, cookies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=[check.__name__ for check in CHECKS])
    parser.add_argument("--verbose", action="store_true", help="list every miss")
    arguments = parser.parse_args()
    report = Report(arguments.verbose)
    with (
        Server() as server,
        tempfile.TemporaryDirectory() as out,
        afhttp.Client(out=out, browser_args=LOOPBACK_ONLY) as client,
    ):
        for check in CHECKS:
            if arguments.only in (None, check.__name__):
                check(arguments.data, server, client, report)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
