"""Runs jailexec in a home and a workspace of its own, and reads its records."""
import contextlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
import uuid
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
ORDINARY_ID = 54321
PATIENCE = 120
KERNEL = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])


class Run:
    def __init__(self, done):
        self.code = done.returncode
        self.raw_stdout = done.stdout
        self.stderr = done.stderr.decode(errors="replace")
        assert "Sanitizer" not in self.stderr and "runtime error" not in self.stderr, self.stderr

    @property
    def records(self):
        return [json.loads(line) for line in self.raw_stdout.decode().splitlines()]

    def of_type(self, kind):
        return [record for record in self.records if record["type"] == kind]

    @property
    def check(self):
        (record,) = self.of_type("check")
        return record

    @property
    def result(self):
        (record,) = self.of_type("result")
        return record

    @property
    def out(self):
        """The payload's stdout, which only counts if it succeeded."""
        assert self.result["status"] == "ok", self.result
        return self.result["stdout"]

    @property
    def ending(self):
        return self.result["status"], self.result.get("reason", {}).get("kind"), self.code

    @property
    def message(self):
        return self.result["reason"]["message"]

    @property
    def files(self):
        return {file["path"]: file["change"] for file in self.result["files"]}

    def violations(self, kind):
        return [violation for violation in self.result["violations"] if violation["kind"] == kind]


class Jailexec:
    def __init__(self, programs, base, user):
        self.programs = programs
        self.binary = programs / "jailexec"
        self.base = base
        self.user = user
        self.prefix = []
        self.has_namespaces = True
        self.home = base / "home"
        self.workspace = self.home / "project"
        self.state = self.home / ".local/state/jailexec"
        self.outside = base / "outside"
        self.workspace.mkdir(parents=True)
        self.outside.mkdir()
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.own()

    def move_to(self, host):
        """From now on jailexec, and nothing else, runs as on that kind of host."""
        wrapper = self.programs / f"jailexec-on-{host}"
        if not wrapper.exists():
            wrapper.write_text(f'#!/bin/sh\nexec {self.programs}/host {host} {self.binary} "$@"\n')
            wrapper.chmod(0o755)
        self.binary = wrapper
        self.has_namespaces = False
        return self

    def needs_namespaces(self, what):
        if not self.has_namespaces:
            pytest.skip(f"without namespaces {what}")

    def own(self):
        """Gives the caller all that the test has made."""
        if self.user:
            subprocess.run(["chown", "-hR", f"{self.user}:{self.user}", self.base], check=True)

    def write(self, path, content, mode=0o644):
        path = self.workspace / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        self.own()
        return path

    def options(self, env=None, **more):
        identity = {"user": self.user, "group": self.user, "extra_groups": []} if self.user and not self.prefix else {}
        return (
            {
                "cwd": self.workspace,
                "env": self.environment | (env or {}),
                "start_new_session": True,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
            }
            | identity
            | more
        )

    def bare(self, *argv, input=b"", **more):
        """Runs a program as the caller, without the jail."""
        if "stdin" not in more:
            more["input"] = input.encode() if isinstance(input, str) else input
        options = self.options(**more)
        if options.get("user"):
            argv = self.programs / "become", str(options["user"]), *argv
            options |= {"user": None, "group": None, "extra_groups": None}
        done = subprocess.run([*self.prefix, *argv], timeout=PATIENCE, **options)
        assert not (done.stderr or b"").startswith(b"become: "), done
        return done

    def shell(self, script):
        done = self.bare("bash", "-ec", script)
        assert done.returncode == 0, done
        return done.stdout.decode()

    def __call__(self, *arguments, **more):
        return Run(self.bare(self.binary, *arguments, **more))

    def start(self, *arguments, **more):
        return subprocess.Popen(
            [*self.prefix, self.binary, *arguments], **self.options(**{"stdin": subprocess.PIPE} | more)
        )

    def paused(self, *arguments, before="true", after="true"):
        """A run that has done `before`, and does `after` once communicate() ends its input."""
        process = self.start("--raw", *arguments, "-c", f"{before}; echo; read; {after}")
        assert process.stdout.readline() == b"\n"
        return process

    def requests(self, requests, *arguments):
        return self(*arguments, "--jsonl", input="".join(json.dumps(request) + "\n" for request in requests))

    def checks(self, codes, *arguments, language="bash"):
        """The check record of each piece of code. Nothing runs."""
        records = self.requests([{"code": code, "language": language} for code in codes], "check", *arguments).records
        assert [record["type"] for record in records] == ["check"] * len(codes), records
        return records

    def stop_sessions(self):
        if any((self.state / "sessions").glob("*.lock")):
            self("session", "stop", "--all", cwd="/")

    def sql(self, statement, *values):
        """Runs one statement on the ledger, behind jailexec's back."""
        with contextlib.closing(sqlite3.connect(self.state / "ledger.db", isolation_level=None)) as database:
            return database.execute(statement, values).fetchall()

    def age(self, seconds):
        """Makes all that quotas, trust and alerts remember that much older."""
        for table in "activity", "strikes", "causes":
            self.sql(f"UPDATE {table} SET time = time - ?", seconds)

    def policy(self, text):
        return self.write(self.outside / f"{uuid.uuid4().hex}.ini", text)


