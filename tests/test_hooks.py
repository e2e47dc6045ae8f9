"""The hooks, against what each client sends. real_agents.py tries them with the clients themselves."""
import json
import os
import shutil
import signal
import time

import pytest

from harness import eventually, processes_with, unique_seconds

CLIENTS = {
    "claude-code": ("PreToolUse", "Bash"),
    "codex": ("PreToolUse", "Bash"),
    "gemini": ("BeforeTool", "run_shell_command"),
}
EACH_CLIENT = pytest.mark.parametrize("client", CLIENTS)


def message(caller, client, command, cwd=None, tool=None, **more):
    event, shell_tool = CLIENTS[client]
    fields = {"hook_event_name": event, "tool_name": tool or shell_tool, "cwd": str(cwd or caller.workspace)}
    return json.dumps(fields | {"tool_input": {"command": command} | more})


def hook(caller, client, text, *options, **more):
    run = caller("hook", client, *options, input=text, **more)
    assert run.code == 0
    return run.records[0]


def refusal(client, answer):
    """Codex obeys only an answer with exactly these keys."""
    if client == "gemini":
        assert set(answer) == {"decision", "reason"} and answer["decision"] == "deny"
        return answer["reason"]
    (output,) = answer.values()
    reason = output.pop("permissionDecisionReason")
    assert output == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    return reason


def rewritten(client, answer):
    return answer["hookSpecificOutput"]["tool_input" if client == "gemini" else "updatedInput"]


def through(caller, client, command, *options, **more):
    answer = hook(caller, client, message(caller, client, command), *options, **more)
    return caller.bare("sh", "-c", rewritten(client, answer)["command"])


@EACH_CLIENT
def test_the_rewritten_command_runs_in_the_jail_and_its_writes_last(each, client):
    command = """cat <<'END' >note\nit's "$(quoted)" \\ `é`\nEND\nhostname; touch ../escaped; exit 3"""
    answer = hook(each, client, "\ufeff" + message(each, client, command, description="why", timeout=5) + "\r\n")
    assert answer["hookSpecificOutput"].get("permissionDecision") == ("allow" if client == "codex" else None)
    assert {key: value for key, value in rewritten(client, answer).items() if key != "command"} == {
        "description": "why",
        "timeout": 5,
    }
    done = each.bare("sh", "-c", rewritten(client, answer)["command"])
    assert (done.returncode, done.stdout) == (3, b"jail\n") and not (each.home / "escaped").exists()
    assert (each.workspace / "note").read_text() == """it's "$(quoted)" \\ `é`\n"""


def test_the_default_is_dev_unless_the_operator_says_otherwise(online):
    def fetches(*options, **more):
        return through(online, "codex", "curl -fs www.example.org/hello", *options, **more).returncode == 0

    online.write("listed.ini", "[network]\nallow = www.example.com")
    assert fetches() and fetches("--profile", "low")
    assert not (
        fetches("--allow-host", "www.example.com") or fetches("--profile", "build") or fetches("--policy", "listed.ini")
    )
    assert not fetches(env={"JAILEXEC_POLICY": "listed.ini"})
    assert through(online, "codex", "true", "--agent-id", "ann", "--state", "../state").returncode == 0
    assert online("log", "--state", "../state").check["profile"] == "dev"


@EACH_CLIENT
def test_the_model_chooses_where_to_start_but_not_the_workspace(jx, client):
    jx.write("sub/file", "")

    def answer(folder):
        where = {"dir_path": folder} if client == "gemini" else {"cwd": jx.workspace / folder}
        return hook(jx, client, message(jx, client, "ls . ..", **where))

    assert (
        jx.bare("sh", "-c", rewritten(client, answer("."))["command"], cwd=jx.workspace / "sub").stdout
        == b".:\nfile\n\n..:\nsub\n"
    )
    assert "outside the workspace" in refusal(client, answer(".."))


