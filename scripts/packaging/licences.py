"""Collects our licence, and those of all that the linker put into the binary.

Usage: licences.py LINK_MAP GRAMMARS LLHTTP OUTPUT [SYSROOT]
"""
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

COMMON = Path("/usr/share/common-licenses")
TOP = Path(__file__).resolve().parents[2]
UNDER_LGPL = ("glibc", "libcap-ng", "libseccomp")
NOTICE = """\
jailexec is under the MIT licence, which is in LICENSE. You may modify it, and
reverse engineer it to debug your changes.

It is linked statically with the packages in packages.tsv. Their licences
accompany this notice, and cover those packages only.

jailexec uses glibc, libcap-ng and libseccomp, unmodified. These libraries and
their use are covered by the GNU Lesser General Public License, version 2.1,
which is in common-LGPL-2.1.txt.

To get the source: jailexec's is the archive jailexec-VERSION.tar.gz, from the
place where you got this binary ("jailexec --version" prints VERSION). That of
the three libraries belongs beside it. Debian has it too:

    apt-get source {sources}

To relink: build your own libc.a, libcap-ng.a or libseccomp.a and put it in a
FOLDER. Unpack jailexec's archive, install what jailexec-install(7) lists, and run:

    make LDFLAGS=-LFOLDER

Whoever passes this binary on must meet section 6 of that licence: keep these
notices with it, and supply all four sources with it or from the same place.
"""


class Package(NamedTuple):
    origin: str
    name: str
    version: str
    licence: str


def query(root: Path, *arguments: str) -> str:
    if not shutil.which("dpkg-query"):
        return ""
    argv = ["dpkg-query", f"--admindir={root}/var/lib/dpkg", *arguments]
    return subprocess.run(argv, capture_output=True, text=True).stdout


def debian_package(library: Path, sysroots: list[Path]) -> Package:
    root = next(root for root in [*sysroots, Path("/")] if library.is_relative_to(root))
    path = f"/{library.relative_to(root)}"
    # dpkg may know a file of /usr/lib by its name in /lib.
    owner = query(root, "--search", path, path.removeprefix("/usr")).partition(": ")[0]
    copyright = root / "usr/share/doc" / owner.partition(":")[0] / "copyright"
    if not owner or not copyright.is_file():
        print(f"licences: found none for {library}; add it before you pass the binary on", file=sys.stderr)
        return Package("unknown", library.name, "", "")
    name, version = query(root, "--show", "--showformat=${source:Package} ${source:Version}", owner).split()
    # Debian's cross packages only wrap glibc and gcc, whose source is what counts.
    if "cross" in name:
        real = "glibc" if owner.startswith("libc6") else r"gcc-\d+"
        found = re.search(rf"({real}) \(= (\S+)\)", query(root, "--show", "--showformat=${Built-Using}", owner))
        name, version = found.groups() if found else (name, version)
    return Package("deb", name, version, copyright.read_text(encoding="utf-8"))


def npm_package(folder: Path) -> Package:
    # The runtime holds some of ICU, under a licence of its own.
    files = sorted(folder.rglob("LICENSE")) or sys.exit(f"licences: {folder} has no LICENSE")
    licence = "\n".join(f"{file.relative_to(folder)}:\n\n{file.read_text(encoding='utf-8')}" for file in files)
    return Package("npm", folder.name, json.loads((folder / "package.json").read_bytes())["version"], licence)


def linked_libraries(link_map: Path) -> set[Path]:
    return {Path(name).resolve() for name in re.findall(r"^LOAD (.+\.a)$", link_map.read_text(), re.MULTILINE)}


def main(link_map: Path, grammars: Path, llhttp: Path, output: Path, *sysroots: Path) -> None:
    libraries = linked_libraries(link_map) or sys.exit(f"licences: {link_map} names no library; link with GNU ld")
    libraries.add((llhttp / "llhttp.c").resolve())
    packages = {debian_package(library, [root.resolve() for root in sysroots]) for library in libraries}
    pins = TOP / "grammars/packages.txt"
    packages |= {npm_package(grammars / line.split()[0]) for line in pins.read_text().splitlines()}

    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    for package in sorted(packages):
        if package.licence:
            (output / f"{package.name}.txt").write_text(package.licence, encoding="utf-8")
        # Debian's files only point to the longer licences.
        for name in re.findall(rf"{COMMON}/([\w.-]*\w)", package.licence):
            shutil.copyfile(COMMON / name, output / f"common-{name}.txt")
    rows = sorted({f"{package.origin}\t{package.name}\t{package.version}\n" for package in packages})
    (output / "packages.tsv").write_text("".join(rows))
    shutil.copyfile(TOP / "LICENSE", output / "LICENSE")
    versions = {package.name: f"={package.version}" for package in packages}
    (output / "NOTICE").write_text(
        NOTICE.format(sources=" ".join(name + versions.get(name, "") for name in UNDER_LGPL))
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
