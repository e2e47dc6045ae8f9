"""A session's sandbox, beside the user's editor and git."""
import os
import signal

import pytest

from harness import eventually

GIT = "git -c user.name=a -c user.email=a@example.com"


class Session:
    def __init__(self, caller):
        self.caller = caller
        self.options = ["--session", "s", "--profile", "dev", "--workspace-mode", "cow"]
        if not caller.has_namespaces:
            self.options += ["--isolation", "landlock"]

    def run(self, code, *more):
        return self.caller(*self.options, *more, "-c", code)

    def __call__(self, code):
        """The output of a command that is warned of nothing."""
        run = self.run(code)
        assert not run.result.get("warnings"), run.result
        return run.out

    def warning(self, code="true"):
        (warning,) = self.run(code).result["warnings"]
        return warning

    def sandbox(self, action, *more):
        run = self.caller("sandbox", action, "s", *more)
        assert run.code == 0, run.stderr
        return run

    def pending(self):
        (record,) = self.sandbox("diff", "--json").records
        return {file["path"]: file["change"] for file in record["files"]}

    def patch(self):
        lines = self.sandbox("diff").raw_stdout.decode().splitlines()
        return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]

    def conflicts(self):
        run = self.caller("sandbox", "apply", "s")
        assert run.code == 125
        return run.records[0]["conflicts"]

    def save(self, path, line):
        """As an editor does."""
        self.caller.shell(f"echo {line} > {path}~ && mv {path}~ {path}")

    def host(self, path):
        return (self.caller.workspace / path).read_text()

    def stop(self):
        assert self.caller("session", "stop", "s").code == 0


@pytest.fixture
def session(both_modes):
    both_modes.shell("mkdir d; for name in a b c d/e; do echo old > $name; done")
    return Session(both_modes)


def test_diff_and_apply_leave_the_session_at_work(session):
    session("x=kept; echo one > a; rm b; mkdir n; echo new > n/f; cd n")
    job = session.run("sleep 600", "--background").result["job"]
    assert session.pending() == {"a": "modified", "b": "deleted", "n/f": "created"}
    session.sandbox("apply", "a")
    assert session.host("a") == "one\n" and session.host("b") == "old\n"
    (listed,) = session.caller("sandbox", "list").records
    assert (listed["pending"], listed["applies"], listed["busy"], listed["session"]) == (2, 1, True, "s")
    session.sandbox("apply")
    assert session.pending() == {}
    assert session("echo $x; echo two > ../a; rm f; echo back > ../b") == "kept\n"
    assert session.patch() == ["-one", "+two", "+back", "-new"]
    session.sandbox("apply")
    assert session.caller.shell("cat a b; ls n") == "two\nback\n"
    assert session.caller("session", "kill", "s", job).code == 0
    session.stop()
    assert session.pending() == {}
    for _ in range(3):
        session.sandbox("undo")
    assert session.caller.shell("cat a b; ls") == "old\nold\na\nb\nc\nd\n"


def test_the_next_command_sees_what_the_host_has_changed(session):
    session("cat a b d/e; test ! -e new; echo one > c")
    session.sandbox("apply")
    session.save("a", "saved")
    session.save("c", "again")
    session.caller.shell("rm b; echo new > new; mv d moved; chmod +x a; ln -s a link")
    assert session("cat link c new moved/e; test -x a; ls") == "saved\nagain\nnew\nold\na\nc\nlink\nmoved\nnew\n"
    assert session.pending() == {}
    session.save("moved/e", "deep")
    session("cat moved/e >> a; rm new c")
    assert session.patch() == ["+deep", "-again", "-new"]
    session.stop()
    session.sandbox("apply")
    assert session.caller.shell("cat a; ls") == "saved\ndeep\na\nlink\nmoved\n"


def test_an_edit_on_both_sides_is_named_and_is_a_conflict(session):
    session("echo one > a; echo one > c")
    session.sandbox("apply", "c")
    session("echo two > c; rm b; echo ours > new")
    for name in "a", "b", "c", "new":
        session.save(name, "theirs")
    assert session.warning().startswith("a, b, c, new changed in the workspace")
    assert session("cat a c") == "one\ntwo\n"
    assert session.conflicts() == ["a", "b", "c", "new"]
    session.sandbox("drop", "b", "new")
    session("echo old > a")
    assert session("cat a b new") == "theirs\n" * 3
    assert session.patch() == ["-one", "+two"]
    session.stop()
    assert session.conflicts() == ["c"]


def test_the_changes_of_earlier_runs_are_applied_too(session):
    session("echo one > a; rm b; mkdir n; echo new > n/f; echo ours > c")
    session.stop()
    session("cd n")
    session.sandbox("drop", "c")
    session.sandbox("apply")
    assert session.pending() == {}
    session.save("a", "saved")
    session.save("b", "back")
    assert session("cat ../a ../b ../c; echo more >> f") == "saved\nback\nold\n"
    assert session.patch() == ["+more"]
    session.stop()
    assert session.patch() == ["+more"]
    assert session("cat a b c n/f") == "saved\nback\nold\nnew\nmore\n"


