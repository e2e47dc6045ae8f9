"""What the relay costs."""
import os
import socket
import threading

from timing import medians, seconds_of


def unused_network(binary: str) -> None:
    public, loopback = medians(
        1000,
        lambda: seconds_of([binary, "--network", "public", "-c", "true"]),
        lambda: seconds_of([binary, "--network", "loopback", "-c", "true"]),
    )
    print(f"a network that is not used: {public / loopback:.3f} x loopback ({(public - loopback) * 1000:+.2f} ms)")


def download(binary: str) -> None:
    with open("download", "wb") as file:
        file.truncate(2**31)

    def serve(server: socket.socket) -> None:
        while True:
            with server.accept()[0] as peer, open("download", "rb") as content:
                peer.recv(4096)
                peer.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % 2**31)
                peer.sendfile(content)

    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, args=[server], daemon=True).start()
    host = f"127.0.0.1:{server.getsockname()[1]}"
    curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--output", os.devnull, host]
    jailed, direct = medians(
        7,
        lambda: seconds_of([binary, "--profile", "build", "--allow-host", host, "--", *curl]),
        lambda: seconds_of(curl),
    )
    print(f"a download of 2 GiB: {direct / jailed:.2f} x the direct rate ({2 / jailed:.1f} GiB/s)")
    os.remove("download")
