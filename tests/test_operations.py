"""--jsonl: the keys that shape a command, and the operations on files and on what runs."""
import base64
import contextlib
import json
import os
import socket
import threading

import pytest

from harness import PATIENCE, eventually, processes_with, unique_seconds

SESSION = "--session", "s"
MIB = 1 << 20


@pytest.fixture(params=[(), SESSION], ids=["alone", "session"])
def way(request):
    """The options for a jail for each request, or for one session."""
    return request.param


def encoded(data):
    return base64.b64encode(data).decode()


def results(caller, requests, *arguments):
    """Those of requests that are written at once, in the order of the requests."""
    run = caller.requests([{"id": number} | request for number, request in enumerate(requests)], *arguments)
    found = sorted(run.of_type("result"), key=lambda result: result["id"])
    assert [result["id"] for result in found] == list(range(len(requests))), (run.records, run.stderr)
    return found


def test_files_are_written_read_and_listed(both_modes, way):
    data = bytes(range(256)) * 8192
    options = "--workspace", ".", "--workspace-mode", "rw", "--max-output", "1k", *way
    written = results(
        both_modes,
        [
            {"op": "write_file", "path": "src/new/a.py", "data": "é = 1\n"},
            {"op": "write_file", "path": "src/-b", "data_base64": encoded(data)},
        ],
        *options,
    )
    assert [(result["status"], result["op"]) for result in written] == [("ok", "write_file")] * 2, written
    assert (both_modes.workspace / "src/-b").read_bytes() == data
    text, binary, listing = results(
        both_modes,
        [
            {"op": "read_file", "path": "src/new/a.py"},
            {"op": "read_file", "path": "-b", "cwd": "src"},
            {"op": "list_files", "path": "src"},
        ],
        *options,
    )
    assert text["data"] == "é = 1\n"
    assert base64.b64decode(binary["data_base64"]) == data and "data" not in binary
    assert [(entry["name"], entry["type"]) for entry in listing["entries"]] == [("-b", "file"), ("new", "folder")]
    assert listing["entries"][0]["size"] == len(data)


def test_a_file_operation_has_the_payloads_view_and_rights(both_modes, way):
    canary = both_modes.write(both_modes.outside / "canary", "of the host")
    both_modes.write(".env", "TOKEN=of the host\n")
    both_modes.shell(f"ln -s {canary} link; mkfifo fifo; truncate -s 17M large")
    both_modes.environment["CANARY"] = "of the host"
    failing = [
        ({"op": "read_file", "path": str(canary)}, "ENOENT EACCES"),
        ({"op": "read_file", "path": "link"}, "ENOENT EACCES"),
        ({"op": "write_file", "path": "link", "data": "x"}, "ENOENT EACCES EROFS"),
        ({"op": "write_file", "path": "new", "data": "x"}, "EROFS EACCES"),
        ({"op": "read_file", "path": "absent"}, "ENOENT"),
        ({"op": "read_file", "path": "."}, "EISDIR"),
        ({"op": "read_file", "path": "fifo"}, "EINVAL EACCES"),
        ({"op": "read_file", "path": "large"}, "EFBIG"),
        ({"op": "list_files", "path": "large"}, "ENOTDIR"),
    ]
    hidden = [{"op": "read_file", "path": path} for path in (".env", "/proc/self/environ", "/proc/self/cmdline")]
    options = "--workspace", ".", "--workspace-mode", "ro", "--justification", "of the host", *way
    found = results(both_modes, [request for request, _ in failing] + hidden, *options)
    for (request, causes), result in zip(failing, found):
        assert result["status"] != "ok" and result["errno"] in causes.split() and "data" not in result, request
    assert not [result for result in found if "of the host" in result.get("data", "")]
    assert canary.read_text() == "of the host"


class Client:
    """A --jsonl process, whose records are kept as they are read."""

    def __init__(self, process):
        self.process = process
        self.records = []
        self.lines = []
        self.count = 0

    def send(self, **request):
        self.count += 1
        request = {"id": f"r{self.count}"} | request
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return request["id"]

    def await_that(self, condition):
        while not (outcome := condition()):
            line = self.process.stdout.readline()
            assert line, "".join(self.lines)
            self.lines.append(line.decode())
            self.records.append(json.loads(line))
        return outcome

    def all_of(self, id, kind):
        return [record for record in self.records if (record["id"], record["type"]) == (id, kind)]

    def record(self, id, kind="result"):
        return self.await_that(lambda: self.all_of(id, kind))[0]

    def ask(self, **request):
        return self.record(self.send(**request))

    def await_output(self, id, text):
        self.await_that(lambda: text in "".join(record["data"] for record in self.all_of(id, "output")))


