"""Starting a run in an image, against one without, and against crun on the same root."""
import json
import os
import subprocess
from pathlib import Path

from timing import medians, milliseconds, seconds_of

MAKE_ROOT = """
mkdir -p ../bundle/rootfs && cd ../bundle
cp --parents /bin/bash $(ldd /bin/bash | grep -o '/[^ ]*') rootfs
crun spec --rootless
"""


def make_bundle() -> None:
    subprocess.run(["sh", "-ec", MAKE_ROOT], check=True)
    file = Path("../bundle/config.json")
    config = json.loads(file.read_text())
    config["process"] |= {"terminal": False, "args": ["/bin/bash", "-c", "true"]}
    config["mounts"] = [mount for mount in config["mounts"] if not mount["destination"].startswith("/sys")]
    config["linux"] |= {
        "namespaces": [{"type": kind} for kind in ("user", "mount", "pid", "network", "ipc", "uts")],
        "uidMappings": [{"containerID": 0, "hostID": os.geteuid(), "size": 1}],
        "gidMappings": [{"containerID": 0, "hostID": os.getegid(), "size": 1}],
    }
    file.write_text(json.dumps(config))


def image_start(binary: str) -> None:
    make_bundle()
    seconds_of([binary, "image", "import", "bash", "../bundle/rootfs"])
    # Without a cgroup, as we have none here either. That only makes crun faster.
    crun = ["crun", "--root", "../crun", "--cgroup-manager", "disabled", "run", "--bundle", "../bundle", "bench"]
    trial = subprocess.run(crun, capture_output=True, text=True)
    if trial.returncode:
        print(f"start-up in an image: not measured, as crun fails here: {trial.stderr.strip()}")
        return
    without, image, root, theirs = medians(
        300,
        lambda: seconds_of([binary, "-c", "true"]),
        lambda: seconds_of([binary, "--image", "bash", "-c", "true"]),
        lambda: seconds_of([binary, "--image", "bash", "--root", "-c", "true"]),
        lambda: seconds_of(crun),
    )
    for name, ours in ("--image", image), ("--image --root", root):
        print(
            f"start-up with {name}: {ours / without:.2f} x one without, {ours / theirs:.2f} x crun "
            f"({milliseconds(ours)}; {milliseconds(without)}; {milliseconds(theirs)})"
        )
