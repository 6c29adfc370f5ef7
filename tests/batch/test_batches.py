import gzip
import io
import itertools
import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import afhttp
from afhttp.batch.url_lists import read_list
from tests.harness import AFHTTP, PAGE, closed_port_url, eventually, load, refusal

A, B = "http://a.test/x?y=1,2", "http://b.test/"
APP = "<div id=root></div><script>root.innerHTML = `<p>Page ${location.search} is visit ${localStorage.n = +(localStorage.n ?? 0) + 1} of this browser.`; console.log(location.search)</script>"


def items_of(content):
    return list(read_list(io.BufferedReader(io.BytesIO(content))))


def manifest(folder):
    return [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"# mine\r\n\r\n {A}  # first\r\n{B}",
        f'My links\n\nName;URL\n"x;y";{A}\n;\nz;{B}\n',
        f'sep=,\nurl, name\n"{A}", x\n{B}\n,\n',
        f"Url\tName\n{A}\tx\n{B}\t\n",
        f"URL\n{A}\n{B}\n",
        f'```csv\nname,url\nx,"{A}"\ny,{B}\n```\n',
        f'{{"url": "{A}", "n": 1}}\n\n{{"URL": "{B}"}}\n',
    ],
)
def test_a_list_as_people_save_it(text, encoding):
    assert [(item.url, item.problem) for item in items_of(text.encode(encoding))] == [(A, None), (B, None)]


@given(st.binary() | st.from_regex(rb'(url|[,;"\n\r{}#]|http://a|\xff\xfe|\x00)*', fullmatch=True))
def test_any_list_gives_urls_or_numbered_problems(content):
    assert all(item.line and (item.url or item.problem) for item in items_of(content))


def test_one_bad_url_never_stops_the_rest(cli, server, tmp_path):
    wall = server.add("/wall", "<p>x", status=403, headers={"cf-mitigated": "challenge"})
    lines = [server.add("/", PAGE), "http://a b/", closed_port_url(), server.origin + "/absent", wall, "{broken"]
    reply = cli("fetch-many", "-", "--out", tmp_path, "--retry", "0", stdin="\n".join(lines).encode())
    *progress, _ = reply.events
    causes = {"invalid_argument": 2, "target_unreachable": 1, "http_status_404": 1, "bot_wall_detected": 1}
    assert (reply.result["total"], reply.result["succeeded"], reply.result["by_cause"]) == (6, 1, causes)
    by_index = {event["progress"]["index"]: event["progress"] for event in progress}
    assert (
        by_index[1]["error"]["message"].startswith("line 2:")
        and by_index[0]["code"] == "fetch"
        and "text_file" not in by_index[0]
    )
    assert "1 succeeded, 2 invalid_argument" in Path(cli("report", tmp_path).result["report_file"]).read_text()


def test_max_failures_stops_the_run_with_an_error(client, server, tmp_path):
    run = client.fetch_many(
        (f"{server.origin}/{n}" for n in itertools.count()), max_failures=3, concurrency=1, out=tmp_path
    )
    assert refusal("too_many_failures", list, run).details["by_cause"]["http_status_404"] < 10


def test_results_stream_before_the_input_ends(cli, server):
    process = cli.start("fetch-many", "-")
    process.stdin.write(server.add("/", PAGE).encode() + b"\n")
    process.stdin.flush()
    assert json.loads(process.stderr.readline())["progress"]["status"] == 200
    assert cli.finish(process).result["total"] == 1


def test_concurrency_rate_and_retry_after(client, server, other_server, tmp_path):
    starts, busy, most = [], [], [0]

    def slow(visit):
        busy.append(visit)
        most[0] = max(most[0], len(busy))
        visit.sleep(30)
        busy.remove(visit)
        visit.send(PAGE)

    def limited(visit):
        starts.append(time.monotonic())
        visit.send(PAGE, 429, headers={"Retry-After": "1"}) if len(starts) == 1 else visit.send(PAGE)

    assert (
        all(item.ok for item in client.fetch_many([server.add("/", slow)] * 12, concurrency=3, out=tmp_path / "a"))
        and most[0] <= 3
    )
    began = time.monotonic()
    assert all(
        item.ok
        for item in client.fetch_many(
            [other_server.add("/", limited)] * 4, rate_per_site=5, concurrency=1, out=tmp_path / "b"
        )
    )
    assert len(starts) == 5 and starts[1] - starts[0] >= 1 and starts[-1] - began >= 1 + 3 * 0.2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_resume_does_just_what_is_left_or_had_failed(cli, server, tmp_path, stop):
    mended = threading.Event()

    def page(visit):
        number = int(visit.query["token"][-1])
        if not mended.is_set() and number >= 4:
            visit.hang()
        visit.send(PAGE, 200 if mended.is_set() or number else 404)

    url, out = server.add("/", page), tmp_path / "out"
    (listing := tmp_path / "urls").write_text("".join(f"{url}?token=planted-{n}\n" for n in range(6)))
    process = cli.start("fetch-many", listing, "--out", out)
    eventually(lambda: len(server.hits) == 6 and (out / "manifest.jsonl").read_text().count("\n") == 4, 30)
    process.send_signal(stop)
    cli.finish(process)
    with (out / "manifest.jsonl").open("a") as file:
        file.write('{"code": "fet')
    mended.set()
    result = cli("fetch-many", listing, "--out", out, "--resume").result
    assert (result["succeeded"], result["resumed"], sorted(hit.path[-1] for hit in server.hits[6:])) == (
        6,
        3,
        ["0", "4", "5"],
    )
    assert sorted(entry["index"] for entry in manifest(out)) == [*range(6)]
    assert [path for path in out.rglob("*") if path.is_file() and b"planted" in path.read_bytes()] == []


