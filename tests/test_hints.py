"""A run that fails because of the jail gets one hint that works. Any other run gets none."""
import re
import shlex
import socket

import pytest

BUILD = ["--profile", "build"]
# Each is in a file, so that the check does not see it. $1 is a folder of the host, which holds "data".
READS = {
    "cat": 'cat "$1/data"',
    "redirection": 'read -r line < "$1/data"',
    "cd": 'cd "$1"',
    "python": "python3 -c 'import sys; open(sys.argv[1] + \"/data\").read()' \"$1\"",
    "node": "node -e 'require(\"fs\").readFileSync(process.argv[1] + \"/data\")' \"$1\"",
    "perl": "perl -e 'open(F, \"<\", \"$ARGV[0]/data\") or die \"Can\\x27t open $ARGV[0]/data: $!\"' \"$1\"",
    "tar": 'tar cf /dev/null -C "$1" data',
    "a pattern": 'cat "$1"/d*a',
    "a pattern for folders": 'ls "$1"/b?n/tool',
    "a link": "cat link/data",
    "a program": '"$1/bin/tool"',
}
WRITES = {
    "redirection": 'echo x > "$1/new"',
    "touch": 'touch "$1/new"',
    "cp": 'cp job "$1/new"',
    "mkdir": 'mkdir "$1/new"',
    "python": "echo 'import sys; open(sys.argv[1] + \"/new\", \"w\")' >w.py; python3 w.py \"$1\"",
    "node": "node -e 'require(\"fs\").writeFileSync(process.argv[1] + \"/new\", \"x\")' \"$1\"",
}


def hints(run):
    return re.findall(r"^jailexec: hint: (.*)", run.stderr, re.MULTILINE)


def flag_in(hint):
    flag = re.search(r"; (--r[ow] .*) (shows it|allows that)$", hint)
    assert flag, hint
    return shlex.split(flag[1])


def elsewhere(caller, name="elsewhere"):
    folder = caller.base / name
    caller.write(folder / "data", "text\n")
    caller.write(folder / "bin/tool", '#!/bin/sh\ncat "$(dirname "$0")/../data"\n', 0o755)
    (caller.workspace / "link").symlink_to(folder)
    return folder


def attempt(caller, code, folder, *options):
    caller.write("job", code)
    return caller("--raw", *BUILD, *options, "--", "bash", "-c", ". ./job", "job", folder)


@pytest.mark.parametrize("code", READS.values(), ids=READS)
def test_the_hint_for_a_path_that_is_not_shown_works(jx, code):
    folder = elsewhere(jx)
    run = attempt(jx, code, folder)
    (hint,) = hints(run)
    assert run.code and flag_in(hint)[0] == "--ro"
    again = attempt(jx, code, folder, *flag_in(hint))
    assert (again.code, again.stderr) == (0, "")


@pytest.mark.parametrize("is_shown", [False, True], ids=["hidden", "read-only"])
@pytest.mark.parametrize("code", WRITES.values(), ids=WRITES)
def test_the_hint_for_a_refused_write_works(jx, code, is_shown):
    folder = elsewhere(jx)
    (hint,) = hints(attempt(jx, code, folder, *["--ro", folder] * is_shown))
    assert flag_in(hint) == ["--rw", str(folder)]
    assert attempt(jx, code, folder, *flag_in(hint)).code == 0 and (folder / "new").exists()


@pytest.mark.parametrize("code", [READS["cat"], WRITES["touch"]], ids=["read", "write"])
def test_the_result_has_the_hint_in_every_mode_and_a_name_stays_one_word(anywhere, code):
    folder = elsewhere(anywhere, "my $data")
    anywhere.write("job", code)
    command = [*BUILD, "--", "bash", "job", folder]
    result = anywhere(*command).result
    assert result["status"] == "failed" and "reason" not in result
    assert "hint" not in anywhere(*flag_in(result["hint"]), *command).result


@pytest.mark.parametrize("command", ["-c ./tools/job", "-c job", "-- job", "-- tools/job", "-- sh -c job"])
def test_the_hint_for_a_script_whose_interpreter_is_hidden_works(both_modes, command):
    folder = elsewhere(both_modes)
    both_modes.write("tools/job", f"#! {folder}/bin/tool -x\n", 0o755)
    variables = {"PATH": f"{both_modes.workspace}/tools:/usr/bin:/bin"}
    run = both_modes("--raw", *BUILD, *command.split(), env=variables)
    (hint,) = hints(run)
    assert "not found in the jail" not in run.stderr
    assert both_modes(*BUILD, *flag_in(hint), *command.split(), env=variables).out == "text\n"


def test_a_relative_path_is_taken_from_the_workspace(jx):
    jx.write(jx.home / "library/data", "text")
    assert flag_in(*hints(attempt(jx, "cat ../library/data", ""))) == ["--ro", f"{jx.home}/library/data"]


def test_a_write_below_a_folder_that_is_still_to_be_made_names_the_folder_that_exists(jx):
    folder = elsewhere(jx)
    code = 'echo "could not create leading directories of $1/a/b/c: Read-only file system"; exit 1'
    assert flag_in(*hints(attempt(jx, code, folder))) == ["--rw", str(folder)]


