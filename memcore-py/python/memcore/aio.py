"""The asyncio interface: each call of `Memory`, made in a thread."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Generator, Iterable
from threading import Event
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, overload

from ._calls import CANCELLED
from .memory import Memory
from .records import Path, Record

P = ParamSpec("P")
R = TypeVar("R")


async def in_thread(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Like `asyncio.to_thread`, but a cancelled task also ends the thread's wait for memcore.

    Ctrl-C cancels a task in this way.
    """
    cancelled = Event()

    def run() -> R:
        CANCELLED.set(cancelled)
        return function(*args, **kwargs)

    try:
        return await asyncio.to_thread(run)
    finally:
        cancelled.set()


def _threaded(
    method: Callable[Concatenate[Memory, P], R],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, R]]:
    """The async form of a method of `Memory`."""

    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await in_thread(method, self.sync, *args, **kwargs)

    return call


class _Opening:
    """A memory that is yet to be opened, for `await` or `async with`."""

    def __init__(self, start: Callable[[], Memory]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, "AsyncMemory"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "AsyncMemory":
        self._memory = AsyncMemory(await in_thread(self._start))
        return self._memory

    async def __aexit__(self, *_: object) -> None:
        await self._memory.close()


def _opening(start: Callable[P, Memory]) -> "staticmethod[P, _Opening]":
    """The async form of `Memory.open` or `Memory.connect`."""

    @functools.wraps(start)
    def begin(*args: P.args, **kwargs: P.kwargs) -> _Opening:
        return _Opening(lambda: start(*args, **kwargs))

    return staticmethod(begin)


class AsyncMemory:
    """`Memory` for asyncio. `sync` is the same memory for code that may block."""

    def __init__(self, sync: Memory) -> None:
        self.sync = sync

    def project(self, name: str) -> Self:
        """A handle on another project of the same memory."""
        return type(self)(self.sync.project(name))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @overload
    async def get(self, ids: int) -> Record: ...
    @overload
    async def get(self, ids: Iterable[int]) -> list[Record]: ...
    async def get(self, ids: Any) -> Any:
        """The record with an id, or those with several."""
        return await in_thread(self.sync.get, ids)

    @overload
    async def export(self) -> list[Record]: ...
    @overload
    async def export(self, path: Path) -> int: ...
    async def export(self, path: Any = None) -> Any:
        """Every record of any status; or, written to a JSON Lines file, their number."""
        return await in_thread(lambda: self.sync.export(path))

    open = _opening(Memory.open)
    connect = _opening(Memory.connect)
    close = _threaded(Memory.close)
    call = _threaded(Memory.call)
    remember = _threaded(Memory.remember)
    remember_many = _threaded(Memory.remember_many)
    recall = _threaded(Memory.recall)
    timeline = _threaded(Memory.timeline)
    sessions = _threaded(Memory.sessions)
    session = _threaded(Memory.session)
    update = _threaded(Memory.update)
    supersede = _threaded(Memory.supersede)
    forget = _threaded(Memory.forget)
    import_ = _threaded(Memory.import_)
    flush = _threaded(Memory.flush)
    observe = _threaded(Memory.observe)
    context = _threaded(Memory.context)
    status = _threaded(Memory.status)
    list = _threaded(Memory.list)
