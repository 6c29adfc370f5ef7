"""A session's commands so far, as a pipeline that does them again."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from afhttp.planner.inputs import INPUT, literal
from afhttp.profiles.state import write_privately
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.known_secrets import MASK
from afhttp.protocol.options import Options
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import CommandResult, FetchWarning
from afhttp.protocol.secret_signs import card_numbers
from afhttp.protocol.session_commands import SessionCommand
from afhttp.runtime.artifact_folder import unused
from afhttp.runtime.run import Run

MAX_STEPS = 1000
_SCRIPTS = ("script", "fn")


@dataclass
class Recording:
    start_url: str | None = None
    steps: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    gaps: dict[str, None] = field(default_factory=dict)
    _exported: bytes = b""

    def _input(self, name: str) -> str:
        taken = sum(known.rstrip("0123456789") == name for known in self.inputs)
        self.inputs.append(f"{name}{taken + 1}" if taken else name)
        return f"${{{self.inputs[-1]}}}"

    def note(self, command: SessionCommand, arguments: Options, run: Run, result: CommandResult) -> None:
        stage = command.stage
        replay = command.replay(arguments) if callable(command.replay) else command.replay
        if replay == "gap":
            self.gaps[f"a {stage} command"] = None
        elif replay == "repeat":
            given = arguments.model_dump(mode="json", exclude_unset=True, exclude={"path", "text_secret"})
            if "opened_tab" in (result.model_extra or {}):
                self.gaps["what was done in a popup"] = None
            if len(self.steps) >= MAX_STEPS:
                self.gaps[f"all after the first {MAX_STEPS} steps"] = None
            elif stage == "open" and self.start_url is None:
                self.start_url = given["url"]
            elif stage == "dialog":  # A pipeline says how to answer a dialog before the step that opens it.
                self.steps.insert(-1, (stage, self._written(stage, given, run)))
            else:
                self.steps.append((stage, self._written(stage, given, run)))

    def _written(self, stage: str, given: dict[str, Any], run: Run) -> dict[str, Any]:
        written: dict[str, Any] = {}
        for key, value in given.items():
            if key == "files":
                written[key] = [self._input("file") for _ in value]
            elif isinstance(value, str) and key not in _SCRIPTS:
                written[key] = literal(run.durable_targets.get(value, value))
            else:
                written[key] = value
        if stage in ("fill", "type") and run.page and run.page.entered_secret:
            written["text"] = self._input("password")
        return written

    def _without_secrets(self, key: str, value: Any, redactor: Redactor) -> Any:
        """The value with secrets replaced by inputs. This waits for the export, since a secret may be learnt late."""
        if isinstance(value, list):
            return [self._without_secrets(key, item, redactor) for item in value]
        if not isinstance(value, str) or INPUT.fullmatch(value):
            return value
        for number in (cards := card_numbers(value)):
            redactor.learn(number)
        if key not in (*_SCRIPTS, "body"):
            if redactor.url(value) == value:
                return value
            return self._input("card" if cards else key)
        if (masked := redactor.payload(value) if key == "body" else redactor.text(value)) != value:
            self.gaps[f"a secret in a {'route' if key == 'body' else 'script'}, which is now {MASK}"] = None
        return masked

    def export(self, path: Path, redactor: Redactor) -> CommandResult:
        if self.start_url is None:
            raise AfhttpError("no_page", "this session has opened nothing to export")
        seen, stages = Counter[str](), {}
        for stage, options in self.steps:
            seen[stage] += 1
            masked = {key: self._without_secrets(key, value, redactor) for key, value in options.items()}
            options.update(masked)  # So that a second export has the same inputs.
            stages[f"{stage}{seen[stage]}"] = {"use": stage, **({"with": masked} if masked else {})}
        pipeline = {
            "version": 1,
            "name": path.stem,
            "inputs": dict.fromkeys(self.inputs),
            "stages": stages,
            "want": ["content"],
        }
        flags = [
            f"--set-secret {it}=env:{it.upper()}" if it.startswith(("password", "card")) else f"--set {it}=VALUE"
            for it in self.inputs
        ]
        command = " ".join(
            [shlex.join(["afhttp", "fetch", redactor.url(self.start_url), "--pipeline", str(path)]), *flags]
        )
        comment = "".join(f"# {line}\n" for line in command.splitlines())
        content = (comment + yaml.safe_dump(pipeline, sort_keys=False, allow_unicode=True, width=200)).encode()
        is_others = path.is_file() and path.read_bytes() not in (b"", content, self._exported)
        previous = path.rename(unused(path)) if is_others else None  # It may have been written, or edited, by hand.
        write_privately(path, content)
        self._exported = content
        warnings = [
            FetchWarning(artifact="pipeline", code="content_partial", detail=f"it cannot repeat {gap}")
            for gap in self.gaps
        ]
        return CommandResult(
            code="session",
            pipeline_file=path,
            previous_file=previous,
            steps=len(stages),
            inputs=self.inputs,
            replay_command=command,
            warnings=warnings,
        )
