"""make soak: many sessions at once, whose clients are killed at random. Every payload is harmless and bounded.

SOAK_COMMANDS is the number of commands for each caller.
"""
import collections
import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PATIENCE, eventually
from roles import status_of
from sessions import Session, descendants, last_record
from soak import adopting, living_children  # noqa: F401

COMMANDS = int(os.environ.get("SOAK_COMMANDS", 10000))
SESSIONS = 50
CLIENTS = 2  # of each session

# Each prints its own word and nothing else, though what it leaves running prints more.
PAYLOADS = [
    ("bash", "echo {0}"),
    ("bash", "v={0}; cd /tmp; echo $v; cd - >/dev/null"),
    ("bash", "echo {0} > $TMPDIR/{0}; cat $TMPDIR/{0}; rm $TMPDIR/{0}"),
    ("bash", "sleep 0.05; echo {0}"),
    ("bash", "(sleep 2; echo late-{0}) & echo {0}"),
    ("bash", "echo {0}; exit 0"),
    ("python", "word = '{0}'; print(word)"),
]


def is_ours(process):
    return status_of(Path(f"/proc/{process}"))["Name"][0].startswith("jailexec")


def use(session, client, count):
    chance = random.Random(f"{session.name} {client}")
    counts = collections.Counter()
    for number in range(count):
        word = f"{session.name}-{client}-{number}"
        language, code = chance.choice(PAYLOADS)
        process = session.start("--language", language, "-c", code.format(word), stdin=subprocess.DEVNULL)
        is_killed = chance.random() < 0.1
        if is_killed:
            time.sleep(chance.expovariate(10))
            process.send_signal(chance.choice([signal.SIGKILL, signal.SIGINT]))
        output, errors = process.communicate(timeout=PATIENCE * 2)
        counts["killed" if is_killed else "whole"] += 1
        if is_killed and b'"type":"result"' not in output:
            continue
        result = last_record(output)
        # On a machine this busy, what a command has left may print before the result is due.
        printed = result["stdout"].replace(f"late-{word}\n", "")
        if is_killed and result.get("reason", {}).get("kind") == "cancelled":
            assert f"{word}\n".startswith(printed), (word, result)
        else:
            assert (result["status"], printed) == ("ok", f"{word}\n"), json.dumps(result) + errors.decode()
    return counts


def test_fifty_sessions(each, adopting):  # noqa: F811
    policy = each.policy("[limits]\ntimeout = 200s\n")
    sessions = [
        Session(each, "--policy", policy, *options, name=f"s{number}")
        for number in range(SESSIONS)
        for options in [[[], ["--isolation", "landlock"], ["--workspace-mode", "ro"], ["--ledger"]][number % 4]]
    ]
    for session in sessions:
        assert session.bash("true").code == 0
    servers = [session.server for session in sessions]
    with ThreadPoolExecutor(SESSIONS * CLIENTS) as pool:
        work = [
            pool.submit(use, session, client, COMMANDS // SESSIONS // CLIENTS)
            for session in sessions
            for client in range(CLIENTS)
        ]
        print(f"\ncommands: {dict(sum((part.result() for part in work), collections.Counter()))}")
    assert [session.server for session in sessions] == servers
    for session in sessions[::2]:
        assert session.ask("stop").code == 0
    for server in servers[1::2]:
        os.kill(server, signal.SIGKILL)
    eventually(lambda: not living_children(), PATIENCE)
    assert each("session", "list").records == [] and not list((each.state / "sessions").iterdir())
    assert each("log", "verify").code == 0
    for sandbox in each("sandbox", "list").records:
        assert each("sandbox", "drop", sandbox["name"]).code == 0
    assert not list(each.state.glob("sandboxes/*"))


def test_memory_and_descriptors_are_flat(each):
    session = Session(each, "--ledger")
    session.bash("true")
    server = session.server

    def held_after(count):
        for number in range(count):
            language, code = PAYLOADS[number % len(PAYLOADS)]
            code = code.replace("sleep 2", "sleep 0.02").replace("sleep 0.05", "true")
            assert session("--language", language, "-c", code.format("word")).code == 0
        time.sleep(7)  # spare workers end
        ours = [server, *filter(is_ours, descendants(server))]
        kibibytes = sum(int(status_of(Path(f"/proc/{process}"))["RssAnon"][0]) for process in ours)
        return len(ours), len(os.listdir(f"/proc/{server}/fd")), kibibytes

    early, late = held_after(700), held_after(COMMANDS // 2)
    print(f"\nprocesses, the server's descriptors, and KiB of all: {early}, and {COMMANDS // 2} commands later {late}")
    # SQLite's cache of 2 MB in each of the two workers is still filling.
    assert late[0] == early[0] and late[1] <= early[1] and late[2] < early[2] + 4500
