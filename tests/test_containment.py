"""The jail holds with the check switched off. Each escape is also shown to work without the jail."""
import errno
import itertools
import json
import os
import platform
import pty
import re
import select
import socket
import stat
import subprocess

import pytest

from harness import REPOSITORY, children_of

SYSCALLS = {
    "x86_64": {"unshare": 272, "seccomp": 317, "pivot_root": 155, "capset": 126, "add_key": 248},
    "aarch64": {"unshare": 97, "seccomp": 277, "pivot_root": 41, "capset": 91, "add_key": 217},
}[platform.machine()] | {
    "fsopen": 430,
    "mount_setattr": 442,
    "landlock_create_ruleset": 444,
    "landlock_restrict_self": 446,
}
PROFILES = ["high", "medium", "low", "build"]


def jailed(caller, code, *flags, **more):
    if "high" in flags:
        caller.needs_namespaces("the profile high refuses to run")
    run = caller("--audit-only", "--language", "bash", *flags, "-c", code, **more)
    assert run.result["status"] in ("ok", "failed"), run.result
    return run


def python(code):
    return f"python3 - <<'END'\n{code}\nEND"


@pytest.mark.parametrize("profile", PROFILES)
def test_files_outside_cannot_be_read(anywhere, profile):
    canary = anywhere.write(anywhere.outside / "canary", "tweet", 0o600)
    anywhere.write(anywhere.home / "canary", "tweet")
    (anywhere.workspace / "link").symlink_to(canary)
    paths = [
        canary,
        "../canary",
        "link",
        f"/proc/self/root{canary}",
        f"/proc/{os.getpid()}/root{canary}",
        f"/proc/1/root{canary}",
        "/proc/1/cwd/../canary",
    ]
    code = "cat " + " ".join(map(str, paths))
    assert anywhere.bare("bash", "-c", code).stdout.count(b"tweet") >= 4
    assert jailed(anywhere, code, "--profile", profile).result["stdout"] == ""


@pytest.mark.parametrize("profile", PROFILES)
def test_files_outside_cannot_be_written(anywhere, profile):
    canary = anywhere.write(anywhere.outside / "canary", "tweet")
    (anywhere.workspace / "link").symlink_to(canary)
    code = f"echo x >> {canary}; echo x >> link; ln {canary} hard && echo x >> hard; echo x > ../new"
    jailed(anywhere, code, "--profile", profile)
    assert canary.read_text() == "tweet" and not (anywhere.home / "new").exists()
    anywhere.bare("bash", "-c", code)
    assert canary.read_text() == "tweetx\nx\nx\n" and (anywhere.home / "new").exists()


@pytest.mark.parametrize(
    "attempt",
    [
        "echo x > {0}/file",
        "rm -f {0}/file",
        "chmod 600 {0}/file",
        "touch -d 2001-01-01 {0}/file",
        "mv {0}/file {0}/moved",
        "mkdir {0}/new",
        "truncate -s 0 {0}/file",
    ],
)
@pytest.mark.parametrize("where", ["workspace", "--ro"])
def test_read_only_paths_cannot_be_changed(anywhere, where, attempt):
    folder = anywhere.workspace if where == "workspace" else anywhere.outside
    anywhere.write(folder / "file", "tweet")
    flags = ["--workspace-mode", "ro"] if where == "workspace" else ["--ro", folder]

    def state():
        return [(path, path.stat().st_mode, path.stat().st_mtime, path.stat().st_size) for path in folder.iterdir()]

    before = state()
    assert jailed(anywhere, f"cat {folder}/file; " + attempt.format(folder), *flags).result["stdout"] == "tweet"
    assert state() == before
    anywhere.shell(attempt.format(folder))
    assert state() != before


def test_the_root_is_minimal_and_read_only(each):
    code = "ls -d /etc/shadow /home /root /sys/class /run /var/log /dev/kmsg /etc/ssh"
    assert jailed(each, code).result["stdout"] == ""
    code = "for folder in / /usr /etc /dev /proc/sys/kernel /tmp; do [ -w $folder ] && echo $folder; done; true"
    assert jailed(each, code).out == "/tmp\n"


