"""Sessions from the command line: their life, their options, and the shell that they keep."""
import os
import random
import resource
import shutil
import signal
import subprocess

import pytest

from harness import eventually, processes_with, refusing_rules, unique_seconds
from sessions import Session, descendants, is_gone, last_record


def test_the_shell_and_tmp_last_from_command_to_command(both_modes):
    both_modes.write("sub/file", "")
    session = Session(both_modes)
    first = session.bash(
        'cd sub; export A="x y"; b=(1 "2 3"); declare -A m=([k]=$\'v\\n\'); f() { echo "f $1"; }; umask 027\n'
        "shopt -s nullglob; echo kept > $TMPDIR/note"
    )
    assert first.result["session"] == {"name": "work", "cwd": str(both_modes.workspace / "sub")}
    second = session.bash('echo *; echo *.no "$A" "${b[1]}" "${m[k]}"; f 1; umask; cat $TMPDIR/note')
    assert second.out == "file\nx y 2 3 v\n\nf 1\n0027\nkept\n"
    assert session("--", "printenv", "A").out == "x y\n"
    assert session("--", "ls").out == "file\n"


@pytest.mark.parametrize(
    "code, ending",
    [
        ("exit 3", ("failed", None, 3)),
        ("set -e; false; echo never", ("failed", None, 1)),
        ("set -u; echo $nothing", ("failed", None, 127)),
        ("eval 'if then'", ("failed", None, 2)),
        ("trap 'echo bye' EXIT", ("ok", None, 0)),
        ("f() { local before=inner PATH=/no; g; }; g() { local before=x; exit 5; }; f", ("failed", None, 5)),
        ("f() { local before=inner; false; }; set -e; f", ("failed", None, 1)),
        ("cat; read line", ("failed", None, 1)),
        ("exec >/dev/null 2>&1 </dev/null", ("ok", None, 0)),
        ("sleep 20", ("timeout", "timeout", 124)),
    ],
)
def test_the_state_survives_however_a_command_ends(jx, code, ending):
    session = Session(jx, "--audit-only")
    session.bash("before=1")
    assert session.bash(f"during=2; {code}", "--timeout", "1" if "sleep" in code else "20").ending == ending
    assert session.bash("false; env echo $before $during").out == "1 2\n"


@pytest.mark.parametrize("code", ["if then", "exec true", "kill -9 $$", "kill -9 $PPID; sleep 20", "kill -9 0"])
def test_a_shell_that_cannot_save_leaves_the_earlier_state(both_modes, code):
    session = Session(both_modes, "--audit-only")
    session.bash("before=1")
    result = session.bash(code).result
    assert result["status"] in ("ok", "failed") and (code == "if then" or "could save" in result["warnings"][0])
    assert session.bash("echo $before").out == "1\n"


@pytest.mark.parametrize(
    "code",
    [
        "set -e; trap 'true; exit' EXIT; false",
        "leave() { true; exit; }; trap leave EXIT; (exit 3)",
        "trap 'true; exit' EXIT; exit 4",
        "trap 'exit 5' EXIT; true",
        "trap 'echo erred' ERR; (exit 6) || exit",
        "set -eE; trap 'echo erred' ERR; (exit 7) || exit",
        "true; exit",
        "(false; exit); echo $?",
    ],
)
def test_exit_gives_the_status_that_it_gives_in_a_plain_bash(jx, code):
    bare, run = jx.bare("bash", "-c", code), Session(jx, "--audit-only").bash(code, "--raw")
    assert (run.code, run.raw_stdout) == (bare.returncode, bare.stdout)


def test_a_timeout_that_loses_the_state_says_so(jx):
    run = Session(jx).bash("trap 'echo bye' EXIT; sleep 20", "--timeout", "1")
    assert run.ending == ("timeout", "timeout", 124) and "could save" in run.result["warnings"][0]


