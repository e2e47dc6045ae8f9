"""What the ledger costs."""
import contextlib
import os
import sqlite3
import statistics
from pathlib import Path

from timing import medians, seconds_of

FILL = """
CREATE TEMP TABLE copies AS WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {runs} - 1)
    SELECT 2 * n AS shift, 'agent-' || (n % {agents}) AS agent FROM numbers;
INSERT INTO records SELECT NULL, chain, seq + shift, run + shift, time, line FROM copies CROSS JOIN records;
INSERT INTO terms SELECT replace(term, 'agent-0', agent), chain, run + shift FROM copies, terms;
INSERT INTO activity SELECT copies.agent, time - 3600 - shift, run + shift, command, 1, cpu, 0 FROM copies, activity;
UPDATE head SET seq = 2 * {runs};
"""


def filled_ledger(binary: str, records: int) -> list[str]:
    """Copies one run, as the work of agents that have 500 runs each. Returns the options that use that ledger."""
    Path("quota.ini").write_text("[quota]\nruns = 100000\noverall-runs = 100000\n")
    options = ["--state", f"../ledger-{records}", "--policy", "quota.ini", "--agent-id", "agent-0"]
    seconds_of([binary, *options, "-c", "true"])
    with contextlib.closing(sqlite3.connect(f"../ledger-{records}/ledger.db")) as database:
        database.executescript(FILL.format(runs=records // 2, agents=records // 1000))
    return options


def ledger(binary: str) -> None:
    small, large = filled_ledger(binary, 1000), filled_ledger(binary, 1000000)
    os.sync()
    times = [
        [seconds_of([binary, *options, "-c", "true"]) * 1000 for options in (list[str](), small, large)]
        for _ in range(500)
    ]
    columns = list(zip(*times))
    averages = {
        "median": [statistics.median(column) for column in columns],
        "mean": [statistics.fmean(column) for column in columns],
    }
    for name, (without, few, many) in averages.items():
        print(
            f"the ledger, {name}: {few / without:.2f} x a run with 1,000 records ({few - without:+.2f} ms), "
            f"{many / without:.2f} x with 1,000,000 ({many - without:+.2f} ms)"
        )
    query, run = medians(
        20,
        lambda: seconds_of([binary, "log", *large, "--agent-id", "agent-7"]),
        lambda: seconds_of([binary, "-c", "true"]),
    )
    print(f"an agent's 1,000 records among 1,000,000: {query / run:.1f} x a run ({query * 1000:.0f} ms)")
