"""Every error and warning code, with what the caller should do about it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from afhttp.protocol.retry_rules import RETRYABLE

if TYPE_CHECKING:
    from pathlib import Path

    from afhttp.protocol.declared import ErrorCode
    from afhttp.protocol.results import CommandTrace, FetchWarning, Trace

ERRORS = {
    "artifact_capture_failed": "Use the other artifacts, or fetch again.",
    "backend_unsupported": "Drop that option, or use a browser or platform that supports it.",
    "batch_failed": "See `results` for each command's own answer.",
    "browser_launch_failed": "Check the browser's path and its libraries, or run `afhttp install`.",
    "cdp_error": "The browser refused a command. Fetch again; if it repeats, try a current Chromium.",
    "cdp_timeout": "Raise the timeout, or wait for another event.",
    "cdp_unavailable": "The browser went away. Fetch again: a new one is launched.",
    "container_failed": "Check that the container engine is installed and running.",
    "daemon_unavailable": "Run the command again, or add --no-daemon.",
    "daemon_version_mismatch": "Finish with that session and run `afhttp close`, or use another --session.",
    "dialog_open": "Answer it with `afhttp dialog accept` or `afhttp dialog dismiss`.",
    "dns_resolution_failed": "Check the spelling of the host name, and the network.",
    "doctor_failed": "Follow the remedy of each check that failed.",
    "element_covered": "Close or remove what covers it, then try again.",
    "element_disabled": "Do first whatever the page needs in order to enable it.",
    "element_not_visible": "Open the menu, tab or section that holds it.",
    "element_unstable": "Wait for its animation to end, then try again.",
    "element_unsuitable": "Take a snapshot and choose an element that takes this action.",
    "expectation_unmet": "Read the kept artifacts to see what the page showed instead.",
    "forbidden": "A host takes no calls from a web page, and the MCP server reads only the folders that it was given.",
    "host_unreachable": "Check the address, and that what should be there is running.",
    "input_rejected": "The page undid or refused the input. Take a snapshot to see why.",
    "internal_error": "This is a bug in afhttp. Run again with AFHTTP_DEBUG=1 and report the log.",
    "invalid_argument": "Correct the argument and try again.",
    "invalid_endpoint": "An endpoint is ws://, wss://, http:// or https:// and a host, or unix:PATH.",
    "invalid_pipeline": "Correct the pipeline file; docs/pipelines.md describes the format.",
    "invalid_response": "The server does not speak HTTP properly. Check the scheme and the port.",
    "io_error": "Check that the path is right and writable and that the disk has room.",
    "job_changed": "Repeat the earlier command with --resume, or leave --resume out to begin a new run.",
    "navigation_timeout": "Raise --timeout-ms, or ask for fewer artifacts with --want.",
    "no_dialog": "There is nothing to answer.",
    "no_history": "Use `afhttp open URL`.",
    "no_page": "Run `afhttp open URL` first.",
    "option_conflict": "Leave the option out, run `afhttp close` first, or use another --session.",
    "option_unmatched": "Choose one of the options that the message lists, by its value or its label.",
    "outcome_unknown": "Check on the site whether it took effect. If it did not, send it in a run of its own.",
    "page_unresponsive": "Run `afhttp reload` or `afhttp open URL`, which stop its script.",
    "profile_delete_locked": "Run `afhttp close` on the session that holds it, or stop its host.",
    "profile_invalid_name": "Use 1 to 64 of A-Z a-z 0-9 . _ - with no leading dot.",
    "profile_locked": "Wait for that process to finish, or use another profile.",
    "profile_not_found": "Run `afhttp profile list`.",
    "profile_root_unavailable": "Make the folder writable, or set XDG_DATA_HOME.",
    "provider_failed": "Check the provider's key, your quota and its status page.",
    "proxy_failed": "Check the proxy's address and password (--proxy-url, HTTPS_PROXY, HTTP_PROXY, ALL_PROXY).",
    "queue_full": "Send fewer calls at once, or use `afhttp fetch-many`.",
    "ref_stale": "Take a new snapshot and use a ref from it.",
    "ref_unknown": "Take a snapshot, and use a ref from it such as @e3.",
    "render_unavailable": "Run `afhttp install` to get a browser, or use --render none.",
    "request_blocked": "Fetch that address directly, or widen --allowed-domains, if you trust it.",
    "request_not_found": "Run `afhttp network requests` for the ids.",
    "response_too_large": "Raise --max-response-bytes if you need the whole response.",
    "script_failed": "Correct the script.",
    "selector_ambiguous": "Use a ref from a snapshot, or a narrower selector.",
    "selector_invalid": "A target is a ref such as @e3, a CSS selector, or a locator such as text=Save.",
    "selector_unmatched": "Take a snapshot, or fetch without --selector, to see what the page holds.",
    "session_lost": "Run `afhttp open URL` to start again. --profile keeps a login through this.",
    "state_invalid": "The file was left as it is. Restore it from a copy, or remove it to start afresh.",
    "tab_crashed": "Fetch again. If it repeats, the page may need more memory than the machine has.",
    "tab_not_found": "Run `afhttp tab list`.",
    "target_unreachable": "Check that the server is up and the port is right, then try again.",
    "tls_error": "Pass the issuing authority with --ca-cert, or --tls-insecure if you accept the risk.",
    "too_many_failures": "See `by_cause` and the manifest, then run it again with --resume.",
    "too_many_redirects": "The site redirects in a loop. It may need a cookie or a login.",
    "unauthorized": "Give the host's token with --token-secret, or get a new takeover URL with `afhttp panel`.",
    "upload_file_missing": "Give the path of a file that exists and can be read.",
    "wait_selector_unmatched": "The page loaded. Check the selector against the kept artifacts before you retry.",
    "wait_timeout": "Take a snapshot to see what the page shows, or raise --timeout-ms.",
}

REJECTIONS = {
    "cli_duplicate_argument": "An argument that does not repeat was given twice.",
    "cli_invalid_argument_value": "A value is outside the argument's type or set of choices.",
    "cli_invalid_utf8": "An argument is not valid UTF-8.",
    "cli_missing_argument_value": "An argument that takes a value was given none.",
    "cli_unexpected_positional": "There are more positional arguments than the command takes.",
    "cli_unknown_argument": "The command has no such flag.",
    "cli_unknown_command": "There is no such command.",
    "cli_unregistered_combination": "The arguments contradict each other, or a required one is missing.",
}

WARNINGS = {
    "artifact_capture_failed": "That artifact could not be made; the others are sound.",
    "artifact_capture_timeout": "Time ran out before that artifact was written.",
    "artifact_empty": "The page shows no text.",
    "artifact_tiny": "The page shows less text than --readiness-min-text-bytes.",
    "authentication_required": "The server asks for HTTP authentication. Put it in the URL or in --header-secret.",
    "backend_unsupported": "That artifact does not exist on the path taken, or for this kind of response.",
    "bot_wall_detected": "This is a bot check, not the page. Do not answer from it.",
    "browser_fallback": "The browser was needed and failed, so this is the plain HTTP response.",
    "content_masked": "The page shows a secret that you gave, and it was replaced by `***`.",
    "content_partial": "The page has more than was captured: an endless feed, a recycling list or a limit.",
    "dialog_dismissed": "The page opened an alert, confirm or prompt, which was closed.",
    "empty_html_shell": "Under --render none, the page needs a browser to show its content.",
    "form_invalid": "The browser did not send the form, because a field breaks the form's own rules.",
    "hidden_text_dropped": "A large share of the page's text is invisible to a reader, and was left out.",
    "login_required": "The site led to a sign-in form, or a pipeline's sign-in ended on one. Do not answer from it.",
    "network_body_truncated": "A captured body was cut at --network-body-max-bytes.",
    "network_not_idle": "Requests were still open at capture.",
    "observation_empty": "The page has no element to observe.",
    "pending_xhr_at_capture": "An XHR, fetch or event stream was still open at capture, so content may be missing.",
    "readiness_timeout": "The page was captured while it still looked unfinished.",
    "request_blocked": "The request policy refused one of the page's requests.",
    "request_failed": "The server refused what an action sent, or the page lacks a script or its data.",
    "screenshot_clipped": "The screenshot does not show the whole page.",
    "security_challenge_detected": "This is an access-denied page, not the page. Do not answer from it.",
    "session_lost": "The session's earlier pages were lost before this command.",
    "session_not_used": "The default session has cookies for this site, and this anonymous fetch did not use them.",
    "value_differs": "The field took the input, but now holds something else: a mask, a limit or a script changed it.",
}


class AfhttpError(Exception):
    """The one exception that afhttp raises. Branch on `code`; `message` is for people."""

    def __init__(self, code: ErrorCode, message: str, hint: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.code: ErrorCode = code
        self.message = message
        self.hint = hint or ERRORS.get(code, "See the message.")
        self.trace: Trace | CommandTrace | None = None
        self.files: dict[str, Path] = {}
        """Artifacts written before the failure, by their result field: `body_file`, `network_file`..."""
        self.warnings: list[FetchWarning] = []
        self.details: dict[str, object] = {}
        """More fields for the error event."""

    @property
    def retryable(self) -> bool:
        return self.code in RETRYABLE

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @classmethod
    def from_exception(cls, error: Exception) -> AfhttpError:
        """Classify what no layer below has claimed."""
        if isinstance(error, AfhttpError):
            return error
        if isinstance(error, FileNotFoundError) and error.filename:
            return cls("io_error", f"{error.filename}: {error.strerror}", "Check the path.")
        if isinstance(error, OSError) and error.strerror:
            return cls("io_error", f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return cls("internal_error", f"{type(error).__name__}: {error}")