@pytest.mark.parametrize("code", ["set -o posix", "export POSIXLY_CORRECT=1", "LC_ALL=xx_YY.UTF-8"])
def test_restoring_the_state_neither_fails_nor_complains(jx, code):
    session = Session(jx, "--audit-only")
    session.bash("my-f() { :; }; g() { echo kept; }")
    session.bash(code)
    run = session.bash("g; shopt -qo posix && echo posix; true")
    assert (run.out, run.result["stderr"]) == ("kept\n" + "posix\n" * ("export" in code), "")


def test_the_first_command_leaves_the_functions_of_one_that_overlaps_it(jx):
    session = Session(jx)
    slow = session.start("--raw", "-c", "echo begun; read")
    assert slow.stdout.readline() == b"begun\n"
    assert session.bash("f() { echo kept; }; alias l=ls").code == 0
    slow.communicate(b"\n")
    assert session.bash("f; alias l").out == "kept\nalias l='ls'\n"


def test_output_is_exactly_the_commands(jx):
    session = Session(jx)
    run = session.bash("printf 'a\\0\\377'; printf b >&2; cat", "--raw", input=b"\r\nc")
    assert (run.raw_stdout, run.stderr, run.code) == (b"a\0\xff\r\nc", "b", 0)
    assert session.bash("set -x; true").result["stderr"].lstrip("+") == " true\n"
    assert "line 2:" in session.bash("true\nno-such-program").result["stderr"]
    assert session.bash("echo $?; echo $# $1", "--raw").raw_stdout == b"127\n0\n"


def test_unread_input_is_left_to_the_next_reader(jx):
    script = f"printf '1\\n2\\n' | while read n; do {jx.binary} --session work --raw -c \"echo $n\"; done"
    assert jx.shell(script) == "1\n2\n"


def test_overlapping_commands_keep_their_output_and_their_changes(each):
    session = Session(each)
    session.bash("gone=1")
    slow = session.start("--raw", "-c", "a=1; echo begun; read; echo slow")
    assert slow.stdout.readline() == b"begun\n"
    assert session.bash("b=2; unset gone; echo quick").out == "quick\n"
    assert slow.communicate(b"\n") == (b"slow\n", b"")
    assert session.bash('echo "$a $b ${gone-unset}"').out == "1 2 unset\n"


