"""The packed adapters under the real frameworks, with a scripted model and no route out: "make test-frameworks"."""
import subprocess

import pytest

from harness import REPOSITORY
from npm_package import NODE, assert_passes, assert_prints_what_it_says, assert_types_hold, examples, install
from packages import make

SCRIPTS = REPOSITORY / "tests/frameworks"
HEADINGS = {"openai-agents": "OPENAI AGENTS SDK", "deepagents": "DEEPAGENTS"}
each_framework = pytest.mark.parametrize("framework", HEADINGS)


@pytest.fixture(scope="session")
def tarball(programs):
    subprocess.run(["cp", "-a", REPOSITORY / "build/frameworks/node_modules", programs], check=True)
    return make("npm", keep=("jailexec-*-linux-*.tgz", programs))


@pytest.fixture
def project(each_online, programs, tarball):
    """Node finds the frameworks in a folder above the project."""
    install(each_online, tarball)
    (each_online.base / "node_modules").symlink_to(programs / "node_modules")
    each_online.environment |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
    for helper in "project.js", *(f"{framework}.model.js" for framework in HEADINGS):
        each_online.write(helper, (SCRIPTS / helper).read_text())
    return each_online


@each_framework
@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_an_agent_works_in_the_jail(project, framework, isolation):
    project.environment["ISOLATION"] = isolation
    assert_passes(project, SCRIPTS / f"{framework}.test.js")
    assert not project("session", "list").records and not project("sandbox", "list").records


@each_framework
def test_the_example_of_the_manual(project, framework):
    tool, key = ("exec_command", "cmd") if framework == "openai-agents" else ("execute", "command")
    script = f'scripted([["{tool}", {{ {key}: "python3 sum.py" }}]])'
    project.write("model.js", f'import {{ scripted }} from "./{framework}.model.js"; export const model = {script};')
    (code,) = examples()[HEADINGS[framework]]
    assert_prints_what_it_says(project, code)


def test_the_adapters_load_by_require(project):
    code = """const { Manifest } = require("@openai/agents/sandbox");
        const { JailexecSandboxClient } = require("jailexec/openai-agents");
        const { JailexecSandbox } = require("jailexec/deepagents");
        (async () => {
            const one = await new JailexecSandboxClient().create(new Manifest({ environment: { A: "1" } }));
            const two = await JailexecSandbox.open();
            console.log((await one.exec({ cmd: "printf $A" })).stdout, (await two.execute("printf 2")).output);
        })();"""
    done = project.bare(NODE, project.write("main.cjs", code))
    assert done.stdout == b"1 2\n", done


def test_the_packed_declarations_fit_the_frameworks(jx, tarball):
    install(jx, tarball)
    (jx.base / "node_modules").symlink_to(tarball.parent / "node_modules")
    jx.write("model.ts", "export declare const model: string;")
    sources = [jx.write(f"{name}.ts", *examples()[heading]) for name, heading in HEADINGS.items()]
    assert_types_hold(jx, "--skipLibCheck", *sources)
