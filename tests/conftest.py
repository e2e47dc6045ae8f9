"""Fixtures for black-box tests of the binary named by JAILEXEC_BINARY."""
import os
import random
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from harness import ORDINARY_ID, REPOSITORY, Jailexec
from world import World

WITHOUT_NAMESPACES = ["root-on-docker", "user-on-docker", "user-on-ubuntu"]
CALLER_FIXTURES = {"each", "denied", "anywhere", "both_modes"}

# A shell ignores this in a job that it starts with "&", and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="run one case of each test")
    parser.addoption("--no-skips", action="store_true", help="fail the tests that skip")


def pytest_terminal_summary(terminalreporter, exitstatus):
    if exitstatus and Path("/etc/jailexec/policy.ini").exists():
        terminalreporter.write_line(
            "/etc/jailexec/policy.ini applies to the tests too, and may be why they fail. "
            "Run them in a container, or in a mount namespace that hides it."
        )


def parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def name_of_test(item):
    return item.nodeid.partition("[")[0]


def sampling_order(item):
    """Shuffled, to spread the callers over the tests, and alike in all workers. Cases that would skip come last."""
    values = parameters(item)
    needs_root = any(values[name].startswith("root") for name in CALLER_FIXTURES & values.keys())
    return needs_root and os.geteuid() != 0, random.Random(item.nodeid).random()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--sample"):
        return
    first_cases = {}
    for item in sorted(items, key=sampling_order):
        first_cases.setdefault(name_of_test(item), item)
    kept = set(first_cases.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr}"


def remove(folder):
    if subprocess.run(["rm", "-rf", folder], stderr=subprocess.DEVNULL).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)
        subprocess.run(["rm", "-rf", folder], check=True)


@pytest.fixture(scope="session")
def programs():
    """A folder that every user can read, with the binary and the test programs."""
    folder = Path(tempfile.mkdtemp(prefix="jailexec-programs-"))
    folder.chmod(0o755)
    shutil.copy(REPOSITORY / os.environ.get("JAILEXEC_BINARY", "build/jailexec"), folder / "jailexec")
    for source in (REPOSITORY / "tests/programs").glob("*.c"):
        subprocess.run(["cc", "-D_GNU_SOURCE", "-O1", "-pthread", "-o", folder / source.stem, source], check=True)
    yield folder
    remove(folder)


def make_caller(programs, user):
    base = Path(tempfile.mkdtemp(prefix="jailexec-test-"))
    caller = Jailexec(programs, base, user)
    yield caller
    caller.stop_sessions()
    remove(base)


@pytest.fixture
def jx(programs):
    """jailexec, called by whoever runs the tests."""
    yield from make_caller(programs, None)


@pytest.fixture(scope="module")
def checker(programs):
    """The same, for tests that only check and so can share a workspace."""
    yield from make_caller(programs, None)


def callers(request, programs):
    who, _, host = request.param.partition("-on-")
    if who == "root" and os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    for caller in make_caller(programs, ORDINARY_ID if who == "user" and os.geteuid() == 0 else None):
        yield caller.move_to(host) if host else caller


@pytest.fixture(params=["root", "user"])
def each(request, programs):
    """jailexec, called once by root and once by an ordinary user."""
    yield from callers(request, programs)


@pytest.fixture(params=WITHOUT_NAMESPACES)
def denied(request, programs):
    """The same, on hosts that give it no namespaces."""
    yield from callers(request, programs)


@pytest.fixture(params=["root", "user", *WITHOUT_NAMESPACES])
def anywhere(request, programs):
    yield from callers(request, programs)


@pytest.fixture(params=["root", "user", "root-on-docker", "user-on-docker"])
def both_modes(request, programs):
    """Each caller in each isolation mode, once."""
    yield from callers(request, programs)


@pytest.fixture(scope="session")
def world():
    folder = Path(tempfile.mkdtemp(prefix="jailexec-world-"))
    made = World(folder)
    yield made
    made.close()
    remove(folder)


@pytest.fixture
def online(jx, world):
    """jailexec, on a host whose whole internet is the tests' own."""
    return world.admit(jx)


@pytest.fixture
def each_online(each, world):
    return world.admit(each)
