"""The profile dev."""
import os
import socket
import threading
from pathlib import Path

import pytest

from harness import refusing_rules
from test_policy import shown


def limits(jx, *arguments):
    return shown(jx, "--profile", "dev", *arguments)["limits"]


def mebibytes(size):
    return int(size[:-1]) * {"m": 1, "g": 1024}[size[-1]]


def test_dev_has_half_of_the_memory_and_room_to_work(jx):
    policy = shown(jx, "--profile", "dev")
    total = int(Path("/proc/meminfo").read_text().split()[1]) // 1024
    whole = mebibytes(limits(jx, "--memory", "100%")["memory"])
    assert whole <= total and mebibytes(policy["limits"]["memory"]) == whole // 2
    assert [policy["limits"][key] for key in ("timeout", "processes", "disk")] == ["3600s", "4096", "20g"]
    assert (policy["workspace"]["mode"], policy["network"]["mode"]) == ("rw", "public")
    assert jx("policy", "lint", "--profile", "dev").code == 0
    text = jx("policy", "show", "--profile", "dev").raw_stdout
    assert set(text.splitlines()) <= set(jx("policy", "show", "--policy", jx.policy(text)).raw_stdout.splitlines())


def test_a_share_of_the_cores_goes_by_the_callers_affinity(jx):
    jx.prefix = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    whole = float(limits(jx)["cpu"])
    assert 0 < whole <= 1
    assert float(limits(jx, "--policy", jx.policy("[limits]\ncpu = 25 %"))["cpu"]) == pytest.approx(whole / 4, abs=0.01)


@pytest.mark.parametrize(
    "flag, value", [("--memory", "0%"), ("--cpu", "101%"), ("--cpu", "%"), ("--disk", "5%"), ("--memory", "unlimited")]
)
def test_a_bad_share_is_an_error(jx, flag, value):
    run = jx("policy", "show", flag, value)
    assert run.code == 125 and f"{flag}: '{value}' is not" in run.stderr


def test_a_request_can_leave_dev_but_not_choose_it(jx):
    def rules(operators, **request):
        return refusing_rules(jx.requests([{"code": "true"} | request], "check", "--profile", operators).check)

    assert [rules("dev", profile=name) for name in ("low", "medium", "high")] == [set()] * 3
    assert rules("dev", profile="build") == rules("low", profile="dev") == {"request.loosens"}
    assert rules("auto", profile="dev") == rules("dev", memory="100%") == {"request.loosens"}


def test_a_request_for_a_tighter_profile_sheds_no_rule(jx):
    requests = [{"code": "dropdb shop", "profile": name} for name in ("low", "medium", "low")]
    requests.append({"code": "python3 -c 'eval(x)'", "profile": "medium"})
    checks = jx.requests(requests, "check", "--profile", "dev").records
    assert [refusing_rules(check) for check in checks] == [{"database.wipe"}] * 3 + [{"code.eval"}]


def test_dev_has_no_quota_and_starts_no_quarantine(jx):
    policy = shown(jx, "--profile", "dev")
    assert {policy["quota"][key] for key in ("runs", "cpu-time", "overall-runs", "at-once")} == {"unlimited"}
    agent = ["--agent-id", "ann"]
    refused = [{"code": "sudo true"}] * 3 + [{"code": "sudo true", "profile": "low"}] * 3
    jx.requests(refused, "--profile", "dev", *agent)
    assert jx("--profile", "low", *agent, "-c", "sudo true").code == 126
    assert jx("--profile", "low", *agent, "-c", "echo on").out == "on\n"


def test_violations_end_no_run_on_dev(jx):
    rule = jx.policy("[rule own.canary]\nprogram = canary")
    jx.write("canary", "#!/bin/sh\n", 0o755)
    jx.write("job", "for n in $(seq 101); do ./canary; done 2>/dev/null; echo end")
    assert jx("--profile", "dev", "--policy", rule, "--", "bash", "job").out == "end\n"
    assert jx("--profile", "low", "--policy", rule, "--", "bash", "job").ending[1] == "behaviour"


