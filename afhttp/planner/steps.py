"""Checks a pipeline's steps and binds its inputs, before any request is made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from afhttp.engine.catalogue import Catalogue, suggestion
from afhttp.engine.compiler import Cycle, Step, compile_plan
from afhttp.planner import loader
from afhttp.planner.inputs import INPUT, substitute
from afhttp.planner.loader import Place, Problem, Source
from afhttp.protocol.declared import Artifact
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions, Flag, cause_of, flag_name
from afhttp.protocol.pipeline import Pipeline, PipelineStep

_FIRST_CLOSING_STEP = "check_page"


def steps_of(own: Pipeline) -> tuple[Step, ...]:
    """A pipeline's own stages, inside the default's."""
    default = loader.built_in("default").pipeline
    entries = list(default.stages.items())
    middle = list(default.stages).index(_FIRST_CLOSING_STEP)
    entries[middle:middle] = own.stages.items()
    return tuple(Step(name, step.use, step.after, step.on_failure) for name, step in entries)


@cache
def option_names() -> dict[str, str]:
    """Each fetch option's field, by every key that a pipeline may call it."""
    fields = {name: it for name, it in FetchOptions.model_fields.items() if name != "url"}
    return {key: name for name, it in fields.items() for key in (flag_name(name, it)[2:].replace("-", "_"), name)}


def is_operator_only(model: type[BaseModel], name: str) -> bool:
    metadata = model.model_fields[name].metadata if name in model.model_fields else ()
    return any(isinstance(item, Flag) and item.operator_only for item in metadata)


@dataclass
class Binding:
    """A pipeline with its inputs in place."""

    source: Source
    catalogue: Catalogue
    inputs: Mapping[str, Any]
    from_caller: Collection[str]
    """The inputs that the caller set. Only these may name a local file."""
    trial: bool = False
    """Some inputs have no value yet, so what depends on them cannot be judged."""
    for_any_want: bool = False
    """Whether it must also go with every artifact that a caller could add by `--want`."""
    options: dict[str, Any] = field(default_factory=dict)
    stage_options: dict[str, BaseModel] = field(default_factory=dict)
    _problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        pipeline = self.source.pipeline
        self._bind_options(pipeline.options)
        sound = all([self._bind_step(name, step) for name, step in pipeline.stages.items()])  # noqa: C419
        if sound:
            try:
                compile_plan(self.catalogue, steps_of(pipeline), ())
            except AfhttpError as error:
                involved = [name for name in error.path if name in pipeline.stages] if isinstance(error, Cycle) else []
                self._problems.append((("stages", *involved[:1]), error.message))
        if self._problems:
            raise self.source.error(self._problems)

    def _filled(self, place: Place, written: Mapping[str, Any]) -> dict[str, Any]:
        filled = {}
        for key, value in written.items():
            try:
                filled[key] = substitute(key, value, self.inputs)
            except ValueError as error:
                self._problems.append(((*place, key), str(error)))
                filled[key] = value
        return filled

    def _validate(
        self, place: Place, model: type[BaseModel], written: Mapping[str, Any], **more: Any
    ) -> BaseModel | None:
        try:
            return model.model_validate(self._filled(place, written) | more)
        except ValidationError as error:
            for problem in error.errors():
                key = str(problem["loc"][0]) if problem["loc"] else ""
                if not (self.trial and INPUT.search(str(written.get(key, "")))):
                    guess = suggestion(key, model.model_fields) if problem["type"] == "extra_forbidden" else ""
                    self._problems.append(((*place, *map(str, problem["loc"])), cause_of(problem) + guess))
        return None

    def _bind_options(self, written: Mapping[str, Any]) -> None:
        allowed = {}
        for key, value in written.items():
            if key not in option_names():
                self._problems.append((("options", key), f"there is no such option{suggestion(key, option_names())}"))
            elif is_operator_only(FetchOptions, option_names()[key]):
                self._problems.append((("options", key), "it can be set by the caller only, not by a pipeline"))
            else:
                allowed[key] = value
        if isinstance(options := self._validate(("options",), FetchOptions, allowed, url=""), FetchOptions):
            self.options = options.given()

    def _bind_step(self, name: str, step: PipelineStep) -> bool:
        """Returns whether the step can go into a graph."""
        place, known = ("stages", name), self.source.pipeline.stages
        stage, found = self.catalogue.stages.get(step.use), len(self._problems)
        if stage is None:
            guess = suggestion(step.use, self.catalogue.stages)
            self._problems.append(((*place, "use"), f"there is no stage named {step.use}{guess}"))
        if name in loader.built_in("default").pipeline.stages or (
            stage and (stage.artifact or stage.answers) and self._clashes(name)
        ):
            self._problems.append((place, "this id is taken; choose another"))
        for earlier in (earlier for earlier in step.after if earlier not in known):
            self._problems.append(((*place, "after"), f"{earlier} is not a stage here{suggestion(earlier, known)}"))
        sound = len(self._problems) == found
        if stage and stage.options:
            for key, value in step.options.items():
                if is_operator_only(stage.options, key) and not self._is_callers(value):
                    cause = "a local file or a secret must be a whole ${input} that the caller sets"
                    self._problems.append(((*place, "with", key), cause))
            if options := self._validate((*place, "with"), stage.options, step.options):
                self.stage_options[name] = options
        elif stage and step.options:
            self._problems.append(((*place, "with"), f"{step.use} takes no options"))
        return sound

    def _clashes(self, name: str) -> bool:
        """Whether `<id>_file` would pass for another field of the result."""
        wanted = get_args(Artifact) if self.for_any_want else self.source.pipeline.want or ()
        return name in (*wanted, "content", "download", "manifest", "run")

    def _is_callers(self, value: Any) -> bool:
        matches = [INPUT.fullmatch(str(item)) for item in (value if isinstance(value, list) else [value])]
        return all(match and match[2] in self.from_caller for match in matches)


def try_out(source: Source, catalogue: Catalogue, for_any_want: bool = False) -> Binding:
    """Bind a pipeline without its caller's inputs."""
    inputs = {name: "x" if value is None else value for name, value in source.pipeline.inputs.items()}
    return Binding(source, catalogue, inputs, inputs, trial=True, for_any_want=for_any_want)
