"""Usage: servers.py FOLDER

The servers of the network tests, on every address of the namespace that it is started in. It serves FOLDER/site, notes
what happens in FOLDER/log, and ends with its stdin.
"""
import base64
import functools
import hashlib
import http.server
import ipaddress
import json
import random
import socket
import socketserver
import ssl
import struct
import sys
import threading
import time

FOLDER = sys.argv[1]
LOG = open(f"{FOLDER}/log", "a", buffering=1)
PUBLIC = "203.0.113.10"
BLOCK = random.Random(1).randbytes(2**20)
NAMES = {
    "v6.example.com": ["2001:db8::10"],
    "mixed.example.com": ["10.9.0.10", PUBLIC],
    "second.example.com": ["203.0.113.11", PUBLIC],
    "private.example.com": ["10.9.0.10"],
    "slow.private.example.com": ["10.9.0.10"],
    "private6.example.com": ["fd00:9::10"],
    "mapped.example.com": ["::ffff:10.9.0.10"],
    "loopback.example.com": ["127.0.0.1"],
    "zero.example.com": ["0.0.0.0"],
    "own.example.com": ["203.0.113.1"],
    "own6.example.com": ["2001:db8::1"],
}


def note(kind, **facts):
    LOG.write(json.dumps({"kind": kind} | facts) + "\n")


class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6
    request_queue_size = 1024
    daemon_threads = True

    def verify_request(self, request, address):
        note("connection", port=self.server_address[1])
        return True

    def handle_error(self, request, address):
        note("error", port=self.server_address[1])


class Site(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        note("request", line=self.requestline)


def secure_site(peer, address, server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{FOLDER}/ca.pem", f"{FOLDER}/key.pem")
    context.sni_callback = lambda _, name, __: note("hello", name=name)
    Site(context.wrap_socket(peer, server_side=True), address, server, directory=f"{FOLDER}/site")


def copy(source, target):
    while data := source.recv(65536):
        target.sendall(data)
    target.shutdown(socket.SHUT_WR)


def echo(peer, *_):
    copy(peer, peer)


def digest(peer, *_):
    """Answers only at the end of the stream, and is slow to start reading."""
    time.sleep(0.2)
    data = peer.makefile("rb").read()
    note("digest", length=len(data), sha256=hashlib.sha256(data).hexdigest())
    peer.sendall(hashlib.sha256(data).hexdigest().encode())


def source(peer, *_):
    """Sends as many seeded bytes as it is asked for, and then ends, resets or sends an urgent byte."""
    length, ending = peer.makefile("rb").readline().split()
    for start in range(0, int(length), len(BLOCK)):
        peer.sendall(memoryview(BLOCK)[: int(length) - start])
    if ending == b"urgent":
        peer.send(b"!", socket.MSG_OOB)
        peer.sendall(b"after")
    if ending == b"reset":
        peer.recv(1)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()


def greet(peer, *_):
    peer.sendall(b"hello\n")
    peer.shutdown(socket.SHUT_WR)
    note("after-greeting", text=peer.makefile().read())


def socks(peer):
    """Returns the target and the login. It wants a password if the client offers one."""

    def take(count=None):
        count = take(1)[0] if count is None else count
        return peer.recv(count, socket.MSG_WAITALL) if count else b""

    user = None
    wants_login = take(1) and 2 in take()
    peer.sendall(bytes([5, 2 * wants_login]))
    if wants_login:
        user = take(1) and f"{take().decode()}:{take().decode()}"
        peer.sendall(b"\1\0")
    kind = take(4)[3]
    host = take().decode() if kind == 3 else str(ipaddress.ip_address(take(4 if kind == 1 else 16)))
    return f"{host}:{int.from_bytes(take(2), 'big')}", user


def http_connect(peer):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += peer.recv(1) or sys.exit()
    target = head.split()[1].decode()
    user = head.partition(b"Proxy-Authorization: Basic ")[2].split()[:1]
    return target, base64.b64decode(user[0]).decode() if user else None


def proxy(peer, *_):
    is_socks = peer.recv(1, socket.MSG_PEEK) == b"\5"
    target, user = socks(peer) if is_socks else http_connect(peer)
    note("tunnel", target=target, user=user)
    if target.startswith("banned."):
        peer.sendall(b"\5\2\0\1" + bytes(6) if is_socks else b"HTTP/1.1 407 for the proxy's eyes\r\n\r\n")
        return
    onward = socket.create_connection((PUBLIC, int(target.rpartition(":")[2])))
    peer.sendall(b"\5\0\0\3\4name\0\0" if is_socks else b"HTTP/1.1 200 OK\r\n\r\n")
    upward = threading.Thread(target=copy, args=(peer, onward), daemon=True)
    upward.start()
    copy(onward, peer)
    upward.join()


def serve_names(listener):
    while True:
        packet, sender = listener.recvfrom(512)
        labels, rest = [], packet[12:]
        while rest[0]:
            labels, rest = labels + [rest[1:][: rest[0]].decode().lower()], rest[1:][rest[0] :]
        name, (kind,) = ".".join(labels), struct.unpack(">H", rest[1:3])
        note("lookup", name=name)
        exists = name.endswith(("example.com", "example.org")) and not name.startswith("missing.")
        family = socket.AF_INET if kind == 1 else socket.AF_INET6
        found = [
            socket.inet_pton(family, address)
            for address in NAMES.get(name, [PUBLIC] * exists)
            if (":" in address) == (family == socket.AF_INET6)
        ]
        header = packet[:2] + struct.pack(">5H", 0x8180 if exists else 0x8183, 1, len(found), 0, 0)
        question = packet[12:][: len(packet) - 12 - len(rest) + 5]
        records = b"".join(struct.pack(">3HIH", 0xC00C, kind, 1, 60, len(data)) + data for data in found)
        if name.startswith("slow."):
            threading.Timer(1, listener.sendto, [header + question + records, sender]).start()
        elif not name.startswith("silent."):
            listener.sendto(header + question + records, sender)


def main():
    site = functools.partial(Site, directory=f"{FOLDER}/site")
    handlers = {80: site, 8080: site, 443: secure_site, 7: echo, 9: digest, 19: source, 25: greet, 3128: proxy}
    for port, handler in handlers.items():
        threading.Thread(target=Server(("::", port), handler).serve_forever, daemon=True).start()
    names = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    names.bind(("0.0.0.0", 53))
    threading.Thread(target=serve_names, args=(names,), daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()


main()
