"""Sessions over MCP: what lasts, jobs that are typed into, files and pictures, and what is left at the end."""
import base64
import json

import pytest

from harness import eventually, processes_with, unique_seconds
from mcp_client import Client, official_client

ASKING = "[rule my.ask]\nprogram = date\naction = ask\nmessage = this tells the time"
PNG = b"\x89PNG\r\n\x1a\n"
COW = "--workspace-mode", "cow"


def start(client):
    started = client.call("start_session")
    assert not started["isError"], started
    return {"session_id": started["session_id"]}


def converse(client, job, data="", until=None, **more):
    """Types, and then polls until that text has come or the job has ended. Gives the last answer, with all output."""
    answer = client.call("write_stdin", job_id=job["job_id"], data=data, **more)
    output = answer["output"]
    for _ in range(20):
        if not answer["running"] or (until and until in output):
            break
        answer = client.call("write_stdin", job_id=job["job_id"])
        output += answer["output"]
    return answer | {"output": output}


def living(caller):
    return [record["name"] for record in caller("session", "list").records]


@pytest.mark.parametrize("each, era", [("root", "new"), ("user", "old")], indirect=["each"])
def test_the_official_clients_analyse_a_table_and_answer_a_question(each, era):
    seen = official_client(each, era, "session", "--policy", each.policy(ASKING))
    assert (seen["errors"], seen["written"]["status"], seen["loaded"]["status"]) == ([], "ok", "ok"), seen
    assert (seen["used"]["value"], seen["kept"]["value"]) == ("{'a': 5, 'b': 2}", "3")
    for result in seen["plot"], seen["picture"]:
        [picture] = result["pictures"]
        assert picture["mimeType"] == "image/png" and base64.b64decode(picture["data"]).startswith(PNG)
        assert result["images"] == [{"mime_type": "image/png"}] and "data_base64" not in result
    assert (seen["asking"]["status"], seen["dialogue"]) == ("running", "Name? Hello, Ada\n")
    assert (seen["answered"]["exit_code"], seen["stopped"]["running"], seen["stopped"]["isError"]) == (0, False, False)
    assert (seen["approved"]["stdout"], seen["declined"]["reason"]["kind"]) == ("approved\n", "approval")
    assert len(seen["questions"]) == 2 and "date +approved" in seen["questions"][0]
    assert (seen["cancelled"], seen["sleepsOn"]) == ("cancelled", False) and seen["progress"][0] < seen["progress"][1]
    assert not seen["ended"]["isError"] and living(each) == []


def test_state_lasts_in_its_own_session_only(both_modes):
    both_modes.write("sub/deep/a", "")
    with Client(both_modes) as client:
        one, other = start(client), start(client)
        assert client.run("cd sub; X=1", **one)["cwd"].endswith("/sub")
        assert client.run("echo $X; ls", **one)["stdout"] == "1\ndeep\n"
        assert client.run("ls", cwd="deep", **one)["stdout"] == "a\n"
        assert client.run("echo $X; ls", **other)["stdout"] == client.run("echo $X; ls")["stdout"] == "\nsub\n"
        assert client.run("ls", cwd="sub")["stdout"] == "deep\n"
        assert client.run("[ -t 1 ]", tty=True)["status"] == client.run("[ -t 1 ]", tty=True, **one)["status"] == "ok"
        assert client.call("check_code", code="sudo ls", **one)["verdict"] == "deny"
        assert client.run("sudo --version", **one)["findings"]
    assert living(both_modes) == []


def test_a_job_is_typed_into_interrupted_and_stopped(both_modes):
    mark = unique_seconds()
    with Client(both_modes, "--jobs", "1") as client:
        session = start(client)
        job = client.run("while read line; do echo got $line; done; exit 3", wait=0, **session)
        assert (job["status"], job["running"], job["isError"], "exit_code" in job) == ("running", True, False, False)
        assert converse(client, job, "a\n", until="\n")["output"] == "got a\n"
        ended = converse(client, job, "b\n", eof=True)
        assert (ended["output"], ended["status"], ended["exit_code"]) == ("got b\n", "failed", 3)
        assert "not delivered" in converse(client, job, "c\n")["warnings"][0]
        for tty in False, True:
            job = client.run(f"sleep {mark}", wait=0, tty=tty, **session)
            eventually(lambda: processes_with(mark))
            assert converse(client, job, "\3")["exit_code"] == 130
        job = client.run(f"sleep {mark} > /dev/null 2>&1 &", **session)
        assert job["status"] == "ok" and not client.call("stop_job", job_id=job["job_id"])["running"]
        assert not processes_with(mark)


