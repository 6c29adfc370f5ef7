import re
import subprocess
from pathlib import Path

import yaml

from afhttp.protocol.errors import ERRORS


def test_the_skill_is_installed_upgraded_and_removed_but_an_edit_is_kept(fresh_cli):
    def skill(*words):
        return fresh_cli(
            "skill", *words, env={"HOME": str(fresh_cli.folder), "XDG_CONFIG_HOME": "", "CLAUDE_CONFIG_DIR": ""}
        )

    assert [it["state"] for it in skill("install").result["skills"]] == ["current"] * 3
    text = (file := fresh_cli.folder / ".claude/skills/afhttp/SKILL.md").read_text()
    assert yaml.safe_load(text.split("---")[1])["name"] == "afhttp" and ERRORS.keys() <= set(
        re.findall(r"`(\w+)`", text)
    )
    file.write_text(text + "My own advice.")
    assert skill("status", "--agent", "claude-code").result["skills"][0]["state"] == "edited"
    assert skill("install").status == skill("uninstall").status == 1 and "My own" in file.read_text()
    assert [it["state"] for it in skill("uninstall", "--force").result["skills"]] == ["absent"] * 3
    assert (
        Path(skill("install", "--scope", "workspace", "--agent", "codex").result["skills"][0]["path"]).parts[-4]
        == ".agents"
    )


def test_doctor_tries_each_part_and_leaves_nothing(fresh_cli):
    checks = {it["name"]: it for it in fresh_cli("doctor").result["checks"]}
    assert {name for name, it in checks.items() if it["status"] != "ok"} <= {"sandbox", "fonts"} and len(checks) == 9
    assert not list(fresh_cli.sockets.iterdir())
    broken = fresh_cli(
        "doctor", env={"AFHTTP_BROWSER_BIN": "false", "AFHTTP_SOCKET_DIR": "/dev/null/x", "XDG_DATA_HOME": "/dev/null"}
    ).error
    assert [it["name"] for it in broken["checks"] if it["status"] == "failed" and it["remedy"]] == [
        "browser",
        "daemon",
        "profile folder",
    ]


def test_completion_completes(cli):
    script = cli("completion", "bash").stdout

    def completed(*words):
        trial = f'{script}\nCOMP_WORDS=(afhttp {" ".join(words)}); COMP_CWORD={len(words)}; _shtab_afhttp; echo "${{COMPREPLY[@]}}"'
        return subprocess.run(["bash"], input=trial, capture_output=True, text=True).stdout.split()

    assert (completed("snap"), completed("profile", "del"), completed("fetch", "--render", "al")) == (
        ["snapshot"],
        ["delete"],
        ["always"],
    )
    assert all(cli("completion", shell).stdout for shell in ("zsh", "fish", "tcsh"))


def test_a_mistyped_word_gets_a_suggestion(cli):
    for words, meant in (
        (["fecth"], "fetch"),
        (["fetch", "x", "--wnat", "y"], "--want"),
        (["skill", "instal"], "skill install"),
    ):
        assert f"did you mean {meant}?" in cli(*words).error["message"]
