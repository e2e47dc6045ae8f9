"""The slow tests of packaging, which build everything three times. Run them with "make test-release"."""
import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest

from harness import REPOSITORY
from packages import BUILD, SHIPPED_PROFILE, System, assert_does_the_main_job, assert_is_well_linked, make, newest, run
from python_client import assert_the_client_does_the_main_job, install_in_venv

MAKE = ["nice", "make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "WERROR=-Werror"]
CROSS = "aarch64-linux-gnu"
AUDIT_ARCH_AARCH64 = "0xc00000b7"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The last commit, built."""
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is no git checkout")
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", REPOSITORY.as_uri(), folder)
    run(*MAKE, "deb", "dist", "wheel", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def offline(clone, tmp_path_factory):
    """The clone's source archive, built with no network, and with all else changed that should not matter."""
    base = tmp_path_factory.mktemp("offline")
    folder = base / "a longer name"
    folder.mkdir()
    run("tar", "--extract", "--strip-components=1", "--file", newest(clone / "build", "*.tar.gz"), cwd=folder)
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(base), "TZ": "XXX+11", "LC_ALL": "C"}
    products = "deb", "dist", "wheel"
    run("unshare", "--map-root-user", "--net", *MAKE, *products, cwd=folder, env=environment, umask=0o077)
    return folder


def test_a_clone_builds_installs_and_does_the_main_job(clone, jx):
    run(*MAKE, "install", f"PREFIX={jx.outside}", cwd=clone)
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""
    assert_does_the_main_job(jx, jx.outside / "bin/jailexec")


def test_a_clones_wheel_installs_and_does_the_main_job(clone, each):
    programs = install_in_venv(each, newest(clone / "build", "*.whl"))
    assert_the_client_does_the_main_job(each, programs / "python")
    assert_does_the_main_job(each, programs / "jailexec")


def test_the_source_archive_builds_offline(offline, jx):
    assert_does_the_main_job(jx, offline / "build/jailexec")


@pytest.mark.parametrize("product", ["jailexec", "*.tar.gz", "*.deb", "*.whl"])
def test_two_builds_give_the_same_bytes(clone, offline, product):
    run("cmp", newest(clone / "build", product), newest(offline / "build", product))


def install_beside_apparmor(suite, folder):
    """Installs the deb in a root with that suite's AppArmor. Its parser can never load anything."""
    system = System(folder)
    unpacked = REPOSITORY / "build/apparmor" / suite
    shutil.copytree(unpacked / "etc/apparmor.d", system.profile.parent, dirs_exist_ok=True)
    loader = next(unpacked.glob("**/*-linux-*/ld-linux*"))
    parser = next(unpacked.glob("**/sbin/apparmor_parser"))
    system.set_parser(
        f"exec '{loader}' --library-path '{loader.parent}' '{parser}' --config-file /dev/null "
        f'''--skip-kernel-load --skip-cache --base '{system.profile.parent}' "$@"'''
    )
    system.dpkg("--install", make("deb", keep=("*.deb", folder)))
    return system, system.tools / "apparmor_parser"


def test_apparmor_4_compiles_the_profile(tmp_path):
    system, parser = install_beside_apparmor("trixie", tmp_path)
    assert run(parser, "--names", system.profile).stdout == "jailexec\n"
    features = ["--kernel-features", system.profile.parent / "abi/4.0", "--Werror=rule-not-enforced"]
    without = tmp_path / "without"
    without.write_text(system.profile.read_text().replace("  userns,\n", ""))
    granted, other = (
        subprocess.run([parser, *features, "--stdout", profile], check=True, capture_output=True).stdout
        for profile in (system.profile, without)
    )
    assert granted and granted != other


def test_apparmor_3_is_left_working(tmp_path):
    system, parser = install_beside_apparmor("bookworm", tmp_path)
    assert "abi/4.0" in run(parser, system.root / SHIPPED_PROFILE, status=1).stderr
    assert not system.profile.exists()
    run(parser, system.profile.parent)


@pytest.fixture(scope="module")
def cross():
    for program, package in (f"{CROSS}-gcc", f"gcc-{CROSS} libc6-dev-arm64-cross"), ("qemu-aarch64", "qemu-user"):
        assert shutil.which(program), f"run: apt-get install {package}"
    run(*MAKE, f"CROSS={CROSS}", "deb", "wheel", f"build/{CROSS}/tests/jailexec-unconfined", cwd=REPOSITORY)
    return REPOSITORY / "build" / CROSS


def test_the_cross_build_is_for_its_target(cross, tmp_path):
    filters = (cross / "generated/filters.inc").read_text().split("static const")[1:]
    assert filters and all(AUDIT_ARCH_AARCH64 in text for text in filters if text.startswith(" struct sock_filter"))
    deb = newest(cross, "*.deb")
    assert run("dpkg-deb", "--field", deb, "Architecture").stdout == "arm64\n"
    sources = run("dpkg-deb", "--field", deb, "Built-Using").stdout
    assert all(f"{name} (= " in sources for name in ("glibc", "openssl", "node-undici"))
    assert_is_well_linked(cross / "jailexec", tmp_path, f"{CROSS}-")
    run("dpkg-deb", "--extract", deb, tmp_path)
    assert re.search("Machine: +AArch64", run("readelf", "--file-header", tmp_path / "usr/bin/jailexec").stdout)
    for name in "jailexec.bash", "jailexec.zsh":
        run("cmp", cross / "completions" / name, REPOSITORY / BUILD / "completions" / name)


def test_the_cross_wheel_is_for_its_target(cross, tmp_path):
    wheel = newest(cross, "*.whl")
    assert all(tag.endswith("_aarch64") for tag in wheel.stem.rpartition("-")[2].split("."))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    binary = newest(tmp_path, "*.data/scripts/jailexec")
    assert re.search("Machine: +AArch64", run("readelf", "--file-header", binary).stdout)


def emulated(jx, binary):
    jx.prefix, jx.binary = ["qemu-aarch64"], binary
    return jx


def test_the_released_binary_will_not_check_without_seccomp(cross, jx):
    done = emulated(jx, cross / "jailexec")("check", "-c", "true")
    # It gets as far as the filter only where the kernel knows to start qemu for it.
    assert done.code == 125 and re.search("cannot (confine|start) the checker", done.stderr + done.raw_stdout.decode())


def test_aarch64_gives_the_same_findings(cross, jx):
    cases = [json.loads(line) for path in sorted((REPOSITORY / "tests/cases").glob("*.jsonl")) for line in path.open()]
    requests = [{name: case[name] for name in ("code", "language")} for case in cases]

    def findings():
        records = jx.requests(requests, "check").records
        return [(record["verdict"], record["findings"]) for record in records]

    native = findings()
    emulated(jx, cross / "tests/jailexec-unconfined")
    assert len(native) == len(cases) and findings() == native
    assert "not confined" in jx("--version").stderr
