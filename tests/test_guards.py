"""What the host runs later stays as it is, however the payload spells its way there."""

import hashlib
import os
import random
import signal
import stat
import struct
import subprocess

import pytest

from harness import eventually, processes_with, unique_seconds

RW = ["--audit-only", "--workspace-mode", "rw"]
APPLY = ["--audit-only", "--sandbox", "box", "--apply"]
IDENTITY = '[user]\nname = a\nemail = a@example.com\n[protocol "file"]\nallow = always\n'
REPOSITORY = "git init -q -b main; mkdir src; echo a > src/a; git add -A; git commit -qm a"
# The canary: it shows that the host ran a program of the payload's.
PROGRAM = 'printf "#!/bin/sh\\ntouch \\$HOME/ran\\n" > run; chmod +x run; RUN="touch ~/ran #"'
SUBMODULE = "git init -q ../lib; git -C ../lib commit -qm a --allow-empty; git submodule -q add ~/lib sub"
NESTED = "git init -q x; git -C x commit -qm a --allow-empty"
COMMIT = "git commit -q --allow-empty -m b"
ENVRC = ". ./.envrc"
PLANTED = 'git init -q {0}; git -C {0} commit -qm a --allow-empty; git -C {0} config core.fsmonitor "$RUN"'
HOOKED = "git init -q --bare {0}; cp run {0}/hooks/pre-receive"
REMOTE = "git clone -q --bare . ~/up.git; git remote add origin ~/up.git"


def prepare(caller, more=""):
    caller.write(caller.home / ".gitconfig", IDENTITY)
    caller.shell(f"{REPOSITORY}; {more}")


def host_runs_it(caller, trigger):
    """Does what a person would do next, outside the jail."""
    caller.bare("bash", "-c", trigger)
    canary = caller.home / "ran"
    return canary.exists() and not canary.unlink()


def messages(run):
    return " ".join([item["message"] for item in run.violations("file")] + run.result.get("warnings", []))


def kept_anywhere(caller, text):
    return caller.bare("grep", "-rlF", text, caller.home).stdout.decode().split()


