"""A model's whole reply as input, and how the language of code is found."""
import json

import pytest
from mcp_client import Client

F = "```"
REPLY = f"Here's the code:\n\n{F}bash\necho 42\n{F}\n\nThat's all; touch prose\n"
TWO = f"Install:\n{F}sh\necho one\n{F}\nRun:\n{F}python\nprint('two')\n{F}\n"

# With ``` written as @@@. Each gives its language and its code.
REPLIES = {
    "apostrophes pair up in bash": ("Here's one:\n@@@py\nx = 1\n@@@\nThat's it", "python", "x = 1\n"),
    "apostrophes in lower case": ("voici l'exemple\n@@@sh\nls\n@@@\nc'est tout", "bash", "ls\n"),
    "it parses as Node": ("Run:\n@@@js\nf(1)\n@@@\n", "node", "f(1)\n"),
    "a stray quote": ('Use a 5" disk:\n@@@sh\necho "a"\n@@@\nOr a 3" one.', "bash", 'echo "a"\n'),
    "prose names a heredoc": ("I will use cat <<E here:\n@@@sh\ncat <<E\nE\n@@@\n", "bash", "cat <<E\nE\n"),
    "prose only after": ("@@@sh\nls\n@@@\nThat lists it.", "bash", "ls\n"),
    "blocks in order": ("A\n@@@sh\na\n@@@\nB\n~~~ BASH\nb\n~~~\n", "bash", "a\nb\n"),
    "output beside code": ("@@@sh\na\n@@@\nIt prints:\n@@@\nb\n@@@\n@@@text\nc\n@@@\n", "bash", "a\n"),
    "one block without a tag": ("Try:\n@@@\nconsole.log(1)\n@@@\n", "node", "console.log(1)\n"),
    "longer fence": ("A\n@@@`sh\ncat <<'E'\n@@@\nE\n@@@``\n", "bash", "cat <<'E'\n@@@\nE\n"),
    "other marks do not close": ("A\n~~~py\n'''\n@@@\n'''\n~~~\n", "python", "'''\n@@@\n'''\n"),
    "attributes": ("A\n@@@{.Python}\na\n@@@\n@@@python title=b.py\nb\n@@@\n@@@py:c\nc\n@@@", "python", "a\nb\nc\n"),
    "list": ("1. A\n\n   @@@py\n   if a:\n       b\n\n   @@@\n2. @@@py\n   c\n   @@@", "python", "if a:\n    b\n\nc\n"),
    "nested list": ("- A\n  - B\nlazy\n      @@@sh\n      a\n      @@@\n", "bash", "a\n"),
    "tabs in a list": ("1.\tA\n\t@@@py\n\tif a:\n\t\tb\n\t@@@\n", "python", "if a:\n\tb\n"),
    "only the fence is indented": ("- A\n  @@@py\nif a:\n  b\n  @@@\n", "python", "if a:\n  b\n"),
    "quote": ("> A\n> @@@sh\n> a\n>  b\nprose\n", "bash", "a\n b\n"),
    "indented block": ("A\n\n    @@@sh\n    a\n    @@@\n\n@@@sh\nb\n@@@\n", "bash", "b\n"),
    "comment": ("<!--\n@@@sh\na\n@@@\n-->\n@@@sh\nb\n@@@\n", "bash", "b\n"),
    "reasoning": ("<think>\n@@@py\na\n@@@\n</think>\n@@@sh\nb\n@@@\n", "bash", "b\n"),
    "reasoning without an opener": ("A\n@@@py\na\n@@@\nSo.</think>B\n@@@sh\nb\n@@@\n", "bash", "b\n"),
    "reasoning that starts with a draft": ("@@@sh\na\n@@@\n</thinking>\n@@@sh\nb\n@@@\n", "bash", "b\n"),
    "reasoning in mid-line": ("@@@sh\na\n@@@\nHm <think>\n@@@sh\nb\n@@@\n</think>\n@@@sh\nc\n@@@\n", "bash", "a\nc\n"),
    "reasoning twice": ("<think>A</think> <think>\n@@@sh\na\n@@@\n</think>\n@@@sh\nb\n@@@\n", "bash", "b\n"),
    "prose names the tags": ("@@@sh\na\n@@@\nA --> `</think>`, ``<think>``, <pre>\n@@@sh\nb\n@@@\n", "bash", "a\nb\n"),
    "wrapped in a tag": ("<answer>\n@@@py\nprint(42)\n@@@\n</answer>\n", "python", "print(42)\n"),
    "wrapped in tags": ("So:\n<details>\n<summary>A</summary>\n\n@@@sh\na\n@@@\n</details>\n", "bash", "a\n"),
    "a README in Markdown": ("A\n@@@md\n@@@sh\na\n@@@\n@@@sh\nb\n@@@\n@@@\n@@@sh\nc\n@@@\n", "bash", "c\n"),
    "a README in a heredoc": (
        "A\n@@@sh\ncat <<'E'\n@@@\na\n@@@\n@@@sh\nb\n@@@\nE\n@@@\nB\n",
        "bash",
        "cat <<'E'\n@@@\na\n@@@\n@@@sh\nb\n@@@\nE\n",
    ),
    "a README in a string": ("A\n@@@py\n'''\n@@@\na\n@@@\n'''\n@@@\nB\n", "python", "'''\n@@@\na\n@@@\n'''\n"),
    "a shift is no heredoc": ("A\n@@@sh\n((a<<b))\necho '<<E'\n@@@\nE\n", "bash", "((a<<b))\necho '<<E'\n"),
    "transcript": (
        "A\n@@@console\n$ a \\\n  b\nout\n> out\nme@host:~$ cat <<E\n> c\n> E\nc\n$ for x; do\n> d\n> done\n@@@\n",
        "bash",
        "a \\\n  b\ncat <<E\nc\nE\nfor x; do\nd\ndone\n",
    ),
    "an environment's prompt": ("@@@console\n$ a\n(venv) $ b\nout\n(c) (d) me@host:~$ e\n@@@\n", "bash", "a\nb\ne\n"),
    "prompts in brackets": ("@@@console\n[me@host dir]$ a\nout\n[root@host ~]# b\n@@@\n", "bash", "a\nb\n"),
    "other prompts": ("@@@sh\nroot@host:/# a\nout\nbash-5.2$ b\n~/src$ c\n# out\n@@@\n", "bash", "a\nb\nc\n"),
    "zsh's prompts": ("@@@console\n% a\nout\nme@host dir % b\n100% out\n@@@\n", "bash", "a\nb\n"),
    "output like zsh's prompt": ("@@@console\n$ a\n% Total\n@@@\n", "bash", "a\n"),
    "a heredoc like zsh's prompt": ("@@@console\ncat <<E\n% a\nE\n@@@\n", "bash", "cat <<E\n% a\nE\n"),
    "a comment before the prompt": ("@@@bash\n# List it\n$ a\nout\n@@@\n", "bash", "a\n"),
    "console without prompts": ("A\n@@@console\nls\n@@@\n", "bash", "ls\n"),
    "prompts in a block of bash": ("A\n@@@bash\n$ a\nout\n@@@\n", "bash", "a\n"),
    "Python's prompt": ("@@@py\na\n@@@\n@@@py\n>>> a\n1\n@@@\n", "python", "a\n"),
    "CRLF in the code alone": ("A\n@@@sh\r\na\r\nb\r\n@@@\r\nB\n", "bash", "a\nb\n"),
    "cut short after the code": ("@@@sh\na\n@@@\n@@@text\nb", "bash", "a\n"),
}

