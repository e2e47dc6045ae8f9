"""What it costs when the relay ends TLS, fills in a credential and searches the answers for it."""
import base64
import contextlib
import os
import random
import socket
import ssl
import subprocess
import sys
import threading
from collections.abc import Iterator

from timing import medians, milliseconds, seconds_of

CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=bench -keyout ../tls.key "
    "-out ../tls.pem -addext subjectAltName=IP:127.0.0.1"
).split()
# As long as GitHub's tokens. A longer value is found faster.
VALUE = "ghp_R8kq2VnX5tLw9ZcB3mYd7HsJ1fGp6AeU0oNi"
MEBIBYTE = 2**20
# For each line that it is given, it prints the median time of 200 requests.
CLIENT = """
import http.client, os, statistics, sys, time
connection = http.client.HTTPSConnection(sys.argv[1])
def request():
    start = time.perf_counter()
    connection.request("GET", "/1000", headers={"Authorization": "Bearer " + os.environ["KEY"]})
    assert len(connection.getresponse().read()) == 1000
    return time.perf_counter() - start
for _ in sys.stdin:
    print(statistics.median(request() for _ in range(200)), flush=True)
"""


def answer(peer: ssl.SSLSocket, block: bytes) -> None:
    """The path is the number of bytes to send. Only a request that has the real value gets them."""
    with peer, contextlib.suppress(OSError):
        while VALUE.encode() in (request := peer.recv(4096)):
            blocks, rest = divmod(size := int(request.split()[1][1:]), len(block))
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (size, block[:rest]))
            for _ in range(blocks):
                peer.sendall(block)


@contextlib.contextmanager
def tls_server(block: bytes) -> Iterator[str]:
    """Gives its host and port. Meanwhile, the environment has the credential and trusts the server."""
    subprocess.run(CERTIFICATE, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("../tls.pem", "../tls.key")

    def serve() -> None:
        while True:
            peer = server.accept()[0]
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=answer, args=[tls.wrap_socket(peer, server_side=True), block], daemon=True).start()

    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, daemon=True).start()
    variables = {"KEY": VALUE} | dict.fromkeys(["SSL_CERT_FILE", "CURL_CA_BUNDLE"], os.path.abspath("../tls.pem"))
    os.environ.update(variables)
    yield f"127.0.0.1:{server.getsockname()[1]}"
    for name in variables:
        del os.environ[name]


def with_credential(binary: str, host: str) -> list[str]:
    return [binary, "--raw", "--profile", "build", "--credential", f"KEY={host}", "--"]


def credential_request(binary: str) -> None:
    def start(*prefix: str) -> "subprocess.Popen[bytes]":
        argv = [*prefix, sys.executable, "client.py", host]
        return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def turn(client: "subprocess.Popen[bytes]") -> float:
        assert client.stdin and client.stdout
        client.stdin.write(b"\n")
        return float(client.stdout.readline())

    with open("client.py", "w") as file:
        file.write(CLIENT)
    with tls_server(b"x" * MEBIBYTE) as host, start(*with_credential(binary, host)) as inside, start() as outside:
        jailed, direct = medians(15, lambda: turn(inside), lambda: turn(outside))
    print(
        f"a request with a credential, on an open connection: {(jailed - direct) * 1000:+.2f} ms "
        f"({milliseconds(jailed)}; direct {milliseconds(direct)})"
    )


def credential_download(binary: str) -> None:
    noise = random.Random(0).randbytes(MEBIBYTE)
    # Text of the value's own alphabet is the slowest to search.
    for name, block in ("random bytes", noise), ("base64", base64.b64encode(noise)[:MEBIBYTE]):
        with tls_server(block) as host:
            fetch = 'exec curl --silent --fail --header "Authorization: Bearer $KEY" --output /dev/null "$0"'
            curl = ["sh", "-c", fetch, f"https://{host}/{1024 * MEBIBYTE}"]
            jailed, direct = medians(
                5, lambda: seconds_of([*with_credential(binary, host), *curl]), lambda: seconds_of(curl)
            )
        print(
            f"1 GiB of {name} with a credential: {direct / jailed:.2f} x the rate of direct TLS "
            f"({1024 / jailed:.0f} and {1024 / direct:.0f} MiB/s)"
        )
