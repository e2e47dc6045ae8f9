"""What the supervisor needs for itself, and how closely it keeps a limit."""
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from timing import seconds_of

REQUESTS = 100000
MIX = [{"code": "echo $RANDOM | tee file"}, {"code": "sudo id"}, {"argv": ["true"]}, {"code": "if", "timeout": "x"}]


def resident_mib(process: int) -> float:
    (kib,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kib) / 1024


def cpu_seconds(process: int) -> float:
    return int(Path(f"/proc/{process}/schedstat").read_text().split()[0]) / 1e9


def at_rest(binary: str) -> None:
    with subprocess.Popen([binary, "--raw", "-c", "sleep 11"], stdin=subprocess.DEVNULL) as supervisor:
        time.sleep(0.5)
        before = cpu_seconds(supervisor.pid)
        time.sleep(10)
        print(f"the supervisor of a sleeping payload: {(cpu_seconds(supervisor.pid) - before) / 10:.2%} of a core")
    print(f"the binary: {os.path.getsize(binary) / 2**20:.1f} MiB")


def endurance(binary: str) -> None:
    Path("../many").write_text("".join(json.dumps(request) + "\n" for request in MIX) * (REQUESTS // len(MIX) + 1))
    sizes = []
    answered = 0
    with open("../many") as requests, subprocess.Popen([binary, "--jsonl"], stdin=requests, stdout=-1) as supervisor:
        for line in supervisor.stdout or []:
            answered += b'"type":"result"' in line
            if b'"type":"result"' in line and answered in (1000, REQUESTS - 1000):
                sizes.append(resident_mib(supervisor.pid))
    print(
        f"the supervisor: {sizes[0]:.2f} MiB resident at the start of {REQUESTS:,} requests, {sizes[1]:.2f} at the end"
    )


def overshoot(binary: str) -> None:
    limit = 256
    seconds_of(["cc", "-O2", "-pthread", "-o", "hog", str(Path(__file__).with_name("hog.c"))])
    for cores in 1, 2:
        options = f"--cgroup none --workspace-mode rw --timeout 10 --memory {limit}m --cpu {cores}".split()
        passed = []
        for _ in range(20):
            seconds_of([binary, *options, "--", "./hog", str(limit + 1024), str(cores)], status=137)
            passed.append(int.from_bytes(Path("filled").read_bytes(), sys.byteorder) - limit)
        print(f"allocating at full speed on {cores} of the cores: stopped at most {max(passed)} MiB past the limit")
