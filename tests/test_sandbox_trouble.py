"""A sandbox can be read, shrunk and applied, whatever a run or the host did."""

import json
import os
import resource
import subprocess

import pytest

from harness import PATIENCE, unique_seconds
from sandboxes import LAYERS, TRACEABLE, in_box, in_own_mounts, pending, refused, sandbox, tree


def test_what_was_killed_is_named_and_its_open_files_are_not_applied(both_modes):
    seconds = unique_seconds()
    code = f"echo whole > n; sleep {seconds} > n.xz & until grep -q ^sleep /proc/$!/cmdline; do :; done"
    run = in_box(both_modes, code, "--apply")
    assert run.result["killed"] == [f"sleep {seconds}"] and "skipped n.xz" in "".join(run.result["warnings"])
    assert (set(tree(both_modes.workspace)), pending(both_modes)) == ({"n"}, {"n.xz": "created"})
    sandbox(both_modes, "apply", "box", "--force")
    assert set(tree(both_modes.workspace)) == {"n", "n.xz"}


def test_a_file_that_a_later_run_finished_is_applied(each):
    in_box(each, f"sleep {unique_seconds()} > out & until grep -q ^sleep /proc/$!/cmdline; do :; done")
    in_box(each, "echo whole > out", "--apply")
    assert each.shell("cat out") == "whole\n"


@pytest.mark.parametrize("place", [".", "/tmp", "~"])
def test_a_sandbox_over_its_limit_can_be_read_and_shrunk(each, place):
    def run(code):
        return each("--sandbox", "box", "--disk", "2m", "-c", code)

    assert run(f"echo work > work; for n in {{1..8}}; do head -c 1M /dev/zero > {place}/big$n; done").code == 137
    assert run("sleep 0.3; cat work").out == "work\n"
    assert run("head -c 1M /dev/zero > more").ending == ("killed", "disk", 137)
    assert run(f"sleep 0.3; cd {place}; rm -f big*; cd -; rm -f more").code == 0
    assert run("head -c 1M /dev/zero > ~/fits").code == 0 and pending(each) == {"work": "created"}


def test_measuring_the_disk_changes_the_mode_of_no_folder(each):
    """Each fallocate near the limit makes the meter walk the scratch space, while the overlay copies folders up."""
    code = """
import os, time
if not os.fork():
    fd = os.open('/tmp/x', os.O_RDWR | os.O_CREAT)
    for _ in range(2000): os.posix_fallocate(fd, 0, 4 << 20); os.ftruncate(fd, 0)
    os._exit(0)
for name in os.listdir(): os.utime(name); time.sleep(0.0002)
"""
    each.shell("seq 100 | xargs mkdir")
    flags = ["--audit-only", "--disk", "10m", "--cpu", "2", "--language", "python", "-c", code]
    for turn in range(15):
        assert each("--sandbox", f"box{turn}", "--apply", *flags).code == 0
        assert each.shell("find . -type d ! -perm -700 -print -prune") == ""


def test_fallocate_cannot_outrun_the_limit(each):
    run = each("--sandbox", "box", "--disk", "10m", "-c", "for n in {1..20}; do fallocate -l 9M f$n; done")
    assert run.ending == ("killed", "disk", 137) and int(each.shell("du -sm ~").split()[0]) <= 20


@LAYERS
def test_the_host_removes_a_parent_folder(each, layer):
    each.shell("mkdir -p a/b; echo old > a/b/file")
    in_box(each, "echo box | tee a/b/file a/b/new > other", "--layer", layer)
    each.shell("rm -r a")
    assert in_box(each, "cat a/b/*").out == "box\nbox\n"
    assert b"-old\n+box\n" in sandbox(each, "diff", "box").raw_stdout
    assert refused(each, "apply", "box").records[0]["conflicts"] == ["a/b/file"]
    sandbox(each, "apply", "box", "--force")
    assert each.shell("cat a/b/* other") == "box\n" * 3
    sandbox(each, "undo", "box")
    assert tree(each.workspace) == {}


@LAYERS
def test_folders_and_files_with_mode_000(each, layer):
    each.shell("mkdir old; echo old > old/file")
    code = "mkdir -p new/in; echo box | tee old/file new/in/file > shut; chmod 0 new/in/file new/in new old shut"
    in_box(each, code, "--layer", layer)
    in_box(each, "touch later")
    assert sandbox(each, "diff", "box").raw_stdout.count(b"+box\n") == 3
    sandbox(each, "fork", "box", "twin")
    sandbox(each, "apply", "twin")
    assert each.shell("stat -c %a new old shut").split() == ["0"] * 3
    sandbox(each, "undo", "twin")
    assert each.shell("ls; cat old/file") == "old\nold\n"


