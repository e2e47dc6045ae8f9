"""jailexec image: what it makes of honest and of hostile sources, and how the store holds up."""
import contextlib
import fcntl
import lzma
import os
import random
import signal
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import PATIENCE, eventually, small_disk
from host_image import give_image
from images import (
    ARCHITECTURE,
    FOREIGN,
    Layout,
    busybox_root,
    compress,
    configuration,
    digest_of,
    entry,
    file,
    folder,
    hard_link,
    image_registry,
    import_image,
    new_docker_archive,
    oci_layout,
    old_docker_archive,
    opaque,
    root_of,
    snapshot,
    symlink,
    tar_of,
    whiteout,
)
from roles import is_alive, roles_of, status_of

SMALL = tar_of(folder("etc"), file("etc/name", "small"))
NOISE = random.Random(1).randbytes(300_000)
BASE = tar_of(
    *map(folder, "usr usr/lib etc gone gone/deep wiped wiped/kept was-folder other".split()),
    *(file(path, path) for path in "etc/old etc/stays gone/deep/a wiped/a wiped/kept/a was-folder/a other/a".split()),
    file("was-file"),
    file("usr/lib/noise", NOISE, 0o755),
    hard_link("usr/lib/twin", "usr/lib/noise"),
    symlink("lib", "usr/lib"),
    symlink("absolute", "/usr/lib"),
    symlink("was-link", "other"),
    folder("tmp", 0o1777),
    folder("fixed", 0o555),
    file("fixed/a", "a", 0o444),
    folder("shut", 0),
    file("shut/secret", "secret", 0),
    entry("fifo", tarfile.FIFOTYPE, mode=0o640),
    file("etc/" + "long-" * 40 + "gr\u00fc\u00dfe-e\u0301-\u65e5\u672c", "names", mtime=1234.5),
    symlink("etc/\u00e9", "\u65e5\u672c" * 30),
)
MIDDLE = tar_of(
    whiteout("etc/old"),
    whiteout("gone"),
    whiteout("etc/never-there"),
    folder("wiped", 0o750),
    folder("wiped/kept"),
    file("wiped/kept/early"),
    opaque("wiped"),
    folder("wiped/kept"),  # again, as umoci has just changed its time
    file("wiped/late"),
    file("was-folder", "a file now"),
    folder("was-file"),
    folder("was-link"),
    opaque("was-link"),
    file("lib/through-link"),
    file("absolute/through-absolute-link"),
    file("fixed/b"),
    file("shut/more"),
    hard_link("etc/across-layers", "etc/stays"),
)
TOP = tar_of(folder("gone"), file("gone/new"), file("usr/lib/twin", "no twin"), file("own"), whiteout("own"))
LAYERS = [BASE, MIDDLE, tar_of(), TOP, tar_of()]


def refusal(caller, *arguments, **more):
    done = caller("image", *arguments, **more)
    assert (done.code, done.raw_stdout) == (125, b""), done.stderr
    return done.stderr


def image(caller, *arguments, **more):
    done = caller("image", *arguments, **more)
    assert (done.code, done.stderr) == (0, "")
    return done.records


def names(caller):
    return [record["name"] for record in image(caller, "list")]


def stored(caller, part):
    return sorted(os.listdir(caller.state / "images" / part))


def is_empty(caller):
    return stored(caller, "names") == stored(caller, "layers") == stored(caller, "work") == []


def contents(caller, name):
    return {path: content for path, (_, content) in snapshot(root_of(caller, name)).items()}


def settings_of(caller, name):
    """WorkingDir, and then Env."""
    return (root_of(caller, name).parent / "about").read_text().split("\0")[4:-1]


def written(caller, layout):
    layout.write(caller.outside / "layout")
    caller.own()
    return caller.outside / "layout"


@pytest.fixture(scope="module")
def umocis_tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("umoci")
    layout = oci_layout(LAYERS).write(top / "layout")
    subprocess.run(["umoci", "raw", "unpack", "--rootless", "--image", f"{layout}:latest", top / "root"], check=True)
    yield snapshot(top / "root", times=True)
    subprocess.run(["chmod", "-R", "u+rwX", top], check=True)