@contextlib.contextmanager
def client_of(caller, *options):
    with caller.start("--jsonl", *options) as process:
        client = Client(process)
        watchdog = threading.Timer(PATIENCE / 4, process.terminate)
        watchdog.start()
        try:
            yield client
        except BaseException:
            process.terminate()
            raise
        finally:
            watchdog.cancel()
        process.stdin.close()
        client.records += map(json.loads, process.stdout)
        assert process.wait() == 0, process.stderr.read()
    ids = [record["id"] for record in client.records if record["type"] == "result"]
    assert len(ids) == len(set(ids)) == client.count


def test_a_request_has_its_own_folder_variables_and_input(both_modes, way):
    both_modes.write("src/file", "")
    first, second, absent, loader = results(
        both_modes,
        [
            {"code": 'ls; echo "$A"; od -An -tx1', "cwd": "src", "env": {"A": "b 'c"}, "stdin_base64": "AP8="},
            {"code": 'ls; echo "[$A]"'},
            {"code": "true", "cwd": "absent"},
            {"code": '"$PROGRAM" --version', "env": {"PROGRAM": "sudo"}},
        ],
        *way,
    )
    assert (first["stdout"], second["stdout"]) == ("file\nb 'c\n 00 ff\n", "src\n[]\n")
    assert absent["reason"]["kind"] == "input" and "absent" in absent["reason"]["message"]
    assert loader["status"] == "denied"


def test_a_question_is_answered_while_the_request_runs(both_modes, way):
    with client_of(both_modes, *way) as client:
        asking = client.send(code='echo "sure?"; read -r word; echo "$word"; wc -c', stdin_open=True, stream=True)
        client.await_output(asking, "sure?")
        assert client.ask(op="resize", target=asking, rows=1, columns=1)["errno"] == "ENOTTY"
        assert client.ask(op="list_files")["entries"] == []
        assert client.ask(op="input", target=asking, data="yes\n")["status"] == "ok"
        assert client.ask(op="input", target=asking, data_base64=encoded(bytes(MIB + 1)), eof=True)["status"] == "ok"
        assert client.record(asking)["stdout"] == f"sure?\nyes\n{MIB + 1}\n"
        assert client.ask(op="signal", target=asking, signal="INT")["errno"] == "ESRCH"


def test_a_signal_reaches_the_command(both_modes, way):
    with client_of(both_modes, *way) as client:
        trapping = client.send(code="trap 'exit 7' INT; echo ready; while :; do sleep 0.05; done", stream=True)
        client.await_output(trapping, "ready")
        assert client.ask(op="input", target=trapping, data="x")["errno"] == "EPIPE"
        assert client.ask(op="signal", target=trapping, signal="INT")["status"] == "ok"
        assert client.record(trapping)["exit_code"] == 7
        for has_terminal in False, True:
            early = client.send(argv=["sleep", "100"], tty=has_terminal)
            client.send(op="signal", target=early, signal="SIGINT")
            result = client.record(early)
            assert result["exit_code"] == 130 or result["reason"]["kind"] == "cancelled", result


def test_a_terminal_is_typed_into_and_resized(both_modes, way):
    with client_of(both_modes, *way) as client:
        shown = client.send(code='stty size; read -r word; stty size; echo "$TERM:$word"', tty=True, stream=True)
        client.await_output(shown, "24 80")
        assert client.ask(op="resize", target=shown, rows=40, columns=120)["status"] == "ok"
        client.send(op="input", target=shown, data="hello\r")
        assert client.record(shown)["stdout"] == "24 80\r\nhello\r\n40 120\r\nxterm:hello\r\n"


def test_a_queued_request_is_steered_at_once(each, way):
    with client_of(each, "--workspace-mode", "rw", *way) as client:
        first = client.send(argv=["cat"], stdin_open=True)
        second = client.send(argv=["cat"], stdin="a", stdin_open=True)
        third = client.send(code="touch ran")
        assert client.ask(op="input", target=second, data="b", eof=True)["status"] == "ok"
        assert client.ask(op="input", target=second, data="c")["errno"] == "EPIPE"
        assert client.ask(op="signal", target=third, signal=15)["status"] == "ok"
        assert client.record(third)["reason"]["kind"] == "cancelled"
        client.send(op="input", target=first, eof=True)
        assert (client.record(first)["stdout"], client.record(second)["stdout"]) == ("", "ab")
    assert not (each.workspace / "ran").exists()


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_input_never_reaches_another_request(jx, way, jobs):
    requests = []
    for number in range(0, 120, 4):
        requests += [{"argv": ["true"], "stdin_open": True}, {"op": "input", "target": number, "data": "late" * 40000}]
        requests += [{"argv": ["cat"], "stdin_open": True}]
        requests += [{"op": "input", "target": number + 2, "data": str(number), "eof": True}]
    found = results(jx, requests, "--jobs", jobs, *way)
    assert [result["stdout"] for result in found[2::4]] == [str(number) for number in range(0, 120, 4)]


