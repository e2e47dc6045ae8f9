"""What the allowlist lets through and what it refuses. Every address here is one of the tests' own; see world.py."""
import base64
import hashlib
import json
import shutil
import subprocess
import zipfile

import pytest

from harness import refusing_rules

TOOLS = {
    "curl": "curl -fsS --cacert ca.pem $0/hello",
    "wget": "wget -qO- --ca-certificate ca.pem $0/hello",
    "git": "GIT_SSL_CAINFO=$PWD/ca.pem git clone -q $0/repository.git /tmp/clone && cat /tmp/clone/hello",
    "pip": "/usr/bin/python3 -m pip install -q --retries 0 --disable-pip-version-check --cert ca.pem --trusted-host "
    "www.example.com:80 --trusted-host www.example.org:80 -i $0:80/simple greeting && /usr/bin/python3 -m greeting",
    "npm": "npm install -g --silent --no-audit --fetch-retries 0 --cafile ca.pem --registry $0/${0%:*}/ greeting && "
    "node -e 'require(\"greeting\")'",
    "urllib": "SSL_CERT_FILE=ca.pem python3 -c 'import sys, urllib.request as r; "
    'print(r.urlopen(sys.argv[1]).read().decode(), end="")\' $0/hello',
    "fetch": "NODE_EXTRA_CA_CERTS=ca.pem node -e 'fetch(process.argv[1]).then(r => r.text())"
    ".then(t => process.stdout.write(t))' $0/hello",
}
DIAL = """
import socket, sys
for host, port in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        with socket.create_connection((host, int(port))) as peer:
            peer.sendall(f"GET /hello HTTP/1.0\\r\\nHost: {host}\\r\\n\\r\\n".encode())
            print(peer.makefile().read().split()[-1])
    except socket.gaierror:
        print("unknown")
    except OSError as error:
        print(type(error).__name__)
"""


