"""A batch of requests as Ray tasks, and a session as a Ray actor. See jailexec-ray(7)."""
from __future__ import annotations

import collections
import json
import math
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import ray

from . import _api
from ._binary import Binary
from ._connection import line_of
from ._protocol import Data, Path, request_of, run_request
from ._records import Entry, Error, Record, Result
from ._steps import blocking

__all__ = ["Batch", "LedgerError", "Session", "SessionLost", "resources", "run_batch"]


@dataclass(frozen=True)
class Batch:
    """One result for each request, in their order, and how often each was given to Ray."""

    results: list[Result]
    attempts: list[int]

    @property
    def retried(self) -> int:
        return sum(count > 1 for count in self.attempts)


class LedgerError(Error):
    """The records could not be merged, or the merged ledger does not verify. `batch` has a batch's results."""

    batch: Batch | None = None


class SessionLost(Error):
    """The session's worker or node has died."""


class _Ledger:
    """The ledger on this machine that the workers' records go into."""

    def __init__(self, state: Path | None, options: Mapping[str, Any]) -> None:
        self._binary = Binary({"state": state, "binary": options.get("binary")})

    def merge(self, lines: Sequence[bytes]) -> None:
        if lines:
            self._log("import", stdin=b"".join(lines))

    def verify(self) -> None:
        record = json.loads(self._log("verify", statuses=(0, 1)))
        if record["status"] != "ok":
            raise LedgerError(f"the merged ledger does not verify: {record.get('message')}")

    def _log(self, action: str, **more: Any) -> bytes:
        try:
            return self._binary.manage("log", action, **more)
        except Error as error:
            raise LedgerError(f"log {action}: {error}") from error


def _read_limits(options: Mapping[str, Any]) -> Record | Error:
    try:
        binary = Binary(options)
        output = binary.call("--dry-run", *binary.flags(options), "--", "true", statuses=(0, 126))
    except Error as error:
        return error
    check, *plans = map(json.loads, output.splitlines())
    refusal = "; ".join(finding["message"] for finding in check.get("findings", []))
    return cast(Record, plans[0]["limits"]) if plans else Error(f"these options let nothing run: {refusal}")


def resources(ray_options: Mapping[str, Any] | None = None, **options: Any) -> dict[str, Any]:
    """
    Ray's options for one jail: its limits as num_cpus and memory, and `ray_options` over those. A worker is asked, as
    the policy files and images are there.
    """
    Binary(options).flags(options)
    task = ray.remote(_read_limits).options(**{**(ray_options or {}), "num_cpus": 0, "memory": None})
    limits = ray.get(task.remote(options))
    if isinstance(limits, Error):
        raise limits
    # Ray takes a fraction only below 1.
    cpus = limits["cpu"] if limits["cpu"] < 1 else math.ceil(limits["cpu"])
    return {"num_cpus": cpus, "memory": limits["memory_bytes"], **(ray_options or {})}


def _run_one(request: Record, options: Mapping[str, Any]) -> tuple[Result, list[bytes]]:
    """The records travel with their result, so we have them whatever then happens to the node."""
    stored: list[bytes] = []
    try:
        return blocking(run_request)(request, options, stored.append), stored
    except Error as error:
        if error.result is None:
            raise
        return error.result, stored


def _batch_request(given: str | Mapping[str, Any]) -> Record:
    request = request_of(**({"code": given} if isinstance(given, str) else given))
    # Each attempt has the same id. What cannot be sent is raised here, and not taken for a lost worker.
    return cast(Record, json.loads(line_of({"id": uuid.uuid4().hex[:16]} | request)))


def _lost(request: Record, attempts: int, error: Exception) -> Result:
    message = f"no result came in {attempts} attempts, though the code may have run: {getattr(error, 'cause', error)}"
    labels = {key: request[key] for key in ("id", "meta") if key in request}
    return Result.of({"type": "result", **labels, "status": "lost", "reason": {"kind": "host", "message": message}})


