"""The Request and Transport options, which hold on both paths."""

import gzip
import itertools

import pytest

from tests.harness import LOOPBACK_ONLY, PAGE, UNRESOLVABLE, closed_port_url, codes, load
from tests.site.server import Visit

SHELL = "<div id=root></div><script>root.innerHTML = '<p>Drawn by a script, at some length, for the test.</p>'</script>"


def test_method_body_and_headers_arrive(client, server, render):
    url = server.add("/", PAGE)
    client.fetch(
        url, render=render, method="put", data='{"a": 1}', headers={"X-Mine": "é"}, cookies="c=1", user_agent="UA"
    )
    client.fetch(url, render=render, form=["q=a b&c", "q=2"], headers=["Cookie: d=2; e=3"])
    put, post = server.hits_on("/")
    assert (put.method, put.body, put.headers["Content-Type"]) == ("PUT", b'{"a": 1}', "application/json")
    assert (put.headers["X-Mine"].encode("latin-1"), put.headers["Cookie"], put.headers["User-Agent"]) == (
        "é".encode(),
        "c=1",
        "UA",
    )
    assert (post.method, post.body, post.headers["Cookie"]) == ("POST", b"q=a+b%26c&q=2", "d=2; e=3")


def test_headers_and_cookies_stay_on_the_named_origin(client, server, other_server, render):
    back = server.add("/back", PAGE + f"<img src={other_server.origin}/img><img src=/own>")
    away = other_server.add("/away", lambda visit: visit.redirect(back))
    url = server.add("/", lambda visit: visit.redirect(away)).replace("//", "//me:pw@")
    client.fetch(url, render=render, headers={"X-Key": "k"}, cookies={"c": "1"})
    carried = [
        (hit.headers["X-Key"], hit.headers["Cookie"] or None, hit.headers["Authorization"]) for hit in other_server.hits
    ]
    assert set(carried) == {(None, None, None)}
    assert {(h.headers["X-Key"], h.headers["Cookie"], h.headers["Authorization"]) for h in server.hits} == {
        ("k", "c=1", "Basic bWU6cHc=")
    }


def test_a_cookie_from_a_redirect_reaches_the_next_hop_and_the_browser_but_not_the_next_fetch(client, server):
    app = server.add("/app", f"{SHELL}<script>fetch('/data')</script>")
    client.fetch(server.add("/once", lambda visit: visit.redirect(app, headers={"Set-Cookie": "s=1; HttpOnly"})))
    client.fetch(app)
    assert [hit.headers["Cookie"] for hit in server.hits_on("/app")] == ["s=1", None]
    assert [hit.headers["Cookie"] for hit in server.hits_on("/data")] == ["s=1", None]
    assert len(server.hits_on("/once")) == 1


@pytest.mark.parametrize(("status", "method"), [(301, "GET"), (303, "GET"), (307, "POST")])
def test_what_a_redirect_makes_of_a_post(client, server, render, status, method):
    last = server.add("/last", PAGE)
    result = client.fetch(
        server.add("/", lambda visit: visit.redirect(last, status)) + "#part", render=render, data="x=1"
    )
    assert (server.hits_on("/last")[0].method, result.final_url) == (method, last + "#part")


@pytest.mark.parametrize("answer", [{"answer": SHELL}, {"answer": PAGE, "status": 503}])
def test_a_post_is_sent_exactly_once(client, server, answer):
    result = client.fetch(server.add("/", **answer), data="x=1", retry=3, backoff_ms=0)
    assert [hit.method for hit in server.hits_on("/")] == ["POST"]
    assert ("Drawn by a script" in result.content) == ("status" not in answer)


def test_a_post_that_is_cut_off_is_not_repeated(client, server):
    client.fetch(server.add("/warm", PAGE))
    client.fail("target_unreachable", server.add("/", Visit.drop), data="x=1", retry=3)
    assert len(server.hits_on("/")) == 1


def test_retry_gets_past_a_passing_fault(client, server, render):
    statuses = iter([503, 502, 200])
    result = client.fetch(
        server.add("/", lambda visit: visit.send(PAGE, next(statuses))), render=render, retry=5, backoff_ms=1
    )
    assert (result.status, result.trace.attempts) == (200, 3)


def test_retry_stays_inside_the_deadline(client, server):
    url = server.add("/", {}, status=429, headers={"Retry-After": "3600"})
    assert (client.fetch(url, retry=5).status, len(server.hits)) == (429, 1)
    assert client.fail("target_unreachable", closed_port_url(), retry=2, backoff_ms=1).trace.attempts == 3


