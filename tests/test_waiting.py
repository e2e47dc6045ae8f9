"""A waiting process builds the next jail ahead of its request. That may make a request faster, and nothing else."""
import contextlib
import fcntl
import json
import os
import select
import signal
import tempfile
from pathlib import Path

import pytest

from harness import PATIENCE, children_of, eventually, processes_with, small_disk, unique_seconds, worker_of


class Server:
    def __init__(self, process):
        self.process = process

    def standby(self):
        """The next jail's init, once its frame stands."""

        def framed():
            found = []
            for init in (init for gate in children_of(worker_of(self.process)) for init in children_of(gate)):
                with contextlib.suppress(OSError):
                    found += [init] * ("/root/usr " in Path(f"/proc/{init}/mountinfo").read_text())
            return found

        eventually(framed)
        return framed()[0]

    def send(self, code, **more):
        init = self.standby()
        self.process.stdin.write(json.dumps({"code": code} | more).encode() + b"\n")
        self.process.stdin.flush()
        return init

    def result(self):
        return next(record for record in map(json.loads, self.process.stdout) if record["type"] == "result")

    def out(self, code, **more):
        self.send(code, **more)
        result = self.result()
        assert result["status"] == "ok", result
        return result["stdout"]


@contextlib.contextmanager
def waiting(caller, *options):
    with caller.start("--jsonl", "--audit-only", *options) as process:
        yield Server(process)
        assert process.communicate()[1] == b"" and process.returncode == 0


@pytest.mark.parametrize("options", [[], ["--profile", "low"], ["--profile", "build"], ["--sandbox", "s"]], ids=str)
def test_the_request_runs_in_the_jail_that_waited(each, options):
    with waiting(each, *options) as server:
        for _ in range(2):
            seconds = unique_seconds()
            init = server.send(f"exec sleep {seconds}")
            eventually(lambda: processes_with(seconds))
            assert children_of(init) == processes_with(seconds)
            os.kill(children_of(init)[0], signal.SIGTERM)
            assert server.result()["exit_code"] == 128 + signal.SIGTERM


def test_a_jail_is_used_once(each):
    with waiting(each) as server:
        server.out("touch here /tmp/left ~/left /dev/shm/left")
        assert server.out("ls -A; ls -A ~; ls -A /dev/shm; test ! -e /tmp/left") == ""


@pytest.mark.parametrize("mode", ["cow", "rw", "ro"])
def test_the_workspace_is_as_the_request_finds_it(each, mode):
    each.write("old", "1")
    with waiting(each, "--workspace-mode", mode) as server:
        server.standby()
        each.shell("echo new > new; rm old; echo KEY=1 > .env")
        assert server.out("ls; cat new; cat .env || echo masked") == "new\nnew\nmasked\n"
        server.standby()
        each.shell("cd ..; mv project gone; mkdir -m 750 project; echo other > project/other")
        assert server.out("ls; stat -c %a .") == "other\n750\n"


def test_the_system_is_as_the_request_finds_it(each):
    shown = each.home / "system"
    each.write(shown / "replaced", "1\n")
    each.base.chmod(0o755)
    with waiting(each, "--policy", each.policy(f"[jail]\nsystem = {shown}/replaced {shown}/new*")) as server:
        server.standby()
        each.shell(f"cd {shown}; echo 2 > next; mv next replaced")
        assert server.out(f"cat {shown}/*") == "2\n"
        server.standby()
        each.write(shown / "newer", "3\n")
        assert server.out(f"cat {shown}/*") == "3\n2\n"


def test_a_mount_that_came_meanwhile_is_seen(each):
    if os.geteuid() != 0:
        pytest.skip("only root can mount where the caller is an ordinary user")
    each.write("mounted/covered", "")
    with small_disk(each, each.outside, "1m") as holder, waiting(each, "--workspace-mode", "ro") as server:
        server.standby()
        each.write(each.home / "other/shown", "")
        bind = f"nsenter --target={holder} --mount mount --bind {each.home}/other {each.workspace}/mounted"
        assert os.system(bind) == 0
        assert server.out("ls mounted") == "shown\n"


def test_a_stricter_request_gets_a_stricter_jail(each):
    facts = "id -u; grep -c ' /tmp .*noexec' /proc/mounts; grep -c 127.0.0.1 /proc/net/fib_trie; touch x; echo $?"
    with waiting(each, "--profile", "low") as server:
        for request in {"profile": "high"}, {}, {"network": "none"}, {"profile": "medium"}, {}:
            alone = each.requests([{"code": facts} | request], "--audit-only", "--profile", "low").out
            assert server.out(facts, **request) == alone


def test_a_jail_that_was_killed_while_it_waited_is_replaced(each):
    with waiting(each) as server:
        init = server.standby()
        os.kill(init, signal.SIGKILL)
        assert select.select([os.pidfd_open(init)], [], [], PATIENCE)[0]
        server.process.stdin.write(b'{"code": "echo ran"}\n')
        server.process.stdin.flush()
        assert server.result()["stdout"] == "ran\n"


def test_a_folder_that_is_swapped_while_the_request_waits_for_its_sandbox(each):
    # Below /tmp, nothing is mounted ahead of a sandbox.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:
        os.chmod(top, 0o755)
        for name in "shown", "next":
            each.write(f"{top}/{name}/{name}", "")
        each.write(f"{top}/shown/.env", "KEY=1")
        with waiting(each, "--sandbox", "s", "--ro", f"{top}/shown") as server:
            server.out("true")
            server.standby()
            lock = os.open(each.state / "sandboxes/s", os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            init = server.send(f"ls -A {top}/shown")
            eventually(lambda: f"{top}/shown" in Path(f"/proc/{init}/mountinfo").read_text())
            os.rename(f"{top}/shown", f"{top}/gone")
            os.rename(f"{top}/next", f"{top}/shown")
            os.close(lock)
            assert server.result()["stdout"] == "next\n"
