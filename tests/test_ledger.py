"""The audit trail: what is stored, and that nothing happens to it unnoticed."""
import fcntl
import hashlib
import json
import os
import random
import re
import signal
import sqlite3
import stat
import struct
import subprocess
import time

import pytest

from harness import REPOSITORY, Run, small_disk

UNLIMITED = "[quota]\nruns = 100000\noverall-runs = 100000\nat-once = 1000"


def fill(caller, count=3, *options):
    run = caller.requests([{"id": f"r{n}", "code": f"echo {n}"} for n in range(count)], "--ledger", *options)
    assert [result["status"] for result in run.of_type("result")] == ["ok"] * count
    return run


def verdict(caller, *options):
    run = caller("log", "verify", *options)
    (record,) = run.records
    assert run.code == (record["status"] == "broken")
    return (record["problem"], record["seq"]) if run.code else "ok"


def reseal(caller, first):
    """What someone who knows the format would do after a change: hash the chain anew from there."""
    previous = None
    for seq, line in caller.sql("SELECT seq, line FROM records WHERE seq >= ? ORDER BY seq", first):
        start, _, rest = line.rpartition('"prev":"')
        hashed = f'{start}"prev":"{previous or rest[:64]}"'
        previous = hashlib.sha256(hashed.encode()).hexdigest()
        caller.sql("UPDATE records SET line = ? WHERE seq = ?", f'{hashed},"hash":"{previous}"}}}}', seq)
        caller.sql("UPDATE head SET seq = ?, hash = ?", seq, previous)


def ids(run):
    return list(dict.fromkeys(record["id"] for record in run.records))


def test_without_an_id_or_the_flag_nothing_is_kept(each):
    assert "ledger" not in each.requests([{"code": "true", "agent_id": "a claim"}]).result
    assert (each("log").raw_stdout, each("agent", "list").code, each("metrics").code) == (b"", 0, 0)
    assert (each("log", "verify").code, each("log", "head").code) == (125, 125)
    assert not (each.home / ".local").exists()


def test_what_was_printed_is_what_is_stored_and_it_is_private(each):
    run = each("--agent-id", "ann", "--justification", "to see", "-c", "echo hi >new", umask=0)
    assert each("log").raw_stdout == run.raw_stdout
    assert (run.result["agent_id"], run.result["justification"], run.files) == ("ann", "to see", {"new": "created"})
    assert run.result["ledger"]["prev"] == run.check["ledger"]["hash"]
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [each.state, *each.state.iterdir()])


def test_every_way_in_is_stored(jx):
    jx("--ledger", "--raw", "--secret", "KEY", "-c", "echo $KEY hush-hush", env={"KEY": "hush-hush"})
    jx("check", "--ledger", "-c", "sudo ls")
    jx("--ledger", "--dry-run", "-c", "true")
    jx("--ledger", "--jsonl", "--jobs", "2", input="not json\n")
    jx.requests([{"code": "true", "agent_id": "a"}, {"code": "true"}], "--trust-request-ids")
    jx("--policy", jx.policy("[ledger]\nenabled = yes\nsync = yes"), "--stream", "-c", "echo")
    log = jx("log")
    kinds = "check result check check plan result check result check result".split()
    assert [record["type"] for record in log.records] == kinds
    assert verdict(jx) == "ok" and not any(b"hush-hush" in path.read_bytes() for path in jx.state.iterdir())


def test_the_payload_cannot_reach_a_ledger_that_its_own_run_creates(each):
    run = each("--agent-id", "a", "--state", "state", "--profile", "low", "-c", "cat state/ledger.db; rm -r state")
    assert run.code and run.result["stdout"] == "" and verdict(each, "--state", "state") == "ok"


def test_the_check_is_stored_before_the_code_starts_and_a_dead_run_shows(each):
    process = each.paused("--agent-id", "a")
    assert [record["type"] for record in each("log").records] == ["check"]
    process.kill()
    process.communicate()
    log = each("log", "--status", "interrupted")
    assert (log.result["id"], log.result["agent_id"]) == (log.check["id"], "a")
    assert len(each("log").records) == 2 and verdict(each) == "ok"


