"""What the tests of the Python client, its wheel and its Ray module share."""
import sys
import textwrap

from harness import REPOSITORY
from packages import SYSTEM_PATH

SOURCE = REPOSITORY / "src/clients/python"


def examples(page):
    text = (REPOSITORY / "man" / page).read_text()
    return [textwrap.dedent(code).replace("\\\\", "\\") for code in text.split("```")[1::2]]


def succeed(caller, *argv, **more):
    done = caller.bare(*argv, **more)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout.decode()


def install_in_venv(caller, wheel):
    """Returns the venv's bin folder, which is not on the caller's PATH."""
    venv = caller.outside / "my venv"
    copy = caller.write(caller.outside / wheel.name, wheel.read_bytes())
    caller.environment["PATH"] = SYSTEM_PATH
    succeed(caller, sys.executable, "-m", "venv", "--without-pip", venv)
    pip_install(caller, copy, python=venv / "bin/python")
    return venv / "bin"


def pip_install(caller, wheel, *options, python=sys.executable):
    pip = [sys.executable, "-m", "pip", "--python", python, "--isolated", "--disable-pip-version-check"]
    quiet = ["--no-warn-script-location", "--root-user-action=ignore"]
    succeed(caller, *pip, "install", "--no-index", *quiet, *options, wheel)


def assert_the_client_does_the_main_job(caller, python, **more):
    assert succeed(caller, python, "-c", examples("jailexec-python.7.scd")[0] + "print('done')", **more) == "done\n"
