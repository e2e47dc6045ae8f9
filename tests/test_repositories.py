"""Git in a subfolder, in a linked work tree, with a split index, and in repositories that the run has made."""
import pytest

BUILD = ["--profile", "build"]
SETTINGS = '[user]\nname = a\nemail = a@example.com\n[protocol "file"]\nallow = always\n'
MONOREPO = """git init -q -b main {}; mkdir -p web api; echo build >.gitignore; touch api/{{1..200}}
echo a | tee web/a web/b web/.npmrc >api/a; git add -A; git commit -qm first"""
READS = "git log --format=%s; git status -s .; git diff --stat; git diff HEAD --stat; git branch; git show :/first"
INDEXES = {
    "plain": ("", ""),
    "sha256": ("--object-format=sha256", ""),
    "compressed": ("", "git update-index --index-version 4"),
    "split": (
        "",
        "git config splitIndex.maxPercentChange 100; git update-index --split-index; git rm -q api/1??"
        "; echo b | tee web/b web/c >api/z; git add -A",
    ),
    "sparse": ("", "git sparse-checkout set --sparse-index web"),
}


def monorepo(caller, init="", more=""):
    caller.write(caller.home / ".gitconfig", SETTINGS)
    caller.shell(f"{MONOREPO.format(init)}; {more}")
    return caller.workspace / "web"


def reads_as_bare(caller, folder):
    caller.shell(f"cd {folder}; echo b >>a; touch new build")
    run = caller(*BUILD, "-c", f"set -e; {READS}", cwd=folder)
    assert run.out == caller.shell(f"cd {folder}; {READS}") and "?? new" in run.out
    assert run.result["violations"] == [] and "error" not in run.result["stderr"]


@pytest.mark.parametrize("index", INDEXES)
def test_git_reads_in_a_subfolder_as_it_does_outside(both_modes, index):
    reads_as_bare(both_modes, monorepo(both_modes, *INDEXES[index]))


@pytest.mark.parametrize("folder", ["tree", "tree/web"])
def test_git_reads_in_a_linked_work_tree(both_modes, folder):
    monorepo(both_modes, more="git worktree add -q ../tree")
    reads_as_bare(both_modes, both_modes.home / folder)


def test_git_reads_in_a_submodule(both_modes):
    monorepo(both_modes, more="git init -q ../outer; cd ../outer; git submodule -q add ../project inner")
    reads_as_bare(both_modes, both_modes.home / "outer/inner/web")


@pytest.mark.parametrize("profile", ["build", "medium"])
@pytest.mark.parametrize("folder", ["project/web", "tree", "tree/web"])
def test_the_hint_names_the_flags_that_let_git_write(jx, folder, profile):
    monorepo(jx, more="git worktree add -q ../tree")
    flags = ["--raw", "--profile", profile]
    code = ["-c", "echo b >new; git add new && git commit -qam second && git show --name-only --format="]
    said = jx(*flags, *code, cwd=jx.home / folder).stderr
    more = said.rpartition("outside the workspace; ")[2].partition(" lets it write")[0].split()
    run = jx(*flags, *more, *code, cwd=jx.home / folder)
    assert run.raw_stdout == (b"web/new\n" if "web" in folder else b"new\n"), said + run.stderr


def test_only_the_history_of_an_outer_repository_is_shown(both_modes):
    web = monorepo(
        both_modes,
        more="echo tweet | tee api/notes api/a .git/hooks/pre-push; git config http.extraHeader tweet"
        "; git remote add origin https://me:tweet@example.com/a?tweet; git branch -M tweet; git branch -M main",
    )
    code = "git remote get-url origin; cat ../api/{a,notes} ../.git/{config,hooks/pre-push,logs/HEAD} | grep tweet; :"
    assert both_modes(*BUILD, "-c", code, cwd=web).out == "https://example.com/a\n"


@pytest.mark.parametrize("flags", [["--profile", "medium"], [*BUILD, "--mask", "../.git"]], ids=["medium", "masked"])
def test_an_outer_repository_can_stay_hidden(jx, flags):
    assert jx(*flags, "-c", "git log", cwd=monorepo(jx)).code == 128


def test_a_repository_of_the_home_stays_hidden(jx):
    monorepo(jx, more="mv .git ..")
    assert jx(*BUILD, "-c", "git log").code == 128


