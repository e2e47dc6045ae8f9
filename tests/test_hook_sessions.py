"""A conversation is a session. real_agents.py tries the same with the clients themselves."""
import json
import shlex
import subprocess
import uuid

import pytest

from harness import eventually, processes_with, unique_seconds
from test_hooks import EACH_CLIENT, hook, message, refusal, rewritten

NEW_SESSION = b"this is a new session"


class Conversation:
    def __init__(self, caller, *options, client="claude-code", name="one", env=None):
        self.caller, self.options, self.client, self.name = caller, options, client, name
        self.env = {"CLAUDE_PROJECT_DIR": str(caller.workspace)} | (env or {})
        self.folder = caller.workspace

    def answer(self, command, **more):
        fields = json.loads(message(self.caller, self.client, command, cwd=self.folder, **more))
        text = json.dumps(fields | {"session_id": self.name})
        return hook(self.caller, self.client, text, *self.options, env=self.env)

    def line(self, command, **more):
        return rewritten(self.client, self.answer(command, **more))["command"]

    def __call__(self, command, **more):
        """Runs it in the way of Claude Code, which then goes on in the folder that a file names."""
        file = self.caller.outside / f"claude-{uuid.uuid4().hex}-cwd"
        quoted = "'" + self.line(command, **more).replace("'", "'\"'\"'") + "'"
        line = f"true && eval {quoted} < /dev/null && pwd -P >| {file}"
        env = self.env | {"CLAUDE_CODE_TMPDIR": str(self.caller.outside)}
        done = self.caller.bare("bash", "-c", line, cwd=self.folder, env=env)
        self.folder = type(file)(file.read_text().strip()) if file.exists() else self.folder
        return done

    def end(self):
        text = json.dumps({"hook_event_name": "SessionEnd", "session_id": self.name})
        run = self.caller("hook", self.client, *self.options, input=text, env=self.env)
        assert (run.code, run.raw_stdout, run.stderr) == (0, b"", "")


def sessions(caller):
    return [record["name"] for record in caller("session", "list").records]


def test_a_conversation_keeps_its_shell_files_and_processes_until_it_ends(both_modes):
    say, other, seconds = Conversation(both_modes), Conversation(both_modes, name="../two"), unique_seconds()
    assert say(f'export A=1; echo kept >"${{TMPDIR:-/tmp}}/note"; sleep {seconds} >/dev/null 2>&1 &').returncode == 0
    look = 'echo "[$A]"; cat "${TMPDIR:-/tmp}/note"'
    assert (say(look).stdout, other(look).stdout) == (b"[1]\nkept\n", b"[]\n") and processes_with(seconds)
    say.end()
    assert not processes_with(seconds) and len(sessions(both_modes)) == 1
    say.end()


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_the_other_clients_have_sessions_but_name_the_folder_of_each_command(jx, client):
    say = Conversation(jx, client=client)
    say("A=1; mkdir sub; cd sub")
    assert say("echo $A $PWD").stdout.decode() == f"1 {jx.workspace}\n"
    say.end()
    assert not sessions(jx)


def test_cd_lasts_and_the_client_knows(both_modes):
    say, top = Conversation(both_modes), both_modes.workspace
    say("mkdir -p a/b; ln -s a/b link; cd link")
    assert say.folder == top / "a/b" and say("pwd -P").stdout.decode() == f"{top}/a/b\n"
    assert say("cd ..; false").returncode == 1 and say.folder == top / "a/b"
    assert say("pwd -P").stdout.decode() == f"{top}/a/b\n"
    assert b"cd lasts only within" in say("cd /usr").stderr and say.folder == top


def test_cd_does_not_last_where_the_client_would_find_another_jailexec(jx):
    say = Conversation(jx, env={"PATH": "/usr/bin:/bin:bin"})
    assert b"cd does not last" in say("mkdir sub; cd sub").stderr and say.folder == jx.workspace


def test_the_shell_never_runs_the_second_line(jx):
    line = Conversation(jx).line("hostname >>where")
    jx.bare("bash", "-c", f"exit() {{ :; }}; shopt -s expand_aliases; alias exit=:\neval {shlex.quote(line)}")
    assert (jx.workspace / "where").read_text() == "jail\n"


def test_the_prefix_has_a_session_and_follows_cd(jx):
    file = jx.outside / "claude-1-cwd"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=jx.workspace) as client:
        env = {"CLAUDE_CODE_SESSION_ID": "one", "CLAUDE_PID": str(client.pid), "CLAUDE_CODE_TMPDIR": str(jx.outside)}
        jx("shell-prefix", "--", f"eval 'A=1; mkdir sub; cd sub' && pwd -P >| {file}", env=env)
        assert file.read_text() == f"{jx.workspace}/sub\n"
        run = jx("shell-prefix", "--", f"eval 'echo $A; ls ..' && pwd -P >| {file}", env=env, cwd=jx.workspace / "sub")
        assert run.raw_stdout == b"1\nsub\n"
    eventually(lambda: not sessions(jx))


