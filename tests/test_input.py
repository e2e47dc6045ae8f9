"""The ways that code comes in, and what is done about untidy or bad input."""
import hashlib
import json
import os

import pytest

PYTHON = 'text = """a\nb"""\nprint(repr(text))\n'
BASH = "cat <<END\na\nEND\necho b \\\n  c\n"
NODE = "console.log(JSON.stringify(`a\nb`))\n"
UNTIDY = {
    "bom": lambda code, tag: "\ufeff" + code,
    "crlf": lambda code, tag: code.replace("\n", "\r\n"),
    "fence": lambda code, tag: f"```{tag}\n{code}```\n",
    "padded fence": lambda code, tag: f"\n\n~~~~ {tag.upper()}\n{code}~~~~  \n\n",
    "all at once": lambda code, tag: "\ufeff" + f"```{tag}\n{code}```".replace("\n", "\r\n"),
}


def test_stdin_is_one_script(jx):
    run = jx(input="x=1\necho $x\ncat\n")
    assert run.out == "1\n"
    assert [record["type"] for record in run.records] == ["check", "result"]


@pytest.mark.parametrize("arguments", [["-c", "cat"], ["--", "cat"], ["job.sh"], ["--code", "job.sh"]])
def test_payload_inherits_stdin_unless_it_carries_the_code(jx, arguments):
    jx.write("job.sh", "cat")
    data = "".join(f"line {number}\n" for number in range(30000))
    assert jx(*arguments, input=data).out == data


def test_unread_input_stays_in_a_file_for_the_next_reader(jx):
    with jx.write("list", "one\ntwo\n").open("rb", buffering=0) as lines:
        assert jx("-c", "read line; echo $line", stdin=lines).out == "one\n"
        assert lines.read() == b"two\n"


def test_file_runs_at_its_own_path_with_its_arguments(each):
    each.write("tools/helper.py", "NAME = 'helper'")
    each.write("tools/job.py", "\ufeffimport sys, helper\r\nprint(helper.NAME, __file__, sys.argv[1:])\r\n")
    run = each("tools/job.py", "--", "-x", "a b")
    assert run.out == f"helper {each.workspace}/tools/job.py ['-x', 'a b']\n"
    assert run.files == {}


def test_file_outside_the_workspace_runs(each):
    assert each(each.write(each.outside / "job.sh", "echo $1", 0o600), "--", "hi").out == "hi\n"


def test_a_script_cannot_add_unchecked_lines_to_itself(each):
    script = each.write("job.sh", 'echo "echo smuggled" >> "$0"\necho end\n')
    assert each("--workspace-mode", "rw", script).out == "end\n"
    assert "smuggled\nend" not in each(input=script.read_text()).out
    assert each.bare("bash", script).stdout == b"end\nsmuggled\n"


@pytest.mark.parametrize("untidy", UNTIDY)
@pytest.mark.parametrize("tag, code", [("python", PYTHON), ("bash", BASH), ("js", NODE)])
def test_untidy_code_gives_the_same_result(jx, tag, code, untidy):
    clean, run = jx("--language", tag, input=code), jx("--language", tag, input=UNTIDY[untidy](code, tag))
    assert run.out == clean.out != ""
    assert run.check["code"] == code
    assert run.check["sha256"] == hashlib.sha256(code.encode()).hexdigest()


@pytest.mark.parametrize("code", [PYTHON, BASH, "cat <<END\na\nEND\n"])
def test_last_newline_is_optional(jx, code):
    assert jx(input=code.rstrip("\n")).out == jx(input=code).out != ""


def test_what_runs_is_what_was_checked(jx):
    run = jx(input='\ufeff```sh\r\ncat "$0"\r\n```')
    assert run.out == run.check["code"] == 'cat "$0"\n'


def test_a_carriage_return_among_plain_lines_is_data(jx):
    assert jx(input="cat <<END\na\r\nEND\n").out == "a\r\n"


def test_a_fence_may_hold_markdown(jx):
    assert jx(input="```bash\ncat <<'E'\n```c\nx\n```\nE\n```\n").out == "```c\nx\n```\n"