@contextlib.contextmanager
def small_disk(caller, folder, size):
    """Meanwhile the caller has a file system of that size there. Gives the process that holds its mount namespace."""
    is_root = os.geteuid() == 0
    folder.mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o size={size} none "$0" && cat'
    unshare = ["unshare", "--mount", *["--map-root-user"] * (not is_root), "sh", "-c", script, folder]
    with subprocess.Popen(unshare, stdin=subprocess.PIPE) as holder:
        eventually(lambda: str(folder) in Path(f"/proc/{holder.pid}/mounts").read_text())
        identity = [f"--setuid={caller.user}", f"--setgid={caller.user}"] if caller.user else []
        identity += ["--user", "--preserve-credentials"] * (not is_root)
        caller.prefix = ["nsenter", f"--target={holder.pid}", "--mount", *identity, "env", "-C", caller.workspace]
        yield holder.pid
        caller.prefix = []


def node_script(name):
    """The words that run a script of tests/node beside its packages."""
    packages = REPOSITORY / "build/node"
    assert (packages / "node_modules").is_dir(), "run: make test-dependencies"
    return [shutil.which("node"), "--preserve-symlinks-main", packages / "scripts" / name]


def recipes(heading):
    """The code under that heading of the manual's page of recipes."""
    page = (REPOSITORY / "man/jailexec-recipes.7.scd").read_text()
    section = page.partition(f"\n# {heading}\n")[2].partition("\n# ")[0]
    return [code.replace("\\\\", "\\").strip() for code in section.split("```")[1::2]]


def refusing_rules(check):
    return {finding["rule"] for finding in check["findings"] if finding["action"] != "note"}


def unique_seconds():
    """A time for `sleep` by which the test can tell its own processes."""
    return f"30.{uuid.uuid4().int % 10 ** 12:012}"


def read_in_each(folder, name):
    """That file of each process or thread in a folder of /proc, by its id. Path.glob raises if one exits meanwhile."""
    found = {}
    with contextlib.suppress(OSError):
        for number in filter(str.isdigit, os.listdir(folder)):
            with contextlib.suppress(OSError):
                found[int(number)] = Path(folder, number, name).read_bytes()
    return found


def processes_with(word):
    return [number for number, line in read_in_each("/proc", "cmdline").items() if word.encode() in line.split(b"\0")]


def children_of(process):
    listings = read_in_each(f"/proc/{process}/task", "children").values()
    return [int(child) for listing in listings for child in listing.split()]


def worker_of(process):
    """The one child of a --jsonl process, which runs its requests."""
    (worker,) = eventually(lambda: children_of(process.pid))
    return worker


def eventually(condition, patience=PATIENCE / 8):
    deadline = time.monotonic() + patience
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return outcome
