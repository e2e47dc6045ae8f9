"""How the check scales."""
import json
import os
from pathlib import Path

from timing import medians, seconds_of

LINES = {
    "bash": 'grep -rn "$name" src | sort > out.txt\n',
    "python": "total = compute(items[0], key='x')\n",
    "node": "total = compute(items[0], {key: 'x'});\n",
}


def check_rate(binary: str) -> None:
    commands = Path("../commands.jsonl")
    codes = [row["code"] for row in map(json.loads, commands.open()) if row["language"] == "bash"]
    requests = [json.dumps({"code": code, "language": "bash"}) + "\n" for code in codes] * (1 + 20000 // len(codes))
    Path("requests").write_text("".join(requests))
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    (seconds,) = medians(5, lambda: seconds_of([*one_core, binary, "check", "--jsonl"], "requests"))
    print(f"check --jsonl on one core: {len(requests) / seconds:,.0f} commands a second")


def check_growth(binary: str) -> None:
    for language, line in LINES.items():
        Path("small").write_text(line * (2**20 // len(line)))
        Path("large").write_text(line * (2**23 // len(line)))
        argv = [binary, "check", "--language", language]
        small, large = medians(3, lambda: seconds_of(argv, "small"), lambda: seconds_of(argv, "large"))
        print(f"check of 8 MiB of {language}: {large / small:.1f} x that of 1 MiB ({large:.1f} s)")
    Path("deep").write_text("[" * 2**23)
    (deep,) = medians(3, lambda: seconds_of([binary, "check", "--language", "python"], "deep", 126))
    print(f"refusal of 8 MiB of open brackets: {deep:.2f} s")