def test_a_server_that_hangs_up_on_plain_clients_is_tried_with_the_browser(client, server):
    result = client.fetch(
        server.add("/", lambda visit: visit.send(PAGE) if "Sec-Fetch-Mode" in visit.headers else visit.drop())
    )
    assert (result.trace.escalation_reason, result.warnings) == ("http_failed_target_unreachable", [])


def test_transport_failures_have_their_own_codes(client, server, tls_server, render):
    options = {"render": render, "browser_args": LOOPBACK_ONLY}
    assert client.fail("dns_resolution_failed", f"http://{UNRESOLVABLE}/", **options).retryable
    assert client.fail("target_unreachable", closed_port_url(), **options).trace.current_stage in (
        "http_request",
        "navigate",
    )
    assert not client.fail("tls_error", tls_server.add("/", PAGE), **options).retryable
    client.fail("too_many_redirects", server.add("/loop", lambda visit: visit.redirect("/loop")), **options)
    client.fail("invalid_response", server.add("/gz", "not gzip", headers={"Content-Encoding": "gzip"}), **options)
    client.fail("proxy_failed", server.origin, proxy_url=closed_port_url(), **options)


def test_failures_that_no_browser_gets_past_launch_none(client, tls_server):
    for code, url in (("target_unreachable", closed_port_url()), ("tls_error", tls_server.origin)):
        assert not client.fail(code, url).trace.render_used


def test_an_escalated_page_keeps_its_way_to_other_local_servers(client, server, other_server):
    api = other_server.add("/api", "Answered", headers={"Access-Control-Allow-Origin": "*"})
    page = f"<div id=root></div><script>fetch('{api}').then((it) => it.text()).then((it) => root.append(it))</script>"
    assert "Answered" in client.fetch(server.add("/123e4567-e89b-12d3-a456-426614174000", page)).content


def test_the_shell_that_a_post_ends_on_is_handed_to_the_browser(client, server):
    server.add("/order", lambda visit: visit.redirect("/once", 303))
    answers = iter([SHELL])
    server.add("/once", lambda visit: visit.send(next(answers, PAGE)))
    assert "Drawn by a script" in client.fetch(server.origin + "/order", data="a=1").content


def test_early_hints_are_not_the_answer_and_the_next_page_is_its_own(client, server, render):
    def hinting(visit):
        visit.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n")
        visit.send(PAGE + "<p>First", delay_ms=100)

    first, second = (
        client.fetch(url, render=render) for url in (server.add("/1", hinting), server.add("/2", PAGE + "<p>Second"))
    )
    assert (first.status, "First" in first.content, "Second" in second.content) == (200, True, True)


def test_a_malformed_header_is_left_to_the_browser(client, server):
    url = server.add("/", gzip.compress(PAGE.encode()), headers={"X Bad": "1", "Content-Encoding": "gzip"})
    assert "Plain page" in client.fetch(url).content
    client.fail("invalid_response", url, render="none")


def test_a_redirect_that_is_not_utf8_keeps_its_bytes(client, server, render):
    server.add(
        "/", lambda visit: visit.wfile.write(b"HTTP/1.1 302 \r\nLocation: /caf\xe9\r\nContent-Length: 0\r\n\r\n")
    )
    there = server.add("/caf%E9", PAGE)
    assert client.fetch(server.origin, render=render).final_url == there


def test_a_body_that_breaks_off_is_no_success(client, server, render):
    def cut(visit):
        visit.start_stream()
        visit.chunk(PAGE * 100)
        visit.drop()

    assert client.fail("target_unreachable", server.add("/", cut), render=render).files == {}


def test_a_server_that_drips_is_hung_up_on_at_the_deadline(client, server, tmp_path):
    def drip(visit):
        visit.start_stream()
        visit.chunk("x" * 600_000)
        try:
            for _ in itertools.count():
                visit.chunk("x")
                visit.sleep(20)
        finally:
            server.stopping.set()

    error = client.fail("navigation_timeout", server.add("/", drip), timeout_ms=400, out=tmp_path)
    assert "during http_request" in error.message and error.trace.stages[-1].status == "timeout"
    assert server.stopping.wait(5) and list(tmp_path.iterdir()) == []


