"""Fetches a batch's URLs in this process. Each gives what a lone fetch would, unless the run shares state."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal, Protocol

from afhttp.batch.pacer import site_key
from afhttp.core import router
from afhttp.core.batch_context import BatchContext
from afhttp.core.core import Core
from afhttp.identity.identity import Identity
from afhttp.identity.warm_contexts import WarmContexts
from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import FetchResult
from afhttp.runtime.asset_cache import AssetCache

Sharing = Literal["nothing", "assets", "state"]

_MAX_SITES = 500
_MAX_CONTEXTS = 8
_LONG_RUN = 40


class Fetcher(Protocol):
    concurrency: int | None
    """The most that it can run at once, if it has a limit."""

    async def fetch(self, options: FetchOptions, batch_context: BatchContext) -> FetchResult: ...

    async def close(self) -> None: ...


@dataclass
class LocalFetcher:
    core: Core
    caller: Caller
    sharing: Sharing
    concurrency: int | None = None
    has_spare_cores: bool = True

    def __post_init__(self) -> None:
        self._sites: dict[str, Identity] = {}
        """The most recently used comes last."""
        self._begun = self._ended = 0
        self._warm = WarmContexts(self.core.pool)
        self._assets = AssetCache(keep_s=inf)

    def _identity_for(self, options: FetchOptions) -> Identity | None:
        if self.sharing == "nothing" or options.names_identity(self.caller.env):
            return None
        if self.sharing == "assets":
            return Identity(self.core.pool, warm=self._warm)
        key = site_key(urls.normalise(options.url))
        self._sites[key] = self._sites.pop(key) if key in self._sites else self._new_identity()
        return self._sites[key]

    async def fetch(self, options: FetchOptions, batch_context: BatchContext) -> FetchResult:
        self._begun += 1
        crowded = self.has_spare_cores and self._begun > max(_LONG_RUN, self._ended + 1)
        identity = self._identity_for(options)
        batch_context = replace(
            batch_context, identity=identity, assets=self._assets, has_manifest=True, crowded=crowded
        )
        try:
            return await router.fetch(self.core, options, self.caller, batch_context=batch_context)
        finally:
            self._ended += 1
            await self._tidy()

    def _new_identity(self) -> Identity:
        identity = self.core.identities.share(Identity(self.core.pool))
        identity.keep_cookies()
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
        await self._warm.close()
        while self._sites:
            await self.core.identities.release(self._sites.popitem()[1])
