"""Packs the Python client, the stripped binary and the licences into BUILD/jailexec-VERSION-*.whl.

Usage: make_wheel.py BUILD VERSION MACHINE STRIP
MACHINE is the compiler's target, such as x86_64-linux-gnu. SOURCE_DATE_EPOCH dates the files.
"""
import base64
import csv
import hashlib
import io
import os
import shlex
import stat
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

CLIENT = Path(__file__).resolve().parents[2] / "src/clients/python"
# These have one name in the compiler's targets and in the wheels' tags.
ARCHITECTURES = ("x86_64", "aarch64")
# The binary is static, so it suits any C library. The second is the first's older name, for pip before 20.3.
PLATFORMS = ("manylinux_2_17", "manylinux2014", "musllinux_1_1")
ZIP_EPOCH = 315532800
METADATA = """\
Metadata-Version: 2.1
Name: jailexec
Version: {version}
Summary: Check and jail the code that AI agents write
License: MIT. The binary also holds other libraries, some under the LGPL 2.1; see NOTICE.
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Provides-Extra: ray
Requires-Dist: ray; extra == "ray"
Description-Content-Type: text/markdown

jailexec checks bash, Python and Node code against a policy, and runs it in a jail of namespaces, Landlock, seccomp and
limits. This wheel has the `jailexec` program and its Python client. It needs Linux 5.19 or later.

```python
import jailexec
print(jailexec.run("print(6 * 7)", language="python").stdout)
```
"""


def stripped(binary: Path, strip: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*shlex.split(strip), "-o", f"{folder}/jailexec", binary], check=True)
        return Path(folder, "jailexec").read_bytes()


def record_of(files: dict[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()


def archive_of(files: dict[str, bytes], program: str) -> bytes:
    date = time.gmtime(max(int(os.environ["SOURCE_DATE_EPOCH"]), ZIP_EPOCH))[:6]
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date)
            entry.external_attr = (stat.S_IFREG | (0o755 if name == program else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def main(build_folder: str, version: str, machine: str, strip: str) -> None:
    build = Path(build_folder)
    architecture = machine.partition("-")[0]
    if architecture not in ARCHITECTURES:
        sys.exit(f"make_wheel: there is no wheel tag here for {machine}, only for {' and '.join(ARCHITECTURES)}")
    for row in (build / "licences/packages.tsv").read_text().splitlines():
        if row.startswith("unknown"):
            sys.exit(f"make_wheel: the licence of {row.split()[1]} is missing")
    platforms = sorted(f"{platform}_{architecture}" for platform in PLATFORMS)
    program, about = f"jailexec-{version}.data/scripts/jailexec", f"jailexec-{version}.dist-info"

    sources = sorted([*CLIENT.glob("jailexec/*.py"), CLIENT / "jailexec/py.typed"])
    files = {str(path.relative_to(CLIENT)): path.read_bytes() for path in sources}
    files[program] = stripped(build / "jailexec", strip)
    files |= {f"{about}/licenses/{path.name}": path.read_bytes() for path in sorted(build.glob("licences/*"))}
    files[f"{about}/METADATA"] = METADATA.format(version=version).encode()
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)
    files[f"{about}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: jailexec\nRoot-Is-Purelib: false\n{tags}".encode()
    files[f"{about}/RECORD"] = record_of(files, f"{about}/RECORD")
    (build / f"jailexec-{version}-py3-none-{'.'.join(platforms)}.whl").write_bytes(archive_of(files, program))


if __name__ == "__main__":
    main(*sys.argv[1:])