def test_a_cell_that_asks_is_a_job_and_keeps_its_variables(jx):
    with Client(jx) as client:
        session = start(client)
        job = client.call("execute_code", code="name = input()\nname * 2", language="python", wait=0, **session)
        assert "earlier cell" in client.call("execute_code", code="1", language="python", **session)["text"]
        assert converse(client, job, "ab\n")["value"] == "'abab'"
        assert client.call("execute_code", code="name", language="python", **session)["value"] == "'ab'"
        long = client.call("execute_code", code="print('o' * 50000); 'v' * 50000", language="python", **session)
        shown = json.loads(long["text"])
        assert len(long["text"]) < 16384 and min(len(shown["value"]), len(shown["stdout"])) > 4000


def test_a_wait_outlasts_the_usual_timeout_but_not_one_that_was_asked_for(jx):
    with Client(jx, "--timeout", "0.5") as client:
        session = start(client)
        assert client.run("cat", wait=60, **session)["status"] == "running"
        assert client.run("cat", wait=60, timeout=0.1, **session)["status"] == "timeout"


def test_the_operators_session_takes_calls_that_name_none(each):
    with Client(each, "--session", "given") as client:
        session = {"session_id": client.run("X=1")["session_id"]}
        assert client.run("echo $X", **session)["stdout"] == each("--session", "given", "-c", "echo $X").out == "1\n"
        assert "operator" in client.call("stop_session", **session)["text"]
        assert "operator" in client.call("cleanup_sandbox", **session)["text"]
    assert living(each) == []
    each("--session", "given", "-c", "X=2")
    with Client(each, "--session", "given") as client:
        assert client.run("echo $X")["stdout"] == "2\n"
    assert living(each) == ["given"]


def test_a_client_reaches_only_what_it_was_given(jx):
    job = jx("--session", "theirs", "--background", "-c", f"sleep {unique_seconds()}").result["job"]
    with Client(jx) as client:
        assert "no session" in client.run("true", session_id="theirs")["text"]
        assert "no session" in client.call("stop_session", session_id="theirs")["text"]
        assert "no job" in client.call("stop_job", job_id=f"theirs:{job}")["text"]
        assert "start_session" in client.run("true", wait=1)["text"]
    for option in ["--apply"], ["--sandbox", "named"]:
        with Client(jx, *option) as client:
            assert option[0] in client.call("start_session")["text"]
    assert living(jx) == ["theirs"]


def test_sessions_are_bounded_and_one_that_has_ended_does_not_come_back(jx):
    with Client(jx) as client:
        sessions = [start(client) for _ in range(8)]
        assert "stop_session" in client.call("start_session")["text"]
        waiting = client.begin("execute_os_command", command=f"sleep {unique_seconds()}", **sessions[0])
        assert client.call("stop_session", **sessions[0])["removed"] and client.end(waiting)["isError"]
        jx("session", "stop", sessions[1]["session_id"])
        assert all(client.run("true", **session)["isError"] for session in sessions[:2])
        assert client.run("true", **start(client))["status"] == "ok" and len(living(jx)) == 7


def test_a_killed_server_takes_its_sessions_with_it(each):
    mark = unique_seconds()
    with Client(each) as client:
        client.run(f"sleep {mark}", wait=0, **start(client))
        eventually(lambda: processes_with(mark))
        client.process.kill()
        eventually(lambda: not processes_with(mark) and not living(each))


def test_changes_stay_in_the_sessions_sandbox(each):
    with Client(each, *COW) as client:
        started = client.call("start_session")
        name = started["session_id"]
        assert f"jailexec sandbox apply {name}" in started["hint"]
        client.run("echo new > made", session_id=name)
        assert client.call("get_sandbox_status", session_id=name)["files_created"] == ["made"]
        assert client.download(name) == {"made": b"new\n"}
        stopped = client.call("stop_session", session_id=name)
        assert (stopped["removed"], stopped["hint"]) == (False, started["hint"])
        assert client.download(name) == {"made": b"new\n"}
        unwanted = start(client)
        client.run("touch other", **unwanted)
        assert client.call("cleanup_sandbox", **unwanted)["removed"] and living(each) == []
    assert name in client.stderr and not (each.workspace / "made").exists()
    assert [record["name"] for record in each("sandbox", "list").records] == [name]
    each("sandbox", "apply", name)
    assert (each.workspace / "made").read_text() == "new\n"