POINTERS = {
    "to a repository": "echo gitdir: ~/project/.git >.git",
    "link": "ln -s ~/project/.git .git",
    "to another's work tree": "cp ~/tree/.git .git",
    "through a forged work tree": "mkdir -p worktrees/a; echo gitdir: worktrees/a >.git; cd worktrees/a"
    "; echo ~/mine/.git >gitdir; echo ~/project/.git >commondir; cp ~/project/.git/HEAD .",
}


@pytest.mark.parametrize("pointer", POINTERS)
def test_a_pointer_that_a_payload_could_have_made_shows_no_repository(jx, pointer):
    monorepo(jx, more=f"git worktree add -q ../tree; mkdir ../mine; cd ../mine; {POINTERS[pointer]}")
    assert "first" in jx.shell("git -C ../mine log")
    assert jx(*BUILD, "-c", f"git log; ls {jx.workspace}/.git; true", cwd=jx.home / "mine").out == ""


def test_a_pointer_to_a_folder_of_secrets_brings_no_advice_to_open_it(jx):
    keys = jx.write(jx.home / ".ssh/key", "tweet").parent
    jx.write(".git", f"gitdir: {keys}\n")
    run = jx(*BUILD, "-c", "git status")
    assert run.code == 128 and f"--rw {keys}" not in str(run.result)


@pytest.mark.parametrize("layer", ["overlay", "copy"])
@pytest.mark.parametrize("resplit", ["true", "git update-index --split-index"])
def test_a_split_index_conflicts_only_if_both_sides_stage(each, layer, resplit):
    monorepo(each, *INDEXES["split"])
    each.shell("git config core.splitIndex true")
    flags = ["--sandbox", "box", "--layer", layer, "-c"]
    assert each(*flags, f"echo c >web/a; git commit -qam second; {resplit}").out == ""
    each.shell(f"touch api/2 api/3; git status; {resplit}")
    assert each("sandbox", "apply", "box").code == 0
    assert each.shell("git status -s; git log -1 --format=%s") == "second\n"
    assert each(*flags, "echo d >web/a; git add web/a").out == ""
    each.shell("echo d >api/a; git add api/a")
    assert each("sandbox", "apply", "box").records[0]["conflicts"] == [".git/index"]


def run_script(caller, script, *flags):
    """As a test suite would: the check before the run does not see these commands."""
    caller.write("script", script)
    return caller(*BUILD, *flags, "-c", "sh script")


def test_a_repository_that_the_run_made_is_its_own(both_modes):
    monorepo(both_modes)
    run = run_script(
        both_modes,
        """set -e; git clone -q . new; git clone -q --bare . bare.git; git -C new reset -q --hard
        cd new/web; env git reset -q --hard; git worktree add -q ../../tree; git -C ../../tree checkout -qf
        git push -qf "$OLDPWD/bare.git" main:other; git -C ../../bare.git branch -qD other
        cd ../..; rm -rf new/.git""",
    )
    assert (run.out, run.result["violations"]) == ("", [])


OLD_WORK = {
    "here": "git reset --hard",
    "a new folder": "mkdir folder; cd folder; git reset --hard",
    "by -C": "cd new; git -C .. reset --hard",
    "by a shell": "cd new; sh -c 'cd ..; git reset --hard'",
    "by --git-dir": "cd new; git --git-dir=../.git branch -D other",
    "by --work-tree": "cd new; git --work-tree .. reset --hard",
    "a new work tree": "git worktree add -q tree; cd tree; git branch -D other",
    "a new repository over old files": "cd web; git init -q; git reset --hard",
    "moved": "mv old new; rm -rf new/old/.git",
    "beside a new one": "rm -rf new/.git old/.git",
    "a server": "cd new; git push -f",
}


@pytest.mark.parametrize("way", OLD_WORK)
def test_what_was_there_before_is_still_protected(jx, way):
    monorepo(jx, more="git branch other; git init -q old; echo mine >web/a")
    run = run_script(jx, f"git clone -q . new; {OLD_WORK[way]}", "--allow-host", "example.com")
    assert [violation["rule"] for violation in run.violations("exec")] in (["git.discard"], ["delete.git"])
    assert jx.shell("cat web/a") == "mine\n"
