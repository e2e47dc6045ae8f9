"""jailexec.ray on a real cluster of two nodes. Run it with "make test-ray", which gives it a network of its own."""
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest

from conftest import make_caller
from harness import ORDINARY_ID, PATIENCE, REPOSITORY, eventually, processes_with, unique_seconds
from packages import BUILD, newest
from python_client import examples, pip_install
from sessions import descendants, is_gone

RAY = REPOSITORY / "build/ray"
ADDRESS = "127.0.0.1:6379"
# A batch's results, as the driver prints them.
REPORT = """
print(json.dumps({"attempts": batch.attempts, "retried": batch.retried, "records": [r.record for r in batch.results]}))
"""


class Node:
    """A Ray node with a state folder of its own. It offers a resource that has its name."""

    def __init__(self, cluster, name, *options):
        self.state = cluster.caller.outside / name
        resources = ["--num-cpus=1", f"--memory={1 << 30}", f"--object-store-memory={100 << 20}"]
        words = ["start", "--block", "--node-ip-address=127.0.0.1", f'--resources={{"{name}": 100}}', *resources]
        environment = {"JAILEXEC_STATE": str(self.state)}
        self.process = cluster.start("-m", "ray.scripts.scripts", *words, *options, env=environment)
        assert any(b"Ray runtime started" in line for line in self.process.stdout), self.process.communicate()

    def kill(self):
        """As a power cut that also takes the disk. Stopping them first leaves none a last word."""
        if self.process.returncode is None:
            processes = [self.process.pid, *descendants(self.process.pid)]
            for number in signal.SIGSTOP, signal.SIGKILL:
                for process in processes:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process, number)
            self.process.wait()
            eventually(lambda: all(map(is_gone, processes)))
            shutil.rmtree(self.state, ignore_errors=True)

    def count_results(self, caller):
        return len(caller("log", "--state", self.state, "--type", "result").records)


class Cluster:
    def __init__(self, caller, folder):
        self.caller = caller
        libraries = caller.outside / "libraries"
        wheel = newest(REPOSITORY / BUILD, "*.whl")
        pip_install(caller, caller.write(caller.outside / wheel.name, wheel.read_bytes()), f"--target={libraries}")
        caller.environment |= {
            "PATH": "/usr/bin:/bin",
            "PYTHONPATH": str(libraries),
            "PYTHONUNBUFFERED": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ADDRESS": ADDRESS,
            "RAY_TMPDIR": folder,
        }

    def start(self, *arguments, **more):
        return subprocess.Popen([RAY / "bin/python", *arguments], **self.caller.options(stdin=subprocess.PIPE, **more))

    def drive(self, code, state):
        opening = "import json, sys, ray, jailexec, jailexec.ray\nray.init(log_to_driver=False)\n"
        return self.start("-c", opening + textwrap.dedent(code), env={"JAILEXEC_STATE": str(state)})


@pytest.fixture(scope="module")
def cluster(programs):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run: make test-ray"
    can_be_ordinary = os.geteuid() == 0 and all(folder.stat().st_mode & 1 for folder in RAY.parents)
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        for caller in make_caller(programs, ORDINARY_ID if can_be_ordinary else None):
            made = Cluster(caller, folder)
            quiet = "--include-dashboard=false", "--disable-usage-stats"
            made.head = Node(made, "head", "--head", "--port=6379", *quiet)
            yield made
            made.head.kill()


@pytest.fixture
def second(cluster):
    node = Node(cluster, "second", f"--address={ADDRESS}")
    yield node
    node.kill()


@pytest.fixture
def merged(cluster, request):
    return cluster.caller.outside / f"merged-{request.node.name}"


def output_of(driver, sent=b""):
    stdout, stderr = driver.communicate(sent, timeout=5 * PATIENCE)
    assert driver.returncode == 0, stderr.decode()
    return stdout.decode().splitlines()[-1] if stdout else ""


def verified_results(cluster, state):
    assert cluster.caller("log", "verify", "--state", state).records[0]["status"] == "ok"
    return cluster.caller("log", "--state", state).of_type("result")


def read_programs():
    if os.environ.get("PROGRAMS"):
        lines = Path(os.environ["PROGRAMS"]).read_text(encoding="utf-8-sig").splitlines()
        requests = [json.loads(line) for line in lines if line.strip()]
        return [{key: request[key] for key in ("id", "code", "language")} for request in requests]
    code = "import time; time.sleep(0.3); assert sum(range({0})) == {0} * ({0} - 1) // 2"
    return [{"id": f"sum-{n}", "code": code.format(n), "language": "python"} for n in range(48)]


