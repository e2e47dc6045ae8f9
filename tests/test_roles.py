"""The checker, the gate, init and the relay: what the kernel says of them, what they remember, and their deaths."""
import contextlib
import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import PATIENCE, Run, children_of, eventually, processes_with, unique_seconds, worker_of
from roles import NETWORK, USE_THE_RELAY, holds, is_alive, named_children, roles_of, status_of

BORROWED_ID = 1900000000
CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_SYS_PTRACE = 1 << 1, 1 << 3, 1 << 19
NAMESPACES = {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}


@pytest.fixture
def caller(both_modes, world):
    if os.geteuid() != 0:
        pytest.skip("only root can look into a process that is not dumpable")
    return world.admit(both_modes)


def find_roles(front):
    """init is a copy of the gate, and has its name."""
    (checker,), (gate,), (relay,) = (roles_of(front, f"jailexec-{name}") for name in ("check", "gate", "relay"))
    (init,) = named_children(gate.name, "jailexec-gate")
    return {"checker": checker, "gate": gate, "init": init, "relay": relay}


def rights_of(thread, front):
    status, fronts = status_of(thread), Path(f"/proc/{front.pid}")
    return {
        "ids": {int(number) for number in status["Uid"] + status["Gid"] + status["Groups"]},
        "capabilities": {int(status[name][0], 16) for name in ("CapPrm", "CapEff")},
        "inherited": {int(status[name][0], 16) for name in ("CapInh", "CapAmb")},
        "no new privileges": status["NoNewPrivs"] == ["1"],
        # A container's filter is the front's too.
        "filters": int(status["Seccomp_filters"][0]) - int(status_of(fronts)["Seccomp_filters"][0]),
        "namespaces": {
            kind for kind in NAMESPACES if os.readlink(thread / "ns" / kind) != os.readlink(fronts / "ns" / kind)
        },
    }


def rights(user, capabilities=0, filters=1, namespaces=()):
    return {
        "ids": {user},
        "capabilities": {capabilities},
        "inherited": {0},
        "no new privileges": True,
        "filters": filters,
        "namespaces": set(namespaces),
    }


def test_each_thread_of_each_role_has_given_up_its_rights(caller):
    nobody = caller.user or BORROWED_ID
    expected = {"checker": rights(nobody), "relay": rights(nobody)}
    if caller.has_namespaces:
        # The gate's capability holds in the jail's user namespace, and so not on the host.
        expected["gate"] = rights(nobody, CAP_SYS_PTRACE, namespaces={"user", "mnt", "pid", "ipc"})
        expected["init"] = rights(nobody, namespaces=NAMESPACES)
    else:
        # They need the payload's id to read and to kill it. A filter of init's would be the payload's as well.
        expected["gate"] = rights(caller.user or 0)
        expected["init"] = rights(caller.user or 0, filters=0)
    with caller.paused(*NETWORK, before=USE_THE_RELAY) as front:
        for name, role in find_roles(front).items():
            for thread in (role / "task").iterdir():
                # The meter starts threads that end at once.
                with contextlib.suppress(*[FileNotFoundError, ProcessLookupError] * (thread.name != role.name)):
                    assert rights_of(thread, front) == expected[name], name
        front.communicate()