def test_folders_deeper_than_any_path_do_not_block_the_rest(each):
    deep = "import os\nfor _ in range(30): os.mkdir('d' * 200); os.chdir('d' * 200)\nopen('end', 'w')"
    run = in_box(each, f'echo work > work; python3 -c "{deep}"')
    assert "too deep" in run.result["warnings"][0]
    sandbox(each, "apply", "box", "work")
    assert in_box(each, "find /tmp -name end | wc -l").out == "1\n"


@pytest.mark.parametrize("how", ["from inside", "by flag"])
def test_a_renamed_workspace_is_followed(each, how):
    each.write("file", "old\n")
    in_box(each, "echo box > file")
    moved = each.workspace.rename(each.home / "moved")
    assert b"-old\n+box\n" in each("sandbox", "diff", "box", cwd="/").raw_stdout
    assert "--workspace" in each("sandbox", "apply", "box", cwd="/").stderr
    flags, folder = ([], moved) if how == "from inside" else (["--workspace", moved], "/")
    assert each("sandbox", "apply", "box", *flags, cwd=folder).code == 0
    assert (moved / "file").read_text() == "box\n"


def test_a_workspace_is_followed_past_a_link_under_its_old_name(each):
    in_box(each, "echo box > file")
    moved = each.workspace.rename(each.home / "moved")
    each.workspace.symlink_to(moved)
    assert each("sandbox", "apply", "box", cwd=moved).code == 0 and (moved / "file").exists()


def test_a_workspace_that_has_not_moved_keeps_its_sandbox(each):
    in_box(each, "echo box > file; true")
    each.shell("mkdir ../other")
    assert "belongs to the workspace" in refused(each, "apply", "box", "--workspace", each.home / "other").stderr
    sandbox(each, "apply", "box", "--workspace", ".")
    assert (set(tree(each.workspace)), tree(each.home / "other")) == ({"file"}, {})


@pytest.mark.slow
def test_a_file_with_as_many_names_as_its_disk_allows_can_be_copied_and_applied(jx):
    code = "import os; [os.link('file', str(n)) for n in range(33000)]"
    in_box(jx, f'seq 1000 > file; python3 -c "{code}"', "--timeout", "120")
    assert in_box(jx, "cat * | wc -l", "--layer", "copy", "--timeout", "120").out == "33001000\n"
    sandbox(jx, "apply", "box")
    assert len(os.listdir(jx.workspace)) == 33001 and int(jx.shell("du -sk .").split()[0]) < 5000


@pytest.mark.slow
def test_an_undo_needs_no_memory_in_proportion_to_depth(jx):
    in_box(jx, "deep=$(printf 'd/%.0s' {1..400}); mkdir -p $deep; cd $deep; touch {1..500}", "--apply")

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    assert jx("sandbox", "undo", "box", preexec_fn=limit).code == 0


def test_rules_with_many_names_do_not_fill_the_hosts_disk(jx):
    in_box(jx, "yes '# rule' | head -c 4000000 > rules; for n in {1..20}; do mkdir $n; ln rules $n/.gitignore; done")
    assert "too many rules" in refused(jx, "diff", "box", "--json", "--skip-ignored").stderr


@pytest.mark.parametrize("filler", ["a run", "the host"])
def test_the_work_can_be_got_out_of_a_full_disk(each, filler):
    fill = {
        "a run": "jailexec --sandbox box -c 'echo more > b; head -c 3M /dev/zero > big' > /dev/null",
        "the host": "jailexec --sandbox box -c 'echo more > b' > /dev/null; head -c 3M /dev/zero > ../state/big",
    }
    script = f"""as_caller mkdir ../state; export JAILEXEC_STATE=$HOME/state
                 mount -t tmpfs -o size=2m,uid={each.user or 0},gid={each.user or 0},mode=700 none ../state
                 as_caller sh -c 'echo old > a'
                 jailexec --raw --sandbox box -c 'echo box > a'
                 {fill[filler]} || df --output=pcent ../state | tail -1 >&2
                 jailexec sandbox diff box a b | grep '^[-+][a-z]'
                 jailexec sandbox apply box a b > /dev/null; cat a b"""
    assert in_own_mounts(each, script).split() == ["-old", "+box", "+more", "box", "more"]


