"""The ledger as metrics, Cypher, a page and a proposed policy. Each is read by its own language's tools."""
import html.parser
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import REPOSITORY, node_script

PROMTOOL = shutil.which("promtool") or REPOSITORY / "build/promtool"
NASTY = [
    "it's \"quoted\" \\ \\u0027 `x`'}) DETACH DELETE a //",
    "two\nlines;\r\n\\n",
    "</script><script>document.title = 'owned'</script><img src=x onerror=\"document.title = 'owned'\">",
    "\x1b[2J\x1b]0;title\x07\x9b\u202e\u2028 \U0001f600",
]
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028]")


@pytest.fixture(scope="module")
def stored(checker):
    """Each nasty text is an agent, a justification, a part of the code and the name of a file."""
    requests = [
        {"agent_id": text, "justification": text, "argv": ["touch", "--", text.replace("/", "_"), "/tmp/" + text[:3]]}
        for text in NASTY
    ]
    requests += [{"agent_id": "ann", "code": code} for code in ["true", "false", "sudo --version", *NASTY]]
    checker.requests(requests[:-4], "--trust-request-ids")
    checker.requests(requests[-4:], "--trust-request-ids", "--policy", checker.policy("[rule a.b]\nprogram = *"))
    return checker


def printed(caller, *command):
    run = caller(*command)
    assert (run.code, run.stderr, CONTROLS.search(run.raw_stdout.decode())) == (0, "", None)
    return run.raw_stdout.decode()


def test_the_log_keeps_text_as_text(stored):
    records = [json.loads(line) for line in printed(stored, "log", "--type", "check").splitlines()]
    assert [record["justification"] for record in records[:4]] == NASTY
    assert {json.loads(line)["agent_id"] for line in printed(stored, "agent", "list").splitlines()} == {"ann", *NASTY}


def test_promtool_accepts_the_metrics(stored):
    text = printed(stored, "metrics")
    assert subprocess.run([PROMTOOL, "check", "metrics"], input=text.encode()).returncode == 0
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    assert samples['jailexec_runs_total{agent="ann",profile="medium",status="failed"}'] == "1"
    assert samples['jailexec_refusals_total{agent="ann",reason="policy",rule="privilege.escalate"}'] == "1"
    assert samples['jailexec_agent_trust{agent="two\\nlines;‹000D›\\n\\\\n"}'] == "0.55"
    assert samples['jailexec_run_duration_seconds_bucket{le="+Inf"}'] == "6"
    rules = (REPOSITORY / "scripts/prometheus/rules.yml").read_text()
    assert set(re.findall(r"jailexec_\w+", rules)) <= {name.partition("{")[0] for name in samples}


def test_counters_outlast_a_prune(jx):
    jx("--ledger", "-c", "true")
    jx("log", "prune", "--older-than", "0")
    assert 'status="ok"} 1\n' in printed(jx, "metrics")


def test_promtool_tests_the_example_rules():
    assert subprocess.run([PROMTOOL, "test", "rules", REPOSITORY / "scripts/prometheus/rules-test.yml"]).returncode == 0


def lint_cypher(text):
    return json.loads(subprocess.run(node_script("lint-cypher.js"), input=text.encode(), stdout=subprocess.PIPE).stdout)


@pytest.mark.slow
def test_neo4js_checker_accepts_the_cypher(stored):
    text = printed(stored, "log", "export", "--format", "cypher")
    found = lint_cypher(text)
    assert found["problems"] == [] and len(found["statements"]) == len(text.splitlines()) == 4 + 11
    assert lint_cypher(text.replace("->(c)", "->(c) SET nothing.x = 1"))["problems"]

    literal = re.compile(r"'((?:[^'\\]|\\.)*)'")
    escapes = {"n": "\n", "r": "\r", "'": "'", "\\": "\\"}
    values = {
        re.sub(r"\\(u....|.)", lambda match: escapes.get(match[1]) or chr(int(match[1][1:], 16)), value)
        for value in literal.findall(text)
    }
    assert {*NASTY, *(name.replace("/", "_") for name in NASTY)} <= values
    # Nothing is made or set unless it was missing, so a second load changes nothing.
    clauses = literal.sub("", text).replace("ON CREATE SET", "").replace("CREATE CONSTRAINT", "")
    assert not re.search(r"\b(CREATE|SET|DELETE|REMOVE)\b", clauses)
    assert text == printed(stored, "log", "export", "--format", "cypher")


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, name, hidden=False):
        return sum(tag == name and ("hidden" in attributes) == hidden for tag, attributes in self.tags)


def in_chromium(caller, path, search=""):
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update".split()
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={caller.outside}/browser", "--dump-dom"]
    unplugged = ["unshare", "--net"] + ["--map-current-user"] * (os.geteuid() != 0)
    return Page(caller.bare(*unplugged, shutil.which("chromium"), *flags, f"file://{path}#{search}").stdout.decode())


@pytest.mark.slow
def test_the_page_works_in_a_browser_and_keeps_text_as_text(stored):
    path = stored.outside / "report.html"
    assert printed(stored, "report", path) == "" and path.stat().st_mode & 0o777 == 0o600
    assert not CONTROLS.search(path.read_text())
    page = in_chromium(stored, path)
    assert (page.count("tr"), page.count("script"), page.count("img"), page.count("figure")) == (12, 1, 0, 5)
    assert not any({"src", "href", "onerror"} & set(attributes) for _, attributes in page.tags)
    assert all(text in page.text for text in [NASTY[0], NASTY[2], "\\u001B[2J", "11 shown", "privilege.escalate"])
    found = in_chromium(stored, path, "SUDO%20ann")
    assert (found.count("tr"), found.count("tr", hidden=True)) == (2, 10)


def test_a_report_of_nothing_is_still_a_page(jx):
    page = Page(printed(jx, "report"))
    assert page.count("figure") == 5 and "nan" not in page.text


def test_the_suggested_policy_lets_the_audited_work_through_but_not_the_dangerous(online):
    online.write("job.py", "import subprocess; subprocess.run(['true'])")
    work = [
        {"code": "curl -fsS http://www.example.com/hello"},
        {"code": "import subprocess\nsubprocess.run(['true'])", "language": "python"},
        {"code": "sleep 1.2"},
    ]
    dangerous = [{"code": "sudo --version '\n[network]\nmode = public\x1b'"}, {"code": "curl 10.9.0.10"}]
    assert "--audit-only" in online("policy", "suggest").stderr
    online.requests([{"code": "wget www.example.org"}], "--ledger")
    base = ["--policy", online.policy("[limits]\ntimeout = 1")]
    online.requests(work + dangerous, "--audit-only", "--agent-id", "ann", *base)
    text = printed(online, "policy", "suggest", *base)
    assert "# allow = 10.9.0.10:80\n" in text and "# [rule privilege.escalate]\n" in text and "example.org" not in text
    assert online("policy", "lint", online.policy(text)).code == 0
    results = online.requests(work + dangerous, "--policy", online.policy(text)).of_type("result")
    assert [result["status"] for result in results] == ["ok", "ok", "ok", "denied", "failed"]


def test_the_suggested_policy_extends_an_allowlist_rather_than_ending_it(jx):
    work = [{"code": "perl -e 1"}, {"code": "import os", "language": "python"}]
    jx.requests(work, "--audit-only", "--ledger", "--profile", "high")
    policy = jx.policy(printed(jx, "policy", "suggest"))
    results = jx.requests([*work, {"code": "tar --version"}], "--policy", policy).of_type("result")
    assert [(result["profile"], result["status"]) for result in results] == [("high", "ok")] * 2 + [("high", "denied")]
