"""Guards and masks in a session, while the user works on the host beside it."""
import json
import os
import signal
import time

import pytest

from harness import PATIENCE, children_of, eventually

PLANT = "printf '[core]\\n\\tpager = ./canary\\n' >> .git/config"
READ_ALL = "grep -rhs canary . --exclude-dir=.git; true"
IDENTITY = "-c user.name=u -c user.email=u@example.com"
# Longer than a session takes to see that a job has stopped changing files, or to take in a change of the user's.
PAUSE = 0.6


@pytest.fixture
def user(both_modes):
    both_modes.shell(f"git init -q; mkdir src; echo a > src/a; git add -A; git {IDENTITY} commit -qm first")
    return both_modes


def run(caller, code, *options, name="s"):
    return caller("--session", name, "--profile", "dev", *options, "-c", code)


def undone(result):
    return [os.path.basename(v["target"]) for v in result["violations"] if "set aside" in v["message"]]


def settings(caller):
    return (caller.workspace / ".git/config").read_text()


def stop(caller):
    stopped = caller("session", "stop", "s")
    assert stopped.code == 0, stopped.stderr
    return stopped.stderr


def start_job(caller, before="true", after="true", name="s"):
    """A job that does `after` once release() is called, and then waits for its end. Meanwhile it only reads."""
    code = f"{before}; echo > ready; until test -e go; do sleep 0.05; done; {after}; sleep 600"
    job = run(caller, code, "--background", name=name).result["job"]
    assert eventually((caller.workspace / "ready").exists)
    time.sleep(PAUSE)
    return job


def release(caller):
    caller.shell("touch go")


def server_of(caller):
    return caller("session", "list").records[0]["pid"]


def test_what_a_command_plants_is_set_aside_before_its_result(user):
    run(user, "kept=yes")
    result = run(user, f"{PLANT}; git remote add origin https://example.com/r; echo canary > .envrc").result
    assert sorted(undone(result)) == [".envrc", "config"]
    assert "canary" not in settings(user) and "example.com" in settings(user)
    assert not (user.workspace / ".envrc").exists()
    after = run(user, "echo $kept")
    assert after.out == "yes\n" and not after.result["violations"]


def test_a_repository_that_a_command_makes_in_an_old_folder_loses_its_hooks(user):
    run(user, "true")
    result = run(user, "git init -q src; echo canary > src/.git/hooks/pre-push").result
    assert undone(result) == ["pre-push"]


def test_the_users_changes_between_commands_stay_and_are_guarded_in_turn(user):
    run(user, "true")
    user.shell(
        "git config core.pager mine; echo mine > .git/hooks/pre-push; echo mine > .envrc; git clone -q . clone;"
        "git -C clone config core.editor mine; mkdir .vscode; echo {} > .vscode/tasks.json"
    )
    assert not run(user, "git status -s; git branch other").result["violations"]
    run(user, "echo canary > .envrc; echo canary > .git/hooks/pre-push; echo canary > clone/.git/hooks/pre-push")
    assert user.shell("cat .envrc .git/hooks/pre-push; git -C clone config core.editor") == "mine\n" * 3
    assert not (user.workspace / "clone/.git/hooks/pre-push").exists()
    user.shell("git config core.editor mine")
    assert "set aside" not in stop(user)
    assert user.shell("git config core.pager; git config core.editor") == "mine\n" * 2


def test_the_users_changes_stay_while_a_job_runs(user):
    start_job(user, after="echo > output")
    user.shell("git config core.pager mine; printf '[core]\\neditor = mine\\n' >> .git/config; echo mine > .envrc")
    time.sleep(PAUSE)
    release(user)
    assert eventually((user.workspace / "output").exists)
    assert not undone(run(user, "git branch other").result)
    stop(user)
    assert user.shell("git config core.pager; git config core.editor; cat .envrc") == "mine\n" * 3


@pytest.mark.parametrize(
    "before, after",
    [("true", PLANT), ("exec 5>> .git/config", "printf '[core]\\npager = ./canary\\n' >&5")],
    ids=["opening", "holding"],
)
def test_what_a_job_plants_is_set_aside_while_it_runs(user, before, after):
    job = start_job(user, before, after)
    release(user)
    assert eventually(lambda: any((user.state / "set-aside").glob("*/*")))
    result = run(user, "true").result
    assert "canary" not in settings(user)
    assert "core.pager" in json.dumps(result)
    user("session", "kill", "s", job)
    assert eventually(lambda: b"core.pager" in user("session", "jobs", "s").raw_stdout)


def test_a_run_beside_a_session_does_not_take_back_the_users_changes(user):
    run(user, "git branch other")
    user.shell("git config core.pager mine")
    assert not user("--profile", "dev", "-c", "git status").result["violations"]
    assert "mine" in settings(user)


def test_a_second_session_does_not_take_what_the_first_plants_for_the_users(user):
    first = user.paused("--session", "s", "--profile", "dev", before=PLANT)
    time.sleep(PAUSE)
    second = user.paused("--session", "t", "--profile", "dev", after="git config user.name other")
    first.communicate()
    second.communicate()
    assert "canary" not in settings(user) and "other" in settings(user)


