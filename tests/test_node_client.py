"""The npm package, installed outside the checkout. Its adapters are tested in real_frameworks.py."""
import json
import platform
import signal
import subprocess
import tarfile

import pytest

from harness import REPOSITORY, eventually, processes_with, unique_seconds
from npm_package import NODE, assert_passes, assert_prints_what_it_says, assert_types_hold, examples, install
from packages import BUILD, assert_does_the_main_job, make, run

pytestmark = [
    pytest.mark.skipif("sanitized" in str(BUILD), reason="the sanitizer build is never packed"),
    pytest.mark.xdist_group("npm"),
]


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return make("npm", keep=("jailexec-*-linux-*.tgz", tmp_path_factory.mktemp("npm")))


def test_the_tarball_has_the_binary_its_licences_and_no_scripts(tarball):
    with tarfile.open(tarball) as archive:
        package = json.load(archive.extractfile("package/package.json"))
        binary = archive.getmember("package/bin/jailexec")
        names = set(archive.getnames())
    assert binary.mode == 0o755 and binary.size < 13_000_000
    assert {f"package/licences/{path.name}" for path in (REPOSITORY / BUILD / "licences").iterdir()} < names
    assert (package["os"], package["cpu"]) == (["linux"], [{"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]])
    assert package["version"] in run(REPOSITORY / BUILD / "jailexec", "--version").stdout
    assert not {"scripts", "dependencies"} & package.keys()


def test_the_binary_and_the_client_work_once_installed(each, tarball):
    install(each, tarball)
    assert_passes(each, REPOSITORY / "tests/node/client.test.js")
    assert_does_the_main_job(each, each.workspace / "node_modules/.bin/jailexec")


@pytest.mark.parametrize("waits", ["await command.wait()", "setInterval(() => {}, 1000)"])
def test_a_killed_program_leaves_no_session(jx, tarball, waits):
    install(jx, tarball)
    seconds = unique_seconds()
    start = f'start("sleep {seconds}")' if "wait" in waits else f'run("sleep {seconds} &")'
    code = f'import {{Session}} from "jailexec"; const command = (await Session.open()).{start}; {waits}'
    with subprocess.Popen([NODE, jx.write("main.js", code)], **jx.options()) as program:
        eventually(lambda: processes_with(seconds))
        assert jx("session", "list").records
        program.send_signal(signal.SIGKILL)
    eventually(lambda: not processes_with(seconds) and not jx("session", "list").records)


def test_the_declarations_hold_for_import_and_require(jx, tarball):
    install(jx, tarball)
    code = """import { run, Session } from "jailexec";
        export async function main(): Promise<number> {
            await using session = await Session.open({ allowHost: ["example.com"], memory: "1g" });
            // @ts-expect-error: no such language
            await session.run("1", { language: "cobol" });
            return (await run("true", { env: { A: "b" } })).exitCode;
        }"""
    assert_types_hold(jx, jx.write("a.mts", code), jx.write("b.cts", code))


def test_the_examples_of_the_manual(jx, tarball):
    blocks = examples()
    (installing,) = blocks.pop("INSTALLING")
    jx.environment |= {"PATH": f"{NODE.parent}:{jx.environment['PATH']}", "npm_config_offline": "true"}
    jx.write("package.json", '{"type": "module"}')
    jx.write(jx.home / "jailexec/build" / tarball.name, tarball.read_bytes())
    assert "jailexec " in jx.shell(installing)
    for heading in blocks.keys() - {"OPENAI AGENTS SDK", "DEEPAGENTS"}:
        for code in blocks[heading]:
            assert_prints_what_it_says(jx, code)
