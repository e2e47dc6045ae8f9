"""Installs the tarball of "make npm" as a user would, and reads the examples of its page."""
import re
import shutil
from pathlib import Path

from harness import REPOSITORY
from packages import run

TOOLS = REPOSITORY / "build/node/node_modules"
NODE = Path(shutil.which("node")).resolve()


def install(caller, tarball):
    """Into the caller's workspace, with no registry."""
    caller.environment["PATH"] = f"{NODE.parent}:{caller.environment['PATH']}"
    caller.write("package.json", '{"type": "module"}')
    caller.write(caller.outside / tarball.name, tarball.read_bytes())
    caller.shell(f"npm install --offline --no-audit --no-fund --no-update-notifier {caller.outside / tarball.name}")


def assert_passes(caller, script):
    """`script` is a file of tests for Node's own runner."""
    copy = caller.write(script.name, script.read_text())
    done = caller.bare(NODE, "--test-reporter=tap", copy)
    report = done.stdout.decode() + done.stderr.decode()
    assert done.returncode == 0, report
    assert int(re.search(r"^# pass (\d+)", report, re.MULTILINE)[1]) >= script.read_text().count("\ntest("), report


def assert_types_hold(caller, *arguments):
    options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "--typeRoots", TOOLS / "@types"]
    run(TOOLS / ".bin/tsc", *options, *arguments, cwd=caller.workspace)


def examples():
    """The blocks of code in jailexec-node(7), by their heading."""
    sections = (REPOSITORY / "man/jailexec-node.7.scd").read_text().split("\n# ")[1:]
    blocks = {text.partition("\n")[0]: text.replace("\\\\", "\\").split("```\n")[1::2] for text in sections}
    return {heading: codes for heading, codes in blocks.items() if codes}


def assert_prints_what_it_says(caller, code, path="example.js"):
    """An example has what it prints in comments that begin with "// =>"."""
    expected = re.findall(r"// => (.*)", code)
    done = caller.bare(NODE, caller.write(path, code))
    assert expected and (done.returncode, done.stdout.decode().splitlines()) == (0, expected), done