@pytest.mark.parametrize("fault", ["no folder", "not a database", "another's database", "a link"])
def test_code_does_not_run_if_the_check_cannot_be_stored(jx, fault):
    jx.state.parent.mkdir(parents=True)
    if fault == "no folder":
        jx.state.write_text("")
    else:
        jx.state.mkdir()
    if fault == "not a database":
        (jx.state / "ledger.db").write_text("words " * 1000)
    if fault == "another's database":
        jx.sql("CREATE TABLE theirs(a)")
    if fault == "a link":
        (jx.state / "ledger.db").symlink_to(jx.outside / "elsewhere")
    run = jx("--ledger", "--workspace-mode", "rw", "-c", "touch ran")
    assert run.ending == ("error", "host", 125) and "ledger" in run.message and run.of_type("check") == []
    assert not (jx.workspace / "ran").exists() and not (jx.outside / "elsewhere").exists()


@pytest.mark.parametrize(
    "statements, found",
    [
        (["UPDATE records SET line = replace(line, 'echo 1', 'echo 7')"], ("changed", 3)),
        (["UPDATE records SET line = 'x' WHERE seq = 4"], ("changed", 4)),
        (["UPDATE records SET time = '1999' WHERE seq = 2"], ("changed", 2)),
        (["UPDATE records SET line = CAST(line AS BLOB) WHERE seq = 2"], ("changed", 2)),
        (["UPDATE records SET run = run + 0.5 WHERE run = 3"], ("changed", 3)),
        (["INSERT INTO terms SELECT 'agent:bob', chain, 5 FROM head"], ("changed", 5)),
        (["DELETE FROM terms WHERE run = 3"], ("changed", 4)),
        (["DELETE FROM records WHERE seq = 1"], ("removed", 1)),
        (["DELETE FROM records WHERE seq IN (3, 4)"], ("removed", 3)),
        (["DELETE FROM records WHERE seq = 6"], ("removed", 6)),
        (["DELETE FROM records WHERE seq = 3", "UPDATE records SET seq = seq - 1 WHERE seq > 3"], ("removed", 3)),
        (
            [f"UPDATE records SET seq = {new} WHERE seq = {old}" for old, new in [(2, 0), (5, 2), (0, 5)]],
            ("reordered", 2),
        ),
        (["UPDATE records SET place = 99 WHERE seq = 3"], ("reordered", 3)),
        (["INSERT INTO records SELECT NULL, 'other', seq, run, time, line FROM records WHERE seq = 2"], ("added", 2)),
    ],
)
def test_verify_names_the_first_record_that_was_touched(jx, statements, found):
    fill(jx)
    for statement in statements:
        jx.sql(statement)
    assert verdict(jx) == found
    fill(jx, 1)
    assert verdict(jx) == found and jx("log", "prune", "--older-than", "0").code == 125


@pytest.mark.parametrize("attack", ["truncate", "rewrite", "replace"])
def test_a_checkpoint_catches_what_the_chain_alone_cannot(jx, attack):
    fill(jx)
    head = jx("log", "head")
    pretty = "\ufeff" + json.dumps(head.records[0], indent=2).replace("\n", "\r\n")
    spellings = [head.raw_stdout.decode(), head.records[0]["checkpoint"].upper(), jx.write("head.json", pretty)]
    fill(jx, 1)
    assert [verdict(jx, "--head", spelling) for spelling in spellings] == ["ok"] * 3
    if attack == "truncate":
        jx.sql("DELETE FROM records WHERE seq > 4")
        jx.sql("DELETE FROM terms WHERE run > 4")
    if attack == "rewrite":
        jx.sql("UPDATE records SET line = replace(line, 'echo 1', 'echo 7')")
    reseal(jx, 3)
    if attack == "replace":
        subprocess.run(["rm", "-r", jx.state], check=True)
        fill(jx, 5)
    expected = {"truncate": ("removed", 5), "rewrite": ("rewritten", 6), "replace": ("removed", 1)}[attack]
    assert (verdict(jx), verdict(jx, "--head", spellings[0])) == ("ok", expected)
    assert jx("log", "verify", "--head", "nonsense").code == 125


