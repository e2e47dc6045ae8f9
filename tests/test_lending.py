"""--lend-socket. Every socket here belongs to a server that the test starts."""
import contextlib
import json
import os
import subprocess
import sys

import pytest

from harness import eventually
from mcp_client import Client
from sessions import Session

# It tells each peer its own name and the peer's user id. As "deaf" it accepts nobody.
SERVER = """
import os, socket, struct, sys, threading
path, name = sys.argv[1:]
os.umask(0o177)
listener = socket.socket(socket.AF_UNIX)
listener.bind(path)
listener.listen(0 if name == "deaf" else 8)
def serve():
    while name != "deaf":
        with listener.accept()[0] as peer:
            user = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1]
            peer.sendall(f"{name}:{user}".encode())
threading.Thread(target=serve, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
"""
CLIENT = """
import socket
def ask(path):
    try:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(path)
            print(server.recv(99).decode())
    except OSError:
        print("no")
"""


@contextlib.contextmanager
def serving(caller, path, name="lent"):
    """Gives what the server says to the caller."""
    path.unlink(missing_ok=True)
    argv = ["/usr/bin/python3", "-c", SERVER, path, name]
    with subprocess.Popen(argv, **caller.options(stdin=subprocess.PIPE, stderr=sys.stderr)) as server:
        assert server.stdout.readline() == b"ready\n"
        yield f"{name}:{caller.user or os.geteuid()}"


def asking(*paths):
    return CLIENT + "".join(f"ask({str(path)!r})\n" for path in paths)


def ask(caller, paths, *options):
    return caller("--language", "python", *options, "-c", asking(*paths))


def said(run):
    return run.stderr + run.raw_stdout.decode()


@pytest.mark.parametrize("profile, network", [("medium", "none"), ("dev", "public")])
def test_the_payload_reaches_the_lent_socket_as_the_caller_and_no_other(both_modes, profile, network):
    lent, other = both_modes.outside / "lent", both_modes.outside / "other"
    with serving(both_modes, lent) as hello, serving(both_modes, other, "other"):
        options = ["--profile", profile, "--network", network, "--lend-socket", lent]
        for more in [], ["--ro", both_modes.outside]:
            run = ask(both_modes, [lent, other, lent], *options, *more)
            assert run.out.split() == [hello, "no", hello]
            assert run.result["isolation"]["lent_sockets"] == [str(lent)]
        assert ask(both_modes, [lent], "--profile", "dev").out == "no\n"


@pytest.mark.parametrize("mode", ["rw", "ro", "cow --layer overlay", "cow --layer copy", "cow --isolation landlock"])
def test_a_socket_in_the_workspace_is_reached_by_a_relative_path(each, mode):
    with serving(each, each.workspace / "db") as hello, serving(each, each.workspace / "other", "other"):
        run = ask(each, ["db", "./db", "other"], "--lend-socket", "db", "--workspace-mode", *mode.split())
    assert (run.out.split(), run.result["files"]) == ([hello, hello, "no"], [])


def test_the_socket_is_there_under_both_spellings_and_below_a_mask(each):
    (each.outside / "link").symlink_to("real")
    each.write(each.outside / "real/neighbour", "")
    name, real = each.outside / "link/lent", each.outside / "real/lent"
    with serving(each, real) as hello:
        options = ["--lend-socket", name]
        assert ask(each, [name, real], *options).out.split() == [hello] * 2
        assert each(*options, "-c", f"test -S {name} -a -S {real} && ls {real.parent}").out == "lent\n"
        assert ask(each, [real], *options, "--ro", each.outside, "--mask", real.parent).out.split() == [hello]
        (plan,) = each(*options, "--dry-run", "-c", "true").of_type("plan")
        assert plan["isolation"]["lent_sockets"] == [str(real)]


@pytest.mark.parametrize("swap", ["os.rename('other', 'db')", "os.remove('db'); os.symlink('other', 'db')"])
def test_the_payload_cannot_put_another_socket_in_its_place(both_modes, swap):
    with serving(both_modes, both_modes.workspace / "db") as hello:
        with serving(both_modes, both_modes.workspace / "other", "other"):
            code = asking("db") + f"import os; {swap}; ask('db')"
            run = both_modes("--profile", "dev", "--lend-socket", "db", "--language", "python", "-c", code)
            assert run.out.split() == [hello, "no"] and "replaced" in run.violations("network")[0]["message"]
            if "symlink" in swap:
                assert "could have made the link" in said(both_modes("--lend-socket", "db", "-c", "true"))


def test_a_session_follows_a_server_that_restarts(both_modes):
    lent, other = both_modes.outside / "lent", both_modes.outside / "other"
    session = Session(both_modes, "--lend-socket", lent)
    with serving(both_modes, lent) as hello:
        assert session.python(asking(lent)).out.split() == [hello]
    assert session.python(asking(lent)).out == "no\n"
    with serving(both_modes, lent, "again") as hello, serving(both_modes, other, "other"):
        assert session.python(asking(lent, other), "--lend-socket", lent).out.split() == [hello, "no"]
        assert "differs" in said(session.bash("true", "--lend-socket", other))
        (own,) = (both_modes.state / "sessions").glob("*.socket")
        run = both_modes("--state", both_modes.outside / "state", "--lend-socket", own, "-c", "true")
        assert run.code == 125 and "socket of a session" in said(run)


def test_a_policy_lends_to_requests_and_to_mcp(jx):
    lent = jx.home / "lent"
    policy = jx.policy("[network]\nlend-socket = ~/lent")
    with serving(jx, lent) as hello:
        results = jx.requests([{"code": asking(lent), "language": "python"}] * 2, "--policy", policy).of_type("result")
        assert [result["stdout"].split() for result in results] == [[hello]] * 2
        with Client(jx, "--policy", policy) as client:
            assert hello in json.dumps(client.call("execute_code", code=asking(lent), language="python"))


@pytest.mark.parametrize(
    "path, cause",
    [("missing", "No such file"), ("file", "not a Unix socket"), (".", "a folder"), ("@name", "abstract")],
)
def test_what_is_no_socket_is_an_error(jx, path, cause):
    jx.write("file", "")
    run = jx("--lend-socket", path, "-c", "true")
    assert run.code == 125 and f"--lend-socket {path}" in said(run) and cause in said(run)


def test_a_server_that_accepts_nobody_does_not_hold_off_the_timeout(jx):
    code = "import socket\nheld = []\nwhile True:\n held += [socket.socket(socket.AF_UNIX)]; held[-1].connect_ex('db')"
    with serving(jx, jx.workspace / "db", "deaf"):
        run = jx("--lend-socket", "db", "--timeout", "0.5", "--language", "python", "-c", code)
    assert run.result["status"] == "timeout"


@contextlib.contextmanager
def running(caller, *argv):
    with subprocess.Popen(argv, **caller.options(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)) as server:
        try:
            yield
        finally:
            server.terminate()


def test_an_ssh_agent_signs_with_a_key_that_the_jail_lacks(both_modes):
    agent, key = both_modes.outside / "agent", both_modes.outside / "key"
    both_modes.environment["SSH_AUTH_SOCK"] = str(agent)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    both_modes.write("key.pub", key.with_suffix(".pub").read_text())
    with running(both_modes, "ssh-agent", "-D", "-a", agent):
        eventually(lambda: both_modes.bare("ssh-add", key).returncode == 0)
        options = ["--profile", "dev", "--env", "SSH_AUTH_SOCK", "--", "ssh-add", "-T", "key.pub"]
        assert both_modes("--lend-socket", agent, *options).out == ""
        assert both_modes(*options).result["status"] == "failed"
