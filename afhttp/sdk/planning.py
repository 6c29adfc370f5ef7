"""From a fetch's options and its pipeline to a compiled plan."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError

from afhttp.engine.catalogue import Catalogue
from afhttp.engine.compiler import Node, Plan, Step, compile_plan
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions, first_problem, flag_name, flag_of
from afhttp.protocol.pipeline import Pipeline
from afhttp.protocol.redaction import Redactor
from afhttp.sdk import pipelines

_FIRST_CLOSING_STEP = "check_page"
_BROWSER_VALUE = "opened_page"


@dataclass
class Job:
    options: FetchOptions
    plan: Plan
    stage_options: dict[str, BaseModel]
    outputs: dict[str, Node]
    """The node behind each file of the result, by the file's name less `_file`."""
    insisted: frozenset[str]
    """The outputs that the caller named."""
    needs_browser: bool


async def plan_fetch(
    options: FetchOptions, caller: Caller, catalogue: Catalogue, redactor: Redactor, page_is_given: bool = False
) -> Job:
    default = pipelines.built_in("default")
    own, inputs = Pipeline(), {}
    if options.pipeline:
        given = dict(options.inputs)
        for name, reference in options.secret_inputs:
            given[name] = await caller.secret(reference, "--set-secret")
            redactor.declare(given[name])
        chosen = await pipelines.load(options.pipeline, caller)
        inputs, own = pipelines.resolve_inputs(chosen, given), own if chosen is default else chosen
        options = _with_pipeline_options(options, own, inputs)

    named = options.want or own.want or ()
    own_artifacts = [name for name, step in own.stages.items() if catalogue.named(step.use).artifact]
    implied = _implied(options) if named or own_artifacts else ()
    wanted = tuple(dict.fromkeys((*named, *implied))) if named or own_artifacts else default.want or ()
    plan = compile_plan(
        catalogue, _steps(default, own), tuple(f"{artifact}_file" for artifact in wanted), ("page",) * page_is_given
    )
    outputs = {artifact: plan.latest[f"{artifact}_file"] for artifact in wanted}
    if clash := outputs.keys() & own_artifacts:
        raise AfhttpError("invalid_pipeline", f"the stage id {min(clash)} is also the name of a wanted artifact")
    outputs |= {name: plan.steps[name] for name in own_artifacts}
    insisted = frozenset((*named, *own_artifacts))

    demanded = [outputs[name] for name in named] + [plan.steps[name] for name in own.stages]
    browser_only = [node for node in demanded if _BROWSER_VALUE in node.requires or node.stage.page]
    if options.render == "none" and (action := next((node for node in browser_only if node.stage.is_action), None)):
        raise AfhttpError("invalid_argument", f"the stage {action.id} needs a browser, which --render none forbids")
    needs_browser = (
        page_is_given
        or options.render == "always"
        or (options.render == "auto" and bool(browser_only or options.browser_options))
    )
    return Job(options, plan, _stage_options(own, inputs, catalogue), outputs, insisted, needs_browser)


def _implied(options: FetchOptions) -> list[str]:
    """An option that shapes an artifact asks for that artifact, or it would be silently ignored."""
    logs_more = options.capture_ws or options.capture_sse or options.network_bodies in ("xhr", "all")
    narrows = (options.selector or options.main) and {"content", "content_json", "text"}.isdisjoint(options.want or ())
    return ["network"] * bool(logs_more) + ["content"] * bool(narrows)


def _steps(default: Pipeline, own: Pipeline) -> tuple[Step, ...]:
    if clash := own.stages.keys() & default.stages.keys():
        raise AfhttpError("invalid_pipeline", f"the stage id {min(clash)} is taken by the default pipeline")
    entries = list(default.stages.items())
    middle = list(default.stages).index(_FIRST_CLOSING_STEP)
    entries[middle:middle] = own.stages.items()
    return tuple(Step(name, step.use, step.after, step.on_failure) for name, step in entries)


@cache
def _fields_by_key() -> dict[str, str]:
    fields = FetchOptions.model_fields
    return {key: name for name, field in fields.items() for key in (name, flag_name(name, field)[2:].replace("-", "_"))}


def _with_pipeline_options(options: FetchOptions, pipeline: Pipeline, inputs: dict[str, Any]) -> FetchOptions:
    """The caller's own options beat the pipeline's."""
    merged = {}
    for key, value in pipeline.options.items():
        name = _fields_by_key().get(key)
        if name is None or name == "url":
            raise AfhttpError("invalid_pipeline", f"options.{key}: there is no such option")
        if flag_of(FetchOptions.model_fields[name]).operator_only:
            raise AfhttpError("invalid_pipeline", f"options.{key} can be set by the caller only, not by a pipeline")
        merged[name] = value if name == "evaluate_after_wait" else pipelines.substitute(value, inputs)
    try:
        return FetchOptions.parse(merged | options.given())
    except AfhttpError as error:
        raise AfhttpError("invalid_pipeline", f"options: {error.message}") from None


def _stage_options(pipeline: Pipeline, inputs: dict[str, Any], catalogue: Catalogue) -> dict[str, BaseModel]:
    validated: dict[str, BaseModel] = {}
    for name, step in pipeline.stages.items():
        model = catalogue.named(step.use).options
        if model is None and step.options:
            raise AfhttpError("invalid_pipeline", f"stages.{name}: {step.use} takes no options")
        try:
            validated |= {name: model.model_validate(pipelines.substitute(step.options, inputs))} if model else {}
        except ValidationError as error:
            raise AfhttpError("invalid_pipeline", f"stages.{name}.with.{': '.join(first_problem(error))}") from None
    return validated
