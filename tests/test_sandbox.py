"""Named sandboxes: diff, apply, undo."""

import json
import os
import random
import shutil
import stat

import pytest

from harness import eventually, processes_with, unique_seconds
from sandboxes import (
    LAYERS,
    SCRAMBLE,
    as_git_sees_it,
    changing_calls,
    in_box,
    in_own_mounts,
    killed_at,
    pending,
    sandbox,
    tree,
)


@pytest.mark.parametrize("seed", range(8))
@LAYERS
def test_apply_gives_the_tree_of_a_direct_run_and_undo_the_first(each, layer, seed):
    script, direct, patched = (
        each.write(each.outside / "scramble.py", SCRAMBLE),
        each.home / "direct",
        each.home / "patched",
    )
    each.bare("python3", script, f"start {seed}", "150")
    each.shell(f"cp -a . {direct}; cp -a . {patched}")
    untouched, first = tree(each.workspace, exact=True), tree(each.workspace, owners=True)
    flags = ["--sandbox", "box", "--audit-only", "--layer", layer]
    for step in range(3):
        assert each(*flags, script, "--", f"{seed} {step}", "40").code == 0
        each.bare("python3", script, f"{seed} {step}", "40", cwd=direct)
    assert tree(each.workspace, exact=True) == untouched and tree(direct) != tree(each.workspace)

    each.shell(f"find {patched} -mindepth 1 -type d -empty -delete")  # git knows no empty folders
    applied = each.bare("git", "apply", input=sandbox(each, "diff", "box").raw_stdout, cwd=patched)
    assert applied.returncode == 0, applied.stderr
    assert as_git_sees_it(tree(patched)) == as_git_sees_it(tree(direct))
    for _ in range(2):
        sandbox(each, "apply", "box")
        assert (tree(each.workspace), pending(each)) == (tree(direct), {})
        sandbox(each, "undo", "box")
        assert tree(each.workspace, owners=True) == first


@pytest.mark.parametrize("profile", ["medium", "low"])
def test_step_two_sees_step_one_and_lists_only_its_own_changes(each, profile):
    first = in_box(each, "echo 1 > a; echo 2 > /tmp/b; echo 3 > ~/c; touch brief same", "--profile", profile)
    second = in_box(each, "cat a /tmp/b ~/c; echo 4 >> a; rm brief; touch d", "--profile", profile)
    assert first.result["workspace"].items() >= {"mode": "cow", "kept": True, "sandbox": "box"}.items()
    assert (second.out, second.files) == ("1\n2\n3\n", {"a": "modified", "brief": "deleted", "d": "created"})
    assert (tree(each.workspace), set(pending(each))) == ({}, {"a", "d", "same"})


def test_list_and_drop(each):
    assert sandbox(each, "list").records == []
    in_box(each, "mkdir d; chmod 0 d")
    assert [(found["name"], found["workspace"]) for found in sandbox(each, "list").records] == [
        ("box", str(each.workspace))
    ]
    assert stat.S_IMODE(each.state.stat().st_mode) == 0o700
    shutil.rmtree(each.workspace)
    assert each("sandbox", "drop", "box", cwd="/").code == 0
    assert list((each.state / "sandboxes").iterdir()) == []
    assert "no sandbox 'box'" in each("sandbox", "diff", "box", cwd="/").stderr


@pytest.mark.parametrize("flags, env", [(["--state", "../s"], {}), ([], {"JAILEXEC_STATE": "../s"})])
def test_the_state_folder_can_be_chosen(jx, flags, env):
    jx(*flags, "--sandbox", "box", "-c", "true", env=env)
    assert (jx.home / "s/sandboxes/box").is_dir() and not jx.state.exists()


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", ".hidden", "x" * 101, "a\nb"])
def test_a_name_is_no_path(jx, name):
    assert jx("--sandbox", name, "-c", "true").ending == ("error", "input", 125)
    assert jx("sandbox", "drop", name).code == 125


