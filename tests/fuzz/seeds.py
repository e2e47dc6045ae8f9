"""Writes each fuzz target's first inputs and its dictionary, from the project's own cases and sources."""

import gzip
import json
import re
import shlex
import shutil
import struct
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROFILES = ["low", "medium", "high", "build", "dev"]
EXAMPLE = re.compile(r"^(?:counter)?example = (?:(python|node):)?(.*)", re.MULTILINE)


def files(*patterns):
    return [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def cases():
    for path in files("tests/cases/*.jsonl"):
        for case in map(json.loads, path.read_text().splitlines()):
            yield case["language"], case["profile"], case["code"]
    for language, code in EXAMPLE.findall((ROOT / "policies/rules.ini").read_text()):
        yield language or "bash", "low", code.strip()


def code_seeds(wanted):
    for language, profile, code in cases():
        if language != wanted:
            continue
        choice = bytes([PROFILES.index(profile)])
        yield choice + code.encode()
        if language == "bash" and re.fullmatch(r"[\w ./=:-]+", code):
            yield choice + "\0".join(shlex.split(code)).encode() + b"\0"


def policy_seeds():
    for path in files("policies/*.ini"):
        yield from (section.encode() for section in re.split(r"(?m)^(?=\[)", path.read_text()))
    yield b"[profile]\nname = auto\n[agent ann]\nprofile = high\ntimeout = 1.5m\nallow-host = *.a.test:80-90\n"
    yield b"[network]\nallow = [2001:db8::1]:*, 192.0.2.0/24\nallow-private = 10.0.0.0/8\n[environment]\nenv = A=b\n"
    yield b"\xef\xbb\xbf[rule my.own]\r\nprogram = git\r\nargs = push -f|--force !-n\r\n[workspace]\r\nmask =\r\n"


def line(value):
    return json.dumps(value).encode() + b"\n"


def request_seeds():
    for choice, (event, tool) in enumerate([("PreToolUse", "Bash")] * 2 + [("BeforeTool", "run_shell_command")]):
        arguments = {"command": "ls", "dir_path": "../a", "timeout": 1.5}
        yield bytes([choice]) + line({"hook_event_name": event, "tool_name": tool, "cwd": "/", "tool_input": arguments})
    requests = [
        {"id": 1, "code": "ls", "language": "sh", "stdin": "a\0", "meta": {"a": [1e300, None, "\u2028\x7f"]}},
        {"id": "a", "argv": ["ls", "-l"], "timeout": 1.5, "memory": "64m", "cpu": 1, "network": "none"},
        {"code": "```python\r\nprint(1)\r\n```\r\n", "profile": "high", "agent_id": "ann", "justification": "why"},
        {"code": "#!/usr/bin/env -S A=b node\n1", "timeout": None},
        {"code": '[{"code": "ls"}]'},
        {"code": "ls", "cwd": "../a", "env": {"A": "b", "_1": ""}, "stdin_base64": "AP8=", "stdin_open": True},
        {"argv": ["sh"], "stream": True, "tty": True, "background": False},
        {"id": "2", "op": "input", "target": 1, "data": "yes\n", "eof": False},
        {"op": "signal", "target": "j1", "signal": "SIGINT"},
        {"op": "resize", "target": "1", "rows": 40, "columns": 120},
        {"op": "write_file", "path": "-a/b", "data_base64": "AP8=", "cwd": "/tmp", "timeout": 1},
        {"op": "read_file", "path": "a", "meta": 1},
        {"op": "list_files"},
        {"op": "publish", "port": 3000, "host_port": 65535},
    ]
    for choice in b"\3\4\5":
        yield from (bytes([choice]) + line(request) for request in requests)
        yield bytes([choice]) + b"\xef\xbb\xbf" + b" \r\n".join(map(line, requests))
    for record in re.findall(r"'(\{\"type\".*\})'", (ROOT / "tests/cases/ledger-1.sql").read_text()):
        yield b"\6" + record.replace("''", "'").encode()
    lists = {key: [{"rule": "a", "port": 80}] for key in ["findings", "violations", "files", "network"]}
    yield b"\6" + line({"type": "result", "time": "now", "trust": 0.5, "reason": {"kind": "a"}, **lists}).strip()


def mcp_seeds():
    def message(method, number=None, **params):
        return {"jsonrpc": "2.0", "method": method, "params": params, **({"id": number} if number else {})}

    def call(number, name, arguments, meta, **more):
        return line(message("tools/call", number, name=name, arguments=arguments, _meta=meta, **more))

    capabilities = {"elicitation": {}}
    opening = b"\3" + line(message("initialize", 1, protocolVersion="2025-06-18", capabilities=capabilities))
    prefix = "io.modelcontextprotocol/"
    modern = {prefix + "protocolVersion": "2026-07-28", prefix + "clientCapabilities": capabilities}
    samples = {"string": "mcp-own", "number": 1.5, "integer": 2, "boolean": True, "array": []}
    task = {"task_description": "a", "files": [{"path": "a", "content": "YQ=="}], "wait": 0}
    for start, meta in [(opening, {"progressToken": 7}), (b"\3", modern)]:
        yield start + line([message(name, name, _meta=meta) for name in ["ping", "tools/list", "server/discover"]])
        for tool in json.loads((ROOT / "src/mcp/tools.json").read_text()):
            arguments = {key: samples[value["type"]] for key, value in tool["inputSchema"]["properties"].items()}
            yield start + call(2, tool["name"], arguments, meta) + b"\n.\n"
            session = "mcp-" + "00" * 8
            with_job = call(2, "start_session", {}, meta) + b".\n"
            with_job += call(3, "execute_code", {"code": "a", "session_id": session, "wait": 1}, meta) + b"&\n"
            known = {"session_id": session, "job_id": session + ":j1"}
            arguments = {key: known.get(key, value) for key, value in arguments.items()}
            yield start + with_job + call(4, tool["name"], arguments, meta) + b"&\n"
        for name in ["get_sandbox_status", "download_files", "cleanup_sandbox"]:
            later = call(3, name, {"session_id": "task-" + "00" * 8}, meta)
            yield start + call(2, "execute_task", task, meta) + later + b".\n" + later + b"-\n"
        asking = start + call(2, "execute_code", {"code": "a"}, meta) + b"?\n"
        answer = {"action": "accept", "content": {"approve": True}}
        # Compilers differ in which half of the token they make first.
        for token in ["approval-" + "00" * 8 + "01" * 8, "approval-" + "01" * 8 + "00" * 8]:
            resumed = {"requestState": token, "inputResponses": {"approval": answer}}
            yield asking + line({"jsonrpc": "2.0", "id": token, "result": answer}) + b".\n"
            yield asking + call(3, "execute_code", {"code": "a"}, meta, **resumed) + b".\n"
        yield asking + line(message("notifications/cancelled", requestId=2))


def counted(width, content):
    return len(content).to_bytes(width, "big") + content


def dns_seeds():
    names = ["example.com", "A.b.test", "other.org", "1.0.0.127.in-addr.arpa", ".".join(["a" * 61] * 4) + ".test"]
    questions = [b"".join(counted(1, label.encode()) for label in name.split(".")) + b"\0" for name in names]
    packets = [b"id\1\0\0\1" + bytes(6) + name + kind + b"\0\1" for name in questions for kind in [b"\0\1", b"\0\x1c"]]
    yield from (b"\1" + packet for packet in packets)
    yield from (b"\0" + counted(2, packet) for packet in packets)
    yield b"\0" + b"".join(counted(2, packet) for packet in packets)


def tls_seeds():
    server_name = b"\0\0" + counted(2, counted(2, b"\0" + counted(2, b"Example.com.")))
    for extensions in [b"", counted(2, b"\0\x17\0\0" + server_name), counted(2, server_name * 2)]:
        hello = b"\1" + counted(3, b"\3\3" + bytes(33) + counted(2, b"\x13\1") + b"\1\0" + extensions)
        for size in [3, 1000]:
            pieces = re.findall(b"(?s).{1,%d}" % size, hello)
            yield b"\x80" + b"".join(b"\x16\3\1" + counted(2, piece) for piece in pieces)
    yield b"\x80HTTP/1.1 200 Connection established\r\n\r\nrest"
    yield b"\x80HTTP/1.0 407 No\r\nProxy-Authenticate: Basic\r\n\r\n"


def settings_seeds():
    yield b"\0[url \"https://a:b@example.com/\"]\ninsteadOf = a:\n"
    yield b"\1[global]\nindex-url = https://a:b@example.com/t/c?d\n  more\n"
    yield b"\2@a:registry=\"https://example.com\" ; b\nca[]=c\n[d]\ne\n"
    yield b"\3\"a\" 'b'\nc d\n"
    yield b"\4a.b = [1, {c = '''d'''}] # e\n[[f]]\n[f.g]\nh = \"\\u00e9\"\n"
    yield b"\5---\na:\n- b # c\n- d: [e, {f: 'g'}]\n:h:\n  i: \"j\"\n"
    yield b"\6<?xml?><!-- a --><b c='d'><e>&amp;&#65;<![CDATA[f]]></e><g/></b>"
    yield b"\7-----BEGIN CERTIFICATE-----\nYQ==\n-----END CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n"


def git_seeds():
    yield b'\xef\xbb\xbf[core] x = y \\\r\n[other] ; z\n[remote "a\\"b"]\n\turl = "c#d" \\t\n[a.B]flag'
    for version, flags in [(2, b"\0%c"), (3, b"\x40%c\0\0"), (4, b"\0%c")]:
        for hash_bytes in [20, 32]:
            index = b"DIRC" + version.to_bytes(4, "big") + b"\0\0\0\2"
            for dropped, path in [(0, b"README"), (6, b"src/.env")]:
                entry = b"\1" * (40 + hash_bytes) + flags % len(path)
                entry += (bytes([dropped]) if version == 4 else b"") + path
                index += entry + bytes(1 if version == 4 else 8 - len(entry) % 8)
            yield index


def files_seeds():
    """Zeros are empty strings and lists, so some length of them is a whole call for each job."""
    for job in range(32):
        for length in range(0, 130):
            yield bytes([job]) + bytes(length)
    for path in [b"a/b\0" + bytes(8), b"/top/a\0"]:
        yield b"\0" + (1).to_bytes(8, "little") + path


def layer_seeds():
    """A folder with a file below, and each kind of entry in the layer over it."""
    for kind in range(7):
        for earlier in range(2):
            yield bytes([earlier, 3, 0, 0, 0, 1, 1, 4, 0, 0, 1, 13, 1, 3 * kind + 2, 0, 0, 2, 1, 9])


def image_seeds():
    lower = b"5a\n0a/b text\n2l /a\n0l/c\n1h a/b\n6fifo\n3null\n2up ../..\n0up/d\n"
    upper = b"0a/.wh.b\n5l\n0l/.wh..wh..opq\nxpax 13 path=a/\xc3\xa9\n0a/e\nLlong a/f\n0g\n"
    documents = [
        {"architecture": "", "config": {"Env": ["A=b"], "WorkingDir": "srv"}, "rootfs": {"diff_ids": []}},
        {"config": {"digest": "@"}, "layers": []},
        {"manifests": [{"digest": "@", "platform": {"os": "linux"}}, {"platform": {"architecture": "s390x"}}]},
        {"manifests": [{"digest": "@"}]},
    ]
    tar = tarfile.TarInfo("a").tobuf()
    stored_in_zstd = b"\x28\xb5\x2f\xfd\0\0" + (len(tar) << 3 | 1).to_bytes(3, "little") + tar
    yield from (b"\0" + each for each in (tar, gzip.compress(tar, mtime=0), stored_in_zstd))
    yield from (b"\1" + lower, b"\1" + upper, b"\2" + lower + b"\n" + upper)
    yield b"\3" + "\n".join(map(json.dumps, documents)).encode()


def packed(*fields):
    """As base/codec.h writes them. An int is an enum or an unsigned, and a list has its count in front."""
    forms = {
        bytes: lambda field: field,
        bool: lambda field: bytes([field]),
        int: lambda field: struct.pack("I", field),
        float: lambda field: struct.pack("d", field),
        str: lambda field: field.encode() + b"\0",
        tuple: lambda field: packed(*field),
        list: lambda field: struct.pack("Q", len(field)) + packed(*field),
    }
    return b"".join(forms[type(field)](field) for field in fields)


def messages():
    """For each coder, messages with their numbers of descriptors."""
    size, text, words, some = bytes(8), struct.pack("Q", 2) + b"a\0\0", ["a", ""], (True, "/a")
    limits = (size, size, 1, 2, 3, size)
    plan = (1, [(2, "/a", some, text, 0o644, bytes(6))], some, False, some, size, 1, bytes(5), 1, 64, 1.5)
    gate = (limits, bytes(24), words, words, bytes(3), 9, 1.0, 0.0, b"\1" * 6)
    relay = (limits, 2, words, words, words, b"\1" * 3)
    rule = ("id", 1, 0.5, True, (words,) * 12, 0, 1, 0, 0, 0, True)
    question = (1, 1, "/w", "/h", words, words, [("a", "/b")], 0, text, words, True, "/w", True, some, False, False)
    sample = (0.5, size, size, 3, True, size)
    reports = [(1, "a", "b", some, False, False, True), (6, "a")]
    reports += [([("a", 80, some, False, True, size, size, size)], size, [("GET", "a", "/", 200, some)], size), ()]
    reports += [(words, words, "/", some, False), ("a/b", 0o644, bytes(24), True), ("a/.b", size), (), (), ("", size)]
    reports += [(), ("/a", False), sample, (words, ["a/b"]), sample, sample]
    orders = [(1, (0, True, 1, 1, True)), (0, (1, 1000)), (1, (2, True, plan)), (1, (3, True)), (0, 5), (0, 6)]
    yield orders + [(3, (4, words, words, b"\1" * 3, 1.0))]
    yield [(7, (0, 9, b"\1" * 7, False, 0.0, size, size, "", 0)), (0, (1, 0, True, 1.5, size, size, "long" * 300, 2))]
    no = (False, False, 0.0)
    yield [(6, (0, gate, no)), (3, (1, relay, no)), (0, (2, True, True, 0.0)), (0, (4, False, False, 1.5))]
    yield [(0, (kind, True, report)) for kind, report in enumerate(reports)]
    yield [(1, (1, True, bytes(16), 80, 0)), (0, (0, False, bytes(16), 65535, 4095))]
    yield [(0, (False, True, [rule])), (0, (False, False, question)), (0, (True, text, text))]
    yield [(0, (0, False, 0, 2, (0, 1, 1, "rm", "a") * 2))]
    yield [(1, (words, words, True, True, bytes(5), 1, 1, True, some, False, some))]
    yield [(8, (struct.pack("Q", job), fill * 200)) for job in range(32) for fill in [b"\0", b"\1\0"]]
    yield [(1, True), (0, False)]
    yield [(0, (True, False, some, 1, [(0, 4), (9, 2)])), (0, (True, some, False, 3, []))]
    yield [(0, ([("/a", 2)], True, bytes(4)))]


def messages_seeds():
    for choice, samples in enumerate(messages()):
        for count, fields in samples:
            body = packed(fields)
            yield bytes([choice, count, 0]) + body
            yield bytes([choice, count, 1, 4, 0]) + struct.pack("Q", len(body)) + body
            yield bytes([choice, 8, 1, 4, 1]) + struct.pack("Q", len(body)) + body
    for packets in [b"\0\3\1\0\2\0", b"\0\1\1\0\0\3", b"\0\4", b"\1\1", b"\2\1", b"\2\0\0\3"]:
        yield bytes([choice + 1, 0, 0]) + packets


def gate_calls():
    """Groups of calls, on the files and the servers that fuzz_gate.c makes up."""
    here = -100
    paths = "a d d/objects d/objects/a .env .git/hooks/a up/other loop pipe /host/a /host/pinned /usr/pipe /tmp/a "
    paths += "/etc/hosts /etc/other /scratch/layer/b /dev/shm/a /dev/pts/0 /dev/fd/2/a /proc /proc/self/status"
    for path in paths.split():
        yield [("openat", here, path, *how) for how in [(0, 0), (2, 0), (0o1101, 0o644), (0o101, 0o4755)]]
        yield [("fchmodat", here, path, mode) for mode in [0o600, 0o2755]] + [("452", 2, path, 0o600, 0x100)]
        yield [("truncate", path, 1), ("fchownat", here, path, -1, 1), ("utimensat", here, path, bytes(32))]
        yield [("mkdirat", here, path), ("unlinkat", here, path), ("linkat", here, path, here, path + "2")]
        yield [("renameat2", here, path, here, "d", 2), ("execve", path, ["a", "/tmp/b"]), ("execve", path, 1)]
    addresses = [b"\1\0" + name for name in [b"/tmp/a", b"/host/new", b"/scratch/tmp/a", b"\0own", b"\0hosts"]]
    for host, port in [("7f000001", 8080), ("7f000001", 80), ("7f000035", 53), ("c0000201", 80), ("c0000202", 0)]:
        addresses.append(b"\2\0" + port.to_bytes(2, "big") + bytes.fromhex(host) + bytes(8))
        addresses.append(b"\x0a\0" + port.to_bytes(2, "big") + bytes(14) + bytes.fromhex("ffff" + host) + bytes(4))
    yield from ([(name, 0, address, len(address)) for name in ["bind", "connect"]] for address in addresses)
    yield [("connect", 0, address, len(address)) for address in addresses]
    yield [("socket", 2, 1), ("socket", 10, 1), ("setsockopt", 0, 1, 15), ("memfd_create", "a", 1), ("shmget",)]
    yield [("fallocate", 1, 0, 0, 9999), ("fchmod", 1, 0o600), ("utime", "/host/a", bytes(16)), ("execveat", 1, "", [])]
    yield [("kill", 3), ("kill", -3), ("fcntl", 0, 8, 3), ("setpriority", 0, 2), ("ioprio_set", 1), ("prlimit64", 1)]
    yield [("mount",), ("unshare",), ("9999",), ("0x40000001",), ("-1",)]


def gate_seeds():
    def argument(value):
        if isinstance(value, int):
            return b"\0" + struct.pack("h", value)
        if isinstance(value, list):
            return b"\4" + "\0".join(value).encode() + b"|"
        return b"\2" + (value if isinstance(value, bytes) else value.encode()) + b"|"

    def call(name, *arguments):
        return name.encode() + b"|\0" + b"".join(map(argument, (arguments + (0,) * 6)[:6]))

    for group in gate_calls():
        for settings in [b"\6\2", b"\7\2", b"\xe2\xfd", b"\xe1\0"]:
            yield settings + b"".join(call(*each) for each in group)


def dictionary(patterns, is_json):
    """The words of the string literals that the code under test compares its input with."""
    words = set()
    for path in files(*patterns):
        source = re.sub(r"#include.*", "", path.read_text())
        for literal in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source):
            words.update(word for word in literal.split() if re.fullmatch(r"[!#-\[\]-~]{2,40}", word))
    if is_json:
        keys = [word for word in words if re.fullmatch("[a-zA-Z_]+", word)]
        words.update(f'"{key}":{value},' for key in keys for value in ['"a"', "-1e308", "null", "[{}]"])
        words.update([r"\u0000", r"\u2028", r"\r\n", r"\ufeff", "9223372036854775807"])
    return "".join(json.dumps(word) + "\n" for word in sorted(words))


