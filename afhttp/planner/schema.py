"""What an author of pipelines can ask: the stages, a pipeline's graph, and a schema for an editor."""

import inspect
from typing import Any

from afhttp.engine.catalogue import Catalogue
from afhttp.engine.stage import Stage
from afhttp.planner.job import Job
from afhttp.planner.steps import is_operator_only, option_names
from afhttp.protocol.options import FetchOptions, Flag
from afhttp.protocol.pipeline import Pipeline


def _summary(stage: Stage) -> str:
    text = stage.work.__doc__ or getattr(inspect.getmodule(stage.work), "__doc__", None) or ""
    return " ".join(text.split()) if stage.command else text.strip().partition("\n")[0]


def _help(metadata: list[Any], description: str | None) -> str:
    return next((item.help for item in metadata if isinstance(item, Flag)), description or "")


def describe_stages(catalogue: Catalogue) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "summary": _summary(stage),
            "writes_file": bool(stage.artifact or stage.answers),
            "options": {
                key: _help(it.metadata, it.description) + (" Required." if it.is_required() else "")
                for key, it in (stage.options.model_fields.items() if stage.options else ())
            },
        }
        for name, stage in sorted(catalogue.stages.items())
    ]


def mermaid(job: Job) -> str:
    """Without the edges that others imply. A guarded stage is rounded, and one that writes a file is slanted."""
    import networkx as nx

    nodes = job.plan.nodes
    graph: Any = nx.transitive_reduction(nx.DiGraph({node: node.children for node in nodes}))
    names = {node: f"s{number}" for number, node in enumerate(nodes)}
    lines = ["flowchart TD"]
    for node in nodes:
        label = node.id if node.id == node.stage.name else f"{node.id}: {node.stage.name}"
        if node in job.outputs.values():
            left, right = "[/", "/]"
        else:
            left, right = ("(", ")") if node.stage.when else ("[", "]")
        lines.append(f'  {names[node]}{left}"{label}"{right}')
    edges = [
        f"  {names[node]} --> {names[child]}"
        for node in nodes
        for child in node.children
        if graph.has_edge(node, child)
    ]
    return "\n".join(lines + edges)


def _properties(model: Any, keys: dict[str, str]) -> dict[str, Any]:
    """Any option may also be text, since it may be `${input}` or be spelled as its flag is."""
    schema = model.model_json_schema(by_alias=False)["properties"]
    loose = [{"type": ["string", "number"]}]
    return {
        key: {
            "description": _help(model.model_fields[name].metadata, model.model_fields[name].description),
            "anyOf": [
                {"type": ["array", "object"]}
                if "$ref" in str(schema[name]) or "items" in schema[name]
                else schema[name],
                *loose,
            ],
        }
        for key, name in keys.items()
    }


def json_schema(catalogue: Catalogue) -> dict[str, Any]:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Pipeline.model_json_schema()}
    allowed = {key: name for key, name in option_names().items() if not is_operator_only(FetchOptions, name)}
    closed = {"type": "object", "additionalProperties": False}
    schema["properties"]["options"] = closed | {"properties": _properties(FetchOptions, allowed)}
    step = schema["$defs"]["PipelineStep"]
    step["properties"] |= {"use": {"enum": sorted(catalogue.stages)}, "after": {"type": ["string", "array"]}}
    step["allOf"] = []
    for name, stage in catalogue.stages.items():
        fields = stage.options.model_fields if stage.options else {}
        given = {
            "properties": _properties(stage.options, {key: key for key in fields}) if fields else {},
            "required": [key for key, it in fields.items() if it.is_required()],
        }
        step["allOf"].append(
            {"if": {"properties": {"use": {"const": name}}}, "then": {"properties": {"with": closed | given}}}
        )
    return schema
