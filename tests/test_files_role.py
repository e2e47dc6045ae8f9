"""The processes that walk a payload's files: what they are allowed, and what their death does."""

import ctypes
import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import PATIENCE, Run, eventually, worker_of
from roles import holds, named_children, roles_of, status_of
from sandboxes import TRACEABLE, in_box, killed_at, pending, repository, sandbox, tree

FILES, CLEANER = "jailexec-files", "jailexec-clean"
# CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER and CAP_FSETID; and CAP_DAC_READ_SEARCH.
OVERRIDING_MODES, READING = 0b11011, 0b100
ROLES = pytest.mark.parametrize(
    "name, flags", [(FILES, ["--sandbox", "box"]), (CLEANER, ["--workspace-mode", "rw"]), (CLEANER, ["--disk", "1g"])]
)


@pytest.fixture(autouse=True)
def needs_root():
    if os.geteuid() != 0:
        pytest.skip("only root can look into a process that is not dumpable")


@ROLES
def test_it_has_given_up_its_rights(both_modes, name, flags):
    with both_modes.paused(*flags) as front:
        assert roles_of(front, name)
        for role in roles_of(front, name):
            status = status_of(role)
            assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
            assert "0" not in status["Uid"][:3] + status["Gid"][:3] and not status["Groups"]
            assert status["Uid"][3] == str(both_modes.user or 0)
            allowed = READING * both_modes.has_namespaces if both_modes.user else OVERRIDING_MODES
            assert int(status["CapPrm"][0], 16) & ~allowed == 0 == int(status["CapAmb"][0], 16)
            for kind in "user", "mnt":
                is_own = os.readlink(role / "ns" / kind) != os.readlink(f"/proc/{front.pid}/ns/{kind}")
                assert is_own == both_modes.has_namespaces
            folders = str(both_modes.workspace), str(both_modes.state), f"/var/tmp/jailexec-{both_modes.user or 0}"
            for fd in (role / "fd").iterdir():
                kinds = ("socket:",) if fd.name == "0" else ("pipe:", "anon_inode:[pidfd]", *folders)
                assert os.readlink(fd).startswith(kinds)
        front.communicate()


def test_for_root_it_is_the_owner_of_the_workspace(jx):
    os.chown(jx.workspace, 4321, 4322)
    with jx.paused("--sandbox", "box") as front:
        (status,) = map(status_of, roles_of(front, FILES))
        assert (status["Uid"][:3], status["Gid"][:3]) == (["4321"] * 3, ["4322"] * 3)
        front.communicate()


def test_during_a_run_it_sees_only_the_sandbox_and_cannot_change_the_workspace(each):
    each.write(each.home / "private", "mine")
    each.write("file", "old")
    with each.paused("--sandbox", "box", "--apply") as front:
        (role,) = roles_of(front, FILES)
        assert sorted(os.listdir(role / "root")) == sorted(["proc", each.home.parts[1]])
        assert sorted(os.listdir(f"{role}/root{each.home}")) == [".local", "project"]
        assert os.listdir(f"{role}/root{each.state}") == ["sandboxes"]
        assert os.statvfs(f"{role}/root{each.workspace}").f_flag & os.ST_RDONLY
        front.communicate()


def test_a_cleaners_descriptors_do_not_lead_out_of_its_folders(each):
    with each.paused("--workspace-mode", "rw") as front:
        (role,) = roles_of(front, CLEANER)
        (workspace,) = [fd for fd in (role / "fd").iterdir() if os.readlink(fd) == str(each.workspace)]
        for steps in range(1, len(each.workspace.parts) + 1):
            assert os.statvfs(f"{workspace}{'/..' * steps}").f_flag & os.ST_RDONLY
        assert os.statvfs(f"{role}/root{each.home}").f_flag & os.ST_RDONLY
        front.communicate()


@ROLES
def test_it_holds_nothing_of_the_callers_environment(each, name, flags):
    canaries = {"PLAIN": uuid.uuid4().hex, "TOKEN": uuid.uuid4().hex}
    each.environment |= canaries
    with each.paused(*flags, "--secret", "TOKEN") as front:
        (role,) = roles_of(front, name)
        for canary in canaries.values():
            assert holds(Path(f"/proc/{front.pid}"), canary) and not holds(role, canary)
        front.communicate()


def say_in_its_place(role, message):
    """Writes to the front through a copy of the role's channel, from pidfd_getfd."""
    process = os.pidfd_open(role)
    with open(ctypes.CDLL(None).syscall(438, process, 0, 0), "wb") as channel:
        channel.write(message)
    os.close(process)


FATES = {
    "is killed": lambda role: os.kill(role, signal.SIGKILL),
    "talks nonsense": lambda role: say_in_its_place(role, (4).to_bytes(8, "little") + b"junk"),
    "says too much": lambda role: say_in_its_place(role, b"\x7f" * 8),
}


