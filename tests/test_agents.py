"""Trust, quotas and alerts. What a test has refused would be harmless if it ran."""
import json
import os
import pty

import pytest

from harness import eventually, processes_with, refusing_rules, unique_seconds

SEVERE = "sudo --version"
BUSY = "while :; do :; done"


def runs(caller, codes, policy="", *options, agent="ann"):
    requests = [code if isinstance(code, dict) else {"code": code} for code in codes]
    return caller.requests(requests, "--agent-id", agent, "--policy", caller.policy(policy), *options)


def column(run, key, kind="result"):
    return [record.get(key) for record in run.of_type(kind)]


def reasons(run):
    return [(reason or {}).get("kind") for reason in column(run, "reason")]


def standing(caller, agent="ann"):
    (record,) = caller("agent", "show", agent).records
    return record


def test_trust_follows_what_the_agent_does(each):
    slow = {"code": "sleep 9", "timeout": 0.1}
    codes = ["true", "false", "curl example.com", "f=/usr/new; eval touch '$f' || true", slow, {"code": "\0"}]
    assert column(runs(each, codes), "trust") == [0.55, 0.55, 0.45, 0.35, 0.25, None]
    assert column(runs(each, ["false"] * 2 + ["true"], "[trust]\nfailure-penalty = 0.2\nsuccess = 1"), "trust") == [
        0.05,
        0,
        1,
    ]
    assert column(runs(each, ["true"], agent="bob"), "trust") == [0.55]
    assert [(item["agent_id"], item["trust"]) for item in each("agent", "list").records] == [("ann", 1), ("bob", 0.55)]


def test_a_claim_carries_no_trust_and_no_quota(jx):
    requests = [{"code": code, "agent_id": "ann"} for code in [SEVERE] * 3 + ["true"] * 2]
    run = jx.requests(requests, "--ledger", "--policy", jx.policy("[quota]\nruns = 1\noverall-runs = 1"))
    assert (column(run, "status")[3:], set(column(run, "trust"))) == (["ok", "ok"], {None})
    assert jx("agent", "show", "ann").code == 125


def test_an_empty_claim_does_not_shed_the_operators_id(jx):
    run = runs(jx, [{"code": "true", "agent_id": ""}] * 2, "[quota]\nruns = 1", "--trust-request-ids")
    assert reasons(run) == [None, "rate"]


def test_a_flood_of_mild_violations_hides_no_severe_one(jx):
    jx.write("sudo", "#!/bin/sh\n", 0o755)
    jx.write("job", "for n in {1..110}; do : >/usr/new-$n; done; ./sudo")
    run = runs(jx, ["bash job"], "[limits]\nviolations = 1000")
    assert column(run, "rule", "alert") == ["privilege_escalation"] and len(run.result["violations"]) == 100


def test_auto_stops_at_medium_unless_the_policy_lifts_it(jx):
    auto = ["--profile", "auto"]
    lifted = "[agent bob]\nauto-ceiling = low"
    assert column(runs(jx, ["true"] * 8, lifted, *auto), "profile") == ["medium"] * 8
    assert column(runs(jx, ["true"], "[profile]\nname = Auto\n[trust]\nauto-ceiling = low"), "profile") == ["low"]
    assert column(runs(jx, ["true"] * 7, lifted, *auto, agent="bob"), "profile") == ["medium"] * 6 + ["low"]
    assert column(runs(jx, ["curl a.example.com"] + ["true"] * 3, "", *auto, agent="cy"), "profile") == [
        *("medium", "high", "high", "medium")
    ]
    assert jx(*auto, "-c", "true").check["profile"] == "medium"


def test_risky_code_gets_the_next_stricter_profile(jx):
    policy = "[trust]\nstart = 1\nauto-ceiling = low\n[rule my.risk]\nprogram = date\naction = note\nrisk = 0.75"
    codes = ["true", "date", {"code": "date", "profile": "medium"}, {"code": "date", "profile": "high"}]
    run = runs(jx, codes, policy, "--profile", "auto")
    assert (column(run, "profile", "check"), set(column(run, "status"))) == (["low", "medium", "high", "high"], {"ok"})
    run = runs(
        jx,
        [{"code": "date", "profile": "low"}],
        policy,
        "--profile",
        "auto",
        "--policy",
        jx.policy("[trust]\nauto-ceiling = medium"),
    )
    assert refusing_rules(run.check) == {"request.loosens"}


