"""`snapshot`: the page's elements as text, with the refs that actions take."""

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.page.actions import ActionResult
from afhttp.page.observation import page_elements
from afhttp.page.snapshot_text import difference, lines_of
from afhttp.page.targets import matches
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.session_commands import Snapshot
from afhttp.protocol.targets import parse_target
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run

_MAX_SCOPES = 500


@stage(needs=["page"], gives="snapshot_text", page="shared", options=Snapshot, answers=True)
async def snapshot(run: Run, page: Waiter, options: Snapshot) -> ActionResult:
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
    result: ActionResult = {"url": tab.frames.main.url[:2000]}
    if options.diff and before is not None:
        lines = await run.compute(len(before) * len(lines), difference, before, lines)
        result["changed"] = bool(lines)
    shown = run.redactor.known(text := "\n".join(lines))
    if shown != text:
        run.warn_of_masking("snapshot")
    return result | await bounded(run, "snapshot", shown, run.max_output)
