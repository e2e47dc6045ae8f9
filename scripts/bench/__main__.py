"""Benchmarks. Competitors take turns within one run, and the figure is the ratio of their medians.

Root runs them all twice: the second time as an ordinary user.
"""
import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from checker import check_growth, check_rate
from credentials import credential_download, credential_request
from images import image_import
from image_runs import image_start
from latency import batch, large_workspace, one_check, start_up, waiting
from ledger import ledger
from network import download, unused_network
from overhead import at_rest, endurance, overshoot
from sandboxes import full_sandbox, large_diff
from sessions import idle_session, session_commands
from workloads import many_files, printing, program_starts, raw_output, real_work

HERE = Path(__file__).resolve().parent
ORDINARY_ID = 54321
BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in [start_up, waiting, batch, one_check, real_work, raw_output, at_rest, overshoot, unused_network]
    + [download, ledger, check_rate, check_growth, large_workspace, full_sandbox, large_diff, endurance]
    + [many_files, program_starts, printing, session_commands, idle_session, credential_request, credential_download]
    + [image_start]
    + [image_import]
}


def run_in(folder: str, names: list[str]) -> None:
    for name in names:
        os.mkdir(f"{folder}/{name}")
        os.chdir(f"{folder}/{name}")
        BENCHMARKS[name](f"{folder}/jailexec")
        sys.stdout.flush()


def run_as(user: int, binary: str, baseline: str | None, commands: str, names: list[str]) -> None:
    """In a folder of that user's, with a copy of all that is needed."""
    print("As root:" if user == 0 else "As an ordinary user:", flush=True)
    with tempfile.TemporaryDirectory(prefix="jailexec-bench-") as folder:
        subprocess.run(["strip", "-o", f"{folder}/jailexec", binary], check=True)
        if baseline:
            subprocess.run(["strip", "-o", f"{folder}/baseline", baseline], check=True)
        shutil.copy(commands, f"{folder}/commands.jsonl")
        shutil.copytree(HERE, f"{folder}/bench")
        shutil.copytree(HERE.parent.parent / "src", f"{folder}/src")
        argv = [sys.executable, "-B", f"{folder}/bench", "--inside", folder, *names]
        # The jail sets these too. Without the last two, bare bash would be slowed by looking the user up.
        environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": f"{folder}/home", "SHELL": "/bin/bash"}
        if user == os.geteuid():
            subprocess.run(argv, check=True, env=environment)
        else:
            subprocess.run(["chown", "-R", f"{user}:{user}", folder], check=True)
            subprocess.run(argv, check=True, env=environment, user=user, group=user, extra_groups=[], cwd=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="build/jailexec")
    parser.add_argument("--baseline", help="another build, for start_up to compare with")
    parser.add_argument("--commands", default="tests/cases/spellings.jsonl", help="for check_rate")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", help=f"of: {' '.join(BENCHMARKS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    if options.inside:
        run_in(options.inside, options.names)
        return
    for user in [0, ORDINARY_ID] if os.geteuid() == 0 else [os.geteuid()]:
        run_as(user, options.binary, options.baseline, options.commands, options.names or list(BENCHMARKS))


if __name__ == "__main__":
    main()
