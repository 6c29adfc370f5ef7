"""Addresses that measure or advertise. Nothing that they send is the page's content, so neither path waits for them."""

import re

_HOSTS = """
    2mdn.net addthis.com adnxs.com adsafeprotected.com adsrvr.org amazon-adsystem.com amplitude.com bat.bing.com
    browser-intake-datadoghq.com bugsnag.com chartbeat.com chartbeat.net clarity.ms cloudflareinsights.com
    cookiebot.com cookielaw.org criteo.com criteo.net demdex.net doubleclick.net doubleverify.com facebook.net
    fullstory.com goatcounter.com google-analytics.com googleadservices.com googlesyndication.com
    googletagmanager.com googletagservices.com heapanalytics.com hotjar.com hs-analytics.net imrworldwide.com
    ingest.sentry.io krxd.net mc.yandex.ru mixpanel.com moatads.com newrelic.com nr-data.net omtrdc.net
    onetrust.com openx.net outbrain.com parsely.com plausible.io posthog.com pubmatic.com quantserve.com
    rubiconproject.com scorecardresearch.com segment.com segment.io sharethis.com snap.licdn.com statcounter.com
    stats.wp.com taboola.com usefathom.com
""".split()  # noqa: SIM905
_HOST = re.compile(rf"(?:https?:)?//(?:[\w.-]+\.)?(?:{'|'.join(map(re.escape, _HOSTS))})(?:[:/?]|$)")
_PATH = re.compile(
    r"(?:^|/)(?:beacon|collect|telemetry|rum|pixel|heartbeat|cdn-cgi/rum|gtag/js"
    r"|(?:analytics|ga|gtm|gtag|matomo|piwik|plausible|umami|fbevents|tracker|tracking|pixel|ads?)(?:[.-][\w.]+)?\.js)$"
)


def is_tracker(url: str) -> bool:
    return bool(_HOST.match(url) or _PATH.search(url.partition("?")[0]))
