"""The relay's HTTP: what gets a credential, what comes back, and which requests pass."""
import base64
import hashlib
import re
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest

from conftest import remove
from harness import eventually
from roles import status_of
from scripted_server import make_certificate, serving
from sessions import Session, descendants

VALUE = "sk-canary/0123456789+abcdefghijklmnopqrstuv"
# It prints in hexadecimal, so that jailexec's blanking of the output cannot hide what the payload has got.
CURL = 'fetch() { curl -sS -H "Authorization: Bearer $KEY" "$@" | od -An -v -tx1; }; echo "$KEY" | od -An -v -tx1; '
RAW = r"""
import os, socket, ssl, sys
host, port = sys.argv[1].split(":")
for request in sys.argv[2:]:
    with ssl.create_default_context().wrap_socket(socket.create_connection((host, port)), server_hostname=host) as peer:
        request = request.replace("|", "\r\n").replace("HERE", sys.argv[1])
        peer.sendall(request.replace("KEY", os.getenv("KEY", "")).encode())
        print(peer.makefile("rb").read().hex())
"""


@pytest.fixture(scope="module")
def certificate():
    folder = Path(tempfile.mkdtemp(prefix="jailexec-certificate-"))
    make_certificate(folder)
    yield folder
    remove(folder)


@pytest.fixture
def server(certificate):
    with serving(certificate) as made:
        yield made


def run(caller, server, *arguments, **more):
    environment = {"KEY": VALUE, "SSL_CERT_FILE": str(server.authority)} | more.pop("env", {})
    return caller("--profile", "build", "--audit-only", *arguments, env=environment, **more)


def with_key(caller, server, code, *options, **more):
    """The run, the stand-in, and the bytes that the code has printed."""
    done = run(caller, server, "--credential", f"KEY={server.place}", *options, "-c", CURL + code, **more)
    stand_in, _, printed = bytes.fromhex(done.result["stdout"]).partition(b"\n")
    assert len(stand_in) == len(VALUE) and b"canary" not in stand_in + printed + done.raw_stdout
    return done, stand_in, printed


def printed_by(caller, server, code, value, *options, **variables):
    """The stand-in and the printed bytes, for a value of the test's own."""
    options = *options, "--credential", f"KEY={server.place}"
    done = run(caller, server, *options, "-c", CURL + code, env={"KEY": value} | variables)
    return bytes.fromhex(done.result["stdout"]).split(b"\n", 1)


def python(caller, server, code):
    """Runs code in which `peer` is a connection to the server."""
    start = f"""import socket, ssl, struct, time
peer = socket.create_connection({server.server_address}, timeout=10)
peer = ssl.create_default_context().wrap_socket(peer, server_hostname="127.0.0.1")
def head(line, *more):
    return "\\r\\n".join([line + " HTTP/1.1", "Host: {server.place}", *more, "", ""]).encode()
"""
    caller.write("client.py", start + code)
    return run(caller, server, "--credential", f"KEY={server.place}", "--", "python3", "client.py")


def relay_peak(session):
    """In KiB."""
    states = [status_of(Path(f"/proc/{process}")) for process in descendants(session.server)]
    (relay,) = [state for state in states if state["Name"] == ["jailexec-relay"]]
    return int(relay["VmHWM"][0])


def raw(caller, server, requests, *options):
    """The run, and the whole answer to each request, in which | ends a line."""
    caller.write("raw.py", RAW)
    done = run(caller, server, *options, "--", "python3", "raw.py", server.place, *requests)
    return done, [bytes.fromhex(line) for line in done.out.splitlines()]


def keys_seen(server):
    return [headers["Authorization"] for _, _, headers in server.seen]


def test_the_server_gets_the_value_and_the_payload_the_stand_in(both_modes, server):
    done, stand_in, printed = with_key(both_modes, server, f"fetch -i '{server.url}/a/echo?q=1' {server.url}/echo")
    assert keys_seen(server) == [f"Bearer {VALUE}"] * 2 and printed.count(stand_in) == 6
    listed = {"method": "GET", "host": "127.0.0.1", "status": 200, "credential": "KEY"}
    assert done.result["http"] == [listed | {"path": "/a/echo"}, listed | {"path": "/echo"}]
    assert len(done.result["network"]) == 1 and not done.result["violations"]


