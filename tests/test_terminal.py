"""--tty: the payload has a terminal of the jail's own, and the caller's is left as it was found."""
import fcntl
import json
import os
import select
import signal
import struct
import subprocess
import termios

import pytest
from harness import PATIENCE, eventually

SIGNALS = """
import os, signal
numbers = signal.SIGINT, signal.SIGTSTP, signal.SIGWINCH
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
for number in numbers:
    os.write(1, f"{signal.sigwait([number]).name} {os.get_terminal_size().lines};".encode())
input()
"""


class Screen:
    """A terminal with jailexec as its foreground job."""

    def __init__(self, caller, *arguments, job='"$@"'):
        self.master, self.slave = os.openpty()
        self.seen = b""
        self.resize(30)
        self.usual = termios.tcgetattr(self.slave)
        streams = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave}
        options = caller.options(env={"TERM": "vt100", "TOKEN": "sk-canary"}, **streams)
        # The shell leads the session, so that jailexec's death does not hang the terminal up.
        shell = ["env", "--default-signal", "setsid", "--ctty", "sh", "-c"]
        shell += [job + '; echo "status $?;"; exec sleep 600', "sh"]
        options["start_new_session"] = False
        self.shell = subprocess.Popen([*shell, *caller.prefix, caller.binary, "-t", *arguments], **options)

    def resize(self, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, 100, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def await_text(self, text):
        """Returns what came before it."""
        while text.encode() not in self.seen:
            assert select.select([self.master], [], [], PATIENCE)[0], self.seen
            self.seen += os.read(self.master, 65536)
        before, _, self.seen = self.seen.partition(text.encode())
        return before.decode()

    def jailexec(self):
        with open(f"/proc/{self.shell.pid}/task/{self.shell.pid}/children") as children:
            return int(children.read())

    def is_restored(self):
        return termios.tcgetattr(self.slave) == self.usual

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.shell.pid, signal.SIGKILL)
        self.shell.wait()
        os.close(self.master)
        os.close(self.slave)


@pytest.fixture(params=[[], ["--session", "work"]], ids=["alone", "session"])
def way(request):
    return request.param


def test_the_payload_has_a_terminal_of_its_own_with_the_callers_size_and_kind(both_modes, way):
    code = 'stty size; echo "$TERM" >/dev/tty; echo out >/dev/stdout; echo err >&2; stat -L -c %d:%i "$(tty)"; exit 3'
    with Screen(both_modes, *way, "-c", code) as screen:
        lines = screen.await_text("status 3;").split("\r\n")
        assert lines[-6:-2] == ["30 100", "vt100", "out", "err"]
        callers = os.fstat(screen.slave)
        assert ":" in lines[-2] and lines[-2] != f"{callers.st_dev}:{callers.st_ino}"
        assert screen.is_restored()


def test_keys_and_resizing_reach_the_payload(both_modes, way):
    both_modes.write("signals.py", SIGNALS)
    with Screen(both_modes, *way, "--", "python3", "signals.py") as screen:
        screen.await_text("ready")
        for keys, answer in ("\x03", "SIGINT 30;"), ("\x1a", "SIGTSTP 30;"):
            screen.type(keys)
            screen.await_text(answer)
        screen.resize(41)
        screen.await_text("SIGWINCH 41;")
        screen.type("\r")
        assert screen.await_text(";").endswith("status 0")


def test_a_shell_inside_has_job_control(both_modes, way):
    with Screen(both_modes, *way, "--", "bash", "--norc") as screen:
        screen.type("(echo $((6 * 7)); exec sleep 600)\r")
        screen.await_text("42")
        screen.type("\x1a")
        screen.await_text("Stopped")
        screen.type("kill -9 %1; disown; exit 5\r")
        screen.await_text("status 5;")


@pytest.mark.parametrize("ending, status", [("timeout", 124), ("TERM", 143), ("QUIT", 131), ("KILL", 137)])
def test_the_terminal_is_restored_however_the_run_ends(jx, way, ending, status):
    limit = ["--timeout", "1"] * (ending == "timeout")
    with Screen(jx, *way, *limit, "-c", r"stty raw -echo; printf '\033[?25lready'; sleep 600") as screen:
        if not limit:
            screen.await_text("ready")
            assert not screen.is_restored()
            os.kill(screen.jailexec(), signal.Signals["SIG" + ending])
        said = screen.await_text(f"status {status};")
        assert eventually(screen.is_restored)
        if "\033[?25h" not in said:
            screen.await_text("\033[?25h")


