"""A session, as the tests of its command line use it."""
import json
from pathlib import Path

from harness import children_of, eventually


class Session:
    """The options are given at the first use only."""

    def __init__(self, caller, *options, name="work"):
        self.caller = caller
        self.name = name
        self.options = options

    def __call__(self, *arguments, **more):
        options, self.options = self.options, ()
        return self.caller("--session", self.name, *options, *arguments, **more)

    def bash(self, code, *arguments, **more):
        return self("--language", "bash", *arguments, "-c", code, **more)

    def python(self, code, *arguments, **more):
        return self("--language", "python", *arguments, "-c", code, **more)

    def node(self, code, *arguments, **more):
        return self("--language", "node", *arguments, "-c", code, **more)

    def start(self, *arguments, **more):
        return self.caller.start("--session", self.name, *arguments, **more)

    def background(self, code, *arguments):
        run = self.bash(code, "--background", *arguments)
        assert run.ending == ("ok", None, 0), run.result
        return run.result["job"]

    def ask(self, action, *operands):
        return self.caller("session", action, self.name, *operands)

    def log(self, job):
        return self.ask("logs", job).raw_stdout.decode()

    def job(self, job):
        (record,) = [record for record in self.ask("jobs").records if record["job"] == job]
        return record

    def ended(self, job):
        return eventually(lambda: (record := self.job(job))["status"] != "running" and record)

    def listed(self):
        return [record for record in self.caller("session", "list").records if record["name"] == self.name]

    @property
    def server(self):
        (record,) = self.listed()
        return record["pid"]


def descendants(process):
    children = children_of(process)
    return children + [each for child in children for each in descendants(child)]


def is_gone(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] in "ZX"
    except OSError:
        return True


def last_record(output):
    return json.loads(output.splitlines()[-1])
