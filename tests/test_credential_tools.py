"""Real programs authenticate with a stand-in, and trust the relay without any setting."""
import io
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from mcp_client import Client
from test_hooks import claude_line, prefixed

TOKEN = "tok-4fT9_real.value/for+the=tests"
BEARER = '-H "Authorization: Bearer $TOKEN"'
PYTHON = """
import os, urllib.request
headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
request = urllib.request.Request(os.environ["URL"] + "/hello", headers=headers)
print(urllib.request.urlopen(request).read().decode(), end="")
"""
REQUESTS = """
import os
from pip._vendor import requests
print(requests.get(os.environ["URL"] + "/hello", auth=("user", os.environ["TOKEN"])).text, end="")
"""
NODE = """
const headers = {authorization: "Bearer " + process.env.TOKEN};
fetch(process.env.URL + "/hello", {headers}).then(answer => answer.text()).then(text => process.stdout.write(text));
"""
GO = """
package main
import ("io"; "net/http"; "os")
func main() {
    request, _ := http.NewRequest("GET", os.Getenv("URL") + "/hello", nil)
    request.SetBasicAuth("user", os.Getenv("TOKEN"))
    answer, err := http.DefaultClient.Do(request)
    if err != nil { panic(err) }
    io.Copy(os.Stdout, answer.Body)
}
"""
JAVA = """
import java.net.URI;
import java.net.http.*;
public class Fetch {
    public static void main(String[] words) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(System.getenv("URL") + "/hello"))
            .header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
        System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""
GIT = """
git clone -q "https://user:$TOKEN@$HOST/git/project.git" ~/clone && cd ~/clone
branch=from-$RANDOM-$RANDOM
head -c 1500000 /dev/urandom >large && git add large && git commit -qm large && git push -q origin HEAD:$branch
git ls-remote origin $branch | grep -q $(git rev-parse HEAD) && cat hello
"""
PIP = """
python3 -m pip install -q --disable-pip-version-check --no-compile --root-user-action ignore --target ~/packages \\
    --index-url "https://user:$TOKEN@$HOST/simple" greeting
