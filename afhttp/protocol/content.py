"""`content.json`. It grows with the page, so it is typed but not validated, and a converter need not load pydantic."""

from typing import Literal

from typing_extensions import TypedDict

from afhttp.protocol.declared import WarningCode

PageKind = Literal["bot_wall_detected", "security_challenge_detected"]


class ContentPage(TypedDict):
    url: str
    final_url: str
    title: str


class ShortLink(TypedDict):
    text: str
    absolute_url: str


class ContentLink(ShortLink):
    url: str
    same_site: bool
    source_section: str


class ContentSection(TypedDict):
    heading: str
    level: int
    text: list[str]
    links: list[ShortLink]


class ContentItem(TypedDict):
    title: str
    text: list[str]
    links: list[ShortLink]


class ContentTable(TypedDict):
    caption: str
    rows: list[list[str]]


class ContentAction(TypedDict):
    text: str
    kind: str
    source_section: str


class ContentWarning(TypedDict):
    code: WarningCode
    detail: str


class ContentArtifact(TypedDict):
    schema_version: Literal[1]
    page: ContentPage
    sections: list[ContentSection]
    items: list[ContentItem]
    tables: list[ContentTable]
    links: list[ContentLink]
    actions: list[ContentAction]
    warnings: list[ContentWarning]
