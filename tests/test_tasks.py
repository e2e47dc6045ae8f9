"""Tasks, with bash for an agent: it does what the description says."""
import base64
import os
import random

import pytest

from harness import REPOSITORY, eventually, processes_with, unique_seconds
from mcp_client import Client, uploads
from sandboxes import IDENTITY
from scripted_server import make_certificate, serving

AGENT = "[task shell]\nargv = bash\nkey = MODEL_KEY model.example.com\n"
AGENT += "key = OTHER_KEY other.example.com\nendpoint = MODEL_URL\n"
KEY = {"MODEL_KEY": "made-up-key"}


def server(caller, *options, policy="", env=KEY):
    return Client(caller, "--tasks", "--policy", caller.policy(AGENT + policy), *options, env=env)


def begin(client, description, level=2, files={}, **more):
    return client.begin(
        "execute_task", task_description=description, agent="shell", yolo_level=level, files=uploads(files), **more
    )


def task(client, description, level=2, files={}, **more):
    return client.end(begin(client, description, level, files, **more))


def test_ten_tasks_at_once_stay_apart(each):
    each.write("hosts-own", "")
    seconds = unique_seconds()
    with server(each, "--profile", "high", "--timeout", "1") as client:
        job = f"cp in/n out; touch /tmp/t$(<out) ~/h$(<out); sleep {seconds}; echo /tmp/t? ~/h? *"
        tasks = [task(client, job, files={"in/n": b"%d" % n}, wait=0) for n in range(10)]
        assert {answer["status"] for answer in tasks} == {"running"}
        eventually(lambda: len(processes_with(seconds)) == 10)
        assert "still running" in client.call("download_files", session_id=tasks[0]["session_id"])["text"]
        for process in processes_with(seconds):
            os.kill(process, 15)
        for n, session in enumerate(answer["session_id"] for answer in tasks):
            status = client.call("get_sandbox_status", session_id=session, wait=60)
            assert (status["status"], status["output"]) == ("completed", f"/tmp/t{n} /jailexec/home/h{n} in out\n")
            assert client.download(session) == {"out": b"%d" % n} and status["duration_seconds"] > 0
            client.call("cleanup_sandbox", session_id=session)
            assert "no session" in client.call("get_sandbox_status", session_id=session)["text"]
    assert list((each.state / "sandboxes").iterdir()) == []


def test_the_levels_add_one_thing_each_and_the_jail_always_holds(each_online):
    each_online.write(each_online.outside / "canary", "")
    probes = {
        "model": "curl -fs model.example.com/hello",
        "endpoint": "curl -fs $MODEL_URL/hello",
        "reads": "cat given",
        "writes": "touch made",
        "fetches": "curl -fs other.example.com/hello",
        "unchecked": "printf '#!/bin/sh\\n' >/tmp/sudo; chmod +x /tmp/sudo; /tmp/sudo",
        "escapes": f"ls {each_online.outside}/canary || curl -fs 10.9.0.10/hello",
    }
    job = "\n".join(f"({probe}) &>/dev/null </dev/null && echo {name}" for name, probe in probes.items())
    with server(each_online, "--max-level", "4", env=KEY | {"MODEL_URL": "http://localhost:8080"}) as client:
        for level in 1, 2, 3, 4:
            assert task(client, job, level, {"given": b""})["output"].split() == list(probes)[: level + 2]
    with server(each_online, "--secret", "MODEL_KEY") as client:
        told = task(client, "echo $MODEL_KEY | tee key")
        assert (told["output"], client.download(told["session_id"])) == ("[secret]\n", {"key": b"[secret]\n"})
        assert client.call("download_files", session_id=told["session_id"], offset=1)["isError"]
    with server(each_online, "--audit-only", policy="network = none\nworkspace-mode = ro") as client:
        assert task(client, job, 3)["output"].split() == ["model"]
    with server(each_online, policy="[network]\nmode = none") as client:
        assert "--max-level" in task(client, "true", 4)["text"]
        assert task(client, job, 3)["output"].split() == ["model", "writes"]


