"""Recognising analytics and advertising URLs. They never carry a page's content, so nothing waits for them."""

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
_HOST = re.compile(rf"(?:https?:)?//(?:[\w.-]{{1,200}}\.)?({'|'.join(map(re.escape, _HOSTS))})(?:[:/?]|$)")
_BEACONS = re.compile(r"/cdn-cgi/(?:rum|zaraz)\b")
"""Cloudflare keeps this path for itself on every site that it serves."""


def is_tracker(url: str, page_url: str = "") -> bool:
    """Whether a URL is a tracker's, mostly by its host. On a tracker's own site, its URLs do not count."""
    if match := _HOST.match(url):
        return not ((own := _HOST.match(page_url)) and own[1] == match[1])
    return bool(_BEACONS.search(url))
