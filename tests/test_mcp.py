"""The MCP server: both protocols, approval, the shared sandbox, and what is left when the client goes."""
import json
import signal

import pytest

from harness import eventually, node_script, processes_with, unique_seconds
from mcp_client import MODERN, PREFIX, Client, official_client

ASKING = "[rule my.ask]\nprogram = date\naction = ask\nmessage = this tells the time"
FORMS = {"elicitation": {}}
YES = {"action": "accept", "content": {"approve": True}}
TOOLS = "execute_os_command execute_code run_tests check_code get_sandbox_status download_files cleanup_sandbox".split()
TOOLS += "start_session stop_session write_stdin stop_job read_file write_file".split()
BOTH = pytest.mark.parametrize("version", ["2025-11-25", MODERN])


def wait_for(path):
    return f"until [ -e {path} ]; do sleep 0.01; done"


@pytest.mark.parametrize("era", ["old", "new"])
def test_the_official_clients_use_every_tool(each, era):
    each.write("test_sum.py", "def test_sum(): assert 1 + 1 == 2")
    policy = each.policy(ASKING + "\n[task shell]\nargv = bash")
    seen = official_client(each, era, "tools", "--tasks", "--policy", policy)
    assert (set(seen["tools"]), seen["errors"]) == ({*TOOLS, "execute_task"}, [])
    assert [seen["command"][key] for key in ("stdout", "stderr", "exit_code", "risk_score")] == ["hi\n", "", 0, 0.1]
    assert seen["code"]["stdout"] == "hi\n\n" and "1 passed" in seen["tests"]["stdout"]
    assert (seen["check"]["verdict"], seen["check"]["isError"], seen["refused"]["isError"]) == ("deny", False, True)
    assert (seen["approved"]["stdout"], seen["declined"]["reason"]["kind"]) == ("approved\n", "approval")
    assert "this tells the time" in seen["questions"][0] and "date +approved" in seen["questions"][0]
    assert (seen["cancelled"], seen["sleepsOn"]) == ("cancelled", False) and seen["progress"][0] < seen["progress"][1]
    assert (seen["task"]["status"], seen["task"]["files_created"]) == ("completed", ["out.txt"])
    assert seen["status"] == seen["task"] and seen["cleanup"]["removed"]
    assert seen["download"]["files"] == [{"path": "out.txt", "content": "dGV4dA==", "size": 4}]


@pytest.mark.parametrize("asked", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"])
def test_each_handshake_version_is_served(jx, asked):
    with Client(jx, version=asked) as client:
        assert client.hello["protocolVersion"] == (asked if asked > "2024" else "2025-11-25")
        assert [tool["name"] for tool in client.request("tools/list")["result"]["tools"]] == TOOLS
        assert json.loads(client.run("echo hi")["text"])["stdout"] == "hi\n"
        assert client.request("tools/call", name="execute_task")["error"]["code"] == -32602


def test_a_modern_request_stands_alone(jx):
    with Client(jx, version=MODERN) as client:
        found = client.request("server/discover")["result"]
        assert (found["supportedVersions"][0], found["resultType"], found["cacheScope"]) == (
            MODERN,
            "complete",
            "private",
        )
        assert found["_meta"][PREFIX + "serverInfo"]["name"] == "jailexec"
        error = client.request("tools/list", _meta={PREFIX + "protocolVersion": "2999-01-01"})["error"]
        assert (error["code"], error["data"]["supported"]) == (-32022, found["supportedVersions"])
        for missing in "protocolVersion", "clientCapabilities":
            assert client.request("tools/list", _meta={PREFIX + missing: None})["error"]["code"] == -32602


def test_bad_messages_get_errors_and_the_server_goes_on(each):
    with Client(each) as client:
        for message, code in [
            (b"{", -32700),
            (b'"\xff"', -32700),
            (b"[" * 100000, -32700),
            (b'{"jsonrpc": "2.0", "id": 1, "id": 2, "method": "ping"}', -32700),
            (b"7", -32600),
            (b"[]", -32600),
            ({"id": "a", "method": "ping"}, -32600),
            ({"jsonrpc": "2.0", "id": None, "method": "ping"}, -32600),
            ({"jsonrpc": "2.0", "id": "a", "method": "ping", "params": 7}, -32600),
            ({"jsonrpc": "2.0", "id": "a", "method": "resources/list"}, -32601),
            (
                {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "run_tests", "arguments": 7}},
                -32602,
            ),
            (b"x" * (65 * 2**20), -32600),
        ]:
            client.write({"jsonrpc": "2.0", "method": "notifications/unknown"})
            client.write({"jsonrpc": "2.0", "id": "unasked", "result": {}})
            client.write(message)
            assert client.read()["error"]["code"] == code
        client.write(b'\xef\xbb\xbf{"jsonrpc": "2.0", "id": "\\u001b", "method": "ping"}\r\n')
        assert client.read() == {"jsonrpc": "2.0", "id": "\x1b", "result": {}}
        for arguments, cause in [
            ({}, "missing"),
            ({"command": 7}, "type string"),
            ({"command": "a\0"}, "NUL"),
            ({"command": "true", "approved": True}, "no argument 'approved'"),
            ({"command": "true", "timeout": -1}, "timeout"),
            ({"command": "#" * (9 * 2**20)}, "8 MiB"),
        ]:
            answer = client.call("execute_os_command", **arguments)
            assert answer["isError"] and cause in answer["text"]
        assert client.run("echo on", timeout=None)["stdout"] == "on\n"


