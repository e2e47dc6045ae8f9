"""What is printed, and the exit status."""
import base64
import json
import os
import re
import subprocess

import pytest


def test_records_have_the_documented_shape(jx):
    run = jx("-c", "echo out; echo err >&2; echo x > out.csv; exit 3")
    for record in run.records:
        assert (record["v"], record["id"]) == (1, run.check["id"])
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record["time"])
    assert run.check.items() >= {"profile": "medium", "language": "bash", "verdict": "allow", "findings": []}.items()
    assert (
        run.result.items()
        >= {
            "status": "failed",
            "exit_code": 3,
            "stdout": "out\n",
            "stderr": "err\n",
            "truncated": False,
            "files": [{"path": "out.csv", "change": "created"}],
            "network": [],
            "violations": [],
        }.items()
    )
    assert "reason" not in run.result and run.code == 3
    assert run.result["workspace"].items() >= {"mode": "cow", "kept": False}.items()
    assert set(run.result["isolation"]["layers"]) == set("user mount pid net ipc uts cgroup landlock seccomp".split())
    assert run.result["usage"]["memory_peak_bytes"] > 0 and run.result["usage"]["processes_peak"] >= 1


def test_refused_code_does_not_run(jx):
    run = jx("--workspace-mode", "rw", input="touch ran\necho é;  sudo --version")
    assert run.ending == ("denied", "policy", 126)
    assert run.check["findings"] == [
        {
            "rule": "privilege.escalate",
            "action": "deny",
            "line": 2,
            "column": 10,
            "text": "sudo --version",
            "message": "sudo raises privileges",
            "hint": "run the command without sudo",
        }
    ]
    assert run.check["risk_score"] == run.result["risk_score"] == 0.9
    assert not (jx.workspace / "ran").exists()


@pytest.mark.parametrize("code, status", [("touch ran", 0), ("touch ran; sudo --version", 126)])
@pytest.mark.parametrize("mode, types", [("check", ["check"]), ("--dry-run", ["check", "plan"])])
def test_check_and_dry_run_run_nothing(jx, code, status, mode, types):
    run = jx(mode, "--profile", "low", "-c", code)
    assert ([record["type"] for record in run.records], run.code) == (types, status)
    assert not (jx.workspace / "ran").exists()


def test_plan_names_variables_without_their_values(jx):
    run = jx("--dry-run", "--env", "TOKEN=hunter2", "-c", "true")
    (plan,) = run.of_type("plan")
    assert "TOKEN" in plan["environment"] and b"hunter2" not in run.raw_stdout
    assert {"kind": "overlay", "path": str(jx.workspace), "source": str(jx.workspace), "writable": True} in plan[
        "mounts"
    ]


def test_audit_only_reports_and_runs(jx):
    run = jx("--audit-only", "-c", "print(eval('1 + 1'))")
    assert (run.check["verdict"], run.check["audit_only"], run.out) == ("deny", True, "2\n")


@pytest.mark.parametrize(
    "code, status",
    [
        ("exit 124", 124),
        ("exit 126", 126),
        ("exit 137", 137),
        ("exit 153", 153),
        ("kill -SEGV $$", 139),
        ("kill -KILL $$", 137),
        ("kill -TERM $$", 143),
    ],
)
def test_the_payloads_own_ending_is_a_failure_without_a_reason(jx, code, status):
    assert jx("-c", code).ending == ("failed", None, status)


def test_a_missing_program_fails_as_in_a_shell(jx):
    run = jx("--", "no-such-program")
    assert run.ending == ("failed", None, 127)
    assert "no-such-program" in run.result["stderr"]


def test_bytes_that_are_not_utf8_are_kept_exactly(jx):
    result = jx("-c", r"printf 'a\xff\0b'; printf 'é' >&2; touch $'\xfe\n'").result
    assert (result["stdout"], base64.b64decode(result["stdout_base64"])) == ("a\ufffd\0b", b"a\xff\0b")
    assert result["stderr"] == "é" and "stderr_base64" not in result
    assert base64.b64decode(result["files"][0]["path_base64"]) == b"\xfe\n"


