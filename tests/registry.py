"""Usage: registry.py FOLDER KEYS TOKEN

An HTTPS server that wants the token, as a bearer's or as a Basic password. It serves FOLDER/site, and the git
repositories of FOLDER/git under /git. KEYS has its certificate. It prints its port, and ends with its stdin.
"""
import base64
import functools
import http.server
import os
import ssl
import subprocess
import sys
import threading

FOLDER, KEYS, TOKEN = sys.argv[1:]


class Registry(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def is_authenticated(self):
        scheme, _, proof = self.headers.get("Authorization", "").partition(" ")
        return TOKEN == (base64.b64decode(proof).decode().partition(":")[2] if scheme == "Basic" else proof)

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def run_git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": FOLDER,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "user",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, stdout=subprocess.PIPE).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        self.answer(200, [line.split(": ", 1) for line in head.decode().splitlines()], content)

    def do_GET(self):
        body = self.body()
        if not self.is_authenticated():
            self.answer(401, [("WWW-Authenticate", 'Basic realm="test"')])
        elif self.path.startswith("/git/"):
            self.run_git(body)
        else:
            super().do_GET()

    do_POST = do_GET


def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{KEYS}/ca.pem", f"{KEYS}/key.pem")
    server = http.server.ThreadingHTTPServer(("0.0.0.0", 0), functools.partial(Registry, directory=f"{FOLDER}/site"))
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


main()
