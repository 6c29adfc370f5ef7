"""Converts one response into its views and the facts about it, in one call that can run in another process."""

import re
from dataclasses import dataclass, field
from html import escape

import orjson
from turbohtml import Element, Text

from afhttp.content import render
from afhttp.content.clean.tidy import tidy
from afhttp.content.clean.visibility import drop_hidden
from afhttp.content.clean.whitespace import guess_flow
from afhttp.content.detect import needs_browser as shell
from afhttp.content.detect.patterns import PATTERNS
from afhttp.content.detect.walls import MAX_WALL_CHARS, Wall, detect_wall, is_sign_in_page, wall_in_main
from afhttp.content.dom.compose import compose
from afhttp.content.formats import html
from afhttp.content.formats import text as documents
from afhttp.content.formats.html import Tree, squeeze
from afhttp.content.formats.pdf import read_pdf
from afhttp.content.styles.hidden_text import Styling, apply_styles
from afhttp.protocol import effort
from afhttp.protocol.content import ContentAction, ContentArtifact, ContentWarning
from afhttp.protocol.declared import WarningCode
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.media_types import Kind, media_type
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.traffic import Response
from afhttp.protocol.urls import page_of

MAX_DOCUMENT_BYTES = 64 << 20
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|!--|html|head|body|script|title|meta|div|h1|p)\b", re.I
)
_CLOSED_IN_XML = re.compile(rb"<(script|style|title|textarea|iframe)\b([^<>]*)/>")
_ONLY_TAGS = re.compile(r"(?:\s*+<[^<>]*+>)*+\s*+")
_VERY_DEEP = " > ".join("*" * 60)
_KEPT = "data-afhttp-kept"


@dataclass(frozen=True)
class ConvertOptions:
    request_url: str
    views: frozenset[str]
    """Which of `content`, `content_json` and `text` to make."""
    selector: str | None = None
    main: bool = False
    expect: str | None = None
    min_text_bytes: int = 0
    awaited: tuple[str, ...] = ()
    with_links: bool = False
    """List every link, for a crawl."""
    no_links: bool = False
    """Keep them out of the views."""
    final_url: str = ""
    """As it may be shown."""


@dataclass
class Converted:
    kind: Kind
    title: str = ""
    views: dict[str, bytes] = field(default_factory=dict)
    unreadable: AfhttpError | None = None
    """Why there are no views."""
    own_chars: int = 0
    hidden_chars: int = 0
    wall: Wall | None = None
    shell: str | None = None
    """Why a browser would show more than this."""
    scripted: bool = False
    scripts: list[str] = field(default_factory=list)
    """The addresses of the scripts that may be worth a look, as the page wrote them."""
    turns_on_scripts: bool = False
    """It is a shell only if one of `scripts` does something."""
    wanted_sheets: list[str] = field(default_factory=list)
    """The linked style sheets that could change this reading."""
    hides_text: bool = False
    """Whether a style sheet does."""
    base_url: str = ""
    bare: bool = False
    """It has no heading and next to no text of its own."""
    is_login: bool = False
    """It asks who is there, and says little else."""
    expectation_met: bool = True
    selector_matched: bool = True
    awaited_found: bool = True
    links: list[str] | None = None
    warnings: list[ContentWarning] = field(default_factory=list)

    @property
    def has_real_content(self) -> bool:
        return self.own_chars >= (80 if self.shell in (None, shell.MERELY_SHORT) else shell.THIN_CHARS)

    def warn(self, code: WarningCode, detail: str) -> None:
        self.warnings.append({"code": code, "detail": detail})


def kind_of(response: Response) -> Kind:
    """By its media type, or by its first bytes if it has none or is a PDF."""
    mime, start = response.mime_type, response.read(1024)
    if (start.startswith(b"%PDF-") and mime != "text/plain") or (mime == "application/pdf" and b"%PDF-" in start):
        return "pdf"
    if not mime:
        if _HTML_START.match(start):
            return "html"
        return "binary" if b"\0" in start else "text"
    return "binary" if mime == "application/pdf" else media_type(mime).kind


