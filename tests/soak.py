"""make soak: mixed runs, many at a time, some of them sabotaged, as root and as an ordinary user.

SOAK_RUNS is their number for each caller. Every payload is harmless and bounded.
"""
import collections
import contextlib
import ctypes
import itertools
import json
import os
import random
import signal
import socketserver
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import PATIENCE, children_of, eventually, processes_with, small_disk, unique_seconds, worker_of
from roles import status_of

RUNS = int(os.environ.get("SOAK_RUNS", 5000))
AT_ONCE = 50
PR_SET_CHILD_SUBREAPER = 36

# The code, its own options, and the status that it must end with.
PAYLOADS = [
    ("true", [], "ok"),
    ("seq 20000 | sort -r | tail -n 3", [], "ok"),
    ("mkdir -p a/b; echo x > a/b/c; echo y > $TMPDIR/f; mv a d$RANDOM$RANDOM", [], "ok"),
    ("sleep 900 & setsid sleep 900 & echo left", [], "ok"),
    ("python3 -c 'print(6 * 7)'", [], "ok"),
    ("exit 3", [], "failed"),
    ("sudo id", [], "denied"),
    ("sleep 900", ["--timeout", "0.3", "--cpu", "4"], "timeout"),
    ("head -c 60M /dev/zero | tail; sleep 60", ["--memory", "16m"], "killed"),
    ("head -c 3M /dev/zero > $TMPDIR/f$SRANDOM; sleep 60", ["--disk", "1m"], "killed"),
]
PLAIN_PAYLOADS = [payload for payload in PAYLOADS if not payload[1]]
SETTINGS = [[], [], ["--isolation", "landlock"], ["--profile", "task"], ["--ledger"], ["--stream"]]
FAULTS = ["none"] * 14 + ["kill a role"] * 5 + ["kill"] * 2
FAULTS += ["kill a child", "closed", "unread", "descriptors", "disk"]


def kill_if_child(parent, child):
    """The id may have passed to a stranger meanwhile."""
    with contextlib.suppress(OSError), os.fdopen(os.pidfd_open(child)) as handle:
        if child in children_of(parent):
            signal.pidfd_send_signal(handle.fileno(), signal.SIGKILL)


def kill_a_child(parent, chance):
    with contextlib.suppress(IndexError):
        kill_if_child(parent, chance.choice(children_of(parent)))


def roles_below(parent, parents_name=""):
    """Each one's name, its parent and its id. A worker has roles of its own, and init is named like the gate."""
    for child in children_of(parent):
        with contextlib.suppress(OSError):
            name = status_of(Path(f"/proc/{child}"))["Name"][0]
            if name.startswith("jailexec-"):
                yield "init" if name == parents_name else name.removeprefix("jailexec-"), parent, child
            # Until its exec, the payload has init's name.
            if name.startswith("jailexec") and not name == parents_name == "jailexec-gate":
                yield from roles_below(child, name)


def kill_a_role(process, chance):
    """Gives its name. Most live only briefly, so this waits for the chosen kind, and after a while takes any."""
    wanted = chance.choice(["check", "gate", "init", "relay", "files", "clean"])
    deadline = time.monotonic() + chance.expovariate(1)
    while process.poll() is None:
        if roles := [role for role in roles_below(process.pid) if role[0] == wanted or time.monotonic() > deadline]:
            name, parent, role = chance.choice(roles)
            kill_if_child(parent, role)
            return name
        if time.monotonic() > deadline + 1:
            break
        time.sleep(0.01)
    return "none"


def is_uncheckable(result):
    """A checker may have died of the code, so its death is a refusal."""
    return result["status"] == "denied" and "crashed" in result["reason"]["message"]