def random_command(chance):
    name, other = chance.choice("abc"), chance.choice("abc")
    word = chance.choice(["1", "'x y'", "''", "$'t\\tn\\n'", '"q\\"\'"', "é", "'$d `e`'", "'*'", f'"${other}"', "'\\'"])
    folder = chance.choice(["one", "one/two", "..", "link", "'s p'", "-", "missing"])
    return chance.choice(
        [
            f"{name}={word}",
            f"export {name}={word}",
            f"export -n {name}",
            f"{name}+={word}",
            f"unset {name}",
            f"list+=({word})",
            f"declare -A map; map[{name}]={word}",
            "declare -i count; count+=2",
            f"cd {folder} 2>/dev/null >&2; [[ $PWD == $top* ]] || cd $top",
            f"{name}f() {{ local v={word}; printf '%s|' \"$v\" \"$1\" \"${other}\"; return {chance.randrange(3)}; }}",
            f"{name}f {word} 2>/dev/null",
            f"unset -f {name}f",
            f"export -f {name}f 2>/dev/null",
            f"bash -c '{name}f; echo \"${name}\"' 2>/dev/null",
            f"umask 0{chance.choice('027')}{chance.choice('027')}",
            f"shopt -{chance.choice('su')} {chance.choice(['nullglob', 'extglob', 'dotglob'])}",
            f"IFS={chance.choice([':', '$other', 'y'])}; printf '<%s>' ${name}; unset IFS",
            f"({name}=inner; cd /; exit {chance.randrange(4)})",
            f"echo {word} | read {name}",
            "echo $? *.none",
            'declare -p a b c list count 2>/dev/null; echo "${map[a]}" "${PWD#$top}" "${OLDPWD#$top}"; umask',
            f"printenv {name}",
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHELL_SEEDS", 4))))
def test_a_sequence_of_commands_does_what_it_does_in_one_bash(jx, seed):
    chance = random.Random(seed)
    jx.write("one/two/file", "")
    jx.write("s p/file", "")
    (jx.workspace / "link").symlink_to("one/two")
    commands = ["top=$PWD; umask 022; cd ."] + [random_command(chance) for _ in range(50)]
    # The function gives the status back, for a command that asks for it.
    script = "mark() { printf '\\1%s\\1' $1; return $1; }\n" + "".join(f"{each}\nmark $?\n" for each in commands)
    parts = jx.bare("bash", jx.write(jx.outside / "script", script)).stdout.split(b"\1")
    session = Session(jx, "--audit-only")
    for command, output, status in zip(commands, parts[:-1:2], parts[1::2], strict=True):
        run = session.bash(command, "--raw")
        assert (run.raw_stdout, run.code) == (output, int(status)), command


def test_a_function_outlasts_the_option_that_it_needs(jx):
    session = Session(jx, "--audit-only")
    session.bash("shopt -s extglob\nf() { case $1 in @(a|b)) echo yes;; esac; }; g() { echo g; }; shopt -u extglob")
    assert session.bash("g; shopt -q extglob || echo off; shopt -s extglob; f a").out == "g\noff\nyes\n"


def test_a_folder_that_cannot_be_entered_refuses_one_command(each):
    session = Session(each)
    session.bash("mkdir locked; cd locked; chmod 600 .")
    assert session.bash("true").ending == ("error", "input", 125)
    assert session.bash("pwd").out == f"{each.workspace}\n"


def test_a_script_has_its_name_and_arguments(jx):
    jx.write("tools/set.sh", 'echo "${0##*/} ${BASH_SOURCE[0]##*/} $# $2"; made=1')
    session = Session(jx)
    assert session("tools/set.sh", "--", "a", "b c").out == "set.sh set.sh 2 b c\n"
    assert session.bash('echo "$made $# ${BASH_SOURCE-}"').out == "1 0 \n"


def test_a_state_that_is_too_large_is_named_and_dropped(jx):
    session = Session(jx)
    session.bash("small=1")
    assert "over 4 MiB" in session.bash("printf -v big %5000000s").result["warnings"][0]
    assert session.bash("echo $small ${#big}").out == "1 0\n"


def test_the_check_and_the_gate_judge_from_the_sessions_folder(both_modes):
    both_modes.write("build/old/file", "")
    session = Session(both_modes)
    session.bash("cd build/old")

    def verdict():
        return both_modes("check", "--session", "work", "-c", "rm -rf ../../*.o ../old").check["verdict"]

    assert verdict() == "allow"
    session.bash("cd ../..")
    assert verdict() == "deny"


def test_a_check_starts_no_session(jx):
    assert refusing_rules(jx("check", "--session", "work", "-c", "sudo true").check)
    assert jx("session", "list").records == []


def test_a_folder_that_is_gone_is_named(jx):
    session = Session(jx)
    run = session.bash("mkdir gone; cd gone; rmdir ../gone")
    assert "is gone" in run.result["warnings"][0]
    assert run.result["session"]["cwd"] == str(jx.workspace)


def test_a_folder_that_the_host_removes_refuses_one_command(jx):
    jx.write("sub/file", "")
    session = Session(jx, "--workspace-mode", "rw")
    session.bash("cd sub")
    shutil.rmtree(jx.workspace / "sub")
    assert session.bash("touch canary").ending == ("error", "input", 125)
    assert session.bash("ls; pwd").out == f"{jx.workspace}\n"


def test_a_workspace_that_the_host_replaces_is_named_with_the_cure(jx):
    session = Session(jx, "--workspace-mode", "rw")
    session.bash("true")
    shutil.rmtree(jx.workspace)
    jx.workspace.mkdir()
    run = session.bash("true")
    assert run.code == 125 and "jailexec session stop work" in run.result["warnings"][0]


def test_start_in_holds_for_the_first_use_and_else_for_one_command(jx):
    jx.write("a/file", "")
    jx.write("b/file", "")
    session = Session(jx, "--start-in", "a")
    assert session.bash("basename $PWD").out == "a\n"
    assert session.bash("basename $PWD", "--start-in", "b").out == "b\n"
    assert session.bash("basename $PWD").out == "a\n"


def test_each_result_lists_its_own_files_and_programs(both_modes):
    session = Session(both_modes)
    assert session.bash("touch a b").files == {"a": "created", "b": "created"}
    second = session.bash("rm a; echo x >> b")
    assert second.files == {"a": "deleted", "b": "modified"}
    assert [program["argv"] for program in second.result["programs"]] == [["bash"], ["rm", "a"]]
    assert second.result["workspace"]["sandbox"] == "work"
    assert session.ask("stop").code == 0
    assert both_modes("sandbox", "apply", "work").code == 0
    assert (both_modes.workspace / "b").read_text() == "x\n"


def test_a_later_use_may_repeat_or_omit_an_option_but_not_change_it(jx):
    session = Session(jx, "--profile", "low", "--memory", "300m", "--env", "A=1")
    assert session.bash("true").out == ""
    assert session.bash("echo $A", "--memory", "307200k", "--env", "A=1", "--profile", "low").out == "1\n"
    for option, value in ("--memory", "1g"), ("--profile", "high"), ("--env", "A=2"), ("--rw", str(jx.outside)):
        run = session.bash("touch canary", option, value)
        assert run.ending == ("error", "input", 125)
        assert run.message.startswith(option) and "session stop work" in run.message
    assert session.bash("ls").out == ""


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--session", "../x"], "cannot name a session"),
        (["--session", ""], "cannot name a session"),
        (["--session", "a", "--profile", "auto"], "name a profile"),
        (["--session", "a", "--apply"], "sandbox apply"),
        (["--session", "a", "--ro", "/no/such"], "/no/such"),
        (["--session", "a", "--idle", "soon"], "soon"),
        (["--background"], "--session"),
    ],
)
def test_what_cannot_be_a_session_is_refused(jx, arguments, cause):
    run = jx(*arguments, "-c", "true")
    assert run.ending == ("error", "input", 125) and cause in run.message
    assert jx("session", "list").records == []


