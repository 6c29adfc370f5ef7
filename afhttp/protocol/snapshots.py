"""The DOM snapshot that the browser hands to the converter, and the decoding of any CDP message."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

_SURROGATE_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.I)


def decode_message(message: bytes) -> Any:
    """A JavaScript string may hold half a surrogate pair, which no UTF-8 file can: it becomes U+FFFD."""
    try:
        return orjson.loads(message)
    except orjson.JSONDecodeError:
        mended = _SURROGATE_ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], message)
        return orjson.loads(mended.decode("utf-8", "replace"))


class Style(NamedTuple):
    """The computed styles that a snapshot carries, in order."""

    display: str
    visibility: str
    opacity: str
    font_size: str
    font_family: str
    color: str
    background_color: str
    background_image: str
    position: str
    overflow_x: str
    overflow_y: str
    clip: str
    clip_path: str
    white_space_collapse: str
    content_visibility: str
    flex_direction: str
    order: str
    cursor: str
    transition_duration: str
    animation_name: str


STYLE_NAMES = [name.replace("_", "-") for name in Style._fields]


@dataclass
class Snapshot:
    """The documents of one renderer process."""

    reply: bytes
    """The undecoded reply to `DOMSnapshot.captureSnapshot`, so that a huge one is decoded away from the event loop."""
    remote_frames: dict[int, "Snapshot"] = field(default_factory=dict)
    """The frames that live in other processes, by the backend node id of their `iframe`."""
    is_markup: bool = False
    """The browser has no layout to give, so `reply` is its DOM as HTML."""

    @property
    def size(self) -> int:
        return len(self.reply) + sum(frame.size for frame in self.remote_frames.values())
