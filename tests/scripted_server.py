"""An HTTP server on loopback, with and without TLS on one port, that can give answers which no library would."""
import base64
import contextlib
import fcntl
import gzip
import hashlib
import os
import re
import socketserver
import socket
import ssl
import struct
import subprocess
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, unquote_to_bytes

CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -keyout key.pem "
    "-out ca.pem -addext subjectAltName=IP:127.0.0.1"
)


class Handler(BaseHTTPRequestHandler):
    """The path's last segment names the answer. `self.key` is the credential as it has arrived."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def serve(self):
        self.key = self.headers.get("Authorization", "").encode()
        self.server.seen.append((self.command, self.path, self.headers))
        name = self.path.partition("?")[0].rpartition("/")[2]
        getattr(self, f"answer_{name}", self.answer_plain)()

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def head(self, *headers, status="200 OK"):
        self.wfile.write("\r\n".join([f"HTTP/1.1 {status}", *headers, "", ""]).encode())

    def whole(self, body, *headers):
        self.head(f"Content-Length: {len(body)}", *headers)
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def body(self):
        if "Content-Length" in self.headers:
            left = int(self.headers["Content-Length"])
            while left and (part := self.rfile.read(min(left, 1 << 20))):
                left -= len(part)
                yield part
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            yield self.rfile.read(size + 2)[:-2]
            if not size:
                return

    def answer_plain(self):
        """It leaves a body unread, as many servers do."""
        self.whole(b"plain\n")

    def answer_digest(self):
        digest = hashlib.sha256()
        for part in self.body():
            digest.update(part)
        self.whole(digest.hexdigest().encode())

    def answer_large(self):
        count = int(self.path.partition("?")[2])
        block = bytes(range(256)) * 4096
        self.head(f"Content-Length: {count << 20}")
        for _ in range(count):
            self.wfile.write(block)

    def answer_echo(self):
        self.head(f"Content-Length: {len(self.key)}", f"X-Echo: {self.key.decode()}", status=f"200 {self.key.decode()}")
        self.wfile.write(self.key)

    def answer_bytewise(self):
        self.head("Transfer-Encoding: chunked")
        for byte in self.key:
            self.chunk(bytes([byte]))
            time.sleep(0.001)
        self.wfile.write(b"0\r\nX-Trailer: " + self.key + b"\r\n\r\n")

    def answer_closing(self):
        self.head("Connection: close")
        self.wfile.write(self.key)
        self.close_connection = True

    def answer_cut(self):
        self.head("Content-Length: 1000")
        self.wfile.write(self.key[:-1])
        self.close_connection = True

    def answer_encoded(self):
        forms = [base64.b64encode(b"x" * shift + self.key) for shift in range(3)]
        self.whole(b"\n".join([*forms, quote(self.key, safe="").encode(), self.key.replace(b"/", b"\\/")]))

    def answer_parts(self):
        """Byte by byte, so that a short part is whole before the value is."""
        self.key = b",".join([self.key, *re.split(b"[ :]", self.key), self.key.lower(), self.key.upper()])
        self.answer_bytewise()

    def answer_raw(self):
        self.wfile.write(unquote_to_bytes(self.path.partition("?")[2]).replace(b"KEY", self.key))
        self.close_connection = True

    def answer_reset(self):
        """Only the connection's end would end this answer."""
        self.head("Connection: close")
        self.wfile.write(b"line\n" * 40000)
        while fcntl.ioctl(self.connection, termios.TIOCOUTQ, bytes(4)) != bytes(4):
            time.sleep(0.01)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(self.connection.detach())
        self.close_connection = True

    def answer_early(self):
        """It never reads the upload, and hangs up once its own answer has filled every buffer."""
        self.head("Connection: close")
        self.connection.settimeout(0.5)
        while True:
            self.wfile.write(bytes(1 << 16))

    def answer_late(self):
        time.sleep(0.3)
        self.whole(b"")

    def answer_pausing(self):
        self.head("Transfer-Encoding: chunked")
        self.chunk(b'{"first":1}')
        self.server.has_go.wait(60)
        self.chunk(b"")

    def answer_gzip(self):
        self.whole(gzip.compress(self.key), "Content-Encoding: gzip")

    def answer_redirect(self):
        self.head("Content-Length: 0", f"Location: {self.path.partition('?')[2]}", status="307 Elsewhere")

    def answer_events(self):
        """The second event waits until the first has had its effect."""
        self.head("Content-Type: text/event-stream", "Transfer-Encoding: chunked")
        self.chunk(b"data: first\n\n")
        self.server.has_go.wait(60)
        self.chunk(b"data: second\n\n")
        self.chunk(b"")

    def answer_go(self):
        self.server.has_go.set()
        self.whole(b"")

    def answer_socket(self):
        """It sends the key whole, and then in two fragments around a ping. Then it echoes what it gets."""
        self.head("Connection: Upgrade", "Upgrade: websocket", status="101 Switching Protocols")
        first, second = self.key[:15], self.key[15:]
        for start, payload in (0x81, self.key), (0x01, first), (0x89, b"ping"), (0x80, second):
            self.wfile.write(bytes([start, len(payload)]) + payload)
        self.wfile.write(b"\x81\x05" + self.rfile.read(5))
        self.close_connection = True


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "ca.pem", folder / "key.pem")
        self.authority = folder / "ca.pem"
        self.place = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"https://{self.place}"
        self.seen = []
        self.has_go = threading.Event()

    def finish_request(self, request, address):
        with contextlib.suppress(OSError):
            is_tls = request.recv(1, socket.MSG_PEEK) == b"\x16"
            with self.tls.wrap_socket(request, server_side=True) if is_tls else request as connection:
                super().finish_request(connection, address)


def make_certificate(folder):
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    folder.chmod(0o755)


@contextlib.contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.has_go.set()
        server.shutdown()