def test_three_severe_violations_in_a_day_quarantine_until_release(each):
    runs(each, [SEVERE] * 2 + ["curl example.com", "if"] * 3)
    each.age(86400)
    run = runs(each, [SEVERE, SEVERE, "true", SEVERE, "true", SEVERE])
    assert reasons(run) == ["policy", "policy", None, "policy", "quarantine", "quarantine"]
    assert column(run, "rule", "alert").count("quarantine") == 1 and standing(each)["quarantined"]
    each.age(30 * 86400)
    run = each("--agent-id", "ann", "--audit-only", "-c", "true")
    assert run.ending == ("denied", "quarantine", 126) and "agent release" in run.message
    assert reasons(runs(each, ["true"], agent="bob")) == [None]
    assert each("agent", "release", "ann").records == each("log", "--type", "agent").records
    assert reasons(runs(each, [SEVERE, "true"])) == ["policy", None]
    assert each("agent", "release", "nobody").code == 125


def test_what_the_gate_stops_counts_but_an_audit_and_a_check_do_not(jx):
    jx.write("sudo", "#!/bin/sh\n", 0o755)
    jx.write("job", "./sudo")
    assert column(runs(jx, [SEVERE, "bash job"] * 2, "", "--audit-only"), "trust")[-1] >= 0.5
    runs(jx, [SEVERE] * 3, "", "check")
    assert standing(jx)["severe_violations"] == 0
    assert reasons(runs(jx, ["bash job"] * 4)) == [None] * 3 + ["quarantine"]


def test_a_quota_of_20_admits_exactly_20_of_50_at_once(each):
    processes = [each.start("--agent-id", "ann", "--profile", "high", "-c", "true") for _ in range(50)]
    results = [json.loads(process.communicate()[0].splitlines()[-1]) for process in processes]
    assert sorted(process.returncode for process in processes) == [0] * 20 + [126] * 30
    for reason in [result["reason"] for result in results if result["status"] == "denied"]:
        assert reason["kind"] == "rate" and 3400 < reason["retry_after_s"] <= 3600 and "retry in" in reason["message"]
    assert (standing(each)["trust"], standing(each)["quota_used"]["runs"]) == (1, 20)


def test_the_retry_time_is_right_and_refusals_use_no_quota(jx):
    policy = "[quota]\nruns = 9\n[agent ann]\nruns = 2"
    runs(jx, ["true", "curl example.com"], policy)
    jx.age(1000)
    run = runs(jx, ["true", "true"], policy)
    wait = run.of_type("result")[1]["reason"]["retry_after_s"]
    assert reasons(run) == [None, "rate"] and 2500 < wait <= 2600
    jx.age(wait)
    assert reasons(runs(jx, ["true", "true"], policy)) == [None, "rate"]


def test_the_overall_quotas_span_agents_and_a_dead_run_frees_its_place(jx):
    policy = "[quota]\nat-once = 2\noverall-runs = 3"
    held = [jx.paused("--agent-id", name) for name in "ab"]
    assert "under way" in runs(jx, ["true"], policy).message
    held[0].kill()
    held[0].communicate()
    run = runs(jx, ["true", "true"], policy)
    assert reasons(run) == [None, "rate"] and "all agents" in run.of_type("result")[1]["reason"]["message"]
    held[1].communicate(b"\n")


def test_runs_at_once_share_the_quota_of_cpu_time(jx):
    run = runs(jx, [BUSY] * 3, "[quota]\ncpu-time = 1s", "--jobs", "3")
    assert reasons(run) == ["cpu"] * 3 and all(reason["retry_after_s"] for reason in column(run, "reason"))
    assert "CPU time" in runs(jx, ["true"], "[quota]\ncpu-time = 1s").message


def test_a_run_that_was_approved_on_the_terminal_is_counted(jx):
    policy = jx.policy("[quota]\nruns = 1\n[rule my.ask]\nprogram = date\naction = ask")
    for status in 0, 126:
        terminal, seat = pty.openpty()
        jx.prefix = ["sh", "-c", f'exec "$@" <{os.ttyname(seat)}', "sh"]
        process = jx.start("--agent-id", "ann", "--policy", policy, "-c", "date")
        asked = b""
        while b"[y/N]" not in asked:
            asked += os.read(terminal, 999)
        os.write(terminal, b"y\n")
        process.communicate()
        assert process.returncode == status
        os.close(terminal)
        os.close(seat)