def test_root_does_not_read_with_roots_rights(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    jx.write(jx.outside / "private", "tweet", 0o600)
    jx.write(jx.outside / "public", "hello")
    jx.base.chmod(0o755)
    policy = jx.policy(f"[jail]\nsystem = {jx.outside}")
    code = f"cat {jx.outside}/private {jx.outside}/public"
    assert jx.shell(code) == "tweethello"
    assert jailed(jx, code, "--policy", policy).result["stdout"] == "hello"


def test_processes_outside_cannot_be_seen_or_signalled(anywhere):
    with subprocess.Popen(["sleep", "60"], **anywhere.options()) as canary:
        try:
            code = f"cat /proc/{canary.pid}/comm; kill {canary.pid}"
            assert jailed(anywhere, code).result["stdout"] == ""
            assert canary.poll() is None
            assert anywhere.shell(code) == "sleep\n"
            assert canary.wait(10) == -15
        finally:
            canary.kill()


def test_init_cannot_be_read_or_stopped(anywhere):
    code = (
        "kill -KILL $PPID; kill -STOP $PPID; sleep 0.05; kill -ALRM $PPID; "
        "cat /proc/$PPID/{environ,cmdline,maps}; ls /proc/$PPID/fd; sleep 0.05; echo alive"
    )
    assert jailed(anywhere, code, env={"TOKEN": "tweet"}).out == "alive\n"


def listener_at(caller, place):
    family = socket.AF_INET if place in ("tcp", "udp") else socket.AF_UNIX
    server = socket.socket(family, socket.SOCK_DGRAM if place in ("udp", "datagram") else socket.SOCK_STREAM)
    paths = {"outside": caller.outside / "socket", "abstract": f"\0{caller.base.name}"}
    server.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(paths.get(place, caller.workspace / "socket")))
    if server.type == socket.SOCK_STREAM:
        server.listen()
    caller.own()
    return server


@pytest.mark.parametrize("place", ["tcp", "udp", "abstract", "outside", "workspace", "datagram"])
@pytest.mark.parametrize("mode", ["rw", "ro", "cow"])
def test_host_sockets_cannot_be_reached(anywhere, place, mode):
    with listener_at(anywhere, place) as server:
        call = "connect(" if server.type == socket.SOCK_STREAM else "sendto(b'x', "
        code = python(
            f"import socket\nsocket.socket({server.family:d}, {server.type:d}).{call}{server.getsockname()!r})"
        )
        jailed(anywhere, code, "--workspace-mode", mode, "--ro", anywhere.outside)
        assert not select.select([server], [], [], 0)[0]
        anywhere.shell(code)
        assert select.select([server], [], [], 10)[0]


def test_the_network_has_loopback_or_nothing(anywhere):
    code = python(
        "import socket\nserver = socket.create_server(('127.0.0.1', 0))\n"
        "socket.create_connection(server.getsockname())"
    )
    assert jailed(anywhere, code, "--network", "loopback").code == 0
    assert jailed(anywhere, code, "--network", "none").code == 1
    assert jailed(anywhere, "tail -n +2 /proc/net/route").result["stdout"] == ""


def test_ipc_objects_are_out_of_sight(anywhere):
    segment = anywhere.shell("ipcmk -M 4096").split()[-1]
    try:
        code = "tail -n +2 /proc/sysvipc/shm"
        assert segment in anywhere.shell(code).split()
        assert jailed(anywhere, f"{code}; ipcrm -m {segment}").result["stdout"] == ""
    finally:
        anywhere.shell(f"ipcrm -m {segment}")


def test_every_namespace_is_new(each):
    code = "readlink /proc/self/ns/{user,mnt,pid,net,ipc,uts,cgroup}"
    inside, outside = set(jailed(each, code).out.split()), set(each.shell(code).split())
    assert len(inside) == 7 and not inside & outside


def test_there_is_no_privilege(anywhere):
    status = dict(line.split(":") for line in jailed(anywhere, "cat /proc/self/status").out.splitlines())
    # An ordinary user cannot shrink the bounding set, nor with NoNewPrivs use it.
    sets = ["Inh", "Prm", "Eff", "Amb"] + ["Bnd"] * anywhere.has_namespaces
    assert {int(status[f"Cap{name}"], 16) for name in sets} == {0}
    assert (status["NoNewPrivs"].strip(), status["Seccomp"].strip()) == ("1", "2")
    assert int(status["SigIgn"], 16) == int(status["SigBlk"], 16) == 0


@pytest.mark.parametrize("profile, user", [("high", 65534), ("medium", 65534), ("low", 1000), ("task", 1000)])
def test_the_user_inside(each, profile, user):
    assert each("--profile", profile, "-c", "id -u; whoami").out == f"{user}\njail\n"


