"""Memory that no process's own figures show. Each payload takes a bounded amount, a little over its limit."""
import errno
import os

import pytest

OVER = ("killed", "memory", 137)
FINE = ("ok", None, 0)
PRELUDE = """
import ctypes, fcntl, mmap, os, socket, threading, time
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
def full_memfd(megabytes=10):
    fd = os.memfd_create('x')
    for i in range(megabytes): os.write(fd, bytes(1 << 20))
    return fd
def fill(end):
    end.setblocking(False)
    sent = 0
    try:
        while sent < 200000: sent += end.send(bytes(50000))
    except BlockingIOError: pass
def full_pair():
    pair = socket.socketpair()
    fill(pair[0])
    return pair
carrier = socket.socketpair()
def hide(fd):
    socket.send_fds(carrier[0], [b'x'], [fd])
    os.close(fd)
kept = []
"""
MEMFDS = {
    "open": "for i in range(6): full_memfd()",
    "only mapped": "for i in range(6): fd = full_memfd(); libc.mmap(None, 4096, 1, 1, fd, 0); os.close(fd)",
    "in a message": "for i in range(6): hide(full_memfd())",
    "passed on, and mapped": "for i in range(6):\n    hide(full_memfd()); time.sleep(0.05)\n"
    "    fd = socket.recv_fds(carrier[1], 1, 1)[1][0]; libc.mmap(None, 4096, 1, 1, fd, 0); os.close(fd)",
    "by path alone": "for i in range(6): fd = full_memfd(); os.open(f'/proc/self/fd/{fd}', os.O_PATH); os.close(fd)",
    "undumpable": "fds = [os.memfd_create('x') for i in range(6)]; libc.prctl(4, 0, 0, 0, 0)\n"
    "for fd in fds * 10: os.write(fd, bytes(1 << 20))",
    "a thread's own": "def hold(): libc.unshare(0x400); [full_memfd() for i in range(6)]; time.sleep(10)\n"
    "threading.Thread(target=hold, daemon=True).start()",
}
BUFFERS = {
    "pipes": "for i in range(700): r, w = os.pipe2(os.O_NONBLOCK); os.write(w, bytes(65536)); os.close(w)",
    "Unix sockets": "kept = [full_pair() for i in range(250)]",
    "from closed senders": "kept = [full_pair()[1] for i in range(250)]",
}
TCP = """
server = socket.create_server(('127.0.0.1', 0))
for i in range(120):
    kept += [socket.create_connection(server.getsockname()), server.accept()[0]]
    kept[-1].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
    fill(kept[-1]); fill(kept[-1])
"""
OUT_OF_SIGHT = {
    "in a message": "for i in range(125): hide(full_pair()[1].detach()); hide(full_pair()[1].detach())",
    "not accepted": "server = socket.socket(socket.AF_UNIX); server.bind('/tmp/s'); server.listen(300)\n"
    "for i in range(250): end = socket.socket(socket.AF_UNIX); end.connect('/tmp/s'); fill(end)",
}


def run(caller, code, *flags, wait=10):
    code = f"{PRELUDE}{code}\ntime.sleep({wait})"
    return caller("--audit-only", "--language", "python", "--memory", "40m", *flags, "-c", code)


@pytest.mark.parametrize("kind", MEMFDS)
def test_memfds_count_wherever_they_are(anywhere, kind):
    assert run(anywhere, MEMFDS[kind]).ending == OVER


@pytest.mark.parametrize("size, ending", [(4096, FINE), (10 << 20, OVER)])
def test_a_sealed_memfd_in_a_message_counts_as_much_as_it_can_hold(both_modes, size, ending):
    code = (
        f"for i in range(6): fd = os.memfd_create('x', os.MFD_ALLOW_SEALING); os.ftruncate(fd, {size}); "
        "fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW); hide(fd)"
    )
    assert run(both_modes, code, wait=0.6 if ending == FINE else 10).ending == ending


