"""Address rules, as pure functions: nothing here opens a socket."""

import pytest

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.urls import literal_address
from afhttp.request.policy import Policy, domain_allowed, may_hop
from afhttp.request.proxies import Proxies

PUBLIC, METADATA = "93.184.216.34", "169.254.169.254"


@pytest.mark.parametrize(
    ("named", "target", "allowed"),
    [
        ([PUBLIC], ["8.8.8.8"], True),
        *(([PUBLIC], [inner], False) for inner in ("10.0.0.1", "127.1", "::1", "fc00::1", "0.0.0.0", "100.64.0.1")),
        ([PUBLIC], ["::ffff:192.168.0.1"], False),
        ([PUBLIC], ["8.8.8.8", "10.0.0.1"], False),
        ([PUBLIC, "10.0.0.1"], ["10.0.0.2"], False),
        ([], ["10.0.0.1"], False),
        (["10.0.0.1"], ["127.0.0.1"], True),
        *((["127.0.0.1"], [inner], False) for inner in (METADATA, "fe80::1", "fd00:ec2::254", "0xa9fea9fe")),
        ([METADATA], [METADATA], True),
    ],
)
def test_a_page_leads_no_further_in_than_the_caller_went(named, target, allowed):
    assert may_hop([*map(literal_address, named)], map(literal_address, target)) is allowed


def test_the_policy_applies_that_rule_to_urls():
    policy = Policy(f"http://{PUBLIC}/", {}, [], None, False)
    policy.admit_address("http://8.8.8.8/")
    with pytest.raises(AfhttpError, match="request_blocked"):
        policy.admit_address("http://admin.localhost:8080/")


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("a.com", True),
        ("x.a.com", False),
        ("b.com", True),
        ("x.y.b.com.", True),
        ("evilb.com", False),
        ("b.com.x", False),
    ],
)
def test_allowed_domains(host, allowed):
    assert domain_allowed(host, ["a.com", "*.b.com"]) is allowed


def test_headers_follow_an_upgrade_to_https_and_nothing_else():
    policy = Policy("http://a.com/", {"X": "1"}, [], None, False)
    carried = [
        url
        for url in ("http://a.com:80/x", "https://a.com/", "http://a.com:81/", "http://b.a.com/")
        if policy.headers_for(url)
    ]
    assert carried == ["http://a.com:80/x", "https://a.com/"]
    assert not Policy("https://a.com/", {"X": "1"}, [], None, False).headers_for("http://a.com/")


def test_proxy_variables():
    proxies = Proxies.of(
        None, {"https_proxy": "p:1", "ALL_PROXY": "socks5://s", "NO_PROXY": ".in.com, 10.0.0.0/8,h:81"}
    )
    targets = ["https://a.com/", "http://a.com/", "http://x.in.com/", "http://10.1.1.1/", "http://h:81/", "http://h/"]
    assert [*map(proxies.for_url, targets)] == ["http://p:1", "socks5h://s", None, None, None, "socks5h://s"]
