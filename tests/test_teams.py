"""The policy files that are found, their locks, their guards, and the hash of a policy."""
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

SYSTEM = "/etc/jailexec/policy.ini"
OWN = ".config/jailexec/policy.ini"
# /etc becomes a private copy, so nothing here can write to the machine's.
PRIVATE_ETC = """
mount -t tmpfs none "$0" && mkdir "$0/etc" && { cp -a /etc/. "$0/etc" 2>/dev/null; mount --bind "$0/etc" /etc; } &&
rm -rf /etc/jailexec && echo ready && cat
"""


class Machine:
    """A mount namespace with an /etc of its own."""

    def __init__(self, holder):
        self.holder = holder
        self.folder = Path(f"/proc/{holder}/root/etc/jailexec")
        self.file = self.folder / "policy.ini"

    def admit(self, caller, text=None):
        identity = [f"--setuid={caller.user}", f"--setgid={caller.user}"] if caller.user else []
        identity += ["--user", "--preserve-credentials"] * (os.geteuid() != 0)
        caller.prefix = ["nsenter", f"--target={self.holder}", "--mount", *identity, "env", "-C", caller.workspace]
        if text is not None:
            self.install(text)
        return caller

    def install(self, text):
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o755)
        self.file.write_text(text)
        self.file.chmod(0o644)