def test_columns_are_inputs_and_rows_are_merged(cli, server, tmp_path):
    url = server.add("/", f"{PAGE}<p class=a>one</p><p class=b>two</p>")
    (tmp_path / "in.csv").write_text(f"URL;Kind;Note\n{url};a;x\n{url};b;y\n")
    step = "{use: extract, with: {each: '.${kind}', fields: {text: ''}, format: %s}}"
    (tmp_path / "p.yaml").write_text(
        f"inputs: {{kind: null}}\nstages: {{rows: {step % 'json'}, sheet: {step % 'csv'}}}"
    )
    result = cli("fetch-many", "in.csv", "--pipeline", "p.yaml", cwd=tmp_path).result
    assert load(result["rows_file"]) == [{"text": "one"}, {"text": "two"}]
    assert Path(result["sheet_file"]).read_text().split() == ["text", "one", "two"]


def test_a_terminal_gets_a_bar_and_no_events(cli, server, tmp_path):
    (tmp_path / "urls").write_text(server.add("/", PAGE))
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [AFHTTP, "fetch-many", tmp_path / "urls"],
        env=cli.env | {"TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=theirs,
    )
    shown = os.read(ours, 1 << 16).decode()
    assert "1/1" in shown and "progress" not in shown and json.loads(done.stdout)["result"]["succeeded"] == 1


@pytest.fixture
def docs(server):
    server.add("/robots.txt", "User-agent: *\nDisallow: /docs/private", content_type="text/plain")
    links = {"": "a#top b ../blog private pic.png", "a": "deep ./", "b": "a", "deep": ""}
    for name, onward in links.items():
        server.add(f"/docs/{name}", PAGE + "".join(f"<a href='{link}'>x</a>" for link in onward.split()))
    server.add("/blog", PAGE)
    return server.origin + "/docs/"


def test_a_crawl_keeps_to_its_folder_its_limits_and_robots(client, server, docs, tmp_path):
    def paths(**options):
        run = client.crawl(docs, out=tmp_path, **options)
        return sorted(item.url.removeprefix(server.origin) for item in run), run.summary

    found, summary = paths()
    assert (found, summary.disallowed_by_robots, summary.truncated) == (
        ["/docs/", "/docs/a", "/docs/b", "/docs/deep"],
        1,
        None,
    )
    assert paths(depth=1)[0] == found[:3] and paths(follow="*/blog")[0] == ["/blog", "/docs/"]
    assert paths(max_pages=2)[1].truncated and paths(resume=True)[0] == found[2:]
    refusal("request_blocked", list, client.crawl(docs + "private", out=tmp_path))
    assert server.hits_on("/docs/private") == []


def test_a_crawl_by_sitemap(client, server, docs, tmp_path):
    inner = server.add(
        "/map.xml.gz",
        gzip.compress(f"<urlset><url><loc>{docs}deep</loc></url></urlset>".encode()),
        content_type="application/gzip",
    )
    server.add(
        "/sitemap.xml", f"<sitemapindex><sitemap><loc>{inner}</loc></sitemap></sitemapindex>", content_type="text/xml"
    )
    assert sorted(item.url for item in client.crawl(docs, sitemap=True, out=tmp_path)) == [docs, docs + "deep"]


def _linking(server, path, *links):
    return server.add(path, PAGE + "".join(f"<a href='{link}'>x</a>" for link in links))


