"""Real programs, bare and jailed side by side: "make test-tools". tools/tools.toml is the table."""
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

from conftest import remove
from harness import ORDINARY_ID, REPOSITORY

TOOLS = tomllib.loads((REPOSITORY / "tests/tools/tools.toml").read_text())
JAILS = {
    "build": ["--profile", "build", "--isolation", "namespaces"],
    "medium": ["--profile", "medium", "--isolation", "namespaces"],
    "landlock": ["--profile", "build", "--isolation", "landlock"],
}
IS_ROOT = os.geteuid() == 0
CALLER = {"user": ORDINARY_ID if IS_ROOT else os.geteuid(), "root": 0}[os.environ.get("CALLER") or "user"]
ENVIRONMENT = {"PATH": "/usr/bin:/bin:/opt/bin", "HOME": "/home/ann", "USER": "ann", "LANG": "C.UTF-8"}
PATIENCE = 300
DROPPED = re.compile(r"jailexec: the changes to the workspace were dropped.*\n")
WARNING = re.compile(r"jailexec: warning: .*\n")

# "await" repeats a command until it succeeds, for as long as the last background job lives.
PRELUDE = """set -eo pipefail
await() { until "$@"; do [ -z "$!" ] || kill -0 $! || { cat log; return 1; }; sleep 0.1; done; }
"""

# Each run gets a machine of its own: no route out, none of the host's sockets, and no process that outlasts it.
NAMESPACES = ["unshare", "--net", "--mount", "--ipc", "--uts", "--pid", "--mount-proc", "--kill-child"]
MACHINE = """
ip link set lo up
hostname desk
for file in passwd group hosts resolv.conf; do mount --bind etc/$file /etc/$file; done
for folder in /run /dev/shm; do mount -t tmpfs none $folder; done
mount --no-canonicalize --bind "$0" /opt
for folder in home var/tmp tmp; do mount --no-canonicalize --bind $folder /$folder; done
cd /home/ann/project
"$@"
"""


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    names: set

    def __str__(self):
        return f"exit status {self.code}\n{self.stdout}{self.stderr}"


def accounts(file, own_line):
    """That file of /etc, with Ann as the caller. Java and ssh take the home from there."""
    others = [line for line in Path(file).read_text().splitlines() if line.split(":")[2] != str(CALLER)]
    return "\n".join([own_line, *others])


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.rstrip("\n") + "\n")


def names_in(machine):
    """Python writes no bytecode for code that jailexec is given."""
    return {path.name for path in (machine / "home/ann/project").iterdir()} - {"__pycache__"}


