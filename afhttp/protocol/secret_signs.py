"""Telling a secret from ordinary data, by its name and its shape together.

A name alone misleads: `"token": "ETH"` is a currency, `"pass": 87` a mark, and `"password": "Passwort"` a translation.
The more a name is used for other things, the more its value has to look like a secret.
"""

import re
from functools import lru_cache
from typing import Literal

Name = Literal["sure", "likely", "possible"]

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDING = r"(?: (?:confirm|confirmation|hash|value))?$"
_SURE = re.compile(
    r"(?:passw(?:or)?d|passphrase|passcode|(?:api|access|private|secret|auth|client|subscription|functions) ?key"
    r"|(?:access|refresh|id|auth|api|session|csrf|xsrf|security|bearer) ?token|(?:client|api|app|consumer) ?secret"
    r"|\b(?:pwd|jwt|otp|cvv|cvc)|(?:card|cc) ?num(?:ber)?|code verifier|saml response|client assertion)" + _ENDING
)
_LIKELY = re.compile(
    r"(?:token|secret|signature|credentials?|authorization|authentication|cookie|(?:license|session) ?key"
    r"|sess(?:ion)? ?id|\b(?:pass|sig|auth|sid|csrf|xsrf|bearer))" + _ENDING
)
_POSSIBLE = {"key", "code", "session", "ticket"}
_CURSOR = re.compile(r"(?:page|next|prev|continuation|cursor|sync|pagination) ?token$")
_NOTHING = {"", "null", "true", "false", "none", "undefined", "***"}
_SYMBOL = re.compile(r"[A-Z]{2,6}|\d{1,3}")
_PLAIN_PIECE = re.compile(
    r"\d+|[A-Z]+|[A-Z]?[a-z]+|[A-Za-z\d]{1,4}|[A-Z]?[a-z]{3,}+(?:[A-Z][a-z]{2,}+)*+\d{0,4}|[A-Z]{2,}\d+"
)
_PIECES = re.compile(r"[A-Za-z\d]+")
_LEDGER_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
_CARD = re.compile(r"(?<![\w.-])[2-6](?:[ -]?\d){14,15}(?![\w-]|\.\d)")

SHAPES = re.compile(
    r"(?<=Bearer )(?=[\w.~+/=-]{0,40}[\dA-Z_])[\w.~+/=-]{12,}|(?<![\w-])(?:eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"
    r"|(?:[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|sk-(?:proj|ant)-)[\w-]{16,}|AKIA[A-Z\d]{16}\b)"
    r"|(?<=PRIVATE KEY-----)[\sA-Za-z\d+/=\\]{40,}"
)
"""What is a secret under any name."""
SHAPE_MARKS = (
    "Bearer ",
    "eyJ",
    "k_live_",
    "k_test_",
    "gh",
    "github_pat_",
    "glpat-",
    "xox",
    "sk-",
    "AKIA",
    "PRIVATE KEY",
)
"""A text that has none of these has none of the shapes."""


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> Name | None:
    words = " ".join(_WORDS.findall(name[-100:])).lower()
    if _CURSOR.search(words) or words.startswith("access control"):
        return None
    if _SURE.search(words):
        return "sure"
    if _LIKELY.search(words):
        return "likely"
    return "possible" if name.lower() in _POSSIBLE else None


def is_secret_name(name: str) -> bool:
    """For a header, a form's field or an input, whose value is not at hand or is a credential whatever its shape."""
    return kind_of_name(name) in ("sure", "likely")


def is_word(value: str) -> bool:
    return len(value) <= 12 and value.isalpha() and value[1:] == value[1:].lower()


def looks_random(value: str) -> bool:
    """As a generated credential does, and `SKU-2024-TEA-000123` or `iphone-15-pro-256gb` does not."""
    if len(value) < 16 or " " in value or _LEDGER_ADDRESS.fullmatch(value):
        return False
    pieces = _PIECES.findall(value[:1000])
    return any(len(piece) >= 20 or (len(piece) >= 6 and not _PLAIN_PIECE.fullmatch(piece[:20])) for piece in pieces)


def _is_label(value: str) -> bool:
    """Whether it is something for a person to read, as in a file of translations or a list of a form's mistakes."""
    words = value[:300].split()
    if len(words) > 2 or not value.isascii():
        return not any(map(looks_random, words)) and (len(words) > 1 or value.isalpha())
    return bool(words) and value[0].isupper() and all(is_word(word.strip(".:?*")) for word in words)


def _is_ordinary(value: str) -> bool:
    if " " in value.strip():
        return not (value.startswith(("Bearer ", "Basic ")) or any(map(looks_random, value[:1000].split())))
    has_digit = any(map(str.isdigit, value[:100]))
    return len(value) <= (5 if has_digit else 15) or not value.isascii() or bool(_LEDGER_ADDRESS.fullmatch(value))


def is_secret(name: str, value: str, sent: bool) -> bool:
    """sent: it is in a URL, a request or a log line. A server's reply is mostly data, and gets the benefit of doubt."""
    kind = kind_of_name(name)
    if value.lower() in _NOTHING:
        return False
    if kind is None:
        return sent and name.lower() == "pin" and value.isdecimal() and len(value) >= 4
    if kind == "possible":
        return looks_random(value) and (sent or not re.search(r"[/:]|\.\w{2,4}$", value[-200:]))
    if kind == "sure":
        return sent or not _is_label(value)
    return not (_SYMBOL.fullmatch(value) if sent else _is_ordinary(value))


def card_numbers(text: str) -> list[str]:
    """Those that pass the Luhn check."""
    found = []
    for match in _CARD.finditer(text):
        digits = [int(char) for char in reversed(match[0]) if char.isdigit()]
        if (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0:
            found.append(match[0])
    return found