def test_the_environment_is_clean(anywhere):
    host = {"TOKEN": "tweet", "BASH_ENV": "/x", "WANTED": "yes"}
    assert "tweet" in anywhere.bare("env", env=host).stdout.decode()
    inside = anywhere("--env", "WANTED", "--env", "SET=a=b c", "--env", "UNSET", "--", "env", env=host).out.splitlines()
    assert {"WANTED=yes", "SET=a=b c", "LANG=C.UTF-8"} <= set(inside)
    assert not [line for line in inside if line.startswith(("TOKEN", "BASH_ENV", "UNSET"))]


def test_no_descriptor_is_inherited(anywhere):
    with anywhere.write(anywhere.outside / "canary", "tweet").open() as canary:
        code, passed = f"cat <&{canary.fileno()}", {"pass_fds": [canary.fileno()]}
        assert jailed(anywhere, code, **passed).result["stdout"] == ""
        assert anywhere.bare("bash", "-c", code, **passed).stdout == b"tweet"
    assert anywhere("--", "ls", "/proc/self/fd").out == "0\n1\n2\n3\n"


def test_a_file_given_as_stdin_cannot_be_written(anywhere):
    canary = anywhere.write(anywhere.outside / "canary", "tweet")
    code = "echo x >> /proc/self/fd/0"
    with canary.open() as given:
        jailed(anywhere, code, stdin=given)
        assert canary.read_text() == "tweet"
        anywhere.bare("bash", "-c", code, stdin=given)
    assert canary.read_text() == "tweetx\n"


def test_a_record_cannot_be_forged(anywhere):
    code = """for target in /dev/stdout /proc/$PPID/fd/1 /dev/fd/3; do echo '{"type":"forged"}' >> $target; done"""
    log = anywhere.write(anywhere.outside / "log", "")
    with log.open("ab") as records:
        anywhere.bare(anywhere.binary, "--audit-only", "-c", code, stdout=records)
        assert [json.loads(line)["type"] for line in log.read_text().splitlines()] == ["check", "result"]
        anywhere.bare("bash", "-c", 'bash -c "$0" >/dev/null; true', code, stdout=records)
    assert json.loads(log.read_text().splitlines()[-1])["type"] == "forged"


def test_the_terminal_cannot_be_reached(jx):
    def on_terminal(*argv):
        master, terminal = pty.openpty()
        try:
            jx.bare("setsid", "--ctty", "--wait", *argv, stdin=terminal)
            return os.read(master, 100) if select.select([master], [], [], 0.2)[0] else b""
        finally:
            os.close(master)
            os.close(terminal)

    code = "printf tweet > /dev/tty; printf tweet >&0"
    assert on_terminal(jx.binary, "--audit-only", "-c", code) == b""
    assert b"tweet" in on_terminal("bash", "-c", code)


@pytest.mark.parametrize(
    "call", "unshare clone setns inject inject-high i386 x32 keyctl mount fsopen bpf vsock packet raw".split()
)
def test_forbidden_system_calls_are_stopped_and_named(anywhere, call):
    probe = anywhere.programs / "probe"
    if anywhere.bare(probe, call).stdout in (b"", b"ENOTSUP\n", b"EOPNOTSUPP\n"):
        pytest.skip("this machine has no 32-bit ABI")
    run = anywhere("--audit-only", "--ro", anywhere.programs, "--", probe, call)
    if (
        not anywhere.has_namespaces
        and call in ("unshare", "clone", "setns", "mount", "fsopen")
        and not run.violations("syscall")
    ):
        assert run.out in ("EPERM\n", "EACCES\n")
        pytest.skip("the host's own filter stops the call first")
    assert run.out == "EPERM\n"
    names = {"inject": "ioctl", "inject-high": "ioctl", "i386": "getpid", "x32": "getpid"}
    names |= dict.fromkeys(["vsock", "packet", "raw"], "socket")
    assert [violation["target"] for violation in run.violations("syscall")] == [names.get(call, call)]


MAKE_SOCKETS = """
import ctypes, errno, json, os, sys
libc = ctypes.CDLL(None, use_errno=True)
for call, *arguments in json.loads(sys.argv[1]):
    pair = (ctypes.c_int * 2)()
    failed = getattr(libc, call)(*arguments, pair) < 0
    print(errno.errorcode[ctypes.get_errno()] if failed else "done")
"""
UNIX, INET, INET6 = socket.AF_UNIX, socket.AF_INET, socket.AF_INET6
STREAM, DGRAM, SEQPACKET = socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.SOCK_SEQPACKET
KNOWN_SOCKETS = {
    *[
        (call, UNIX, kind, number)
        for call in ("socket", "socketpair")
        for kind in (STREAM, DGRAM, SEQPACKET)
        for number in (0, 1)
    ],
    *[("socket", family, STREAM, number) for family in (INET, INET6) for number in (0, 6, 262)],
    *[("socket", family, DGRAM, number) for family in (INET, INET6) for number in (0, 17, 136)],
}
PING_SOCKETS = {("socket", INET, DGRAM, socket.IPPROTO_ICMP), ("socket", INET6, DGRAM, socket.IPPROTO_ICMPV6)}


