"""What a command costs in a session, and what a session costs while it waits."""
import json
import subprocess
import time
from pathlib import Path

from latency import BASH, BUBBLEWRAP, CALL, HELLO, IS_OK, after_pause, exchange, serving
from overhead import cpu_seconds, own_processes
from timing import medians, milliseconds, seconds_of

STATE = ["--state", "../state"]


def session_commands(binary: str) -> None:
    command = [binary, *STATE, "--session", "cli", "-c", "true"]
    with (
        serving(binary, *STATE, "--session", "jsonl", "--jsonl") as jsonl,
        serving(binary, *STATE, "--session", "mcp", "mcp") as mcp,
    ):
        exchange(mcp, HELLO, 1, b'"result"')
        line, tool, process, bash, bubblewrap, statement, python = medians(
            150,
            lambda: exchange(jsonl, {"code": "true"}, 2, IS_OK),
            lambda: exchange(mcp, CALL, 1, IS_OK),
            lambda: after_pause(command),
            lambda: after_pause(BASH),
            lambda: after_pause(BUBBLEWRAP),
            lambda: exchange(jsonl, {"code": "x = 1", "language": "python"}, 2, IS_OK),
            lambda: after_pause(["python3", "-c", "x = 1"]),
        )
    seconds_of([binary, *STATE, "session", "stop", "--all"])
    for name, ours in ("--jsonl", line), ("mcp", tool), ("a new process", process):
        print(
            f"a session's command, by {name}: {ours / bash:.2f} x bash, {ours / bubblewrap:.2f} x bubblewrap "
            f"({milliseconds(ours)}; {milliseconds(bash)}; {milliseconds(bubblewrap)})"
        )
    print(f"a Python statement: {statement / python:.3f} x starting Python ({milliseconds(statement)})")


def proportional_megabytes(process: int) -> float:
    """Pages that several processes share count for each in part, so that the sum is what all of them take."""
    rollup = Path(f"/proc/{process}/smaps_rollup").read_text()
    return int(rollup.partition("\nPss:")[2].split()[0]) * 1024 / 1e6


def idle_session(binary: str) -> None:
    for language, code in ("bash", "true"), ("python", "x = 1"):
        seconds_of([binary, *STATE, "--session", "idle", "--language", language, "-c", code])
        time.sleep(3)
        server = json.loads(subprocess.check_output([binary, *STATE, "session", "list"]))["pid"]
        processes = own_processes(server)
        before = cpu_seconds(processes)
        time.sleep(10)
        share = (cpu_seconds(processes) - before) / 10
        try:
            memory = f"{sum(map(proportional_megabytes, processes)):.1f} MB"
        except PermissionError:
            memory = "a size that only root can read"
        print(f"a session that is idle after {language}: {len(processes)} processes, {share:.3%} of a core, {memory}")
    seconds_of([binary, *STATE, "session", "stop", "idle"])
