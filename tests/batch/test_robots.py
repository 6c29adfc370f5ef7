"""`robots.txt` on every hop of a crawl, and sitemaps as XML."""

import pytest

from tests.harness import PAGE, refusal

FORBID = {"answer": "User-agent: *\nDisallow: /private", "content_type": "text/plain"}


@pytest.mark.parametrize("render", ["auto", "always"])
def test_no_redirect_leads_where_robots_txt_forbids(client, server, other_server, tmp_path, render):
    for site in (server, other_server):
        site.add("/robots.txt", **FORBID)
    targets = {"own": "/private", "other": other_server.origin + "/private", "open": other_server.add("/open", PAGE)}
    for name, target in targets.items():
        server.add(f"/{name}", lambda visit, target=target: visit.redirect(target))
    server.add("/script", "<script>location = '/private'</script>")
    start = server.add("/", PAGE + "".join(f"<a href={name}>x</a>" for name in (*targets, "script")))
    run = client.crawl(start, out=tmp_path, render=render)
    assert sorted(item.result.final_url for item in run) == sorted([start, targets["open"]])
    assert run.summary.disallowed_by_robots == 3
    assert server.hits_on("/private") == other_server.hits_on("/private") == []


@pytest.mark.parametrize(
    ("answer", "code"),
    [(lambda visit: visit.drop(), "target_unreachable"), (lambda visit: visit.send("", 500), "request_blocked")],
)
def test_a_robots_txt_that_cannot_be_read_allows_nothing(client, server, tmp_path, answer, code):
    server.add("/robots.txt", answer)
    [item] = client.crawl(server.add("/", PAGE), out=tmp_path, backoff_ms=1)
    assert (item.cause, "robots.txt" in item.error.message, server.hits_on("/")) == (code, True, [])


def test_a_start_that_redirects_to_a_forbidden_page_ends_the_crawl(client, server, tmp_path):
    server.add("/robots.txt", **FORBID)
    refusal("request_blocked", list, client.crawl(server.add("/", lambda it: it.redirect("/private")), out=tmp_path))
    assert server.hits_on("/private") == []


@pytest.mark.parametrize("ampersand", ["&amp;", "&"])
def test_a_sitemap_is_read_as_xml(client, server, tmp_path, ampersand):
    page, spaces = server.add("/", PAGE), " " * 200_000
    listing = f"""
<s:urlset xmlns:s="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="urn:i"><!-- <s:loc>{page}?no</s:loc> -->
<s:url><s:loc>{page}?f[0]=x{ampersand}y=1</s:loc><i:loc>{page}?picture</i:loc></s:url><s:url><s:loc>{spaces}</s:loc></s:url></s:urlset>"""
    server.add("/sitemap.xml", listing, content_type="text/xml")
    run = client.crawl(page, sitemap=True, out=tmp_path)
    assert (sorted(item.url for item in run), run.summary.truncated) == ([page, f"{page}?f[0]=x&y=1"], None)
