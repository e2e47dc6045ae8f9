"""The Python client, against the real binary."""
import asyncio
import gc
import importlib
import json
import os
import random
import shutil
import signal
import sys
import textwrap
import types
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness import PATIENCE, eventually, processes_with, unique_seconds
from python_client import SOURCE, examples, succeed

sys.path.insert(0, str(SOURCE))
import jailexec  # noqa: E402


@pytest.fixture(autouse=True)
def as_the_caller(jx, monkeypatch):
    """The client in this process runs as `jx` does."""
    monkeypatch.chdir(jx.workspace)
    monkeypatch.setattr(os, "environ", jx.environment | {"PATH": f"{jx.programs}:{jx.environment['PATH']}"})


@pytest.fixture
def session():
    with jailexec.Session() as opened:
        yield opened


def program(caller, code):
    """The words that run a program which uses the client, as that caller."""
    shutil.copytree(SOURCE, caller.outside / "python")
    (caller.outside / "python/bin").mkdir()
    (caller.outside / "python/bin/jailexec").symlink_to(caller.binary)
    caller.environment["PYTHONPATH"] = str(caller.outside / "python")
    caller.environment["PATH"] = f"{caller.outside}/python/bin:{caller.environment['PATH']}"
    return sys.executable, "-X", "dev", "-c", "import jailexec, os, sys, time\n" + textwrap.dedent(code)


def start_program(jx, code):
    words = program(jx, code)
    binary, jx.binary = jx.binary, words[0]
    process = jx.start(*words[1:])
    jx.binary = binary
    return process


def stand_in(jx, *lines):
    """A jailexec that reads one request, and prints these lines."""
    text = "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines)
    return jx.write(jx.outside / "stand-in", f"#!/bin/sh\nread -r line\ncat <<'END'\n{text}END\n", 0o755)


def server_of(jx):
    (record,) = jx("session", "list").records
    return record["pid"]


@pytest.mark.parametrize("number", range(len(examples("jailexec-python.7.scd"))))
def test_the_manuals_examples(both_modes, number):
    succeed(both_modes, *program(both_modes, examples("jailexec-python.7.scd")[number]))
    assert both_modes("session", "list").records == both_modes("sandbox", "list").records == []


def test_refusals_failures_and_limits_are_results():
    denied = jailexec.run("ls\nsudo ls")
    assert (denied.status, denied.ok, denied.exit_code, denied.reason.kind) == ("denied", False, 126, "policy")
    assert [(finding.rule, finding.line) for finding in denied.findings] == [("privilege.escalate", 2)]
    assert denied.hint == "run the command without sudo"
    failed = jailexec.run("echo no >&2; exit 3")
    assert (failed.status, failed.exit_code, failed.stderr, failed.reason) == ("failed", 3, "no\n", None)
    assert jailexec.run("sleep 30", timeout=0.1).status == "timeout"
    assert jailexec.run("true", timeout="1h").ok


@pytest.mark.parametrize(
    "options, sentence",
    [
        ({"no_such": 1}, "unknown option --no-such"),
        ({"no_such": False}, "unknown option --no-such"),
        ({"profile": "nope"}, "there is no profile 'nope'"),
        ({"image": "nope"}, "no image 'nope'"),
        ({"network": False}, "--network needs a value"),
        ({"image": True, "profile": "high"}, "--image needs a value"),
        ({"raw": True}, "--raw cannot be used with --jsonl"),
        ({"dry_run": True}, "nothing runs under --dry-run"),
        ({"audit_fd": 2}, "not an option of this client"),
        ({"justification": "a\0"}, "null byte"),
        ({"version": True}, "cannot read"),
        ({"binary": "/nowhere/jailexec"}, "/nowhere/jailexec is not a program"),
    ],
)
def test_a_bad_option_is_an_exception(jx, options, sentence):
    async def in_a_session():
        async with jailexec.AsyncSession(**options) as session:
            await session.run("true")

    with pytest.raises(jailexec.Error, match=sentence):
        jailexec.run("true", **options)
    with pytest.raises(jailexec.Error, match=sentence):
        asyncio.run(in_a_session())
    assert jx("session", "list").records == []