def test_filters_choose_whole_requests(jx):
    jx.write("src/old", "")
    requests = [
        {"id": "made", "agent_id": "ann", "code": "touch src/new"},
        {"id": "failed", "agent_id": "ann", "code": "touch srcs; false"},
        {"id": "denied", "agent_id": "bob'; --", "code": "sudo ls"},
    ]
    first = jx.requests(requests[:2], "--trust-request-ids")
    last = jx.requests(requests[2:], "--trust-request-ids")
    for options, expected in [
        (["--agent-id", "ann"], ["made", "failed"]),
        (["--agent-id", "bob'; --"], ["denied"]),
        (["--agent-id", "%"], []),
        (["--status", "Failed", "--agent-id", "ann"], ["failed"]),
        (["--status", "denied", "--agent-id", "ann"], []),
        *[(["--rule", rule], ["denied"]) for rule in ["privilege.escalate", "privilege", "privilege_escalation"]],
        *[(["--file", path], ["made"]) for path in ["src/new", "./src/", jx.workspace / "src/new"]],
        (["--since", "1h"], ["made", "failed", "denied"]),
        (["--since", last.check["time"]], ["denied"]),
        (["--since", "2000-01-01T01:00+01:00", "--agent-id", "ann"], ["made", "failed"]),
        (["--since", "2999-01-01"], []),
    ]:
        assert ids(jx("log", *options)) == expected, options
    assert jx("log", "--agent-id", "ann").raw_stdout == first.raw_stdout
    assert jx("log", "--status", "denied", "--type", "check").records == [last.check]
    for options in (
        ["--status", "fine"],
        ["--since", "soon"],
        ["prune", "--since", "1h"],
        ["prune", "--older-than", "30"],
        ["prune", "x"],
        ["what"],
    ):
        assert jx("log", *options).code == 125
    assert jx("--since", "1h", "-c", "true").code == 125


def test_prune_leaves_the_chain_verifiable(each):
    fill(each, 3)
    head = each("log", "head").records[0]["checkpoint"]
    assert (each("log", "prune").records, len(each("log").records)) == ([], 6)
    kept = fill(each, 1)
    (pruned,) = each("log", "prune", "--older-than", kept.check["time"]).records
    assert (pruned["first"], pruned["last"]) == (1, 6)
    assert each("log").records == [*kept.records, pruned] and verdict(each, "--head", head) == "ok"
    assert each.sql("SELECT DISTINCT run FROM terms ORDER BY run") == [(7,), (9,)]
    each("log", "prune", "--older-than", "0")
    fill(each, 1)
    assert verdict(each) == "ok" and verdict(each, "--head", head) == ("pruned", 6)
    each.sql("DELETE FROM records WHERE seq = 10")
    assert verdict(each)[0] == "removed"


def test_prune_drops_only_sandboxes_that_were_unused_for_that_long(each):
    long_ago = time.time() - 31 * 86400
    for name in "old", "reused", "busy":
        each("--sandbox", name, "--apply", "-c", f"touch {name}")
        os.utime(each.state / "sandboxes" / name, (long_ago, long_ago))
    each("--sandbox", "reused", "-c", "true")
    busy = each.paused("--sandbox", "busy")
    os.utime(each.state / "sandboxes/busy", (long_ago, long_ago))
    assert each("log", "prune").records == []
    assert [(item["name"], item["action"]) for item in each("log", "prune", "--sandboxes").records] == [("old", "drop")]
    busy.communicate(b"\n")
    assert [record["name"] for record in each("sandbox", "list").records] == ["busy", "reused"]


def test_prune_never_drops_the_only_copy_of_anything_unasked(each):
    each.write("file", "old")
    each("--sandbox", "replaced", "--apply", "-c", "echo new > file")
    each("--sandbox", "unapplied", "-c", "touch new")
    run = each("log", "prune", "--sandboxes", "--older-than", "0")
    assert run.records == [] and "1 unapplied change" in run.stderr and "--force" in run.stderr
    forced = each("log", "prune", "--sandboxes", "--older-than", "0", "--force")
    assert [(record["name"], record["applies"]) for record in forced.records] == [("replaced", 1)]
    assert [record["name"] for record in each("sandbox", "list").records] == ["unapplied"]


def test_import_merges_chains_without_doubles(jx):
    own = fill(jx, 1).raw_stdout
    first, second = (fill(jx, 4, "--state", name, "--stream", "--agent-id", name).raw_stdout for name in "ab")
    lines = first.splitlines()
    jx("log", "import", input=b"\n".join(lines[-4:] + lines[:2]))
    assert verdict(jx, "--head", jx("log", "head", "--state", "a").raw_stdout) == ("removed", 2)
    saved = jx.write("saved.jsonl", b"\xef\xbb\xbf" + (first + b"\n" + own).replace(b"\n", b"\r\n"))
    assert jx("log", "import", saved, "-", input=second + second).code == 0
    assert jx("log", "import", saved).records == []
    for name in "ab":
        stored, origin = jx("log", "--agent-id", name), jx("log", "--state", name)
        assert sorted(stored.raw_stdout.splitlines()) == sorted(origin.raw_stdout.splitlines())
        assert verdict(jx, "--head", jx("log", "head", "--state", name).raw_stdout) == "ok"
    assert jx("log", "verify").records[0]["chains"] == 3 and jx("agent", "list").records == []
    assert jx("log", "import", "--state", "c", input=jx("log").raw_stdout).code == 0
    assert verdict(jx, "--state", "c") == "ok"

    jx("log", "prune", "--state", "c", "--older-than", "0")
    assert jx("log", "import", "--state", "c", saved).records == [] and verdict(jx, "--state", "c") == "ok"
    jx.sql('DELETE FROM records WHERE seq = 8 AND line LIKE \'%"agent_id":"b"%\'')
    assert verdict(jx) == ("removed", 8)