@pytest.fixture(scope="module")
def packages(world):
    site = world.site
    (site / "simple/greeting").mkdir(parents=True)
    with zipfile.ZipFile(site / "simple/greeting/greeting-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "print('hello')")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    script = """mkdir package http https; cp hello package; cd package
        echo 'console.log("hello")' >index.js; echo '{"name": "greeting", "version": "1.0.0"}' >package.json
        tar czf ../greeting.tgz -C .. package
        git init -q; git add hello; git -c user.name=a -c user.email=a@example.com commit -qm a
        git clone -q --bare . ../repository.git; git -C ../repository.git update-server-info"""
    subprocess.run(["sh", "-ec", script], cwd=site, check=True)
    integrity = "sha512-" + base64.b64encode(hashlib.sha512((site / "greeting.tgz").read_bytes()).digest()).decode()
    for scheme in "http", "https":
        dist = {"tarball": f"{scheme}://www.example.com/greeting.tgz", "integrity": integrity}
        versions = {"1.0.0": {"name": "greeting", "version": "1.0.0", "dist": dist}}
        packument = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        (site / scheme / "greeting").write_text(json.dumps(packument))


def dial(caller, targets, *options, **more):
    caller.write("dial.py", DIAL)
    words = [str(word) for target in targets for word in target]
    run = caller("--profile", "build", *options, "--", "python3", "dial.py", *words, **more)
    return run, run.out.split()


def flags_in(violation):
    return violation["message"].rpartition("; ")[2].removesuffix(" allows it").split()


@pytest.mark.parametrize("scheme, port", [("http", 80), ("https", 443)])
@pytest.mark.parametrize("tool", TOOLS)
def test_tools_obey_the_allowlist_without_proxy_variables(each_online, world, packages, tool, scheme, port):
    each_online.environment["PATH"] += ":" + shutil.which("node").rpartition("/")[0]
    each_online.write("job", "! env | grep -i proxy && " + TOOLS[tool].replace("$0:80", f"$0:{port}"))
    options = ["--profile", "build", "--allow-host", "www.example.com", "--", "bash", "-c", ". ./job"]
    run = each_online(*options, f"{scheme}://www.example.com")
    assert (run.out, run.result["violations"]) == ("hello\n", [])
    assert {(item["host"], item["port"]) for item in run.result["network"]} == {("www.example.com", port)}
    assert all(item["bytes_sent"] and item["bytes_received"] for item in run.result["network"])

    run = each_online(*options, f"{scheme}://www.example.org")
    assert (run.result["status"], run.result["network"]) == ("failed", [])
    assert [flags_in(violation) for violation in run.result["violations"]] == [["--allow-host", "www.example.org"]]
    assert {event["name"] for event in world.events("lookup")} == {"www.example.com"}


@pytest.mark.parametrize(
    "allowed, host, port",
    [
        ("www.example.com:8080", "www.example.com", 8080),
        ("WWW.Example.COM.", "www.EXAMPLE.com.", 80),
        ("*.example.com", "a.b.example.com", 80),
        ("*.example.com:8000-8100", "www.example.com", 8080),
        ("a.example.com, www.example.com:*", "www.example.com", 8080),
        ("nas.home.arpa", "nas.home.arpa", 80),
        ("listed.test", "listed.test", 80),
        ("v6.example.com", "v6.example.com", 80),
        ("mixed.example.com", "mixed.example.com", 80),
        ("second.example.com", "second.example.com", 80),
        ("203.0.113.10", "203.0.113.10", 80),
        ("203.0.113.10", "::ffff:203.0.113.10", 80),
        ("203.0.113.8/29:8080", "203.0.113.10", 8080),
        ("[2001:db8::10]:8080", "2001:db8::10", 8080),
        ("2001:db8::/32", "2001:db8::10", 80),
        ("10.9.0.10:8080", "10.9.0.10", 8080),
    ],
)
def test_each_form_of_entry_allows(online, allowed, host, port):
    run, answers = dial(online, [(host, port)], "--allow-host", allowed)
    assert (answers, run.result["violations"], run.result["isolation"]["network"]) == (["hello"], [], "allowlist")
    assert run.result["network"][0]["address"] != "10.9.0.10" or host == "10.9.0.10"


@pytest.mark.parametrize(
    "options, host, port",
    [
        ("", "www.example.com", 80),
        ("", "203.0.113.10", 80),
        ("--allow-host www.example.com", "www.example.com", 8080),
        ("--allow-host www.example.com", "203.0.113.10", 80),
        ("--allow-host *.example.com", "example.com", 80),
        ("--allow-host *.example.com", "badexample.com", 80),
        ("--allow-host 203.0.113.10", "www.example.com", 80),
        ("--allow-host 203.0.113.0/29", "203.0.113.10", 80),
        ("--allow-host ::/0", "203.0.113.10", 80),
        ("--allow-host 0.0.0.0/0", "10.9.0.10", 80),
        ("--allow-host 127.0.0.1:80 --allow-host loopback.example.com", "loopback.example.com", 80),
        ("--allow-host localhost", "127.0.0.1", 80),
        ("--network public", "www.example.com", 8080),
        ("--network public --audit-only", "2001:db8::10", 8080),
        ("--network public --allow-private 10.8.0.0/16", "private.example.com", 80),
        *[
            ("--network public", host, 80)
            for host in "10.9.0.10 ::ffff:10.9.0.10 fd00:9::10 203.0.113.1 2001:db8::1 198.51.100.7".split()
        ],
        *[
            ("--allow-host *.example.com", f"{label}.example.com", 80)
            for label in "private private6 mapped loopback zero own own6".split()
        ],
    ],
)
def test_a_refusal_names_the_flags_that_would_allow_it(each_online, world, options, host, port):
    run, answers = dial(each_online, [(host, port)], *options.split())
    assert answers in (["unknown"], ["PermissionError"])
    assert (run.result["network"], world.events("connection")) == ([], [])
    assert answers == ["PermissionError"] or world.events("lookup") == []
    (violation,) = run.violations("network")
    assert dial(each_online, [(host, port)], *options.split(), *flags_in(violation))[1] == ["hello"]


def test_public_reaches_any_public_host_by_name_or_address(each_online):
    targets = [("www.example.org", 80), ("203.0.113.10", 80), ("2001:db8::10", 80), ("missing.example.com", 80)]
    run, answers = dial(each_online, targets, "--profile", "low")
    assert (answers, run.result["violations"]) == (["hello"] * 3 + ["unknown"], [])
    assert [item["host"] for item in run.result["network"]] == [host for host, _ in targets[:3]]


def test_no_search_domain_is_added_to_a_name(online, world):
    assert dial(online, [("missing.example.com", 80), ("intranet", 80)], "--network", "public")[1] == ["unknown"] * 2
    assert {event["name"] for event in world.events("lookup")} == {"missing.example.com", "intranet"}


def test_a_literal_loopback_entry_reaches_that_one_service_of_the_host(each_online):
    targets = [("127.0.0.1", 8080), ("localhost", 8080), ("127.0.0.1", 80), ("127.0.0.2", 8080), ("::1", 8080)]
    answers = dial(each_online, targets, "--allow-host", "127.0.0.1:8080")[1]
    assert answers == ["hello"] * 2 + ["ConnectionRefusedError"] * 3
    wide = ["--network", "public", "--allow-host", "127.0.0.0/8:*", "--allow-private", "127.0.0.0/8"]
    assert dial(each_online, targets, *wide)[1] == ["ConnectionRefusedError"] * 5


def test_a_service_that_is_down_refuses_the_connection_itself(online):
    run, answers = dial(online, [("127.0.0.1", 81)], "--allow-host", "127.0.0.1:81")
    assert (answers, run.result["network"][0]["error"]) == (["ConnectionRefusedError"], "Connection refused")


@pytest.mark.parametrize("options", ["--profile low", "--profile medium", "--allow-host www.example.com:8080"])
def test_a_server_and_its_client_in_the_jail_meet_on_loopback(each_online, world, options):
    each_online.write("hello", "from inside")
    each_online.write("server", "#!/bin/sh\nexec python3 -m http.server 8080 >&2", 0o755)
    code = "./server & curl -fsS --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:8080/hello"
    run = each_online(*options.split(), "-c", code)
    assert (run.out, run.result["network"], run.result["violations"]) == ("from inside", [], [])
    assert world.events("lookup") == []


def test_nothing_comes_in(online, world):
    online.write("server.py", "import socket; s = socket.create_server(('', 8081)); print('up'); input()")
    process = online.start("--raw", "--network", "public", "--", "python3", "server.py")
    assert process.stdout.readline() == b"up\n"
    for side, address in (world.host, "127.0.0.1"), (world.internet, "203.0.113.1"):
        assert subprocess.run([*side, "curl", "-s", f"{address}:8081"]).returncode == 7
    process.communicate(b"\n")
    assert process.returncode == 0


def test_only_tcp_leaves(online, world):
    online.write(
        "udp.py",
        "import socket\nprint(socket.socket(type=socket.SOCK_DGRAM).connect_ex(('203.0.113.10', 53)))\n"
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('203.0.113.10', 80))",
    )
    run = online("--network", "public", "--", "python3", "udp.py")
    assert run.result["stdout"] == "101\n" and "Network is unreachable" in run.result["stderr"]
    assert "only TCP" in run.violations("network")[0]["message"]


def test_another_tls_server_name_is_refused_before_the_server_sees_it(each_online, world):
    curl = "curl -sS --cacert ca.pem --connect-to ::www.example.com: https://other.example.com/hello".split()
    run = each_online("--allow-host", "*.example.com", "--", *curl)
    assert (run.result["status"], world.events("hello")) == ("failed", [])
    assert [violation["target"] for violation in run.violations("network")] == ["other.example.com:443"]
    assert run.result["network"][0]["bytes_sent"] == 0


def test_hosts_imply_the_allowlist_unless_the_same_layer_names_a_mode(jx):
    def mode(*options):
        return jx("--dry-run", *options, "-c", "true").of_type("plan")[0]["isolation"]["network"]

    listed, closed = jx.policy("[network]\nallow = a.example.com"), jx.policy("[network]\nmode = none")
    assert mode("--profile", "low", "--allow-host", "a.example.com") == mode("--policy", listed) == "allowlist"
    assert mode("--policy", closed, "--allow-host", "a.example.com") == "allowlist"
    assert mode("--policy", closed, "--policy", listed) == mode("--policy", listed, "--network", "none") == "none"
    assert mode("--allow-host", "a.example.com", "--network", "public") == "public"
    assert not refusing_rules(jx.checks(["curl https://a.example.com"], "--policy", listed)[0])


@pytest.mark.parametrize("profile", ["high", "medium", "low", "build", "task"])
def test_the_built_in_profiles_list_no_hosts(jx, profile):
    (plan,) = jx("--dry-run", "--profile", profile, "-c", "true").of_type("plan")
    assert plan["allowed_hosts"] == plan["allowed_private"] == []


def test_a_request_can_close_the_network(online):
    online.write("dial.py", DIAL)
    request = {"argv": ["python3", "dial.py", "www.example.com", "80"]}
    run = online.requests(
        [request, request | {"network": "allowlist"}, request | {"network": "none"}], "--profile", "low"
    )
    assert [result["stdout"] for result in run.of_type("result")] == ["hello\n", "unknown\n", "unknown\n"]


def test_under_another_listener_the_network_is_loopback_and_says_so(online, world):
    online.prefix += [online.programs / "deny", "500", "listener"]
    run, answers = dial(online, [("203.0.113.10", 80)], "--network", "public")
    assert (answers, run.result["isolation"]["network"]) == (["OSError"], "loopback")
    assert "loopback at most" in run.stderr


@pytest.mark.parametrize(
    "flag, value, cause",
    [
        ("--allow-host", "https://example.com/", "a URL is not a host"),
        ("--allow-host", "*", "public"),
        ("--allow-host", "example.com:0", "not a port"),
        ("--allow-host", "example.com:90-80", "not a port"),
        ("--allow-host", "bücher.example.com", "xn--"),
        *[("--allow-host", value, "not a name") for value in ["a.*.com", "*.", "127.1", "0x7f000001", "10.0.0.0/33"]],
        ("--allow-private", "example.com", "not an address"),
    ],
)
def test_a_bad_entry_names_its_fault(jx, flag, value, cause):
    run = jx(flag, value, "-c", "true")
    assert run.code == 125 and cause in run.message


def test_the_callers_proxy_is_used_and_its_credentials_stay_outside(each_online, world):
    proxy = {"HTTPS_PROXY": "http://me:p%40ss-word@private.example.com:3128/", "no_proxy": "x, .example.org,10.0.0.0/8"}
    options = ["--network", "public", "--env", "HTTPS_PROXY", "--allow-private", "10.9.0.10"]
    targets = [("missing.example.com", 80), ("2001:db8::10", 80), ("www.example.org", 80), ("10.9.0.10", 80)]
    run, answers = dial(each_online, targets, *options, env=proxy)
    assert answers == ["hello"] * 4
    assert [item.get("proxied", False) for item in run.result["network"]] == [True, True, False, False]
    tunnels = [(event["target"], event["user"]) for event in world.events("tunnel")]
    assert tunnels == [("missing.example.com:80", "me:p@ss-word"), ("[2001:db8::10]:80", "me:p@ss-word")]

    search = "env; cat /proc/[0-9]*/environ; curl -sS --cacert ca.pem https://www.example.com/hello"
    run = each_online(*options, "--audit-only", "-c", search, env=proxy)
    assert run.out.endswith("hello\n") and b"ss-word" not in run.raw_stdout and "was not passed in" in run.stderr


@pytest.mark.parametrize(
    "variables, user",
    [
        ({"http_proxy": "http://proxy:3128"}, None),
        ({"ALL_PROXY": "http://me:word@203.0.113.10:3128"}, "me:word"),
        ({"all_proxy": "socks5h://proxy:3128"}, None),
        ({"ALL_PROXY": "SOCKS5://me:p%40ss@203.0.113.10:3128/"}, "me:p@ss"),
        ({"ALL_PROXY": "203.0.113.10:81", "http_proxy": "203.0.113.10:3128"}, None),
    ],
)
def test_a_proxy_is_found_however_the_caller_names_it(online, world, variables, user):
    targets = [("www.example.com", 80), ("203.0.113.10", 80), ("proxy", 80)]
    assert dial(online, targets, "--network", "public", env=variables)[1] == ["hello", "hello", "unknown"]
    tunnels = [(event["target"], event["user"]) for event in world.events("tunnel")]
    assert tunnels == [("www.example.com:80", user), ("203.0.113.10:80", user)]


def test_a_proxy_is_no_way_into_a_private_network(online, world):
    targets = [(host, 80) for host in "private.example.com mixed.example.com 10.9.0.10 intranet wiki.internal".split()]
    answers = dial(online, targets, "--network", "public", env={"https_proxy": "203.0.113.10:3128"})[1]
    assert (answers, world.events("tunnel")) == (["PermissionError"] * 3 + ["unknown"] * 2, [])


def test_a_stand_in_leads_nowhere_before_its_name_is_looked_up(online, world):
    online.write(
        "guess.py",
        "import socket, threading, time\n"
        "threading.Thread(target=socket.gethostbyname, args=['slow.private.example.com']).start()\n"
        "time.sleep(0.2); print(socket.socket().connect_ex(('198.18.0.1', 80)))",
    )
    run = online("--network", "public", "--", "python3", "guess.py", env={"https_proxy": "203.0.113.10:3128"})
    assert (run.out, world.events("tunnel")) == ("13\n", [])


@pytest.mark.parametrize(
    "proxy, cause",
    [
        ("http://203.0.113.10:3128", "status 407"),
        ("http://203.0.113.10:81", "the proxy: Connection refused"),
        ("http://missing.example.com:3128", "the proxy: No route"),
        ("socks5://me:secret@203.0.113.10:3128", "the proxy's rules forbid it"),
        ("socks4://me:secret@203.0.113.10:3128", "HTTPS_PROXY is not of the form"),
    ],
)
def test_a_proxy_that_fails_is_never_bypassed(online, world, proxy, cause):
    run = online("--raw", "--network", "public", "--", "curl", "-s", "banned.example.com", env={"HTTPS_PROXY": proxy})
    assert run.code and run.raw_stdout == b"" and cause in run.stderr and "secret" not in run.stderr
    assert world.events("request") == []


PUBLIC = "--network public "
WIDE = "--allow-host *.example.com:* "


@pytest.mark.parametrize(
    "allowance, denied, host, port",
    [
        (PUBLIC, "WWW.example.com.", "www.example.com", 80),
        (PUBLIC, "*.example.com", "a.b.example.com", 80),
        (WIDE, "www.example.com", "www.example.com", 8080),
        (WIDE, "www.example.com:8000-8100", "www.example.com", 8080),
        ("--allow-host www.example.com", "*.example.com:*", "www.example.com", 80),
        ("--credential TOKEN=www.example.com", "www.example.com", "www.example.com", 80),
        ("--allow-http GET\twww.example.com/**", "www.example.com", "www.example.com", 80),
        (PUBLIC + "--audit-only", "203.0.113.10", "::ffff:203.0.113.10", 80),
        (PUBLIC, "2001:db8::/32", "2001:db8::10", 80),
        ("--allow-host 10.9.0.10:8080", "10.0.0.0/8", "10.9.0.10", 8080),
        (WIDE, "203.0.113.0/24", "www.example.com", 80),
        (WIDE, "10.9.0.10", "mixed.example.com", 80),
        (WIDE + "--allow-private 10.9.0.0/16", "10.9.0.10", "private.example.com", 80),
        ("--allow-host 127.0.0.1:8080", "localhost", "127.0.0.1", 8080),
        ("--allow-host localhost:8080 --allow-private 127.0.0.1", "127.0.0.1", "localhost", 8080),
    ],
)
def test_a_denial_wins_over_each_allowance(online, world, allowance, denied, host, port):
    options, env = allowance.strip().split(" "), {"TOKEN": "made-up-token-0123456789"}
    run, answers = dial(online, [(host, port)], "--deny-host", denied, *options, env=env)
    assert answers in (["unknown"], ["PermissionError"]) and world.events("connection") == []
    assert answers == ["PermissionError"] or world.events("lookup") == []
    (violation,) = run.violations("network")
    assert "is denied" in violation["message"] and "--" not in violation["message"]
    assert dial(online, [(host, port)], *options, env=env)[1] == ["hello"]


def test_a_denial_closes_nothing_else(each_online, world):
    targets = [("www.example.com", 80), ("www.example.org", 8080), ("example.org", 80), ("www.example.org", 80)]
    policy = each_online.policy("[network]\ndeny = www.example.org:80, example.org")
    options = ["--profile", "low", "--policy", policy, "--allow-host", "*.example.org:*", "--network", "public"]
    assert dial(each_online, targets, *options)[1] == ["hello", "hello", "unknown", "PermissionError"]
    assert "example.org" not in {event["name"] for event in world.events("lookup")}
    (plan,) = each_online("--profile", "low", "--deny-host", "example.org", "--dry-run", "-c", "true").of_type("plan")
    assert (plan["denied_hosts"], plan["isolation"]["network"]) == (["example.org"], "public")


@pytest.mark.parametrize("way", [[], ["--isolation", "landlock"], ["--session", "work"]])
def test_a_denied_name_is_refused_in_a_tls_greeting_to_an_address(online, world, way):
    fetch = "curl -fsS --cacert ca.pem --resolve {0}:443:203.0.113.10 https://{0}/hello"
    options = ["--profile", "low", "--deny-host", "bad.example.com", *way, "-c"]
    run = online(*options, fetch.format("bad.example.com"))
    (violation,) = run.violations("network")
    assert "denied" in violation["message"] and "--allow" not in violation["message"] and world.events("hello") == []
    assert online(*options, fetch.format("www.example.com")).out == "hello\n"


def test_no_later_layer_lifts_a_denial(online):
    team = online.policy("[network]\ndeny = www.example.com\n[agent a]\ndeny-host = www.example.org")
    options = ["--policy", team, "--agent-id", "a", "--network", "public", "--deny-host", "2001:db8::10"]
    targets = [("www.example.com", 80), ("www.example.org", 80), ("a.example.com", 80)]
    assert dial(online, targets, *options)[1] == ["unknown", "unknown", "hello"]
    for more in ["--deny-host", " "], ["--policy", online.policy("[network]\ndeny =")]:
        run = online(*options, *more, "-c", "true")
        assert run.code == 125 and "lifts no denial" in run.stderr + run.raw_stdout.decode()
    request = {"argv": ["curl", "-fs", "www.example.com"], "profile": "medium"}
    assert "is denied" in online.requests([request], "--profile", "low", *options).violations("network")[0]["message"]
    run = online(*options, "--isolation", "none", "-c", "true")
    assert run.code == 125 and "cannot hold" in run.stderr + run.raw_stdout.decode()


def test_without_a_route_no_flag_is_offered_for_a_denied_address(online):
    run = dial(online, [("203.0.113.10", 80)], "--network", "loopback", "--deny-host", "203.0.113.0/24")[0]
    assert [item["message"] for item in run.violations("network")] == ["203.0.113.10:80 is denied by the policy"]