def test_the_audit_has_each_call_once_and_the_end_of_each_job(jx):
    with Client(jx, "--audit-fd", "2", capabilities={"elicitation": {}}) as client:
        converse(client, client.run("cat", wait=0, **start(client)), eof=True)
    assert sorted(json.loads(line)["type"] for line in client.stderr.splitlines()) == ["check", "job", "result"]


@pytest.mark.parametrize("in_session", [False, True])
def test_files_are_read_and_written_as_the_jail_sees_them(both_modes, in_session):
    both_modes.write(both_modes.outside / "private", "canary")
    with Client(both_modes) as client:
        where = start(client) if in_session else {}

        def read(path, **more):
            return client.call("read_file", path=path, **more, **where)

        assert not client.call("write_file", path="new/a.txt", data="1\n2\n3", **where)["isError"]
        assert client.run("cat new/a.txt", **where)["stdout"] == read("new/a.txt")["data"] == "1\n2\n3"
        part = read("new/a.txt", first_line=2, lines=1)
        assert (part["data"], part["total_lines"]) == ("2\n", 3)
        client.call("write_file", path="bytes", data_base64="/wA=", **where)
        assert read("bytes")["data_base64"] == "/wA="
        missing, private = read("missing"), read(str(both_modes.outside / "private"))
        assert (missing["isError"], missing["errno"], private["isError"]) == (True, "ENOENT", True)
        assert "canary" not in json.dumps(private)
        assert client.call("write_file", path="empty", **where)["isError"]


def test_a_large_file_stays_within_what_a_client_and_a_model_take(jx):
    jx.write("long.txt", "a line of text\n" * 100000)
    jx.write("large.png", PNG + bytes(4 << 20))
    jx.write("large.bin", b"\xff" * (4 << 20))
    with Client(jx) as client:
        text, picture, other = (client.call("read_file", path=path) for path in ["long.txt", "large.png", "large.bin"])
    assert (len(text["data"]), text["truncated"], text["total_lines"]) == (1 << 20, True, 100000)
    assert len(text["text"]) < 16384 and "first_line" in json.loads(text["text"])["cut"]
    assert "left out" in picture["warnings"][0] and "pictures" not in picture
    assert other["isError"] and "3 MiB" in other["text"]


def test_the_end_of_a_job_does_not_move_the_session(jx):
    jx.write("web/a", "")
    with Client(jx) as client:
        session = start(client)
        job = client.run("cd web && export MODE=dev && read", wait=0, **session)
        assert not converse(client, job, "\n")["running"]
        assert client.run("echo $MODE; ls", **session)["stdout"] == "\nweb\n"


def test_run_tests_takes_its_path_from_the_top_wherever_the_session_is(both_modes):
    both_modes.write("t.sh", "echo top")
    both_modes.write("sub/t.sh", "echo sub")
    with Client(both_modes) as client:
        session = start(client)
        client.run("cd sub; path=mine", **session)
        run = client.call("run_tests", path="t.sh", **session)
        assert (run["stdout"], [each for each in run.get("warnings", []) if "bash" in each]) == ("top\n", [])
        assert client.run("echo $path ${PWD##*/}", **session)["stdout"] == "mine sub\n"


def test_a_cancelled_look_at_a_job_leaves_its_output_to_the_next(jx):
    """The job prints only an echo of the input, which is no answer, so the look goes on until it is cancelled."""
    with Client(jx, "--workspace-mode", "rw", "--jobs", "1") as client:
        session = start(client)
        job = client.run("read; sleep 0.3; : > seen; read", wait=0, tty=True, **session)
        number = client.begin("write_stdin", job_id=job["job_id"], data="first\n", wait=30)
        assert eventually((jx.workspace / "seen").exists)
        client.cancel(number)
        assert "first" in converse(client, job, until="first")["output"]