def test_a_bad_import_names_its_line_and_changes_nothing(jx):
    good = fill(jx, 1, "--state", "a").raw_stdout
    subprocess.run(["cp", "-r", jx.workspace / "a", jx.workspace / "twin"], check=True)
    forks = fill(jx, 1, "--state", "a").raw_stdout + fill(jx, 1, "--state", "twin").raw_stdout
    for bad, cause in [
        (good.replace(b"echo", b"ohce"), "stdin:3: it does not match its hash"),
        (b"{", "stdin:3: it is not JSON"),
        (b"[]", "stdin:3: it is not a record"),
        (good.decode().encode("utf-16"), "UTF-8"),
        (jx("-c", "true").raw_stdout, "--ledger"),
        (forks, "same number"),
        (b"\n".join(forks.splitlines()[0::3]), "contradicts"),
    ]:
        run = jx("log", "import", input=good + bad)
        assert run.code == 125 and cause in run.stderr
    assert jx("log").records == []


def test_a_newer_schema_is_refused_untouched(jx):
    fill(jx, 1)
    jx.sql("PRAGMA user_version = 99")
    before = (jx.state / "ledger.db").read_bytes()
    assert "newer jailexec" in jx("--ledger", "-c", "true").message
    for command in ["log"], ["log", "prune"], ["log", "import"], ["metrics"]:
        assert "newer jailexec" in jx(*command).stderr
    assert (jx.state / "ledger.db").read_bytes() == before


def test_schema_1_opens(jx):
    jx.state.mkdir(parents=True)
    database = sqlite3.connect(jx.state / "ledger.db")
    database.executescript((REPOSITORY / "tests/cases/ledger-1.sql").read_text())
    database.close()
    assert [result["status"] for result in jx("log", "--agent-id", "ann").of_type("result")] == ["ok", "denied"]
    assert jx("--agent-id", "ann", "-c", "true").result["trust"] == 0.5
    assert verdict(jx) == "ok" and b'status="ok"} 2' in jx("metrics").raw_stdout


def whole_lines(output):
    return set(output.split(b"\n")[:-1])


def test_50_writers_and_random_kills_lose_no_acknowledged_record(each):
    chance = random.Random(6)
    requests = each.write(each.outside / "requests", '{"code": "true"}\n' * 6)
    options = ["--jsonl", "--policy", each.policy(UNLIMITED), "--agent-id"]
    # The random kills may all fall between two runs. This one cannot.
    with each.start(*options, "agent-0") as sleeper:
        sleeper.stdin.write(b'{"code": "sleep 60"}\n')
        sleeper.stdin.flush()
        printed = sleeper.stdout.readline()
        sleeper.kill()
    writers = [each.start(*options, f"agent-{n % 5}", stdin=requests.open()) for n in range(50)]
    for writer in chance.sample(writers, 30):
        printed += b"".join(os.read(writer.stdout.fileno(), 99999) for _ in range(chance.randrange(4)))
        time.sleep(chance.random() / 100)
        writer.send_signal(signal.SIGKILL)
        printed = (printed + writer.stdout.read()).rpartition(b"\n")[0] + b"\n"
    outputs = [writer.communicate()[0] for writer in writers]
    log = each("log")
    assert whole_lines(printed + b"".join(outputs)) - {b""} <= whole_lines(log.raw_stdout)
    assert sorted(r["id"] for r in log.of_type("check")) == sorted(r["id"] for r in log.of_type("result"))
    # A worker outlives its killed jailexec by a moment, and may still store that nobody reads its records.
    unread = "cannot write the check record", "the reader of the records is gone"
    others = [result for result in log.of_type("result") if result.get("reason", {}).get("message") not in unread]
    assert {result["status"] for result in others} == {"ok", "interrupted"}, others
    assert verdict(each) == "ok"