def test_refused_installs_say_what_to_do_and_strand_no_agent(jx):
    agent = ["--agent-id", "ann", "--profile", "build"]
    codes = ["sudo apt-get install -y jq", "sudo -E dnf install jq", "sudo pip install a", "sudo sh -c 'apt install a'"]
    for check in jx.requests([{"code": f"exit; {code}"} for code in codes], *agent).of_type("check"):
        (finding,) = check["findings"]
        assert (finding["rule"], finding["action"]) == ("privilege.install", "deny")
        assert "install it on the host" in finding["hint"] and "venv" in finding["hint"]
    assert jx(*agent, "-c", "echo on").out == "on\n"


@pytest.fixture
def ssh_server():
    """Listens on loopback, and keeps each client's greeting."""
    greetings = []

    def serve():
        while True:
            try:
                peer = server.accept()[0]
            except OSError:
                return
            with peer:
                greetings.append(peer.recv(7))

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        yield f"127.0.0.1:{server.getsockname()[1]}", greetings
        server.shutdown(socket.SHUT_RDWR)
        thread.join()


@pytest.mark.parametrize("setting", ["", "GIT_SSH_COMMAND='ssh -o BatchMode=yes'"])
def test_git_may_use_ssh_to_an_allowed_port_on_dev(both_modes, ssh_server, setting):
    address, greetings = ssh_server
    code = f"{setting} git ls-remote \"ssh://git@{address}/it's.git\""
    run = both_modes("--profile", "dev", "--allow-host", address, "-c", code)
    assert (greetings, run.violations("exec")) == ([b"SSH-2.0"], [])


def test_ssh_reaches_nothing_else(jx, ssh_server):
    address, greetings = ssh_server
    fetch = f"git ls-remote ssh://git@{address}/r.git"
    assert jx("--profile", "dev", "-c", fetch).result["status"] == "failed"
    jx.write("job", f"ssh ssh://git@{address} true")
    (shell,) = jx("--profile", "dev", "--allow-host", address, "--", "bash", "job").violations("exec")
    (on_low,) = jx("--profile", "low", "--allow-host", address, "-c", fetch).violations("exec")
    assert (shell["rule"], on_low["rule"], greetings) == ("remote.shell", "remote.shell", [])
    assert "allow-git = yes" in on_low["hint"]
    policy = jx.policy("[rule remote.shell]\nallow-git = yes")
    jx("--profile", "low", "--policy", policy, "--allow-host", address, "-c", fetch)
    assert greetings == [b"SSH-2.0"]


def test_the_advice_for_a_port_keeps_the_public_network(online):
    (violation,) = online("--profile", "dev", "-c", "git ls-remote git@www.example.com:r.git").violations("network")
    assert "--network public --allow-host www.example.com:22 allows it" in violation["message"]


def test_known_hosts_come_in_only_where_git_can_use_ssh(jx):
    known = jx.write(jx.home / ".ssh/known_hosts", "git.example.com ssh-ed25519 AAAA\n")
    jx.write(jx.home / ".ssh/id_ed25519", "canary\n")
    host = ["--allow-host", "git.example.com:22"]

    def seen(*arguments):
        return jx(*arguments, "-c", "ls ~/.ssh; cat ~/.ssh/known_hosts").result["stdout"]

    assert seen("--profile", "dev", *host) == "known_hosts\n" + known.read_text()
    assert seen("--profile", "dev") == seen("--profile", "low", *host) == ""
    known.unlink()
    (jx.workspace / "link").symlink_to(jx.home / ".ssh/id_ed25519")
    known.symlink_to(jx.workspace / "link")
    assert seen("--profile", "dev", *host) == ""


def test_ssh_starts_on_a_host_whose_settings_include_files(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    jx.write(jx.outside / "ssh/ssh_config", "Include /etc/ssh/ssh_config.d/*.conf\nPort 2201\n")
    jx.write(jx.outside / "ssh/ssh_config.d/site.conf", "ServerAliveInterval 9\n")
    jx.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/ssh && exec "$@"', jx.outside / "ssh"]
    assert "port 2201" in jx("--profile", "dev", "-c", "ssh -G git.example.com").out.splitlines()