@pytest.mark.parametrize("kind", BUFFERS)
def test_buffers_count(anywhere, kind):
    assert run(anywhere, BUFFERS[kind]).ending == OVER


def test_tcp_buffers_count(anywhere):
    # Docker keeps the meter from looking into a socket, so there each one counts as 64 KiB.
    code = "kept = [socket.socket() for i in range(700)]" if "docker" in anywhere.binary.name else TCP
    assert run(anywhere, code).ending == OVER


@pytest.mark.parametrize("kind", OUT_OF_SIGHT)
def test_sockets_that_no_process_holds_count(each, kind):
    assert run(each, OUT_OF_SIGHT[kind]).ending == OVER


def test_inodes_count(each):
    flags = ["--workspace-mode", "ro", "--memory", "8m", "-c"]
    assert each(*flags, "cd /tmp; seq 10 | xargs touch; sleep 0.1").ending == FINE
    assert each(*flags, "cd /tmp; seq 9000 | xargs touch; sleep 10").ending == OVER


@pytest.mark.parametrize(
    "code",
    [
        "for i in range(30): os.close(full_memfd())",
        "for i in range(5000): os.close(os.memfd_create('x'))",
        "fd = full_memfd(); libc.mmap(None, 4096, 1, 1, fd, 0); os.close(fd)",
        "hide(full_memfd()); time.sleep(0.05); fd = socket.recv_fds(carrier[1], 1, 1)[1][0]\n"
        "libc.mmap(None, 4096, 1, 1, fd, 0); os.close(fd)",
        "for i in range(1000): full_pair()",
        "for i in range(40): kept = [socket.socketpair() for i in range(50)]; kept = None",
    ],
    ids=["closed", "many", "mapped", "passed on", "closed sockets", "sockets that come and go"],
)
def test_what_is_freed_or_small_does_not_count(anywhere, code):
    assert run(anywhere, code, wait=0.4).ending == FINE


def test_threads_cannot_bury_the_meter_in_descriptors(each):
    code = "kept = [os.dup(0) for i in range(4000)]\ndef hold(): libc.unshare(0x400); time.sleep(10)\n"
    code += "for i in range(10): threading.Thread(target=hold, daemon=True).start()"
    assert run(each, code).ending == OVER


def test_without_inotify_closed_memfds_are_still_freed(each):
    each.binary, binary = each.programs / "deny", each.binary
    code = f"{PRELUDE}for i in range(8): os.close(full_memfd()); time.sleep(0.03)"
    call = {"x86_64": "294", "aarch64": "26"}[os.uname().machine]
    assert (
        each(
            call, str(errno.EMFILE), binary, "--audit-only", "--memory", "40m", "--language", "python", "-c", code
        ).ending
        == FINE
    )


def test_empty_buffers_are_cheap(each):
    assert run(each, "kept = [(socket.socketpair(), os.pipe()) for i in range(900)]", wait=0.4).ending == FINE


def test_buffers_that_close_while_they_are_counted_are_not_taken_for_full(each):
    code = """
ballast = bytearray(15 << 20)
for turn in range(200):
    kept = [socket.socketpair() for i in range(400)]; time.sleep(0.005); kept.clear()
"""
    assert run(each, code, wait=0).ending == FINE


def test_a_memfd_is_as_the_kernel_makes_it(anywhere):
    code = """
plain, sealed = os.memfd_create('plain', 0), os.memfd_create('sealed', os.MFD_ALLOW_SEALING | os.MFD_CLOEXEC)
fcntl.fcntl(sealed, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW)
print(os.get_inheritable(plain), os.get_inheritable(sealed), os.fstat(plain).st_uid == os.getuid())
print(os.readlink(f'/proc/self/fd/{plain}'), libc.memfd_create(b'x' * 300, 0), libc.memfd_create(None, 0))
os.write(plain, open('/bin/echo', 'rb').read())
os.execve(plain, ['echo', 'ran'], {})
"""
    assert run(anywhere, code).out == "True False True\n/memfd:plain (deleted) -1 -1\nran\n"
