"""--publish: a server in the jail is reached on the host's loopback, and nowhere else."""
import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE

# It answers each client with what it sent, once that has ended, and exits after the last.
ECHO = """
import socket, sys, threading
address, port, clients = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
server = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET, backlog=99)
print("ready", flush=True)
def echo(client):
    client.sendall(client.makefile("rb").read())
    client.close()
for _ in range(clients):
    threading.Thread(target=echo, args=[server.accept()[0]]).start()
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def serving(caller, entry, *arguments):
    caller.write("echo.py", ECHO)
    with caller.start("--raw", "--publish", entry, "--", "python3", "echo.py", *map(str, arguments)) as process:
        try:
            assert process.stdout.readline() == b"ready\n", process.stderr.read()
            yield
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def exchange(port, data, address="127.0.0.1"):
    with socket.create_connection((address, port), PATIENCE) as client:
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").read()


@pytest.mark.parametrize("is_mapped", [False, True], ids=["same port", "another port"])
def test_clients_reach_the_server_and_get_all_of_its_last_answer(both_modes, is_mapped):
    inner, other = free_ports(2)
    outer = other if is_mapped else inner
    messages = [bytes([number]) * number * 20000 for number in range(20)]
    with serving(both_modes, f"{outer}:{inner}" if is_mapped else str(inner), "127.0.0.1", inner, len(messages)):
        with ThreadPoolExecutor(len(messages)) as pool:
            assert list(pool.map(lambda message: exchange(outer, message), messages)) == messages
    with pytest.raises(ConnectionRefusedError):
        exchange(outer, b"")


def test_only_127_0_0_1_listens_and_a_server_on_the_other_localhost_is_found(jx):
    if not socket.has_dualstack_ipv6():
        pytest.skip("this machine has no IPv6")
    (port,) = free_ports(1)
    with serving(jx, str(port), "::1", port, 1):
        with pytest.raises(ConnectionRefusedError):
            exchange(port, b"a", "127.0.0.2")
        assert exchange(port, b"a") == b"a"


def test_a_client_is_reset_while_nothing_listens_inside(jx):
    (port,) = free_ports(1)
    with jx.start("--raw", "--publish", f"{port}:3000", "-c", "echo ready; sleep 600") as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            with pytest.raises(ConnectionResetError):
                socket.create_connection(("127.0.0.1", port), PATIENCE).recv(1)
        finally:
            process.terminate()


def test_a_port_in_use_stops_the_run_before_it_starts(jx):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = jx("--profile", "build", "--publish", f"{port}:3000", "-c", "touch ran")
    assert run.code == 125 and f"127.0.0.1:{port} (Address already in use)" in run.message
    assert not (jx.workspace / "ran").exists()


@pytest.mark.parametrize("entry", ["0", "65536", "a", "80:", ":80", "0.0.0.0:80:80", "any"])
def test_what_is_not_a_pair_of_ports_is_refused(jx, entry):
    run = jx("--publish", entry, "-c", "true")
    assert run.code == 125 and "HOSTPORT:PORT" in run.stderr


def test_it_needs_a_network_and_shows_in_the_plan(jx):
    assert "--network loopback" in jx("--network", "none", "--publish", "3000", "-c", "true").message
    policy = jx.policy("[network]\npublish = 3000, 8080:80")
    assert jx("--policy", policy, "--dry-run", "-c", "true").of_type("plan")[0]["published"] == ["3000", "8080:80"]


FLOOD = """
import socket
server = socket.create_server(("127.0.0.1", 3000))
print("ready", flush=True)
client = server.accept()[0]
client.send(b"a")
client.settimeout(0.5)
try:
    while True:
        client.send(bytes(1 << 20))
except TimeoutError:
    print("full", flush=True)
server.accept()
"""


def test_an_answer_that_the_end_of_the_run_cuts_short_does_not_look_whole(jx):
    (port,) = free_ports(1)
    jx.write("flood.py", FLOOD)
    with jx.start("--raw", "--publish", f"{port}:3000", "--", "python3", "flood.py") as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            client = socket.create_connection(("127.0.0.1", port), PATIENCE)
            assert process.stdout.readline() == b"full\n"
        finally:
            process.terminate()
    with client, pytest.raises(ConnectionResetError):
        while client.recv(1 << 20):
            pass
