"""`fetch-many` and `crawl`: an event for each URL or, on a terminal, a progress bar."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from afhttp.batch.batch import Batch, streamed
from afhttp.batch.url_lists import read_list
from afhttp.cli import output
from afhttp.cli.parser import Common
from afhttp.cli.registry import CrawlFrom, FetchMany
from afhttp.cli.run_in_daemon import with_body_read
from afhttp.core.core import Core
from afhttp.protocol.batch_options import BatchItem, BatchResult
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError


@contextlib.contextmanager
def _reporter(common: Common, total: int | None) -> Iterator[Callable[[BatchItem], None]]:
    if not (os.isatty(2) and common.output_to == "split"):
        yield lambda item: output.emit_progress(item.payload, common)
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TextColumn("{task.fields[failed]} failed"))
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=total, failed=0)

        def advance(item: BatchItem) -> None:
            failed = bar.tasks[0].fields["failed"]
            if not item.ok:
                failed += 1
                bar.console.print(
                    output.one_line([item.cause, item.error.message if item.error else item.url]),
                    markup=False,
                    highlight=False,
                )
            bar.update(task, advance=1, failed=failed)

        yield advance
        bar.update(task, total=bar.tasks[0].completed)


async def run(core: Core, options: FetchMany | CrawlFrom, common: Common) -> BatchResult:
    caller, total = Caller(), None
    options = await with_body_read(options, caller)
    with contextlib.ExitStack() as stack:
        if isinstance(options, CrawlFrom):
            batch = Batch(core, caller, options, options.url)
        else:
            path = caller.path(options.file)
            on_disk = options.file != "-" and path.is_file()
            if os.isatty(2) and on_disk and not options.resume:
                with path.open("rb") as counted:
                    total = sum(1 for _ in read_list(counted))
            stream = sys.stdin.buffer if options.file == "-" else path.open("rb")
            items = streamed(read_list(stream), may_block=not on_disk)  # type: ignore[arg-type]
            batch = Batch(core, caller, options, items)
        report = stack.enter_context(_reporter(common, total))
        async with contextlib.aclosing(aiter(batch)) as outcomes:
            async for item in outcomes:
                report(item)
    assert batch.summary
    if not batch.summary.total:
        raise batch.summary.added_to(AfhttpError("invalid_argument", "there was no URL to fetch", "Correct the list."))
    if not batch.summary.succeeded:
        raise batch.summary.added_to(AfhttpError("too_many_failures", "every URL failed"))
    return batch.summary
