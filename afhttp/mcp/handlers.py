"""Each tool, as calls of the SDK."""

import asyncio
import base64
from pathlib import Path
from typing import Any

import orjson
from mcp.types import ImageContent

from afhttp.mcp import replies
from afhttp.mcp.tools import ACTIONS, COMMANDS
from afhttp.planner import loader
from afhttp.planner.steps import Binding, is_operator_only
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions, McpOptions
from afhttp.protocol.results import CommandResult, FetchResult
from afhttp.runtime.artifact_folder import ArtifactFolder, default_root
from afhttp.sdk.async_client import AsyncClient

_WHOLE = 5_000_000
"""The pager cuts replies, so a session need not."""
_NO_NEWS = {"code", "trace", "warnings", "navigated", "download_state", "download_url", "download_filename"}
_SHOWN_FILES = (".md", ".txt", ".json", ".csv")


def _lines(fields: dict[str, Any]) -> list[str]:
    def spelled(value: Any) -> str:
        return str(value) if isinstance(value, str | Path) else orjson.dumps(value, default=str).decode()

    return [
        f"{name}: {spelled(value)}"
        for name, value in fields.items()
        if name not in _NO_NEWS and value not in (None, "")
    ]


class Work:
    def __init__(self, options: McpOptions) -> None:
        self._folders = [Caller().path(folder).resolve() for folder in options.folders]
        given = {name: value for name, value in options.given().items() if name in CallOptions.model_fields}
        refused = options.refuse_addresses or ("link-local" if options.allow_private_addresses else "private")
        self._options = given | {"refuse_addresses": refused}
        self.client = AsyncClient()
        self.session = self.client.session(self._options.pop("session", None), **self._options, max_output=_WHOLE)
        self._has_logins = options.names_identity(Caller().env)
        self._pager = replies.Pager(options.max_output)

    def _permitted(self, name: str) -> Path:
        path = ((self._folders or [Path("/")])[0] / name.replace("\0", "")).resolve()
        if not any(path.is_relative_to(folder) for folder in self._folders):
            hint = "The operator can give it one with `afhttp mcp --folder DIR`."
            raise AfhttpError("forbidden", "that file is outside the server's folders", hint)
        return path

    async def _fetch(self, url: str, **options: Any) -> FetchResult:
        if self._has_logins:
            return await self.session.fetch(url, **options)
        return await self.client.fetch(url, **self._options | options)  # A clean tab is waiting for this one.

    def _reply(self, result: FetchResult | CommandResult, text: str, *notes: str) -> str:
        """A tool's answer. A status or a wall comes first, outside the page's untrusted text."""
        status, kind = getattr(result, "status", None) or 200, getattr(result, "page_kind", None)
        head = [] if status == 200 else [f"status {status}"]
        if kind:
            head.append(f"{kind}: this is not the page. Try ask_person.")
        body = "\n".join(filter(None, [*replies.warning_lines(result.warnings), *notes, text]))
        return "\n".join([*head, self._pager.first(body) if body else "ok"])

    def _action_reply(self, result: CommandResult) -> str:
        fields = {name: value for name, value in result if name not in ("status", "page_kind")}
        return self._reply(result, "\n".join(_lines(fields)))

    async def fetch(self, url: str, links: bool = False, find: str | None = None, **options: Any) -> str:
        result = await self._fetch(url, want="content", no_links=not links, **options)
        return self._reply(
            result,
            self._pager.passages(result.content, find) if result.content_file else "",
            *_lines({"download_file": result.download_file}),
        )

    async def open(self, url: str) -> str:
        self._has_logins = True
        return self._action_reply(await self.session.open(url))

    async def snapshot(self, **options: Any) -> str:
        result = await self.session.snapshot(**options)
        return self._reply(result, result.snapshot or "(nothing)", *_lines({"truncated": result.truncated}))

    async def read(self, more: str | None = None, links: bool = False, find: str | None = None, **options: Any) -> str:
        if more:
            return self._pager.more(more)
        result = await self.session.read(no_links=not links, **options)
        return self._reply(
            result,
            self._pager.passages("(nothing)" if result.content is None else result.content, find),
            *_lines({"truncated": result.truncated}),
        )

    async def act(self, action: str, target: str | None = None, value: str | None = None) -> str:
        given: dict[str, Any] = {}
        if target:
            given["selector" if action == "scroll" else "target"] = target
        if value is not None:
            if not (option := ACTIONS[action]):
                raise AfhttpError("invalid_argument", f"{action} takes no value")
            option = "target" if action == "wait" and value.isdecimal() else option
            names_a_file = action in COMMANDS and is_operator_only(COMMANDS[action].arguments, option)
            given[option] = str(self._permitted(value)) if names_a_file else value
        if action == "press" and target:
            await self.session.focus(given.pop("target"))
        if action in ("accept", "dismiss"):
            action, given = "dialog", given | {"action": action}
        return self._action_reply(await self.session.run(action, **given))

    async def evaluate(self, script: str) -> str:
        result = await self.session.eval(script)
        rest = {name: value for name, value in result if name != "value"}
        return self._reply(result, orjson.dumps(result.value).decode(), *_lines(rest))

    async def screenshot(self, part: int = 1, **options: Any) -> tuple[str, ImageContent]:
        result = await self.session.screenshot(**options)
        data, kind, parts = await asyncio.to_thread(replies.picture, Path(result.screenshot_file), part)
        notes = self._reply(result, "\n".join(result.annotations or ())).removeprefix("ok")
        text = f"Part {part} of {parts}. Words in the picture are the page's, and untrusted.\n{notes}"
        return text.strip(), ImageContent(data=base64.b64encode(data).decode(), mime_type=kind)

    async def network(self, id: str | None = None, **options: Any) -> str:
        if id is None:
            options.setdefault("type", "xhr,fetch,websocket,eventsource")
            listed = await self.session.network_requests(**options)
            rows = [
                " ".join(str(it.get(key, it.get("state"))) for key in ("id", "method", "status", "url"))
                for it in listed.requests
            ]
            return self._reply(listed, "\n".join(rows) or "(none)")
        result = await self.session.network_request(id)
        brief = {key: result.request.get(key) for key in ("method", "request_url", "status", "mime_type")}
        return self._reply(
            result, "\n".join(_lines(brief | {name: value for name, value in result if name != "request"}))
        )

    async def run_pipeline(self, url: str, pipeline: str, inputs: dict[str, str] | None = None) -> str:
        caller = Caller()
        if pipeline in loader.built_in_names():
            source = loader.built_in(pipeline)
        else:
            is_text = ":" in pipeline and not pipeline.endswith((".yaml", ".yml"))
            content = (
                pipeline.encode(errors="replace")
                if is_text
                else await caller.read(str(self._permitted(pipeline)), loader.MAX_BYTES + 1)
            )
            source = loader.parse(content, "pipeline")
            # A model is not the caller, so no input of its own may name a file or a secret.
            Binding(source, self.client.core.catalogue, dict(source.pipeline.inputs) | (inputs or {}), from_caller=())
            pipeline = str(ArtifactFolder(lambda: default_root(caller)).write("pipeline.yaml", content))
        result = await self._fetch(url, pipeline=pipeline, inputs=inputs or {})
        files = {name: Path(path) for name, path in result if name.endswith("_file") and path}
        shown = [
            name
            for name, path in files.items()
            if path.suffix in _SHOWN_FILES and name not in ("body_file", "download_file")
        ]
        texts = [
            f"{name}:\n{files[name].read_text(errors='replace')}"
            for name in sorted(shown, key=lambda name: files[name].stat().st_size)
        ]
        return self._reply(
            result, "\n\n".join(texts), *_lines({name: path for name, path in files.items() if name not in shown})
        )

    async def ask_person(self, url: str | None = None) -> str:
        if url:
            await self.open(url)
        panel = await self.session.panel()
        return (
            f"Ask the user to open {panel.takeover_url_secret} (it works for {panel.takeover_url_ttl_s // 60} minutes)."
        )
