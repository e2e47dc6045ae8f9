"""The same program runs in the jail as outside, or the result says so."""
import os
import shutil
import sys
from pathlib import Path

import pytest

BUILD = ["--profile", "build", "--network", "none"]
LIBRARY = f"python3.{sys.version_info.minor}"


def program(caller, path, body):
    return caller.write(path, f"#!/bin/sh\n{body}\n", 0o755)


def link(caller, path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    caller.own()


def on_path(*folders, **more):
    return {"PATH": ":".join([*map(str, folders), "/usr/local/bin", "/usr/bin", "/bin"])} | more


def warnings(run):
    return [warning for warning in run.result.get("warnings", []) if "weaker isolation" not in warning]


def same_as_bare(caller, code, *flags, **more):
    """The output, which must be the same on both sides, with no word from jailexec."""
    bare = caller.bare("bash", "-ec", code, **more)
    run = caller(*BUILD, *flags, "-c", f"set -e; {code}", **more)
    assert (run.out, warnings(run)) == (bare.stdout.decode(), []), (bare, run.result)
    return run.out


def real_tool(caller, name):
    found = shutil.which(name)
    if not found:
        pytest.skip(f"{name} is not installed")
    return Path(found).resolve()


def own_python(caller, root):
    """A Python of the user's own, outside the system's folders."""
    (root / "bin").mkdir(parents=True)
    shutil.copy(Path(sys.executable).resolve(), root / "bin" / LIBRARY)
    link(caller, root / "bin/python3", LIBRARY)
    link(caller, root / "lib" / LIBRARY, Path(os.__file__).parent)
    return root / "bin/python3"


def test_a_link_on_path_brings_its_program(both_modes):
    root, programs = both_modes.outside, both_modes.home / ".local/bin"
    program(both_modes, root / "kit-1/bin/rev", 'cat "$(dirname "$(readlink -f "$0")")/../lib/word"')
    both_modes.write(root / "kit-1/lib/word", "kit\n")
    program(both_modes, root / "loose/tac", "echo loose")
    program(both_modes, root / "node_modules/a/cli", f"cat {root}/node_modules/b/word")
    both_modes.write(root / "node_modules/b/word", "package\n")
    link(both_modes, root / "kit", "kit-1")
    for name, target in ("rev", "kit/bin/rev"), ("tac", "loose/tac"), ("nl", "node_modules/a/cli"):
        link(both_modes, programs / name, root / target)
    hidden = [both_modes.write(root / name, "tweet", 0o755) for name in ("kit-1/notes", "loose/key", "loose/linked")]
    link(both_modes, programs / "linked", hidden[-1])
    assert same_as_bare(both_modes, "rev; tac; nl", env=on_path(programs)) == "kit\nloose\npackage\n"
    assert both_modes(*BUILD, "-c", f"cat {' '.join(map(str, hidden))}; true", env=on_path(programs)).out == ""


@pytest.mark.parametrize("place", ["project/bin", "other/bin"])
def test_a_link_that_a_payload_could_have_made_shows_nothing_and_the_substitute_is_named(jx, place):
    tool = program(jx, jx.outside / "bin/rev", "echo tweet")
    jx.shell("git init -q ../other")
    link(jx, jx.home / place / "rev", tool)
    env = on_path(jx.home / place)
    run = jx(*BUILD, "-c", f"cat {tool}; rev", env=env)
    assert run.out == "" and run.result["warnings"] == [
        f"/usr/bin/rev runs in place of {jx.home / place}/rev, which the jail does not show; --ro {tool} shows it"
    ]
    assert same_as_bare(jx, "rev", "--ro", tool, env=env) == "tweet\n"


def test_a_folder_that_cannot_be_shown_is_named_only_if_another_program_would_run(jx):
    program(jx, jx.home / "unique", "echo mine")
    assert "warnings" not in jx(*BUILD, "-c", "true", env=on_path(jx.home)).result
    program(jx, jx.home / "rev", "echo mine")
    assert f"in place of {jx.home}/rev" in jx(*BUILD, "-c", "true", env=on_path(jx.home)).result["warnings"][0]


def test_a_relative_entry_of_path_holds(jx):
    program(jx, "node_modules/.bin/rev", "echo mine")
    assert same_as_bare(jx, "rev", env=on_path("node_modules/.bin")) == "mine\n"


def test_the_current_version_is_found_through_its_link_in_every_run_of_a_sandbox(both_modes):
    root = both_modes.home / ".sdkman"
    both_modes.write(root / "bin/sdkman-init.sh", "")
    both_modes.write(root / "candidates/maven/3/boot/word", "boot\n")
    current = root / "candidates/maven/current"
    program(both_modes, root / "candidates/maven/3/bin/mvn", f"cat {current}/boot/word")
    link(both_modes, current, "3")
    program(both_modes, both_modes.outside / "jdk-21/bin/java", "echo 21")
    link(both_modes, both_modes.outside / "jdk", "jdk-21")
    env = on_path(current / "bin", JAVA_HOME=str(both_modes.outside / "jdk"))
    for _ in range(2):
        assert same_as_bare(both_modes, "mvn; $JAVA_HOME/bin/java", "--sandbox", "box", env=env) == "boot\n21\n"


# A model of asdf's shims, which look upwards from the current folder, and then in the home.
SHIM = """folder=$PWD
while [ "$folder" ] && [ ! -f "$folder/.tool-versions" ]; do folder=${folder%/*}; done
read -r tool version <"${folder:-$HOME}/.tool-versions"
exec "${ASDF_DATA_DIR:-$HOME/.asdf}/installs/$tool/${ASDF_NODE_VERSION:-$version}/bin/node"
"""


def test_a_shim_finds_the_installation_and_the_version_that_you_chose(both_modes):
    root = both_modes.home / ".asdf"
    program(both_modes, root / "shims/node", SHIM)
    for version in "123":
        program(both_modes, root / f"installs/node/{version}/bin/node", f"echo {version}")
    both_modes.write(both_modes.home / "dotfiles/tool-versions", "node 1\n")
    link(both_modes, both_modes.home / ".tool-versions", "dotfiles/tool-versions")
    both_modes.write(".tool-versions", "node 2\n")
    package = both_modes.write("package/file", "").parent
    env = on_path(root / "shims")
    assert same_as_bare(both_modes, "node; cd /usr; node", env=env, cwd=package) == "2\n1\n"
    assert same_as_bare(both_modes, "node", env=env | {"ASDF_NODE_VERSION": "3"}) == "3\n"
    copied = both_modes("-c", "node", env=env, cwd=package)
    assert copied.out == "2\n" if both_modes.has_namespaces else ".tool-versions chooses" in str(copied.result)


def test_a_version_file_that_is_a_link_to_a_secret_is_not_copied_in(jx):
    program(jx, jx.home / ".asdf/shims/node", SHIM)
    link(jx, jx.workspace / ".tool-versions", jx.write(jx.outside / "key", "tweet"))
    package = jx.write("package/file", "").parent
    run = jx(*BUILD, "-c", "cat ../.tool-versions; true", env=on_path(jx.home / ".asdf/shims"), cwd=package)
    assert run.out == "" and ".tool-versions chooses" in run.result["warnings"][0]


MISE_SETTINGS = '''\ufeff# tweet\r
[env]\r
KEY = """tweet
[tools]
tweet = "1"
"""
[ tools ] # tweet
node = [
  "1", # ] tweet
]
[settings]
github.credential_command = "echo tweet"
experimental = true
[tasks.deploy]
run = 'tweet\\'
'''


def test_only_the_choice_of_tools_comes_from_mises_settings(jx):
    program(jx, jx.home / ".local/share/mise/shims/node", "")
    settings = jx.write(jx.home / ".config/mise/config.toml", MISE_SETTINGS)
    env = on_path(jx.home / ".local/share/mise/shims")
    run = jx(*BUILD, "-c", "cat ~/.config/mise/config.toml", env=env)
    assert run.out.split() == '[ tools ] node = [ "1", ] [settings] experimental = true'.split()
    assert "warnings" not in run.result
    jx.write(settings, '[tools]\n"http:a" = { url = "https://me:tweet@example.com/a" }\n')
    run = jx(*BUILD, "-c", "cat ~/.config/mise/config.toml", env=env)
    assert run.out == "" and f"--ro {settings}" in run.result["warnings"][0]


def test_mises_settings_are_not_read_past_a_huge_heading(jx):
    program(jx, jx.home / ".local/share/mise/shims/node", "")
    jx.write("mise.toml", f'[tools]\nnode = "1"\n[tools.{"a" * 2000}]\nversion = "2"\n')
    package = jx.write("package/file", "").parent
    run = jx(*BUILD, "-c", "cat ../mise.toml", env=on_path(jx.home / ".local/share/mise/shims"), cwd=package)
    assert run.out == '[tools]\nnode = "1"\n' and "mise.toml chooses" in run.result["warnings"][0]


def test_mise_runs_the_version_that_you_chose(both_modes):
    root = both_modes.home / ".local/share/mise"
    both_modes.write(both_modes.outside / "bin/mise", real_tool(both_modes, "mise").read_bytes(), 0o755)
    for version in "123":
        program(both_modes, root / f"installs/node/{version}.0.0/bin/node", f"echo {version}")
    both_modes.write(both_modes.home / ".config/mise/config.toml", '[tools]\nnode = "1.0.0"\n[env]\nKEY = "tweet"\n')
    both_modes.write("mise.toml", '[tools]\nnode = "2.0.0"\n[env]\nSTAGE = "dev"\n')
    package = both_modes.write("package/old/.tool-versions", "node 3.0.0\n").parent.parent
    offline = {"MISE_OFFLINE": "1", "MISE_DISABLE_UPDATE_WARNING": "1"}
    env = on_path(root / "shims", both_modes.outside / "bin", **offline)
    assert both_modes.bare("bash", "-ec", "mise trust -q; mise reshim", env=env).returncode == 0
    code = "node; cd old; node; cd /usr; node"
    assert same_as_bare(both_modes, code, "--env", "MISE_OFFLINE", env=env, cwd=package) == "2\n3\n1\n"


@pytest.mark.parametrize("venv, how", [(".venv", ""), ("services/api/env", "--copies")])
def test_a_venv_in_the_workspace_runs_on_its_own_python(both_modes, venv, how):
    own_python(both_modes, both_modes.home / "pythons/3.x.1")
    link(both_modes, both_modes.home / "pythons/3.x", "3.x.1")
    notes = both_modes.write(both_modes.home / "pythons/3.x.1/notes", "tweet")
    key = both_modes.write(both_modes.home / "pythons/3.x.1/ssl/server.pem", "tweet")
    both_modes.shell(f"~/pythons/3.x/bin/python3 -m venv --without-pip {how} {venv}")
    assert "pythons" in same_as_bare(both_modes, f"{venv}/bin/python -c 'import sys; print(sys.base_prefix)'")
    assert both_modes(*BUILD, "-c", f"cat {notes} {key}; true").out == ""


@pytest.mark.parametrize("linked", [".venv/bin/python", ".venv"])
def test_a_venv_that_cannot_work_is_kept_and_shows_nothing(both_modes, linked):
    secret = both_modes.write(both_modes.outside / ".venv/bin/python", "tweet", 0o755)
    both_modes.write(both_modes.outside / ".venv/pyvenv.cfg", "")
    if linked != ".venv":
        both_modes.write(".venv/pyvenv.cfg", "")
    link(both_modes, both_modes.workspace / linked, both_modes.outside / linked)
    run = both_modes(*BUILD, "-c", f"cat {secret}; rm -rf .venv; true")
    assert run.out == "" and ".venv cannot be used or changed" in run.result["warnings"][0]
    assert both_modes.shell("cat .venv/bin/python .venv/pyvenv.cfg") == "tweet"


@pytest.mark.parametrize("folder", ["api", "."])
@pytest.mark.parametrize("mode", ["rw", "cow"])
def test_a_folder_that_a_payload_made_look_like_a_venv_keeps_its_masks(both_modes, folder, mode):
    for name in ".env", "private":
        both_modes.write(f"{folder}/{name}", "tweet")
    both_modes.write(f"{folder}/pyvenv.cfg", "")
    link(both_modes, both_modes.workspace / folder / "bin/python", both_modes.write(both_modes.outside / "python", ""))
    mask = ["--mask", f"{folder}/private"] if both_modes.has_namespaces else []
    code = f"touch new && echo works; cat {folder}/.env {' '.join(mask[1:])}; true"
    run = both_modes(*BUILD, "--audit-only", "--workspace-mode", mode, *mask, "-c", code)
    assert run.out == "works\n" and "cannot be used" in str(run.result["warnings"])


def test_uv_run_keeps_a_nested_venv_and_finds_your_pythons(both_modes):
    both_modes.write(both_modes.outside / "bin/uv", real_tool(both_modes, "uv").read_bytes(), 0o755)
    name = f"cpython-{sys.version.split()[0]}-linux-{os.uname().machine}-gnu"
    own_python(both_modes, both_modes.home / ".local/share/uv/python" / name)
    python = own_python(both_modes, both_modes.home / "built")
    env = on_path(both_modes.outside / "bin")
    both_modes.write("api/pyproject.toml", '[project]\nname = "api"\nversion = "1"\nrequires-python = ">=3.8"\n')
    assert both_modes.bare("uv", "venv", "--offline", "-p", python, "api/.venv", env=env).returncode == 0
    both_modes.write(f"api/.venv/lib/{LIBRARY}/site-packages/installed.py", "print(7)")
    code = "uv python find --offline; cd api; uv run --offline python -m installed"
    assert same_as_bare(both_modes, code, env=env).endswith(f"{name}/bin/{LIBRARY}\n7\n")


def test_pnpm_has_an_empty_store_at_the_path_of_yours(each):
    program(each, each.home / ".local/share/pnpm/pnpm", "cat ~/.config/pnpm/rc")
    store = each.write(each.home / ".local/share/pnpm/store/private", "tweet").parent
    env = on_path(store.parent)
    assert each(*BUILD, "-c", f"pnpm; touch {store}/new; ls {store}", env=env).out == f"\nstore-dir={store}\nnew\n"
    assert os.listdir(store) == ["private"]
    assert each(*BUILD, "--rw", store, "-c", f"ls {store}", env=env).out == "private\n"
    each.write(each.home / ".config/pnpm/rc", "registry=https://mirror.example.com/\n")
    assert each(*BUILD, "-c", "pnpm", env=env).out.split() == [
        "registry=https://mirror.example.com/",
        f"store-dir={store}",
    ]


def test_both_spellings_of_a_linked_workspace_work(both_modes):
    link(both_modes, both_modes.outside / "first", "second")
    link(both_modes, both_modes.outside / "second", both_modes.home)
    spelled = both_modes.outside / "first/project"
    both_modes.write("note", "here\n")
    both_modes.write(both_modes.home / "private", "tweet")
    code = f"mkdir {spelled}/build; rm -r {spelled}/build; cat {spelled}/note {both_modes.workspace}/note"
    assert same_as_bare(both_modes, code, env={"PWD": str(spelled)}) == "here\nhere\n"
    assert same_as_bare(both_modes, code, "--workspace", spelled) == "here\nhere\n"
    assert both_modes(*BUILD, "-c", f"cat {spelled}/../private; true", env={"PWD": str(spelled)}).out == ""
    assert both_modes("check", "-c", f"rm -r {spelled.parent}/private", env={"PWD": str(spelled)}).code != 0
    if both_modes.has_namespaces:
        assert same_as_bare(both_modes, "pwd", env={"PWD": str(spelled)}) == f"{spelled}\n"
