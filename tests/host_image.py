"""An image made of this machine's own programs, so that the tests of a jail can run in one without a download."""
import functools
import re
import shutil
import subprocess
from pathlib import Path

PROGRAMS = """
bash cat chmod chown cp curl cut env find git grep head id install ipcrm kill ln ls mkdir mv prlimit python3 readlink rm
rmdir sed sh sleep sort stat tail tar tee touch tr true truncate wc whoami
""".split()
FILES = {
    "etc/passwd": "root:x:0:0:root:/root:/bin/bash\nwww:x:33:33::/srv:/bin/false\n",
    "etc/group": "root:x:0:\nwww:x:33:\n",
    "etc/os-release": "ID=test\n",
    "root/.profile": "",
    "var/tmp/.keep": "",
}


def copy_into(root, path):
    target = root / str(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


@functools.cache
def host_root(folder):
    root = Path(folder) / "host-root"
    for name in "bin", "lib", "lib64":
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    python = Path("/usr/lib") / Path("/usr/bin/python3").resolve().name
    unused = shutil.ignore_patterns("test", "config-*", "idlelib", "tkinter", "lib2to3", "distutils", "ensurepip")
    shutil.copytree(python, root / python.relative_to("/"), ignore=unused, ignore_dangling_symlinks=True)
    programs = [Path("/usr/bin") / name for name in PROGRAMS]
    needed = subprocess.run(["ldd", *programs, *python.glob("lib-dynload/*.so")], capture_output=True, text=True).stdout
    for path in {*programs, *re.findall(r"(/\S+) \(0x", needed)}:
        copy_into(root, path)
    for path, content in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    return root


def give_image(caller, name="system"):
    """The store is made once for each user, and each test gets a copy of hard links."""
    state = caller.programs / f"state-{caller.user}"
    if not state.exists():
        state.mkdir()
        shutil.chown(state, caller.user or state.stat().st_uid, caller.user)
        run = caller("--state", state, "image", "import", name, host_root(caller.programs))
        assert run.code == 0, run.stderr
    caller.shell(f"mkdir -p {caller.state.parent} && cp -al {state} {caller.state}")
    return caller


def always_as_root(caller):
    """From now on each of the caller's runs is root in that image."""
    wrapper = give_image(caller).programs / "jailexec-as-root"
    if not wrapper.exists():
        wrapper.write_text(f'#!/bin/sh\nexec {caller.binary} --image system --root "$@"\n')
        wrapper.chmod(0o755)
    caller.binary = wrapper
    return caller
