"""Keeping credentials out of what afhttp says and writes.

A secret is found by its name and shape (`secret_signs`), or because its value is known: the caller gave it, or it was
seen under a telling name before. Values are masked before they are serialised, so what was JSON stays JSON.

Every result, error and description of a page passes through `Redactor.scrub` on its way out. That masks each text in
it but for the fields named here, so a new field is safe without a thought.
"""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, unquote_plus

from afhttp.protocol import effort
from afhttp.protocol import secret_signs as signs
from afhttp.protocol.known_secrets import MASK, KnownSecrets, standing_alone

T = TypeVar("T")

_ANSWERS = {"value", "cookies", "content", "links", "landing_url"}
"""What the caller asked to read, and what a crawl needs whole."""
_ALREADY_MASKED = {"body", "request_body", "snapshot", "replay_command", "next_action", "takeover_url_secret"}
_OWN_WORDS = {"code", "state", "level", "kind", "artifact", "page_kind", "download_state", "stages", "ref", "role"}
_OWN_WORDS |= {"render_decision", "render_mode", "request_id", "main_request_id", "id", "frame_id", "tab_id"}
_UNTOUCHED = _ANSWERS | _ALREADY_MASKED | _OWN_WORDS
_LOGS = {"events", "entries", "requests", "request"}

_PARTS = {"value", "access", "refresh", "new", "old", "current", "raw"}
_FIELD = re.compile(  # A part of a multipart form, or an XML element.
    r'(?:; name="(?P<part>[^"\r\n]{1,100})"\r\n\r\n|<(?P<tag>[\w:.-]{3,60})>)(?P<value>[^<\r\n]{1,4096})'
)
_USERINFO = re.compile(r"://[^/?#\s\"'<>]+@")
_PARAMETER = re.compile(r"[?&#;]([\w.%\[\]-]{1,100})=([^&#;\s\"'<>]+)")
# `name: value` in free text is found from its colon and its name's last letters, which keeps a large body quick.
_LABEL_END = re.compile(
    r"""[:=,](?:(?<=[a-zA-Z][:=])|(?<=[a-zA-Z]["'].)|(?<=[a-zA-Z] [:=])|(?<=[a-zA-Z]\\".)"""
    r"""|(?<=[a-zA-Z]["']\] =)) {0,3}"""
)
_LABEL = re.compile(r"""(?<![\w?&#;-])([A-Za-z][\w-]*+)\\?(?:["']\] |["' ])?$""")
_FORM = re.compile(r"[\w.%\[\]-]{1,100}=")
_LONE_VALUE = re.compile(r"""(?<=[\s"'])[^\s"',;()\[\]{}<>]{6,4096}+(?![^\s"',;)\]}])""")
_VALUE = re.compile(
    r""""(?:[^"\\\n]|\\.){1,4096}+"|'[^'\n]{1,4096}+'|`[^`\n]{1,4096}+`"""
    r"""|(?:Bearer |Basic )?[^\s,;&"'<>{}\[\]()]{1,4096}"""
)
_MIN_LEARNED = 8  # A shorter value, such as the cookie `lang=en`, would match ordinary text.
_MIN_PASSWORD = 4
_MAX_PASSWORDS = 200
_MAX_FIELDS = 200
_MAX_NESTED_URLS = 4


def _name_within(outer: str, key: str, holder: Mapping[str, Any]) -> str:
    """What names a value in `{"token": {"value": …}}`, or in `{"name": "password", "value": …}`."""
    if key == "number" and signs.is_card_name(outer):
        return outer
    if outer.lower().startswith("credential") and signs.is_secret_name(outer) and not signs.is_secret_name(key):
        return outer
    if key not in _PARTS:
        return key
    beside = (holder.get("name"), holder.get("key")) if key == "value" else ()
    names = (outer, outer.removesuffix("s"), *beside)
    return next((name for name in names if isinstance(name, str) and signs.is_secret_name(name)), key)


def _name_in_list(outer: str, items: list[Any], index: int) -> str:
    """What names a value in `["Authorization", …]`. In `["password", "email"]` both are names."""
    before, item = items[index - 1], items[index]
    if index == 0 or not (isinstance(before, str) and isinstance(item, str)) or len(before) > 40 or " " in before:
        return outer
    if not signs.is_secret_name(before) or signs.is_wording(item):
        return outer
    return before if len(items) == 2 or signs.looks_random(item) else outer


def _place(sent: bool) -> signs.Place:
    return "request" if sent else "reply"


def _starts_of(password: str) -> list[str]:
    return [password[:end] for end in range(len(password), _MIN_PASSWORD - 1, -1)]


