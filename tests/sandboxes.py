"""What the tests of named sandboxes share."""

import os
import re
import signal
import stat
import subprocess
import uuid

import pytest

from harness import PATIENCE, Run, eventually

LAYERS = pytest.mark.parametrize("layer", ["overlay", "copy"])
IDENTITY = "git config user.name Test; git config user.email test@example.com"
CHANGING = "mkdirat,mknodat,unlink,unlinkat,renameat,renameat2,linkat,symlinkat,fchmodat,fchownat,utimensat,pwrite64"
# The leak check is a tracer itself.
TRACEABLE = {"ASAN_OPTIONS": "detect_leaks=0"}
NAMES = ["a", "b", "c", "with space", 'é\n"\\*', "-dash"]
# Makes seeded changes below the current folder, whatever is there.
SCRAMBLE = f"""
import os, random, shutil, sys
rng = random.Random(sys.argv[1])
def pick():
    return os.path.join(*rng.choices({NAMES!r}, k=rng.randint(1, 3)))
def is_plain(path):
    return os.path.realpath(os.path.dirname(path) or '.') == os.path.abspath(os.path.dirname(path) or '.')
def remove(path):
    shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)
def edit(path):
    lines = open(path, 'rb').readlines() if os.path.isfile(path) else [b'%d\\n' % n for n in range(rng.choice([0, 40]))]
    for _ in range(rng.randint(0, 4)):
        at = rng.randint(0, len(lines))
        lines[at:at + rng.randint(0, 2)] = [rng.choice([b'new\\n', b'\\0\\xff\\r\\n', b'', b'no end'])]
    open(path, 'wb').writelines(lines)
for _ in range(int(sys.argv[2])):
    path, other, mode = pick(), pick(), rng.choice([0o700, 0o755, 0o750])
    action = rng.choice([edit, edit, edit, os.makedirs, os.makedirs, remove, lambda path: os.chmod(path, mode),
                         lambda path: os.symlink(other, path), lambda path: (remove(path), os.mkdir(path)),
                         lambda path: (remove(path), edit(path)),
                         lambda path: os.path.lexists(other) or other.startswith(path + '/')
                         or not os.path.isdir(os.path.dirname(other) or '.') or shutil.move(path, other)])
    try:
        if is_plain(path) and is_plain(other) and not (os.path.islink(path) and action is not remove):
            action(path)
    except OSError:
        pass
"""


def tree(folder, exact=False, owners=False):
    found = {}
    for top, folders, files in os.walk(folder):
        for path in (os.path.join(top, name) for name in folders + files):
            status = os.lstat(path)
            is_file = stat.S_ISREG(status.st_mode)
            content = open(path, "rb").read() if is_file else os.readlink(path) if os.path.islink(path) else None
            more = (status.st_uid, status.st_gid, exact and is_file and status.st_mtime_ns) if exact or owners else ()
            found[os.path.relpath(path, folder)] = (status.st_mode, content, *more)
    return found


def as_git_sees_it(files):
    return {path: (mode & 0o170100, content) for path, (mode, content) in files.items() if content is not None}


def sandbox(caller, *arguments):
    run = caller("sandbox", *arguments)
    assert run.code == 0, run.stderr
    return run


def pending(caller, name="box"):
    (record,) = sandbox(caller, "diff", name, "--json").records
    return {file["path"]: file["change"] for file in record["files"]}


def in_box(caller, code, *flags):
    run = caller("--sandbox", "box", *flags, "-c", code)
    assert run.code == 0, run.result
    return run


def in_own_mounts(caller, script):
    """Runs a script in a mount namespace of its own, where `as_caller` starts a command as the caller."""
    if os.geteuid() != 0:
        pytest.skip("mounting needs root")
    identity = f"setpriv --reuid {caller.user} --regid {caller.user} --clear-groups" if caller.user else ""
    script = f'as_caller() {{ {identity} "$@"; }}; jailexec() {{ as_caller {caller.binary} "$@"; }}\n{script}'
    done = subprocess.run(
        ["unshare", "--mount", "bash", "-ec", script],
        cwd=caller.workspace,
        env=caller.environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def repository(caller, script="true"):
    """Makes the workspace a repository, with one commit of what the script makes."""
    caller.shell(f"git init -q -b main; {IDENTITY}; {script}; git add -A; git commit -q --allow-empty -m first")


def refused(caller, *arguments):
    run = caller("sandbox", *arguments)
    assert run.code == 125, run.stderr
    return run


def kept(caller, name="box"):
    """The contents of the versions that had to give way."""
    return sorted(
        path.read_text("latin-1") for path in (caller.state / "sandboxes" / name).glob("kept/**/*") if path.is_file()
    )


def changing_calls(caller, *arguments, calls=CHANGING):
    """Runs a command. Gives each system call that may change a file, as its name and its count in its process."""
    log = caller.outside / uuid.uuid4().hex
    done = caller.bare("strace", "-f", "-o", log, "-e", f"trace={calls}", caller.binary, *arguments, env=TRACEABLE)
    assert done.returncode == 0, done.stderr
    made = re.findall(r"^(\d+) +(\w+)\(", log.read_text(errors="replace"), re.MULTILINE)
    return list(dict.fromkeys((call[1], made[: index + 1].count(call)) for index, call in enumerate(made)))


def killed_at(caller, call, count, *arguments):
    """Runs a command, and kills whichever of its processes comes to that system call. Returns whether one did."""
    log = caller.outside / uuid.uuid4().hex
    strace = ["strace", "-f", "-o", log, "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={count}"]
    caller.bare(*strace, caller.binary, *arguments, env=TRACEABLE)
    return bool(re.search(r"= \?$", log.read_text(errors="replace"), re.MULTILINE))


def interrupted(caller, call, count, meanwhile, *arguments):
    """Runs a command, and calls `meanwhile` while it stands still after that system call, if it gets that far."""
    log = caller.outside / uuid.uuid4().hex
    strace = ["strace", "-f", "-o", log, "-e", f"trace={call}", "-e", f"inject={call}:signal=STOP:when={count}"]
    continued = set()

    def has_ended():
        said = log.read_text(errors="replace") if log.exists() else ""
        for stopped in set(re.findall(r"^(\d+) +--- stopped by SIGSTOP", said, re.MULTILINE)) - continued:
            try:
                if not continued:
                    meanwhile()
            finally:
                continued.add(stopped)
                os.kill(int(stopped), signal.SIGCONT)
        return tracer.poll() is not None

    with subprocess.Popen([*strace, caller.binary, *arguments], **caller.options(env=TRACEABLE)) as tracer:
        eventually(has_ended, PATIENCE)
        output = tracer.communicate(timeout=PATIENCE)
    return Run(subprocess.CompletedProcess(arguments, tracer.returncode, *output))
