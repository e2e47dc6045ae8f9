"""The policy files that are found, their locks, their guards, and the hash of a policy."""
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import REPOSITORY, refusing_rules
from images import file, import_image, tar_of

MANUAL = REPOSITORY / "man/jailexec-policy.5.scd"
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


def test_the_shell_prefix_reads_them_too(jx):
    own_policy(jx, "[environment]\nenv = A=1\n")
    line = "eval 'echo $A' && pwd -P >| x"
    assert jx("shell-prefix", "--", line).raw_stdout == b"1\n"
    path = own_policy(jx, "[limits]\nmemory = lots\n")
    assert f"{path}:2: " in jx("shell-prefix", "--", line).stderr
    assert f"{path}:2: " in hooked(jx, "true")["permissionDecisionReason"]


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
    options = "--session", "s", "--profile", "low", "--workspace", both_modes.home, "--state", state
    try:
        both_modes.requests(requests, *options)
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


def locked(section):
    """The lock is on line 2."""
    heading, _, keys = section.partition("\n")
    return f"{heading}\nlocked = yes\n{keys}\n"


def attempt(caller, later):
    """`later` is a policy file's text, or flags."""
    arguments = ["--policy", caller.policy(later)] if later.startswith("[") else shlex.split(later)
    return caller("check", "--agent-id", "bot", *arguments, "-c", "true", env={"TOKEN": "long-enough-value"})


HOSTS = "[network]\nallow = *.example.com 192.0.2.0/24:5000-6000\nallow-http = GET api.example.com/docs/**"
TOOL = "[rule my.tool]\nprogram = tool other\nargs = destroy\nexcept = other\naction = ask"
# A locked section, what loosens it and the key that is named, and what is still allowed.
LOCKS = [
    (
        "[limits]\nmemory = 1g\nviolations = 50",
        {"--memory 2g": "memory", "[limits]\nmemory = 2g": "memory", "[agent bot]\nmemory = 2g": "memory",
         "--isolation none": "isolation", "--audit-only": "violations"},
        ["--memory 1g", "--memory 64m", "--timeout 9h", "--profile dev", "--isolation landlock"],
    ),
    (
        "[network]\nmode = loopback",
        {"--network public": "mode", "--allow-host example.com": "allow",
         "--credential TOKEN=example.com": "credential",
         "--allow-http 'GET example.com/'": "allow-http", "--allow-private 10.0.0.0/8": "allow-private",
         "--publish 8000": "publish", "--lend-socket /run/s": "lend-socket", "--isolation none": "isolation"},
        ["--network none", "--deny-host example.com", "--profile low", "--audit-only"],
    ),
    (
        HOSTS,
        {"--network public": "mode", "--allow-host example.org": "allow", "--allow-host a.example.com:22": "allow",
         "--allow-host 192.0.2.7:5432": "allow",
         "--allow-host 192.0.0.0/16:5000": "allow", "--credential TOKEN=example.org": "credential",
         "--allow-http 'PUT api.example.com/**'": "allow-http", "[network]\nallow-http =": "allow-http"},
        ["--allow-host A.example.com", "--allow-host 192.0.2.0/28:5432", "--credential TOKEN=a.example.com",
         "--allow-http 'GET b.example.com/**'", "[network]\nmode = none\nallow =\nallow-http ="],
    ),
    (
        "[network]\ndeny = example.org",
        {"--allow-host localhost": "allow", "--allow-host 127.0.0.1": "allow"},
        ["--network public", "--allow-host example.com"],
    ),
    (
        "[workspace]\nmode = cow\npath = ~/project\nmask = a\nro = ~/project",
        {"--workspace-mode rw": "mode", "--workspace ..": "path", "--rw .": "rw", "--ro /opt": "ro",
         "--include-hooks": "guard", "[workspace]\nmask =": "mask", "[workspace]\nsecret-files =": "secret-files",
         "[workspace]\nmask-budget = 1": "mask-budget", "[jail]\nsystem = /home": "system"},
        ["--workspace-mode ro", "--workspace .", "--ro .", "--mask b --guard c", "--profile dev",
         "[workspace]\nmask =\nmask = a"],
    ),
    (
        "[environment]\nenv = A=1",
        {"--env TOKEN": "env", "--env A=2": "env", "--secret TOKEN": "secret",
         "[environment]\ninherit = TOKEN": "inherit"},
        ["--env B=2", "--profile dev"],
    ),
    (
        "[jail]\nisolation = auto\nrequire-gate = yes\nuser = 7",
        {"--isolation landlock": "isolation", "[jail]\nrequire-gate = no": "require-gate", "[jail]\nuser = 6": "user"},
        ["--isolation namespaces"],
    ),
    (
        "[ledger]\nenabled = yes",
        {"[ledger]\nenabled = no": "enabled", "[ledger]\nkeep = 1d": "keep"},
        ["[ledger]\nkeep = 90d\nsync = yes"],
    ),
    ("[limits]\ntotal-output = 4m", {"--max-output 50m": "max-output"}, ["--max-output 1k"]),
    ("[quota]\nruns = 5", {"[agent bot]\nruns = 6": "runs", "[quota]\nwindow = 1s": "window"}, ["[quota]\nruns = 4"]),
    (
        TOOL,
        {"--audit-only": "action"} | {
            f"[rule My.Tool]\n{line}": line.split()[0]
            for line in ("action = off", "except = tool", "except-command = tool destroy", "program =", "risk = 0",
                         "args =\nargs = never", "network = none", "allow-loopback = yes")},
        ["--approve my.tool", "[rule my.tool]\naction = deny\nprogram = third\nargs =\nexcept =\nmessage = no"],
    ),
    ("[rule privilege.install]", {"--approve privilege.install": "action", "--root": "root"}, ["--profile high"]),
    (
        "[profile]\nname = medium",
        {"--profile low": "name", "--profile auto": "name", "[agent bot]\nprofile = dev": "name",
         "--memory 1g": "memory", "--network public": "mode", "[rule code.eval]\naction = off": "action"},
        ["--profile high", "--memory 100m", "--env TOKEN", "--ro /opt"],
    ),
    (
        "[agent bot]\nprofile = low\nmemory = 100m\nnetwork = none",
        {"--memory 200m": "memory", "[agent bot]\nnetwork = public": "mode", "--profile dev": "name",
         "--publish 80": "publish"},
        ["--profile medium", "--agent-id other --memory 200m"],
    ),
    ("[task claude-code]", {"[task Claude-Code]\nargv = sh": "argv"}, ["[task mine]\nargv = sh"]),
]


