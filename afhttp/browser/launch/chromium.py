"""A browser process, spoken to over a pipe: it opens no port, and it exits when its owner dies."""

import asyncio
import contextlib
import fcntl
import os
import signal
import socket
import sys

from afhttp.browser.launch.source import LaunchOptions, Source
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.forks import keep_from_children

_FLAGS = (
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--mute-audio",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--force-color-profile=srgb",
    "--blink-settings=defaultTextEncodingName=UTF-8",  # As the HTTP path reads a page that declares none.
    "--password-store=basic",
    "--use-mock-keychain",
    # Nothing but the page's own traffic.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    # Every tab runs as if it were in front.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
)
# Keeping a frame's host across navigations (no RenderDocument) takes a third off each one.
_DISABLED_FEATURES = (
    "RenderDocument,BackForwardCache,PaintHolding,Translate,MediaRouter,OptimizationHints,HttpsUpgrades,"
    "AutofillServerCommunication,SpareRendererForSitePerProcess"
)
_PREFERENCES = '{"plugins": {"always_open_pdf_externally": true}}'
_SAVE_TIMEOUT_S = 5


class BrowserProcess(Source):
    def __init__(self, options: LaunchOptions) -> None:
        super().__init__(options)
        self._user_data = options.user_data_dir or self.folder / "profile"
        self._last_words = b""
        self._stderr: socket.socket | None = None

    async def start(self) -> None:
        env = self.child_env()
        if self.options.authorities:
            await self._trust(self.options.authorities)
            env["HOME"] = str(self.folder)
        if not (preferences := self._user_data / "Default/Preferences").exists():
            preferences.parent.mkdir(parents=True, exist_ok=True)
            preferences.write_text(_PREFERENCES)
        # The profile's own lock is held, so this one is from a browser that was killed, perhaps on another host name.
        (self._user_data / "SingletonLock").unlink(missing_ok=True)
        control, their_control = socket.socketpair()
        self._stderr, their_stderr = socket.socketpair()
        keep_from_children(control)
        keep_from_children(self._stderr)
        with their_control, their_stderr:
            try:
                self.pid = _spawn(self._command(), env, their_control.fileno(), their_stderr.fileno())
            except OSError as error:
                control.close()
                raise AfhttpError("browser_launch_failed", f"{self.options.binary}: {error.strerror}") from None
        self._stderr.setblocking(False)
        loop = asyncio.get_running_loop()
        loop.add_reader(self._stderr, self._listen)
        await loop.create_unix_connection(lambda: self.connection, sock=control)

    def _command(self) -> list[str]:
        # Chromium reads only the last --disable-features, so the caller's are merged with ours.
        theirs = [arg for arg in self.options.args if arg.startswith("--disable-features=")]
        return [
            self.options.binary,
            *_FLAGS,
            f"--user-data-dir={self._user_data}",
            *([] if self.options.headed else ["--headless", "--hide-scrollbars"]),
            *(["--enable-aggressive-domstorage-flushing"] if self.options.user_data_dir else []),
            *([] if self.options.sandbox else ["--no-sandbox"]),
            *(arg for arg in self.options.args if arg not in theirs),
            ",".join([f"--disable-features={_DISABLED_FEATURES}", *(arg.partition("=")[2] for arg in theirs)]),
        ]

    async def _trust(self, authorities: str) -> None:
        if sys.platform != "linux":
            hint = "Add the authority to the system's trust store, which both paths use."
            raise AfhttpError("backend_unsupported", "--ca-cert reaches the browser on Linux only", hint)
        database = self.folder / ".pki/nssdb"
        database.mkdir(parents=True)
        command = [sys.executable, "-P", "-m", "afhttp.browser.launch.nss_database", str(database)]
        pipe = asyncio.subprocess.PIPE
        maker = await asyncio.create_subprocess_exec(*command, stdin=pipe, stderr=pipe)
        _, complaint = await maker.communicate(authorities.encode())
        if maker.returncode:
            reason = complaint.decode(errors="replace").strip().rpartition("\n")[2]
            raise AfhttpError("browser_launch_failed", f"--ca-cert could not be given to the browser: {reason}")

    def _listen(self) -> None:
        assert self._stderr
        with contextlib.suppress(BlockingIOError):
            if not (output := self._stderr.recv(1 << 16)):
                asyncio.get_running_loop().remove_reader(self._stderr)
            self._last_words = (self._last_words + output)[-4096:]

    def launch_error(self) -> AfhttpError:
        self._listen()
        lines = self._last_words.decode(errors="replace").strip().splitlines()
        said = " ".join([line for line in lines if "FATAL" in line][:1] or lines[-3:])[:600] or "it printed nothing"
        hint = None
        if "sandbox" in said.lower() or "namespace" in said:
            hint = "Allow user namespaces for the browser (on Ubuntu, an AppArmor profile), or set AFHTTP_NO_SANDBOX=1."
        elif "DISPLAY" in " ".join(lines):
            hint = "A window needs a display. Set DISPLAY, use xvfb-run, or drop --headed."
        elif "shared libraries" in said:
            hint = "Install the library that the message names, or your system's chromium package."
        return AfhttpError("browser_launch_failed", f"{self.options.binary} exited as it started: {said}", hint)

    async def stop(self) -> None:
        if self.options.user_data_dir and self.pid:
            await self._let_it_save()
        if self._stderr:
            asyncio.get_running_loop().remove_reader(self._stderr)
            self._stderr.close()
            self._stderr = None
        pid, self.pid = self.pid, 0
        if pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
            self.connection.close()
            with contextlib.suppress(ChildProcessError):
                while not os.waitpid(pid, os.WNOHANG)[0]:
                    await asyncio.sleep(0.002)
        await super().stop()

    async def _let_it_save(self) -> None:
        gone = asyncio.Event()
        self.connection.root.on_end = gone.set
        if not self.connection.root.ended:
            self.connection.root.post("Browser.close")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SAVE_TIMEOUT_S):
                    await gone.wait()
                    while not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                        await asyncio.sleep(0.005)


def _spawn(command: list[str], env: dict[str, str], control: int, stderr: int) -> int:
    """Chromium reads commands from descriptor 3 and answers on 4, which `subprocess` cannot arrange."""
    control, stderr = (fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in (control, stderr))  # Clear of 3 and 4.
    actions = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        *((os.POSIX_SPAWN_DUP2, *pair) for pair in ((stderr, 1), (stderr, 2), (control, 3), (control, 4))),
    ]
    try:
        return os.posix_spawn(command[0], command, env, file_actions=actions, setpgroup=0, setsigdef=[signal.SIGPIPE])
    finally:
        os.close(control)
        os.close(stderr)