def test_a_task_says_how_it_ended(jx):
    with server(jx, policy="timeout = 20") as client:
        failed = task(client, "echo half >done; echo oops >&2; exit 3")
        assert [failed[key] for key in ("status", "stderr", "exit_code", "isError")] == ["failed", "oops\n", 3, True]
        assert client.download(failed["session_id"]) == {"done": b"half\n"}
        late = task(client, "echo so far; sleep 9", timeout=1, wait=0)
        eventually(lambda: client.call("get_sandbox_status", session_id=late["session_id"])["output"] == "so far\n")
        assert client.call("get_sandbox_status", session_id=late["session_id"], wait=60)["status"] == "timeout"
        assert task(client, "true", timeout=21)["reason"]["rule"] == "request.loosens"
        assert (
            "the agents are claude-code, opencode, shell"
            in client.call("execute_task", task_description="a", agent="b")["text"]
        )
    with server(jx, env={}) as client:
        assert "set MODEL_KEY or OTHER_KEY" in task(client, "true")["text"]


@pytest.mark.parametrize("way", ["cancel", "cleanup"])
def test_a_running_task_can_be_ended(jx, way):
    seconds = unique_seconds()
    with server(jx) as client:
        number = begin(client, f"sleep {seconds}", wait=60 * (way == "cancel"))
        eventually(lambda: processes_with(seconds))
        if way == "cancel":
            client.cancel(number)
        else:
            client.call("cleanup_sandbox", session_id=client.end(number)["session_id"])
        eventually(lambda: not processes_with(seconds) and not any((jx.state / "sandboxes").iterdir()))
        assert client.request("ping") and client.others == []


def test_no_path_leaves_the_sandbox(each):
    canary = each.write(each.outside / "canary", "canary")
    with server(each) as client:
        for paths in ["../x"], ["a/../../x"], [str(canary)], [""], ["."], ["a", "./a"], ["a", "a/b"]:
            assert task(client, "true", files=dict.fromkeys(paths, b"new"))["status"] == "failed"
        assert (
            "base64" in client.call("execute_task", task_description="a", files=[{"path": "a", "content": "%"}])["text"]
        )
        job = f"ln -s {canary} link; ln -s {each.outside} folder; ln -sf ../../about given; touch 'a b\n'"
        session = task(client, job, files={"given": b"", "kept/as is": b"\xff"})["session_id"]
        assert client.download(session) == {"a b\n": b""}
        assert client.download(session, paths=["./kept//as is"]) == {"kept/as is": b"\xff"}
        for path in "link", "folder/canary", "../about", str(canary), "kept":
            assert client.call("download_files", session_id=session, paths=[path])["isError"]
        assert client.call("download_files", session_id=f"../sandboxes/{session}")["isError"]
    assert canary.read_text() == "canary" and not list(each.state.rglob("x"))


def test_a_large_file_comes_in_pieces(jx):
    content = random.Random(7).randbytes(7 * 2**20)
    with server(jx) as client:
        session = task(client, "cp big a; echo b >b", files={"big": content})["session_id"]
        received, more = {"a": b"", "b": b""}, {}
        while more is not None:
            answer = client.call("download_files", session_id=session, **more)
            for file in answer["files"]:
                received[file["path"]] += base64.b64decode(file["content"])
            more = {"paths": answer["remaining"], "offset": answer["next_offset"]} if "remaining" in answer else None
    assert received == {"a": content, "b": b"b\n"}


def from_terminal(caller, *words):
    return caller("task", "--policy", caller.policy(AGENT), "--level", "2", *words, env=KEY)


def test_a_task_from_the_terminal_saves_its_results_and_overwrites_nothing(each):
    each.write("data/a.csv", "1\n")
    far = each.write(each.outside / "far.csv", "2\n")
    job = "printf '\\e[1mbold\\e[0m \\e]0;title\\a\\n'; cat data/a.csv far.csv >sum; echo 3 >>data/a.csv; "
    job += "git init -q; echo gitdir: .. >data/.git; touch .envrc"
    for folder in "results", "results-2":
        run = from_terminal(each, job, "data", far)
        assert (run.code, run.raw_stdout) == (0, b"bold ?]0;title?\n")
        assert "shell is working on a copy of 2 files" in run.stderr and f"saved {folder}/sum" in run.stderr
        saved = each.workspace / folder
        assert {str(path.relative_to(saved)): path.read_text() for path in saved.rglob("*") if path.is_file()} == {
            "sum": "1\n2\n",
            "data/a.csv": "1\n3\n",
        }
    assert (each.workspace / "data/a.csv").read_text() == "1\n" and each("sandbox", "list").records == []
    assert (
        from_terminal(each, "touch part; exit 4", "--output", "out").code == 4
        and (each.workspace / "out/part").exists()
    )


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "say what to do"),
        ([" "], "description is empty"),
        (["summarise", "this"], "in quotes"),
        (["a", "--level", "5"], "--level takes"),
        (["a", "--output", ".."], "not empty"),
        (["a", "--agent", "opencode"], "not installed"),
    ],
)
def test_a_task_that_cannot_start_says_why(jx, words, cause):
    run = from_terminal(jx, *words)
    assert run.code == 125 and cause in run.stderr and jx("sandbox", "list").records == []


