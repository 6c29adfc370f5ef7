"""A2, A3 and A14: pages that are done but never quiet, that move on, or that interrupt."""

from tests.site.cases import Case, page
from tests.site.server import Visit


def _finished(kit, background, extra="", prompt_ms=1000, **expected):
    answer = kit.answer()
    url = kit.app(f"{kit.show(kit.report(answer) + extra)}; {background}")
    return Case(url, [answer], prompt_ms=prompt_ms, **expected)


@page("A2")
def long_poll(kit):
    kit.add("longpoll", Visit.hang)
    return _finished(kit, "fetch('longpoll')", warnings={"pending_xhr_at_capture"})


@page("A2")
def unnamed_long_poll(kit):
    kit.add("next", Visit.hang)
    return _finished(kit, "fetch('next')", prompt_ms=2500, warnings={"pending_xhr_at_capture"})


@page("A2")
def open_event_stream(kit):
    def beats(visit):
        visit.start_stream("text/event-stream")
        while True:
            visit.chunk("data: beat\n\n")
            visit.sleep(200)

    kit.add("events", beats)
    return _finished(kit, "new EventSource('events')", warnings={"pending_xhr_at_capture"})


@page("A2")
def chatty_websocket(kit):
    def ticks(visit):
        visit.accept_websocket()
        for number in range(10_000):
            visit.send_frame(str(number))
            visit.sleep(100)

    address = kit.add("socket", ticks).replace("http", "ws")
    return _finished(kit, f"new WebSocket('{address}').onmessage = e => n.textContent = e.data", "<b id=n>0</b>")


@page("A2")
def heartbeat(kit):
    kit.add("alive", {"ok": True})
    return _finished(kit, f"setInterval(() => fetch('alive?t=' + Date.now()), {kit.delay(150, 400)})")


@page("A2")
def chained_heartbeat(kit):
    kit.add("alive", {"ok": True})
    return _finished(kit, "(function beat() { fetch('alive'); setTimeout(beat, 300) })()")


@page("A2")
def clock(kit):
    tick = "() => c.textContent = new Date().toISOString()"
    return _finished(kit, f"setInterval({tick}, {kit.chance.choice([30, 250, 1000])})", "<p id=c>00:00</p>")


@page("A2")
def animation(kit):
    loop = "(function draw(t) { dot.style.translate = (t % 200) + 'px'; requestAnimationFrame(draw) })(0)"
    marquee = "<style>@keyframes m{to{opacity:.5}}</style><div id=dot style='animation:m 1s infinite'>●</div>"
    return _finished(kit, loop, marquee)


@page("A2")
def stalled_image(kit):
    kit.add("never.png", Visit.hang)
    return _finished(kit, "", "<img src=never.png alt=''>", prompt_ms=1500)


@page("A2")
def distant_timers(kit):
    return _finished(kit, "setTimeout(() => navigator.sendBeacon('beacon'), 5000); setTimeout(() => {}, 600000)")


@page("A2")
def rotating_banner(kit):
    turn = "let i = 0; setInterval(() => b.textContent = ['red', 'tan', 'sky'][++i % 3], 300)"
    return _finished(kit, turn, "<p id=b>red</p>")


def _last_page(kit, status=200):
    answer = kit.answer()
    return answer, kit.add("last", kit.frame(kit.report(answer) + kit.prose()), status=status)


@page("A3")
def meta_refresh(kit):
    (answer, last), first, seconds = _last_page(kit), kit.answer(), kit.chance.choice([0, 1])
    url = kit.add("", kit.frame(kit.report(first), f"<meta http-equiv=refresh content='{seconds}; url=last'>"))
    return Case(url, [answer], [first], own_ms=seconds * 1000, final_url=last)


@page("A3")
def refresh_header(kit):
    answer, last = _last_page(kit)
    return Case(kit.add("", kit.frame(kit.prose()), headers={"Refresh": "0; url=last"}), [answer], final_url=last)


@page("A3")
def script_redirect(kit):
    answer, last = _last_page(kit)
    return Case(kit.add("", "<script>location.replace('last')</script>"), [answer], final_url=last)


@page("A3")
def late_redirect_from_an_article(kit):
    (answer, last), first, delay = _last_page(kit, 410), kit.answer(), kit.delay(200, 900)
    script = f"<script>setTimeout(() => location.href = 'last', {delay})</script>"
    url = kit.add("", kit.frame(kit.report(first) + kit.prose()) + script)
    return Case(url, [answer], [first], own_ms=delay, status=410, final_url=last)


@page("A3")
def across_sites_into_an_app(kit):
    answer, delay = kit.answer(), kit.delay()
    kit.app(f"setTimeout(() => {kit.show(kit.report(answer))}, {delay})", name="app")
    kit.add("hop", f"<form action={kit.cross_site}form method=post></form><script>document.forms[0].submit()</script>")
    kit.add("form", lambda visit: visit.redirect("app", 303))
    url = kit.add("", "<script>location = 'hop'</script>")
    return Case(url, [answer], own_ms=delay, final_url=kit.cross_site + "app")


@page("A3")
def client_side_route(kit):
    answer = kit.answer()
    url = kit.app(f"history.replaceState(0, '', 'inbox#new'); {kit.show(kit.report(answer))}")
    return Case(url, [answer], final_url=kit.url + "inbox#new")


@page("A14")
def alert_on_load(kit):
    answer = kit.answer()
    url = kit.app(f"alert('Welcome'); confirm('Sure?'); {kit.show(kit.report(answer))}")
    return Case(url, [answer], warnings={"dialog_dismissed"}, prompt_ms=1000)


@page("A14")
def basic_auth(kit):
    answer = kit.answer()
    url = kit.add("", f"<p>{answer} {kit.sentence()}</p>", status=401, headers={"WWW-Authenticate": "Basic realm=x"})
    return Case(url, [answer], browser=False, status=401, warnings={"authentication_required"})


@page("A14")
def script_leads_to_basic_auth(kit):
    answer = kit.answer()
    last = kit.add("in", f"<p>{answer} {kit.sentence()}</p>", status=401, headers={"WWW-Authenticate": "Basic realm=x"})
    url = kit.add("", "<script>location = 'in'</script>")
    return Case(url, [answer], status=401, final_url=last, warnings={"authentication_required"}, prompt_ms=1000)


@page("A3")
def slow_refresh_from_an_article(kit):
    (answer, last), first = _last_page(kit), kit.answer()
    url = kit.add("", kit.frame(kit.report(first) + kit.prose(), "<meta http-equiv=refresh content='3; url=last'>"))
    return Case(url, [answer], [first], own_ms=3000, final_url=last)


@page("A3")
def redirect_on_scroll(kit):
    answer, last = _last_page(kit)
    source = "addEventListener('scroll', () => location = 'last')"
    return Case(
        kit.app(source, inside="", before=kit.prose() + "<div style='height:5000px'></div>"), [answer], final_url=last
    )


@page("A2")
def event_stream_as_the_page(kit):
    answer = kit.answer()

    def events(visit):
        visit.start_stream("text/event-stream")
        visit.chunk(f"data: {answer}\n\n")
        visit.hang()

    return Case(kit.add("", events), [answer], browser=False, warnings={"content_partial"})


@page("A14")
def alerts_without_end(kit):
    answer = kit.answer()
    return Case(
        kit.app(f"{kit.show(kit.report(answer))}; for (;;) alert(1)"),
        [answer],
        warnings={"dialog_dismissed"},
        prompt_ms=1500,
    )
