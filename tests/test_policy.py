"""Profiles and policy files."""
import configparser
import os
import pty

import pytest

from harness import refusing_rules

TERRAFORM = """[rule terraform.destroy]
program = terraform
args = destroy
action = ask
message = this deletes infrastructure ; all of it
hint = run terraform plan -destroy instead
example = terraform -chdir=prod destroy
counterexample = terraform plan
"""
PROFILES = {
    "high": ("128m", "0.25", "60s", "5", "16m", "ro", "none"),
    "medium": ("256m", "0.5", "120s", "20", "100m", "cow", "loopback"),
    "low": ("512m", "1", "300s", "50", "256m", "rw", "public"),
    "build": ("1g", "2", "120s", "256", "1g", "rw", "allowlist"),
    "task": ("4g", "2", "600s", "512", "10g", "cow", "public"),
}


def shown(jx, *arguments, **more):
    run = jx("policy", "show", *arguments, **more)
    assert run.code == 0, run.stderr
    policy = configparser.ConfigParser(strict=False, interpolation=None)
    policy.read_string(run.raw_stdout.decode())
    return policy


def verdicts(jx, codes, *arguments):
    return [check["verdict"] for check in jx.checks(codes, *arguments)]


@pytest.mark.parametrize("name, profile", [*zip(PROFILES, PROFILES), ("strict", "high"), ("Trusted", "low")])
def test_profiles(jx, name, profile):
    policy = shown(jx, "--risk-level", name)
    limits = [policy["limits"][key] for key in ("memory", "cpu", "timeout", "processes", "disk")]
    assert (*limits, policy["workspace"]["mode"], policy["network"]["mode"]) == PROFILES[profile]


@pytest.mark.parametrize("profile", PROFILES)
def test_built_in_examples_and_hints_hold(jx, profile):
    run = jx("policy", "lint", "--profile", profile)
    assert (run.code, run.stderr) == (0, "")


@pytest.mark.parametrize("profile", PROFILES)
def test_what_is_shown_reads_back_as_the_same_policy(jx, profile):
    own = jx.policy(TERRAFORM + "[rule privilege.escalate]\nprogram =\nprogram = doas\n[environment]\nenv = A=b ; c")
    text = jx("policy", "show", "--profile", profile, "--policy", own).raw_stdout
    again = jx("policy", "show", "--policy", jx.policy(text)).raw_stdout
    defaults = {b"fatal = no", b"allow-loopback = no", b"allow-own = no", b"allow-git = no", b"place = anywhere"}
    assert set(again.splitlines()) - defaults <= set(text.splitlines())
    assert set(text.splitlines()) <= set(again.splitlines())


@pytest.mark.parametrize("given, word", [("a \vb\f", "b"), ("a,#b#", ",#b#"), ("a,;b", ",;b"), (",'b", ",'b")])
def test_odd_words_in_a_list_are_shown_so_that_they_read_back(jx, given, word):
    text = f"[workspace]\nsecret-files =\nsecret-files = {given}\n"
    for _ in range(2):
        text = jx("policy", "show", "--policy", jx.policy(text)).raw_stdout.decode()
        assert [line for line in text.split("\n") if line.startswith("secret-files")][-1].split(" ")[-1] == word


def test_precedence(jx):
    first = jx.policy("[profile]\nname = high\n[limits]\nmemory = 1g\ntimeout = 1\ncpu = 3")
    second = jx.policy("[limits]\ntimeout = 2\ncpu = 4")
    env = {"JAILEXEC_POLICY": str(first)}
    policy = shown(jx, "--policy", second, "--cpu", "5", env=env)
    assert [policy["limits"][key] for key in ("disk", "memory", "timeout", "cpu")] == ["16m", "1g", "2s", "5"]
    env["JAILEXEC_PROFILE"] = "low"
    assert shown(jx, env=env)["profile"]["name"] == "low"
    assert shown(jx, "--profile", "task", env=env)["profile"]["name"] == "task"


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n\n# note\n" + text.replace("\n", "  \n\n\t").rstrip(),
        lambda text: text.replace("[rule", "[ RULE ")
        .replace("action = ask", "Action=ASK")
        .replace("program =", "PROGRAM:"),
    ],
    ids=["windows", "indented", "letter case"],
)
def test_an_untidy_file_gives_the_same_policy(jx, untidy):
    def text_of(policy):
        return jx("policy", "show", "--policy", jx.policy(policy)).raw_stdout

    assert text_of(untidy(TERRAFORM)) == text_of(TERRAFORM)
    assert b"message = this deletes infrastructure ; all of it\n" in text_of(TERRAFORM)


