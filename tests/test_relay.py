"""The relay loses no bytes, stays small, and survives whatever the payload sends it."""
import hashlib
import random
from pathlib import Path

import pytest

from harness import eventually
from roles import roles_of, status_of

PRELUDE = """
import errno, hashlib, os, random, socket, ssl, struct, threading, time
def dial(port): return socket.create_connection(("www.example.com", port))
def greeting(name):
    out = ssl.MemoryBIO()
    try: ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError: return out.read()
def answer_of(peer):
    try: return peer.recv(1)
    except ConnectionResetError: return b""
"""
OPTIONS = ["--profile", "build", "--allow-host", "www.example.com:*"]
BLOCK = random.Random(1).randbytes(2**20)


def python(caller, code, *options):
    caller.write("job.py", PRELUDE + code)
    return caller(*OPTIONS, *options, "--", "python3", "job.py")


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_a_client_that_has_finished_sending_still_gets_the_answer(each_online):
    code = "s = dial(9); s.sendall(random.Random(1).randbytes(2**20) * 20); s.shutdown(1); print(s.recv(99).decode())"
    run = python(each_online, code)
    assert run.out == sha256(BLOCK * 20) + "\n"
    (connection,) = run.result["network"]
    assert (connection["bytes_sent"], connection["bytes_received"]) == (20 * 2**20, 64)


def test_a_server_that_speaks_first_and_finishes_still_listens(online, world):
    assert python(online, "s = dial(25); print(s.makefile().read()); s.sendall(b'late')").out == "hello\n\n"
    eventually(lambda: [event["text"] for event in world.events("after-greeting")] == ["late"])


@pytest.mark.parametrize("pace", [2**31 - 1, 4000000])
def test_what_was_sent_just_before_the_exit_is_delivered(online, world, pace):
    paced = f"SO_MAX_PACING_RATE = 47; s = dial(9); s.setsockopt(socket.SOL_SOCKET, SO_MAX_PACING_RATE, {pace})"
    assert python(online, paced + "; s.sendall(random.Random(1).randbytes(2**20)); os._exit(0)").code == 0
    eventually(lambda: [event["sha256"] for event in world.events("digest")] == [sha256(BLOCK)])


def test_a_slow_reader_gets_every_byte(each_online):
    code = """
s = dial(19); s.sendall(b"%d end\\n" % (32 * 2**20)); digest = hashlib.sha256(); time.sleep(0.3)
while data := s.recv(200000): digest.update(data); time.sleep(0.001)
print(digest.hexdigest())"""
    assert python(each_online, code).out == sha256(BLOCK * 32) + "\n"


def test_a_server_that_dies_leaves_its_bytes_and_then_an_error(each_online):
    code = """
s = dial(19); s.sendall(b"100000 reset\\n"); time.sleep(0.2); s.sendall(b"!"); time.sleep(0.2); data = b""
try:
    while part := s.recv(4096): data += part
except ConnectionResetError: print(hashlib.sha256(data).hexdigest())"""
    run = python(each_online, code)
    assert (run.out, run.result["network"][0]["error"]) == (sha256(BLOCK[:100000]) + "\n", "Connection reset by peer")


def test_urgent_data_does_not_stall_a_stream(online):
    code = "s = dial(19); s.sendall(b'0 urgent\\n'); time.sleep(0.2); print(s.makefile().read())"
    assert python(online, code).out == "after\n"


def test_500_connections_at_once_lose_nothing_and_jailexec_stays_small(each_online):
    each_online.write(
        "job.py",
        PRELUDE
        + """
peers = [dial(19) for _ in range(500)]
for peer in peers: peer.sendall(b"%d end\\n" % 2**20)
for peer in peers: peer.recv(1, socket.MSG_PEEK)
print("full"); input()
print({hashlib.sha256(peer.makefile("rb").read()).hexdigest() for peer in peers})""",
    )
    process = each_online.start("--raw", "--allow-host", "www.example.com:19", "--", "python3", "job.py")
    assert process.stdout.readline() == b"full\n"
    (relay,) = roles_of(process, "jailexec-relay")
    kib = sum(int(status_of(each)["RssAnon"][0]) for each in (Path(f"/proc/{process.pid}"), relay))
    assert process.communicate(b"\n") == (f"{ {sha256(BLOCK)} }\n".encode(), b"")
    # The sanitizers' own memory would swamp the figure.
    if b"__asan_init" not in each_online.binary.read_bytes():
        assert kib < 8 * 1024


def test_threads_connect_too_and_a_flood_hides_no_host(online):
    code = """
def work():
    for _ in range(260):
        with dial(7) as s: s.sendall(b"ab"); assert s.recv(2) == b"ab"
threads = [threading.Thread(target=work) for _ in range(4)]
[thread.start() for thread in threads]; [thread.join() for thread in threads]; dial(25).recv(9)"""
    network = python(online, code).result["network"]
    assert (len(network), network[-1]["port"]) == (1001, 25)
    assert (sum(item["count"] for item in network), sum(item["bytes_sent"] for item in network)) == (1041, 2080)