def test_what_the_payload_has_not_read_is_not_left_for_the_callers_shell(jx, way):
    with Screen(jx, *way, "-c", "echo ready; read -r -n 1") as screen:
        screen.await_text("ready")
        screen.type("x" * 100 + "\r")
        screen.await_text("status 0;")
        assert not select.select([screen.slave], [], [], 0)[0]


@pytest.mark.parametrize("text", ["", "a\nb\n", "a\nb"])
def test_piped_input_is_typed_and_ends(both_modes, way, text):
    run = both_modes(*way, "--tty", "-c", 'test -t 0 && echo "$(wc -c) bytes"', input=text)
    assert run.code == 0 and run.raw_stdout.endswith(f"{len(text)} bytes\r\n".encode())


def test_no_output_is_lost_and_secrets_are_blanked(jx, way):
    run = jx(*way, "--tty", "--secret", "TOKEN", "-c", "seq 50000; echo $TOKEN", env={"TOKEN": "a-canary-value"})
    lines = run.raw_stdout.decode().split("\r\n")
    assert lines[:-2] == [str(number) for number in range(1, 50001)] and lines[-2] and "canary" not in lines[-2]


def test_the_payload_is_hung_up_on_when_the_reader_leaves(jx):
    run = jx.bare("bash", "-c", '"$0" --tty -- yes | head -n 1; echo "${PIPESTATUS[0]}"', jx.binary)
    assert run.stdout in (b"y\r\n129\n", b"y\r\n1\n")


@pytest.mark.parametrize("command", [["--jsonl"], ["mcp"]])
def test_a_way_in_that_answers_with_records_refuses_it(jx, command):
    run = jx(*command, "--tty")
    assert run.code == 125 and "--tty" in run.stderr


def test_a_mode_that_another_program_has_set_since_is_kept(jx):
    with Screen(jx, "-c", "echo ready; read -r") as screen:
        screen.await_text("ready")
        pagers = termios.tcgetattr(screen.slave)
        pagers[3] |= termios.ISIG
        termios.tcsetattr(screen.slave, termios.TCSANOW, pagers)
        screen.type("\r")
        screen.await_text("status 0;")
        assert termios.tcgetattr(screen.slave) == pagers


def test_a_background_job_leaves_the_terminal_alone(jx):
    with Screen(jx, "-c", "true", job='set -m; "$@" & set +m; wait $!') as screen:
        assert "background job" in screen.await_text("status ")
        assert screen.await_text(";") == "125" and screen.is_restored()


def test_a_hook_refuses_it(jx):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "true"}}
    run = jx("hook", "claude-code", "--tty", input=json.dumps({**event, "cwd": str(jx.workspace)}))
    assert b"--tty cannot be used with a hook" in run.raw_stdout


def test_piped_input_ends_for_a_line_editor_and_for_each_reader(jx):
    run = jx("--tty", "-c", "cat; cat; bash --norc; exit 7", input="a\n")
    assert run.code == 7


def test_our_own_line_comes_after_the_raw_mode(jx):
    with Screen(jx, "--", "no-such-program") as screen:
        assert "not found in the jail\r\n" in screen.await_text("status 127;")


def test_a_typed_letter_shows_at_once_though_a_secret_begins_with_it(jx):
    with Screen(jx, "--secret", "TOKEN", "-c", "echo ready; read -r") as screen:
        screen.await_text("ready\r\n")
        for keys, echo in ("ls", "ls"), ("s", "s"), ("k", "k"), ("-canary.", "[secret]."):
            screen.type(keys)
            assert screen.await_text(echo) == ""


def test_reading_the_terminal_never_holds_up_the_run(jx, way):
    """With this mode a read waits after poll has answered, as it does when a pager has taken the key."""
    with Screen(jx, *way, "--timeout", "20", "-c", "echo ready; read -r") as screen:
        screen.await_text("ready")
        mode = termios.tcgetattr(screen.slave)
        mode[6][termios.VMIN], mode[6][termios.VTIME] = 10, 255
        termios.tcsetattr(screen.slave, termios.TCSANOW, mode)
        screen.type("\r")
        assert screen.await_text(";").endswith("status 0")
