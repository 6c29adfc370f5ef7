"""A1: the content comes later."""

import uuid

from tests.site.cases import Case, page


@page("A1")
def timer(kit):
    answer, delay = kit.answer(), kit.delay(100, 900)
    return Case(kit.app(f"setTimeout(() => {kit.show(kit.report(answer))}, {delay})"), [answer], own_ms=delay)


@page("A1")
def long_timer(kit):
    answer, delay = kit.answer(), kit.delay(2300, 2800)
    return Case(kit.app(f"setTimeout(() => {kit.show(kit.report(answer))}, {delay})"), [answer], own_ms=delay)


@page("A1")
def awaited_sleeps(kit):
    answer, delay = kit.answer(), kit.delay(80, 160)
    sleeps = f"for (let i = 0; i < 6; i++) await new Promise(r => setTimeout(r, {delay}))"
    return Case(kit.app(f"(async () => {{ {sleeps}; {kit.show(kit.report(answer))} }})()"), [answer], own_ms=6 * delay)


@page("A1")
def one_request(kit):
    answer, delay = kit.answer(), kit.delay()
    kit.add("data", {"html": kit.report(answer)}, delay_ms=delay)
    return Case(kit.app(f"fetch('data').then(r => r.json()).then(d => {kit.put('d.html')})"), [answer], own_ms=delay)


@page("A1")
def xhr(kit):
    answer, delay = kit.answer(), kit.delay()
    kit.add("data", kit.report(answer), delay_ms=delay)
    source = f"const x = new XMLHttpRequest; x.onload = () => {kit.put('x.response')}; x.open('GET', 'data'); x.send()"
    return Case(kit.app(source), [answer], own_ms=delay)


@page("A1")
def chained_requests(kit):
    answer, delays, gap = kit.answer(), [kit.delay(40, 200) for _ in range(3)], kit.delay(550, 700)
    kit.add("a", {"next": "b"}, delay_ms=delays[0])
    kit.add("b", {"next": "c"}, delay_ms=delays[1])
    kit.add("c", {"html": kit.report(answer)}, delay_ms=delays[2])
    source = f"""(async () => {{ const get = async u => (await fetch(u)).json();
        const b = await get((await get('a')).next); await new Promise(r => setTimeout(r, {gap}));
        {kit.put("(await get(b.next)).html")} }})()"""
    return Case(kit.app(source), [answer], own_ms=sum(delays) + gap)


@page("A1")
def slow_api(kit):
    answer, delay = kit.answer(), kit.delay(2400, 3000)
    kit.add("data", kit.report(answer), delay_ms=delay)
    return Case(kit.app(f"fetch('data').then(r => r.text()).then(t => {kit.put('t')})"), [answer], own_ms=delay)


@page("A1")
def second_request_under_content(kit):
    first, second, delays = kit.answer(), kit.answer(), (kit.delay(), kit.delay(300, 900))
    kit.add("one", kit.report(first), delay_ms=delays[0])
    kit.add("two", f"<p>{second}</p>", delay_ms=delays[1])
    source = f"""(async () => {{ const get = async u => (await fetch(u)).text(); {kit.put("await get('one')")};
        {kit.slot}.insertAdjacentHTML('beforeend', await get('two')) }})()"""
    return Case(kit.app(source), [first, second], own_ms=sum(delays))


def _job(kit, answer, rounds, waiting):
    seen = {}

    def status(visit):
        seen[visit.query["job"]] = count = seen.get(visit.query["job"], 0) + 1
        visit.send({"html": kit.report(answer)} if count > rounds else waiting)

    kit.add("status", status)
    return "const job = 'status?job=' + crypto.randomUUID();"


@page("A1")
def status_polls(kit):
    answer, period = kit.answer(), kit.delay(550, 700)
    source = f"""{_job(kit, answer, 4, {"state": "queued"})} (function poll() {{
        fetch(job).then(r => r.json()).then(d => d.html ? {kit.put("d.html")} : setTimeout(poll, {period})) }})()"""
    return Case(kit.app(source), [answer], own_ms=4 * period)


@page("A1")
def interval_polls_under_an_article(kit):
    answer, period = kit.answer(), kit.delay(200, 300)
    source = f"""{_job(kit, answer, 3, {"ready": False})} const t = setInterval(async () => {{
        const d = await (await fetch(job)).json(); if (d.html) {{ clearInterval(t); {kit.put("d.html")} }} }}, {period})"""
    return Case(kit.app(source, inside="<p>Ag lódáil…</p>", before=kit.prose()), [answer], own_ms=4 * period)


@page("A1")
def lazy_modules(kit):
    answer, delays = kit.answer(), (kit.delay(40, 250), kit.delay(40, 250))
    ballast = "\n".join(f"export function f{n}(a) {{ return a + {n} }}" for n in range(3000))
    kit.script("view.js", f"{ballast}\nexport default {kit.hidden(kit.report(answer))}", delay_ms=delays[1])
    kit.script("route.js", f"import('./view.js').then(m => {kit.put('m.default')})", delay_ms=delays[0])
    return Case(kit.app("import('./route.js')"), [answer], own_ms=sum(delays))


@page("A1")
def worker(kit):
    answer, delay = kit.answer(), kit.delay(200, 800)
    kit.script("w.js", f"onmessage = () => setTimeout(() => postMessage({kit.hidden(kit.report(answer))}), {delay})")
    source = f"const w = new Worker('w.js'); w.onmessage = e => {kit.put('e.data')}; w.postMessage(1)"
    return Case(kit.app(source), [answer], own_ms=delay)


