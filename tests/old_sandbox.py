"""
Sandboxes as an earlier release left them, kept as text in tests/cases.

To record them: python3 tests/old_sandbox.py BINARY > tests/cases/sandbox-layout-N.json
"""

import json
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

HOME = "@HOME@"
WORKSPACE = (
    "mkdir tree emptied locked; seq 30 > long; echo old | tee tree/x emptied/x first second gone both same > run"
)
FIRST_APPLY = "echo one > first; mkdir made; echo one > made/file"
SECOND_APPLY = "echo two | tee first > second; rm same"
PENDING = """sed -i 2s/.*/box/ long; rm -r gone tree emptied; mkdir emptied; echo new > emptied/y; chmod +x run
             ln -s long link; echo three > second; echo box > both; echo in > locked/file; chmod 500 locked
             echo note > ~/note; echo temporary > /tmp/note"""
ON_HOST = "echo host > both"


def describe(path):
    status = path.lstat()
    entry = {"mode": f"{status.st_mode:o}"}
    if path.is_symlink():
        return entry | {"target": os.readlink(path)}
    if attributes := {name: os.getxattr(path, name).decode("latin-1") for name in os.listxattr(path)}:
        entry["attributes"] = attributes
    return entry | ({"content": path.read_bytes().decode("latin-1")} if path.is_file() else {})


def record(binary, layer):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "project").mkdir()
        (home / "policy.ini").write_text(f"[workspace]\nlayer = {layer}\n")
        run = [binary, "--policy", home / "policy.ini", "--sandbox", "box"]
        for argv in (
            ["bash", "-ec", WORKSPACE],
            [*run, "--apply", "-c", FIRST_APPLY],
            [*run, "--apply", "-c", SECOND_APPLY],
            [*run, "-c", PENDING],
            ["bash", "-ec", ON_HOST],
        ):
            environment = {"HOME": folder, "PATH": "/usr/bin:/bin"}
            subprocess.run(argv, cwd=home / "project", env=environment, check=True, stdout=subprocess.DEVNULL)
        tops = home / "project", home / ".local/state/jailexec/sandboxes"
        entries = {str(path.relative_to(home)): describe(path) for top in tops for path in sorted(top.rglob("*"))}
        return json.loads(json.dumps(entries).replace(folder, HOME))


def restore(entries, home):
    entries = {name.replace(HOME, str(home)): entry for name, entry in entries.items()}
    for name, entry in entries.items():
        path, mode = home / name, int(entry["mode"], 8)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if "target" in entry:
            path.symlink_to(entry["target"])
        elif "content" in entry:
            path.write_bytes(entry["content"].replace(HOME, str(home)).encode("latin-1"))
        elif stat.S_ISDIR(mode):
            path.mkdir()
        else:
            os.mknod(path, mode)
        for attribute, value in entry.get("attributes", {}).items():
            os.setxattr(path, attribute, value.encode("latin-1"))
    for name, entry in reversed(entries.items()):
        if "target" not in entry:
            (home / name).chmod(stat.S_IMODE(int(entry["mode"], 8)))


if __name__ == "__main__":
    layers = [
        f'"{layer}": {{\n'
        + ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in record(sys.argv[1], layer).items())
        + "\n}"
        for layer in ("overlay", "copy")
    ]
    print("{" + ",\n".join(layers) + "}")