@pytest.mark.parametrize(("start", "served"), [("/docs", "/docs/"), ("/docs/", "/docs"), ("/docs", "/docs")])
def test_a_trailing_slash_does_not_widen_a_crawl(client, server, tmp_path, start, served):
    server.add(start, lambda visit: visit.redirect(served))
    _linking(server, served, server.add("/blog", PAGE), server.add("/docs/a", PAGE))
    for resume in (False, True):
        list(run := client.crawl(server.origin + start, out=tmp_path, resume=resume))
        assert (run.summary.total, server.hits_on("/blog")) == (2, [])


def test_a_crawl_takes_a_page_once_follows_routes_and_stays_signed_in(client, server, tmp_path):
    server.add("/tea/", PAGE)
    server.add("/old", lambda visit: visit.redirect("/tea/"))
    links = (
        "tea/",
        "tea/index.html",
        "tea/?utm_source=nav",
        "old",
        "#/faq",
        "#top",
        "user/logout",
        "?a=sign_out",
    )
    (tmp_path / "p.yaml").write_text("stages: {rows: {use: extract, with: {fields: {at: $url}}}}")
    run = client.crawl(
        _linking(server, "/", *links), out=tmp_path / "out", pipeline=str(tmp_path / "p.yaml"), cookie="a=1"
    )
    assert sorted(item.url.removeprefix(server.origin) for item in run) == ["/", "/#/faq", "/old", "/tea/"]
    assert len(json.loads(run.summary.rows_file.read_text())) == 3


def test_a_sign_in_form_is_a_failure_and_a_finished_crawl_keeps_no_token(client, server, tmp_path):
    server.add("/private", lambda visit: visit.redirect(server.add("/login", "<input type=password>")))
    run = client.crawl(_linking(server, "/", "private?access_token=planted-value-1"), out=tmp_path)
    assert sorted(item.cause or "" for item in run) == ["", "login_required"]
    server.add("/private", PAGE)
    assert [item.ok for item in client.crawl(server.origin, out=tmp_path, resume=True)] == [True]
    assert (tmp_path / ".links.jsonl").read_bytes() == b""


def test_a_sitemap_moves_with_its_site_and_a_part_that_fails_is_declared(client, server, other_server, tmp_path):
    other_server.fallback = lambda visit: visit.redirect(server.origin + visit.path)
    statuses = iter([429, 200])
    listing = f"<urlset><loc>{server.add('/a', PAGE)}</loc></urlset>"
    parts = (
        server.add("/1.xml", lambda visit: visit.send(listing, next(statuses), "text/xml")),
        server.origin + "/2.xml",
    )
    index = "".join(f"<loc>{part}</loc>" for part in parts)
    server.add("/sitemap.xml", f"<sitemapindex>{index}</sitemapindex>", content_type="text/xml")
    server.add("/", PAGE)
    run = client.crawl(other_server.origin, sitemap=True, out=tmp_path, backoff_ms=1)
    assert ([item.ok for item in run], run.summary.truncated) == ([True, True], True)


def test_a_column_sets_its_input_however_it_is_spelt_and_the_rest_are_named(client, server, tmp_path):
    (tmp_path / "p.yaml").write_text("inputs: {search_term: tea}\noptions: {user_agent: '${search_term}'}")
    rows = [{"URL": server.add("/", PAGE), "Search term": "milk", "Notes": "none"}]
    list(run := client.fetch_many(rows, out=tmp_path / "out", pipeline=str(tmp_path / "p.yaml")))
    assert (server.hits[0].headers["User-Agent"], run.summary.unused_columns) == ("milk", ["notes"])


def test_on_a_cluster_a_lost_worker_loses_no_url_and_the_rate_holds(cli, server, tmp_path):
    address, dask = closed_port_url().replace("http", "tcp")[:-1], str(Path(sys.executable).with_name("dask"))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path, "env": cli.env}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([dask, "scheduler", "--port", address.rpartition(":")[2], *local], **quiet)]
    processes += [
        subprocess.Popen([dask, "worker", address, "--nthreads", "3", "--no-nanny", *local], **quiet) for _ in range(2)
    ]
    try:
        from distributed import Client

        with Client(address, timeout=60) as cluster:
            cluster.wait_for_workers(2, timeout=60)
        urls = [server.add(f"/{n}", f"{PAGE}<p>Number {n}.", delay_ms=300) for n in range(29)] + [
            server.add("/app", APP)
        ]
        (tmp_path / "urls").write_text("\n".join(urls))
        began = time.monotonic()
        run = cli.start(
            "fetch-many", tmp_path / "urls", "--scheduler", address, "--out", tmp_path / "out", "--rate-per-site", "15"
        )
        eventually(lambda: len(server.hits) > 10, 60)
        processes[1].kill()
        assert cli.finish(run).result["succeeded"] == 30 and time.monotonic() - began >= 29 / 15
    finally:
        for process in processes:
            process.kill()
            process.wait()
    entries = sorted(manifest(tmp_path / "out"), key=lambda entry: entry["index"])
    assert [entry["request_url"] for entry in entries] == urls and entries[-1]["trace"]["render_used"]
    assert all(Path(entry["content_file"]).is_relative_to(tmp_path / "out") for entry in entries)
    assert "Number 7." in Path(entries[7]["content_file"]).read_text()
    assert cli("fetch-many", tmp_path / "urls", "--scheduler", address).error["code"] == "host_unreachable"


