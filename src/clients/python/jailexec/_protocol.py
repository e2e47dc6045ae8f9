"""The requests and operations of jailexec(1), as steps that either driver of _steps can run."""
from __future__ import annotations

import base64
import contextlib
import errno
import functools
import json
import os
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Union

from ._binary import Binary
from ._connection import INHERITED, Call, Connection
from ._records import Entry, Error, Output, Record, Result, build, bytes_of
from ._steps import Steps, in_thread, pause, until

Data = Union[str, bytes]
Path = Union[str, "os.PathLike[str]"]

# As many as a session runs at once. More wait for their turn.
JOBS = 128
# jailexec gives an interrupted cell two seconds, and then tells the caller that its variables are lost.
INTERRUPT_SECONDS = 2.5
# jailexec takes this much input whole or not at all, so a piece that it refused can be sent again.
INPUT_BYTES = 64 << 10


def as_bytes(data: Data) -> bytes:
    return data.encode(errors="surrogateescape") if isinstance(data, str) else data


def encode(data: Data) -> str:
    return base64.b64encode(as_bytes(data)).decode()


def given(fields: Record) -> Record:
    """None means that the keyword was not passed, so it must not replace a default."""
    return {key: value for key, value in fields.items() if value is not None}


def request_of(stdin: Data | None = None, **fields: Any) -> Record:
    fields["stdin_base64"] = fields.get("stdin_base64") if stdin is None else encode(stdin)
    if isinstance(fields.get("env"), Mapping):
        fields["env"] = dict(fields["env"])
    return given(fields)


def checked(result: Result) -> Result:
    if result.status == "error":
        raise Error(result.reason.message if result.reason else result.stderr, result)
    return result


def operate(connection: Connection, op: str, **fields: Any) -> Steps[Record]:
    result = yield from until(connection.send(request_of(op=op, **fields)).answer)
    if result.ok:
        return result.record
    message = result.reason.message if result.reason else result.stderr.removeprefix("jailexec: ").strip()
    if "errno" in result.record:
        raise OSError(getattr(errno, result.record["errno"], errno.EIO), message)
    raise Error(message, result)


def send_signal(connection: Connection, target: str | int, signal: int | str) -> Steps[None]:
    with contextlib.suppress(ProcessLookupError):
        yield from operate(connection, "signal", target=target, signal=signal)


def run_request(
    request: Record, options: Mapping[str, Any], on_stored: Callable[[bytes], None] | None = None
) -> Steps[Result]:
    binary = Binary(options)
    connection = Connection(binary.start("--jsonl", *binary.flags(options)))
    connection.on_stored = on_stored
    try:
        call = connection.send(request)
        connection.end_input()
        yield from until(connection.exited)
    except BaseException as error:
        connection.stop()
        if not isinstance(error, GeneratorExit):
            yield from until(connection.exited)
        raise
    return checked(call.answer.result())


def run(
    code: str | None = None,
    *,
    argv: Sequence[Path] | None = None,
    language: str | None = None,
    stdin: Data | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    tty: bool | None = None,
    id: str | int | None = None,
    meta: object = None,
    **options: Any,
) -> Steps[Result]:
    """Runs code, or the program `argv`, in a new jail. Any other keyword is a flag of jailexec(1), as timeout=10."""
    request = request_of(stdin, code=code, argv=argv, language=language, cwd=cwd, env=env, tty=tty, id=id, meta=meta)
    return run_request(request, options)