@pytest.mark.parametrize(
    "options, name",
    [((), ""), (["--no-session"], "one"), (["--profile", "auto"], "one"), (["--workspace-mode", "cow"], "one")],
)
def test_some_set_ups_give_each_command_its_own_jail(jx, options, name):
    say = Conversation(jx, *options, name=name)
    assert say("A=1").returncode == 0
    done = say('echo "[$A]"')
    assert (done.stdout, done.stderr) == (b"[]\n", b"") and not sessions(jx)


def test_a_command_runs_where_no_session_can_be_had(each):
    (each.state / "sessions").mkdir(parents=True)
    (each.state / "sessions").chmod(0o777)
    each.own()
    done = Conversation(each)("hostname")
    assert done.stdout == b"jail\n" and b"a jail of its own" in done.stderr and b"chmod 700" in done.stderr


@pytest.mark.parametrize("options", [(), ("--session", "named")])
def test_a_changed_policy_holds_from_the_next_command(jx, options):
    policy = jx.policy("[limits]\nprocesses = 50")
    say = Conversation(jx, "--policy", policy, *options)
    assert say("A=1").stderr == b""
    policy.write_text("[limits]\nprocesses = 50\n[rule my.no]\nprogram = date\naction = deny")
    done = say('echo "[$A]"; A=2')
    assert done.stdout == b"[]\n" and NEW_SESSION in done.stderr
    assert (say("echo $A").stdout, say("true").stderr) == (b"2\n", b"") and refusal("claude-code", say.answer("date"))
    say.end()
    assert sessions(jx) == list(options[1:])


def test_a_named_session_of_another_project_is_left_alone(jx):
    assert jx("--session", "named", "--workspace", jx.outside, "-c", "A=1").code == 0
    done = Conversation(jx, "--session", "named")("pwd")
    assert done.stdout.decode() == f"{jx.workspace}\n" and b"a jail of its own" in done.stderr
    assert jx("--session", "named", "-c", "echo $A").out == "1\n"


def test_the_model_hears_that_an_idle_session_has_ended(jx):
    say = Conversation(jx, "--idle", "0.5s")
    assert say("A=1").stderr == b""
    eventually(lambda: not sessions(jx))
    done = say('echo "[$A]"')
    assert done.stdout == b"[]\n" and NEW_SESSION in done.stderr


def test_first_commands_that_overlap_share_one_session(jx):
    line = Conversation(jx).line("true")
    assert jx.shell(f"for i in 1 2 3 4; do bash -c {shlex.quote(line)} 2>&1 & done; wait") == ""
    assert len(sessions(jx)) == 1


@pytest.mark.parametrize(
    "client, long",
    [
        ("claude-code", {"timeout": 600000}),
        ("claude-code", {"run_in_background": True}),
        ("gemini", {"is_background": True}),
    ],
)
def test_the_client_decides_when_a_long_command_ends(jx, client, long):
    say = Conversation(jx, client=client)
    say("A=1")
    assert say("echo $A", **long).stdout == b"1\n" and say("echo $A").stdout == b"1\n"
    assert "--timeout 24h" in say.line("true", **long) and "--timeout" not in say.line("true")


def test_the_operators_timeout_holds_for_a_long_command_too(jx):
    assert Conversation(jx, "--timeout", "0.3s")("sleep 30", run_in_background=True).returncode == 124


def test_a_command_that_the_client_kills_ends_and_the_session_lives_on(each):
    say, seconds = Conversation(each), unique_seconds()
    say("A=1")
    with subprocess.Popen(["bash", "-c", say.line(f"sleep {seconds}")], **each.options()) as shell:
        eventually(lambda: processes_with(seconds))
        subprocess.run(["kill", "-KILL", "--", f"-{shell.pid}"], check=True)
    eventually(lambda: not processes_with(seconds))
    assert say("echo $A").stdout == b"1\n"


def test_a_file_that_the_client_writes_out_of_the_jails_sight_is_named(jx):
    def note(path, *options):
        text = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": path}})
        run = jx("hook", "claude-code", *options, input=text, env={"TMPDIR": str(jx.base)})
        return run.records[0]["hookSpecificOutput"] if run.records else None

    path = str(jx.write(jx.outside / "body.txt", "text"))
    assert set(note(path)) == {"hookEventName", "additionalContext"} and path in note(path)["additionalContext"]
    assert not (note(f"{jx.workspace}/a") or note(path, "--ro", jx.outside) or note(path, "--policy", "missing"))
    assert f"{path} is on the host".encode() in Conversation(jx)(f"cat {path}").stderr


@EACH_CLIENT
def test_options_that_contradict_a_conversation_are_refused(jx, client):
    for options in ["--background"], ["--conversation", "a"], ["--session", "a", "--no-session"]:
        assert options[0] in refusal(client, Conversation(jx, *options, client=client).answer("true"))


def test_settings_that_the_host_replaces_or_makes_meanwhile_stay_guarded(both_modes):
    both_modes.write(".mcp.json", "{}")
    both_modes.write("change.sh", "echo changed >.mcp.json; mkdir -p .claude; echo changed >.claude/settings.json")
    say = Conversation(both_modes)
    say("true")
    both_modes.shell("echo '{ }' >new; mv new .mcp.json; rm -rf .claude; mkdir .claude; echo {} >.claude/settings.json")
    say("sh change.sh")
    assert both_modes.shell("cat .mcp.json .claude/settings.json") == "{ }\n{}\n"
