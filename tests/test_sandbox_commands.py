"""Reviewing a sandbox, and the ways out of a conflict."""

import datetime

import pytest

from sandboxes import LAYERS, changing_calls, in_box, kept, killed_at, pending, refused, repository, sandbox, tree


def test_stat_counts_as_git_does(each):
    repository(each, "seq 30 > long; seq 3 > gone; echo x > run")
    code = "sed -i -e 2d -e '20s/.*/a\\nb/' long; rm gone; seq 5 > 'new one'; chmod +x run; printf 'a\\0' > bytes"
    in_box(each, code)
    *lines, totals = sandbox(each, "diff", "box", "--stat").raw_stdout.decode().splitlines()
    assert lines == [" bytes | Bin 0 -> 2 bytes", " gone | +0 -3", " long | +2 -2", " new one | +5 -0", " run | +0 -0"]
    assert totals == each.shell(f"{code}; git add -A; git diff --cached --shortstat --no-renames").rstrip()


def test_stat_gives_no_control_character_to_the_terminal(jx):
    in_box(jx, "touch $'a\\e[2Jb'")
    assert sandbox(jx, "diff", "box", "--stat").raw_stdout.startswith(b' "a\\033[2Jb" | +0 -0\n')


@pytest.mark.parametrize("workspace", [".", "sub"])
def test_skip_ignored_leaves_out_what_git_ignores(both_modes, workspace):
    caller = both_modes
    repository(
        caller, f"mkdir sub; echo old > {workspace}/tracked.o; git add .; printf '*.o\\n!keep.o\\n' > .gitignore"
    )
    caller.write(caller.home / ".config/git/ignore", "*.swp\n")
    caller.shell(f"echo '/{workspace}/private' | sed s,/./,/, >> .git/info/exclude")
    code = "mkdir -p out/in; echo out/ >> .gitignore; echo box | tee out/in/x a.o keep.o tracked.o a.swp private > a.c"
    in_box(caller, code, "--workspace", workspace)
    run = sandbox(caller, "diff", "box", "--json", "--skip-ignored")
    assert [file["path"] for file in run.records[0]["files"]] == [".gitignore", "a.c", "keep.o", "tracked.o"]
    assert "left out 4 changes" in run.stderr
    sandbox(caller, "apply", "box", "--skip-ignored")
    assert set(pending(caller)) == {"out/in/x", "a.o", "a.swp", "private"}


def test_skip_ignored_runs_nothing_of_the_sandbox_on_the_host(each):
    repository(each)
    in_box(each, f"git config core.fsmonitor 'touch {each.outside}/canary'; touch a")
    sandbox(each, "diff", "box", "--skip-ignored")
    assert list(each.outside.iterdir()) == []


def test_skip_ignored_reads_gitignore_outside_a_repository_too(jx):
    jx.write(".gitignore", "\ufeff*.o\r\n\r\nbuild/\r\n")
    in_box(jx, "mkdir build; touch a.c a.o build/x")
    sandbox(jx, "apply", "box", "--skip-ignored")
    assert set(tree(jx.workspace)) == {".gitignore", "a.c"}


@LAYERS
@pytest.mark.parametrize(
    "on_host",
    [
        "echo host > edited",
        "rm edited",
        "echo host > gone",
        "echo host > new",
        "mkdir new; echo host > new/file",
        "echo host > tree/later",
        "rm -r sub; echo host > sub",
        "rm -r sub; ln -s ../../outside sub",
    ],
)
def test_a_forced_apply_can_be_undone(each, layer, on_host):
    each.shell("mkdir tree sub; echo old | tee edited gone > tree/x; cp -a . ../direct")
    code = "echo box | tee edited new > sub/new; rm -r gone tree"
    in_box(each, code, "--layer", layer)
    each.shell(f"{on_host}; cd ../direct; {code}")
    before = tree(each.workspace)
    conflicts = refused(each, "apply", "box").records[0]["conflicts"]
    assert conflicts[0] in sandbox(each, "apply", "box", "--force").stderr
    assert (tree(each.workspace), list(each.outside.iterdir())) == (tree(each.home / "direct"), [])
    sandbox(each, "undo", "box")
    assert tree(each.workspace) == before