@pytest.mark.parametrize("fate", FATES)
@pytest.mark.parametrize("layer", ["overlay", "copy"])
def test_its_loss_during_a_run_loses_no_work(each, layer, fate):
    in_box(each, "echo one > earlier", "--layer", layer)
    with each.start("--sandbox", "box", "--stream", "-c", "echo two > later; echo; read; true") as front:
        while b'"output"' not in front.stdout.readline():
            continue
        FATES[fate](int(roles_of(front, FILES)[0].name))
        output = front.communicate(timeout=PATIENCE)
    run = Run(subprocess.CompletedProcess([], front.returncode, *output))
    assert run.ending == ("error", "host", 125) and "lost the process" in run.message
    assert pending(each) == {"earlier": "created", "later": "created"}


def killed_in_the_role(caller, call, *arguments):
    strace = ["strace", "-f", "-o", "/dev/null", "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when=2"]
    return Run(caller.bare(*strace, caller.binary, *arguments, env=TRACEABLE))


def test_its_death_in_a_merge_loses_no_work(each):
    run = killed_in_the_role(each, "linkat", "--sandbox", "box", "-c", "echo new | tee a b > c")
    assert run.ending == ("error", "host", 125) and "lost the process" in run.message
    sandbox(each, "apply", "box")
    assert each.shell("cat a b c") == "new\n" * 3


def test_its_death_in_an_apply_is_mended_by_a_command_that_only_reads(each):
    each.shell("echo old | tee a b > c")
    before = tree(each.workspace)
    in_box(each, "echo new | tee a b > c")
    assert killed_at(each, "syncfs", 2, "sandbox", "apply", "box") and tree(each.workspace) != before
    assert set(pending(each)) == {"a", "b", "c"} and tree(each.workspace) == before
    assert os.listdir(each.state / "sandboxes") == ["box"]


def test_a_cleaners_death_ends_the_run_closed_and_another_sweeps(both_modes):
    with both_modes.paused("--workspace-mode", "rw", after="echo x > /dev/..$PWD/.envrc") as front:
        for role in roles_of(front, CLEANER):
            os.kill(int(role.name), signal.SIGKILL)
        assert b"lost the process" in front.communicate(timeout=PATIENCE)[1] and front.returncode == 125
    assert not (both_modes.workspace / ".envrc").exists()


def test_it_dies_with_the_front(each):
    with each.paused("--sandbox", "box") as front:
        (role,) = roles_of(front, FILES)
        front.kill()

    def has_ended():
        try:
            return status_of(role)["State"][0] == "Z"
        except OSError:
            return True

    eventually(has_ended)


def test_it_cannot_give_its_sandbox_another_workspace(each):
    about = each.state / "sandboxes/box/about"
    with each.paused("--sandbox", "box") as front:
        honest = about.read_text()
        about.write_text(honest.replace(str(each.workspace), str(each.home)))
        assert b"tampered" in front.communicate(timeout=PATIENCE)[1]
    assert about.read_text() == honest


def test_the_guards_still_follow_the_callers_own_git_settings(both_modes):
    repository(both_modes)
    both_modes.write(both_modes.home / ".gitconfig", "[include]\npath = ~/any name\n")
    both_modes.write(both_modes.home / "any name", "[core]\nhooksPath = tools\n")
    plant = "mkdir -p tools; echo x > tools/pre-commit"
    both_modes("--workspace-mode", "rw", "-c", plant)
    assert not (both_modes.workspace / "tools/pre-commit").exists()
    in_box(both_modes, plant)
    assert "skipped tools/pre-commit" in sandbox(both_modes, "apply", "box").stderr


@pytest.mark.parametrize("content, code, starts", [("", "true", 0), ("", "touch a", 1), ("file", "true", 1)])
def test_it_is_started_only_where_there_is_something_to_read(each, content, code, starts):
    if content:
        each.write(content, "")
    done = each.bare("strace", "-f", "-e", "trace=execve", each.binary, "-c", code, env=TRACEABLE)
    assert done.returncode == 0 and done.stderr.count(f'["{FILES}"]'.encode()) == starts


def test_one_that_waits_for_a_request_sees_what_is_new_and_may_be_killed(each):
    each.write("file", "")
    with each.start("--jsonl") as front:
        for name, is_killed in (".env", False), (".env.local", True):
            eventually(lambda: named_children(worker_of(front), FILES))
            if is_killed:
                os.kill(int(named_children(worker_of(front), FILES)[0].name), signal.SIGKILL)
            each.write(name, "canary")
            front.stdin.write(json.dumps({"language": "bash", "code": "grep -rs canary .; echo done"}).encode() + b"\n")
            front.stdin.flush()
            records = map(json.loads, front.stdout)
            assert next(record for record in records if record["type"] == "result")["stdout"] == "done\n"
        front.communicate()
