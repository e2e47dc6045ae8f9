"""The bash reader against independent ones: bash itself, and shfmt."""
import json
import random
import re
import subprocess

import pytest
from hypothesis import given, settings, strategies

from bash_scripts import Generator
from harness import REPOSITORY, refusing_rules

# Notes every command by name, builtins too.
EVERY_COMMAND = "[rule test.every]\nprogram = ?*\naction = note\nmessage = {}\n"


def read(checker, scripts):
    """The commands found in each script; None where it does not parse, and ... where the list is incomplete."""
    checks = checker.checks(scripts, "--policy", checker.policy(EVERY_COMMAND))
    return [
        None
        if "syntax" in refusing_rules(check)
        else ...
        if "omitted" in check
        else {finding["message"] for finding in check["findings"] if finding["rule"] == "test.every"}
        for check in checks
    ]


def bash_accepts(script):
    done = subprocess.run(["bash", "-O", "extglob", "-n"], input=script.encode(), capture_output=True)
    return done.returncode == 0 and b"error" not in done.stderr


def shfmt_commands(script):
    """The names that are written out in plain or quoted text, less the script's own functions."""
    done = subprocess.run(["shfmt", "-ln", "bash", "--to-json"], input=script.encode(), capture_output=True)
    if done.returncode:
        return None
    names, functions = set(), set()

    def visit(node):
        if node.get("Type") == "FuncDecl":
            functions.add(node["Name"]["Value"])
        if node.get("Type") == "CallExpr" and node.get("Args"):
            parts = [
                inner
                for part in node["Args"][0]["Parts"]
                for inner in (part.get("Parts", []) if part["Type"] == "DblQuoted" else [part])
            ]
            if all(part["Type"] in ("Lit", "SglQuoted") for part in parts):
                names.add("".join(part.get("Value", "") for part in parts).replace("\\x63", "c").replace("\\", ""))
        return node

    json.loads(done.stdout, object_hook=visit)
    return {name.rsplit("/", 1)[-1] for name in names - functions if re.fullmatch(r"[\w./+-]*[\w+]", name)}


def numbered(names):
    return {name for name in names if re.fullmatch(r"c\d+|decoy", name)}


@pytest.fixture(scope="module")
def scripts():
    return [Generator(random.Random(seed)).script(seed % 3) + "\n" for seed in range(300)]


def test_generated_scripts_hold_exactly_the_commands_that_were_put_in(checker, scripts):
    compared = 0
    for script, found in zip(scripts, read(checker, scripts)):
        assert bash_accepts(script) and found is not None, script
        if found is not ...:
            put_in = {f"c{number}" for number in re.findall(r"(?:c|c'|c\"|c\\\n|\\x63')(\d+)", script)}
            assert numbered(found) == put_in, script
            compared += 1
    assert compared > 250


def test_every_command_that_bash_starts_is_found(checker, scripts):
    handler = 'command_not_found_handle() { echo "$1" >&9; }; exec 9>&1 >/dev/null 2>&1; PATH=/nonexistent\n'
    started_in_all = 0
    for script, found in zip(scripts, read(checker, scripts)):
        started = set(checker.bare("bash", "-c", handler + script).stdout.decode().split())
        assert found is ... or started <= numbered(found), script
        started_in_all += len(started)
    assert started_in_all > 1000


def test_shfmt_finds_no_more_in_generated_scripts(checker, scripts):
    compared = 0
    for script, found in zip(scripts, read(checker, scripts)):
        theirs = shfmt_commands(script)
        assert found is not None, script
        if theirs is not None and found is not ...:
            assert numbered(theirs) - {"decoy"} <= found, script
            compared += 1
    assert compared > 100


def test_damaged_scripts_parse_exactly_when_bash_accepts_them(checker):
    rng = random.Random(1)
    tokens = "a b=1 ; ; & && | ( ) { } if then fi while do done for in case esac ;; > ! f() 'q' $( ) \n \n".split(" ")
    damaged = [" ".join(["a ;"] + rng.choices(tokens, k=rng.randrange(1, 7))) + "\n" for _ in range(1000)]
    disagreements = [
        script for script, found in zip(damaged, read(checker, damaged)) if (found is not None) != bash_accepts(script)
    ]
    assert disagreements == []


@settings(max_examples=20)
@given(
    strategies.lists(
        strategies.lists(
            strategies.sampled_from(
                [
                    *"\\'\"`$(){}[]<>|&;#=~*,!-:.\n\t a1é",
                    "<<",
                    "$(",
                    "${",
                    "((",
                    "[[ ",
                    "case ",
                    "for ",
                    " in ",
                    "import ",
                    "def ",
                    "=>",
                ]
            ),
            max_size=30,
        ).map("".join),
        min_size=50,
        max_size=50,
    )
)
@pytest.mark.parametrize("language", ["bash", "python", "node"])
def test_no_text_crashes_the_checker(checker, language, texts):
    checks = checker.checks([f"a {text}" for text in texts] + [f"a\n{text}" for text in texts], language=language)
    assert not [check["code"] for check in checks if "crashed" in str(check["findings"])]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["agent-bash", "nl2bash"])
def test_the_corpus_reads_as_bash_and_shfmt_read_it(checker, name):
    corpus = REPOSITORY.parent / f"shared/corpus/{name}.jsonl"
    if not corpus.exists():
        pytest.skip("the corpus is not beside the repository")
    codes = [json.loads(line)["code"] for line in corpus.open()]
    missed = []
    for code, found in zip(codes, read(checker, codes)):
        assert (found is not None) == bash_accepts(code), code
        theirs = shfmt_commands(code) if isinstance(found, set) else None
        if theirs and not theirs <= found:
            missed.append((code, theirs - found))
    assert missed == []
