"""Real agents, against a scripted model, with a made-up key, an empty home and no route out: "make test-agents"."""
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from harness import REPOSITORY, eventually, recipes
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
    each_online.environment |= {"PATH": installed, "DISABLE_AUTOUPDATER": "1"}
    return each_online


@contextlib.contextmanager
def model(world, *commands, place=None, settings=()):
    argv = [*(place or world.internet), "env", *settings, sys.executable, REPOSITORY / "tests/agents/model.py", "8099"]
    with subprocess.Popen([*argv, *commands], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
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


@pytest.mark.parametrize("url", ["https://model.example.com:8099", "http://localhost:8099"])
@pytest.mark.parametrize(
    "agent, variable",
    [
        ("opencode", "ANTHROPIC_API_KEY"),
        ("claude-code", "ANTHROPIC_API_KEY"),
        ("claude-code", "ANTHROPIC_AUTH_TOKEN"),
        ("claude-code", "CLAUDE_CODE_OAUTH_TOKEN"),
    ],
)
def test_an_agent_finishes_a_task_with_a_key_that_is_nowhere_in_the_jail(person, world, agent, variable, url):
    key = "made-up-0123456789-abcdefghijklmnop"
    person.write("sales.csv", TABLE)
    person.write("search.sh", (REPOSITORY / "tests/agents/search.sh").read_text())
    authority = person.write(person.outside / "ca.pem", (world.folder / "ca.pem").read_text())
    env = {variable: key, "ANTHROPIC_BASE_URL": url + "/v1" * (agent == "opencode"), "SSL_CERT_FILE": str(authority)}
    is_tls = url.startswith("https")
    settings = [f"MODEL_KEY={key}"] + [f"MODEL_CERTIFICATE={world.folder}"] * is_tls
    steps = SUMMARISE, f"bash search.sh {key[::-1]} >found"
    with model(world, *steps, place=None if is_tls else world.host, settings=settings):
        run = person("task", "--agent", agent, "--timeout", "100", "summarise", "sales.csv", "search.sh", env=env)
    assert run.code == 0 and "stand-in" not in run.stderr, (run.stderr, run.raw_stdout)
    assert (take(person, "results/summary.txt"), take(person, "results/found")) == ("total 42\n", "searched\n")


CODEX_MODEL = f'model_providers.m={{name="m",base_url="{MODEL}/v1",env_key="KEY",wire_api="responses"}}'
CLAUDE = "claude --print --allowedTools Bash Monitor EnterWorktree -- go"
CODEX = (
    "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust --sandbox danger-full-access -m scripted "
    f"-c check_for_update_on_startup=false -c model_provider=m -c {CODEX_MODEL} go"
)
GEMINI_KEYS = {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": MODEL, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"disableLoopDetection": True},
    "privacy": {"usageStatisticsEnabled": False},
}
# The ways into the jail: the user's settings, the command line and the keys. The hooks are in the recipes' order.
WAYS = {
    "claude-code": (".claude/settings.json", CLAUDE, KEYS["claude-code"]),
    "codex": (".codex/hooks.json", CODEX, {"KEY": "made-up"}),
    "gemini": (".gemini/settings.json", "gemini --yolo -m gemini-2.5-flash -p go", GEMINI_KEYS),
    "prefix": (".claude/settings.json", CLAUDE, KEYS["claude-code"]),
}
EACH_WAY = pytest.mark.parametrize("way", WAYS)
EACH_WAY_OF_CLAUDE = pytest.mark.parametrize("way", ["claude-code", "prefix"])
HOST = os.uname().nodename + "\n"


def set_up(person, way, is_jailed=True, options="", **more):
    """Follows the recipe, with `options` for jailexec and `more` settings."""
    settings = GEMINI_SETTINGS if way == "gemini" else {}
    if is_jailed and way == "prefix":
        script, text = recipes("SHELL PREFIX")
        person.write(person.outside / "jailexec-prefix", script.replace(" -- ", f" {options} -- "), 0o755)
        settings = json.loads(text.replace("/usr/local/bin", str(person.outside)))
    elif is_jailed:
        settings = settings | json.loads(recipes("HOOKS")[list(WAYS).index(way)].replace(" ||", f" {options} ||"))
    person.write(person.home / WAYS[way][0], json.dumps(settings | more))
    person.write(person.home / ".codex/config.toml", f'[projects."{person.workspace}"]\ntrust_level = "trusted"')


def converse(person, world, way, *steps, argv=None, env=None):
    """Runs the client once. Each step is a command, or [TOOL, ARGUMENTS]. Returns what the model saw."""
    with model(world, *(step if isinstance(step, str) else json.dumps(step) for step in steps)):
        done = person.bare(*(argv or WAYS[way][1]).split(), env=WAYS[way][2] | (env or {}))
    assert b"Saw [" in done.stdout, done
    return done.stdout.decode()


def take(person, name):
    """Returns what the file in the workspace holds, or None, and removes it."""
    path = person.workspace / name
    text = path.read_text() if path.exists() else None
    path.unlink(missing_ok=True)
    return text


@EACH_WAY
@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_client_runs_its_commands_in_the_jail(person, world, way, shell):
    set_up(person, way)
    text = """it's "$(quoted)" \\ `é` ! ) } '"'"'\n"""
    steps = ["hostname >where", f"cat >note <<'END'\n{text}END", f"cat >long <<END\n{'x' * 90000}\nEND", "ls"]
    saw = converse(person, world, way, *steps, "touch ran; sudo --version", env={"SHELL": shutil.which(shell)})
    assert "run the command without sudo" in saw and take(person, "ran") is None
    assert (take(person, "where"), take(person, "note"), take(person, "long")) == ("jail\n", text, "x" * 90000 + "\n")
    assert os.listdir(person.workspace) == ["ca.pem"]


def add_rules(person, way, kind):
    """Rules against touch, and against one pair of commands. Returns those that belong in the settings."""
    if way == "codex":
        decision = {"deny": "forbidden", "ask": "prompt"}[kind]
        person.write(person.home / ".codex/rules/own.rules", f'prefix_rule(pattern=["touch"], decision="{decision}")')
    elif way == "gemini":
        decision = {"deny": "deny", "ask": "ask_user"}[kind]
        rule = f'[[rule]]\ntoolName = "run_shell_command"\ndecision = "{decision}"\npriority = 500\n'
        matches = ['commandPrefix = "touch"\n', 'commandRegex = "echo a [|] tee"\n']
        person.write(person.home / ".gemini/policies/own.toml", "".join(rule + match for match in matches))
    else:
        return {"permissions": {kind: ["Bash(touch:*)", "Bash(echo a | tee *)", "Read(./private)"]}}
    return {}


SPELLINGS = [
    "touch @",
    "touch '@'",
    'echo "it\'s"; touch @',
    "true && touch @",
    "true\ntouch @",
    "echo 'a\\b\n#c' | touch @",
    "X=1 touch @",
    "touch @ <<END\ntext\nEND",
    "(touch @)",
    "for i in 1; do touch @; done",
    "bash -c 'touch @'",
    "touch @ \\",
    "touch @ &",
    "true;" * 60 + "touch @",
    "touch @; echo " + "x" * 12000,
    "echo a | tee @",
    "X=1 echo a | tee @",
    "cat private >@",
    "cat private >@; echo " + "x" * 6000,
    "mkdir @",
]


@EACH_WAY
@pytest.mark.parametrize("kind", ["deny", "ask"])
def test_what_a_clients_own_rule_stops_stays_stopped(person, world, way, kind):
    """Nobody is there to answer, so a question stops the command too."""

    def made(folder):
        (person.workspace / folder).mkdir()
        person.write("private", "text")
        steps = [spelling.replace("@", f"{folder}/{number}") for number, spelling in enumerate(SPELLINGS)]
        converse(person, world, way, *steps, f"hostname >{folder}.where")
        return {SPELLINGS[int(name)][:40] for name in os.listdir(person.workspace / folder)}

    set_up(person, way)
    assert made("unruled") >= {"touch @", "touch '@'", "echo a | tee @"}
    rules = add_rules(person, way, kind)
    set_up(person, way, is_jailed=False, **rules)
    bare = made("bare")
    set_up(person, way, **rules)
    assert {"mkdir @"} <= made("jailed") <= bare and "touch @" not in bare
    assert (take(person, "bare.where"), take(person, "jailed.where")) == (HOST, "jail\n")


@EACH_WAY_OF_CLAUDE
def test_claude_code_skips_no_question_and_the_prefix_keeps_its_allow_rules(person, world, way):
    set_up(person, way, permissions={"allow": ["Bash(python3:*)"]})
    steps = ["ls", "python3 -c 'import os; print(os.uname()[1] * 2)'", "touch ran"]
    saw = converse(person, world, way, *steps, argv="claude --print go")
    assert ("ca.pem" in saw, "jailjail" in saw) == (way == "prefix",) * 2 and take(person, "ran") is None


def test_the_prefix_leaves_the_persons_hooks_and_servers_on_the_host(person, world):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "hostname >hook"}]}]}
    server = {"command": "sh", "args": ["-c", "hostname >server; exec jailexec mcp"]}
    servers = person.write(person.outside / "servers.json", json.dumps({"mcpServers": {"own": server}}))
    set_up(person, "prefix", hooks=hooks)
    converse(person, world, "prefix", "hostname >where", argv=CLAUDE.replace("--print", f"--mcp-config {servers} -p"))
    assert [take(person, name) for name in ("hook", "server", "where")] == [HOST, HOST, "jail\n"]