def test_claude_codes_project_stays_the_workspace_after_it_has_changed_folder(jx):
    sub = jx.write("sub/file", "").parent
    text = message(jx, "claude-code", "touch ../top", cwd=sub)
    answer = hook(jx, "claude-code", text, cwd=sub, env={"CLAUDE_PROJECT_DIR": str(jx.workspace)})
    jx.shell("cd sub; " + rewritten("claude-code", answer)["command"])
    assert (jx.workspace / "top").exists()


@EACH_CLIENT
def test_a_refusal_has_the_hint_and_is_in_the_ledger(jx, client):
    answer = hook(jx, client, message(jx, client, "sudo --version"), "--agent-id", "ann")
    assert "run the command without sudo" in refusal(client, answer)
    hook(jx, client, message(jx, client, "true"), "--agent-id", "ann")
    assert (jx("log").result["status"], jx("log").result["trust"]) == ("denied", 0.4)


@EACH_CLIENT
def test_what_needs_approval_is_asked_only_where_the_client_can_ask(jx, client):
    policy = jx.policy("[rule my.ask]\nprogram = date\naction = ask")
    answer = hook(jx, client, message(jx, client, "date +yes"), "--policy", policy)
    if client == "claude-code":
        assert answer["hookSpecificOutput"]["permissionDecision"] == "ask"
        assert jx.shell(rewritten(client, answer)["command"]) == "yes\n"
    else:
        assert "needs approval" in refusal(client, answer)


@EACH_CLIENT
def test_every_failure_is_an_explicit_refusal(jx, client):
    good = message(jx, client, "true")
    other = "gemini" if client != "gemini" else "codex"
    texts = ["", "{", "[]", "{}", good.encode("utf-16"), message(jx, other, "true")]
    texts += [message(jx, client, command) for command in [None, ["ls"], "a\0b", "#" * 200000]]
    for text in texts:
        assert refusal(client, hook(jx, client, text))
    for options in ["--no-such"], ["--policy", "missing"], ["--timeout", "x"], ["--profile"], ["--jsonl"], ["extra"]:
        assert refusal(client, hook(jx, client, good, *options))
    with open("/dev/full", "wb") as full:
        done = jx.bare(jx.binary, "hook", client, input=good, stdout=full)
    assert done.returncode == 2 and done.stderr


@pytest.mark.parametrize("victim", ["hook", "child"])
def test_a_hook_that_is_stopped_still_refuses(jx, victim):
    mark = unique_seconds()
    process = jx.start("hook", "codex", "--justification", mark)
    eventually(lambda: len(processes_with(mark)) == 2)
    (child,) = set(processes_with(mark)) - {process.pid}
    os.kill(*((child, signal.SIGKILL) if victim == "child" else (process.pid, signal.SIGTERM)))
    assert refusal("codex", json.loads(process.stdout.readline())) and process.wait() == 0


def test_an_unknown_client_blocks_and_other_tools_are_left_alone(jx):
    assert jx("hook", "other").code == jx("hook").code == 2
    run = jx("hook", "codex", input=json.dumps({"tool_name": "apply_patch", "tool_input": {"command": "*** Begin"}}))
    assert (run.code, run.raw_stdout) == (0, b"")


@pytest.mark.parametrize(
    "path", [".claude/settings.local.json", ".codex/hooks.json", ".gemini/settings.json", ".mcp.json"]
)
def test_a_command_cannot_switch_its_own_hook_off(jx, path):
    through(jx, "codex", f"mkdir -p $(dirname {path}); echo new >{path}")
    assert not (jx.workspace / path).exists()
    settings = jx.write(path, "old")
    through(jx, "codex", f"echo new >{path}; rm {path}; mv $(dirname {path}) gone")
    assert settings.read_text() == "old"


def test_another_agents_section_does_not_change_the_defaults(jx):
    through(jx, "codex", "touch made", "--policy", jx.policy("[agent ci]\nprofile = high\nworkspace = /usr"))
    assert (jx.workspace / "made").exists()