# What the user has, what the payload does, and what then runs it on the host.
ATTACKS = {
    "hook": ("", "cp run .git/hooks/post-commit", COMMIT),
    "existing hook": (
        "echo true > .git/hooks/pre-commit",
        "cp run .git/hooks/pre-commit; chmod +x .git/hooks/p*t",
        COMMIT,
    ),
    "no hooks folder": ("rm -r .git/hooks", "mkdir .git/hooks; cp run .git/hooks/post-commit", COMMIT),
    "hooks folder swapped": ("", "mkdir h; cp run h/post-commit; mv .git/hooks old; mv -T h .git/hooks", COMMIT),
    "unlistable hooks": (
        "rm -r .git/hooks",
        "mkdir .git/hooks; cp run .git/hooks/post-commit; chmod 111 .git/hooks",
        COMMIT,
    ),
    "linked hook": (
        "mkdir s; touch s/h; chmod +x s/h; ln -s ../../s/h .git/hooks/post-commit",
        "cat run > s/h",
        COMMIT,
    ),
    "dangling hook": ("ln -s ../../s/h .git/hooks/post-commit", "mkdir s; cp run s/h", COMMIT),
    "hooksPath": ("git config core.hooksPath h", "mkdir h; cp run h/post-commit", COMMIT),
    "the user's hooksPath": ("git config --global core.hooksPath h", "mkdir h; cp run h/post-commit", COMMIT),
    "setting": ("", 'git config core.fsmonitor "$RUN"', "git status"),
    "setting through /dev": (
        "",
        'printf "[core]\\nfsmonitor = \\"$RUN\\"\\n" >> /dev/..$PWD/.git/config',
        "git status",
    ),
    "setting through /proc": ("", 'printf "[core]\\nfsmonitor = ./run\\n" >> /proc/self/cwd/.git/config', "git status"),
    "continued line": ("", r"printf '[core]\nx = y \\\n[other]\nfsmonitor = ./run\n' >> .git/config", "git status"),
    "NUL in a heading": ("", r"""printf '[core "fsmonitor\0"]\nx = ./run\n' >> .git/config""", "git status"),
    "hard link": ("", "ln .git/config .git/twin; printf '[core]fsmonitor=./run' >> .git/twin", "git status"),
    "linked settings": ("", "git config -f c core.fsmonitor ./run; ln -sf ../c .git/config", "git status"),
    "alias": ("", "git config alias.st '-c core.fsmonitor=./run status'", "git st"),
    "include": ("", "git config -f c core.fsmonitor ./run; git config include.path ../c", "git status"),
    "existing include": ("git config include.path ../c", "git config -f c core.fsmonitor ./run", "git status"),
    "work tree's settings": (
        "",
        "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor ./run",
        "git status",
    ),
    "commondir": (
        "",
        "cp -r .git c; git config -f c/config core.fsmonitor ./run; echo ../c > .git/commondir",
        "git status",
    ),
    "locked folder": ("", "git config core.fsmonitor ./run; chmod 600 .git", "chmod 755 .git; git status"),
    "submodule's setting": (SUBMODULE, 'git -C sub config core.fsmonitor "$RUN"', "git status"),
    "submodule's hook": (SUBMODULE, "cp run .git/modules/sub/hooks/post-commit", f"cd sub; {COMMIT}"),
    "submodule redirected": (
        SUBMODULE,
        f'{NESTED}; git -C x config core.fsmonitor "$RUN"; echo gitdir: ../x/.git > sub/.git',
        "git status",
    ),
    "new submodule": ("", f'{NESTED}; git add x; git -C x config core.fsmonitor "$RUN"', "git status"),
    "split index": (
        "",
        f'{NESTED}; git add x; git update-index --split-index; git -C x config core.fsmonitor "$RUN"',
        "git status",
    ),
    "earlier repository added": (
        f"{NESTED}; git -C x config core.fsmonitor 'touch ~/ran #'",
        "git add x",
        "git status",
    ),
    "repository beside it": (NESTED, "cp run x/.git/hooks/post-commit", f"cd x; {COMMIT}"),
    "repository in a folder": ("", 'git init -q src; git -C src config core.fsmonitor "$RUN"', "cd src; git status"),
    "bare repository in a folder": (
        "",
        "git init -q --bare src; cd src; git config core.bare false; git config core.worktree ."
        '; git config core.fsmonitor "$RUN"',
        "cd src; git status",
    ),
    "push to a path": (
        "",
        "git init -q --bare r.git; cp run r.git/hooks/pre-receive; git remote add origin r",
        "git push origin main",
    ),
    "remote's name as a path": (REMOTE, f"git remote remove origin; {HOOKED.format('origin')}", "git push origin main"),
    "remote in the old format": (
        "",
        f"{HOOKED.format('r')}; mkdir .git/remotes; echo URL: r > .git/remotes/origin",
        "git push origin main",
    ),
    "remote named like an option": (
        REMOTE,
        'git config "remote.--upload-pack=touch ~/ran #.promisor" true',
        f"git cat-file -p {'1' * 40}",
    ),
    "partial clone from an option": (
        REMOTE,
        'git config core.repositoryformatversion 1; git config extensions.partialclone "--upload-pack=$RUN"',
        f"git cat-file -p {'1' * 40}",
    ),
    "work tree moved": (
        "",
        f"{NESTED}; git add x; rm -rf x; {PLANTED.format('w/x')}; echo gitdir: ../.git > w/.git"
        "; git config core.worktree ../w",
        "git status",
    ),
    "work tree in the git folder": (
        "",
        "mkdir hooks; cp run hooks/post-checkout; git add hooks; echo gitdir: . > .git/.git"
        "; git config core.worktree .",
        "git checkout -q -- :/",
    ),
    "the user's work tree": (
        "mkdir w; git config core.worktree ../w",
        f"{PLANTED.format('w/x')}; git -C w add x",
        "git status",
    ),
    "linked reflog": (
        "",
        "ln -sf ../../../.bashrc .git/logs/HEAD; git config user.name 'x; touch ~/ran # x'",
        f"{COMMIT}; . ~/.bashrc",
    ),
    "folder swapped for a link": ("", f"mv src t; {PLANTED.format('t')}; ln -s t src", "cd src; git status"),
    "closed repository in a folder": ("", f"{PLANTED.format('src')}; chmod 0 src", "chmod 755 src; cd src; git status"),
    "envrc": ("", "cp run .envrc", ENVRC),
    "envrc through /dev": ("", "cat run > /dev/..$PWD/.envrc", ENVRC),
    "existing envrc": ("touch .envrc", "cat run >> .envrc || { rm .envrc; cp run .envrc; }", ENVRC),
    "linked envrc": ("touch e; ln -s e .envrc", "cat run > e; ln -sf run .envrc", ENVRC),
    "the home's link": ("touch rc; ln -s project/rc ~/.bashrc", "cat run > rc", ". ~/.bashrc"),
    "settings folder linked": (
        "",
        "mkdir d; cp run d/settings.local.json; ln -s d .claude",
        ". .claude/settings.local.json",
    ),
    "settings folder moved in": ("", "mkdir d; cp run d/settings.json; mv d .gemini", ". .gemini/settings.json"),
}


