"""Writes tars, OCI layouts and archives as "docker save" does, and serves a layout as a registry."""
import contextlib
import gzip
import hashlib
import io
import json
import os
import platform
import re
import shutil
import stat
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ARCHITECTURE, FOREIGN = ("amd64", "arm64") if platform.machine() == "x86_64" else ("arm64", "amd64")
OCI = "application/vnd.oci.image"
TIME = 1_700_000_000


def entry(name, kind, content=b"", **fields):
    header = tarfile.TarInfo(name)
    for key, value in ({"type": kind, "size": len(content), "mtime": TIME} | fields).items():
        setattr(header, key, value)
    return header, content


def file(name, content="", mode=0o644, **fields):
    return entry(name, tarfile.REGTYPE, content.encode() if isinstance(content, str) else content, mode=mode, **fields)


def folder(name, mode=0o755, **fields):
    return entry(name, tarfile.DIRTYPE, mode=mode, **fields)


def symlink(name, target):
    return entry(name, tarfile.SYMTYPE, linkname=str(target), mode=0o777)


def hard_link(name, target):
    return entry(name, tarfile.LNKTYPE, linkname=str(target))


def whiteout(path):
    parent, slash, name = path.rpartition("/")
    return file(f"{parent}{slash}.wh.{name}")


def opaque(path):
    return file(f"{path}/.wh..wh..opq")


def tar_of(*entries, format=tarfile.PAX_FORMAT):
    written = io.BytesIO()
    with tarfile.open(fileobj=written, mode="w", format=format, encoding="utf-8") as archive:
        for header, content in entries:
            archive.addfile(header, io.BytesIO(content))
    return written.getvalue()


def compress(content, how):
    if how == "zstd":
        return subprocess.run(["zstd", "-c"], input=content, stdout=subprocess.PIPE, check=True).stdout
    return gzip.compress(content, compresslevel=1, mtime=0) if how == "gzip" else content


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def configuration(layers, architecture=ARCHITECTURE, diff_ids=None, **settings):
    """The layers are plain tars. The settings are such as Env and WorkingDir."""
    rootfs = {"type": "layers", "diff_ids": diff_ids or [digest_of(layer) for layer in layers]}
    return json.dumps({"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs}).encode()


class Layout:
    """The files of an OCI layout, by path."""

    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(self, kind, content):
        self.files[f"blobs/{digest_of(content).replace(':', '/')}"] = content
        return {"mediaType": f"{OCI}.{kind}", "digest": digest_of(content), "size": len(content)}

    def document(self, kind, **fields):
        return self.blob(kind, json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}", **fields}).encode())

    def image(self, layers, compression="gzip", **more):
        kind = f"layer.v1.tar+{compression}" if compression else "layer.v1.tar"
        blobs = [self.blob(kind, compress(layer, compression)) for layer in layers]
        config = self.blob("config.v1+json", configuration(layers, **more))
        return self.document("manifest.v1+json", config=config, layers=blobs)

    def platforms(self, **images):
        """An index of images, by their architecture."""
        listed = [image | {"platform": {"os": "linux", "architecture": name}} for name, image in images.items()]
        return self.document("index.v1+json", manifests=listed)

    def tag(self, **images):
        listed = [image | {"annotations": {"org.opencontainers.image.ref.name": tag}} for tag, image in images.items()]
        self.files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": listed}).encode()
        return self

    def write(self, top):
        for name, content in self.files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(content)
        return top

    def tar(self):
        return tar_of(*(file(name, content) for name, content in sorted(self.files.items())))


def oci_layout(layers, **more):
    """With one image, which has the tag "latest"."""
    layout = Layout()
    return layout.tag(latest=layout.image(layers, **more))


def old_docker_archive(layers, **more):
    """As before Docker 25: a folder for each layer, with a link for one that repeats. The manifest comes last."""
    config = configuration(layers, **more)
    paths = [f"{number:064}/layer.tar" for number in range(len(layers))]
    manifest = {"Config": f"{digest_of(config)[7:]}.json", "RepoTags": ["test:latest"], "Layers": paths}
    entries = [
        symlink(path, f"../{paths[layers.index(layer)]}") if layers.index(layer) < number else file(path, layer)
        for number, (path, layer) in enumerate(zip(paths, layers))
    ]
    return tar_of(*entries, file(manifest["Config"], config), file("manifest.json", json.dumps([manifest])))


def new_docker_archive(layers, **more):
    """An OCI layout of plain tars, with Docker's manifest beside the index."""
    layout = oci_layout(layers, compression=None, **more)
    config, *paths = [f"blobs/sha256/{digest_of(blob)[7:]}" for blob in (configuration(layers, **more), *layers)]
    layout.files["manifest.json"] = json.dumps([{"Config": config, "Layers": paths}]).encode()
    return layout.tar()


def busybox_root(*more):
    """A tar with this machine's busybox and what that needs, and no bash."""
    busybox = shutil.which("busybox")
    needed = subprocess.run(["ldd", busybox], capture_output=True, text=True).stdout
    programs = subprocess.run([busybox, "--list"], capture_output=True, text=True, check=True).stdout.split()
    return tar_of(
        *map(folder, ["bin", "dev", "etc", "proc", "root", "usr", "var"]),
        folder("tmp", 0o1777),
        file("bin/busybox", Path(busybox).read_bytes(), 0o755),
        *(symlink(f"bin/{name}", "busybox") for name in programs if name not in ("busybox", "bash")),
        *(file(path[1:], Path(path).read_bytes(), 0o755) for path in re.findall(r"(/\S+) \(0x", needed)),
        file("etc/passwd", "root:x:0:0:root:/root:/bin/sh\n"),
        file("etc/group", "root:x:0:\n"),
        *more,
    )


def import_image(caller, name, archive):
    """Pipes the bytes in, and returns the record."""
    done = caller("image", "import", name, input=archive)
    assert done.code == 0, done.stderr
    return done.records[0]


def root_of(caller, name):
    return caller.state / "images/names" / name.replace("/", "+").replace(":", "%") / "root"


def snapshot(top, times=False):
    """Each path below `top`, with its mode, and its content or target."""
    found = {}
    for parent, folders, files in os.walk(top):
        for path in (Path(parent, name) for name in folders + files):
            status = path.lstat()
            is_readable = stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK)
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if is_readable else None
            found[str(path.relative_to(top))] = (stat.filemode(status.st_mode), content, *[status.st_mtime_ns] * times)
    return found


class RegistryHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        files = self.server.layout.files
        tags = {
            image["annotations"]["org.opencontainers.image.ref.name"]: image["digest"]
            for image in json.loads(files["index.json"])["manifests"]
        }
        name = self.path.rpartition("/")[2]
        content = b"{}" if self.path == "/v2/" else files.get(f"blobs/{tags.get(name, name).replace(':', '/')}")
        self.send_response(200 if content else 404)
        if content and "/manifests/" in self.path:
            self.send_header("Content-Type", json.loads(content)["mediaType"])
        content = content or b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


@contextlib.contextmanager
def image_registry(layout):
    """Serves the layout's tags, under any repository, with plain HTTP on loopback. Gives HOST:PORT."""
    with ThreadingHTTPServer(("127.0.0.1", 0), RegistryHandler) as server:
        server.layout = layout
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
