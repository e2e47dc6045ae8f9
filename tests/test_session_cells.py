"""A session's Python and Node. test_drivers.py has what the drivers do by themselves."""
import base64
import contextlib
import shutil
import signal
from pathlib import Path

import pytest

from harness import eventually, refusing_rules
from sessions import Session, last_record


def says_lost(run):
    return any("variables" in warning and "lost" in warning for warning in run.result.get("warnings", []))


@pytest.fixture
def with_node(jx):
    jx.environment["PATH"] += ":" + shutil.which("node").rpartition("/")[0]
    return jx


def test_python_keeps_its_variables_and_shows_the_last_expression(both_modes):
    session = Session(both_modes)
    assert "value" not in session.python("import math; x = [1]").result
    run = session.python("print('out'); x + [math.floor(2.5)]")
    assert (run.out, run.result["value"]) == ("out\n", "[1, 2]")
    failed = session.python("y = 2\n1 / 0")
    assert failed.ending == ("failed", None, 1) and "ZeroDivisionError" in failed.result["stderr"]
    assert session.python("raise SystemExit(4)").code == 4
    assert session.python("y", "--raw").raw_stdout == b"2\n"


def test_node_keeps_its_variables_and_shows_the_last_expression(with_node):
    session = Session(with_node, "--cpu", "4")
    session.node("const path = require('path'); let n = await Promise.resolve(2)")
    run = session.node("console.log(path.sep); ({n})")
    assert (run.out, run.result["value"]) == ("/\n", "{ n: 2 }")
    stopped = session.node("while (true) {}", "--timeout", "0.5")
    assert stopped.ending == ("timeout", "timeout", 124) and not says_lost(stopped)
    assert session.node("n").result["value"] == "2"


def test_code_of_no_named_language_finds_its_interpreter(jx):
    jx.write("set.py", "import sys\nword = sys.argv[1]\n")
    session = Session(jx)
    session("set.py", "--", "given")
    assert session("-c", "import os\nprint(word)").out == "given\n"


def test_an_interpreter_starts_in_the_shells_state_and_shares_its_folder(both_modes):
    both_modes.write("a/b/module.py", "name = 'mine'")
    session = Session(both_modes)
    session.bash("python3 -m venv --without-pip $TMPDIR/env; . $TMPDIR/env/bin/activate; cd a")
    assert session.python("import os, sys; os.chdir('b'); sys.prefix[-4:]").result["value"] == "'/env'"
    assert session.python("import module; module.name").result["value"] == "'mine'"
    assert session.bash("ls; deactivate").out == "module.py\n"
    assert "PATH has changed" in session.python("1").result["warnings"][0]


def test_each_cell_has_its_own_input_files_and_programs(each):
    session = Session(each, "--profile", "low")
    assert session.python("import sys; sys.stdin.readline()", input="a\nleft\n").result["value"] == "'a\\n'"
    assert session.python("sys.stdin.read()", input="b").result["value"] == "'b'"
    assert session.python("sys.stdin.read()").result["value"] == "''"
    for change in "created", "modified":
        run = session.python("import subprocess; subprocess.run(['tee', '-a', 'f'], input=b'x').returncode")
        assert run.files == {"f": change}
        assert [program["argv"] for program in run.result["programs"]] == [["tee", "-a", "f"]]


def test_a_reader_that_leaves_does_not_spoil_the_next_cell(jx):
    jx.shell(f"{jx.binary} --session work --raw --language python -c 'x = 1\nwhile True: print(x)' | head -1")
    assert Session(jx).python("print(x)").out == "1\n"


@pytest.mark.slow
def test_a_plot_is_an_image(jx):
    session = Session(jx)
    run = session.python("import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()")
    (image,) = run.result["images"]
    assert image["mime_type"] == "image/png" and base64.b64decode(image["data_base64"]).startswith(b"\x89PNG")
    assert "images" not in session.python("1").result


def test_a_timeout_and_an_interrupt_keep_the_variables(both_modes):
    session = Session(both_modes)
    session.python("import time; x = 1")
    run = session.python("x = 2; time.sleep(30)", "--timeout", "0.5")
    assert run.ending == ("timeout", "timeout", 124) and not says_lost(run)
    client = session.start("--stream", "--language", "python", "-c", "x += 1; print(x); time.sleep(30)")
    eventually(lambda: b'"output"' in client.stdout.readline())
    client.send_signal(signal.SIGINT)
    assert last_record(client.communicate()[0])["reason"]["kind"] == "cancelled"
    assert session.python("x").result["value"] == "3"