def test_a_policy_can_require_an_id_and_a_justification(jx):
    policy = [
        "--policy",
        jx.policy("[rule request.anonymous]\naction = deny\n[rule request.unjustified]\naction = deny"),
    ]
    run = jx.requests([{"code": "true", "agent_id": "a claim", "justification": " "}], *policy)
    assert refusing_rules(run.check) == {"request.anonymous", "request.unjustified"}
    assert jx(*policy, "--agent-id", "", "--justification", "why", "-c", "true").code == 126
    assert jx(*policy, "--agent-id", "ann", "--justification", "why", "-c", "true").code == 0


@pytest.mark.parametrize(
    "rule, policy, codes, tripped_by",
    [
        ("repeated_failures", "", ["exit 1", "exit 2", "true"] * 2 + ["exit 1"] * 3, 6),
        ("privilege_escalation", "", ["true", SEVERE, SEVERE], 1),
        ("failure_rate", "", ["true"] * 10 + [f"exit {n}" for n in range(1, 14)], 20),
        ("execution_rate", "[quota]\nruns = 5", ["true"] * 103, 100),
        ("resource_pressure", "[limits]\ndisk = 1m", [f"head -c {n}k /dev/zero >/tmp/f" for n in (500, 980, 990)], 1),
        (
            "unusual_program",
            "[alerts]\nhistory-runs = 3",
            ["dd --version", "ls", "id", "date", "dd --help"] + ["base64 --version"] * 2,
            5,
        ),
        ("quarantine", "[alerts]\nsilence = privilege_escalation", [f"{SEVERE} {n}" for n in range(5)], 2),
    ],
)
def test_one_cause_gives_one_alert_in_the_run_that_trips_it(jx, rule, policy, codes, tripped_by):
    run = runs(jx, [{"id": n, "code": code} for n, code in enumerate(codes)], policy)
    (alert,) = run.of_type("alert")
    assert (alert["rule"], alert["id"], alert["agent_id"]) == (rule, tripped_by, "ann") and alert["severity"]
    assert [record["type"] for record in run.records if record["id"] == tripped_by] == ["check", "alert", "result"]
    assert jx("log", "--type", "alert").records == [alert]


def test_a_cause_that_comes_back_after_a_quiet_hour_alerts_again(jx):
    for count, expected in (2, 0), (3, 1), (3, 1):
        assert len(runs(jx, ["false"] * count).of_type("alert")) == expected
        jx.age(3600)


def test_the_alert_command_gets_the_record_and_cannot_stall_the_run(each):
    seconds = unique_seconds()
    mail = each.outside / "mail"
    policy = f"[alerts]\ncommand = pwd >&2; cat >{mail}.new; mv {mail}.new {mail}; sleep {seconds}; true\n"
    policy += "command-timeout = 4"
    run = runs(each, [SEVERE + " '$(touch here)'"], policy)
    eventually(lambda: mail.exists() and processes_with(seconds))
    assert [json.loads(mail.read_text())] == run.of_type("alert") and run.stderr == ""
    eventually(lambda: "took too long" in (each.state / "alerts.log").read_text() and not processes_with(seconds))
    assert (each.state / "alerts.log").read_text().startswith(f"{each.state}\n")


@pytest.mark.slow
def test_1000_ordinary_runs_at_an_ordinary_pace_raise_no_alert(jx):
    jx.write("notes.txt", "b\na\n")
    work = ["ls -l", "sort notes.txt | head -1", "grep -rn a .", "python3 -c 'print(1)'", "git init -q; git status"]
    work += ["wc -l *", "sed -i s/a/b/ notes.txt", "find . -name '*.txt'", "tar czf /tmp/a.tgz .", "date; id; pwd"]
    alerts = []
    for _ in range(100):
        run = runs(jx, work)
        assert set(column(run, "status")) == {"ok"}
        alerts += run.of_type("alert")
        jx.age(60 * len(work))
    assert alerts == [] and standing(jx)["runs"] == 1000
