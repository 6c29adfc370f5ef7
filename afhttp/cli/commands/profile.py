"""The `profile` commands."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from afhttp.cli.registry import DeleteProfile, OneProfile, Profiles, PruneProfiles
from afhttp.profiles.cookies import CookieJar
from afhttp.profiles.folders import DEFAULT_BACKEND, Profile, all_profiles, data_folder, timestamp
from afhttp.profiles.state import cookie_json
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandResult

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def run(action: str, arguments: Profiles, env: Mapping[str, str]) -> CommandResult:
    root = (arguments.profile_root or data_folder(env) / "profiles").absolute()
    if root.exists() and not root.is_dir():
        raise AfhttpError("profile_root_unavailable", f"{root} is not a folder")
    known = [profile for profile in all_profiles(root) if arguments.backend in (None, profile.backend)]
    code = f"profile_{action.replace('-', '_')}"
    if isinstance(arguments, PruneProfiles):
        return CommandResult(code=code, profile_root=root, dry_run=arguments.dry_run, profiles=_prune(known, arguments))
    if not isinstance(arguments, OneProfile):
        return CommandResult(code=code, profile_root=root, profiles=[*map(_entry, known)])
    profile = _named(root, known, arguments)
    return CommandResult(
        code=code, **{"backend": profile.backend, "name": profile.name} | _about(action, profile, arguments)
    )


def _named(root: Path, known: list[Profile], arguments: OneProfile) -> Profile:
    name = Profile(root, arguments.backend or DEFAULT_BACKEND, arguments.name).name
    found = [profile for profile in known if profile.name == name]
    if found[1:]:
        raise AfhttpError(
            "invalid_argument", f"profile {name} exists for {', '.join(it.backend for it in found)}", "Add --backend."
        )
    if not found:
        raise AfhttpError("profile_not_found", f"profile {name} does not exist")
    return found[0]


def _size(path: Path) -> int:
    with contextlib.suppress(OSError):  # A running browser's files come and go.
        return path.lstat().st_size
    return 0


def _entry(profile: Profile) -> dict[str, Any]:
    return {
        "backend": profile.backend,
        "name": profile.name,
        "path": profile.path,
        "locked": profile.owner() is not None,
        "metadata_present": bool(profile.metadata),
        "last_used_at_rfc3339": profile.last_used,
        "size_bytes": sum(_size(path) for path in profile.path.rglob("*") if not path.is_dir()),
    }


def _lock_status(profile: Profile) -> dict[str, Any]:
    owner = profile.owner()
    if not owner:
        return {"locked": owner is not None}
    command = (
        f"afhttp daemon of session {owner['session']}"
        if "session" in owner
        else owner.get("command", "afhttp in-process client")
    )
    return {
        "locked": True,
        "owner_pid": owner.get("pid"),
        "owner_started_at_rfc3339": owner.get("since"),
        "owner_command": command,
    }


def _about(action: str, profile: Profile, arguments: OneProfile) -> dict[str, Any]:
    if isinstance(arguments, DeleteProfile):
        if arguments.confirm != profile.name:
            raise AfhttpError("invalid_argument", "--confirm must repeat the profile's name")
        if not profile.delete():
            raise AfhttpError(
                "profile_delete_locked",
                f"profile {profile.name} is in use: {_lock_status(profile).get('owner_command')}",
            )
        return {"deleted": True}
    if action == "cookies":
        return {"cookies": [*map(cookie_json, CookieJar(profile.state_file.read().live_cookies))]}
    if action == "downloads":
        files = sorted(path for path in profile.downloads.glob("*") if path.is_file())
        listed = [
            {"filename": file.name, "path": file, "size_bytes": _size(file)}
            | {"state": "in_progress" if file.suffix in (".crdownload", ".part") else "completed"}
            for file in files
        ]
        return {"download_dir": profile.downloads, "downloads": listed}
    details = (
        _entry(profile) | {"metadata": profile.metadata, "browser_family": profile.backend} if action == "info" else {}
    )
    return details | _lock_status(profile)


def _prune(known: list[Profile], arguments: PruneProfiles) -> list[dict[str, Any]]:
    cutoff = timestamp(max(0, time.time() - int(arguments.older_than[:-1]) * _UNITS[arguments.older_than[-1]]))
    old = [(profile, _entry(profile)) for profile in known if profile.last_used <= cutoff]
    return [entry for profile, entry in old if not entry["locked"] and (arguments.dry_run or profile.delete())]