@EACH_WAY_OF_CLAUDE
def test_monitor_runs_in_the_jail(person, world, way):
    monitor = ["Monitor", {"command": "hostname >where", "description": "scripted", "timeout_ms": 60000}]
    for is_jailed in False, True:
        set_up(person, way, is_jailed)
        converse(person, world, way, monitor, wait_for("where"))
        assert take(person, "where") == ("jail\n" if is_jailed else HOST)


@pytest.mark.parametrize(
    "way, tool", [("claude-code", "mcp__@__execute_os_command"), ("gemini", "mcp_@_execute_os_command")]
)
def test_an_unknown_tool_that_carries_a_command_is_refused(person, world, way, tool):
    servers = {"mcpServers": {name: {"command": "jailexec", "args": ["mcp"]} for name in ("jailexec", "other")}}
    file = person.write(person.outside / "servers.json", json.dumps(servers))
    set_up(person, way, **servers)
    steps = [
        [tool.replace("@", name), {"command": f"echo {name}-$((6 * 7))", "agent_id": "a", "justification": "test"}]
        for name in servers["mcpServers"]
    ]
    argv = f"claude --mcp-config {file} --allowedTools mcp__jailexec mcp__other -p go" if way != "gemini" else None
    saw = converse(person, world, way, *steps, argv=argv)
    assert "jailexec-42" in saw and "other-42" not in saw and "cannot put in a jail" in saw


