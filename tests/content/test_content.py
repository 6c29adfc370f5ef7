import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from afhttp.content.convert import ConvertOptions, read
from afhttp.protocol.content import ContentArtifact
from afhttp.protocol.traffic import Response
from tests.harness import codes, load
from tests.site.files import pdf

WORDS = "Enough words to make a paragraph that a reader would call prose, with commas, and a full stop. " * 3
SHOP = f"""<title>Shop</title><nav><a href=/>Home</a> <a href=//localhost/x>Away</a></nav>
<main><h1>Teas</h1><p>{WORDS}</p>
<ul><li class=item><h2>Sencha</h2><p>Green</p><a href=s>More</a><li class=item><h2>Assam</h2><p>Black</p></ul>
<h2>Prices</h2><table><caption>Per kilo</caption><tr><th>Tea<th>Cost<tr><td>Sencha<td>40</table>
<input name=q placeholder=Find> <input type=password value=hunter22> <button>Order</button></main><footer>Small print</footer>"""


def test_content_json_has_the_structure(client, server, render):
    url = server.add("/", SHOP)
    found = TypeAdapter(ContentArtifact).validate_python(load(client.fetch(url, render=render).content_json_file))
    assert found["page"] == {"url": url, "final_url": url, "title": "Shop"}
    assert [(s["heading"], s["level"]) for s in found["sections"]] == [
        ("", 0),
        ("Teas", 1),
        ("Sencha", 2),
        ("Assam", 2),
        ("Prices", 2),
    ]
    assert [(item["title"], item["text"][0]) for item in found["items"]] == [("Sencha", "Green"), ("Assam", "Black")]
    assert found["tables"] == [{"caption": "Per kilo", "rows": [["Tea", "Cost"], ["Sencha", "40"]]}]
    assert [link["same_site"] for link in found["links"]] == [True, False, True]
    assert found["links"][2] == {
        "text": "More",
        "url": "s",
        "absolute_url": url + "s",
        "same_site": True,
        "source_section": "Sencha",
    }
    assert {"text": "Order", "kind": "button", "source_section": "Prices"} in found["actions"]


def test_both_paths_write_the_same_content_and_text(client, server):
    url = server.add("/", SHOP)
    plain, rendered = (client.fetch(url, render=render) for render in ("none", "always"))
    assert plain.content == rendered.content and plain.content.startswith(f"# Shop\n\n{url}\n\n")
    assert plain.text_file.read_text() == rendered.text_file.read_text()
    assert "Sencha\t40" in plain.text_file.read_text() and "hunter22" not in plain.content


def test_selector_narrows_the_content(client, server, render):
    content = client.fetch(server.add("/", SHOP), render=render, selector=".item h2, caption").content
    assert content.split("\n\n")[2:] == ["## Sencha", "## Assam", "Per kilo\n"]


@pytest.mark.parametrize("shape", ["<main>{}</main>", "<article>{}</article>", "<div class=post>{}</div>"])
def test_main_narrows_the_content_to_the_article(client, server, render, shape):
    links = "<div class=related><a href=/a>Elsewhere</a></div>"
    markup = (
        f"<nav>Menu</nav>{links}{shape.format(f'<h1>Headline</h1><p>{WORDS}<p>{WORDS}')}<footer>Small print</footer>"
    )
    content = client.fetch(server.add("/", markup), render=render, main=True).content
    assert "# Headline" in content and content.count("Enough") == 6
    assert not any(word in content for word in ("Menu", "Elsewhere", "Small print"))


def test_selectors_that_match_nothing_or_mean_nothing(client, server, render):
    url = server.add("/", SHOP)
    assert client.fail("selector_unmatched", url, render=render, selector=".absent").files["body_file"].exists()
    assert client.fail("expectation_unmet", url, render=render, expect="#absent").files["content_file"].exists()
    assert client.fetch(url, render=render, expect="input[name=q]").status == 200
    client.fail("invalid_argument", url, render=render, selector="p[")


