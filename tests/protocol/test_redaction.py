import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afhttp.protocol.redaction import Redactor

SECRET_NAMES = [
    "token",
    "access_token",
    "apiKey",
    "X-Api-Key",
    "client_secret",
    "password",
    "X-Amz-Signature",
    "sig",
    "jwt",
]
ORDINARY_NAMES = [
    "author",
    "keyword",
    "max_tokens",
    "token_type",
    "nextPageToken",
    "passenger",
    "design",
    "code",
    "key",
]


@given(st.sampled_from(SECRET_NAMES), st.from_regex(r"[A-Z][0-9]{3}[A-Za-z0-9._~-]{2,30}", fullmatch=True))
def test_a_named_secret_is_masked_in_every_form(name, value):
    url = f"https://example.com/a?x=1&{name}={value}&y=2"
    forms = [
        Redactor().url(url),
        Redactor().url(f"{name}={value}"),
        Redactor().url(f"https://example.com/#{name}={value}"),
        Redactor().url(f"https://example.com/?next={quote(url, safe='')}"),
        Redactor().text(f"failed with {name}: {value}, retrying {url}"),
        Redactor().text(f"{{{name}: '{value}'}}"),
        Redactor().payload(json.dumps({"a": [{name: value}], "link": url, "inner": json.dumps({name: value})})),
        Redactor().payload(json.dumps({name: value, "cut": "off"})[:-4]),
        str(Redactor().headers({name: value, "Referer": url})),
    ]
    assert [form for form in forms if value in form] == []
    assert forms[0] == f"https://example.com/a?x=1&{name}=***&y=2"


@pytest.mark.parametrize("name", ORDINARY_NAMES)
def test_an_ordinary_value_is_left_alone(name):
    url, body = f"https://example.com/@me/?{name}=US-42&to=a@b.c", json.dumps({name: "US-42"}, indent=2)
    assert (Redactor().url(url), Redactor().text(url), Redactor().payload(body)) == (url, url, body)


def test_userinfo_is_masked():
    assert Redactor().text("at http://me:p@ss@host/x") == "at http://***@host/x"


def test_a_secret_seen_once_is_known_without_its_name():
    redactor = Redactor()
    redactor.learn_header("Authorization", "Bearer opaque-value-1")
    redactor.learn_header("Set-Cookie", "sid=cookie-value-2; Path=/\ntheme=solarized")
    assert redactor.text("opaque-value-1 cookie-value-2 solarized") == "*** *** solarized"


@given(st.text() | st.from_regex(r'(token|[?&=:"\\ %{}@/]|a|25)*', fullmatch=True))
def test_any_text_can_be_redacted_and_encoded(text):
    assert Redactor().body(text.encode(), is_code=False).decode() == Redactor().payload(text)
