"""The `pipeline` commands."""

from afhttp.cli.commands import WhichPipeline
from afhttp.engine.catalogue import installed
from afhttp.protocol.caller import Caller
from afhttp.protocol.options import FetchOptions, Options
from afhttp.protocol.results import CommandResult
from afhttp.sdk import authoring, pipelines
from afhttp.sdk.checking import try_out
from afhttp.sdk.planning import plan


async def run(action: str, arguments: Options) -> CommandResult:
    code, catalogue = f"pipeline_{action}", installed()
    if action == "list":
        listed = [
            {"name": name, "description": pipelines.built_in(name).pipeline.description}
            for name in pipelines.built_in_names()
        ]
        return CommandResult(code=code, pipelines=listed)
    if action == "stages":
        return CommandResult(code=code, stages=authoring.describe_stages(catalogue))
    if action == "schema":
        return CommandResult(code=code, schema=authoring.json_schema(catalogue))
    assert isinstance(arguments, WhichPipeline)
    source = await pipelines.load(arguments.pipeline, Caller())
    if action == "show":
        return CommandResult(code=code, yaml=source.text)
    binding = None if arguments.pipeline == "default" else try_out(source, catalogue, for_any_want=action == "check")
    job = plan(FetchOptions(url=""), binding, catalogue)
    if action == "graph":
        return CommandResult(code=code, mermaid=authoring.mermaid(job))
    fields = {"inputs": [*source.pipeline.inputs], "files": [f"{name}_file" for name in job.outputs]}
    return CommandResult(code=code, valid=True, needs_browser=job.needs_browser, **fields)
