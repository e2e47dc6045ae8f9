"""How far masks reach, and that no payload can change what a later run is shown."""

import os
import struct
import subprocess

import pytest

COMMIT = "git -c user.name=a -c user.email=a commit -qm a"
RW = ["--workspace-mode", "rw"]


def reads(caller, path, *flags, **more):
    run = caller("--audit-only", *flags, "-c", f"cat {path}; true", **more)
    return run.out


def warnings(run):
    return " ".join(run.result.get("warnings", []))


@pytest.mark.parametrize("mode", ["ro", "cow"])
def test_a_secret_deep_in_a_large_workspace_is_masked(both_modes, mode):
    both_modes.shell("mkdir -p {a,m,z}/{1..10}; touch {a,m,z}/{1..10}/{1..30}")
    secrets = ["svc/.env", "z/9/deep/er/.env.staging", "m/3/.docker/config.json", "a/1/.aws/credentials"]
    for name in secrets:
        both_modes.write(name, "KEY=tweet\n")
    run = both_modes("--audit-only", "--workspace-mode", mode, "-c", f"grep -rs KEY . {both_modes.workspace}; true")
    assert run.out == "" and "mask" not in warnings(run)
    assert both_modes.shell("grep -r KEY .").count("tweet") == len(secrets)


@pytest.mark.slow
def test_the_default_budget_covers_20000_entries_and_no_dependencies(jx):
    jx.shell("mkdir -p node_modules {1..20}; seq -f node_modules/%g 20000 | xargs touch")
    jx.shell("for d in {1..20}; do seq -f $d/%g 1000; done | xargs touch")
    jx.write("20/z/z/.env", "tweet")
    run = jx("--audit-only", "-c", "cat 20/z/z/.env; true")
    assert (run.out, warnings(run)) == ("", "")


def test_past_the_budget_the_result_warns_and_a_policy_raises_it(both_modes):
    both_modes.shell("touch {1..70}")
    both_modes.write("svc/deep/.env", "tweet")
    both_modes.write(".env", "tweet")
    small, large = (["--policy", both_modes.policy(f"[workspace]\nmask-budget = {budget}")] for budget in (50, 100))
    run = both_modes("--audit-only", *small, "-c", "cat .env svc/deep/.env")
    assert run.result["stdout"] == "tweet" and "mask-budget" in warnings(run)
    assert reads(both_modes, "svc/deep/.env", *large) == ""


@pytest.mark.parametrize("flags", [["--mask", "secrets"], []], ids=["asked for", "by name"])
def test_a_tracked_file_does_not_unmask_its_folder(both_modes, flags):
    folder = "secrets" if flags else ".aws"
    both_modes.write(f"{folder}/config", "public")
    both_modes.shell(f"git init -q; touch {folder}/.gitkeep; git add -A; {COMMIT}")
    both_modes.write(f"{folder}/credentials", "tweet")
    both_modes.write(f"{folder}/more/key", "tweet")
    code = f"cat {folder}/* {folder}/more/key; git add -A && git status -s"
    assert both_modes("--audit-only", *flags, "-c", code).out == "public"
    assert "tweet" in both_modes.shell(f"cat {folder}/credentials")


STEERING = {
    "a forged index": "git init -q ~; mkdir ~/svc; echo x > ~/svc/.env; git -C ~ add -f .; cp ~/.git/index .git",
    "a repository of its own": "git init -q ~; echo x > ~/.env; git -C ~ add -f .; cp -r ~/.git svc",
    "a flood of files": "touch {1..300}",
    "a closed folder": "chmod 0 svc",
    "a closed folder in a flood": "touch {1..300}; chmod 0 svc",
    "a folder that cannot be listed": "chmod 111 svc",
    "a top that cannot be listed": "chmod 311 .",
    "a dependency's name": "mv svc node_modules; ln -s node_modules svc",
    "a dependency's marks": "touch svc/pyvenv.cfg svc/CACHEDIR.TAG",
    "a removed link": "rm app/.env",
}