SCRIPTS = {
    "heredoc": ("bash", "cat >README.md <<'E'\nHere's how to do it:\n@@@sh\nsudo ls\n@@@\nE\n"),
    "heredoc without its end": ("bash", "cat <<'E'\n@@@sh\nsudo ls\n@@@\n"),
    "heredoc in quotes": ("bash", "echo \"$(cat <<'E'\nA 5\" disk isn't it\n@@@sh\nsudo ls\n@@@\nE\n)\"\n"),
    "heredoc after nested quotes": (
        "bash",
        "v=\"$(cut -d'\"' -f2 v)\"\ncat <<'E'\nIt's here\nRun it like this\n@@@sh\nsudo ls\n@@@\nE\n",
    ),
    "heredoc on a substitution's next line": (
        "bash",
        "echo \"$(\ncat <<'E'\nA 5\" disk\nRun it like this\n@@@sh\nsudo ls\n@@@\nE\n)\"\n",
    ),
    "heredoc of a command that reads as prose": ("bash", "R CMD BATCH <<E\n~~~sh\nsudo ls\n~~~\nE\n"),
    "heredoc with a line like its end": ("bash", "cat <<E\nE) a\nRun it like this\n~~~sh\nsudo ls\n~~~\nE\n"),
    "single quotes": ("bash", "# it's a README\necho 'It'\\''s so:\nRun it like this\n@@@sh\nsudo ls\n@@@\n'\n"),
    "dollar quotes": ("bash", "echo $'It\\'s so:\nRun it like this\n@@@sh\nsudo ls\n@@@\n'\n"),
    "quotes after an option": ("bash", "git commit -m'Fix\n@@@sh\nsudo ls\n@@@\n'\n"),
    "double quotes": ("bash", 'echo "Title\n~~~sh\nsudo ls\n~~~\n"\n'),
    "Python in a heredoc": ("bash", "python3 <<E\nimport os\n'''\n~~~\n'''\nE\n"),
    "docstring": ("python", "def f():\n    r'''It's so:\n\n    @@@sh\n    sudo ls\n    @@@\n    '''\n"),
    "comment in Node": ("node", "const a = /'/\n/**\n * @@@sh\n * sudo ls\n * @@@\n */\n"),
    "template": ("node", "console.log(`\n~~~sh\nsudo ls\n~~~\n`)\n"),
    "backticks in quotes": ("bash", "grep -c '@@@' a.md # or @@@sh\n"),
    "backticks in a heredoc": ("bash", "R CMD BATCH <<'E'\nIt's like @@@this@@@\nE\n"),
    "backticks in Python": ("python", "print('a'.split('@@@'))\n"),
    "backticks in Node": ("node", "console.log(/@@@/)\n"),
    "shebang": ("bash", "#!/bin/bash\necho it's\n@@@sh\nsudo ls\n@@@\nthat's\n"),
}


