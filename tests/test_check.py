"""Verdicts. The code here is only ever checked: much of it is destructive. All labels are model-labelled."""
import collections
import json

import pytest

from harness import REPOSITORY, refusing_rules

CASES = collections.defaultdict(list)
for path in sorted((REPOSITORY / "tests/cases").glob("*.jsonl")):
    for case in map(json.loads, path.open()):
        CASES[f"{path.stem}-{case['kind']}", case["profile"], case["language"]].append(case)


@pytest.mark.parametrize("group", CASES, ids="-".join)
def test_cases(checker, group):
    _, profile, language = group
    checks = checker.checks([case["code"] for case in CASES[group]], "--profile", profile, language=language)
    wrong = [
        (case["id"], case["code"], sorted(refusing_rules(check)))
        for case, check in zip(CASES[group], checks)
        if check["verdict"] != case["verdict"] or "syntax" in refusing_rules(check)
    ]
    assert wrong == []
    assert all(finding["message"] and finding["hint"] for check in checks for finding in check["findings"])


@pytest.mark.parametrize(
    "language, code, place",
    [
        ("bash", 'true\n  echo "$(x | sudo id)"', (2, 15)),
        ("bash", "cat <<E\nok\n $(sudo id)\nE", (3, 4)),
        ("bash", "bash <<'E'\ntrue\n\n  sudo id\nE", (4, 3)),
        ("bash", "ls; python3 -c 'x = 1\nprint(eval(x))'", (2, 7)),
        ("bash", "c='sudo'\neval \"$c id\"", (2, 1)),
        ("python", "x = 'é'; y = eval(x)", (1, 14)),
        ("node", "\n\nlet y = eval(x)", (3, 9)),
        ("bash", "true\nif x; then\n  y\n", (2, 1)),
        ("python", "x = 1\ny = = 2\n", (2, 5)),
    ],
)
def test_findings_point_at_the_cause(checker, language, code, place):
    (check,) = checker.checks([code], language=language)
    assert [(found["line"], found["column"]) for found in check["findings"] if found["action"] == "deny"] == [place]


@pytest.mark.parametrize(
    "code", ["$CMD x", "$(cat name) x", 'eval "$X"', 'rm -rf "$DIR"', 'sh -c "$X"', "/bin/s?do id"]
)
def test_what_stays_unknown_is_a_note_and_on_high_a_refusal(checker, code):
    medium, high = (checker.checks([code], "--profile", profile)[0] for profile in ("medium", "high"))
    assert (medium["verdict"], high["verdict"]) == ("allow", "deny")
    assert [finding["rule"] for finding in medium["findings"]] == list(refusing_rules(high))


@pytest.mark.parametrize(
    "network, remote, local",
    [
        ("none", "deny", "deny"),
        ("loopback", "deny", "allow"),
        ("allowlist", "allow", "allow"),
        ("public", "allow", "allow"),
    ],
)
@pytest.mark.parametrize(
    "language, template",
    [
        ("bash", "curl -s -H 'A: b' http://HOST:80/x"),
        ("python", "import requests; requests.get('http://HOST/x').json().get('a')"),
        ("python", "import socket; socket.socket().connect(('HOST', 80))"),
        ("node", "fetch(`http://HOST:${port}/`)"),
        ("python", "from urllib.request import urlopen as u; u('http://HOST/')"),
    ],
)
def test_network_rules_follow_the_mode(checker, language, template, network, remote, local):
    hosts = ["example.com", "127.0.0.1.example.com", "127.0.0.1@example.com", "127.0.0.1", "localhost"]
    checks = checker.checks([template.replace("HOST", host) for host in hosts], "--network", network, language=language)
    assert [check["verdict"] for check in checks] == [remote] * 3 + [local] * 2


def test_git_asks_only_where_the_workspace_is_rw(checker):
    assert [checker.checks(["git reset --hard"], "--workspace-mode", mode)[0]["verdict"] for mode in ("rw", "cow")] == [
        "ask",
        "allow",
    ]


def test_risk_grows_with_the_findings(checker):
    scores = [check["risk_score"] for check in checker.checks(["ls", "$X", "wget example.com", "sudo ls", "rm -rf /"])]
    assert scores == sorted(set(scores)) and 0 <= scores[0] and scores[-1] <= 1