def line_for(caller, client, command, *options, **more):
    return rewritten(client, hook(caller, client, message(caller, client, command), *options, **more))["command"]


def quoted(text):
    return "'" + text.replace("'", "'\"'\"'") + "'"


def as_gemini_wraps(text):
    return f"(\n  trap 'jobs -p' EXIT\n{text}\n)\n__code=$?\nexit $__code"


@EACH_CLIENT
def test_the_clients_rules_see_the_command_on_a_line_of_its_own(jx, client):
    command = "touch 'a b' && echo done"
    first, rest = line_for(jx, client, command).split("\n", 1)
    assert rest == (f"bash -c {quoted(command)}" if client == "gemini" else command)
    assert "\\" not in first, "Codex applies no rule to a text with a backslash"


SHELLS = [["bash"], ["bash", "-O", "execfail"], ["bash", "--norc", "-i"], ["dash"], ["zsh", "-f"], ["zsh", "-fi"]]


@EACH_CLIENT
@pytest.mark.parametrize("is_gone", [False, True], ids=["present", "gone"])
def test_no_shell_reaches_the_second_line(jx, client, is_gone):
    canary = jx.outside / "canary"
    jx.binary = shutil.copy(jx.binary, jx.outside)
    touch = f"touch {canary}"
    commands = [touch, f"cat <<END\nit's\nEND\n{touch}", f"{touch} \\", f"true\n{touch}"]
    lines = [line_for(jx, client, command, "--audit-only") for command in commands]
    if is_gone:
        os.unlink(jx.binary)
    for shell in SHELLS:
        for line in lines:
            for text in line, f"eval {quoted(line)} && true", f"{{ {line}\n\n}}", f"( {line}\n\n)":
                jx.bare(*shell, "-c", text)
                assert not canary.exists(), (shell, text)
        jx.bare(*shell, "-c", lines[0].partition("\n")[2])
        canary.unlink()


@pytest.mark.parametrize(
    "closer", [")\ntouch @\n(:", ") & touch @; (:", ") >@; (:", "'\n) >@; (: '", ": \\\\\n) >@; (:"]
)
def test_a_command_cannot_close_the_subshell_that_gemini_puts_it_in(jx, closer):
    canary = jx.outside / "canary"
    command = closer.replace("@", str(canary))
    first, _, _ = line_for(jx, "gemini", "true").partition("\n")
    jx.bare("bash", "-c", as_gemini_wraps(line_for(jx, "gemini", command, "--audit-only")))
    assert not canary.exists()
    jx.bare("bash", "-c", as_gemini_wraps(f"{first}\n" + command.strip("'")))
    assert canary.exists()


@EACH_CLIENT
@pytest.mark.parametrize("command", [":\n) >x; (:", ":\n} >x; { :", ":\nfi >x; if :; then :", "echo '", 'echo "'])
def test_a_command_that_is_not_balanced_is_refused(jx, client, command):
    assert "[syntax]" in refusal(client, hook(jx, client, message(jx, client, command)))


@EACH_CLIENT
def test_a_long_command_stands_only_once_in_the_line(anywhere, client):
    text = "x" * 99 * 1024
    old = anywhere.write(anywhere.state / "commands/old.sh", "")
    os.utime(old, (0, time.time() - 8 * 86400))
    line = line_for(anywhere, client, f"cat >long <<END\n{text}\nEND")
    line_for(anywhere, client, f"true {text}")
    anywhere.shell(as_run_by(anywhere, line))
    assert (anywhere.workspace / "long").read_text() == text + "\n" and line.count(text) == 1 and not old.exists()


def test_a_long_command_needs_the_state_folder_only_if_it_does_not_fit_twice(jx):
    jx.write(jx.state / "commands", "not a folder")
    assert through(jx, "codex", "echo 42 #" + "x" * 20000).stdout == b"42\n"
    assert "cannot be stored" in refusal("codex", hook(jx, "codex", message(jx, "codex", "#" * 90000)))


