"""The protocol's steps, once as blocking calls and once as coroutines."""
from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from . import _protocol
from ._protocol import BaseCommand, BaseSession
from ._records import Output
from ._steps import awaitable, blocking

run = blocking(_protocol.run)
run_async = awaitable(_protocol.run)


class Command(BaseCommand):
    """A command that Session.start began. Iterate over it for its output."""

    wait = blocking(BaseCommand._wait)
    read = blocking(BaseCommand._read)
    write = blocking(BaseCommand._write)
    end = blocking(BaseCommand._end)
    kill = blocking(BaseCommand._kill)
    resize = blocking(BaseCommand._resize)

    def __iter__(self) -> Iterator[Output]:
        while output := self.read():
            yield output


class AsyncCommand(BaseCommand):
    """A command that AsyncSession.start began. Use "async for" on it for its output."""

    wait = awaitable(BaseCommand._wait)
    read = awaitable(BaseCommand._read)
    write = awaitable(BaseCommand._write)
    end = awaitable(BaseCommand._end)
    kill = awaitable(BaseCommand._kill)
    resize = awaitable(BaseCommand._resize)

    async def __aiter__(self) -> AsyncIterator[Output]:
        while output := await self.read():
            yield output


class Session(BaseSession):
    """One jail for many commands. Each keyword is a flag of jailexec(1), as profile="dev"."""

    run = blocking(BaseSession._run)
    read_file = blocking(BaseSession._read_file)
    write_file = blocking(BaseSession._write_file)
    list_files = blocking(BaseSession._list_files)
    publish = blocking(BaseSession._publish)
    jobs = blocking(BaseSession._jobs)
    logs = blocking(BaseSession._logs)
    kill = blocking(BaseSession._kill)
    close = blocking(BaseSession._close)

    def __init__(self, session: str | None = None, **options: Any) -> None:
        super().__init__(session, **options)
        blocking(self._open)()

    def start(self, code: str | None = None, **fields: Any) -> Command:
        """Takes what run takes, and returns at once."""
        return Command(self, self._start(code, fields))

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncSession(BaseSession):
    """Session for asyncio. A bad option is raised by "async with", or else by the first call."""

    run = awaitable(BaseSession._run)
    read_file = awaitable(BaseSession._read_file)
    write_file = awaitable(BaseSession._write_file)
    list_files = awaitable(BaseSession._list_files)
    publish = awaitable(BaseSession._publish)
    jobs = awaitable(BaseSession._jobs)
    logs = awaitable(BaseSession._logs)
    kill = awaitable(BaseSession._kill)
    close = awaitable(BaseSession._close)

    def start(self, code: str | None = None, **fields: Any) -> AsyncCommand:
        """Takes what run takes, and returns at once."""
        return AsyncCommand(self, self._start(code, fields))

    async def __aenter__(self) -> AsyncSession:
        await awaitable(self._open)()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
