"""Telling a secret from ordinary data, by its name and its shape together.

A name alone misleads: `"token": "ETH"` is a currency, `"pass": 87` a mark, and `"password": "Passwort"` a translation.
The more a name is used for other things, the more its value has to look like a secret.
"""

import base64
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal

Name = Literal["sure", "likely", "hinted", "possible"]
"""For example `password`, `token`, `tokens` and `code`."""
Place = Literal["request", "address", "reply"]
"""Where a value is. A log line counts as a request. A reply is mostly data, and gets the most benefit of the doubt."""

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDING = (
    r"(?: ?(?:confirm|confirmation|again|repeat|repeated|retype|verify|new|old|current|plain|hash|value|input|field))?$"
)
_SURE_WORDS = (
    r"(?:pass ?w(?:or)?d|passphrase|passcode|(?:api|app|access|private|secret|auth|client|subscription|functions) ?key"
    r"|(?:access|refresh|id|auth|api|session|csrf|xsrf|security|bearer) ?token|(?:client|api|app|consumer) ?secret"
    r"|\b(?:pwd|pword|pswd|jwt|t?otp|cvv|cvc)|(?:card|cc) ?num(?:ber)?|code verifier|saml response|client assertion"
    r"|(?:security|recovery|backup|one time) code)"
)
_SURE = re.compile(_SURE_WORDS + _ENDING)
_LIKELY = re.compile(
    r"(?:token|secret|signature|credentials?|authorization|authentication|cookie|(?:license|session) ?key"
    r"|sess(?:ion)? ?id|\b(?:(?:user|new|old|login)?(?:pass|pw)|psw|sig|auth|sid|csrf|xsrf|bearer))" + _ENDING
)
_HINTED = re.compile(_SURE_WORDS + r"|(?:token|secret)s$")
_CHOSEN = re.compile(r"pass|pw|psw|secret")
"""What a person makes up may be any word. Other credentials come from a generator."""
_QUESTION = re.compile(r"(?:has|is|can|should|show|use|uses|needs?|requires?|enable|allow|remember) ")
_DESCRIPTION = re.compile(r"\b(?:ids?|uuid|url|uri|link|path|name|type|address|prefix|version)$")
_PUBLIC_KEY = re.compile(r"idempoten|cache|surrogate|socket|public|site|partition|routing|request|object|row")
_CARD_NAME = re.compile(r"card|\b(?:cc|pan)\b")
_SECRET_AUTOCOMPLETE = re.compile(r"cc-csc|one-time-code|-password")
_POSSIBLE = {"key", "code", "session", "ticket"}
NAME_MARKS = re.compile(
    r"p(?:ass|w|sw|in)|token|key|s(?:ecret|ig|ess|id|aml|rf)|c(?:ode|red|ookie|v[vc]|ard|c)|a(?:uth|ssert)|jwt|otp"
    r"|bearer|ticket"
)
"""A lower-case text that has none of these names no secret."""
_CURSOR = re.compile(r"(?:page|next|prev|continuation|cursor|sync|pagination) ?tokens?$")
_NOTHING = {"", "null", "true", "false", "none", "undefined", "***"}
_STATE = re.compile(
    r"(?:not[ _-])?(?:yes|no|on|off|set|unset|enabled|disabled|required|optional|missing|invalid|expired|hidden)", re.I
)
_SYMBOL = re.compile(r"[A-Z]{2,6}|\d{1,3}")
_PLAIN_PIECE = re.compile(
    r"\d+|[A-Z]+|[A-Z]?[a-z]+|[A-Za-z\d]{1,4}|[A-Z]?[a-z]{3,}+(?:[A-Z][a-z]{2,}+)*+\d{0,4}|[A-Z]{2,}\d+"
)
_PIECES = re.compile(r"[A-Za-z\d]+")
_ULID = re.compile(r"0[\dA-HJKMNP-TV-Z]{25}")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.I)
_SERIAL = re.compile(r"[A-Z\d]{4,5}(?:-[A-Z\d]{4,5}){3,7}")
_ISSUER = re.compile(r"4|5[1-5]|2[2-7]|3[457]|6[0245]")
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
def _spelled_out(name: str) -> str:
    return " ".join(_WORDS.findall(name[-100:])).lower()


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> Name | None:
    words = _spelled_out(name)
    if _CURSOR.search(words) or words.startswith("access control"):
        return None
    if _SURE.search(words):
        return "hinted" if _QUESTION.match(words) else "sure"
    if _LIKELY.search(words):
        return "hinted" if _QUESTION.match(words) else "likely"
    if _HINTED.search(words) and not _DESCRIPTION.search(words):
        return "hinted"
    return "possible" if name.lower() in _POSSIBLE else None