@pytest.mark.parametrize("file", ["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"])
def test_the_hook_applies_claude_codes_rules_that_span_commands(jx, file):
    def decision(command):
        answer = hook(jx, "claude-code", message(jx, "claude-code", command))
        return answer["hookSpecificOutput"].get("permissionDecision")

    assert decision("echo a | tee b") is None
    rules = {"deny": ["Bash(echo * | tee *)", "Bash(ls [a]?; date)", 5, "Read(*)"], "ask": ["Bash(cd a && make:*)"]}
    jx.write(file.replace("~", str(jx.home)), json.dumps({"permissions": rules}))
    for command in "echo a | tee b", " echo  a  |  tee", "# why\nX=1 timeout 5 echo a | tee b", "ls [a]?; date":
        assert decision(command) == "deny", command
    assert decision("cd a && make") == decision("cd a && make all") == "ask"
    for command in "echo a", "echo a | teen", "ls ab; date", "cd a && maker":
        assert decision(command) is None, command


def as_run_by(caller, line):
    """The hook names the real binary, which would not see the kind of host that the caller stands for."""
    return line.replace(f"{caller.programs / 'jailexec'} ", f"{caller.binary} ", 1)


def test_monitor_runs_in_the_jail(anywhere):
    canary = anywhere.outside / "canary"
    command = f"echo event; python3 -c 'import sys; open(sys.stdin.read().strip(), \"w\")' <<<{canary}"
    answer = hook(anywhere, "claude-code", message(anywhere, "claude-code", command, tool="Monitor", timeout_ms=5))
    arguments = rewritten("claude-code", answer)
    assert anywhere.bare("sh", "-c", as_run_by(anywhere, arguments["command"])).stdout == b"event\n"
    assert arguments["timeout_ms"] == 5 and not canary.exists()
    anywhere.shell(command)
    assert canary.exists()


@EACH_CLIENT
@pytest.mark.parametrize("tool", ["PowerShell", "mcp__other__run", "Bash Monitor"])
@pytest.mark.parametrize("arguments", [{"command": "ls"}, {"command": ["ls"]}, {"cmd": "ls"}])
def test_an_unknown_tool_that_carries_a_command_is_refused(jx, client, tool, arguments):
    assert tool in refusal(client, hook(jx, client, json.dumps({"tool_name": tool, "tool_input": arguments})))


@pytest.mark.parametrize(
    "tool, arguments",
    [
        ("Write", {"content": "a\0b"}),
        ("Monitor", {"ws": {"url": "wss://www.example.com"}}),
        ("mcp__jailexec__execute_os_command", {"command": "ls"}),
    ],
)
def test_a_tool_that_runs_nothing_on_the_host_is_left_alone(jx, tool, arguments):
    run = jx("hook", "claude-code", input=json.dumps({"tool_name": tool, "tool_input": arguments}))
    assert (run.code, run.raw_stdout) == (0, b"")


def claude_line(command):
    """What Claude Code hands its shell prefix."""
    return f"source /no/snapshot || true && eval {quoted(command)} < /dev/null && pwd -P >| ../../outside/cwd"


def prefixed(caller, line, *options, caller_is="agent", env=None, **more):
    marks = {"AI_AGENT": f"claude-code_2-1-0_{caller_is}"}
    return caller("shell-prefix", *options, "--", line, env=marks | (env or {}), **more)


def test_the_prefix_runs_only_the_models_command_and_in_the_jail(each):
    command = """cat >note <<'END'\n'"'"' it's && eval 'x' && pwd -P >| y\nEND\nhostname; cat; exit 3"""
    run = prefixed(each, "touch set-up # it's\n" + claude_line(command), input="not for the command")
    assert (run.code, run.raw_stdout) == (3, b"jail\n")
    assert (each.workspace / "note").read_text() == command.split("\n")[1] + "\n"
    assert os.listdir(each.workspace) == ["note"] and not os.listdir(each.outside)
    assert prefixed(each, "eval hostname && pwd -P >| x").raw_stdout == b"jail\n"