def read(response: Response, snapshot: Snapshot | None, ask: ConvertOptions) -> Converted:
    reading = Converted("html" if snapshot else kind_of(response))
    if response.unfinished:
        reading.warn("content_partial", "the response is a stream that has not ended; this is its start")
    try:
        if reading.kind == "binary":
            raise AfhttpError("backend_unsupported", f"a response of type {response.mime_type} has no text")
        if not snapshot and response.size > MAX_DOCUMENT_BYTES:
            raise AfhttpError("artifact_capture_failed", f"a document over {MAX_DOCUMENT_BYTES} bytes is not converted")
        if reading.kind == "html":
            _read_html(reading, response, snapshot, ask)
        else:
            reading.expectation_met, reading.selector_matched = ask.expect is None, ask.selector is None
            _CONVERTERS[reading.kind](reading, response, ask)
    except AfhttpError as error:
        reading.unreadable = error
        reading.expectation_met = ask.expect is None
    return reading


def tree_of(response: Response, snapshot: Snapshot | None) -> Tree:
    tree = _parsed(response, snapshot)
    # Many passes cost as much for each element as it is deep, and none can be interrupted.
    may_be_deep = effort.is_limited() and (snapshot or response.size > 2000)
    if may_be_deep and tree.root.select_one(_VERY_DEEP) is not None:
        raise effort.TooSlow
    return tree


def _parsed(response: Response, snapshot: Snapshot | None) -> Tree:
    if snapshot and snapshot.is_markup:
        return html.parse(snapshot.reply, "utf-8", response.url)
    if snapshot:
        return compose(snapshot)
    body = response.read()
    if response.mime_type == "application/xhtml+xml":  # To the HTML parser, all that follows would be its source.
        body = _CLOSED_IN_XML.sub(rb"<\1\2></\1>", body)
    return html.parse(body, documents.known_charset(response.charset), response.url)


def _read_html(reading: Converted, response: Response, snapshot: Snapshot | None, ask: ConvertOptions) -> None:
    tree = tree_of(response, snapshot)
    root, reading.title = tree.root, tree.title
    if response.may_be_cut(by_browser=snapshot is not None) and html.stops_short(response.read()):
        reading.warn("content_partial", "the response breaks off in the middle of the document")
    reading.expectation_met = ask.expect is None or root.select_one(ask.expect) is not None
    for part in root.select(ask.selector) if ask.selector else ():
        part.attrs[_KEPT] = ""
    reading.awaited_found = all(root.select_one(f":is({it}):not(template *)") is not None for it in ask.awaited)
    if ask.with_links:  # Those in closed menus too: a crawl is after pages, not after what is on show.
        written = dict.fromkeys(it.attr("href") for it in root.select("a[href]:not([rel~=nofollow i]), area[href]"))
        holder = Element("div", {}, [Element("a", {"href": href}) for href in written if href])
        holder.resolve_links(tree.base_url)
        # A link to a fragment takes on the page's own address, which is masked for show.
        own = {html.shown_base(address := response.url.partition("#")[0]): address}
        parts = ((link.attr("href") or "").partition("#") for link in holder.select("a"))
        reading.links = list(dict.fromkeys(page_of(own.get(page, page) + mark + rest) for page, mark, rest in parts))
    fallbacks = [] if snapshot else _open_noscripts(root)
    scripting = None if snapshot else shell.Scripting.of(root, fallbacks, response.url)
    styling = apply_styles(tree, response.style_sheets, scripting) if scripting else Styling([])
    reading.wanted_sheets, reading.hides_text = styling.wanted_sheets, styling.hides_text
    machinery = "\n".join(e.html[:5000] for e in root.select("script, iframe, form, link")[:50])
    root.remove("noscript")
    reading.hidden_chars = drop_hidden(root)
    effort.check()
    reading.own_chars = shell.own_chars(root)

    shown = squeeze(root.text) if reading.own_chars <= MAX_WALL_CHARS else "-" * (MAX_WALL_CHARS + 1)
    source = machinery + root.html if len(shown) <= MAX_WALL_CHARS and not root.select_one("pre, code") else machinery
    reading.is_login = is_sign_in_page(root, tree.title, reading.own_chars, len(shown) <= MAX_WALL_CHARS)
    notices = " ".join(part.text[:200] for part in fallbacks)
    reading.wall = detect_wall(response.status, response.headers, tree.title, f"{shown} {notices}".strip(), source)
    if not reading.wall and reading.own_chars <= MAX_WALL_CHARS:
        reading.wall = wall_in_main(response.status, root)
    if reading.wall:
        reading.warn(reading.wall.kind, reading.wall.detail)
    if scripting:
        if "refresh" in response.headers and not tree.refresh:
            meta = f'<meta http-equiv=refresh content="{escape(response.headers["refresh"])}">'
            tree.refresh = html.parse(meta.encode(), "utf-8", response.url).refresh
        reading.scripted, reading.scripts, reading.base_url = scripting.active, scripting.worth_reading, tree.base_url
        reading.bare = reading.own_chars < 30 and root.select_one("h1, h2") is None
        reading.shell = shell.why_browser(tree, scripting, response.url, reading.own_chars, reading.hidden_chars)
        if styling.awaits_script and reading.shell in (None, shell.MERELY_SHORT):
            reading.shell = "some of its text is hidden until a script shows it"
        if reading.shell == shell.MERELY_SHORT and reading.own_chars:
            reading.turns_on_scripts = bool(reading.scripts) and not shell.may_change_page(scripting.inline)
        # Some sites put the whole page in `noscript`, for readers like this one.
        for part in fallbacks:
            if reading.own_chars < shell.THIN_CHARS < len(squeeze(part.text)):
                reading.hidden_chars += drop_hidden(part)
                root.append(Element("div", {}, part.children))
    if reading.hidden_chars > max(reading.own_chars, 500):
        reading.warn("hidden_text_dropped", f"{reading.hidden_chars} characters of hidden text were left out")
    if ask.views or ask.selector:
        effort.check()
        if not tree.laid_out:
            guess_flow(root)
        _render_html(reading, tree, response, ask)


