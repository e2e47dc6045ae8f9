"""What jailexec needs for itself, and how closely it keeps a limit."""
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


def own_processes(process: int) -> list[int]:
    """This one and its descendants, but for the payload's."""
    if not Path(f"/proc/{process}/comm").read_text().startswith("jailexec"):
        return []
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return [process] + [each for child in children for each in own_processes(int(child))]


def mebibytes(process: int, field: str) -> float:
    (kib,) = re.findall(rf"^{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text(), re.MULTILINE)
    return int(kib) / 1024


def cpu_seconds(processes: list[int]) -> float:
    threads = [thread for process in processes for thread in Path(f"/proc/{process}/task").iterdir()]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def at_rest(binary: str) -> None:
    with subprocess.Popen([binary, "--raw", "-c", "sleep 11"], stdin=subprocess.DEVNULL) as front:
        time.sleep(0.5)
        processes = own_processes(front.pid)
        before = cpu_seconds(processes)
        time.sleep(10)
        share = (cpu_seconds(processes) - before) / 10
        private = sum(mebibytes(process, "RssAnon") for process in processes)
    print(f"the {len(processes)} processes around a sleeping payload: {share:.2%} of a core, {private:.1f} MiB private")
    print(f"the binary: {os.path.getsize(binary) / 2**20:.1f} MiB")


def endurance(binary: str) -> None:
    Path("../many").write_text("".join(json.dumps(request) + "\n" for request in MIX) * (REQUESTS // len(MIX) + 1))
    sizes = []
    answered = 0
    with open("../many") as requests, subprocess.Popen([binary, "--jsonl"], stdin=requests, stdout=-1) as front:
        for line in front.stdout or []:
            answered += b'"type":"result"' in line
            if b'"type":"result"' in line and answered in (1000, REQUESTS - 1000):
                worker = int(Path(f"/proc/{front.pid}/task/{front.pid}/children").read_text())
                sizes.append(mebibytes(front.pid, "VmRSS") + mebibytes(worker, "VmRSS"))
    print(f"the front: {sizes[0]:.2f} MiB resident at the start of {REQUESTS:,} requests, {sizes[1]:.2f} at the end")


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
