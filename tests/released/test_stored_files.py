"""What users stored with a released afhttp opens whole. Each folder here was written by the commit that it is named for."""

import json
import shutil
from pathlib import Path

import pytest

from tests.released.site import ORIGIN, PAGES, install

STORED = Path(__file__).with_name("f671b29")


@pytest.fixture
def stored(fresh_cli, server):
    shutil.copytree(STORED, fresh_cli.folder, dirs_exist_ok=True)
    proxy = install(server)
    return lambda *arguments: fresh_cli(*arguments, *proxy).result


@pytest.mark.parametrize(
    ("flags", "item"),
    [
        (["--profile", "work"], "kept"),
        (["--session-name", "work"], "kept"),
        (["--cookie-jar", "jar.json"], "undefined"),
    ],
)
def test_a_login(stored, flags, item):
    assert (
        f"cookie user=ann, item {item}"
        in Path(stored("fetch", f"{ORIGIN}/account", *flags)["content_file"]).read_text()
    )


def test_a_state_file(stored):
    stored("state", "load", "state.json")
    stored("open", f"{ORIGIN}/account")
    assert "cookie user=ann, item kept" in stored("read")["content"]


def test_an_exported_pipeline(stored):
    assert (
        "found tea" in Path(stored("fetch", f"{ORIGIN}/account", "--pipeline", "task.yaml")["content_file"]).read_text()
    )


def test_a_half_done_crawl(stored, server):
    result = stored("crawl", f"{ORIGIN}/docs/0", "--out", "crawl", "--resume")
    entries = [json.loads(line) for line in Path(result["manifest_file"]).read_text().splitlines()]
    assert (result["resumed"], len(server.hits)) == (5, PAGES - 5 + 1)
    assert sorted(Path(entry["content_file"]).read_text().partition("Number ")[2][:2] for entry in entries) == sorted(
        f"{number}."[:2] for number in range(PAGES)
    )


def test_a_crawl_that_had_lost_its_links(stored, fresh_cli):
    (fresh_cli.folder / "crawl/.links.jsonl").write_bytes(b"")
    assert stored("crawl", f"{ORIGIN}/docs/0", "--out", "crawl", "--resume")["succeeded"] == PAGES


def test_the_record_of_a_fetch(stored, fresh_cli):
    assert "Plain" in Path(fresh_cli("report", "fetch").result["report_file"]).read_text()