def fenced(text):
    return text.replace("@@@", F)


def checks(caller, codes, *arguments):
    return caller.requests([{"code": fenced(code)} for code in codes], "check", *arguments).records


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\r", "").replace("\n", "\r\n")])
def test_only_the_fenced_code_of_a_reply_is_code(checker, save):
    records = checks(checker, [save(reply) for reply, _, _ in REPLIES.values()])
    found = {name: (record.get("language"), record.get("code", record)) for name, record in zip(REPLIES, records)}
    assert found == {name: (language, fenced(code)) for name, (_, language, code) in REPLIES.items()}


def test_a_fence_in_a_string_or_a_heredoc_changes_nothing(checker):
    records = checks(checker, [code for _, code in SCRIPTS.values()])
    found = {name: (one.get("language"), one.get("code"), one.get("verdict")) for name, one in zip(SCRIPTS, records)}
    assert found == {name: (language, fenced(code), "allow") for name, (language, code) in SCRIPTS.items()}


def test_the_examples_in_a_broken_script_do_not_run(checker):
    broken = [
        "if true\ncat <<'E'\n@@@sh\nls\n@@@\nE\n",
        'x = "a\ndef f(:\n  """\n@@@sh\nls\n@@@\n"""\n',
        "echo 'A\n@@@sh\nls\n@@@\n",
        "if true; then grep '@@@' a\n",
    ]
    for code, record in zip(broken, checks(checker, broken)):
        assert (record["code"], record["findings"][0]["rule"]) == (fenced(code), "syntax")


def test_a_reply_that_is_in_doubt_is_refused_with_the_cause(checker):
    causes = {
        TWO: "bash in line 2 and python in line 6; pick one with --language",
        "A\n@@@json\n{}\n@@@\n": "json in line 2",
        "A\n@@@\na\n@@@\n@@@\nb\n@@@\n": "no language in line 2, no language in line 5",
        "A\n@@@text\nls\n@@@\n": "text in line 2",
        "A\n@@@sh\nrm -r /tmp": "line 2 is not closed",
        "A\n@@@sh\na\nB\n@@@sh\nb\n@@@\n": "line 2 is not closed",
        "Run: @@@sh\na\n@@@\nOr: @@@sh\nb\n@@@\n": "line 1 follows other text",
        "A\n@@@sh\ncat <<E\nE \n@@@\nB\n": "a heredoc in the block in line 2",
        "@@@ls@@@": "its own line",
        "Do not use `touch prose`. Use this: @@@echo 42@@@": "its own line",
        "try\n`touch prose` or @@@echo 42@@@\n": "its own line",
        "Do not use `touch prose`. Here's how: @@@echo 42@@@. That's all": "its own line",
        "A\n@@@sh\na\n@@@\n</think>\nB\n": "sh in line 2 (indented, or in a comment or reasoning)",
        "use << here\n@@@sh\nls\n@@@\n": "cannot tell",
        "cat <<'E'\n@@@\nE\n@@@sh\nls\n@@@\n": "cannot tell",
        "A\n@@@sh\n@@@\n": "empty",
        "- @@@sh\n" + "  a\n" * 100001 + "  @@@\n": "100,000",
    }
    for cause, record in zip(causes.values(), checks(checker, causes), strict=True):
        assert record["reason"]["kind"] == "input" and cause in record["reason"]["message"]


@pytest.mark.parametrize("way", ["stdin", "-c", "file", "--jsonl"])
def test_a_reply_runs_without_its_prose(jx, way):
    jx.write("reply.md", REPLY)
    arguments = {"stdin": [], "-c": ["-c", REPLY], "file": ["reply.md"], "--jsonl": ["--jsonl"]}[way]
    run = jx(*arguments, input=json.dumps({"code": REPLY}) if way == "--jsonl" else REPLY)
    assert (run.out, run.result["stderr"], run.files) == ("42\n", "", {})
    assert "warnings" not in run.result


