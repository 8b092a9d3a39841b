"""Iterators and coroutines: how far one has been consumed, and running one to its end."""

from __future__ import annotations

import io
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Iterable, Iterator
    from typing import Any

_loops: list[Any] = []


class Counted:
    """An iterator that knows how many items were taken from it, and offers nothing else."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)
        self.taken = 0

    def __iter__(self) -> Counted:
        return self

    def __next__(self) -> Any:
        item = next(self._items)
        self.taken += 1
        return item


def position(value: Any) -> int | None:
    """A number that grows by one with each item taken. None if it cannot be told unnoticed."""
    kind = type(value)
    if kind is Counted:
        return int(value.taken)
    if kind.__module__ == "builtins" and hasattr(kind, "__length_hint__"):
        return -int(value.__length_hint__())
    return None


def is_iterator(value: object) -> bool:
    kind = type(value)
    lazy = hasattr(kind, "__next__") or hasattr(kind, "__anext__")
    return lazy and not issubclass(kind, io.IOBase)


def synchronous(value: Any) -> Iterator[Any]:
    """An ordinary iterator over an ordinary or an asynchronous one."""
    if hasattr(type(value), "__next__"):
        return value  # type: ignore[no-any-return]
    return _awaited(value)


def _awaited(value: Any) -> Iterator[Any]:
    while True:
        try:
            yield wait(value.__anext__())
        except StopAsyncIteration:
            return


def finish(result: Any) -> Any:
    """What a coroutine returns. Any other result is returned as it is."""
    return wait(result) if type(result) is types.CoroutineType else result


def wait(awaitable: Awaitable[Any]) -> Any:
    """Run an awaitable on one event loop that this process keeps."""
    import asyncio

    if not _loops or _loops[0].is_closed():
        _loops[:] = [asyncio.new_event_loop()]
    return _loops[0].run_until_complete(awaitable)


def forget_loops() -> None:
    """In a fork, the parent's event loops cannot be used."""
    _abandoned.extend(_loops)
    _loops.clear()
    if "asyncio" in sys.modules:
        sys.modules["asyncio"]._set_running_loop(None)


_abandoned: list[Any] = []
"""Closing a loop would take its descriptors out of the selector that the parent shares."""