@pytest.mark.parametrize("more", [[], ["--audit-only"]])
def test_too_many_connections_end_the_run(online, world, more):
    policy = online.policy("[limits]\nconnections = 5")
    run = python(online, "for _ in range(9): dial(25).recv(9)", "--policy", policy, *more)
    assert run.ending == ("killed", "behaviour", 137) and "5 connections" in run.message
    assert len(world.events("connection")) == len(run.result["network"]) == 5


def test_not_one_byte_past_the_limit_is_sent(online, world):
    limit = ["--policy", online.policy("[limits]\nupload = 100000"), "--allow-host", "203.0.113.10:9"]
    code = "s = socket.create_connection(('203.0.113.10', 9)); s.sendall(b'x' * %d); s.shutdown(1); s.recv(99)"
    assert python(online, code % 100000, *limit).code == 0
    for job in code % 100001, "for _ in range(9): s = dial(7); s.sendall(b'x' * 15000); s.recv(1)":
        run = python(online, job, *limit)
        assert run.ending == ("killed", "behaviour", 137) and "send more" in run.message
        assert sum(item["bytes_sent"] for item in run.result["network"]) <= 100000


def test_retrying_one_refused_host_does_not_end_the_run(online):
    run = python(online, "for _ in range(300): socket.socket().connect_ex(('203.0.113.10', 80))")
    assert (run.code, [violation["count"] for violation in run.violations("network")]) == (0, [300])


def test_a_lookup_that_hangs_holds_up_nothing_else(online):
    code = """
threading.Thread(target=socket.gethostbyname, args=["silent.example.com"], daemon=True).start()
time.sleep(0.1); print(dial(25).recv(9), flush=True); time.sleep(99)"""
    run = python(online, code, "--allow-host", "silent.example.com", "--timeout", "3")
    assert (run.result["status"], run.result["stdout"]) == ("timeout", "b'hello\\n'\n")


def test_many_lookups_can_wait_at_once(online):
    code = """
found = []; threads = [threading.Thread(target=lambda: found.append(socket.gethostbyname("slow.example.com")))
                       for _ in range(400)]
[thread.start() for thread in threads]; [thread.join() for thread in threads]; print(len(found))"""
    assert python(online, code, "--allow-host", "slow.example.com").out == "400\n"


def test_a_disguised_or_cut_greeting_does_not_pass_on_any_port(online):
    code = """
other = greeting("other.example.com")
for data in bytes([21, 3, 1, 0, 2, 1, 90]) + other, b"\\x16\\x02" + other[2:], other[:-1], b"\\x16\\1\\0\\0\\0\\0":
    s = dial(7); s.sendall(data)
    try: s.shutdown(1)
    except OSError as error: assert error.errno == errno.ENOTCONN  # the relay has reset it already
    print(answer_of(s))"""
    assert python(online, code).out.split() == ["b''", "b''", "b''", "b'\\x16'"]


def test_a_greeting_in_many_pieces_is_still_read(online, world):
    code = """
for name in "www.example.com", "other.example.com":
    body = greeting(name)[5:]; s = dial(443)
    for start in range(0, 140, 7): s.sendall(struct.pack(">BHH", 22, 0x301, 7) + body[start:start + 7])
    s.sendall(struct.pack(">BHH", 22, 0x301, len(body) - 140) + body[140:]); print(answer_of(s))
s = dial(443); s.sendall(bytes([21, 3, 1, 0, 2, 1, 90]) + greeting("other.example.com")); print(answer_of(s))"""
    assert python(online, code).out.split() == ["b'\\x16'", "b''", "b''"]
    assert [event["name"] for event in world.events("hello")] == ["www.example.com"]


def test_damaged_dns_and_tls_bytes_do_no_harm(each_online, world):
    code = """
chance = random.Random(5)
def damaged(data):
    data = bytearray(data[: chance.choice([len(data), chance.randrange(len(data))])])
    for _ in range(chance.randrange(4) if data else 0): data[chance.randrange(len(data))] = chance.randrange(256)
    return data
names = socket.socket(type=socket.SOCK_DGRAM)
query = bytes([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + b"\\3www\\7example\\3com\\0\\0\\1\\0\\1"
for number in range(3000):
    names.sendto(damaged(query), ("127.0.0.53", 53)); time.sleep(0.001 * (number % 20 == 0))
for packet in query[:12] + b"\\xc0\\x0c\\0\\1\\0\\1", query[:12] + b"\\x3f" * 60000:
    names.sendto(packet, ("127.0.0.53", 53))
hello = greeting("www.example.com")
for _ in range(200):
    with dial(7) as s:
        try: s.sendall(damaged(hello)); s.shutdown(1); answer_of(s)
        except OSError: pass
print(dial(25).recv(9))"""
    assert python(each_online, code, "--audit-only").out == "b'hello\\n'\n"
    assert {event["name"] for event in world.events("lookup")} == {"www.example.com"}


def test_a_socket_that_never_answers_cannot_stall_the_gate(online):
    code = """
IP_MINTTL = 21
s = socket.socket(); s.setsockopt(socket.IPPROTO_IP, IP_MINTTL, 255)
print(s.connect_ex(("www.example.com", 7)), socket.socket().connect_ex(("127.0.0.53", 54)), dial(25).recv(9))"""
    assert python(online, code).out == "110 111 b'hello\\n'\n"
