"""memory_peak_bytes counts as the limit does."""
import pytest

MIB = 1 << 20
FORKS = """
import os, time
buffer = b"x" * (56 << 20)
for _ in range(3):
    if not os.fork():
        own = b"y" * ({} << 20)
        time.sleep(0.7)
        os._exit(0)
for _ in range(3):
    os.wait()
"""
MAPPED = """
import mmap, time
with open("/tmp/file", "w+b") as file:
    for _ in range(56):
        file.write(b"x" * (1 << 20))
    file.flush()
    view = mmap.mmap(file.fileno(), 0)
    view.find(b"y")
    time.sleep(0.3)
"""


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
@pytest.mark.parametrize("own", [0, 20])
def test_pages_that_forks_share_count_once(jx, isolation, own):
    options = "--profile", "low", "--isolation", isolation, "--memory", "256m", "--agent-id", "ann"
    run = jx(*options, "-c", FORKS.format(own))
    assert run.out == ""
    assert 56 + 3 * own <= run.result["usage"]["memory_peak_bytes"] / MIB < 56 + 3 * own + 20
    assert run.of_type("alert") == [] and jx("log", "--type", "alert").records == []


def test_a_mapped_file_of_the_scratch_space_counts_once(jx):
    run = jx("--memory", "256m", "--disk", "100m", "-c", MAPPED)
    assert run.out == ""
    assert 56 <= run.result["usage"]["memory_peak_bytes"] / MIB < 76
