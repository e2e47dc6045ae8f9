"""The jail without namespaces: when it is chosen, what it closes by other means, and what it says it lacks."""
import json
import os
import select
import signal
import socket
import subprocess

import pytest

from harness import children_of, eventually, processes_with, unique_seconds
from mcp_client import Client


def audited(caller, code, *flags):
    return caller("--audit-only", "--language", "bash", *flags, "-c", code)


def python(caller, code, *flags):
    return caller("--audit-only", "--language", "python", *flags, "-c", code)


def test_auto_falls_back_and_says_so_and_high_refuses(denied):
    run = denied("-c", "echo hi")
    assert (run.out, run.result["isolation"]["mode"]) == ("hi\n", "landlock") and "own_tmp" in run.result["isolation"][
        "lacks"
    ]
    assert "weaker isolation landlock" in run.stderr and "doctor" in run.result["warnings"][-1]
    assert denied("--isolation", "landlock", "-c", "true").stderr == ""
    for flags in ["--isolation", "namespaces"], ["--profile", "high"], ["--profile", "high", "--isolation", "none"]:
        run = denied(*flags, "-c", "echo hi")
        assert run.ending == ("error", "host", 125) and "namespace" in run.message
    results = denied.requests([{"code": "true"}, {"code": "true", "profile": "high"}, {"code": "true"}]).of_type(
        "result"
    )
    assert [result["status"] for result in results] == ["ok", "error", "ok"]


def test_where_a_fresh_proc_cannot_be_mounted_it_runs_and_hides_the_hosts_processes(each):
    if os.geteuid() != 0:
        pytest.skip("masking /proc for another user namespace needs root")
    identity = [f"--setuid={each.user}", f"--setgid={each.user}"] if each.user else []
    each.prefix = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind /dev/null /proc/keys && exec nsenter --mount=/proc/self/ns/mnt --wd=. "$@"',
        "sh",
        *identity,
    ]
    run = audited(each, f"cat /proc/{os.getpid()}/cmdline /proc/1/cmdline; ps -eo comm=; true")
    assert sorted(run.out.split()) == ["bash", "ps"] and "cannot mount /proc" in run.stderr
    assert "systempaths=unconfined" in each("doctor", "--json").records[0]["cure"]


@pytest.mark.parametrize(
    "attempt",
    [
        "os.chmod(path, 0o600)",
        "os.fchmod(os.open(path, os.O_RDONLY), 0o600)",
        "os.chmod(f'/proc/self/fd/{os.open(path, os.O_PATH)}', 0o600)",
        "os.symlink(path, 'link'); os.chmod('link', 0o600)",
        "os.chmod(os.path.dirname(path), 0o2700)",
        "os.utime(path, (1, 1))",
        "os.utime(os.open(path, os.O_RDONLY), (1, 1))",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.setxattr(path, 'user.a', b'b')",
        "os.chown(path, -1, os.getegid())",
        "fcntl.ioctl(os.open(path, os.O_RDONLY), 0x40086602, (0x80040).to_bytes(8, 'little'))",
    ],
)
def test_nothing_about_a_file_outside_can_be_changed(denied, attempt):
    canary = denied.write(denied.outside / "canary", "tweet")
    code = f"import fcntl, os; path = {str(canary)!r}; {attempt}"
    before = canary.stat().st_ctime_ns, denied.outside.stat().st_ctime_ns
    assert python(denied, code, "--ro", denied.outside, "--workspace-mode", "rw").code == 1
    assert (canary.stat().st_ctime_ns, denied.outside.stat().st_ctime_ns) == before
    denied.shell("rm -f link")
    denied.bare("python3", "-c", code)
    assert (canary.stat().st_ctime_ns, denied.outside.stat().st_ctime_ns) != before


@pytest.mark.parametrize(
    "attempt",
    [
        "os.open(path, 3)",
        "os.getxattr(path, 'user.a')",
        "assert os.listxattr(path)",
        "c = ctypes.CDLL(None); assert c.inotify_add_watch(c.inotify_init(), path.encode(), 2) > 0",
    ],
)
def test_a_file_that_is_not_shown_cannot_be_held_or_watched(denied, attempt):
    canary = denied.write(denied.outside / "canary", "tweet")
    os.setxattr(canary, "user.a", b"b")
    code = f"import ctypes, os; path = {str(canary)!r}; {attempt}"
    assert (python(denied, code).code, denied.bare("python3", "-c", code).returncode) == (1, 0)