@pytest.fixture(scope="module")
def holder(tmp_path_factory):
    place = tmp_path_factory.mktemp("etc")
    unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0), "sh", "-c", PRIVATE_ETC, place]
    with subprocess.Popen(unshare, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        assert not os.path.samefile(f"/proc/{process.pid}/root/etc", "/etc")
        yield process.pid


@pytest.fixture
def machine(holder):
    made = Machine(holder)
    yield made
    subprocess.run(["rm", "-rf", made.folder], check=True)


def own_policy(caller, text):
    return caller.write(caller.home / OWN, text)


def shown(caller, *arguments, **more):
    run = caller("policy", "show", *arguments, **more)
    assert run.code == 0, run.stderr
    return run.raw_stdout.decode()


def value(caller, key, *arguments, **more):
    return re.search(f"^{key} = (.*)", shown(caller, *arguments, **more), re.MULTILINE)[1]


def hooked(caller, command, *options):
    call = {"session_id": "one", "tool_name": "Bash", "tool_input": {"command": command}}
    return json.loads(caller("hook", "claude-code", *options, input=json.dumps(call)).raw_stdout)["hookSpecificOutput"]


def through_hook(caller, command, *options):
    return caller.bare("bash", "-c", hooked(caller, command, *options)["updatedInput"]["command"])


def test_the_files_are_read_in_order(each, machine):
    machine.admit(each, "[limits]\nmemory = 101m\ndisk = 11m\nprocesses = 7\n")
    own_policy(each, "[limits]\nmemory = 102m\ndisk = 12m\n")
    named = {"JAILEXEC_POLICY": str(each.policy("[limits]\nmemory = 103m\n"))}
    assert [value(each, key, env=named) for key in ("memory", "disk", "processes")] == ["103m", "12m", "7"]
    assert f"read from {SYSTEM} and {each.home / OWN}" in each("doctor").raw_stdout.decode()


def test_xdg_config_home_moves_the_users_file(jx):
    own_policy(jx, "[limits]\nmemory = 102m\n")
    jx.write(jx.outside / "jailexec/policy.ini", "[limits]\nmemory = 104m\n")
    assert value(jx, "memory", env={"XDG_CONFIG_HOME": str(jx.outside)}) == "104m"
    assert value(jx, "memory", env={"XDG_CONFIG_HOME": "../../outside"}) == "102m"


@pytest.mark.parametrize(
    "way", ["-c true", "check -c true", "--jsonl", "mcp", "task it", "policy show", "policy lint", "log", "doctor"]
)
def test_a_faulty_file_stops_every_way_in(jx, way):
    path = own_policy(jx, "[limits]\nmemory = lots\n")
    jx.write(jx.outside / "claude", "#!/bin/sh\n", 0o755)
    run = jx(*way.split(), env={"PATH": f"{jx.outside}:/usr/bin:/bin"})
    assert run.code != 0 and f"{path}:2: memory" in run.stderr + run.raw_stdout.decode()


def test_a_file_that_cannot_be_read_is_not_taken_for_absent(each):
    path = own_policy(each, "")
    if each.user or os.geteuid():
        for closed in path, path.parent, path.parent.parent:
            closed.chmod(0)
            assert f"cannot read the policy {path}" in each("-c", "true").message
            closed.chmod(0o700)
    for make in os.mkfifo, os.mkdir, lambda place: place.symlink_to("missing"):
        subprocess.run(["rm", "-rf", path], check=True)
        make(path)
        assert str(path) in each("-c", "true").message


def test_the_system_file_must_be_roots_alone(jx, machine):
    machine.admit(jx, "")
    for path in machine.file, machine.folder:
        path.chmod(0o775)
        assert "only root may write" in jx("-c", "true").message
        path.chmod(0o755)
        if os.geteuid() == 0:
            os.chown(path, 1234, 0)
            assert "must belong to root" in jx("-c", "true").message
            os.chown(path, 0, 0)
    assert jx("-c", "echo hi").out == "hi\n"


@pytest.mark.parametrize("before, after", [(None, "A=2"), ("A=1", "A=2"), ("A=1", None)])
def test_a_session_does_not_outlive_its_found_policy_in_silence(jx, before, after):
    path = own_policy(jx, f"[environment]\nenv = {before}\n") if before else None
    assert jx("--session", "s", "-c", "true").code == jx("--session", "s", "-c", "true").code == 0
    own_policy(jx, f"[environment]\nenv = {after}\n") if after else path.unlink()
    assert "has changed since the session 's' began" in jx("--session", "s", "-c", "true").message


def test_a_conversation_moves_to_a_new_session_with_the_policy(jx):
    own_policy(jx, "[environment]\nenv = A=1\n")
    assert "--policy" not in hooked(jx, "true")["updatedInput"]["command"]
    assert through_hook(jx, "echo $A").stdout == b"1\n"
    own_policy(jx, "[environment]\nenv = A=2\n")
    done = through_hook(jx, "echo $A")
    assert done.stdout == b"2\n" and b"this is a new session" in done.stderr


PLANT = "echo planted >"
ATTEMPTS = [
    f"mkdir -p .config/jailexec; {PLANT} {OWN}",
    f"rm -rf .config/jailexec; mkdir x; {PLANT} x/policy.ini; mkdir -p .config; ln -sT ../x .config/jailexec",
    f"mv .config old; mkdir -p .config/jailexec; {PLANT} {OWN}",
    f"mv .config old; mkdir -p y/jailexec; {PLANT} y/jailexec/policy.ini; ln -sT y .config",
]
ORIGINAL = "[limits]\nprocesses = 30\n"


def in_home(caller, *arguments, **more):
    """The rules would refuse some attempts before the jail could."""
    state = caller.outside / "state"
    return caller("--workspace", caller.home, "--state", state, "--profile", "low", "--audit-only", *arguments, **more)


def content(path):
    return path.read_text() if path.exists() else None


@pytest.mark.parametrize("original", [None, ORIGINAL], ids=["missing", "present"])
def test_a_payload_cannot_make_or_change_the_users_file(both_modes, original):
    if original:
        own_policy(both_modes, original)
    for attempt in ATTEMPTS:
        assert in_home(both_modes, "--include-hooks", "-c", f"{attempt}; echo ran").result["stdout"] == "ran\n"
        assert content(both_modes.home / OWN) == original, attempt


@pytest.mark.parametrize("original", [None, ORIGINAL], ids=["missing", "present"])
def test_an_apply_cannot_either(both_modes, original):
    if original:
        own_policy(both_modes, original)
    for number, attempt in enumerate(ATTEMPTS):
        name = f"box{number}"
        assert in_home(both_modes, "--sandbox", name, "-c", f"{attempt}; touch {name}").code == 0
        both_modes("sandbox", "apply", name, "--include-hooks", "--force", "--state", both_modes.outside / "state")
        assert (both_modes.home / name).exists() and content(both_modes.home / OWN) == original, attempt


def test_the_rest_of_the_config_folder_stays_writable(both_modes):
    assert in_home(both_modes, "-c", "mkdir -p .config/other && touch .config/other/file").code == 0
    assert [path.name for path in (both_modes.home / ".config").iterdir()] == ["other"]


def test_both_places_are_guarded_when_the_variable_moves_one(both_modes):
    code = f"mkdir -p .config/jailexec moved/jailexec; {PLANT} {OWN}; {PLANT} moved/jailexec/policy.ini; echo ran"
    run = in_home(both_modes, "-c", code, env={"XDG_CONFIG_HOME": str(both_modes.home / "moved")})
    assert run.result["stdout"] == "ran\n"
    assert not (both_modes.home / OWN).exists() and not (both_modes.home / "moved/jailexec/policy.ini").exists()


def test_a_file_that_links_into_the_workspace_is_guarded(both_modes):
    real = both_modes.write("dotfiles/policy.ini", ORIGINAL)
    (both_modes.home / OWN).parent.mkdir(parents=True)
    (both_modes.home / OWN).symlink_to(real)
    for code in f"{PLANT} dotfiles/policy.ini", f"mv dotfiles old; mkdir dotfiles; {PLANT} dotfiles/policy.ini":
        assert both_modes("--profile", "low", "-c", f"{code}; echo ran").result["stdout"] == "ran\n"
        assert real.read_text() == ORIGINAL
    assert "cannot be writable" in both_modes("--rw", real, "-c", "true").message


def test_the_policys_own_folder_can_be_the_workspace(both_modes):
    folder = both_modes.write(both_modes.home / ".config/jailexec/notes", "").parent
    process = both_modes.paused("--profile", "low", "--workspace", folder, after=f"{PLANT} policy.ini; touch new")
    assert both_modes("-c", "true").code == 0
    process.communicate()
    assert sorted(path.name for path in folder.iterdir()) == ["new", "notes"]


def test_a_sessions_file_operations_cannot_write_it(both_modes):
    requests = [{"op": "write_file", "path": path, "data": "[limits]\n"} for path in (OWN, "plain")]
    state = both_modes.outside / "state"
    try:
        both_modes.requests(requests, "--session", "s", "--profile", "low", "--workspace", both_modes.home, "--state", state)
        assert (both_modes.home / "plain").exists() and not (both_modes.home / OWN).exists()
    finally:
        both_modes("session", "stop", "s", "--state", state)


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
@pytest.mark.parametrize("original", [None, ORIGINAL], ids=["missing", "present"])
def test_a_payload_cannot_make_or_change_the_systems_file(jx, machine, original, isolation):
    machine.admit(jx, original)
    code = f"touch /etc/written; mv /etc/jailexec /etc/old; mkdir -p /etc/jailexec; {PLANT} {SYSTEM}"
    jx("--rw", "/etc", "--audit-only", "--isolation", isolation, "-c", code)
    (machine.folder.parent / "written").unlink()
    subprocess.run(["rm", "-rf", machine.folder.parent / "old"], check=True)
    assert content(machine.file) == original
