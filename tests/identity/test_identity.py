"""One login, on both paths, across restarts and callers."""

import json
import os
import signal
import stat
from pathlib import Path

import pytest

from tests.harness import PAGE, CheckedClient, eventually, is_gone, load, ref, refusal
from tests.site import shop


@pytest.fixture
def store(server):
    return shop.install(server)


def sign_in(cli, url, *flags):
    steps = [
        f"open {url}",
        "find label User fill ann",
        f"find label Password fill {shop.PASSWORD}",
        "press Enter",
        "get text h1",
    ]
    assert cli("batch", "--bail", *steps, *flags).result["results"][-1]["value"] == "Welcome, Ann"


def who(cli, store, *flags):
    return (
        "Ann" if "Ann" in Path(cli("fetch", store + "account", *flags).result["content_file"]).read_text() else "nobody"
    )


def test_a_script_with_refs_alone_and_no_wait(fresh_cli, store, tmp_path):
    def do(*arguments):
        return fresh_cli(*arguments, cwd=tmp_path, env={"PASSWORD": shop.PASSWORD}).result

    def look():
        return fresh_cli("snapshot", "-i", "--output", "plain").stdout

    (tmp_path / "note.txt").write_text("with love")
    do("open", store, "--browser-arg=--site-per-process")
    page = look()
    do("fill", ref(page, 'textbox "User"'), "ann")
    do("fill", ref(page, 'textbox "Password"'), "--text-secret", "env:PASSWORD")
    do("click", ref(page, 'button "Sign in"'))
    do("type", ref(look(), 'textbox "Search"'), "Sencha")
    do("click", ref(look(), 'button "Sencha leaf"'))
    page = look()
    do("select", ref(page, 'combobox "Size"'), "Large")
    do("check", ref(page, 'checkbox "Gift wrap"'))
    do("fill", ref(page, 'textbox "Card"'), "4242")
    do("upload", ref(page, 'button "Note"'), "note.txt")
    do("click", ref(page, 'button "Buy"'))
    assert Path(do("click", ref(look(), 'link "Receipt"'))["download_file"]).read_text() == "paid"
    assert "Ordered: Sencha leaf, Large, wrapped, 4242, with love" in fresh_cli("read", "--output", "plain").stdout
    assert shop.PASSWORD not in Path(do("network", "har")["har_file"]).read_text()


def test_a_session_shares_cookies_with_its_fetches_both_ways_and_with_nobody_else(fresh_cli, store):
    sign_in(fresh_cli, store)
    assert [who(fresh_cli, store, "--session", "default", "--render", way) for way in ("none", "always")] == [
        "Ann",
        "Ann",
    ]
    assert "Ann" in fresh_cli("read", store + "account").result["content"]
    assert fresh_cli("get", "url").result["value"] == store
    assert (who(fresh_cli, store), who(fresh_cli, store, "--session", "other")) == ("nobody", "nobody")
    assert "--session default" in fresh_cli("fetch", store + "account").result["warnings"][0]["detail"]
    fresh_cli("fetch", store + "logout", env={"AFHTTP_SESSION": "default"})
    fresh_cli("reload")
    assert fresh_cli("get", "text", "h1").result["value"] == "Sign in"
    assert len({entry["pid"] for entry in fresh_cli("session", "list").result["sessions"]}) == 2
    assert fresh_cli("close", "--all").result["sessions"] == ["default", "other"]


@pytest.mark.parametrize("flags", [("--profile", "work"), ("--session-name", "work"), ("--cookie-jar", "jar.json")])
@pytest.mark.parametrize("ending", ["close", "kill"])
def test_a_login_survives_the_daemon(fresh_cli, store, flags, ending):
    sign_in(fresh_cli, store, *flags)
    fresh_cli("storage", "session", "set", "tab", "kept")
    session = fresh_cli("session").result
    fresh_cli("close") if ending == "close" else os.kill(session["pid"], signal.SIGKILL)
    eventually(lambda: all(map(is_gone, [session["pid"], *session["browser_pids"]])))
    assert who(fresh_cli, store, *flags) == "Ann" and fresh_cli("session").result["browser_pids"] == []
    fresh_cli("open", store, *flags)
    found = fresh_cli("eval", "[view.firstChild.textContent, localStorage.theme, sessionStorage.tab]").result["value"]
    assert found == (["Welcome, Ann", None, None] if "--cookie-jar" in flags else ["Welcome, Ann", "dark", "kept"])
    fresh_cli("open", store + "logout")
    fresh_cli("close")
    assert who(fresh_cli, store, *flags, "--no-daemon") == "nobody"
    [file] = [
        path for path in fresh_cli.folder.rglob("*.json") if path.name in ("jar.json", "cookies.jar.json", "work.json")
    ]
    assert (stat.S_IMODE(file.stat().st_mode), load(file)["version"]) == (0o600, 1)


