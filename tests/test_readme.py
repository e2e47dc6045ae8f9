"""Runs each example of the README as it is printed."""
import re
import subprocess

import pytest

from harness import REPOSITORY
from host_image import host_root
from npm_package import NODE, install
from packages import BUILD, make

README = (REPOSITORY / "README.md").read_text()
EXAMPLES = re.findall(r"^```(\w+)\n(.*?)^```$", README, re.MULTILINE | re.DOTALL)
needs_a_package = pytest.mark.skipif("sanitized" in str(BUILD), reason="the sanitizer build is never packed")


def example(words):
    (code,) = [code for _, code in EXAMPLES if words in code]
    return code


@pytest.fixture
def user(each):
    each.environment["PATH"] = f"{each.programs}:{each.environment['PATH']}"
    return each


def test_each_example_has_a_test():
    tested = {example(words) for words in re.findall(r'example\("(.*?)"\)', open(__file__).read())}
    assert tested == {code for _, code in EXAMPLES} and len(EXAMPLES) * 2 == README.count("```")


def test_the_links_lead_to_files_and_to_every_page():
    linked = set(re.findall(r"\]\((.*?)\)", README))
    assert [path for path in linked if not (REPOSITORY / path).is_file()] == []
    assert {f"man/{page.name}" for page in REPOSITORY.glob("man/*.scd")} <= linked


def test_the_first_commands_are_what_ci_runs():
    """CI runs the second, and so all that the first does, before it comes here."""
    demo, test = (line.partition("#")[0].strip() for line in example("bootstrap").splitlines())
    assert (demo, test) == ("scripts/bootstrap demo", "scripts/bootstrap test")
    assert f"exec {test}\n" in (REPOSITORY / ".ci/run").read_text()


def test_what_is_shown_after_a_prompt_is_printed(user):
    data = user.write(user.outside / "a.csv", "1\n")
    shown = example("| jq -c") + example("sudo make").replace("/srv/data/a.csv", str(data))
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", shown, re.MULTILINE):
        assert user.bare("bash", "-c", command, stderr=subprocess.STDOUT).stdout.decode() == expected


def test_a_sandbox(user):
    assert "\n+done\n" in user.shell(example("sandbox apply"))
    assert (user.workspace / "notes.txt").read_text() == "done\n"


def test_a_session(user, world):
    world.admit(user).write("site/page", "hello\n")
    *before, stop = example("session publish").splitlines()
    fetch = "curl -s --retry 20 --retry-all-errors --retry-delay 1 127.0.0.1:8000/page"
    *_, titles, row, page, _ = user.shell("\n".join([*before, fetch, stop])).splitlines()
    assert (titles.split()[0], row.split()[0], page) == ("NAME", "work", "hello")
    assert user("session", "list").records == []


def test_a_credential(user, world):
    (world.site / "repos").mkdir(exist_ok=True)
    (world.site / "repos/a").write_text("answer\n")
    authority = user.write(user.outside / "ca.pem", (world.folder / "ca.pem").read_text())
    world.admit(user).environment |= {"TOKEN": "0123456789", "SSL_CERT_FILE": str(authority)}
    assert user.shell(example("--credential")) == "answer\n"


def test_an_image(user):
    user.shell(f"tar -cf debian.tar -C {host_root(user.programs)} .")
    assert user.shell(example("image commit")).endswith("}\nready\n")


def test_the_ledger(user):
    *_, row, verified = user.shell(example("log verify")).splitlines()
    assert " ann " in row and row.endswith("echo hello") and '"status":"ok"' in verified


@needs_a_package
def test_python(jx):
    wheel = make("wheel", keep=("jailexec-*.whl", jx.outside))
    jx.shell(f"/usr/bin/python3 -m venv ../venv && ../venv/bin/pip install --quiet --no-index {wheel}")
    assert jx.bare(jx.home / "venv/bin/python", "-c", example("import jailexec")).stdout == b"42\n"


@needs_a_package
def test_node(jx):
    install(jx, make("npm", keep=("jailexec-*-linux-*.tgz", jx.outside)))
    assert jx.bare(NODE, jx.write("main.js", example("import { run }"))).stdout == b"42\n"
