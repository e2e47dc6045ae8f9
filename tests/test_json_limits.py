"""No JSON text takes much memory, whatever its shape, and none is kept afterwards."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import children_of, eventually
from mcp_client import Client

VALUES_MAX = 250000
MIB = 2**20
SHAPES = {
    "objects": lambda: b"[" + b"{}," * (3 * MIB) + b"{}]",
    "lists": lambda: b"[" + b"[]," * (3 * MIB) + b"[]]",
    "numbers": lambda: b"[" + b"0," * (5 * MIB) + b"0]",
    "strings": lambda: b"[" + b'"\\"",' * (2 * MIB) + b'""]',
    "keys": lambda: b"{" + b"".join(b'"%d":0,' % number for number in range(MIB)) + b'"":0}',
    "nesting": lambda: b"[" * (5 * MIB) + b"]" * (5 * MIB),
    "many nests": lambda: b"[" + (b"[" * 1000 + b"]" * 1000 + b",") * 5000 + b"0]",
}
EACH_SHAPE = pytest.mark.parametrize("shape", SHAPES)
IS_SANITIZED = "sanitized" in os.environ.get("JAILEXEC_BINARY", "")


def largest(process, figure):
    """That figure of /proc/PID/status, in MiB, for the largest of the process and its descendants."""
    try:
        found = re.search(rf"{figure}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    except OSError:
        found = None
    return max([int(found[1]) / 1024 if found else 0, *(largest(child, figure) for child in children_of(process))])


def assert_small(process, figure):
    """The sanitizers keep what is freed, so only the ordinary build is measured."""
    if not IS_SANITIZED:
        eventually(lambda: 0 < largest(process.pid, figure) < 12)


def ask(process, line):
    process.stdin.write(line + b"\n")
    process.stdin.flush()
    return next(record for record in map(json.loads, process.stdout) if record["type"] == "result")


def with_meta(meta):
    return b'{"code": "echo ran", "meta": %s}' % meta


@EACH_SHAPE
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_request_of_too_many_values_is_refused_unread(each, jobs, shape):
    with each.start("--jsonl", "--jobs", jobs) as process:
        reason = ask(process, with_meta(SHAPES[shape]()))["reason"]
        assert reason["kind"] == "input" and f"over {VALUES_MAX} JSON values" in reason["message"]
        assert_small(process, "VmHWM")
        assert ask(process, with_meta(b"1"))["stdout"] == "ran\n"


@EACH_SHAPE
def test_a_message_of_too_many_values_is_refused_unread(each, shape):
    with Client(each) as client:
        client.write(b'{"jsonrpc": "2.0", "id": "a", "method": "ping", "params": {"x": %s}}' % SHAPES[shape]())
        assert f"over {VALUES_MAX} JSON values" in client.read()["error"]["message"]
        assert_small(client.process, "VmHWM")
        assert client.run("echo ran")["stdout"] == "ran\n"


def with_little_memory(caller, *arguments, **more):
    limit = [] if IS_SANITIZED else ["prlimit", f"--as={200 * MIB}"]
    return caller.bare(*limit, caller.binary, *arguments, **more)


@EACH_SHAPE
def test_an_imported_line_of_too_many_values_is_refused_unread(jx, shape):
    done = with_little_memory(jx, "log", "import", input=b"\n" + with_meta(SHAPES[shape]()))
    assert done.returncode == 125 and b"stdin:2: the line has over 500000 JSON values" in done.stderr


@EACH_SHAPE
def test_a_hooks_input_of_too_many_values_is_refused_unread(jx, shape):
    call = b'{"tool_name": "Bash", "tool_input": {"command": "true", "x": %s}}' % SHAPES[shape]()
    done = with_little_memory(jx, "hook", "claude-code", input=call)
    assert b'"deny"' in done.stdout and b"over 250000 values" in done.stdout


def test_code_that_looks_like_json_is_not_built_as_json(jx):
    done = with_little_memory(jx, "check", "--language", "bash", input=b"[" + b"{}," * (2 * MIB) + b"{}]")
    assert json.loads(done.stdout)["type"] == "check"


def test_the_limits_are_exact_and_what_passes_can_be_imported(jx):
    # The request, its code and its meta are values too. Brackets and commas in a string are not.
    most = [{}] * (VALUES_MAX - 4) + ['\\",[{' * VALUES_MAX]
    run = jx.requests([{"code": "true", "meta": meta} for meta in (most, [*most, 0])], "--ledger", "--state", "other")
    assert [(result["status"], result.get("meta")) for result in run.of_type("result")] == [
        ("ok", most),
        ("error", None),
    ]
    assert jx("log", "import", input=run.raw_stdout).code == 0
    for depth, status in (2047, b"ok"), (2048, b"error"):
        assert b'"status":"%s"' % status in jx("--jsonl", input=with_meta(b"[" * depth + b"]" * depth)).raw_stdout


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers keep what is freed")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_memory_of_a_large_request_is_not_kept(each, jobs):
    with each.start("--jsonl", "--jobs", jobs) as process:
        ask(process, with_meta(b"1"))
        for meta, status in ([{}] * (VALUES_MAX - 3), "ok"), ("x" * 20 * MIB, "ok"), ("x" * 65 * MIB, "error"):
            assert ask(process, with_meta(json.dumps(meta).encode()))["status"] == status
            assert_small(process, "RssAnon")


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers keep what is freed")
def test_the_memory_of_a_large_message_is_not_kept(each):
    with Client(each) as client:
        for filling in [{}] * (VALUES_MAX - 10), "x" * 20 * MIB:
            assert client.request("ping", filling=filling)["result"] == {}
            assert_small(client.process, "RssAnon")
        assert client.run("true", justification="x" * 20 * MIB)["isError"]
        assert client.run("true")["status"] == "ok"
        assert_small(client.process, "RssAnon")
