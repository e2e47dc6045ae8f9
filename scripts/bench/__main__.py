"""Benchmarks. Competitors take turns within one run, and the figure is the ratio of their medians.

Usage: bench.py BINARY [COMMANDS.jsonl]
"""
import contextlib
import json
import os
import shutil
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
ORDINARY_ID = 54321
BUBBLEWRAP = (
    "bwrap --unshare-all --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin --symlink usr/lib /lib "
    "--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp bash -c true"
).split()
LINES = {
    "bash": 'grep -rn "$name" src | sort > out.txt\n',
    "python": "total = compute(items[0], key='x')\n",
    "node": "total = compute(items[0], {key: 'x'});\n",
}
FILL = """
CREATE TEMP TABLE copies AS WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {runs} - 1)
    SELECT 2 * n AS shift, 'agent-' || (n % {agents}) AS agent FROM numbers;
INSERT INTO records SELECT NULL, chain, seq + shift, run + shift, time, line FROM copies CROSS JOIN records;
INSERT INTO terms SELECT replace(term, 'agent-0', agent), chain, run + shift FROM copies, terms;
INSERT INTO activity SELECT copies.agent, time - 3600 - shift, run + shift, command, 1, cpu, 0 FROM copies, activity;
UPDATE head SET seq = 2 * {runs};
"""


