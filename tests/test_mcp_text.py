"""The text of an MCP result fits a model's context, and the structured content stays whole."""
import json

import pytest
from mcp_client import Client


@pytest.fixture
def call(jx):
    with Client(jx) as client:

        def call(tool="execute_os_command", **arguments):
            result = client.response(client.begin(tool, **arguments))["result"]
            assert sum(len(block["text"].encode()) for block in result["content"]) <= 16 * 1024
            return json.loads(result["content"][-1]["text"]), result["structuredContent"]

        yield call


def test_a_short_result_is_repeated_whole(call):
    text, structured = call(command="seq 1000; touch a b")
    assert text == structured and "cut" not in text


@pytest.mark.parametrize("last", [100000, 300000])
def test_long_output_keeps_its_start_and_its_end(call, last):
    whole = "".join(f"{number}\n" for number in range(1, last + 1))
    text, structured = call(command=f"seq {last}; echo problem >&2")
    head, _, rest = text["stdout"].partition("[... ")
    count, _, tail = rest.partition(" bytes cut ...]\n")
    assert whole.startswith(head) and whole.endswith("\n" + tail) and min(len(head), len(tail)) > 4000
    assert len(head) + int(count) + len(tail) == len(whole)
    assert text["stderr"] == "problem\n" and text["truncated"] and "stdout" in text["cut"]
    assert len(structured["stdout"]) == min(len(whole), 1 << 20)


def test_output_that_json_spells_at_length_fits_too(call):
    text, _ = call(command="head -c 50000 /dev/zero; printf 'é%.0s' {1..20000} >&2")
    assert text["stdout"].count("\0") > 500
    assert text["stderr"].count("é") > 1000 and "\ufffd" not in text["stderr"]


@pytest.mark.parametrize("packages", [12, 120])
def test_many_files_are_counted_by_folder(jx, call, packages):
    jx.write("src/old.py", "")
    make = f"mkdir -p env/lib/{{1..{packages}}}; touch env/lib/{{1..{packages}}}/{{0..9}} {{1..11}}.log src/new.py"
    text, structured = call(command=make + "; rm src/old.py")
    counts = [
        {"path": "./*", "created": 11},
        {"path": "env/lib/", "created": packages * 10},
        {"path": "src/new.py", "created": 1},
        {"path": "src/old.py", "deleted": 1},
    ]
    assert text["files_by_folder"] == counts and "files" not in text and "by folder" in text["cut"]
    assert len(structured["files"]) == min(packages * 10 + 13, 1000)
    status, _ = call("get_sandbox_status", session_id=structured["session_id"])
    assert status.get("files_by_folder") == counts[:3], status


def test_many_findings_are_cut(call):
    text, structured = call(command="".join(f"sudo {'x' * 150} {number}\n" for number in range(100)))
    assert len(structured["findings"]) == 100
    assert f"findings has the first {len(text['findings'])} of 100" in text["cut"]