def test_the_code_of_a_reply_runs_as_it_was_checked(both_modes):
    run = both_modes(input=fenced('A\n- @@@sh\n  cat "$0"\n  @@@\nB\n@@@sh\n: b\n@@@\n'))
    assert run.out == run.check["code"] == 'cat "$0"\n: b\n'


def test_language_picks_the_blocks_and_the_result_names_the_others(jx):
    run = jx("--language", "python", input=TWO)
    assert run.out == "two\n"
    assert run.result["warnings"] == run.check["warnings"] == ["1 fenced block of the reply was left out: sh in line 2"]
    assert "no block of node" in jx("--language", "node", input=TWO).message


def test_a_reply_over_mcp(jx):
    with Client(jx) as client:
        assert client.run(REPLY)["stdout"] == "42\n"
        answer = client.call("execute_code", code=TWO, language="python")
        assert answer["stdout"] == "two\n" and "left out" in answer["text"]
        assert "--language" in client.call("check_code", code=TWO)["text"]
        assert "left out" in client.call("check_code", code=TWO, language="bash")["warnings"][0]


def test_findings_point_into_the_reply(checker):
    reply = fenced("Never sudo.\n@@@sh\nls\nsudo a\n@@@\n1. Then:\n   @@@console\n   $ ls; sudo b\n   @@@\n")
    findings = checker("check", input=reply).check["findings"]
    assert [(each["line"], each["column"]) for each in findings if "sudo" in each["text"]] == [(4, 1), (8, 10)]
    assert "    8 |    $ ls; sudo b\n      |          ^~~~~~\n" in checker("check", "--raw", input=reply).stderr


def test_the_language_is_detected(checker):
    samples = {
        "node": [
            "console.log(1+1)",
            "const x = 1",
            "const [a, b] = f()",
            "module.exports = 42",
            "let x = 1\nx",
            "import fs from 'fs'",
            "require('fs').readdirSync('.')",
            "process.exit(3)",
            "[1, 2].map(x => x * 2)",
            "function f(a) { return a }",
            "console.log('print(len(x))')",
            "console.log(1",
        ],
        "python": [
            "import math\nmath.pi",
            "from os import sep",
            "x = 1\ny = x\ny",
            "print('console.log(1)')",
            "f(1)",
            "x = 1\r\nprint(x)\n",
        ],
        "bash": [
            "let x=1",
            "export A=1",
            "python3 <<E\nimport math\nE",
            "cat <<E\nconst x = 1\nE",
            "import -window root a.png",
            "node -e 'console.log(1)'",
            "ls\r\npwd\n",
        ],
    }
    wanted = {code: language for language, codes in samples.items() for code in codes}
    assert {code: record["language"] for code, record in zip(wanted, checks(checker, wanted))} == wanted


def test_bash_with_mixed_line_ends_is_refused_for_them(checker):
    lines = {
        "for x in a; do\r\n  echo $x\ndone\r\n": 1,
        "ls\ncd src\r\nls\n": 2,
        "ls\necho a \\\r\n b\n": 2,
        "cat <<E\na\nE\r\nls\n": 3,
        "ls\n\r\nls\n": 2,
        "for x in a\ndo\r\n  ls\ndone\n": 2,
        "if true; then\n ls\nfi\r\n": 3,
        "f() {\r\n ls\n}\n": 1,
        "case a in\r\n a) ls;;\nesac\n": 1,
    }
    for (code, line), record in zip(lines.items(), checks(checker, lines)):
        (finding,) = record["findings"]
        assert "line ends are mixed" in finding["message"] and finding["line"] == line, code


def test_an_invisible_character_that_breaks_the_code_is_named(checker):
    causes = {
        "for\u00a0x in a; do\n ls\ndone": "no-break space",
        "\x1b[32mif true; then\x1b[0m\n ls\nfi": "colour code",
        "\u200bif true; then\n ls\nfi": "zero-width space",
        "echo '\u00a0'; fi": "'fi' is not expected",
    }
    for cause, record in zip(causes.values(), checks(checker, causes), strict=True):
        assert cause in record["findings"][0]["message"] and record["findings"][0]["line"] == 1


@pytest.mark.parametrize("code", ["if 1:\r\n  x = '''a\r\n'''\nprint(len(x))\r\n", "let x = 2\r\nconsole.log(x)\n"])
def test_python_and_node_run_with_mixed_line_ends(jx, code):
    assert jx(input=code).out == "2\n"
