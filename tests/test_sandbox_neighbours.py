"""A sandbox beside the user's own editor, git and make."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from sandboxes import LAYERS, in_box, interrupted, kept, pending, refused, repository, sandbox, tree

SAVES = {"in place": "echo host > {0}", "by rename": "echo host > ../saved; mv ../saved {0}"}


def git_apply(caller, *arguments, **more):
    patch = sandbox(caller, "diff", "box", *arguments).raw_stdout
    return caller.bare("git", "apply", input=patch, **more).returncode


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("call, count", [("linkat", 1), ("syncfs", 1), ("renameat2", 2), ("utimensat", 5)])
@pytest.mark.parametrize("change", ["echo box > e", "rm e"])
def test_a_file_saved_during_an_apply_is_a_conflict(each, save, call, count, change):
    each.shell("echo old | tee a b c d e > f")
    in_box(each, f"echo box | tee a b c d > f; {change}")
    run = interrupted(each, call, count, lambda: each.shell(SAVES[save].format("e")), "sandbox", "apply", "box")
    if run.code == 0:  # it was removed first, and the save made a new one
        assert change == "rm e" and each.shell("cat e") == "host\n"
        return
    assert run.records[0]["conflicts"] == ["e"] and "--force" in run.stderr
    assert each.shell("ls -A | xargs cat").split() == ["old"] * 4 + ["host", "old"]
    sandbox(each, "apply", "box", "--force")
    sandbox(each, "undo", "box")
    assert each.shell("cat e") == "host\n"


def test_a_file_that_is_open_for_writing_is_not_replaced(each):
    file = each.write("log", "old\n")
    in_box(each, "echo box > log")
    with file.open("a") as writer:
        assert refused(each, "apply", "box").records[0]["conflicts"] == ["log"]
        writer.write("host\n")
    assert file.read_text() == "old\nhost\n"


@pytest.mark.parametrize("save", SAVES)
def test_a_file_saved_during_an_undo_stays(each, save):
    each.shell("echo old | tee a b > c")
    in_box(each, "echo box | tee a b > c", "--apply")
    run = interrupted(each, "renameat2", 1, lambda: each.shell(SAVES[save].format("c")), "sandbox", "undo", "box")
    assert (run.code, run.records[0]["conflicts"]) == (125, ["c"])
    assert (each.shell("cat a b c").split(), kept(each)) == (["old", "old", "host"], ["old\n"])


@LAYERS
@pytest.mark.parametrize("when", ["after the run", "during the run", "between two runs"])
def test_the_patch_holds_the_sandboxes_change_alone(each, layer, when):
    each.shell("seq 30 > file")
    with each.paused("--sandbox", "box", "--layer", layer, before="sed -i 2s/.*/box/ file") as process:
        if when == "during the run":
            each.shell("sed -i 28s/.*/host/ file")
        process.communicate()
    each.shell("sed -i 28s/.*/host/ file")
    if when == "between two runs":
        in_box(each, "sed -i 3s/.*/3/ file")
    assert git_apply(each) == 0
    assert each.shell("grep -n [a-z] file") == "2:box\n28:host\n"


def test_without_its_base_a_patch_cannot_erase_the_hosts_edit(each):
    each.shell("seq 1000000 > file")
    with each.paused("--sandbox", "box", before="echo box >> file") as process:
        each.shell("echo host > file")
        process.communicate()
    assert "is not known" in sandbox(each, "diff", "box").stderr
    assert git_apply(each) != 0 and each.shell("cat file") == "host\n"


@LAYERS
def test_only_apply_or_drop_ends_a_change(each, layer):
    repository(each, "echo old | tee file > gone")
    in_box(each, "echo box > file; rm gone", "--layer", layer)
    assert git_apply(each) == 0
    in_box(each, "true")
    each.shell("git checkout -q .")
    assert pending(each) == {"file": "modified", "gone": "deleted"}
    assert in_box(each, "cat *").out == "box\n"


def test_a_patch_applies_in_a_subfolder_of_a_repository(each):
    repository(each, "mkdir sub; echo old > sub/file")
    in_box(each, "echo box | tee file > new", "--workspace", "sub")
    assert git_apply(each, cwd=each.workspace / "sub") == 0
    assert each.shell("cat sub/file sub/new") == "box\nbox\n"


@LAYERS
def test_undo_leaves_gits_objects(each, layer):
    repository(each, "echo old > file")
    in_box(each, "echo box > file; git commit -qam second", "--apply", "--layer", layer)
    each.shell("git branch keep")
    sandbox(each, "undo", "box")
    assert each.shell("git fsck --strict 2>&1; git status -s; git show keep:file main:file") == "box\nold\n"


def test_undo_names_a_branch_that_git_has_packed_since(each):
    repository(each)
    in_box(each, "git branch fix; git branch other", "--apply")
    each.shell("git branch -D other; git pack-refs --all")
    (warning,) = sandbox(each, "undo", "box").records[0]["warnings"]
    assert "packed refs/heads/fix" in warning


def test_a_gc_in_the_sandbox_takes_nothing_from_a_newer_branch(each):
    repository(each, "echo old > file")
    commit = each.shell("git commit-tree -m loose HEAD^{tree}").strip()
    in_box(each, "git gc -q --prune=now")
    each.shell(f"git branch keep {commit}")
    assert "git gc" in sandbox(each, "apply", "box").stderr
    assert each.shell("git fsck --strict 2>&1; git log -1 --format=%s keep") == "loose\n"


@LAYERS
def test_a_refreshed_index_is_no_conflict(each, layer):
    refresh = "touch -d @$((SRANDOM % 10**9)) other; git status -s"
    repository(each, "echo old | tee file > other")
    in_box(each, refresh, "--layer", layer)
    assert pending(each) == {}
    in_box(each, "echo box > file; git commit -qam second")
    for action in "apply", "undo", "apply":
        before = (each.workspace / ".git/index").read_bytes()
        assert each.shell(refresh) == "" and (each.workspace / ".git/index").read_bytes() != before
        sandbox(each, action, "box")
    each.shell("echo staged > other; git add other")
    assert refused(each, "undo", "box").records[0]["conflicts"] == [".git/index"]


def test_apply_keeps_off_what_a_running_git_has_locked(each):
    repository(each)
    in_box(each, "touch new; git add new")
    each.write(".git/index.lock", "")
    assert refused(each, "apply", "box").records[0]["conflicts"] == [".git/index"]


@LAYERS
def test_make_sees_what_apply_and_undo_have_changed(each, layer):
    each.write("Makefile", "out: in\n\t@cp in out\n")
    each.shell("echo old > in")
    in_box(each, "echo box > in", "--layer", layer)
    make = "sleep 0.02; make -s; cat out; sleep 0.02"
    assert each.shell(make) == "old\n"
    sandbox(each, "apply", "box")
    assert each.shell(make) == "box\n"
    sandbox(each, "undo", "box")
    assert each.shell(make) == "old\n"


@pytest.mark.parametrize("code, is_current", [("echo 1 > z; make", True), ("make; sleep 0.02; echo 1 > z", False)])
def test_applied_files_keep_their_order_in_time(jx, code, is_current):
    jx.write("Makefile", "a: z\n\tsleep 0.02; cp z a\n")
    jx.write("z", "0")
    in_box(jx, code, "--apply")
    assert (jx.bare("make", "-q").returncode == 0) == is_current


@LAYERS
def test_apply_keeps_holes_and_hard_links(each, layer):
    each.write("old", "text")
    code = "truncate -s 90M sparse{1..12}; echo end >> sparse1; seq 300000 > one; for n in {1..60}; do ln one l$n; done"
    in_box(each, f"{code}; ln old new", "--apply", "--disk", "100m", "--layer", layer)
    assert int(each.shell("du -sk ~").split()[0]) < 10_000
    assert each.shell("stat -c %h one old; stat -c %s sparse2; tail -c4 sparse1").split() == [
        *("61", "1", str(90 << 20), "end")
    ]
    sandbox(each, "undo", "box")
    assert set(tree(each.workspace)) == {"old"} and int(each.shell("du -sk ~").split()[0]) < 10_000


@pytest.fixture
def far_state(each):
    """A state folder on another file system than the workspace."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    if each.user:
        os.chown(folder, each.user, each.user)
    each.environment["JAILEXEC_STATE"] = str(folder)
    try:
        os.setxattr(folder, "user.probe", b"")
    except OSError:
        pytest.skip("tmpfs has no user xattrs before Linux 6.6")
    else:
        yield folder
    finally:
        shutil.rmtree(folder)


