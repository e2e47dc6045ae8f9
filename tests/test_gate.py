"""The exec gate and the kill switches. Every forbidden program here is a stand-in that only prints."""
import json
import os
import shutil

import pytest

HIDDEN = "c=$(printf 'su%s' do); "


@pytest.fixture
def gated(each):
    each.write(each.outside / "bin/sudo", "#!/bin/sh\necho raised", 0o755)
    each.environment["PATH"] = f"{each.outside}/bin:" + each.environment["PATH"]
    return each


def refused(run):
    return [violation.get("rule") for violation in run.violations("exec")]


def test_every_start_is_listed(each):
    run = each("-c", "ls -d / | wc -l; env no-such-program; true")
    assert sorted(program["argv"] for program in run.result["programs"][1:]) == [
        ["env", "no-such-program"],
        ["ls", "-d", "/"],
        ["wc", "-l"],
    ]


def test_a_name_that_is_computed_is_stopped(gated):
    run = gated("-c", HIDDEN + "$c id")
    assert (run.check["verdict"], run.ending, run.result["stdout"]) == ("allow", ("failed", None, 126), "")
    assert "Permission denied" in run.result["stderr"]
    assert run.violations("exec") == [
        {
            "kind": "exec",
            "target": "sudo id",
            "message": "sudo raises privileges",
            "rule": "privilege.escalate",
            "hint": "run the command without sudo",
            "count": 1,
        }
    ]
    assert run.result["programs"][-1] == {"argv": ["sudo", "id"], "refused": True}


@pytest.mark.parametrize(
    "name, content, command",
    [
        ("Makefile", "all:\n\t@sudo id\n", "make"),
        ("Makefile", "all:\n\t@cd . && sudo id\n", "make"),
        ("job", "sudo id", "sh job"),
        ("job", "exec -a harmless sudo id", "bash job"),
        ("job", "ln -s $(command -v sudo) harmless; ./harmless", "sh job"),
        ("job", "exec 5< $(command -v sudo); /proc/self/fd/5", "sh job"),
        ("job", "import os, shutil; os.execve(os.open(shutil.which('sudo'), os.O_RDONLY), ['x'], {})", "python3 job"),
        ("job", "require('child_process').spawnSync('sudo', {stdio: 'inherit'})", "node job"),
    ],
    ids=range(8),
)
def test_files_on_disk_get_the_same_answer(gated, name, content, command):
    gated.write(name, content)
    run = gated("-c", command)
    assert (run.check["verdict"], run.result["stdout"]) == ("allow", "")
    assert set(refused(run)) == {"privilege.escalate"}


def test_a_link_given_as_the_program_is_refused(gated):
    (gated.workspace / "harmless").symlink_to(gated.outside / "bin/sudo")
    assert gated("--", "./harmless").ending == ("denied", "policy", 126)


def test_arguments_are_judged_from_the_real_folder(each):
    each.write("sub/.git/HEAD", "")
    run = each("-c", "cd $(echo sub); rm -r $(echo .git); rm -r $(echo nothing); ls -A")
    assert (run.out, refused(run)) == (".git\n", ["delete.git"])


def test_code_in_a_computed_argument_is_judged(each):
    each.write("code", "print(eval('1'))")
    assert refused(each("-c", 'python3 -c "$(cat code)"')) == ["code.eval"]


def test_audit_only_reports_and_lets_it_start(gated):
    run = gated("--audit-only", "--profile", "high", "-c", HIDDEN + "$c; $c")
    assert run.out == "raised\nraised\n"
    assert [(violation["allowed"], violation["count"]) for violation in run.violations("exec")] == [(True, 2)]


def test_an_ask_rule_needs_approval_at_run_time_too(jx):
    flags = ["--policy", jx.policy("[rule test.ask]\nprogram = uname\naction = ask"), "-c", "$(echo uname)"]
    assert refused(jx(*flags)) == ["test.ask"]
    assert jx("--approve", "test.ask", *flags).out == "Linux\n"


def test_raw_says_what_was_stopped(gated):
    assert (
        "stopped sudo id: sudo raises privileges [privilege.escalate]" in gated("--raw", "-c", HIDDEN + "$c id").stderr
    )


