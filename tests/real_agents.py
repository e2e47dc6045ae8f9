"""Real agents, against a scripted model, with a made-up key, an empty home and no route out: "make test-agents"."""
import contextlib
import json
import shutil
import subprocess
import sys

import pytest

from harness import REPOSITORY, recipes
from mcp_client import Client, uploads

MODEL = "http://model.example.com:8099"
SUMMARISE = "awk -F, 'NR > 1 { sum += $2 } END { print \"total\", sum }' sales.csv | tee summary.txt"
TABLE = b"item,amount\na,40\nb,2\n"
KEYS = {
    "opencode": {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_BASE_URL": MODEL + "/v1"},
    "claude-code": {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_BASE_URL": MODEL},
}


@pytest.fixture(scope="session")
def installed(programs):
    """Where every user can read them."""
    subprocess.run(["cp", "-a", REPOSITORY / "build/agents/node_modules", programs], check=True)
    return f"{programs}:{programs}/node_modules/.bin:{shutil.which('node').rpartition('/')[0]}:/usr/bin:/bin"


@pytest.fixture
def person(each_online, installed):
    each_online.environment["PATH"] = installed
    return each_online


@contextlib.contextmanager
def model(world, *commands):
    argv = [*world.internet, sys.executable, REPOSITORY / "tests/agents/model.py", "8099", *commands]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline() == b"ready\n"
        yield


@pytest.mark.parametrize("agent", KEYS)
def test_an_agent_summarises_a_table_through_mcp(person, world, agent):
    with model(world, SUMMARISE), Client(person, "--tasks", env=KEYS[agent]) as client:
        task = {"task_description": "summarise this CSV", "agent": agent, "files": uploads({"sales.csv": TABLE})}
        answer = client.call("execute_task", **task, yolo_level=2, wait=100)
        assert (answer["status"], answer["files_created"]) == ("completed", ["summary.txt"]), answer
        assert "total 42" in answer["output"] and client.download(answer["session_id"]) == {
            "summary.txt": b"total 42\n"
        }
    print(f"{agent} took {answer['duration_seconds']} s; stopped: {[item['target'] for item in answer['violations']]}")


@pytest.mark.parametrize("agent", KEYS)
def test_an_agent_summarises_a_table_from_the_terminal(person, world, agent):
    person.write("sales.csv", TABLE)
    with model(world, SUMMARISE):
        run = person("task", "--agent", agent, "summarise this CSV", "sales.csv", env=KEYS[agent])
    assert run.code == 0 and (person.workspace / "results/summary.txt").read_text() == "total 42\n", run.stderr


CODEX_MODEL = f'model_providers.m={{name="m",base_url="{MODEL}/v1",env_key="KEY",wire_api="responses"}}'
CLIENTS = [
    (".claude/settings.json", "claude --print --allowedTools Bash -- go", KEYS["claude-code"]),
    (
        ".codex/hooks.json",
        "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust --sandbox danger-full-access -m scripted "
        f"-c model_provider=m -c {CODEX_MODEL} go",
        {"KEY": "made-up"},
    ),
    (
        ".gemini/settings.json",
        "gemini --yolo --skip-trust -m gemini-2.5-flash -p go",
        {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": MODEL},
    ),
]


@pytest.mark.parametrize("number", range(3), ids=["claude-code", "codex", "gemini"])
def test_a_client_obeys_its_hook(person, world, number):
    path, argv, keys = CLIENTS[number]
    signed_in = {"security": {"auth": {"selectedType": "gemini-api-key"}}} if "gemini" in path else {}
    person.write(person.home / path, json.dumps(json.loads(recipes("HOOKS")[number]) | signed_in))
    with model(world, "hostname >where", "touch ran; sudo --version"):
        done = person.bare(*argv.split(), env=keys)
    assert b"run the command without sudo" in done.stdout, done
    assert (person.workspace / "where").read_text() == "jail\n" and not (person.workspace / "ran").exists()
