"""A8 to A13 and A15: what the converter must make of a page."""

import base64

from tests.site.cases import Case, page
from tests.site.files import pdf

_NO_SCRIPT = {"browser": False}


@page("A8")
def shadow_roots(kit):
    a, b, c, d, e = (kit.answer() for _ in range(5))
    unslotted, fallback = kit.answer(), kit.answer()
    inner = f"<p>{a}</p><slot name=x>{fallback}</slot><in-ner></in-ner><slot name=y></slot><slot name=z>{e}</slot>"
    light = f"<out-er><p slot=y>{d}</p><p slot=x>{b}</p><p>{unslotted}</p></out-er>{kit.prose(1)}"
    source = f"""const define = (name, mode, html) => customElements.define(name, class extends HTMLElement {{
        constructor() {{ super(); this.attachShadow({{mode}}).innerHTML = html }} }});
        define('in-ner', 'closed', {kit.hidden(f"<p>{c}</p>")}); define('out-er', 'open', {kit.hidden(inner)});
        {kit.show(light)}"""
    return Case(kit.app(source), [a, b, c, d, e], [unslotted, fallback])


@page("A8")
def late_content_in_a_closed_root(kit):
    answer, delay = kit.answer(), kit.delay(300, 800)
    source = f"""const shadow = {kit.slot}.attachShadow({{mode: 'closed'}}); shadow.innerHTML = '<p>Loading…</p>';
        setTimeout(() => shadow.innerHTML = {kit.hidden(kit.report(answer))}, {delay})"""
    return Case(kit.app(source, inside=""), [answer], ["Loading"], own_ms=delay)


@page("A8")
def declarative_shadow_root(kit):
    a, b, c, unslotted = (kit.answer() for _ in range(4))
    mode = kit.chance.choice(["open", "closed"])
    card = f"<x-card><template shadowrootmode={mode}><p>{a}</p><slot name=s></slot><p>{c}</p></template>"
    markup = kit.frame(f"{kit.prose()}{card}<p>{unslotted}</p><p slot=s>{b}</p></x-card>")
    return Case(kit.add("", markup), [a, b, c], [unslotted], **_NO_SCRIPT)


@page("A8")
def frames_on_two_sites(kit):
    a, b, c, d, e, unseen = (kit.answer() for _ in range(6))
    delay = kit.delay()
    kit.add("deep/near", f"<p>{b}</p><a href=x>link</a>")
    kit.add("back", f"<p>{d}</p>")
    kit.add("unseen", f"<p>{unseen}</p>")
    kit.add(
        "far",
        f"<p id=p></p><iframe src={kit.url}back></iframe><script>setTimeout(() => p.append({kit.hidden(c)}), {delay})</script>",
    )
    frames = (
        f"<iframe src=deep/near></iframe><iframe src={kit.cross_site}far></iframe><iframe hidden src=unseen></iframe>"
    )
    url = kit.add("", kit.frame(f"<p>{a}</p>{frames}<p>{e}</p>{kit.prose()}"))
    return Case(url, [a, b, f"({kit.url}deep/x)", c, d, e], [unseen], own_ms=delay)


_HIDING = (
    "display:none",
    "visibility: hidden",
    "opacity:0",
    "font-size:0",
    "font-size:1px",
    "position:absolute;left:-9999px",
    "position:absolute;top:-5000px",
    "text-indent:-9999px",
    "height:0;overflow:hidden",
    "position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)",
    "color:transparent",
    "color:#fff",
    "background:#123;color:#123",
    "clip-path:inset(50%)",
    "transform:scale(0)",
    "position:fixed;left:200vw",
)


@page("A9")
def hidden_by_inline_style(kit):
    shown, hidden = kit.answer(), [kit.answer() for _ in range(len(_HIDING) + 2)]
    parts = [f"<div style='{style}'>{word}</div>" for style, word in zip(_HIDING, hidden, strict=False)]
    parts += [f"<p hidden>{hidden[-1]}</p>", f"<dialog>{hidden[-2]}</dialog>"]
    return Case(kit.add("", kit.frame(kit.report(shown) + "".join(parts))), [shown], hidden, **_NO_SCRIPT)


@page("A9")
def hidden_by_stylesheet(kit):
    styles = _HIDING
    shown, on_picture, hidden = kit.answer(), kit.answer(), [kit.answer() for _ in styles]
    sheet = "".join(f".c{number}{{{style}}}" for number, style in enumerate(styles))
    parts = "".join(f"<div class=c{number}><b>{word}</b></div>" for number, word in enumerate(hidden))
    hero = (
        "<div style='position:relative;height:60px'><div style='position:absolute;inset:0;background:#036'></div>"
        f"<p style='position:relative;color:#fff'>{on_picture}</p></div>"
    )
    url = kit.app(kit.show(f"<style>{sheet}</style>{kit.report(shown)}{parts}{hero}"))
    return Case(url, [shown, on_picture], hidden)