def _is_chosen(name: str) -> bool:
    return bool(_CHOSEN.search(_spelled_out(name)))


def is_card_name(name: str) -> bool:
    return bool(_CARD_NAME.search(_spelled_out(name)))


def is_secret_name(name: str) -> bool:
    """Whether the name alone marks a header, a form field or an input as a credential, whatever its value."""
    return kind_of_name(name) in ("sure", "likely")


def is_word(value: str) -> bool:
    return len(value) <= 12 and value.isalpha() and value[1:] == value[1:].lower()


def _is_long_word(piece: str) -> bool:
    """Whether it is spelled like `internationalization`, which letters drawn at random seldom are."""
    if not (piece.isalpha() and piece[1:].islower()) or len(piece) > 30 or re.search("[^aeiouy]{5}", piece):
        return False
    return sum(map(piece.count, "aeiouy")) >= len(piece) * 0.3 and sum(map(piece.count, "jkqvwxz")) <= 2


def _is_plain(piece: str) -> bool:
    """Whether a run of letters and digits is a word, a number, or a name such as `uint256`."""
    if len(piece) > 12 and piece.isalpha() and piece[1:].islower():
        return _is_long_word(piece)
    return len(piece) < 6 or (len(piece) < 20 and bool(_PLAIN_PIECE.fullmatch(piece)))


def is_wording(value: str) -> bool:
    """Whether it is words alone, such as `bitcoin` or `two-factor-required`."""
    return all(piece.isalpha() and _is_plain(piece) for piece in _PIECES.findall(value[:1000]))


def looks_generated(value: str) -> bool:
    """Whether it is more than words and short numbers, as `SKU-2024-TEA-000123` and `iphone-15-pro-256gb` are not."""
    if _LEDGER_ADDRESS.fullmatch(value):
        return False
    if _SERIAL.fullmatch(value) or (len(value) >= 15 and value.isdecimal()):
        return True
    return not all(map(_is_plain, _PIECES.findall(value[:1000])))


def looks_random(value: str) -> bool:
    """Whether it is generated, and long enough to be a credential on little other evidence."""
    if len(value) < 16 or " " in value or _LEDGER_ADDRESS.fullmatch(value):
        return False
    return not all(map(_is_plain, _PIECES.findall(value[:1000])))


def _looks_like_a_password(value: str) -> bool:
    """As `hunter22` and `Summer!x` do, and `2024-season` does not."""
    return len(value) >= 6 and " " not in value and bool(re.search(r"[A-Za-z][\d!@#$%^&*]|\d[A-Za-z]", value[:200]))


def is_basic_login(value: str) -> bool:
    """Whether it is `Basic` and the Base64 of `user:password`."""
    if not value.startswith("Basic "):
        return False
    try:
        login = base64.b64decode(value[6:], validate=True).decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _is_label(value: str) -> bool:
    """Whether it is something for a person to read, as in a file of translations or a list of a form's mistakes."""
    words = value[:300].split()
    if len(words) > 2 or not value.isascii():
        return not any(map(looks_random, words)) and (len(words) > 1 or value.isalpha())
    return bool(words) and value[0].isupper() and all(is_word(word.strip(".:?*")) for word in words)


def _is_secret_in_reply(name: str, value: str) -> bool:
    """For a name such as `token`, which is a currency or a word as often as a credential."""
    if value.startswith(("Bearer ", "Basic ")):
        return not is_wording(value)
    if name.lower().endswith("cookie") and "=" in value:
        return True
    if " " in value.strip():
        return any(map(looks_random, value[:1000].split()))
    return value.isascii() and (looks_generated(value) or (_is_chosen(name) and _looks_like_a_password(value)))


