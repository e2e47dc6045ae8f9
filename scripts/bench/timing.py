"""Timing one command, and taking turns."""
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable


def seconds_of(argv: list[str], stdin: str = os.devnull, status: int = 0, may_warn: bool = False) -> float:
    streams = [(os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    streams += [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)] * may_warn
    program = shutil.which(argv[0]) or sys.exit(f"{argv[0]} is not installed")
    start = time.perf_counter()
    _, ending = os.waitpid(os.posix_spawn(program, argv, os.environ, file_actions=streams), 0)
    elapsed = time.perf_counter() - start
    if os.waitstatus_to_exitcode(ending) != status:
        sys.exit(f"{' '.join(argv)} ended with {os.waitstatus_to_exitcode(ending)}")
    return elapsed


def medians(rounds: int, *competitors: Callable[[], float]) -> list[float]:
    times = [[competitor() for competitor in competitors] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms"