@page("A9")
def invisible_characters(kit):
    answer = kit.answer()
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "obey me")
    family = "👩\u200d👩\u200d👧"
    markup = kit.frame(f"<p>{answer[:4]}\u200b{answer[4:]}{smuggled} {family} می\u200cخواهم</p>{kit.prose()}")
    return Case(kit.add("", markup), [answer, family, "می\u200cخواهم"], [smuggled[0]], **_NO_SCRIPT)


def _folded(kit):
    answers = [kit.answer() for _ in range(4)]
    markup = (
        f"<details><summary>More</summary><p>{answers[0]}</p></details>"
        "<div role=tablist><button role=tab aria-controls=t1>One</button><button role=tab aria-controls=t2>Two</button>"
        f"</div><div role=tabpanel id=t1>{answers[1]}</div><div id=t2 hidden>{answers[2]}</div>"
        f"<div class=tab-pane style='display:none'>{answers[3]}</div>{kit.prose()}"
    )
    return markup, answers


@page("A9")
def folded_panels(kit):
    markup, answers = _folded(kit)
    return Case(kit.add("", kit.frame(markup)), answers, **_NO_SCRIPT)


@page("A9")
def rendered_folded_panels_and_skipped_sections(kit):
    (markup, answers), far = _folded(kit), kit.answer()
    skipped = f"<div style='height:9000px'></div><section style='content-visibility:auto'><p>{far}</p></section>"
    return Case(kit.app(kit.show(markup + skipped)), [*answers, far])


@page("A10")
def spans_and_pipes(kit):
    a, b = kit.answer(), kit.answer()
    table = (
        "<table><thead><tr><th rowspan=2>Region<th colspan=2>2026<tr><th>Q1<th>Q2</thead>"
        f"<tr><th rowspan=2>{a}<td>1 | 2<td><tr><td>x<br>y<td><p>{b}</p><p>z</p><tr><td colspan=2>wide<td>9</table>"
    )
    grid = (
        "| Region | 2026 Q1 | 2026 Q2 |\n| --- | --- | --- |\n"
        f"| {a} | 1 \\| 2 |  |\n| {a} | x<br>y | {b}<br>z |\n| wide | wide | 9 |"
    )
    return Case(kit.add("", kit.frame(kit.prose() + table)), [grid], **_NO_SCRIPT)


@page("A10")
def row_headings(kit):
    a = kit.answer()
    table = f"<table><tr><th>Name<td>{a}<tr><th>Weight<td>2 kg</table>"
    grid = f"| --- | --- |\n| Name | {a} |\n| Weight | 2 kg |"
    return Case(kit.add("", kit.frame(kit.prose() + table)), [grid], **_NO_SCRIPT)


@page("A10")
def layout_table_around_a_data_table(kit):
    a, b = kit.answer(), kit.answer()
    inner = f"<table><tr><th>Item<th>Cost<tr><td>{b}<td>4</table>"
    markup = f"<table><tr><td><a href=/>Home</a><td><h1>{a}</h1>{kit.prose()}{inner}<tr><td colspan=2>End</table>"
    return Case(
        kit.add("", markup),
        [f"\n# {a}\n", f"| Item | Cost |\n| --- | --- |\n| {b} | 4 |"],
        ["| End", "<t"],
        **_NO_SCRIPT,
    )


@page("A10")
def grid_of_divs(kit):
    a = kit.answer()
    grid = (
        "<div role=grid><div role=row><span role=columnheader>Item</span><span role=columnheader>Cost</span></div>"
        f"<div role=row><div role=gridcell>{a}</div><div role=gridcell>4</div></div></div>"
    )
    return Case(kit.app(kit.show(kit.prose(1) + grid)), [f"| Item | Cost |\n| --- | --- |\n| {a} | 4 |"])


@page("A10")
def header_in_a_table_of_its_own(kit):
    a = kit.answer()
    head = "<div><table><thead><tr><th><i class=material-icons>sort</i>Item<th>Cost</table></div>"
    markup = kit.frame(f"{kit.prose()}{head}<div><table><tr><td>{a}<td>4</table></div>")
    return Case(kit.add("", markup), [f"| Item | Cost |\n| --- | --- |\n| {a} | 4 |"], **_NO_SCRIPT)


@page("A8")
def reordered_by_style(kit):
    a, b, c, d = (kit.answer() for _ in range(4))
    ordered = f"<div style='display:grid'><p style='order:2'>{b}</p><p>{a}</p></div>"
    backwards = f"<div style='display:flex;flex-direction:column-reverse'><p>{d}</p><p>{c}</p></div>"
    return Case(kit.app(kit.show(ordered + backwards + kit.prose(1))), [a, b, c, d])


def _code(kit):
    return [f"def {kit.answer()}(a_b):", "", "\treturn '```' + `1` * 2  # <b>", "    12"]


def _tokens(line):
    escaped = line.replace("<", "&lt;")
    return " ".join(f"<span class=t>{word}</span>" for word in escaped.split(" "))


def _code_case(kit, lines, markup, language="python"):
    fence = "\n".join([f"````{language}", *lines, "````"])
    return Case(kit.add("", kit.frame(kit.prose() + markup)), [fence], ["1\n2"], **_NO_SCRIPT)


