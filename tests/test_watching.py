"""Which changes to files wait for the gate, and what holds when they do not."""
import os
import signal
import stat
from pathlib import Path

import pytest
from harness import children_of, eventually

# Each line of its input names a step. It answers when the step is done.
STEPS = """
import os, sys
def write(): open("a", "w").write("x")
def append(): open("a", "a").write("x")
def temporary(): os.close(os.open("t", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
def folders(): os.mkdir("d"); os.rmdir("d")
def attributes(): os.chmod("a", 0o700); os.truncate("a", 0); os.symlink("a", "s"); os.unlink("s")
def moves(): os.link("a", "b"); os.rename("b", "c")
for line in sys.stdin:
    if line.strip():
        globals()[line.strip()]()
        os.write(1, line.encode())
"""
FILE_STEPS = ["write", "append", "temporary", "folders", "attributes"]
UNWATCHED = ["--raw", "--profile", "build", "--audit-only"]
TIMER = """
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
for _ in range(5000):
    os.mkdir("d"); os.rename("d", "e"); os.rmdir("e")
signal.setitimer(signal.ITIMER_REAL, 0)
"""


def fact(process, name):
    return Path(f"/proc/{process}/{name}").read_text()


def sleeping_call(process):
    """The system call in which it waits for something other than the disk, or None."""
    call = fact(process, "syscall").split()[0]
    is_asleep = "State:\tS" in fact(process, "status")
    return call if call.isdigit() and is_asleep and fact(process, "syscall").startswith(f"{call} ") else None


def first_step_that_waits(caller, steps, *options):
    """Stops the gate, and so shows which step needs it."""
    with caller.start("--raw", *options, "--", "python3", "-c", STEPS) as front:
        front.stdin.write(b"write\n")
        front.stdin.flush()
        assert front.stdout.readline() == b"write\n"
        os.set_blocking(front.stdout.fileno(), False)
        (gate,) = [child for child in children_of(front.pid) if fact(child, "comm") == "jailexec-gate\n"]
        (init,) = children_of(gate)
        (payload,) = children_of(init)
        reading = eventually(lambda: sleeping_call(payload))
        os.kill(gate, signal.SIGSTOP)
        eventually(lambda: "State:\tT" in fact(gate, "status"))
        try:
            for step in steps:
                os.write(front.stdin.fileno(), f"{step}\n".encode())
                if eventually(lambda: front.stdout.readline() or sleeping_call(payload) not in (None, reading)) is True:
                    return step
            return None
        finally:
            os.kill(gate, signal.SIGCONT)
            front.stdin.close()
            assert front.wait() == 0


@pytest.mark.parametrize(
    "options, waiting",
    [
        (["--profile", "build"], None),
        (["--profile", "low", "--workspace-mode", "cow"], "moves"),
        (["--profile", "build", "--watch-files", "always"], "write"),
        (["--profile", "build", "--ledger"], "write"),
        (["--profile", "build", "--ledger", "--watch-files", "never"], None),
        (["--profile", "build", "--sandbox", "one"], "write"),
        (["--profile", "high", "--workspace-mode", "rw", "--audit-only"], "write"),
    ],
)
def test_files_wait_for_the_gate_only_if_someone_will_read_of_them(each, options, waiting):
    assert first_step_that_waits(each, [*FILE_STEPS, "moves"], *options) == waiting


@pytest.mark.parametrize("options", [["--raw"], ["--watch-files", "never"]])
def test_a_timer_interrupts_no_call_that_is_not_watched(each, options):
    assert each("--profile", "build", *options, "--", "python3", "-c", TIMER).code == 0


def test_a_result_says_that_its_list_of_files_was_switched_off(jx):
    run = jx("--profile", "build", "--watch-files", "never", "-c", "echo x >a")
    assert run.files == {} and (jx.workspace / "a").exists()
    assert any("lists no changed files" in warning for warning in run.result["warnings"])


def test_without_namespaces_the_switch_says_that_it_has_no_effect(jx):
    run = jx("--profile", "build", "--isolation", "landlock", "--watch-files", "never", "-c", "echo x >a")
    assert run.files == {"a": "created"}
    assert any("no effect" in warning for warning in run.result["warnings"])


@pytest.mark.parametrize("flags", ["O_RDWR", "O_RDWR | os.O_TRUNC", "O_RDWR | os.O_CREAT", "O_WRONLY"])
def test_no_changed_file_stays_setuid_where_files_are_not_watched(each, flags):
    program = each.write("program", "old content")
    program.chmod(0o4755)
    code = f"""
import mmap, os
file = os.open("program", os.{flags})
if os.fstat(file).st_size and {"RDWR" in flags}:
    mmap.mmap(file, 0)[:3] = b"new"
else:
    os.write(file, b"new")
"""
    each("--raw", "--profile", "build", "--", "python3", "-c", code)
    was_refused = "O_TRUNC" not in flags and "RDWR" in flags
    assert (program.read_text() == "old content") == was_refused
    assert bool(program.stat().st_mode & stat.S_ISUID) == was_refused


def test_no_file_is_made_setuid_where_files_are_not_watched(each):
    code = """
import os
open("plain", "w")
for attempt in (lambda: os.chmod("plain", 0o4755), lambda: os.mknod("node", 0o104755),
                *(lambda flags=flags: os.open("new", os.O_CREAT | flags, 0o4755)
                  for flags in (os.O_WRONLY, os.O_RDWR | os.O_EXCL, os.O_RDWR | os.O_TRUNC))):
    try:
        attempt()
    except PermissionError:
        print("refused")
"""
    assert each(*UNWATCHED, "--", "python3", "-c", code).raw_stdout == b"refused\n" * 5
    assert not any(path.stat().st_mode & stat.S_ISUID for path in each.workspace.iterdir())


def test_a_fifo_in_a_read_only_folder_stays_closed_without_records(each):
    os.mkfifo(each.outside / "fifo")
    each.own()
    reader = os.open(each.outside / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    run = each(*UNWATCHED, "--ro", each.outside, "-c", f"echo x >{each.outside}/fifo")
    assert run.code == 1 and os.read(reader, 10) == b""
    os.close(reader)


def test_a_tracked_secret_that_the_payload_edited_stays_readable_without_records(each):
    each.write(".npmrc", "first\n")
    each.shell("git init -q; git add .npmrc; git -c user.name=a -c user.email=a@example.com commit -qm first")
    assert each(*UNWATCHED, "-c", "echo second >>.npmrc").code == 0
    assert each(*UNWATCHED, "-c", "cat .npmrc").raw_stdout == b"first\nsecond\n"
    each.write(".npmrc", "the user's token\n")
    assert each(*UNWATCHED, "-c", "cat .npmrc").code == 1


def test_on_dev_pythons_started_by_code_buffer_and_cache_as_outside(jx):
    code = "python3 -c 'import sys; print(sys.stdout.write_through, sys.dont_write_bytecode)'"
    assert (jx("-c", code).out, jx("--profile", "dev", "-c", code).out) == ("True True\n", "False False\n")


def test_a_program_keeps_its_own_buffering_and_bytecode(jx):
    code = "import sys; print(sys.stdout.write_through, sys.dont_write_bytecode)"
    assert jx("--", "python3", "-c", code).out == "False False\n"
    assert jx("--language", "python", "-c", code).out == "True True\n"
