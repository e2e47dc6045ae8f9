"""The extra calls of all profiles but high: what they make work, and where they stop."""
import contextlib
import os
import resource
import shutil
from pathlib import Path

import pytest

from harness import children_of, eventually, processes_with, unique_seconds

PRELUDE = """
import ctypes, errno, os, signal, socket, sys, time
libc = ctypes.CDLL(None, use_errno=True)
TRACE_ME, ATTACH, SET_OPTIONS, SEIZE, AT_EXIT = 0, 16, 0x4200, 0x4206, 0x40
def call(name, *arguments):
    values = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return errno.errorcode[ctypes.get_errno()] if getattr(libc, name)(*values) < 0 else "done"
def read_memory(process):
    place = ctypes.create_string_buffer(8)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(place), 8)
    return call("process_vm_readv", process, vector, 1, vector, 1, 0)
"""
LEAK = "#include <stdlib.h>\nint main(int count, char **words) { while (count++ % 10 > 1) *(char *)malloc(9) = 1; }\n"


def python(caller, code, *flags):
    return caller("--audit-only", *flags, "--", "/usr/bin/python3", "-c", PRELUDE + code)


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def test_address_sanitizer_checks_for_leaks(both_modes):
    both_modes.write("leak.c", LEAK)
    code = "cc -fsanitize=address leak.c && ./a.out && ./a.out leak 2>&1 | grep -c 'SUMMARY.*leaked'"
    assert both_modes("--profile", "build", "-c", code).out == "1\n"


def test_gdb_stops_at_a_breakpoint(jx):
    needs("gdb")
    jx.write("leak.c", LEAK)
    code = "cc -g leak.c && gdb -batch -ex 'break main' -ex 'run a b' -ex 'print count' a.out"
    run = jx("--profile", "build", "-c", code)
    assert ("$1 = 3" in run.out, run.result["violations"]) == (True, [])


def test_strace_follows_children_and_the_gate_still_sees_them(both_modes):
    both_modes.write("job", "/bin/echo hi; sudo id; exit 0")
    both_modes.write("sudo", "#!/bin/sh\necho ran", 0o755)
    run = both_modes("-c", 'PATH="$PATH:$PWD" strace -f -e trace=write bash job')
    assert run.out == "hi\n" and 'write(1, "hi\\n", 3' in run.result["stderr"]
    assert (len(run.violations("exec")), run.violations("syscall")) == (1, [])


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it names x86-64's registers")
def test_a_call_that_a_tracer_changes_is_filtered_again(both_modes):
    code = """
POKE_USER, UNTIL_CALL, NUMBER_REGISTER, GETPPID, KEYCTL = 6, 24, 15 * 8, 110, 250
if not (child := os.fork()):
    call("ptrace", TRACE_ME, 0, 0, 0); os.kill(os.getpid(), signal.SIGSTOP)
    print(call("syscall", GETPPID, 0, -1, 0)); sys.exit()
while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
    if libc.ptrace(3, child, ctypes.c_long(NUMBER_REGISTER), None) == GETPPID:
        call("ptrace", POKE_USER, child, NUMBER_REGISTER, KEYCTL)
    call("ptrace", UNTIL_CALL, child, 0, 0)
"""
    run = python(both_modes, code)
    assert (run.out, [each["target"] for each in run.violations("syscall")]) == ("EPERM\n", ["keyctl"])


def test_only_the_payload_can_be_traced_or_read(both_modes):
    code = """
if not (child := os.fork()):
    time.sleep(60)
others = [*map(int, sys.argv[1:])]
print(*{call("ptrace", SEIZE, each, 0, 0) for each in others}, *{*map(read_memory, others)})
print(call("ptrace", SEIZE, child, 0, 0), read_memory(child)); os.kill(child, signal.SIGKILL)
"""
    process = both_modes.start("--raw", "--audit-only", "--", "xargs", "/usr/bin/python3", "-c", PRELUDE + code)

    def ours():
        found = [process.pid]
        for each in found:
            found += children_of(each)
        return found

    # Without namespaces the payload can name the front, the gate and init. With them, only init has an id.
    eventually(lambda: any(b"xargs\n" == read_name(each) for each in ours()))
    targets = [1] if both_modes.has_namespaces else [each for each in ours() if read_name(each).startswith(b"jail")]
    assert len(targets) >= (1 if both_modes.has_namespaces else 3)
    lines = process.communicate(" ".join(map(str, targets)).encode())[0].decode().splitlines()
    assert lines == ["EPERM EPERM", "done done"]


