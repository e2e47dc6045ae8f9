"""Fills a template of shell completions with the commands and options of the help.

Usage: jailexec help all | completions.py TEMPLATE
"""
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

WORD = r"[a-z][a-z0-9-]*"
WORDS = rf"{WORD}(?:\|{WORD})*"
KINDS = {"FILE": "file", "PATH": "file", "CHECKPOINT": "file", "DIR": "folder"}


class Option(NamedTuple):
    name: str
    value: str
    help: str

    def choices(self) -> list[str]:
        """From a value such as "a|b", or from help such as "for 'x': a, b (default) or c; more"."""
        if "|" in self.value:
            return self.value.split("|")
        items = re.split(r",? or |, ", re.sub(r" \(.*?\)", "", self.help).partition(";")[0].rpartition(": ")[2])
        words = [item for item in items if re.fullmatch(WORD, item)]
        return words if len(words) > 1 and words[:2] == items[:2] else []

    def completion(self) -> str:
        return KINDS.get(self.value) or " ".join(["word", *self.choices()])

    def for_zsh(self) -> str:
        text = re.sub(r"([][\\:])", r"\\\1", self.help)
        spec = f"{'*' * ('repeatable' in self.help)}{self.name}"
        if not self.value:
            return f"{spec}[{text}]"
        choices = f"({' '.join(self.choices())})" if self.choices() else " "
        action = {"file": "_files", "folder": "_files -/"}.get(self.completion(), choices)
        label = self.value.replace(":", "\\:")
        return f"{spec}{'=' * self.name.startswith('--')}[{text}]:{label}:{action}"


def options_of(text: str) -> list[Option]:
    return [Option(*found) for found in re.findall(r"^  (--?\w\S*)(?: (\S+))? +(.*)$", text, re.MULTILINE)]


def commands_of(text: str) -> tuple[dict[str, list[str]], list[str]]:
    """The words that may follow each run of words, and the runs that files may follow. All start with "jailexec"."""
    following: dict[str, list[str]] = {"jailexec": []}
    with_files = ["jailexec"]
    for command, rest in re.findall(rf"^  jailexec ({WORD})((?: \S+)*)", text, re.MULTILINE):
        following["jailexec"].append(command)
        for form in rest.strip().split(" | "):
            found = re.match(WORDS, form)
            words = found[0].split("|") if found else []
            following.setdefault(f"jailexec {command}", []).extend(words)
            if re.search(r"FILE|PATH|^\.\.\.", form):
                with_files += [f"jailexec {command} {word}" for word in words] or [f"jailexec {command}"]
    return {path: sorted(set(words)) for path, words in following.items() if words}, with_files


def table(entries: dict[str, str]) -> str:
    return "".join(f"\n        [{shlex.quote(key)}]={shlex.quote(value)}" for key, value in entries.items())


def main(template: Path) -> None:
    text = sys.stdin.read()
    options = options_of(text)
    following, with_files = commands_of(text)
    if not options or not following:
        sys.exit("completions: found no options or no commands in the help")
    tables = {
        "following": table({path: " ".join(words) for path, words in following.items()}),
        "with_files": table(dict.fromkeys(with_files, "yes")),
        "option_values": table({option.name: option.completion() if option.value else "" for option in options}),
        "specs": "".join(f"\n        {shlex.quote(option.for_zsh())}" for option in options),
    }
    filled = re.sub(r"(\w+)=\(\) # from the help", lambda at: f"{at[1]}=({tables[at[1]]}\n    )", template.read_text())
    sys.stdout.write(filled)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
