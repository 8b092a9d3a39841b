"""Sets a process up as its plan says."""

import atexit
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from . import process

_CLOCKS = ("perf_counter", "process_time", "thread_time", "time")


def start() -> None:
    sys.dont_write_bytecode = True
    here = process.current = process.Process(os.environ["HELDAPART_PLAN"])
    if here.plan["mode"] in ("scout", "watch"):
        from .watcher import Watcher

        here.watcher = Watcher(here)
        sys.setrecursionlimit(4 * sys.getrecursionlimit())  # each public call takes three frames
    elif here.plan["mode"] == "trace":
        _also_record_on_exit(here)
    if here.plan["noise"]:
        _disturb_clocks(here.plan["noise"], here.plan["program"] == "workload")
    here.hook_imports()
    if here.plan["program"] == "tests" and not here.unit:
        from . import unittest_hook

        unittest_hook.install(here)
    here.seed()
    atexit.register(here.finish)


def _also_record_on_exit(here: process.Process) -> None:
    """A forked worker, such as those of `multiprocessing`, ends with no `atexit`."""
    usual = os._exit

    def exit_now(status: int) -> Any:
        here.finish()
        usual(status)

    os._exit = exit_now


def _disturb_clocks(noise: int, is_workload: bool) -> None:
    """Make every duration come out otherwise, however it is rounded, so that it is masked."""

    def disturbed(clock: Callable[[], Any], step: float) -> Callable[[], Any]:
        first, readings = clock(), [0]

        def read() -> Any:
            readings[0] = min(readings[0] + 1, 1000)
            return type(first)(first + (clock() - first) * (1 + noise) + readings[0] * step)

        return staticmethod(read)  # callable, and as a class's attribute it does not bind

    for name in (*_CLOCKS, "monotonic") if is_workload else _CLOCKS:
        step = 0.0 if name == "monotonic" else 1.1371 * noise  # time-outs follow that clock
        setattr(time, name, disturbed(getattr(time, name), step))
        setattr(time, f"{name}_ns", disturbed(getattr(time, f"{name}_ns"), step * 1e9))
