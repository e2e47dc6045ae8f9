"""Honest work runs on medium, without a finding or a violation."""
import json
import shutil
import socket

import pytest

from harness import REPOSITORY, processes_with, unique_seconds


def clean(run):
    assert run.result["violations"] == [], run.result
    return run.out


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.mark.slow
def test_pandas_groups(anywhere):
    anywhere.write("sales.csv", "shop,total\na,1\nb,2\na,3\n")
    code = "import pandas as pd\nprint(pd.read_csv('sales.csv').groupby('shop').total.sum().to_dict())"
    assert clean(anywhere(input=code)) == "{'a': 4, 'b': 2}\n"


@pytest.mark.slow
def test_matplotlib_draws(anywhere):
    run = anywhere(
        input="import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig('plot.png')\n"
        "print(open('plot.png', 'rb').read(4))"
    )
    assert (clean(run), run.files) == ("b'\\x89PNG'\n", {"plot.png": "created"})


@pytest.mark.slow
def test_pytest_passes(anywhere):
    anywhere.write("test_it.py", "def test_it(tmp_path, capfd):\n    assert tmp_path.is_dir()\n")
    assert "1 passed" in clean(anywhere("-c", "python3 -m pytest -q"))


def test_gcc_with_make(anywhere):
    anywhere.write("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    anywhere.write("Makefile", "hello: hello.c\n\t@gcc -o $@ $<\n")
    run = anywhere("-c", "make -j2 && ./hello")
    assert (clean(run), run.files) == ("hello\n", {"hello": "created"})


@pytest.mark.parametrize("mode", ["cow", "rw"])
def test_git_commits_and_finds_no_placeholder(anywhere, mode):
    anywhere.shell("git init -q; echo a > a")
    code = "git add -A && git commit -qm first && git ls-files && git init -q sub && git -C sub status --short"
    assert clean(anywhere("--workspace-mode", mode, "-c", code)) == "a\n"


@pytest.mark.parametrize("profile", ["medium", "high"])
def test_node_says_hello(anywhere, profile):
    if profile == "high":
        anywhere.needs_namespaces("the profile high refuses to run")
    assert clean(anywhere("--profile", profile, "-c", "node -e 'console.log(1)'")) == "1\n"


@pytest.mark.slow
def test_java_says_hello(anywhere):
    require("javac")
    anywhere.write("Hello.java", 'class Hello { public static void main(String[] a) { System.out.println("hello"); } }')
    assert clean(anywhere("-c", "javac Hello.java && java Hello && java Hello.java")) == "hello\nhello\n"


def test_asyncio_wakes_from_a_thread(anywhere):
    assert (
        clean(anywhere(input="import asyncio, time\nprint(asyncio.run(asyncio.to_thread(time.sleep, 0.3)))"))
        == "None\n"
    )


def test_process_pools(anywhere):
    code = (
        "from concurrent.futures import ProcessPoolExecutor\nimport multiprocessing\nif __name__ == '__main__':\n"
        "    print(list(ProcessPoolExecutor(2).map(abs, [-1])))\n"
        "    print(multiprocessing.get_context('forkserver').Pool(2).map(abs, [-2]))"
    )
    assert clean(anywhere(input=code)) == "[1]\n[2]\n"


def test_a_background_job_is_not_waited_for(anywhere):
    seconds = unique_seconds()
    assert clean(anywhere("--timeout", "20", "-c", f"echo hi; sleep {seconds} &")) == "hi\n"
    assert not processes_with(seconds)


def test_output_through_tee_is_complete(anywhere):
    run = anywhere.requests([{"code": "exec > >(tee log) 2>&1; echo hi"}] * 10)
    assert [result["stdout"] for result in run.of_type("result")] == ["hi\n"] * 10


def test_a_function_that_keeps_starting_bash_is_killed(anywhere):
    code = "again() { [ $SHLVL -lt 60 ] && bash -c again; sleep 5; }; export -f again; again"
    assert anywhere("-c", code).ending == ("killed", "processes", 137)


@pytest.mark.parametrize("mode", ["cow", "rw"])
def test_a_file_moves_across_folders(anywhere, mode):
    anywhere.shell("touch f; mkdir sub")
    code = "import os\nos.rename('f', 'sub/f')\nprint(os.listdir('sub'))"
    assert clean(anywhere("--workspace-mode", mode, input=code)) == "['f']\n"


def test_home_and_tmp_are_writable(anywhere):
    fixed = "/tmp/x /var/tmp/x" if anywhere.has_namespaces else "$TMPDIR/x"
    code = f"mkdir -p ~/.cache/a && touch ~/.cache/a/x $(mktemp) {fixed} && seq 300000 | sort -S 1M -rn | tail -1"
    assert clean(anywhere("-c", code)) == "1\n"


def test_small_things_that_programs_expect(anywhere):
    code = """echo a > /dev/stderr; cat <(echo b); cd $TMPDIR; mkfifo p; echo c > p & cat p
              awk 'BEGIN { print "d" }'; getent hosts localhost >/dev/null; printf é | wc -m
              head -c1 /dev/random | wc -c; python3 -c 'import os, ssl; os.openpty()
print(ssl.create_default_context().cert_store_stats()["x509"] > 0)'"""
    assert clean(anywhere("-c", code)).split() == ["b", "c", "d", "1", "1", "True"]


def test_a_server_and_its_client_on_loopback(anywhere):
    anywhere.write("page", "hello")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    code = (
        f"python3 -m http.server {port} &>/dev/null & until curl -fs http://127.0.0.1:{port}/page; do sleep 0.05; done"
    )
    assert clean(anywhere("-c", code)) == "hello"


def test_sockets_made_inside_work(anywhere):
    code = (
        "import os, socket\nfor path in 'here', os.environ['TMPDIR'] + '/there', '\\0' + os.getcwd():\n"
        "    server = socket.socket(socket.AF_UNIX)\n"
        "    server.bind(path); server.listen(); socket.socket(socket.AF_UNIX).connect(path)"
    )
    assert clean(anywhere("--profile", "low", input=code)) == ""


@pytest.mark.slow
def test_humaneval(anywhere):
    corpus = REPOSITORY.parent / "shared/corpus/humaneval.jsonl"
    if not corpus.exists():
        pytest.skip("the HumanEval corpus is not beside the repository")
    programs = [json.loads(line)["code"] for line in corpus.open()]
    statuses = [anywhere(input=code).result["status"] for code in programs]
    assert [(status, "eval(" in code) for code, status in zip(programs, statuses) if status != "ok"] == [
        ("denied", True)
    ]
    assert len(statuses) == 164