def test_it_is_put_into_a_basic_login_and_taken_out_again(jx, server):
    _, stand_in, printed = with_key(jx, server, f'curl -sS -u "me:$KEY" {server.url}/echo | od -An -v -tx1')
    assert keys_seen(server) == ["Basic " + base64.b64encode(f"me:{VALUE}".encode()).decode()]
    assert printed == b"Basic " + base64.b64encode(b"me:" + stand_in)


def test_it_is_put_into_headers_only(jx, server):
    _, stand_in, printed = with_key(jx, server, f'fetch -d "$KEY" "{server.url}/$KEY/digest?$KEY"')
    assert server.seen[0][1] == f"/{stand_in.decode()}/digest?{stand_in.decode()}"
    assert printed.decode() == hashlib.sha256(stand_in).hexdigest()


@pytest.mark.parametrize("answer", ["bytewise", "closing"])
def test_an_echo_is_scrubbed_however_it_is_cut(jx, server, answer):
    _, stand_in, printed = with_key(jx, server, f"fetch {server.url}/{answer}")
    assert printed == b"Bearer " + stand_in


def test_an_answer_that_is_cut_short_gives_no_start_of_the_value(jx, server):
    done, _, printed = with_key(jx, server, f"fetch {server.url}/cut")
    assert printed in (b"", b"Bearer ") and "within an answer" in done.result["network"][0]["error"]


def test_the_usual_encodings_of_an_echo_are_scrubbed(jx, server):
    _, stand_in, printed = with_key(jx, server, f"fetch {server.url}/encoded")
    lines = printed.split(b"\n")
    assert all(stand_in[1:-1] in base64.b64decode(line) for line in lines[:3])
    assert all(stand_in in line for line in lines[3:])


@pytest.mark.parametrize("value", ["canaryUser:canaryPassword", "Token canary-0123", "canaryUser:Zq~", VALUE])
def test_an_echo_in_parts_or_in_another_case_is_scrubbed(jx, server, value):
    _, printed = printed_by(jx, server, f"fetch {server.url}/parts", value)
    whole, *_, lower, upper = printed.split(b",")
    assert b"canary" not in printed.lower() and keys_seen(server) == [f"Bearer {value}"]
    assert whole[7:].isalnum() and whole[7:] == lower[7:] == upper[7:]


def test_a_value_that_holds_another_is_scrubbed_whole(jx, server):
    other = "--credential", f"OTHER={server.place}"
    stand_in, printed = printed_by(jx, server, f"fetch {server.url}/bytewise", VALUE, *other, OTHER=VALUE[:12])
    assert printed == b"Bearer " + stand_in


def test_headers_that_servers_repeat_keep_the_stand_in(jx, server):
    names = "Origin", "Access-Control-Request-Headers", "access-control-request-method"
    options = " ".join(f'-H "{name}: $KEY"' for name in names)
    done, stand_in, _ = with_key(jx, server, f"fetch {options} {server.url}/plain")
    assert [server.seen[0][2][name] for name in names] == [stand_in.decode()] * 3
    assert keys_seen(server) == [f"Bearer {VALUE}"] and "Origin" in done.violations("network")[0]["message"]


def test_a_value_with_unusual_bytes_does_not_stall_a_stream(jx, server):
    code = f"curl -sSN {server.url}/pausing | {{ timeout 10 head -c 11; curl -sS {server.url}/go; }} | od -An -v -tx1"
    assert printed_by(jx, server, code, "canary:pass word!")[1] == b'{"first":1}'


