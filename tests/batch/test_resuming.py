"""What a run owns in `--out`, and going on after a stop."""

import json
import random
import shutil
import signal
import threading
from pathlib import Path

import pytest

from tests.harness import PAGE, closed_port_url, eventually, load, refusal

ROWS = "stages: {products: {use: extract, with: {fields: {at: $url}, format: %s}}}"


def manifest(folder):
    return [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]


def serve_tree(server, size, fan, query=""):
    """Page n links to its `fan` children."""

    def page(visit):
        number = int(visit.path.partition("?")[0].rpartition("/")[2] or 0)
        children = range(number * fan + 1, min(size, (number + 1) * fan + 1))
        links = "".join(f"<a href='/site/{n}{query.format(n)}'>x</a>" for n in children)
        visit.send(f"{PAGE}<p>Number {number}.</p><a href=#top>Top</a>{links}")

    server.fallback = page
    server.add("/robots.txt", "", content_type="text/plain")
    return server.origin + "/site/"


def test_no_file_of_the_users_or_of_an_earlier_run_is_replaced(cli, server, tmp_path):
    own = {"products.csv": f"url\n{server.add('/a', PAGE)}\n", "run.json": '{"mine": 1}', "manifest.jsonl": "{}\n"}
    own |= {"report.html": "<p>Mine", ".lock": "mine", "p.yaml": ROWS % "csv", "b.txt": server.add("/b", PAGE)}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    first, second = (
        cli("fetch-many", name, "--out", ".", "--pipeline", "p.yaml", cwd=tmp_path).result
        for name in ("products.csv", "b.txt")
    )
    reports = [cli("report", tmp_path).result["report_file"] for _ in range(2)]
    assert {name: (tmp_path / name).read_text() for name in own} == own
    assert [Path(it["products_file"]).read_text().split()[1][-2:] for it in (first, second)] == ["/a", "/b"]
    assert reports[0] == reports[1] and "1 succeeded" in Path(reports[0]).read_text()


def test_a_resumed_run_replaces_its_own_rows_unless_they_were_edited(client, server, tmp_path):
    (tmp_path / "p.yaml").write_text(ROWS % "json")
    urls = [server.add(f"/{n}", PAGE) for n in range(3)]

    def rows_file(listed):
        list(run := client.fetch_many(listed, out=tmp_path, pipeline=tmp_path / "p.yaml", resume=True))
        assert [row["at"] for row in load(run.summary.products_file)] == listed
        return run.summary.products_file

    assert rows_file(urls[1:2]) == rows_file(urls[1:]) == tmp_path / "products.json"
    (tmp_path / "products.json").write_text("edited")
    assert rows_file(urls).name == "products (2).json" and (tmp_path / "products.json").read_text() == "edited"
    assert len(server.hits) == 3


@pytest.mark.parametrize(("size", "fan", "query"), [(301, 300, ""), (31, 30, "?sid={}"), (31, 30, "?sid=a1b2c3d4{}")])
def test_a_crawl_goes_on_under_a_higher_limit(client, server, tmp_path, size, fan, query):
    start = serve_tree(server, size, fan, query)
    assert len(list(client.crawl(start, out=tmp_path, max_pages=10))) == 10
    for _ in range(2):
        list(run := client.crawl(start, out=tmp_path, max_pages=1000, resume=True))
        assert (run.summary.succeeded, run.summary.truncated) == (size, None)
    assert len(server.hits) - len(server.hits_on("/robots.txt")) == size


def test_a_crawl_goes_on_to_a_greater_depth(client, server, tmp_path):
    start = serve_tree(server, 15, 2)
    assert [len(list(client.crawl(start, out=tmp_path, depth=it, resume=True))) for it in (1, 2, None)] == [3, 4, 8]


def test_a_kill_while_robots_txt_loads_loses_no_link(cli, server, tmp_path):
    start = serve_tree(server, 61, 60)
    cli("crawl", start, "--out", tmp_path, "--max-pages", "7")
    server.add("/robots.txt", lambda visit: visit.hang())
    process = cli.start("crawl", start, "--out", tmp_path, "--resume")
    eventually(lambda: len(server.hits_on("/robots.txt")) == 2, 30)
    process.kill()
    cli.finish(process)
    server.add("/robots.txt", "", content_type="text/plain")
    assert cli("crawl", start, "--out", tmp_path, "--resume").result["succeeded"] == 61


@pytest.mark.parametrize("seed", range(3))
def test_a_crawl_that_is_killed_again_and_again_ends_like_an_unbroken_one(cli, server, tmp_path, seed):
    chance, start = random.Random(seed), serve_tree(server, 80, 3, "?v={}")
    (tmp_path / "p.yaml").write_text(ROWS % "json" + "\nwant: [content]")
    pages, victim, countdown = server.fallback, [], []

    def killing(visit):
        if countdown and countdown.pop() == "now":  # At any point of the handling of this page, or of another.
            threading.Timer(delay, victim[0].kill).start()
        visit.send("", content_type="text/plain") if visit.path == "/robots.txt" else pages(visit)

    def ending(folder, *flags):
        result = cli("crawl", start, "--out", folder, "--pipeline", tmp_path / "p.yaml", *flags).result
        entries = manifest(folder)
        assert len({entry["index"] for entry in entries}) == len(entries)
        contents = sorted(path.read_text() for path in folder.glob("*/content.md"))
        rows = sorted(row["at"] for row in load(result["products_file"]))
        return result["total"], sorted(entry["request_url"] for entry in entries), contents, rows

    unbroken = ending(tmp_path / "whole")
    server.fallback = server.routes["/robots.txt"] = killing
    for _ in range(6):
        delay, countdown[:] = chance.random() * 0.02, ["now", *["later"] * chance.randrange(12)]
        victim[:] = [
            cli.start("crawl", start, "--out", tmp_path / "cut", "--pipeline", tmp_path / "p.yaml", "--resume")
        ]
        cli.finish(victim[0])
    countdown.clear()
    assert unbroken[0] == 80 and ending(tmp_path / "cut", "--resume") == unbroken