@pytest.mark.parametrize("section, looser, tighter", LOCKS, ids=[lock[0].replace("\n", " ")[:30] for lock in LOCKS])
def test_later_layers_may_only_tighten_a_lock(jx, machine, section, looser, tighter):
    machine.admit(jx, locked(section))
    for later, key in looser.items():
        run = attempt(jx, later)
        named = re.search(rf"\] ([\w-]+) is locked by {SYSTEM}:2, and ", run.stderr)
        is_implied_mode = named and named[1] == "mode" and section.endswith("loopback") and "example" in later
        assert run.code == 125 and named and (named[1] == key or is_implied_mode), (later, run.stderr)
    for later in tighter:
        assert attempt(jx, later).code == 0, (later, attempt(jx, later).stderr)
    text = shown(jx, "--agent-id", "bot")
    assert section.startswith("[task") or f" is locked by {SYSTEM}:2\n" in text
    assert shown(jx, "--agent-id", "bot", "--policy", jx.policy(text)) == text


@pytest.mark.parametrize(
    "section", ["[rule write.system]", "[profile]\nname = low", "[agent bot]\nprofile = low", "[jail]\nuser = 7"]
)
def test_root_passes_no_lock_unless_the_system_file_chooses_it(jx, machine, section):
    flags = "--agent-id", "bot", "--image", "any", "--root"
    machine.admit(jx, locked(section))
    assert f"--root: [jail] root is locked by {SYSTEM}:2, and must be no" in jx("policy", "show", *flags).stderr
    machine.install(locked(section) + "[jail]\nroot = yes\n")
    assert value(jx, "root", *flags) == "yes"


