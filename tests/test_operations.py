"""--jsonl: the keys that shape a command, and the operations on files and on what runs."""
import base64
import json

import pytest

from harness import eventually

SESSION = "--session", "s"
MIB = 1 << 20


@pytest.fixture(params=[(), SESSION], ids=["alone", "session"])
def way(request):
    """The options for a jail for each request, or for one session."""
    return request.param


def encoded(data):
    return base64.b64encode(data).decode()


def results(caller, requests, *arguments):
    """Those of requests that are written at once, in the order of the requests."""
    run = caller.requests([{"id": number} | request for number, request in enumerate(requests)], *arguments)
    found = sorted(run.of_type("result"), key=lambda result: result["id"])
    assert [result["id"] for result in found] == list(range(len(requests))), (run.records, run.stderr)
    return found


def test_files_are_written_read_and_listed(both_modes, way):
    data = bytes(range(256)) * 8192
    options = "--workspace", ".", "--workspace-mode", "rw", "--max-output", "1k", *way
    written = results(
        both_modes,
        [
            {"op": "write_file", "path": "src/new/a.py", "data": "é = 1\n"},
            {"op": "write_file", "path": "src/-b", "data_base64": encoded(data)},
        ],
        *options,
    )
    assert [(result["status"], result["op"]) for result in written] == [("ok", "write_file")] * 2, written
    assert (both_modes.workspace / "src/-b").read_bytes() == data
    text, binary, listing = results(
        both_modes,
        [
            {"op": "read_file", "path": "src/new/a.py"},
            {"op": "read_file", "path": "-b", "cwd": "src"},
            {"op": "list_files", "path": "src"},
        ],
        *options,
    )
    assert text["data"] == "é = 1\n"
    assert base64.b64decode(binary["data_base64"]) == data and "data" not in binary
    assert [(entry["name"], entry["type"]) for entry in listing["entries"]] == [("-b", "file"), ("new", "folder")]
    assert listing["entries"][0]["size"] == len(data)


def test_a_file_operation_has_the_payloads_view_and_rights(both_modes, way):
    canary = both_modes.write(both_modes.outside / "canary", "of the host")
    both_modes.write(".env", "TOKEN=of the host\n")
    both_modes.shell(f"ln -s {canary} link; mkfifo fifo; truncate -s 17M large")
    both_modes.environment["CANARY"] = "of the host"
    failing = [
        ({"op": "read_file", "path": str(canary)}, "ENOENT EACCES"),
        ({"op": "read_file", "path": "link"}, "ENOENT EACCES"),
        ({"op": "write_file", "path": "link", "data": "x"}, "ENOENT EACCES EROFS"),
        ({"op": "write_file", "path": "new", "data": "x"}, "EROFS EACCES"),
        ({"op": "read_file", "path": "absent"}, "ENOENT"),
        ({"op": "read_file", "path": "."}, "EISDIR"),
        ({"op": "read_file", "path": "fifo"}, "EINVAL EACCES"),
        ({"op": "read_file", "path": "large"}, "EFBIG"),
        ({"op": "list_files", "path": "large"}, "ENOTDIR"),
    ]
    hidden = [{"op": "read_file", "path": path} for path in (".env", "/proc/self/environ", "/proc/self/cmdline")]
    options = "--workspace", ".", "--workspace-mode", "ro", "--justification", "of the host", *way
    found = results(both_modes, [request for request, _ in failing] + hidden, *options)
    for (request, causes), result in zip(failing, found):
        assert result["status"] != "ok" and result["errno"] in causes.split() and "data" not in result, request
    assert not [result for result in found if "of the host" in result.get("data", "")]
    assert canary.read_text() == "of the host"
