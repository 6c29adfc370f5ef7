"""The session commands and their arguments. The command line, the socket, the SDK and pipelines all read these."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from afhttp.protocol import option_types
from afhttp.protocol.options import MAX_MS, Flag, Options


def _positional(metavar: str, help_: str, **more: Any) -> Flag:
    return Flag("", help_, metavar, positional=True, **more)


def _flag(help_: str, metavar: str | None = None, **more: Any) -> Flag:
    return Flag("Command", help_, metavar, **more)


_TARGET = _positional("TARGET", "A ref such as @e3, or a CSS selector.")
Target = Annotated[str, Field(min_length=1), _TARGET]
OptionalTarget = Annotated[str | None, Field(min_length=1), _TARGET]
Destination = Annotated[Path | None, _positional("PATH", "Where to write it.", operator_only=True)]


class Open(Options):
    url: Annotated[str, _positional("URL", "With no scheme it gets https://, or http:// on loopback.")]


class Tab(Options):
    action: Annotated[str, _positional("list|new|close|ID", "An ID switches to that tab.")] = "list"
    argument: Annotated[str | None, _positional("URL|ID", "What to open, or which tab to close.")] = None

    def _contradiction(self) -> str | None:
        return "only new and close take an argument" if self.argument and self.action not in ("new", "close") else None


class Snapshot(Options):
    interactive: Annotated[bool, _flag("Only what can be acted on.", short="-i")] = False
    compact: Annotated[bool, _flag("Leave out containers that have no name.", short="-c")] = False
    depth: Annotated[int | None, Field(gt=0), _flag("Only this many levels.", "N", short="-d")] = None
    selector: Annotated[str | None, _flag("Only this part of the page.", "CSS", short="-s")] = None
    urls: Annotated[bool, _flag("Show where links lead.", short="-u")] = False
    diff: Annotated[bool, _flag("Only the lines that changed since the last snapshot.")] = False


class Read(Options):
    url: Annotated[str | None, _positional("URL", "Fetch this with the session's cookies; the tab stays put.")] = None
    main: Annotated[bool, _flag("Only the article.")] = False
    selector: Annotated[str | None, _flag("Only the parts that match.", "CSS")] = None
    no_links: Annotated[bool, _flag("Leave out addresses and menus, for about half the tokens.")] = False
    outline: Annotated[bool, _flag("Only the headings, each with its offset.")] = False
    offset: Annotated[int, Field(ge=0), _flag("Start this many characters in.", "N")] = 0

    def _contradiction(self) -> str | None:
        return "--selector cannot be combined with --main" if self.main and self.selector else None


class Capture(Options):
    want: Annotated[
        option_types.Artifacts | None, Field(min_length=1), _flag("The artifacts, as for fetch.", "A,B")
    ] = None


class Screenshot(Options):
    path: Destination = None
    full: Annotated[bool, _flag("The whole page, not only the window.")] = False
    annotate: Annotated[bool, _flag("Label each control with its ref.")] = False
    target: Annotated[str | None, _flag("Only this element.", "TARGET")] = None
    device: Annotated[str | None, _flag("As this device shows the page; see `set device`.", "NAME")] = None

    def _contradiction(self) -> str | None:
        return "--full cannot be combined with --target" if self.full and self.target else None


class ToFile(Options):
    path: Destination = None


class Log(Options):
    clear: Annotated[bool, _flag("Forget the entries once they are shown.")] = False


class Requests(Log):
    filter: Annotated[str, _flag("Only URLs that hold this.", "TEXT")] = ""
    type: Annotated[str, _flag("Only these types, such as xhr,fetch.", "A,B")] = ""


class OneRequest(Options):
    id: Annotated[str, _positional("ID", "From `network requests`.")]


class RouteTo(Options):
    url: Annotated[str, _positional("GLOB", "The URLs to answer; * stands for anything.")]
    abort: Annotated[bool, _flag("Fail them.")] = False
    body: Annotated[str | None, _flag("Answer with this.", "TEXT")] = None
    status: Annotated[int, Field(ge=200, le=599), _flag("The answer's status.", "N")] = 200

    def _contradiction(self) -> str | None:
        answers = self.body is not None or "status" in self.model_fields_set
        return "give either --abort, or --body and --status" if self.abort == answers else None


class Unroute(Options):
    url: Annotated[str | None, _positional("GLOB", "The route to remove (all).")] = None


class Get(Options):
    what: Annotated[
        Literal["text", "html", "value", "attr", "title", "url", "count", "box"],
        _positional("text|html|value|attr|title|url|count|box", "What to get."),
    ]
    target: OptionalTarget = None
    name: Annotated[str | None, _positional("NAME", "The attribute, for attr.")] = None

    def _contradiction(self) -> str | None:
        if (self.name is None) == (self.what == "attr"):
            return "attr, and nothing else, takes an attribute's name after the target"
        if self.what in ("title", "url"):
            return f"{self.what} takes no target" if self.target else None
        return None if self.target or self.what in ("text", "html") else f"{self.what} needs a target"


class Is(Options):
    state: Annotated[Literal["visible", "enabled", "checked"], _positional("visible|enabled|checked", "What to ask.")]
    target: Target


class Eval(Options):
    script: Annotated[str, _positional("JS", "It runs as in the console; a promise is awaited.")]


class OnTarget(Options):
    target: Target


class Fill(OnTarget):
    text: Annotated[str | None, _positional("TEXT", "What to enter.")] = None
    text_secret: Annotated[
        str | None,
        Field(pattern=r"^(env|file):."),
        _flag("Take it from env:NAME or file:PATH.", "REF", operator_only=True),
    ] = None

    def _contradiction(self) -> str | None:
        return "give either TEXT or --text-secret" if (self.text is None) == (self.text_secret is None) else None


class Press(Options):
    key: Annotated[str, Field(min_length=1), _positional("KEY", "Such as Enter, Tab, a or Control+a.")]


class Select(OnTarget):
    choices: Annotated[
        option_types.Strings, Field(min_length=1), _positional("OPTION", "A value or a label.", repeats=True)
    ]


class Scroll(Options):
    direction: Annotated[Literal["up", "down", "left", "right"], _positional("up|down|left|right", "Which way.")] = (
        "down"
    )
    pixels: Annotated[int | None, Field(gt=0), _positional("PIXELS", "How far (most of a window).")] = None
    selector: Annotated[str | None, _flag("The panel to scroll.", "TARGET", short="-s")] = None


class Drag(OnTarget):
    to: Annotated[str, _positional("TO", "Where to drop it.")]


class Upload(OnTarget):
    files: Annotated[
        option_types.Strings,
        Field(min_length=1),
        _positional("FILE", "A file to give it.", repeats=True, operator_only=True),
    ]


class Dialog(Options):
    action: Annotated[Literal["accept", "dismiss", "status"], _positional("accept|dismiss|status", "What to do.")]
    text: Annotated[str | None, _positional("TEXT", "The answer to a prompt.")] = None


class Find(Options):
    by: Annotated[
        Literal["role", "text", "label", "placeholder", "testid"],
        _positional("role|text|label|placeholder|testid", "How to find it."),
    ]
    value: Annotated[str, _positional("VALUE", "An exact match wins over a partial one.")]
    action: Annotated[
        Literal["click", "dblclick", "hover", "focus", "fill", "type", "select", "check", "uncheck", "text"],
        _positional("ACTION", "click, dblclick, hover, focus, fill, type, select, check, uncheck or text."),
    ] = "click"
    text: Annotated[str | None, _positional("TEXT", "For fill, type and select.")] = None
    name: Annotated[str | None, _flag("The accessible name, with role.", "NAME")] = None

    def _contradiction(self) -> str | None:
        if self.name is not None and self.by != "role":
            return "--name goes with role"
        needs_text = self.action in ("fill", "type", "select")
        return "fill, type and select, and nothing else, take TEXT" if needs_text == (self.text is None) else None


class WaitFor(Options):
    target: Annotated[str | None, _positional("TARGET|MS", "An element to see, or a time to pass.")] = None
    text: Annotated[str | None, _flag("Until the page shows this.", "TEXT")] = None
    url: Annotated[str | None, _flag("Until the address matches; * stands for anything.", "GLOB")] = None
    load: Annotated[
        Literal["auto", "domcontentloaded", "load", "networkidle"] | None,
        _flag("Until that state.", "auto|domcontentloaded|load|networkidle"),
    ] = None
    fn: Annotated[str | None, _flag("Until this expression is true.", "JS")] = None

    def _contradiction(self) -> str | None:
        if len(self.given()) != 1 or None in self.given().values():
            return "give exactly one thing to wait for"
        return (
            "that time is too long" if self.target and self.target.isdecimal() and float(self.target) > MAX_MS else None
        )


class Cookies(Options):
    action: Annotated[Literal["get", "set", "clear"], _positional("get|set|clear", "What to do.")] = "get"
    name: Annotated[str | None, _positional("NAME", "The cookie to set, or the only one to get or clear.")] = None
    value: Annotated[option_types.HeaderValue | None, _positional("VALUE", "Its value.")] = None
    url: Annotated[
        str | None, _flag("The site to set it for (the page's), or the only one to get or clear.", "URL")
    ] = None
    domain: Annotated[str | None, _flag("Also send it to this domain's subdomains.", "DOMAIN")] = None
    path: Annotated[str, _flag("Send it below this path.", "PATH")] = "/"
    http_only: Annotated[bool, _flag("Hide it from scripts.")] = False
    secure: Annotated[bool, _flag("Send it over https only.")] = False
    same_site: Annotated[Literal["Strict", "Lax", "None"] | None, _flag("Its SameSite.", "Strict|Lax|None")] = None
    expires: Annotated[float, _flag("When it expires, in seconds since 1970.", "S")] = -1

    def _contradiction(self) -> str | None:
        if self.action == "set":
            return "set takes a name and a value" if self.name is None or self.value is None else None
        return "only set takes a value and attributes" if self.model_fields_set - {"action", "name", "url"} else None


class Storage(Options):
    area: Annotated[Literal["local", "session"], _positional("local|session", "Which storage.")]
    action: Annotated[str, _positional("get|set|remove|clear", "Anything else is a key to get.")] = "get"
    key: Annotated[str | None, _positional("KEY", "The item.")] = None
    value: Annotated[str | None, _positional("VALUE", "Its value.")] = None

    def _contradiction(self) -> str | None:
        given = (self.key is not None) + (self.value is not None)
        fits = given in {"get": (0, 1), "set": (2,), "remove": (1,)}.get(self.action, (0,))
        return None if fits else "set takes a key and a value, get and remove a key, and clear nothing"


class State(Options):
    action: Annotated[Literal["save", "load"], _positional("save|load", "What to do.")]
    file: Annotated[Path, _positional("FILE", "In Playwright's storage-state format.", operator_only=True)]


class Set(Options):
    setting: Annotated[
        Literal["viewport", "device", "headers", "media", "offline"],
        _positional("viewport|device|headers|media|offline", "What to set."),
    ]
    to: Annotated[
        option_types.Strings,
        _positional(
            "VALUE",
            "WIDTH HEIGHT [SCALE]; a name; a JSON object; dark, light, reduced-motion, print; on, off.",
            repeats=True,
        ),
    ] = ()


class Export(Options):
    file: Annotated[Path, _positional("FILE", "Where to write the pipeline.", operator_only=True)]


class Extract(Options):
    each: Annotated[str | None, _flag("A row for each match of this selector (one, for the whole page).", "CSS")] = None
    fields: Annotated[
        dict[str, str],
        Field(min_length=1),
        _flag("By name: `css` for its text, `css@attribute`, either with `[]` after it for all matches, or `$url`."),
    ]
    format: Annotated[Literal["json", "csv"], _flag("json or csv.")] = "json"


def split_field(written: str) -> tuple[str, str | None, bool]:
    """Its selector (empty for the row's own element), its attribute, and whether it takes all matches."""
    match = re.fullmatch(r"(.*?)(?:@([\w:-]+))?(\[\])?", written.strip(), re.S)
    assert match
    return match[1].strip(), match[2], bool(match[3])


@dataclass(frozen=True)
class SessionCommand:
    name: str
    summary: str
    arguments: type[Options]
    example: str
    needs_page: bool = True
    """Whether it makes no sense before something has been opened."""

    @property
    def stage(self) -> str:
        return {"eval": "evaluate", "is": "is_state", "network har": "har"}.get(self.name, self.name.replace(" ", "_"))


SESSION_COMMANDS = {
    command.name: command
    for command in (
        SessionCommand("open", "Go to a URL, and wait until the page is done.", Open, "example.com", needs_page=False),
        SessionCommand("back", "Go back.", Options, ""),
        SessionCommand("forward", "Go forward.", Options, ""),
        SessionCommand("reload", "Load the page again.", Options, ""),
        SessionCommand("tab", "List, open, switch or close tabs.", Tab, "new example.com", needs_page=False),
        SessionCommand("snapshot", "Show the page's elements, each with a ref.", Snapshot, "-i"),
        SessionCommand("read", "Show the page as Markdown.", Read, "--main"),
        SessionCommand("capture", "Write the page's artifacts, as fetch does.", Capture, "--want content,screenshot"),
        SessionCommand("screenshot", "Take a picture.", Screenshot, "page.png --annotate"),
        SessionCommand("pdf", "Print the page.", ToFile, "page.pdf"),
        SessionCommand("console", "Show what the page has logged.", Log, ""),
        SessionCommand("errors", "Show the page's errors.", Log, ""),
        SessionCommand("network requests", "List the tab's requests.", Requests, "--type xhr,fetch"),
        SessionCommand("network request", "Show one request, with its body.", OneRequest, "1234.5"),
        SessionCommand("network har", "Write the tab's requests as a HAR file.", ToFile, "page.har"),
        SessionCommand("network route", "Answer or fail requests.", RouteTo, "'*/api/*' --body '[]'", needs_page=False),
        SessionCommand("network unroute", "Remove routes.", Unroute, "", needs_page=False),
        SessionCommand("get", "Get a value from the page.", Get, "text @e3"),
        SessionCommand("is", "Ask about an element.", Is, "checked @e3"),
        SessionCommand("eval", "Run JavaScript, and give its value.", Eval, "document.title"),
        SessionCommand("click", "Click an element.", OnTarget, "@e3"),
        SessionCommand("dblclick", "Double-click an element.", OnTarget, "@e3"),
        SessionCommand("hover", "Move the pointer onto an element.", OnTarget, "@e3"),
        SessionCommand("focus", "Focus an element.", OnTarget, "@e3"),
        SessionCommand("fill", "Replace a field's text.", Fill, "@e3 --text-secret env:PASSWORD"),
        SessionCommand("type", "Add text to a field, key by key.", Fill, "@e3 tea"),
        SessionCommand("press", "Press a key.", Press, "Enter"),
        SessionCommand("select", "Choose in a list.", Select, "@e3 Large"),
        SessionCommand("check", "Tick a box or a switch.", OnTarget, "@e3"),
        SessionCommand("uncheck", "Untick a box or a switch.", OnTarget, "@e3"),
        SessionCommand("scroll", "Scroll the page or a panel.", Scroll, "down 500"),
        SessionCommand("scrollintoview", "Scroll to an element.", OnTarget, "@e3"),
        SessionCommand("drag", "Drag one element onto another.", Drag, "@e3 @e7"),
        SessionCommand("upload", "Give files to a file input or its button.", Upload, "@e3 report.pdf"),
        SessionCommand("dialog", "Answer an alert, confirm or prompt.", Dialog, "accept", needs_page=False),
        SessionCommand(
            "find", "Find an element by what a person sees, and act on it.", Find, "role button click --name Save"
        ),
        SessionCommand("wait", "Wait for something that no action of yours started.", WaitFor, "--text Done"),
        SessionCommand(
            "session export", "Write the commands so far as a pipeline.", Export, "task.yaml", needs_page=False
        ),
        SessionCommand("cookies", "Get, set or clear the session's cookies.", Cookies, "", needs_page=False),
        SessionCommand("storage", "Get or change the page's web storage.", Storage, "local"),
        SessionCommand("state", "Save or load cookies and web storage.", State, "save login.json", needs_page=False),
        SessionCommand("set", "Change how the session's tabs behave.", Set, "device 'iPhone 15'", needs_page=False),
    )
}
