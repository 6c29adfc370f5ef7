"""Rents one cloud browser: `python -m afhttp.browser.launch.cloud`.

It reads an order, answers with the browser's address, and releases the browser when its standard input closes. That
happens however its owner ends, a kill included, so a paid browser is never left running.
"""

import contextlib
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import requests
import tenacity


@dataclass(frozen=True)
class Provider:
    prefix: str
    """Of its `_API_KEY` and `_BASE_URL` variables."""
    base_url: str
    path: str
    header: str
    id_field: str
    url_field: str
    release_method: str
    release_body: Mapping[str, str] | None = None


PROVIDERS = {
    "browserbase": Provider(
        "BROWSERBASE", "https://api.browserbase.com", "/v1/sessions", "X-BB-API-Key",
        "id", "connectUrl", "POST", {"status": "REQUEST_RELEASE"},
    ),
    "browseruse": Provider(
        "BROWSER_USE", "https://api.browser-use.com", "/api/v2/browsers", "X-Browser-Use-API-Key",
        "id", "cdpUrl", "PATCH", {"action": "stop"},
    ),
    "kernel": Provider(
        "KERNEL", "https://api.onkernel.com", "/browsers", "Authorization", "session_id", "cdp_ws_url", "DELETE"
    ),
}  # fmt: skip


def _say(**answer: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # The owner has given up, and the browser must still be released.
        print(json.dumps(answer), flush=True)


def _rent(name: str, env: Mapping[str, str]) -> None:
    provider, http = PROVIDERS[name], requests.Session()
    key, http.trust_env = env[f"{provider.prefix}_API_KEY"].strip(), False
    http.headers[provider.header] = f"Bearer {key}" if provider.header == "Authorization" else key
    url = (env.get(f"{provider.prefix}_BASE_URL") or provider.base_url).rstrip("/") + provider.path
    project = {"projectId": env["BROWSERBASE_PROJECT_ID"]} if env.get("BROWSERBASE_PROJECT_ID") else {}

    def call(method: str, path: str, body: Mapping[str, str] | None) -> requests.Response:
        reply = http.request(method, url + path, json=body, timeout=(10, 90), allow_redirects=False)
        if reply.status_code >= 300 and not (path and reply.status_code == 404):
            raise ValueError(f"status {reply.status_code}: {reply.text.replace(key, '***')[:300]}")
        return reply

    try:
        created: Any = call("POST", "", project).json()
        rented = quote(str(created[provider.id_field]), safe="")
    except (OSError, ValueError, KeyError, TypeError) as error:
        _say(error=str(error) if type(error) is ValueError else type(error).__name__)
        return
    try:
        address = created.get(provider.url_field)
        _say(**{"url": address} if isinstance(address, str) else {"error": f"its answer has no {provider.url_field}"})
        sys.stdin.read()
    finally:
        retrying = tenacity.Retrying(stop=tenacity.stop_after_attempt(6), wait=tenacity.wait_exponential(0.2))
        retrying(
            call, provider.release_method, f"/{rented}", provider.release_body and {**provider.release_body, **project}
        )


if __name__ == "__main__":
    _rent(*json.loads(sys.stdin.readline()))
