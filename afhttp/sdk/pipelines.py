"""Loading a pipeline, and giving it its inputs."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from pydantic import ValidationError

from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import first_problem
from afhttp.protocol.pipeline import Pipeline

MAX_BYTES = 1 << 20
MAX_NODES = 100_000
_INPUT = re.compile(r"\$(\$)(?=\{)|\$\{([\w-]+)\}")


@cache
def built_in(name: str) -> Pipeline:
    source = files("afhttp.pipelines") / f"{name}.yaml"
    if not source.is_file():
        raise AfhttpError(
            "invalid_pipeline", f"there is no built-in pipeline named {name}", "Give a path to a YAML file."
        )
    return parse(source.read_bytes(), name)


async def load(name: str, caller: Caller) -> Pipeline:
    return built_in(name) if re.fullmatch(r"\w[\w-]*", name) else parse(await caller.read(name), name)


def parse(source: bytes, where: str) -> Pipeline:
    if len(source) > MAX_BYTES:
        raise AfhttpError("invalid_pipeline", f"{where} is larger than {MAX_BYTES} bytes")
    try:
        data = yaml.safe_load(source)
        _refuse_explosion(data, where)
        return Pipeline.model_validate(data)
    except (yaml.YAMLError, RecursionError) as error:
        line = f":{mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise AfhttpError("invalid_pipeline", f"{where}{line}: {getattr(error, 'problem', 'not YAML text')}") from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "the top level"
        raise AfhttpError("invalid_pipeline", f"{where}: {place}: {first_problem(error)[1]}") from None


def _refuse_explosion(data: Any, where: str) -> None:
    pending = [data]
    for count, item in enumerate(pending):
        if count > MAX_NODES or len(pending) > MAX_NODES:
            raise AfhttpError("invalid_pipeline", f"{where} expands to more than {MAX_NODES} values")
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()


def resolve_inputs(pipeline: Pipeline, given: Mapping[str, str]) -> dict[str, Any]:
    if unknown := given.keys() - pipeline.inputs.keys():
        known = ", ".join(pipeline.inputs) or "none"
        raise AfhttpError("invalid_argument", f"the pipeline has no input {min(unknown)}; its inputs are: {known}")
    inputs = {**pipeline.inputs, **given}
    if missing := [name for name, value in inputs.items() if value is None]:
        raise AfhttpError(
            "invalid_argument", f"the input {missing[0]} has no default", f"Add --set {missing[0]}=VALUE."
        )
    return inputs


def substitute(value: Any, inputs: Mapping[str, Any]) -> Any:
    """Fill in `${name}` after the YAML has been parsed, so that an input can only ever be data."""
    if isinstance(value, dict):
        return {key: substitute(item, inputs) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, inputs) for item in value]

    def replace(match: re.Match[str]) -> str:
        if match[2] and match[2] not in inputs:
            raise AfhttpError("invalid_pipeline", f"{match[0]} is not one of the pipeline's inputs")
        return match[1] or str(inputs[match[2]])

    return _INPUT.sub(replace, value) if isinstance(value, str) else value
