"""Asking one candidate on several cores, when its cases are slow and cores are idle."""

import contextlib
import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeVar

from heldapart.core.cases import Case

_WORTH_IT = 0.25  # seconds that a pass must be expected to take

T = TypeVar("T")
Ask = Callable[[Sequence[Case]], Generator[T, None, None]]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Spreader:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._busy = 0
        self.pace = 0.0  # seconds a case on one core, in the last pass that ran to its end

    def answers(self, ask: Ask[T], cases: Sequence[Case]) -> Generator[T, None, None]:
        """What `ask` would give, in the same order."""
        with self._lock:
            is_slow = self.pace * len(cases) > _WORTH_IT
            parts = max(1, min(cores() - self._busy, len(cases))) if is_slow else 1
            self._busy += parts
        try:
            start = time.monotonic()
            yield from ask(cases) if parts == 1 else _in_parts(ask, cases, parts)
            self.pace = (time.monotonic() - start) * parts / max(1, len(cases))
        finally:
            with self._lock:
                self._busy -= parts


def _in_parts(ask: Ask[T], cases: Sequence[Case], parts: int) -> Iterator[T]:
    stop = threading.Event()
    outboxes: list[queue.SimpleQueue[T | BaseException]] = [
        queue.SimpleQueue() for _ in range(parts)
    ]

    def work(part: int) -> None:
        try:
            with contextlib.closing(ask(cases[part::parts])) as answers:
                for answer in answers:
                    outboxes[part].put(answer)
                    if stop.is_set():
                        return
        except BaseException as error:
            outboxes[part].put(error)

    threads = [threading.Thread(target=work, args=(part,), daemon=True) for part in range(parts)]
    for thread in threads:
        thread.start()
    try:
        for i in range(len(cases)):
            if isinstance(got := outboxes[i % parts].get(), BaseException):
                raise got
            yield got
    except KeyboardInterrupt:
        threads.clear()  # closing the sandbox ends them
        raise
    finally:
        stop.set()
        for thread in threads:
            thread.join()
