"""What a person at a terminal gets: help for each command, tables, and errors in one sentence."""
import os
import pty
import re
import shlex
import time

import pytest

from harness import REPOSITORY
from sessions import Session

COMMANDS = "check session sandbox image mcp hook shell-prefix task policy log agent report metrics doctor".split()


def printed(run):
    assert run.code == 0, run.stderr
    return run.raw_stdout.decode()


def options_in(text):
    return set(re.findall(r"^  (-\S+)", text, re.MULTILINE))


def rows(run):
    """Each cell starts where its title does."""
    titles, *lines = printed(run).splitlines()
    starts = {found[0]: found.start() for found in re.finditer(r"\S+( \S+)*", titles)}
    ends = [*list(starts.values())[1:], None]
    return [{title: line[start:end].strip() for (title, start), end in zip(starts.items(), ends)} for line in lines]


def test_the_help_names_each_command_in_a_line(checker):
    text = printed(checker("--help"))
    assert re.findall(r"^  ([a-z-]+)   *[a-z]", text.partition("Other commands")[2], re.MULTILINE)[:14] == COMMANDS
    assert "--timeout" in options_in(text) and not {"--since", "--level", "--force"} & options_in(text)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_describes_it_alone(checker, command):
    text = printed(checker(command, "--help"))
    assert text == printed(checker("help", command)) == printed(checker(command, "list", "-h"))
    assert set(re.findall(r"^  jailexec (\S+)", text, re.MULTILINE)) == {command}
    assert len(text.splitlines()) < 35 and max(map(len, text.splitlines())) <= 110
    (page,) = re.findall(r"^See (\S+)\((\d)\)\.$", text, re.MULTILINE)
    assert (REPOSITORY / "man/{}.{}.scd".format(*page)).is_file()


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"hook", "shell-prefix", "task"}))
def test_the_example_of_a_help_works(jx, command):
    example = printed(jx(command, "--help")).partition("Example:\n")[2].splitlines()[0]
    assert jx(*shlex.split(example)[1:]).code == (126 if command == "check" else 0)


def test_every_option_is_in_some_help_and_in_the_manual(checker):
    everything = options_in(printed(checker("help", "all")))
    described = options_in("".join(printed(checker(*command, "--help")) for command in [[], *zip(COMMANDS)]))
    manual = (REPOSITORY / "man/jailexec.1.scd").read_text()
    assert everything - described == {"--conversation"}
    assert [option for option in everything if f"*{option}*" not in manual] == []


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "no code was given"),
        (["--nonsense"], "see jailexec --help"),
        (["log", "--nonsense"], "see jailexec log --help"),
        (["sandbox", "list", "--since", "1h"], "see jailexec sandbox --help"),
        (["absent.py"], "cannot read absent.py"),
        (["--timeout", "soon", "-c", "true"], "--timeout"),
        (["--profile", "none", "-c", "true"], "profile"),
        (["--ro", "absent", "-c", "true"], "--ro absent"),
        (["--image", "absent", "-c", "true"], "no image"),
        (["--session", "a/b", "-c", "true"], "name"),
        (["--session", "work", "--timeout", "soon", "-c", "true"], "--timeout"),
        (["--background", "-c", "true"], "--session"),
        (["--"], "program"),
        (["check"], "no code was given"),
        (["image", "list", "--format", "csv"], "jsonl, table"),
        (["log", "--since", "1h", "--until", "2h"], "earlier than"),
    ],
)
def test_a_usage_error_on_a_terminal_is_one_sentence(jx, arguments, words):
    master, terminal = pty.openpty()
    done = jx.bare(jx.binary, *arguments, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    (line,) = os.read(master, 65536).decode().splitlines()
    os.close(master)
    assert done.returncode == 125 and line.startswith("jailexec: ") and words in line


def test_the_log_as_a_table(jx):
    jx("--agent-id", "ann", "-c", "echo  one\nexit 3")
    jx("--agent-id", "bob", "-c", "sudo ls " + "x" * 100)
    first, second = rows(jx("log", "--format", "Table"))
    assert [first[title] for title in ("AGENT", "STATUS", "EXIT", "CODE")] == ["ann", "failed", "3", "echo one exit 3"]
    assert (second["STATUS"], second["REASON"], second["CODE"][-4:]) == ("denied", "privilege.escalate", "x...")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", first["TIME"])
    assert [row["VERDICT"] for row in rows(jx("log", "--type", "check", "--format", "table"))] == ["allow", "deny"]
    assert [row["RULE"] for row in rows(jx("log", "--type", "alert", "--format", "table"))] == ["privilege_escalation"]
    agents = rows(jx("agent", "list", "--format", "table"))
    assert [(row["AGENT"], row["SEVERE"]) for row in agents] == [("ann", "0"), ("bob", "1")]


def test_a_table_is_safe_and_aligned_whatever_the_text(jx):
    for agent in "\x1b]0;title\x07\u202e\nforged", "日本語", "plain":
        jx("--agent-id", agent, "-c", "echo '\x1b[2J\x9b'")
    for command in ["log"], ["agent", "list"]:
        lines = printed(jx(*command, "--format", "table")).splitlines()
        assert len(lines) == 4 and all(line.isprintable() for line in lines)
        second_cells = {re.search("-  |0[.]", line.replace("日本語", "xxxxxx")).start() for line in lines[1:]}
        assert len(second_cells) == 1


def test_the_log_of_one_session_and_up_to_a_time(jx):
    jx("--ledger", "-c", 'echo \'"session":{"name":"work"}\'')
    time.sleep(0.01)
    middle = Session(jx, "--ledger").bash("echo inside", "--ledger").check["time"]
    Session(jx, "--ledger", name="other").bash("echo elsewhere", "--ledger")
    of_session = jx("log", "--session", "work").records
    assert [(line["type"], line.get("stdout")) for line in of_session] == [("check", None), ("result", "inside\n")]
    assert [row["SESSION"] for row in rows(jx("log", "--format", "table"))] == ["-", "work", "other"]
    before, after = (jx("log", option, middle).records for option in ("--until", "--since"))
    assert len(before) == 2 and before + after == jx("log").records
    assert jx("log", "--until", "1h").records == []
    filters = "--agent-id a --status ok --rule r --file f --since 2h --until 1h --session s --type check"
    assert jx("log", *filters.split()).code == 0


def test_the_lists_as_tables(jx):
    session = Session(jx, "--sandbox", "fix")
    session.bash("touch one two").out
    job = session.background("sleep 20")
    port = session.ask("publish", "8123").records[0]["host_port"]
    (row,) = rows(jx("session", "list", "--format", "table"))
    assert [row[title] for title in ("NAME", "JOBS", "PORTS")] == ["work", "1", f"{port}:8123"]
    assert row["FOLDER"] == str(jx.workspace)
    assert rows(session.ask("jobs", "--format", "table")) == [
        {"JOB": job, "STATUS": "running", "EXIT": "-", "COMMAND": "sleep 20"}
    ]
    (row,) = rows(jx("sandbox", "list", "--format", "table"))
    assert (row["NAME"], row["PENDING"], row["BUSY"]) == ("fix", "2", "yes") and row["SIZE"].endswith("iB")


def test_the_images_as_a_table(jx):
    assert rows(jx("image", "list", "--format", "table")) == []
    jx.write("root/etc/motd", "hello")
    (image,) = jx("image", "import", "small", "root").records
    (row,) = rows(jx("image", "list", "--format", "table"))
    assert (row["NAME"], row["DIGEST"], row["LAYERS"]) == ("small", image["digest"][7:19], "1")
