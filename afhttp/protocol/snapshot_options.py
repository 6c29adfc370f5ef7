"""The options of the `snapshot` command."""

from typing import Annotated

from pydantic import Field

from afhttp.protocol.arguments import flag
from afhttp.protocol.options import Options


class SnapshotArgs(Options):
    interactive: Annotated[bool, flag("Only what can be acted on.", short="-i")] = False
    compact: Annotated[bool, flag("Leave out containers that have no name.", short="-c")] = False
    depth: Annotated[int | None, Field(gt=0), flag("Only this many levels.", "N", short="-d")] = None
    selector: Annotated[str | None, flag("Only this part of the page.", "CSS", short="-s")] = None
    urls: Annotated[bool, flag("Show where links lead.", short="-u")] = False
    diff: Annotated[bool, flag("Only the lines that changed since the last snapshot.")] = False