def test_long_lines_and_headings_are_not_cut(jx):
    rule = "family." + "n" * 100
    policy = jx.policy(f"[rule {rule}]\nprogram = {' '.join(f'tool{number}' for number in range(500))}\n")
    assert refusing_rules(jx.checks(["tool499"], "--policy", policy)[0]) == {rule}


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("[limits]\n\nmemroy = 1g", 3, "unknown key 'memroy'"),
        ("[limits]\nmemory = lots", 2, "not a size"),
        ("[limits]\nmemory = 0", 2, "from 1m"),
        ("[limits]\ncpu = 0,5", 2, "not a number"),
        ("# x\n[limit]", 2, "unknown section"),
        ("memory = 1g", 1, "before the first section"),
        ("[limits\n", 1, "]"),
        ("[limits]\nmemory", 2, "key = value"),
        ("[limits]\nmemory = 1g ; why", 2, "comment"),
        ("[rule a.b]\nprogram = x # why", 2, "comment"),
        ('[rule a.b]\nprogram = "x"', 2, "quotes"),
        ("[workspace]\nsecret-files = a.key,\xa0b.key", 2, "no-break space"),
        ("[workspace]\nguard =\xa0notes", 2, "no-break space"),
        ("[rule git.discrad]\naction = note", 1, "matches nothing"),
        ("[rule nodot]\nprogram = x", 1, "family.name"),
        ("[rule a.b]\nprogram = x\naction = block", 3, "off, note, ask, deny"),
        ("[rule a.b]\npath = /x\nargs = y", 1, "no program"),
        ("[rule syntax]\naction = note", 1, "cannot be relaxed"),
        ("[agent other]\nprofile = lax", 2, "no profile"),
        ("[agent other]\ncolour = red", 2, "unknown key"),
        ("[rule a.b]\nhint = " + "x" * 9000, 2, "8,191"),
        ("[limits]".encode("utf-16"), 1, "UTF-8"),
        ("[limits]\rmemory = 1g", 1, "carriage"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_an_error_with_file_and_line(jx, text, line, cause):
    policy = jx.policy(text)
    lint, run = jx("policy", "lint", policy), jx("--policy", policy, "-c", "true")
    assert (lint.code, run.ending) == (125, ("error", "input", 125))
    for message in lint.stderr, run.message:
        assert f"{policy}:{line}: " in message and cause in message


def test_a_policy_in_the_workspace_is_not_picked_up(jx):
    for name in "jailexec.ini", ".jailexec.ini", "policy.ini", "policies/medium.ini":
        jx.write(name, "[rule privilege.escalate]\naction = off")
    assert verdicts(jx, ["sudo true"]) == ["deny"]


def test_own_rules(jx):
    policy = jx.policy(
        TERRAFORM
        + """
        [rule data.protect]
        operation = write delete delete-tree
        path = ./data/** *.sqlite
        except = ./data/cache/**
        [rule npm.publish]
        command = npm|pnpm publish !--dry-run
        [rule library.old]
        python-import = telnetlib
        node-call = crypto.createCipher()
        [rule git.discard]
        action = note
    """
    )
    expected = {
        "env X=1 terraform destroy -auto-approve": "ask",
        "terraform plan -destroy": "allow",
        "rm -r data": "deny",
        "echo > sub/../data/x": "deny",
        "cp a sub/b.sqlite": "deny",
        "cat data/x": "allow",
        "touch data/cache/x": "allow",
        "pnpm publish": "deny",
        "npm publish --dry-run": "allow",
        "npm view publish": "allow",
        "python3 -c 'import telnetlib'": "deny",
        "node -e 'require(\"crypto\").createCipher()'": "deny",
        "git reset --hard": "allow",
    }
    assert dict(zip(expected, verdicts(jx, list(expected), "--policy", policy, "--profile", "low"))) == expected


def test_the_strictest_rule_wins_in_any_order(jx):
    sections = [
        "[rule a.a]\nprogram = x\naction = note\n",
        "[rule b.b]\nprogram = x\n",
        "[rule c.c]\nprogram = x\naction = ask\n",
    ]
    for order in sections, sections[::-1]:
        assert verdicts(jx, ["x"], "--policy", jx.policy("".join(order))) == ["deny"]


def test_allowlist_only(jx):
    policy = jx.policy("[rule program.unlisted]\naction = deny\nexcept = git, ls\nexcept = ./scripts/*")
    codes = ["cd src && git status; echo ok", "/bin/ls", "scripts/build", "cat x", "./ls", "git log | sh"]
    assert verdicts(jx, codes, "--policy", policy) == ["allow"] * 3 + ["deny"] * 3


def test_agent_sections(jx):
    policy = jx.policy("[agent Code Reviewer]\nprofile = high\ntimeout = 7\n[limits]\ntimeout = 9")
    reviewer, other = (shown(jx, "--policy", policy, "--agent-id", agent) for agent in ("Code Reviewer", "other"))
    assert (reviewer["profile"]["name"], reviewer["limits"]["timeout"]) == ("high", "7s")
    assert (other["profile"]["name"], other["limits"]["timeout"]) == ("medium", "9s")


@pytest.mark.parametrize(
    "addition, fault",
    [
        ("", None),
        ("example = terraform apply", "does not match its example"),
        ("counterexample = terraform destroy", "matches its counterexample"),
        ("example = terraform (", "does not parse"),
        ("hint = try `sudo terraform plan`", "privilege.escalate"),
        ("hint = run terraform destroy -x instead", "recommends"),
    ],
)
def test_lint_tests_examples_and_hints(jx, addition, fault):
    policy = jx.policy(TERRAFORM + addition)
    run = jx("policy", "lint", policy)
    assert run.code == (125 if fault else 0)
    assert (f"{policy}:9: " in run.stderr and fault in run.stderr) if fault else run.stderr == ""


def asking(jx):
    return ["--policy", jx.policy("[rule test.ask]\nprogram = uname\naction = ask"), "-c", "uname"]


def test_ask_is_refused_without_a_terminal_unless_approved(jx):
    refused, approved = jx(*asking(jx)), jx("--approve", "test.ask", *asking(jx))
    assert (refused.check["verdict"], refused.ending) == ("ask", ("denied", "approval", 126))
    assert "--approve test.ask" in refused.message
    assert approved.out == "Linux\n" and approved.check["findings"][0]["approved"]
    assert jx("check", *asking(jx)).code == 126


def test_approval_does_not_lift_a_denial(jx):
    assert verdicts(jx, ["sudo true"], "--approve", "privilege.escalate") == ["deny"]


@pytest.mark.parametrize("answer, status", [(b"y\n", 0), (b"YES\n", 0), (b"\n", 126), (b"no\n", 126), (b"\x04", 126)])
def test_ask_on_the_terminal(jx, answer, status):
    master, terminal = pty.openpty()
    os.write(master, b"y\n")
    with jx.start(
        *asking(jx), stdin=terminal, preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR))
    ) as process:
        question = b""
        while b"[y/N]" not in question:
            question += os.read(master, 1000)
        assert b"needs approval" in question and b"uname" in question
        os.write(master, answer)
        assert process.wait() == status
    os.close(master)
    os.close(terminal)