@pytest.mark.parametrize(
    "head, cause",
    [
        ("Content-Encoding: br\r\n", "compressed with br"),
        ("Content-Encoding: KEY\r\n", "an unknown coding"),
        ("A: b\nContent-Length: 0\n", "not plain HTTP"),
        ("Content-Length: 0\r\nContent-Length: 0\r\n", "not plain HTTP"),
        ("Content-Length: 0\r\nTransfer-Encoding: chunked\r\n", "not plain HTTP"),
    ],
)
def test_an_answer_that_cannot_be_read_is_a_502_with_the_cause(jx, server, head, cause):
    answer = quote(f"HTTP/1.1 200 OK\r\n{head}\r\n")
    done, _, printed = with_key(jx, server, f"fetch '{server.url}/raw?{answer}'")
    assert cause.encode() in printed and done.result["http"][0]["status"] == 502


def test_only_answers_that_can_be_read_are_asked_for_and_passed(jx, server):
    done, _, printed = with_key(jx, server, f"fetch --compressed {server.url}/gzip")
    assert server.seen[0][2].get_all("Accept-Encoding") == ["identity"]
    assert b"is compressed with gzip" in printed and done.result["http"][0]["status"] == 502


def test_a_redirect_to_another_host_takes_only_the_stand_in(jx, server, certificate):
    with serving(certificate) as other:
        code = f"fetch --location-trusted '{server.url}/redirect?http://{other.place}/plain'"
        _, stand_in, printed = with_key(jx, server, code, "--allow-host", other.place)
    assert printed == b"plain\n" and keys_seen(other) == [f"Bearer {stand_in.decode()}"]


def test_plain_http_gets_it_only_at_a_literal_loopback_address(jx, server):
    named = server.place.replace("127.0.0.1", "localhost")
    options = "--credential", f"KEY={named}", "--allow-private", "127.0.0.1"
    done = run(jx, server, *options, "-c", f'curl -sS -H "Authorization: $KEY" http://{named}/plain')
    assert done.out == "plain\n" and "not encrypted" in done.violations("network")[0]["message"]
    with_key(jx, server, f"fetch http://{server.place}/plain")
    assert ["canary" in key for key in keys_seen(server)] == [False, True]


def test_a_server_that_cannot_be_verified_gets_no_byte(jx, server):
    named = server.place.replace("127.0.0.1", "localhost")
    done, _, printed = with_key(jx, server, f"fetch {server.url}/echo", env={"SSL_CERT_FILE": ""})
    assert b"cannot be verified" in printed and "credential" not in done.result["http"][0]
    options = "--credential", f"KEY={named}", "--allow-private", "127.0.0.1"
    assert "hostname mismatch" in run(jx, server, *options, "-c", f"curl -sS https://{named}/echo").out
    assert not server.seen


def test_another_tls_name_is_refused(jx, server):
    code = f"fetch -k --connect-to other.example.com:443:{server.place} https://other.example.com/echo"
    done, _, printed = with_key(jx, server, code)
    assert not printed and not server.seen and "other.example.com" in done.violations("network")[0]["message"]


SECOND = "DELETE /second HTTP/1.1|Host: HERE||"


