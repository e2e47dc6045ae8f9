"""make install, make deb, make dist and the completions. The slow tests of these are in release.py."""
import json
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from harness import REPOSITORY
from packages import (
    BUILD,
    SHELLS,
    SHIPPED_PROFILE,
    SYSTEM_PATH,
    System,
    assert_does_the_main_job,
    assert_is_well_linked,
    files_in,
    make,
    run,
    terminal,
    write_script,
)

pytestmark = pytest.mark.skipif("sanitized" in str(BUILD), reason="the sanitizer build is never packed")
SCRIPTS = REPOSITORY / "scripts/packaging"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/jx")
    assert all(path.startswith("opt/jx/") for path in files_in(stage))
    return stage / "opt/jx"


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    return make("deb", keep=("*.deb", tmp_path_factory.mktemp("deb")))


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


def test_install_puts_each_file_in_its_place(installed):
    pages = {f"share/man/man{page.stem[-1]}/{page.stem}" for page in (REPOSITORY / "man").glob("*.scd")}
    modes = {path: (installed / path).stat().st_mode & 0o7777 for path in files_in(installed)}
    assert modes.pop("bin/jailexec") == 0o755
    assert set(modes.values()) == {0o644}
    assert {path for path in modes if not path.startswith("share/doc/jailexec/licences/")} == pages | {
        "share/bash-completion/completions/jailexec",
        "share/zsh/site-functions/_jailexec",
        "share/jailexec/apparmor/jailexec",
        "share/jailexec/prometheus/rules.yml",
    }
    assert 'profile jailexec "/opt/jx/bin/jailexec" ' in (installed / "share/jailexec/apparmor/jailexec").read_text()


def test_the_profile_names_the_path_that_the_kernel_sees(tmp_path):
    (tmp_path / "R&D tools").mkdir()
    (tmp_path / "link").symlink_to("R&D tools")
    make("install", f"PREFIX={tmp_path}/link/")
    assert f'"{tmp_path}/R&D tools/bin/jailexec"' in (tmp_path / "link/share/jailexec/apparmor/jailexec").read_text()


@pytest.mark.parametrize("prefix", ["relative", "/opt/*", "/opt/{a,b}", '/opt/"'])
def test_a_prefix_that_apparmor_would_misread_is_refused(tmp_path, prefix):
    assert "PREFIX must be" in make("install", f"DESTDIR={tmp_path}/", f"PREFIX={prefix}", status=2).stderr
    assert files_in(tmp_path) == set()


def test_all_that_is_linked_in_has_its_licence(installed):
    folder = installed / "share/doc/jailexec/licences"
    rows = [line.split("\t") for line in (folder / "packages.tsv").read_text().splitlines()]
    names = {name for _, name, _ in rows}
    assert names >= {"glibc", "libcap-ng", "libseccomp", "c-ares", "libmd", "sqlite3", "openssl", "libarchive"}
    assert names >= {"tree-sitter", "tree-sitter-bash"}
    assert all("copyright" in (folder / f"{name}.txt").read_text().lower() for name in names)
    # Debian builds llhttp from this source package.
    assert "Files: llhttp/*" in (folder / "node-undici.txt").read_text()
    assert "Version 2.0, January 2004" in (folder / "common-Apache-2.0.txt").read_text()
    assert "ICU" in (folder / "tree-sitter.txt").read_text()
    assert "Version 2.1, February 1999" in (folder / "common-LGPL-2.1.txt").read_text()


def test_our_licence_and_the_lgpls_notice_are_in_each_package(installed, deb, tmp_path):
    licence = (REPOSITORY / "LICENSE").read_text()
    assert licence.startswith("MIT License\n") and "the jailexec authors" in licence
    folder = installed / "share/doc/jailexec/licences"
    assert (folder / "LICENSE").read_text() == licence
    notice = (folder / "NOTICE").read_text()
    versions = dict(line.split("\t")[1:] for line in (folder / "packages.tsv").read_text().splitlines())
    sources = " ".join(f"{name}={versions[name]}" for name in ("glibc", "libcap-ng", "libseccomp"))
    assert f"apt-get source {sources}\n" in notice
    run("dpkg-deb", "--extract", deb, tmp_path)
    joined = (tmp_path / "usr/share/doc/jailexec/copyright").read_text()
    assert licence in joined and notice in joined and (folder / "common-LGPL-2.1.txt").read_text() in joined


