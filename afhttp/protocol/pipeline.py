"""The pipeline file format."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from afhttp.protocol.option_types import Artifacts, Strings

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]


class PipelineStep(BaseModel):
    model_config = ConfigDict(extra="forbid")

    use: str
    options: dict[str, Any] = Field(default={}, alias="with")
    after: Strings = ()
    on_failure: Literal["warn", "fail"] | None = None


class Pipeline(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    name: str = ""
    description: str = ""
    options: dict[str, Any] = {}
    inputs: dict[Identifier, str | int | float | bool | None] = {}
    """Each input's default. One with no default must be set by the caller."""
    want: Artifacts | None = None
    stages: dict[Identifier, PipelineStep] = Field(default={}, max_length=1000)