def test_a_batch_gets_one_answer(jx):
    call = {"method": "tools/call", "params": {"name": "execute_code", "arguments": {"code": "true"}}}
    with Client(jx, version="2025-03-26") as client:
        client.write(
            [{"jsonrpc": "2.0"} | part for part in [call | {"id": "a"}, {"method": "x"}, {"id": "b", "method": "ping"}]]
        )
        assert sorted(response["id"] for response in client.read()) == ["a", "b"]


def test_arguments_only_tighten_and_a_refusal_carries_its_hint(jx):
    with Client(jx, "--timeout", "5", "--agent-id", "ann", "--audit-fd", "2") as client:
        assert client.run("true")["status"] == "ok"
        assert client.run("true", timeout=6)["reason"]["rule"] == "request.loosens"
        assert client.run("sleep 3", timeout=0.1)["status"] == "timeout"
        refused = client.run("sudo --version", agent_id="root", justification="because")
        assert refused["isError"] and refused["text"].endswith("Hint: run the command without sudo")
        assert not client.run("exit 3")["isError"]
    log = jx("log", "--rule", "privilege")
    assert (log.check["agent_id"], log.check["claimed_agent_id"], log.check["justification"]) == (
        "ann",
        "root",
        "because",
    )
    assert client.stderr.encode() == jx("log").raw_stdout


@BOTH
def test_without_a_person_to_ask_it_is_refused(jx, version):
    for capabilities, more, cause in [
        ({}, {}, "cannot ask"),
        ({"elicitation": {"url": {}}}, {}, "cannot ask"),
        (FORMS, {"require_approval": False}, "nobody was asked"),
    ]:
        with Client(jx, "--policy", jx.policy(ASKING), version=version, capabilities=capabilities) as client:
            answer = client.run("date", **more)
            assert (answer["reason"]["kind"], answer["isError"], client.others) == ("approval", True, [])
            assert cause in answer["text"]


@pytest.mark.parametrize(
    "reply, status",
    [
        ({"result": YES}, "ok"),
        ({"result": {"action": "accept", "content": {}}}, "denied"),
        ({"result": YES | {"action": "cancel"}}, "denied"),
        ({"error": {"code": -1, "message": "no"}}, "denied"),
    ],
)
def test_only_a_plain_yes_approves_and_other_calls_go_on_meanwhile(jx, reply, status):
    with Client(jx, "--ledger", "--policy", jx.policy(ASKING), capabilities=FORMS) as client:
        number = client.begin("execute_os_command", command="date # \x1b[2K\nNeeds=nothing")
        question = client.read()
        assert question["params"]["message"].splitlines()[1:] == ["| date # ?[2K", "| Needs=nothing"]
        assert client.run("true")["status"] == "ok"
        client.write({"jsonrpc": "2.0", "id": question["id"]} | reply)
        assert client.end(number)["status"] == status
    assert len(jx("log").records) == 4