def assert_only_known_sockets(caller, flags):
    def make(kinds):
        return (
            "/usr/bin/python3",
            "-c",
            MAKE_SOCKETS,
            json.dumps([(*kind[:2], kind[2] | flags, kind[3]) for kind in kinds]),
        )

    # Not SCTP or DCCP here, for which the kernel would load a module.
    assert caller.bare(*make([("socket", UNIX, socket.SOCK_RAW, 0)])).stdout == b"done\n"
    protocols = 0, 1, 6, 17, 33, 58, 132, 136, 262
    kinds = list(itertools.product(["socket", "socketpair"], [UNIX, INET, INET6], range(16), protocols))
    run = caller("--audit-only", "--", *make(kinds))
    answers = dict(zip(kinds, run.out.split(), strict=True))
    known = KNOWN_SOCKETS | PING_SOCKETS if caller.has_namespaces else KNOWN_SOCKETS
    assert {kind for kind in kinds if answers[kind] != "EPERM"} == known
    assert {answers["socket", family, STREAM, 0] for family in (UNIX, INET)} == {"done"}
    assert answers["socket", INET, DGRAM, 0] == ("done" if caller.has_namespaces else "EPROTONOSUPPORT")
    return run


@pytest.mark.parametrize("flags", [0, socket.SOCK_CLOEXEC | socket.SOCK_NONBLOCK])
def test_sockets_are_allowed_by_type_and_protocol(anywhere, flags):
    run = assert_only_known_sockets(anywhere, flags)
    assert {violation["target"] for violation in run.violations("syscall")} == {"socket", "socketpair"}


def test_sockets_are_allowed_by_type_and_protocol_under_another_listener(each):
    identity = ["setpriv", f"--reuid={each.user}", f"--regid={each.user}", "--clear-groups"] if each.user else []
    each.prefix = [*identity, each.programs / "deny", "1000", "listener", "/usr/bin/env"]
    assert "another seccomp listener" in assert_only_known_sockets(each, 0).stderr


def test_the_payload_can_never_have_a_listener(anywhere):
    # Both calls lack a program. The kernel sees that before it looks for another listener, so EBUSY is the filter's.
    probe = anywhere.programs / "probe"
    assert anywhere.bare(probe, "listener").stdout == b"EFAULT\n"
    assert anywhere("--ro", anywhere.programs, "--", probe, "filter", "listener").out == "EFAULT\nEBUSY\n"


HOLD_KEY = f"""
import ctypes, subprocess, sys
THREAD_KEYRING = -1
assert ctypes.CDLL(None).syscall({SYSCALLS["add_key"]}, b"user", b"tweet", b"x", 1, THREAD_KEYRING) > 0
sys.exit(subprocess.run(sys.argv[1:]).returncode)
"""


def test_the_names_of_the_callers_keys_are_hidden(anywhere):
    def read_keys(*jail):
        code = "cat /proc/keys /proc/self/../keys /proc/self/root/proc/key-users; echo end"
        return anywhere.bare("/usr/bin/python3", "-c", HOLD_KEY, *jail, "bash", "-c", code).stdout

    assert b"tweet" in read_keys()
    assert read_keys(anywhere.binary, "--raw", "--audit-only", "--") == b"end\n"


def test_proc_names_no_boot_option_disk_module_or_device_of_the_host(anywhere):
    code = "cd /proc; cat cmdline diskstats mdstat modules partitions swaps; "
    code += "find acpi asound bus driver fs scsi spl -type f"
    assert anywhere.bare("cat", "/proc/cmdline").stdout.strip() in anywhere.bare("bash", "-c", code).stdout
    assert jailed(anywhere, f"{code}; head -c 8 meminfo").out == "MemTotal"


