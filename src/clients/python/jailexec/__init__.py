"""Run untrusted code in a jail. See jailexec-python(7)."""
from ._api import AsyncCommand, AsyncSession, Command, Session, run, run_async
from ._records import Entry, Error, File, Finding, Image, Output, Reason, Result

__all__ = [
    "AsyncCommand",
    "AsyncSession",
    "Command",
    "Entry",
    "Error",
    "File",
    "Finding",
    "Image",
    "Output",
    "Reason",
    "Result",
    "Session",
    "run",
    "run_async",
]