def _open_noscripts(root: Element) -> list[Element]:
    """The page's words for a reader without scripts, apart from those in its menus and its footer."""
    parts = root.select(f"noscript:not(:is({PATTERNS['chrome']}) *)")
    opened = [html.noscript_content(part) for part in parts if not _ONLY_TAGS.fullmatch(part.text)]
    for part in opened:
        part.remove("style, script")
    return opened


def _narrow(root: Element, ask: ConvertOptions) -> Element | None:
    if ask.main:
        parts = _article(root)
    elif ask.selector:
        parts = root.select(f"[{_KEPT}]:not([{_KEPT}] *)")
    else:
        return root
    if parts and all(part.tag in ("tr", "li") for part in parts) and len({part.tag for part in parts}) == 1:
        return Element("div", {}, [Element("table" if parts[0].tag == "tr" else "ul", {}, parts)])
    return Element("div", {}, [Element("div", {}, [part]) for part in parts]) if parts else None


def _article(root: Element) -> list[Element]:
    """The page's word for its main part if it gives one, else the densest prose, with the headline above it."""
    root.remove(f":is({PATTERNS['chrome']}):not(:has(h1, main, article), :is(main, article) :is(aside, footer))")
    scope = max(root.select("main, [role=main]"), key=lambda part: len(part.text), default=root)
    articles = scope.select("article:not(article *)")
    best = max(articles, key=lambda part: len(part.text), default=None)
    if best is None or len(best.text) < 0.5 * sum(len(part.text) for part in articles) or len(best.text) < 200:
        best = scope if scope != root else root.main_content() or root
    headline = None if best.select_one("h1") else scope.select_one("h1")
    if headline:
        return [headline, best]
    return [best] if best != root else list(root.select(":scope > *"))


def _drop_menus(root: Element) -> None:
    """Without its addresses a menu says nothing, unless it is all that the page has."""
    menus = root.select(":is(nav, [role=navigation]):not(:has(h1, main, article), :is(nav, [role=navigation]) *)")
    if len(squeeze(root.text)) - sum(len(squeeze(menu.text)) for menu in menus) > shell.THIN_CHARS:
        for menu in menus:
            menu.extract()


def _drop_addresses(root: Element) -> None:
    for image in root.select("img"):
        image.replace_with(Text(f" {image.attr('alt') or ''} "))
    for link in root.select("a"):
        link.unwrap()