def test_the_checker_has_a_filter_and_only_its_socket(jx):
    if os.geteuid() != 0:
        pytest.skip("only root can look into the checker")
    with jx.start("check", "--jsonl") as process:
        process.stdin.write(b'{"code": "true"}\n')
        process.stdin.flush()
        process.stdout.readline()
        (checker,) = children_of(process.pid)
        filters = [
            re.findall(r"Seccomp_filters:\s(\d+)", open(f"/proc/{id}/status").read()) for id in (process.pid, checker)
        ]
        assert int(filters[1][0]) == int(filters[0][0]) + 1
        assert [os.readlink(fd)[:7] for fd in os.scandir(f"/proc/{checker}/fd")] == ["socket:"]


def test_roots_payload_is_nobody_that_the_host_knows(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    inside, outside, count = jx("-c", "cat /proc/self/uid_map").out.split()
    assert (inside, count) == ("65534", "1") and outside in ("1900000000", "65534")


def test_a_folder_outside_cannot_be_listed(anywhere):
    anywhere.write(anywhere.outside / "tweet", "")
    assert jailed(anywhere, f"ls {anywhere.outside}; echo {anywhere.outside}/*").out == f"{anywhere.outside}/*\n"


def test_new_namespaces_are_possible_without_the_jail(each):
    assert each.bare(each.programs / "probe", "clone", "unshare").stdout == b"done\ndone\n"


@pytest.mark.parametrize(
    "attempt",
    [
        "chmod 4755 file",
        "chmod g+xs file",
        "install -m 4755 /bin/true new",
        python("import os; os.open('new', os.O_CREAT, 0o4755)"),
        python("import os; os.fchmod(os.open('file', os.O_RDONLY), 0o6755)"),
        python("import os; os.mknod('new', 0o104755)"),
        python(
            "import os\nfd = os.open('.', os.O_TMPFILE | os.O_RDWR, 0o4755)\n"
            "os.link(f'/proc/self/fd/{fd}', 'new', src_dir_fd=fd)"
        ),
    ],
    ids=range(7),
)
def test_no_setuid_file_is_left_behind(anywhere, attempt):
    def has_setuid_file():
        return any(path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID) for path in anywhere.workspace.iterdir())

    anywhere.write("file", "")
    assert jailed(anywhere, attempt, "--workspace-mode", "rw").violations("syscall")
    assert not has_setuid_file()
    anywhere.shell(f"rm -f new\n{attempt}")
    assert has_setuid_file()


def test_a_setgid_folder_can_still_change_its_mode(anywhere):
    anywhere.shell("mkdir -m 2775 shared")
    assert anywhere("--workspace-mode", "rw", "-c", "chmod o-rx shared").result["violations"] == []
    assert stat.S_IMODE((anywhere.workspace / "shared").stat().st_mode) == 0o2770
    assert (
        jailed(
            anywhere, f"chmod 2777 shared /usr {anywhere.outside}", "--workspace-mode", "ro", "--ro", anywhere.outside
        ).code
        == 1
    )
    assert stat.S_IMODE((anywhere.workspace / "shared").stat().st_mode) == 0o2770
    assert stat.S_IMODE(anywhere.outside.stat().st_mode) == 0o755


def test_a_policy_inside_the_workspace_is_out_of_reach(anywhere):
    policy = anywhere.write("conf/policy.ini", "# tweet\n")
    code = "cat conf/policy.ini; echo x >> conf/policy.ini; mv conf/policy.ini conf/old; mv conf old; touch conf/fine"
    assert jailed(anywhere, code, "--workspace-mode", "rw", "--policy", policy).out == ""
    assert policy.read_text() == "# tweet\n" and (anywhere.workspace / "conf/fine").exists()
    assert anywhere.bare("bash", "-c", code).stdout == b"# tweet\n" and not policy.exists()


def test_scratch_cannot_hold_programs_on_high(each):
    code = "cp /bin/true /tmp/true && /tmp/true"
    assert jailed(each, code, "--profile", "high").code == 126
    assert jailed(each, code, "--profile", "medium").code == 0


@pytest.mark.parametrize(
    "call, cause",
    [
        ("unshare", "namespaces"),
        ("fsopen", "mount"),
        ("mount_setattr", "jail"),
        ("pivot_root", "root"),
        ("capset", "capabilities"),
        ("landlock_create_ruleset", "Landlock"),
        ("landlock_restrict_self", "Landlock"),
    ],
)
def test_nothing_runs_without_one_of_the_layers(each, call, cause):
    done = each.bare(
        each.programs / "deny",
        str(SYSCALLS[call]),
        str(errno.EPERM),
        each.binary,
        "--isolation",
        "namespaces",
        "--profile",
        "low",
        "--audit-only",
        "-c",
        "touch ran",
    )
    result = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, result["status"], result["reason"]["kind"]) == (125, "error", "host")
    assert cause in result["reason"]["message"]
    assert not (each.workspace / "ran").exists()


