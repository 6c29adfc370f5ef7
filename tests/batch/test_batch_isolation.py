"""Each URL of a batch gives what a lone fetch gives."""

import pytest

from tests.harness import PAGE, load

LEAVES = {
    "cookie": "const seen = document.cookie; document.cookie = 'a=1; max-age=999'",
    "localStorage": "const seen = localStorage.a; localStorage.a = 1",
    "sessionStorage": "const seen = sessionStorage.a; sessionStorage.a = 1",
    "name": "const seen = window.name; window.name = 'x'",
    "on leaving": "const seen = sessionStorage.a || localStorage.a || document.cookie; onpagehide = () => { sessionStorage.a = localStorage.a = 1; document.cookie = 'a=1' }",
    "IndexedDB": "const seen = (await indexedDB.databases()).length; await new Promise((done) => indexedDB.open('a').onsuccess = done)",
    "caches": "const seen = await caches.has('a'); await caches.open('a')",
    "service worker": "const seen = (await navigator.serviceWorker.getRegistrations()).length; await navigator.serviceWorker.register('/worker.js')",
    "another site's frame": "const seen = await new Promise((done) => { onmessage = ({data}) => done(data); document.body.append(Object.assign(document.createElement('iframe'), {src: location.origin.replace('127.0.0.1', 'localhost') + '/frame'})) })",
    "a cached reply": "document.cookie = 'who=' + location.search; const seen = !(await (await fetch('/cached')).text()).endsWith(location.search)",
    "a late beacon": "const seen = await (await fetch('/cookies')).text(); navigator.sendBeacon('/late')",
}


def app(script):
    return f"<div id=root></div><script type=module>{script}; root.textContent = `This page found ${{seen ? 'traces' : 'nothing'}} of an earlier one.`; console.log(location.search)</script>"


@pytest.mark.parametrize("script", LEAVES.values(), ids=LEAVES)
def test_a_page_finds_nothing_of_the_one_before(client, server, tmp_path, script):
    server.add("/worker.js", "", content_type="text/javascript")
    server.add(
        "/frame",
        "<script>parent.postMessage(localStorage.a || sessionStorage.a || '', '*'); localStorage.a = sessionStorage.a = 1</script>",
    )
    server.add("/cached", lambda visit: visit.send(visit.headers["Cookie"], headers={"Cache-Control": "max-age=99"}))
    server.add("/cookies", lambda visit: visit.send(visit.headers["Cookie"] or "", delay_ms=200))
    server.add("/late", headers={"Set-Cookie": "late=1"}, delay_ms=150)
    url = server.add("/", app(script))
    items = list(
        client.fetch_many([f"{url}?{n}" for n in range(3)], want="content,console", concurrency=1, out=tmp_path)
    )
    for number, item in enumerate(items):
        assert "found nothing" in item.result.content
        assert [it["text"] for it in load(item.result.console_file)["events"] if it["level"] == "log"] == [f"?{number}"]


def test_a_cookie_of_one_page_does_not_set_the_currency_of_the_next(client, server, tmp_path, render):
    def price(visit):
        own = {"Set-Cookie": "currency=EUR"} if "eu" in visit.query else {}
        visit.send(f"{PAGE}<p>Sent: {visit.headers['Cookie']}.", headers=own)

    urls = [server.add("/", price) + query for query in ("?eu=1", "?a=1", "?b=1")]
    options = {"concurrency": 1, "render": render, "out": tmp_path}
    assert all("Sent: mine=1." in it.result.content for it in client.fetch_many(urls, cookie="mine=1", **options))
    shared = [it.result.content for it in client.fetch_many(urls, share_state=True, **options)]
    assert ["currency=EUR" in content for content in shared] == [False, True, True]


@pytest.mark.parametrize(("isolate", "requests"), [(False, 1), (True, 3)])
def test_assets_stay_cached_unless_the_run_is_isolated(client, server, tmp_path, isolate, requests):
    server.add("/a.js", "var seen = 0", content_type="text/javascript", headers={"Cache-Control": "max-age=99"})
    url = server.add("/", "<script src=/a.js></script>" + app("document.cookie = 'a=1'"))
    run = client.fetch_many([f"{url}?{n}" for n in range(3)], concurrency=1, isolate=isolate, out=tmp_path)
    assert all(item.ok for item in run) and len(server.hits_on("/a.js")) == requests


def test_an_asset_that_a_cookie_shaped_is_not_given_to_the_next_page(client, server, tmp_path, render):
    def sheet(visit):
        other = "usd" if "eur" in visit.headers["Cookie"] else "eur"
        visit.send(f".{other}-only{{display:none}}", content_type="text/css", headers={"Cache-Control": "max-age=99"})

    server.add("/a.css", sheet)
    page = f"<link rel=stylesheet href=/a.css>{PAGE}<p class=eur-only>10 EUR<p class=usd-only>12 USD"
    urls = [server.add(f"/{name}", page, headers={"Set-Cookie": f"currency={name}"}) for name in ("eur", "usd")]
    contents = [it.result.content for it in client.fetch_many(urls, concurrency=1, render=render, out=tmp_path)]
    assert [("EUR" in it, "USD" in it) for it in contents] == [(True, False), (False, True)]
