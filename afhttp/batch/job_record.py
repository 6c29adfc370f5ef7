"""The options that `--resume` requires to be unchanged: those that decide what fetching a URL returns.

Rates, timeouts, network settings and credentials are left out, since those are what one fixes before resuming.
"""

from urllib.parse import unquote

from afhttp.protocol import urls
from afhttp.protocol.batch_options import BatchOptions, CrawlOptions
from afhttp.protocol.options import CallOptions, FetchOptions, PageOptions, flag_name
from afhttp.protocol.pipeline import Pipeline
from afhttp.protocol.secret_signs import is_secret_name, looks_random

_NOT_PART = {*CallOptions.model_fields, "pipeline", "secret_headers", "secret_inputs"}


def _is_login_cookie(name: str, value: str) -> bool:
    """Sites call their session cookies anything, so a generated value counts under any name."""
    return is_secret_name(name) or "sess" in name.lower() or looks_random(unquote(value))


def _settings_in_cookies(template: FetchOptions) -> tuple[tuple[str, str], ...]:
    cookies = list(template.cookies)
    for header, text in template.headers:
        if header.lower() == "cookie":
            pairs = (pair.strip().partition("=") for pair in text.split(";"))
            cookies += [(name, value) for name, equals, value in pairs if equals]
    return tuple(sorted(pair for pair in cookies if not _is_login_cookie(*pair)))


def job_of(
    options: BatchOptions, template: FetchOptions, pipeline: Pipeline | None, start: str | None
) -> dict[str, object]:
    """The job's settings, by the name that an error shows. Defaults are left out, so a release may add options."""
    job: dict[str, object] = {"its start": start and urls.normalise(start)}
    if pipeline:
        job["--pipeline"] = pipeline.model_dump_json(exclude={"name", "description"}, exclude_defaults=True)
    for name, field in PageOptions.model_fields.items():
        value = getattr(template, name)
        if name == "cookies":
            value = _settings_in_cookies(template)
        elif name == "headers":
            value = tuple(sorted((header.lower(), text) for header, text in value if not is_secret_name(header)))
        elif name == "inputs":
            value = tuple(sorted(pair for pair in value if not is_secret_name(pair[0])))
        elif name == "want" and value:
            value = sorted(set(value))
        if name not in _NOT_PART and value != field.default:
            job[flag_name(name, field)] = value
    if isinstance(options, CrawlOptions):
        job |= {"--follow": sorted(options.follow), "--sitemap": options.sitemap}
    return job