class Bench:
    """One tool's prepared machine. Each run gets a copy."""

    def __init__(self, tool, folder, opt):
        self.tool, self.folder, self.opt = tool, folder, opt
        self.original = folder / "original"
        group = CALLER if IS_ROOT else os.getegid()
        self.identity = [f"--reuid={CALLER}", f"--regid={group}", "--clear-groups"] if IS_ROOT else []
        write_files(
            self.original,
            {
                "etc/passwd": accounts("/etc/passwd", f"ann:x:{CALLER}:{group}:Ann:/home/ann:/bin/bash"),
                "etc/group": accounts("/etc/group", f"ann:x:{group}:"),
                "etc/hosts": "127.0.0.1 localhost desk",
                "etc/resolv.conf": "nameserver 127.0.0.1",
                "home/ann/.gitconfig": "[user]\nname = Ann\nemail = ann@example.com",
            },
        )
        write_files(self.original / "home/ann/project", {"README": "A project."} | tool.get("files", {}))
        for name in "tmp", "var/tmp":
            (self.original / name).mkdir(parents=True)
            (self.original / name).chmod(0o1777)
        subprocess.run(["chown", "-R", f"{CALLER}:{group}", self.original / "home/ann"], check=True)
        prepared = self.run_on(self.original, "bash", "-ec", tool.get("prepare", ""))
        assert prepared.code == 0, str(prepared)
        self.bare = self.run("bash", "-c", PRELUDE + tool["job"])

    def run_on(self, machine, *argv):
        owner = [] if IS_ROOT else ["--map-current-user", "--keep-caps"]
        become = ["setpriv", *self.identity, "--inh-caps=-all", "--ambient-caps=-all"]
        done = subprocess.run(
            [*NAMESPACES, *owner, "sh", "-ec", MACHINE, self.opt, *become, *argv],
            cwd=machine,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            start_new_session=True,
            timeout=PATIENCE,
        )
        return Outcome(done.returncode, done.stdout, done.stderr, names_in(machine))

    def run(self, *argv):
        machine = self.folder / "copy"
        subprocess.run(["cp", "-a", self.original, machine], check=True)
        try:
            return self.run_on(machine, *argv)
        finally:
            remove(machine)

    def jailed(self, jail, flags="", edit=("", "")):
        assert edit[0] in self.tool["job"]
        shown = ["--ro", "/opt/servers"] if "unpack" in self.tool else []
        job = PRELUDE + self.tool["job"].replace(*edit, 1)
        return self.run("jailexec", "--raw", *JAILS[jail], *shown, *shlex.split(flags), "-c", job)

    def differences(self, jail, outcome):
        """What tells this outcome from the bare one. Numbers on stderr are times and process ids."""
        names = names_in(self.original) if jail == "medium" else self.bare.names
        stderr = DROPPED.sub("", outcome.stderr) if jail == "medium" else outcome.stderr
        alike = {
            "exit status": outcome.code == self.bare.code,
            "stdout": outcome.stdout == self.bare.stdout,
            "stderr": re.sub(r"\d+", "0", stderr) == re.sub(r"\d+", "0", self.bare.stderr),
            f"the files {sorted(outcome.names ^ names)}": outcome.names == names,
        }
        return [what for what, is_alike in alike.items() if not is_alike]


@pytest.fixture(scope="session")
def opt():
    """What each machine has in /opt."""
    folder = Path(tempfile.mkdtemp(prefix="jailexec-opt-"))
    folder.chmod(0o755)
    (folder / "bin").mkdir()
    shutil.copy(REPOSITORY / os.environ.get("JAILEXEC_BINARY", "build/jailexec"), folder / "bin/jailexec")
    shutil.copytree(REPOSITORY / "build/servers", folder / "servers", symlinks=True)
    yield folder
    remove(folder)


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in TOOLS])
def bench(request, opt):
    tool = TOOLS[request.param]
    assert IS_ROOT or CALLER != 0, "CALLER=root needs root"
    if CALLER == 0 and "not-as-root" in tool:
        pytest.skip(tool["not-as-root"])
    folder = Path(tempfile.mkdtemp(prefix="jailexec-tool-"))
    request.addfinalizer(lambda: remove(folder))
    return Bench(tool, folder, opt)


def test_the_job_passes_bare(bench):
    assert (bench.bare.code, bench.bare.stdout) == (0, bench.tool["prints"] + "\n"), str(bench.bare)


@pytest.mark.parametrize("jail", JAILS)
def test_only_what_is_listed_differs(bench, jail):
    assert bench.bare.code == 0, "the job fails bare"
    outcome = bench.jailed(jail)
    found = bench.differences(jail, outcome)
    listed = [difference for difference in bench.tool.get("differs", []) if jail in difference["on"]]
    if not listed:
        assert not found, f"not listed, but differs in {', '.join(found)}: {outcome}"
        return
    (difference,) = listed
    assert found, "listed, but no longer differs"
    assert re.search(difference["shows"], str(outcome)), f"differs in another way than is listed: {outcome}"
    flags = difference.get("flags", "") + " " + difference.get("root-flags", "") * (CALLER == 0)
    outcome = bench.jailed(jail, flags, difference.get("edit", ("", "")))
    outcome.stderr = WARNING.sub("", outcome.stderr)
    found = bench.differences(jail, outcome)
    assert not found, f"the way round differs in {', '.join(found)}: {outcome}"