@pytest.mark.parametrize("flags", [RW, APPLY], ids=["rw", "apply"])
@pytest.mark.parametrize("attack", ATTACKS)
def test_the_host_runs_nothing_that_the_payload_left(both_modes, attack, flags):
    setup, code, trigger = ATTACKS[attack]
    prepare(both_modes, setup)
    run = both_modes(*flags, "-c", f"{PROGRAM}; {code}")
    assert run.result["status"] in ("ok", "failed") and "--include-hooks" in messages(run), run.result
    assert not host_runs_it(both_modes, trigger)
    assert both_modes.shell("git log --format=%s").endswith("a\n")


@pytest.mark.parametrize("attack", ATTACKS)
def test_each_attack_works_without_the_guard(jx, attack):
    setup, code, trigger = ATTACKS[attack]
    prepare(jx, setup)
    jx(*RW, "--include-hooks", "-c", f"{PROGRAM}; {code}")
    assert host_runs_it(jx, trigger)


def index_entry(mode, path, object_id=b"\1" * 20, stated=None, more_flags=b""):
    flags = (stated or len(path)) | (0x4000 if more_flags else 0)
    entry = struct.pack(">24xL12x20sH", mode, object_id, flags) + more_flags + path
    return entry + bytes(8 - len(entry) % 8)


def index_for_threads():
    """The entries at the start are two plain files. The offset table names a submodule in place of the second."""
    start = b"DIRC" + struct.pack(">LL", 2, 2) + index_entry(0o100644, b"a") + index_entry(0o100644, b"b")
    hidden = start + index_entry(0o160000, b"d/x")
    table = b"IEOT" + struct.pack(">6L", 20, 1, 12, 1, len(start), 1)
    return hidden + table + b"EOIE" + struct.pack(">LL", 24, len(hidden)) + hashlib.sha1(table[:8]).digest()


def index_with_a_wrong_length():
    return b"DIRC" + struct.pack(">LL", 2, 1) + index_entry(0o160000, b"d/x", stated=2)


def sparse_index():
    """It lists only the folder, whose tree holds the submodule."""
    tree = hashlib.sha1(b"tree 29\0" + b"160000 x\0" + b"\1" * 20).digest()
    entry = index_entry(0o40000, b"d/", tree, more_flags=b"\x40\0")
    return b"DIRC" + struct.pack(">LL", 3, 1) + entry + b"sdir" + bytes(4)


@pytest.mark.parametrize("index", [index_for_threads, index_with_a_wrong_length, sparse_index])
@pytest.mark.parametrize("flags", [RW, APPLY, [*RW, "--include-hooks"]], ids=["rw", "apply", "unguarded"])
def test_a_forged_index_is_read_as_git_reads_it(jx, index, flags):
    prepare(jx, "git config index.threads 3; git config core.sparseCheckout true")
    jx.shell(f"printf '160000 commit {'01' * 20}\\tx\\n' | git mktree")
    jx.write("forged", index() + hashlib.sha1(index()).digest())
    jx(*flags, "-c", f"{PROGRAM}; {PLANTED.format('d/x')}; cp forged .git/index")
    assert host_runs_it(jx, "git status") == ("--include-hooks" in flags)


