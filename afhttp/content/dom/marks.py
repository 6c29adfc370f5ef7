"""The attributes that record a snapshot's layout on the tree, so that one converter serves HTTP and the browser."""

HIDDEN = "data-afhttp-hidden"
"""`boxed` if it still takes up room."""
SHOWN = "data-afhttp-shown"
"""The browser drew it, whatever its markup suggests."""
FLOW = "data-afhttp-flow"
"""`block`, `inline`, `apart` or `joined` (a box in a line, with a gap or none), `code`, `table`, `tr` or `td`."""
