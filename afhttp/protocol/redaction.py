"""Keeping credentials out of whatever describes traffic.

A secret is found in two ways. Its *name* gives it away in a header, a query, a form or JSON. Its *value* is known once
the caller has supplied it or a name has given it away, and is then removed from free text too.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

MASK = "***"

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_NAME = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|passcode|signature|credentials?|authorization|authentication|cookie"
    r"|(?:api|access|private|secret|auth|client|subscription|functions|license|session) ?key|sess(?:ion)? ?id"
    r"|\b(?:pwd|pass|sig|jwt|otp|auth|sid|csrf|xsrf|cvv|cvc|bearer)|code verifier|saml response|client assertion"
    r")(?: (?:confirm|confirmation|hash|value))?$"
)
_CURSOR_NAME = re.compile(r"(?:page|next|prev|continuation|cursor|sync|pagination) ?token$")
_SECRET_WHEN_OPAQUE = {"key", "code", "session", "ticket"}  # `code=US` is ordinary; an OAuth code is not.
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{16,}")
_SLUG = re.compile(r"(?=.*(?<![^-])[a-z]*[g-z][a-z]*-)[a-z\d]{1,14}(?:-[a-z\d]{1,14}){2,}")
_PARTS = {"value", "access", "refresh", "new", "old", "current", "raw"}
_FIELD = re.compile(  # A part of a multipart form, or an XML element.
    r'(?:; name="(?P<part>[^"\r\n]{1,100})"\r\n\r\n|<(?P<tag>[\w:.-]{3,60})>)(?P<value>[^<\r\n]{1,4096})'
)
_USERINFO = re.compile(r"://[^/?#\s\"'<>]+@")
_PARAMETER = re.compile(r"[?&#;]([\w.%\[\]-]{1,100})=([^&#;\s\"'<>]+)")
# `name: value` in free text is found from its colon and its name's last letters, which keeps a large body quick.
_LABEL_END = re.compile(r"""[:=](?:(?<=[a-zA-Z].)|(?<=[a-zA-Z]["' ].)|(?<=[a-zA-Z]\\".)) {0,3}""")
_LABEL = re.compile(r"""(?<![\w?&#;-])([A-Za-z][\w-]*)\\?["' ]?$""")
_LABEL_ENDINGS = frozenset(
    re.findall(r"\S+", "ken ret ord swd ase ode ure ial als ion kie key nid _id -id sid pwd ass sig jwt otp uth")
    + re.findall(r"\S+", "srf cvv cvc rer ier nse irm ash lue ket")
)
_VALUE = re.compile(r""""(?:[^"\\\n]|\\.){1,4096}"|'[^'\n]{1,4096}'|(?:Bearer |Basic )?[^\s,;&"'<>{}\[\]()]{1,4096}""")
_BEARER = re.compile(r"(Bearer )[\w.~+/=-]{12,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
_MIN_LEARNED = 8  # A shorter value, such as the cookie `lang=en`, would match ordinary text.
_MAX_LEARNED = 500
_MIN_PASSWORD = 4


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    words = " ".join(_WORDS.findall(name)).lower()
    return (
        bool(_SECRET_NAME.search(words)) and not _CURSOR_NAME.search(words) and not words.startswith("access control")
    )


def is_secret(name: str, value: str) -> bool:
    return is_secret_name(name) or (name.lower() in _SECRET_WHEN_OPAQUE and bool(_OPAQUE.fullmatch(value)))


def _is_word(value: str) -> bool:
    return len(value) <= 12 and value.isalpha() and value[1:] == value[1:].lower()


def _name_within(outer: str, key: str, holder: Mapping[str, Any]) -> str:
    """What names a value in `{"token": {"value": …}}`, or in `{"name": "password", "value": …}`."""
    if key not in _PARTS:
        return key
    names = (outer, outer.removesuffix("s"), holder.get("name") if key == "value" else "")
    return next((name for name in names if isinstance(name, str) and is_secret_name(name)), key)


def _spellings(value: str) -> set[str]:
    """As it stands, in JSON, and as Python, `encodeURIComponent`, `encodeURI` and a form each put it in a URL."""
    if value.isascii() and value.isalnum():
        return {value}
    escaped = {quote(value, safe, errors="replace") for safe in ("", "!*'()", "!*()", "!*();/?:@&=+$,#")}
    posted = {quote_plus(value, errors="replace"), quote_plus(value, "*", errors="replace").replace("~", "%7E")}
    return {value, json.dumps(value)[1:-1], *escaped, *posted}


def _mask(text: str, values: Iterable[str]) -> str:
    for value in sorted((value for value in values if value in text), key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


class Redactor:
    def __init__(self) -> None:
        self._declared: set[str] = set()
        self._known: set[str] = set()
        self._passwords: set[str] = set()

    def declare(self, value: str) -> None:
        """Note a value that the caller marked as secret. It is masked even in the page's own content."""
        for part in filter(None, (value, value.partition(" ")[2])):  # `Bearer abc` also shows up as `abc`.
            self._declared |= _spellings(part)
        self._known |= self._declared

    def learn(self, value: str, minimum: int = _MIN_LEARNED) -> None:
        """Note a credential, to mask it where it shows up without its name."""
        if (
            len(value) >= minimum
            and value not in self._known
            and (len(self._known) < _MAX_LEARNED or minimum < _MIN_LEARNED)
        ):
            self._known |= _spellings(value)

    def learn_from(self, copy: "Redactor") -> None:
        """What a copy of this one has learned in another process."""
        self._known |= copy._known

    def learn_password(self, value: str) -> None:
        """A page that logs a field as it is typed logs each start of it too."""
        if not _is_word(value):  # `admin` is masked where it stands alone, and not in `/admin/`.
            self.learn(value, minimum=_MIN_PASSWORD)
        if _MIN_PASSWORD - _is_word(value) < len(value) < 200 and len(self._passwords) < _MAX_LEARNED:
            self._passwords.add(value)

    def _mask_starts(self, text: str) -> str:
        for password in (it for it in self._passwords if it[:_MIN_PASSWORD] in text):
            starts = "|".join(re.escape(password[:end]) for end in range(len(password), _MIN_PASSWORD - 1, -1))
            text = re.sub(rf"(?<![\w/])(?:{starts})(?!\w)", MASK, text)
        return text

    def learn_header(self, name: str, value: str) -> None:
        if name.lower() in ("cookie", "set-cookie"):
            pairs = value.split(";") if name.lower() == "cookie" else [c.partition(";")[0] for c in value.split("\n")]
            for key, _, content in (pair.strip().partition("=") for pair in pairs):
                if is_secret_name(key) or (_OPAQUE.fullmatch(content) and not _SLUG.fullmatch(content)):
                    self.learn(content)
        elif is_secret_name(name) and name.lower() not in ("www-authenticate", "proxy-authenticate"):
            self.learn(value.rpartition(" ")[2])

    def declared(self, content: bytes) -> bytes:
        for value in sorted(self._declared, key=len, reverse=True):
            content = content.replace(value.encode(errors="replace"), MASK.encode())
        return content

    def known(self, text: str) -> str:
        """Only the values that are known to be secrets, for a page's own words."""
        return _mask(text, self._known)

    def url(self, url: str) -> str:
        """Also right for a URL-encoded form."""
        url = _USERINFO.sub(f"://{MASK}@", url)
        return _mask(self._mask_starts(_PARAMETER.sub(self._parameter, f"&{url}")[1:]), self._known)

    def _parameter(self, match: re.Match[str]) -> str:
        name, value = match.groups()
        decoded = unquote_plus(value)
        if is_secret(unquote_plus(name), decoded):
            self.learn(decoded)
            return f"{match[0][0]}{name}={MASK}"
        if "%" in value and (inner := self.url(decoded)) != decoded:  # A URL inside a URL, as in `?next=`.
            return f"{match[0][0]}{name}={quote(inner, safe='*')}"
        return match[0]

    def text(self, text: str) -> str:
        """Free text, such as a log line or an error message."""
        text = _BEARER.sub(lambda match: (match[1] or "") + MASK, self.url(text))
        pieces, position = [], 0
        for match in _LABEL_END.finditer(text):
            end = match.start()
            if end < position or text[max(0, end - 5) : end].rstrip("\"' \\")[-3:].lower() not in _LABEL_ENDINGS:
                continue
            label, found = _LABEL.search(text, max(0, end - 64), end), _VALUE.match(text, match.end())
            value = found[0].strip("\"'") if found else ""
            if label and found and value not in ("", "null", "true", "false") and is_secret(label[1], value):
                pieces += [text[position : match.end()], found[0].replace(value, MASK, 1)]
                position = found.end()
        return "".join(pieces) + text[position:]

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {name: self._header(name, value) for name, value in headers.items()}

    def _header(self, name: str, value: str) -> str:
        if is_secret_name(name):
            return MASK
        return self.url(value) if "=" in value or "@" in value else _mask(value, self._known)

    def json(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            whole = name if name.lower().startswith("credential") and is_secret_name(name) else None
            return {key: self.json(item, whole or _name_within(name, key, value)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item, name) for item in value]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if is_secret(name, str(value)):
            # A file of translations has `"password": "Password"`, and the page goes on to show it.
            if " " not in (token := str(value).removeprefix("Bearer ")) and not _is_word(token):
                self.learn(token)
            return MASK
        if not isinstance(value, str):
            return value
        return self.payload(value) if value.startswith(("{", "[")) else _BEARER.sub(MASK, self.url(value))

    def body(self, content: bytes, is_code: bool) -> bytes:
        """In a script or a stylesheet `token: t` is a program and no secret, so only known values are masked."""
        text = content.decode(errors="surrogateescape")
        clean = _mask(text, self._known) if is_code else self.payload(text)
        return (
            content
            if clean == text
            else re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", clean).encode(errors="surrogateescape")
        )

    def _field(self, match: re.Match[str]) -> str:
        if not is_secret_name(match["part"] or match["tag"]):
            return match[0]
        return match[0].removesuffix(match["value"]) + str(self.json(match["value"], "secret"))

    def payload(self, text: str) -> str:
        """A body or a message, which may be JSON. One without secrets comes back unchanged."""
        try:
            parsed = json.loads(text)
            clean = self.json(parsed)
        except (ValueError, RecursionError):
            return self.text(_FIELD.sub(self._field, text))
        return text if clean == parsed else json.dumps(clean, ensure_ascii=False, separators=(",", ":"))