def test_a_cancelled_call_withdraws_its_question(jx):
    with Client(jx, "--policy", jx.policy(ASKING), capabilities=FORMS) as client:
        number = client.begin("execute_os_command", command="date >ran")
        question = client.read()
        client.cancel(number)
        assert client.read()["params"] == {"requestId": question["id"]}
        client.write({"jsonrpc": "2.0", "id": question["id"], "result": YES})
        assert (client.run("ls")["stdout"], client.others) == ("", [])


def test_a_modern_approval_is_for_that_call_and_serves_once(jx):
    with Client(jx, "--policy", jx.policy(ASKING), version=MODERN, capabilities=FORMS) as client:

        def call(command, **more):
            return client.request("tools/call", name="execute_os_command", arguments={"command": command}, **more)

        yes = {"inputResponses": {"approval": YES}}
        first = call("date", **yes)["result"]
        assert first["resultType"] == "input_required"
        for command, state in ("date -u", first["requestState"]), ("date", "forged"):
            assert call(command, requestState=state, **yes)["error"]["code"] == -32602
        state = call("date", requestState=first["requestState"])["result"]["requestState"]
        assert call("date", requestState=state, **yes)["result"]["structuredContent"]["status"] == "ok"
        assert "error" in call("date", requestState=state, **yes)


@pytest.mark.parametrize("policy", ["", "[workspace]\nlayer = copy", "[workspace]\nmode = rw"])
def test_calls_run_at_once_among_the_same_files(each, policy):
    each.write("old", "old\n")
    each.write(".env", "secret")
    with Client(each, "--policy", each.policy(policy), "--audit-only") as client:
        assert client.run("touch /tmp/kept ~/kept")["files"] == []
        first = client.begin("execute_os_command", command=f"touch a; {wait_for('b')}; {wait_for('/tmp/end')}; cat old")
        second = client.run(f"{wait_for('a')}; touch b; echo new >>old; ls /tmp/kept ~/kept && ! cat .env")
        assert (second["exit_code"], second["files"]) == (
            0,
            [{"path": "b", "change": "created"}, {"path": "old", "change": "modified"}],
        )
        last = client.begin("execute_os_command", command=f"touch /tmp/end; {wait_for('c')}")
        answer = client.end(first)
        assert (answer["stdout"], answer["files"]) == ("old\nnew\n", [{"path": "a", "change": "created"}])
        assert client.call("get_sandbox_status", session_id=answer["session_id"])["status"] == "running"
        many = [client.begin("execute_os_command", command=f"echo {n} >>c") for n in range(20)]
        assert {client.end(number)["status"] for number in [last, *many]} == {"ok"}
        assert client.run("wc -l <c")["stdout"] == "20\n"
    if "rw" not in policy:
        assert answer["session_id"] in client.stderr and not (each.workspace / "a").exists()
        assert each("sandbox", "apply", answer["session_id"]).code == 0
    assert (each.workspace / "old").read_text() == "old\nnew\n" and each("sandbox", "list").code == 0


def test_connections_stay_apart_and_an_unchanged_sandbox_is_dropped(jx):
    with Client(jx) as one, Client(jx) as other:
        session = one.run("touch /tmp/mine")["session_id"]
        assert other.run("ls /tmp/mine")["exit_code"] == 2
        assert "no session" in other.call("cleanup_sandbox", session_id=session)["text"]
    assert jx("sandbox", "list").records == []


@pytest.mark.parametrize("cleans_up", [False, True])
def test_an_applied_sandbox_outlasts_its_connection(each, cleans_up):
    each.write("file", "old\n")
    with Client(each) as client:
        session = client.run("echo new > file")["session_id"]
        assert each("sandbox", "apply", session).code == 0
        if cleans_up:
            assert not client.call("cleanup_sandbox", session_id=session)["isError"]
    assert each("sandbox", "undo", session).code == 0 and each.shell("cat file") == "old\n"


