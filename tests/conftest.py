import os
import signal
import ssl
import sys
import tempfile
from pathlib import Path

# `python -m pytest` puts the checkout first, where `afhttp.stages` is not inside `afhttp`. The installed one must win.
sys.path.sort(key=lambda entry: Path(entry).resolve() == Path(__file__).parents[1])
for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("AFHTTP_")]:
    if name not in ("AFHTTP_BROWSER_BIN", "AFHTTP_NO_SANDBOX"):
        del os.environ[name]
# A shell starts background jobs with SIGINT ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

import hypothesis  # noqa: E402
import pytest  # noqa: E402
import trustme  # noqa: E402

from tests.harness import CheckedClient, Cli  # noqa: E402
from tests.hosting import Host  # noqa: E402
from tests.site.proxy import Proxy  # noqa: E402
from tests.site.server import Server  # noqa: E402

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
hypothesis.settings.register_profile("fuzz", max_examples=3000, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


def pytest_collection_modifyitems(config, items):
    """The check that every code was provoked comes last, and only makes sense after all the others."""
    last = [item for item in items if item.name == "test_every_code_was_provoked"]
    whole = config.args == config.getini("testpaths") and not config.option.keyword and not config.option.lf
    items[:] = [item for item in items if item not in last] + last * whole


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def other_server():
    with Server() as running:
        yield running


@pytest.fixture
def proxy():
    with Proxy() as running:
        yield running


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def tls_server(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Server(tls=context) as running:
        yield running


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    with CheckedClient(out=tmp_path_factory.mktemp("out")) as running:
        yield running


@pytest.fixture
def session(client):
    with client.session() as live:
        yield live


@pytest.fixture
def show(session, server):
    """Opens some markup in the session."""
    return lambda markup: session.open(server.add("/", f"<!doctype html><title>Test</title>{markup}"))


@pytest.fixture(params=["none", "always"])
def render(request):
    """Each path in turn."""
    return request.param


@pytest.fixture(scope="session")
def cli():
    """The command, with a daemon that the tests share."""
    with tempfile.TemporaryDirectory() as folder, Cli(Path(folder)) as command:
        yield command


@pytest.fixture
def fresh_cli():
    """The command, with no daemon yet."""
    with tempfile.TemporaryDirectory() as folder, Cli(Path(folder)) as command:
        yield command


@pytest.fixture(scope="module")
def host():
    with Host("--recent-requests-cap", "3", "--health-public", "minimal") as running:
        yield running