@page("A1")
def worker_that_fetches_under_an_article(kit):
    answer, delay = kit.answer(), kit.delay(300, 700)
    kit.add("data", kit.report(answer), delay_ms=delay)
    kit.script("w.js", "fetch('data').then(r => r.text()).then(postMessage)")
    source = f"new Worker('w.js').onmessage = e => {kit.put('e.data')}"
    return Case(kit.app(source, inside="", before=kit.prose()), [answer], own_ms=delay)


@page("A1")
def indexed_db(kit):
    answer = kit.answer()
    source = f"""const o = indexedDB.open('db{uuid.UUID(int=kit.chance.getrandbits(128)).hex}');
        o.onupgradeneeded = () => o.result.createObjectStore('s').put({kit.hidden(kit.report(answer))}, 'k');
        o.onsuccess = () => o.result.transaction('s').objectStore('s').get('k').onsuccess =
            e => {kit.put("e.target.result")}"""
    return Case(kit.app(source, inside="", before=kit.prose(2)), [answer])


@page("A1")
def server_sent_event(kit):
    answer, delay = kit.answer(), kit.delay(200, 900)

    def events(visit):
        visit.start_stream("text/event-stream")
        visit.chunk(": open\n\n")
        visit.sleep(delay)
        visit.chunk(f"data: {kit.report(answer)}\n\n")
        visit.hang()

    kit.add("events", events)
    return Case(kit.app(f"new EventSource('events').onmessage = e => {kit.put('e.data')}"), [answer], own_ms=delay)


@page("A1")
def websocket_with_a_greeting(kit):
    answer, delay = kit.answer(), kit.delay(200, 900)

    def socket(visit):
        visit.accept_websocket()
        visit.send_frame("hello")
        visit.receive_frame()
        visit.sleep(delay)
        visit.send_frame(kit.report(answer))
        visit.hang()

    address = kit.add("socket", socket).replace("http", "ws")
    source = f"""const s = new WebSocket('{address}');
        s.onmessage = e => e.data == 'hello' ? s.send('subscribe') : {kit.put("e.data")}"""
    return Case(kit.app(source), [answer], own_ms=delay)


@page("A1")
def dashboard_with_a_status_icon(kit):
    first, second, delay = kit.answer(), kit.answer(), kit.delay(700, 1200)

    def socket(visit):
        visit.accept_websocket()
        visit.send_frame(f"<svg aria-label=Running... width=20 height=20></svg>{kit.report(first)}")
        visit.sleep(delay)
        visit.send_frame(kit.report(first) + kit.report(second))
        visit.hang()

    address = kit.add("socket", socket).replace("http", "ws")
    return Case(
        kit.app(f"new WebSocket('{address}').onmessage = e => {kit.put('e.data')}"), [first, second], own_ms=delay
    )


@page("A1")
def streamed_rows(kit):
    answers, gap = [kit.answer() for _ in range(5)], kit.delay(40, 70)

    def rows(visit):
        visit.start_stream("text/plain")
        for answer in answers:
            visit.sleep(gap)
            visit.chunk(f"<p>{answer} {kit.sentence()}</p>")
        visit.chunk("")

    kit.add("rows", rows)
    source = f"""(async () => {{ let all = '';
        for await (const part of (await fetch('rows')).body.pipeThrough(new TextDecoderStream)) {kit.put("all += part")}
        }})()"""
    return Case(kit.app(source), answers, own_ms=5 * gap)


@page("A1")
def rows_by_interval(kit):
    answers, period = [kit.answer() for _ in range(6)], kit.delay(60, 140)
    rows = kit.hidden("|".join(f"<p>{answer} {kit.sentence()}</p>" for answer in answers))
    source = f"""const rows = {rows}.split('|'); let n = 0;
        setInterval(() => {{ if (n < 6) {kit.put("rows.slice(0, ++n).join('')")} }}, {period})"""
    return Case(kit.app(source), answers, own_ms=6 * period)


@page("A1")
def sliced_rendering(kit):
    answer = kit.answer()
    source = f"""const c = new MessageChannel; let left = 40; c.port1.onmessage = () => {{
        for (const end = performance.now() + 4; performance.now() < end;);
        left-- ? c.port2.postMessage(0) : {kit.show(kit.report(answer))} }}; c.port2.postMessage(0)"""
    return Case(kit.app(source, inside="", before=kit.prose(2)), [answer], own_ms=164)


@page("A1")
def on_load_behind_a_slow_image(kit):
    answer, delay = kit.answer(), kit.delay(300, 700)
    kit.add("a.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>", content_type="image/svg+xml", delay_ms=delay)
    source = f"addEventListener('load', () => {kit.show(kit.report(answer))})"
    return Case(kit.app(source, inside="", before=kit.prose(2) + "<img src=a.svg alt=''>"), [answer], own_ms=delay)


@page("A1")
def strict_csp(kit):
    answer, delay = kit.answer(), kit.delay()
    kit.script("a.js", f"setTimeout(() => {kit.slot}.textContent = {kit.hidden(answer + kit.sentence())}, {delay})")
    policy = {"Content-Security-Policy": "default-src 'none'; script-src 'self'; require-trusted-types-for 'script'"}
    markup = kit.frame(f"<div id={kit.slot}></div>") + "<script src=a.js></script>"
    return Case(kit.add("", markup, headers=policy), [answer], own_ms=delay)


@page("A1")
def counting_up(kit):
    total = kit.chance.randint(50_000, 90_000)
    source = f"""const t0 = performance.now(); (function step() {{ const p = Math.min(1, (performance.now() - t0) / 600);
        {kit.put(f"'Visitors: ' + Math.round(p * ({total - 7} + 7))")}; if (p < 1) requestAnimationFrame(step) }})()"""
    return Case(kit.app(source, inside="", before=kit.prose(2)), [f"Visitors: {total}"], own_ms=600)
