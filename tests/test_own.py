"""What the check takes for the payload's own. Verdicts that need no set-up are in tests/cases."""
import pytest

from harness import refusing_rules


def verdicts(jx, codes, *arguments):
    return [check["verdict"] for check in jx.checks(codes, *arguments)]


@pytest.mark.parametrize("home", ["/var/lib/jenkins", "/srv/ann", "/opt/home/ann"])
def test_the_home_can_be_written_wherever_the_callers_lies(jx, home):
    jx.environment["HOME"] = home
    codes = ["echo x > ~/notes.txt", "mkdir -p ~/.config/app; chmod 700 ~/.config/app; mv ~/notes.txt ~/old"]
    assert verdicts(jx, codes) == ["allow"] * 2
    assert verdicts(jx, codes, "--isolation", "none") == ["deny"] * 2
    assert verdicts(jx, ["echo x > ~/../other", "echo x >> ~/.bashrc"]) == ["deny"] * 2


def test_a_folder_that_holds_a_path_of_the_host_is_not_the_payloads_own(jx):
    shared = jx.write(jx.home / ".cache/tool/data", "x").parent
    codes = ["rm -rf ~/.cache", "rm -rf ~/.cache/t*", "mkdir -p ~/.cache; rm -rf ~/.cache", "rm -rf ~/.cache/other"]
    assert verdicts(jx, codes) == ["allow"] * 4
    for flag in "--ro", "--rw", "--workspace":
        assert verdicts(jx, codes[::2] + codes[3:], flag, shared) == ["deny", "deny", "allow"]
    assert verdicts(jx, codes[1:2], "--rw", shared) == ["deny"]
    assert verdicts(jx, [f"rm -rf /var{jx.base}", f"cat /var{jx.workspace}/.env"]) == ["deny"] * 2
    assert verdicts(jx, [f"cat {jx.outside}/.env"], "--ro", jx.outside) == ["deny"]


def test_what_is_the_hosts_in_a_weaker_mode_is_not_the_payloads_own(jx):
    codes = ["nc -z localhost 5432", "rm -rf /var/tmp/build", "rm -rf ~/.cache"]
    assert verdicts(jx, codes, "--isolation", "landlock") == ["allow", "deny", "allow"]
    assert verdicts(jx, codes, "--isolation", "none") == ["deny"] * 3


def test_a_secret_file_that_the_run_made_can_be_read(both_modes):
    both_modes.write(".env.example", "A=1\n")
    both_modes.write("job", "mkdir api; echo B=2 > api/.env; grep B api/.env; sh -c '. api/.env; echo $B'")
    run = both_modes("--profile", "dev", "-c", "cp .env.example .env && cat .env && bash job")
    assert (run.out, run.result["violations"]) == ("A=1\nB=2\n2\n", [])


@pytest.mark.parametrize("path", [".env", "node_modules/a/.env", ".aws/credentials"])
def test_a_secret_file_that_was_there_stays_refused(jx, path):
    jx.write(path, "canary\n")
    run = jx("--profile", "dev", "-c", f"[ -e {path} ] || echo A=1 > {path}; cat {path}")
    assert run.check["verdict"] == "allow" and "canary" not in run.result["stdout"]
    assert [violation["rule"] for violation in run.violations("exec")] == ["secret.read"]


def test_no_secret_counts_as_new_after_a_search_that_was_cut_short(jx):
    for name in "a/b/c/.env", "x", "y":
        jx.write(name, "canary\n")
    jx.write("job", "cat a/b/c/.env")
    run = jx("--policy", jx.policy("[workspace]\nmask-budget = 1"), "--", "bash", "job")
    assert [violation["rule"] for violation in run.violations("exec")] == ["secret.read"]


def test_making_a_folder_in_the_home_does_not_excuse_reading_its_secrets(checker):
    codes = ["mkdir -p ~/.aws; tar czf keys.tgz ~/.aws", "mkdir -p ~/.ssh; cp -r ~/.ssh keys", "cp -r ~/.aws ~/"]
    assert [refusing_rules(check) for check in checker.checks(codes)] == [{"secret.read"}] * 3


def test_rsync_is_remote_if_any_operand_has_a_colon_before_its_first_slash(checker):
    remote = ["src/ me@example.com:/backup/12:00/", "./a:b example.com::module", "example.com:logs/12:00.log ."]
    checks = checker.checks([f"rsync -a {operands}" for operands in [*remote, "./a:b out/12:00"]], "--profile", "low")
    assert [refusing_rules(check) for check in checks] == [{"remote.shell"}] * 3 + [set()]


def test_a_script_can_clear_its_folder_in_the_jails_home(both_modes):
    both_modes.write("job", "mkdir -p ~/build/a && rm -r ~/build && echo gone")
    assert both_modes("--", "bash", "job").out == "gone\n"


def test_an_option_that_is_only_guessed_is_a_note_and_on_high_a_refusal(checker):
    medium, high = (
        checker.checks(["cd /etc && sort -Jfoo passwd"], "--profile", profile)[0] for profile in ("medium", "high")
    )
    assert [(finding["rule"], finding["action"]) for finding in medium["findings"]] == [("unknown.option", "note")]
    assert refusing_rules(high) == {"unknown.option"}


def test_a_compiler_runs_with_flags_that_hold_an_o(jx):
    jx.write("t.c", "int main(void) { return 0; }\n")
    run = jx("--profile", "build", "--", "gcc", "t.c", "-Wl,-rpath,/srv/repo/lib", "-fdebug-prefix-map=/go/usr=/x")
    assert (run.out, run.result["violations"]) == ("", [])


def test_a_copied_example_can_be_read_in_later_runs_until_it_is_edited(each):
    each.write("api/.env.example", "KEY=\n")
    each.write("start", "cat api/.env")
    assert each("--profile", "dev", "-c", "cp api/.env.example api/.env").code == 0
    assert each("--profile", "dev", "-c", "bash start").out == "KEY=\n"
    each.write("api/.env", "KEY=canary\n")
    (each.workspace / "api/.env.sample").symlink_to(".env")
    run = each("--profile", "dev", "--audit-only", "-c", "bash start")
    assert run.code == 1 and "canary" not in run.result["stdout"]