def _is_secret_by_likely_name(name: str, value: str, place: Place) -> bool:
    if place == "reply":
        return _is_secret_in_reply(name, value)
    if _SYMBOL.fullmatch(value):
        return False
    if place == "request" or _is_chosen(name):
        return True
    if value.isdecimal() and _spelled_out(name).endswith("id"):  # A story's or a shop's. A session's is long.
        return looks_generated(value)
    return not is_wording(value)


def _is_secret_by_possible_name(name: str, value: str, place: Place) -> bool:
    if not looks_random(value) or (name != "session" and _ULID.fullmatch(value)):
        return False
    if place != "reply":
        return True
    return not (re.search(r"[/:]|\.\w{2,4}$", value[-200:]) or (name == "code" and _UUID.fullmatch(value)))


def _is_card(name: str, value: str, place: Place) -> bool:
    """One number in ten passes the Luhn check, so its name or its direction has to agree."""
    if not (15 <= len(value) <= 19 and _ISSUER.match(value) and card_numbers(value) == [value]):
        return False
    return not _DESCRIPTION.search(_spelled_out(name)) and (place == "request" or is_card_name(name))


def is_secret(name: str, value: str, place: Place) -> bool:
    if value.lower() in _NOTHING:
        return False
    if _is_card(name, value, place) or is_basic_login(value):
        return True
    kind = kind_of_name(name)
    if kind is None:  # In an address or a reply, a PIN is a postal code.
        return place == "request" and name.lower() == "pin" and value.isdecimal() and len(value) >= 4
    if kind == "possible":
        return _is_secret_by_possible_name(name.lower(), value, place)
    if kind == "hinted":
        return looks_random(value) and "://" not in value
    if kind == "likely":
        return _is_secret_by_likely_name(name, value, place)
    if place != "reply":
        return True
    return not (_is_label(value) or _STATE.fullmatch(value) or (is_word(value) and not _is_chosen(name)))


def is_worth_learning(name: str, value: str, place: Place) -> bool:
    """Whether a secret is certain enough to be masked everywhere. A wrong guess would cost the page its own words."""
    if " " in value and (_is_label(value) or place == "reply") and not value.startswith(("Bearer ", "Basic ")):
        return False
    kind = kind_of_name(name)
    if kind is None:
        return is_card_name(name) or is_basic_login(value)
    if kind == "possible":
        return place != "reply"
    return kind == "sure" or looks_generated(value) or (place == "request" and _is_chosen(name))


def is_secret_header(name: str, value: str) -> bool:
    if is_secret_name(name) or is_basic_login(value):
        return True
    words = _spelled_out(name)
    is_key = words.endswith("key") and not _PUBLIC_KEY.search(words)
    return (is_key or kind_of_name(name) == "hinted") and looks_random(value)


def is_secret_after(words: str, value: str) -> bool:
    """Whether a value is a secret by the words before it, as in `console.log("token", it)`. Most such text is prose."""
    kind = kind_of_name(words.removesuffix(" is").removesuffix(" was"))
    if kind is None or value.startswith(("/", ".")) or "://" in value or "***" in value:
        return _is_card(words, value, "reply")
    if kind == "sure" and (_looks_like_a_password(value) or _is_card(words, value, "reply")):
        return True
    return kind != "possible" and looks_random(value)


def is_secret_field(attributes: Mapping[str, str], labels: Iterable[str], value: str) -> bool:
    """Whether an input holds a secret. A label such as "Email to reset your password" needs a random value too."""
    if attributes.get("type") == "password" or is_secret_name(attributes.get("name", "")):
        return True
    if _SECRET_AUTOCOMPLETE.search(attributes.get("autocomplete", "").lower()):
        return True
    for label in labels:
        words = _spelled_out(label.partition("(")[0])
        kind = kind_of_name(words)
        if kind == "sure" and len(words.split()) <= 4:
            return True
        if kind and looks_random(value) and "@" not in value and is_secret(words, value, "reply"):
            return True
    return False


def card_numbers(text: str) -> list[str]:
    """The card numbers in a text that pass the Luhn check."""
    found = []
    for match in _CARD.finditer(text):
        digits = [int(char) for char in reversed(match[0]) if char.isdigit()]
        if (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0:
            found.append(match[0])
    return found
