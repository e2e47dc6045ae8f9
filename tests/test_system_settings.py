"""What the jail shows of the system: software's settings, the packages, and the CPU."""
import os
import shutil
from pathlib import Path

import pytest

from harness import ORDINARY_ID

CGROUPS = Path("/sys/fs/cgroup")
PRIVILEGED_GROUP = 42
PUBLIC = ["tool.conf", "tool/a.conf", "mixed/public.conf", "mixed/deep/er/public.conf", "maven/m2.conf"]
BY_NAME = ["pip.conf", "npmrc", "maven/settings.xml", "apt/auth.conf.d/a", "mixed/.env", "mixed/deep/tls.key"]
BY_MODE = ["for-root", "for-group", "for-caller", "mixed/deep/er/for-group", "closed/inside", "unlisted/inside"]


@pytest.fixture(params=["namespaces", "landlock"])
def with_own_etc(request, each):
    """The caller is in a privileged group, on a host whose /etc is the test's. Each file holds its own name."""
    if os.geteuid() != 0:
        pytest.skip("only root can make files of several owners")
    etc = each.base / "etc"
    for name in PUBLIC + BY_NAME + BY_MODE:
        (etc / name).parent.mkdir(parents=True, exist_ok=True)
        (etc / name).write_text(name + "\n")
    (etc / "to-public").symlink_to("tool/a.conf")
    (etc / "to-private").symlink_to("for-group")
    (etc / "resolv.conf").symlink_to("/run/absent")
    os.mkfifo(etc / "tool/pipe")
    modes = {"for-root": 0o600, "for-group": 0o640, BY_MODE[3]: 0o640, "closed": 0o750, "unlisted": 0o751}
    for name, mode in (modes | {"for-caller": 0o600}).items():
        os.chown(etc / name, ORDINARY_ID if name == "for-caller" else 0, PRIVILEGED_GROUP)
        (etc / name).chmod(mode)
    identity = [f"--reuid={each.user or 0}", f"--regid={each.user or 0}", f"--groups={PRIVILEGED_GROUP}"]
    each.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', etc, "setpriv", *identity]
    return lambda *arguments: each("--audit-only", "--isolation", request.param, *arguments), each


def test_dev_sees_what_any_user_may_read_of_etc(with_own_etc):
    jailed, caller = with_own_etc
    code = f"cd /etc; cat {' '.join(PUBLIC + BY_NAME + BY_MODE)} to-public to-private | grep -v '<'; true"
    assert {"for-group", "closed/inside", "npmrc"} <= set(caller.shell(code).split())
    assert jailed("--profile", "dev", "-c", code).out.split() == [*PUBLIC, "tool/a.conf"]
    assert jailed("--profile", "build", "-c", code).out.split() == ["maven/m2.conf"]
    code = "id -un; cat /etc/resolv.conf; echo x >/etc/tool.conf || echo x >/etc/tool/new || echo refused"
    assert {"jail", "nameserver", "refused"} <= set(jailed("--profile", "dev", "-c", code).out.split())


QUESTIONS = {
    "lscpu": "lscpu | grep -i 'model name\\|^CPU(s)\\|L2'",
    "dpkg": "dpkg -s bash | grep ^Version",
    "python3": "python3 -c 'import mimetypes; print(mimetypes.guess_type(\"a.docx\"))'",
}


@pytest.mark.parametrize("profile", ["medium", "dev"])
def test_common_software_answers_as_outside(both_modes, profile):
    code = "set -e; " + "; ".join(question for program, question in QUESTIONS.items() if shutil.which(program))
    assert both_modes("--audit-only", "--profile", profile, "-c", code).out == both_modes.shell(code)


def test_high_sees_none_of_it(each):
    code = "ls -d /sys /var/lib /etc/mime.types /etc/debian_version /etc/dpkg /etc/maven/logging /etc/chromium.d"
    assert "/sys\n" in each("--audit-only", "-c", code).result["stdout"]
    assert each("--audit-only", "--profile", "high", "-c", code).result["stdout"] == ""


def test_the_users_entry_names_the_real_home(both_modes):
    entry, home = both_modes("-c", 'getent passwd "$(id -u)" | cut -d: -f6; echo "$HOME"').out.split()
    assert entry == home


def test_the_hosts_own_name_resolves_without_a_violation(both_modes):
    run = both_modes("--profile", "build", "-c", 'getent hosts "$(uname -n)"')
    assert (run.out.split()[0], run.result["violations"]) == ("127.0.0.1", [])


def test_without_namespaces_what_exists_in_sys_can_be_opened(denied):
    limits = [path for pattern in ("cpu/cpu.cfs_period_us", "cgroup.controllers") for path in CGROUPS.glob(pattern)]
    code = f"cat /dev/null {' '.join(map(str, limits))}"
    run = denied("--audit-only", "-c", f"set -e; {code}; cat /sys/class/net/lo/address; ls /sys/class/net")
    assert run.out == denied.shell(code)
