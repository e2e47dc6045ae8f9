"""Finds the jailexec binary, spells keyword options as its flags, and starts it."""
from __future__ import annotations

import csv
import functools
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._records import Error


@functools.cache
def find_installed() -> str | None:
    """The wheel's own binary. The installer chose its folder, and wrote that into RECORD."""
    site = Path(__file__).parent.parent
    for listing in site.glob("jailexec-*.dist-info/RECORD"):
        rows = csv.reader(listing.read_text(encoding="utf-8").splitlines())
        listed = [site / row[0] for row in rows if row and Path(row[0]).name == "jailexec"]
        # "pip install --target" moves it to the first place, and leaves RECORD as it was.
        for path in site / "bin/jailexec", *listed:
            if path.is_file():
                return os.path.realpath(path)
    return None


def find(binary: str | os.PathLike[str] | None) -> str:
    found = shutil.which(binary or find_installed() or "jailexec")
    if found is None:
        wanted = f"{os.fspath(binary)} is not a program" if binary else "there is no jailexec on the PATH"
        raise Error(f"{wanted}; install jailexec's wheel, or name the program with binary=")
    return os.path.abspath(found)


def words_of(name: str, value: object) -> list[str]:
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsdecode(value)]
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return [str(value)]
    if isinstance(value, Mapping):
        return [f"{key}={','.join(words_of(name, each))}" for key, each in value.items()]
    if isinstance(value, Iterable):
        return [word for each in value for word in words_of(name, each)]
    raise TypeError(f"{name} takes text, a number, a path, or a list or dict of those, and not {value!r}")


def complaint(stderr: bytes, status: int) -> str:
    """What a jailexec that has failed says, or else how it ended."""
    lines = [line.removeprefix("jailexec: ") for line in stderr.decode(errors="replace").splitlines()]
    if status < 0 or status > 128 or not lines:
        lines.append(f"jailexec was ended by signal {-status}" if status < 0 else f"jailexec exited with {status}")
    return "\n".join(lines)


class Binary:
    """jailexec, with the environment and the state folder of now, whatever the program changes later."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.path = find(options.get("binary"))
        self._environment = dict(os.environ)
        state = self._environment.get("JAILEXEC_STATE") if options.get("state") is None else options["state"]
        self._state = [f"--state={os.path.abspath(word)}" for word in words_of("state", state or [])]

    def flags(self, options: Mapping[str, Any]) -> list[str]:
        flags = []
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            if name == "binary" or value is None:
                continue
            if flag == "--audit-fd":
                raise Error(f"{name} is not an option of this client, which needs the records itself")
            if isinstance(value, bool):
                # This fails unless the flag takes no value. Else network=False would mean the profile's network.
                self.call("--version", flag)
                flags += [flag] * value
            else:
                flags += [f"{flag}={word}" for word in words_of(name, value)]
        return flags

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        try:
            # Without our terminal, Ctrl-C reaches only us, and jailexec cannot ask a question behind our back.
            return subprocess.Popen(
                [self.path, *arguments],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                bufsize=0,
                env=self._environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Error(f"cannot start {self.path}: {error}") from error

    def call(self, *arguments: str, stdin: bytes = b"", statuses: tuple[int, ...] = (0,)) -> bytes:
        with self.start(*arguments) as process:
            stdout, stderr = process.communicate(stdin)
        if process.returncode not in statuses:
            raise Error(complaint(stderr, process.returncode))
        return stdout

    def manage(self, *arguments: str, stdin: bytes = b"", statuses: tuple[int, ...] = (0,)) -> bytes:
        """Runs a command that works on the state folder, such as "session jobs"."""
        return self.call(*arguments, *self._state, stdin=stdin, statuses=statuses)
