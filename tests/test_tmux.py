"""Real interactive programs under --tty, with tmux as the caller's terminal."""
import shlex

import pytest

from harness import PATIENCE, eventually

PROMPT = "outside$"


class Tmux:
    def __init__(self, caller, options):
        self.caller = caller
        self.options = options
        self.ask("new-session", "-d", "-x", "100", "-y", "30", f"PS1='{PROMPT} ' bash --norc")

    def ask(self, *words):
        done = self.caller.bare("tmux", "-S", self.caller.outside / "tmux", "-f", "/dev/null", *words)
        assert done.returncode == 0, done
        return done.stdout.decode()

    def keys(self, *keys):
        self.ask("send-keys", *keys)

    def shows(self, text):
        try:
            eventually(lambda: text in self.ask("capture-pane", "-p"), PATIENCE / 2)
        except AssertionError:
            pytest.fail(f"no {text!r} on the screen:\n{self.ask('capture-pane', '-p')}")

    def run(self, *argv):
        line = shlex.join([str(self.caller.binary), "--profile", "dev", *self.options, "--tty", "--", *argv])
        self.keys(f'{line}; echo "status $?."', "Enter")


@pytest.fixture(params=[[], ["--session", "work"]], ids=["alone", "session"])
def tmux(request, both_modes):
    screen = Tmux(both_modes, request.param)
    yield screen
    screen.ask("kill-server")


@pytest.mark.slow
def test_vim_edits_a_file_and_follows_the_size(tmux):
    note = tmux.caller.write("note.txt", "first line\n")
    tmux.run("vim", "note.txt")
    tmux.shows("first line")
    tmux.ask("resize-window", "-x", "77", "-y", "20")
    eventually(lambda: tmux.keys(":echo 'width' &columns", "Enter") or "width 77" in tmux.ask("capture-pane", "-p"))
    tmux.keys("osecond line", "Escape", ":wq", "Enter")
    tmux.shows("status 0.")
    assert note.read_text() == "first line\nsecond line\n"


@pytest.mark.slow
def test_an_interactive_rebase_completes(tmux):
    tmux.caller.shell(
        "git config --global user.name A; git config --global user.email a@example.com; git init -q\n"
        "for name in one two three; do touch $name; git add .; git commit -qm $name; done"
    )
    tmux.run("env", "EDITOR=vim", "git", "rebase", "-i", "HEAD~2")
    tmux.shows("pick ")
    tmux.keys("ddp:wq", "Enter")
    tmux.shows("status 0.")
    assert tmux.caller.shell("git log --format=%s").split() == ["two", "three", "one"]


@pytest.mark.slow
def test_pythons_prompt_has_history_and_takes_an_interrupt(tmux):
    tmux.run("python3", "-q")
    tmux.shows(">>>")
    tmux.keys("n = globals().get('n', 40) + 1; print('n is', n)", "Enter")
    tmux.shows("n is 41\n>>>")
    tmux.keys("Up", "Enter")
    tmux.shows("n is 42\n>>>")
    tmux.keys("import time; print('sleep' + 'ing'); time.sleep(60)", "Enter")
    tmux.shows("sleeping")
    tmux.keys("C-c")
    tmux.shows("KeyboardInterrupt\n>>>")
    tmux.keys("exit(3)", "Enter")
    tmux.shows("status 3.")