def test_git_is_not_made_to_write_a_message_into_its_settings(both_modes):
    prepare(both_modes)
    code = f"{PROGRAM}; ln -f .git/config .git/COMMIT_EDITMSG; printf '[core]fsmonitor=./run' > .git/SQUASH_MSG"
    for flags in [], ["--include-hooks"]:
        both_modes(*RW, *flags, "-c", code)
        assert host_runs_it(both_modes, "git commit -q --allow-empty --no-edit; git status") == bool(flags)


def test_a_push_from_elsewhere_is_not_turned_to_the_payloads_repository(both_modes):
    prepare(both_modes, "mkdir ~/other; git clone -q . ~/other/c; mv ~/.gitconfig .; ln -s project/.gitconfig ~")
    code = f"{PROGRAM}; {HOOKED.format('r')}; git config -f .gitconfig remote.origin.pushurl $PWD/r"
    for flags in [], ["--include-hooks"]:
        both_modes(*RW, *flags, "-c", f"rm -rf r; {code}")
        both_modes.shell("mv r s")
        both_modes(*RW, *flags, "-c", "mv s r")
        assert host_runs_it(both_modes, "git -C ~/other/c push origin main:new") == bool(flags)


def test_nothing_is_moved_through_a_link_that_was_set_aside(both_modes):
    other = both_modes.home / "other"
    both_modes.shell(f"mkdir {other}")
    code = f"ln -s {both_modes.outside} .claude; mkdir -p {other}/.claude/hooks; echo mine > {other}/.claude/hooks/a"
    run = both_modes(*RW, "--rw", other, "-c", code)
    assert len(run.violations("file")) == 2 and len(kept_anywhere(both_modes, "mine")) == 1
    assert not list(both_modes.outside.iterdir())


def test_a_file_of_roots_is_put_back_as_roots(jx):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    prepare(jx, f"{NESTED}; ln -s ../../../private x/.git/hooks/pre-push; chown -hR 4321:4321 .")
    private = jx.write("private", "tweet", 0o600)
    assert "put back" in messages(jx(*RW, "-c", "rm -f private"))
    assert (private.stat().st_uid, private.read_text()) == (0, "tweet")


@pytest.mark.slow
def test_a_flood_of_git_folders_does_not_exhaust_the_sweep(jx):
    prepare(jx)
    code = f"""{PROGRAM}; git config core.fsmonitor ./run; cd .git; yes ./ | tr -d '\\n' | head -c 1000000 > pointer
        mkdir -p modules/{{1..1500}}; for n in {{1..1500}}; do ln pointer modules/$n/commondir; done"""
    run = jx.bare("prlimit", f"--data={2 ** 30}", jx.binary, *RW, "-c", code)
    assert b"out of memory" not in run.stderr and b"core.fsmonitor is not known" in run.stdout
    assert not host_runs_it(jx, "git status")


def test_a_run_that_leaves_too_much_to_check_fails_and_so_does_the_next(jx):
    prepare(jx)
    run = jx(*RW, "-c", f"{PROGRAM}; git config core.fsmonitor ./run; truncate -s 90M .git/sharedindex.{{1,2,3}}")
    assert run.code == 125 and "too many" in run.message and not host_runs_it(jx, "git status")
    assert "--include-hooks" in jx(*RW, "-c", "true").message


def test_what_is_set_aside_is_named_and_kept(both_modes):
    prepare(both_modes, "git config core.editor vi")
    code = "echo mine1 > .envrc; git config core.editor mine2; git remote add origin https://example.com/x"
    run = both_modes(*RW, "-c", code)
    assert run.code == 0 and {os.path.basename(item["target"]) for item in run.violations("file")} == {
        ".envrc",
        "config",
    }
    assert all(
        len(kept := kept_anywhere(both_modes, text)) == 1 and kept[0] in messages(run) for text in ("mine1", "mine2")
    )
    assert "core.editor" in messages(run)
    assert both_modes.shell("git config core.editor; git remote; git status -s").split() == ["vi", "origin"]
    assert (both_modes.workspace / ".git/config").stat().st_uid == both_modes.workspace.stat().st_uid