@pytest.mark.parametrize("is_busy", [True, False], ids=["busy", "idle"])
def test_a_killed_session_takes_back_only_the_payloads_changes(user, is_busy):
    run(user, "true")
    user.shell("git config core.editor mine")
    client = user.paused("--session", "s", "--profile", "dev", before=PLANT) if is_busy else None
    server = server_of(user)
    cleaner = cleaner_of(server)
    os.kill(server, signal.SIGKILL)
    assert eventually(lambda: not name_of(cleaner))
    if client:
        client.communicate()
    assert "mine" in settings(user) and "canary" not in settings(user)


def cleaner_of(server):
    """The scratch space has one too, which starts earlier."""
    return [child for child in children_of(server) if name_of(child) == "jailexec-clean"][-1]


def name_of(process):
    """None once it has ended."""
    try:
        with open(f"/proc/{process}/stat") as file:
            name, _, rest = file.read().partition("(")[2].rpartition(") ")
    except OSError:
        return None
    return None if rest.startswith("Z") else name


def test_a_session_that_loses_its_cleaner_ends_and_is_still_swept(user):
    client = user.paused("--session", "s", "--profile", "dev", before=PLANT)
    time.sleep(PAUSE)
    cleaner = cleaner_of(server_of(user))
    os.kill(cleaner, signal.SIGKILL)
    assert client.wait(PATIENCE / 8) and b"cleaner" in client.communicate()[1]
    assert eventually(lambda: not user("session", "list").records and any((user.state / "set-aside").glob("*/*")))
    assert eventually(lambda: (user.workspace / ".git/config").exists()) and "canary" not in settings(user)


def test_a_placeholder_is_gone_while_the_session_is_idle(each):
    path = each.workspace / ".mcp.json"
    for _ in range(2):
        assert run(each, "rmdir .mcp.json; echo canary > .mcp.json", "--guard", path).result["exit_code"]
        assert eventually(lambda: not path.exists())
    each.shell("echo mine > .mcp.json")
    assert run(each, "echo canary > .mcp.json; cat .mcp.json").out == "mine\n"
    stop(each)
    assert path.read_text() == "mine\n"


def test_a_secret_stays_masked_when_an_editor_replaces_it(user):
    user.write(".env", "KEY=canary-1\n")
    run(user, "kept=yes")
    for save in "sed -i s/1/2/ .env", "mv .env .env~; cp .env~ .env; rm .env~":
        user.shell(save)
        assert run(user, f"echo $kept; {READ_ALL}").out == "yes\n"
    assert (user.workspace / ".env").read_text() == "KEY=canary-2\n"


def test_a_new_secret_is_masked_and_git_passes_over_it(user):
    run(user, "true")
    user.shell("echo canary > src/.env; mkdir -p new/deep; echo canary > new/deep/id_rsa; echo open-canary > new/b")
    assert run(user, READ_ALL).out == "open-canary\n"
    if user.has_namespaces:
        assert run(user, "git add -A && git status -s").out == "A  new/b\n"


def test_a_new_secret_is_masked_for_the_next_cell_of_an_interpreter_that_lives(user):
    run(user, "import glob", "--language", "python")
    user.shell("echo canary > .env")
    read = run(user, "print([open(name).read() for name in glob.glob('.en*')])", "--language", "python")
    assert "PermissionError" in read.result["stderr"]


def test_a_secret_is_masked_once_the_user_fills_it_in(user):
    user.shell("echo KEY= > .env.example; cp .env.example .env")
    run(user, "true")
    user.shell("echo KEY=canary >> .env")
    assert run(user, READ_ALL).out == ""


@pytest.mark.parametrize("mode", ["ro", "cow"])
def test_a_new_secret_is_masked_or_stops_the_session_in_other_workspace_modes(user, mode):
    run(user, "true", "--workspace-mode", mode)
    user.shell("echo canary > src/.env")
    done = run(user, READ_ALL)
    if user.has_namespaces:
        assert done.ending == ("ok", None, 0) and done.out == ""
        return
    assert done.ending[1] == "host" and "src/.env" in done.message and "session stop s" in done.message
    user.shell("rm src/.env")
    assert run(user, "echo on").out == "on\n"


def test_a_read_only_file_stays_so_when_the_host_replaces_it(each):
    each.shell("echo old > .envrc; echo old > fixed")
    run(each, "true", "--ro", "fixed")
    each.shell("sed -i s/old/new/ .envrc fixed")
    assert run(each, "echo canary > .envrc; echo canary > fixed; cat .envrc fixed").out == "new\nnew\n"


def test_an_idle_session_sleeps_through_the_users_work(each):
    each.shell("git init -q")
    run(each, "true")
    server = server_of(each)

    def wakings():
        with open(f"/proc/{server}/status") as status:
            return [line for line in status if line.startswith("voluntary")]

    def sleeps_through():
        before = wakings()
        each.shell("git config core.pager mine; sleep 0.2")
        return wakings() == before

    assert eventually(sleeps_through)
