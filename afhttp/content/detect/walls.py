"""Telling a wall, or a sign-in form, from a page.

A vendor's header is proof. Markup is not: protected sites carry the vendor's sensor script on every page, and an
article may quote a challenge word for word. So markup counts only on a page that has almost nothing else to say.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from turbohtml import Element

from afhttp.content.formats.html import squeeze
from afhttp.protocol.content import PageKind

MAX_WALL_CHARS = 1500

_CHALLENGE_MARKUP = {
    "Cloudflare": r"_cf_chl_opt|cf-browser-verification|id=.challenge-(?:form|running|stage|error-text)|/orchestrate/",
    "Akamai": r"sec-if-cpt-container|/_sec/cp_challenge|sec-cpt-if|bm-verify",
    "DataDome": r"captcha-delivery\.com",
    "PerimeterX": r"id=.px-captcha|captcha\.px-c(?:dn|loud)\.net|_pxAppId.{0,2000}captcha\.js",
    "Imperva": r"_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)|Incapsula incident ID|Pardon Our Interruption",
    "AWS WAF": r"gokuProps|awsWafCookieDomainList|captcha\.awswaf\.com",
    "DDoS-Guard": r"ddos-guard/js-challenge",
    "Anubis": r"id=.anubis_challenge",
    "Vercel": r"Vercel Security Checkpoint",
    "Fastly": r"/_fs-ch-",
    "Amazon": r"/errors/validateCaptcha",
}
_CHALLENGES = {vendor: re.compile(pattern, re.S) for vendor, pattern in _CHALLENGE_MARKUP.items()}
_BLOCKS = {
    "Cloudflare": re.compile(r"\A(?>.*?cf-error-details).*?(?:blocked|Access denied|rate limited)", re.S),
    "Akamai": re.compile(r"errors(?:\.|&#46;)edgesuite|Access Denied.{0,600}Reference(?: |&#32;)(?:#|&#35;)", re.S),
    "AWS WAF": re.compile(r"Request blocked.{0,1500}cloudfront", re.S | re.I),
}
_WIDGET = re.compile(
    r"class=.[^>]{0,40}(?:g-recaptcha(?!-response)|h-captcha|cf-turnstile)|<input[^<>]*captcha"
    r"|/recaptcha/api2/anchor(?![^>]{0,500}size=invisible)"  # That kind stands on every page of a site.
)
_OTHER_FIELDS = re.compile(r"<(?:input|textarea|select)\b(?![^<>]*(?:captcha|turnstile|hidden|submit|checkbox))")
_ASKS_FOR_PROOF = re.compile(
    r"(?:verify|verifying|confirm|prove|make sure)(?: that)? you(?: are|'re|’re) (?:a )?(?:human|not a (?:ro)?bot)"
    r"|are you a (?:ro)?bot|are you (?:a )?human|checking (?:your browser|if the site connection is secure)"
    r"|unusual traffic from your|complete the security check|press (?:&|and) hold"
    r"|enable javascript and cookies to continue|type the (?:characters|letters) (?:you see|in the)",
    re.I,
)
_WALL_TITLE = re.compile(r"just a moment|attention required|human verification|security check|robot check", re.I)
_SIGN_IN = re.compile(r"(?:sign|log) ?(?:in|on)(?:$| to | with | [|·–—-] )", re.I)
_DENIES = re.compile(
    r"access (?:to this page )?(?:has been |is |was )?denied|(?:you have|request has|ip has) been blocked"
    r"|request (?:was )?(?:blocked|rejected)|the requested url was rejected",
    re.I,
)


@dataclass(frozen=True)
class Wall:
    kind: PageKind
    detail: str


def detect_wall(status: int | None, headers: Mapping[str, str], title: str, text: str, markup: str) -> Wall | None:
    """text: what the page shows. markup: its source, less any code that it displays."""
    refused = status in (401, 403, 405, 406, 429, 503)
    if vendor := _announced(headers, refused):
        return Wall("bot_wall_detected", f"{vendor} answered with a bot check in place of the page")
    if len(text) > MAX_WALL_CHARS:
        return None
    for vendor, pattern in _CHALLENGES.items():
        if pattern.search(markup) and (refused or len(text) < 600):
            return Wall("bot_wall_detected", f"{vendor} answered with a bot check in place of the page")
    if len(text) < 100 and "_Incapsula_Resource" in markup:
        return Wall("bot_wall_detected", "Imperva answered with a bot check in place of the page")
    for vendor, pattern in _BLOCKS.items():
        if pattern.search(markup) and (refused or len(text) < 400):
            return Wall("security_challenge_detected", f"{vendor} denied access to the page")
    # With status 200, a page that merely mentions robots needs a second sign.
    signs = [_ASKS_FOR_PROOF.search(f"{title} {text}"), _WALL_TITLE.match(title), _WIDGET.search(markup)]
    interactive = re.search("<(?:script|form|button|iframe)", markup)
    asks = signs[0] and len(text) < 600 and (any(signs[1:]) or (interactive and len(text) < 150))
    # In any language, a captcha that guards no form of its own guards the site.
    alone = signs[2] and len(text) < 300 and not _OTHER_FIELDS.search(markup)
    if (refused and any(signs)) or asks or alone:
        return Wall("bot_wall_detected", "the site asks for proof that a person is there")
    if status in (200, 403, 406, 429, 503) and _DENIES.search(f"{title} {text}" if refused else title):
        if refused or len(text) < 300:
            return Wall("security_challenge_detected", "the site denied access to the page")
    return None


def wall_in_main(status: int | None, root: Element) -> Wall | None:
    """A site may show its bot check between its usual menu and footer."""
    if (main := root.select_one("main, [role=main]")) is None or main.select_one("pre, code") is not None:
        return None
    wall = detect_wall(status, {}, "", squeeze(main.text), main.html)
    return wall if wall and wall.kind == "bot_wall_detected" else None


def is_sign_in_page(root: Element, title: str, own_chars: int, is_short: bool) -> bool:
    """is_short: the whole page is short, menus included, so a password field in a menu counts too."""
    fields = "input[type=password i]" if is_short else "input[type=password i]:not(:is(nav, header, aside, footer) *)"
    if own_chars <= MAX_WALL_CHARS and root.select_one(fields) is not None:
        return True
    heading = root.select_one("h1") if own_chars < 400 else None
    return own_chars < 400 and any(_SIGN_IN.match(it.strip()) for it in (title, heading.text if heading else ""))


def _announced(headers: Mapping[str, str], refused: bool) -> str | None:
    if headers.get("cf-mitigated") == "challenge":
        return "Cloudflare"
    if headers.get("x-amzn-waf-action") in ("challenge", "captcha"):
        return "AWS WAF"
    if headers.get("x-vercel-mitigated") == "challenge":
        return "Vercel"
    return "DataDome" if refused and "x-dd-b" in headers else None
