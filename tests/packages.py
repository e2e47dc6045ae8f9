"""What the quick and the slow tests of packaging share."""
import contextlib
import fcntl
import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

from harness import PATIENCE, REPOSITORY

BUILD = Path(os.environ.get("JAILEXEC_BINARY", "build/jailexec")).parent
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
SHIPPED_PROFILE = "usr/share/jailexec/apparmor/jailexec"
ACTIVE_PROFILE = "etc/apparmor.d/jailexec"
# The make that runs the tests must not hand its own settings on.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not re.match("MAKE|MFLAGS|PREFIX|DESTDIR", name)}


def run(*argv, status=0, **more):
    done = subprocess.run(argv, capture_output=True, text=True, **{"env": ENVIRONMENT} | more)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def make(*arguments, status=0, keep=None):
    """Runs make in the checkout, one worker at a time. `keep` is a pattern of the product, and where to copy it."""
    with open(REPOSITORY / "Makefile") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = run("make", "--silent", f"BUILD={BUILD}", *arguments, status=status, cwd=REPOSITORY)
        return Path(shutil.copy(newest(REPOSITORY / BUILD, keep[0]), keep[1])) if keep else done


def newest(folder, pattern):
    return max(folder.glob(pattern), key=lambda path: path.stat().st_mtime)


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


class System:
    """A temporary root for dpkg. The package's scripts find the programs of `tools` before the machine's."""

    def __init__(self, folder):
        self.root = folder / "root"
        self.tools = folder / "tools"
        self.profile = self.root / ACTIVE_PROFILE
        (self.root / "var/lib/dpkg").mkdir(parents=True)
        self.profile.parent.mkdir(parents=True)
        self.set_parser("exit 127")

    def set_parser(self, body):
        write_script(self.tools / "apparmor_parser", body)

    def dpkg(self, *arguments):
        options = [f"--root={self.root}", "--log=/dev/null", "--force-not-root", "--force-script-chrootless"]
        return run("dpkg", *options, "--path-include=*", *arguments, env={"PATH": f"{self.tools}:{SYSTEM_PATH}"})


def assert_is_well_linked(binary, folder, tools=""):
    """`tools` is the prefix of a cross compiler's programs."""
    symbols = set(run(f"{tools}nm", "--just-symbols", binary).stdout.split())
    assert "SSL_new" in symbols and not symbols & {"__nss_module_load", "getaddrinfo", "getpwnam"}
    layout = run("readelf", "--wide", "--segments", binary).stdout
    kinds = re.findall(r"^  (\w+) +0x", layout, re.MULTILINE)
    sections = dict(zip(kinds, re.findall(r"^   \d\d +(.*)$", layout, re.MULTILINE)))
    assert "type is DYN" in layout and "INTERP" not in sections
    assert {".openssl.rel.ro", ".data.rel.ro", ".got"} <= set(sections["GNU_RELRO"].split())
    assert str(REPOSITORY).encode() + b"/src" not in binary.read_bytes()
    run(f"{tools}strip", "-o", folder / "stripped", binary)
    assert (folder / "stripped").stat().st_size < 13_000_000


def assert_does_the_main_job(jx, binary):
    jx.binary = binary
    assert jx("--profile", "medium", input="print(sum(range(10)))").out == "45\n"
    assert jx("--profile", "medium", input="sudo --version").code == 126


SHELLS = {
    "bash": (
        ["bash", "--norc", "--noprofile"],
        """. {share}/bash-completion/completions/jailexec; bind -x '"\\C-t": echo "<""<$READLINE_LINE>>"'""",
    ),
    "zsh": (
        ["zsh", "--no-rcs"],
        "fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -uD; bindkey -e; "
        """show() {{ print -r "<""<$BUFFER>>" }}; zle -N show; bindkey '^T' show""",
    ),
}


@contextlib.contextmanager
def terminal(shell, share, folder):
    """An interactive shell, as a function from what is typed to the line after Tab."""
    argv, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    environment = {"PATH": SYSTEM_PATH, "HOME": str(folder), "TERM": "vt100", "INPUTRC": "/dev/null"}
    process = subprocess.Popen(
        ["setsid", "--ctty", *argv], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, env=environment
    )
    os.close(theirs)

    def exchange(keys):
        os.write(ours, keys.encode())
        seen = b""
        while not (found := re.search(rb"<<(.*)>>", seen)):
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen += os.read(ours, 4096)
        assert not re.search(rb"bash: |_\w+:\w*:?\d+: ", seen), seen
        return found[1].decode()

    try:
        exchange(setup.format(share=share) + """; PS1='<''<ready>>'; ready() { PS1=; }\n""")
        exchange("""ready; stty -icanon; echo '<''<set>>'\n""")
        yield lambda typed: exchange(f"\x15{typed}\t\x14")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
