"""--jsonl."""
import json
import os
import signal

import pytest

from harness import eventually, processes_with, refusing_rules, unique_seconds


def send(process, request):
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()


def receive(process):
    return json.loads(process.stdout.readline())


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_each_request_is_answered_as_it_arrives(each, jobs):
    with each.start("--jsonl", "--jobs", jobs) as process:
        for number in range(3):
            each.write("state", str(number))
            send(process, {"id": str(number), "code": "cat state -; ls /tmp/left; touch /tmp/left", "stdin": "+in"})
            check, result = receive(process), receive(process)
            assert (check["type"], result["id"], result["stdout"]) == ("check", str(number), f"{number}+in")
        process.stdin.close()
        assert process.wait() == 0


def test_jobs_run_at_once_and_keep_records_whole(jx):
    with jx.start("--jsonl", "--jobs", "2", "--workspace-mode", "rw") as process:
        send(process, {"id": "a", "code": "touch a; until [ -e b ]; do sleep 0.01; done; seq 100000"})
        send(process, {"id": "b", "code": "touch b; until [ -e a ]; do sleep 0.01; done; seq 100000"})
        records = [json.loads(line) for line in process.communicate()[0].splitlines()]
    results = {record["id"]: record["stdout"] for record in records if record["type"] == "result"}
    assert results == dict.fromkeys("ab", "".join(f"{number}\n" for number in range(1, 100001)))


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_every_request_has_exactly_one_result(jx, jobs):
    run = jx.requests([{"id": number, "argv": ["echo", str(number)]} for number in range(40)], "--jobs", jobs)
    assert sorted((result["id"], result["stdout"]) for result in run.of_type("result")) == [
        (number, f"{number}\n") for number in range(40)
    ]
    assert run.code == 0


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_untidy_lines_are_read(jx, jobs):
    run = jx("--jsonl", "--jobs", jobs, input='\ufeff{"code":"echo a"}\r\n\r\n \t\n\n{"code":"echo a", "cpu":null}')
    assert [result["stdout"] for result in run.of_type("result")] == ["a\n", "a\n"]


@pytest.mark.parametrize(
    "line, cause",
    [
        (b"not json", "not JSON"),
        (b"[1]", "object"),
        (b'{"id":"x"}', "code or argv"),
        (b'{"code":"a","argv":["a"]}', "both"),
        (b'{"code":"a","timout":1}', "timout"),
        (b'{"code":"a","code":"b"}', "duplicate"),
        (b'{"code":1}', "string"),
        (b'{"argv":[]}', "argv"),
        (b'{"argv":["a\\u0000"]}', "NUL"),
        (b'{"code":"a\\u0000"}', "NUL"),
        (b'{"code":"\xff"}', "UTF-8"),
        (b'{"code":"a","timeout":-1}', "timeout"),
        (b'{"code":"a","profile":"x"}', "profile"),
        (b'{"code":"a","language":"c"}', "language"),
        (b'{"code":""}', "empty"),
        (b"[" * 100000, "not JSON"),
        pytest.param(b"x" * (65 * 2**20), "64 MiB", marks=pytest.mark.slow),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_an_error_and_the_stream_goes_on(jx, line, cause):
    run = jx("--jsonl", input=line + b'\n{"code":"echo next"}\n')
    error, _, result = run.records
    assert (error["status"], error["reason"]["kind"]) == ("error", "input")
    assert cause in error["reason"]["message"]
    assert (result["stdout"], run.code) == ("next\n", 0)


def test_id_and_meta_are_echoed_even_with_an_error(jx):
    meta = {"at": 1700000000.123456, "list": [None, "\u2028"]}
    run = jx.requests([{"id": "7", "meta": meta, "code": "echo"}, {"typo": 1, "id": "7", "meta": meta}], "--stream")
    assert {record["type"] for record in run.records} >= {"check", "output", "result"}
    assert all((record["id"], record["meta"]) == ("7", meta) for record in run.records)


@pytest.mark.parametrize(
    "fields",
    [
        {"timeout": 121},
        {"timeout": "3m"},
        {"memory": "1g"},
        {"cpu": 1},
        {"network": "public"},
        {"profile": "low"},
        {"profile": "build"},
        {"profile": "high", "memory": "200m"},
    ],
    ids=str,
)
@pytest.mark.parametrize("flags", [[], ["--audit-only"]])
def test_a_request_cannot_loosen(jx, fields, flags):
    run = jx.requests([{"code": "echo ran"} | fields], *flags)
    assert refusing_rules(run.check) == {"request.loosens"}
    assert (run.result["status"], run.result["stdout"]) == ("denied", "")


def test_a_request_tightens_field_by_field(jx):
    request = {"code": "true", "profile": "strict", "cpu": 0.1}
    (plan,) = jx.requests(
        [request], "--dry-run", "--profile", "low", "--timeout", "5", "--memory", "2g", "--workspace-mode", "rw"
    ).of_type("plan")
    assert plan["profile"] == "high"
    assert (plan["limits"]["timeout_s"], plan["limits"]["cpu"], plan["limits"]["processes"]) == (5, 0.1, 5)
    assert plan["isolation"]["network"] == "none"


def test_rules_follow_the_network_of_the_request(jx):
    code = "curl https://example.com"
    run = jx.requests([{"code": code, "network": "none"}, {"code": code}], "check", "--profile", "low")
    assert [record["verdict"] for record in run.records] == ["deny", "allow"]


def test_an_agent_id_is_only_a_claim_unless_the_operator_trusts_it(jx):
    policy = jx.policy("[agent admin]\nprofile = low\n")
    request = [{"code": "true", "agent_id": "admin", "justification": "why"}]
    claimed = jx.requests(request, "check", "--policy", policy).check
    trusted = jx.requests(request, "check", "--policy", policy, "--trust-request-ids").check
    assert (claimed["profile"], claimed["agent_id"], claimed["agent_trusted"]) == ("medium", "admin", False)
    assert (trusted["profile"], trusted["agent_trusted"], trusted["justification"]) == ("low", True, "why")


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_sigterm_gives_running_requests_their_result(jx, jobs):
    seconds = unique_seconds()
    with jx.start("--jsonl", "--jobs", jobs) as process:
        send(process, {"id": "a", "code": f"sleep {seconds}"})
        eventually(lambda: processes_with(seconds))
        process.terminate()
        assert process.wait() == 143
        assert [json.loads(line).get("reason", {}).get("kind") for line in process.stdout] == [None, "cancelled"]
    assert not processes_with(seconds)


def test_a_dead_worker_costs_one_request(jx):
    seconds = unique_seconds()
    with jx.start("--jsonl", "--jobs", "2") as process:
        send(process, {"id": "a", "code": f"sleep {seconds}"})
        assert receive(process)["type"] == "check"
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
            os.kill(int(children.read()), signal.SIGKILL)
        result = receive(process)
        assert (result["id"], result["status"]) == ("a", "error")
        send(process, {"code": "echo next"})
        assert json.loads(process.communicate()[0].splitlines()[-1])["stdout"] == "next\n"
