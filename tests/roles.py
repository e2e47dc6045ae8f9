"""Finds jailexec's own processes, and looks into them through /proc."""
import contextlib
from pathlib import Path

from harness import children_of

# The relay starts with its first use. These are for a caller whom the tests' World has admitted.
NETWORK = ["--profile", "build", "--allow-host", "www.example.com:80"]
USE_THE_RELAY = "curl --silent --output /dev/null www.example.com/hello"


def status_of(process):
    return {line.split(":")[0]: line.split()[1:] for line in (process / "status").read_text().splitlines()}


def is_alive(process, name=None):
    with contextlib.suppress(OSError):
        status = status_of(process)
        return status["State"][0] != "Z" and name in (None, *status["Name"])
    return False


def named_children(parent, name):
    return [child for number in children_of(parent) if is_alive(child := Path(f"/proc/{number}"), name)]


def roles_of(front, name):
    return named_children(front.pid, name)


def memory_of(process):
    with open(process / "mem", "rb", buffering=0) as memory:
        for line in (process / "maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            # The kernel's own pages cannot be read, and larger ones are the sanitizer's shadow.
            if line.split()[1].startswith("r") and "[v" not in line and end - start < 1 << 28:
                memory.seek(start)
                yield memory.read(end - start)


def holds(process, value):
    return any(value.encode() in part for part in memory_of(process))
