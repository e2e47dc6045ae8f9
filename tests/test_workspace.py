"""The workspace's modes, and what else of the host is shown."""
import os
import shutil
import subprocess

import pytest


def test_cow_lists_its_changes_and_drops_them(each):
    for name in "edit gone touched mode same tree/a tree/deep/b remade/old remade/kept swapped/x".split():
        each.write(name, "old")
    before = each.shell("find . -printf '%p %m %s\n' | sort")
    run = each(
        "-c",
        """echo new > edit; rm gone; touch touched; chmod +x mode; printf old > same; rm -r tree remade swapped
                        mkdir -p remade new/sub empty; printf old > remade/kept; echo > swapped; echo > new/sub/file
                        ln -s /etc/passwd link; echo > brief; rm brief; chmod 0 new; cat edit""",
    )
    assert run.out == "new\n"
    assert run.files == {
        "edit": "modified",
        "gone": "deleted",
        "mode": "modified",
        "tree/a": "deleted",
        "tree/deep/b": "deleted",
        "remade/old": "deleted",
        "swapped": "modified",
        "swapped/x": "deleted",
        "new/sub/file": "created",
        "empty": "created",
        "link": "created",
    }
    assert each.shell("find . -printf '%p %m %s\n' | sort") == before


def test_rw_changes_last_and_belong_to_the_owner(each):
    each.write("private", "tweet", 0o600)
    run = each("--workspace-mode", "rw", "-c", "mkdir d; cp private d/copy")
    copy = each.workspace / "d/copy"
    assert copy.read_text() == "tweet" and run.result["workspace"]["kept"]
    assert (copy.stat().st_uid, copy.stat().st_gid) == (each.workspace.stat().st_uid, each.workspace.stat().st_gid)


@pytest.mark.parametrize("mode", ["rw", "cow"])
def test_root_works_in_another_users_workspace_as_that_user(jx, mode):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    jx.write("private", "tweet", 0o600)
    subprocess.run(["chown", "-R", "4321:4322", jx.workspace], check=True)
    assert jx("--workspace-mode", mode, "-c", "echo ! >> private; cp private copy; cat copy").out == "tweet!\n"
    assert {(path.stat().st_uid, path.stat().st_gid) for path in jx.workspace.iterdir()} == {(4321, 4322)}


def test_none_shows_an_empty_folder(each):
    each.write("file", "")
    assert (
        each("--workspace-mode", "none", "-c", f"pwd; ls; touch new; [ ! -e {each.workspace} ]").out == "/workspace\n"
    )


@pytest.mark.parametrize("name", ["plain", "a b,c:d\\e\né[1]*"])
@pytest.mark.parametrize("mode", ["rw", "cow", "ro"])
def test_the_workspace_is_at_its_own_path(each, name, mode):
    folder = each.write(each.outside / name / "helper.py", "print('hi')").parent
    code = "import os, helper; print(os.getcwd(), os.path.realpath('/workspace'))"
    assert each("--workspace", folder, "--workspace-mode", mode, "-c", code).out == f"hi\n{folder} {folder}\n"


def test_the_whole_host_is_no_workspace(jx):
    run = jx("-c", "true", cwd="/")
    assert run.code == 125 and "--workspace" in run.message
    assert jx("check", "-c", "true", cwd="/").code == 0


def test_ro_and_rw_show_more(each):
    each.write(each.outside / "data/in", "tweet", 0o600)
    each.write(each.outside / "single", "one")
    (each.outside / "results").mkdir()
    (each.outside / "alias").symlink_to("data")
    each.own()
    code = f"cd {each.outside}; cat alias/in single > results/out; ls; rm -rf results/tmp; ! touch data/x"
    run = each(
        "--ro", each.outside / "alias", "--ro", "../../outside/single", "--rw", each.outside / "results", "-c", code
    )
    assert run.out.split() == ["alias", "data", "results", "single"]
    assert (each.outside / "results/out").read_text() == "tweetone"


def test_paths_inside_the_workspace_can_differ_from_it(each):
    each.write("out/old", "")
    each.write("fixed/old", "")
    each("--workspace-mode", "cow", "--rw", "out", "-c", "touch out/new dropped")
    each("--workspace-mode", "rw", "--ro", "fixed", "-c", "touch fixed/new kept")
    assert each.shell("find . -type f | sort").split() == ["./fixed/old", "./kept", "./out/new", "./out/old"]


def test_the_callers_venv_is_used(each):
    venv = each.outside / "venv"
    each.shell(f"python3 -m venv --without-pip {venv}")
    each.write(next(venv.glob("lib/*/site-packages")) / "only_here.py", "print('found')")
    each.write(venv / "pip.conf", "tweet")
    env = {"PATH": f"{venv}/bin:/usr/bin:/bin"}
    assert each("--language", "python", "-c", "import only_here", env=env).out == "found\n"
    assert each("-c", f"cat {venv}/pip.conf; touch {venv}/x; true", env=env).out == ""
    assert not (venv / "x").exists()


def test_a_folder_on_path_is_shown_without_its_neighbours(each):
    each.write(each.home / "bin/tool", "#!/bin/sh\necho tool", 0o755)
    each.write(each.home / "lib/notes", "tweet")
    env = {"PATH": f"{each.home}/bin:{each.home}:/usr/bin:/bin"}
    assert each("-c", f"tool; ls {each.home}", env=env).out == "tool\nbin\nproject\n"


def test_a_payload_cannot_steer_the_next_runs_toolchain(each):
    each.write(each.outside / "keys/bin/python", "tweet")
    (each.workspace / "bin").symlink_to(each.outside / "keys")
    each.write("venv/pyvenv.cfg", f"home = {each.outside}/keys/bin")
    each.shell(f"mkdir venv/bin; ln -s {each.outside}/keys/bin/python venv/bin/python")
    env = {"PATH": f"{each.workspace}/bin:{each.workspace}/venv/bin:/usr/bin:/bin"}
    for mode in "cow", "none":
        assert each("--workspace-mode", mode, "-c", f"[ ! -e {each.outside} ]", env=env).code == 0


def test_pyenvs_shim_works_on_high(jx):
    shim = shutil.which("python3")
    if "shims" not in shim:
        pytest.skip("the tests are not run with pyenv on PATH")
    env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]}
    code = "import sys; print(sys.version)"
    expected = jx.bare(shim, "-c", code, env=env).stdout.decode()
    assert jx("--profile", "high", "-c", f"python3 -c '{code}'", env=env).out == expected
    assert jx("--profile", "high", "-c", code, env=env).out == expected