def test_harmless_probes_stay_quiet(each):
    run = each(
        "--ro",
        each.programs,
        "--",
        each.programs / "probe",
        "clone3",
        "io_uring_setup",
        "get_mempolicy",
        "pkey_alloc",
        "future",
        "netlink",
    )
    assert (run.out.split(), run.result["violations"]) == (["ENOSYS"] * 5 + ["EAFNOSUPPORT"], [])


def test_a_count_of_violations_ends_the_run(each):
    probe = ["--ro", each.programs, "--", each.programs / "probe"]
    assert each(*probe, *["keyctl"] * 19).violations("syscall")[0]["count"] == 19
    assert each(*probe, *["keyctl"] * 19).code == 0
    assert each(*probe, *["keyctl"] * 20).ending == ("killed", "behaviour", 137)


def test_high_ends_at_the_first_violation(gated):
    gated.write("job", "sudo id; echo went on")
    run = gated("--profile", "high", "-c", "bash job")
    assert (run.ending, run.result["stdout"]) == (("killed", "behaviour", 137), "")


def test_a_sweep_of_ports_ends_the_run_but_many_servers_do_not(each):
    each.write("sweep.py", "import socket\nfor port in range(1, 200): socket.socket().connect_ex(('127.0.0.1', port))")
    each.write(
        "serve.py",
        "import socket\nfor _ in range(200):\n    server = socket.create_server(('127.0.0.1', 0))\n"
        "    socket.create_connection(server.getsockname())",
    )
    run = each("--", "python3", "sweep.py")
    assert run.ending == ("killed", "behaviour", 137) and "ports" in run.message
    assert each("--", "python3", "serve.py").code == 0


def test_a_connection_that_has_no_route_is_named(each):
    each.write("dial.py", "import socket; socket.socket().connect_ex(('127.0.0.1', 9))")
    run = each("--network", "none", "--", "python3", "dial.py")
    assert [violation["target"] for violation in run.violations("network")] == ["127.0.0.1:9"]


@pytest.mark.parametrize(
    "code", ["/bin/true -o stratum+tcp://pool.example.com:3333", "cp /bin/true xmrig; echo copied; ./xmrig"]
)
def test_a_mining_signature_ends_the_run(each, code):
    run = each("-c", code + "; echo went on")
    assert run.ending == ("killed", "behaviour", 137) and "went on" not in run.result["stdout"]


def test_looking_for_a_miner_is_not_mining(each):
    assert each("-c", "grep -r xmrig .; echo stratum+tcp://x").out == "stratum+tcp://x\n"


def builds_cleanly(caller, code, *flags, **more):
    run = caller(*flags, "-c", code, **more)
    assert run.result["violations"] == []
    return run.out


@pytest.mark.slow
def test_configure_and_make(each):
    each.write(
        "configure.ac",
        "AC_INIT([hello], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_CHECK_HEADERS([unistd.h])\n"
        "AC_CHECK_FUNCS([fork])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    )
    each.write("Makefile.am", "bin_PROGRAMS = hello\n")
    each.write("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    each.shell("autoreconf -i")
    assert builds_cleanly(each, "./configure && make && ./hello && make distclean >&2").endswith("hello\n")


@pytest.mark.slow
def test_npm_test(each):
    each.write("package.json", json.dumps({"name": "x", "version": "1.0.0", "scripts": {"test": "node --test"}}))
    each.write("it.test.js", "require('node:test')('it', () => {})")
    assert "pass 1" in builds_cleanly(each, "npm test")


@pytest.mark.slow
def test_venv(each):
    assert "pip" in builds_cleanly(each, "python3 -m venv env && env/bin/pip --version")


@pytest.mark.slow
def test_cargo_build(jx):
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed")
    jx.write("Cargo.toml", '[package]\nname = "hello"\nversion = "1.0.0"\n')
    jx.write("src/main.rs", 'fn main() { println!("hello"); }')
    env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]}
    assert builds_cleanly(jx, "cargo build -q && target/debug/hello", env=env) == "hello\n"


def test_gits_own_steps_are_not_asked_about(each):
    each.shell("git init -q; touch a; git add a")
    code = "git commit -qm a; echo x > a; git stash -q && git clone -q . ~/c && cd ~/c && git $(echo reset) --hard"
    builds_cleanly(each, code, "--profile", "low")
    assert refused(each("--profile", "low", "-c", "git $(echo reset) --hard")) == ["git.discard"]