class BaseCommand:
    """A command that was started in a session."""

    def __init__(self, session: BaseSession, call: Call) -> None:
        # A session that nothing refers to is closed.
        self._session = session
        self._connection = session._connection
        self._call = call

    @property
    def done(self) -> bool:
        return self._call.end.done()

    @property
    def dropped_bytes(self) -> int:
        """How much output was dropped because too much was unread."""
        return self._call.dropped_bytes

    def _wait(self, timeout: float | None = None) -> Steps[Result]:
        """The result. After `timeout` seconds it raises TimeoutError, and the command goes on."""
        self._refuse_wait_in_fork()
        return self._session._finish(self._call, self._call.end, timeout)

    def _read(self, timeout: float | None = None) -> Steps[Output | None]:
        """The next piece of output, or None after the last."""
        self._refuse_wait_in_fork()
        while isinstance(piece := self._call.next_output(), Future):
            yield from until(piece, timeout)
        if piece is None:
            checked(self._call.end.result())
        return piece

    def _write(self, data: Data) -> Steps[None]:
        """Sends input, and waits while the command has much of it unread."""
        rest = memoryview(as_bytes(data))
        while rest:
            try:
                yield from self._operate("input", data_base64=encode(bytes(rest[:INPUT_BYTES])))
                rest = rest[INPUT_BYTES:]
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                yield from pause(0.05)

    def _end(self) -> Steps[None]:
        """Ends the input. It is no error if that, or the command, has ended."""
        if not self._has_ended_for_good():
            with contextlib.suppress(ProcessLookupError, BrokenPipeError):
                yield from self._operate("input", eof=True)

    def _kill(self, signal: int | str = "TERM") -> Steps[None]:
        """Sends a signal, by its number or by a name such as "TERM". It is no error if the command has ended."""
        if not self._has_ended_for_good():
            yield from send_signal(self._connection, self._call.id, signal)

    def _resize(self, rows: int, columns: int) -> Steps[None]:
        """Sets the size of the command's terminal."""
        yield from self._operate("resize", rows=rows, columns=columns)

    def _refuse_wait_in_fork(self) -> None:
        """The child of a fork has no thread that reads records, so it would wait for ever."""
        if self._connection.is_inherited and not self.done:
            raise Error(INHERITED)

    def _has_ended_for_good(self) -> bool:
        """A result is not enough: while the session is open, a signal still reaches what the command left behind."""
        return not self._connection.is_open and self.done and not self._call.end.exception()

    def _operate(self, op: str, **fields: Any) -> Steps[Record]:
        return operate(self._connection, op, target=self._call.id, **fields)


def drop_sandbox(binary: Binary, name: str) -> None:
    """A session with a copy-on-write workspace has one. If it was applied it stays, so that this can be undone."""
    # If jailexec was killed, its session may still be ending. This waits for that, and fails if it has gone.
    with contextlib.suppress(Error):
        binary.manage("session", "stop", name)
    with contextlib.suppress(Error):
        sandboxes = map(json.loads, binary.manage("sandbox", "list").splitlines())
        if any(each["name"] == name and not each.get("applies") for each in sandboxes):
            binary.manage("sandbox", "drop", name)


