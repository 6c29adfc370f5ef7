"""Pipelines that act and extract, and the tools for writing them."""

import csv
import json
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

import afhttp
from afhttp.planner import loader
from tests.harness import PAGE, CheckedClient, codes, load, ref
from tests.site import shop

ITEMS = """<title>Teas</title><meta name=shop content=Leaf><div class=item><h2>Sencha <s hidden>x</s></h2><a href=s>More</a><i>a</i><i>b</i></div>
<div class=item><h2>=1+1</h2></div><div class=item hidden><h2>Unseen</h2></div>"""
SEARCH = """<input id=q><div id=out></div><script>q.onkeydown = async (e) => { if (e.key == 'Enter')
out.innerHTML = await (await fetch('/find?q=' + encodeURIComponent(q.value))).text() }</script>"""
PRICES = """
name: prices
options: {render: always}
inputs: {query: tea}
want: [content, screenshot]
stages:
  search: {use: fill, with: {target: "#q", text: "${query}"}}
  submit: {use: press, with: {key: Enter}}
  rows: {use: extract, with: {each: .item, fields: {name: h2, link: a@href}}}
"""


@pytest.fixture
def written(tmp_path):
    def write(source, encoding="utf-8"):
        (tmp_path / "p.yaml").write_text(source, encoding=encoding)
        return tmp_path / "p.yaml"

    return write


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_search_then_extract(client, server, written, encoding):
    server.add(
        "/find",
        lambda visit: visit.send(f"<div class=item><h2>{visit.query['q']}</h2><a href=/1>x</a></div>", delay_ms=100),
    )
    file = written(PRICES.replace("\n", "\r\n"), encoding)
    result = client.fetch(server.add("/", SEARCH), pipeline=file, inputs={"query": "coffee"})
    assert load(result.rows_file) == [{"name": "coffee", "link": server.origin + "/1"}]
    assert "coffee" in result.content and result.screenshot_file.exists()


def test_extract_on_either_path(client, server, written, render):
    file = written("""stages:
      rows: {use: extract, with: {each: .item, fields: {name: h2, link: a@href, tags: "i[]", page: $url}}}
      sheet: {use: extract, with: {each: .item h2, fields: {name: ""}, format: csv}}
      one: {use: extract, with: {fields: {title: title, shop: "meta[name=shop]@content"}}}""")
    url = server.add("/", ITEMS)
    result = client.fetch(url, pipeline=file, render=render)
    assert load(result.rows_file) == [
        {"name": "Sencha", "link": url + "s", "tags": ["a", "b"], "page": url},
        {"name": "=1+1", "link": None, "tags": [], "page": url},
    ]
    assert list(csv.reader(result.sheet_file.read_text().splitlines())) == [["name"], ["Sencha"], ["'=1+1"]]
    assert load(result.one_file) == [{"title": "Teas", "shop": "Leaf"}] and result.content_file is None


def test_extract_uses_the_browser_only_when_its_rows_are_missing(client, server, written):
    file, prose = written("stages: {rows: {use: extract, with: {each: .item, fields: {name: h2}}}}"), PAGE * 9
    assert not client.fetch(server.add("/a", prose + ITEMS), pipeline=file).trace.render_used
    script = f"<script src={server.cross_site}/a.js></script>"
    server.add("/a.js", f"document.body.innerHTML = {json.dumps(ITEMS)}")
    assert len(load(client.fetch(server.add("/b", prose + script), pipeline=file).rows_file)) == 2
    assert codes(client.fetch(server.add("/c", prose), pipeline=file)) == {"artifact_empty"}


def test_an_input_is_data_in_a_script_a_selector_and_a_url(client, server, written):
    nasty = "\"'], body, `${1}` &x=/ ;alert(1)//"
    file = written(f"""inputs: {{word: null}}
stages:
  mark: {{use: evaluate, with: {{script: "document.querySelector('p').title = inputs.word"}}}}
  found: {{use: get, with: {{what: count, target: 'p[title="${{word}}"]'}}}}
  onward: {{use: open, with: {{url: "{server.origin}/next?q=${{word}}"}}}}""")
    server.add("/next", lambda visit: visit.send(visit.query))
    result = client.fetch(server.add("/", PAGE), pipeline=file, inputs={"word": nasty}, want="body")
    assert (load(result.mark_file), load(result.found_file), load(result.body_file)) == (nasty, 1, {"q": nasty})
    assert "--set word" in client.fail("invalid_argument", server.origin, pipeline=file).hint


def test_a_file_is_read_only_through_an_input_that_the_caller_set(client, server, written):
    url = server.add("/", "<input type=file>")
    file = written(
        "inputs: {f: /etc/hostname}\nstages: {up: {use: upload, with: {target: input, files: ['${f}']}}}\nwant: [text]"
    )
    assert "caller sets" in client.fail("invalid_pipeline", url, pipeline=file).message
    assert client.fetch(url, pipeline=file, inputs={"f": __file__}).status == 200


def test_a_stage_that_may_fail_and_pictures_of_a_part_and_a_device(client, server, written):
    file = written("""stages:
      banner: {use: click, with: {target: "#absent"}, on_failure: warn}
      part: {use: screenshot, with: {target: h1}}
      phone: {use: screenshot, with: {device: iPhone SE}}""")
    result = client.fetch(server.add("/", PAGE), pipeline=file)
    assert [warning.artifact for warning in result.warnings] == ["banner"]
    assert int.from_bytes(result.phone_file.read_bytes()[16:20]) == 750 and result.part_file.name == "part.png"


