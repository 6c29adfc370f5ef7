"""Style sheets on the HTTP path, judged against the browser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afhttp.content.convert import ConvertOptions, read
from afhttp.protocol.traffic import Response
from tests.harness import load

PROSE = "<h1>Green tea</h1><p>" + "This tea comes from the hills, and is picked in the spring. " * 10 + "</p>"
HIDES = [
    ".a{display:none}",
    "/* } */ P.a , .b { DISPLAY : none !important } #t{display:block}",
    ".a{visibility:hidden}",
    ".a{position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)}",
    ".a{position:absolute} #t{left:-9999px}",
    ".a{font-size:0}",
    ".a{opacity:0}",
    ".a{color:#fff}",
    "body{background:#fff} .a{color:#fff}",
    "*{transition:color .2s} .a{visibility:hidden}",
    ".a{display:block} @media (min-width:300px){.a{display:none}}",
    "@layer base{#t{display:block}} .a{display:none}",
    "body{& .a{display:none}}",
    '.b::after{content:"}"} .a{display:none} .a:hover{display:block}',
    r".md\:x{@media (width >= 18rem){display:none}}",
]
SHOWS = [
    ".a{display:none} #t{display:block}",
    ".a{display:none} @media screen and (min-width:48em){.a{display:block}}",
    r"@layer utilities{.a{display:none}.md\:x{@media (width >= 48rem){display:block}}}",
    "@media print{.a{display:none}} @media (max-width:600px){.a{display:none}}",
    ".a::before{display:none} .a:nonsense{display:none} .a:not(.a){display:none}",
    "@keyframes a{from{opacity:0}} .a{opacity:0;animation:a 1ms both} @keyframes a{to{opacity:1}}",
    "body{background:#000;color:#ccc}.a{color:#fff}",
    ".a{visibility:hidden} .a b{visibility:visible}",
    "@supports (display:nonsense){.a{display:none}}",
    "body{display:flex} .a{width:0;overflow:hidden} #t{flex:1 1 200px}",
    ".a{height:0;min-height:100px;overflow:hidden}",
    "@layer base,more; @layer more{.a{display:block}} @layer base{#t{display:none}}",
    ".a{display:none} @supports (display:grid){.a{display:grid;min-width:0}}",
    ".a{font-size:0} .a b{font-size:16px}",
    ".a{color:#fff} .a b{color:#000}",
    ".a{display:none} #t{all:revert}",
    "<![CDATA[ .b{color:red} .a{display:none} ]]>",
    ".a{position:absolute;left:-9999px;right:-9999px;text-align:center}",
]


def page(css, more=""):
    return f"<!doctype html><style>{css}</style>{PROSE}<p class='a md:x' id=t><b>Out of stock</b></p><p class=c>In stock</p>{more}"


@pytest.mark.parametrize("css", HIDES + SHOWS)
def test_both_paths_agree(client, server, render, css):
    content = client.fetch(server.add("/", page(css)), render=render, want="content").content
    assert ("Out of stock" in content, "In stock" in content) == (css in SHOWS, True)


@pytest.mark.parametrize(
    "css",
    [
        ".a{display:none} @media (min-width:1600px){.a{display:block}}",
        "@media (min-width:768px){.a{display:none}}",
        ".a{display:none} :checked~.a,.a:target{display:block}",
    ],
)
def test_what_another_screen_or_one_click_would_show_is_kept(client, server, css):
    assert "Out of stock" in client.fetch(server.add("/", page(css)), want="content").content


@pytest.mark.parametrize("script", ["<script>%s</script>", "<script src=/a.js></script>"])
def test_what_a_script_shows_is_not_lost(client, server, script):
    server.add("/a.js", code := "document.getElementById('t').classList.remove('a')")
    url = server.add("/", page(".a{display:none}", script.replace("%s", code)))
    assert "Out of stock" in client.fetch(url, want="content").content


@pytest.mark.parametrize("css", ["html:not(.js) .a{display:none}", ".a{display:none} .js .a{display:block}"])
def test_what_the_class_js_shows_is_not_lost(client, server, css):
    url = server.add("/", page(css, "<script>document.documentElement.className = 'js'</script>"))
    assert "Out of stock" in client.fetch(url, want="content").content


def test_extract_sees_what_a_reader_sees(client, server, tmp_path):
    (tmp_path / "p.yaml").write_text("stages: {rows: {use: extract, with: {fields: {stock: 'p[class]'}}}}")
    result = client.fetch(server.add("/", page(".a{display:none}")), pipeline=tmp_path / "p.yaml")
    assert (load(result.rows_file), result.trace.render_used) == ([{"stock": "In stock"}], False)


def test_a_linked_sheet_is_read_once_and_only_when_it_could_matter(client, server, tmp_path):
    server.add("/main.css", "@import url(parts/more.css);", content_type="text/css")
    server.add("/parts/more.css", ".is-hidden{display:none}", content_type="text/css")
    head = f"<link rel=stylesheet href=/main.css>{PROSE}"
    client.fetch(server.add("/plain", f"{head}<p class='note intro'>In stock"))
    assert len(server.hits) == 1
    urls = [server.add(f"/{n}", f"{head}<p class=is-hidden>Out of stock<p>In stock") for n in range(9)]
    for item in client.fetch_many(urls, out=tmp_path):
        assert "Out of stock" not in item.result.content and not item.result.trace.render_used
    assert len(server.hits_on("/main.css")) == len(server.hits_on("/parts/more.css")) == 1


def test_a_sheet_that_is_slow_to_come_leaves_the_page_to_the_browser(client, server):
    server.add("/a.css", ".hidden{display:none}", content_type="text/css", delay_ms=1700)
    url = server.add("/", f"<link rel=stylesheet href=/a.css>{PROSE}<p class=hidden>Out of stock")
    assert "Out of stock" not in client.fetch(url, want="content").content


@pytest.mark.parametrize("inside", ["<iframe src=/x />", "<table><tr><td>No scripts", "<style>", "<div><textarea>"])
def test_a_tag_left_open_in_noscript_takes_nothing_with_it(client, server, inside):
    url = server.add("/", f"<body><noscript>{inside}</noscript>{PROSE}")
    assert "picked in the spring" in client.fetch(url, render="none").content


@given(
    st.from_regex(
        r"""([{};,&"'\\()\[\]]|/\*|\*/|\.a|p|@media|@layer| |\(min-width:1px\)|display:none|:not)*""", fullmatch=True
    )
)
def test_any_sheet_leaves_a_page_readable(css):
    response = Response("http://a.test/", 200, {"content-type": "text/html"}, page(css).encode())
    assert (
        b"Green tea" in read(response, None, ConvertOptions("", frozenset({"text"}))).views["text"]
        or "display:none" in css
    )