def read_name(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/comm").read_bytes()
    return b""


def test_a_tracer_cannot_be_held_at_its_exit(both_modes):
    """One step short of a ring, which nothing could kill."""
    code = """
def sleeper():
    return os.fork() or time.sleep(60)
first, second = sleeper(), sleeper()
print(call("ptrace", SEIZE, first, 0, AT_EXIT), flush=True)
if not (child := os.fork()):
    print(call("ptrace", SEIZE, os.getppid(), 0, AT_EXIT), flush=True)
    call("ptrace", TRACE_ME, 0, 0, 0)
    print(call("ptrace", SEIZE, second, 0, AT_EXIT), flush=True)
    os._exit(0)
os.waitpid(child, 0)
"""
    run = python(both_modes, code)
    assert (run.out.split(), run.violations("syscall")[0]["count"]) == (["done", "EPERM", "EPERM"], 2)


def test_a_process_that_its_own_child_traces_is_still_ended(both_modes):
    mark = unique_seconds()
    code = f"""
reader, writer = os.pipe()
if not os.fork():
    call("prctl", 0x59616d61, -1, 0, 0, 0)  # Yama's consent
    if not os.fork():
        os.setsid(); os.write(writer, call("ptrace", SEIZE, os.getppid(), 0, AT_EXIT).encode())
        os.execlp("sleep", "sleep", "{mark}")
    time.sleep(60)
os.close(writer); print(os.read(reader, 9).decode())
"""
    run = python(both_modes, code, "--timeout", "20")
    assert (run.out, processes_with(mark)) == ("done\n", [])


def test_a_process_that_asks_init_to_trace_it_runs_on(both_modes):
    code = 'print(call("ptrace", TRACE_ME, 0, 0, 0), flush=True); os.execlp("sh", "sh", "-c", "echo on; exit 3")'
    run = python(both_modes, code)
    assert (run.result["stdout"], run.code) == ("done\non\n", 3)


def test_setarch_switches_address_randomisation_off(both_modes):
    first, second = both_modes("-c", "for _ in 1 2; do setarch -R grep stack /proc/self/maps; done").out.splitlines()
    assert first == second


def test_routing_netlink_shows_loopback_and_changes_nothing(each):
    code = "ip -brief link | cut -d' ' -f1; node -p 'Object.keys(os.networkInterfaces()).join()'; ip link set lo down"
    run = each("--env", "PATH=/usr/local/bin:/usr/bin:/usr/sbin", "-c", code)
    assert (run.result["stdout"], run.result["violations"]) == ("lo\nlo\n", [])
    assert "not permitted" in run.result["stderr"]


def test_a_name_is_found_in_a_family_that_has_only_loopback(each):
    code = "print(socket.getaddrinfo('localhost', 80, socket.AF_INET, flags=socket.AI_ADDRCONFIG)[0][4][0])"
    assert python(each, code).out == "127.0.0.1\n"


def test_ping_reaches_loopback_and_nothing_else(each):
    needs("ping")
    run = each("--audit-only", "-c", "ping -qc1 127.0.0.1 | grep -o '1 received'; ping -qc1 192.0.2.1")
    assert run.result["stdout"] == "1 received\n" and "unreachable" in run.result["stderr"]


def test_fakeroot_fakes_an_owner(each):
    needs("fakeroot")
    run = each("-c", "fakeroot sh -ec 'touch f; chown 5:6 f; stat -c %u:%g f'")
    assert (run.out, run.result["violations"]) == ("5:6\n", [])


def test_another_owner_is_refused_as_for_any_user(each):
    code = """
fd = os.open("f", os.O_CREAT)
print(call("chown", b"f", 5, -1), call("fchown", fd, -1, 5), call("chown", b"g", 5, 5), end=" ")
print(call("chown", b"f", os.getuid(), -1))
"""
    assert python(each, code).out == "EPERM EPERM ENOENT done\n"


@pytest.mark.parametrize(
    "hoard",
    [
        "for _ in range(100): call('semget', 0, 32000, 0o600)",
        "for queue in [libc.msgget(0, 0o600) for _ in range(5000)]:\n"
        "    for _ in range(2): call('msgsnd', queue, b'\\1' + bytes(8200), 8192, 0)",
    ],
    ids=["semaphores", "messages"],
)
def test_system_v_objects_count_as_memory(jx, hoard):
    assert python(jx, hoard + "\ntime.sleep(20)", "--memory", "32m").ending == ("killed", "memory", 137)


def test_the_hosts_semaphores_are_out_of_reach(both_modes):
    number = both_modes.shell("ipcmk -S 1").split()[-1]
    try:
        code = f"print(call('semctl', {number}, 0, 12))"
        assert both_modes.bare("python3", "-c", PRELUDE + code).stdout == b"done\n"
        assert python(both_modes, code).out == ("EINVAL\n" if both_modes.has_namespaces else "EPERM\n")
    finally:
        both_modes.shell(f"ipcrm -s {number}")


def test_the_limit_on_open_files_can_be_raised_as_far_as_memory_allows(both_modes):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] <= 16384:
        pytest.skip("the caller's own limit is lower")
    run = both_modes("-c", "ulimit -Sn; ulimit -Hn; ulimit -n 8192; ulimit -n")
    assert run.out.split() == ["4096", "16384", "8192"]


