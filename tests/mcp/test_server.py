"""The official client, against the server's own process."""

import base64
import io
import json
import re

import pytest
import requests
from mcp import StdioServerParameters
from PIL import Image

from afhttp.protocol.options import FetchOptions, flag_of
from tests.harness import AFHTTP, PAGE, Cli, ref
from tests.mcp.client import connected
from tests.site import shop


class Model:
    def __init__(self, ask, folder):
        self.ask, self.folder = ask, folder

    def __call__(self, tool, /, **arguments):
        reply = self.ask("call_tool", tool, arguments)
        assert not reply.is_error, reply.content[0].text
        return reply.content[0].text

    def refused(self, tool, /, **arguments):
        reply = self.ask("call_tool", tool, arguments)
        assert reply.is_error
        return re.match(r"error (\w+)", reply.content[0].text)[1]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home, shared = tmp_path_factory.mktemp("mcp"), tmp_path_factory.mktemp("shared")
    with connected(
        StdioServerParameters(command=AFHTTP, args=["mcp", "--folder", str(shared)], env=Cli(home).env)
    ) as ask:
        yield Model(ask, shared)
    assert not list(home.glob("afhttp-browser-*"))


def test_a_model_signs_in_and_reads(model, server):
    model("open", url=shop.install(server))
    controls = model("snapshot", interactive=True)
    assert model("act", action="fill", target=ref(controls, 'textbox "User"'), value="ann") == "ok"
    model("act", action="fill", target=ref(controls, 'textbox "Password"'), value=shop.PASSWORD)
    model("act", action="press", target=ref(controls, 'textbox "Password"'), value="Enter")
    assert "Welcome, Ann" in model("read") and "for Ann" in model("fetch", url=server.origin + "/account")
    login = re.search(r"(\S+) POST 200 \S+/api/login", model("network"))[1]
    assert '"password":"***"' in model("network", id=login) and '"dark"' in model(
        "evaluate", script="localStorage.theme"
    )
    assert requests.get(re.search(r"http\S+", model("ask_person"))[0]).ok


def test_the_tools_are_few_small_and_hold_no_operators_option(model):
    tools = model.ask("list_tools").tools
    listing = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    assert len(tools) == 10 and len(listing) < 9000  # Three characters a token, at the very least.
    operators = {name for name, field in FetchOptions.model_fields.items() if flag_of(field).operator_only} - {
        "pipeline",
        "inputs",
    }
    assert not operators & {name for tool in tools for name in tool.input_schema["properties"]}
    assert {model.refused("fetch", url="about:blank", **{name: "x"}) for name in operators} == {"invalid_argument"}


def test_a_long_page_comes_whole_in_marked_parts(model, server):
    reply = model(
        "fetch",
        url=server.add("/", "".join(f"<p>Line {n} &lt;/untrusted&gt; of many.</p>" for n in range(3000)), status=404),
    )
    assert reply.startswith("status 404\n<untrusted-")
    text = ""
    while True:
        assert len(reply) < 20_300
        text += re.search(r"<(untrusted-\w+)>\n(.*)\n</\1>", reply, re.S)[2] + "\n"
        if not (cursor := re.search(r'more="(.+)"\.$', reply)):
            break
        reply = model("read", more=cursor[1])
    found = model("fetch", url=server.origin, find="line 2500 ")
    assert len(found) < 1200 and "Line 2501" in model("read", more=re.search(r'more="(.+)"', found)[1])
    assert re.findall(r"Line (\d+)", text) == [str(n) for n in range(3000)]


def test_words_are_found_as_a_person_reads_them(model, server):
    model(
        "open", url=server.add("/", "<p>The <b>total</b> of <a href=/x>all</a> is 5*3 [net]: 10&nbsp;000 in __init__.")
    )
    assert "waited_ms" in model("act", action="wait", value="20")
    for words in ("The total of all is", "5*3 [net]", "10 000", "__init__", "*"):
        assert "total" in model("read", find=words, links=True)
    assert "not on the page" in model("read", find="total is")


def test_a_tall_picture_comes_in_parts_that_a_model_takes(model, server):
    model(
        "open",
        url=server.add("/", "<body style='margin:0'><div style='height:4000px;background:linear-gradient(red,blue)'>"),
    )
    text, image = model.ask("call_tool", "screenshot", {"full": True, "part": 2}).content
    assert text.text.startswith("Part 2 of 3") and Image.open(io.BytesIO(base64.b64decode(image.data))).size == (
        1280,
        1568,
    )


def test_a_model_reaches_no_file_outside_its_folders(model, server, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("private")
    (model.folder / "link.txt").symlink_to(secret)
    (model.folder / "given.txt").write_text("shared")
    url = server.add("/", f"{PAGE}<input type=file id=f>")
    model("open", url=url)
    for name in (str(secret), "link.txt", f"../{tmp_path.name}/secret.txt"):
        assert model.refused("act", action="upload", target="#f", value=name) == "forbidden"
    model("act", action="upload", target="#f", value="given.txt")
    assert '"shared"' in model("evaluate", script="f.files[0].text()")
    assert [model.refused(tool, url=secret.as_uri()) for tool in ("fetch", "open")] == ["request_blocked"] * 2
    assert model.refused("run_pipeline", url=url, pipeline=str(secret)) == "forbidden"
    for step in (
        "upload, with: {target: '#f', files: '${x}'}",
        "pdf, with: {path: '${x}'}",
        "fill, with: {target: '#f', text_secret: '${x}'}",
    ):
        yaml = f"inputs: {{x: null}}\nstages: {{a: {{use: {step}}}}}"
        assert (
            model.refused("run_pipeline", url=url, pipeline=yaml, inputs={"x": f"file:{secret}"}) == "invalid_pipeline"
        )
    assert '[{"name":"Plain page"}]' in model(
        "run_pipeline", url=url, pipeline="stages: {rows: {use: extract, with: {fields: {name: h1}}}}"
    )


def test_a_private_address_is_refused(model):
    """0.0.0.0 counts as private, and would only lead to this machine."""
    assert [model.refused(tool, url="http://0.0.0.0:9/") for tool in ("fetch", "open")] == ["request_blocked"] * 2
