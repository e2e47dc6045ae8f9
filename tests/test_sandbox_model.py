"""
Seeded histories of runs, edits on the host, git commands, sandbox commands and kills.

Every write is a word that no other write uses. A side, which is the host or a sandbox, has a claim to each word that it
has ever held as its latest, until an edit on that same side replaces it. At the end every claim must be met.
"""

import itertools
import os
import random

import pytest

from sandboxes import LAYERS, in_box, interrupted, kept, killed_at, pending, repository, sandbox

PATHS = ["a", "b", "d/a", "d/b", "d/e", "d/e/a", "m/a"]
READ = "grep -r --exclude-dir=.git . . || true"
GIT = ["git status -s", "git add -A", "git add -A; git commit -qm x", "git branch -f keep", "git gc -q", "git tag -f t"]
STOPS = {"renameat2": 3, "renameat": 4, "linkat": 6, "unlinkat": 10, "pwrite64": 20, "syncfs": 2, "utimensat": 3}
SEEDS = int(os.environ.get("MODEL_SEEDS", 2))


def parse(listing):
    return dict(line.removeprefix("./").split(":") for line in listing.splitlines())


class History:
    def __init__(self, caller, layer, seed):
        self.caller = caller
        self.rng = random.Random(f"{seed} {layer} {caller.user}")
        self.words = (f"word{number}" for number in itertools.count())
        self.boxes = ["box"]
        self.claims = set()
        repository(caller, "mkdir d; " + "; ".join(f"echo {next(self.words)} > {path}" for path in PATHS[:4]))
        in_box(caller, "true", "--layer", layer)
        self.hosts = [self.host()]

    def host(self):
        return parse(self.caller.shell(READ))

    def view(self, box):
        return parse(self.caller("--sandbox", box, "-c", READ).out)

    def own(self, box):
        view = self.view(box)
        return {path: view.get(path) for path in pending(self.caller, box) if not path.startswith(".git")}

    def edit(self, only_saves=False):
        path, word = self.rng.choice(PATHS), next(self.words)
        saves = [f"echo {word} > {path}", f"echo {word} > new; mv -T new {path} || rm new"]
        edits = saves if only_saves else [*saves * 3, f"rm -rf {path}", "rm -rf d", "mv -T d m", "mv -T m d"]
        print(" ", edit := self.rng.choice(edits))
        return f"(mkdir -p $(dirname {path}); {edit}) 2> /dev/null || true"

    def git(self):
        print(" ", command := self.rng.choice(GIT))
        return command

    def stop(self):
        call = self.rng.choice(list(STOPS))
        print("  at", call, count := self.rng.randint(1, STOPS[call]))
        return call, count

    def release(self, side, before, after):
        self.claims -= {(side, word) for word in set(before.values()) - set(after.values())}

    def edit_on_host(self, only_saves=False):
        before = self.host()
        self.caller.shell(self.edit(only_saves))
        self.release("host", before, after := self.host())
        self.claims |= {("host", word) for word in set(after.values()) - set(before.values())}

    def step_edit(self, box):
        own = {path: word for path, word in self.own(box).items() if word}
        self.edit_on_host()
        assert self.view(box).items() >= own.items()

    def step_run(self, box):
        code = "\n".join(self.edit() for _ in range(self.rng.randint(1, 3)))
        host = self.host()
        copy = self.caller.shell(f"mktemp -dp {self.caller.outside}").strip()
        archive = self.caller("--sandbox", box, "--raw", "-c", "tar --exclude=.git -c .").raw_stdout
        assert self.caller.bare("tar", "-x", input=archive, cwd=copy).returncode == 0
        before = parse(self.caller.shell(f"cd {copy}; {READ}"))
        expected = parse(self.caller.shell(f"cd {copy}; {code}; {READ}"))
        arguments = "--sandbox", box, "-c", code
        was_killed = (
            killed_at(self.caller, *self.stop(), *arguments)
            if self.rng.random() < 0.3
            else self.caller(*arguments).out != ""
        )
        self.release(box, before, expected)
        view, own = self.view(box), self.own(box)
        # A path that is put back to its base is no change, and shows what the host has made of it since.
        for path in view | expected:
            is_base = any(earlier.get(path) == expected.get(path) for earlier in self.hosts)
            if is_base and path not in own and view.get(path) == host.get(path) != before.get(path, "hidden"):
                self.claims.discard((box, expected.get(path)))
            else:
                assert was_killed or view.get(path) == expected.get(path), path
        assert self.host() == host

    def step_git_on_host(self, _):
        self.caller.bare("bash", "-c", self.git())

    def step_git_in_box(self, box):
        view = self.view(box)
        self.caller("--sandbox", box, "-c", self.git())
        assert self.view(box) == view

    def step_diff(self, box):
        host, patch = self.host(), sandbox(self.caller, "diff", box).raw_stdout.decode()
        assert {line[1:] for line in patch.splitlines() if line.startswith("+word")} == set(self.own(box).values()) - {
            None
        }
        assert self.host() == host

    def change_workspace(self, action, box):
        """Returns whether the command has surely done all of its work, and was left in peace."""
        host, own = self.host(), self.own(box)
        paths = [self.rng.choice(PATHS)] if self.rng.random() < 0.2 else []
        arguments = ["sandbox", action, box, *paths, *["--force"] * (self.rng.random() < 0.5)]
        print(" ", *arguments, fate := self.rng.random())
        if fate < 0.25:
            interrupted(self.caller, *self.stop(), lambda: self.edit_on_host(only_saves=True), *arguments)
        elif fate < 0.5:
            killed_at(self.caller, *self.stop(), *arguments)
            if self.rng.random() < 0.5:
                self.edit_on_host(only_saves=True)
        elif (run := self.caller(*arguments)).code == 0:
            return not paths
        else:
            assert any(cause in run.stderr for cause in ("nothing was changed", "has no ", "did not ")), run.stderr
            assert (self.host(), self.own(box)) == (host, own)
        return False

    def step_apply(self, box):
        own = self.own(box)
        if self.change_workspace("apply", box):
            host = self.host()
            assert {path: host.get(path) for path, word in own.items() if word} == {p: w for p, w in own.items() if w}
            assert (self.view(box), pending(self.caller, box)) == (host, {})

    def step_undo(self, box):
        self.change_workspace("undo", box)
        # What is undone belongs to the sandbox again.
        self.release("host", self.own(box), self.host())

    def step_fork(self, box):
        if len(self.boxes) < 3:
            self.boxes.append(f"fork{len(self.boxes)}")
            sandbox(self.caller, "fork", box, self.boxes[-1])
            assert self.view(self.boxes[-1]) == self.view(box)

    def step(self):
        weights = {"edit": 4, "run": 7, "git_on_host": 3, "git_in_box": 3, "diff": 1, "apply": 5, "undo": 3, "fork": 1}
        (name,), box = self.rng.choices(list(weights), list(weights.values())), self.rng.choice(self.boxes)
        print(name, box)
        getattr(self, f"step_{name}")(box)
        own = self.own(box)
        self.claims |= {(box, word) for word in own.values() if word}
        self.hosts.append(self.host())
        self.claims |= {("host", word) for word in self.hosts[-1].values()}
        print("  host", self.hosts[-1], "own", own)
        self.check_host()

    def check_host(self):
        assert self.caller.shell("find . -name '.jailexec-*'") == ""
        fsck = self.caller.bare("git", "fsck", "--strict", "--no-dangling")
        # Forced undos in several sandboxes can leave a branch unborn, which is no damage.
        faults = [line for line in (fsck.stdout + fsck.stderr).splitlines() if not line.startswith(b"notice:")]
        assert (fsck.returncode, faults) == (0, [])

    def get_everything_back(self):
        """Uses nothing but what the manual tells a user."""
        found = set(self.host().values())
        for box in self.boxes:
            found |= set(self.view(box).values())
            while (run := self.caller("sandbox", "undo", box, "--force")).code == 0:
                found |= {*self.host().values(), *self.view(box).values()}
                self.check_host()
            assert "no apply to undo" in run.stderr
        return found | {word.strip() for box in self.boxes for word in kept(self.caller, box)}


@pytest.mark.slow
@LAYERS
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_latest_version_is_ever_lost(each, layer, seed):
    history = History(each, layer, seed)
    for _ in range(40):
        history.step()
    found = history.get_everything_back()
    assert {claim for claim in history.claims if claim[1] not in found} == set() != history.claims