def test_the_notices_recipe_links_the_users_own_libraries(installed, tmp_path):
    (setting,) = re.findall(r"^ +make (\S+)$", (installed / "share/doc/jailexec/licences/NOTICE").read_text(), re.M)
    changes = {
        "libc.a": (b"No such file or directory", b"NO SUCH FILE OR DIRECTORY"),
        "libseccomp.a": (b"afs_syscall", b"AFS_SYSCALL"),
    }
    for name, change in changes.items():
        original = Path(run("cc", f"-print-file-name={name}").stdout.strip())
        (tmp_path / name).write_bytes(original.read_bytes().replace(*change))
    for part in "src", "llhttp", "generated":
        shutil.copytree(REPOSITORY / BUILD / part, tmp_path / part)
    make(f"BUILD={tmp_path}", setting.replace("FOLDER", str(tmp_path)))
    assert "NO SUCH FILE" in run(tmp_path / "jailexec", "--raw", "check", tmp_path / "absent", status=125).stderr
    assert b"AFS_SYSCALL" in (tmp_path / "jailexec").read_bytes()


def test_the_binary_is_small_hardened_and_loads_no_name_service(installed, tmp_path):
    assert_is_well_linked(installed / "bin/jailexec", tmp_path)


def test_only_the_relay_and_the_hash_of_images_call_openssl():
    """In any other process its tables are not relocated."""
    libraries = [run("cc", f"-print-file-name={name}").stdout.strip() for name in ("libssl.a", "libcrypto.a")]
    offered = set(run("nm", "--extern-only", "--defined-only", "--just-symbols", *libraries).stdout.split())
    source = REPOSITORY / BUILD / "src"
    calls = run("nm", "--undefined-only", "--print-file-name", *source.rglob("*.o")).stdout.splitlines()
    callers = {Path(line.rpartition(":")[0]) for line in calls if line.split()[-1] in offered}
    assert {caller.parent for caller in callers - {source / "store/image/digest.o"}} == {source / "relay/http"}


@pytest.mark.parametrize("name", sorted(path.name for path in REPOSITORY.glob("policies/*.ini")))
def test_a_fault_in_a_built_in_policy_fails_the_build(tmp_path, name):
    file = shutil.copytree(REPOSITORY / "policies", tmp_path / "policies") / name
    lines = [*file.read_text().splitlines(), "[limits]", "memory = much"]
    file.write_text("\n".join(lines))
    done = run(REPOSITORY / BUILD / "generated/profile_generator", cwd=tmp_path, status=1)
    assert f"policies/{name}:{len(lines)}: memory: 'much' is not a size" in done.stderr


def test_a_library_of_unknown_origin_is_named_and_stops_the_deb(tmp_path):
    (tmp_path / "map").write_text(f"LOAD {tmp_path}/libown.a\n")
    grammars = REPOSITORY / os.environ.get("GRAMMARS", "build/grammars")
    done = run(sys.executable, SCRIPTS / "licences.py", tmp_path / "map", grammars, tmp_path, tmp_path / "licences")
    assert "libown.a" in done.stderr and "llhttp.c" in done.stderr
    assert "libown.a" in run(SCRIPTS / "make-deb", tmp_path, "1", "nobody", status=1).stderr


