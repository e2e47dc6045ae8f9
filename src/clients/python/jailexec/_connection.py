"""One "jailexec --jsonl" process. Threads write its requests and read its records, so that no pipe can block us."""
from __future__ import annotations

import atexit
import collections
import contextlib
import io
import json
import os
import queue
import re
import subprocess
import threading
import uuid
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import IO, cast

from ._binary import complaint
from ._records import Error, Output, Record, Result, bytes_of

UNREAD_BYTES_MAX = 64 << 20
# About what Python needs for a piece of output, beside its data.
PIECE_BYTES = 256
STDERR_LINES_KEPT = 20
INHERITED = "the session belongs to the process that started it, and cannot be used after a fork"


def line_of(request: Record) -> bytes:
    """Refuses an id that jailexec would not send back as it is, since its answer would reach nobody."""
    identifier = request["id"]
    if isinstance(identifier, bool) or not isinstance(identifier, (str, int)):
        raise TypeError(f"id takes text or a whole number, and not {identifier!r}")
    if isinstance(identifier, int) and not -(1 << 63) <= identifier < 1 << 63:
        raise ValueError(f"the id {identifier} does not fit in 64 bits; pass it as text")
    if isinstance(identifier, str) and re.search("[\0\ud800-\udfff]", identifier):
        raise ValueError(f"the id {identifier!r} has a NUL character, or is not valid Unicode")
    return json.dumps(request, allow_nan=False, default=os.fsdecode).encode() + b"\n"


class Call:
    """
    What has come back for one request. `answer` is its result. `end` is the same, unless the command went on as a job:
    then it is that job's record.
    """

    def __init__(self, identifier: str | int) -> None:
        self.id = identifier
        self.answer: Future[Result] = Future()
        self.end: Future[Result] = Future()
        self.dropped_bytes = 0
        self._check: Record | None = None
        self._lock = threading.Lock()
        self._unread: collections.deque[Output] = collections.deque()
        self._unread_bytes = 0
        self._news: Future[None] = Future()

    def take(self, record: Record) -> None:
        if record["type"] == "check":
            self._check = record
            if record.get("check_only"):
                self.fail("nothing runs under --dry-run, so there is no result")
        elif record["type"] == "output":
            self._add_output(Output(record["stream"], bytes_of(record, "data")))
        elif record["type"] == "result":
            result = Result.of(record, self._check)
            if not record.get("running"):
                self.end.set_result(result)
            self.answer.set_result(result)
        elif record["type"] == "job" and self.answer.done():
            self.end.set_result(Result.of(record, self._check))
        self._announce()

    def fail(self, message: str) -> None:
        for future in self.end, self.answer:
            if not future.done():
                future.set_exception(Error(message))
        self._announce()

    def next_output(self) -> Output | Future[None] | None:
        """The next piece, or what to wait for, or None after the last."""
        with self._lock:
            if self._unread:
                return self._pop_output()
            return None if self.end.done() else self._news

    def _add_output(self, output: Output) -> None:
        with self._lock:
            self._unread.append(output)
            self._unread_bytes += len(output.data) + PIECE_BYTES
            # A job can print without end, and must not fill our memory.
            while self._unread_bytes > UNREAD_BYTES_MAX:
                self.dropped_bytes += len(self._pop_output().data)

    def _pop_output(self) -> Output:
        output = self._unread.popleft()
        self._unread_bytes -= len(output.data) + PIECE_BYTES
        return output

    def _announce(self) -> None:
        with self._lock:
            news, self._news = self._news, Future()
        news.set_result(None)


