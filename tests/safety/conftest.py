"""Every way in, behind one function that opens a URL in a browser and gives the reply."""

import pytest

from tests.hosting import Host


@pytest.fixture(params=["fetch", "session", "pipeline", "batch", "host"])
def way(request, fresh_cli):
    name = request.param

    def open_(url, *flags, env=None):
        """Gives the reply, and the URL's error if it had one."""
        if name == "session":
            reply = fresh_cli("open", url, *flags, env=env)
        elif name == "batch":
            reply = fresh_cli(
                "fetch-many", "-", "--render", "always", "--retry", "0", *flags, stdin=url.encode(), env=env
            )
            return reply, reply.events[0]["progress"].get("error")
        elif name == "host":
            with Host() as host:
                reply = fresh_cli("fetch", url, "--render", "always", *host.flags, *flags, env=env)
        else:
            chosen = ["--pipeline", "debug"] if name == "pipeline" else ["--render", "always"]
            reply = fresh_cli("fetch", url, *chosen, *flags, env=env)
        return reply, reply.error if reply.status else None

    open_.name = name
    return open_