def test_a_task_saves_commits_as_a_bundle_and_names_deletions(each):
    each.shell(f"git init -q -b main app; cd app; {IDENTITY}; touch gone; git add .; git commit -qm first")
    job = "cd app; git switch -qc fix; echo fixed > new; git add .; git commit -qm fix; git switch -q main; rm gone"
    run = each("task", "--agent", "shell", "--policy", each.policy(AGENT), job, "app", env=KEY)
    assert run.code == 0 and "deleted app/gone" in run.stderr, run.stderr
    assert each.shell("git -C app fetch -q ../results/app.bundle fix; git -C app show FETCH_HEAD:new") == "fixed\n"
    with server(each) as client:
        assert task(client, "rm given", files={"given": b""})["files_deleted"] == ["given"]


@pytest.fixture
def model(tmp_path):
    make_certificate(tmp_path)
    with serving(tmp_path) as made:
        yield made


def keys_seen(model):
    return [headers["Authorization"] for _, _, headers in model.seen]


@pytest.mark.parametrize("start", ["https://127.0.0.1", "http://localhost"])
def test_the_model_gets_a_key_that_is_nowhere_in_the_jail(both_modes, model, start):
    key = "made-up-0123456789-abcdefghijklmnop"
    both_modes.write("search.sh", (REPOSITORY / "tests/agents/search.sh").read_text().replace(" /etc ", " "))
    authority = both_modes.write(both_modes.outside / "ca.pem", model.authority.read_text())
    env = {"MODEL_KEY": key, "MODEL_URL": f"{start}:{model.place.split(':')[1]}/v1", "SSL_CERT_FILE": str(authority)}
    job = f'curl -fsSo /dev/null -H "Authorization: $MODEL_KEY" $MODEL_URL/plain; bash search.sh {key[::-1]}'
    words = ["task", "--agent", "shell", "--policy", both_modes.policy(AGENT), job, "search.sh"]
    run = both_modes(*words, env=env)
    assert (run.raw_stdout, keys_seen(model)) == (b"searched\n", [key]) and "stand-in" not in run.stderr, run.stderr
    run = both_modes(*words, "--secret", "MODEL_KEY", env=env)
    assert run.raw_stdout.startswith(b"environment\n") and "stand-in" not in run.stderr, run.stderr


def test_an_endpoint_on_a_keys_line_gets_that_key_alone(jx, model):
    policy = jx.policy("[task two]\nargv = bash\nkey = A a.example.com $A_URL\nkey = B b.example.com $B_URL")
    env = {"A": "first-made-up", "B": "second-made-up", "A_URL": f"http://{model.place}"}
    job = 'for key in $A $B; do curl -fsS -H "Authorization: $key" $A_URL/plain; done'
    assert jx("task", "--agent", "two", "--policy", policy, "--level", "1", job, env=env).code == 0
    first, second = keys_seen(model)
    assert first == env["A"] and second != env["B"]


@pytest.mark.parametrize(
    "env, cause",
    [
        ({"MODEL_URL": "http://model.example.com"}, "MODEL_URL is not encrypted"),
        ({"MODEL_URL": "https://localhost:8443"}, "write 127.0.0.1"),
        ({"MODEL_URL": "https://gateway"}, "a name without a dot"),
        ({"MODEL_KEY": "short"}, "shorter than 8 bytes"),
    ],
)
def test_a_key_that_the_relay_cannot_fill_in_is_handed_over_with_a_warning(online, env, cause):
    run = online("task", "--agent", "shell", "--policy", online.policy(AGENT), "echo $MODEL_KEY", env=KEY | env)
    assert run.raw_stdout == b"[secret]\n" and "gets MODEL_KEY itself" in run.stderr and cause in run.stderr


def test_a_task_over_mcp_keeps_the_servers_denials(online):
    with server(online, "--deny-host", "model.example.com") as client:
        answer = task(client, "curl -fs model.example.com/hello || curl -fs www.example.com/hello", 3)
    assert answer["output"] == "hello\n" and "is denied" in answer["violations"][0]["message"]