@pytest.mark.parametrize("trick", STEERING)
def test_a_payload_cannot_unmask_a_secret_for_a_later_run(each, trick):
    each.write("svc/.env", "tweet")
    each.write("app/real", "tweet")
    each.shell("git init -q; ln -s real app/.env")
    flags = ["--audit-only", *RW, "--policy", each.policy("[workspace]\nmask-budget = 100")]
    each(*flags, "-c", STEERING[trick])
    assert each(*flags, "-c", "chmod 755 . svc; cat svc/.env app/real; true").out == ""
    assert each.shell("chmod 755 . svc; cat svc/.env app/real") == "tweettweet"


def test_a_secret_is_not_forgotten_while_its_folder_is_closed(each):
    each.write("svc/.env", "tweet")
    each.write(".env", "other")
    flags = ["--audit-only", *RW, "--policy", each.policy("[workspace]\nmask-budget = 100")]
    each(*flags, "-c", "chmod 0 svc")
    each(*flags, "-c", "touch {1..300}")
    assert each(*flags, "-c", "chmod 755 svc; cat svc/.env; true").out == ""
    assert each.shell("chmod 755 svc; cat svc/.env") == "tweet"


def test_a_forged_index_cannot_stall_a_later_run(jx):
    entries = [struct.pack(">24xL12x20sH", 0o100644, b"\1" * 20, len(path)) + path for path in (b".env", b"")]
    entries = b"".join(entry + bytes(8 - len(entry) % 8) for entry in entries) * 10000
    jx.write(".git/index", b"DIRC" + struct.pack(">LL", 2, 20000) + entries + bytes(20))
    jx.write(".env", "tweet" * 200000)
    assert reads(jx, ".env") == ""


def test_a_tracked_file_is_masked_once_it_holds_what_git_does_not(both_modes):
    both_modes.write(".env", "A=1\r\n")
    both_modes.shell(f"git init -q; git config core.autocrlf true; git add -A; {COMMIT}")
    assert reads(both_modes, ".env") == "A=1\r\n"
    both_modes("--audit-only", *RW, "-c", "echo B=2 > .env")
    assert reads(both_modes, ".env") == "B=2\n"
    both_modes.write(".env", "KEY=tweet")
    run = both_modes("--audit-only", "-c", "cat .env; true")
    assert run.out == "" and ".env is masked, as it differs from what git has" in warnings(run)


def test_a_refused_write_to_a_secret_names_the_flag_that_allows_it(both_modes):
    secret = both_modes.write(".env", "tweet")
    (violation,) = both_modes("--audit-only", *RW, "-c", "echo x > .env").violations("file")
    assert f"--rw {secret} allows" in violation["message"]
    both_modes("--audit-only", *RW, "--rw", secret, "-c", "echo x > .env")
    assert secret.read_text() == "x\n"


def test_a_split_index_is_read(jx):
    jx.write(".npmrc", "one")
    jx.shell("git init -q; touch {1..30}; git add -A; git update-index --split-index; echo two > .npmrc; git add -A")
    assert reads(jx, ".npmrc") == "two\n"


def on_path(*folders):
    return {"PATH": ":".join([*map(str, folders), "/usr/bin", "/bin"])}


@pytest.mark.parametrize("mark", ["release", "go.env", "pyvenv.cfg", "conda-meta/x", "versions/x"])
def test_a_project_on_path_is_not_taken_for_a_toolchain(both_modes, mark):
    other = both_modes.outside
    both_modes.write(other / "bin/tool", "#!/bin/sh\necho tool", 0o755)
    for name in mark, ".env", "notes", "bin/.env", "lib/app/.env", "share/a/id_rsa":
        both_modes.write(other / name, "tweet")
    code = f"tool; cd {other}; cat .env notes bin/.env lib/app/.env share/a/id_rsa; true"
    assert both_modes("--audit-only", "-c", code, env=on_path(other / "bin")).out == "tool\n"
    assert both_modes.bare("bash", "-c", code).stdout.count(b"tweet") == 5


def test_a_link_in_a_venv_on_path_shows_nothing(both_modes):
    secret = both_modes.write(both_modes.home / "key", "tweet")
    for name in "bin/python", "notes":
        both_modes.write(both_modes.outside / name, "shown")
    both_modes.shell(f"ln -s {secret} {both_modes.outside}/pyvenv.cfg")
    env = on_path(both_modes.outside / "bin")
    assert reads(both_modes, f"{both_modes.outside}/bin/python {secret}", env=env) == "shown"


