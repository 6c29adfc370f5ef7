"""From a fetch's options and its pipeline to a compiled plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from afhttp.engine.catalogue import Catalogue
from afhttp.engine.compiler import Node, Plan, compile_plan
from afhttp.planner import loader
from afhttp.planner.steps import Binding, steps_of
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.extraction import Extract
from afhttp.protocol.options import FetchOptions, PageOptions
from afhttp.protocol.pipeline import Pipeline
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.secret_signs import is_secret_name

_BROWSER_VALUE = "opened_page"
GIVEN_BY_SESSION = ("page", "browser_entry")
"""A session command starts on an open page, so the stages that lead to one do not run."""
_NO_PIPELINE = Pipeline()


@dataclass
class Job:
    options: PageOptions
    plan: Plan
    stage_options: dict[str, BaseModel]
    outputs: dict[str, Node]
    """The node behind each file of the result, by the file's name less `_file`."""
    insisted: frozenset[str]
    """The outputs that the caller named."""
    needs_browser: bool
    inputs: Mapping[str, Any] = field(default_factory=dict)
    awaited: tuple[str, ...] = ()
    """Selectors that the page as it opens is expected to match."""
    acts: bool = False
    """Whether the pipeline does something that the site may take for an order."""
    touches_page: bool = False


async def bind(options: FetchOptions, caller: Caller, catalogue: Catalogue, redactor: Redactor) -> Binding | None:
    if not options.pipeline:
        return None
    given = dict(options.inputs)
    for name, reference in options.secret_inputs:
        given[name] = await caller.secret(reference, "--set-secret")
        redactor.declare(given[name])
    for name, value in given.items():
        if is_secret_name(name):
            redactor.learn(value, minimum=4)
    source = await loader.load(options.pipeline, caller)
    declared = source.pipeline.inputs
    if unknown := given.keys() - declared.keys():
        known = ", ".join(declared) or "none"
        raise AfhttpError("invalid_argument", f"the pipeline has no input {min(unknown)}; its inputs are: {known}")
    if missing := [name for name, value in declared.items() if value is None and name not in given]:
        how = f"--set-secret {missing[0]}=env:NAME" if is_secret_name(missing[0]) else f"--set {missing[0]}=VALUE"
        raise AfhttpError("invalid_argument", f"the input {missing[0]} has no default", f"Add {how}.")
    return None if options.pipeline == "default" else Binding(source, catalogue, {**declared, **given}, given)


def plan(options: PageOptions, binding: Binding | None, catalogue: Catalogue, page_is_given: bool = False) -> Job:
    own = binding.source.pipeline if binding else _NO_PIPELINE
    if binding and binding.options.keys() != {"url"}:  # The caller's own options beat the pipeline's.
        options = type(options).parse(binding.options | options.given())
    stages = {name: catalogue.named(step.use) for name, step in own.stages.items()}
    own_files = [name for name, stage in stages.items() if stage.artifact or stage.answers]
    named = options.want or own.want or ()
    usual = loader.built_in("default").pipeline.want or ()
    wanted = tuple(dict.fromkeys((*named, *_implied(options)))) if named or own_files else usual
    if binding and (taken := [name for name in own_files if name in wanted]):
        raise binding.source.error(
            (("stages", name), "a wanted artifact has this id; choose another") for name in taken
        )
    compiled = compile_plan(
        catalogue, steps_of(own), tuple(f"{name}_file" for name in wanted), GIVEN_BY_SESSION if page_is_given else ()
    )
    outputs = {name: compiled.latest[f"{name}_file"] for name in wanted} | {
        name: compiled.steps[name] for name in own_files
    }

    demanded = [outputs[name] for name in named] + [compiled.steps[name] for name in own.stages]
    browser_only = [node for node in demanded if _BROWSER_VALUE in node.requires or node.stage.page]
    if options.render == "none" and (action := next((node for node in browser_only if node.stage.is_action), None)):
        raise AfhttpError("invalid_argument", f"the stage {action.id} needs a browser, which --render none forbids")
    asks = options.render == "auto" and bool(browser_only or options.browser_options)
    stage_options = binding.stage_options if binding else {}
    actions = [stage for stage in stages.values() if stage.changes_page]
    return Job(
        options,
        compiled,
        stage_options,
        outputs,
        insisted=frozenset((*named, *own_files)),
        needs_browser=page_is_given or asks or options.render == "always",
        inputs=binding.inputs if binding else {},
        awaited=()
        if actions
        else tuple(it.each for it in stage_options.values() if isinstance(it, Extract) and it.each),
        acts=not all(stage.harmless for stage in actions),
        touches_page=bool(actions or options.evaluate_after_wait),
    )


def _implied(options: PageOptions) -> list[str]:
    """The artifacts that other options imply. Without them those options would be silently ignored."""
    logs_more = options.capture_ws or options.capture_sse or options.network_bodies in ("xhr", "all")
    narrows = (options.selector or options.main or options.no_links) and {"content", "content_json", "text"}.isdisjoint(
        options.want or ()
    )
    return [name for name, is_implied in (("network", logs_more), ("content", narrows)) if is_implied]
