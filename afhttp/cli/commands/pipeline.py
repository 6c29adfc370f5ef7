"""The `pipeline` commands."""

from afhttp.cli.registry import WhichPipeline
from afhttp.engine.catalogue import installed
from afhttp.planner import loader, schema
from afhttp.planner.job import plan
from afhttp.planner.steps import try_out
from afhttp.protocol.caller import Caller
from afhttp.protocol.options import FetchOptions, Options
from afhttp.protocol.results import CommandResult


async def run(action: str, arguments: Options) -> CommandResult:
    code, catalogue = f"pipeline_{action}", installed()
    if action == "list":
        listed = [
            {"name": name, "description": loader.built_in(name).pipeline.description}
            for name in loader.built_in_names()
        ]
        return CommandResult(code=code, pipelines=listed)
    if action == "stages":
        return CommandResult(code=code, stages=schema.describe_stages(catalogue))
    if action == "schema":
        return CommandResult(code=code, schema=schema.json_schema(catalogue))
    assert isinstance(arguments, WhichPipeline)
    source = await loader.load(arguments.pipeline, Caller())
    if action == "show":
        return CommandResult(code=code, yaml=source.text)
    binding = None if arguments.pipeline == "default" else try_out(source, catalogue, for_any_want=action == "check")
    job = plan(FetchOptions(url=""), binding, catalogue)
    if action == "graph":
        return CommandResult(code=code, mermaid=schema.mermaid(job))
    fields = {"inputs": [*source.pipeline.inputs], "files": [f"{name}_file" for name in job.outputs]}
    return CommandResult(code=code, valid=True, needs_browser=job.needs_browser, **fields)