def test_each_request_gets_one_result_though_a_node_dies_with_its_ledger(cluster, second, merged):
    requests = read_programs()
    cluster.caller.write("programs.json", json.dumps(requests))
    code = "batch = jailexec.ray.run_batch(json.load(open('programs.json')), workspace_mode='none')"
    driver = cluster.drive(code + REPORT, merged)

    def is_midway():
        assert driver.poll() is None, driver.communicate()
        return second.count_results(cluster.caller) >= max(1, len(requests) // 8)

    eventually(is_midway, PATIENCE)
    second.kill()
    batch = json.loads(output_of(driver))
    records = batch["records"]
    assert [record["id"] for record in records] == [request["id"] for request in requests]
    stored = verified_results(cluster, merged)
    assert sorted(map(json.dumps, stored)) == sorted(map(json.dumps, records))
    chains = [record["ledger"]["chain"] for record in records]
    statuses = [record["status"] for record in records]
    print(
        f"\n{len(requests)} requests, {len(records)} results, {len(stored)} in the merged ledger; "
        f"{batch['retried']} retried; statuses {({each: statuses.count(each) for each in sorted(set(statuses))})}; "
        f"results by node {sorted(map(chains.count, set(chains)))}"
    )
    assert len(set(chains)) == 2 and batch["retried"] > 0
    assert os.environ.get("PROGRAMS") or set(statuses) == {"ok"}


def test_without_retries_a_lost_request_is_reported(cluster, second, merged):
    seconds = unique_seconds()
    requests = [{"id": "slow", "code": f"sleep {seconds}", "meta": 7}]
    code = f"batch = jailexec.ray.run_batch({requests}, retries=0, ray_options={{'resources': {{'second': 1}}}})"
    driver = cluster.drive(code + REPORT, merged)
    eventually(lambda: processes_with(seconds), PATIENCE)
    second.kill()
    batch = json.loads(output_of(driver))
    (record,) = batch["records"]
    assert (record["id"], record["meta"], record["status"], batch["attempts"]) == ("slow", 7, "lost", [1])
    assert "may have run" in record["reason"]["message"]


def test_a_lost_session_says_so_and_its_records_are_kept(cluster, second, merged):
    seconds = unique_seconds()
    code = f"""
        with jailexec.ray.Session(ray_options={{"resources": {{"second": 1}}}}) as session:
            session.run("echo before")
            for code in "sleep {seconds}", "true":
                try:
                    sys.exit(session.run(code))
                except jailexec.ray.SessionLost:
                    pass
    """
    driver = cluster.drive(code, merged)
    eventually(lambda: processes_with(seconds), PATIENCE)
    second.kill()
    output_of(driver)
    assert [record["stdout"] for record in verified_results(cluster, merged)] == ["before\n"]


def test_a_session_holds_its_resources_and_leaves_nothing(cluster, merged):
    seconds = unique_seconds()
    code = f"""
        import time
        with jailexec.ray.Session(memory="100m", cpu=0.75) as session:
            job = session.run("echo a; sleep {seconds}", background=True).job
            while (ray.available_resources().get("CPU"), ray.available_resources()["memory"]) != (0.25, 924 << 20):
                time.sleep(0.1)
            assert [each.job for each in session.jobs()] == [job]
            try:
                sys.exit(session.read_file("absent"))
            except FileNotFoundError:
                pass
    """
    output_of(cluster.drive(code, merged))
    assert len(verified_results(cluster, merged)) == 2
    assert len(cluster.caller("log", "--state", merged).of_type("job")) == 1
    assert processes_with(seconds) == cluster.caller("session", "list", "--state", cluster.head.state).records == []


def test_bad_options_raise_and_bad_requests_get_results(cluster, merged):
    code = """
        for start in lambda **options: jailexec.ray.run_batch(["true"], **options), jailexec.ray.Session:
            try:
                sys.exit(start(profile="nope"))
            except jailexec.Error as error:
                assert str(error).startswith("there is no profile"), error
        assert jailexec.ray.resources(cpu=1.5)["num_cpus"] == 2 and jailexec.ray.run_batch([]).results == []
        requests = ["sudo ls", "exit 3", {"code": "true", "colour": 1}, {"id": 7, "argv": ["cat"], "stdin": b"\\xff"}]
        batch = jailexec.ray.run_batch(requests)
    """
    batch = json.loads(output_of(cluster.drive(textwrap.dedent(code) + REPORT, merged)))
    assert [record["status"] for record in batch["records"]] == ["denied", "failed", "error", "ok"]
    assert batch["attempts"] == [1] * 4 and batch["records"][3]["stdout_base64"] == "/w=="
    assert len(verified_results(cluster, merged)) == 4


def test_the_driver_may_share_a_nodes_ledger(cluster):
    output_of(cluster.drive("jailexec.ray.run_batch([{'id': 'shared', 'code': 'true'}])", cluster.head.state))
    assert [record["id"] for record in verified_results(cluster, cluster.head.state)].count("shared") == 1


def test_a_broken_ledger_is_an_exception_that_has_the_results(cluster):
    caller = cluster.caller
    caller("--ledger", "-c", "echo one")
    caller.sql("DELETE FROM records WHERE seq = 1")
    caller.own()
    code = f"""
        try:
            jailexec.ray.run_batch(["echo two"], merge_into="{caller.state}")
        except jailexec.ray.LedgerError as error:
            print(error.batch.results[0].stdout.strip(), error)
    """
    assert output_of(cluster.drive(code, "/nowhere")).startswith("two the merged ledger does not verify")


@pytest.mark.parametrize("number", range(len(examples("jailexec-ray.7.scd"))))
def test_the_manuals_examples(cluster, number):
    code = examples("jailexec-ray.7.scd")[number]
    output_of(cluster.start("-c", code, env={"JAILEXEC_STATE": str(cluster.caller.outside / "examples")}))
