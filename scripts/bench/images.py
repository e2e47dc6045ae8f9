"""Importing an image, against tar -x of the same bytes."""
import glob
import os
import subprocess

from timing import medians, seconds_of

# What any machine that builds jailexec has: many small files and a few large ones, as a system does.
SYSTEM = ["usr/include/linux", "usr/share/perl", "usr/lib/python3.*", "usr/sbin", "usr/lib/gcc/*/*/cc1"]
PREPARE = """
gzip --keep root.tar; zstd --quiet root.tar
umoci init --layout layout; umoci new --image layout:one; umoci raw add-layer --image layout:one root.tar
skopeo copy --quiet oci:layout:one docker-archive:saved.tar
"""


def image_import(binary: str) -> None:
    def with_tar(script: str) -> float:
        os.mkdir("out")
        seconds = seconds_of(["sh", "-ec", script])
        subprocess.run("chmod -R u+rwX out; rm -r out", shell=True, check=True)
        return seconds

    def with_import(source: str) -> float:
        seconds = seconds_of([binary, "image", "import", "one", source])
        seconds_of([binary, "image", "drop", "one"])
        return seconds

    paths = [path for pattern in SYSTEM for path in glob.glob(pattern, root_dir="/")]
    subprocess.run(["tar", "-cf", "root.tar", "-C", "/", "--ignore-failed-read", *paths], check=True)
    subprocess.run(["sh", "-ec", PREPARE], check=True)
    entries = subprocess.run(["tar", "-tf", "root.tar"], stdout=subprocess.PIPE, check=True).stdout.count(b"\n")
    print(f"image import of {os.path.getsize('root.tar') >> 20} MiB in {entries:,} entries, to tar -x:")
    for name, source, script in [
        ("a tar", "root.tar", "tar -xf root.tar -C out"),
        ("with gzip", "root.tar.gz", "tar -xf root.tar.gz -C out"),
        ("with zstd", "root.tar.zst", "tar -xf root.tar.zst -C out"),
        ("an OCI layout, with gzip", "layout", "tar -xf layout/blobs/*/$(ls -S layout/blobs/* | head -1) -C out"),
        ("docker save's", "saved.tar", "cd out; tar -xf ../saved.tar; mkdir root; tar -xf *.tar -C root"),
    ]:
        ours, tars = medians(5, lambda: with_import(source), lambda: with_tar(script))
        print(f"  {name}: {ours / tars:.2f} x ({ours:.2f} s; {tars:.2f} s)")