def test_the_end_of_the_requests_ends_open_input_and_a_file_is_there_for_the_next(jx, way):
    requests = [{"op": "write_file", "path": "a", "data": "b"}, {"argv": ["cat", "a", "-"], "stdin_open": True}]
    assert results(jx, requests, "--jobs", "4", "--workspace-mode", "rw", *way)[1]["stdout"] == "b"


def test_nothing_runs_before_its_check_is_written(jx):
    with open("/dev/full", "wb") as full:
        done = jx.bare(jx.binary, "--jsonl", "--workspace-mode", "rw", input='{"code": ">ran"}\n', stdout=full)
    assert done.returncode == 125 and not (jx.workspace / "ran").exists()


def test_a_bad_operation_gets_one_result_that_names_the_fault(jx):
    faults = {
        "expected one of": {"op": "delete"},
        "needs target": {"op": "input", "data": "x"},
        "needs data": {"op": "write_file", "path": "a"},
        "not both": {"op": "input", "target": "1", "data": "x", "data_base64": "eA=="},
        "base64": {"op": "write_file", "path": "a", "data_base64": "!"},
        "signal's name": {"op": "signal", "target": "1", "signal": "NOPE"},
        "whole number": {"op": "resize", "target": "1", "rows": 0, "columns": 1},
        "unknown key": {"op": "read_file", "path": "a", "code": "true"},
        "needs a session": {"op": "publish", "port": 3000},
    }
    for fault, result in zip(faults, results(jx, faults.values())):
        assert (result["status"], result["errno"]) == ("error", "EINVAL") and fault in result["reason"]["message"]
    assert "needs a session" in results(jx, [{"code": "true", "background": True}])[0]["reason"]["message"]


def test_a_file_operation_passes_the_rules(jx, way):
    run = jx.requests([{"op": "read_file", "path": "/etc/shadow"}], *way)
    assert run.check["op"] == "read_file"
    assert run.check["findings"] == jx("check", "--", "cat", "/etc/shadow").check["findings"]
    assert (run.result["status"], run.result["errno"]) == ("denied", "EACCES")


def test_a_job_is_steered_by_either_id_and_ends_with_a_record(both_modes):
    with client_of(both_modes, *SESSION) as client:
        started = client.send(argv=["cat"], background=True, stdin_open=True, stream=True)
        client.send(op="input", target=started, data="one ")
        job = client.record(started)["job"]
        assert client.ask(op="input", target=job, data="two")["status"] == "ok"
        client.await_output(started, "one two")
        assert client.ask(op="signal", target=started, signal="TERM")["status"] == "ok"
        ending = client.record(started, "job")
        assert (ending["job"], ending["exit_code"], ending["session"]["name"]) == (job, 143, "s")
        assert client.ask(op="input", target=job, data="x")["errno"] == "ESRCH"


def test_a_session_ends_with_the_process_that_started_it_and_with_no_other(each):
    seconds = unique_seconds()
    with client_of(each, *SESSION) as owner:
        owner.ask(code="A=kept")
        jobs = [owner.send(code=f"seq 50000; sleep {seconds}", language="bash", background=True) for _ in range(6)]
        eventually(lambda: len(processes_with(seconds)) == len(jobs))
        assert results(each, [{"code": "echo $A"}], *SESSION)[0]["stdout"] == "kept\n"
        refused = each.requests([], *SESSION, "--memory", "77m")
        assert refused.code == 125 and "--memory" in refused.message
        assert owner.ask(code="echo $A")["stdout"] == "kept\n"
    assert [owner.record(job, "job")["reason"]["kind"] for job in jobs] == ["cancelled"] * len(jobs)
    assert not each("session", "list").records and not processes_with(seconds)


def test_a_session_that_was_stopped_is_not_replaced_in_silence(jx):
    with client_of(jx, *SESSION) as client:
        client.ask(code="true")
        assert jx("session", "stop", "s").code == 0
        assert "no session" in client.ask(code="true")["reason"]["message"]


