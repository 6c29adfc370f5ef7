import pytest
from hypothesis import given
from hypothesis import strategies as st
from urllib3.util import parse_url

from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("example.com", "https://example.com/"),
        (" example.com:8443/a b?q=é ", "https://example.com:8443/a%20b?q=%C3%A9"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.2/x", "http://127.0.0.2/x"),
        ("[::1]:81", "http://[::1]:81/"),
        ("HTTP://Bücher.example:80", "http://xn--bcher-kva.example/"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://a.example\\@b.example/", "http://a.example/@b.example/"),
        ("about:blank", "about:blank"),
    ],
)
def test_a_url_is_spelled_as_a_browser_would(text, url):
    assert urls.normalise(text) == url


@pytest.mark.parametrize(
    "text", ["", "/path", "http://", "http://a b/", "http://h:99999", "http://u:hunter2@[", "a..b"]
)
def test_a_malformed_url_is_refused_without_being_repeated(text):
    with pytest.raises(AfhttpError, match="malformed") as caught:
        urls.normalise(text)
    assert "hunter2" not in str(caught.value)


@given(st.from_regex(r"https?://(a|b\.c|é|[@:/\\#?.\[\] %]|1|0x7f|::1){0,8}", fullmatch=True))
def test_the_policy_and_the_transport_see_the_same_host(text):
    try:
        url = urls.without_userinfo(urls.normalise(text))
    except AfhttpError:
        return
    assert parse_url(url).host.strip("[]") == urls.host_of(url)
    assert urls.normalise(url) == url
