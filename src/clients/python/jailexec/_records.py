"""The records of jailexec-records(5), as objects."""
from __future__ import annotations

import base64
import dataclasses
from dataclasses import dataclass, field
from typing import Any, TypeVar

Record = dict[str, Any]
T = TypeVar("T")


class Error(Exception):
    """jailexec could not do what it was asked. `result` is its answer to the request, if it gave one."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Reason:
    """Why jailexec decided the outcome."""

    kind: str
    message: str
    rule: str | None = None
    hint: str | None = None
    retry_after_s: float | None = None


@dataclass(frozen=True)
class Finding:
    """A rule that matched the code."""

    rule: str
    action: str
    message: str = ""
    line: int | None = None
    column: int | None = None
    text: str | None = None
    hint: str | None = None


@dataclass(frozen=True)
class File:
    """A path of the workspace that was created, modified or deleted."""

    path: str
    change: str
    folder: bool = False


@dataclass(frozen=True)
class Entry:
    """A name in a folder."""

    name: str
    type: str
    size: int = 0


@dataclass(frozen=True)
class Image:
    """A picture that a cell made."""

    mime_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Output:
    """A piece of "stdout" or "stderr". `text` has U+FFFD where `data` is not UTF-8."""

    stream: str
    data: bytes

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def bytes_of(record: Record, key: str) -> bytes:
    exact = record.get(f"{key}_base64")
    return str(record.get(key, "")).encode() if exact is None else base64.b64decode(exact)


def build(kind: type[T], record: Record) -> T:
    """Keys that a later release adds are left out. Names that are not UTF-8 are spelled as os.fsdecode does."""
    keys = {each.name for each in dataclasses.fields(kind)} & record.keys()
    exact = {key: bytes_of(record, key).decode(errors="surrogateescape") for key in keys if f"{key}_base64" in record}
    return kind(**{key: record[key] for key in keys} | exact)


@dataclass(frozen=True)
class Result:
    """How a request or a job ended. `record` and `check` are the whole records."""

    status: str
    exit_code: int | None
    stdout: str
    stderr: str
    value: str | None
    reason: Reason | None
    hint: str | None
    job: str | None
    files: list[File]
    images: list[Image]
    findings: list[Finding]
    warnings: list[str]
    truncated: bool
    record: Record = field(repr=False)
    check: Record | None = field(repr=False)

    @classmethod
    def of(cls, record: Record, check: Record | None = None) -> Result:
        reason = build(Reason, record["reason"]) if "reason" in record else None
        return cls(
            status=record["status"],
            exit_code=record.get("exit_code"),
            stdout=record.get("stdout", ""),
            stderr=record.get("stderr", ""),
            value=record.get("value"),
            reason=reason,
            hint=record.get("hint", reason.hint if reason else None),
            job=record.get("job"),
            files=[build(File, each) for each in record.get("files", [])],
            images=[Image(each["mime_type"], bytes_of(each, "data")) for each in record.get("images", [])],
            findings=[build(Finding, each) for each in (check or {}).get("findings", [])],
            warnings=list(dict.fromkeys([*(check or {}).get("warnings", []), *record.get("warnings", [])])),
            truncated=record.get("truncated", False),
            record=record,
            check=check,
        )

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def stdout_bytes(self) -> bytes:
        return bytes_of(self.record, "stdout")

    @property
    def stderr_bytes(self) -> bytes:
        return bytes_of(self.record, "stderr")
