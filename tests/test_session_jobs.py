"""What goes on in a session after its result, and the limits that all of it shares."""
import socket
import urllib.request

import pytest

from harness import eventually, processes_with, unique_seconds
from sessions import Session
from test_publish import free_ports


def serve(session, port):
    job = session.background(f"python3 -m http.server {port} --bind 127.0.0.1")
    eventually(lambda: "Serving HTTP" in session.log(job))
    return job


def test_a_server_outlasts_the_timeout_and_serves_the_next_command(both_modes):
    both_modes.write("page", "hello")
    (port,) = free_ports(1)
    session = Session(both_modes, "--timeout", "2")
    job = serve(session, port)
    assert session.bash("sleep 20").ending == ("timeout", "timeout", 124)
    assert session.bash(f"curl -s 127.0.0.1:{port}/page").out == "hello"
    eventually(lambda: "GET /page" in session.log(job))
    assert session.ask("kill", job).records[0]["reason"]["kind"] == "cancelled"
    assert session.bash(f"curl -s 127.0.0.1:{port}/page").result["exit_code"] == 7


def test_a_port_is_published_on_the_loopback_alone(both_modes):
    both_modes.write("page", "hello")
    (port,) = free_ports(1)
    session = Session(both_modes)
    serve(session, port)
    (record,) = session.ask("publish", str(port)).records
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(f"http://127.0.0.1:{record['host_port']}/page").read() == b"hello"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", record["host_port"]))
    assert session.listed()[0]["published"] == [{"port": port, "host_port": record["host_port"]}]


def test_a_jobs_end_is_a_record(each):
    session = Session(each)
    job = session.background("cd /; changed=1; echo out; echo err >&2; touch $OLDPWD/made; exit 3")
    record = session.ended(job)
    assert (record["type"], record["status"], record["exit_code"]) == ("job", "failed", 3)
    assert record["files"] == [{"path": "made", "change": "created"}]
    assert sorted(session.log(job).split()) == ["err", "out"]
    assert session.bash('echo "$changed$PWD"').out == f"{each.workspace}\n"


def test_what_a_command_leaves_running_is_a_job_with_its_own_output(both_modes):
    session = Session(both_modes)
    first = session.bash("mkfifo $TMPDIR/go; { read < $TMPDIR/go; echo late; } & echo early")
    assert first.out == "early\n" and "running" not in first.result
    assert session.bash("echo > $TMPDIR/go; sleep 0.1; echo second").out == "second\n"
    session.ended(first.result["job"])
    assert session.log(first.result["job"]) == "late\n"


def test_a_later_command_can_signal_what_an_earlier_one_left(both_modes):
    session = Session(both_modes)
    job = session.bash("sleep 30 & id=$!").result["job"]
    assert session.bash("kill $id").out == ""
    session.ended(job)


def test_job_control_across_commands_gets_a_hint(jx):
    session = Session(jx)
    session.bash("sleep 30 &")
    assert "id=$!" in session.bash("kill %1").result["hint"]


def test_a_log_is_bounded_and_says_so(jx):
    session = Session(jx)
    job = session.background("head -c 30000000 /dev/zero; echo end")
    assert session.ended(job)["status"] == "ok"
    run = session.ask("logs", job)
    assert len(run.raw_stdout) == 1 << 20 and run.raw_stdout.endswith(b"end\n")
    assert "no longer in the log" in run.stderr


def test_a_job_has_a_timeout_only_if_it_asks_for_one(jx):
    session = Session(jx)
    session.bash("true")
    assert session.ended(session.background("sleep 30", "--timeout", "0.2"))["status"] == "timeout"


def test_a_job_is_checked_and_gated(jx):
    session = Session(jx)
    assert jx("check", "--session", "work", "--background", "-c", "sudo true").code == 126
    jx.write("sudo", "#!/bin/sh\n", 0o755)
    record = session.ended(session.background("a=su; sleep 0.1; ./$(echo $a)do true"))
    assert [violation["kind"] for violation in record["violations"]] == ["exec"]


def test_an_unknown_job_is_named(jx):
    session = Session(jx)
    session.bash("true")
    for action in "logs", "kill":
        run = session.ask(action, "j9")
        assert run.code == 125 and "no job 'j9'" in run.stderr


@pytest.mark.parametrize(
    "options, code, kind",
    [
        (["--memory", "100m"], "python3 -c 'import time; b = b\"x\" * 300_000_000; time.sleep(20)'", "memory"),
        (["--processes", "20"], "for n in {1..30}; do sleep 20 & done; wait", "processes"),
        (["--disk", "20m"], "for n in {1..9}; do head -c 9000000 /dev/zero > $TMPDIR/f$n; done; sleep 20", "disk"),
    ],
)
def test_a_limit_ends_the_one_to_blame_and_the_session_lives_on(both_modes, options, code, kind):
    seconds = unique_seconds()
    session = Session(both_modes, *options)
    session.bash("kept=1")
    innocent = session.background(f"sleep {seconds}")
    assert session.bash(code).ending == ("killed", kind, 137)
    assert session.bash("rm -f $TMPDIR/f?; echo $kept").out == "1\n"
    assert session.ended(session.background(code))["reason"]["kind"] == kind
    assert session.job(innocent)["status"] == "running" and processes_with(seconds)