@pytest.mark.parametrize(
    "code, ending",
    [
        ("os._exit(5)", ("failed", None, 5)),
        ("signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(30)", ("timeout", "timeout", 124)),
        ("b = b'x' * 300_000_000; time.sleep(30)", ("killed", "memory", 137)),
    ],
)
def test_the_result_says_when_the_variables_are_lost(jx, code, ending):
    session = Session(jx, "--memory", "100m")
    session.python("import os, signal, time; x = 1")
    run = session.python(code, "--timeout", "0.5" if "SIGINT" in code else "20")
    assert run.ending == ending and says_lost(run)
    assert session.python("'x' in dir()").result["value"] == "False"


def test_a_loss_between_two_cells_is_told_to_the_next(jx):
    session = Session(jx)
    interpreter = session.python("import os; os.getpid()").result["value"]
    session.bash(f"kill -9 {interpreter}; while kill -0 {interpreter}; do sleep 0.01; done")
    assert says_lost(session.python("1"))
    assert not says_lost(session.python("2"))


def test_what_a_thread_prints_between_cells_goes_to_the_log(jx):
    session = Session(jx)
    session.bash("mkfifo /tmp/go")
    session.python("import threading; threading.Thread(target=lambda: print(open('/tmp/go').read())).start()")
    session.bash("echo -n between > /tmp/go")
    eventually(lambda: session.log("python") == "between\n")
    assert session.python("print('own')").out == "own\n"


def test_what_a_thread_does_between_cells_is_recorded_and_named(jx):
    session = Session(jx)
    session.bash("mkfifo /tmp/go")
    session.python("import threading; threading.Thread(target=lambda: open(open('/tmp/go').read(), 'w')).start()")
    session.bash("echo -n made > /tmp/go; until [ -e made ]; do sleep 0.01; done")
    assert "session jobs work" in session.python("1").result["warnings"][0]
    assert session.job("python")["files"] == [{"path": "made", "change": "created"}]


def test_a_large_shell_and_a_thread_that_prints_hold_up_nothing(jx):
    session = Session(jx)
    session.python("import threading\ndef chat():\n while True: print('x' * 9999)")
    session.bash("printf -v large %900000s")
    session.python("threading.Thread(target=chat, daemon=True).start()", "--raw")
    assert [session.python("chat.__name__").result["value"] for _ in range(5)] == ["'chat'"] * 5


def test_a_false_reply_does_not_end_the_timeout(jx):
    code = "import os, time; os.write(253, b'status\\0' b'0\\0'); time.sleep(20)"
    assert Session(jx).python(code, "--tty", "--timeout", "1").code == 124


def test_the_check_knows_the_imports_of_earlier_cells(jx):
    session = Session(jx)
    session.python("from shutil import rmtree as tidy")
    check = ["check", "--language", "python", "-c", "tidy('/etc')"]
    assert refusing_rules(jx(*check, "--session", "work").check)
    assert not refusing_rules(jx(*check).check)


def test_a_background_cell_has_an_interpreter_of_its_own(jx):
    session = Session(jx)
    session.python("x = 1")
    job = session.python("print('x' in dir()); 7", "--background").result["job"]
    assert session.ended(job)["value"] == "7" and session.log(job) == "False\n"


@pytest.mark.parametrize("has_shell", [False, True])
def test_the_strictest_profile_has_interpreters_too(jx, has_shell):
    session = Session(jx, "--profile", "high", "--agent-id", "bot", "--justification", "a test")
    if has_shell:
        assert session.bash("a=1").out == ""
    session.python("x = 1")
    assert session.python("print(x)").out == "1\n"


def awaits_an_answer(client):
    folder = Path(f"/proc/{client}")
    with contextlib.suppress(OSError):
        has_socket = any(str(fd.readlink()).startswith("socket:") for fd in (folder / "fd").iterdir())
        return has_socket and "(jailexec) S" in (folder / "stat").read_text()


def test_a_cell_that_waits_for_its_turn_does_not_outlive_a_stop(jx):
    session = Session(jx)
    running = session.start("--raw", "--language", "python", "-c", "print('begun', flush=True); input()")
    assert running.stdout.readline() == b"begun\n"
    waiting = session.start("--language", "python", "-c", "print('ran')")
    assert eventually(lambda: awaits_an_answer(waiting.pid))
    assert session.listed() and session.ask("stop").code == 0
    assert last_record(waiting.communicate()[0])["reason"]["kind"] == "cancelled" and not session.listed()
    running.communicate()


def test_the_error_of_an_earlier_cells_timer_does_not_end_this_cell(with_node):
    session = Session(with_node, "--cpu", "4")
    session.node("let go; setInterval(() => { if (go) { go(); go = null; throw new Error('late') } }, 20).unref(); 0")
    run = session.node("await new Promise((done) => { go = () => {}; setTimeout(done, 300) }); console.log('done')")
    assert run.out == "done\n" and "late" in run.result["stderr"]
