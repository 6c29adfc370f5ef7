"""How a snapshot's layout is written onto the tree, so that one converter serves both paths."""

HIDDEN = "data-afhttp-hidden"
SHOWN = "data-afhttp-shown"
"""The browser drew it, whatever its markup suggests."""
FLOW = "data-afhttp-flow"
"""`block`, `inline`, `apart` (inline, with a gap around it), `code`, or a table part: `table`, `tr` or `td`."""
