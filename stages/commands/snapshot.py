"""`snapshot`: the page's elements as text, with the refs that actions take."""

from pathlib import Path
from typing import NotRequired

from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.observation import page_elements
from afhttp.page.snapshot_text import difference, lines_of
from afhttp.page.targets import matches
from afhttp.protocol.command_fields import Truncated
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.snapshot_options import SnapshotArgs
from afhttp.protocol.targets import parse_target
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run

_MAX_SCOPES = 500


class SnapshotFields(Truncated):
    url: str
    snapshot: str
    snapshot_file: NotRequired[Path]
    changed: NotRequired[bool]


@command(changes_page=False, options=SnapshotArgs, example="-i", in_mcp=False)
async def snapshot(run: Run, page: Page, options: SnapshotArgs) -> SnapshotFields:
    """Show the page's elements, each with a ref."""
    tab, scope = page.tab, None
    if options.selector:
        handles, count = await matches(run, tab, parse_target(options.selector), _MAX_SCOPES)
        if not count:
            raise AfhttpError("selector_unmatched", f"nothing matches {options.selector}")
        if count > _MAX_SCOPES:
            run.warn("content_partial", f"only the first {_MAX_SCOPES} of {count} matches are shown")
        scope = frozenset([(handle.frame.id, await handle.backend_id()) for handle in handles])
    outline, elements = await page_elements(run, tab, not options.interactive, scope)
    if outline.truncated:
        run.warn("content_partial", f"the snapshot stopped at its {outline.truncated}; narrow it with --selector")
    await run.learn_secrets()
    lines = lines_of(outline, elements, options, run.redactor)
    # A difference makes sense only between two views of the same kind.
    view = options.model_copy(update={"diff": False}).model_dump_json()
    before, page.last_snapshots[view] = page.last_snapshots.get(view), lines
    result: SnapshotFields = {"url": page.url[:2000], "snapshot": ""}
    if options.diff and before is not None:
        lines = await run.compute(len(before) * len(lines), difference, before, lines)
        result["changed"] = bool(lines)
    shown = run.redactor.known(text := "\n".join(lines))
    if shown != text:
        run.warn_of_masking("snapshot")
    result |= await bounded(run, "snapshot", shown, run.max_output)
    return result
