"""What a role can do if it is taken over. The build in tests/probed makes each one try, once it is confined."""
import contextlib
import ctypes
import os
import shutil
import socket
import struct
from errno import EACCES, ECONNREFUSED, ENOENT, EPERM, EROFS
from pathlib import Path

import pytest

from harness import REPOSITORY
from roles import NETWORK, USE_THE_RELAY

# As in probed.c: the result, the role, the attempt and its target.
PROBE = struct.Struct("i16s16s108s")
NOT_TRIED, NO_RETURN, DONE = -2, -1, 0
ATTEMPTS = "read", "create", "unix", "tcp", "exec"

# What a run needs in order to have the role.
RUNS = {
    "checker": ["-c", "true"],
    "gate": ["-c", "true"],
    "init": ["-c", "true"],
    "relay": [*NETWORK, "-c", USE_THE_RELAY],
    "files": ["--sandbox", "box", "-c", "true"],
    "cleaner": ["--workspace-mode", "rw", "-c", "true"],
}
# By attempt. EPERM is the filter's answer, EACCES Landlock's, and ENOENT that of a root without the file.
# The checker's filter kills. init starts the commands, and so has their rights: the jail's files and its loopback.
WITH_NAMESPACES = {
    "checker": (NO_RETURN,) * 5,
    "gate": (ENOENT, ENOENT, EPERM, EPERM, EPERM),
    "init": (ENOENT, ENOENT, ENOENT, ECONNREFUSED, ENOENT),
    "relay": (EPERM, EPERM, EPERM, None, EPERM),
    "files": (ENOENT, ENOENT, EPERM, EPERM, EPERM),
    "cleaner": (EACCES, EROFS, EPERM, EPERM, EPERM),
}
# There the gate connects for the payload, and init has the gate's Landlock rules and no filter.
LANDLOCK_VERSION = ctypes.CDLL(None).syscall(444, None, 0, 1)
ON_SOCKET_PATHS = EACCES if LANDLOCK_VERSION >= 9 else DONE
WITHOUT_NAMESPACES = WITH_NAMESPACES | {
    "gate": (EACCES, EACCES, ON_SOCKET_PATHS, DONE, EPERM),
    "init": (EACCES, EACCES, ON_SOCKET_PATHS, DONE, EACCES),
    "files": (EACCES, EACCES, EPERM, EPERM, EPERM),
    "cleaner": (EACCES, EACCES, EPERM, EPERM, EPERM),
}


@pytest.fixture(scope="session")
def probed(programs):
    folders = (REPOSITORY / os.environ.get("JAILEXEC_BINARY", "")).parent, REPOSITORY / "build"
    built = [path for folder in folders if (path := folder / "tests/jailexec-probed").exists()]
    assert built, "run: make test-programs"
    return Path(shutil.copy(built[0], programs))


def probe(caller, binary, role, attempt, target, arguments):
    """The run, and what came of the attempt."""
    file = caller.write("probe", PROBE.pack(NOT_TRIED, role.encode(), attempt.encode(), str(target).encode()), 0o666)
    host = [] if caller.has_namespaces else [caller.programs / "host", "docker"]
    caller.binary, *words = *host, binary, *arguments
    return caller(*words), PROBE.unpack(file.read_bytes())[0]


def has_client(server):
    with contextlib.suppress(BlockingIOError), server.accept()[0]:
        return True
    return False


@pytest.fixture
def targets(both_modes):
    """For each attempt its target, and how to tell that it was reached. Their modes keep nobody out."""
    folder = both_modes.outside
    both_modes.base.chmod(0o755)
    folder.chmod(0o777)
    canary = both_modes.write(folder / "canary", "canary")
    program = both_modes.write(folder / "program", f"#!/bin/sh\n: >{folder}/ran\n", 0o755)
    with socket.socket(socket.AF_UNIX) as unix, socket.create_server(("127.0.0.1", 0)) as tcp:
        unix.bind(str(folder / "socket"))
        unix.listen()
        (folder / "socket").chmod(0o777)
        unix.setblocking(False)
        tcp.setblocking(False)
        yield {
            "read": (canary, None),
            "create": (folder / "new", (folder / "new").exists),
            "unix": (folder / "socket", lambda: has_client(unix)),
            "tcp": (tcp.getsockname()[1], lambda: has_client(tcp)),
            "exec": (program, (folder / "ran").exists),
        }


def test_unconfined_each_attempt_succeeds(both_modes, probed, targets):
    for attempt, (target, was_reached) in targets.items():
        _, result = probe(both_modes, probed, "unconfined", attempt, target, ["--version"])
        assert result == (NO_RETURN if attempt == "exec" else DONE), attempt
        assert not was_reached or was_reached(), attempt


@pytest.mark.parametrize("role", RUNS)
def test_confined_each_attempt_fails(both_modes, world, probed, targets, role):
    expected = dict(zip(ATTEMPTS, (WITH_NAMESPACES if both_modes.has_namespaces else WITHOUT_NAMESPACES)[role]))
    if role == "relay":
        world.admit(both_modes)
        # To connect by TCP is its job.
        del expected["tcp"]
    results = {}
    for attempt in expected:
        target, was_reached = targets[attempt]
        _, results[attempt] = probe(both_modes, probed, role, attempt, target, RUNS[role])
        assert not was_reached or was_reached() == (results[attempt] == DONE), attempt
    assert results == expected


NONSENSE = {"junk": (4).to_bytes(8, "little") + b"junk", "empty": bytes(8), "endless": b"\x7f" * 8}


@pytest.mark.parametrize("role", RUNS)
def test_nonsense_ends_the_run_closed(both_modes, world, probed, role):
    world.admit(both_modes)
    for name, message in NONSENSE.items():
        run, _ = probe(both_modes, probed, role, "say", message.hex(), RUNS[role])
        assert run.ending == ("error", "host", 125) and "makes no sense" in run.message, name
