"""What a payload leaves in the workspace cannot make jailexec show the host's files, or work without end."""
import os

import pytest

from test_settings import BUILD, COMMIT, at_home, inside, pem, repository, warnings

FAILING_PIP = "cp /bin/false /tmp/pip; /tmp/pip install"


def own_repository(caller, programs):
    """A repository such as a payload can make, with a filter for each of the host's programs."""
    names = [f"f{index}" for index in range(len(programs))]
    caller.shell("git init -q own")
    caller.write("own/.git/config", "".join(f'[filter "{a}"]\nclean = {b}\n' for a, b in zip(names, programs)))
    caller.write("own/.gitattributes", "".join(f"*.{name} filter={name}\n" for name in names))


def deep_links(caller, name, end):
    """A chain of links, each through 300 folders, that leads to `end`."""
    folder = os.open(caller.workspace, os.O_RDONLY)
    for _ in range(2):
        os.symlink("d/" * 300 + name, name, dir_fd=folder)
        for _ in range(300):
            os.mkdir("d", dir_fd=folder)
            above, folder = folder, os.open("d", os.O_RDONLY, dir_fd=folder)
            os.close(above)
    os.symlink(end, name, dir_fd=folder)
    os.close(folder)


def test_a_repository_learns_one_host_path_at_most_and_no_secret(jx):
    at_home(jx, {".ssh/id_rsa": "", "two": ""})
    jx.write(jx.outside / "a;b", "")
    own_repository(jx, ["~/.ssh/id_rsa", f'"{jx.outside}/a;b"', "~/two"])
    code = "cd own; git add ."
    (warning,) = warnings(jx(*BUILD, "-c", code))
    assert f"--ro '{jx.outside}/a;b' shows it" in warning
    assert warnings(jx(*BUILD, "--policy", jx.policy("[jail]\npath-hints = no\n"), "-c", code)) == []


def test_a_link_in_place_of_a_hook_confirms_no_secret(jx):
    at_home(jx, {".aws/tool": ""}, 0o755)
    repository(jx)
    jx.shell("ln -s ~/.aws/tool .git/hooks/pre-commit")
    assert warnings(jx(*BUILD, "-c", COMMIT)) == []


def test_a_hint_does_not_follow_a_link_through_proc(jx):
    with open(jx.write(jx.outside / "canary", "")) as held:
        (jx.workspace / "link").symlink_to(f"/proc/{os.getpid()}/fd/{held.fileno()}")
        assert "canary" not in jx("-c", "cat ./link").result.get("hint", "")


def test_a_venvs_settings_cannot_name_the_hosts_files(jx):
    certificate = pem("CERTIFICATE", "canary")
    at_home(jx, {"private/client.pem": certificate, "private/other.ini": "[canary]\ntimeout = 5\n"})
    venv = {"VIRTUAL_ENV": str(jx.workspace / "venv")}
    code = f"cat ~/.config/pip/pip.conf /jailexec/settings/ca-* /jailexec/settings/ca-*/*; {FAILING_PIP}"
    jx.write("venv/pip.conf", f"[global]\ncert = ~/private\nfind-links = {jx.home}/private\n")
    run = inside(jx, code, env=venv)
    assert certificate not in run.result["stdout"] and warnings(run) == []
    jx.write("venv/pip.conf", f"[global]\ncert = {jx.write('own.pem', certificate)}\n")
    assert certificate in inside(jx, code, env=venv).result["stdout"]
    for target in "other.ini", "absent":
        jx.shell(f"ln -sf ~/private/{target} venv/pip.conf")
        run = inside(jx, code, env=venv)
        assert "canary" not in run.result["stdout"]
        (warning,) = warnings(run)
        assert warning == f"pip ran without {jx.workspace}/venv/pip.conf, as a payload could have chosen that file"


