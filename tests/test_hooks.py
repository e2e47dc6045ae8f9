"""The hooks, against what each client sends. real_agents.py tries them with the clients themselves."""
import json
import os
import signal

import pytest

from harness import eventually, processes_with, unique_seconds

CLIENTS = {
    "claude-code": ("PreToolUse", "Bash"),
    "codex": ("PreToolUse", "Bash"),
    "gemini": ("BeforeTool", "run_shell_command"),
}
EACH_CLIENT = pytest.mark.parametrize("client", CLIENTS)


def message(caller, client, command, cwd=None, **more):
    event, tool = CLIENTS[client]
    fields = {"hook_event_name": event, "tool_name": tool, "cwd": str(cwd or caller.workspace)}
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


def test_the_default_is_build_with_the_public_network_unless_the_operator_says_otherwise(online):
    def fetches(*options, **more):
        return through(online, "codex", "curl -fs www.example.org/hello", *options, **more).returncode == 0

    online.write("listed.ini", "[network]\nallow = www.example.com")
    assert fetches() and fetches("--profile", "low")
    assert not (
        fetches("--allow-host", "www.example.com") or fetches("--profile", "build") or fetches("--policy", "listed.ini")
    )
    assert not fetches(env={"JAILEXEC_POLICY": "listed.ini"})
    assert through(online, "codex", "true", "--agent-id", "ann", "--state", "../state").returncode == 0
    assert online("log", "--state", "../state").check["profile"] == "build"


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