def test_a_missing_binary_says_what_to_do():
    os.environ["PATH"] = "/nowhere"
    with pytest.raises(jailexec.Error, match="no jailexec on the PATH; install"):
        jailexec.Session()


def test_a_bad_request_is_an_exception_and_the_session_goes_on(session):
    for fields, sentence in ({"timeout": "soon"}, "not a time"), ({"colour": 1}, "unknown key 'colour'"):
        with pytest.raises(jailexec.Error, match=sentence) as raised:
            session.run("true", **fields)
        assert raised.value.result.status == "error"
    with pytest.raises(jailexec.Error, match="UTF-8|Unicode"):
        session.run("echo \udcff")
    with pytest.raises(jailexec.Error, match="64 MiB"):
        session.run("true", stdin=bytes(49 << 20))
    assert session.run("true").ok


UNSENDABLE = [{"id": each} for each in (True, 1.5, 1 << 63, "a\0", "\udcff")] + [{"meta": float("nan")}]


def test_a_request_that_cannot_be_sent_leaves_the_session_open(session):
    for fields in UNSENDABLE:
        with pytest.raises((TypeError, ValueError)):
            session.run("true", **fields)
    assert all(session.run("true", id=each).record["id"] == each for each in (-(1 << 63), (1 << 63) - 1, "é\n"))


@pytest.fixture
def without_a_cluster(monkeypatch):
    """jailexec.ray, for what it does before it calls Ray."""
    monkeypatch.setitem(sys.modules, "ray", types.ModuleType("ray"))
    yield importlib.import_module("jailexec.ray")
    del sys.modules["jailexec.ray"], jailexec.ray


def test_a_batch_refuses_a_request_that_cannot_be_sent(without_a_cluster):
    for fields in UNSENDABLE:
        with pytest.raises((TypeError, ValueError)):
            without_a_cluster.run_batch([{"code": "true"} | fields])


def test_the_file_methods_of_a_ray_session_take_cwd(without_a_cluster, session):
    remote = object.__new__(without_a_cluster.Session)
    remote._call = lambda method, *arguments, **keywords: getattr(session, method)(*arguments, **keywords)
    session.run("mkdir below")
    remote.write_file("a", "text", cwd="below")
    assert remote.read_file("a", cwd="below") == b"text"
    assert [entry.name for entry in remote.list_files(cwd="below")] == ["a"]


def test_options_become_flags_and_text_stays_text(jx):
    odd = "--raw\n'$(x)' é\u2028"
    shown = jx.write(jx.outside / "-a b", "shown")
    options = {"env": {"A": odd, "B": 2}, "ro": [shown], "justification": "--raw", "ledger": True, "root": False}
    with jailexec.Session(**options) as session:
        result = session.run(argv=["sh", "-c", 'printf %s "$A$B$C$1"; cat "$2"', "-", odd, shown], env={"C": odd})
        assert result.stdout == f"{odd}2{odd}{odd}shown"
        assert result.record["justification"] == "--raw" and "ledger" in result.record
        session.write_file("-n\n", odd)
        assert session.read_file("-n\n").decode() == odd
        with pytest.raises(jailexec.Error, match="cannot name a job"):
            session.logs("--help")


def test_none_keeps_the_default():
    with jailexec.Session(jobs=None) as session:
        command = session.start("cat", stream=None, stdin_open=None)
        command.write("a")
        assert command.read().text == "a"
        assert session.run("true").ok and not command.done