def test_first_uses_at_once_share_one_session(jx):
    clients = [jx.start("--session", "work", "-c", f"v{n}={n}", stdin=subprocess.DEVNULL) for n in range(8)]
    assert [last_record(client.communicate()[0])["status"] for client in clients] == ["ok"] * 8
    assert Session(jx).bash("echo $v0$v1$v2$v3$v4$v5$v6$v7").out == "01234567\n"


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_session_takes_everything_with_it(both_modes, how):
    seconds = unique_seconds()
    session = Session(both_modes)
    session.background(f"setsid sleep {seconds} & sleep {seconds}")
    session.python("kept = 1")
    waiting = session.start("-c", f"sleep {seconds}")
    eventually(lambda: len(processes_with(seconds)) == 3)
    server = session.server
    family = [server, *descendants(server)]
    if how == "stop":
        assert session.ask("stop").code == 0
    else:
        os.kill(server, signal.SIGKILL)
    eventually(lambda: all(map(is_gone, family)))
    assert last_record(waiting.communicate()[0])["reason"]["kind"] == ("cancelled" if how == "stop" else "host")
    assert session.listed() == [] and not list((both_modes.state / "sessions").iterdir())
    assert session.bash("echo new").out == "new\n"


def test_an_idle_session_ends_with_its_jobs_but_not_under_a_command(jx):
    seconds = unique_seconds()
    session = Session(jx, "--idle", "0.3")
    assert session.bash(f"sleep {seconds} & sleep 0.7; echo done").out == "done\n"
    eventually(lambda: not session.listed() and not processes_with(seconds))


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_client_that_is_ended_takes_only_its_command_along(each, sent):
    seconds = unique_seconds()
    session = Session(each)
    job = session.background("sleep 30")
    client = session.start("-c", f"sleep {seconds}")
    eventually(lambda: processes_with(seconds))
    client.send_signal(sent)
    assert last_record(client.communicate()[0])["reason"]["kind"] == "cancelled"
    assert client.returncode == (130 if sent == signal.SIGINT else -9)
    assert not processes_with(seconds) and session.job(job)["status"] == "running"


