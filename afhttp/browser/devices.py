"""The viewports and user agents of the devices that can be emulated."""

from typing import NamedTuple

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import Viewport


class Device(NamedTuple):
    viewport: Viewport
    user_agent: str | None


_SAFARI = "AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
_APPLE = "Mozilla/5.0 ({} 17_5 like Mac OS X) " + _SAFARI
_IPHONE, _IPAD = _APPLE.format("iPhone; CPU iPhone OS"), _APPLE.format("iPad; CPU OS")
_ANDROID = (
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Mobile Safari/537.36"
)
DEVICES = {
    "Desktop": Device(Viewport(), None),
    "iPhone SE": Device(Viewport(375, 667, 2, True), _IPHONE),
    **{f"iPhone {model}": Device(Viewport(390, 844, 3, True), _IPHONE) for model in (12, 13, 14)},
    **{f"iPhone {model}": Device(Viewport(393, 852, 3, True), _IPHONE) for model in (15, 16)},
    "iPad": Device(Viewport(820, 1180, 2, True), _IPAD),
    "iPad Pro": Device(Viewport(1024, 1366, 2, True), _IPAD),
    "Pixel 5": Device(Viewport(393, 851, 2.75, True), _ANDROID),
    **{f"Pixel {model}": Device(Viewport(412, 915, 2.625, True), _ANDROID) for model in (7, 8)},
    "Galaxy S24": Device(Viewport(360, 780, 3, True), _ANDROID),
}


def device_named(name: str) -> Device:
    for known, device in DEVICES.items():
        if known.lower() == name.lower():
            return device
    raise AfhttpError("invalid_argument", "there is no such device", f"Choose from: {', '.join(DEVICES)}.")
