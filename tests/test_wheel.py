"""make wheel, and the wheel as pip installs it outside the checkout. The slow tests are in release.py."""
import base64
import csv
import email
import hashlib
import os
import sys
import zipfile

import pytest

from harness import REPOSITORY
from packages import BUILD, assert_does_the_main_job, make, run
from python_client import assert_the_client_does_the_main_job, install_in_venv, pip_install, succeed

pytestmark = [
    pytest.mark.skipif("sanitized" in str(BUILD), reason="the sanitizer build is never packed"),
    pytest.mark.xdist_group("wheel"),
]
PACKER = REPOSITORY / "scripts/packaging/make_wheel.py"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return make("wheel", keep=("*.whl", tmp_path_factory.mktemp("wheel")))


def test_the_wheel_describes_itself(wheel):
    name, version, _, _, platforms = wheel.stem.split("-")
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        files = {entry: archive.read(entry) for entry in archive.namelist()}
    rows = {row[0]: row[1:] for row in csv.reader(files.pop(f"{about}/RECORD").decode().splitlines())}
    assert rows.pop(f"{about}/RECORD") == ["", ""] and rows.keys() == files.keys()
    for entry, (digest, size) in rows.items():
        assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == hashlib.sha256(files[entry]).digest()
        assert int(size) == len(files[entry])
    machine = os.uname().machine
    assert platforms == f"manylinux2014_{machine}.manylinux_2_17_{machine}.musllinux_1_1_{machine}"
    tags = email.message_from_bytes(files[f"{about}/WHEEL"]).get_all("Tag")
    assert tags == [f"py3-none-{platform}" for platform in platforms.split(".")]
    assert run(REPOSITORY / BUILD / "jailexec", "--version").stdout == f"{name} {version}\n"
    for licence in (REPOSITORY / BUILD / "licences").iterdir():
        assert files[f"{about}/licenses/{licence.name}"] == licence.read_bytes()
    assert f"{about}/licenses/NOTICE" in files and "jailexec/py.typed" in files


def test_in_a_venv_that_is_not_activated_it_does_the_main_job(wheel, each):
    programs = install_in_venv(each, wheel)
    each.write(each.outside / "other/jailexec", "#!/bin/sh\nexit 1\n", 0o755)
    assert_the_client_does_the_main_job(each, programs / "python", env={"PATH": f"{each.outside}/other:/usr/bin:/bin"})
    sections = run("readelf", "--sections", programs / "jailexec").stdout
    assert ".text" in sections and ".symtab" not in sections
    assert_does_the_main_job(each, programs / "jailexec")


@pytest.mark.parametrize("way", ["--user", "--target=libraries"])
def test_it_finds_its_binary_wherever_pip_puts_it(wheel, jx, way):
    pip_install(jx, wheel, "--break-system-packages", way)
    jx.environment |= {"PATH": "/usr/bin:/bin", "PYTHONPATH": "libraries"}
    assert_the_client_does_the_main_job(jx, sys.executable)


def test_a_type_checker_sees_the_signatures(wheel, jx):
    python = install_in_venv(jx, wheel) / "python"
    lines = [
        "import jailexec",
        "text: str = jailexec.run('x', profile='dev').stdout + jailexec.Session().start('x').wait(1).stdout",
        "async def read() -> bytes: return await jailexec.AsyncSession().read_file('x')",
        "jailexec.Session().run('x', stdin=3)",
        "jailexec.run('x').stduot",
    ]
    jx.write("use.py", "\n".join(lines))
    done = jx.bare(sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "use.py")
    assert [line.split(":")[1] for line in done.stdout.decode().splitlines() if ": error:" in line] == ["4", "5"]
    assert succeed(jx, python, "-c", "import jailexec, sys; print({'ray', 'asyncio'} & set(sys.modules))") == "set()\n"


def test_no_wheel_is_made_without_a_licence_or_a_tag(tmp_path):
    (tmp_path / "licences").mkdir()
    (tmp_path / "licences/packages.tsv").write_text("unknown\tlibown.a\t\n")
    assert "libown.a" in run(sys.executable, PACKER, tmp_path, "1", "x86_64-linux-gnu", "strip", status=1).stderr
    assert "mips" in run(sys.executable, PACKER, tmp_path, "1", "mips-linux-gnu", "strip", status=1).stderr
    assert not list(tmp_path.glob("*.whl"))