def test_bytes_that_are_not_utf8_are_kept(session):
    result = session.run(r"printf 'a\xff\0' | tee $'\xfe' >&2; cat", stdin=b"\x80")
    assert (result.stdout, result.stdout_bytes, result.stderr_bytes) == ("\ufffd", b"\x80", b"a\xff\0")
    assert [os.fsencode(file.path) for file in result.files] == [b"\xfe"]
    assert [os.fsencode(entry.name) for entry in session.list_files()] == [b"\xfe"]


def test_keys_and_records_of_a_later_release_break_nothing(jx):
    new = {"id": "a", "new": [1]}
    finding = {"rule": "r", "action": "note", "new": 1}
    result = {"type": "result", "status": "new", "files": [{"path": "p", "change": "moved", "from": "q"}]}
    check = {"type": "check", "findings": [finding]}
    binary = stand_in(jx, {"type": "new"}, new | {"type": "new"}, new | check, new | result)
    got = jailexec.run("true", id="a", binary=binary)
    assert (got.status, got.record["new"], got.files[0].change, got.findings[0].rule) == ("new", [1], "moved", "r")


def test_a_cell_has_its_value_and_pictures(session):
    picture = "class P:\n    def _repr_png_(self): return b'\\x89PNG\\r\\n\\x1a\\n'\nP()"
    assert session.run(picture, language="python").images == [jailexec.Image("image/png", b"\x89PNG\r\n\x1a\n")]
    assert session.run("6 * 7", language="python").value == "42"


def test_file_errors_are_os_errors(session):
    with pytest.raises(FileNotFoundError, match="absent"):
        session.read_file("absent")
    with pytest.raises(OSError, match="Read-only|denied|Errno 13"):
        session.write_file("/usr/canary", "x")
    with pytest.raises(PermissionError, match="publish"):
        session.publish(8000)


@pytest.mark.slow
def test_large_data_goes_both_ways_at_once(session):
    data = random.Random(1).randbytes(4 << 20)
    session.write_file("large", data)
    command = session.start("cat")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(session.read_file, "large")
        command.write(data)
        command.end()
        assert b"".join(output.data for output in command) == data == read.result()
    assert command.wait().truncated and command.dropped_bytes == 0
    assert jailexec.run("cat", stdin=data, max_output="16m").stdout_bytes == data


@pytest.mark.slow
def test_input_waits_for_a_slow_reader(session):
    command = session.start("until [ -e /tmp/go ]; do sleep 0.1; done; wc -c")
    command.write(bytes(64 << 20))
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(command.write, bytes(2 << 20))
        assert not wait([writing], 0.5).done
        session.run("touch /tmp/go")
        writing.result()
    command.end()
    assert command.wait().stdout == f"{66 << 20}\n"


def test_unread_output_is_bounded(session, monkeypatch):
    monkeypatch.setattr(jailexec._connection, "UNREAD_BYTES_MAX", 200_000)
    command = session.start("yes | head -c 1000000; echo last")
    command.wait()
    kept = b"".join(output.data for output in command)
    assert len(kept) <= 200_000 and kept.endswith(b"last\n") and len(kept) + command.dropped_bytes == 1_000_005


def test_calls_from_threads_overlap(session):
    session.run("mkfifo /tmp/meet")
    with ThreadPoolExecutor(6) as pool:
        reader = pool.submit(session.run, "cat /tmp/meet")
        assert list(pool.map(lambda n: session.run(f"echo {n}").stdout, range(40))) == [f"{n}\n" for n in range(40)]
        session.run("echo met >/tmp/meet")
        assert reader.result().stdout == "met\n"


def test_a_terminal_and_timeouts(session):
    command = session.start("echo; read; stty size; sleep 30", tty=True, id=7)
    assert command.read().text == "\r\n"
    for waiting in command.read, command.wait:
        with pytest.raises(TimeoutError):
            waiting(0.01)
    command.resize(40, 100)
    command.write("\n")
    seen = ""
    while "40 100" not in seen:
        seen += command.read(PATIENCE).text
    assert not command.done
    command.kill(signal.SIGKILL)
    assert command.wait().exit_code == 137 and command.done
    command.kill("TERM")
    assert session.run("cat; tty", tty=True).stdout.startswith("/dev/pts/")