def test_a_lock_that_root_cannot_pass_leaves_it_free(jx, machine):
    machine.admit(jx, locked("[limits]\nmemory = 1g") + locked("[rule git.discard]"))
    assert value(jx, "root", "--image", "any", "--root") == "yes"


def test_a_refusal_names_the_place_the_lock_and_what_is_allowed(each, machine):
    machine.admit(each, locked("[limits]\nmemory = 1g"))
    path = own_policy(each, "[limits]\n\nmemory = 2g\n")
    message = each("-c", "true").message
    assert message == f"{path}:3: [limits] memory is locked by {SYSTEM}:2, and must be at most 1g, not 2g"


def test_a_looser_profile_gets_the_locked_values(jx, machine):
    machine.admit(jx, locked("[limits]\nmemory = 200m") + locked("[rule remote.shell]") + locked("[rule code.eval]"))
    text = shown(jx, "dev")
    assert "\nmemory = 200m\n" in text and "\nallow-git = yes" not in text
    assert "code.eval" in refusing_rules(jx.checks(["eval(input())"], "--profile", "dev", language="python")[0])


@pytest.mark.parametrize(
    "text, folders",
    [
        (locked("[jail]\npublic-folders = /opt"), ["/opt"]),
        (locked("[workspace]"), []),
        (locked("[workspace]") + "[jail]\npublic-folders = /etc\n", ["/etc"]),
        (locked("[workspace]") + "[profile]\nname = dev\n", ["/etc"]),
    ],
    ids=["set", "implied", "listed", "named"],
)
def test_a_looser_profile_does_not_widen_a_locked_list(jx, machine, text, folders):
    machine.admit(jx, text)
    whole = shown(jx, "dev")
    assert re.findall(r"^public-folders = (.+)", whole, re.MULTILINE) == folders
    assert shown(jx, "dev", "--policy", jx.policy(whole)) == whole
    assert jx("--profile", "dev", "-c", "echo hi").out == "hi\n"


def test_a_variable_and_a_request_cannot_loosen(jx, machine):
    machine.admit(jx, locked("[profile]\nname = medium"))
    assert "name is locked" in jx("-c", "true", env={"JAILEXEC_PROFILE": "low"}).message
    requests = [{"code": "true"} | asked for asked in ({"memory": "1g"}, {"profile": "low"}, {"profile": "high"})]
    assert [record["verdict"] for record in jx.requests(requests, "check").records] == ["deny", "deny", "allow"]


def test_locked_belongs_in_the_systems_file(jx, machine):
    machine.admit(jx, locked("[limits]\nmemory = 1g"))
    assert jx("policy", "lint", SYSTEM).code == 0
    path = own_policy(jx, locked("[limits]\nmemory = 1g"))
    assert f"{path}:2: 'locked' belongs in {SYSTEM}" in jx("-c", "true").message
    path.unlink()
    for text, cause in (
        ("[limits]\nlocked = yes\n", "locks nothing"),
        ("[network]\nlocked = sure\n", "is not one of"),
        ("[network]\nlocked = yes # for all\n", "a comment must stand on a line of its own"),
        ('[profile]\nname = "dev"\n', "without quotes"),
        ("[profile]\nname = \u00a0dev\n", "no-break space"),
    ):
        machine.install(text)
        assert f"{SYSTEM}:2: " in jx("-c", "true").message and cause in jx("-c", "true").message


def test_lint_tries_every_agents_section_against_the_locks(jx, machine):
    sound = locked("[limits]\nmemory = 1g") + "[agent Ann]\nmemory = 200m\n"
    machine.admit(jx, sound + "[agent Bob]\nmemory = 2g\n")
    run = jx("policy", "lint")
    assert run.code == 125 and f"for the agent Bob: {SYSTEM}:7: [limits] memory is locked" in run.stderr
    machine.install(sound)
    assert jx("policy", "lint").code == 0
    assert "for the agent Ann" in jx("policy", "lint", jx.policy("[agent Ann]\nmemory = 3g\n")).stderr
    task = "[task mine]\nargv = sh\nmemory = "
    assert jx("policy", "lint", jx.policy(task + "1g\n")).code == 0
    assert "for the task mine" in jx("policy", "lint", jx.policy(task + "3g\n")).stderr


