"""The options of the `extract` stage."""

import re
from typing import Annotated, Literal

from pydantic import Field

from afhttp.protocol.arguments import flag
from afhttp.protocol.options import Options


class Extract(Options):
    each: Annotated[str | None, flag("A row for each match of this selector (one, for the whole page).", "CSS")] = None
    fields: Annotated[
        dict[str, str],
        Field(min_length=1),
        flag("By name: `css` for its text, `css@attribute`, either with `[]` after it for all matches, or `$url`."),
    ]
    format: Annotated[Literal["json", "csv"], flag("json or csv.")] = "json"


def split_field(written: str) -> tuple[str, str | None, bool]:
    """Its selector (empty for the row's own element), its attribute, and whether it takes all matches."""
    match = re.fullmatch(r"(.*?)(?:@([\w:-]+))?(\[\])?", written.strip(), re.S)
    assert match
    return match[1].strip(), match[2], bool(match[3])
