"""A command or an artifact is one file and its entry point, added here as CONTRIBUTING.md says."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters

import afhttp
from tests.harness import AFHTTP, PAGE
from tests.mcp.client import connected

ROOT = Path(__file__).parents[2]
TEA = f"{PAGE}<p>oolong and oolong</p>"


@pytest.fixture
def extended(fresh_cli):
    """The command line, with the guide's two examples installed beside afhttp."""
    command, artifact = re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)
    (info := fresh_cli.folder / "site/theirs-1.dist-info").mkdir(parents=True)
    (info.parent / "count.py").write_text(command)
    (info.parent / "title.py").write_text(artifact)
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[afhttp.stages]\ncount = count:count\ncapture_title = title:capture_title\n"
    )
    fresh_cli.env["PYTHONPATH"] = str(info.parent)
    return fresh_cli


def test_the_command_line_and_pipelines_follow(extended, server):
    assert "Count a word on the page." in extended("--help").stdout
    assert "afhttp count tea" in extended("count", "--help").stdout
    assert extended("count").error["code"] == "cli_unregistered_combination"
    assert not extended("session").result["running"]
    extended("open", url := server.add("/", TEA))
    assert extended("count", "oolong").result["times"] == 2
    (extended.folder / "p.yaml").write_text("stages: {teas: {use: count, with: {word: oolong}}}")
    result = extended("fetch", url, "--pipeline", "p.yaml", "--want", "title").result
    assert json.loads(Path(result["teas_file"]).read_text()) == {"times": 2}
    assert Path(result["title_file"]).read_text() == result["title"]


def test_mcp_follows(extended, server):
    with connected(StdioServerParameters(command=AFHTTP, args=["mcp"], env=extended.env)) as ask:
        ask("call_tool", "open", {"url": server.add("/", TEA)})
        assert "times: 2" in ask("call_tool", "act", {"action": "count", "value": "oolong"}).content[0].text


def test_the_sdk_and_the_docs_follow(extended):
    script = "from tests import generated_code as g, reference as r; print(g.session_methods(), g.declared(), r.cli())"
    made = subprocess.check_output([sys.executable, "-P", "-c", script], env=extended.env, text=True)
    for line in ("def count(self, word: str,", "-> results.CountResult", "'title'", "### count"):
        assert line in made


def test_a_new_action_uses_the_page_and_is_exported(server, tmp_path):
    @afhttp.command(changes_page=True)
    async def brew(run: afhttp.Run, page: afhttp.Page):
        await page.evaluate("setTimeout(() => { document.title = 'Brewed'; document.body.append('Ready') }, 200)")
        assert await page.settle(run.deadline)
        png = await page.screenshot()
        return {"seen": [page.url, await page.title(), "Ready" in await page.html(), png[1:4].decode()]}

    with afhttp.Client(stages=[brew], out=tmp_path) as client, client.session() as session:
        session.open(url := server.add("/", PAGE))
        assert session.run("brew").seen == [url, "Brewed", True, "PNG"]
        session.export(tmp_path / "p.yaml")
        assert "Ready" in client.fetch(url, pipeline=tmp_path / "p.yaml").content