def test_other_commands_keep_the_locks(jx, machine):
    machine.admit(jx, locked("[ledger]\nenabled = yes") + locked("[workspace]"))
    assert jx("--sandbox", "box", "-c", "touch .envrc").code == 0
    assert "guard is locked" in jx("sandbox", "apply", "box", "--include-hooks").stderr
    assert "keep is locked" in jx("log", "prune", "--older-than", "1d").stderr
    assert jx("log", "prune").code == 0 and jx("log").of_type("result")


@pytest.mark.parametrize("section", ["[profile]\nname = dev", "[limits]\ntimeout = 5m", "[workspace]\nmode = rw"])
def test_a_hooks_own_options_keep_the_locks(jx, machine, section):
    machine.admit(jx, locked(section))
    jx.write(".claude/worktrees/one/file", "")
    done = through_hook(jx, "touch .claude/worktrees/one/new && echo ran")
    assert (done.stdout, done.stderr) == (b"ran\n", b"")
    assert "is locked by" in hooked(jx, "true", "--isolation", "none")["permissionDecisionReason"]


def test_a_task_keeps_the_locks(jx, machine):
    program = jx.write(jx.outside / "agent", "#!/bin/sh\necho worked\n", 0o755)
    machine.admit(jx, locked(f"[task mine]\nargv = {program}\nmemory = 1g") + locked("[workspace]") + locked(TOOL))
    task = "task", "--agent", "mine", "do it"
    assert jx(*task).raw_stdout.startswith(b"worked\n")
    assert "memory is locked" in jx(*task, "--memory", "2g").stderr
    assert "level 4: [rule my.tool] action is locked" in jx(*task, "--level", "4").stderr
    assert jx("--memory", "2g", "-c", "true").code == 0


def digest(caller, text, *arguments):
    return caller("check", "--policy", caller.policy(text), *arguments, "-c", "true").check["policy_sha256"]


def test_equal_policies_have_one_hash(jx):
    one = """[limits]
memory = 1g
[network]
allow = a.example.com b.example.com
[environment]
env = B=1
env = A=2
[rule x.one]
program = p q
[rule x.two]
program = r
"""
    other = """[RULE x.two]
program = r
fatal = no
[rule git.discard]
[rule x.one]
program = q, p
[environment]
env = A=1
env = A=2
env = B=1
[workspace]
mask =
"""
    flags = "--memory 1024m --allow-host B.example.com --allow-host a.example.com".split()
    assert digest(jx, one) == digest(jx, other, *flags) == digest(jx, shown(jx, "--policy", jx.policy(one)))
    changes = ["", "env = A=3", "[rule x.one]\nexcept = p", "[limits]\ncpu = 0.4", "[workspace]\nsecret-files ="]
    assert len({digest(jx, f"{one}[environment]\n{change}\n") for change in changes}) == len(changes)


@pytest.mark.parametrize("profile", ["high", "medium", "dev"])
def test_the_manuals_recipe_gives_the_hash(jx, machine, profile):
    machine.admit(jx, locked(TOOL) + locked("[rule remote.shell]"))
    (recipe,) = re.findall(r"^jailexec policy show \|[^`]*", MANUAL.read_text(), re.MULTILINE)
    expected = jx.shell(recipe.replace("jailexec policy show", f"{jx.binary} policy show {profile}")).split()[0]
    for way in ["check"], [], ["--session", "s"], ["--raw", "--ledger"]:
        run = jx(*way, "--profile", profile, "-c", "true")
        record = jx("log").check if "--raw" in way else run.check
        assert record["policy_sha256"] == expected, way


def test_the_recipe_holds_for_root(jx):
    import_image(jx, "one", tar_of(file("etc/one")))
    flags = "--image one --root"
    (recipe,) = re.findall(r"^jailexec policy show \|[^`]*", MANUAL.read_text(), re.MULTILINE)
    expected = jx.shell(recipe.replace("jailexec policy show", f"{jx.binary} policy show {flags}")).split()[0]
    assert jx("check", *flags.split(), "-c", "true").check["policy_sha256"] == expected