def test_what_the_host_does_in_a_rebuilt_folder_is_no_change_of_the_sessions(session):
    session("rm -r d; mkdir d; echo one > d/e")
    session.sandbox("apply")
    session.save("d/f", "new")
    assert session.pending() == {}
    session.caller.shell("rm -r d")
    session.stop()
    assert session.pending() == {}


def test_git_works_on_both_sides(session):
    host = session.caller.shell
    host(f"git init -qb main; git add .; {GIT} commit -qm first")
    session("git status; mkdir x; mv x y; rmdir y")
    host(f"git checkout -qb other; git rm -qr d; echo theirs > a; {GIT} commit -qam second")
    assert session("git status -sb; git log --format=%s; cat a") == "## other\nsecond\nfirst\ntheirs\n"
    session(f"echo ours >> a; {GIT} commit -qam third")
    session.sandbox("apply")
    assert host("git status -s; git log -1 --format=%s") == "third\n"
    host("git checkout -q main")
    assert session("git status -sb; cat a d/e") == "## main\nold\nold\n"
    assert session.pending() == {}
    session("find .git/objects -type f -exec touch -c {} +")
    host("git gc -q")
    session("git fsck")
    session.sandbox("apply")


def test_a_file_that_a_job_has_open(session):
    session.run("exec 3< a 4> log; echo first >&4; sleep 600", "--background")
    eventually(lambda: "log" in session.pending() and session.patch() == ["+first"])
    assert "has it open for writing" in session.sandbox("apply").stderr
    session.save("a", "saved")
    assert session("cat a") == "saved\n"
    session.sandbox("apply", "--force")
    session("echo second >> log")
    assert session.host("log") == "first\n" and session.patch() == ["+second"]


def test_a_folder_that_is_replaced_while_a_job_is_in_it(session):
    job = session.run("(cd d; echo in > ~/in; sleep 600)", "--background").result["job"]
    eventually(lambda: session("cat ~/in; true"))
    session.caller.shell("rm -r d; mkdir d; echo new > d/f")
    if session.caller.has_namespaces:
        assert "the folder d was removed or replaced" in session.warning()
        assert session.run("cat d/f").out == "new\n"
        session.caller("session", "kill", "s", job)
        eventually(lambda: not session.run("true").result.get("warnings"))
    assert session("ls d; cat d/f") == "f\nnew\n"
    assert session.pending() == {}


def test_a_secret_that_comes_later_is_not_shown(session):
    session("true")
    session.save(".env", "KEY=1")
    run = session.run("ls -A")
    if session.caller.has_namespaces:
        assert run.out == "a\nb\nc\nd\n" and "may hold a secret" in run.result["warnings"][0]
    else:
        assert "cannot hide it; nothing ran" in run.message
    session.stop()
    assert session.pending() == {}


def test_a_killed_session_loses_nothing(session):
    session("echo one > a; echo one > b")
    session.sandbox("apply")
    session.save("c", "saved")
    session("echo two > a; echo more >> c")
    os.kill(session.caller("session", "list").records[0]["pid"], signal.SIGKILL)
    eventually(lambda: "busy" not in session.caller("sandbox", "list").records[0])
    assert session.patch() == ["-one", "+two", "+more"]
    session.sandbox("apply")
    assert session("cat a b c") == "two\none\nsaved\nmore\n"


def test_a_workspace_that_holds_the_state_folder(each):
    session = Session(each)
    session.options += ["--state", each.workspace / "state"]
    each.shell("echo old > a")
    session("cat a; echo one > b")
    assert each("session", "stop", "s", "--state", "state").code == 0
    try:
        session("cat a")
        session.save("a", "saved")
        assert session("cat a b") == "saved\none\n"
    finally:
        each("session", "stop", "s", "--state", "state")


def test_a_session_that_only_reads_the_workspace_sees_an_apply(jx):
    jx("--sandbox", "s", "-c", "echo one > a")
    session = Session(jx)
    session.options = ["--session", "reader", "--sandbox", "s", "--workspace-mode", "ro"]
    session("true")
    session.sandbox("apply")
    assert session("cat a") == "one\n" and session.pending() == {}


def test_more_changes_than_the_kernel_queues_are_all_seen(session):
    session("cat a b; echo ours > c; mkdir empty")
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        count = int(limit.read())
    if count > 100_000:
        pytest.skip("this host queues too many events")
    for number in range(count + 1):
        os.utime(session.caller.workspace / "ab"[number % 2])
    session.caller.shell("rm b; echo saved > d/e")
    assert session("cat c d/e; ls") == "ours\nsaved\na\nc\nd\nempty\n"
    assert session.pending() == {"c": "modified", "empty": "created"}


def test_what_needs_the_whole_sandbox_is_refused_at_once(jx):
    Session(jx)("echo one > a")
    for command in ["sandbox undo s", "sandbox drop s", "sandbox fork s t", "--raw --sandbox s -c true"]:
        run = jx(*command.split())
        assert run.code == 125 and "'jailexec session stop s'" in run.stderr and "waiting" not in run.stderr


def test_a_check_does_not_use_up_a_warning(session):
    session("echo one > a")
    session.save("a", "two")
    assert session.caller("check", "--session", "s", "-c", "true").code == 0
    assert session.warning()
