"""A message that cannot be read is still answered by its id, or its sender would wait for ever."""
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_client import Client

FAULTS = {
    "a lone high surrogate": rb'"\ud83d"',
    "a lone low surrogate": rb'"a\ude00"',
    "a huge integer": b"9" * 30,
    "a huge real": b"1e999",
    "not a number": b"NaN",
    "a NUL in a key": rb'{"a\u0000": 1}',
    "a bare NUL": b'"a\0b"',
    "a bare tab": b'"a\tb"',
    "a bad escape": rb'"\x"',
    "a key twice": b'{"id": 1, "id": 2}',
    "invalid UTF-8": b'"\xff\xc3"',
    "a last comma": b"[1,]",
    "deep nesting": b"[" * 3000 + b"]" * 3000,
    "too many values": b"[" + b'{"id": 0},' * 200000 + b"0]",
}
ODD_IDS = [b"9" * 30, b"-1.50", b"0.12345678901234567", b"1e999", rb'"\ud83d"']


def in_both_orders(identifier, rest):
    return [b'{"id": %s, %s}' % (identifier, rest), b'{%s,"id":%s}' % (rest, identifier)]


def call(fault):
    return (
        b'"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "run_tests", "arguments": {"path": %s}}' % fault
    )


def ping(identifier):
    return b'{"jsonrpc": "2.0", "method": "ping", "id": %s}' % identifier


@pytest.mark.parametrize("fault", FAULTS)
def test_an_unreadable_call_is_answered_by_id(each, fault):
    with Client(each) as client:
        for identifier in 0, 'a"},\\\u2028':
            for line in in_both_orders(json.dumps(identifier, ensure_ascii=False).encode(), call(FAULTS[fault])):
                client.write(line)
                answer = client.read()
                assert (answer.get("id"), "error" in answer) == (identifier, True)
        assert client.run("echo on")["stdout"] == "on\n"


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_an_unreadable_request_is_answered_by_id(each, jobs):
    lines, expected = [], []
    for number, (name, fault) in enumerate(FAULTS.items()):
        for identifier in number, name:
            lines += in_both_orders(json.dumps(identifier).encode(), b'"code": "true", "meta": %s' % fault)
            expected += [(identifier, "error")] * 2
    run = each("--jsonl", "--ledger", "--jobs", jobs, input=b"\n".join(lines))
    assert sorted(((record["id"], record["status"]) for record in run.records), key=str) == sorted(expected, key=str)
    assert each("log", "verify").code == 0


def test_the_id_is_found_after_more_than_a_line_may_hold(jx):
    line = in_both_orders(b"7", call(b'"%s"' % (b"x" * 65 * 2**20)))[1]
    for arguments in ["mcp"], ["--jsonl"], ["--jsonl", "--jobs", "2"]:
        run = jx(*arguments, input=line + b"\n")
        assert [answer.get("id") for answer in run.records] == [7] and b"64 MiB" in run.raw_stdout


@pytest.mark.parametrize("identifier", ODD_IDS)
def test_an_odd_id_comes_back_as_it_was_spelled(jx, identifier):
    assert b'"id":%s,"error"' % identifier in jx("mcp", input=ping(identifier) + b"\n").raw_stdout
    result = jx("--jsonl", "--ledger", input=b'{"code": "true", "id": %s}' % identifier).result
    assert (result["id"], result["status"], "ledger" in result) == (identifier.decode().strip('"'), "error", True)


@pytest.mark.parametrize(
    "line, identifier",
    [
        (b'{"id": 1, "id": 2}', 1),
        (rb'{"\u0069d": 1, "x": NaN}', 1),
        (b'{"id": 1, "method": "pi', 1),
        (b'{"id": 12', None),
        (b'{"params": {"id": 1}, "x": NaN}', None),
        (rb'{"x": "id", "y": "\",\"id\":1,", "z": NaN}', None),
        (b'{"id": [1], "x": NaN}', None),
        (b'{"id": 01}', None),
        (b'{"id": "\xff"}', None),
        (b'{"id": 1, "result": NaN}', None),
    ],
)
def test_only_a_requests_own_whole_id_is_taken(jx, line, identifier):
    assert [answer.get("id") for answer in jx("mcp", input=line + b"\n").records] == [identifier]


def test_each_request_of_a_refused_batch_is_answered(jx):
    with Client(jx, version="2025-03-26") as client:
        for count, last in (2, b'{"x": NaN}'), (300, b"{}"):
            client.write(b"[%s]" % b",".join([*(ping(b"%d" % number) for number in range(count)), last]))
            assert [answer["id"] for answer in client.read() if answer["error"]] == list(range(count))


def test_an_unreadable_approval_is_a_no(jx):
    policy = jx.policy("[rule my.ask]\nprogram = date\naction = ask\nmessage = this tells the time")
    with Client(jx, "--policy", policy, capabilities={"elicitation": {}}) as client:
        number = client.begin("execute_os_command", command="date")
        question = client.until(lambda message: message.get("method") == "elicitation/create")
        yes = {"action": "accept", "content": {"approve": True, "note": "\ud83d"}}
        client.write({"jsonrpc": "2.0", "id": question["id"], "result": yes})
        assert client.end(number)["reason"]["kind"] == "approval"


def test_the_id_is_found_among_any_other_members(jx):
    words = st.sampled_from(["id", '"id":', "\\", "}", "]", ","]) | st.text(max_size=5)
    # Without the sizes, most of the time goes into values that are thrown away for having too many leaves.
    values = st.recursive(
        words | st.integers(), lambda inner: st.lists(inner, max_size=4) | st.dictionaries(words, inner, max_size=4)
    )
    members = st.dictionaries(words.filter(lambda word: word != "id"), values, max_size=3)
    with Client(jx) as client:

        @settings(max_examples=200)
        @given(members, words | st.integers(), members, st.booleans())
        def check(before, identifier, after, is_ascii):
            message = before | {"id": identifier, "unreadable": 10**30} | after
            client.write(json.dumps(message, ensure_ascii=is_ascii).encode())
            assert client.read().get("id") == identifier

        check()