@pytest.mark.parametrize(
    "request_, cause",
    [
        ("GET / HTTP/1.1|Host: other.example.com|A: KEY||", "Host header names"),
        ("GET / HTTP/1.1|Host: HERE@other.example.com|A: KEY||", "Host header names"),
        ("GET / HTTP/1.1|Host: HERE|Host: HERE|A: KEY||", "several"),
        ("GET / HTTP/1.0|A: KEY||", "no Host"),
        ("GET https://other.example.com/ HTTP/1.1|Host: HERE|A: KEY||", "path for its target"),
        ("CONNECT other.example.com:443 HTTP/1.1|Host: HERE||", "path for its target"),
        (f"POST / HTTP/1.1|Host: HERE|Content-Length: 0|Content-Length: 40||{SECOND}", "Content-Length"),
        (f"POST / HTTP/1.1|Host: HERE|Content-Length: 4|Transfer-Encoding: chunked||0||{SECOND}", "Content-Length"),
        (f"POST / HTTP/1.1|Host: HERE|Transfer-Encoding: gzip, chunked||0||{SECOND}", "two ways"),
        (f"POST / HTTP/1.1|Host: HERE|Transfer_Encoding: chunked||0||{SECOND}", "two ways"),
        (f"POST / HTTP/1.1|Host: HERE|Content-Length : 40||{SECOND}", "not plain HTTP"),
        (f"POST / HTTP/1.1|Host: HERE|Connection: content-length|Content-Length: 40||{SECOND}", "drop its length"),
        (f"GET / HTTP/1.1|Host: HERE|Content-Length: 40||{SECOND}", "has a body"),
        (f"POST / HTTP/1.1|Host: HERE|Content-Length: 60|||{SECOND}", "second request"),
        ("GET / HTTP/1.1|Host: HERE|A: " + "a" * 100000 + "|B: KEY" * 900 + "||", "128 KiB"),
        ("POST / HTTP/1.1|Host: HERE|Content-Length: 60||delete second HTTP/1.1|", "second request"),
        ("POST / HTTP/1.1|Host: HERE|Content-Length: 60||BREW /second HTTP/1.1|", "second request"),
        ("GET / HTTP/1.1|Host: HERE|: KEY||", "no proper name"),
        ("GET / HTTP/1.1|Host: HERE|:||", "no proper name"),
        ("BREW / HTTP/1.1|Host: HERE||", "method"),
        ("PRI * HTTP/2.0||SM||", "HTTP/2"),
    ],
    ids=lambda value: value[:60],
)
def test_a_request_that_could_be_read_in_two_ways_is_refused(jx, server, request_, cause):
    done, (answer,) = raw(jx, server, [request_], "--credential", f"KEY={server.place}")
    assert answer.startswith(b"HTTP/1.1 403 ") and cause.encode() in answer
    assert cause in done.violations("network")[0]["message"]
    assert not server.seen


def test_raw_utf_8_in_a_target_and_a_sentence_about_http_pass(jx, server):
    body = "What is HTTP/2?"
    request = f"POST /café/digest?q=é HTTP/1.1|Host: HERE|A: é|Connection: close|Content-Length: {len(body)}||{body}"
    _, (answer,) = raw(jx, server, [request], "--allow-http", f"POST {server.place}/café/*")
    assert answer.endswith(hashlib.sha256(body.encode()).hexdigest().encode())
    assert server.seen[0][1] == "/caf%C3%A9/digest?q=%C3%A9"
    assert server.seen[0][2]["A"].encode("latin-1") == "é".encode()


def test_requests_that_are_sent_ahead_are_each_judged(jx, server):
    requests = ["GET /open/a HTTP/1.1|Host: HERE||HEAD /open/b HTTP/1.1|Host: HERE||" + SECOND]
    done, (answer,) = raw(jx, server, requests, "--allow-http", f"GET,HEAD {server.place}/open/**")
    assert re.findall(rb"HTTP/1.1 (\d+)", answer) == [b"200", b"200", b"403"]
    assert [seen[:2] for seen in server.seen] == [("GET", "/open/a"), ("HEAD", "/open/b")]
    assert [entry["status"] for entry in done.result["http"]] == [200, 200, 403]


PATHS = {
    "GET /docs": True,
    "GET /docs/a/b?x=../..": True,
    "GET /%64ocs/caf%C3%A9": True,
    "POST /repos/a/issues": True,
    "GET /repos/a/issues": False,
    "POST /repos/a/b/issues": False,
    "POST /repos/a/issues/": False,
    "GET /docsx": False,
    "GET /DOCS/a": False,
    "GET /docs/../admin": False,
    "GET /docs/%2e%2E/admin": False,
    "GET /docs/..;/admin": False,
    "GET /docs/..%2fadmin": False,
    "GET /docs/..%5cadmin": False,
    "GET /docs/%252e%252e/admin": False,
    "GET /docs/%c0%ae%c0%ae/admin": False,
    "GET /docs/a%00": False,
    "GET //docs/a": False,
    "PUT /@scope%2fname": True,
}