def test_the_payload_cannot_reach_the_sessions_socket(both_modes):
    session = Session(both_modes, "--audit-only", *["--rw", both_modes.home / ".local"] * both_modes.has_namespaces)
    both_modes.write(both_modes.home / ".local/file", "")
    session.bash("true")
    (path,) = (both_modes.state / "sessions").glob("*.socket")
    code = f"import os, socket; os.chdir({str(path.parent)!r}); socket.socket(socket.AF_UNIX).connect({path.name!r})"
    assert both_modes.bare("python3", "-c", code).returncode == 0
    assert session("--", "python3", "-c", code).result["status"] == "failed"


def test_another_user_cannot_use_the_session(jx):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    Session(jx).bash("true")
    subprocess.run(["chmod", "-R", "a+rwX", jx.base], check=True)
    (path,) = (jx.state / "sessions").glob("*.socket")
    code = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect({path.name!r}); print(s.recv(99))"
    assert jx.bare("/usr/bin/python3", "-c", code, cwd=path.parent, user=54322).stdout == b"b''\n"
    assert "must be yours alone" in Session(jx).bash("true").message
    path.parent.chmod(0o700)


def test_a_session_of_another_release_is_told_apart_and_can_be_stopped(jx):
    notes = subprocess.run(["readelf", "-n", jx.binary], capture_output=True, text=True, check=True).stdout
    build = bytes.fromhex(notes.partition("Build ID: ")[2].split()[0])
    other = jx.write(jx.outside / "other", jx.binary.read_bytes().replace(build, bytes(len(build))), 0o755)
    assert jx.bare(other, "--session", "work", "-c", "true").returncode == 0
    session = Session(jx)
    run = session.bash("true")
    assert run.ending == ("error", "host", 125) and "another release" in run.message
    assert "build 0000000000000000" in session.listed()[0]["release"]
    assert session.ask("stop").code == 0
    assert session.bash("echo ours").out == "ours\n"


def test_stop_names_a_session_that_is_not_there_and_stops_the_rest(jx):
    Session(jx, name="a").bash("true")
    Session(jx, name="b").bash("true")
    run = jx("session", "stop", "nothing", "a")
    assert run.code == 125 and "no session 'nothing'" in run.stderr
    assert [record["name"] for record in jx("session", "list").records] == ["b"]
    assert [record["name"] for record in jx("session", "stop", "--all").records] == ["b"]


def test_the_ledger_trust_and_quotas_count_each_command(jx):
    session = Session(jx, "--agent-id", "bot", "--policy", jx.policy("[quota]\nruns = 3\n"))
    trusts = [session.bash("true").result["trust"], session.python("1").result["trust"]]
    assert trusts[0] < trusts[1]
    assert session.ended(session.background("true"))["status"] == "ok"
    assert session.bash("true").ending == ("denied", "rate", 126)
    assert [record["type"] for record in jx("log").records if record["type"] != "alert"] == (
        ["check", "result"] * 3 + ["job", "check", "result"]
    )
    assert jx("log", "verify").code == 0


def test_a_secret_is_blanked_in_output_logs_and_values(jx):
    session = Session(jx, "--secret", "TOKEN")
    shown = session.bash("echo $TOKEN", env={"TOKEN": "canary-value"}).out
    job = session.background("echo $TOKEN")
    session.ended(job)
    assert "canary" not in shown and session.log(job) == shown
    assert session.python("import os; os.environ['TOKEN']").result["value"] == repr(shown.strip())


def test_the_callers_later_processes_leave_room_for_a_session(denied):
    """Without namespaces the kernel counts all of the caller's threads toward the session's limit."""
    allowed = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    wanted = 8192 if allowed == resource.RLIM_INFINITY else min(8192, allowed)
    assert int(Session(denied).bash("ulimit -u").out) >= wanted