def test_the_size_limit_counts_decompressed_bytes(client, server, render):
    url = server.add("/", gzip.compress(b"<p>" + b"a " * 2_000_000), headers={"Content-Encoding": "gzip"})
    client.fail("response_too_large", url, render=render, max_response_bytes=1_000_000)
    file = server.add("/file", b"x" * 2000, content_type="application/zip")
    client.fail("response_too_large", file, render=render, max_response_bytes=1999)
    assert client.fetch(file, render=render, max_response_bytes=2000).download_bytes == 2000


def test_a_private_authority_is_trusted_for_what_it_signed_only(client, tls_server, authority, tmp_path, render):
    url = tls_server.add("/", PAGE)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert client.fetch(url, render=render, ca_cert=tmp_path / "ca.pem").status == 200
    client.fail("tls_error", tls_server.cross_site, render=render, ca_cert=tmp_path / "ca.pem")
    assert client.fetch(url, render=render, tls_insecure=True).status == 200
    client.fail("tls_error", url, render=render)
    client.fail("invalid_argument", url, render=render, ca_cert=__file__)


def test_a_proxy_with_a_password(client, server, tls_server, proxy, render):
    proxy.login = "me:pa ss@word"
    through = proxy.origin.replace("//", "//me:pa%20ss%40word@")
    result = client.fetch(server.add("/", PAGE + "<img src=/i>"), render=render, proxy_url=through)
    assert {hit.headers["Via"] for hit in server.hits} == {"test-proxy"}
    assert "word" not in result.network_file.read_text()
    assert client.fetch(tls_server.add("/", PAGE), render=render, proxy_url=through, tls_insecure=True).status == 200
    for url in (server.origin, tls_server.origin):
        error = client.fail("proxy_failed", url, render=render, proxy_url=through.replace("word", "wrong"))
        assert "wrong" not in error.message


def test_allowed_domains_hold_for_redirects(client, server, render):
    url = server.add("/", lambda visit: visit.redirect(server.cross_site + "/away"))
    client.fail("request_blocked", url, render=render, allowed_domains="127.0.0.1")
    client.fail("request_blocked", url, render=render, allowed_domains="*.example.com")
    assert [hit.path for hit in server.hits] == ["/"]


def test_allowed_domains_hold_for_whatever_a_page_loads(client, server):
    away = server.cross_site + "/away"
    socket = away.replace("http", "ws")
    server.add("/w.js", f"fetch('{away}'); new WebSocket('{socket}'); postMessage(1)", content_type="text/javascript")
    script = f"fetch('{away}'); new WebSocket('{socket}'); new Worker('/w.js'); open('{away}'); navigator.sendBeacon('{away}')"
    url = server.add("/", f"{PAGE}<img src={away}><iframe src={away}></iframe><script>{script}</script>")
    assert "request_blocked" in codes(client.fetch(url, render="always", allowed_domains="127.0.0.1"))
    assert server.hits_on("/w.js") and server.hits_on("/away") == []
    client.fetch(url, render="always", allowed_domains="127.0.0.1,*.localhost")
    assert [hit.headers["Upgrade"] for hit in server.hits_on("/away")].count("websocket") == 2


def test_a_socks_password_is_refused_for_the_browser_and_not_dropped(client, server):
    client.fail("backend_unsupported", server.origin, render="always", proxy_url="socks5://me:pw@127.0.0.1:1")


def test_local_urls_need_permission_and_no_redirect_reaches_them(client, server, tmp_path, render):
    (file := tmp_path / "a.html").write_text(PAGE)
    for url in (file.as_uri(), f"data:text/html,{PAGE}"):
        client.fail("request_blocked", url, render=render)
        assert "Plain page" in client.fetch(url, render=render, allow_file_access=True).content
    redirect = server.add("/", lambda visit: visit.redirect(file.as_uri()))
    client.fail("request_blocked", redirect, render=render, allow_file_access=True)
    client.fail("request_blocked", "javascript:alert(1)", render=render)
    assert client.fetch("about:blank", render=render).final_url == "about:blank"


@pytest.mark.parametrize(("status", "options"), [(204, {}), (404, {}), (500, {}), (200, {"method": "HEAD"})])
def test_a_response_with_no_body_is_a_result(client, server, render, status, options):
    result = client.fetch(server.add("/", status=status), render=render, **options)
    assert result.status == status and load(result.network_file)["entries"][0]["status"] == status


def test_a_redirect_to_a_sign_in_form_is_named(client, server, render):
    login = server.add("/login", f"{PAGE}<form><input type=password></form>")
    assert codes(client.fetch(server.add("/", lambda visit: visit.redirect(login)), render=render)) == {
        "login_required"
    }
    assert codes(client.fetch(login, render=render)) == set()
