from pathlib import Path

import pytest

from tests.harness import PAGE

SHOTS = """
inputs: {size: 1280x720}
options: {viewport: "${size}", header: ["X-Size: ${size}"]}
want: [content]
stages:
  picture: {use: capture_screenshot}
"""


@pytest.fixture
def pipeline(tmp_path):
    def write(source):
        (tmp_path / "p.yaml").write_text(source)
        return str(tmp_path / "p.yaml")

    return write


def test_a_pipeline_sets_options_from_inputs_and_names_its_files(client, server, pipeline):
    result = client.fetch(server.add("/", PAGE), pipeline=pipeline(SHOTS), inputs={"size": "300x200"})
    assert (result.picture_file.name, result.screenshot_width_px, server.hits[0].headers["X-Size"]) == (
        "picture.png",
        300,
        "300x200",
    )
    assert result.content and result.screenshot_file is None


def test_the_default_pipeline_can_be_named(client, server):
    assert not client.fetch(server.add("/", PAGE), pipeline="default").trace.render_used


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("stages: {a: {use: capture_txt}}", "did you mean capture_text"),
        ("options: {browser_bin: /bin/sh}", "caller only"),
        ("options: {user_agent: '${nobody}'}", "not one of the pipeline's inputs"),
        ("want: [content\nname: x", "p.yaml:2"),
        ("!!python/object/apply:os.getpid []", "constructor"),
        ("version: 2", "version"),
    ],
)
def test_a_bad_pipeline_is_refused_before_any_request(client, server, pipeline, source, cause):
    assert cause in client.fail("invalid_pipeline", server.origin, pipeline=pipeline(source)).message
    assert server.hits == []


THIRD_PARTY = """
from afhttp.engine.stage import stage

@stage(needs=["response"], gives="size_file")
async def size(run, response):
    return await run.save("size.txt", str(response.size).encode())

@stage()
async def buggy(run):
    return 1 / 0

@stage(needs=["page"], page="exclusive")
async def misspoken(run, page):
    await page.tab.session.send("DOM.focus", nodeId=0)
"""


def test_stages_from_another_package_run_like_the_built_in_ones(cli, server, pipeline, tmp_path):
    (tmp_path / "theirs.py").write_text(THIRD_PARTY)
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    points = "".join(f"{name} = theirs:{name}\n" for name in ("size", "buggy", "misspoken"))
    (info / "entry_points.txt").write_text(f"[afhttp.stages]\n{points}")

    def run(name):
        file = pipeline(f"stages: {{mine: {{use: {name}}}}}")
        return cli("fetch", server.add("/", PAGE), "--pipeline", file, "--no-daemon", env={"PYTHONPATH": str(tmp_path)})

    assert Path(run("size").result["mine_file"]).read_text() == str(len(PAGE))
    assert (run("buggy").error["code"], run("misspoken").error["code"]) == ("internal_error", "cdp_error")