@pytest.mark.parametrize(
    "on_host",
    ["echo host > file", "echo host > d/new", "echo host > d/later", "rm file; mkdir file; echo host > file/x"],
)
def test_a_forced_undo_keeps_what_it_replaces(each, on_host):
    each.write("file", "old\n")
    before = tree(each.workspace)
    in_box(each, "mkdir d; echo box | tee file > d/new", "--apply")
    each.shell(on_host)
    assert refused(each, "undo", "box").records[0]["conflicts"]
    run = sandbox(each, "undo", "box", "--force")
    if "later" in on_host:
        assert each.shell("cat d/*; rm -r d") == "host\n"
    else:
        assert kept(each) == ["host\n"] and str(each.state / "sandboxes/box/kept") in run.stderr
    assert tree(each.workspace) == before and in_box(each, "cat file d/new").out == "box\nbox\n"


@LAYERS
def test_undo_takes_paths(each, layer):
    each.shell("mkdir d; echo old | tee a b d/x > d/y")
    before = tree(each.workspace)
    in_box(each, "echo one | tee a > b; rm -r d", "--apply", "--layer", layer)
    in_box(each, "echo two > b", "--apply")
    assert sandbox(each, "undo", "box", "a", "d/x").records[0]["files"] == [
        {"path": "a", "change": "modified"},
        {"path": "d/x", "change": "created"},
    ]
    assert each.shell("cat a b d/*").split() == ["old", "two", "old"]
    assert "typo" in refused(each, "undo", "box", "b", "typo").stderr
    sandbox(each, "undo", "box")
    sandbox(each, "undo", "box")
    assert tree(each.workspace) == before and in_box(each, "cat *").out == "one\ntwo\n"
    assert kept(each) == ["one\n"]


@LAYERS
def test_a_fork_is_independent(each, layer):
    each.shell("echo old | tee file > gone")
    in_box(each, "touch applied", "--apply", "--layer", layer)
    in_box(each, "echo one | tee file ~/h > /tmp/t; rm gone; ln file twin; truncate -s 50M sparse")
    assert sandbox(each, "fork", "box", "other").records[0]["fork"] == "other"
    assert sandbox(each, "diff", "other").raw_stdout == sandbox(each, "diff", "box").raw_stdout
    in_box(each, "echo two | tee -a file ~/h >> /tmp/t")
    assert "already" in refused(each, "fork", "box", "other").stderr
    sandbox(each, "drop", "box")
    assert each("--sandbox", "other", "-c", "cat file ~/h /tmp/t").out == "one\n" * 3
    assert "no apply to undo" in refused(each, "undo", "other").stderr
    sandbox(each, "apply", "other")
    assert each.shell("ls; stat -c %h twin; stat -c %b sparse").split() == "applied file sparse twin 2 0".split()


@pytest.mark.slow
def test_a_fork_that_is_killed_is_whole_or_absent(jx):
    in_box(jx, "mkdir d; echo 1 | tee a d/b > ~/c")
    for call in changing_calls(jx, "sandbox", "fork", "box", "other"):
        sandbox(jx, "drop", "other")
        assert killed_at(jx, *call, "sandbox", "fork", "box", "other")
        if len(sandbox(jx, "list").records) == 1:
            sandbox(jx, "fork", "box", "other")
        assert pending(jx, "other") == pending(jx) == {"a": "created", "d/b": "created"}