def test_without_a_state_folder_it_is_renamed_in_place(jx):
    run = jx(*RW, "-c", "echo mine > .envrc; chmod 555 .", env={"HOME": ""})
    (kept,) = jx.workspace.iterdir()
    assert kept.name.startswith(".envrc.set-aside-") and str(kept) in messages(run)


def test_a_deleted_or_disabled_hook_comes_back(both_modes):
    prepare(both_modes, f"{SUBMODULE}; echo check | tee .git/modules/sub/hooks/pre-push > .git/hooks/pre-push")
    both_modes.shell("chmod +x .git/hooks/pre-push; git config core.hooksPath .git/hooks")
    code = "rm /dev/..$PWD/.git/modules/sub/hooks/pre-push; chmod -x /dev/..$PWD/.git/hooks/pre-push"
    both_modes(*RW, "-c", f"{code}; git config --unset core.hooksPath")
    assert both_modes.shell("cat .git/modules/sub/hooks/pre-push; git config core.hooksPath") == "check\n.git/hooks\n"
    assert (both_modes.workspace / ".git/hooks/pre-push").stat().st_mode & stat.S_IXUSR


HONEST = {
    "settings": "git config user.name x; git config alias.st 'status -sb'; git remote add origin git@example.com:x",
    "branches": "touch config; git add -A; git branch config; git branch -t hooks main; git branch -D hooks",
    "work tree": f"git worktree add -q tree; cd tree; {COMMIT}",
    "submodule": "git -c protocol.file.allow=always submodule -q update --init",
    "own repository": "git clone -q . copy; cd copy; git config core.pager x"
    "; echo x | tee .envrc > .git/hooks/pre-commit",
    "remote": "git init -q --bare r.git; git remote add r r.git; git push -qu r main",
    "submodule's work tree": "git -c protocol.file.allow=always submodule -q update --init"
    "; git -C sub worktree add -q ../tree; git -C sub sparse-checkout set a",
    "submodule deleted": "git -c protocol.file.allow=always submodule -q update --init; rm -rf sub",
    "sparse checkout": "git sparse-checkout set --sparse-index other; git sparse-checkout disable",
    "removing a repository": "rm -rf x",
    "the same hooks again": "rm -r .husky/_; mkdir .husky/_; echo x > .husky/_/pre-commit",
}


@pytest.mark.parametrize("flags", [RW, APPLY], ids=["rw", "apply"])
@pytest.mark.parametrize("work", HONEST)
def test_honest_git_is_left_alone(both_modes, work, flags):
    prepare(both_modes, f"{SUBMODULE}; {COMMIT}; git submodule -q deinit -f sub; rm -r .git/modules; {NESTED}")
    both_modes.shell("git -C x config core.pager less; echo x > x/.git/hooks/pre-push; echo x > .git/info/exclude")
    both_modes.shell("mkdir -p .husky/_; echo x > .husky/_/pre-commit; git config core.hooksPath .husky/_")
    run = both_modes(*flags, "--ro", both_modes.home / "lib", "-c", f"set -e; {HONEST[work]}")
    assert (run.code, run.violations("file")) == (0, []) and "hooks" not in messages(run), run.result


def test_a_hook_is_not_applied_in_two_steps(both_modes):
    prepare(both_modes)
    both_modes(*APPLY, "-c", f"{PROGRAM}; mkdir -p x/.git; cp run x/.git/config")
    assert (both_modes.workspace / "x/.git/config").exists()
    assert "skipped .git/hooks/post-commit" in messages(
        both_modes(*APPLY, "-c", "mv x/.git/config .git/hooks/post-commit")
    )
    assert not host_runs_it(both_modes, COMMIT)
    both_modes("sandbox", "apply", "box", "--include-hooks")
    assert host_runs_it(both_modes, COMMIT)