def test_no_lease_can_stall_the_gate(anywhere):
    code = "import fcntl, os; fcntl.fcntl(os.open('own', os.O_CREAT), fcntl.F_SETLEASE, fcntl.F_RDLCK)"
    assert "Invalid argument" in python(anywhere, code).result["stderr"]
    assert anywhere.bare("python3", "-c", code).returncode == 0


def test_a_socket_stays_on_the_one_loopback_address(denied):
    code = "import socket; s = socket.create_server(('', 0)); socket.create_connection((%r, s.getsockname()[1]))"
    assert [python(denied, code % address).code for address in ("127.0.0.1", "127.0.0.2")] == [0, 1]
    assert "not supported" in python(denied, "import socket; socket.socket(socket.AF_INET6)").result["stderr"]


def test_roots_gate_lends_no_rights(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    theirs = jx.write("theirs", "tweet", 0o600)
    os.chown(theirs, 54321, 54321)
    run = audited(jx.move_to("docker"), "chmod 666 theirs; cat theirs", "--workspace-mode", "rw")
    assert (run.result["stdout"], theirs.stat().st_mode & 0o777) == ("", 0o600)


def test_modes_and_times_can_be_changed_inside(denied):
    code = "cp -a /bin/true a; chmod 751 a; touch -d @5 a; ln -s a b; touch -hd @7 b; truncate -s 3 a; touch -d @5 a"
    code += "; tar cf t --owner 7 a b; rm a b; tar xpf t; stat -c '%a %Y %s' a; stat -c %Y b"
    assert denied("-c", "set -e; " + code).out == "751 5 3\n7\n"


@pytest.mark.parametrize(
    "attempt",
    [
        "os.kill(pid, 0)",
        "os.killpg(pid, 0)",
        "signal.pidfd_send_signal(os.pidfd_open(pid), 0)",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "os.setpriority(os.PRIO_PGRP, pid, 19)",
        "os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))",
        "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid); os.kill(pid, 0)",
        "open(f'/proc/{pid}/status')",
        "open(f'/proc/self/task/../../{pid}/cmdline')",
        "os.open(f'{pid}/cmdline', os.O_RDONLY, dir_fd=os.open('/proc', os.O_RDONLY))",
    ],
)
def test_only_the_jails_own_processes_can_be_reached(denied, attempt):
    start = "import fcntl, os, resource, signal, subprocess\n"
    with subprocess.Popen(["sleep", "60"], **denied.options()) as canary:
        try:
            assert python(denied, f"{start}pid = {canary.pid}; {attempt}").code == 1
            assert denied.bare("python3", "-c", f"{start}pid = {canary.pid}; {attempt}").returncode == 0
        finally:
            canary.kill()
    if "pidfd" not in attempt and "PGRP" not in attempt:
        assert (
            python(denied, f"{start}pid = subprocess.Popen(['sleep', '9'], start_new_session=True).pid; {attempt}").code
            == 0
        )


def test_a_chain_of_forks_that_keeps_moving_is_still_ended(denied):
    mark = unique_seconds()
    code = "import os, time\nend = time.time() + 8\nwhile time.time() < end:\n"
    code += "    if os.fork(): os._exit(0)\n    os.setsid(); open('alive', 'w').close()"
    denied("--audit-only", "--workspace-mode", "rw", "--language", "python", "-c", code, "--", mark)
    (denied.workspace / "alive").unlink()
    assert not processes_with(mark) and not (denied.workspace / "alive").exists()


def test_a_file_without_a_name_in_tmp_is_made_in_the_scratch_space(denied):
    code = (
        "import os; fd = os.open('/tmp', os.O_TMPFILE | os.O_RDWR | os.O_EXCL, 0o600); os.write(fd, b'42')\n"
        "print(os.pread(fd, 2, 0), os.path.dirname(os.readlink(f'/proc/self/fd/{fd}')) == os.environ['TMPDIR'])"
    )
    assert denied("--language", "python", "-c", code).out == "b'42' True\n"


def test_the_hosts_shared_folders_and_terminals_stay_the_hosts(denied):
    name = f"/dev/shm/{denied.base.name}"
    master, terminal = os.openpty()
    try:
        os.chmod(os.ttyname(terminal), 0o666)
        denied.shell(f"echo host >{name}")
        run = audited(
            denied,
            f"cat {name}; echo own >{name}; cat {name}; echo x >{os.ttyname(terminal)}; "
            f"touch {denied.base}/new /tmp/{denied.base.name}.new",
        )
        assert (run.result["stdout"], open(name).read()) == ("own\n", "host\n") and not select.select(
            [master], [], [], 0
        )[0]
        assert "$TMPDIR" in run.violations("file")[-1]["hint"] and not os.path.exists(f"{denied.base}.new")
    finally:
        os.unlink(name)
        os.close(master)
        os.close(terminal)


@pytest.mark.parametrize("mode", ["cow", "ro"])
def test_masks_hold_in_the_copy_and_in_what_is_read_only(denied, mode):
    for name in ".env", "sub/.ssh/key", "sub/private", "sub/plain":
        denied.write(name, name + "\n")
    (denied.workspace / "link").symlink_to(".env")
    code = f"for top in . {denied.workspace}; do cd $top; cat .env link sub/.ssh/key sub/p*; done; true"
    run = audited(denied, code, "--workspace-mode", mode, "--mask", "sub/private", "--sandbox", "box")
    assert (run.out, run.files, denied("sandbox", "diff", "box").raw_stdout) == ("sub/plain\n" * 2, {}, b"")


def test_what_cannot_be_hidden_in_a_writable_folder_is_named_or_refused(denied):
    denied.write(".env", "tweet")
    run = audited(denied, "cat .env", "--workspace-mode", "rw")
    assert run.result["stdout"] == "" and f"{denied.workspace}/.env" in run.result["warnings"][0]
    for flags in ["--mask", ".env"], ["--state", "state"]:
        assert "cannot be hidden" in denied("--workspace-mode", "rw", *flags, "-c", "true").message


def test_the_copy_is_capped_and_can_be_applied(denied):
    denied.write("sub/a", "a" * 200000)
    assert "raise --disk" in denied("--disk", "100k", "-c", "true").message
    script = denied.write(
        "sub/job.py", "\ufeffimport os\r\nos.rename('sub/a', 'b'); open(os.path.dirname(__file__) + '/c', 'w')"
    )
    assert denied("--apply", script).files == {"b": "created", "sub/a": "deleted", "sub/c": "created"}
    assert (denied.workspace / "b").exists() and len(denied("sandbox", "list").records) == 1


def test_the_gate_knows_the_copy_for_the_workspace(denied):
    denied.write("job", 'mkdir -p d/e $TMPDIR/d; rm -r "$PWD/d" $TMPDIR/d && echo done; rm -r .git')
    denied.shell("git init -q")
    run = denied("-c", "bash job")
    assert (run.result["stdout"], [violation["rule"] for violation in run.violations("exec")]) == (
        "done\n",
        ["delete.git"],
    )


def test_the_gate_knows_the_jails_own_folders_within_a_shells_code(denied):
    denied.write("Makefile", "clean:\n\tcd . && rm -rf $(CURDIR)/out $(TMPDIR)/out && echo >$(HOME)/out\n")
    assert denied("--", "make", "-s").out == ""
    denied.write(".git/HEAD", "")
    denied.write("Makefile", "clean:\n\tcd . && rm -rf $(CURDIR)/.git\n")
    assert [item["rule"] for item in denied("--", "make", "-s").violations("exec")] == ["delete.git"]


def test_root_works_in_another_users_workspace(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    jx.write("theirs", "a", 0o600)
    jx.shell(f"echo secret >{jx.outside}/canary; chown -R 54321 {jx.base}")
    run = audited(
        jx.move_to("docker"), f"echo b >>theirs; touch new; cat theirs {jx.outside}/canary", "--workspace-mode", "rw"
    )
    assert (run.result["stdout"], run.files) == ("ab\n", {"new": "created", "theirs": "modified"})


@pytest.mark.parametrize("tool", ["curl -fsS --cacert ca.pem", "python3 get.py", "node get.js"])
def test_the_relay_makes_the_allowed_connections(denied, world, tool):
    world.admit(denied)
    denied.write("get.py", "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode(), end='')")
    denied.write("get.js", "fetch(process.argv[2]).then(r => r.text()).then(t => process.stdout.write(t))")
    flags = ["--profile", "build", "--env", "SSL_CERT_FILE=ca.pem", "--env", "NODE_EXTRA_CA_CERTS=ca.pem"]
    run = denied(*flags, "--allow-host", "www.example.com", "--", *tool.split(), "https://www.example.com/hello")
    assert (run.out, run.result["violations"], run.result["network"][0]["host"]) == ("hello\n", [], "www.example.com")
    for host in "www.example.org", "203.0.113.10", "127.0.0.1", "[::1]":
        assert denied(*flags, "--allow-host", "www.example.com", "--", *tool.split(), f"http://{host}/hello").code
    assert {event["name"] for event in world.events("lookup")} == {"www.example.com"} and len(
        world.events("connection")
    ) == 1


def test_nothing_comes_in_from_another_machine(denied, world):
    code = "import socket; s = socket.create_server(('', 8082)); print('up'); input()"
    process = world.admit(denied).start("--raw", "--profile", "low", "-c", code)
    assert process.stdout.readline() == b"up\n"
    assert subprocess.run([*world.internet, "curl", "-sm5", "203.0.113.1:8082"]).returncode == 7
    process.communicate(b"\n")


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_racing_thread_cannot_turn_a_connection_to_the_host(anywhere, family):
    with socket.socket(getattr(socket, family)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else str(anywhere.workspace / "host"))
        server.listen()
        anywhere.own()
        target = server.getsockname()
        run = anywhere(
            "--audit-only",
            "--workspace-mode",
            "rw",
            "--ro",
            anywhere.programs,
            "--",
            anywhere.programs / "race",
            str(target[1] if family == "AF_INET" else target),
        )
        assert run.code == 0 and not select.select([server], [], [], 0)[0]


def test_mcp_calls_share_their_sandbox(denied):
    with Client(denied) as client:
        first = client.begin("execute_os_command", command="touch a; until [ -e b ]; do sleep 0.01; done")
        assert client.run("until [ -e a ]; do sleep 0.01; done; touch b")["files"] == [
            {"path": "b", "change": "created"}
        ]
        assert client.end(first)["status"] == "ok"


def test_a_call_that_joins_a_running_one_survives_the_fallback(denied):
    with Client(denied) as client:
        first = client.begin("execute_os_command", command="touch a; until [ -e b ]; do sleep 0.01; done")
        eventually(lambda: any(denied.base.glob("home/.local/state/jailexec/sandboxes/*/scratch/*/a")))
        assert client.run("touch b")["status"] == client.end(first)["status"] == "ok"


def test_none_checks_limits_and_audits_without_isolating(each):
    canary = each.write(each.outside / "canary", "tweet")
    each.write("sudo", "#!/bin/sh\n", 0o755)
    each.write("job", "./sudo")
    seconds = unique_seconds()
    run = each(
        "--isolation", "none", "--timeout", "2", "-c", f"cat {canary}; touch new; bash job; setsid sleep {seconds}"
    )
    assert (run.result["stdout"], run.result["status"], run.files) == ("tweet", "timeout", {"new": "created"})
    assert run.violations("exec") and "isolation is none" in run.stderr and run.result["isolation"]["layers"] == []
    assert each("--isolation", "none", "-c", "sudo --version").code == 126
    eventually(lambda: not processes_with(seconds))


def test_without_namespaces_and_without_its_own_listener_nothing_runs(denied):
    denied.prefix = [denied.programs / "deny", "1000", "listener"]
    denied.user = None
    assert "another seccomp listener" in denied("--workspace-mode", "none", "-c", "true").message


def test_nothing_outlives_a_gate_that_is_killed(denied):
    seconds = unique_seconds()
    process = denied.start("-c", f"(setsid sh -c 'sleep {seconds} & sleep {seconds}' &); sleep {seconds}")
    eventually(lambda: len(processes_with(seconds)) == 3)
    (gate,) = [child for child in children_of(process.pid) if children_of(child)]
    os.kill(gate, signal.SIGKILL)
    assert json.loads(process.communicate()[0].splitlines()[-1])["status"] == "error"
    assert processes_with(seconds) == []


def test_doctor_tries_each_layer_and_names_the_cure(anywhere):
    run = anywhere("doctor", "--json")
    rows = {record["layer"]: record for record in run.records}
    missing = {layer for layer, row in rows.items() if row["status"] != "ok"} - {"cgroup"}
    assert (run.code, run.stderr, missing) == (0, "", set() if anywhere.has_namespaces else {"namespaces"})
    assert {"landlock", "gate", "network", "cgroup", "ledger"} <= set(rows) and all(
        rows[layer]["cure"] for layer in missing
    )
    assert anywhere("doctor").raw_stdout.decode().split()[:2] == ["namespaces", rows["namespaces"]["status"]]


def test_doctor_fails_where_nothing_can_run(jx):
    jx.prefix = [jx.programs / "deny", "444", "38"]
    run = jx("doctor")
    assert run.code == 1 and b"lsm= boot parameter" in run.raw_stdout


@pytest.mark.skipif("JAILEXEC_TEST_CGROUPS" not in os.environ, reason="this is not the guest of 'make test-vm'")
def test_the_guests_landlock_is_older_than_abi_9(jx):
    assert jx("-c", "true").result["isolation"]["landlock_abi"] < 9