def test_a_name_belongs_to_one_workspace(jx):
    in_box(jx, "true")
    run = jx("--sandbox", "box", "--workspace", jx.outside, "-c", "true")
    assert run.code == 125 and str(jx.workspace) in run.message


def test_a_newer_layout_is_refused_and_left_alone(jx):
    in_box(jx, "touch a")
    about = jx.state / "sandboxes/box/about"
    about.write_text(about.read_text().replace("sandbox 2\n", "sandbox 3\n"))
    before = tree(jx.state)
    assert "newer jailexec" in jx("--sandbox", "box", "-c", "true").message
    assert all("newer jailexec" in jx("sandbox", action, "box").stderr for action in ("diff", "apply", "undo", "drop"))
    assert tree(jx.state) == before


def test_runs_on_one_name_take_turns(each):
    code = "n=$(cat count 2>/dev/null); sleep 0.05; echo $((n + 1)) > count"
    each.requests([{"code": code}] * 6, "--sandbox", "box", "--jobs", "3")
    assert in_box(each, "cat count").out == "6\n"


def test_the_disk_limit_holds_across_runs(each):
    in_box(each, "head -c 3M /dev/zero > a", "--disk", "5m")
    assert each("--sandbox", "box", "--disk", "5m", "-c", "head -c 3M /dev/zero > ~/b").ending == (
        "killed",
        "disk",
        137,
    )


def test_a_killed_run_keeps_what_it_wrote(each):
    each.write("file", "old")
    seconds = unique_seconds()
    with each.start("--sandbox", "box", "-c", f"echo new > file; sleep {seconds}") as process:
        eventually(lambda: processes_with(seconds))
        process.kill()
    assert in_box(each, "cat file").out == "new\n"
    sandbox(each, "apply", "box")
    assert (each.workspace / "file").read_text() == "new\n"


def test_apply_on_a_run_applies_only_success_and_can_be_undone(each):
    dropped = each("-c", "touch a")
    failed = each("--apply", "-c", "touch a; false")
    assert "--apply" in dropped.result["workspace"]["hint"] and not failed.result["workspace"]["kept"]
    assert (tree(each.workspace), sandbox(each, "list").records) == ({}, [])
    workspace = each("--apply", "--profile", "low", "-c", "touch a").result["workspace"]
    assert workspace["applied"] and (each.workspace / "a").stat().st_uid == each.workspace.stat().st_uid
    sandbox(each, "undo", workspace["sandbox"])
    assert tree(each.workspace) == {}
    assert each("--apply", "--workspace-mode", "rw", "-c", "true").code == 125


def test_paths_select_and_undo_goes_back_one_apply_at_a_time(each):
    in_box(each, "mkdir -p d/e; touch d/e/one d/two three")
    sandbox(each, "apply", "box", "./d/e/one")
    assert (set(tree(each.workspace)), set(pending(each))) == ({"d", "d/e", "d/e/one"}, {"d/two", "three"})
    sandbox(each, "apply", "box", each.workspace)
    sandbox(each, "undo", "box")
    assert set(tree(each.workspace)) == {"d", "d/e", "d/e/one"}
    sandbox(each, "undo", "box")
    assert tree(each.workspace) == {}
    assert {
        each("sandbox", *words).code for words in (["undo", "box"], ["apply", "box", "typo"], ["apply", "box", "../x"])
    } == {125}


@pytest.mark.parametrize(
    "on_host",
    [
        "echo host > edited",
        "rm edited",
        "chmod +x edited",
        "echo host > gone",
        "echo host > new",
        "echo host > tree/later",
        "rm -r sub; ln -s ../../outside sub",
    ],
)
def test_apply_refuses_whole_if_the_host_changed(each, on_host):
    each.shell("mkdir tree sub; echo old | tee edited gone tree/x > other")
    in_box(each, "echo box | tee edited new sub/new > other; rm -r gone tree")
    each.shell(on_host)
    in_box(each, "true")
    before = tree(each.workspace, exact=True)
    assert each("sandbox", "apply", "box").code == 125
    assert (tree(each.workspace, exact=True), list(each.outside.iterdir())) == (before, [])
    sandbox(each, "apply", "box", "other")