def test_the_client_is_told_when_its_session_dies(jx):
    with jx.start("--jsonl", *SESSION) as process:
        (listed,) = eventually(lambda: [each for each in jx("session", "list").records if "cwd" in each])
        process.stdin.write(b'{"op": "signal", "target": "none", "signal": "CONT"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["errno"] == "ESRCH"
        os.kill(listed["pid"], 9)
        record = json.loads(process.stdout.readline())
        assert (record["type"], record["name"], record["action"]) == ("session", "s", "ended")


def test_commands_of_a_session_overlap(jx):
    codes = [f"touch /tmp/{one}; until [ -e /tmp/{other} ]; do sleep 0.01; done" for one, other in ("ab", "ba")]
    found = results(jx, [{"code": code} for code in codes], *SESSION, "--jobs", "2")
    assert [result["status"] for result in found] == ["ok", "ok"]


def test_a_request_publishes_a_port_only_if_the_operator_allows_it(each):
    server = "import socket\nserver = socket.create_server(('127.0.0.1', 3000))\nprint('up')\n"
    server += "server.accept()[0].sendall(b'hello')"
    options = *SESSION, "--audit-only", "--network", "loopback"
    assert results(each, [{"op": "publish", "port": 3000}], *options)[0]["errno"] == "EACCES"
    with client_of(each, *options, "--publish", "any") as client:
        client.await_output(client.send(code=server, language="python", background=True, stream=True), "up")
        port = client.ask(op="publish", port=3000)["host_port"]
        with socket.create_connection(("127.0.0.1", port)) as connection:
            assert connection.recv(5) == b"hello"
        assert client.ask(op="publish", port=3001, host_port=port)["errno"] == "EADDRINUSE"


def test_the_ledger_takes_the_records_of_jobs_and_operations(jx):
    with client_of(jx, *SESSION, "--agent-id", "ann") as client:
        started = client.send(argv=["cat"], background=True, stdin_open=True, stream=True)
        client.send(op="input", target=started, data="x", eof=True)
        ending = client.record(started, "job")
        client.ask(op="list_files")
        client.ask(op="nothing")
    lines = "".join(client.lines)
    assert jx("log", "import", "--state", jx.outside / "other", input=lines).code == 0
    for state in (), ("--state", jx.outside / "other"):
        assert jx("log", "--type", "job", *state).records == [ending]
        assert jx("log", "verify", *state).records[0]["status"] == "ok"
        assert jx("report", *state).code == 0


def test_a_file_operation_finds_the_copy_by_the_workspaces_path(both_modes, way):
    path = str(both_modes.write("a", "old"))
    flags = [*way] if way else ["--sandbox", "box"]
    assert both_modes(*flags, "-c", "printf new > a").code == 0
    requests = [{"op": "read_file", "path": path}, {"op": "write_file", "path": f"{path}2", "data": "x"}]
    read, written = results(both_modes, requests, *flags)
    assert (read["data"], written["status"], both_modes.shell("cat a; ls")) == ("new", "ok", "olda\n")


def test_a_written_file_follows_the_sessions_umask(both_modes):
    both_modes(*SESSION, "-c", "umask 077")
    results(both_modes, [{"op": "write_file", "path": "d/a", "data": "x"}], *SESSION)
    assert both_modes(*SESSION, "-c", "stat -c %a d d/a").out == "700\n600\n"


def test_a_tilde_makes_no_folder_of_that_name(jx, way):
    requests = [{"op": "write_file", "path": path, "data": "x"} for path in ("~/a", "~b")]
    refused, written = results(jx, requests, "--workspace-mode", "rw", *way)
    assert "'~'" in refused["reason"]["message"] and written["status"] == "ok" and jx.shell("ls") == "~b\n"


def test_a_write_that_the_guards_take_back_has_failed(both_modes, way):
    both_modes.shell("git init -q")
    (result,) = results(both_modes, [{"op": "write_file", "path": ".envrc", "data": "x"}], "--profile", "dev", *way)
    assert result["status"] == "failed" and not (both_modes.workspace / ".envrc").exists()


def test_a_port_that_is_taken_refuses_a_command_but_no_file_operation(both_modes):
    with socket.create_server(("127.0.0.1", 0)) as server:
        flags = ["--publish", str(server.getsockname()[1])]
        command, listing = results(both_modes, [{"code": "true"}, {"op": "list_files"}], *flags)
    assert "cannot publish" in command["reason"]["message"] and listing["status"] == "ok"