def test_list_shows_pending_work(each):
    start = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=1)
    in_box(each, "mkdir d; head -c 2M /dev/zero > d/big; touch a b")
    sandbox(each, "apply", "box", "a")
    (record,) = sandbox(each, "list").records
    assert (record["pending"], record["applies"], record["bytes"] >> 20) == (2, 1, 2)
    assert start < datetime.datetime.fromisoformat(record["used"].replace("Z", "+00:00"))
    assert sandbox(each, "list").records[0]["used"] == record["used"]


@LAYERS
def test_drop_takes_paths_and_says_what_it_dropped(each, layer):
    each.shell("mkdir d; echo old | tee a d/x > d/y")
    in_box(each, "touch applied", "--apply", "--layer", layer)
    in_box(each, "echo box | tee a b > c; rm -r d")
    assert "name that instead" in refused(each, "drop", "box", "d/x").stderr
    assert "dropped 4 unapplied changes" in sandbox(each, "drop", "box", "a", "b", "d").stderr
    assert in_box(each, "cat a c d/*; ls").out.split() == "old box old old a applied c d".split()
    run = sandbox(each, "drop", "box")
    assert "1 unapplied change and the means to undo 1 apply" in run.stderr
    assert run.records[0]["files"] == [{"path": "c", "change": "created"}]


@pytest.mark.parametrize(
    "words",
    [
        "list --force",
        "apply box --stat",
        "undo box --skip-ignored",
        "diff box --stat --json",
        "fork box",
        "fork box ../x",
    ],
)
def test_what_does_not_fit_a_command_is_refused(jx, words):
    in_box(jx, "touch a")
    refused(jx, *words.split())
    assert (tree(jx.workspace), len(sandbox(jx, "list").records)) == ({}, 1)


def test_the_layer_is_a_flag_too(each):
    kinds = [each("--layer", layer, "-c", "stat -fc %T .").out for layer in ("auto", "overlay", "copy")]
    assert kinds[0] == kinds[1] == "overlayfs\n" != kinds[2]
    assert each("--layer", "other", "-c", "true").code == 125


def test_an_overlay_becomes_a_copy_on_request_and_follows_the_host(each):
    each.shell("echo old | tee a b > gone")
    in_box(each, "echo box > a; rm gone")
    assert in_box(each, "cat *; stat -fc %T .", "--layer", "copy").out.startswith("box\nold\n")
    each.shell("echo host | tee b > c")
    assert in_box(each, "cat *").out == "box\nhost\nhost\n"
    assert pending(each) == {"a": "modified", "gone": "deleted"}


def run_task(caller, job, *inputs):
    policy = caller.policy("[task shell]\nargv = bash\nkey = MODEL_KEY model.example.com\n")
    run = caller("task", "--agent", "shell", "--policy", policy, job, *inputs, env={"MODEL_KEY": "made-up-key"})
    assert run.code == 0, run.stderr


def test_a_tasks_results_keep_their_hard_links(each):
    run_task(each, "seq 100000 > one; mkdir folder; for n in {1..30}; do ln one folder/$n; done")
    assert each.shell("stat -c %h results/one") == "31\n"


def test_a_task_saves_the_commits_of_a_submodule(each):
    commit = "git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m"
    each.shell(f"git init -q -b main lib; (cd lib; {commit} first); git init -q app")
    each.shell("git -C app -c protocol.file.allow=always submodule -q add ../lib")
    run_task(each, f"cd app/lib; git switch -qc fix; {commit} fixed", "app")
    each.shell("git -C lib fetch -q ../results/app.lib.bundle fix")
    assert each.shell("git -C lib log -1 --format=%s FETCH_HEAD") == "fixed\n"


def test_force_does_not_delete_a_masked_file_from_a_folder_that_stays(each):
    each.shell("mkdir -p a/b; echo canary > a/b/.env; touch a/b/file")
    in_box(each, "mv a z", "--isolation", "landlock")
    sandbox(each, "apply", "box", "--force")
    assert each.shell("find . -type f | sort").split() == ["./a/b/.env", "./z/b/file"]
