"""The `skill` commands. An installed skill ends with its own hash, which tells an old one from an edited one."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from afhttp.cli.registry import Skill
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandResult
from afhttp.runtime.artifact_folder import write_whole

_MARK = "\n<!-- afhttp skill "


def _signed(text: str) -> str:
    return f"{text}{_MARK}{hashlib.sha256(text.encode()).hexdigest()[:16]} -->\n"


def _places(options: Skill, env: Mapping[str, str]) -> dict[str, Path]:
    if options.skills_dir:
        return {options.agent: options.skills_dir.absolute()}
    if options.scope == "workspace":
        roots = {"codex": Path(".agents"), "claude-code": Path(".claude"), "opencode": Path(".opencode")}
    else:
        home = Path.home()
        roots = {"codex": home / ".agents", "claude-code": Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude")}
        roots["opencode"] = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "opencode")
    return {agent: root.absolute() / "skills" for agent, root in roots.items() if options.agent in ("all", agent)}


def _state(file: Path, current: str) -> str:
    if not file.exists():
        return "absent"
    text = file.read_text("utf-8-sig", "replace")
    if text == current:
        return "current"
    return "outdated" if text == _signed(text.rpartition(_MARK)[0]) else "edited"


def run(action: str, options: Skill, env: Mapping[str, str]) -> CommandResult:
    current = _signed(Path(__file__).with_name("SKILL.md").read_text("utf-8"))
    files = {agent: folder / "afhttp/SKILL.md" for agent, folder in _places(options, env).items()}
    edited = [file for file in files.values() if _state(file, current) == "edited"]
    if edited and action != "status" and not options.force:
        raise AfhttpError("invalid_argument", f"{edited[0]} has been edited, so nothing was changed", "Add --force.")
    for file in files.values():
        if action == "install":
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, current.encode()).chmod(0o644)
        elif action == "uninstall":
            file.unlink(missing_ok=True)
            with suppress(OSError):  # It holds someone's other files.
                file.parent.rmdir()
    skills = [{"agent": agent, "state": _state(file, current), "path": file} for agent, file in files.items()]
    return CommandResult(code=f"skill_{action}", skills=skills)