def test_nothing_in_a_record_moves_a_terminal_or_breaks_a_line(jx):
    text = "\x1b[2J\x7f\x85\x9b\u2028\u2029"
    run = jx("-c", f"printf %s '{text}'")
    assert run.out == text
    assert run.raw_stdout.decode().replace("\n", "").isprintable()


def test_long_output_keeps_its_start_and_its_end(jx):
    result = jx("--max-output", "1k", "-c", "echo start; yes ééé | head -n 50000; echo end").result
    kept = result["stdout"].encode()
    assert kept.startswith(b"start\n") and kept.endswith(b"end\n") and 1018 <= len(kept) <= 1024
    assert result["truncated"] and "stdout_base64" not in result
    assert result["omitted"]["stdout_bytes"] == 10 + 7 * 50000 - len(kept)


def test_output_at_the_limit_is_whole(jx):
    result = jx("--max-output", "5", "-c", "printf 12345").result
    assert (result["stdout"], result["truncated"]) == ("12345", False)


def test_lists_have_caps(jx):
    result = jx("-c", "touch f{1..1005}; for i in {1..205}; do /bin/true; done").result
    assert (len(result["files"]), len(result["programs"])) == (1000, 200)
    assert result["omitted"] == {"files": 5, "programs": 7}


def test_stream_shows_output_while_it_runs(jx):
    with jx.start("--stream", "-c", r"printf 'a\xc3'; read; printf '\xa9'; echo err >&2") as process:
        seen = {}
        while not {"output", "sample"} <= seen.keys():
            record = json.loads(process.stdout.readline())
            seen[record["type"]] = record
        assert (seen["output"]["stream"], seen["output"]["data"]) == ("stdout", "a")
        assert seen["sample"]["processes"] == 1
        process.stdin.close()
        rest = [json.loads(line) for line in process.stdout]
    assert {record["stream"]: record["data"] for record in rest if "data" in record} == {
        "stdout": "é",
        "stderr": "err\n",
    }
    assert rest[-1]["stdout"] == "aé"


def test_raw_passes_everything_through(each):
    run = each("--raw", "--max-output", "1k", "-c", r"head -c 3000000 /dev/zero; printf '\xff' > /dev/stderr; exit 7")
    assert (run.raw_stdout, run.stderr, run.code) == (bytes(3000000), "\ufffd", 7)


def test_raw_keeps_the_order_of_stdout_and_stderr(jx):
    done = jx.bare(jx.binary, "--raw", "-c", "for i in {1..200}; do echo o; echo e >&2; done", stderr=subprocess.STDOUT)
    assert done.stdout == b"o\ne\n" * 200


def test_raw_payload_gets_sigpipe_when_the_reader_leaves(jx):
    assert jx.shell(f"{jx.binary} --raw -- yes | head -1; echo ${{PIPESTATUS[0]}}") == "y\n141\n"


def test_audit_fd_takes_the_records(jx):
    assert jx.shell(f"{jx.binary} --raw --audit-fd 3 -c 'echo hi' 3>../audit") == "hi\n"
    check, result = map(json.loads, (jx.home / "audit").read_text().splitlines())
    assert (check["type"], result["stdout"]) == ("check", "hi\n")


def test_raw_refusal_reads_like_a_compiler(jx):
    jx.write("job.sh", "ls\necho '漢\x1b'; sudo --version\n")
    run = jx("--raw", "job.sh")
    assert (run.code, run.raw_stdout) == (126, b"")
    assert run.stderr == (
        "job.sh:2:12: error: sudo raises privileges [privilege.escalate]\n"
        "    2 | echo '漢?'; sudo --version\n"
        "      |             ^~~~~~~~~~~~~~\n"
        "      = hint: run the command without sudo\n"
    )


def test_raw_names_the_limit(jx):
    run = jx("--raw", "--timeout", "0.1", "--", "sleep", "30")
    assert run.code == 124 and "--timeout" in run.stderr


def test_code_does_not_run_if_its_check_cannot_be_written(jx):
    reader, writer = os.pipe()
    os.close(reader)
    assert jx.bare(jx.binary, "--workspace-mode", "rw", "-c", "touch ran", stdout=writer).returncode == 125
    os.close(writer)
    assert not (jx.workspace / "ran").exists()