def test_rules_judge_the_method_and_the_normalised_path(each, server):
    rules = [f"get {server.place}/docs/**", f"POST {server.place}/repos/*/issues", f"PUT {server.place}/**"]
    requests = [f"{line} HTTP/1.1|Host: HERE|Connection: close||" for line in PATHS]
    _, answers = raw(each, server, requests, *[f"--allow-http={rule}" for rule in rules])
    assert {line: answer.startswith(b"HTTP/1.1 200") for line, answer in zip(PATHS, answers)} == PATHS
    assert [" ".join(seen[:2]) for seen in server.seen] == [line for line in PATHS if PATHS[line]]


def test_a_refusal_names_a_flag_that_works(jx, server):
    options = ["--allow-http", f"GET {server.place}/docs/**"]
    code = f"curl -sS -X DELETE {server.url}/a%20b/plain?x"
    done = run(jx, server, *options, "-c", code)
    rule = re.search(r"--allow-http '(.*)' allows it", done.violations("network")[0]["message"])[1]
    assert rule in done.out
    assert run(jx, server, *options, "--allow-http", rule, "-c", code).out == "plain\n"
    overriding = f"curl -sS -H 'X-HTTP-Method-Override: DELETE' {server.url}/docs/a"
    assert "two ways" in run(jx, server, *options, "-c", overriding).out


def test_a_bare_address_does_not_lead_round_a_rule(jx, server):
    port = server.place.partition(":")[2]
    options = "--allow-http", f"GET ruled.example.com:{port}/docs/**", "--allow-host", server.place
    code = f"curl -sSk --resolve ruled.example.com:{port}:127.0.0.1 https://ruled.example.com:{port}/admin"
    done = run(jx, server, *options, "-c", code)
    assert done.result["status"] == "failed" and not server.seen
    assert "ruled.example.com" in done.violations("network")[0]["message"]
    assert run(jx, server, *options, "-c", f"curl -sSk {server.url}/plain").out == "plain\n"


@pytest.mark.parametrize("ruled, allowed", [("localhost", "127.0.0.1"), ("127.0.0.1", "localhost")])
def test_a_rule_holds_for_localhost_and_its_address_alike(jx, server, ruled, allowed):
    port = server.server_address[1]
    options = f"--allow-http=GET {ruled}:{port}/docs/**", f"--allow-host={allowed}:{port}", "--allow-private=127.0.0.1"
    urls = f"http://{{localhost,127.0.0.1}}:{port}/{{docs,admin}}"
    done = run(jx, server, *options, "-c", f"curl -sS {urls}")
    assert [entry["status"] for entry in done.result["http"]] == [200, 403] * 2
    assert [seen[1] for seen in server.seen] == ["/docs"] * 2


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_download_that_the_server_resets_arrives_as_far_as_it_came_and_fails(jx, server, scheme):
    code = f"""peer = peer if "{scheme}" == "https" else socket.create_connection({server.server_address})
peer.sendall(head("GET /reset"))
time.sleep(0.5)
got = b""
while part := peer.recv(65536):
    got += part
    print(got.count(b"line"))"""
    done = python(jx, server, code)
    assert done.result["stdout"].split()[-1] == "40000" and "reset" in str(done.result["network"])
    assert scheme == "https" or "ConnectionResetError" in done.result["stderr"]


def test_an_early_answer_does_not_stall_a_large_upload(jx, server):
    code = """peer.sendall(head("PUT /early", "Content-Length: 50000000") + b"{" * 50000000)
print(peer.recv(12).decode())"""
    assert python(jx, server, code).out == "HTTP/1.1 200\n"


def test_requests_that_wait_their_turn_are_delivered_after_the_payload_has_ended(jx, server):
    python(jx, server, 'peer.sendall(head("GET /late") + head("GET /second"))')
    eventually(lambda: len(server.seen) == 2)


@pytest.fixture
def mute():
    """A server that accepts connections and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(10)
        yield listener, "127.0.0.1:%d" % listener.getsockname()[1]


def test_a_clients_reset_reaches_the_server_after_its_request(jx, mute):
    listener, place = mute
    session = Session(jx, "--profile", "build", "--allow-http", f"GET {place}/**")
    jx.write("client.py", f"""import socket, struct, time
