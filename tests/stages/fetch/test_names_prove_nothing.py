"""A page's own request or script is not a tracker for a word in its name."""

import pytest

PROSE = "<h1>Phones</h1><p>" + "These are the phones that we have in stock this week. " * 12 + "</p>"
FILL = "document.querySelector('h1').after('The answer is 42.')"


@pytest.mark.parametrize("path", ["/api/phones/pixel", "/api/subscribers", "/collect"])
def test_a_request_is_waited_for(client, server, path):
    server.add(path, "", delay_ms=700)
    url = server.add("/", f"{PROSE}<script>fetch('{path}').then(() => {FILL})</script>")
    assert "The answer is 42." in client.fetch(url).content


@pytest.mark.parametrize(
    ("path", "delay_ms"), [("/js/tracking.js", 0), ("/highlights.js", 0), ("/jquery.js", 0), ("/app.js", 1700)]
)
@pytest.mark.parametrize("rest", [PROSE, "<h1>Phones</h1>"], ids=["finished-looking", "shell"])
def test_a_script_is_run(client, server, path, delay_ms, rest):
    server.add(path, FILL, content_type="text/javascript", delay_ms=delay_ms)
    assert "The answer is 42." in client.fetch(server.add("/", f"{rest}<script src={path}></script>")).content


def test_an_inline_script_is_run(client, server):
    script = "const tracks = ['The answer is 42.']; for (const name of tracks) document.body.append(new Text(name))"
    assert "The answer is 42." in client.fetch(server.add("/", f"{PROSE}<script>{script}</script>")).content