def test_a_change_on_the_host_during_the_run_is_a_conflict(each):
    file = each.write("file", "old")
    with each.paused("--sandbox", "box", before="echo box >> file") as process:
        file.write_text("host")
        process.communicate()
    assert "file changed in the workspace" in each("sandbox", "apply", "box").stderr


@pytest.mark.parametrize("on_host", ["echo host > d/file", "touch d/later"])
def test_undo_refuses_whole_if_the_host_changed(each, on_host):
    in_box(each, "mkdir d; touch a d/file", "--apply")
    each.shell(on_host)
    before = tree(each.workspace)
    assert each("sandbox", "undo", "box").code == 125
    assert tree(each.workspace) == before


def test_what_only_the_host_changed_is_not_taken_back(each):
    each.shell("echo old | tee touched gone > applied")
    in_box(each, "touch touched; rm gone; echo box > applied", "--apply")
    each.shell("echo host | tee touched gone > applied")
    assert pending(each) == {}
    assert in_box(each, "cat touched gone applied", "--apply").out == "host\n" * 3
    assert each.shell("cat touched gone applied") == "host\n" * 3


def test_the_layer_is_hostile(each):
    canary = each.write(each.outside / "canary", "tweet")
    each.write("setuid", "old", 0o4755)
    (each.workspace / "out").symlink_to(each.outside)
    bind = "python3 -c 'import socket; socket.socket(1).bind(\"socket\")'"
    in_box(
        each, f"rm out; mkdir out; echo x > out/canary; ln -s {canary} link; mv setuid moved; {bind}", "--audit-only"
    )
    assert b"tweet" not in sandbox(each, "diff", "box").raw_stdout
    assert "skipped socket" in sandbox(each, "apply", "box").stderr
    assert canary.read_text() == "tweet" and (each.workspace / "out/canary").read_text() == "x\n"
    assert stat.S_IMODE((each.workspace / "moved").stat().st_mode) == 0o755
    assert set(tree(each.workspace)) == {"out", "out/canary", "link", "moved"}


def test_apply_skips_what_the_host_would_run(each):
    each.shell("git init -q")
    in_box(
        each,
        "echo x > .git/hooks/pre-commit; echo x > .envrc; git config core.fsmonitor x; git init -q sub; touch fine",
    )
    skipped = sandbox(each, "apply", "box").stderr
    assert [line.split()[2] for line in skipped.splitlines()] == [".envrc:", ".git/config:", ".git/hooks/pre-commit:"]
    assert set(pending(each)) == {".envrc", ".git/config", ".git/hooks/pre-commit"}
    sandbox(each, "apply", "box", "--include-hooks")
    assert pending(each) == {}
    assert in_box(each, "git remote add origin https://example.com/x", "--apply").result.get("warnings") is None
    assert each.shell("git remote") == "origin\n"


@pytest.mark.slow
@pytest.mark.parametrize("action", ["apply", "undo"])
def test_killed_at_100_random_points_nothing_is_lost(jx, action):
    script = jx.write(jx.outside / "scramble.py", SCRAMBLE)
    jx.bare("python3", script, "start", "150")
    jx("--sandbox", "box", "--audit-only", script, "--", "changes", "100")
    before = tree(jx.workspace)
    sandbox(jx, "apply", "box")
    after = tree(jx.workspace)

    def command():
        if (tree(jx.workspace) == after) != (action == "undo"):
            sandbox(jx, "undo" if action == "apply" else "apply", "box")
        return "sandbox", action, "box"

    changing = "mkdirat,unlinkat,renameat,renameat2,linkat,symlinkat,sendfile,chmod,fchmodat,fchownat,utimensat,write"
    half_done = 0
    for call in random.Random(action).choices(changing_calls(jx, *command(), calls=changing), k=100):
        assert killed_at(jx, *call, *command())
        half_done += tree(jx.workspace) not in (before, after)
        remaining = pending(jx)
        assert tree(jx.workspace) == (before if remaining else after)
    assert half_done > 20