cat ~/packages/greeting.py
"""
NPM = """
mkdir ~/app && cd ~/app && echo "//$HOST/:_authToken=$TOKEN" >.npmrc && echo {} >package.json
npm install --silent --no-audit --no-fund --no-update-notifier --registry "$URL/" greeting
cat node_modules/greeting/hello
"""
SCRIPTS = {
    "curl": f'curl -sSf {BEARER} "$URL/hello"',
    "wget": 'wget --no-config -qO- --header "Authorization: Bearer $TOKEN" "$URL/hello"',
    "git": GIT,
    "python": "python3 fetch.py",
    "requests": "python3 with_requests.py",
    "node": "node --no-warnings fetch.js",
    "pip": PIP,
    "npm": NPM,
}


def publish_packages(site, url):
    (site / "simple/greeting").mkdir(parents=True)
    with zipfile.ZipFile(site / "simple/greeting/greeting-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "hello\n")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    manifest = {"name": "greeting", "version": "1.0.0"}
    with tarfile.open(site / "greeting.tgz", "w:gz") as archive:
        for name, content in ("package.json", json.dumps(manifest)), ("hello", "hello\n"):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/greeting.tgz"}}}
    (site / "greeting").write_text(json.dumps(manifest | {"dist-tags": {"latest": "1.0.0"}, "versions": versions}))


@pytest.fixture(scope="module")
def registry(world, tmp_path_factory):
    """Gives its host and port."""
    folder = tmp_path_factory.mktemp("registry")
    (folder / "site").mkdir()
    (folder / "site/hello").write_text("hello\n")
    script = """git init -q site && git -C site add hello && git -C site -c user.name=a -c user.email=a@b commit -qm a
                git clone -q --bare site git/project.git"""
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    argv = [*world.internet, sys.executable, Path(__file__).with_name("registry.py"), folder, world.folder, TOKEN]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        host = f"api.example.com:{int(server.stdout.readline())}"
        publish_packages(folder / "site", f"https://{host}")
        yield host


def equip(caller, world, host):
    """Returns a function that runs jailexec with the credential."""
    world.admit(caller)
    authority = caller.write(caller.outside / "ca.pem", (world.folder / "ca.pem").read_text())
    caller.environment |= {"TOKEN": TOKEN, "SSL_CERT_FILE": str(authority)}
    for name, code in ("fetch.py", PYTHON), ("with_requests.py", REQUESTS), ("fetch.js", NODE):
        caller.write(name, code)
    options = ["--credential", f"TOKEN={host}", "--env", f"HOST={host}", "--env", f"URL=https://{host}"]
    return lambda *words, **more: caller(*options, "--timeout", "100", *words, **more)


@pytest.fixture
def run(jx, world, registry):
    return equip(jx, world, registry)


@pytest.fixture
def run_anyhow(both_modes, world, registry):
    return equip(both_modes, world, registry)


def assert_authenticated(done, times=1):
    assert (done.out, done.result["stderr"], done.result["violations"]) == ("hello\n" * times, "", [])
    assert any((each.get("status"), each.get("credential")) == (200, "TOKEN") for each in done.result["http"])
    assert TOKEN.encode() not in done.raw_stdout


def script_of(tools):
    return "set -e\n" + "\n".join(f"({SCRIPTS[tool]})" for tool in tools)


def test_tools_authenticate_for_each_caller_in_each_mode(run_anyhow):
    assert_authenticated(run_anyhow("--profile", "dev", "-c", script_of(SCRIPTS)), len(SCRIPTS))


@pytest.mark.parametrize("profile", ["high", "medium"])
def test_the_relay_is_trusted_on_profiles_that_carry_no_settings(run, profile):
    assert_authenticated(run("--profile", profile, "--", "python3", "with_requests.py"))


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_tools_authenticate_in_a_session(run, isolation):
    for tools in ["curl", "git"], ["node", "python"]:
        done = run("--profile", "dev", "--isolation", isolation, "--session", "s", "-c", script_of(tools))
        assert_authenticated(done, len(tools))


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_a_stand_in_that_a_sandbox_has_kept_serves_the_next_run(run, isolation):
    options = ["--isolation", isolation, "--sandbox", "kept", "-c"]
    assert run(*options, 'git clone -q "https://user:$TOKEN@$HOST/git/project.git" clone').out == ""
    assert_authenticated(run(*options, "git -C clone pull -q && cat clone/hello"))


def test_runs_that_share_a_sandbox_each_trust_their_own_relay(jx, run, registry):
    options = ["--isolation", "landlock", "--credential", f"TOKEN={registry}", "--env", f"URL=https://{registry}"]
    code = "touch $TMPDIR/{}; until [ -e $TMPDIR/{} ]; do sleep 0.05; done; " + SCRIPTS["curl"]
    with Client(jx, "--sandbox", "shared", *options) as client:
        calls = [client.begin("execute_os_command", command=code.format(*pair)) for pair in ("ab", "ba")]
        assert [client.end(call)["stdout"] for call in calls] == ["hello\n"] * 2


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_the_system_bundle_and_the_callers_own_gain_the_authority_and_keep_theirs(jx, run, isolation):
    authority = jx.environment["SSL_CERT_FILE"]
    jx.write(jx.home / ".gitconfig", f"[http]\nsslCAInfo = {authority}\n")
    code = f"""set -e
        for store in /etc/ssl/certs/ca-certificates.crt "$SSL_CERT_FILE" "$(git config http.sslCAInfo)"; do
            curl -sSf --cacert "$store" {BEARER} "$URL/hello"
        done
        curl -sSf https://www.example.org/hello
        curl -sSf --cacert "$REQUESTS_CA_BUNDLE" https://www.example.org/hello
    """
    assert_authenticated(run("--profile", "dev", "--isolation", isolation, "-c", code), 5)


def test_an_authority_that_a_payload_could_have_written_verifies_no_server(jx, run):
    (jx.workspace / "link").symlink_to(jx.environment["SSL_CERT_FILE"])
    for name in "ca.pem", "link":
        done = run("-c", SCRIPTS["curl"], env={"SSL_CERT_FILE": str(jx.workspace / name)})
        assert done.result["status"] == "failed" and not any("credential" in each for each in done.result["http"])
        assert "a payload could have written it" in str(done.result["warnings"])


def test_a_tools_own_variable_names_an_authority_too(jx, run):
    jx.environment["NODE_EXTRA_CA_CERTS"] = jx.environment.pop("SSL_CERT_FILE")
    assert_authenticated(run("-c", SCRIPTS["curl"]))


def test_a_credential_serves_through_the_shell_prefix(jx, run, registry):
    options = ["--credential", f"TOKEN={registry}", "--env", f"URL=https://{registry}"]
    assert prefixed(jx, claude_line(SCRIPTS["curl"]), *options).raw_stdout == b"hello\n"


def needs(program):
    found = shutil.which(program, path="/usr/local/bin:/usr/bin")
    return found or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def go_program(programs):
    (programs / "fetch.go").write_text(GO)
    subprocess.run([needs("go"), "build", "-o", "fetch-go", "fetch.go"], cwd=programs, check=True)
    return programs / "fetch-go"


@pytest.fixture(scope="module")
def java_classes(programs):
    (programs / "Fetch.java").write_text(JAVA)
    subprocess.run([needs("javac"), "-d", "classes", "Fetch.java"], cwd=programs, check=True)
    return programs / "classes"


@pytest.fixture
def go_and_java(go_program, java_classes):
    return "--profile", "dev", "--ro", go_program.parent, "-c", f"{go_program} && java -cp {java_classes} Fetch"


def test_go_and_java_authenticate(run_anyhow, go_and_java):
    assert_authenticated(run_anyhow(*go_and_java), 2)


def test_go_and_java_authenticate_in_a_session(run, go_and_java):
    assert_authenticated(run("--session", "s", *go_and_java), 2)
