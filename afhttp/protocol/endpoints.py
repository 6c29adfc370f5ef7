"""Where a browser that is running can be reached, and with what token."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from afhttp.ipc import addresses
from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError

_HTTP_SCHEMES = {"ws": "http", "wss": "https", "http": "http", "https": "https"}


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    """With an http or https scheme, and no password. Its query may hold a key."""
    socket_path: str | None = None
    token: str | None = field(default=None, repr=False)
    is_websocket: bool = False
    """It was given as the browser's own WebSocket, so there is nothing to discover."""
    may_be_host: bool = False
    profile: str | None = None

    @classmethod
    def parse(cls, text: str, may_be_host: bool = False) -> "Endpoint":
        text = text.strip()
        if text.startswith("unix:") and text[5:]:
            return cls(
                "http://localhost", "/" + text[5:].lstrip("/") if text[5] == "/" else text[5:], may_be_host=may_be_host
            )
        with contextlib.suppress(ValueError):
            parts = urlsplit(f"http://127.0.0.1:{text}" if text.isdecimal() and not may_be_host else text)
            if parts.scheme in _HTTP_SCHEMES and parts.hostname and parts.port != 0 and not any(map(str.isspace, text)):
                own_socket = "/devtools/" in parts.path or (parts.scheme.startswith("ws") and not may_be_host)
                bare = parts._replace(scheme=_HTTP_SCHEMES[parts.scheme], netloc=parts.netloc.rpartition("@")[2])
                token = unquote(parts.password or parts.username or "") or None
                if own_socket:
                    return cls(bare.geturl(), None, token, is_websocket=True)
                base = bare._replace(path=parts.path.rstrip("/").removesuffix("/cdp"), query="", fragment="").geturl()
                profile = dict(parse_qsl(parts.query)).get("profile")
                return cls(base, None, token, may_be_host=may_be_host, profile=profile)
        raise AfhttpError("invalid_endpoint", "the endpoint must start with ws://, wss://, http://, https:// or unix:")

    @property
    def shown(self) -> str:
        return f"unix:{self.socket_path}" if self.socket_path else urls.origin_text(self.url)

    @property
    def is_local(self) -> bool:
        return bool(self.socket_path) or urls.is_loopback(urls.host_of(self.url))

    def own_token_file(self, env: Mapping[str, str]) -> Path | None:
        """The token file that this user's own host wrote, if it listens at this address."""
        _, host, port = urls.origin_of(self.url)
        hosts = [host]
        if host == "localhost":
            hosts += ["127.0.0.1", "0.0.0.0", "::1", "::"]
        elif self.is_local:
            hosts += ["0.0.0.0", "::"]
        files = (token_file(env, name, port or 0) for name in hosts if self.may_be_host and not self.socket_path)
        return next((file for file in files if file.is_file()), None)

    async def signed(self, given: str | None, caller: Caller) -> "Endpoint":
        """This endpoint with its token, taken from the flag, the URL, the environment or the host's token file."""
        reference = given or (None if self.token or not self.may_be_host else caller.env.get("AFHTTP_TOKEN_SECRET"))
        if not (reference or self.token) and (file := self.own_token_file(caller.env)):
            reference = f"file:{file}"
        socket_path = self.socket_path and str(caller.path(self.socket_path))
        return replace(
            self, socket_path=socket_path, token=await read_token(reference, caller) if reference else self.token
        )


def token_file(env: Mapping[str, str], host: str, port: int) -> Path:
    return Path(addresses.socket_folder(env), f"host-{host.replace(':', '_')}-{port}.token")


async def read_token(reference: str, caller: Caller) -> str:
    token = (
        await caller.secret(reference, "--token-secret") if reference.startswith(("env:", "file:")) else reference
    ).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise AfhttpError("invalid_argument", "--token-secret: a token is one line of ASCII text")
    return token
