"""The tests of containment and of masks, once more with --image and --root."""
import pytest

import conftest
import test_containment
import test_masks
from host_image import always_as_root
from test_containment import jailed

# Each asserts what a jail without an image or without root is like. The tests below say what holds instead.
REPLACED = {
    "test_the_root_is_minimal_and_read_only",
    "test_there_is_no_privilege",
    "test_the_user_inside",
    "test_roots_payload_is_nobody_that_the_host_knows",
    "test_scratch_cannot_hold_programs_on_high",
}
# These are about the host's system paths and toolchains, of which an image shows none, or about no run at all.
OF_THE_HOST = {
    "test_root_does_not_read_with_roots_rights",
    "test_a_real_toolchain_is_shown_whole_and_masked",
    "test_a_project_on_path_is_not_taken_for_a_toolchain",
    "test_a_link_in_a_venv_on_path_shows_nothing",
    "test_the_keyrings_beside_local_programs_stay_hidden_wherever_the_home_is",
    "test_a_link_that_a_payload_made_on_path_shows_nothing",
    "test_the_binary_is_static_and_hardened",
    "test_the_tests_that_the_security_page_names_exist",
    "test_the_sources_that_the_manual_names_exist",
}
for module in test_containment, test_masks:
    names = {name for name in vars(module) if name.startswith("test_")} - REPLACED - OF_THE_HOST
    globals().update({name: getattr(module, name) for name in sorted(names)})


@pytest.fixture(params=["root", "user"])
def each(request, programs):
    for caller in conftest.callers(request, programs):
        yield always_as_root(caller)


@pytest.fixture
def anywhere(each):
    return each


@pytest.fixture
def both_modes(each):
    return each


@pytest.fixture
def jx(jx):
    return always_as_root(jx)


@pytest.fixture(autouse=True)
def cases_that_root_is_refused(request):
    if {"high", "landlock"} & set(map(str, conftest.parameters(request.node).values())):
        pytest.skip("the profile high and the isolation landlock refuse --root")


def test_only_the_image_and_the_scratch_space_can_be_written(each):
    code = "for folder in / /usr /etc /dev /jailexec /proc/sys/kernel /sys/devices/system/cpu /tmp; do "
    code += "[ -w $folder ] && echo $folder; done; true"
    assert jailed(each, code).out.split() == ["/", "/usr", "/etc", "/tmp"]
    assert jailed(each, "ls -d /etc/shadow /sys/class /dev/kmsg /etc/ssh /var/log").result["stdout"] == ""


def test_root_has_three_capabilities_and_can_gain_none(each):
    dac_override, fowner, net_bind_service = 1 << 1, 1 << 3, 1 << 10
    status = dict(line.split(":") for line in jailed(each, "cat /proc/self/status").out.splitlines())
    held = {int(status[f"Cap{name}"], 16) for name in ("Prm", "Eff", "Bnd")}
    assert held == {dac_override | fowner | net_bind_service}
    assert int(status["CapInh"], 16) == int(status["CapAmb"], 16) == 0
    assert (status["NoNewPrivs"].strip(), status["Seccomp"].strip()) == ("1", "2")


def test_root_inside_is_not_root_outside(each):
    inside, outside, count = each("-c", "cat /proc/self/uid_map").out.split()
    assert (inside, count) == ("0", "1") and outside != "0"


def test_root_cannot_read_or_replace_what_is_masked(each):
    secrets = [each.write(".env", "tweet"), each.write(".ssh/key", "tweet")]
    code = "for path in .env .ssh/key; do chmod 777 $path ${path%/*}; cat $path && echo read; echo x > $path; "
    code += "rm -f $path; mv $path moved; ln $path linked; done; mv .ssh moved; cat moved linked"
    assert jailed(each, code, "--workspace-mode", "rw").result["stdout"] == ""
    assert [secret.read_text() for secret in secrets] == ["tweet"] * 2


def test_root_cannot_write_to_a_fifo_in_a_read_only_path(each):
    each.shell(f"mkfifo {each.outside}/pipe")
    code = f"exec 3<> /proc/self/root{each.outside}/pipe && echo opened"
    assert each.shell(code) == "opened\n"
    assert each("--raw", "--audit-only", "--watch-files", "never", "--ro", each.outside, "-c", code).raw_stdout == b""


def test_root_cannot_move_a_mount_away(each):
    code = "import os; os.mkdir('/own'); os.rename('/own', '/moved'); print('own'); os.rename('/etc', '/other')"
    run = each("--audit-only", "--ro", "/etc/passwd", "-c", code)
    assert run.result["stdout"] == "own\n" and "cross-device" in run.result["stderr"]
