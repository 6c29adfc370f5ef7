"""A body is whole or the fetch says that it is not, and a page that needs a browser is asked for once."""

import gzip
import zlib
from socket import getaddrinfo

import brotli
import pytest
from urllib3.response import zstd

from tests.harness import PAGE, codes

LONG = (
    "<html><body>" + "".join(f"<p>Line {n * 7919} of the page.</p>" for n in range(2000)) + "The end.</body></html>"
).encode()
PACK = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}
APP = """<div id=root></div><script>const say = (word) => root.append(word, ' is here, and in good order. ');
new WebSocket(`ws://${location.host}/socket`).onmessage = ({data}) => say(data);
fetch('%s').then((reply) => reply.text()).then(say)</script>"""


def greet(visit):
    visit.accept_websocket()
    visit.send_frame("Socket")
    visit.hang()


@pytest.mark.parametrize("encoding", PACK)
def test_each_encoding_is_offered_and_decoded(client, server, encoding):
    result = client.fetch(server.add("/", PACK[encoding](LONG), headers={"Content-Encoding": encoding}))
    assert result.body_file.read_bytes() == LONG and encoding in server.hits[0].headers["Accept-Encoding"]


def test_padding_after_a_gzip_stream_is_no_fault(client, server):
    for padding in (b"\n", b"\0" * 50):
        url = server.add("/", gzip.compress(LONG) + padding, headers={"Content-Encoding": "gzip"})
        assert "The end." in client.fetch(url).content


@pytest.mark.parametrize("encoding", PACK)
@pytest.mark.parametrize("ending", ["close", "last chunk", "length"])
def test_half_a_compressed_stream_is_an_error(client, server, encoding, ending):
    packed, headers = PACK[encoding](LONG), {"Content-Encoding": encoding}

    def half(visit):
        if ending == "length":
            visit.send(packed[: len(packed) // 2], headers=headers)
        elif ending == "close":
            visit.wfile.write(visit._head(200, "application/zip", headers) + b"\r\n" + packed[: len(packed) // 2])
            visit.drop()
        else:
            visit.start_stream(headers=headers)
            visit.chunk(packed[: len(packed) // 2])
            visit.chunk("")

    client.fail("target_unreachable", server.add("/", half))


def test_half_a_document_that_nothing_frames_is_declared(client, server, render):
    def unframed(visit):
        visit.wfile.write(visit._head(200, "text/html", ()) + b"\r\n" + LONG[: LONG.index(b" of", 9000)])
        visit.drop()

    assert "content_partial" in codes(client.fetch(server.add("/", unframed), render=render, want="content"))


def test_half_a_gzip_stream_is_declared_in_the_browser(client, server):
    packer = zlib.compressobj(wbits=31)
    half = packer.compress(LONG[: LONG.index(b" of", 9000)]) + packer.flush(zlib.Z_SYNC_FLUSH)
    url = server.add("/", half, headers={"Content-Encoding": "gzip"})
    assert "content_partial" in codes(client.fetch(url, render="always", want="content"))


@pytest.mark.parametrize("status", [200, 404])
@pytest.mark.parametrize("identity", [{}, {"allowed_domains": "127.0.0.1"}, {"profile": "once"}])
def test_a_link_that_works_once_is_asked_for_once(
    client, server, other_server, monkeypatch, tmp_path, status, identity
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    server.add("/socket", greet)
    first = APP % other_server.add("/api", "Neighbour", headers={"Access-Control-Allow-Origin": "*"})
    answers = iter([first])
    url = server.add("/once", lambda visit: visit.send(next(answers, f"{PAGE}Already used."), status))
    result = client.fetch(url, **identity)
    assert "Socket is here" in result.content and "Neighbour is here" in result.content
    assert (result.status, result.body_file.read_text(), len(server.hits_on("/once"))) == (status, first, 1)


def test_a_local_app_on_plain_http_keeps_its_sockets_too(client, server, other_server, monkeypatch):
    """A name that is not `localhost` makes it an insecure page, as on a company's network."""

    monkeypatch.setattr("socket.getaddrinfo", lambda host, *rest, **more: getaddrinfo("127.0.0.1", *rest, **more))
    server.add("/socket", greet)
    first = APP % other_server.add("/api", "Neighbour", headers={"Access-Control-Allow-Origin": "*"})
    url = server.add("/once", first).replace("127.0.0.1", "wiki.test")
    result = client.fetch(url, browser_args="--host-resolver-rules=MAP * 127.0.0.1")
    assert "Socket is here" in result.content and "Neighbour is here" in result.content
    assert (result.final_url, result.body_file.read_text(), len(server.hits_on("/once"))) == (url, first, 1)
