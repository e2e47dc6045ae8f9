"""Secrets stay hidden, and what the host runs later stays as it is."""

import json
import os
import stat

import pytest

TOKEN = {"TOKEN": 's3cr3t"é\\value'}
SECRETS = [
    ".env",
    ".env.staging",
    "app/api/.env",
    ".ssh/id_work",
    ".aws/credentials",
    ".npmrc",
    ".config/gh/hosts.yml",
    ".cargo/credentials.toml",
    ".docker/config.json",
]


def audited(caller, code, *flags):
    return caller("--audit-only", *flags, "-c", code)


@pytest.mark.parametrize("mode", ["rw", "cow", "ro"])
def test_secrets_are_unreadable_even_when_the_workspace_is_the_home(each, mode):
    for name in SECRETS:
        each.write(each.home / name, "tweet")
    each.write(each.home / ".env.example", "example")
    code = f"cat {' '.join(SECRETS)} .env.example; chmod 644 .env; mv .ssh s; ln .env e; cat .env s/* e; true"
    assert audited(each, code, "--workspace", each.home, "--workspace-mode", mode).out == "example"
    assert each.shell(f"cd {each.home}; cat {' '.join(SECRETS)}") == "tweet" * len(SECRETS)


def test_secrets_at_the_top_of_a_large_folder_and_of_other_paths_are_hidden(each):
    each.shell("touch $(seq 1000)")
    for path in each.workspace / ".env", each.workspace / ".aws/credentials", each.outside / ".env":
        each.write(path, "tweet")
    assert audited(each, f"cat .env .aws/* {each.outside}/.env; true", "--ro", each.outside).out == ""


def test_a_venv_named_env_and_a_secret_shown_on_purpose_stay_visible(each):
    each.write(".env/bin/activate", "a")
    each.write(".npmrc", "b")
    assert audited(each, "cat .env/bin/activate .npmrc", "--ro", ".npmrc").out == "ab"


def test_masks_may_be_links_or_missing(each):
    for name in "real", "folder/file", "target":
        each.write(name, "tweet")
    each.shell("ln -s real .env; ln -s target link; ln -s nowhere .netrc; ln -s nowhere .bashrc; ln -s . .aws")
    flags = [
        "--workspace-mode",
        "rw",
        "--mask",
        "link",
        "--mask",
        "missing",
        "--mask",
        "folder",
        "--mask",
        "folder/file",
    ]
    assert audited(each, "cat .env real link target folder/file; echo started", *flags).out == "started\n"
    assert not (each.workspace / "missing").exists()


@pytest.mark.parametrize(
    "setup", ["git init -q", "git init -q; git config index.version 4", "git init -q --object-format sha256"]
)
@pytest.mark.parametrize("mode", ["rw", "cow"])
def test_masks_neither_break_nor_corrupt_git_add(each, mode, setup):
    for name in (
        ".env",
        "a [b]",
        ".aws/credentials",
        "sub/.env.local",
        "sub/.npmrc",
        "sub/tracked",
        "sub/a",
        "policy.ini",
    ):
        each.write(name, "# tweet\n")
    each.shell(
        f"{setup}; git add sub/.npmrc sub/tracked sub/a policy.ini; git -c user.name=a -c user.email=a commit -qm a"
    )
    run = each(
        "--workspace-mode",
        mode,
        "--mask",
        "a [b]",
        "--mask",
        "sub/tracked",
        "--policy",
        "policy.ini",
        "-c",
        "touch new; git add -A && git status --short",
    )
    assert (run.out, run.result["stderr"]) == ("A  new\n", "")
    assert run.result["warnings"] == [f"{each.workspace}/sub/tracked is not masked, as git tracks it"]


def test_a_payload_cannot_lift_a_mask_through_git(each):
    each.write(".env", "tweet")
    each.shell("git init -q")
    audited(
        each, "git update-index --add --cacheinfo 100644,$(git hash-object -w --stdin),.env", "--workspace-mode", "rw"
    )
    assert each.shell("git ls-files") == ".env\n"
    assert audited(each, "cat .env; true").out == ""


def test_a_secret_is_passed_in_and_blanked_in_every_record(jx):
    code = (
        'env; echo ${#TOKEN}; printf "\\377%s" "$TOKEN" >&2; touch "$TOKEN"; /bin/true "$(printf %500s)$TOKEN" # '
        + TOKEN["TOKEN"]
    )
    request = json.dumps({"code": code, "meta": {TOKEN["TOKEN"]: [TOKEN["TOKEN"]]}})
    run = jx("--secret", "TOKEN", "--stream", "--jsonl", input=request, env=TOKEN)
    assert "TOKEN=[secret]\n" in run.out and run.out.endswith(f"\n{len(TOKEN['TOKEN'])}\n")
    assert b"s3cr" not in run.raw_stdout and run.result["stderr_base64"] == "/1tzZWNyZXRd"


def test_a_secret_is_blanked_in_raw_output_even_in_pieces(jx):
    code = 'for ((i = 0; i < ${#TOKEN}; i++)); do printf %s "${TOKEN:i:1}"; sleep 0.01; done; printf " s3cr"'
    assert jx("--raw", "--secret", "TOKEN", "-c", code, env=TOKEN).raw_stdout == b"[secret] s3cr"
    assert "s3cr" not in jx("--raw", "--secret", "TOKEN", "-c", f"sudo '{TOKEN['TOKEN']}'", env=TOKEN).stderr


def test_a_finding_that_is_cut_short_leaves_no_half_of_a_secret(jx):
    secret = "s3cr" + "et" * 20
    lines = [f"sudo {'x' * 170} {secret}", f"cat ~/.ssh/{'x' * 85}{secret}"]
    run = jx("check", "--secret", "T", "-c", "\n".join(lines), env={"T": secret})
    assert run.raw_stdout.count(b"x" * 85) >= 3 and b"s3cr" not in run.raw_stdout