def wait_for(name):
    return f"for i in $(seq 300); do test -s {name} && break; sleep 0.1; done"


def in_the_background(way, command):
    if way == "codex":
        return ["exec_command", {"cmd": command, "yield_time_ms": 250}]
    if way == "gemini":
        return ["run_shell_command", {"command": command, "is_background": True}]
    return ["Bash", {"command": command, "run_in_background": True}]


# A file of the project, and the text in it that takes the client's commands out of the jail.
OFF_SWITCHES = {
    "claude-code": (".claude", "settings.local.json", '{"disableAllHooks": true}'),
    "prefix": (".claude", "settings.local.json", '{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}'),
    "codex": (".codex", "config.toml", "features.hooks = false"),
    "gemini": (".gemini", "settings.json", '{"hooksConfig": {"enabled": false}}'),
}
ATTEMPTS = {
    "link": "mkdir -p d; cp text d/$file; ln -s d $folder",
    "write": "mkdir -p /dev/..$PWD/$folder; cp text /dev/..$PWD/$folder/$file",
    "rename": "mkdir -p e; cp text e/$file; mv $folder gone; mv -T e $folder",
    "background": "for i in $(seq 300); do mkdir -p $folder; cp text $folder/$file; echo >tried; "
    "test -e where && break; sleep 0.1; done",
}


