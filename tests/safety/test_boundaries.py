import ipaddress
import socket

import pytest

from afhttp.request.policy import Policy, is_refused
from tests.harness import PAGE, Cli, refusal


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("error while loading shared libraries: libnss3.so", "library"),
        ("FATAL: No usable sandbox! See AppArmor", "AppArmor"),
        ("Missing X server or $DISPLAY", "DISPLAY"),
    ],
)
def test_a_browser_that_will_not_start_gives_its_own_words_and_a_remedy(client, server, tmp_path, said, remedy):
    (broken := tmp_path / "chromium").write_text(f"#!/bin/sh\necho '{said}' >&2; exit 1")
    broken.chmod(0o755)
    error = client.fail("browser_launch_failed", url := server.add("/", PAGE), browser_bin=str(broken), render="always")
    assert said in error.message and remedy in error.hint
    assert client.fetch(url, browser_bin=str(broken)).title == "Plain"


def test_every_way_in_says_so(way, fresh_cli, server):
    if way.name == "host":
        error = fresh_cli("host", "--listen", "tcp:127.0.0.1:0", "--browser-bin", "false").error
    else:
        _, error = way(server.add("/", PAGE), "--browser-bin", "false")
    assert error["code"] == "browser_launch_failed"


def test_a_home_that_cannot_be_written_stops_neither_path(tmp_path, server, render):
    unset = ("AFHTTP_SOCKET_DIR", "XDG_DATA_HOME", "XDG_RUNTIME_DIR")
    with Cli(tmp_path) as cli:
        cli.env = {name: value for name, value in cli.env.items() if name not in unset} | {"HOME": "/proc/nobody"}
        assert cli("fetch", server.add("/", PAGE), "--render", render).result["title"] == "Plain"


def test_a_proxy_and_a_private_authority_hold_on_every_way(way, tls_server, proxy, authority, tmp_path):
    authority.cert_pem.write_to_path(pem := tmp_path / "ca.pem")
    proxy.login, url = "ann:proxy-password", tls_server.add("/", PAGE)
    reply, error = way(url, "--ca-cert", pem, "--proxy-url", proxy.origin.replace("//", f"//{proxy.login}@"))
    assert "proxy-password" not in reply.stdout + reply.stderr
    if way.name == "host":  # Its browser cannot be given them, so nothing is sent.
        assert error["code"] == "cli_unregistered_combination" and not tls_server.hits
    else:
        assert error is None and tls_server.hits and {hit.method for hit in proxy.hits} == {"CONNECT"}


def test_headers_stay_on_their_origin_on_every_way(way, fresh_cli, server, other_server):
    server.add("/hop", lambda visit: visit.redirect(other_server.origin + "/landed"))
    url = server.add("/", f"{PAGE}<img src=/hop><iframe src={other_server.origin}/frame></iframe>")
    if way.name == "session":
        fresh_cli("set", "headers", '{"X-Key": "1"}')
    way(url, *["--header", "X-Key:1", "--cookie", "c=1"] * (way.name != "session"))
    assert server.hits_on("/")[0].headers["X-Key"] == "1" and other_server.hits
    assert {(hit.headers["X-Key"], hit.headers["Cookie"] or None) for hit in other_server.hits} == {(None, None)}


def test_allowed_domains_hold_on_every_way(way, server):
    away = server.cross_site + "/away"
    reach = f"fetch('{away}'); new WebSocket('{away.replace('http', 'ws')}');"
    server.add("/w.js", reach, content_type="text/javascript")
    shared = "new SharedWorker('/w.js');" * (way.name != "host")  # docs/security.md says why not.
    script = f"{reach} new Worker('/w.js'); {shared} navigator.serviceWorker.register('/w.js'); open('{away}'); setTimeout(() => document.body.append('.'), 400)"
    url = server.add("/", f"{PAGE}<link rel=prefetch href={away}><iframe src={away}></iframe><script>{script}</script>")
    assert way(url, "--allowed-domains", "127.0.0.1")[1] is None
    assert server.hits_on("/w.js") and not server.hits_on("/away")
    _, error = way(server.add("/leaves", lambda visit: visit.redirect(away)), "--allowed-domains", "127.0.0.1")
    assert error["code"] == "request_blocked" and not server.hits_on("/away")


def test_allowed_domains_also_stop_a_bare_connection(client, server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        page = f"{PAGE}<link rel=preconnect href=http://localhost:{listener.getsockname()[1]}>"
        client.fetch(server.add("/", page), wait="ms:300", allowed_domains="127.0.0.1")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("first", "later", "allowed"),
    [
        ("93.184.216.34", "127.0.0.1", False),
        ("93.184.216.34", "[::ffff:10.0.0.1]", False),
        ("10.0.0.1", "169.254.169.254", False),
        ("10.0.0.1", "10.0.0.2", True),
        ("10.0.0.1", "93.184.216.34", True),
    ],
)
def test_a_name_that_changes_its_address_leads_no_further_in(first, later, allowed):
    policy = Policy("http://shop.example/", {}, (), None, False)
    policy.admit_peer("http://shop.example/", first)
    if allowed:
        policy.admit_peer("http://shop.example/next", later)
    else:
        refusal("request_blocked", policy.admit_peer, "http://shop.example/next", later)


@pytest.mark.parametrize(
    ("address", "by_link_local", "by_private"),
    [
        ("127.0.0.1", False, False),
        ("93.184.216.34", False, False),
        ("192.168.1.1", False, True),
        ("0.0.0.0", False, True),
        ("fd00::1", False, True),
        ("169.254.169.254", True, True),
        ("64:ff9b::a9fe:a9fe", True, True),
        ("fe80::1", True, True),
    ],
)
def test_addresses_that_the_operator_refuses(address, by_link_local, by_private):
    assert [is_refused(ipaddress.ip_address(address), rule) for rule in ("link-local", "private")] == [
        by_link_local,
        by_private,
    ]


def test_refused_addresses_spare_loopback(client, server, render):
    assert client.fetch(server.add("/", PAGE), render=render, refuse_addresses="private").title == "Plain"