def test_a_full_disk_stops_the_runs_and_loses_nothing(jx):
    with small_disk(jx, jx.outside, "600k"):
        jx.environment["JAILEXEC_STATE"] = str(jx.outside / "state")
        requests = [{"id": n, "code": f"touch ran-{n}; seq {n * 300}"} for n in range(40)]
        run = jx.requests(requests, "--ledger", "--workspace-mode", "rw", "--jobs", "4")
        acknowledged = {line for line in whole_lines(run.raw_stdout) if b'"ledger":{' in line}
        assert {result["status"] for result in run.of_type("result")} == {"ok", "error"}
        assert all(("ledger" in result) == (result["status"] == "ok") for result in run.of_type("result"))
        assert {path.name for path in jx.workspace.iterdir()} == {
            f"ran-{check['id']}" for check in run.of_type("check")
        }
        assert acknowledged <= whole_lines(jx("log").raw_stdout) and verdict(jx) == "ok"
        jx.shell(f"mount --options-mode ignore -o remount,size=50m {jx.outside}")
        fill(jx, 1)
        assert len(jx("log").of_type("result")) == len(run.of_type("check")) + 1 and verdict(jx) == "ok"


def traced(caller, options, *arguments, **more):
    """Runs jailexec under strace. Gives the run, and the calls of its first process."""
    trace = caller.outside / "trace"
    # The leak checker cannot work under another tracer.
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    run = Run(caller.bare("strace", "-y", "-o", trace, *options, caller.binary, *arguments, env=environment, **more))
    return run, trace.read_text().splitlines()


def test_commits_and_checkpoints_are_each_made_under_the_lock(each):
    other = fill(each, 1, "--state", each.outside / "other").raw_stdout
    fill(each, 1)
    seen = set()
    for arguments, given in [
        (["--jsonl", "--agent-id", "ann", "--policy", each.policy(UNLIMITED)], '{"code": "seq 20000"}\n' * 12),
        (["agent", "release", "ann"], ""),
        (["log", "import"], other),
        (["log", "prune", "--older-than", "0"], ""),
    ]:
        run, calls = traced(each, ["-e", "trace=fcntl,pwrite64,write"], *arguments, input=given)
        assert run.code == 0, run.stderr
        lock = "F_UNLCK"
        for call in calls:
            if found := re.search(r"ledger.locks>, F_SETLK, .l_type=(\w+), \S+ l_start=0, l_len=1.. = 0", call):
                lock = found[1]
            if found := re.match(r"p?write\w*\(\d+<[^>]*/(ledger.db(-wal)?)>", call):
                seen.add((found[1], lock))
    assert seen == {("ledger.db-wal", "F_RDLCK"), ("ledger.db", "F_WRLCK")}


def test_a_checkpoint_waits_until_nobody_writes(each):
    fill(each, 1)
    database = each.state / "ledger.db"
    before = database.read_bytes()
    with open(each.state / "ledger.locks") as locks:
        fcntl.lockf(locks, fcntl.LOCK_SH, 1)
        assert each("--ledger", "-c", "seq 100000").code == 0
        assert database.read_bytes() == before
    fill(each, 1)
    assert (each.state / "ledger.db-wal").stat().st_size < 100000 < database.stat().st_size
    assert verdict(each) == "ok"


@pytest.mark.parametrize(
    "magic, name", [(0x6969, "(NFS)"), (0xFE534D42, "(SMB)"), (0x01021997, "(9P)"), (0x65735546, "(")]
)
def test_a_ledger_on_a_network_file_system_is_refused(each, magic, name):
    # The last is FUSE, with a type that is not known to be local.
    places = ["-P", each.state, "-P", each.state / "ledger.db"]
    pretence = [*places, "-e", f"inject=statfs:poke_exit=@arg2={struct.pack('l', magic).hex()}"]
    job = ["--ledger", "--workspace-mode", "rw", "-c", "touch ran"]
    run, _ = traced(each, pretence, *job)
    assert run.code == 125 and f"network file system {name}" in run.message and "--state" in run.message
    assert not (each.workspace / "ran").exists() and not list(each.state.glob("ledger*"))
    assert each(*job).code == 0 and (each.workspace / "ran").exists()
    assert "network file system" in traced(each, pretence, "log")[0].stderr