def test_a_real_toolchain_is_shown_whole_and_masked(both_modes):
    root = both_modes.outside
    for name in "release", "bin/java", "lib/libjava.so", "conf/settings":
        both_modes.write(root / name, "shown")
    for name in ".env", "conf/deep/.npmrc", "pip.conf":
        both_modes.write(root / name, "tweet")
    assert (
        reads(both_modes, f"{root}/{{conf/settings,.env,conf/deep/.npmrc,pip.conf}}", env=on_path(root / "bin"))
        == "shown"
    )


def test_the_keyrings_beside_local_programs_stay_hidden_wherever_the_home_is(both_modes):
    local = both_modes.outside / ".local"
    both_modes.write(local / "bin/tool", "#!/bin/sh\necho tool", 0o755)
    secrets = [both_modes.write(local / name, "tweet") for name in ("share/keyrings/login", "share/app/token")]
    code = f"tool; cat {secrets[0]} {secrets[1]}; true"
    assert both_modes("--audit-only", "-c", code, env=on_path(local / "bin")).out == "tool\n"


@pytest.mark.parametrize("link", ["ln -s {}/bin .venv/bin", "rm -r .venv; ln -s {} .venv"])
def test_a_link_that_a_payload_made_on_path_shows_nothing(both_modes, link):
    secret = both_modes.write(both_modes.outside / "bin/deploy", "tweet")
    env = on_path(both_modes.workspace / ".venv/bin")
    both_modes.shell("mkdir -p .venv/bin")
    both_modes(*RW, "-c", f"rmdir .venv/bin; {link.format(both_modes.outside)}", env=env)
    run = both_modes("--audit-only", "-c", f"cat {secret} .venv/bin/deploy; true", env=env)
    assert run.out == "" and f"put {secret.parent} on PATH" in warnings(run)
    assert reads(both_modes, secret, env=on_path(secret.parent)) == "tweet"


@pytest.mark.parametrize("path", ["policy.ini", "secrets/new", "fixed/file"])
def test_apply_skips_masked_and_protected_paths(both_modes, path):
    for name in "policy.ini", "fixed/file":
        both_modes.write(name, "# old\n")
    both_modes.shell(f"git init -q; git add -A; {COMMIT}; mkdir secrets; touch secrets/key")
    code = f"mkdir -p /dev/..$PWD/secrets; cd /proc/self/cwd; echo x > /proc/self/cwd/{path}; touch fine"
    flags = ["--policy", "policy.ini", "--mask", "secrets", "--ro", "fixed", "--include-hooks"]
    both_modes("--audit-only", "--sandbox", "box", "--apply", *flags, "-c", code)
    both_modes("sandbox", "apply", "box", "--include-hooks")
    assert both_modes.shell("git status -s; ls secrets").split() == ["??", "fine", "??", "secrets/", "key"]
    both_modes("--audit-only", "--apply", "-c", code)
    assert (both_modes.workspace / path).read_text() == "x\n"


@pytest.mark.parametrize("isolation", ["namespaces", "landlock"])
def test_root_has_only_the_owners_rights_in_a_users_workspace(jx, isolation):
    if os.geteuid() != 0:
        pytest.skip("the tests are not run by root")
    jx.write("own", "old")
    subprocess.run(["chown", "-R", "4321:4321", jx.workspace], check=True)
    for name, mode in ("private", 0o600), ("public", 0o644), ("closed/file", 0o644), ("node_modules/key", 0o600):
        jx.write(name, "public" if name == "public" else "tweet", mode)
    (jx.workspace / "closed").chmod(0o744)
    (jx.workspace / "roots").mkdir()
    code = f"cat {{.,{jx.workspace}}}/{{private,closed/file,node_modules/key}}"
    code += "; echo x | tee own public private > roots/new; true"
    run = jx("--isolation", isolation, "--apply", "-c", code)
    assert run.out == ""
    assert jx.shell("cat own public private; ls roots") == "x\npublictweet"
    assert "tweet" in jx.shell(code)
