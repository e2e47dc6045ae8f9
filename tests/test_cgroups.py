"""Limits through cgroup v2. These change cgroups, and so run only in the guest of "make test-vm"."""
import os
import signal
from pathlib import Path

import pytest

from harness import eventually

ENTER = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"']
HOARD = "import socket, time\nkept = []\nfor _ in range(900):\n"
HOARD += "    a, b = socket.socketpair(); a.setblocking(False); kept += a, b\n    a.send(bytes(200000))\ntime.sleep(5)"


@pytest.fixture
def group(each):
    """A cgroup that is the caller's, with jailexec started in it."""
    if "JAILEXEC_TEST_CGROUPS" not in os.environ:
        pytest.skip("only the guest of 'make test-vm' has cgroups that may be changed")
    path = Path(os.environ["JAILEXEC_TEST_CGROUPS"]) / each.base.name
    path.mkdir()
    for name in ".", "cgroup.procs", "cgroup.subtree_control":
        os.chown(path / name, each.user or 0, each.user or 0)
    each.prefix = [*ENTER, path]
    if each.user:
        each.prefix += ["setpriv", f"--reuid={each.user}", f"--regid={each.user}", "--clear-groups"]
    else:
        os.setxattr(path, "user.delegate", b"1")
    return path


def runs_in(group):
    return list(group.glob("jailexec-run-*"))


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_the_kernel_stops_memory_that_sampling_cannot_see(each, group, isolation):
    run = each(
        "--isolation", isolation, "--memory", "64m", "--cpu", "2", "--audit-only", "--language", "python", "-c", HOARD
    )
    assert (run.ending, run.result["isolation"]["memory"], runs_in(group)) == (("killed", "memory", 137), "cgroup", [])


def test_the_limits_are_set_and_nothing_else_is_touched(each, group):
    def others():
        return {path: path.read_text() for path in group.parent.glob("*/*.max") if path.parent != group} | {
            "top": (group.parent / "cgroup.subtree_control").read_text()
        }

    before = others()
    process = each.paused("--cpu", "0.5", "--memory", "100m", "--processes", "3")
    (run,) = runs_in(group)
    limits = [(run / name).read_text().strip() for name in ("memory.max", "cpu.max", "pids.max")]
    assert limits == [str(100 << 20), "50000 100000", "280"] and len((run / "cgroup.procs").read_text().split()) == 2
    process.communicate(b"\n")
    assert (process.returncode, runs_in(group), others()) == (0, [], before)


def test_the_cpu_rate_holds(each, group):
    process = each.start("--raw", "--cpu", "0.2", "-c", "echo up; while :; do :; done")
    assert process.stdout.readline() == b"up\n"
    (run,) = runs_in(group)
    eventually(lambda: int(dict(map(str.split, (run / "cpu.stat").read_text().splitlines()))["nr_throttled"]) > 5)
    process.terminate()
    process.communicate()


def test_what_a_killed_jailexec_leaves_is_removed_by_the_next(each, group):
    process = each.paused()
    process.send_signal(signal.SIGKILL)
    process.communicate()
    eventually(lambda: not (runs_in(group)[0] / "cgroup.procs").read_text())
    each.prefix[3] = group / "jailexec-supervisor"
    results = each.requests([{"code": "true"}] * 3, "--jobs", "2").of_type("result")
    assert ({result["isolation"]["memory"] for result in results}, runs_in(group)) == ({"cgroup"}, [])


def test_a_cgroup_that_is_shared_or_not_delegated_is_left_alone(each, group):
    def memory(*flags):
        return each(*flags, "-c", "true").result["isolation"]["memory"]

    assert memory("--cgroup", "none") == "sampled"
    each.prefix[2] = 'echo $$ >"$0/cgroup.procs" && "$@"; true'
    assert memory() == "sampled" and not list(group.glob("jailexec-*"))
    each.prefix = []
    assert memory() == "sampled"
    if each.user:
        assert "must run below" in each("--cgroup", group, "-c", "true").message
    else:
        assert memory("--cgroup", group) == "cgroup"
    assert runs_in(group) == []


@pytest.mark.parametrize(
    "own, beside, memory",
    [("main", None, "cgroup"), ("job.scope", None, "sampled"), ("main", "init.scope", "sampled")],
)
def test_the_parent_is_used_only_if_nobody_else_manages_it(each, group, own, beside, memory):
    for name in filter(None, [own, beside]):
        (group / name).mkdir()
        os.chown(group / name, each.user or 0, each.user or 0)
    each.prefix[3] = group / own
    assert each("-c", "true").result["isolation"]["memory"] == memory
    assert ("memory" in (group / "cgroup.subtree_control").read_text()) == (memory == "cgroup")


def test_a_named_cgroup_that_is_none_is_refused(jx):
    run = jx("--cgroup", jx.outside, "-c", "true")
    assert run.code == 125 and "cgroup v2" in run.message and not list(jx.outside.iterdir())
