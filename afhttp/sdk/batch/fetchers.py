"""Fetching for a run, in this process. The pages of one site share cookies, a browser context and its tabs."""

from dataclasses import dataclass
from typing import Protocol

from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import FetchResult
from afhttp.runtime.identity import Identity
from afhttp.sdk.batch.pacing import site_key
from afhttp.sdk.core import Company, Core

_MAX_SITES = 500
_MAX_CONTEXTS = 8
_LONG_RUN = 40


class Fetcher(Protocol):
    concurrency: int | None
    """The most that it can run at once, if it has a limit."""

    async def fetch(self, options: FetchOptions, with_links: bool) -> FetchResult: ...

    async def close(self) -> None: ...


@dataclass
class LocalFetcher:
    core: Core
    caller: Caller
    isolate: bool
    concurrency: int | None = None
    has_spare_cores: bool = True

    def __post_init__(self) -> None:
        self._sites: dict[str, Identity] = {}
        """The most recently used comes last."""
        self._begun = self._ended = 0

    async def fetch(self, options: FetchOptions, with_links: bool) -> FetchResult:
        identity = None
        if not self.isolate and not options.names_identity(self.caller.env):
            key = site_key(urls.normalise(options.url))
            identity = self._sites[key] = self._sites.pop(key) if key in self._sites else self._new_identity()
        self._begun += 1
        crowded = self.has_spare_cores and self._begun > max(_LONG_RUN, self._ended + 1)
        company = Company(identity, with_links, has_manifest=True, crowded=crowded)
        try:
            return await self.core.fetch(options, self.caller, company=company)
        finally:
            self._ended += 1
            await self._tidy()

    def _new_identity(self) -> Identity:
        identity = self.core.identities.share(Identity(self.core.pool))
        identity.lasting = True
        return identity

    async def _tidy(self) -> None:
        if len(self._sites) <= _MAX_CONTEXTS:
            return
        for key in [key for key, identity in self._sites.items() if identity.context][:-_MAX_CONTEXTS]:
            if (identity := self._sites.get(key)) and identity.users == 1:
                await identity.rest()
        if len(self._sites) > _MAX_SITES:
            await self.core.identities.release(self._sites.pop(next(iter(self._sites))))

    async def close(self) -> None:
        while self._sites:
            await self.core.identities.release(self._sites.popitem()[1])