def test_jobs_and_ports(jx):
    jx.write("page", "served")
    with jailexec.Session(publish="any") as session:
        job = session.run("python3 -m http.server 8123 --bind 127.0.0.1", background=True).job
        eventually(lambda: b"Serving" in session.logs(job))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert opener.open(f"http://127.0.0.1:{session.publish(8123)}/page").read() == b"served"
        assert [(each.job, each.status) for each in session.jobs()] == [(job, "running")]
        assert session.kill(job).status == "killed"


def test_a_named_session_is_joined_and_keeps_its_changes(jx):
    with jailexec.Session("work") as first:
        first.run("A=1; touch made")
        with jailexec.Session(session="work") as second:
            assert second.run("echo $A").stdout == "1\n"
        assert first.run("echo $A").stdout == "1\n"
    assert jx("session", "list").records == []
    assert [(each["name"], each["pending"]) for each in jx("sandbox", "list").records] == [("work", 1)]


def test_the_sandbox_of_an_unnamed_session_stays_if_it_has_an_apply_to_undo(jx):
    with jailexec.Session() as session:
        session.run("touch made")
        assert jx("sandbox", "apply", session.name).code == 0
    assert jx("sandbox", "undo", session.name).code == 0 and not (jx.workspace / "made").exists()


@pytest.mark.parametrize("by_option", [False, True])
def test_a_session_outlives_the_folder_that_it_was_opened_from(jx, by_option):
    folder, state = jx.outside / "gone", jx.outside / "relative"
    folder.mkdir()
    os.chdir(folder)
    os.environ["JAILEXEC_STATE"] = "../unused" if by_option else "../relative"
    with jailexec.Session(workspace=jx.workspace, state="../relative" if by_option else None) as session:
        job = session.run("touch made", background=True).job
        os.chdir(jx.workspace)
        folder.rmdir()
        assert [each.job for each in session.jobs()] == [job]
    assert state.exists() and jx("sandbox", "list", "--state", state).records == []


def test_closing_ends_what_runs(jx):
    seconds = unique_seconds()
    session = jailexec.Session()
    commands = [session.start(f"echo; touch made; sleep {seconds}", background=each) for each in (False, True)]
    assert all(command.read() for command in commands)
    session.close()
    session.close()
    assert [command.wait().status for command in commands] == ["killed", "killed"]
    assert processes_with(seconds) == jx("session", "list").records == jx("sandbox", "list").records == []
    with pytest.raises(jailexec.Error, match="closed"):
        session.run("true")


def test_ending_what_has_ended_is_no_error(session):
    command = session.start("cat; echo; sleep 1000")
    command.end()
    command.read()
    command.end()
    session.close()
    command.end()
    command.kill()


def test_a_forgotten_session_ends(jx):
    assert jailexec.Session().start("echo a").wait().ok
    gc.collect()
    eventually(lambda: jx("session", "list").records == jx("sandbox", "list").records == [])


def test_a_dead_jailexec_is_an_exception(jx, session):
    seconds = unique_seconds()
    command = session.start(f"echo; sleep {seconds}")
    command.read()
    session._connection._process.kill()
    for call in command.wait, command.read, lambda: session.run("true"):
        with pytest.raises(jailexec.Error, match="ended by signal 9"):
            call()
    eventually(lambda: processes_with(seconds) == jx("session", "list").records == [])


def test_a_dead_session_is_an_exception(jx, session):
    command = session.start("echo; sleep 30", background=True)
    command.read()
    os.kill(server_of(jx), signal.SIGKILL)
    with pytest.raises(jailexec.Error, match="session"):
        command.wait(PATIENCE / 8)
    with pytest.raises(jailexec.Error, match="session"):
        session.run("true")