def http_seeds():
    def script(*parts):
        """Each part has its side, the client's first, and its length."""
        return b"".join(bytes([side, len(part)]) + part for side, part in parts)

    def request(line, *more):
        return 0, b"\r\n".join([line + b" HTTP/1.1", b"Host: a.example.com", *more, b"", b""])

    ok, key = b"HTTP/1.1 200 OK\r\n", b"Authorization: Bearer jailexecSTANDIN0"
    upgrade = b"Connection: Upgrade", b"Upgrade: websocket"
    switch = 1, b"HTTP/1.1 101 Switching\r\n" + b"\r\n".join([*upgrade, b"", b""])
    chunks = ok + b"Transfer-Encoding: chunked\r\n\r\n8\r\nreal/sec\r\n", b"8\r\nret+1234\r\n0\r\n\r\n"
    return [
        script(request(b"GET /open/a?b", key), (1, ok + b"Content-Length: 16\r\n\r\nreal/secret+1234")) * 2,
        script(request(b"POST /open/%41", b"Transfer-Encoding: chunked"), (0, b"1\r\na\r\n0\r\n\r\n"), (1, chunks[0]))
        + script((1, chunks[1])),
        script(request(b"POST /open/a", b"Content-Length: 2", b"Expect: 100-continue"), (1, b"HTTP/1.1 100 C\r\n\r\n"))
        + script((0, b"ab"), (1, ok + b"\r\nto the end"), (1, b"")),
        script(request(b"GET /open/a", b"Authorization: Basic dTpqYWlsZXhlY1NUQU5ESU4w"), (1, ok + b"X: a\r\n\r\n")),
        script(request(b"GET /open/a", *upgrade), switch, (1, b"\1\10real/sec\211\0\200\10ret+1234"), (0, b"any")),
        script(request(b"DELETE /open/../closed")),
        script(request("POST /open/é?é".encode(), b"Origin: jailexecSTANDIN0", b"Content-Length: 9"))
        + script((0, b"a / HTTP/")),
        script((0, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")),
    ]


def session_seeds():
    def fields(*pairs):
        return b"".join(name + b"\0" + value + b"\0" for name, value in pairs)

    variables = b'declare -x A="a\\"\nb"\ndeclare -a list=([0]=$\'\\\'\')\ndeclare -- C\n'
    shell = (b"options", b"extglob:cmdhist"), (b"variables", variables), (b"stack", b"/a\n/b\n"), (b"folder", b"/w\n")
    reply = (b"value", b"1"), (b"image-type", b"image/png"), (b"image", b"AA=="), (b"folder", b"/w"), (b"status", b"1")
    return [b"\0" + fields(*shell), b"\1\11" + fields(*reply)]


def output_seeds():
    outputs = [
        "cat: /srv/a b: No such file or directory",
        "touch: cannot touch \u2018../a\u2019: Read-only file system",
        "job: line 3: /srv/a: Permission denied",
        "    open(path, 'w')\nFileNotFoundError: [Errno 2] No such file or directory: '/srv/a'",
        "Error: ENOENT, open 'file:///srv/a'\n    at writeFileSync (node:fs:1:2)",
    ]
    code = b"echo >/srv/a; open('../a', 'w')"
    return [bytes([share]) + output.encode() + b"\n" + code for output in outputs for share in (0, 170, 255)]


TARGETS = {
    "bash": (code_seeds("bash"), ["src/check/bash/*.c", "src/check/command/*.c"]),
    "python": (code_seeds("python"), ["src/check/script/[!n]*.c", "src/check/mend.c"]),
    "node": (code_seeds("node"), ["src/check/script/[!p]*.c", "src/check/mend.c"]),
    "output": (output_seeds(), ["src/check/complaints.c"]),
    "policy": (policy_seeds(), ["src/policy/*.c", "src/base/units.c"]),
    "request": (request_seeds(), ["src/audit/record/request.c", "src/audit/record/summary.c", "src/session/source.c"]),
    "mcp": (mcp_seeds(), ["src/mcp/protocol.c", "src/mcp/approval.c", "src/mcp/tools.json"]),
    "dns": (dns_seeds(), ["src/relay/stub.c"]),
    "tls": (tls_seeds(), ["src/relay/proxy.c"]),
    "git": (git_seeds(), ["src/store/git/*.c"]),
    "settings": (settings_seeds(), ["src/settings/formats/*.c", "src/settings/credentials.c"]),
    "files": (files_seeds(), ["src/store/files.c"]),
    "http": (http_seeds(), ["src/relay/http/rules.c", "src/relay/http/exchange.c"]),
    "session": (session_seeds(), ["src/session/live/shell.c", "src/session/live/cell.c"]),
    "messages": (messages_seeds(), ["src/model/protocol.c"]),
    "gate": (gate_seeds(), ["src/jail/syscalls.c", "src/gate/*.c", "src/fallback/open.c", "tests/fuzz/fuzz_gate.c"]),
    "layer": (layer_seeds(), ["src/store/changes.c"]),
    "image": (image_seeds(), ["src/store/image/tar.c", "src/store/image/manifest.c"]),
}


def main(folder):
    for target, (seeds, sources) in TARGETS.items():
        shutil.rmtree(folder / target, ignore_errors=True)
        (folder / target).mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (folder / target / str(number)).write_bytes(seed)
        (folder / f"{target}.dict").write_text(dictionary(sources, target in ("request", "mcp")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
