"""
Lets one piece of code serve both blocking callers and asyncio. It is a generator that yields each thing that it waits
for. A driver does the waiting, and throws Ctrl-C or a task's cancellation into it, so that it can clean up.
"""
from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Coroutine, Generator
from concurrent import futures
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Optional, TypeVar

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")
Wait = tuple["Future[Any]", Optional[float]]
Steps = Generator[Wait, None, T]

WAKERS: weakref.WeakKeyDictionary[Future[Any], set[Callable[[], None]]] = weakref.WeakKeyDictionary()


def until(future: Future[T], timeout: float | None = None) -> Steps[T]:
    if not future.done():
        yield future, timeout
    if not future.done():
        raise TimeoutError(f"nothing came within {timeout} s; the command goes on")
    return future.result()


def pause(seconds: float) -> Steps[None]:
    yield Future(), seconds


def in_thread(function: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, name="jailexec").start()
    return future


def wait_blocking(future: Future[Any], timeout: float | None) -> None:
    futures.wait([future], timeout)


def wakers_of(future: Future[Any]) -> set[Callable[[], None]]:
    """What is called when it is done. A future's own callbacks cannot be removed, so polling would pile them up."""
    fresh: set[Callable[[], None]] = set()
    wakers = WAKERS.setdefault(future, fresh)

    def wake_all(_: object) -> None:
        for wake in wakers.copy():
            wake()

    if wakers is fresh:
        future.add_done_callback(wake_all)
    return wakers


async def wait_async(future: Future[Any], timeout: float | None) -> None:
    # Blocking callers need not pay for this import.
    import asyncio

    loop = asyncio.get_running_loop()
    done = asyncio.Event()

    def wake() -> None:
        # The loop may have been closed since.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(done.set)

    wakers = wakers_of(future)
    timer = None if timeout is None else loop.call_later(timeout, done.set)
    try:
        wakers.add(wake)
        if not future.done():
            await done.wait()
    finally:
        wakers.discard(wake)
        if timer:
            timer.cancel()


def blocking(function: Callable[P, Steps[T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def drive(*arguments: P.args, **keywords: P.kwargs) -> T:
        steps = function(*arguments, **keywords)
        interruption: BaseException | None = None
        while True:
            try:
                wait = steps.throw(interruption) if interruption else next(steps)
            except StopIteration as end:
                value: T = end.value
                return value
            try:
                interruption = None
                wait_blocking(*wait)
            except BaseException as error:
                interruption = error

    return drive


def awaitable(function: Callable[P, Steps[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(function)
    async def drive(*arguments: P.args, **keywords: P.kwargs) -> T:
        steps = function(*arguments, **keywords)
        interruption: BaseException | None = None
        while True:
            try:
                wait = steps.throw(interruption) if interruption else next(steps)
            except StopIteration as end:
                value: T = end.value
                return value
            try:
                interruption = None
                await wait_async(*wait)
            except GeneratorExit:
                raise
            except BaseException as error:
                interruption = error

    return drive
