"""Runs the recipes as the manual prints them."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import REPOSITORY, node_script, recipes
from mcp_client import Client


@pytest.fixture
def user(jx):
    jx.environment["PATH"] = f"{jx.programs}:{jx.environment['PATH']}"
    jx.environment["SHELL"] = "/bin/bash"
    return jx


def test_each_recipe_has_a_test():
    page = (REPOSITORY / "man/jailexec-recipes.7.scd").read_text()
    tested = set(re.findall(r'recipes\("(.*?)"\)', open(__file__).read()))
    assert {heading for heading in re.findall("^# (.*)", page, re.MULTILINE) if recipes(heading)} <= tested


def test_the_filter(user):
    assert user.shell(*recipes("DESCRIPTION")) == "42\n\n"


def test_another_mcp_server(user):
    """The real server, under the official client."""
    user.write("notes", "hello")
    secret, other = user.write(".env", "tweet"), user.write(user.outside / "other", "tweet")
    server = json.loads(recipes("ANOTHER MCP SERVER")[0].replace("/opt/servers", str(REPOSITORY / "build/node")))
    command = server["mcpServers"]["files"]["command"], *server["mcpServers"]["files"]["args"]
    reads = [["read_text_file", {"path": str(path)}] for path in (user.workspace / "notes", secret, other)]
    calls = json.dumps([*reads, ["write_file", {"path": str(user.workspace / "new"), "content": "x"}]])

    def answers(*argv):
        path = f"{Path(shutil.which('node')).parent}:{user.environment['PATH']}"
        done = user.bare(*node_script("mcp-calls.js"), calls, *argv, str(user.outside), env={"PATH": path})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert answers(*command) == ["hello", None, None, None] and not (user.workspace / "new").exists()
    assert answers(*command[-2:])[:3] == ["hello", "tweet", "tweet"] and (user.workspace / "new").exists()


def test_a_whole_agent(user, world):
    """A script stands in for the agent here. "make test-agents" runs the recipe with the real one."""
    agent = '#!/bin/sh\ntty; echo "$ANTHROPIC_API_KEY" | rev; touch ~/login\n'
    agent += "curl -s https://api.example.com/hello; curl -s https://other.example.com/hello || echo refused\n"
    world.admit(user).write("bin/claude", agent, 0o755)
    user.environment["PATH"] += f":{user.workspace}/bin"
    user.environment |= {"ANTHROPIC_API_KEY": "tweet-tweet", "SSL_CERT_FILE": str(world.folder / "ca.pem")}
    start, look_inside = recipes("A WHOLE AGENT")
    for line in start, start.replace("--tty", "--session agent --tty"):
        terminal, key, *answers = user.shell(line).split()
        assert terminal.startswith("/dev/pts/") and "teewt" not in key and answers == ["hello", "refused"]
    assert b"login\r\n" in user.bare("bash", "-c", look_inside, input="ls ~; exit\n").stdout


def test_python(user):
    assert user.bare("python3", "-c", *recipes("PYTHON")).stdout == b"42\n"


def test_node(user):
    assert user.bare(shutil.which("node"), "-e", *recipes("NODE")).stdout == b"a ok 42\n"


def test_mcp_settings(user):
    server = json.loads(*recipes("MCP"))["mcpServers"]["jailexec"]
    assert (server["command"], server["args"][0]) == ("jailexec", "mcp")
    with Client(user, *server["args"][1:]) as client:
        assert client.run("echo 42")["stdout"] == "42\n"


def test_hooks_refuse_even_where_jailexec_is_missing(user):
    for settings, tool in zip(map(json.loads, recipes("HOOKS")), ["Monitor", "Bash", "run_shell_command"], strict=True):
        (event, (entry,)), ending = settings["hooks"].items()
        assert ending == ("SessionEnd", [{"hooks": entry["hooks"]}])
        assert re.fullmatch(entry["matcher"], tool) and re.fullmatch(entry["matcher"], "SomeNewTool")
        call = {"hook_event_name": event, "tool_name": tool, "tool_input": {"command": "ls"}}
        shell = ["/bin/sh", "-c", entry["hooks"][0]["command"]]
        assert b"--profile dev" in user.bare(*shell, input=json.dumps(call)).stdout
        missing = user.bare(*shell, env={"PATH": "/nowhere"})
        assert missing.returncode == 2 and missing.stderr


def test_the_shell_prefix_jails_and_refuses_where_jailexec_is_missing(user):
    script, settings = recipes("SHELL PREFIX")
    prefix = user.write(user.outside / "jailexec-prefix", script, 0o755)
    assert json.loads(settings)["env"]["CLAUDE_CODE_SHELL_PREFIX"].endswith("/" + prefix.name)
    line = "true && eval hostname < /dev/null && pwd -P >| /tmp/claude-0000-cwd"
    assert user.bare(prefix, line).stdout == b"jail\n"
    missing = user.bare(prefix, line, env={"PATH": "/nowhere"})
    assert missing.returncode == 2 and missing.stderr


def test_a_ci_step(user):
    user.write("Makefile", "test:\n\t@echo passed; touch built")
    assert user.shell(*recipes("CI")) == "passed\n" and (user.workspace / "built").exists()
    assert json.loads((user.home / "audit.jsonl").read_text().splitlines()[-1])["status"] == "ok"


def test_jq(user):
    assert user.shell(*recipes("JQ")) == "privilege.escalate: run the command without sudo\ncreated new\n"


def test_many_machines(user):
    """A stand-in for ssh makes each machine a home of its own."""
    ssh = f"#!/bin/sh\nexport HOME={user.outside}/$1; mkdir -p $HOME; cd $HOME; shift; "
    ssh += '[ "$1" != -- ] || shift; exec sh -c "$*"'
    user.write("machines", "".join(f"1/{user.write('reach', ssh, 0o755)} {name}\n" for name in ("one", "two")))
    user.write(
        "requests.jsonl", "".join(json.dumps({"id": n, "code": "true #" + "x" * 9000}) + "\n" for n in range(60))
    )
    verified = json.loads(user.shell(*recipes("MANY MACHINES")).splitlines()[-1])
    assert (verified["status"], verified["chains"]) == ("ok", 3)
    assert sorted(result["id"] for result in user("log").of_type("result")) == list(range(60))
