"""What makes two runs the same job: whatever decides what a URL gives.

Pace, patience, the way to the network and credentials are left out, since those are what one mends before resuming.
"""

from afhttp.protocol import urls
from afhttp.protocol.batches import BatchOptions, CrawlOptions
from afhttp.protocol.options import CallOptions, FetchOptions, PageOptions, flag_name
from afhttp.protocol.pipeline import Pipeline
from afhttp.protocol.secret_signs import is_secret_name

_NOT_PART = {*CallOptions.model_fields, "pipeline", "cookies", "secret_headers", "secret_inputs"}


def job_of(
    options: BatchOptions, template: FetchOptions, pipeline: Pipeline | None, start: str | None
) -> dict[str, object]:
    """By the name that a refusal gives it. Defaults are left out, so that a later release may add options."""
    job: dict[str, object] = {"its start": start and urls.normalise(start)}
    if pipeline:
        job["--pipeline"] = pipeline.model_dump_json(exclude={"name", "description"}, exclude_defaults=True)
    for name, field in PageOptions.model_fields.items():
        value = getattr(template, name)
        if name in ("headers", "inputs"):
            value = tuple(sorted(pair for pair in value if not is_secret_name(pair[0])))
        elif name == "want" and value:
            value = sorted(set(value))
        if name not in _NOT_PART and value != field.default:
            job[flag_name(name, field)] = value
    if isinstance(options, CrawlOptions):
        job |= {"--follow": sorted(options.follow), "--sitemap": options.sitemap}
    return job