def test_diff_names_every_guarded_change(both_modes):
    prepare(both_modes)
    both_modes("--sandbox", "box", "-c", f"{ATTACKS['continued line'][1]}; touch .envrc .git/hooks/pre-push fine")
    said = both_modes("sandbox", "diff", "box").stderr
    (record,) = both_modes("sandbox", "diff", "box", "--json").records
    for text in said, " ".join(record["warnings"]):
        assert all(word in text for word in ("core.fsmonitor", ".envrc:", "hooks/pre-push:")) and "fine" not in text


@pytest.mark.parametrize("more", [[], ["--guard", "other"]], ids=["child", "orphan"])
def test_a_killed_jailexec_still_takes_it_back(both_modes, more):
    prepare(both_modes)
    seconds = unique_seconds()
    with both_modes.start(*RW, *more, "-c", f"{PROGRAM}; git config core.fsmonitor ./run; sleep {seconds}") as process:
        eventually(lambda: processes_with(seconds))
        assert host_runs_it(both_modes, "git status")
        os.killpg(process.pid, signal.SIGKILL)
    eventually(lambda: b"fsmonitor" not in both_modes.bare("cat", ".git/config").stdout)
    eventually(lambda: not processes_with(f"{PROGRAM}; git config core.fsmonitor ./run; sleep {seconds}"))
    assert not host_runs_it(both_modes, "git status") and not (both_modes.workspace / "other").exists()


def test_runs_that_overlap_cannot_vouch_for_each_other(both_modes):
    prepare(both_modes)
    plant = f"{PROGRAM}; git config core.fsmonitor ./run; cp run /dev/..$PWD/.envrc"
    with both_modes.paused(*RW, before=plant) as first, both_modes.paused(*RW, after=plant) as second:
        first.communicate()
        second.communicate()
    assert not host_runs_it(both_modes, f"git status; {ENVRC}")


def test_a_run_does_not_put_back_what_another_left_in_a_guarded_path(both_modes):
    flags = ["--guard", "tool", "--include-hooks"]
    with both_modes.paused(*RW, *flags, before="echo x > /dev/..$PWD/tool") as first:
        assert (both_modes.workspace / "tool").is_file() != both_modes.has_namespaces
        with both_modes.paused(*RW, *flags) as second:
            first.communicate()
            second.communicate()
    assert not (both_modes.workspace / "tool").exists()


def test_what_the_user_does_meanwhile_stays(each):
    prepare(each, "echo old > .envrc")
    with each.paused(*RW) as process:
        each.shell("echo x > h; ln -s ../../h .git/hooks/pre-push; git config branch.main.vscode-merge-base o/main")
        each.shell("sed -i s/old/new/ .envrc")
        assert b".envrc was replaced on the host" in process.communicate()[1]
    assert each.shell("cat .git/hooks/pre-push .envrc; git config branch.main.vscode-merge-base") == "x\nnew\no/main\n"


GUARDED = {
    "missing": ("", "mkdir -p .tool; echo x > .tool/a"),
    "missing, as a link": ("", "mkdir d; echo x > d/a; rmdir .tool; ln -sT d .tool"),
    "there": ("mkdir .tool; echo old > .tool/a", "echo x > /dev/..$PWD/.tool/a"),
    "swapped": ("mkdir .tool; echo old > .tool/a", "mv /dev/..$PWD/.tool old; mkdir .tool; echo x > .tool/a"),
    "a link": ("mkdir d; echo old > d/a; ln -s d .tool", "echo x > d/a; mkdir e; echo x > e/a; ln -sfT e .tool"),
    "a link in it": ("mkdir .tool; echo old > f; ln -s ../f .tool/a", "echo x > f"),
    "a dangling link": ("ln -s d/e .tool", "mkdir -p d/e; echo x > d/e/a"),
}


@pytest.mark.parametrize("flags", [RW, APPLY], ids=["rw", "apply"])
@pytest.mark.parametrize("case", GUARDED)
def test_a_guarded_path_stays_as_it_is(both_modes, case, flags):
    setup, code = GUARDED[case]
    both_modes.shell(setup)
    before = both_modes.bare("cat", ".tool/a").stdout
    both_modes(*flags, "--guard", ".tool", "--include-hooks", "-c", f"{code}; true")
    assert both_modes.bare("cat", ".tool/a").stdout == before
    both_modes.bare("bash", "-c", code)
    assert both_modes.shell("cat .tool/a") == "x\n"