@pytest.mark.parametrize("name", loader.built_in_names())
def test_each_built_in_pipeline_runs(client, server, name):
    result = client.fetch(server.add("/", PAGE + "<a href=/x>Link</a>"), pipeline=name)
    assert result.warnings == [] and result.trace.render_used == (
        name in ("screenshot", "api-discovery", "debug", "archive")
    )
    assert any(field.endswith("_file") and value for field, value in result)


def test_check_names_the_line_and_cause_of_every_mistake(cli, written):
    file = written("""options: {rendr: always, browser_bin: /bin/sh}
inputs: {q: a}
stages:
  a: {use: clik}
  b:
    use: fill
    with: {target: x, txt: y}
  c: {use: evaluate, with: {script: "say('${q}')"}}
  d: {use: extract, with: {fields: {x: "p["}}}
  e: {use: back, after: [nobody]}""")
    found = [(it["line"], it["cause"]) for it in cli("pipeline", "check", file).error["problems"]]
    expected = [(1, "caller only"), (1, "did you mean render"), (4, "did you mean click"), (7, "did you mean text")]
    expected += [(8, "inputs.q"), (9, "valid CSS"), (10, "nobody")]
    assert len(found) == len(expected) and all(
        line == at and part in cause for (line, cause), (at, part) in zip(found, expected, strict=True)
    )


BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("stages:\n  a: {use: back, after: b}\n  b: {use: back}", "cycle: a -> b -> a"),
        ("stages:\n  a: {use: back}\n  a: {use: reload}", "p.yaml:3: stages.a: this key appears twice"),
        (BOMB, "expands"),
        ("#" * 1_100_000, "larger"),
        ("stages:\n" + "".join(f"  s{n}: {{use: back}}\n" for n in range(1001)), "1000"),
    ],
    ids=["cycle", "repeat", "aliases", "size", "stages"],
)
def test_a_pipeline_that_cannot_be_is_refused(client, written, source, cause):
    assert cause in client.fail("invalid_pipeline", "localhost", pipeline=written(source)).message


def test_the_tools_for_authors(cli, written):
    file = written(PRICES)
    assert cli("pipeline", "check", file).result["files"] == ["content_file", "screenshot_file", "rows_file"]
    graph = cli("pipeline", "graph", file, "--output", "plain").stdout
    assert graph.startswith("flowchart") and '"search: fill"' in graph and "-->" in graph
    schema = json.loads(cli("pipeline", "schema", "--output", "plain").stdout)
    for source in (PRICES, *(loader.built_in(name).text for name in loader.built_in_names())):
        jsonschema.validate(yaml.safe_load(source), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(PRICES.replace("key:", "kee:")), schema)
    assert "key" in {it["name"]: it for it in cli("pipeline", "stages").result["stages"]}["press"]["options"]
    assert len(cli("pipeline", "list").result["pipelines"]) == 8 and cli(
        "pipeline", "show", "read", "--output", "plain"
    ).stdout.startswith("version: 1")


def test_an_exported_session_replays_with_no_ref_and_no_password(fresh_cli, server):
    def at(label):
        return ref(fresh_cli("snapshot").result["snapshot"], label)

    fresh_cli("open", shop.install(server))
    fresh_cli("fill", at('textbox "User"'), "${ann}")
    fresh_cli("fill", at('textbox "Password"'), shop.PASSWORD)
    fresh_cli("click", at('button "Sign in"'))
    fresh_cli("fill", at('textbox "Search"'), "Sencha")
    fresh_cli("click", "@e999")
    fresh_cli("click", at('button "Sencha powder"'))
    exported = fresh_cli("session", "export", "task.yaml").result
    text = Path(exported["pipeline_file"]).read_text()
    assert shop.PASSWORD not in text and "@e" not in text
    replayed = fresh_cli(*shlex.split(exported["replay_command"])[1:], env={"PASSWORD": shop.PASSWORD}).result
    assert "# Sencha powder" in Path(replayed["content_file"]).read_text()
    assert json.loads(server.hits_on("/api/login")[1].body)["user"] == "${ann}"


def test_the_manuals_own_stage_runs(server, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/pipelines.md").read_text()
    example = manual.split("```python\n")[1].split("```")[0].replace('"example.com"', repr(server.add("/", PAGE)))
    (tmp_path / "count.yaml").write_text("stages: {words: {use: count_words, with: {at_least: 8}}}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(afhttp, "Client", CheckedClient, raising=False)
    scope = {}
    exec(example, scope)
    assert scope["result"].words_file.read_text() == "2" and not scope["result"].trace.render_used


def test_a_replay_downloads_once_and_an_export_spares_an_edit(client, session, server, show, tmp_path):
    server.add("/data", "a,b", content_type="text/csv", headers={"Content-Disposition": "attachment; filename=o.csv"})
    show(f"{PAGE}<a href=/data>Export</a>")
    session.click("a")
    (file := tmp_path / "task.yaml").write_text("# Mine")
    assert session.export(file).previous_file.read_text() == "# Mine"
    download = client.fetch(server.origin, pipeline=file).download_file
    assert list(download.parent.iterdir()) == [download]


def test_an_extract_can_insist_on_rows(client, server, tmp_path):
    (file := tmp_path / "rows.yaml").write_text(
        "stages: {rows: {use: extract, on_failure: fail, with: {each: tr, fields: {a: td}}}}"
    )
    client.fail("selector_unmatched", server.add("/", PAGE), pipeline=file)