def test_a_long_run_converts_large_pages_in_other_processes_to_the_same_result(server, tmp_path):
    urls = [server.add(f"/{n}", f"<h1>Page {n}</h1>" + "<p>A line of <b>prose</b>.</p>" * 400) for n in range(90)]
    before = set(psutil.Process().children())
    with afhttp.Client(out=tmp_path) as client:
        alone = {url: client.fetch(url).content for url in urls}
        assert set(psutil.Process().children()) <= before
        assert {item.url: item.result.content for item in client.fetch_many(urls)} == alone
        assert set(psutil.Process().children()) - before
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    "text",
    [
        f'Address,Status Code\n"{A}",200\n{B},200\n',
        f"Exported today\n\nStatus;Page address\n200;{A}\n404;{B}\n",
        f'"{A}",Green tea\n{B},Assam\n',
        f"Green\t{A}\nAssam\t{B}\n",
        f"Links\n{A}\n{B}\n",
        f'[\n {{"url": "{A}"}},\n {{"url": "{B}"}}\n]\n',
        f'\n["{A}", "{B}"]',
        f'[{{"text":"{"x" * 200_000}","href":"{A}"}},{{"text":"y","href":"{B}"}}]',
    ],
    ids=range(8),
)
def test_the_one_column_of_urls_is_found_whatever_its_name(text):
    assert [(item.url, item.problem) for item in items_of(text.encode())] == [(A, None), (B, None)]


@pytest.mark.parametrize("text", [f"{B}tea,Assam", f"{B}tea,200", f"From,To\n{B}a,{B}b", f"{B}a,{B}b", f'["{B}"'])
def test_a_list_that_could_mean_two_things_names_the_cause(text):
    assert items_of(text.encode())[-1].problem


@pytest.mark.parametrize("url", [f"{B}@51.5,-0.1,9z", f"{B}wiki/Portland,_Oregon", f"{B}a,12,345.html", f"{B}?f=a,b"])
def test_a_comma_may_be_part_of_a_url(url):
    assert [(item.url, item.problem) for item in items_of(url.encode())] == [(url, None)]


def test_the_links_of_one_fetch_are_a_list_for_the_next(cli, server):
    url = _linking(server, "/", server.add("/a", PAGE), server.add("/b", PAGE))
    links = cli("fetch", url, "--pipeline", "links").result["links_file"]
    assert cli("fetch-many", links).result["by_status"] == {"200": 2}


def test_a_run_with_no_success_is_an_error(cli, server):
    error = cli("fetch-many", "-", stdin=f"{server.origin}/absent".encode()).error
    assert (error["code"], error["by_cause"]) == ("too_many_failures", {"http_status_404": 1})
    assert cli("fetch-many", "-", stdin=b"# nothing\n").error["code"] == "invalid_argument"


def test_a_pipeline_that_only_waits_is_retried(client, server, tmp_path):
    statuses = iter([503, 200])
    (tmp_path / "p.yaml").write_text("stages: {pause: {use: wait, with: {target: h1}}}\nwant: [content]")
    url = server.add("/", lambda visit: visit.send(PAGE, next(statuses)))
    assert [item.ok for item in client.fetch_many([url], pipeline=tmp_path / "p.yaml", backoff_ms=1)] == [True]


@pytest.mark.parametrize(
    ("body", "pages"),
    [
        ("<h1>Shop</h1><a href='#/item'>All</a><a href='#/item?id=1'>1</a><a href='#/item?id=2'>2</a>", 4),
        ("<h1>Shop</h1><h2><a href='#/?id=assam'>Assam</a></h2><h2><a href='#/?id=mint'>Mint</a></h2>", 3),
        ("<h1><a href='#/?id=guide'>Guide</a></h1><h2><a href='#/?id=_1-set-up'>1. Set up</a></h2>", 1),
    ],
)
def test_an_id_in_a_route_is_a_page_unless_it_names_a_heading(client, server, tmp_path, body, pages):
    start = server.add("/", f"{body}<p>{'Plain words about tea. ' * 20}")
    assert len(list(client.crawl(start, out=tmp_path))) == pages