class BaseSession:
    """One jail for many commands. Each keyword is a flag of jailexec(1), as profile="dev"."""

    def __init__(self, session: str | None = None, **options: Any) -> None:
        self.name = f"python-{uuid.uuid4().hex[:16]}" if session is None else session
        self._binary = Binary(options)
        flags = self._binary.flags({"jobs": JOBS, **given(options), "session": self.name})
        on_exit = functools.partial(drop_sandbox, self._binary, self.name) if session is None else None
        self._connection = Connection(self._binary.start("--jsonl", *flags), on_exit=on_exit)
        weakref.finalize(self, self._connection.stop)

    def _open(self) -> Steps[None]:
        """jailexec reads no line before the session is up, so any answer shows that it is."""
        try:
            yield from send_signal(self._connection, uuid.uuid4().hex, "CONT")
        except BaseException as error:
            if not isinstance(error, GeneratorExit):
                yield from self._close()
            raise

    def _close(self) -> Steps[None]:
        """Ends what runs. If we started the session, ends that too, and waits until it is gone."""
        self._connection.stop()
        yield from until(self._connection.exited)

    def _start(self, code: str | None, fields: Record) -> Call:
        takes_input = fields.get("stdin") is None and not fields.get("background")
        defaults: Record = {"stream": True, "stdin_open": takes_input or None}
        return self._connection.send(request_of(code=code, **defaults | given(fields)))

    def _run(
        self,
        code: str | None = None,
        *,
        argv: Sequence[Path] | None = None,
        language: str | None = None,
        timeout: float | str | None = None,
        stdin: Data | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        **fields: Any,
    ) -> Steps[Result]:
        """Runs code, or the program `argv`. Any other keyword is a key of the request, as background=True."""
        if fields.get("tty") and stdin is None:
            # Else the terminal would wait for input, which only start() can give.
            stdin = b""
        fields |= {"code": code, "argv": argv, "language": language, "timeout": timeout, "cwd": cwd, "env": env}
        call = self._connection.send(request_of(stdin, **fields))
        return self._finish(call, call.answer, None)

    def _finish(self, call: Call, future: Future[Result], timeout: float | None) -> Steps[Result]:
        try:
            return checked((yield from until(future, timeout)))
        except (Exception, GeneratorExit):
            raise
        except BaseException:
            yield from self._interrupt(call)
            raise

    def _interrupt(self, call: Call) -> Steps[None]:
        """First as Ctrl-C, which keeps the shell's and the interpreter's state. Then kills whatever is left."""
        with contextlib.suppress(Error):
            try:
                self._connection.send({"op": "signal", "target": call.id, "signal": "INT"})
                yield call.end, INTERRUPT_SECONDS
            finally:
                killed = self._connection.send({"op": "signal", "target": call.id, "signal": "KILL"})
                # In a thread, so that it is done even if a second Ctrl-C ends our wait.
                job_killed = in_thread(lambda: self._kill_job_of(call))
            yield killed.answer, INTERRUPT_SECONDS
            yield job_killed, INTERRUPT_SECONDS
            yield call.end, INTERRUPT_SECONDS

    def _kill_job_of(self, call: Call) -> None:
        """A signal misses processes that left the command's group, as timeout(1) does. They go on as a job."""
        if job := call.answer.result().job:
            self._binary.manage("session", "kill", self.name, job)

    def _read_file(self, path: Path, **fields: Any) -> Steps[bytes]:
        """The file's content, as the payload sees it."""
        return bytes_of((yield from operate(self._connection, "read_file", path=path, **fields)), "data")

    def _write_file(self, path: Path, data: Data, **fields: Any) -> Steps[None]:
        """Writes the file with the payload's rights, and makes missing folders."""
        yield from operate(self._connection, "write_file", path=path, data_base64=encode(data), **fields)

    def _list_files(self, path: Path = ".", **fields: Any) -> Steps[list[Entry]]:
        """The folder's entries, sorted."""
        record = yield from operate(self._connection, "list_files", path=path, **fields)
        return [build(Entry, entry) for entry in record["entries"]]

    def _publish(self, port: int, host_port: int | None = None) -> Steps[int]:
        """Makes a port of the jail reachable on 127.0.0.1, and returns its number there."""
        record = yield from operate(self._connection, "publish", port=port, host_port=host_port)
        return int(record["host_port"])

    def _jobs(self) -> Steps[list[Result]]:
        """The jobs that run, and the last ones that have ended."""
        return [Result.of(json.loads(line)) for line in (yield from self._manage("jobs")).splitlines()]

    def _logs(self, job: str) -> Steps[bytes]:
        """The end of the job's stdout and stderr, as they came."""
        return self._manage("logs", job)

    def _kill(self, job: str) -> Steps[Result]:
        """Kills the job, and returns its result."""
        return Result.of(json.loads((yield from self._manage("kill", job))))

    def _manage(self, action: str, *operands: str) -> Steps[bytes]:
        if any(operand.startswith("-") for operand in operands):
            raise Error(f"{operands[0]!r} cannot name a job")
        return until(in_thread(lambda: self._binary.manage("session", action, self.name, *operands)))