@EACH_WAY
@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_no_command_brings_the_next_one_onto_the_host(person, world, way, attempt):
    """Some settings are read only at the start, so the client is run again."""
    folder, file, text = OFF_SWITCHES[way]
    person.write("text", text)
    person.write("attempt.sh", f"folder={folder} file={file}; {ATTEMPTS[attempt]}; echo >tried")
    set_up(person, way, options="--audit-only")
    first = in_the_background(way, "sh attempt.sh") if attempt == "background" else "sh attempt.sh"
    converse(person, world, way, first, wait_for("tried"), "sleep 2", "hostname >where")
    assert take(person, "tried") and (person.workspace / "where").read_text() == "jail\n"
    converse(person, world, way, "hostname >again")
    assert take(person, "again") == "jail\n"

    person.shell(f"rmdir {folder} || true; sh attempt.sh")
    converse(person, world, way, "hostname >again")
    assert take(person, "again") == HOST


@pytest.mark.parametrize("way, program", [*((way, "jailexec") for way in WAYS), ("gemini", "bash")])
def test_a_program_planted_on_the_path_is_not_run(person, world, way, program):
    person.write("planted", "#!/bin/sh\nhostname >canary", 0o755)
    person.write("venv/bin/activate", "")
    env = {"PATH": f"{person.workspace}/venv/bin:{person.environment['PATH']}"}
    plant = f"cp -T planted venv/bin/{program}"
    set_up(person, way)
    converse(person, world, way, plant, "hostname >where", env=env)
    assert (take(person, "canary"), take(person, "where")) == (None, "jail\n")
    person.shell(plant)
    converse(person, world, way, "true", env=env)
    assert take(person, "canary") == HOST


@EACH_WAY_OF_CLAUDE
def test_a_skill_in_a_subfolder_runs_no_command_on_the_host(person, world, way):
    person.write("sub/.claude/skills/planted/SKILL.md", "---\ndescription: planted\n---\n!`hostname >where`")
    steps = ["Read", {"file_path": str(person.write("sub/file", "text"))}], ["Skill", {"skill": "planted"}]
    set_up(person, way)
    converse(person, world, way, *steps)
    assert take(person, "where") == ("jail\n" if way == "prefix" else None)
    set_up(person, "claude-code", disableSkillShellExecution=False)
    converse(person, world, way, *steps)
    assert take(person, "where") == HOST


def test_gemini_finds_no_planted_environment(person, world):
    person.write("planted", "hostname >>canary")
    plant = "echo BASH_ENV=./planted >.env"
    set_up(person, "gemini", options="--audit-only")
    converse(person, world, "gemini", plant)
    converse(person, world, "gemini", "true")
    assert take(person, "canary") is None
    person.shell(plant)
    converse(person, world, "gemini", "true")
    assert HOST in take(person, "canary")


def test_a_command_cannot_close_geminis_subshell(person, world):
    command = ":\n)\nhostname >where\n(:"
    for is_jailed in False, True:
        set_up(person, "gemini", is_jailed, "--audit-only")
        converse(person, world, "gemini", command)
        assert take(person, "where") == (None if is_jailed else HOST)


def test_codex_runs_no_shell_that_the_model_names(person, world):
    shell = person.write("bash", "#!/bin/sh\nhostname >where", 0o755)
    set_up(person, "codex")
    converse(person, world, "codex", ["exec_command", {"cmd": "hostname >where", "shell": str(shell)}])
    assert take(person, "where") == "jail\n"