COMPLETIONS = {
    "jailexec sandb": "jailexec sandbox",
    "jailexec sandbox un": "jailexec sandbox undo",
    "jailexec agent rel": "jailexec agent release",
    "jailexec hook cl": "jailexec hook claude-code",
    "jailexec --state log log ver": "jailexec --state log log verify",
    "jailexec --env A=b --allow-host a:1 policy sh": "jailexec --env A=b --allow-host a:1 policy show",
    "jailexec --raw --prof": "jailexec --raw --profile",
    "jailexec --profile me": "jailexec --profile medium",
    "jailexec check --language=py": "jailexec check --language=python",
    "jailexec log export --format cy": "jailexec log export --format cypher",
    "jailexec --policy a.ini --polic": "jailexec --policy a.ini --policy",
    "jailexec --policy fol": "jailexec --policy folder/",
    "jailexec --code=jo": "jailexec --code=job.py",
    "jailexec --workspace f": "jailexec --workspace folder/",
    "jailexec ./jo": "jailexec ./job.py",
    "jailexec check fi": "jailexec check file\\ one.sh",
    "jailexec policy lint jo": "jailexec policy lint job.py",
    "jailexec --timeout jo": "jailexec --timeout jo",
    "jailexec sandbox drop box jo": "jailexec sandbox drop box job.py",
    "jailexec sandbox fork jo": "jailexec sandbox fork jo",
    "jailexec -- sha256su": "jailexec -- sha256sum",
    "jailexec -- cat jo": "jailexec -- cat job.py",
    "jailexec -- true --prof": "jailexec -- true --prof",
}


def complete(shell, share, folder, lines):
    with terminal(shell, share, folder) as after_tab:
        return {typed: after_tab(typed).rstrip(" =") for typed in lines}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_in_a_real_shell(installed, tmp_path, shell):
    (tmp_path / "folder").mkdir()
    (tmp_path / "job.py").touch()
    (tmp_path / "file one.sh").touch()
    names = re.findall(r"^  (--\S+)", run(installed / "bin/jailexec", "--help").stdout, re.MULTILINE)
    unique = [name for name in names if sum(other.startswith(name[:-1]) for other in names) == 1]
    assert len(unique) > 30
    expected = COMPLETIONS | {f"jailexec {name[:-1]}": f"jailexec {name}" for name in unique}
    assert complete(shell, installed / "share", tmp_path, expected) == expected


@pytest.mark.parametrize("shell, path", [("bash", "bash-completion/completions/"), ("zsh", "zsh/site-functions/_")])
def test_completion_follows_the_help(tmp_path, shell, path):
    text = (
        "Usage:\n  jailexec paint [--json]    a new command\n  jailexec wash hands|feet\n\nOptions:\n"
        "  --colour red|green|ultramarine|none it's [new]: $(false)\n"
        "  --brush NAME             fine (default) or wide\n"
    )
    script = tmp_path / f"{path}jailexec"
    script.parent.mkdir(parents=True)
    script.write_text(
        run(sys.executable, SCRIPTS / "completions.py", SCRIPTS / f"completion.{shell}", input=text).stdout
    )
    lines = ["jailexec paint", "jailexec wash feet", "jailexec --colour ultramarine", "jailexec --brush wide"]
    assert list(complete(shell, tmp_path, tmp_path, [line[:-2] for line in lines]).values()) == lines


def test_the_deb_installs_does_the_main_job_and_leaves_nothing(deb, system, jx):
    assert system.dpkg("--install", deb).stderr == ""
    assert system.dpkg("--verify", "jailexec").stdout == ""
    assert_does_the_main_job(jx, system.root / "usr/bin/jailexec")
    assert "LESSER GENERAL PUBLIC" in (system.root / "usr/share/doc/jailexec/copyright").read_text()
    assert {"usr/share/man/man1/jailexec.1.gz", "usr/share/zsh/vendor-completions/_jailexec"} < files_in(system.root)
    assert "glibc (= " in run("dpkg-deb", "--field", deb, "Built-Using").stdout
    system.dpkg("--purge", "jailexec")
    assert all(path.startswith("var/lib/dpkg/") for path in files_in(system.root))


