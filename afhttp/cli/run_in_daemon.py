"""Runs a parsed command, in the daemon or in the caller's own process."""

import shlex
from collections.abc import Awaitable
from typing import TYPE_CHECKING, TypeVar

import orjson
from pydantic import BaseModel

from afhttp.cli import output
from afhttp.cli.parser import Invocation, parse
from afhttp.cli.registry import Batch, Close
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event, result_event
from afhttp.protocol.host_options import Control
from afhttp.protocol.options import FetchOptions, PageOptions, SessionOptions
from afhttp.protocol.results import CommandResult

if TYPE_CHECKING:
    from afhttp.server.daemon.server import Daemon

Requesting = TypeVar("Requesting", bound=PageOptions)


async def answer(work: Awaitable[BaseModel], invocation: Invocation) -> list[output.Message]:
    try:
        return [output.printed(result_event(await work), invocation.common), {"exit": 0}]
    except Exception as error:
        return output.failed(AfhttpError.from_exception(error), invocation.common)


async def with_body_read(options: Requesting, caller: Caller) -> Requesting:
    if options.data and options.data.startswith(b"@"):
        return options.model_copy(update={"data": await caller.read(options.data[1:].decode())})
    return options


async def in_daemon(
    daemon: "Daemon", argv: list[str], caller: Caller, mismatch: AfhttpError | None
) -> list[output.Message]:
    invocation = parse(argv, caller.env)
    command, arguments = invocation.command, invocation.arguments
    if messages := output.immediate(invocation):
        return [{"local": True}] if mismatch else messages  # The caller's own installation knows best what it takes.
    assert command
    everyone = isinstance(arguments, Close) and arguments.all
    if command.runs == "locally" or everyone or invocation.session(caller.env) != daemon.session:
        return [{"local": True}]
    if mismatch and command.runs != "in_daemon":
        return output.failed(mismatch, invocation.common)
    return await answer(_work(daemon, invocation, caller), invocation)


async def _work(daemon: "Daemon", invocation: Invocation, caller: Caller) -> BaseModel:
    from afhttp.core import router

    assert invocation.command
    name, arguments = invocation.command.name, invocation.arguments
    if isinstance(arguments, FetchOptions):
        return await router.fetch(daemon.core, await with_body_read(arguments, caller), caller)
    if isinstance(arguments, Control):
        return await router.control(daemon.core, name, arguments, caller)
    if isinstance(arguments, Batch):
        return await _batch(daemon, arguments, invocation.options, caller)
    if name in ("close", "session"):
        return await daemon.close() if name == "close" else daemon.describe()
    return await router.command(
        daemon.core, daemon.core.session(daemon.session), name, arguments, invocation.options, caller
    )


async def _lines(batch: Batch, caller: Caller) -> list[list[str]]:
    try:
        text = "" if batch.commands else (await caller.read("-")).decode("utf-8-sig")
        listed = batch.commands or (orjson.loads(text) if text.lstrip().startswith("[") else text.splitlines())
        lines = [shlex.split(line) if isinstance(line, str) else [*map(str, line)] for line in listed]
    except (ValueError, TypeError) as error:
        raise AfhttpError(
            "invalid_argument", f"the commands cannot be read ({type(error).__name__})", "Check their quotes."
        ) from None
    return [line for line in lines if line and not line[0].startswith("#")]


async def _batch(daemon: "Daemon", batch: Batch, shared: SessionOptions, caller: Caller) -> CommandResult:
    lines = await _lines(batch, caller)
    await caller.bring_variables([word for line in lines for word in line])
    steps = [parse(line, caller.env) for line in lines]
    for number, step in enumerate(steps, 1):  # All are checked before any is run.
        if step.rejection:
            step.rejection.message = f"command {number}: {step.rejection.message}"
            raise step.rejection
        foreign = step.named_session not in (None, daemon.session)
        if step.text or not step.command or step.command.runs == "locally" or step.command.name == "batch" or foreign:
            raise AfhttpError("invalid_argument", f"command {number} cannot run in this session's batch")
        step.options = SessionOptions.parse(shared.given() | step.options.given())
    results, failures = [], []
    for number, step in enumerate(steps, 1):
        try:
            results.append(result_event(await _work(daemon, step, caller))["result"])
        except AfhttpError as error:
            results.append({"error": error_event(error)["error"]})
            failures.append(f"command {number} failed with {error}")
            if batch.bail:
                break
    if failures:
        failure = AfhttpError("batch_failed", "; ".join(failures[:3]))
        failure.details["results"] = results
        raise failure
    return CommandResult(code="batch", results=results)
