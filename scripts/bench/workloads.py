"""What the jail costs a program that does real work."""
import os
import shutil
from pathlib import Path

from timing import medians, seconds_of

COMPILE = "mkdir o && cd o && cc -O2 -D_GNU_SOURCE -I../src -c ../src/base/*.c ../src/policy/[fl]*.c && rm -r ../o"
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