class Soak:
    def __init__(self, caller, small, port):
        self.caller = caller
        self.scratch = caller.outside / "scratch"
        self.scratch.mkdir()
        self.small = small
        self.policy = caller.policy(f"[jail]\nscratch-folder = {self.scratch}\n")
        self.cramped = caller.policy(f"[jail]\nscratch-folder = {small}\n")
        fetch = f"curl --silent --fail 127.0.0.1:{port} && sleep 0.5"
        online = fetch, ["--network", "allowlist", "--allow-host", f"127.0.0.1:{port}"], "ok"
        self.payloads = [*PAYLOADS, online, online]
        self.counts = collections.Counter()
        self.killed = collections.Counter()
        self.own_failures = []
        self.lock = threading.Lock()

    def start(self, *options, prefix=(), **more):
        argv = [*self.caller.prefix, *prefix, self.caller.binary, "--policy", self.policy, *options]
        return subprocess.Popen(argv, **self.caller.options(**{"stdin": subprocess.PIPE} | more))

    def never_read(self):
        seconds = unique_seconds()
        process = self.start("--stream", "--timeout", "1", "--cpu", "4", "-c", f"yes & sleep {seconds}")
        process.stdout.readline()
        time.sleep(1)
        eventually(lambda: not processes_with(seconds), PATIENCE)
        result = json.loads(process.communicate(timeout=PATIENCE)[0].splitlines()[-1])
        assert result["status"] == "timeout", result

    def begin(self, number, fault, chance):
        """The process, what it is to read, and the status that each request must have."""
        options = chance.choice([*SETTINGS, ["--sandbox", f"s{chance.randrange(20)}"]])
        if fault == "disk":
            options = [*options, "--policy", self.cramped, "--state", self.small / "state"]
        prefix = ["prlimit", f"--nofile={chance.randrange(4, 32)}"] if fault == "descriptors" else []
        if number % 10:
            code, own, status = chance.choice(self.payloads)
            return self.start(*options, *own, "-c", code, prefix=prefix), b"", [status]
        batch = chance.choices(PLAIN_PAYLOADS, k=3)
        lines = "".join(json.dumps({"id": index, "code": code}) + "\n" for index, (code, _, _) in enumerate(batch))
        process = self.start(*options, "--jsonl", "--jobs", chance.choice("12"), prefix=prefix)
        return process, lines.encode(), [status for _, _, status in batch]

    def kill_role(self, process, lines, chance):
        with contextlib.suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), lines)
        time.sleep(chance.expovariate(chance.choice([10, 1000])))
        name = kill_a_role(process, chance)
        with self.lock:
            self.killed[name] += 1

    def run(self, number):
        chance = random.Random(number)
        fault = chance.choice(FAULTS)
        if fault == "unread":
            self.never_read()
            return self.count(fault, 1)
        process, lines, expected = self.begin(number, fault, chance)
        if fault == "closed":
            process.stdout.close()
        if fault == "kill a role":
            self.kill_role(process, lines, chance)
            lines = b""
        elif fault.startswith("kill"):
            with contextlib.suppress(BrokenPipeError):
                os.write(process.stdin.fileno(), lines)
            lines = b""
            time.sleep(chance.expovariate(4))
            process.kill() if fault == "kill" else kill_a_child(process.pid, chance)
        output, errors = process.communicate(lines, timeout=PATIENCE)
        if fault != "closed":
            self.judge(number, fault, process, output, errors, expected)
        assert fault == "kill" or process.returncode >= 0, (number, fault, process, errors)
        return self.count(fault, len(expected))

    def judge(self, number, fault, process, output, errors, expected):
        story = number, fault, process.args, process.returncode, output[-1500:], errors
        records = [json.loads(line) for line in output.splitlines(keepends=True) if line.endswith(b"\n")]
        results = sorted((record for record in records if record["type"] == "result"), key=lambda record: record["id"])
        assert len({result["id"] for result in results}) == len(results), story
        # Without the descriptors to start with, jailexec reads no request, and says so once.
        has_not_started = fault == "descriptors" and process.returncode == 125 and len(records) == len(results) == 1
        assert len(results) == len(expected) or has_not_started or process.returncode == -signal.SIGKILL, story
        if fault == "none" and [result["status"] for result in results] != expected:
            self.own_failures.append(story)
        for result, status in zip(results, expected * (fault == "kill a role")):
            ending = result["status"], result.get("reason", {}).get("kind")
            assert ending[0] == status or ending == ("error", "host") or is_uncheckable(result), story

    def count(self, fault, requests):
        with self.lock:
            self.counts[fault] += requests


@pytest.fixture
def adopting():
    """What a run leaves behind becomes a child of this process."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


class Greeter(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            while self.rfile.readline().strip():
                continue
            self.wfile.write(b"HTTP/1.0 204 No Content\r\n\r\n")


@pytest.fixture
def port():
    """Of a server on loopback, for the runs that are to have a relay."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Greeter) as server:
        server.socket.listen(AT_ONCE)
        threading.Thread(target=server.serve_forever).start()
        yield server.server_address[1]
        server.shutdown()


def living_children():
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            continue
    return children_of(os.getpid())


def test_soak(each, adopting, port):
    small = each.outside / "small"
    with small_disk(each, small, "300k") as holder:
        mounts = Path(f"/proc/{holder}/mountinfo").read_text()
        temporary = set(Path("/tmp").iterdir())
        soak = Soak(each, small, port)
        each.own()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(soak.run, range(RUNS)))
        print(f"\nrequests by fault: {dict(soak.counts)}; own failures: {len(soak.own_failures)}")
        print(f"roles killed: {dict(soak.killed)}")
        eventually(lambda: living_children() == [holder])
        assert Path(f"/proc/{holder}/mountinfo").read_text() == mounts
        assert len(soak.own_failures) < soak.counts["none"] / 10000, soak.own_failures[:5]

        # A scratch folder whose cleaner was killed too goes with the next run, a baseline with the next of its mode.
        for policy, isolation in itertools.product([soak.policy, soak.cramped], ["namespaces", "landlock"]):
            each("--policy", policy, "--profile", "build", "--isolation", isolation, "-c", "true")
        assert each.shell(f"find {soak.scratch}/jailexec-* {small}/jailexec-* -mindepth 1") == ""
        assert {path.name for path in each.workspace.iterdir()} == set()
        new = set(Path("/tmp").iterdir()) - temporary - set(Path("/tmp").glob("jailexec-test-*"))
        assert not [path for path in new if path.exists() and path.stat().st_uid == each.user]
        assert each("log", "verify").code == 0
        for sandbox in each.state.glob("sandboxes/*"):
            assert each("sandbox", "drop", sandbox.name).code == 0


@pytest.mark.parametrize("options", [[], ["--ledger", "--sandbox", "s"], ["--isolation", "landlock"]], ids=str)
def test_a_waiting_process_keeps_no_descriptor_or_child(each, options):
    with each.start("--jsonl", *options) as process:

        def held_after(count):
            for code, _, _ in PLAIN_PAYLOADS * count:
                process.stdin.write(json.dumps({"code": code}).encode() + b"\n")
                process.stdin.flush()
                while json.loads(process.stdout.readline())["type"] != "result":
                    continue
            time.sleep(0.5)
            fronts = process.pid, worker_of(process)
            return [(len(os.listdir(f"/proc/{id}/fd")), len(children_of(id))) for id in fronts]

        assert held_after(1) == held_after(30)