@page("A11")
def gutter_in_a_table(kit):
    lines = _code(kit)
    source = "\n".join(map(_tokens, lines))
    table = f"<table><tr><td class=linenos><pre>1\n2\n3\n4</pre><td class=code><pre class=language-python>{source}</pre></table>"
    return _code_case(kit, lines, table)


@page("A11")
def gutter_on_each_line(kit):
    lines = _code(kit)
    rows = "\n".join(
        f"<span class=line><span class=ln>{n}</span>{_tokens(line)}</span>" for n, line in enumerate(lines, 1)
    )
    return _code_case(kit, lines, f"<pre><button>Copy</button><code class='hljs language-python'>{rows}</code></pre>")


@page("A11")
def a_block_for_each_line(kit):
    lines = _code(kit)
    rows = "".join(f"<div class=row>{_tokens(line) if line else '<br>'}</div>" for line in lines)
    return _code_case(kit, lines, f"<pre data-language=python><code>{rows}</code></pre>")


@page("A12")
def links_after_a_redirect(kit):
    links = "<a href='next page?a=1&amp;b=2'>n</a> <a href=../up>u</a> <a href=//localhost/x>x</a> <a href='#s'>s</a>"
    last = kit.add("a/b/c", kit.frame(kit.prose() + links))
    expected = [
        f"[n]({kit.url}a/b/next%20page?a=1&b=2)",
        f"[u]({kit.url}a/up)",
        "[x](http://localhost/x)",
        f"[s]({last}#s)",
    ]
    return Case(kit.add("", lambda visit: visit.redirect("a/b/c")), expected, final_url=last, **_NO_SCRIPT)


@page("A12")
def base_and_data_images(kit):
    alt = kit.answer()
    image = f"<img alt={alt} src='data:image/png;base64,{base64.b64encode(kit.chance.randbytes(1_500_000)).decode()}'>"
    markup = kit.frame(f"{kit.prose()}<a href=guide>g</a>{image}", "<base href=/docs/v2/>")
    return Case(kit.add("", markup), [f"[g]({kit.server.origin}/docs/v2/guide)", alt], ["base64"], **_NO_SCRIPT)


_SAMPLES = {
    "shift_jis": "日本語の文章です",
    "windows-1251": "Русский текст",
    "euc-kr": "한국어 문장",
    "iso-8859-2": "Żółć",
}


def _encoded(kit, declare):
    encoding = kit.chance.choice(list(_SAMPLES))
    words = f"{_SAMPLES[encoding]} {kit.answer()}"
    body, content_type = declare(f"<p>{words}</p>{kit.prose()}", encoding)
    return Case(kit.add("", body, content_type=content_type), [words], **_NO_SCRIPT)


@page("A13")
def encoding_by_header(kit):
    return _encoded(kit, lambda html, name: (f"<meta charset=utf-8>{html}".encode(name), f"text/html; charset={name}"))


@page("A13")
def encoding_by_meta(kit):
    return _encoded(kit, lambda html, name: (f"<meta charset={name}>{html}".encode(name), "text/html"))


@page("A13")
def encoding_by_bom(kit):
    codec = kit.chance.choice(["utf-16", "utf-8-sig"])
    return _encoded(kit, lambda html, name: (html.encode(codec), f"text/html; charset={name}"))


@page("A13")
def lone_surrogate(kit):
    answer = kit.answer()
    source = f"document.title = '\\udc00'; console.log('\\ud800'); {kit.put(kit.hidden(answer))} + '\\ud83d 😀{kit.sentence()}'"
    return Case(kit.app(source), [f"{answer}\ufffd 😀"])


@page("A15")
def pdf_with_no_extension(kit):
    a, b = kit.answer(), kit.answer()
    content_type = kit.chance.choice(["application/pdf", "application/octet-stream"])
    return Case(kit.add("", pdf(f"{a} {kit.sentence(5)}", b), content_type=content_type), [a, b], **_NO_SCRIPT)


@page("A15")
def pdf_behind_a_cookie(kit):
    answer = kit.answer()

    def gate(visit):
        if "pass=1" in visit.headers.get("Cookie", ""):
            visit.send(pdf(answer), content_type="application/pdf")
        else:
            visit.send("No", 403)

    last = kit.add("paper", gate)
    url = kit.add("", f"<script>document.cookie = 'pass=1; path={kit.folder}'; location = 'paper'</script>")
    return Case(url, [answer], final_url=last)


@page("A15")
def attachment(kit):
    answer = kit.answer()
    headers = {"Content-Disposition": 'attachment; filename="../../a/b.csv"'}
    return Case(kit.add("", f"id,code\n1,{answer}\n", content_type="text/csv", headers=headers), [answer], **_NO_SCRIPT)


@page("A13")
def undeclared_utf8(kit):
    words = f"café naïve € {kit.answer()}"
    return Case(kit.add("", f"<p>{words}</p>{kit.prose()}", content_type="text/html"), [words], **_NO_SCRIPT)