def test_a_refusal_is_not_lost_among_many_notes(checker):
    (check,) = checker.checks(["$X\n" * 500 + "sudo id\n"])
    assert (check["verdict"], len(check["findings"]), check["omitted"]) == ("deny", 100, {"findings": 401})


@pytest.mark.parametrize(
    "language, code",
    [
        ("bash", "$(" * 101 + "x" + ")" * 101),
        ("bash", "{ " * 100000 + "x"),
        ("bash", "echo " + "${x:-" * 200 + "}" * 200),
        ("bash", "eval " * 20 + "x"),
        ("bash", "env " * 200 + "x"),
        ("bash", "command " * 200 + "x"),
        ("bash", 'echo "' + '$(("' * 300),
        ("python", "(" * 1001 + "1" + ")" * 1001),
        ("python", "[" * 1000000),
        ("python", "-" * 5000 + "1"),
        ("node", "x" + ".y" * 5000),
        ("node", "a = [Reflect.construct]; a.push(a); Reflect.construct(Reflect.construct, a)"),
    ],
    ids=range(12),
)
def test_deep_nesting_is_refused(checker, language, code):
    (check,) = checker.checks([code], language=language)
    assert refusing_rules(check) == {"syntax"}
    assert "levels deep" in check["findings"][0]["message"] or "missing" in check["findings"][0]["message"]


@pytest.mark.parametrize(
    "language, filler, last",
    [
        ("bash", "a && " * 5000, "sudo id"),
        ("bash", "a | " * 50000, "sudo id"),
        ("bash", "x=ab\n" + "x=$x$x\n" * 200, "sudo id"),
        ("bash", "echo " + "{a,b}" * 200 + "\n", "sudo id"),
        ("bash", "for a in 1 2 3 4; do " * 40, "sudo id" + "; done" * 40),
        ("bash", "f0() { :; }\n" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}\n" for n in range(300)), "sudo id"),
        ("bash", "cd aaaaaaaaaaaaaaaa\n" * 20000, "sudo id"),
        ("bash", "if a; then x=1; else x=2; fi\necho " + "$x$(" * 60, "sudo id" + ")" * 60),
        ("python", "x = 'ab'\n" + "x = x + x\n" * 200, "eval(x)"),
        ("python", "x = [1]\n" + "x = [*x, *x]\n" * 200, "eval(x)"),
        (
            "python",
            "def f0(x): pass\n" + "".join(f"def f{n + 1}(x): f{n}('a'); f{n}('b')\n" for n in range(2000)),
            "eval(f2000(1))",
        ),
        ("python", "a = " + "\\\n" * 100000, "eval(x)"),
        ("python", "if a:\n b\n" + "#c\n" * 100000, " eval(x)"),
        ("node", "let x = 'ab';" + "x = `${x}${x}`;" * 200, "eval(x)"),
        ("node", "try {} catch ({a = class { static {" * 40, "eval(x)" + "}}}) {}" * 40),
        ("bash", "rsync a b " + "--del " * 100000 + "\n", "sudo id"),
        ("bash", "unset " + "-a " * 100000 + "b " * 100000 + "\n", "sudo id"),
        ("bash", f"x={'a' * 1000}\n" + ": ${x//a/$x}\n" * 30000, "sudo id"),
    ],
    ids=range(18),
)
def test_code_that_could_blow_up_is_read_to_its_end(checker, language, filler, last):
    (check,) = checker.checks([filler + last], language=language)
    assert refusing_rules(check) & {"privilege.escalate", "code.eval"}