EXTRA_CALLS = {
    "call('ptrace', ATTACH, 9999999, 0, 0)": ("ESRCH", "EPERM"),
    "read_memory(os.getpid())": ("done", "EPERM"),
    "call('process_vm_writev', os.getpid(), 0, 0, 0, 0, 0)": ("done", "EPERM"),
    "call('personality', 0x40000)": ("done", "EPERM"),
    "call('personality', 0x400000)": ("EPERM", "EPERM"),
    "call('socket', socket.AF_NETLINK, socket.SOCK_RAW, 0)": ("done", "EAFNOSUPPORT"),
    "call('socket', socket.AF_NETLINK, socket.SOCK_RAW, 12)": ("EAFNOSUPPORT", "EAFNOSUPPORT"),
    "call('socket', socket.AF_INET, socket.SOCK_DGRAM, 1)": ("done", "EPERM"),
    "call('semget', 0, 1, 0o600)": ("done", "ENOSYS"),
    "call('semctl', 0, 0, 12)": ("done", "EPERM"),
    "call('msgget', 0, 0o600)": ("done", "ENOSYS"),
    "call('msgctl', 0, 0, 0)": ("done", "EPERM"),
    "call('chown', b'/tmp', 5, 5)": ("EPERM", "EINVAL"),
    "call('setuid', 5)": ("EPERM", "EINVAL"),
    "call('setregid', -1, 5)": ("EPERM", "EINVAL"),
    "call('setreuid', os.getuid(), -1)": ("done", "done"),
    "call('setrlimit', 7, (ctypes.c_long * 2)(4097, 4097))": ("done", "EPERM"),
}
TRY_ALL = PRELUDE + "".join(f"print({attempt})\n" for attempt in EXTRA_CALLS)


def test_high_has_none_of_the_extra_calls(each):
    for column, profile in enumerate(["medium", "high"]):
        run = each("--audit-only", "--profile", profile, "--network", "loopback", "--", "python3", "-c", TRY_ALL)
        assert dict(zip(EXTRA_CALLS, run.out.split())) == {name: both[column] for name, both in EXTRA_CALLS.items()}


def test_a_request_for_high_gets_no_jail_that_waited_with_the_extra_calls(jx):
    policy = jx.policy("[jail]\nuser = 65534\nwatch-files = always\nscratch-exec = no\n[network]\nmode = none")
    code = "setarch -R true"
    requests = [{"code": code}, {"code": code}, {"code": code, "profile": "high"}]
    results = jx.requests(requests, "--audit-only", "--policy", policy).of_type("result")
    assert [[each["target"] for each in result["violations"] if each["kind"] == "syscall"] for result in results] == [
        [],
        [],
        ["personality"],
    ]


def test_without_namespaces_the_result_names_what_is_absent(denied):
    code = "print(call('socket', socket.AF_NETLINK, socket.SOCK_RAW, 0), call('semget', 0, 1, 0o600))"
    run = python(denied, code)
    assert run.out.split() in (["ENOTSUP", "ENOSYS"], ["EOPNOTSUPP", "ENOSYS"])
    lacks = set(run.result["isolation"]["lacks"])
    assert {"netlink", "ping", "sysv_ipc", "musl_dns"} <= lacks and "inotify" not in lacks


def test_files_can_be_watched_without_namespaces(denied):
    code = """
for _ in range(200): os.close(libc.inotify_init1(os.O_CLOEXEC))
watchers = [libc.inotify_init() for _ in range(2)]
for index, watcher in enumerate(watchers):
    os.mkdir(f"d{index}"); print(libc.inotify_add_watch(watcher, f"d{index}".encode(), 0x100))
for index, watcher in enumerate(watchers):
    open(f"d{index}/new{index}", "w"); print(os.read(watcher, 99)[16:20].decode())
os.symlink(sys.argv[1], "link")
print(*[call("inotify_add_watch", watcher, path, 2) for path in (b"link", b"/dev/null", b"absent")])
"""
    run = denied("--audit-only", "--", "/usr/bin/python3", "-c", PRELUDE + code, denied.outside)
    assert run.out.split() == ["1", "1", "new0", "new1", "EACCES", "EACCES", "ENOENT"]