def seconds_of(argv: list[str], stdin: str = os.devnull, status: int = 0) -> float:
    streams = [(os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    program = shutil.which(argv[0]) or sys.exit(f"{argv[0]} is not installed")
    start = time.perf_counter()
    _, ending = os.waitpid(os.posix_spawn(program, argv, os.environ, file_actions=streams), 0)
    elapsed = time.perf_counter() - start
    if os.waitstatus_to_exitcode(ending) != status:
        sys.exit(f"{' '.join(argv)} ended with {os.waitstatus_to_exitcode(ending)}")
    return elapsed


def medians(rounds: int, *competitors: Callable[[], float]) -> list[float]:
    times = [[competitor() for competitor in competitors] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def start_up(binary: str) -> None:
    ours, theirs, bare = medians(
        500,
        lambda: seconds_of([binary, "-c", "true"]),
        lambda: seconds_of(BUBBLEWRAP),
        lambda: seconds_of(["bash", "-c", "true"]),
    )
    print(
        f"start-up as {'root' if os.geteuid() == 0 else 'a user'}: {ours / theirs:.2f} x bubblewrap "
        f"({ours * 1000:.1f} ms; bubblewrap {theirs * 1000:.1f} ms; bare bash {bare * 1000:.1f} ms)",
        flush=True,
    )


def start_up_as_user(binary: str) -> None:
    shutil.copy(__file__, "bench.py")
    for path in ".", "bench.py", binary:
        os.chown(path, ORDINARY_ID, ORDINARY_ID)
    subprocess.run(
        [sys.executable, "-Bc", f"import bench; bench.start_up({binary!r})"],
        check=True,
        user=ORDINARY_ID,
        group=ORDINARY_ID,
        extra_groups=[],
        env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"},
    )


def large_workspace(binary: str) -> None:
    for folder in range(300):
        os.makedirs(f"full/{folder}")
        for name in range(1000):
            os.mknod(f"full/{folder}/{name}")
    os.mkdir("empty")
    full, empty = medians(
        200,
        lambda: seconds_of([binary, "--workspace", "full", "-c", "echo hi"]),
        lambda: seconds_of([binary, "--workspace", "empty", "-c", "echo hi"]),
    )
    print(f"echo in a workspace of 300,000 files: {full / empty:.2f} x that in an empty one", flush=True)


def unused_network(binary: str) -> None:
    public, loopback = medians(
        1000,
        lambda: seconds_of([binary, "--network", "public", "-c", "true"]),
        lambda: seconds_of([binary, "--network", "loopback", "-c", "true"]),
    )
    print(f"a network that is not used: {public / loopback:.3f} x loopback ({(public - loopback) * 1000:+.2f} ms)")


def download(binary: str) -> None:
    with open("download", "wb") as file:
        file.truncate(2**31)

    def serve(server: socket.socket) -> None:
        while True:
            with server.accept()[0] as peer, open("download", "rb") as content:
                peer.recv(4096)
                peer.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % 2**31)
                peer.sendfile(content)

    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, args=[server], daemon=True).start()
    host = f"127.0.0.1:{server.getsockname()[1]}"
    curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--output", os.devnull, host]
    jailed, direct = medians(
        7,
        lambda: seconds_of([binary, "--profile", "build", "--allow-host", host, "--", *curl]),
        lambda: seconds_of(curl),
    )
    print(f"a download of 2 GiB: {direct / jailed:.2f} x the direct rate ({2 / jailed:.1f} GiB/s)", flush=True)
    os.remove("download")


def filled_ledger(binary: str, records: int) -> list[str]:
    """Copies one run, as the work of agents that have 500 runs each. Returns the options that use that ledger."""
    Path("quota.ini").write_text("[quota]\nruns = 100000\noverall-runs = 100000\n")
    options = ["--state", f"../ledger-{records}", "--policy", "quota.ini", "--agent-id", "agent-0"]
    seconds_of([binary, *options, "-c", "true"])
    with contextlib.closing(sqlite3.connect(f"../ledger-{records}/ledger.db")) as database:
        database.executescript(FILL.format(runs=records // 2, agents=records // 1000))
    return options


def ledger(binary: str) -> None:
    small, large = filled_ledger(binary, 1000), filled_ledger(binary, 1000000)
    os.sync()
    times = [
        [seconds_of([binary, *options, "-c", "true"]) * 1000 for options in (list[str](), small, large)]
        for _ in range(500)
    ]
    columns = list(zip(*times))
    averages = {
        "median": [statistics.median(column) for column in columns],
        "mean": [statistics.fmean(column) for column in columns],
    }
    for name, (without, few, many) in averages.items():
        print(
            f"the ledger, {name}: {few / without:.2f} x a run with 1,000 records ({few - without:+.2f} ms), "
            f"{many / without:.2f} x with 1,000,000 ({many - without:+.2f} ms)"
        )
    query, run = medians(
        20,
        lambda: seconds_of([binary, "log", *large, "--agent-id", "agent-7"]),
        lambda: seconds_of([binary, "-c", "true"]),
    )
    print(f"an agent's 1,000 records among 1,000,000: {query / run:.1f} x a run ({query * 1000:.0f} ms)", flush=True)


def check_rate(binary: str, commands: Path) -> None:
    codes = [row["code"] for row in map(json.loads, commands.open()) if row["language"] == "bash"]
    requests = [json.dumps({"code": code, "language": "bash"}) + "\n" for code in codes] * (1 + 20000 // len(codes))
    Path("requests").write_text("".join(requests))
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    (seconds,) = medians(5, lambda: seconds_of([*one_core, binary, "check", "--jsonl"], "requests"))
    print(f"check --jsonl on one core: {len(requests) / seconds:,.0f} commands a second ({commands.name})")


def check_growth(binary: str) -> None:
    for language, line in LINES.items():
        Path("small").write_text(line * (2**20 // len(line)))
        Path("large").write_text(line * (2**23 // len(line)))
        argv = [binary, "check", "--language", language]
        small, large = medians(3, lambda: seconds_of(argv, "small"), lambda: seconds_of(argv, "large"))
        print(f"check of 8 MiB of {language}: {large / small:.1f} x that of 1 MiB ({large:.1f} s)")
    Path("deep").write_text("[" * 2**23)
    (deep,) = medians(3, lambda: seconds_of([binary, "check", "--language", "python"], "deep", 126))
    print(f"refusal of 8 MiB of open brackets: {deep:.2f} s")


def main() -> None:
    commands = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else REPOSITORY / "tests/cases/spellings.jsonl"
    with tempfile.TemporaryDirectory(prefix="jailexec-bench-") as folder:
        binary = str(shutil.copy(sys.argv[1], folder))
        os.chmod(folder, 0o755)
        os.mkdir(f"{folder}/work")
        os.chdir(f"{folder}/work")
        start_up(binary)
        if os.geteuid() == 0:
            start_up_as_user(binary)
        unused_network(binary)
        download(binary)
        ledger(binary)
        check_rate(binary, commands)
        check_growth(binary)
        large_workspace(binary)


if __name__ == "__main__":
    main()