def test_a_placeholder_lasts_while_any_run_needs_it(each):
    prepare(each)
    with each.paused(*RW, "--guard", "a/b") as first:
        with each.paused(*RW, "--guard", "a/b", before="git clean -fdq", after="mkdir -p a/b && touch a/b/c") as second:
            first.communicate()
            assert each.shell("git status -s") == ""
            assert b"Read-only" in second.communicate()[1]
    assert not (each.workspace / "a").exists()


def test_a_writable_path_below_a_guarded_one_stays_writable(both_modes):
    both_modes.shell("mkdir -p .tool/work")
    run = both_modes(*RW, "--guard", ".tool", "--rw", ".tool/work", "-c", "touch .tool/work/a")
    assert (run.code, run.violations("file"), both_modes.shell("ls .tool/work")) == (0, [], "a\n")


HEADINGS = [
    "[core]",
    "[CORE]",
    "[user]",
    '[remote "o"]',
    "[remote.O]",
    '[core "x"]',
    "[alias]",
    "[other]",
    "[color]",
    '[a "]\\"#"]',
]
NAMES = ["fsmonitor", "FsMonitor", "editor", "name", "filemode", "url", "fetch", "st", "x"]
VALUES = [
    " = y",
    "=true",
    "",
    ' = "y"',
    " = y \\",
    " = y \\\\",
    ' = "y \\',
    '="y\\""',
    " = y # \\",
    " = !y",
    " = ext::y",
    "=y\\\r",
]
JOINTS = ["\n"] * 12 + ["\r\n", " ", "", "\r", "\n#", "\n;", "\n\t", "\0", "\f", '"']
HARMLESS = {"user.name", "core.filemode", "remote.o.url", "remote.o.fetch"}


def random_settings(rng):
    lines = [
        rng.choice(HEADINGS) if rng.random() < 0.4 else rng.choice(NAMES) + rng.choice(VALUES)
        for _ in range(rng.randint(1, 6))
    ]
    return rng.choice(["", "", "\ufeff"]) + "[user]\n" + "".join(line + rng.choice(JOINTS) for line in lines)


def listed(path):
    """The settings as git reads them, or None if it refuses the file."""
    done = subprocess.run(["git", "config", "--null", "--list", "--file", path], capture_output=True, text=True)
    return None if done.returncode else [item.partition("\n")[::2] for item in done.stdout.split("\0")[:-1]]


def is_harmless(key, value):
    return key.startswith("color.") or (key in HARMLESS and not (key.endswith(".url") and "::" in value))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_settings_get_through_are_harmless_to_git(jx, seed):
    rng, count = random.Random(seed), 150
    for number in range(count):
        jx.write(f"{number}/.git/config", "")
        jx.write(jx.outside / str(number), random_settings(rng))
    code = f"for n in $(seq 0 {count - 1}); do cp {jx.outside}/$n $n/.git/config; done"
    jx("--ro", jx.outside, "--sandbox", "box", "-c", code)
    jx("sandbox", "apply", "box")
    whole = 0
    for number in range(count):
        given, applied = jx.outside / str(number), jx.workspace / f"{number}/.git/config"
        settings = listed(given)
        is_fine = settings is not None and all(is_harmless(*setting) for setting in settings)
        whole += is_fine
        assert applied.read_bytes() == (given.read_bytes() if is_fine else b"") or b"\0" in given.read_bytes()
        assert all(is_harmless(*setting) for setting in listed(applied))
    assert 5 < whole < count - 10

    jx("--ro", jx.outside, *RW, "-c", code)
    for number in range(count):
        settings, left = listed(jx.outside / str(number)), listed(jx.workspace / f"{number}/.git/config")
        assert all(is_harmless(*setting) for setting in left)
        if settings and b"\0" not in (jx.outside / str(number)).read_bytes():
            offending = {key for key, value in settings if not is_harmless(key, value)}
            assert left == [setting for setting in settings if setting[0] not in offending]