def _subprotocol_secrets(header: str) -> list[str]:
    """A page cannot give a WebSocket any other header, so it puts its token among the protocols."""
    names = [name.strip() for name in header.split(",")]
    return [
        name
        for before, name in zip(["", *names], names, strict=False)
        if signs.is_secret_name(before)
        or signs.looks_random(name)
        or re.search(r"\d[A-Za-z]*\d[A-Za-z]|[A-Za-z]{3}\d{3}", name[:200])
        or "bearer." in name
    ]


class Redactor:
    def __init__(self) -> None:
        self._declared = KnownSecrets()
        self._known = KnownSecrets()
        self._passwords: dict[str, bool] = {}
        """Each with whether a log has shown it as it was typed."""
        self._fields: dict[tuple[str, str], None] = {}
        """The name and the value of each secret field that was filled."""

    def declare(self, value: str) -> None:
        """Note a value that the caller marked as secret. It is masked even in the page's own content."""
        if value.strip():
            self._declared.add(value)
        scheme, _, rest = value.partition(" ")  # `Bearer abc` also shows up as `abc`.
        if rest and scheme.lower() in ("bearer", "basic", "token", "bot", "apikey", "key"):
            self._declared.add(rest)

    def learn(self, value: str, minimum: int = _MIN_LEARNED) -> None:
        """Note a credential, to mask it where it shows up without its name."""
        if minimum <= len(value) < 1 << 14 and not signs.is_word(value):
            self._known.add(value)

    def learn_from(self, copy: "Redactor") -> None:
        """Take over the secrets that a copy of this redactor has learned in another process."""
        if copy is not self:
            self._known.update(copy._known)

    def learn_password(self, value: str) -> None:
        """Note a password. A plain word, such as `admin`, is masked only in logs and as a parameter's whole value."""
        self.learn(value, minimum=_MIN_PASSWORD)
        if _MIN_PASSWORD <= len(value) < 200:
            self._passwords[value] = self._passwords.pop(value, False)
            if len(self._passwords) > _MAX_PASSWORDS:
                del self._passwords[next(iter(self._passwords))]

    def learn_field(self, name: str, value: str) -> None:
        """Note what a secret field holds. A card's `737` is too short to mask anywhere but under that field's name."""
        if 0 < len(value) < 200:
            self._fields[name, value] = None
            if len(self._fields) > _MAX_FIELDS:
                del self._fields[next(iter(self._fields))]

    def was_entered(self, name: str, value: str) -> bool:
        """Whether a secret field of that name was filled with that value."""
        return (name, value) in self._fields

    def _judge(self, name: str, value: str, place: signs.Place) -> bool:
        """Whether a named value is a secret. One that is certain is learned too."""
        if name and self.was_entered(name, value):
            return True
        if not signs.is_secret(name, value, place):
            return False
        if signs.is_worth_learning(name, value, place):
            self.learn(value.removeprefix("Bearer ").removeprefix("Basic "))
        return True

    def learn_header(self, name: str, value: str) -> None:
        name = name.lower()
        if name in ("cookie", "set-cookie"):
            pairs = value.split(";") if name == "cookie" else [line.partition(";")[0] for line in value.split("\n")]
            for key, _, content in (pair.strip().partition("=") for pair in pairs):
                is_named = signs.is_secret_name(key) and signs.is_secret(key, content, "address")
                if is_named or signs.looks_random(content):
                    self.learn(content)
        elif name == "sec-websocket-protocol":
            for secret in _subprotocol_secrets(value):
                self.learn(secret)
        elif signs.is_secret_header(name, value) and name not in ("www-authenticate", "proxy-authenticate"):
            self.learn(value.rpartition(" ")[2])

    def scrub(self, value: T, is_log: bool = False) -> T:
        """A result, or any other structure of afhttp's own, as it may be shown. A model is changed in place."""
        return self._scrub(value, is_log, {})  # type: ignore[no-any-return]

    def _scrub(self, value: Any, is_log: bool, seen: dict[tuple[str, bool], str]) -> Any:
        if isinstance(value, str):
            if (value, is_log) not in seen:
                seen[value, is_log] = self.text(value) if is_log else self.url(value)
            return seen[value, is_log]
        if isinstance(value, list | tuple):
            return [self._scrub(item, is_log, seen) for item in value]
        if isinstance(value, dict):
            return {name: self._scrub_field(name, item, is_log, seen) for name, item in value.items()}
        if hasattr(value, "model_extra"):
            for fields in (vars(value), value.model_extra or {}):
                for name, item in fields.items():
                    if item is not None:
                        fields[name] = self._scrub_field(name, item, is_log, seen)
        return value

    def _scrub_field(self, name: str, value: Any, is_log: bool, seen: dict[tuple[str, bool], str]) -> Any:
        if name in _UNTOUCHED or name.endswith("_file") or not value:
            return value
        if name.endswith("_headers"):
            return self.headers(value)
        if name in _LOGS and not is_log:
            self._notice_typing(value)
        return self._scrub(value, is_log or name in _LOGS or name in ("detail", "message"), seen)

    def _notice_typing(self, log: object) -> None:
        """Note passwords that a log shows key by key. `Summer` is a word, unless the log has its other prefixes too."""
        said = repr(log) if self._passwords else ""
        for password in [it for it, is_shown in self._passwords.items() if not is_shown and it[:_MIN_PASSWORD] in said]:
            starts = standing_alone("|".join(map(re.escape, _starts_of(password)))).findall(said)
            self._passwords[password] = len({*starts} - {password}) > 1

    def answer(self, value: T) -> T:
        """Mask a page's own text or data. Only values that the caller declared secret are masked there."""
        if not self._declared:
            return value
        masked: Any = value
        if isinstance(value, str):
            masked = self._declared.mask(value)
        elif isinstance(value, list):
            masked = [*map(self.answer, value)]
        elif isinstance(value, dict):
            masked = {name: self.answer(item) for name, item in value.items()}
        return masked  # type: ignore[no-any-return]

    def answer_file(self, content: bytes, is_json: bool) -> bytes:
        """Like `answer`. A file without secrets comes back byte for byte."""
        if not self._declared:
            return content
        text = content.decode(errors="surrogateescape")
        try:
            parsed = json.loads(text) if is_json else text
        except (ValueError, RecursionError):
            parsed, is_json = text, False
        if (masked := self.answer(parsed)) == parsed:
            return content
        return _encoded(_compact(masked) if is_json else masked)

    def known(self, text: str) -> str:
        """Mask only the values that are known to be secrets."""
        text = self._declared.mask(text) if self._declared else text
        return self._known.mask(text) if self._known else text

    def url(self, text: str, depth: int = 0) -> str:
        """Mask the secrets in a URL, a URL-encoded form, or any text that may hold one."""
        effort.check()
        if "@" in text:
            text = _USERINFO.sub(f"://{MASK}@", text)
        if "=" in text:
            text = self._parameters(text, "address", depth)
        if any(map(text.__contains__, signs.SHAPE_MARKS)):
            text = signs.SHAPES.sub(MASK, text)
        return self.known(text)

    def listed_url(self, line: str) -> str:
        """Mask a URL as a person wrote it, which may have no scheme, or a password that no parser can delimit."""
        scheme = re.match(r"\s*[A-Za-z]{1,20}://", line)
        start = scheme.end() if scheme else 0
        login = re.match(r"[^/:@]*:(?!\d*/).*@", line[start:], re.S)
        return self.url(f"{line[:start]}{MASK}@{line[start + login.end() :]}" if login else line)

    def _parameters(self, text: str, place: signs.Place, depth: int = 0) -> str:
        return _PARAMETER.sub(partial(self._parameter, place, depth), f"&{text}")[1:]

    def _parameter(self, place: signs.Place, depth: int, match: re.Match[str]) -> str:
        name, value = match.groups()
        decoded = unquote_plus(value)
        if decoded in self._passwords or self._judge(unquote_plus(name), decoded, place):
            return f"{match[0][0]}{name}={MASK}"
        # A URL inside a URL, as in `?next=`.
        if "%" in value and depth < _MAX_NESTED_URLS and (inner := self.url(decoded, depth + 1)) != decoded:
            return f"{match[0][0]}{name}={quote(inner, safe='*')}"
        return match[0]

    def _mask_passwords(self, text: str) -> str:
        for password, is_logged_as_typed in self._passwords.items():
            if password[:_MIN_PASSWORD] in text:
                starts = [it for it in _starts_of(password) if is_logged_as_typed or it == password or not it.isalpha()]
                text = standing_alone("|".join(map(re.escape, starts)), joiners="/").sub(MASK, text)
        return text

    def text(self, text: str, sent: bool = True) -> str:
        """Mask the secrets in free text, such as a log line, a script or an error message."""
        text = self._mask_labelled(self._mask_passwords(self.url(text)), sent)
        if sent and signs.NAME_MARKS.search(text.lower()):
            return _LONE_VALUE.sub(self._lone_value, text)
        return text

    def _lone_value(self, match: re.Match[str]) -> str:
        before = match.string[max(0, match.start() - 40) : match.start()].rpartition("\n")[2].rstrip("\"', :=>-")
        value = match[0].rstrip(".:")
        if not (before[-1:].isalpha() and signs.is_secret_after(" ".join(before.split()[-3:]), value)):
            return match[0]
        if signs.looks_random(value):
            self.learn(value)
        return MASK + match[0].removeprefix(value)

    def _mask_labelled(self, text: str, sent: bool, is_prose: bool = False) -> str:
        """is_prose: the text is a string within data, where `password: forgotten` may be what somebody wrote."""
        pieces, position = [], 0
        for match in _LABEL_END.finditer(text):
            end = match.start()
            if end < position or not (self._fields or signs.NAME_MARKS.search(text[max(0, end - 28) : end].lower())):
                continue
            label, found = _LABEL.search(text, max(0, end - 64), end), _VALUE.match(text, match.end())
            if not (label and found):
                continue
            value = found[0].strip("\"'`")
            is_quoted = value != found[0]
            # After a comma, only as the two arguments of a call such as `setItem('api_key', '…')`.
            if text[end] == "," and not (
                is_quoted and text[max(0, label.start() - 4) : label.start() - 1].rstrip().endswith("(")
            ):
                continue
            # In GraphQL, `$password: String!` declares a variable and `password: $password` uses it.
            is_variable = text[label.start() - 1 : label.start()] == "$" or value[1:].lower() == label[1].lower()
            if not is_quoted and (is_variable or is_prose) and not signs.looks_generated(value):
                continue
            if self.was_entered(label[1], value) or signs.is_secret(label[1], value, _place(sent)):
                if sent and signs.is_secret_name(label[1]) and signs.looks_random(value):
                    self.learn(value)
                is_json = text[end - 1 : end + 1] == '":' and not is_quoted and value.isdecimal()
                pieces += [text[position : match.end()], f'"{MASK}"' if is_json else found[0].replace(value, MASK, 1)]
                position = found.end()
        return "".join(pieces) + text[position:]

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {name: self._header(name, value) for name, value in headers.items()}

    def _header(self, name: str, value: str) -> str:
        if signs.is_secret_header(name, value):
            return MASK
        for secret in _subprotocol_secrets(value) if name.lower() == "sec-websocket-protocol" else ():
            value = value.replace(secret, MASK) if secret else value
        return value if name.lower() in ("content-length", "date") else self.url(value)

    def json(self, value: Any, name: str = "", sent: bool = True) -> Any:
        """Mask the secrets in a site's parsed JSON. name: the key that holds `value`. sent: it is from a request."""
        if isinstance(value, dict):
            return {
                self._known.mask(key) if len(key) >= 16 else key: self.json(item, _name_within(name, key, value), sent)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.json(item, _name_in_list(name, value, index), sent) for index, item in enumerate(value)]
        if value is None or isinstance(value, bool):
            return value
        text = str(value)
        if self._judge(name, text, _place(sent)):
            return MASK
        if not isinstance(value, str):
            return MASK if len(text) >= _MIN_LEARNED and (text in self._known or text in self._declared) else value
        if value.startswith(("{", "[")):
            return self.payload(value, sent)
        if sent:  # It may be a program, such as a GraphQL query.
            return self._mask_labelled(self._mask_passwords(self.url(value)), sent, is_prose=True)
        return self.url(value)

    def body(self, content: bytes, is_code: bool) -> bytes:
        """Mask a response body. In a script or a stylesheet `token: t` is code, so only known values are masked."""
        text = content.decode(errors="surrogateescape")
        clean = self.known(text) if is_code else self.payload(text, sent=False)
        return content if clean == text else _encoded(clean)

    def _field(self, sent: bool, match: re.Match[str]) -> str:
        name = match["part"] or match["tag"]
        if self._judge(name, match["value"], _place(sent)):
            return match[0].removesuffix(match["value"]) + MASK
        return match[0]

    def payload(self, text: str, sent: bool = True) -> str:
        """Mask a body or a message, which may be JSON or JSON Lines. One without secrets comes back unchanged."""
        for parts in ([text], text.split("\n")):
            try:
                parsed = [json.loads(part) if part.strip() else None for part in parts]
                clean = self.json(parsed, sent=sent)
            except (ValueError, RecursionError):
                continue
            changes = zip(parts, parsed, clean, strict=True)
            return "\n".join(part if new == old else _compact(new) for part, old, new in changes)
        if sent and _FORM.match(text):
            text = self._parameters(text, "request")
        return self.text(_FIELD.sub(partial(self._field, sent), text), sent)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _encoded(text: str) -> bytes:
    """Bytes that were no UTF-8 come back as they were. Half a surrogate pair, from a JSON escape, cannot."""
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text).encode(errors="surrogateescape")