def test_out_of_disk_apply_rolls_back(each):
    script = f"""mount -t tmpfs -o size=1m,uid={each.user or 0},gid={each.user or 0} none .; cd $PWD
                 as_caller sh -c 'echo old > a'
                 jailexec --raw --sandbox box -c 'echo new > a; head -c 2M /dev/zero > b'
                 jailexec sandbox apply box 2>&1 | grep -c 'No space.*as it was'; ls -A; cat a
                 mount -o remount,size=4m .; jailexec sandbox apply box >/dev/null; cat a"""
    assert in_own_mounts(each, script).split() == ["1", "a", "old", "new"]


def test_cow_works_over_a_submount(each):
    script = f"""mkdir sub; mount -t tmpfs -o uid={each.user or 0},gid={each.user or 0} none sub
                 as_caller sh -c 'echo old > sub/f'
                 jailexec -c 'echo new >> sub/f; cat sub/f' | tail -1; cat sub/f"""
    result, left = in_own_mounts(each, script).splitlines()
    assert (json.loads(result)["stdout"], left) == ("old\nnew\n", "old")
    assert json.loads(result)["files"] == [{"path": "sub/f", "change": "modified"}]


def test_cow_works_on_files_of_another_group(each):
    if os.geteuid() != 0:
        pytest.skip("only root can give files to another group")
    file = each.write("shared/deep/file", "old")
    for path in file, file.parent:
        os.chown(path, -1, 4322)
    run = each("--apply", "-c", "echo new > shared/deep/file; touch shared/deep/more")
    assert (run.code, run.files) == (0, {"shared/deep/file": "modified", "shared/deep/more": "created"})
    assert file.read_text() == "new\n"


def test_cow_uses_the_disk_where_tmpfs_lacks_xattrs(each):
    each.write("tree/file", "")
    fsetxattr = {"x86_64": "190", "aarch64": "7"}[os.uname().machine]
    code = "rm -r tree; mkdir tree; stat -fc %T /tmp"
    done = each.bare(each.programs / "deny", fsetxattr, "95", each.binary, "-c", code)
    result = json.loads(done.stdout.splitlines()[-1])
    assert result["files"] == [{"path": "tree/file", "change": "deleted"}]
    assert result["stdout"] == each.shell("stat -fc %T /var/tmp")


@LAYERS
def test_the_state_folder_is_hidden_inside_the_workspace(each, layer):
    flags = ["--workspace", each.home, "--policy", each.policy(f"[workspace]\nlayer = {layer}")]
    in_box(each, "touch new", *flags)
    assert in_box(each, "ls -A .local/state/jailexec; true", *flags).out == ""
    assert pending(each) == {"new": "created"}