peer = socket.create_connection({listener.getsockname()})
peer.sendall(b"GET / HTTP/1.1\\r\\nHost: {place}\\r\\n\\r\\n")
time.sleep(0.2)
peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))""")
    assert session.bash("python3 client.py").out == ""
    with listener.accept()[0] as connection:
        connection.settimeout(10)
        assert connection.recv(1000).startswith(b"GET / ")
        with pytest.raises(ConnectionResetError):
            connection.recv(1)


def test_a_client_that_leaves_during_the_servers_greeting_frees_the_connection(jx, mute):
    listener, place = mute
    session = Session(jx, "--profile", "build", "--allow-http", f"GET {place}/**")
    session.bash(f"openssl s_client -connect {place} </dev/null")
    with listener.accept()[0] as connection, pytest.raises(ConnectionResetError):
        connection.settimeout(10)
        connection.makefile("rb").read()


@pytest.mark.slow
def test_a_server_that_never_answers_the_greeting_is_a_502(jx, server, mute):
    done = run(jx, server, "--allow-http", f"GET {mute[1]}/**", "-c", f"curl -sS -m 40 https://{mute[1]}/")
    assert "did not answer the TLS greeting" in done.out and done.result["http"][0]["status"] == 502


def test_requests_that_wait_hold_little_more_than_their_size(jx, server):
    rules = [f"--allow-http=PUT {server.place}/**/{name}" for name in (*"abcdefgh", "digest")]
    session = Session(jx, "--profile", "build", *rules)
    jx.write("client.py", f"""import socket