def test_a_silent_failure_is_explained_by_the_paths_in_its_code(jx):
    folder = elsewhere(jx)
    assert flag_in(jx("-c", f"[ -f {folder}/data ]").result["hint"]) == ["--ro", f"{folder}/data"]


@pytest.mark.parametrize(
    "code",
    [
        "echo wrong; exit 3",
        '"$1/nothing"',
        "cat nothing",
        'cat "$1/nothing"',
        'touch "$1/no/folder"',
        'echo "see $1/data"; exit 1',
        'cat "$1/data"; true',
        ': >"$1/new"; : >/usr/new; true',
        "unshare --user true; true",
        "cat /usr/bin",
    ],
)
def test_a_run_that_succeeds_or_would_fail_outside_too_gets_no_word(jx, code):
    folder = elsewhere(jx)
    assert "jailexec:" not in attempt(jx, code, folder).stderr


def test_a_hint_does_not_tell_whether_a_secret_exists(jx):
    folder = elsewhere(jx)
    jx.write(folder / ".aws/config", "")
    (folder / "plain").symlink_to(".aws")
    code = 'echo "cat: $1: No such file"; exit 1'
    paths = ["data", ".aws", ".aws/config", "plain/config"]
    assert [len(hints(attempt(jx, code, folder / path))) for path in paths] == [1, 0, 0, 0]


def test_high_and_the_policy_key_tell_nothing_of_the_hosts_paths(jx):
    code = f"cat {elsewhere(jx)}/data"
    assert "hint" in jx("-c", code).result
    for options in ["--profile", "high"], ["--policy", jx.policy("[jail]\npath-hints = no")]:
        result = jx(*options, "-c", code).result
        assert result["status"] == "failed" and "hint" not in result


def test_a_read_only_workspace_names_its_own_flag(jx):
    (hint,) = hints(attempt(jx, "touch new", "", "--workspace-mode", "ro"))
    assert "--workspace-mode cow or rw" in hint


def test_a_refused_write_with_no_path_in_the_output_leads_to_the_path(jx):
    code = ': 2>&- >/usr/share/new || { echo "Error: Read-only file system (os error 30)"; exit 1; }'
    assert "--watch-files always" in hints(attempt(jx, code, ""))[0]
    assert "/usr/share/new" in hints(attempt(jx, code, "", "--watch-files", "always"))[0]


def test_a_write_to_the_system_is_not_answered_with_a_flag(jx):
    (hint,) = hints(attempt(jx, ": >/usr/share/new", ""))
    assert "belongs to the system" in hint and "--rw" not in hint


def test_without_namespaces_a_socket_in_tmp_leads_to_the_jails_own(jx):
    code = 'echo "Failed to bind socket \\"/tmp/bus-of-$$\\": Permission denied"; exit 1'
    assert "$TMPDIR" in hints(attempt(jx, code, "", "--isolation", "landlock"))[0]


@pytest.mark.parametrize("code", ["ip address", "ipcmk --semaphore 1"])
def test_what_only_the_mode_landlock_lacks_leads_to_namespaces(jx, code):
    assert "--isolation namespaces" in hints(attempt(jx, code, "", "--isolation", "landlock"))[0]
    assert attempt(jx, code, "", "--isolation", "namespaces").code == 0


def test_a_socket_of_the_host_is_named_as_out_of_reach(jx):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(elsewhere(jx) / "s"))
        (hint,) = hints(attempt(jx, 'echo "Cannot connect to $1/s."; exit 1', jx.base / "elsewhere"))
    assert "socket of the host" in hint


@pytest.mark.parametrize("program", ["bwrap", "jailexec"])
def test_a_tool_that_builds_namespaces_is_told_the_way_round(jx, program):
    command = "bwrap --unshare-all --ro-bind / / true".split() if program == "bwrap" else [jx.binary, "-c", ":"]
    options = ["--raw", *BUILD, "--ro", jx.programs]
    run = jx(*options, "--", *command)
    assert run.code and "--isolation none" in hints(run)[0] and len(hints(run)) == 1
    assert program == "bwrap" or "inside another jail" in run.raw_stdout.decode()
    assert jx(*options, "--isolation", "none", "--", *command).code == 0


def test_a_withheld_call_is_named_as_a_possible_cause(jx):
    code = "python3 -c 'import ctypes; c = ctypes.CDLL(None); c.mq_open(b\"/a\", 0); c.perror(b\"a\"); exit(1)'"
    assert "jailexec-syscalls(7)" in hints(attempt(jx, code, ""))[0]


@pytest.mark.parametrize("profile", ["medium", "high"])
def test_probes_for_a_place_to_write_count_toward_no_kill_switch(jx, profile):
    code = "for n in {1..30}; do : >/usr/_tmp_$n; : >/usr/share/.cache-$n; done 2>&-; echo went on"
    jx.write("job", code)
    run = jx("--profile", profile, "--agent-id", "a", "--", "bash", "job")
    assert run.out == "went on\n" and run.result["trust"] > 0.5
    assert [violation.get("harmless") for violation in run.result["violations"]] == [True] * 60


def test_a_retried_write_counts_once_and_different_ones_count_each(jx):
    jx.write("job", 'for n in {1..30}; do : >/usr/x${1:+$n}; done 2>&-; echo went on')
    assert jx("--", "bash", "job").out == "went on\n"
    assert jx("--", "bash", "job", "each").ending == ("killed", "behaviour", 137)