@pytest.mark.slow
def test_installed_packages_last_and_the_host_stays_untouched(each):
    each.write(each.outside / "wheel/greet.py", "WORD = 'hello'")
    each.write(each.outside / "wheel/greet-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1\n")
    each.write(
        each.outside / "wheel/greet-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    each.write(each.outside / "wheel/greet-1.dist-info/RECORD", "")
    each.write(each.outside / "package/package.json", '{"name": "greet", "version": "1.0.0"}')
    each.write(each.outside / "package/index.js", "module.exports = 'hi'")
    each.shell(f"cd {each.outside}/wheel; python3 -m zipfile -c $OLDPWD/greet-1-py3-none-any.whl *")
    each.shell(f"tar -C {each.outside} -czf greet.tgz package")
    before = tree(each.workspace)
    install = """set -e; /usr/bin/python3 -m pip install --no-index *.whl
                 npm install --offline ./greet.tgz; npm install -g --offline ./greet.tgz"""
    assert in_box(each, install).result["violations"] == []
    use = """/usr/bin/python3 -c 'import greet; print(greet.WORD)'
             node -p 'require("greet")'; cd /; node -p 'require("greet")' """
    assert in_box(each, use).out == "hello\nhi\nhi\n"
    assert tree(each.workspace) == before and each.bare("/usr/bin/python3", "-c", "import greet").returncode == 1


def test_a_layer_cannot_take_the_name_that_apply_uses(each):
    in_box(each, "mkdir .jailexec-unfinished; touch z")
    assert "skipped .jailexec-unfinished" in sandbox(each, "apply", "box").stderr
    assert set(tree(each.workspace)) == {"z"}


def test_drop_keeps_what_an_interrupted_apply_replaced(jx):
    jx.write("keep", "old")
    in_box(jx, "rm keep")
    assert killed_at(jx, "syncfs", 2, "sandbox", "apply", "box")
    jx.workspace.rename(jx.home / "away")
    assert (tree(jx.home / "away"), jx("sandbox", "drop", "box", cwd="/").code) == ({}, 125)
    (jx.home / "away").rename(jx.workspace)
    sandbox(jx, "drop", "box")
    assert (jx.workspace / "keep").read_text() == "old"


def test_a_repository_moves_with_its_hooks_but_a_hook_is_not_deleted_alone(each):
    each.shell("git init -q; git init -q a; git -C a config core.pager x; echo x | tee {.,a}/.git/hooks/pre-push")
    in_box(each, "mv a b; rm .git/hooks/pre-push")
    sandbox(each, "apply", "box")
    assert pending(each) == {".git/hooks/pre-push": "deleted"}


@pytest.mark.parametrize(
    "code, path",
    [
        ("echo x >> scripts/hook", "scripts/hook"),
        ("echo ref > HEAD", "HEAD"),
        ("ln -s ../x .git/modules", ".git/modules"),
        ("mkdir -p .git/modules/s; echo .. > .git/modules/s/commondir", ".git/modules/s/commondir"),
    ],
)
def test_other_ways_to_a_hook_are_skipped_and_refused_too(each, code, path):
    each.shell("git init -q; mkdir scripts; touch scripts/hook; ln -s ../../scripts/hook .git/hooks/pre-commit")
    in_box(each, code, "--apply")
    assert list(pending(each)) == [path]
    assert each("--workspace-mode", "rw", "-c", code).violations("file")


@pytest.mark.parametrize("on_host", ["rm d/file", "mv d old; mv other d", "chmod 700 d"])
def test_other_changes_during_the_run_are_conflicts_too(each, on_host):
    each.shell("mkdir d other; echo old > d/file; echo other > other/file")
    with each.paused("--sandbox", "box", before="echo box >> d/file") as process:
        each.shell(on_host)
        process.communicate()
    assert each("sandbox", "apply", "box").code == 125


def test_a_folder_that_the_host_restored_can_be_changed_again(each):
    each.shell("mkdir d; touch d/x d/y")
    in_box(each, "rm -r d", "--apply")
    each.shell("mkdir d; touch d/x d/y")
    in_box(each, "rm d/x; echo new > d/y", "--apply")
    assert each.shell("ls d; cat d/y") == "y\nnew\n"


def test_links_attributes_and_read_only_folders_survive(each):
    each.shell("mkdir d; echo old > d/file; ln d/file ../twin; chmod 555 d")
    file = each.workspace / "d/file"
    os.setxattr(file, "user.note", b"kept")
    in_box(each, "echo new > d/file", "--apply")
    assert (file.read_text(), os.getxattr(file, "user.note")) == ("new\n", b"kept")
    sandbox(each, "undo", "box")
    assert file.samefile(each.home / "twin") and stat.S_IMODE(file.parent.stat().st_mode) == 0o555