def test_memory_is_the_whole_sessions(jx):
    session = Session(jx, "--memory", "200m")
    hold = "python3 -c 'import time; b = b\"x\" * {}_000_000; print(1); time.sleep(20)'"
    large = session.background(hold.format(140))
    eventually(lambda: session.log(large))
    small = session.background(hold.format(90))
    assert session.ended(large)["reason"]["kind"] == "memory"
    assert session.job(small)["status"] == "running"


def test_a_full_scratch_space_in_memory_is_named(jx):
    session = Session(jx, "--workspace-mode", "ro", "--disk", "8m")
    run = session.bash("for n in 1 2 3; do head -c 5000000 /dev/zero > /tmp/f$n; done")
    assert run.ending == ("killed", "disk", 137)
    assert session.bash("rm /tmp/f?; echo again > /tmp/f; cat /tmp/f").out == "again\n"


def test_an_idle_interpreter_is_not_blamed_for_what_it_wrote_long_ago(jx):
    session = Session(jx, "--disk", "20m", "--workspace-mode", "cow")
    session.python("import os, time\nfor _ in range(3): open('/tmp/old', 'wb').write(bytes(10 << 20))")
    session.python("kept = 1; os.remove('/tmp/old')\nfor _ in range(20): time.sleep(0.05)")
    filled = session.bash("for n in {1..40}; do head -c 1M /dev/zero > /tmp/f$n; sleep 0.02; done")
    assert filled.ending == ("killed", "disk", 137)
    session.bash("sleep 1.2")
    assert session.python("kept").result["value"] == "1"


def test_short_commands_cannot_pass_the_disk_limit(both_modes):
    session = Session(both_modes, "--disk", "10m")
    innocent = session.background("sleep 30")
    kinds = [session.bash(f"head -c 6000000 /dev/zero > $TMPDIR/f{number}").ending[1] for number in range(8)]
    assert kinds == [None] + ["disk"] * 7
    assert session.bash("echo read only").out == "read only\n" and session.job(innocent)["status"] == "running"


def test_a_client_that_does_not_read_leaves_the_limits_on(jx):
    hog = "python3 -c 'import time; time.sleep({}); b = b\"x\" * 200_000_000; time.sleep(20)'"
    seconds = unique_seconds()
    session = Session(jx, "--memory", "100m")
    session.bash("true")
    stalled = session.start("--raw", "-c", f"{hog.format(0.7)} & sleep {seconds} & head -c 150000 /dev/zero")
    eventually(lambda: processes_with(seconds))
    eventually(lambda: not processes_with(seconds))
    assert session.bash(hog.format(0)).ending == ("killed", "memory", 137)
    stalled.communicate()


def test_cpu_time_is_each_commands(jx):
    session = Session(jx, "--cpu", "0.02", "--timeout", "20")
    assert session.bash("while :; do :; done").ending == ("killed", "cpu", 137)
    assert session.bash("echo next").out == "next\n"


@pytest.mark.parametrize("mode", ["namespaces", "landlock"])
def test_traffic_and_refusals_belong_to_the_command_that_caused_them(each_online, mode):
    session = Session(each_online, "--isolation", mode, "--profile", "build", "--allow-host", "www.example.com")
    fetch = "curl -fsS www.example.com/hello"
    job = session.background("mkfifo $TMPDIR/go; echo ready; read < $TMPDIR/go; curl -sS www.example.org")
    eventually(lambda: session.log(job))
    first = session.bash(f"echo > $TMPDIR/go; {fetch}; {fetch}")
    assert first.out == "hello\n" * 2 and not first.result["violations"]
    assert [entry["host"] for entry in first.result["network"]] == ["www.example.com"] * 2
    assert "www.example.org" in session.ended(job)["violations"][0]["target"]
    assert session.bash("true").result["network"] == []
    session.python("from urllib.request import urlopen")
    for _ in range(2):
        cell = session.python("urlopen('http://www.example.com/hello').read()")
        assert (cell.result["value"], len(cell.result["network"])) == ("b'hello\\n'", 1)


def test_a_refused_name_belongs_to_the_command_that_asked_and_not_to_the_last_that_connected(each_online):
    session = Session(each_online, "--profile", "build", "--allow-host", "www.example.com")
    connect = "exec 3<> /dev/udp/127.0.0.53/53"
    ask = r"printf '\0\1\1\0\0\1\0\0\0\0\0\0\3www\7example\3org\0\0\1\0\1' >&3; head -c 1 <&3"
    each_online.write("ask.sh", f"{connect}; echo ready; read < /tmp/go; {ask}; echo > /tmp/done")
    each_online.write("connect.sh", f"{connect}; echo > /tmp/go; read < /tmp/done")
    job = session.background("mkfifo /tmp/go /tmp/done; bash ask.sh")
    eventually(lambda: session.log(job))
    bystander = session.bash("bash connect.sh")
    assert (bystander.ending, bystander.result["violations"]) == (("ok", None, 0), [])
    assert [violation["target"] for violation in session.ended(job)["violations"]] == ["www.example.org"]


def test_the_job_that_ended_longest_ago_is_forgotten_first(jx):
    session = Session(jx)
    server = session.background("echo last words; sleep 600")
    for _ in range(32):
        session.ended(session.background("true"))
    session.ask("kill", server)
    session.ended(server)
    session.ended(session.background("true"))
    assert session.log(server) == "last words\n"
