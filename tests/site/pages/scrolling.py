"""A7: content that waits for a scroll."""

from tests.site.cases import Case, page

_TALL = "<div style='height:2500px'></div>"


@page("A7")
def sections_by_observer(kit):
    answers, delay = [kit.answer() for _ in range(3)], kit.delay(30, 120)
    for number, answer in enumerate(answers):
        kit.add(f"s{number}", kit.report(answer), delay_ms=delay)
    sections = "".join(f"{_TALL}<section data-part=s{n} style='min-height:50px'></section>" for n in range(3))
    source = """const io = new IntersectionObserver(all => all.filter(e => e.isIntersecting).forEach(async ({target}) => {
        io.unobserve(target); target.innerHTML = await (await fetch(target.dataset.part)).text() }));
        document.querySelectorAll('section').forEach(s => io.observe(s))"""
    return Case(kit.app(source, inside=kit.prose() + sections), answers, own_ms=3 * delay)


@page("A7")
def section_by_debounced_scroll_handler(kit):
    answer = kit.answer()
    source = f"""let t; addEventListener('scroll', () => {{ clearTimeout(t); t = setTimeout(() => {{
        const box = {kit.slot}.getBoundingClientRect();
        if (box.top < innerHeight && box.bottom > -1) {kit.show(kit.report(answer))} }}, 100) }});
        {kit.slot}.insertAdjacentHTML('afterend', "{_TALL}")"""
    return Case(kit.app(source, inside="", before=kit.prose() + _TALL), [answer], own_ms=100)


@page("A7")
def section_by_a_loop_that_watches_the_scroll(kit):
    answer, period = kit.answer(), kit.delay(150, 300)
    source = f"""let moved; addEventListener('scroll', () => moved = true);
        setInterval(() => {{ if (!moved) return; moved = false; const box = {kit.slot}.getBoundingClientRect();
        if (box.top < innerHeight && box.bottom > -1) {kit.show(kit.report(answer))} }}, {period});
        {kit.slot}.insertAdjacentHTML('afterend', "{_TALL}")"""
    return Case(kit.app(source, inside="", before=kit.prose() + _TALL), [answer], own_ms=period)


@page("A7")
def lazy_frame_and_image(kit):
    answer, alt = kit.answer(), kit.answer()
    kit.add("inner", kit.report(answer))
    kit.add("p.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>", content_type="image/svg+xml")
    parts = (
        f"{_TALL * 4}<iframe loading=lazy src=inner></iframe>{_TALL}<img width=200 height=200 alt={alt} data-x=p.svg>"
    )
    source = """new IntersectionObserver(([e]) => e.isIntersecting && (e.target.src = e.target.dataset.x))
        .observe(document.querySelector('img'))"""
    return Case(kit.app(source, inside=kit.prose() + parts), [answer, f"![{alt}]({kit.url}p.svg)"])


@page("A7")
def revealed_on_scroll(kit):
    answer = kit.answer()
    style = "<style>.fade{opacity:0;transition:opacity .8s}.fade.in{opacity:1}</style>"
    source = f"""{kit.show(f"{style}{kit.prose()}{_TALL}<div class=fade>{kit.report(answer)}</div>")};
        new IntersectionObserver(([e]) => e.target.classList.toggle('in', e.isIntersecting))
        .observe(document.querySelector('.fade'))"""
    return Case(kit.app(source), [answer])


def _feed(kit, pages, trigger):
    answers, delay = [kit.answer() for _ in range(4)], kit.delay(20, 60)

    def more(visit):
        number = int(visit.query["page"])
        post = f"<article style='height:900px'>{answers[number] if number < 4 else ''} {kit.sentence(20)}</article>"
        visit.send(post if number < pages else "", delay_ms=delay)

    kit.add("more", more)
    source = f"""let n = 0, busy; async function more() {{ if (busy) return; busy = true;
        const html = await (await fetch('more?page=' + n++)).text();
        {kit.slot}.insertAdjacentHTML('beforeend', html); busy = !html }} more(); {trigger}"""
    return kit.app(source, inside=""), answers, 4 * delay


_BY_SCROLL = "onscroll = () => innerHeight + scrollY > document.body.scrollHeight - 200 && more()"
_BY_SENTINEL = """const end = document.body.appendChild(document.createElement('div')); end.style.height = '1px';
    new IntersectionObserver(([e]) => e.isIntersecting && more()).observe(end)"""


@page("A7")
def feed_that_ends(kit):
    url, answers, own_ms = _feed(kit, 4, kit.chance.choice([_BY_SCROLL, _BY_SENTINEL]))
    return Case(url, answers, own_ms=own_ms)


@page("A7")
def endless_feed_by_scroll(kit):
    url, answers, own_ms = _feed(kit, 10**9, _BY_SCROLL)
    return Case(url, answers, own_ms=own_ms, warnings={"content_partial"})


@page("A7")
def endless_feed_by_sentinel(kit):
    url, answers, own_ms = _feed(kit, 10**9, _BY_SENTINEL)
    return Case(url, answers, own_ms=own_ms, warnings={"content_partial"})


@page("A7")
def recycling_list(kit):
    word = kit.answer()
    panel = (
        "<div id=v style='height:400px;overflow:auto'><div id=r style='height:300000px;position:relative'></div></div>"
    )
    source = f"""{kit.show(panel)}; (v.onscroll = () => {{ const first = Math.floor(v.scrollTop / 30);
        r.innerHTML = Array.from({{length: 15}}, (_, i) => first + i).map(i =>
        `<div style="position:absolute;top:${{i * 30}}px">Row ${{i}} of {word}.</div>`).join('') }})()"""
    return Case(kit.app(source), [f"Row 0 of {word}", f"Row 14 of {word}"], warnings={"content_partial"})


@page("A7")
def feed_that_repeats_itself(kit):
    """Each page comes by the same timer, or from the same URL, as a heartbeat's would."""
    answer, delay = kit.answer(), kit.delay(60, 150)
    kit.add("more", delay_ms=delay)
    later = kit.chance.choice([f"setTimeout(add, {delay})", "fetch('more').then(add)"])
    source = f"""let n = 0; function add() {{ if (n++ < 7) {kit.slot}.insertAdjacentHTML('beforeend',
        `<p style="height:1200px">{kit.sentence()} ${{n == 7 ? {kit.hidden(answer)} : ''}}</p>`) }} add();
        onscroll = () => innerHeight + scrollY > document.body.scrollHeight - 200 && {later}"""
    return Case(kit.app(source, inside=""), [answer], own_ms=7 * delay)