def run_batch(
    requests: Iterable[str | Mapping[str, Any]],
    *,
    retries: int = 2,
    merge_into: Path | None = None,
    ray_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Batch:
    """
    Runs each request, which is code or a dict of a request's keys, as a task with a jail of its own. If its worker is
    lost it is run again, up to `retries` times, and then gets the status "lost". Any other keyword is a flag.
    """
    if isinstance(requests, (str, Mapping)):
        raise TypeError("run_batch takes a list of requests")
    batch = [_batch_request(each) for each in requests]
    ledger = _Ledger(merge_into, options)
    # Ray would retry too, but does not say how often it did.
    task = ray.remote(_run_one).options(**resources(ray_options, **options) | {"max_retries": 0})
    attempts = [0] * len(batch)
    results: dict[int, Result] = {}
    lines: list[bytes] = []
    waiting: dict[Any, int] = {}

    def submit(index: int) -> None:
        attempts[index] += 1
        waiting[task.remote(batch[index], options | {"ledger": True})] = index

    try:
        for index in range(len(batch)):
            submit(index)
        while waiting:
            ray.wait(list(waiting))
            for reference in ray.wait(list(waiting), num_returns=len(waiting), timeout=0)[0]:
                index = waiting.pop(reference)
                try:
                    results[index], stored = ray.get(reference)
                    lines += stored
                except ray.exceptions.RayError as error:
                    if attempts[index] <= retries:
                        submit(index)
                    else:
                        results[index] = _lost(batch[index], attempts[index], error)
    finally:
        for reference in waiting:
            ray.cancel(reference)

    done = Batch([results[index] for index in range(len(batch))], attempts)
    try:
        if lines:
            ledger.merge(lines)
            ledger.verify()
    except LedgerError as error:
        error.batch = done
        raise
    return done


class _Actor:
    """Each answer is a value or an exception, with the records that were stored since the last."""

    def __init__(self) -> None:
        self._stored: collections.deque[bytes] = collections.deque()

    def open(self, options: Mapping[str, Any]) -> tuple[Any, list[bytes]]:
        def start() -> None:
            self._session = _api.Session(**options)
            self._session._connection.on_stored = self._stored.append

        return self._answer(start)

    def call(self, method: str, *arguments: Any, **keywords: Any) -> tuple[Any, list[bytes]]:
        return self._answer(lambda: getattr(self._session, method)(*arguments, **keywords))

    def _answer(self, work: Callable[[], object]) -> tuple[Any, list[bytes]]:
        try:
            value = work()
        except Exception as error:
            value = error
        return value, [self._stored.popleft() for _ in range(len(self._stored))]


class Session:
    """A jailexec.Session in an actor. Its calls run one at a time, and none is ever retried."""

    def __init__(
        self, *, merge_into: Path | None = None, ray_options: Mapping[str, Any] | None = None, **options: Any
    ) -> None:
        self._ledger = _Ledger(merge_into, options)
        self._has_merged = False
        self._is_closed = False
        # A restart would give an empty session that passes for the old one.
        declared = resources(ray_options, **{"session": uuid.uuid4().hex} | options)
        self._actor = ray.remote(_Actor).options(**declared | {"max_restarts": 0}).remote()
        try:
            self._receive(self._actor.open.remote(options | {"ledger": True}))
        except BaseException:
            ray.kill(self._actor)
            raise

    def run(self, code: str | None = None, **fields: Any) -> Result:
        return cast(Result, self._call("run", code, **fields))

    def read_file(self, path: Path, **fields: Any) -> bytes:
        return cast(bytes, self._call("read_file", path, **fields))

    def write_file(self, path: Path, data: Data, **fields: Any) -> None:
        self._call("write_file", path, data, **fields)

    def list_files(self, path: Path = ".", **fields: Any) -> list[Entry]:
        return cast("list[Entry]", self._call("list_files", path, **fields))

    def jobs(self) -> list[Result]:
        return cast("list[Result]", self._call("jobs"))

    def logs(self, job: str) -> bytes:
        return cast(bytes, self._call("logs", job))

    def kill(self, job: str) -> Result:
        return cast(Result, self._call("kill", job))

    def close(self) -> None:
        """Ends the session and its actor, and verifies the merged ledger. A lost session closes without an error."""
        if self._is_closed:
            return
        try:
            self._call("close")
        except SessionLost:
            pass
        finally:
            self._is_closed = True
            ray.kill(self._actor)
        if self._has_merged:
            self._ledger.verify()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        if self._is_closed:
            raise Error("the session is closed")
        return self._receive(self._actor.call.remote(method, *arguments, **keywords))

    def _receive(self, reference: Any) -> Any:
        try:
            value, lines = ray.get(reference)
        except (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError) as error:
            raise SessionLost(f"the session is lost, and this call may or may not have run: {error}") from error
        except KeyboardInterrupt:
            # Ray cannot interrupt one call of an actor, and close() would wait behind it.
            ray.kill(self._actor)
            raise
        self._ledger.merge(lines)
        self._has_merged = self._has_merged or bool(lines)
        if isinstance(value, Exception):
            raise value
        return value