def test_other_callers_are_routed_to_the_daemon_that_has_the_profile(fresh_cli, store):
    sign_in(fresh_cli, store, "--session", "a", "--profile", "work")
    modes = [("--no-daemon", "--render", "always"), ("--render", "none"), ("--session", "c")]
    callers = [fresh_cli.start("fetch", store + "account", "--profile", "work", *mode) for mode in modes]
    assert all("Ann" in Path(fresh_cli.finish(caller).result["content_file"]).read_text() for caller in callers)
    fresh_cli("open", store + "account", "--session", "b", "--profile", "work")
    assert "Ann" in fresh_cli("read", "--session", "b").result["content"]
    assert fresh_cli("get", "url", "--session", "a").result["value"] == store
    fresh_cli("close", "--session", "a")
    assert fresh_cli("snapshot", "--session", "b").error["code"] == "session_lost"


def test_parallel_processes_do_not_undo_each_others_cookies(fresh_cli, server):
    urls = [server.add(f"/{n}", PAGE, headers={"Set-Cookie": f"c{n}=1"}) for n in range(4)]
    callers = [fresh_cli.start("fetch", url, "--no-daemon", env={"AFHTTP_COOKIE_JAR": "jar"}) for url in urls]
    assert [fresh_cli.finish(caller).status for caller in callers] == [0] * 4
    fresh_cli("fetch", urls[0], "--cookie-jar", "jar", "--cookie", "once=1", "--render", "always")
    assert sorted(server.hits[-1].headers["Cookie"].split("; ")) == ["c0=1", "c1=1", "c2=1", "c3=1", "once=1"]
    assert sorted(cookie["name"] for cookie in load(fresh_cli.folder / "jar")["cookies"]) == ["c0", "c1", "c2", "c3"]


def test_state_is_saved_and_loaded_in_playwrights_format(client, session, store, tmp_path):
    cookie = {"name": "sid", "value": "session-of-ann", "domain": "127.0.0.1", "path": "/", "expires": -1}
    cookie |= {"httpOnly": True, "secure": False, "sameSite": "Lax"}
    origins = [{"origin": store[:-1], "localStorage": [{"name": "theme", "value": "dark"}]}]
    (tmp_path / "in.json").write_text(
        json.dumps({"cookies": [cookie | {"sameSite": "lax"}], "origins": origins}), encoding="utf-16"
    )
    session.state("load", tmp_path / "in.json")
    session.open(store)
    assert (session.get("text", "h1").value, session.storage("local", "theme").value) == ("Welcome, Ann", "dark")
    saved = load(session.state("save", tmp_path / "out.json").state_file)
    assert (saved["cookies"], saved["origins"]) == ([cookie], origins)


@pytest.mark.parametrize(
    "content",
    [
        "{broken",
        '{"cookies": [{"name": 1}]}',
        '{"version": 2, "cookies": []}',
        "[]",
        '{"cookies": [{"name": "a", "value": "1\\r\\nX: y", "domain": "a.test"}]}',
        '{"cookies": [{"name": "a", "value": "1", "domain": "a.test", "expires": NaN}]}',
    ],
)
def test_a_file_that_cannot_be_loaded_changes_nothing(client, session, server, tmp_path, content):
    (file := tmp_path / "state.json").write_text(content)
    session.cookies("set", "kept", "1", url=server.origin)
    refusal("state_invalid", session.state, "load", file)
    assert [cookie["name"] for cookie in session.cookies().cookies] == ["kept"]
    client.fail("state_invalid", server.origin, cookie_jar=file)
    assert (file.read_text(), server.hits) == (content, [])


def test_a_jar_keeps_playwrights_databases(client, server, tmp_path):
    origins = [{"origin": server.origin, "localStorage": [], "indexedDB": [{"name": "auth", "stores": []}]}]
    (jar := tmp_path / "jar.json").write_text(json.dumps({"cookies": [], "origins": origins}))
    client.fetch(server.add("/", PAGE, headers={"Set-Cookie": "a=1"}), cookie_jar=jar)
    assert (len(load(jar)["cookies"]), load(jar)["origins"]) == (1, origins)


