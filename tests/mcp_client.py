"""A bare MCP client, which can also send what the official ones never would."""
import base64
import json
import threading

from harness import PATIENCE, node_script, unique_seconds

MODERN = "2026-07-28"
PREFIX = "io.modelcontextprotocol/"


class Client:
    def __init__(self, caller, *options, version="2025-11-25", capabilities=None, **more):
        self.process = caller.start("mcp", *options, **more)
        self.count = 0
        self.others = []
        self.meta = {}
        if version == MODERN:
            self.meta = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": capabilities or {}}
        elif version:
            self.hello = self.request("initialize", protocolVersion=version, capabilities=capabilities or {})["result"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stderr = self.process.communicate(timeout=PATIENCE)[1].decode()
        assert "Sanitizer" not in self.stderr and "runtime error" not in self.stderr, self.stderr

    def write(self, message):
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        self.count += 1
        params["_meta"] = self.meta | params.get("_meta", {})
        self.write({"jsonrpc": "2.0", "id": self.count, "method": method, "params": params})
        return self.count

    def read(self):
        """A server that stays silent is killed, so that the test fails instead of hanging."""
        watchdog = threading.Timer(PATIENCE, self.process.kill)
        watchdog.start()
        line = self.process.stdout.readline()
        watchdog.cancel()
        return json.loads(line)

    def until(self, is_wanted):
        while not any(map(is_wanted, self.others)):
            self.others.append(self.read())
        return self.others.pop([*map(is_wanted, self.others)].index(True))

    def response(self, number):
        return self.until(lambda message: message.get("id") == number)

    def request(self, method, **params):
        return self.response(self.send(method, **params))

    def begin(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def end(self, number):
        """The structured content, with the text and isError beside it."""
        result = self.response(number)["result"]
        pictures = [block for block in result["content"] if block["type"] == "image"]
        return result.get("structuredContent", {}) | {
            "text": result["content"][0]["text"],
            "isError": result["isError"],
        } | ({"pictures": pictures} if pictures else {})

    def call(self, tool, **arguments):
        return self.end(self.begin(tool, **arguments))

    def run(self, command, **more):
        return self.call("execute_os_command", command=command, **more)

    def cancel(self, number):
        self.write({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}})

    def download(self, session, **more):
        answer = self.call("download_files", session_id=session, **more)
        return {file["path"]: base64.b64decode(file["content"]) for file in answer["files"]}


def official_client(caller, era, scenario, *options):
    """What tests/node/mcp-client.js has seen."""
    server = [caller.binary, "mcp", *options]
    if caller.user:
        server = ["setpriv", f"--reuid={caller.user}", f"--regid={caller.user}", "--clear-groups", *server]
    done = caller.bare(*node_script("mcp-client.js"), era, scenario, unique_seconds(), *server, user=None, group=None)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def uploads(files):
    return [{"path": path, "content": base64.b64encode(content).decode()} for path, content in files.items()]