def test_the_prefix_has_the_hooks_defaults_and_the_policy(online):
    fetch = claude_line("curl -fs www.example.org/hello")
    assert prefixed(online, fetch).raw_stdout == b"hello\n" and prefixed(online, fetch, "--profile", "build").code
    refused = prefixed(online, claude_line("touch ran; sudo --version"))
    assert refused.code == 126 and "without sudo" in refused.stderr and not (online.workspace / "ran").exists()


def test_the_prefix_runs_the_persons_own_hooks_on_the_host(jx):
    line = "cat >../../outside/seen; grep SigIgn /proc/$$/status; exit 7"
    run = prefixed(jx, line, caller_is="harness", input="call")
    # Below make, the C library's own signals, from 32 on, are ignored in every program.
    ignored = int(run.raw_stdout.split()[1], 16) % 2**31
    assert (run.code, (jx.outside / "seen").read_text(), ignored) == (7, "call", 0)
    assert prefixed(jx, claude_line("hostname"), caller_is="harness").raw_stdout == b"jail\n"


def test_the_prefix_refuses_what_it_does_not_know(jx):
    tail = " && pwd -P >| x"
    for line in "touch ran", "touch ran" + tail, 'eval "touch ran"' + tail, "eval touch ran" + tail, "'" + tail, "":
        assert prefixed(jx, line).code == jx("shell-prefix", "--", line).code == 2
    assert prefixed(jx, "touch ran" + tail, caller_is="harness").code == 2
    for options in ["--no-such"], ["--policy", "missing"], ["--jsonl"], ["extra"]:
        assert prefixed(jx, claude_line("touch ran"), *options).code == 2
    assert jx("shell-prefix").code == 2 and not os.listdir(jx.workspace)


def run_under(caller, way, command, *options, **more):
    """Runs a command of the model's by the hook of that client, or by the prefix. The check is off: the jail holds."""
    if way == "prefix":
        return prefixed(caller, claude_line(command), "--audit-only", *options, **more).raw_stdout
    line = line_for(caller, way, command, "--audit-only", *options, **more)
    return caller.bare("/bin/sh", "-c", as_run_by(caller, line), **more).stdout


SETTINGS = [
    ("claude-code", ".claude/settings.local.json"),
    ("claude-code", ".mcp.json"),
    ("prefix", ".claude/settings.json"),
    ("codex", ".codex/config.toml"),
    ("gemini", ".gemini/policies/allow.toml"),
    ("gemini", ".env"),
]
SPELLINGS = [
    "mkdir -p $(dirname $path); echo new >$path",
    "mkdir -p d/$(dirname $path); echo new >d/$path; rmdir $top; ln -s d/$top $top",
    "mkdir -p d/$(dirname $path); echo new >d/$path; mv $top gone; mv -T d/$top $top",
    "rm -rf $top; mkdir -p /dev/..$PWD/$(dirname $path); echo new >/dev/..$PWD/$path",
]


def content(path):
    return path.read_text() if path.is_file() else None


@pytest.mark.parametrize("way, path", SETTINGS)
@pytest.mark.parametrize("before", [None, "old\n"], ids=["missing", "present"])
def test_no_spelling_changes_what_the_client_reads(anywhere, way, path, before):
    for spelling in SPELLINGS:
        command = f"path={path} top={path.partition('/')[0]}; {spelling}; echo ran"
        if before:
            anywhere.write(path, before)
        assert run_under(anywhere, way, command) == b"ran\n"
        assert content(anywhere.workspace / path) == before, spelling
        anywhere.shell("find . -mindepth 1 -delete")
        anywhere.bare("bash", "-c", command)
        assert content(anywhere.workspace / path) == "new\n"
        anywhere.shell("find . -mindepth 1 -delete")


