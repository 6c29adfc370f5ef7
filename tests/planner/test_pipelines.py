from pathlib import Path

import pytest

from tests.harness import PAGE, load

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


def test_a_value_is_what_was_written(client, server, pipeline):
    source = "inputs: {a: 02134, b: 19.90, c: 12:30, d: NO, e: true}\noptions: {main: yes, user_agent: '${a} ${b} ${c} ${d} ${e}'}"
    client.fetch(server.add("/", PAGE), pipeline=pipeline(source))
    assert server.hits[0].headers["User-Agent"] == "02134 19.90 12:30 NO true"


def test_extract_reads_a_value_as_the_content_does(client, server, pipeline, render):
    url = server.add(
        "/", "<b>$19<sup>99</sup></b><select><option>S<option selected>M</select><img src=data:, data-src=k.png>"
    )
    source = "stages: {rows: {use: extract, with: {fields: {price: b, size: select, picture: img@src}}}}"
    rows = load(client.fetch(url, pipeline=pipeline(source), render=render).rows_file)
    assert rows == [{"price": "$19^99", "size": "M", "picture": url + "k.png"}]


def test_a_password_that_the_page_puts_in_its_address_is_in_no_file(client, server, pipeline):
    server.add("/done", PAGE)
    url = server.add("/", "<input type=password oninput=\"location = '/done?x=' + encodeURIComponent(value)\">")
    source = """stages:
      enter: {use: fill, with: {target: input, text: "Tr0ub@dor!42"}}
      rows: {use: extract, with: {fields: {at: $url}}}
want: [content, content_json]"""
    result = client.fetch(url, pipeline=pipeline(source))
    assert result.final_url.endswith("/done?x=***")
    assert not [file for file in result.rows_file.parent.iterdir() if "Tr0ub" in file.read_text()]


def test_the_default_pipeline_can_be_named(client, server):
    assert not client.fetch(server.add("/", PAGE), pipeline="default").trace.render_used


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("stages: {a: {use: capture_txt}}", "did you mean capture_text"),
        ("options: {browser_bin: /bin/sh}", "caller only"),
        ("options: {user_agent: '${nobody}'}", "not one of the pipeline's inputs"),
        ("want: [content\nname: x", "p.yaml:2"),
        ("options:\n  expect: #price", "quote the value"),
        ("options:\n  selector: ul #list li", "quote the value"),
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