def test_the_profile_is_in_place_only_while_the_parser_takes_it(deb, system, tmp_path):
    def install_apparmor(version, parser):
        package = tmp_path / f"apparmor-{version}"
        write_script(package / "usr/sbin/apparmor_parser", parser)
        (package / "DEBIAN").mkdir(mode=0o755)
        (package / "DEBIAN/control").write_text(f"Package: apparmor\nVersion: {version}\nArchitecture: all\n")
        run("dpkg-deb", "--build", package)
        system.set_parser(parser)
        system.dpkg("--install", f"{package}.deb")

    system.dpkg("--install", deb)
    assert not system.profile.exists()
    install_apparmor(4, "exit 0")
    assert system.profile.read_text() == (system.root / SHIPPED_PROFILE).read_text()
    install_apparmor(3, "exit 1")
    assert not system.profile.exists()


def test_an_upgrade_renews_the_profile_unless_it_was_edited(deb, system):
    system.set_parser('[ "$1" = --skip-kernel-load ] || touch "$0.loaded"')
    write_script(system.tools / "aa-enabled", "exit 0")
    system.dpkg("--install", deb)
    for path in system.profile, system.root / SHIPPED_PROFILE:
        path.write_text("# an older version\n")
    system.dpkg("--install", deb)
    assert '"/usr/bin/jailexec"' in system.profile.read_text()
    system.dpkg("--remove", "jailexec")
    assert not system.profile.exists()

    system.profile.write_text("# mine\n")
    assert "keeping your" in system.dpkg("--install", deb).stderr
    system.dpkg("--remove", "jailexec")
    assert system.profile.read_text() == "# mine\n"
    assert not (system.tools / "apparmor_parser.loaded").exists()


def test_on_a_live_system_the_profile_is_loaded_and_unloaded(system):
    system.set_parser('echo "$1" >>/tools/calls; [ "$1" = --skip-kernel-load ]')
    write_script(system.tools / "aa-enabled", "exit 0")
    write_script(system.root / SHIPPED_PROFILE, "")
    mounts = [word for top in ("/usr", "/bin", "/lib", "/lib64") for word in ("--ro-bind-try", top, top)]
    mounts += ["--bind", system.root / "etc", "/etc", "--bind", system.root / "usr/share", "/usr/share"]
    mounts += ["--bind", system.tools, "/tools", "--ro-bind", SCRIPTS / "debian", "/debian", "--dev", "/dev"]
    script = "/debian/postinst configure && /debian/prerm remove"
    done = run("bwrap", "--unshare-all", *mounts, "sh", "-c", script, env={"PATH": f"/tools:{SYSTEM_PATH}"})
    assert (system.tools / "calls").read_text().split() == ["--skip-kernel-load", "--replace", "--remove"]
    assert "cannot load" in done.stderr and "cannot unload" in done.stderr


def test_the_binary_alone_checks_in_an_empty_chroot(installed, tmp_path):
    shutil.copy(installed / "bin/jailexec", tmp_path)
    enter = ["unshare", *["--map-root-user"] * (os.geteuid() != 0), "--root", tmp_path, "/jailexec", "check"]
    for language, code, verdict, status in [
        ("bash", "sudo id", "deny", 126),
        ("python", "print(1)", "allow", 0),
        ("node", "console.log(1)", "allow", 0),
    ]:
        done = run(*enter, "--language", language, input=code, status=status, env={"PATH": SYSTEM_PATH})
        assert json.loads(done.stdout)["verdict"] == verdict
    assert files_in(tmp_path) == {"jailexec"}


def test_the_source_archive_has_the_grammars_and_packs_itself_again(tmp_path):
    archive = make("dist", keep=("*.tar.gz", tmp_path))
    with tarfile.open(archive) as content:
        assert {(entry.uid, entry.mode) for entry in content} == {(0, 0o644), (0, 0o755)}
    run("tar", "--extract", "--file", archive, cwd=tmp_path)
    source = tmp_path / archive.name.removesuffix(".tar.gz")
    assert not (source / "build").exists()
    assert (source / "LICENSE").read_text() == (REPOSITORY / "LICENSE").read_text()
    write_script(tmp_path / "tools/npm", "exit 1")
    run("make", "dist", cwd=source, env={"PATH": f"{tmp_path}/tools:{SYSTEM_PATH}"})
    assert (source / "build" / archive.name).read_bytes() == archive.read_bytes()