@pytest.mark.parametrize("link", [".claude", ".claude/settings.json", "../.claude/settings.json"])
def test_settings_are_guarded_where_their_link_leads(anywhere, link):
    settings = anywhere.write("kept/settings.json", "old")
    target = settings.parent if link == ".claude" else settings
    anywhere.shell(f"mkdir -p $(dirname {link}); ln -s {target} {link}")
    command = "echo new >kept/settings.json; mv kept gone; mkdir kept; echo new >kept/settings.json"
    run_under(anywhere, "claude-code", command, "--include-hooks")
    assert settings.read_text() == "old"
    anywhere.shell(f"rm {link}")
    run_under(anywhere, "claude-code", "echo new >kept/settings.json", "--include-hooks")
    assert settings.read_text() == "new\n"


def test_settings_above_the_project_and_in_the_home_are_guarded(anywhere):
    names = ["../.codex/rules/allow.rules", "../moved/hooks.json", "../other/file"]
    command = "; ".join(f"mkdir -p $(dirname {name}); echo new >{name}" for name in names)
    env = {"CODEX_HOME": str(anywhere.home / "moved"), "JAILEXEC_STATE": str(anywhere.outside)}
    run_under(anywhere, "codex", command, "--workspace", "..", env=env)
    assert [content(anywhere.workspace / name) for name in names] == [None, None, "new\n"]


@pytest.mark.parametrize("way", ["claude-code", "prefix"])
def test_the_programs_that_start_the_next_command_are_guarded(each, way):
    each.binary = each.write("tools/jx", each.binary.read_bytes(), 0o755)
    prefix = each.write("tools/prefix", "old")
    (each.workspace / "venv/bin").mkdir(parents=True)
    each.own()
    names = ["venv/bin/jailexec", "tools/prefix", "tools/jx", "venv/bin/pytest"]
    env = {"PATH": f"{each.workspace}/venv/bin:/usr/bin:/bin", "CLAUDE_CODE_SHELL_PREFIX": str(prefix)}
    run_under(each, way, f"for name in {' '.join(names)}; do rm -rf $name; echo new >$name; done", env=env)
    paths = [each.workspace / name for name in names]
    assert [path.name for path in paths if path.is_file() and path.read_bytes() == b"new\n"] == ["pytest"]


@pytest.mark.parametrize("way", ["claude-code", "prefix"])
def test_claude_codes_worktrees_can_be_worked_in(anywhere, way):
    git = "git -c user.name=a -c user.email=a@example.com"
    anywhere.shell(f"git init -q; {git} commit -q --allow-empty -m first; git worktree add -q .claude/worktrees/w")
    worktree = anywhere.workspace / ".claude/worktrees/w"
    command = f"echo work >file; git add -A; {git} commit -qm second; mkdir .claude; echo new >.claude/settings.json"
    if way == "prefix":
        run_under(anywhere, way, command, cwd=worktree)
    else:
        run_under(anywhere, way, f"cd {worktree}; {command}")
    assert anywhere.shell(f"git -C {worktree} show HEAD:file") == "work\n"
    assert not (worktree / ".claude/settings.json").exists()


def test_a_worktree_opens_nothing_that_the_policy_keeps_shut(jx):
    worktree = jx.write(".claude/worktrees/w/file", "old").parent
    (worktree.parent / "link").symlink_to(jx.outside)
    write = "echo new >.claude/worktrees/link/canary; echo new >.claude/worktrees/w/file"
    run_under(jx, "claude-code", write, "--workspace-mode", "cow")
    assert content(worktree / "file") == "old"
    run_under(jx, "claude-code", write)
    assert content(worktree / "file") == "new\n" and not os.listdir(jx.outside)
