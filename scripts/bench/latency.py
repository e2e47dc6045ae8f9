"""What an agent pays for each command."""
import json
import os
import subprocess
import time
from pathlib import Path

from timing import medians, milliseconds, seconds_of

BUBBLEWRAP = (
    "bwrap --unshare-all --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin --symlink usr/lib /lib "
    "--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp bash -c true"
).split()
BASH = ["bash", "-c", "true"]
TYPICAL_COMMAND = "cd src && grep -rn TODO . | sort | head -20"
# An agent takes far longer to think. Bare bash gets the same pause, and so the same cold start.
PAUSE = 0.03
RPC: dict[str, object] = {"jsonrpc": "2.0", "id": 1}
HELLO = RPC | {"method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}}}
CALL = RPC | {"method": "tools/call", "params": {"name": "execute_os_command", "arguments": {"command": "true"}}}
IS_OK = b'"status":"ok"'


def start_up(binary: str) -> None:
    ours, theirs, bare = medians(
        500, lambda: seconds_of([binary, "-c", "true"]), lambda: seconds_of(BUBBLEWRAP), lambda: seconds_of(BASH)
    )
    print(
        f"start-up: {ours / theirs:.2f} x bubblewrap "
        f"({milliseconds(ours)}; bubblewrap {milliseconds(theirs)}; bare bash {milliseconds(bare)})"
    )
    if (baseline := Path(binary).with_name("baseline")).exists():
        compare_start_up(binary, str(baseline))


def compare_start_up(binary: str, baseline: str) -> None:
    for network in "none", "public":
        run = ["--network", network, "-c", "true"]
        ours, theirs = medians(500, lambda: seconds_of([binary, *run]), lambda: seconds_of([baseline, *run]))
        print(
            f"start-up with --network {network}: {(ours - theirs) * 1000:+.2f} ms on the baseline "
            f"({milliseconds(ours)}; {milliseconds(theirs)})"
        )


def exchange(server: "subprocess.Popen[bytes]", message: object, answers: int, expected: bytes) -> float:
    assert server.stdin and server.stdout
    line = json.dumps(message).encode() + b"\n"
    time.sleep(PAUSE)
    start = time.perf_counter()
    os.write(server.stdin.fileno(), line)
    lines = [server.stdout.readline() for _ in range(answers)]
    elapsed = time.perf_counter() - start
    assert expected in lines[-1], lines
    return elapsed


def after_pause(argv: list[str]) -> float:
    time.sleep(PAUSE)
    return seconds_of(argv)


def serving(*argv: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def waiting(binary: str) -> None:
    with serving(binary, "--jsonl") as jsonl, serving(binary, "mcp", "--state", "../state") as mcp:
        exchange(mcp, HELLO, 1, b'"result"')
        line, tool, bash = medians(
            150,
            lambda: exchange(jsonl, {"code": "true"}, 2, IS_OK),
            lambda: exchange(mcp, CALL, 1, IS_OK),
            lambda: after_pause(BASH),
        )
    for name, ours in ("--jsonl", line), ("mcp", tool):
        print(f"a request to a waiting {name}: {ours / bash:.2f} x bash ({milliseconds(ours)}; {milliseconds(bash)})")


def batch(binary: str) -> None:
    count = 1000
    Path("../requests").write_text('{"code": "true"}\n' * count)
    Path("../words").write_text("x\n" * count)
    ours, theirs = medians(
        3,
        lambda: seconds_of([binary, "--jsonl", "--jobs", "2"], "../requests"),
        lambda: seconds_of(["xargs", "-P2", "-n1", *BUBBLEWRAP], "../words"),
    )
    print(
        f"--jobs 2: {theirs / ours:.2f} x the rate of bubblewrap ({count / ours:.0f} and {count / theirs:.0f} a second)"
    )


def one_check(binary: str) -> None:
    ours, start, bare = medians(
        500,
        lambda: seconds_of([binary, "check", "-c", TYPICAL_COMMAND]),
        lambda: seconds_of([binary, "--version"]),
        lambda: seconds_of(BASH),
    )
    print(f"check -c: {ours / bare:.2f} x bash ({milliseconds(ours)}); --version alone: {start / bare:.2f} x")


def large_workspace(binary: str) -> None:
    def echo(workspace: str) -> float:
        return seconds_of([binary, "--workspace", workspace, "-c", "echo hi"], may_warn=True)

    os.mkdir("empty")
    for folders, files in (200, 10), (2000, 10), (300, 1000):
        name = f"{folders * files:,} files in {folders:,} folders"
        for folder in range(folders):
            os.makedirs(f"{name}/{folder}")
            for file in range(files):
                os.mknod(f"{name}/{folder}/{file}")
        full, empty = medians(100, lambda: echo(name), lambda: echo("empty"))
        print(f"echo among {name}: {full / empty:.2f} x that in an empty workspace")
