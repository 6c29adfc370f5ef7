"""A4 to A6: which pages need the browser, which do not, and which are walls."""

import json

from tests.site.cases import Case, page

ANALYTICS = """<script async src='/gtag/js?id=G-1'></script><script src=/analytics.js></script>
<script>window.dataLayer = window.dataLayer || []; function gtag() { dataLayer.push(arguments) } gtag('js', new Date)
</script><script>var _paq = window._paq || []; _paq.push(['trackPageView']); (function () {
var s = document.createElement('script'); s.src = '/matomo.js'; document.head.appendChild(s) })()</script>
<noscript><img src=/pixel width=1 height=1></noscript>"""


@page("A4")
def heavy_menu_around_an_empty_mount(kit):
    answer = kit.answer()
    menu = "".join(f"<li><a href=/m{n}>{kit.sentence(3)}</a>" for n in range(300))
    kit.script("bundle.js", kit.show(kit.report(answer)))
    markup = f"<title>Shop</title><nav><ul>{menu}</ul></nav><div id={kit.slot}></div><footer>{kit.prose(5)}</footer>"
    return Case(kit.add("", markup + "<script defer src=bundle.js></script>"), [answer])


@page("A4")
def unmarked_furniture(kit):
    answer = kit.answer()
    kit.script("bundle.js", kit.show(kit.report(answer)))
    markup = f"<div class=a>{kit.prose(2)}</div><div id={kit.slot}></div><div class=b>{kit.prose(2)}</div>"
    return Case(kit.add("", markup + "<script type=module src=bundle.js></script>"), [answer])


@page("A4")
def noscript_notice(kit):
    answer = kit.answer()
    notice = kit.chance.choice(["You need to enable JavaScript to run this app.", "Bitte aktivieren Sie JavaScript."])
    url = kit.app(kit.show(kit.report(answer)), inside=kit.prose(3), before=f"<noscript>{notice}</noscript>")
    return Case(url, [answer], [notice])


@page("A4")
def article_with_a_skeleton(kit):
    answer, delay = kit.answer(), kit.delay(2200, 2600)
    kit.add("reviews", kit.report(answer), delay_ms=delay)
    name = kit.chance.choice(["skeleton", "MuiSkeleton-root", "animate-pulse", "shimmer-line", "is-loading"])
    bars = f"<div class='{name}' style='height:16px;background:#ddd'></div>" * 3
    url = kit.app(f"fetch('reviews').then(r => r.text()).then(t => {kit.put('t')})", bars, before=kit.prose(14))
    return Case(url, [answer], own_ms=delay)


@page("A4")
def price_left_blank(kit):
    answer, delay = kit.answer(), kit.delay()
    kit.add("price", answer, delay_ms=delay)
    script = (
        "<script>fetch('price').then(r => r.text()).then(t => document.getElementById('p').textContent = t)</script>"
    )
    url = kit.add("", kit.frame(f"<h1>Kettle</h1>{kit.prose(14)}<p>Price: <span id=p>–</span></p>") + script)
    return Case(url, [answer], own_ms=delay)


@page("A4")
def streamed_swap(kit):
    answer, delay = kit.answer(), kit.delay()

    def stream(visit):
        visit.start_stream()
        visit.chunk(kit.frame(kit.prose() + "<!--$?--><template id='B:0'></template><p id=f>One second</p><!--/$-->"))
        visit.sleep(delay)
        visit.chunk(f"<div hidden id='S:0'>{kit.report(answer)}</div>")
        visit.chunk("<script>f.replaceWith(...document.getElementById('S:0').childNodes)</script>")
        visit.chunk("")

    return Case(kit.add("", stream), [answer], ["One second"], own_ms=delay)


@page("A4")
def only_a_frame(kit):
    answer = kit.answer()
    kit.add("inner", kit.report(answer))
    forms = ["<iframe src=inner style='width:100%;height:90vh'></iframe>", "<frameset><frame src=inner></frameset>"]
    return Case(kit.add("", "<title>Portal</title>" + kit.chance.choice(forms)), [answer])


@page("A4")
def template_syntax(kit):
    answer = kit.answer()
    kit.script("v.js", f"const p = document.querySelector('.t'); p.textContent = {kit.hidden(answer)}")
    markup = kit.frame(f"{kit.prose()}<p class=t>{{{{ order.code }}}}</p>") + "<script src=v.js></script>"
    return Case(kit.add("", markup), [answer], ["{{"])


@page("A4")
def app_served_as_404(kit):
    answer = kit.answer()
    return Case(kit.app(kit.show(kit.report(answer)), inside="", status=404), [answer], status=404)


@page("A5")
def short_static(kit):
    answer = kit.answer()
    return Case(kit.add("", f"<title>Status</title><p>{answer}</p>"), [answer], browser=False)


@page("A5")
def short_static_with_analytics(kit):
    answer = kit.answer()
    return Case(kit.add("", kit.frame(f"<h1>Hours</h1><p>{answer}</p>", ANALYTICS)), [answer], browser=False)


@page("A5")
def article_full_of_analytics(kit):
    answer = kit.answer()
    state = f"<script type=application/ld+json>{json.dumps({'body': kit.sentence(4000)})}</script>"
    markup = kit.frame(f"<article>{kit.report(answer)}{kit.prose(12)}</article>", ANALYTICS * 8 + state)
    return Case(kit.add("", markup), [answer], browser=False)