def test_without_namespaces_root_keeps_what_it_needs_for_anothers_workspace(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    os.chown(jx.workspace, 4321, 4321)
    with jx.paused("--isolation", "landlock", "--workspace-mode", "rw") as front:
        (gate,) = roles_of(front, "jailexec-gate")
        (init,) = named_children(gate.name, "jailexec-gate")
        assert rights_of(gate, front) == rights(0, CAP_DAC_OVERRIDE | CAP_FOWNER)
        assert rights_of(init, front) == rights(0, CAP_DAC_OVERRIDE, filters=0)
        front.communicate()


def test_what_their_roots_show(caller):
    """Those that keep the host's root can open nothing there, as test_probed_roles.py shows."""
    private = caller.write(caller.home / "private", "mine")
    with caller.paused(*NETWORK, before=USE_THE_RELAY) as front:
        roles = find_roles(front)
        with_hosts_root = {name for name, role in roles.items() if Path(f"{role}/root{private}").exists()}
        assert with_hosts_root == ({"checker", "relay"} if caller.has_namespaces else set(roles))
        if caller.has_namespaces:
            (payload,) = children_of(roles["init"].name)
            assert os.path.samefile(roles["init"] / "root", f"/proc/{payload}/root")
            jailed = [roles["gate"], roles["init"], Path(f"/proc/{payload}")]
            numbers = {status_of(process)["NSpid"][len(status_of(jailed[0])["NSpid"]) - 1] for process in jailed}
            assert set(os.listdir(roles["gate"] / "root")) == {"self", "thread-self"} | numbers
        front.communicate()


def descriptors_of(process):
    """Where each one leads. The meter opens and closes files as it samples."""
    found = {}
    for fd in (process / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found[fd] = os.readlink(fd)
    return found


def test_they_hold_no_descriptor_of_the_callers(caller):
    arguments = "--raw", "--ledger", *NETWORK, "-c", f"{USE_THE_RELAY}; echo; read"
    private = caller.write(caller.home / "private", "mine")
    with open(private) as file, caller.start(*arguments, pass_fds=[file.fileno()]) as front:
        assert front.stdout.readline() == b"\n"
        callers = {os.readlink(f"/proc/self/fd/{end.fileno()}") for end in (front.stdin, front.stdout, front.stderr)}
        assert callers <= set(descriptors_of(Path(f"/proc/{front.pid}")).values())
        held = {name: descriptors_of(role) for name, role in find_roles(front).items()}
        assert [target[:7] for target in held["checker"].values()] == ["socket:"]
        for name, descriptors in held.items():
            assert not callers & set(descriptors.values()), name
            # The gate's files are the payload's root, its scratch space, and what /proc says of it.
            forbidden = str(caller.base) if name == "gate" else "/"
            assert not [target for target in descriptors.values() if target.startswith(forbidden)], name
        tops = [fd for fd, target in held["gate"].items() if target == "/"]
        assert tops and all(os.path.samefile(f"{fd}/..", "/") != caller.has_namespaces for fd in tops)
        front.communicate()


def test_only_the_front_and_the_relay_hold_a_credential(caller):
    caller.environment["TOKEN"] = value = uuid.uuid4().hex
    with caller.paused(*NETWORK, "--credential", "TOKEN=api.example.com", before=USE_THE_RELAY) as front:
        roles = find_roles(front)
        (payload,) = children_of(roles["init"].name)
        processes = roles | {"front": Path(f"/proc/{front.pid}"), "payload": Path(f"/proc/{payload}")}
        assert {name for name, process in processes.items() if holds(process, value)} == {"front", "relay"}
        front.communicate()


def test_they_hold_nothing_of_the_callers_environment(caller):
    canaries = {"PLAIN": uuid.uuid4().hex, "TOKEN": uuid.uuid4().hex}
    caller.environment |= canaries
    # The words that env passes on lie right before its environment, so the gate reads a page with both.
    with caller.paused(*NETWORK, "--secret", "TOKEN", before=f"{USE_THE_RELAY}; env /bin/true") as front:
        roles = find_roles(front)
        (payload,) = children_of(roles["init"].name)
        processes = roles | {"front": Path(f"/proc/{front.pid}"), "payload": Path(f"/proc/{payload}")}
        holders = {
            variable: {name for name, process in processes.items() if holds(process, canary)}
            for variable, canary in canaries.items()
        }
        assert holders == {"PLAIN": {"front"}, "TOKEN": {"front", "payload"}}
        front.communicate()


@pytest.mark.parametrize("name", ["gate", "init", "relay"])
def test_a_death_ends_the_run_closed(caller, name):
    seconds = unique_seconds()
    code = f"{USE_THE_RELAY}; setsid sleep {seconds} & echo; sleep {seconds}; touch late"
    with caller.start("--stream", *NETWORK, "--workspace-mode", "rw", "-c", code) as front:
        while json.loads(front.stdout.readline())["type"] != "output":
            continue
        roles = find_roles(front)
        os.kill(int(roles[name].name), signal.SIGKILL)
        output = front.communicate(timeout=PATIENCE)
    run = Run(subprocess.CompletedProcess([], front.returncode, *output))
    assert run.ending == ("error", "host", 125) and run.message.startswith("lost the ")
    assert not processes_with(seconds) and not any(map(is_alive, roles.values()))
    assert not (caller.workspace / "late").exists()


def test_a_jail_that_is_closed_as_it_starts_leaves_no_zombie(each):
    """A refusal comes while the gate is at work, and now and then before it has named its init."""
    with each.start("--jsonl", "--isolation", "landlock") as front:
        for _ in range(200):
            front.stdin.write(b'{"code": "sudo --version"}\n')
            front.stdin.flush()
            while json.loads(front.stdout.readline())["type"] != "result":
                continue
        eventually(lambda: len(children_of(worker_of(front))) == 2)