def test_a_changed_job_is_refused_and_leaves_the_folder_as_it_was(client, server, tmp_path):
    urls = [server.add(f"/{n}", PAGE) for n in range(3)]
    list(client.fetch_many(urls[:2], out=tmp_path))
    before, hits = manifest(tmp_path), len(server.hits)
    for listed, options, named in (
        (urls[:2], {"pipeline": "links"}, "--pipeline"),
        (urls[:2], {"main": True}, "--main"),
        (iter(urls[1:]), {}, "its list"),
    ):
        run = client.fetch_many(listed, out=tmp_path, resume=True, **options)
        assert named in refusal("job_changed", list, run).message
    refusal("job_changed", list, client.crawl(urls[0], out=tmp_path, resume=True))
    assert (manifest(tmp_path), len(server.hits)) == (before, hits)
    mended = {"timeout_ms": 9000, "cookie": "sid=1", "header": "Authorization: Bearer x", "concurrency": 2}
    assert [item.url for item in client.fetch_many(urls, out=tmp_path, resume=True, **mended)] == urls[2:]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_folder_resumes(client, server, tmp_path, move):
    urls = [server.add(f"/{n}", PAGE) for n in range(3)]
    list(client.fetch_many(urls[:2], out=tmp_path / "old"))
    move(tmp_path / "old", new := tmp_path / "new")
    assert [item.url for item in client.fetch_many(urls, out=new, resume=True)] == urls[2:]
    assert all(
        Path(it["content_file"]).is_relative_to(new) and Path(it["content_file"]).exists() for it in manifest(new)
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_post_of_unknown_fate_is_reported_and_never_repeated(cli, server, tmp_path, stop):
    urls = [server.add(f"/{n}", PAGE) for n in range(6)]
    server.add("/1", lambda visit: visit.drop())
    server.add("/2", lambda visit: visit.hang())
    (tmp_path / "urls").write_text("\n".join([closed_port_url(), *urls]))
    command = ("fetch-many", tmp_path / "urls", "--out", tmp_path / "out", "--data", "a=1", "--concurrency", "1")
    process = cli.start(*command)
    eventually(lambda: server.hits_on("/2"), 30)
    process.send_signal(stop)
    cli.finish(process)
    for _ in range(2):
        result = cli(*command, "--resume").result
        assert (result["succeeded"], result["by_cause"]) == (4, {"outcome_unknown": 2, "target_unreachable": 1})
    assert sorted(hit.path for hit in server.hits) == [f"/{n}" for n in range(6)]
    assert sorted(entry["index"] for entry in manifest(tmp_path / "out")) == [*range(7)]


def causes_on_resuming(client, urls, folder, **options):
    list(client.fetch_many(urls, out=folder, **options))
    return [item.cause for item in sorted(client.fetch_many(urls, out=folder, resume=True, **options), key=_index)]


def _index(item):
    return item.index


@pytest.mark.parametrize("later", ["{use: wait, with: {text: Thanks}}", "{use: click, with: {target: '#absent'}}"])
def test_an_action_that_ran_is_not_repeated_and_one_that_found_no_target_is(client, server, tmp_path, later):
    server.add("/buy", "{}")
    shop = server.add("/shop", PAGE + "<button onclick=\"fetch('/buy', {method: 'POST'})\">Buy</button>")
    (tmp_path / "p.yaml").write_text(f"stages: {{buy: {{use: click, with: {{target: text=Buy}}}}, later: {later}}}")
    urls, options = [shop, server.add("/closed", PAGE)], {"pipeline": tmp_path / "p.yaml", "timeout_ms": 4000}
    assert causes_on_resuming(client, urls, tmp_path / "out", **options) == ["outcome_unknown", "selector_unmatched"]
    assert len(server.hits_on("/buy")) == 1


@pytest.mark.parametrize("render", ["none", "always"])
def test_a_post_is_repeated_only_if_it_was_itself_refused(client, server, tmp_path, render):
    urls = [
        server.add("/order", lambda visit: visit.redirect("/gone", 303)),
        server.add("/self", lambda visit: visit.redirect("/self", 303) if visit.body else visit.send(PAGE, 404)),
        server.add("/broken", PAGE, status=500),
        server.add("/busy", PAGE, status=429),
    ]
    causes = causes_on_resuming(client, urls, tmp_path, data="a=1", render=render)
    assert causes == ["outcome_unknown"] * 3 + ["http_status_429"]
    assert sorted(hit.path for hit in server.hits if hit.body) == ["/broken", "/busy", "/busy", "/order", "/self"]


def test_a_cookie_that_is_a_setting_is_part_of_the_job_and_spelling_is_not(client, server, tmp_path):
    url = server.add("/", PAGE)

    def run(note, cookies, header):
        return client.fetch_many([{"url": url, "note": note}], out=tmp_path, resume=True, cookie=cookies, header=header)

    list(run("new", ["cur=EUR", "shop_session=1", "x=Zx81kLmQp0Zx81kLmQp1"], "Accept-Language: de"))
    assert list(run("seen", ["cur=EUR", "shop_session=2", "x=Qp0Zx81kLmQp1Zx81kLm"], "accept-language: de")) == []
    assert "--cookie" in refusal("job_changed", list, run("new", ["cur=USD"], "Accept-Language: de")).message
    refusal("job_changed", list, run("new", [], ["Accept-Language: de", "Cookie: cur=USD"]))
