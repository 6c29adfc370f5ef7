"""`afhttp install`. The package manager and the download site are stand-ins; the browser that they deliver is real."""

import io
import os
import shutil
import zipfile

import pytest

from afhttp.browser.launch.discovery import find_browser
from tests.harness import PAGE

WRAPPER = f'#!/bin/sh\nexec {find_browser(os.environ)} "$@"\n'


@pytest.fixture
def bare(tmp_path, server):
    """The environment of a machine with no browser and no package manager."""
    (tmp_path / "bin").mkdir()
    where = {"PATH": str(tmp_path / "bin"), "XDG_CACHE_HOME": str(tmp_path / "cache"), "AFHTTP_BROWSER_BIN": ""}
    return where | {"AFHTTP_CHROME_VERSIONS_URL": server.origin + "/versions"}


def program(path, source):
    path.write_text(source)
    path.chmod(0o755)


def test_a_browser_that_is_there_is_used(cli):
    assert cli("install").result["source"] == "existing"


def test_the_system_package_comes_next(cli, bare, tmp_path):
    program(tmp_path / "shell", WRAPPER)
    program(tmp_path / "bin/sudo", '#!/bin/sh\nshift\nexec "$@"\n')
    copy = f"{shutil.which('cp')} {tmp_path}/shell {tmp_path}/bin/chromium-headless-shell"
    program(tmp_path / "bin/apt-get", f'#!/bin/sh\ncase "$*" in install*chromium-headless-shell*) {copy};; esac\n')
    assert cli("install", env=bare).result["source"] == "system_package"


def test_else_chrome_for_testing_is_downloaded_and_then_found(cli, bare, server):
    platforms, archive = ["linux64", "linux-arm64", "mac-arm64", "mac-x64"], io.BytesIO()
    with zipfile.ZipFile(archive, "w") as bundle:
        for platform in platforms:
            member = zipfile.ZipInfo(f"chrome-headless-shell-{platform}/chrome-headless-shell")
            member.external_attr = 0o100755 << 16
            bundle.writestr(member, WRAPPER)
    link = server.add("/shell.zip", archive.getvalue())
    downloads = {"chrome-headless-shell": [{"platform": platform, "url": link} for platform in platforms]}
    server.add("/versions", {"channels": {"Stable": {"version": "156.0.1.2", "downloads": downloads}}})
    assert cli("install", env=bare).result["source"] == "chrome_for_testing"
    assert cli("fetch", server.add("/", PAGE), "--render", "always", env=bare).result["trace"]["render_used"]


def test_a_failed_download_says_what_to_do(cli, bare):
    error = cli("install", env=bare).error
    assert error["code"] == "render_unavailable" and "AFHTTP_BROWSER_BIN" in error["hint"]


def test_with_no_browser_a_static_page_works_and_a_shell_is_an_error(cli, bare, server):
    assert cli("fetch", server.add("/", PAGE), env=bare).result["status"] == 200
    error = cli("fetch", server.add("/app", "<div id=root></div><script src=a.js></script>"), env=bare).error
    assert error["code"] == "render_unavailable" and os.path.getsize(error["body_file"]) > 0