def test_a_link_of_another_name_shows_no_folder_as_gits_templates(jx):
    at_home(jx, {"documents/letter": "canary\n", "git-templates/description": "shown\n"})
    repository(jx, "[init]\ntemplateDir = ~/template\n")
    for folder, seen in ("documents", ""), ("git-templates", "shown\n"):
        jx.shell(f"ln -sfn {folder} ~/template")
        assert inside(jx, f"cat {jx.home}/{folder}/*; true").out == seen


@pytest.mark.parametrize("password", ["CANARY;more", "CANARY#more", "CANARY more"])
def test_a_password_that_is_cut_short_is_left_out(jx, password):
    at_home(jx, {".config/go/env": f"GOPROXY=https://me:{password}@mirror.example.com\n"})
    seen = inside(jx, "cat ~/.config/go/env").out
    assert seen == "GOPROXY=https://credential-left-out\n"


def test_settings_that_name_files_without_end_are_refused(jx):
    for index in range(1001):
        (jx.workspace / str(index)).touch()
    jx.write("venv/pip.conf", "".join(f"[s{index}]\ncert = {jx.workspace}\n" for index in range(2000)))
    run = jx(*BUILD, "-c", "true", env={"VIRTUAL_ENV": str(jx.workspace / "venv")})
    assert run.code == 125 and "too many files" in run.message and "--caller-settings no" in run.message


def test_a_repository_that_includes_without_end_is_given_up(jx):
    jx.shell("git init -q own")
    jx.write("own/.git/large", "#" * 1000000)
    jx.write("own/.git/config", "[include]\n" + "path = large\n" * 100)
    (warning,) = warnings(jx(*BUILD, "-c", "cp /bin/true /tmp/git; cd own; /tmp/git add"))
    assert warning.startswith("cannot tell whether git followed") and "too large" in warning


def test_a_port_is_not_taken_for_a_password(jx):
    repository(jx, '[http "https://example.com:8443"]\nsslVerify = no\n[alias]\nup = !curl http://localhost:$PORT/\n')
    code = "git config http.https://example.com:8443.sslVerify; git config alias.up"
    assert inside(jx, code).out == "no\n!curl http://localhost:$PORT/\n"


def test_known_hosts_cannot_be_a_link_to_a_key(jx):
    at_home(jx, {".ssh/id_rsa": "canary\n", "dotfiles/known_hosts": "hosts\n"})
    options = ["--profile", "dev", "--audit-only", "--allow-host", "example.com:22"]
    for target, seen in ("id_rsa", ""), ("../dotfiles/known_hosts", "hosts\n"):
        jx.shell(f"ln -sf {target} ~/.ssh/known_hosts")
        assert jx(*options, "-c", "cat ~/.ssh/known_hosts; true").out == seen


def test_git_in_many_long_folders_is_given_up(jx):
    repository(jx)
    code = "cp /bin/true /tmp/git; p=$(printf 'a/%.0s' {1..1900}); for n in {1..9}; do /tmp/git -C $p$n add; done"
    (warning,) = warnings(jx(*BUILD, "-c", code))
    assert warning.startswith("cannot tell whether git followed") and "too many files" in warning


def test_a_hint_gives_up_on_very_long_links(jx):
    deep_links(jx, "link", jx.write(jx.outside / "canary", ""))
    run = jx(*BUILD, "-c", "echo 'cat: ./link: No such file'; exit 1")
    assert run.code == 1 and "canary" not in run.result.get("hint", "")


def test_a_venv_whose_python_lies_behind_deep_links_shows_nothing(jx):
    python = jx.write(jx.outside / "bin/python3", "canary", 0o755)
    jx.write(jx.outside / "lib/python3.11/os.py", "")
    jx.write(".venv/pyvenv.cfg", "")
    (jx.workspace / ".venv/bin").mkdir()
    (jx.workspace / ".venv/bin/python").symlink_to("../../link")
    (jx.workspace / "link").symlink_to(python)
    assert jx(*BUILD, "-c", f"cat {python}").out == "canary"
    (jx.workspace / "link").unlink()
    deep_links(jx, "link", python)
    assert jx(*BUILD, "-c", f"cat {python}").code == 1