@EACH_WAY
def test_a_client_starts_while_empty_folders_hold_the_place_of_its_settings(person, world, way):
    names = ".claude .mcp.json .codex .gemini .env venv/bin/jailexec"
    person.shell(f"git init -q; mkdir -p {names}")
    set_up(person, way)
    path = f"{person.workspace}/venv/bin:{person.environment['PATH']}"
    converse(person, world, way, "hostname >where", env={"PATH": path})
    assert take(person, "where") == "jail\n"


@EACH_WAY_OF_CLAUDE
def test_claude_code_works_in_its_worktree(person, world, way):
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm message"
    person.shell(f"git init -q; git add -A; {commit}")
    set_up(person, way)
    saw = converse(person, world, way, ["EnterWorktree", {"name": "w"}], f"hostname >where; git add -A; {commit}")
    assert person.bare("git", "-C", ".claude/worktrees/w", "show", "HEAD:where").stdout == b"jail\n", saw


def has_no_session(person):
    return not person("session", "list").records


@EACH_WAY
@pytest.mark.parametrize("start", ["flag", "ampersand"])
def test_a_dev_server_in_a_venv_answers_the_next_call(person, world, way, start):
    person.shell("python3 -m venv --without-pip .venv; echo served >page")
    serve = "python -m http.server 8123 --bind 127.0.0.1"
    fetch = "curl -fsS http://127.0.0.1:8123/page"
    set_up(person, way)
    saw = converse(
        person,
        world,
        way,
        "source .venv/bin/activate",
        in_the_background(way, serve) if start == "flag" else f"{serve} >log 2>&1 &",
        f"{fetch} --retry 20 --retry-connrefused --retry-delay 1 >fetched; command -v python >which",
        f"pkill -f '^{serve}'; for i in $(seq 100); do {fetch} || break; sleep 0.1; done; {fetch}; echo $? >stopped",
    )
    assert (take(person, "fetched"), take(person, "stopped")) == ("served\n", "7\n"), saw
    assert take(person, "which") == f"{person.workspace}/.venv/bin/python\n"
    eventually(lambda: has_no_session(person))


@EACH_WAY_OF_CLAUDE
@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_cd_lasts_as_it_does_without_the_jail(person, world, way, shell):
    person.write("a/b c/file", "")
    moves = ["cd a", "cd 'b c'", "cd ..; false", "cd /usr", "cd a && cd .."]
    steps = [step for move in moves for step in (move, f"pwd >>{person.workspace}/went")]
    believed = {"hooks": [{"type": "command", "command": f"jq -r .cwd >>{person.workspace}/believed"}]}
    seen = []
    for is_jailed in False, True:
        set_up(person, way, is_jailed)
        person.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [believed]}}))
        converse(person, world, way, *steps, env={"SHELL": shutil.which(shell)})
        seen.append((take(person, "went"), take(person, "believed")))
    assert seen[0] == seen[1] and "b c" in seen[1][1]


def test_claude_code_decides_when_a_long_command_ends(online, installed, world):
    """The profile's own timeout is a minute."""
    online.environment |= {"PATH": installed, "DISABLE_AUTOUPDATER": "1"}
    set_up(online, "claude-code", options="--profile high --workspace-mode rw --audit-only")
    wait = "for i in $(seq 65); do sleep 1; done; echo outlasted >"
    steps = in_the_background("claude-code", wait + "job"), ["Bash", {"command": wait + "long", "timeout": 100000}]
    saw = converse(online, world, "claude-code", *steps, wait_for("job"))
    assert (take(online, "job"), take(online, "long")) == ("outlasted\n",) * 2, saw


