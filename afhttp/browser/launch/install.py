"""Getting a browser: one that is there, else the system's package, else Chrome for Testing."""

import contextlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import requests

from afhttp.browser.launch.discovery import download_folder, find_browser
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import InstallResult

VERSIONS_URL = "https://googlechromelabs.github.io/chrome-for-testing/last-known-good-versions-with-downloads.json"
_PLATFORMS = {
    ("linux", "x86_64"): "linux64",
    ("linux", "aarch64"): "linux-arm64",
    ("darwin", "arm64"): "mac-arm64",
    ("darwin", "x86_64"): "mac-x64",
}
_APT_INSTALL = ["apt-get", "install", "-y", "--no-install-recommends", "chromium-headless-shell", "fonts-liberation"]
_PACKAGE_COMMANDS = {
    "apt-get": [["apt-get", "update"], _APT_INSTALL],
    "dnf": [["dnf", "install", "-y", "chromium"]],
    "apk": [["apk", "add", "chromium"]],
    "pacman": [["pacman", "-S", "--noconfirm", "--needed", "chromium"]],
}


def install(env: Mapping[str, str], report: Callable[[str], None]) -> InstallResult:
    with contextlib.suppress(AfhttpError):
        binary = env.get("AFHTTP_BROWSER_BIN") or find_browser(env)
        return InstallResult(browser_bin=Path(binary), version=_version(binary), source="existing")
    _install_package(env, report)
    with contextlib.suppress(AfhttpError):
        binary = find_browser(env)
        return InstallResult(browser_bin=Path(binary), version=_version(binary), source="system_package")
    report("downloading Chrome for Testing")
    binary = str(_download(env.get("AFHTTP_CHROME_VERSIONS_URL", VERSIONS_URL), download_folder(env)))
    return InstallResult(browser_bin=Path(binary), version=_version(binary), source="chrome_for_testing")


def _version(binary: str) -> str:
    try:
        done = subprocess.run([binary, "--version"], capture_output=True, text=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AfhttpError("browser_launch_failed", f"{binary} does not run: {error}") from None
    if done.returncode:
        hint = "Install the library that the message names, or your system's chromium package."
        raise AfhttpError("browser_launch_failed", f"{binary} does not run: {done.stderr.strip()[-500:]}", hint)
    return done.stdout.strip()


def _install_package(env: Mapping[str, str], report: Callable[[str], None]) -> None:
    manager = next((name for name in _PACKAGE_COMMANDS if shutil.which(name, path=env.get("PATH"))), None)
    prefix = []
    if os.geteuid() != 0:  # sudo may ask for a password only where a person can type it.
        prefix = ["sudo"] if sys.stdin.isatty() else ["sudo", "-n"]
    for command in _PACKAGE_COMMANDS.get(manager or "", []):
        report(f"running {' '.join(prefix + command)}")
        with contextlib.suppress(OSError):  # Whatever goes wrong here, the download is still open to us.
            quiet = {**env, "DEBIAN_FRONTEND": "noninteractive"}
            subprocess.run(prefix + command, env=quiet, capture_output=True, check=False)


def _download(versions_url: str, folder: Path) -> Path:
    hint = "Install Chromium or Chrome yourself, or set AFHTTP_BROWSER_BIN to one."
    wanted = _PLATFORMS.get((sys.platform, platform.machine()))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as scratch:
        archive, unpacked = Path(scratch, "browser.zip"), Path(scratch, "unpacked")
        try:
            stable = requests.get(versions_url, timeout=30).json()["channels"]["Stable"]
            links = {item["platform"]: item["url"] for item in stable["downloads"]["chrome-headless-shell"]}
            if wanted not in links:
                raise AfhttpError("render_unavailable", "Chrome for Testing has no build for this machine", hint)
            with requests.get(links[wanted], stream=True, timeout=30) as reply, archive.open("wb") as file:
                reply.raise_for_status()
                file.writelines(reply.iter_content(1 << 20))
            with zipfile.ZipFile(archive) as bundle:
                for member in bundle.infolist():  # zipfile does not restore modes by itself.
                    executable = member.is_dir() or member.external_attr >> 16 & 0o100
                    os.chmod(bundle.extract(member, unpacked), 0o755 if executable else 0o644)
        except (requests.RequestException, zipfile.BadZipFile, KeyError) as error:
            message = f"Chrome for Testing could not be downloaded ({type(error).__name__})"
            raise AfhttpError("render_unavailable", message, hint) from None
        home = folder / Path(stable["version"]).name
        shutil.rmtree(home, ignore_errors=True)
        unpacked.rename(home)
    return home / f"chrome-headless-shell-{wanted}" / "chrome-headless-shell"