def test_undo_across_file_systems_restores_attributes_links_and_holes(each, far_state):
    each.shell("mkdir d; echo old | tee d/file > pair; ln d/file twin; ln pair pair2; truncate -s 50M sparse")
    for path in "d", "d/file", "pair":
        os.setxattr(each.workspace / path, "user.note", b"kept")
    before = tree(each.workspace, owners=True)
    in_box(each, "rm -r d sparse pair pair2", "--apply")
    sandbox(each, "undo", "box")
    assert tree(each.workspace, owners=True) == before
    assert [os.getxattr(each.workspace / path, "user.note") for path in ("d", "d/file", "pair")] == [b"kept"] * 3
    assert each.shell("stat -c %h d/file pair; stat -c %b sparse").split() == ["2", "2", "0"]


def test_undo_does_not_link_to_another_file_that_got_the_inode(each, far_state):
    inode = each.shell("echo old > pair; touch -d yesterday pair; ln pair pair2; stat -c %i pair")
    in_box(each, "rm pair pair2", "--apply")
    if inode not in each.shell("for n in {1..50}; do echo old > other$n; done; stat -c %i other*").splitlines(True):
        pytest.skip("the file system did not give the inode out again")
    sandbox(each, "undo", "box")
    assert each.shell("stat -c %h pair; stat -c %h other* | uniq").split() == ["2", "1"]