def _render_html(reading: Converted, tree: Tree, response: Response, ask: ConvertOptions) -> None:
    root = _narrow(tree.root, ask)
    if root is None and ask.selector:
        reading.selector_matched = False
        return
    root = root or tree.root
    actions = render.list_actions(root) if "content_json" in ask.views else []
    if ask.no_links and not ask.selector:
        _drop_menus(root)
    tidy(root)
    effort.check()
    if ask.no_links:
        _drop_addresses(root)
    written = {}
    if "content_json" in ask.views:
        written = {link: link.attr("href") or "" for link in root.select("a[href]")}
    for link in root.select("a[href='']"):
        link.attrs["href"] = tree.base_url.partition("#")[0]
    root.resolve_links(tree.base_url)
    markdown = render.to_markdown(root) if "content" in ask.views else ""
    structure = render.Structure() if "content_json" in ask.views else None
    text = render.to_text(root, structure, written, response.url) if ask.views - {"content"} else markdown
    _finish(reading, response, ask, markdown, text, structure, actions)


def _read_pdf(reading: Converted, response: Response, ask: ConvertOptions) -> None:
    title, pages, count, scans = read_pdf(response.body or b"")
    reading.title = html.title_text(title)
    if scans:
        reading.warn("content_partial", f"{len(scans)} page(s) hold pictures and no text, from page {scans[0]}")
    if count > len(pages):
        reading.warn("content_partial", f"only the first {len(pages)} of {count} pages were read")
    structure = render.Structure()
    for number, page in enumerate(pages, 1):
        structure.sections.append({"heading": f"Page {number}", "level": 2, "text": page.splitlines(), "links": []})
    markdown = "\n\n".join(f"## Page {n}\n\n{page}" for n, page in enumerate(pages, 1)) if count > 1 else "".join(pages)
    _finish(reading, response, ask, markdown, "\n\n".join(pages), structure, [])


def _read_text(reading: Converted, response: Response, ask: ConvertOptions) -> None:
    body, mime = response.read(), response.mime_type
    declared = re.match(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", body)
    charset = documents.known_charset(response.charset or (declared[1].decode() if declared else None))
    text = documents.decode(body, charset)
    language = media_type(mime).language
    structure = render.Structure()
    if "content_json" in ask.views:
        structure.sections.append({"heading": "", "level": 0, "text": text.splitlines(), "links": []})
    # An API's own "access denied" is its answer, so only a vendor's marks count here.
    reading.wall = detect_wall(response.status, response.headers, "", "", text[:500] if response.status == 403 else "")
    if reading.wall:
        reading.warn(reading.wall.kind, reading.wall.detail)
    _finish(reading, response, ask, documents.fenced(text, language) if language else text, text, structure, [])


_CONVERTERS = {"pdf": _read_pdf, "text": _read_text}
"""For the kinds that have no elements."""


def _finish(
    reading: Converted,
    response: Response,
    ask: ConvertOptions,
    markdown: str,
    text: str,
    structure: render.Structure | None,
    actions: list[ContentAction],
) -> None:
    size = len(text[:10_000].strip().encode()) + len(text[10_000:])
    if size == 0 and response.method != "HEAD" and response.status not in (204, 205, 304):
        reading.warn("artifact_empty", "the page shows no text")
    elif 0 < size < ask.min_text_bytes and reading.kind == "html" and not ask.selector:
        reading.warn("artifact_tiny", f"the page shows {size} bytes of text; the threshold is {ask.min_text_bytes}")
    final_url = ask.final_url
    if "text" in ask.views:
        reading.views["text"] = (text if reading.kind == "text" or not text else text + "\n").encode()
    if "content" in ask.views:
        title = f"# {render.escape_line(reading.title)}" if reading.title else ""
        address = final_url if len(final_url) < 2100 else final_url[:100] + "…"
        reading.views["content"] = "\n\n".join(filter(None, [title, address, markdown.strip("\n")])).encode() + b"\n"
    if "content_json" in ask.views and structure:
        artifact: ContentArtifact = {
            "schema_version": 1,
            "page": {"url": ask.request_url, "final_url": final_url, "title": reading.title},
            "sections": structure.sections,
            "items": structure.items,
            "tables": structure.tables,
            "links": structure.links,
            "actions": actions,
            "warnings": reading.warnings,
        }
        reading.views["content_json"] = orjson.dumps(artifact)
