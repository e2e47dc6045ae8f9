"""Sandboxes of layout 1, as the release that wrote it left them, open whole."""

import json
import subprocess

import pytest

from harness import REPOSITORY
from old_sandbox import FIRST_APPLY, PENDING, SECOND_APPLY, WORKSPACE, restore
from sandboxes import LAYERS, changing_calls, in_box, killed_at, pending, refused, sandbox, tree

RECORDED = json.loads((REPOSITORY / "tests/cases/sandbox-layout-1.json").read_text())
CHANGES = {
    "created": ["emptied/y", "link", "locked/file"],
    "modified": ["both", "locked", "long", "run", "second"],
    "deleted": ["emptied/x", "gone", "tree/x"],
}


def set_up(caller, layer):
    subprocess.run(["chmod", "-R", "u+rwx", caller.home], check=True)
    subprocess.run(["rm", "-r", *caller.home.iterdir()], check=True)
    restore(RECORDED[layer], caller.home)
    caller.own()


def made_by(caller, *scripts):
    folder = caller.shell(f"mktemp -dp {caller.outside}").strip()
    caller.shell("\n".join([f"cd {folder}", *(script.partition("echo note")[0] for script in scripts)]))
    return tree(folder)


def check_whole(caller, stages):
    assert pending(caller) == {path: change for change, paths in CHANGES.items() for path in paths}
    assert refused(caller, "apply", "box").records[0]["conflicts"] == ["both"]
    sandbox(caller, "apply", "box", "--force")
    assert tree(caller.workspace) == stages[-1]
    sandbox(caller, "undo", "box")
    caller.shell("grep -q host both; echo old > both")
    for stage in stages[-2:0:-1]:
        assert tree(caller.workspace) == stage
        sandbox(caller, "undo", "box")
    assert tree(caller.workspace) == stages[0]


def stages_of(caller):
    scripts = WORKSPACE, FIRST_APPLY, SECOND_APPLY, PENDING
    return [made_by(caller, *scripts[:count]) for count in (1, 2, 3, 4)]


@LAYERS
@pytest.mark.parametrize("first", ["a run", "a diff"])
def test_layout_1_opens_whole(each, layer, first):
    set_up(each, layer)
    if first == "a diff":
        assert b" 1\n-2\n+box\n 3\n" in sandbox(each, "diff", "box").raw_stdout
    run = in_box(each, "cat ~/note /tmp/note first second emptied/*; ls")
    assert run.out.split() == "note temporary two three new both emptied first link locked long made run second".split()
    assert run.files == {} and (each.state / "sandboxes/box/about").read_text().startswith("jailexec sandbox 2\n")
    check_whole(each, stages_of(each))


@LAYERS
def test_layout_1_can_be_undone_at_once(each, layer):
    set_up(each, layer)
    sandbox(each, "undo", "box")
    assert each.shell("cat first second same").split() == ["one", "old", "old"]
    assert in_box(each, "cat first second; ls same || true").out.split() == ["two", "three"]


def test_layout_1_can_be_read_without_its_workspace(jx):
    set_up(jx, "overlay")
    jx.workspace.rename(jx.home / "away")
    assert b"+three\n" in jx("sandbox", "diff", "box", cwd="/").raw_stdout
    (jx.home / "away").rename(jx.workspace)
    check_whole(jx, stages_of(jx))


@pytest.mark.slow
@LAYERS
def test_a_migration_can_be_killed_at_any_point(each, layer):
    set_up(each, layer)
    stages = stages_of(each)
    calls = changing_calls(each, "sandbox", "diff", "box")
    assert len(calls) > 50
    for call in calls[bool(each.user) :: 2]:
        set_up(each, layer)
        assert killed_at(each, *call, "sandbox", "diff", "box"), call
        check_whole(each, stages)


@LAYERS
def test_what_layout_1_was_applying_when_it_was_killed_is_pending_again(each, layer):
    set_up(each, layer)
    each.shell(f"cd {each.state}/sandboxes/box; mv undo/2 applying")
    assert pending(each).items() >= {"first": "modified", "second": "modified", "same": "deleted"}.items()
    assert each.shell("cat first second same").split() == ["one", "old", "old"]
    sandbox(each, "apply", "box", "--force")
    assert tree(each.workspace) == stages_of(each)[-1]
