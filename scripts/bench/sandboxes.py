"""What a sandbox costs once it holds a day's work."""
import os
import subprocess
import time

from timing import medians, milliseconds, seconds_of

FILES = 50_000
FILL = f"""
import os
for number in range({FILES}):
    os.makedirs(f"node_modules/{{number // 20}}", exist_ok=True)
    open(f"node_modules/{{number // 20}}/{{number}}.js", "w").write(f"exports.number = {{number}}")
"""
LARGE = ["--disk", "4g", "--timeout", "10m"]


def full_sandbox(binary: str) -> None:
    def run(name: str, *code: str) -> float:
        return seconds_of([binary, "--workspace", name, "--sandbox", name, *LARGE, *code])

    def compare(when: str) -> None:
        full, empty = medians(50, lambda: run("full", "-c", "true"), lambda: run("empty", "-c", "true"))
        print(
            f"true in a sandbox of {FILES:,} changed files, {when}: {full / empty:.2f} x that in an empty one "
            f"({milliseconds(full)}; {milliseconds(empty)})"
        )

    os.mkdir("full")
    os.mkdir("empty")
    filling = run("full", "--language", "python", "-c", FILL)
    compare("before an apply")
    applying = seconds_of([binary, "sandbox", "apply", "full"])
    compare("after it")
    undoing = seconds_of([binary, "sandbox", "undo", "full"])
    copying = seconds_of(["cp", "-a", os.path.expanduser("~/.local/state/jailexec/sandboxes/full/scratch"), "copy"])
    print(
        f"to cp -a of those files ({copying:.1f} s): the run that makes them {filling / copying:.1f} x, "
        f"apply {applying / copying:.1f} x, undo {undoing / copying:.1f} x"
    )


def large_diff(binary: str) -> None:
    subprocess.run("seq 115000000 | head -c 1G > edited", shell=True, check=True)
    seconds_of([binary, "--sandbox", "large", *LARGE, "-c", "sed -i 0~1000s/$/x/ edited; cp edited created"])
    for name in "edited", "created":
        start = time.perf_counter()
        # A child of this process would start with its peak.
        argv = ["time", "--format=%M", binary, "sandbox", "diff", "large", name]
        peak = int(subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr)
        print(f"diff of 1 GiB of short lines, {name}: {peak / 1024:.1f} MiB ({time.perf_counter() - start:.0f} s)")
    seconds_of([binary, "sandbox", "drop", "large"])