class Connection:
    """`on_stored` gets each record that went into the ledger, byte for byte. `on_exit` runs before `exited` is done."""

    def __init__(self, process: subprocess.Popen[bytes], on_exit: Callable[[], None] | None = None) -> None:
        self.exited: Future[None] = Future()
        self.on_stored: Callable[[bytes], None] | None = None
        self.is_inherited = False
        self._process = process
        self._pipes = cast("list[IO[bytes]]", [process.stdin, process.stdout, process.stderr])
        self._on_exit = on_exit
        self._lock = threading.RLock()
        self._calls: dict[str | int, Call] = {}
        self._refusal: str | None = None
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._stderr: collections.deque[bytes] = collections.deque(maxlen=STDERR_LINES_KEPT)
        CONNECTIONS.add(self)
        self._helpers = [self._start(self._write), self._start(self._read_stderr)]
        self._start(self._read)

    @property
    def is_open(self) -> bool:
        return self._refusal is None

    def send(self, request: Record) -> Call:
        request = {"id": uuid.uuid4().hex[:16]} | request
        line = line_of(request)
        call = Call(request["id"])
        with self._lock:
            if self._refusal:
                raise Error(self._refusal)
            if self._calls.setdefault(call.id, call) is not call:
                raise ValueError(f"a request with the id {call.id!r} is still running")
            self._lines.put(line)
        return call

    def end_input(self) -> None:
        """jailexec exits once it has answered all that was sent."""
        self._lines.put(None)

    def stop(self) -> None:
        """jailexec kills what runs, gives it a result, ends the session that it started, and exits."""
        with self._lock:
            self._refusal = self._refusal or "the session is closed"
        if not self.is_inherited:
            self._process.terminate()
            self.end_input()

    def disown(self) -> None:
        """For the child of a fork. jailexec notices the parent's death by its pipes, so we must not hold them open."""
        self.is_inherited = True
        self._lock = threading.RLock()
        self._refusal = INHERITED
        self.exited = Future()
        self.exited.set_result(None)
        for pipe in self._pipes:
            pipe.close()

    @staticmethod
    def _start(work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, name="jailexec", daemon=True)
        thread.start()
        return thread

    def _write(self) -> None:
        # If jailexec has gone, the reader says why.
        with contextlib.suppress(BrokenPipeError), self._pipes[0] as pipe:
            for line in iter(self._lines.get, None):
                rest = memoryview(line)
                while rest:
                    rest = rest[pipe.write(rest) :]

    def _read_stderr(self) -> None:
        with io.BufferedReader(cast(io.RawIOBase, self._pipes[2])) as pipe:
            self._stderr.extend(pipe)

    def _read(self) -> None:
        fault = None
        with io.BufferedReader(cast(io.RawIOBase, self._pipes[1]), 1 << 16) as pipe:
            for line in pipe:
                # A line without its end is from a jailexec that was killed.
                if line.endswith(b"\n") and not fault and (fault := self._take(line)):
                    self._process.terminate()
        self.end_input()
        status = self._process.wait()
        for helper in self._helpers:
            helper.join()
        with self._lock:
            self._refusal = self._refusal or fault or complaint(b"".join(self._stderr), status)
            calls, self._calls = self._calls, {}
        for call in calls.values():
            call.fail(self._refusal)
        try:
            if self._on_exit:
                self._on_exit()
        finally:
            self.exited.set_result(None)

    def _take(self, line: bytes) -> str | None:
        """Returns what is wrong, if we cannot go on."""
        try:
            record = json.loads(line)
            if self.on_stored and "ledger" in record:
                self.on_stored(line)
            call = self._calls.get(record.get("id"))
            if call:
                with self._lock:
                    call.take(record)
                    if call.end.done():
                        del self._calls[call.id]
            elif record["type"] == "result":
                # jailexec answers a bad command line under an id of its own.
                return str(record["reason"]["message"])
            elif record["type"] == "session" and record["action"] == "ended":
                return f"the session '{record['name']}' has ended"
        except (ValueError, LookupError, TypeError, AttributeError):
            return f"jailexec printed what this client cannot read: {line[:200]!r}"
        return None


CONNECTIONS: weakref.WeakSet[Connection] = weakref.WeakSet()


def disown_connections() -> None:
    for connection in CONNECTIONS:
        connection.disown()


def close_connections() -> None:
    for connection in list(CONNECTIONS):
        connection.stop()
        connection.exited.result()


atexit.register(close_connections)
os.register_at_fork(after_in_child=disown_connections)