@pytest.mark.parametrize("ending", ["sys.exit()", "os.kill(os.getpid(), 9)"])
def test_the_death_of_python_leaves_no_session_even_if_a_fork_lives_on(jx, ending):
    seconds = unique_seconds()
    code = f"""
        session = jailexec.Session()
        for background in False, True:
            session.start("echo; sleep {seconds}", background=background).read()
        if (child := os.fork()) == 0:
            try:
                session.run("true")
            except jailexec.Error:
                sys.exit(session.close())
        assert os.waitpid(child, 0)[1] == 0 and session.run("true").ok
        if os.fork() == 0:
            print("forked", flush=True)
            sys.exit(sys.stdin.read())
        {ending}
    """
    with start_program(jx, code) as process:
        assert process.stdout.readline() == b"forked\n"
        process.wait()
        eventually(lambda: processes_with(seconds) == jx("session", "list").records == [])


def test_a_fork_cannot_wait_for_its_parents_command(jx):
    code = """
        with jailexec.Session() as session:
            command = session.start("cat")
            for waiting in command.wait, command.read:
                if (child := os.fork()) == 0:
                    try:
                        waiting(0)
                    except jailexec.Error:
                        os._exit(0)
                assert os.waitpid(child, 0)[1] == 0
    """
    succeed(jx, *program(jx, code))


def test_ctrl_c_ends_the_command_and_keeps_the_session(jx):
    seconds = [unique_seconds() for _ in range(4)]
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with jailexec.Session(profile="low") as session:
            session.run("kept = 42", language="python")
            for run, code, language in [
                (jailexec.run, "sleep {seconds[0]}", "bash"),
                (session.run, "sleep {seconds[1]} & wait", "bash"),
                (session.run, "trap '' INT; sleep {seconds[2]}", "bash"),
                (session.run, "import subprocess; subprocess.run(['sleep', '{seconds[3]}'])", "python"),
            ]:
                try:
                    run(code, language=language)
                except KeyboardInterrupt:
                    print("interrupted", flush=True)
            print(session.run("kept", language="python").value)
    """
    with start_program(jx, code) as process:
        for each in seconds:
            eventually(lambda: processes_with(each))
            os.killpg(process.pid, signal.SIGINT)
            assert process.stdout.readline() == b"interrupted\n"
            eventually(lambda: not processes_with(each))
        assert process.communicate() == (b"42\n", b"")


def test_a_cancelled_task_ends_its_command():
    async def cancel(run):
        seconds = unique_seconds()
        task = asyncio.create_task(run(f"sleep {seconds}"))
        await asyncio.to_thread(eventually, lambda: processes_with(seconds))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert processes_with(seconds) == []

    async def main():
        async with jailexec.AsyncSession() as session:
            ways = jailexec.run_async, session.run, lambda code: session.start(code).wait()
            await asyncio.gather(*map(cancel, ways))
            command = session.start("cat")
            await command.write("a")
            await command.end()
            assert (await command.wait()).stdout == "a"

    asyncio.run(main())


@pytest.mark.parametrize("background", [False, True])
def test_cancelling_also_ends_what_left_the_process_group(background):
    async def main():
        seconds = unique_seconds()
        async with jailexec.AsyncSession() as session:
            command = session.start(f"setsid sh -c 'echo; sleep {seconds} 1h' & wait", background=background)
            task = asyncio.create_task(command.wait())
            await asyncio.sleep(0)
            await command.read()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            eventually(lambda: not processes_with(seconds))

    asyncio.run(main())


def test_polling_a_command_keeps_nothing_for_each_poll():
    def events():
        gc.collect()
        return sum(type(each) is asyncio.Event for each in gc.get_objects())

    async def main():
        async with jailexec.AsyncSession() as session:
            command = session.start("cat", stream=False)
            before = events()
            for waiting in [command.wait, command.read] * 100:
                with pytest.raises(TimeoutError):
                    await waiting(0)
            assert events() - before < 10

    asyncio.run(main())