def several_platforms():
    layout = Layout()
    images = {FOREIGN: layout.image([SMALL], architecture=FOREIGN), ARCHITECTURE: layout.image(LAYERS)}
    return layout.tag(latest=layout.platforms(**images))


FORMS = {
    "layout": lambda: oci_layout(LAYERS),
    "layout with zstd": lambda: oci_layout(LAYERS, compression="zstd"),
    "tar of a layout": lambda: oci_layout(LAYERS).tar(),
    "several platforms": several_platforms,
    "old docker": lambda: old_docker_archive(LAYERS),
    "new docker": lambda: new_docker_archive(LAYERS),
    "docker with gzip": lambda: compress(new_docker_archive(LAYERS), "gzip"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_tree_equals_umocis(each, form, umocis_tree):
    source = FORMS[form]()
    if isinstance(source, Layout):
        (record,) = image(each, "import", "one", written(each, source))
    else:
        record = import_image(each, "one", source)
    root = root_of(each, "one")
    assert snapshot(root, times=True) == umocis_tree
    assert {"wiped/kept/early", "other/a", "own"} <= umocis_tree.keys() and "wiped/kept/a" not in umocis_tree
    assert (root / "etc/across-layers").samefile(root / "etc/stays")
    assert {path.lstat().st_uid for path in [root, *root.iterdir()]} == {each.user or os.geteuid()}
    assert (record["digest"], record["layers"]) == (digest_of(configuration(LAYERS)), len(LAYERS))
    assert stored(each, "work") == []
    image(each, "drop", "one")
    assert is_empty(each)


@pytest.mark.parametrize("transport", ["docker-archive", "oci-archive"])
def test_it_reads_what_skopeo_saves(jx, transport, umocis_tree):
    jx.shell(f"skopeo copy oci:{written(jx, oci_layout(LAYERS))}:latest {transport}:saved.tar")
    image(jx, "import", "one", "saved.tar")
    assert snapshot(root_of(jx, "one"), times=True) == umocis_tree


@pytest.mark.parametrize("compression", [None, "gzip", "zstd"])
def test_a_roots_tar_has_the_digest_of_the_plain_tar(anywhere, compression):
    root = busybox_root()
    halves = compress(root[:5000], compression) + compress(root[5000:], compression)
    (record,) = image(anywhere, "import", "busybox", anywhere.write("root", halves))
    assert (record["name"], record["action"], record["digest"]) == ("busybox", "import", digest_of(root))
    assert anywhere.shell(f"{root_of(anywhere, 'busybox')}/bin/echo works") == "works\n"
    (listed,) = image(anywhere, "list")
    assert listed["bytes"] == sum(len(each) for each in contents(anywhere, "busybox").values() if type(each) is bytes)
    assert stat.S_IMODE((anywhere.state / "images").stat().st_mode) == 0o700


def test_a_folder_is_copied_as_it_is(both_modes):
    both_modes.shell(
        """mkdir -p root/{etc,shut,fixed}; cd root; echo a >etc/a; ln etc/a etc/b; ln -s /etc/passwd link; mkfifo fifo
        touch .wh.plain manifest.json $'\\xff\\n' shut/a fixed/a; truncate -s 9M holes; chmod 0 shut/a shut
        chmod 555 fixed"""
    )
    before = snapshot(both_modes.workspace / "root", times=True)
    image(both_modes, "import", "one", "root", umask=0o077)
    root = root_of(both_modes, "one")
    assert snapshot(root, times=True) == before == snapshot(both_modes.workspace / "root", times=True)
    assert (root / "etc/a").samefile(root / "etc/b") and (root / "holes").stat().st_blocks < 100
    assert not (root / "etc/a").samefile(both_modes.workspace / "root/etc/a")
    assert "holds the image store itself" in refusal(both_modes, "import", "two", both_modes.home)


@pytest.mark.parametrize("format", ["gnu", "posix"])
def test_gnu_tars_names_and_holes_survive(jx, format):
    jx.shell(
        f"""mkdir root; cd root; touch $'\\xff\\xfe' \u00e9 $'e\\xcc\\x81' {"n" * 255}; ln \u00e9 \u00fc
        ln -s $'\\xfd' link; truncate -s 5M holes; echo x >>holes; truncate -s 9M holes
        tar --sparse --format={format} -cf ../root.tar ."""
    )
    image(jx, "import", "one", "root.tar")
    assert snapshot(root_of(jx, "one")) == snapshot(jx.workspace / "root")
    assert (root_of(jx, "one") / "holes").stat().st_blocks < 100


def test_layers_are_shared_until_the_last_image_goes(each):
    import_image(each, "example.com/one:1", new_docker_archive([BASE, SMALL]))
    import_image(each, "two", old_docker_archive([BASE, TOP]))
    assert (root_of(each, "example.com/one:1") / "usr/lib/noise").samefile(root_of(each, "two") / "usr/lib/noise")
    assert names(each) == ["example.com/one:1", "two"] and len(stored(each, "layers")) == 3
    image(each, "drop", "example.com/one:1")
    assert stored(each, "layers") == sorted(digest_of(layer)[7:] for layer in (BASE, TOP))
    import_image(each, "two", SMALL)
    assert stored(each, "layers") == [digest_of(SMALL)[7:]] and stored(each, "work") == []
    assert contents(each, "two") == {"etc": None, "etc/name": b"small"}


def through_links(outside):
    return [
        symlink("out", outside),
        file("out/planted"),
        symlink("up", "../" * 20 + str(outside)),
        file("up/canary", "changed", 0o777),
        symlink("last", outside / "canary"),
        hard_link("twin", "last"),
        file("last", "changed"),
        symlink("dir", outside),
        folder("dir", 0o777),
        file(f"{outside}/absolute"),
    ]


def test_links_and_absolute_names_stay_in_the_image(both_modes):
    both_modes.write(both_modes.outside / "canary", "whole")
    before = snapshot(both_modes.outside, times=True), both_modes.outside.stat().st_mode
    import_image(both_modes, "one", tar_of(*through_links(both_modes.outside)))
    inside = root_of(both_modes, "one") / str(both_modes.outside)[1:]
    assert sorted(os.listdir(inside)) == ["absolute", "canary", "planted"]
    lower = tar_of(symlink("out", both_modes.outside))
    import_image(both_modes, "two", new_docker_archive([lower, tar_of(whiteout("out/canary"), opaque("out"))]))
    image(both_modes, "drop", "one", "two")
    assert (snapshot(both_modes.outside, times=True), both_modes.outside.stat().st_mode) == before


HOSTILE = {
    "dots": (lambda outside: [file("../" * 20 + f"{outside}/canary")], "'..'"),
    "inner dots": (lambda outside: [folder("a"), file("a/../../version")], "'..'"),
    "hard link with dots": (lambda outside: [hard_link("a", "../" * 20 + f"{outside}/canary")], "'..'"),
    "absolute hard link": (lambda outside: [hard_link("a", outside / "canary")], "no file of the image"),
    "hard link through a link": (lambda outside: [symlink("a", outside), hard_link("b", "a/canary")], "no file of"),
    "hard link to a folder": (lambda outside: [folder("a"), hard_link("a/b", "a")], "no file of the image"),
    "whiteout of the parent": (lambda outside: [file("a"), whiteout("..")], "names no file"),
    "top is a link": (lambda outside: [symlink(".", outside), file("canary")], "top of the image"),
    "loop": (lambda outside: [symlink("a", "b"), symlink("b", "a"), file("a/c")], "loop of links"),
    "below a file": (lambda outside: [file("a"), file("a/b")], "not a folder"),
    "deep": (lambda outside: [file("a/" * 256 + "b")], "more than 256 folders deep"),
    "long name": (lambda outside: [file("a" * 256)], "more than 255 bytes"),
    "long target": (lambda outside: [symlink("a", "b" * 4096)], "longer than 4095 bytes"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_archive_is_refused_and_leaves_nothing(each, case):
    entries, cause = HOSTILE[case]
    canary = each.write(each.outside / "canary", "whole")
    before = snapshot(each.outside, times=True)
    layer = tar_of(*entries(each.outside))
    for archive in layer, new_docker_archive([SMALL, layer]):
        assert cause in refusal(each, "import", "one", input=archive)
        assert is_empty(each)
    assert snapshot(each.outside, times=True) == before and canary.stat().st_nlink == 1


def test_no_device_setuid_bit_or_attribute_is_made(both_modes):
    keys = "user.overlay.opaque", "trusted.overlay.opaque", "security.capability", "user.plain"
    attributes = {"pax_headers": {f"SCHILY.xattr.{key}": "y" for key in keys}}
    archive = tar_of(
        file("null", "replaced"),
        entry("null", tarfile.CHRTYPE, devmajor=1, devminor=3),
        entry("whiteout", tarfile.CHRTYPE),
        entry("loop", tarfile.BLKTYPE, devmajor=7),
        file("program", "", 0o6755, uid=77, **attributes),
        folder("shared", 0o3775, **attributes),
    )
    assert import_image(both_modes, "one", archive)["warnings"] == ["left out 3 devices or sockets"]
    assert snapshot(root_of(both_modes, "one")) == {"program": ("-rwxr-xr-x", b""), "shared": ("drwxrwxr-t", None)}
    for path in (both_modes.state / "images").rglob("*"):
        assert not path.stat().st_mode & 0o6000 and not set(os.listxattr(path)) & set(keys)


def test_bombs_meet_the_limits(jx):
    zeros = compress(bytes(1 << 20), "zstd")
    header = file("huge", size=65 << 30)[0].tobuf()
    assert "more than 65536 MiB" in refusal(jx, "import", "one", input=header)
    three_layers = oci_layout([tar_of(file(name, bytes(3 << 20))) for name in "abc"]).tar()
    for archive in compress(SMALL, "zstd") + zeros * 9, three_layers:
        assert "more than 8 MiB; if that is right, raise" in refusal(jx, "import", "one", "--disk", "8m", input=archive)
    sparse = {"GNU.sparse.major": "1", "GNU.sparse.minor": "0", "GNU.sparse.realsize": "1"}
    long_map = tar_of(file("holes", b"4500000\n" + b"0\n" * 9_000_000, pax_headers=sparse))
    assert "header of an entry is larger than 16 MiB" in refusal(jx, "import", "one", input=long_map)
    assert "more than 256 layers" in refusal(jx, "import", "one", input=new_docker_archive([SMALL] * 257))
    large = new_docker_archive([SMALL], Env=["A=" + "a" * 300_000])
    assert "more than 256 KiB" in refusal(jx, "import", "one", input=large)
    assert "larger than 4 MiB" in refusal(jx, "import", "one", input=tar_of(file("manifest.json", " " * (5 << 20))))
    assert is_empty(jx)


@pytest.mark.slow
def test_entries_are_limited_even_if_only_implied(jx):
    listed = compress(folder("a")[0].tobuf() * 1000, "zstd") * 1001
    implied = tar_of(*(file(f"{number}/" + "a/" * 250 + "b") for number in range(4000)))
    for archive in listed, implied:
        assert "more than 1000000 entries" in refusal(jx, "import", "one", input=archive)


def with_blob_changed(kind):
    layout = oci_layout([SMALL], compression=None)
    (path,) = [path for path, content in layout.files.items() if path.startswith("blobs") and kind in content]
    layout.files[path] = layout.files[path].replace(kind, kind.upper())
    return layout.tar()


def with_recompressed_layer():
    layout = oci_layout([SMALL])
    layout.files[f"blobs/sha256/{digest_of(compress(SMALL, 'gzip'))[7:]}"] = compress(SMALL, "zstd")
    return layout.tar()


def with_tags(**images):
    layout = Layout()
    return layout.tag(**{tag: make(layout) for tag, make in images.items()}).tar()


def with_flipped_bit():
    damaged = bytearray(compress(tar_of(file("noise", NOISE)), "gzip"))
    damaged[100_000] ^= 1
    return bytes(damaged)


def foreign_shell():
    machine = {"amd64": 62, "arm64": 183}[FOREIGN]
    header = b"\x7fELF\2\1\1".ljust(18, b"\0") + machine.to_bytes(2, "little")
    return tar_of(symlink("bin", "usr/bin"), symlink("usr/bin/sh", "/bin/dash"), file("usr/bin/dash", header.ljust(64)))


WRONG = f"it is for linux/{FOREIGN}, and this machine's architecture is linux/{ARCHITECTURE}"
FAULTY = {
    "changed layer": (lambda: with_blob_changed(b"small"), "has the digest"),
    "changed configuration": (lambda: with_blob_changed(b"rootfs"), "has the digest"),
    "changed manifest": (lambda: with_blob_changed(b"schemaVersion"), "has the digest"),
    "same tar in another blob": (with_recompressed_layer, "has the digest"),
    "wrong diff_id": (lambda: oci_layout([SMALL], diff_ids=[digest_of(b"")]).tar(), "the tar in blobs/"),
    "docker's wrong diff_id": (lambda: old_docker_archive([SMALL], diff_ids=[digest_of(b"")]), "the tar in 0000"),
    "digest is a path": (lambda: oci_layout([SMALL], diff_ids=["sha256:../../a"]).tar(), "not a SHA-256 digest"),
    "too few diff_ids": (lambda: oci_layout([SMALL] * 2, diff_ids=[digest_of(SMALL)]).tar(), "lists 2 layers"),
    "foreign image": (lambda: old_docker_archive([SMALL], architecture=FOREIGN), WRONG),
    "foreign index": (lambda: with_tags(a=lambda to: to.platforms(**{FOREIGN: to.image([SMALL])})), WRONG),
    "foreign root": (foreign_shell, "/bin/sh is for another architecture"),
    "two images": (lambda: with_tags(a=lambda to: to.image([SMALL]), b=lambda to: to.image([TOP])), "holds 2 images"),
    "no manifest": (lambda: tar_of(file("blobs/sha256/a")), "neither index.json nor manifest.json"),
    "bad JSON": (lambda: tar_of(file("manifest.json", "[{")), "manifest.json is not JSON"),
    "bad variable": (lambda: new_docker_archive([SMALL], Env=["A"]), "not NAME=VALUE"),
    "nothing": (lambda: b"", "it is empty"),
    "text": (lambda: b"Error: no such image\n" * 100, "it is not a tar"),
    "cut tar": (lambda: BASE[:100_000], "a damaged one"),
    "cut gzip": (lambda: compress(SMALL, "gzip")[:-4], "cut short"),
    "cut zstd": (lambda: compress(BASE, "zstd")[:-2], "cut short"),
    "flipped bit": (with_flipped_bit, "gzip data is damaged"),
    "xz": (lambda: lzma.compress(SMALL), "pipe it through 'xz -dc'"),
}


@pytest.mark.parametrize("case", FAULTY)
def test_a_faulty_source_is_named(jx, case):
    archive, cause = FAULTY[case]
    assert cause in refusal(jx, "import", "one", input=archive())
    assert is_empty(jx)


def test_a_layout_cannot_name_files_outside_it(both_modes):
    layout = written(both_modes, oci_layout([SMALL], compression=None))
    blob = layout / "blobs/sha256" / digest_of(SMALL)[7:]
    blob.symlink_to(blob.rename(both_modes.outside / "layer"))
    assert "cannot read the layer" in refusal(both_modes, "import", "one", layout)
    blob.unlink()
    os.mkfifo(blob)
    assert "cannot read the layer" in refusal(both_modes, "import", "one", layout)


def test_mistakes_on_the_command_line(jx):
    assert image(jx, "list") == [] and not jx.state.exists()
    assert "there is no image 'one'" in refusal(jx, "drop", "one")
    assert "write 'jailexec image' and then" in refusal(jx, "import")
    assert "cannot open missing.tar" in refusal(jx, "import", "one", "missing.tar")
    for name in "../one", "a b", "a+b", "", "a" * 201:
        assert "cannot name an image" in refusal(jx, "import", name, input=SMALL)
    ours, terminal = os.openpty()
    assert "it is a terminal" in refusal(jx, "import", "one", stdin=terminal)
    os.close(ours), os.close(terminal)
    with open(jx.write("unreadable", ""), "w") as unreadable:
        assert "cannot read it: Bad file descriptor" in refusal(jx, "import", "one", stdin=unreadable)
    import_image(jx, "one", SMALL)
    done = jx("image", "drop", "absent", "one")
    assert (done.code, [record["name"] for record in done.records]) == (125, ["one"]) and "'absent'" in done.stderr


@contextlib.contextmanager
def half_imported(caller, name):
    """An import that has unpacked part of BASE, and waits for the rest. Gives the process, the role and that rest."""
    with caller.start("image", "import", name) as front:
        front.stdin.write(BASE[:200_000])
        front.stdin.flush()
        eventually(lambda: any(caller.state.glob("images/work/*/layers/source/*")))
        (role,) = roles_of(front, "jailexec-files")
        yield front, role, BASE[200_000:]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into a process that is not dumpable")
def test_the_reader_has_given_up_its_rights(both_modes):
    import_image(both_modes, "other", SMALL)
    with half_imported(both_modes, "one") as (front, role, rest):
        status = status_of(role)
        assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
        assert "0" not in status["Uid"][:3] + status["Gid"][:3] and not status["Groups"]
        assert [int(status[kind][0], 16) for kind in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]
        assert (role / "environ").read_bytes() == b""
        (work,) = both_modes.state.glob("images/work/*")
        for fd in (role / "fd").iterdir():
            assert os.readlink(fd).startswith(("socket:", "pipe:", f"{work}/layers"))
        if both_modes.has_namespaces:
            assert sorted(os.listdir(role / "root")) == sorted(["proc", work.parts[1]])
            assert os.listdir(f"{role}/root{both_modes.state}/images") == ["work"]
        front.communicate(rest, PATIENCE)
    assert names(both_modes) == ["one", "other"]


@pytest.mark.parametrize("victim", ["front", "role"])
def test_a_killed_import_leaves_the_old_image(each, victim):
    import_image(each, "one", SMALL)
    with half_imported(each, "one") as (front, role, _):
        os.kill(front.pid if victim == "front" else int(role.name), signal.SIGKILL)
        assert front.wait(PATIENCE) == (-signal.SIGKILL if victim == "front" else 125)
    eventually(lambda: not is_alive(role))
    assert len(stored(each, "work")) == (victim == "front")
    assert [record["digest"] for record in image(each, "list")] == [digest_of(SMALL)]
    assert stored(each, "work") == []


def test_a_fault_ends_the_import_while_its_input_is_open(jx):
    with jx.start("image", "import", "one") as front:
        front.stdin.write(b"no tar\n" * 1000)
        front.stdin.flush()
        assert front.wait(PATIENCE) == 125 and b"it is not a tar" in front.stderr.read()


def test_other_commands_leave_an_import_alone(each):
    import_image(each, "old", BASE)
    with half_imported(each, "one") as (front, _, rest):
        image(each, "drop", "old")
        assert names(each) == []
        front.communicate(rest, PATIENCE)
    assert front.returncode == 0 and contents(each, "one")["usr/lib/noise"] == NOISE


def test_imports_and_drops_at_once(each):
    each.write("a.tar", new_docker_archive([BASE, SMALL]))
    each.write("b.tar", new_docker_archive([BASE, TOP]))
    each.shell(
        f"""image() {{ {each.binary} image "$@" 2>>errors; }}
        for name in 1 2 3 4; do
            for _ in 1 2 3 4; do image import $name a.tar; image import same b.tar; image drop $name; done &
        done; wait"""
    )
    assert (each.workspace / "errors").read_text() == "" and names(each) == ["same"]
    assert contents(each, "same")["usr/lib/twin"] == b"no twin"
    assert len(stored(each, "layers")) == 2 and stored(each, "work") == []


def test_a_full_disk_leaves_nothing_and_an_image_can_still_be_dropped(each):
    each.environment["JAILEXEC_STATE"] = str(each.outside / "disk/state")
    with small_disk(each, each.outside / "disk", "1m") as holder:
        import_image(each, "one", SMALL)
        assert "No space left on device" in refusal(each, "import", "one", input=tar_of(file("a", NOISE * 4)))
        store = Path(f"/proc/{holder}/root{each.outside}/disk/state/images")
        assert os.listdir(store / "work") == []
        assert [record["digest"] for record in image(each, "list")] == [digest_of(SMALL)]
        each.shell(f"! cat /dev/zero >{each.outside}/disk/filler")
        image(each, "drop", "one")
        assert os.listdir(store / "layers") == []


def test_an_image_in_use_stays(jx):
    import_image(jx, "one", SMALL)
    lock = os.open(root_of(jx, "one").parent, os.O_RDONLY)
    with half_imported(jx, "one") as (front, _, rest):
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert b"'one' is in use" in front.communicate(rest, PATIENCE)[1]
    assert "'one' is in use" in refusal(jx, "drop", "one")
    assert "'one' is in use" in refusal(jx, "import", "one", input=TOP)
    assert image(jx, "list")[0]["busy"] and contents(jx, "one")["etc/name"] == b"small"
    os.close(lock)
    image(jx, "drop", "one")


def test_a_store_that_is_newer_open_or_damaged(jx):
    import_image(jx, "one", SMALL)
    store = jx.state / "images"
    assert (store / "version").read_text() == "jailexec images 1\n"
    (store / "version").write_text("jailexec images 2\n")
    for command in ["list"], ["drop", "one"], ["import", "two"]:
        assert "has version 2, and this jailexec reads up to 1" in refusal(jx, *command, input=SMALL)
    (store / "version").write_text("jailexec images 1\n")
    store.chmod(0o755)
    assert "other accounts may enter" in refusal(jx, "list")
    store.chmod(0o700)
    (store / "names/one/about").write_text("junk")
    assert "drop it, and import it again" in image(jx, "list")[0]["warnings"][0]
    image(jx, "drop", "one")
    assert is_empty(jx)


def with_system_layer(caller):
    """The sandbox "box", with an upper folder as an overlay leaves it, over the image "base"."""
    base = import_image(caller, "base", new_docker_archive([BASE], Env=["A=b c"], WorkingDir="/srv"))
    assert caller("--sandbox", "box", "-c", "echo >note").code == 0
    box = caller.state / "sandboxes/box"
    caller.shell(
        f"""cd {box}; echo {base["digest"]} base >image; mkdir -p scratch/system/{{etc,wiped,was-link,closed}}
        cd scratch/system; mknod etc/old c 0 0; mknod gone c 0 0; echo new >etc/new; ln etc/new etc/twin
        touch wiped/b closed/a etc/.wh.stays; ln -s {caller.outside} out; chmod 4755 etc/new; chmod 0 closed/a closed
        python3 -c 'import os; os.setxattr("wiped", "user.overlay.opaque", b"y")'; chmod 555 wiped"""
    )
    return box / "scratch/system"


def assert_is_committed(caller, name):
    base, made = contents(caller, "base"), contents(caller, name)
    removed = "etc/old gone gone/deep gone/deep/a wiped/a wiped/kept wiped/kept/a"
    assert base.keys() - made.keys() == set(removed.split())
    assert made.keys() - base.keys() - {"closed/a"} == set("etc/new etc/twin etc/.wh.stays wiped/b closed out".split())
    assert snapshot(root_of(caller, name))["etc/new"] == ("-rwxr-xr-x", b"new\n") and made["was-link"] is None
    assert settings_of(caller, name) == ["/srv", "A=b c"]


def test_a_commit_lays_the_system_layer_over_its_image(both_modes):
    system = with_system_layer(both_modes)
    before = snapshot(system, times=True)
    (record,) = image(both_modes, "commit", "box", "new")
    assert (record["action"], record["sandbox"], record["layers"]) == ("commit", "box", 2)
    assert len({record["digest"] for record in image(both_modes, "list")}) == 2
    assert snapshot(system, times=True) == before
    (system / "etc/new").write_text("later")
    assert_is_committed(both_modes, "new")
    for command in ["drop", "base"], ["commit", "box", "base"], ["import", "base"]:
        assert "the sandbox 'box' keeps changes to the image 'base'" in refusal(both_modes, *command, input=SMALL)
    assert both_modes("sandbox", "drop", "box").code == 0
    image(both_modes, "drop", "base")
    assert contents(both_modes, "new")["usr/lib/noise"] == NOISE
    image(both_modes, "drop", "new")
    assert is_empty(both_modes)


def test_the_sandbox_commands_and_the_system_layer(both_modes):
    system = with_system_layer(both_modes)
    assert both_modes("sandbox", "fork", "box", "fork").code == 0
    image(both_modes, "commit", "fork", "new")
    assert_is_committed(both_modes, "new")
    both_modes.write(system / "noise", NOISE)
    box, fork = both_modes("sandbox", "list").records
    assert box["bytes"] - fork["bytes"] > len(NOISE) * 0.9
    before = snapshot(system)
    assert [file["path"] for file in both_modes("sandbox", "apply", "box").records[0]["files"]] == ["note"]
    assert os.listdir(both_modes.workspace) == ["note"] and snapshot(system) == before
    assert "changes to an image" in both_modes("sandbox", "drop", "box").stderr


def test_what_cannot_be_committed(each):
    assert "there is no sandbox 'box'" in refusal(each, "commit", "box", "new")
    with each.paused("--sandbox", "box") as run:
        assert "in use by another command" in refusal(each, "commit", "box", "new", "--timeout", "0.1s")
        run.communicate()
    assert "it has no system layer" in refusal(each, "commit", "box", "new")
    assert is_empty(each)


def test_a_commit_works_beside_a_session(each):
    give_image(each)
    session = "--session", "one", "--sandbox", "box", "--image", "system", "--root", "--profile", "low"
    assert each(*session, "-c", "A=kept; rm -r /var; mkdir /var; echo new >/var/new; chmod 0 /var").out == ""
    image(each, "commit", "box", "new")
    assert each(*session, "-c", "echo $A; echo later >/var/new").out == "kept\n"
    assert each("--image", "new", "--root", "--profile", "low", "-c", "cat /var/new").out == "new\n"
    assert "var/tmp" in contents(each, "system").keys() - contents(each, "new").keys()
    assert [record.get("busy") for record in image(each, "list")] == [None, True]


def test_a_pull_goes_through_skopeo(each, umocis_tree):
    with image_registry(several_platforms()) as host:
        assert "pinging container registry" in refusal(each, "pull", f"{host}/test")
        settings = f'[[registry]]\nlocation = "{host}"\ninsecure = true\n'
        each.write(each.home / ".config/containers/registries.conf", settings)
        failure = refusal(each, "pull", f"{host}/test:absent")
        assert "manifest unknown" in failure and "skopeo has failed with status" in failure and is_empty(each)
        assert image(each, "pull", f"{host}/test:latest")[0]["name"] == f"{host}/test:latest"
        image(each, "pull", f"docker://{host}/test", "short", "--state", "with:colon")
        assert "needs skopeo" in refusal(each, "pull", f"{host}/test", env={"PATH": str(each.outside)})
    assert snapshot(root_of(each, f"{host}/test:latest"), times=True) == umocis_tree
    assert stored(each, "work") == []


def test_an_image_cannot_take_a_stored_layer_by_naming_its_digest(jx):
    private = tar_of(file("token", "tweet"))
    import_image(jx, "private", oci_layout([private]).tar())
    forged = oci_layout([tar_of(file("other"))], diff_ids=[digest_of(private)])
    run = jx("image", "import", "forged", input=forged.tar())
    assert run.code == 125 and "digest" in run.stderr and names(jx) == ["private"]


def test_folders_count_toward_the_limit(jx):
    deep = tar_of(*(file(f"{number}/" + "a/" * 200 + "file") for number in range(3)))
    assert "raise the limit with --disk" in jx("image", "import", "deep", "--disk", "1m", input=deep).stderr
    assert jx("image", "import", "deep", "--disk", "4m", input=deep).code == 0


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT], ids=["pax", "gnu"])
def test_a_roots_tar_that_is_cut_short_replaces_nothing(jx, format):
    whole = tar_of(folder("etc"), file("etc/a", "a" * 700), file("etc/" + "b" * 120), file("etc/c", "c"), format=format)
    end = whole.rindex(b"c\0") + 512
    good = import_image(jx, "one", whole)["digest"]
    for length in range(512, end + 1, 512):
        assert "cannot import stdin" in refusal(jx, "import", "one", input=whole[:length]), length
    assert "cut short" in refusal(jx, "import", "one", input=compress(whole[:end], "gzip"))
    assert [record["digest"] for record in image(jx, "list")] == [good]
    import_image(jx, "short-marker", whole[: end + 512])
    import_image(jx, "layer", oci_layout([whole[:end]]).tar())
    assert contents(jx, "layer") == contents(jx, "short-marker") == contents(jx, "one")
