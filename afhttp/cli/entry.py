"""The command line when no daemon has answered: help, rejections, local commands, and starting the daemon."""

import os
from typing import TYPE_CHECKING

from afhttp.ipc import addresses, relay
from afhttp.ipc.daemon_starter import DECLINED, start_daemon

if TYPE_CHECKING:
    from afhttp.cli.output import Message
    from afhttp.cli.parser import Invocation

NEVER_START = {"close", "completion", "container", "crawl", "doctor", "fetch-many", "host", "install", "mcp"}
NEVER_START |= {"pipeline", "profile", "report", "session", "skill", "ui"}
"""The first words of the commands that start no daemon."""


def run(argv: list[str], session: str | None, earlier: str | None) -> int:
    """session: the launcher's guess, or None if no daemon is to be used. earlier: how its own attempt ended."""
    problem = None
    asks_for_help = not argv or argv[0] == "help" or not {"-h", "--help", "--version"}.isdisjoint(argv)
    if session and not earlier and not asks_for_help and argv[0] not in NEVER_START:
        # The new daemon parses the command, so that this process need not load the parser as well.
        problem = start_daemon(addresses.socket_folder(), session, relay.request(argv))
        if problem is None and (sock := addresses.connect(addresses.socket_folder(), session)):
            if isinstance(outcome := relay.relay(sock, argv), int):
                return outcome
            earlier = outcome
    from afhttp.cli import output
    from afhttp.cli.parser import Invocation, parse
    from afhttp.protocol.errors import AfhttpError

    invocation = Invocation()
    try:
        invocation = parse(argv, os.environ)
        if earlier in ("lost", "silent"):
            raise _gone(earlier)
        return _emit(
            output.immediate(invocation) or _dispatch(argv, invocation, None if problem == DECLINED else problem)
        )
    except Exception as error:
        return _emit(output.failed(AfhttpError.from_exception(error), invocation.common))


def _emit(messages: "list[Message]") -> int:
    for message in messages:
        for descriptor, stream in ((1, "stdout"), (2, "stderr")):
            relay.write(descriptor, message.get(stream, ""))
    return int(messages[-1].get("exit", 0))


def _gone(how: str) -> Exception:
    from afhttp.protocol.errors import AfhttpError

    if how == "silent":
        hint = f"End the process named in {addresses.socket_folder()}/<session>.pid, or add --no-daemon."
        return AfhttpError("daemon_unavailable", "the daemon has stopped answering", hint)
    return AfhttpError("daemon_unavailable", "the daemon exited before it answered; the request may have been sent")


def _run_here(invocation: "Invocation") -> "list[Message]":
    from afhttp.cli import run_locally

    return run_locally.run(invocation)


def _dispatch(argv: list[str], invocation: "Invocation", problem: str | None) -> "list[Message]":
    """problem: why a daemon could not be started, if that has been tried."""
    from afhttp.protocol.errors import AfhttpError

    assert invocation.command
    session, runs, forced = invocation.session(os.environ), invocation.command.runs, os.environ.get("AFHTTP_DAEMON")
    needs_daemon = runs == "in_session" or forced == "1" or invocation.named_session or os.environ.get("AFHTTP_SESSION")
    if runs == "in_session" and forced == "0":
        raise AfhttpError(
            "daemon_unavailable", "a session lives in a daemon, which AFHTTP_DAEMON=0 forbids", "Unset it."
        )
    in_process = runs == "in_engine" and (invocation.common.no_daemon or forced == "0")
    if runs == "locally" or in_process or getattr(invocation.arguments, "all", False):
        return _run_here(invocation)
    first_call = relay.request(argv)
    outcome: int | str = "lost"
    for _ in range(3):  # A daemon may be on its way out just as it is reached.
        sock = addresses.connect(addresses.socket_folder(), session)
        if sock is None and runs != "in_daemon":
            problem = problem or start_daemon(addresses.socket_folder(), session, first_call)
            if problem and needs_daemon:
                raise AfhttpError("daemon_unavailable", f"the daemon could not start: {problem}")
            if problem:  # A read-only home, say. The fetch itself needs no daemon.
                return _run_here(invocation)
            sock = addresses.connect(addresses.socket_folder(), session)
        elif sock is None:
            return _run_here(invocation)
        if sock and (outcome := relay.relay(sock, argv)) != "local":
            break
    if isinstance(outcome, int):
        return [{"exit": outcome}]
    raise _gone(outcome)