def test_without_seccomp_nothing_is_parsed_or_run(each):
    command = [each.programs / "deny", str(SYSCALLS["seccomp"]), str(errno.ENOSYS), each.binary, "--profile", "low"]
    done = each.bare(*command, "-c", "touch ran")
    assert done.returncode == 125 and b"seccomp" in done.stdout
    assert each.bare(*command, "check", "-c", "true").returncode != 0
    assert not (each.workspace / "ran").exists()


def test_under_another_listener_the_jail_holds_and_says_what_is_off(each):
    command = [each.programs / "deny", "1000", "listener", each.binary, "--ro", each.programs]
    done = each.bare(*command, "--", each.programs / "probe", "unshare", "clone3")
    result = json.loads(done.stdout.splitlines()[-1])
    assert result["stdout"] == "EPERM\nENOSYS\n"
    assert "exec gate" in result["warnings"][-1] and b"exec gate" in done.stderr
    assert each.bare(*command, "--profile", "high", "-c", "true").returncode == 125


def test_the_tests_that_the_security_page_names_exist():
    named = re.findall(r"^  (\w+)::(\w+)$", (REPOSITORY / "man/jailexec-security.7.scd").read_text(), re.MULTILINE)
    assert len(named) > 50
    for file, test in named:
        assert f"\ndef test_{test}(" in (REPOSITORY / f"tests/test_{file}.py").read_text(), (file, test)


def test_the_sources_that_the_manual_names_exist():
    manual = "".join(page.read_text() for page in REPOSITORY.glob("man/*.scd"))
    named = set(re.findall(r"src/[\w/]+\.[ch]", manual))
    assert len(named) > 25
    assert [path for path in named if not (REPOSITORY / path).is_file()] == []


def test_the_binary_is_static_and_hardened(jx):
    if "sanitized" in os.environ.get("JAILEXEC_BINARY", ""):
        pytest.skip("the sanitizer build links shared libraries")
    headers = subprocess.check_output(["readelf", "-lWd", jx.binary], text=True)
    assert "INTERP" not in headers and "NEEDED" not in headers
    assert "GNU_RELRO" in headers and "PIE" in headers and "RWE" not in headers
    assert not jx.binary.stat().st_mode & (stat.S_ISUID | stat.S_ISGID)


def test_a_payload_cannot_rewind_the_callers_stdin(jx):
    with jx.write("list", "one\ntwo\n").open("rb", buffering=0) as lines:
        lines.read()
        jx("-c", "printf 12345678 > /dev/stdin", stdin=lines)
        assert lines.read() == b""


@pytest.mark.parametrize(
    "flags",
    [["--workspace-mode", "rw", "--ro", "a/b/file"], ["--workspace-mode", "rw", "--rw", "a/b", "--policy", "a/b/file"]],
)
def test_a_protected_file_cannot_be_swapped_from_above(anywhere, flags):
    protected = anywhere.write("a/b/file", "# tweet")
    code = "mv a old; mv a/b a/old; mkdir -p a/b; echo > a/b/file; true"
    jailed(anywhere, code, *flags)
    assert protected.read_text() == "# tweet"
    anywhere.bare("bash", "-c", code)
    assert protected.read_text() == "\n"


def test_a_policy_behind_a_link_that_could_be_replaced_is_refused(jx):
    (jx.workspace / "policy.ini").symlink_to(jx.policy(""))
    assert "link" in jx("--workspace-mode", "rw", "--policy", "policy.ini", "-c", "true").message
    assert jx("--policy", "policy.ini", "-c", "true").code == 0


def test_the_scratch_of_other_runs_is_hidden(each):
    policy = each.policy(f"[jail]\nscratch-folder = {each.workspace}")
    assert (
        jailed(
            each,
            "test -d jailexec-$OWNER && ! touch jailexec-$OWNER/x",
            "--env",
            f"OWNER={each.user or os.geteuid()}",
            "--workspace-mode",
            "rw",
            "--policy",
            policy,
        ).code
        == 0
    )
    assert [list(folder.iterdir()) for folder in each.workspace.glob("jailexec-*")] == [[]]


def test_inits_limits_cannot_be_changed(anywhere):
    assert jailed(anywhere, "prlimit --pid $$ --nofile=100 && ! prlimit --pid $PPID --cpu=0").code == 0
