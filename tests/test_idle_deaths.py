"""A helper process that dies while it waits is replaced, and the next request never knows."""
import contextlib
import json
import os
import signal
from pathlib import Path

import pytest

from harness import children_of, eventually, processes_with, refusing_rules, unique_seconds, worker_of
from mcp_client import Client
from roles import named_children

SIGNALS = pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])


def state_of(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


def checker_of(parent):
    """It alone has raised its stack limit to 64 MiB."""
    checkers = []

    def found():
        for child in children_of(parent):
            with contextlib.suppress(OSError):
                limits = Path(f"/proc/{child}/limits").read_text().partition("Max stack size")[2]
                checkers.extend([child] * (limits.split()[0] == str(64 * 2**20) and state_of(child) == "S"))
        return checkers

    eventually(found)
    return checkers[0]


def idle_worker_of(parent):
    eventually(lambda: len(children_of(parent)) == 1 and state_of(children_of(parent)[0]) == "S")
    (worker,) = children_of(parent)
    checker_of(worker)
    return worker


def kill(process, death=signal.SIGKILL):
    os.kill(process, death)
    eventually(lambda: state_of(process) == "Z")


@contextlib.contextmanager
def stopped(process, death=signal.SIGKILL):
    """It reads nothing meanwhile, and then gets the signal."""
    os.kill(process, signal.SIGSTOP)
    try:
        eventually(lambda: state_of(process) == "T")
        yield
    finally:
        os.kill(process, death)
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGCONT)


def send(process, code, **more):
    process.stdin.write(json.dumps({"code": code} | more).encode() + b"\n")
    process.stdin.flush()


def result_of(process):
    return next(record for record in map(json.loads, process.stdout) if record["type"] == "result")


def ask(process, code):
    send(process, code)
    return result_of(process)


def test_a_dead_checker_costs_neither_the_request_nor_trust(anywhere):
    undisturbed = anywhere.requests([{"code": "echo ran"}] * 2, "--agent-id", "bob").of_type("result")
    with anywhere.start("--jsonl", "--agent-id", "ann") as process:
        for expected in undisturbed:
            kill(checker_of(worker_of(process)))
            result = ask(process, "echo ran")
            assert (result["status"], result["stdout"], result["trust"]) == ("ok", "ran\n", expected["trust"])
        kill(checker_of(worker_of(process)))
        assert ask(process, "sudo --version")["reason"]["rule"] == "privilege.escalate"


def test_a_checker_that_dies_during_a_run_is_replaced_for_the_gate(anywhere):
    code = "echo up; read; /bin/echo ran || exit; read; $REPLY --version"
    anywhere.write("sudo", "#!/bin/sh\necho reached", 0o755)
    with anywhere.start("--raw", "--profile", "build", "-c", code) as process:
        assert process.stdout.readline() == b"up\n"
        kill(checker_of(process.pid))
        process.stdin.write(b"\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"ran\n"
        kill(checker_of(process.pid))
        out, err = process.communicate(b"./sudo\n")
    assert out == b"" and b"privilege" in err


@pytest.mark.skipif(
    "sanitized" in os.environ.get("JAILEXEC_BINARY", ""), reason="the sanitizers need the address space"
)
def test_code_that_kills_the_checker_is_still_refused(each):
    requests = [{"code": code, "language": "python"} for code in ("x = 1", "x = 1\n" * 2**20, "x = 1")]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = each.bare("prlimit", f"--as={150 * 2**20}", each.binary, "check", "--jsonl", input=lines)
    checks = [json.loads(line) for line in done.stdout.splitlines()]
    assert [refusing_rules(check) for check in checks] == [set(), {"syntax"}, set()]
    assert "crashed" in checks[1]["findings"][0]["message"]


@SIGNALS
def test_a_dead_mcp_worker_is_replaced(anywhere, death):
    with Client(anywhere) as client:
        kill(idle_worker_of(client.process.pid), death)
        assert client.run("echo ran")["stdout"] == "ran\n"


def test_the_dead_children_of_an_mcp_worker_are_replaced(anywhere):
    with Client(anywhere) as client:
        for child in children_of(idle_worker_of(client.process.pid)):
            # The helper that maps ids ends by itself.
            with contextlib.suppress(ProcessLookupError):
                kill(child)
        assert client.run("echo ran")["stdout"] == "ran\n"


def test_a_call_that_its_worker_never_read_runs_once_in_another(anywhere):
    with Client(anywhere) as client:
        with stopped(idle_worker_of(client.process.pid)):
            number = client.begin("execute_os_command", command="echo ran >> log; cat log")
            for _ in range(2):
                client.request("ping")
        assert client.end(number)["stdout"] == "ran\n"


def test_a_call_that_has_begun_is_not_run_again(each):
    seconds = unique_seconds()
    with Client(each, "--workspace-mode", "rw") as client:
        worker = idle_worker_of(client.process.pid)
        number = client.begin("execute_os_command", command=f"echo ran >> log; sleep {seconds}")
        eventually(lambda: processes_with(seconds))
        os.kill(worker, signal.SIGKILL)
        assert client.end(number)["isError"]
    assert (each.workspace / "log").read_text() == "ran\n"


@SIGNALS
def test_a_dead_worker_of_jobs_is_replaced(anywhere, death):
    with anywhere.start("--jsonl", "--jobs", "2") as process:
        ask(process, None)
        kill(idle_worker_of(process.pid), death)
        assert ask(process, "echo ran")["stdout"] == "ran\n"


@SIGNALS
def test_a_request_that_its_worker_never_read_goes_to_another(anywhere, death):
    with anywhere.start("--jsonl", "--jobs", "2") as process:
        # This request needs no checker, so the worker has one only once it is idle.
        ask(process, None)
        with stopped(idle_worker_of(process.pid), death):
            # The first goes to the stopped worker, as the answer to the second shows.
            send(process, "echo first")
            assert ask(process, "echo second")["stdout"] == "second\n"
        assert result_of(process)["stdout"] == "first\n"


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_a_dead_standby_jail_is_replaced(each, isolation):
    with each.start("--jsonl", "--isolation", isolation) as process:
        checker = checker_of(worker_of(process))
        init = children_of(worker_of(process))[0]
        assert init != checker
        kill(init)
        result = ask(process, "echo ran")
        assert (result["stdout"], result["isolation"]["mode"]) == ("ran\n", isolation)


@pytest.mark.parametrize("options", [[], ["--sandbox", "s"], ["--isolation", "landlock"]], ids=str)
def test_a_standby_jail_that_dies_as_it_is_taken_is_replaced(each, options):
    with each.start("--jsonl", *options) as process:
        checker_of(worker_of(process))
        eventually(lambda: named_children(worker_of(process), "jailexec-gate"))
        (gate,) = named_children(worker_of(process), "jailexec-gate")
        # The front waits for init to be ready. Without namespaces there is no init before the request.
        eventually(lambda: "landlock" in options or children_of(gate.name))
        with stopped(int(gate.name) if "landlock" in options else children_of(gate.name)[0]):
            send(process, "echo ran >> log; cat log")
            assert json.loads(process.stdout.readline())["type"] == "check"
        assert result_of(process)["stdout"] == "ran\n"
