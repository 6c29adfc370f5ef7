import pytest
from hypothesis import given
from hypothesis import strategies as st

from afhttp.profiles.cookies import CookieJar


@pytest.mark.parametrize(
    ("line", "asked", "sent"),
    [
        ("a=1", "https://www.shop.co.uk/cart/x", "a=1"),
        ("a=1", "https://www.shop.co.uk/cartography", ""),
        ("a=1; Path=/", "https://img.www.shop.co.uk/", ""),
        ("a=1; Path=/; Domain=shop.co.uk", "https://img.shop.co.uk/", "a=1"),
        ("a=1; Path=/; Domain=co.uk", "https://bank.co.uk/", ""),
        ("a=1; Path=/; Domain=bank.co.uk", "https://bank.co.uk/", ""),
        ("a=1; Secure", "http://www.shop.co.uk/cart/", ""),
        ("a=1; Max-Age=0; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "https://www.shop.co.uk/cart/", ""),
        ("a=1; expires=Thu, 01-Jan-70 00:00:01 GMT", "https://www.shop.co.uk/cart/", ""),
        ("__Host-a=1; Path=/", "https://www.shop.co.uk/", ""),
    ],
)
def test_where_a_cookie_goes(line, asked, sent):
    jar = CookieJar()
    jar.receive("https://www.shop.co.uk/cart/view", line)
    assert jar.header_for(asked) == sent


@given(
    st.lists(
        st.from_regex(
            r"(a|b|=|;| |Domain=|Path=/|Expires=|Max-Age=|-1|0000 |Jan |1:1:1 |31 |\.com|shop)*", fullmatch=True
        )
    )
)
def test_no_header_breaks_the_jar_or_reaches_another_site(lines):
    jar = CookieJar()
    for line in lines:
        jar.receive("https://shop.com/", line)
    assert jar.header_for("https://bank.com/") == ""
