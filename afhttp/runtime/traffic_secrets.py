"""Learning the credentials in a page's traffic. One that is named in one request may show up unnamed in another."""

import asyncio
import contextlib
from collections.abc import Iterable

from afhttp.browser.network import Traffic
from afhttp.browser.tab import Tab
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.traffic import Exchange

_MAX_SEARCHED_BYTES = 32 << 10
"""An answer to a sign-in is small."""
_PATIENCE_S = 0.15


def learn_from_exchanges(exchanges: Iterable[Exchange], redactor: Redactor) -> None:
    for exchange in exchanges:
        redactor.url(exchange.url[:8192])
        for name, value in (*exchange.request_headers.items(), *exchange.response_headers.items()):
            redactor.learn_header(name, value)
        if exchange.post_data:
            redactor.payload(exchange.post_data)


async def learn_from_tab(tab: Tab, redactor: Redactor) -> None:
    """Also from its JSON replies, whose tokens a page may log or put in a path."""

    async def search(traffic: Traffic) -> None:
        with contextlib.suppress(AfhttpError):
            redactor.payload((await tab.network.body(traffic)).decode(errors="replace"), sent=False)
        traffic.searched = True

    learn_from_exchanges(fresh := [it for it in tab.network.exchanges if not it.searched], redactor)
    replies = []
    for traffic in fresh:
        if traffic.mime_type.endswith("json") and 0 < traffic.received_bytes <= _MAX_SEARCHED_BYTES:
            replies += [traffic] if traffic.state == "finished" else []
        else:
            traffic.searched = not traffic.open
    if replies and not tab.dialogs.current:
        with contextlib.suppress(TimeoutError):  # A page that is stuck gives no body. The next look tries again.
            await asyncio.wait_for(asyncio.gather(*map(search, replies)), _PATIENCE_S + len(replies) / 200)