def test_apply_on_a_run_lists_what_a_failed_run_had_left(each):
    assert each("--sandbox", "box", "-c", "touch left; false").code == 1
    run = in_box(each, "ls", "--apply")
    assert run.files == {"left": "created"} and "earlier runs" in run.result["warnings"][0]


@pytest.mark.parametrize("flags", [[], ["--sandbox", "box"]])
def test_a_folder_that_was_there_can_be_renamed(each, flags):
    repository(each, "mkdir -p dir/inner; echo 1 > dir/inner/file; ln -s inner dir/link; chmod 750 dir/inner")
    code = "git mv dir other; git status -s; stat -c %a other/inner; cat other/link/file"
    run = each(*flags, "-c", code)
    assert run.out == each.shell(f"cp -a . ../bare; cd ../bare; {code}")
    assert run.files.items() >= {"dir/inner/file": "deleted", "other/inner/file": "created"}.items()
    assert "warnings" not in run.result


def test_a_folder_of_an_earlier_run_can_be_renamed_and_applied(each):
    each.write("old/file", "text")
    in_box(each, "mkdir made; touch made/file old/more")
    run = each("--sandbox", "box", "--apply", input="import os\nos.rename('old', 'new')\nos.rename('made', 'new/made')")
    assert run.code == 0 and set(tree(each.workspace)) == {"new", "new/file", "new/more", "new/made", "new/made/file"}


def test_renaming_a_folder_does_not_lift_its_masks(each):
    each.write("app/.env", "TOKEN=tweet")
    run = each(input="import os\ntry: os.rename('app', 'moved')\nexcept OSError: pass\nos.system('cat */.env')")
    assert "tweet" not in run.result["stdout"]


def test_a_repository_that_was_there_can_be_cloned(each):
    each.shell(
        "mkdir lib; cd lib; git init -q; echo 1 > f; git add f; git -c user.name=T -c user.email=t@t commit -m 1"
    )
    assert each("-c", "git clone -q lib copy && git -C copy fsck && cat copy/f").out == "1\n"