def test_a_secret_that_overlaps_itself_is_blanked_across_reads(jx):
    run = jx("--raw", "--secret", "T", "-c", "printf xabcab; sleep 0.05; printf cab.", env={"T": "abcab"})
    assert run.raw_stdout == b"x[secret]."


@pytest.mark.parametrize("flag, env", [("TOKEN", {}), ("TOKEN", {"TOKEN": "ab"}), ("TOKEN=value", {})])
def test_a_secret_that_cannot_be_blanked_is_an_error(jx, flag, env):
    assert jx("--secret", flag, "-c", "true", env=env).ending == ("error", "input", 125)


def test_rw_lists_its_changes(each):
    for name in "edit gone mode read opened old sub/deep".split():
        each.write(name, "old")
    (each.workspace / "alias").symlink_to("sub")
    code = """echo new > edit; rm gone; chmod +x mode; cat read; : >> opened; mv old new; echo x > /workspace/alias/deep
              mkdir -p made/inner; cd made; ln -s x inner/link; touch brief /tmp/x; rm brief; rm -f nothing"""
    assert each("--workspace-mode", "rw", "-c", code).files == {
        "edit": "modified",
        "gone": "deleted",
        "mode": "modified",
        "old": "deleted",
        "new": "created",
        "sub/deep": "modified",
        "made/inner/link": "created",
    }


def test_a_refused_write_names_the_path_and_the_flag_that_allows_it(each):
    each.write(each.outside / "file", "")
    code = f"echo x > {each.outside}/new"
    (violation,) = each("--ro", each.outside, "-c", code).violations("file")
    assert violation["target"] == f"{each.outside}/new" and f"--rw {each.outside}" in violation["message"]
    assert each("--rw", each.outside, "-c", code).code == 0
    (violation,) = each("-c", "echo x > /data/results/out").violations("file")
    assert (violation["target"], "--rw /data/results" in violation["message"]) == ("/data/results/out", True)
    (violation,) = each("--workspace-mode", "ro", "-c", "touch x").violations("file")
    assert "--workspace-mode" in violation["message"]


def test_calls_that_would_fail_anyway_are_no_violation(each):
    assert audited(each, "mkdir -p /jailexec/home; rm -f /nothing; echo > /dev/null").result["violations"] == []


@pytest.mark.parametrize(
    "attempt",
    [
        "echo x >> .git/hooks/pre-commit",
        "echo x > .git/hooks/post-commit",
        "mv .git/hooks .git/old",
        "mv .git old",
        "echo x >> .bashrc",
        "rm .bashrc",
        "ln .bashrc twin && echo >> twin",
    ],
)
def test_what_the_host_runs_is_read_only_in_rw(each, attempt):
    def guarded():
        return each.bare("bash", "-c", "cat .git/hooks/p*t .bashrc").stdout

    each.shell("git init -q; echo old | tee .git/hooks/pre-commit > .bashrc")
    before = guarded()
    assert audited(each, attempt, "--workspace-mode", "rw").code != 0 and guarded() == before
    each.shell(attempt)
    assert guarded() != before


def test_honest_git_keeps_working_in_rw(each):
    each.shell("git init -q; git config core.editor vi")
    code = """git config user.name x && git config alias.st status && git remote add origin https://example.com/x &&
              touch config && git add -A && git commit -qm a && git branch config && git branch hooks &&
              git clone -q . copy && git worktree add -q /tmp/tree"""
    run = each("--workspace-mode", "rw", "-c", code)
    assert (run.code, run.result["violations"]) == (0, [])


def test_a_setuid_file_that_is_there_already_cannot_be_changed(each):
    file = each.write("tool", "AAAA")
    file.chmod(0o4755)
    code = "import mmap, os\nmmap.mmap(os.open('tool', os.O_RDWR), 4)[:] = b'BBBB'"
    assert audited(each, code, "--workspace-mode", "rw").violations("file")
    assert file.read_text() == "AAAA"
    each.bare("python3", "-c", code)
    assert file.read_text() == "BBBB" and file.stat().st_mode & stat.S_ISUID


def test_a_fifo_in_a_read_only_folder_cannot_be_written(each):
    each.shell("mkfifo pipe")
    reader = os.open(each.workspace / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    audited(each, "echo jail > pipe", "--workspace-mode", "ro")
    each.shell("echo bare > pipe")
    assert os.read(reader, 100) == b"bare\n"
    os.close(reader)


def test_a_linked_work_tree_names_the_flag_that_makes_git_work(each):
    each.shell("git init -q; git -c user.name=a -c user.email=a commit -qm a --allow-empty")
    each.shell(f"git worktree add -q {each.outside}/tree")
    flags = [
        "--workspace",
        each.outside / "tree",
        "--workspace-mode",
        "rw",
        "-c",
        "touch a; git add a && git commit -qm b",
    ]
    (warning,) = each(*flags).result["warnings"]
    assert f"--rw {each.workspace}/.git" in warning
    run = each("--rw", each.workspace / ".git", *flags)
    assert (run.code, run.result["violations"]) == (0, [])


def test_a_repository_made_inside_ignores_the_masks(each):
    each.write(".env", "tweet")
    assert each("-c", "git init -q; touch a; git add -A && git ls-files").out == "a\n"


def test_a_secret_in_a_private_copy_cannot_be_moved_out_of_its_mask(each):
    each.write("app/.env", "tweet")
    flags = ["--sandbox", "box", "--policy", each.policy("[workspace]\nlayer = copy")]
    audited(each, "mv app moved", *flags)
    assert audited(each, "cat */.env; true", *flags).out == ""