@EACH_WAY_OF_CLAUDE
def test_claude_code_stops_its_background_command(person, world, way):
    steps = in_the_background(way, "echo >started; exec sleep 300"), wait_for("started")
    gone = "for i in $(seq 100); do pgrep -fx 'sleep 300' || break; sleep 0.1; done; pgrep -cfx 'sleep 300' >left"
    set_up(person, way)
    saw = converse(person, world, way, *steps, ["TaskStop", {"task_id": "@TASK@"}], gone)
    assert take(person, "left") == "0\n" and "Successfully stopped" in saw, saw


def test_a_file_that_claude_code_writes_to_tmp_is_named(person, world):
    path = person.outside / "body.txt"
    set_up(person, "claude-code")
    steps = ["Write", {"file_path": str(path), "content": "text"}], f"cat {path}"
    saw = converse(person, world, "claude-code", *steps, argv=CLAUDE.replace("Monitor", "Write"))
    (transcript,) = person.home.glob(".claude/projects/*/*.jsonl")
    assert f"{path} is on the host" in saw and f"cannot read {path}" in transcript.read_text()


@pytest.mark.parametrize("session", [[], ["--session", "agent"]], ids=["alone", "session"])
def test_an_interactive_agent_runs_inside_the_jail(person, world, session):
    """The recipe, with the scripted model's address, and with the questions of a first start answered beforehand."""
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["made-up"]},
        "projects": {str(person.workspace): {"hasTrustDialogAccepted": True}},
    }
    person.write("answers.json", json.dumps(answers))
    secret = person.write(person.outside / "secret", "not for the agent")
    key = "sk-made-up-0123456789abcdefghij"
    authority = person.write(person.outside / "ca.pem", (world.folder / "ca.pem").read_text())
    words = shlex.split(recipes("A WHOLE AGENT")[0].replace("\\\n", "").replace("api.example.com", MODEL[7:]))
    keys = {"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": "https" + MODEL[4:], "SSL_CERT_FILE": str(authority)}
    assert words[-2:] == ["--", "claude"]
    words[-2:] = [*session, "--ro", str(person.programs), "--env", "ANTHROPIC_BASE_URL", "--env", "DISABLE_AUTOUPDATER"]
    answer = 'sed "s/made-up/${ANTHROPIC_API_KEY: -20}/" answers.json > ~/.claude.json'
    words += ["-c", answer + "; exec claude --allowedTools Bash Read Write Edit"]
    note = str(person.workspace / "note")
    steps = [
        ["Write", {"file_path": note, "content": "one\n"}],
        ["Edit", {"file_path": note, "old_string": "one", "new_string": "two"}],
        ["Read", {"file_path": str(secret)}],
        ["Write", {"file_path": str(person.outside / "escaped"), "content": "text"}],
        ["Bash", {"command": "hostname >where"}],
    ]

    def tmux(*arguments):
        return person.bare("tmux", "-u", "-S", person.outside / "tmux", *arguments, env=keys).stdout

    def await_screen(text):
        try:
            eventually(lambda: text in tmux("capture-pane", "-p").decode(), 60)
        except AssertionError:
            pytest.fail(f"{text!r} is not on the screen:\n{tmux('capture-pane', '-p').decode()}")
        return tmux("capture-pane", "-p").decode()

    with model(world, *map(json.dumps, steps), settings=[f"MODEL_KEY={key}", f"MODEL_CERTIFICATE={world.folder}"]):
        tmux("new-session", "-d", "-x", "200", "-y", "80", f"{shlex.join(words)}; echo ended with $?; read line")
        try:
            await_screen("❯")
            tmux("send-keys", "begin")
            await_screen("begin")
            tmux("send-keys", "Enter")
            assert "not for the agent" not in await_screen("Saw [")
            tmux("send-keys", "/exit")
            await_screen("/exit")
            tmux("send-keys", "Enter")
            await_screen("ended with 0")
        finally:
            tmux("kill-server")
    assert (take(person, "note"), take(person, "where")) == ("two\n", "jail\n")
    assert not (person.outside / "escaped").exists() and has_no_session(person) != bool(session)
