"""What the jail costs a program that does real work."""
import os
import shutil
from pathlib import Path

from timing import medians, seconds_of

COMPILE = "mkdir o && cd o && cc -O2 -D_GNU_SOURCE -I../src -c ../src/base/*.c ../src/policy/[fl]*.c && rm -r ../o"
BUILD = ["--profile", "build"]
PANDAS = """
import numpy, os, pandas
random = numpy.random.default_rng(1)
table = pandas.DataFrame({"key": random.integers(0, 1000, 500000), "value": random.random(500000)})
table.to_csv("table.csv")
print(pandas.read_csv("table.csv").groupby("key")["value"].describe().sort_values("mean").head())
os.remove("table.csv")
"""


def real_work(binary: str) -> None:
    shutil.copytree("../src", "project/src")
    Path("project/job.py").write_text(PANDAS)
    os.chdir("project")
    for name, argv in ("a compile", ["sh", "-c", COMPILE]), ("a pandas job", ["/usr/bin/python3", "job.py"]):
        jailed, bare = medians(9, lambda: seconds_of([binary, "--raw", "--", *argv]), lambda: seconds_of(argv))
        print(f"{name}: {jailed / bare:.3f} x bare ({bare:.2f} s)")
    os.chdir("..")


def raw_output(binary: str) -> None:
    source = "head -c 1G /dev/zero"
    ours, theirs = medians(
        5,
        lambda: seconds_of(["bash", "-c", f"set -o pipefail; '{binary}' --raw -- {source} | cat"]),
        lambda: seconds_of(["bash", "-c", f"{source} | cat | cat"]),
    )
    print(f"1 GiB through --raw: {theirs / ours:.2f} x the rate of cat ({1 / ours:.1f} GiB/s)")


def many_files(binary: str) -> None:
    for folder in range(100):
        os.makedirs(f"tree/{folder}")
        for file in range(100):
            Path(f"tree/{folder}/{file}").write_text("x" * 1000)
    seconds_of(["sh", "-c", "tar --create --file tree.tar tree && rm -r tree"])
    argv = ["sh", "-c", "tar --extract --no-same-owner --file tree.tar && rm -r tree"]
    raw, recorded, bare = medians(
        9,
        lambda: seconds_of([binary, *BUILD, "--raw", "--", *argv]),
        lambda: seconds_of([binary, *BUILD, "--", *argv]),
        lambda: seconds_of(argv),
    )
    print(
        f"unpacking and deleting 10,000 files: {raw / bare:.2f} x bare under --raw, "
        f"{recorded / bare:.2f} x with records ({bare:.2f} s)"
    )


def compare(binary: str, name: str, argv: list[str]) -> None:
    jailed, bare = medians(15, lambda: seconds_of([binary, *BUILD, "--raw", "--", *argv]), lambda: seconds_of(argv))
    print(f"{name}: {jailed / bare:.2f} x bare ({bare:.2f} s)")


def program_starts(binary: str) -> None:
    compare(binary, "500 starts of one command", ["bash", "-c", "for i in {1..500}; do /bin/true; done"])
    compare(binary, "500 starts, all different", ["bash", "-c", "for i in {1..500}; do /bin/true $i; done"])


def printing(binary: str) -> None:
    compare(binary, "500,000 lines from Python", ["/usr/bin/python3", "-c", "for i in range(500000): print(i)"])