@LAYERS
def test_a_new_name_is_no_way_to_a_guarded_file(each, layer):
    repository(each, "echo true | tee .envrc > .git/hooks/pre-commit")
    in_box(each, "ln .envrc a; ln .git/hooks/pre-commit b", "--apply", "--layer", layer)
    assert each.shell("echo canary | tee a > b; cat .envrc .git/hooks/pre-commit") == "true\ntrue\n"


@LAYERS
def test_what_an_earlier_deletion_hid_is_no_base(each, layer):
    each.shell("mkdir folder; touch folder/old")
    in_box(each, "rm -r folder", "--layer", layer)
    each.shell("echo canary | tee folder/.env > folder/new")
    in_box(each, "mkdir folder; echo box > folder/new; echo box > folder/.env || true")
    assert b"canary" not in sandbox(each, "diff", "box").raw_stdout
    assert "folder/new" in refused(each, "apply", "box").records[0]["conflicts"]


@LAYERS
def test_a_file_that_an_earlier_folder_hid_is_no_base(each, layer):
    each.shell("mkdir name")
    in_box(each, "touch name/file", "--layer", layer)
    each.shell("rmdir name; echo host > name")
    in_box(each, "rm -r name")
    git_apply(each)
    each("sandbox", "apply", "box")
    assert each.shell("cat name") == "host\n"


def test_a_folder_that_the_host_moves_in_during_a_run_is_not_deleted(each):
    each.shell("mkdir -p build/sub ../mine; touch build/sub/old; echo host > ../mine/file")
    with each.paused("--sandbox", "box", before="rm -r build") as process:
        each.shell("sleep 0.02; mv ../mine build")
        process.communicate()
    assert refused(each, "apply", "box").records[0]["conflicts"] == ["build/mine", "build/mine/file"]
    assert git_apply(each) != 0 and each.shell("cat build/mine/file") == "host\n"


def crowd_out_owners(caller):
    """With enough entries at the top, another owner further down goes unseen, and the layer is an overlay."""
    if os.geteuid() != 0:
        pytest.skip("giving a file away needs root")
    caller.shell("touch {1..70}")


def test_a_file_that_the_run_could_not_read_is_not_in_the_patch(each):
    crowd_out_owners(each)
    each.shell("mkdir folder; echo canary > folder/private; chmod 600 folder/private")
    os.chown(each.workspace / "folder/private", 777, 777)
    in_box(each, "rm -f folder/private", "--layer", "overlay")
    assert b"canary" not in sandbox(each, "diff", "box").raw_stdout
    if not each.user:
        sandbox(each, "apply", "box")
        sandbox(each, "undo", "box")
        assert b"canary" not in sandbox(each, "diff", "box").raw_stdout


def test_a_folder_that_cannot_be_renamed_stays_whole(each):
    crowd_out_owners(each)
    each.shell("mkdir -p folder/{a..z}; touch folder/{a..z}/file folder/{1..20}; mkdir folder/m/foreign")
    os.chown(each.workspace / "folder/m/foreign", 777, 777)
    code = "import os\ntry: os.rename('folder', 'other')\nexcept OSError: print('refused')"
    assert in_box(each, f'python3 -c "{code}"', "--layer", "overlay").out == "refused\n"
    assert pending(each) == {}


def test_a_file_that_an_earlier_run_touched_has_a_base(each):
    each.shell("mkdir folder ../other; seq 30 > folder/file; seq 30 | sed 28s/.*/host/ > ../other/file; sleep 0.02")
    in_box(each, "touch folder/file")
    with each.paused("--sandbox", "box", before="sed -i 2s/.*/box/ folder/file") as process:
        each.shell("rm -r folder; mv ../other folder")
        process.communicate()
    assert git_apply(each) == 0 and each.shell("grep -n [a-z] folder/file") == "2:box\n28:host\n"


@LAYERS
def test_a_harmless_setting_of_gits_is_applied_unless_it_has_another_name(each, layer):
    repository(each)
    in_box(each, "git config user.name Box", "--apply", "--layer", layer)
    assert each.shell("git config user.name") == "Box\n"
    in_box(each, "git config user.name Other; ln .git/config other", "--apply")
    assert each.shell("git config user.name; stat -c %h .git/config") == "Box\n1\n"