def test_a_state_folder_on_an_overlay_falls_back_to_a_copy(each):
    script = """as_caller mkdir ../lower ../upper ../work ../state; export JAILEXEC_STATE=$HOME/state/jailexec
                 mount -t overlay -o lowerdir=$HOME/lower,upperdir=$HOME/upper,workdir=$HOME/work none ../state
                 as_caller touch gone
                 jailexec --raw --sandbox box -c 'echo box > a; rm gone'
                 jailexec --raw --sandbox box --apply -c 'ls'; ls; jailexec sandbox undo box > /dev/null; ls"""
    assert in_own_mounts(each, script).split() == ["a", "a", "gone"]


@pytest.mark.parametrize("flags", [[], ["--sandbox", "box"]])
def test_a_copy_up_that_is_too_large_is_explained(each, flags):
    each.write("big.db", b"x" * (3 << 20))
    run = each(*flags, "--disk", "2m", input="open('big.db', 'r+b').read(1)")
    assert run.ending == ("killed", "disk", 137)
    assert all(part in run.message for part in ("big.db", "copies a whole file up", "read-only", "--disk"))
    assert each(*flags, "--disk", "2m", input="open('big.db', 'rb').read(1)").code == 0


@pytest.mark.slow
def test_a_patch_needs_no_memory_in_proportion_to_the_file(jx):
    jx.shell("seq 6000000 > file; cp file ../expected; sed -i 0~500000s/$/x/ ../expected")
    in_box(jx, "sed -i 0~500000s/$/x/ file", "--disk", "200m")

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    run = jx("sandbox", "diff", "box", preexec_fn=limit)
    assert run.code == 0 and run.raw_stdout.count(b"\n+") == 13
    assert jx.bare("git", "apply", input=run.raw_stdout).returncode == 0
    jx.shell("cmp file ../expected")


def test_a_second_command_says_that_it_waits_and_keeps_its_timeout(each):
    with each.paused("--sandbox", "box", before="touch a") as first:
        run = each("--sandbox", "box", "--timeout", "0.5", "-c", "true")
        assert run.ending == ("timeout", "timeout", 124) and "in use by another command" in run.message
        assert "waiting for the sandbox" in run.stderr
        assert "in use" in refused(each, "diff", "box", "--timeout", "0.1").stderr
        assert sandbox(each, "list").records[0]["busy"]
        with each.start("sandbox", "diff", "box", "--json", stdin=subprocess.DEVNULL) as second:
            assert b"waiting" in second.stderr.readline()
            first.communicate()
            assert json.loads(second.communicate(timeout=PATIENCE)[0])["files"] == [{"path": "a", "change": "created"}]


def test_a_secret_is_blanked_in_a_patch_where_it_is_known(each):
    secret = {"TOKEN": "first-line-of-it\nsecond-line-of-it"}
    assert each("--sandbox", "box", "--secret", "TOKEN", "-c", 'echo "a $TOKEN" > file', env=secret).code == 0
    run = each("sandbox", "diff", "box", env=secret)
    assert b"+a [secret]\n+[secret]\n" in run.raw_stdout and "blanked" in run.stderr
    assert "TOKEN is not set here" in sandbox(each, "diff", "box").stderr
    assert not each.bare("grep", "-r", "--exclude=file", "line-of-it", each.state).stdout


@pytest.mark.parametrize("file", ["facts", "reserve", "base"])
def test_what_can_be_found_again_may_be_lost(jx, file):
    jx.write("file", "old\n")
    in_box(jx, "echo box > file")
    subprocess.run(["rm", "-r", jx.state / "sandboxes/box" / file], check=True)
    assert b"-old\n+box\n" in sandbox(jx, "diff", "box").raw_stdout
    assert in_box(jx, "cat file", "--apply").out == jx.shell("cat file") == "box\n"


def test_a_run_reads_none_of_the_earlier_changes(jx):
    def calls():
        log = jx.outside / "calls"
        traced = "strace", "-f", "-o", log, jx.binary
        assert jx.bare(*traced, "--sandbox", "box", "-c", "true", env=TRACEABLE).returncode == 0
        return [line for line in log.read_text().splitlines() if "package" in line]

    in_box(jx, "mkdir -p node_modules/package{1..50}; touch node_modules/package{1..50}/index.js")
    assert calls() == []
    sandbox(jx, "apply", "box")
    assert calls() == [] and len(os.listdir(jx.workspace / "node_modules")) == 50