@pytest.mark.parametrize(
    ("content_type", "body", "shown"),
    [
        ("application/json", b'{"a": "```"}', '````json\n{"a": "```"}\n````'),
        ("text/xml", "<?xml version='1.0' encoding='koi8-r'?><a>да</a>".encode("koi8-r"), "<a>да</a>\n```"),
        ("text/markdown", b"# As *written*\n", "# As *written*"),
        ("text/plain; charset=iso-8859-1", b"caf\xe9 <b>", "café <b>"),
        ("text/plain; charset=bogus", "\ufeffcafé".encode(), "\ncafé"),
    ],
)
def test_other_kinds_of_text(client, server, render, content_type, body, shown):
    result = client.fetch(server.add("/", body, content_type=content_type), render=render)
    assert result.content.endswith(shown + "\n")
    assert (result.body_file.read_bytes(), result.content_type) == (body, content_type)


def test_a_broken_pdf_is_kept_and_explained(client, server):
    url = server.add("/", pdf("text")[:60], content_type="application/pdf")
    result = client.fetch(url)
    assert (result.download_bytes, result.content_file, codes(result)) == (60, None, {"artifact_capture_failed"})


def test_a_picture_has_no_content_and_says_so_only_when_asked(client, server):
    url = server.add("/", b"\x89PNG\r\n\x1a\n\0", content_type="image/png")
    assert client.fetch(url).warnings == []
    assert codes(client.fetch(url, want="content")) == {"backend_unsupported"}


def test_hidden_text_is_counted(client, server, render):
    result = client.fetch(
        server.add("/", f"<p>{WORDS}</p><div hidden>{'x' * 900}</div>"), render=render, want="content"
    )
    assert (result.trace.hidden_text_chars, codes(result)) == (900, {"hidden_text_dropped"})


def test_a_page_with_little_or_no_text_says_so(client, server, render):
    assert codes(client.fetch(server.add("/a", "<p>Hi"), render=render, want="text")) == {"artifact_tiny"}
    assert codes(client.fetch(server.add("/b", "<p>"), render=render, want="content")) == {"artifact_empty"}


def test_a_shell_under_render_none_says_so(client, server):
    assert "empty_html_shell" in codes(
        client.fetch(server.add("/", "<div id=root></div><script src=a.js></script>"), render="none")
    )


TAGS = [
    "table",
    "tr",
    "td",
    "td colspan=3",
    "th rowspan=0",
    "thead",
    "pre",
    "a href=x",
    "h2",
    "ul",
    "li",
    "div role=grid",
]
TAGS += ["div role=row", "p role=cell", "br", "b", "blockquote", "caption", "sup", "button", "details", "div"]


@given(st.lists(st.sampled_from(TAGS) | st.sampled_from(TAGS).map(lambda tag: "/" + tag.split()[0]), max_size=25))
@example(["table", "caption", "caption"])
@example(["h2", "table", "caption"])
@example(["table", "th rowspan=0", "table", "th rowspan=0", "td colspan=3"])
def test_no_markup_loses_a_visible_word(tags):
    assume(not {"pre", "button"} <= {*tags})
    words = [f"w{number}z" for number in range(len(tags))]
    html = "".join(f"<{tag}>{word} " for tag, word in zip(tags, words, strict=True))
    response = Response("http://localhost/", 200, {"content-type": "text/html"}, html.encode())
    views = read(response, None, ConvertOptions("", frozenset({"content", "content_json", "text"}))).views
    assert [word for word in words for view in views.values() if word.encode() not in view] == []


def test_a_code_block_loses_its_own_buttons_and_keeps_those_that_are_code(client, server, render):
    code = "<pre><button>Ausführen</button><code>print(<button>name</button>)<button class=copy>Kopieren</button></code></pre>"
    assert "```\nprint(name)\n```" in client.fetch(server.add("/", code), render=render, want="content").content


def test_no_links_keeps_the_words_and_a_page_that_is_only_a_menu(client, server, render):
    menu = "<nav><a href=/a>Alpha</a> <a href=/b>Beta</a></nav>"
    page = f"{menu}<p>{'Plenty of words. ' * 30}See <a href=/guide>the <b>guide</b></a>.<p><img alt='A kettle' src=/k.png width=99 height=99>"
    content = client.fetch(server.add("/", page), render=render, no_links=True, want="content").content
    assert "See the **guide**." in content and "A kettle" in content and "](" not in content and "Alpha" not in content
    assert "Alpha Beta" in client.fetch(server.add("/", menu), render=render, no_links=True, want="content").content