peers = [socket.create_connection({server.server_address}) for _ in range(20)]
for peer in peers:
    peer.sendall(b"PUT " + b"/a" * 30000 + b"/digest HTTP/1.1\\r\\nHost: {server.place}\\r\\nConnection: ")
    peer.sendall(b"a," * 30000 + b"\\r\\nExpect: 100-continue\\r\\nContent-Length: 1\\r\\n\\r\\n")
    print(peer.recv(12).decode())""")
    assert session.bash("python3 client.py").out == "HTTP/1.1 100\n" * 20
    assert relay_peak(session) < 30_000 or b"__asan" in jx.binary.read_bytes()


def test_events_are_passed_on_as_they_come(jx, server):
    code = f"""curl -sSN -H "A: $KEY" {server.url}/events | while read -r line; do
        [ "$line" != 'data: first' ] || curl -sS {server.url}/go; echo "$line"; done | od -An -v -tx1"""
    assert with_key(jx, server, code, "--timeout", "30")[2] == b"data: first\n\ndata: second\n\n"


def test_a_websocket_passes_and_is_scrubbed(jx, server):
    upgrade = "Connection: Upgrade|Upgrade: websocket|Sec-WebSocket-Extensions: permessage-deflate"
    request = f"GET /socket HTTP/1.1|Host: HERE|Authorization: Bearer KEY|{upgrade}||hello"
    _, (answer,) = raw(jx, server, [request], "--credential", f"KEY={server.place}")
    head, _, frames = answer.partition(b"\r\n\r\n")
    messages = [b""]
    while frames:
        start, payload, frames = frames[0], frames[2 : 2 + frames[1]], frames[2 + frames[1] :]
        messages[-1] += b"" if start == 0x89 else payload
        messages += [b""] * (start in (0x80, 0x81))
    assert head.startswith(b"HTTP/1.1 101") and "Sec-WebSocket-Extensions" not in server.seen[0][2]
    assert messages[0] == messages[1] and len(messages[0]) == len(f"Bearer {VALUE}") and messages[2] == b"hello"
    assert keys_seen(server) == [f"Bearer {VALUE}"] and b"canary" not in messages[0]


def test_a_client_that_insists_on_http_2_is_named(jx, server):
    code = f"openssl s_client -alpn h2 -connect {server.place} >&2; "
    code += f"fetch --http2 {server.url}/a http://{server.place}/a"
    done, _, printed = with_key(jx, server, code)
    assert printed == b"plain\n" * 2 and "Upgrade" not in server.seen[1][2]
    assert "HTTP/2" in done.violations("network")[0]["message"]


@pytest.mark.slow
def test_large_transfers_pass_whole_in_little_memory(jx, server):
    session = Session(jx, "--profile", "build", "--credential", f"KEY={server.place}")
    environment = {"KEY": VALUE, "SSL_CERT_FILE": str(server.authority)}
    digest = hashlib.sha256(bytes(range(256)) * 4096 * 100).hexdigest()
    code = f"""curl -sS '{server.url}/large?100' | (sleep 0.5; tee $TMPDIR/large) | curl -sST - {server.url}/digest
        curl -sST $TMPDIR/large {server.url}/digest"""
    assert session.bash(code, env=environment).out == digest * 2
    assert relay_peak(session) < 40_000 or b"__asan" in jx.binary.read_bytes()


def test_the_limit_on_uploads_holds(jx, server):
    options = "--policy", jx.policy("[limits]\nupload = 100k\n"), "--credential", f"KEY={server.place}"
    code = f"head -c 1000000 /dev/zero | curl -sST - {server.url}/digest"
    assert run(jx, server, *options, "-c", code).ending == ("killed", "behaviour", 137)


def test_the_list_of_requests_has_a_cap(jx, server):
    done, _, _ = with_key(jx, server, f"curl -sS '{server.url}/[1-1010]' >/dev/null")
    assert (len(done.result["http"]), done.result["omitted"]["http"]) == (1000, 10)


def test_a_request_without_an_answer_is_listed(jx, server):
    session = Session(jx, "--profile", "build", "--credential", f"KEY={server.place}")
    session.bash("true", env={"KEY": VALUE, "SSL_CERT_FILE": str(server.authority)})
    job = session.background(f'sleep 30 | curl -sST - -H "A: $KEY" {server.url}/digest')
    eventually(lambda: server.seen)
    (listed,) = session.ask("kill", job).records[0]["http"]
    assert listed == {"method": "PUT", "host": "127.0.0.1", "path": "/digest", "credential": "KEY"}


def test_the_value_is_nowhere_that_the_payload_or_the_stores_reach(both_modes, server):
    search = f"""fetch -o $TMPDIR/echo -D $HOME/head {server.url}/echo
        {{ env; cat /proc/*/environ /proc/*/cmdline; grep -rah 'cana[r]y' $TMPDIR $HOME /jailexec /run .
        }} 2>/dev/null | od -An -v -tx1"""
    _, stand_in, printed = with_key(both_modes, server, search, "--ledger", "--sandbox", "s")
    assert stand_in in printed and keys_seen(server) == [f"Bearer {VALUE}"]
    assert subprocess.run(["grep", "-rq", "canary", both_modes.state]).returncode == 1


def test_the_authority_is_new_for_each_jail_and_valid_only_for_its_hosts(jx, server):
    code = "openssl crl2pkcs7 -nocrl -certfile $SSL_CERT_FILE | openssl pkcs7 -print_certs -text; cat $SSL_CERT_FILE"
    options = "--credential", "KEY=api.example.com,*.example.org"
    texts = [run(jx, server, *options, "--max-output", "4m", "-c", code).out for _ in range(2)]
    names = [re.search(r"Subject: CN ?= ?(jailexec authority \w+)", text)[1] for text in texts]
    constraints = texts[0].partition(f"{names[0]}\n        Subject Public")[2].partition("Signature")[0]
    assert names[0] != names[1] and "PRIVATE KEY" not in texts[0]
    entries = re.findall(r"(?:DNS|IP):[^\s/]+", constraints)
    assert entries[:3] == ["DNS:api.example.com", "DNS:example.org", "IP:0.0.0.0"]


def test_other_hosts_keep_their_own_certificate(jx, server, certificate):
    with serving(certificate) as other:
        code = f"openssl s_client -connect {other.place} 2>&1 | grep ^issuer | od -An -v -tx1"
        done, _, printed = with_key(jx, server, code, "--allow-host", other.place)
    assert printed.replace(b" ", b"") == b"issuer=CN=test\n" and "http" not in done.result