def test_cookies_and_storage_commands(session, server, show):
    show(PAGE)
    session.cookies("set", "a", "1")
    session.cookies("set", "b", "2", http_only=True)
    assert session.eval("document.cookie").value == "a=1" and session.cookies("clear", "a").cleared == 1
    session.fetch(server.origin)
    assert server.hits[-1].headers["Cookie"] == "b=2" and session.eval("document.cookie").value == ""
    session.storage("local", "set", "k", "v'\"")
    assert session.storage("local").value == {"k": "v'\""}
    session.storage("local", "clear")
    assert session.storage("local", "get", "k").value is None


def test_the_profile_commands(fresh_cli, store, server):
    def profile(*arguments):
        return fresh_cli("profile", *arguments)

    sign_in(fresh_cli, store, "--profile", "work")
    fresh_cli("open", store + "receipt")
    fresh_cli("fetch", store + "account", "--profile", "old")
    assert [(entry["name"], entry["locked"]) for entry in profile("list").result["profiles"]] == [
        ("old", False),
        ("work", True),
    ]
    assert profile("lock-status", "work").result["owner_pid"] == fresh_cli("session").result["pid"]
    assert profile("info", "work").result["size_bytes"] > 0
    assert [(it["filename"], it["state"]) for it in profile("downloads", "work").result["downloads"]] == [
        ("receipt.txt", "completed")
    ]
    assert [cookie["name"] for cookie in profile("cookies", "work").result["cookies"]] == ["sid"]
    refused = [
        ("delete", "work", "--confirm", "work"),
        ("delete", "old", "--confirm", "work"),
        ("info", "none"),
        ("info", "../x"),
    ]
    assert [profile(*arguments).error["code"] for arguments in refused] == [
        "profile_delete_locked",
        "invalid_argument",
        "profile_not_found",
        "profile_invalid_name",
    ]
    assert (
        fresh_cli("fetch", store, "--profile", "x", env={"XDG_DATA_HOME": "/dev/null"}).error["code"]
        == "profile_root_unavailable"
    )
    assert profile("prune", "--older-than", "30d").result["profiles"] == []
    for flags in (["--dry-run"], []):
        assert [entry["name"] for entry in profile("prune", "--older-than", "0s", *flags).result["profiles"]] == ["old"]
    fresh_cli("close")
    assert (
        profile("delete", "work", "--confirm", "work").result["name"] == "work"
        and profile("list").result["profiles"] == []
    )


def test_the_sdk_shares_named_sessions_and_locks_the_profiles_that_it_holds(fresh_cli, store, monkeypatch):
    for name in ("AFHTTP_SOCKET_DIR", "XDG_DATA_HOME", "TMPDIR"):
        monkeypatch.setenv(name, fresh_cli.env[name])
    with CheckedClient() as client:
        client.session("s").open(store)
        assert fresh_cli("get", "text", "h1", "--session", "s").result["value"] == "Sign in"
        sign_in(fresh_cli, store, "--session", "s")
        assert "Ann" in client.fetch(store + "account", session="s", data=b"\xff").content
        assert refusal("ref_unknown", client.session("s").click, "@e99").trace.stages[0].name == "click"
        with client.session(profile="mine") as held:
            held.open(store)
            assert str(os.getpid()) in fresh_cli("fetch", store, "--profile", "mine").error["message"]
        assert who(fresh_cli, store, "--profile", "mine") == "nobody"


def test_a_fetch_says_once_that_the_daemon_with_its_profile_has_gone(fresh_cli, store):
    for session in ("owner", "guest"):
        assert fresh_cli("open", store, "--profile", "work", "--session", session).result["status"] == 200
    fresh_cli("close", "--session", "owner")
    assert fresh_cli("fetch", store, "--session", "guest").error["code"] == "session_lost"
    assert fresh_cli("fetch", store, "--session", "guest").result["status"] == 200


def test_two_sessions_on_one_name_keep_each_others_items(fresh_cli, server):
    url = server.add("/", PAGE)
    for name in "ab":
        fresh_cli("open", url, "--session", name, "--session-name", "both")
    for name in "ab":
        fresh_cli("storage", "local", "set", name, "1", "--session", name)
    for name in "ab":
        fresh_cli("close", "--session", name)
    fresh_cli("open", url, "--session-name", "both")
    assert fresh_cli("storage", "local").result["value"] == {"a": "1", "b": "1"}


def test_loading_a_state_adds_to_the_items_that_a_session_has(session, show, server, tmp_path):
    show("<script>localStorage.mine = 1</script>Hello")
    origins = [{"origin": server.origin, "localStorage": [{"name": "theirs", "value": "2"}]}]
    (tmp_path / "s.json").write_text(json.dumps({"cookies": [], "origins": origins}))
    session.state("load", tmp_path / "s.json")
    assert session.storage("local").value == {"mine": "1", "theirs": "2"}