def test_the_connections_sandbox_gives_its_changes_and_nothing_else(each):
    each.write(".env", "secret")
    each.write("plain", "plain")
    with Client(each, "--secret", "KEY", env={"KEY": "hush-hush"}) as client:
        session = client.run("echo $KEY >made; ln -s .env link; ln -s . here; mkfifo pipe")["session_id"]
        assert client.call("get_sandbox_status", session_id=session)["files_created"] == ["made"]
        assert client.download(session) == {"made": b"[secret]\n"}
        for path in ".env", "plain", "link", "here/made", "pipe", "../project/made", "/etc/passwd":
            assert client.call("download_files", session_id=session, paths=[path])["isError"]
        sleeper = client.begin("execute_os_command", command="sleep 20")
        assert client.call("cleanup_sandbox", session_id=session)["removed"] and client.end(sleeper)["isError"]
        assert (client.download(session), client.run("ls")["stdout"]) == ({}, "plain\n")
    with Client(each, "--sandbox", "mine") as client:
        assert "operator" in client.call("cleanup_sandbox", session_id="mine")["text"]


def test_apply_makes_each_successful_call_last(jx):
    with Client(jx, "--apply") as client:
        numbers = [client.begin("execute_os_command", command=f"touch {name}") for name in "ab"]
        assert [client.end(number)["status"] for number in numbers] == ["ok", "ok"]
    assert sorted(path.name for path in jx.workspace.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    "files, path, expected",
    [
        ({"t/test_a.py": "def test_a(): pass\ndef test_b(): 1/0"}, "t/test_a.py::test_a", "1 passed"),
        ({"it's -x/test_a.py": "def test_a(): pass"}, "it's -x", "1 passed"),
        ({"a.test.js": "require('node:test')('works', () => {})"}, ".", "pass 1"),
        ({"p/package.json": '{"scripts": {"test": "echo by npm"}}'}, "p", "by npm"),
        ({"Makefile": "test:\n\t@echo by make"}, "/", None),
        ({"Makefile": "test:\n\t@echo by make"}, "", "by make"),
    ],
)
def test_run_tests_finds_the_runner(jx, files, path, expected):
    jx.environment["PATH"] += ":" + node_script("")[0].rpartition("/")[0]
    for name, content in files.items():
        jx.write(name, content)
    with Client(jx) as client:
        answer = client.call("run_tests", path=path)
    assert expected in answer["stdout"] and answer["exit_code"] == 0 if expected else answer["isError"]


@pytest.mark.parametrize("way", ["stdin", "stdout", signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_when_the_client_goes(each, way):
    seconds, mark = unique_seconds(), unique_seconds()
    policy = each.policy("[task shell]\nargv = bash")
    client = Client(each, "--tasks", "--policy", policy, "--justification", mark)
    client.begin("execute_os_command", command=f"sleep {seconds} & sleep {seconds}")
    client.call("execute_task", task_description=f"setsid sleep {seconds}", agent="shell", yolo_level=1, wait=0)
    eventually(lambda: len(processes_with(seconds)) >= 3)
    if isinstance(way, str):
        getattr(client.process, way).close()
    else:
        client.process.send_signal(way)
    client.process.wait()
    eventually(lambda: not processes_with(seconds) and not processes_with(mark))
    assert way == signal.SIGKILL or each("sandbox", "list").records == []


def test_what_the_host_deletes_under_overlapping_calls_is_a_conflict(jx):
    old = jx.write("old", "old")
    with Client(jx, "--sandbox", "box") as client:
        first = client.begin("execute_os_command", command=f"echo new >>old; touch /tmp/up; {wait_for('/tmp/go')}")
        last = client.begin("execute_os_command", command=wait_for("/tmp/end"))
        client.run(wait_for("/tmp/up"))
        old.unlink()
        for name, number in ("go", first), ("end", last):
            client.run(f"touch /tmp/{name}")
            client.end(number)
    assert jx("sandbox", "apply", "box").code == 125 and not old.exists()


def test_binary_output_still_fits_a_clients_line(jx):
    with Client(jx) as client:
        client.begin("execute_os_command", command="head -c 1M /dev/zero | tee /dev/stderr")
        line = client.process.stdout.readline()
    assert len(line) < 10 * 2**20 and json.loads(line)["result"]["structuredContent"]["truncated"]
