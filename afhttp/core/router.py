"""Where a call runs: in this process, in its session's daemon, or in the daemon that has its profile."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from afhttp.core.batch_context import NO_BATCH, BatchContext
from afhttp.core.core import Core, classified
from afhttp.core.daemon_client import DaemonLink
from afhttp.core.fetch import run_fetch
from afhttp.core.host_commands import run_control
from afhttp.core.session import LiveSession
from afhttp.core.session_commands import run_command
from afhttp.identity.registry import OwnedByDaemon
from afhttp.ipc import addresses
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import Cdp, Control
from afhttp.protocol.options import FetchOptions, Options, SessionOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import CommandResult, FetchResult
from afhttp.takeover.kept_tabs import with_a_place_for_the_login

T = TypeVar("T")
OWNER_ROUNDS = 200
"""Tries at a profile whose daemon is shutting down, a twentieth of a second apart."""


async def _where_the_profile_is(
    session: LiveSession | None, here: Callable[[], Awaitable[T]], there: Callable[[DaemonLink, str], Awaitable[T]]
) -> T:
    """Make a call `here` or, if another daemon has its profile, `there`, as the guest of the given name."""
    for _ in range(OWNER_ROUNDS):
        if session and session.host:
            return await session.forwarded(there(session.host, session.name))
        try:
            return await here()
        except OwnedByDaemon as owner:
            link = await DaemonLink.to_owner(owner)
        if session:
            session.host = link
        elif link:
            return await there(link, "")
    raise AfhttpError("profile_locked", "the profile belongs to a daemon that takes no calls")


def _daemon_of(core: Core, name: str, caller: Caller) -> DaemonLink | None:
    """None if this process is that session's daemon."""
    if core.home and core.home[1] == name:
        return None
    return DaemonLink(addresses.socket_folder(caller.env), name)


def _needs_a_daemon(options: FetchOptions, caller: Caller) -> bool:
    """Whether its tab or its panel must outlive the caller, with no host to keep them."""
    source = (options.source(caller.env) or ("", ""))[0]
    return source not in ("endpoint_url", "cdp") or (source == "cdp" and options.takeover)


async def fetch(
    core: Core,
    options: FetchOptions,
    caller: Caller,
    session: LiveSession | None = None,
    batch_context: BatchContext = NO_BATCH,
) -> FetchResult:
    core.check_process()
    options = with_a_place_for_the_login(options, caller.env)
    name = options.session or caller.env.get("AFHTTP_SESSION")
    if session is None and name:
        if daemon := _daemon_of(core, name, caller):
            return await daemon.fetch(options, caller, start=True, extra=batch_context.for_a_daemon())
        session = core.session(name)
    elif session is None and (options.takeover or options.named_tab):
        if not core.home and _needs_a_daemon(options, caller):
            daemon = DaemonLink(addresses.socket_folder(caller.env), "default")
            return await daemon.fetch(options, caller, start=True, guest="")
        if core.home and options.named_tab and not options.names_identity(caller.env):
            batch_context = BatchContext(core.handover.identity_with(options.named_tab))
            session = None if batch_context.identity else core.session(core.home[1])
    return await _where_the_profile_is(
        session,
        lambda: run_fetch(core, options, caller, session, batch_context),
        lambda link, guest: link.fetch(options, caller, guest=guest, extra=batch_context.for_a_daemon()),
    )


async def command(
    core: Core, session: LiveSession, name: str, arguments: Options, options: SessionOptions, caller: Caller
) -> CommandResult:
    return await _where_the_profile_is(
        session,
        lambda: run_command(core, session, name, arguments, options, caller),
        lambda link, guest: link.command(name, arguments, options, caller=caller, guest=guest),
    )


async def control(
    core: Core, name: str, arguments: Control, caller: Caller, session: LiveSession | None = None
) -> CommandResult:
    """A command about a browser as a whole, such as `tabs list` or `cdp`."""
    with classified(Redactor()):
        if isinstance(arguments, Cdp) and isinstance(arguments.params, str):
            arguments = Cdp.parse(arguments.given() | {"params": _decoded(await caller.read(arguments.params[1:]))})
        source = None if arguments.session else arguments.as_call().source(caller.env)
        if session is None and (source is None or source[0] == "provider"):
            wanted = arguments.session or caller.env.get("AFHTTP_SESSION") or "default"
            if daemon := _daemon_of(core, wanted, caller):
                return await daemon.command(name, arguments, caller=caller, start=True)
            session = core.session(wanted)
        return await _where_the_profile_is(
            session,
            lambda: run_control(core, name, arguments, caller, session),
            lambda link, guest: link.command(name, arguments, caller=caller, guest=guest),
        )


def _decoded(content: bytes) -> dict[str, Any]:
    import json  # It finds the encoding, with or without a BOM.

    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(params := json.loads(content), dict):
            return params
    raise AfhttpError("invalid_argument", "--params is not a JSON object")