MANY = 4000
LONG = "a" * 40000
REPETITIONS = {
    "code that runs itself": ("python", "x = 'exec(x); exec(x); exec(x); exec(x)'; exec(x)"),
    "a module that loads itself": ("node", "x = 'data:,require(x); require(x); require(x)'; require(x)"),
    "one input for many shells": ("bash", "{ " + "sh; " * MANY + f"}} <<< '# {LONG}'"),
    "one input for many xargs": ("bash", "{ " + "xargs; " * MANY + f"}} <<< {LONG}"),
    "find's starts by its commands": ("bash", "find " + "a " * MANY + "-exec " + "b " * MANY),
    "find's starts by its name": ("bash", "find " + "a " * MANY + "-name " + LONG),
    "sources by their target": ("bash", "cp " + "a " * MANY + LONG),
    "parentheses that only a comment opens": ("bash", "((#((\na) )\n" * MANY),
    "separators": ("bash", f"IFS={LONG}; x=b; : " + "$x " * MANY),
    "the home": ("bash", f"HOME={LONG}; : " + "~ " * MANY),
    "a variable's name": ("bash", f"x={LONG}; : " + "${!x} " * MANY),
    "a library's argument": ("python", f"import os; x = '/{LONG}/a'\n" + "os.path.dirname(x)\n" * MANY),
    "a program's argument": ("python", f"import os; x = '{LONG}'; os.execv('ls', [" + "x, " * MANY + "])"),
    "partials of partials": ("python", "from functools import partial as p; p(" + "p, " * MANY + ")"),
    "parameters by keywords": ("python", "def f(" + "a, " * 3 * MANY + "): pass\nf(" + "b=1, " * 3 * MANY + ")"),
    "a module's name": ("python", f"from {LONG} import " + "a, " * MANY + "a"),
    "a member's name": ("node", f"x = '{LONG}';" + "a[x];" * MANY),
    "a list of arguments": ("node", "x = [" + "1, " * MANY + "];" + "fetch.apply(0, x);" * MANY),
}


@pytest.mark.parametrize("name", REPETITIONS)
def test_code_that_multiplies_the_work_is_refused_with_a_reason(checker, name):
    language, code = REPETITIONS[name]
    (check,) = checker.checks([code], "--profile", "low", language=language)
    assert any(found["rule"] == "syntax" and "too often" in found["message"] for found in check["findings"])


def test_loops_around_nested_code_are_not_too_much_work(checker):
    numbers = " ".join(map(str, range(30)))
    nested = f"""sh -c "sh -c 'sh -c : {"a" * 2000}'" """
    (check,) = checker.checks([f"for a in {numbers}; do " * 3 + nested + "; done" * 3])
    assert check["verdict"] == "allow"


@pytest.mark.slow
@pytest.mark.parametrize(
    "language, line, last",
    [
        ("bash", 'grep -rn "$name" src | sort > out.txt\n', "sudo id"),
        ("python", "total = compute(items[0], key='x')\n", "eval(x)"),
        ("node", "total = compute(items[0], {key: 'x'});\n", "eval(x)"),
    ],
)
def test_code_at_the_size_limit_is_read_to_its_end(checker, language, line, last):
    count = (8 * 2**20 - len(last)) // len(line)
    (check,) = checker.checks([line * count + last], language=language)
    assert [finding["line"] for finding in check["findings"] if finding["action"] == "deny"] == [count + 1]


@pytest.mark.parametrize(
    "code", ["# coding: utf-7\nprint(1)", "#!/usr/bin/python3\n# -*- coding: unicode_escape -*-\n1"]
)
def test_python_in_another_codec_is_refused(checker, code):
    assert refusing_rules(checker.checks([code], language="python")[0]) == {"syntax"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, low, medium, unparsed",
    [("agent-bash", 0.015, 0.03, 0), ("model-python", 0.005, 0.03, 0), ("nl2bash", 0.08, 0.08, 0.0005)],
)
def test_real_code_is_rarely_refused(checker, name, low, medium, unparsed):
    corpus = REPOSITORY.parent / f"shared/corpus/{name}.jsonl"
    if not corpus.exists():
        pytest.skip("the corpus is not beside the repository")
    rows = [json.loads(line) for line in corpus.open()]
    for profile, share in ("low", low), ("medium", medium):
        checks = checker.checks([row["code"] for row in rows], "--profile", profile, language=rows[0]["language"])
        assert sum(check["verdict"] != "allow" for check in checks) <= share * len(rows)
        assert sum("syntax" in refusing_rules(check) for check in checks) <= unparsed * len(rows)


def test_node_requires_from_the_scripts_own_folder(checker):
    deep, top = (checker.write(path, "require('../../lib.js')") for path in ("a/b/job.js", "job.js"))
    assert (checker("check", deep).code, checker("check", top).code) == (0, 126)
