"""The identities on disk that this process is using. Calls that name the same one share it."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from typing import Any

import filelock

from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.identity import Identity
from afhttp.identity.launch_options import endpoint_of, profile_backend
from afhttp.profiles.folders import Profile, data_folder
from afhttp.profiles.state import AREAS, StateFile
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions

PROFILE_LINGER_S = 60
"""How long a profile's browser stays warm and locked, or a connection to an endpoint open, after its last fetch."""
_LOCK_PATIENCE_S = 1.5


class OwnedByDaemon(Exception):
    """The profile belongs to a daemon, which the call is to be sent to."""

    def __init__(self, owner: Mapping[str, Any]) -> None:
        self.folder: str = owner["socket_folder"]
        self.session: str = owner["session"]


class Identities:
    def __init__(self, pool: BrowserPool, address: Mapping[str, str]) -> None:
        """address: where others can reach this process, if it is a daemon."""
        self._pool = pool
        self._address = address
        self._shared: dict[object, Identity] = {}
        self._locks: dict[Identity, filelock.BaseFileLock] = {}
        self._lingering: dict[Identity, asyncio.Task[None]] = {}

    @property
    def profiles(self) -> list[str]:
        return [identity.profile.name for identity in self._locks if identity.profile]

    async def acquire(self, options: CallOptions, caller: Caller) -> Identity:
        """The identity that the options name, or else a new and empty one."""
        jar = options.cookie_jar or (None if options.no_cookie_jar else caller.env.get("AFHTTP_COOKIE_JAR"))
        if endpoint := await endpoint_of(options, caller):
            identity = self._shared.setdefault(endpoint, Identity(self._pool, endpoint=endpoint))
        elif options.profile is not None:
            root = data_folder(caller.env) / "profiles"
            identity = await self._own(Profile(root, profile_backend(options), options.profile))
        elif options.session_name or jar:
            path = (
                data_folder(caller.env) / f"sessions/{options.session_name}.json"
                if options.session_name
                else caller.path(jar or "")
            )
            if str(path) not in self._shared:
                self._shared[str(path)] = Identity(
                    self._pool, StateFile(path), areas=AREAS if options.session_name else ()
                )
            identity = self._shared[str(path)]
        else:
            identity = Identity(self._pool)
        return self.share(identity)

    def share(self, identity: Identity) -> Identity:
        identity.users += 1
        if linger := self._lingering.pop(identity, None):
            linger.cancel()
        return identity

    async def _own(self, profile: Profile) -> Identity:
        key, give_up_at = str(profile.path), time.monotonic() + _LOCK_PATIENCE_S
        while key not in self._shared:
            if lock := profile.claim(self._address):
                try:
                    # The browser keeps local storage in the profile's folder by itself.
                    identity = Identity(self._pool, profile.state_file, profile, areas=("sessionStorage",))
                except BaseException:
                    lock.release()
                    raise
                self._shared[key], self._locks[identity] = identity, lock
                break
            owner = profile.owner() or {}
            if (
                "session" in owner
                and not self._address.items() >= {k: owner[k] for k in ("session", "socket_folder")}.items()
            ):
                raise OwnedByDaemon(owner)
            if time.monotonic() > give_up_at:
                raise AfhttpError("profile_locked", f"profile {profile.name} is locked by pid {owner.get('pid')}")
            await asyncio.sleep(0.05)
        return self._shared[key]

    async def release(self, identity: Identity, linger: bool = True) -> None:
        identity.users -= 1
        if identity.users:
            return
        if linger and (identity.profile or identity.endpoint) and identity.context:
            self._lingering[identity] = asyncio.create_task(self._linger(identity))
        else:
            await self._forget(identity)

    async def _linger(self, identity: Identity) -> None:
        await asyncio.sleep(PROFILE_LINGER_S)
        del self._lingering[identity]
        with contextlib.suppress(AfhttpError, OSError):
            await self._forget(identity)

    async def _forget(self, identity: Identity) -> None:
        self._shared = {key: other for key, other in self._shared.items() if other is not identity}
        try:
            await identity.close()
        finally:
            if lock := self._locks.pop(identity, None):
                lock.release()

    async def close(self) -> None:
        for linger in self._lingering.values():
            linger.cancel()
        self._lingering.clear()
        await asyncio.gather(*map(self._forget, list(self._shared.values())), return_exceptions=True)
