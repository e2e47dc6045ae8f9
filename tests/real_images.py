"""Real package managers and servers in images. "make test-images" downloads what they need, and runs this."""
import json
import shutil

import pytest

from harness import REPOSITORY
from sessions import Session

BUILT = REPOSITORY / "build/images"
AS_ROOT = "--root", "--profile", "dev", "--network", "loopback"
# The packages' own start of the server would make the test of starting it empty.
INSTALL = """
echo 'deb [trusted=yes] file:{} ./' > /etc/apt/sources.list
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq && apt-get install -y -qq --no-install-recommends {}
"""


@pytest.fixture(scope="session")
def built(programs):
    """A copy that every user can read."""
    return shutil.copytree(BUILT, programs / "images", symlinks=True)


def imported(caller, name, source):
    run = caller("image", "import", name, source)
    assert run.code == 0, run.raw_stdout
    return "--image", name


def install(session, built, packages):
    run = session.bash(INSTALL.format(built / "packages", packages))
    assert run.ending == ("ok", None, 0), run.result["stderr"]
    return run


def test_nginx_is_installed_started_committed_and_run_again(each, built):
    image = imported(each, "debian", built / "debian")
    session = Session(each, *image, *AS_ROOT, "--sandbox", "env", "--ro", built)
    assert install(session, built, "nginx postgresql-client curl").result["violations"] == []
    assert session.bash("psql --version").out.startswith("psql (PostgreSQL)")
    session.bash("echo hello > /var/www/html/index.html && service nginx start").out
    assert session.bash("curl -s 127.0.0.1").out == "hello\n"
    each.stop_sessions()
    assert each("image", "commit", "env", "web").code == 0
    assert each("--image", "web", *AS_ROOT, "-c", "nginx && curl -s 127.0.0.1").out == "hello\n"
    assert each("--image", "web", "--", "psql", "--version").out.startswith("psql (PostgreSQL)")
    assert each(*image, "--", "psql", "--version").code == 127


def test_sudo_and_accounts_work(each, built):
    session = Session(each, *imported(each, "debian", built / "debian"), *AS_ROOT, "--ro", built)
    install(session, built, "sudo openssh-client")
    session.bash("ssh-keygen -q -t ed25519 -N '' -f /tmp/key").out
    code = "useradd -m guest && getent passwd guest | cut -d: -f6 && sudo id -u && su guest -c 'echo $HOME'"
    assert session.bash(code).out == "/home/guest\n0\n/home/guest\n"


def test_postgresql_runs_as_the_manual_says(each, built):
    session = Session(each, *imported(each, "debian", built / "debian"), *AS_ROOT, "--sandbox", "env", "--ro", built)
    session.bash("mkdir -p /etc/postgresql-common").out
    session.bash("echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf").out
    install(session, built, "postgresql")
    each.stop_sessions()
    assert each("image", "commit", "env", "database").code == 0
    code = """PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
    initdb /tmp/data >/dev/null && pg_ctl -D /tmp/data -o '-k /tmp' -l /tmp/log start >/dev/null
    psql -h /tmp -Atc 'select 6 * 7' postgres"""
    assert each("--image", "database", "--profile", "dev", "--network", "loopback", "-c", code).out == "42\n"


def test_busybox_needs_no_bash(each, built):
    image = imported(each, "busybox", built / "busybox")
    assert "cannot start bash in the image busybox" in each(*image, "-c", "true").message
    session = Session(each, *image, *AS_ROOT, "--sandbox", "env")
    session("--", "sh", "-c", "mkdir /srv && echo hello > /srv/index.html && httpd -h /srv").out
    assert session("--", "wget", "-qO-", "127.0.0.1").out == "hello\n"
    assert "cannot start bash in the image busybox" in session.bash("true").message
    each.stop_sessions()
    assert each("image", "commit", "env", "web").code == 0
    requests = [{"argv": ["sh", "-c", "httpd -h /srv && wget -qO- 127.0.0.1"]}]
    assert each.requests(requests, "--image", "web", *AS_ROOT).out == "hello\n"


def test_the_images_variables_and_folder_hold(each, built):
    image = imported(each, "debian", built / "debian")
    run = each(*image, "--workspace-mode", "none", "-c", 'echo "$PWD $GREETING"')
    assert run.out == "/usr/src hello there\n"
    index = json.loads((built / "debian/index.json").read_text())
    manifest = json.loads((built / "debian/blobs" / index["manifests"][0]["digest"].replace(":", "/")).read_text())
    assert run.result["image"]["digest"] in (index["manifests"][0]["digest"], manifest["config"]["digest"])
    assert each(*image, "--env", "GREETING=mine", "-c", 'echo "$PWD $GREETING"').out == f"{each.workspace} mine\n"
