"""Markup as real sites write it, and the words that a person reads in it."""

import pytest

from tests.harness import PAGE, codes
from tests.site.files import pdf

READER_ONLY = "position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)"
ICON = "<svg width=9 height=9 {}</svg>"
HEAD = "<table><tr><th>Plan<th>Free<th>Pro"

READINGS = {
    "prose that keeps its spaces": (
        "<h2 style='white-space:pre-wrap'>Tea</h2><p style='white-space: pre-wrap'>One\n<b>two</b></p>",
        "## Tea\n\nOne  \n**two**",
    ),
    "code by its style": ("<div style='white-space:pre'>if x:\n  y()</div>", "```\nif x:\n  y()\n```"),
    "a picture with no colour": ("<img alt=Kettle src=//localhost/k.png style=color:transparent>", "![Kettle]("),
    "forms": ("<form>Total 4</form><fieldset><legend>12</legend>3 items</fieldset>", "Total 4\n\n12\n\n3 items"),
    "a flex row": ("<div style='display:flex;gap:8px'><span>Qty 2</span><span>15.00</span></div>", "Qty 2 15.00"),
    "margins": ("<style>.n{margin:9px}</style><span class=n>1,204</span><span class=n>17</span>", "1,204 17"),
    "a price in pieces": ("<p style=display:flex><span>$</span><span>1,299</span><span>.99</span>", "$1,299.99"),
    "letters in boxes": ("<p>" + "".join(f"<span style=display:inline-block>{it}</span>" for it in "Tea"), "Tea"),
    "a large first letter": ("<p><span class=cap style=float:left>T</span>he start", "The start"),
    "an editor's runs": (
        "<p><span class=c1>$1,2</span><span class=c2>50 by Pay</span><span class=c3>Pal",
        "$1,250 by PayPal",
    ),
    "a highlight": ("<p>un<span style='padding:0 4px'>believ</span>able", "unbelievable"),
    "boxes that touch": ("<div style=display:flex><span>Qty 3</span><span>5 left</span></div>", "Qty 3 5 left"),
    "indented lines": ("<p style=white-space:pre-wrap>a:\n  b: 1</p>", "```\na:\n  b: 1\n```"),
    "icons that are no answer": (
        f"{HEAD}<tr><td>SSO<td><i class=fa-x-twitter></i><td><i class=fa-check></i><i class=fa-times></i></table>",
        "| SSO |  |  |",
    ),
    "an old price": ("<span class=line-through>$50</span> $30", "~~$50~~ $30"),
    "a title row": ("<table><tr><th colspan=2>France<tr><th>Capital<td>Paris</table>", "| Capital | Paris |"),
    "a short header": ("<table><tr><th>A<tr><td>1<td>2</table>", "| A |  |\n| --- | --- |\n| 1 | 2 |"),
    "an unseen cell": (f"{HEAD}<tr><td>Seats<td style=opacity:0>-<td>5</table>", "| Seats |  | 5 |"),
    "labelled ticks": (
        f"{HEAD}<tr><td>SSO<td>{ICON.format('aria-label=No>')}<td>{ICON.format('><title>Yes</title>')}</table>",
        "| SSO | No | Yes |",
    ),
    "bare ticks": (f"{HEAD}<tr><td>SSO<td><i class='fa fa-times'></i><td><i class=bi-check></i></table>", "| ✗ | ✓ |"),
    "a tick for screen readers": (
        f"{HEAD}<tr><td>SSO<td><td>{ICON.format('>')}<span style='{READER_ONLY}'>Yes</span></table>",
        "| SSO |  | Yes |",
    ),
    "stars": (f"<p>Rated <span role=img aria-label='4 of 5'>{ICON.format('>')}</span> by 12", "Rated 4 of 5 by 12"),
    "a scrambled address": ("<p>npm i <a data-cfemail=423027232136027a6c706c72>[email protected]</a>", "i react@8.2.0"),
    "KaTeX": (
        f"<span class=katex><span style='{READER_ONLY}'><math><semantics><mi>E</mi><annotation "
        "encoding=application/x-tex>E=mc^2</annotation></semantics></math></span><span class=katex-html>E</span></span>.",
        "`E=mc^2`.",
    ),
    "MathJax 2": ("<p>So <script type=math/tex>a^2</script> holds", "So `a^2` holds"),
    "MathML": ("<math><mfrac><mn>1</mn><mrow><mi>a</mi><mo>+</mo><mn>2</mn></mrow></mfrac></math>", "1/(a+2)"),
    "exponents": ("<p>10<sup>−3</sup> 2<sup>n+1</sup> 1010<sub>2</sub> H<sub>2</sub>O", "10^−3 2^(n+1) 1010_2 H2O"),
    "a countdown": ("<ol reversed><li>Silver<li>Gold</ol>", "- (2) Silver\n- (1) Gold"),
    "clauses": ("<ol type=I start=4><li>Term</ol>", "- (IV) Term"),
    "folded answers": (
        "<details><summary>Q</summary><div style=display:none;height:0>One</div></details><div class=faq-answer hidden>Two</div>"
        "<div class=accordion-error hidden>Payment failed</div><p>Three",
        "One\n\nTwo\n\nThree",
    ),
    "entrances": (
        "<div style=height:900px></div><div data-w-id=1 style=opacity:0><p>One</div>"
        "<div style='opacity:0;transform:translateY(9px)'>Two</div>",
        "One\n\nTwo",
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_both_paths_read_what_a_person_does(client, server, render, name):
    markup, words = READINGS[name]
    assert words in client.fetch(server.add("/", PAGE + markup), render=render, want="content").content


def test_a_page_that_runs_from_right_to_left_is_read_to_its_end(client, server):
    url = server.add("/", f"<html dir=rtl>{PAGE}<table style=width:4000px><tr><th>A<th>B<tr><td>1<td>2</table>")
    assert "| A | B |\n| --- | --- |\n| 1 | 2 |" in client.fetch(url, render="always", want="content").content


def test_an_empty_script_in_xhtml_ends_where_it_stands(client, server):
    url = server.add("/", "<html><script src='a.js'/><p>After</p></html>", content_type="application/xhtml+xml")
    assert "After" in client.fetch(url, render="none").content


@pytest.mark.parametrize(
    ("markup", "escalates"),
    [
        ("<table><thead><tr><th>Name</thead><tbody>\n</tbody></table>", True),
        ("<div><p>Loading...</p></div>", True),
        ("<h2 class=skeleton></h2>", True),
        ("<ul><li>Running late again…</ul><p><span class=sr-only>Loading...</span>", False),
        ("<h2 id=loading-data>Loading data</h2><p>Use a reader.", False),
    ],
)
@pytest.mark.parametrize("sentences", [20, 200])
def test_a_plain_sign_counts_on_a_page_of_any_length(client, server, markup, escalates, sentences):
    scripts = "".join(
        f"<script src={server.add(f'/{n}.js', '', content_type='text/javascript')}></script>" for n in range(4)
    )
    url = server.add("/", f"<main><p>{'The committee met on Tuesday. ' * sentences}</p>{markup}</main>{scripts}")
    assert ("empty_html_shell" in codes(client.fetch(url, render="none"))) == escalates


def test_a_heading_and_a_status_dot_are_no_loading_signs(client, server):
    dot = "<span class=animate-pulse style='display:inline-block;width:8px;height:8px'></span>"
    url = server.add("/", f"{PAGE}<h2 id=loading-data>Reading</h2><p>{dot} All is well")
    assert not codes(client.fetch(url, render="always", want="content"))


def test_a_pdf_keeps_its_columns_and_its_own_hyphens_and_names_its_scans(client, server):
    table = [(40, 700, "Item"), (200, 700, "Debit"), (400, 700, "Credit"), (40, 680, "Pay"), (400, 680, "900")]
    prose = [(40, 700, "an exam-"), (40, 688, "ple of --dry-"), (40, 676, "run for a non-"), (40, 664, "EU firm")]
    result = client.fetch(server.add("/", pdf(table, prose, None), content_type="application/pdf"))
    head, row = (next(line for line in result.content.splitlines() if word in line) for word in ("Credit", "900"))
    assert head.index("Credit") == row.index("900")
    assert "an example of --dry-run for a non-EU firm" in result.content and codes(result) == {"content_partial"}


FOOTER = "<footer>" + "<a href=/x>Some link in the footer</a> " * 80 + "</footer>"


@pytest.mark.parametrize(
    "form",
    [
        "<h1>Sign in</h1><input autocomplete=username><button>Next</button>",
        "<h1>Log in to Acme</h1><a href=/g>Continue with SSO</a>",
        f"<h1>Willkommen</h1><input type=password>{FOOTER}",
    ],
)
def test_being_sent_to_any_kind_of_sign_in_page_is_said(client, server, form):
    login = server.add("/login", form)
    assert "login_required" in codes(client.fetch(server.add("/", lambda visit: visit.redirect(login))))
    assert "login_required" not in codes(client.fetch(login))


@pytest.mark.parametrize(
    ("markup", "kind"),
    [
        (f"<main><h1>Sind Sie ein Mensch?</h1><div class=g-recaptcha></div></main>{FOOTER}", "bot_wall_detected"),
        ("<form action=/errors/validateCaptcha><button>Continue shopping</button></form>", "bot_wall_detected"),
        ("<h1>It has shipped</h1><iframe src=/recaptcha/api2/anchor?size=invisible></iframe>", None),
    ],
)
def test_a_wall_may_have_a_footer_and_a_page_may_have_a_badge(client, server, markup, kind):
    assert client.fetch(server.add("/", markup), render="none").page_kind == kind
