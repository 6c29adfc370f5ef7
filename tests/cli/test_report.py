import shutil
from pathlib import Path

from tests.harness import PAGE

HOSTILE = "<script>document.title = 'Owned'</script><img src=x onerror=alert(1)>"


def test_a_fetchs_report_stands_alone_and_shows_page_text_as_text(cli, session, server, tmp_path):
    script = f"document.title = `{HOSTILE}`; console.error(document.title); fetch('/gone\"><b>'); alert(document.title)".replace(
        "</", "<\\/"
    )
    result = cli("fetch", server.add("/", f"{PAGE}<script>{script}</script>"), "--render", "always").result
    moved = shutil.move(Path(result["content_file"]).parent, tmp_path / "moved")
    session.open(server.add("/report", Path(cli("report", moved).result["report_file"]).read_bytes()))
    text = session.get("text").value
    assert all(part in text for part in ("wait_readiness", "/gone", "404", "dialog_dismissed", f"error: {HOSTILE}"))
    assert session.eval(
        "[document.title, document.scripts.length, [...document.images].map(it => it.naturalWidth)]"
    ).value == ["afhttp report", 0, [1280]]


def test_a_failed_fetch_and_a_folder_of_fetches(cli, server, tmp_path):
    assert cli("report", tmp_path).error["code"] == "invalid_argument"
    cli("fetch", url := server.add("/", PAGE), "--out", tmp_path)
    cli("fetch", url, "--out", tmp_path, "--expect", "#missing")
    report = Path(cli("report", tmp_path).result["report_file"]).read_text()
    assert "1 succeeded, 1 expectation_unmet" in report and report.count("<h2>Stages") == 2
