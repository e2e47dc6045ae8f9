"""Runs CPython's own tests of the system's interfaces, bare and jailed, and lists those that only the jail loses.

Usage: cpython.py [MODULE...], with JAILEXEC_BINARY set, and libpython3.11-testsuite installed. Root runs them as an
ordinary user too. All of it happens in a network namespace that has only loopback.
"""
import concurrent.futures
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODULES = "os posix shutil tempfile pathlib pty fcntl mmap resource subprocess socket".split()
LOST_MAX = 9
ORDINARY_ID = 54321
PATIENCE = 1500

RUNNER = """
import importlib, json, sys, unittest
from test import support
support.use_resources = []
support.verbose = 0
outcomes = {}
class Result(unittest.TestResult):
    def addSuccess(self, test): outcomes[test.id()] = ["passed", ""]
    def addSkip(self, test, reason): outcomes[test.id()] = ["skipped", reason]
    def addFailure(self, test, error): outcomes[test.id()] = ["failed", repr(error[1])[:200]]
    addError = addFailure
    def addSubTest(self, test, subtest, error):
        if error: self.addFailure(test, error)
module = importlib.import_module("test.test_" + sys.argv[1])
# No network namespace confines VSOCK.
for name in [name for name in vars(module) if "VSOCK" in name and isinstance(getattr(module, name), type)]:
    delattr(module, name)
unittest.defaultTestLoader.loadTestsFromModule(module).run(Result())
print("\\nOUTCOMES", json.dumps(outcomes))
"""


def run_module(binary, user, module):
    """Each test's outcome and its reason. Without a binary it runs bare."""
    with tempfile.TemporaryDirectory(prefix="jailexec-cpython-", ignore_cleanup_errors=True) as home:
        workspace = Path(home, "project")
        workspace.mkdir()
        for folder in [home, workspace] if user else []:
            os.chown(folder, user, user)
        identity = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
        jail = [binary, "--raw", "--profile", "build", "--timeout", str(PATIENCE), "--"] if binary else []
        done = subprocess.run(
            [*identity, *jail, "/usr/bin/python3", "-c", RUNNER, module],
            cwd=workspace,
            env={"PATH": "/usr/bin:/bin", "HOME": home, "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
            timeout=PATIENCE + 60,
        )
    _, mark, outcomes = done.stdout.rpartition(b"\nOUTCOMES ")
    if not mark:
        sys.exit(f"test_{module} ended with {done.returncode}: {done.stderr.decode(errors='replace')[-2000:]}")
    return json.loads(outcomes.splitlines()[0])


def compare(binary, user, modules):
    """Prints what is lost. Returns the tests that pass bare, and those of them that fail or skip in the jail."""
    bare, jailed = {}, {}
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        runs = [
            (outcomes, pool.submit(run_module, program, user, module))
            for module in reversed(modules)
            for outcomes, program in [(bare, None), (jailed, binary)]
        ]
    for outcomes, run in runs:
        outcomes.update(run.result())
    passed = sorted(name for name, (outcome, _) in bare.items() if outcome == "passed")
    fates = {name: jailed.get(name, ["skipped", "with its class"]) for name in passed}
    lost = [name for name in passed if fates[name][0] == "failed"]
    skipped = [name for name in passed if fates[name][0] == "skipped"]
    who = "root" if not user and os.geteuid() == 0 else "an ordinary user"
    print(f"{who}: {len(passed)} pass bare; on build {len(lost)} of them fail, and {len(skipped)} skip themselves")
    for name in lost + skipped:
        print(f"  {fates[name][0]} {name.removeprefix('test.')}: {fates[name][1]}")
    return set(passed), {*lost, *skipped}


def enter_own_network():
    start = "ip link set lo up && exec"
    # One test renames the host.
    flags = ["--net", "--uts", "--ipc"]
    if os.geteuid() != 0:
        start += " setpriv --inh-caps=-all --ambient-caps=-all"
        flags += ["--map-current-user", "--keep-caps"]
    environment = os.environ | {"OWN_NETWORK": "1", "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    argv = ["unshare", *flags, "sh", "-c", f'{start} "$@"', "sh", sys.executable, *sys.argv]
    os.execvpe("unshare", argv, environment)


def main():
    if not os.environ.get("OWN_NETWORK"):
        enter_own_network()
    with tempfile.TemporaryDirectory(prefix="jailexec-programs-") as programs:
        os.chmod(programs, 0o755)
        binary = shutil.copy(os.environ.get("JAILEXEC_BINARY", "build/jailexec"), programs)
        users = [None, ORDINARY_ID] if os.geteuid() == 0 else [None]
        results = [compare(binary, user, sys.argv[1:] or MODULES) for user in users]
    # The payload is never root, so a test that only root passes does not count toward the bound.
    counted = results[-1][0]
    most = max(len(lost & counted) for _, lost in results)
    print(f"{most} are lost that need no root; the bound is {LOST_MAX}")
    sys.exit(not counted or most > LOST_MAX)


if __name__ == "__main__":
    main()
