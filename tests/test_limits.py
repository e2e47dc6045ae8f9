"""Limits hold for the whole tree. Every payload here is bounded, so a broken limit harms nothing."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import KERNEL, eventually, processes_with, unique_seconds

HOLD = "import time; data = b'x' * ({} << 20); time.sleep({})"


def python(caller, code, *flags):
    return caller("--audit-only", "--language", "python", *flags, "-c", code)


def scratch_policy(caller):
    return caller.policy(f"[jail]\nscratch-folder = {caller.outside}\n[limits]\ndisk = 300m")


def scratch_folders(caller):
    return list(caller.outside.glob("jailexec-*/*"))


def test_timeout_keeps_the_output_so_far(anywhere):
    seconds = unique_seconds()
    run = anywhere(
        "--timeout", "0.5", "--cpu", "4", "-c", f"trap '' TERM; echo before; setsid sleep {seconds} & sleep {seconds}"
    )
    assert (run.ending, run.result["stdout"]) == (("timeout", "timeout", 124), "before\n")
    assert not processes_with(seconds)


def test_cpu_time_is_summed_over_short_children(anywhere):
    run = anywhere("--cpu", "0.01", "--timeout", "30", "-c", "for i in {1..200}; do seq 3000000 >/dev/null; done")
    assert run.ending == ("killed", "cpu", 137)
    assert run.result["usage"]["cpu_ms"] >= 300


def test_cpu_time_of_children_that_nobody_waits_for_counts(anywhere):
    # The pipe closes when a child ends. With a sleep instead, a busy machine would let them pile up.
    code = (
        "import os, signal, time\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\nfor i in range(60):\n"
        "    ended, running = os.pipe()\n"
        "    if not os.fork():\n        while time.process_time() < 0.1: pass\n        os._exit(0)\n"
        "    os.close(running); os.read(ended, 1); os.close(ended)"
    )
    assert python(anywhere, code, "--cpu", "0.01", "--timeout", "100").ending == ("killed", "cpu", 137)


def test_ctrl_z_does_not_lift_the_limits(jx):
    with jx.start(
        "--memory", "64m", "-c", "input(); " + HOLD.format(200, 10), start_new_session=False, process_group=0
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTSTP)
        process.communicate(b"\n", timeout=60)
    assert process.returncode == 137


def test_cpu_is_also_a_set_of_cores(jx):
    assert jx("--cpu", "0.5", "-c", "taskset ffff nproc").out == "1\n"
    assert jx("--cpu", "2", "--", "nproc").out == f"{min(2, len(os.sched_getaffinity(0)))}\n"


def test_memory(anywhere):
    run = python(anywhere, HOLD.format(200, 10), "--memory", "64m")
    assert run.ending == ("killed", "memory", 137)
    assert "64 MiB (--memory)" in run.message and run.result["usage"]["memory_peak_bytes"] > 64 << 20


def test_memory_is_summed_over_processes(anywhere):
    code = f'for i in 1 2 3 4; do python3 -c "{HOLD.format(30, 10)}" & done; wait'
    assert anywhere("--memory", "96m", "-c", code).ending == ("killed", "memory", 137)


@pytest.mark.parametrize(
    "code",
    [
        "import mmap, time; m = mmap.mmap(-1, 90 << 20)\nfor i in range(90): m.write(bytes(1 << 20))\ntime.sleep(10)",
        "import time; f = open('/tmp/f', 'wb')\nfor i in range(90): f.write(bytes(1 << 20))\ntime.sleep(10)",
        "import ctypes as c, time; l = c.CDLL(None); l.shmat.restype = c.c_void_p\nfor i in range(9):\n"
        "    at = l.shmat(l.shmget(0, 10 << 20, 0o600), None, 0); c.memset(at, 1, 10 << 20); l.shmdt(c.c_void_p(at))\n"
        "time.sleep(10)",
    ],
    ids=["shared map", "scratch file", "System V segment"],
)
def test_memory_outside_the_heap_counts(anywhere, code):
    if "/tmp" in code or "shmget" in code:
        anywhere.needs_namespaces("the scratch space is on disk, and there are no System V segments")
    # Before Linux 6.6, a copy-on-write layer takes the scratch space to the disk.
    mode = "cow" if KERNEL >= (6, 6) else "ro"
    assert python(anywhere, code, "--memory", "64m", "--workspace-mode", mode).ending == ("killed", "memory", 137)


def test_memory_counts_after_the_first_thread_has_exited(anywhere):
    run = anywhere("--memory", "64m", "--ro", anywhere.programs, "--", anywhere.programs / "probe", "hoard")
    assert run.ending == ("killed", "memory", 137)


@pytest.mark.parametrize(
    "code",
    [
        "import mmap, time; m = mmap.mmap(-1, 8 << 30, flags=mmap.MAP_PRIVATE, prot=0); time.sleep(0.2)",
        "import os, time; data = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(0.4)",
        "import subprocess; data = b'x' * (60 << 20)\nfor i in range(100): subprocess.run('true')",
        "import mmap, time; f = open('/dev/shm/f', 'w+b'); f.truncate(60 << 20); m = mmap.mmap(f.fileno(), 0)\n"
        "for i in range(60): m.write(bytes(1 << 20))\ntime.sleep(0.4)",
        "import mmap, os, time; f = os.memfd_create('x'); os.ftruncate(f, 60 << 20); m = mmap.mmap(f, 0)\n"
        "for i in range(60): m.write(bytes(1 << 20))\ntime.sleep(0.4)",
    ],
    ids=["reserved", "forked", "vforked", "mapped scratch file", "mapped memfd"],
)
def test_memory_is_real_and_counted_once(anywhere, code):
    assert python(anywhere, code, "--memory", "96m").ending == ("ok", None, 0)


def test_processes(anywhere):
    assert anywhere("--processes", "5", "-c", "for i in 1 2 3 4; do sleep 0.5 & done; wait").ending == ("ok", None, 0)
    run = anywhere("--processes", "5", "-c", "for i in 1 2 3 4 5; do sleep 10 & done; wait")
    assert run.ending == ("killed", "processes", 137) and run.result["usage"]["processes_peak"] == 6


def test_threads_have_a_higher_cap_of_their_own(anywhere):
    code = (
        "import threading, time\nthreading.stack_size(1 << 16)\ntry:\n"
        "    for i in range({}): threading.Thread(target=time.sleep, args=[{}]).start()\nexcept RuntimeError: pass"
    )
    assert python(anywhere, code.format(100, 0.3), "--processes", "2").ending == ("ok", None, 0)
    assert python(anywhere, code.format(400, 10), "--processes", "2").ending == ("killed", "processes", 137)


@pytest.mark.parametrize(
    "code",
    [
        "head -c 9M /dev/zero > $TMPDIR/f",
        "for i in 1 2 3; do head -c 3M /dev/zero > f$i; done",
        "head -c 5M /dev/zero > ~/f; head -c 5M /dev/zero > /dev/shm/f; true",
    ],
)
def test_disk(anywhere, code):
    run = anywhere("--disk", "8m", "-c", code)
    assert run.ending == ("killed", "disk", 137) and "--disk" in run.message


def test_empty_files_fill_the_disk(anywhere):
    run = anywhere("--disk", "1m", "-c", "cd $TMPDIR; seq 1500 | xargs touch")
    assert run.ending == ("killed", "disk", 137) and "--disk" in run.message


def test_a_rw_workspace_has_a_cap_for_each_file(anywhere):
    flags = ["--disk", "1m", "--workspace-mode", "rw", "-c"]
    assert anywhere(*flags, "for i in 1 2 3; do head -c 900k /dev/zero > f$i; done").ending == ("ok", None, 0)
    assert anywhere(*flags, "head -c 3M /dev/zero > big").ending == ("killed", "disk", 137)
    assert (anywhere.workspace / "big").stat().st_size == 1 << 20
    anywhere(*flags, "touch reserved; fallocate --keep-size -l 8m reserved")
    assert (anywhere.workspace / "reserved").stat().st_blocks == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "cd; mkdir d; for i in 1 2 3 4; do fallocate -l 90m d/$i; done; chmod 0 d; sleep 10",
        'for i in 3 4 5 6; do eval "exec $i>~/f"; rm ~/f; fallocate -l 90m /dev/fd/$i; done; sleep 10',
    ],
    ids=["unreadable folder", "deleted files"],
)
def test_scratch_on_disk_is_measured_and_removed(anywhere, code):
    assert anywhere("--policy", scratch_policy(anywhere), "-c", code).ending == ("killed", "disk", 137)
    assert scratch_folders(anywhere) == []


def test_scratch_on_disk_is_not_memory_and_goes_at_any_depth(anywhere):
    code = "head -c 60M /dev/zero > ~/f; sleep 0.1; touch x; mkdir -p ~/$(printf 'd/%.0s' {1..1500}); chmod 0 ~/d"
    run = anywhere("--policy", scratch_policy(anywhere), "--memory", "32m", "-c", code)
    assert (run.ending, run.files) == (("ok", None, 0), {"x": "created"})
    assert scratch_folders(anywhere) == []


def test_a_flood_of_output_ends_the_run(jx):
    policy = jx.policy("[limits]\ntotal-output = 4m")
    run = jx("--policy", policy, "-c", "head -c 50M /dev/zero | tr '\\0' x")
    assert run.ending == ("killed", "output", 137) and run.result["truncated"]


@pytest.mark.parametrize("flag", ["--raw", "--stream"])
def test_a_stalled_reader_does_not_suspend_the_timeout(jx, flag):
    seconds = unique_seconds()
    with jx.start(flag, "--timeout", "1", "-c", f"sleep {seconds} & head -c 20M /dev/zero; wait") as process:
        eventually(lambda: processes_with(seconds))
        eventually(lambda: not processes_with(seconds))
        process.communicate()
    assert process.returncode == 124


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_jailexec(anywhere, number):
    seconds = unique_seconds()
    code = f"touch ~/f; (setsid nohup sleep {seconds} &); sleep {seconds}"
    with anywhere.start("--policy", scratch_policy(anywhere), "-c", code, preexec_fn=reset_signals) as process:
        eventually(lambda: len(processes_with(seconds)) == 2)
        assert scratch_folders(anywhere)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        os.killpg(process.pid, number)
        last = json.loads(process.stdout.read().splitlines()[-1])
    if number != signal.SIGKILL:
        assert (last["status"], last["reason"]["kind"], process.returncode) == ("killed", "cancelled", 128 + number)
    eventually(
        lambda: not processes_with(seconds) and not scratch_folders(anywhere) and not any(map(is_alive, children))
    )


def reset_signals():
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def is_alive(process):
    try:
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


def test_the_run_ends_when_the_reader_of_records_leaves(jx):
    seconds = unique_seconds()
    with jx.start("-c", f"sleep {seconds}") as process:
        eventually(lambda: processes_with(seconds))
        process.stdout.close()
        assert process.wait() == 125
    assert not processes_with(seconds)


def test_a_stopped_front_does_not_lift_the_timeout(jx):
    seconds = unique_seconds()
    with jx.start("--timeout", "1", "-c", f"sleep {seconds}") as process:
        eventually(lambda: processes_with(seconds))
        process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: not processes_with(seconds))
        finally:
            process.send_signal(signal.SIGCONT)
        assert process.wait() == 124
