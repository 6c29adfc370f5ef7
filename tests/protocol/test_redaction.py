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
    assert Redactor().body(text.encode(), is_code=False).decode() == Redactor().payload(text, sent=False)


RANDOM = "Zq8MARK3xv71LpQw5Rt0"
CARD = "4111111111111111"


@pytest.mark.parametrize("name", ["pw", "pword", "passwordAgain", "password_repeat", "userpass", "newPw", "pin"])
def test_a_password_is_masked_in_a_request_however_it_is_named(name):
    assert Redactor().payload(f"a=1&{name}=493817") == f"a=1&{name}=***"
    assert json.loads(Redactor().payload(json.dumps({name: "493817"}))) == {name: "***"}


@pytest.mark.parametrize(
    ("body", "secret", "sent"),
    [
        ({"query": 'mutation{login(user:"a",password:"hunter"){id}}'}, "hunter", True),
        ({"card": {"number": CARD}}, CARD, True),
        ({"card": {"number": CARD}}, CARD, False),
        ({"n": int(CARD)}, CARD, True),
        ([["Authorization", f"Basic {RANDOM}"]], RANDOM, True),
        ([["password", "hunter22"]], "hunter22", True),
        ({"login": "Basic YW5uOnRlYQ=="}, "YW5u", True),
        ({"passwordForSharing": RANDOM}, RANDOM, True),
        ({"tokens": [RANDOM]}, RANDOM, False),
        ({"token": "qzkxvbnmwrtplkjhgfds"}, "qzkx", False),
        ({"token": "aB3xY9zQ"}, "aB3x", False),
        ({"pass": "Summer2024!"}, "Summer", False),
        ({"cookie": "sid=abc"}, "abc", False),
        ({"credentials": {"password": "hunter"}}, "hunter", False),
    ],
)
def test_a_secret_is_masked_in_a_body(body, secret, sent):
    shown = json.loads(Redactor().payload(json.dumps(body), sent))
    assert secret not in repr(shown) and "***" in repr(shown)


@pytest.mark.parametrize(
    "body",
    [
        {"query": "mutation($password: String!, $t: ID){login(password: $password, token: $t){token}}"},
        {"fields": ["password", "email"], "order_id": CARD, "number": "4111111111111112"},
        {"message": "My password: forgotten", "max_tokens": 2000, "hasPassword": "yes", "password_length": 12},
    ],
)
def test_an_ordinary_request_is_left_alone(body):
    assert Redactor().payload(json.dumps(body)) == json.dumps(body)


def test_a_header_named_as_a_key_is_masked_if_it_is_random():
    kept = {"Idempotency-Key": RANDOM, "Sec-WebSocket-Key": RANDOM, "X-Sort-Key": "price"}
    shown = Redactor().headers(kept | {"X-App-Key": RANDOM, "X-Shop-Key": RANDOM})
    assert shown == kept | {"X-App-Key": "***", "X-Shop-Key": "***"}


@pytest.mark.parametrize(
    ("words", "secret"),
    [("token", RANDOM), ("the API key is", RANDOM), ("got token =>", RANDOM), ("password", "hunter22"), ("card", CARD)],
)
def test_a_logged_secret_needs_no_colon(words, secret):
    assert Redactor().text(f"{words} {secret}") == f"{words} ***"


@pytest.mark.parametrize(
    "line", ["token expired", "password changed 2024-01-17", f"commit {RANDOM}", "token /a/b1c2d3"]
)
def test_an_ordinary_log_line_is_left_alone(line):
    assert Redactor().text(line) == line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cookie", "chocolate-chip-oatmeal"),
        ("signature", "transfer(address,uint256)"),
        ("token", "internationalization"),
        ("otp", "disabled"),
        ("password", "required"),
        ("hasPassword", "yes"),
        ("auth", "oauth2"),
        ("pass", "2024-season"),
        ("authentication", "two-factor-required"),
        ("authorization", "AUTH-2024-0042"),
        ("code", "01HZX3K9V2M8Q4R7T6Y5W1N0PB"),
        ("number", CARD),
    ],
)
def test_ordinary_data_in_a_reply_is_neither_masked_nor_learned(name, value):
    redactor, body = Redactor(), json.dumps({name: value})
    assert (redactor.payload(body, sent=False), redactor.known(value)) == (body, value)


@pytest.mark.parametrize("query", ["sid=20240117", "token=bitcoin", "token=usd-coin", "pin=110001"])
def test_an_ordinary_parameter_stays_in_its_url(query):
    assert Redactor().url(f"/v?{query}") == f"/v?{query}"


def test_a_doubtful_parameter_is_masked_only_where_it_stands():
    redactor = Redactor()
    assert redactor.url(f"/v?pass=annual-2024&token=20240117&sid={RANDOM}") == "/v?pass=***&token=***&sid=***"
    assert redactor.url(f"Order 20240117 annual-2024 {RANDOM}") == "Order 20240117 annual-2024 ***"