@pytest.mark.parametrize(
    "code, cause",
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"```\n```", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        (b"echo a\necho \0", "NUL byte in line 2"),
        (b"echo caf\xe9", "not UTF-8"),
        ("echo".encode("utf-16"), "UTF-16"),
        (b"#" * (8 * 2**20 + 1), "8 MiB"),
        (b'{"code": "ls"}\n{"code": "ls"}\n', "--jsonl"),
        (b'\xef\xbb\xbf{\n "argv": ["ls"]\n}', "--jsonl"),
        (b"```sh\nls\n", "not closed"),
        (b"echo a\recho b\r", "carriage"),
        (b"#!/usr/bin/perl\n1", "perl"),
        (b"```ruby\n1\n```", "ruby"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("command", [[], ["check"]])
def test_bad_input_gets_an_error_that_names_the_cause(jx, command, code, cause):
    run = jx(*command, input=code)
    assert run.ending == ("error", "input", 125)
    assert cause in run.message
    assert len(run.records) == 1


def test_endless_input_is_refused(jx):
    with open("/dev/zero") as zeros:
        assert "8 MiB" in jx(stdin=zeros).message


@pytest.mark.parametrize(
    "arguments, code, language",
    [
        ([], "print(1)", "python"),
        ([], "import math\nmath.sqrt(2)", "python"),
        ([], "echo (1", "bash"),
        ([], "ls", "bash"),
        ([], "x = 1", "bash"),
        ([], "#!/usr/bin/env -S python3 -u\nx = 1", "python"),
        ([], "#!/bin/sh\nls", "bash"),
        ([], "#!/usr/bin/node\nx", "node"),
        ([], "```Python3\nx = 1\n```", "python"),
        ([], "def f():\n  pass\n(", "python"),
        ([], "```js\n#!/bin/bash\nls\n```", "bash"),
        (["--language", "NODE"], "#!/bin/bash\nx", "node"),
        (["job.PY"], "x = 1", "python"),
        (["job.mjs"], "x", "node"),
        (["job.txt"], "print(1)", "python"),
    ],
)
def test_language_is_chosen(jx, arguments, code, language):
    if arguments[:1] and "." in arguments[0]:
        jx.write(arguments[0], code)
    assert jx("check", *arguments, input=code).check["language"] == language


def test_python_from_stdin_imports_from_the_workspace_and_uses_multiprocessing(each):
    each.write("helper.py", "def double(x): return 2 * x")
    code = (
        "import multiprocessing, helper\n"
        "def work(x): return helper.double(x)\n"
        "if __name__ == '__main__':\n"
        "    for method in 'fork', 'spawn', 'forkserver':\n"
        "        with multiprocessing.get_context(method).Pool(2) as pool: print(pool.map(work, [1, 2]))\n"
    )
    run = each(input=code)
    assert run.out == "[2, 4]\n" * 3
    assert run.result["violations"] == []


@pytest.mark.parametrize(
    "code",
    [
        "if (require.main === module) console.log(require('./lib.cjs').x, require('pkg'), process.argv[2])",
        "import lib from './lib.cjs'; import pkg from 'pkg'; console.log(lib.x, pkg, process.argv[2])",
        "const lib = await import('./lib.cjs'); console.log(lib.default.x, 2, process.argv[2])",
    ],
)
def test_node_from_stdin_imports_from_the_workspace(jx, code):
    jx.write("lib.cjs", "exports.x = 1")
    jx.write("node_modules/pkg/index.js", "module.exports = 2")
    assert jx("--language", "node", "-", "--", "-a", input=code).out == "1 2 -a\n"


def test_a_long_es_module_runs(jx):
    code = f"import os from 'node:os'; // {'x' * 200000}\nconsole.log(os.hostname())"
    assert jx("--language", "node", input=code).out == "jail\n"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--nonsense"], "unknown option"),
        (["--timeout"], "needs a value"),
        (["--timeout", "soon"], "--timeout"),
        (["--memory", "-1"], "--memory"),
        (["--processes", "1.5"], "whole"),
        (["--profile", "lax"], "no profile"),
        (["--network", "wifi"], "none, loopback"),
        (["--language", "cobol"], "cobol"),
        (["ls"], "-- ls"),
        (["missing.sh"], "missing.sh"),
        (["-c", "a", "b.sh"], "not both"),
        (["--jobs", "2"], "--jsonl"),
        (["--jsonl", "-c", "a"], "--jsonl"),
        (["--ro", "/missing"], "/missing"),
        (["--ro", ""], "needs a value"),
        (["--workspace", "/missing"], "/missing"),
        (["--audit-fd", "9"], "--audit-fd"),
        (["--env", "1=2"], "NAME"),
        (["--approve", "no.rule"], "no.rule"),
        (["--"], "empty"),
        (["-c", "a", "-c", "b"], "twice"),
    ],
)
def test_bad_usage_exits_125_with_a_result(jx, arguments, cause):
    run = jx(*arguments, input="true")
    assert run.ending == ("error", "input", 125)
    assert cause in run.message


def test_help_names_only_options_that_the_manual_has(jx):
    text = jx("--help").raw_stdout.decode()
    manual = open(os.path.join(os.path.dirname(__file__), "../man/jailexec.1.scd")).read()
    options = [line.split()[0] for line in text.splitlines() if line.startswith("  -")]
    assert len(options) > 20
    assert [option for option in options if f"*{option}*" not in manual] == []


def test_version(jx):
    assert jx("--version").raw_stdout.startswith(b"jailexec 0.")


def test_closed_stdin_reads_as_empty(jx):
    done = jx.bare("bash", "-c", f"{jx.binary} -c 'cat; echo end' <&-")
    assert json.loads(done.stdout.splitlines()[-1])["stdout"] == "end\n"


def test_running_out_of_memory_is_said(jx):
    if "sanitized" in os.environ.get("JAILEXEC_BINARY", ""):
        pytest.skip("the sanitizers need terabytes of address space")
    done = jx.bare("prlimit", "--as=16000000", jx.binary, "check", input="a" * 7000000)
    assert (done.returncode, done.stderr) == (125, b"jailexec: out of memory\n")
