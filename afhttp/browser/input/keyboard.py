"""The keyboard, with a US layout."""

import asyncio
import sys
from typing import NamedTuple

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.protocol.errors import AfhttpError


class Key(NamedTuple):
    key: str
    code: str
    number: int
    text: str = ""
    shifted: bool = False


_MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_NUMBERS = {"Backspace": 8, "Tab": 9, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "Insert": 45}
_NUMBERS |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46, "ContextMenu": 93}
_NUMBERS |= {f"F{number}": 111 + number for number in range(1, 13)}
_NAMED = {name.lower(): Key(name, name, number) for name, number in _NUMBERS.items()}
_NAMED |= {name.lower(): Key(name, f"{name}Left", n) for name, n in zip(_MODIFIERS, (18, 17, 91, 16), strict=True)}
_NAMED |= {"enter": Key("Enter", "Enter", 13, "\r"), "space": Key(" ", "Space", 32, " ")}
_ALIASES = {"ctrl": "control", "cmd": "meta", "command": "meta", "option": "alt", "esc": "escape", "return": "enter"}
_ALIASES |= {
    "del": "delete",
    " ": "space",
    "\n": "enter",
    "\t": "tab",
    "controlormeta": "meta" if sys.platform == "darwin" else "control",
}
_ALIASES |= {way: f"arrow{way}" for way in ("up", "down", "left", "right")}
_CAPS = [(f"{digit}{sign}", f"Digit{digit}", 48 + digit) for digit, sign in enumerate(")!@#$%^&*(")]
_CAPS += [(chr(n + 32) + chr(n), f"Key{chr(n)}", n) for n in range(65, 91)]
_CAPS += [
    (";:", "Semicolon", 186),
    ("=+", "Equal", 187),
    (",<", "Comma", 188),
    ("-_", "Minus", 189),
    (".>", "Period", 190),
]
_CAPS += [("/?", "Slash", 191), ("`~", "Backquote", 192), ("[{", "BracketLeft", 219), ("\\|", "Backslash", 220)]
_CAPS += [("]}", "BracketRight", 221), ("'\"", "Quote", 222)]
_PRINTED = {char: Key(char, code, n, char, bool(shift)) for chars, code, n in _CAPS for shift, char in enumerate(chars)}
_SHIFTED = {chars[0]: chars[1] for chars, _, _ in _CAPS}
# On macOS these shortcuts belong to the system's menu, so the browser has to be told what they mean.
_MAC_COMMANDS = {"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo"}


def _key(name: str) -> Key:
    if key := _PRINTED.get(name) or _NAMED.get(_ALIASES.get(name.lower(), name.lower())):
        return key
    if len(name) == 1:
        return Key(name, "", 0, name)
    raise AfhttpError(
        "invalid_argument", "that is not a key", "Name one such as Enter, Tab, ArrowDown, a or Control+a."
    )


def _events(held: list[Key], key: Key) -> list[Params]:
    def event(kind: str, pressed: Key, modifiers: int) -> Params:
        return {
            "type": kind,
            "key": pressed.key,
            "code": pressed.code,
            "windowsVirtualKeyCode": pressed.number,
            "modifiers": modifiers,
        }

    masks = [sum(_MODIFIERS[modifier.key] for modifier in held[:count]) for count in range(len(held) + 1)]
    mask = masks[-1] | (_MODIFIERS["Shift"] if key.shifted and not held else 0)
    if mask & _MODIFIERS["Shift"] and key.key in _SHIFTED:
        key = _PRINTED[_SHIFTED[key.key]]
    types_text = key.text and not mask & ~_MODIFIERS["Shift"]
    down = event("keyDown", key, mask) | {"text": key.text} if types_text else event("rawKeyDown", key, mask)
    if sys.platform == "darwin" and mask == _MODIFIERS["Meta"] and key.key in _MAC_COMMANDS:
        down["commands"] = [_MAC_COMMANDS[key.key]]
    before = [event("rawKeyDown", modifier, masks[index + 1]) for index, modifier in enumerate(held)]
    after = [event("keyUp", modifier, masks[index]) for index, modifier in enumerate(held)]
    return [*before, down, event("keyUp", key, mask), *reversed(after)]


def chord(spelled: str) -> list[Params]:
    """The events of `Control+Shift+a`."""
    *names, last = [*spelled[:-1].split("+")[:-1], "+"] if spelled.endswith("+") else spelled.split("+")
    held = [_key(name) for name in names]
    if any(key.key not in _MODIFIERS for key in held):
        raise AfhttpError("invalid_argument", "only Alt, Control, Meta and Shift can be held down")
    return _events(held, _key(last))


async def send(session: CdpSession, events: list[Params]) -> None:
    await asyncio.gather(*(session.send("Input.dispatchKeyEvent", **event) for event in events))


async def paste(session: CdpSession, text: str) -> None:
    """Insert text at once. A `keyup` follows, as after a real paste, since older pages listen for nothing else."""
    released = _events([], _PRINTED.get(text[-1]) or _PRINTED["v"])[-1]
    await asyncio.gather(session.send("Input.insertText", text=text), send(session, [released]))


async def type_text(session: CdpSession, text: str) -> None:
    """Key by key, each handled before the next, as a field that moves the focus along expects."""
    for char in text:
        if char in _PRINTED or char in " \n":
            await send(session, _events([], _key(char)))
        else:
            await session.send("Input.insertText", text=char)
