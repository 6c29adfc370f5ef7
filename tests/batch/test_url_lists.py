"""Lists as people save them. `U/` stands for an origin, and `!` for a line that fails with a message."""

import io

import pytest

from afhttp.batch.url_lists import read_list

ORIGIN = "http://shop.test/"


def items_of(text):
    return list(read_list(io.BufferedReader(io.BytesIO(text.replace("U/", ORIGIN).encode()))))


def read(text):
    return ["!" if item.problem else item.url.replace(ORIGIN, "U/") for item in items_of(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("U/s?fields=id,url,title\nU/b", ["U/s?fields=id,url,title", "U/b"]),
        ("link,title\nU/a,URL\nU/b,b", ["U/a", "U/b"]),
        ("title,link\nurl,U/a\nb,U/b", ["U/a", "U/b"]),
        ("Pages to check, January\nU/s?f=a,b\nU/t", ["U/s?f=a,b", "U/t"]),
        ("Pages to check, January\nname,where\na,U/a", ["U/a"]),
        ("Exported from U/admin\nname,link\na,U/a", ["U/a"]),
        ("link, title\nU/a,Tea", ["U/a"]),
        ("website\nNone\nU/a", ["!", "U/a"]),
        ("name,website\nAcme,n/a\nBeta,U/x", ["!", "U/x"]),
        ("name,where\nAcme,closed\nBeta,U/x", ["!", "U/x"]),
        ("name,website\n" + "Acme,\n" * 30 + "Beta,U/x", ["!"] * 30 + ["U/x"]),
        ("Acme,n/a\nBeta,U/x", ["!", "U/x"]),
        ('name,link\n"Flat #3",U/a\nB,U/b', ["U/a", "U/b"]),
        ("name,link\nFlat #3,U/a\nB,U/b", ["U/a", "U/b"]),
        ("name,link\n#1 Shop,U/a\nB,U/b", ["U/a", "U/b"]),
        ("id,link\n1,U/a b.pdf\n2,U/b", ["U/a b.pdf", "U/b"]),
        ("file,link\nreport.pdf,\nb.pdf,U/b", ["!", "U/b"]),
        ("file,link\nREADME.md,\nb.md,U/b", ["!", "U/b"]),
        ("file,site\na.pdf,a.com\nb.pdf,b.com", ["a.com", "b.com"]),
        ('url\ttitle\nU/a\t"Best" tea\nU/b\t"Odd\nU/c\t5"', ["U/a", "U/b", "U/c"]),
        ('url,title\nU/a,"Tea\nU/b,B\nU/c,C', ["!", "U/b", "U/c"]),
        ('name,link\n"two\nlines",U/a\nB,U/b', ["U/a", "U/b"]),
        ("U/a?id=1,200\nU/b?id=2,404", ["!", "!"]),
        ("U/a?id=1,200\nU/b,200", ["!", "!"]),
        ('// Exported today\n["U/a"]', ["U/a"]),
        ("U/a # one, two\nU/b", ["U/a", "U/b"]),
    ],
)
def test_every_line_gives_its_url_or_a_message(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "line",
    ["U/a,12.50", "U/a,2024-01-01T10:00", "U/a,1/2/2024", "U/b,Green tea", "U/a Some title", "U/a;-3", "U/a,b@c.org"],
)
def test_a_row_in_a_plain_list_asks_for_a_header(line):
    assert "header" in items_of(f"U/first\n{line}")[1].problem


@pytest.mark.parametrize(
    "url",
    ["U/maps?q=Paris,France", "U/a?size=100,200", "U/my file.pdf", "U/s?q=green tea", "U/51.5,-0.1", "U/w_3,h_2/a"],
)
def test_a_valid_url_stays_whole(url):
    assert read(f"{url}\n{url}") == [url, url]


def test_quotes_inside_a_cell_are_kept():
    assert items_of('#\turl\ttitle\n1\tU/a\t"Best" tea')[0].inputs["title"] == '"Best" tea'