@page("A5")
def article_with_a_menu_script(kit):
    answer = kit.answer()
    script = (
        "<script>document.querySelector('a').addEventListener('click', e => e.target.classList.toggle('on'))</script>"
    )
    markup = kit.frame(kit.report(answer) + "<h2>Loading the kiln</h2>" + kit.prose(6)) + script
    return Case(kit.add("", markup), [answer], browser=False)


@page("A5")
def json_404(kit):
    answer = kit.answer()
    return Case(kit.add("", {"error": answer}, status=404), [answer], browser=False, status=404)


@page("A5")
def ordinary_404(kit):
    answer = kit.answer()
    markup = kit.frame(f"<h1>Not found</h1><p>{answer}</p>") + "<script src=/site.js></script>"
    return Case(kit.add("", markup, status=404), [answer], browser=False, status=404)


@page("A6")
def redirect_into_403(kit):
    answer = kit.answer()
    last = kit.add("no", f"<h1>Members only</h1><p>{answer} {kit.sentence()}</p>", status=403)
    return Case(kit.add("", lambda visit: visit.redirect("no")), [answer], browser=None, status=403, final_url=last)


@page("A6")
def self_clearing_403(kit):
    answer, delay = kit.answer(), kit.delay(300, 1200)
    clear = f"setTimeout(() => {{ document.cookie = 'cleared=1; path={kit.folder}'; location.reload() }}, {delay})"
    wall = f"<title>Just a moment...</title><h1>Checking your browser before you go on.</h1><script>{clear}</script>"

    def gate(visit):
        cleared = "cleared=1" in visit.headers.get("Cookie", "")
        visit.send(kit.frame(kit.report(answer)) if cleared else wall, 200 if cleared else 403)

    return Case(kit.add("", gate), [answer], ["Checking"], own_ms=delay)


@page("A6")
def browsers_only(kit):
    answer = kit.answer()

    def gate(visit):
        welcome = "Sec-Fetch-Mode" in visit.headers
        visit.send(kit.frame(kit.report(answer)) if welcome else "Forbidden", 200 if welcome else 403)

    return Case(kit.add("", gate), [answer])


@page("A6")
def article_about_captchas(kit):
    answer = kit.answer()
    quotes = (
        "<h1>Why sites say “Verify you are human”</h1><p>Cloudflare shows “Just a moment...” and “Checking your "
        "browser”, and Akamai says Access Denied.</p><pre>window._cf_chl_opt = {}; captcha-delivery.com</pre>"
    )
    markup = kit.frame(quotes + kit.report(answer) + kit.prose(kit.chance.choice([1, 8])))
    return Case(kit.add("", markup), [answer], browser=False)


@page("A6")
def contact_form_with_a_captcha(kit):
    answer = kit.answer()
    form = "<form><input name=email><div class=g-recaptcha data-sitekey=k></div><button>Send</button></form>"
    sensor = "<script type=text/plain src='/_Incapsula_Resource?SWJIYLWA=1'></script>"
    return Case(kit.add("", kit.frame(kit.report(answer) + form) + sensor), [answer], browser=None)


def _wall(name, markup, status, headers=(), kind="bot_wall_detected"):
    def maker(kit):
        return Case(kit.add("", markup, status=status, headers=headers), [], status=status, warnings={kind})

    maker.__name__ = name
    page("A6")(maker)


_wall("cloudflare", "<title>Einen Moment</title><p>Bitte</p>", 403, {"cf-mitigated": "challenge"})
_wall("cloudflare_200", "<title>x</title><div id=challenge-stage></div><script>window._cf_chl_opt = {}</script>", 200)
_wall(
    "akamai",
    "<title>Access Denied</title><h1>Access Denied</h1>You may not see this.<p>Reference&#32;&#35;18&#46;4f",
    403,
    kind="security_challenge_detected",
)
_wall("datadome", "<p>Please enable JS</p><script>var dd = {host: 'geo.captcha-delivery.com'}</script>", 403)
_wall("perimeterx", "<title>Shop</title><div id=px-captcha></div><p>Press &amp; Hold to go on.</p>", 200)
_wall("imperva", "<iframe src='/_Incapsula_Resource?CWUDNSAI=9'>Request unsuccessful.</iframe>", 200)
_wall("aws_waf", "<title></title><div id=challenge-container></div>", 202, {"x-amzn-waf-action": "challenge"})
_wall("unbranded", "<title>One more step</title><h1>Please verify you are a human</h1><div class=h-captcha></div>", 200)
_wall(
    "in_german",
    "<h1>Sind Sie ein Mensch?</h1><form><img src=i alt=''><input name=captcha><button>Los</button></form>",
    200,
)


@page("A6")
def one_line_about_captchas(kit):
    answer = kit.answer()
    return Case(
        kit.add("", f"<h1>{answer}</h1><p>A captcha asks you to verify you are human.</p>"), [answer], browser=False
    )


@page("A4")
def nothing_but_the_script_gives_it_away(kit):
    answer, delay = kit.answer(), kit.delay()
    kit.add("more", answer, delay_ms=delay)
    kit.script("site.js", "fetch('more').then(r => r.text()).then(t => document.querySelector('p').append(t))")
    return Case(kit.add("", kit.frame(kit.prose(12)) + "<script src=site.js></script>"), [answer], own_ms=delay)


@page("A5")
def script_that_only_measures(kit):
    answer = kit.answer()
    kit.script("site.js", "addEventListener('load', () => fetch('/hit', {method: 'POST'}))")
    return Case(
        kit.add("", kit.frame(kit.report(answer) + kit.prose(6)) + "<script src=site.js></script>"),
        [answer],
        browser=False,
    )
