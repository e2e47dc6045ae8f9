"""What the payload does not read of stdin is left for the next reader."""
import hashlib
import os
import socket

import pytest


def ends_of(kind):
    return os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]


def test_a_loop_over_a_pipe_loses_no_lines(both_modes):
    loop = f"printf 'a\\nb\\nc\\n' | while read x; do {both_modes.binary} --raw -c \"echo $x\"; done"
    assert both_modes.shell(loop) == "a\nb\nc\n"


@pytest.mark.parametrize("kind", ["pipe", "socket"])
@pytest.mark.parametrize("count", [0, 5, 4096, 10001])
def test_exactly_what_was_read_is_consumed(jx, kind, count):
    data = b"".join(b"%d\n" % number for number in range(5000))
    reader, writer = ends_of(kind)
    assert os.write(writer, data) == len(data)
    assert jx("-c", f"head -c {count}", stdin=reader).out.encode() == data[:count]
    os.close(writer)
    with open(reader, "rb") as rest:
        assert rest.read() == data[count:]


def test_input_is_left_after_a_timeout(jx):
    script = f"printf 'a\\nb\\n' | {{ {jx.binary} --raw --timeout 0.2 -c 'sleep 30' || cat; }}"
    assert jx.shell(script) == "a\nb\n"


@pytest.mark.parametrize("first", ["pass", "fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, 1 << 16)"])
def test_a_long_input_arrives_whole(jx, first):
    data = os.urandom(5 << 20)
    code = f"import fcntl, hashlib, sys; {first}; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())"
    assert jx("-c", code, input=data).out == hashlib.sha256(data).hexdigest() + "\n"


def test_input_that_comes_bit_by_bit_is_answered_bit_by_bit(jx):
    with jx.start("--raw", "-c", "read a; echo $a; read b; echo $b; cat", bufsize=0) as process:
        for line in b"one\n", b"two\n":
            process.stdin.write(line)
            assert process.stdout.readline() == line
        assert process.communicate(b"end", timeout=60)[0] == b"end"
