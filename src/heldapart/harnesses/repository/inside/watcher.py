"""The outermost calls into the package: scouted in one run, watched and varied in the next.

A call's key is the same on both sides: its test, its function, a digest of its plain arguments,
and how many such calls came before it.
"""

import math
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FunctionType, ModuleType
from typing import Any

from ....behaviour.observe import Observer
from ....behaviour.variants import size
from . import describing, explorer
from .entries import CONSTRUCTORS, Entry, inside
from .package import Package
from .process import Process, cpu_clock, number, packed, work_clock
from .scenario import LIMIT, Step, fingerprint, masks, random_state, seed_for_a_call

CHANGED, AFFECTED, LATER = 3, 2, 1
"""How surely a call depends on the change. `LATER` calls use an object that such a call made."""

_RESUMED = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_MOST_CALLS = {"workload": 2000, "tests": 100, "doctests": 100}  # of one function in one test
_SCOUT_SECONDS = 1, 30  # a workload is cut short: after it reached the change, and in any case
_WATCH_SECONDS = 4


@dataclass
class Call:
    key: str
    function: str
    began: float
    size: int = 0
    seconds: float = 0
    strength: int = 0
    marks: set[int] = field(default_factory=set)


class Watcher:
    def __init__(self, here: Process) -> None:
        self.here, self.plan = here, here.plan
        self._package = Package(here, self)
        self.entries = self._package.entries
        self._is_scouting = self.plan["mode"] == "scout"
        self._is_workload = self.plan["program"] == "workload"
        self._watched = {key: rank for rank, key in enumerate(self.plan["watch"])}
        self._varied = {*self.plan["explore"], *self.plan["replay"], *self.plan["shrink"]}
        self._pending = {*self._watched, *self._varied}
        self._program = f"{number(fingerprint(sys.orig_argv[1:])):x}" if here.unit else ""
        self._observer = Observer(live=True, limit=LIMIT, roots=masks(here.root), seeded=True)
        self._pid, self._thread = os.getpid(), threading.get_ident()
        self._costs: list[float] = []
        self._is_watching = False
        self.begin()

    def begin(self) -> None:
        Entry.is_sampling = self.here.unit in self.plan["sampled"]
        self._counts: Counter[str] = Counter()
        self._calls: list[Call] = []
        self._lazy: list[Call] = []
        self._touched: set[int] = set()
        self._returned: set[type] = set()
        self._reached_at = math.inf

    def imported(self, module: ModuleType) -> None:
        self.entries.add(module)

    def end(self) -> None:
        if self._is_scouting and os.getpid() == self._pid:
            self._credit_lazy_calls()
            rows = [
                [c.key, c.function, c.strength, hash(frozenset(c.marks)), c.size, c.seconds]
                for c in self._calls
                if c.strength
            ]
            if rows:
                ran = {mark for call in self._calls for mark in call.marks} & self._package.changed
                self.here.write("calls", unit=self.here.unit, rows=rows, ran=sorted(ran))
        self.begin()

    def called(self, entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        caller = sys._getframe(3)
        is_inner = caller.f_code.co_filename in self.here.intercepted and (
            caller.f_code.co_flags & _RESUMED or caller.f_code.co_name == "<module>"
        )
        is_inner = is_inner and caller.f_globals.get("__name__") != "__main__"
        is_inner = is_inner and not self.plan["only"]
        del caller
        if not is_inner and not self._is_public(entry, args):
            result = entry.plain(*args, **kwargs)
            if type(result) is FunctionType and not self.here.unit:
                self._note_decorator(entry, result)
            return result
        token = inside.set(True)
        try:
            if is_inner or not (call := self._enter(entry, args, kwargs)):
                return entry.plain(*args, **kwargs)
            step, watch, result = self._before(call, entry, args, kwargs)
            try:
                if watch is None:
                    result = entry.plain(*args, **kwargs)
                else:
                    with watch:
                        result = entry.plain(*args, **kwargs)
                        watch.returned(args[0] if entry.name == "__init__" else result)
                return result
            finally:
                self._after(call, step, watch, entry, args, result)
        finally:
            inside.reset(token)

    async def awaited(self, entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self._is_public(entry, args):
            return await entry.plain(*args, **kwargs)
        token = inside.set(True)
        try:
            if not (call := self._enter(entry, args, kwargs)):
                return await entry.plain(*args, **kwargs)
            step, watch, result = self._before(call, entry, args, kwargs)
            try:
                if watch is None:
                    result = await entry.plain(*args, **kwargs)
                else:
                    with watch:
                        result = watch.returned(await entry.plain(*args, **kwargs))
                return result
            finally:
                self._after(call, step, watch, entry, args, result)
        finally:
            inside.set(token.old_value is True)  # a coroutine may be closed in another context

    def _note_decorator(self, entry: Entry, made: FunctionType) -> None:
        """A test file applies decorators as it is imported, before any test has begun."""
        if entry.kind == "closure" or self.entries.exported_as(entry.owner or entry.function):
            self.entries.add_closure(made, f"{entry.name}()")

    def _is_public(self, entry: Entry, args: tuple[Any, ...]) -> bool:
        exported = self.entries.exported_as
        if not self.here.unit or threading.get_ident() != self._thread:
            return False
        if self.plan["only"]:
            return True
        if entry.owner is None or not args or entry.kind == "staticmethod":
            return entry.kind == "closure" or bool(exported(entry.owner or entry.function))
        kind = _class_of(entry, args)
        return bool(
            exported(entry.owner)
            or kind in self._returned
            or exported(args[0])
            or any(exported(base) for base in kind.__mro__ if base in self.entries.classes)
        )

    def _enter(self, entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
        name = function = entry.name
        if entry.owner:
            kind = _class_of(entry, args) if args and entry.kind != "staticmethod" else entry.owner
            kind = next(base for base in kind.__mro__ if not base.__name__.startswith("_"))
            name, function = f"{kind.__name__}.{name}", f"{entry.owner.__name__}.{name}"
            if entry.name == "__call__" and (exported := self.entries.exported_as(args[0])):
                name = function = exported.partition(":")[2]
        patience = min(self._reached_at + _SCOUT_SECONDS[0], _SCOUT_SECONDS[1])
        if self._is_scouting and self._is_workload and cpu_clock() > patience:
            self._leave()
        self._counts[name] += 1
        if self._counts[name] > _MOST_CALLS[self.plan["program"]] or os.getpid() != self._pid:
            return None
        given = f"{name} {number(fingerprint([args, kwargs])):x}"
        self._counts[given] += 1
        key = f"{self.here.unit}\t{self._program} {given} {self._counts[given]}"
        return Call(key, function, cpu_clock())

    def _before(
        self, call: Call, entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Step | None, Any, Any]:
        """(the call as a step of an object's history, its watch, a stand-in for its result)."""
        if self._is_scouting:
            self._credit_lazy_calls()
            call.size = size([[_head(value) for value in (*args, *kwargs.values())]])
            values = (*args, *kwargs.values())
            if any(id(value) in self._touched for value in values):
                call.strength = LATER
            return None, None, None
        live = Step.of(entry, args, kwargs)
        if live and call.key in self._varied:
            explorer.vary(self._package, call.key, live)
        is_sample = entry.kind == "method" and entry.is_sampling
        if is_sample and len(self._package.used.setdefault(entry, [])) < 4:
            self._package.used[entry].append((args[1:], kwargs))
        step = self._package.history.freeze(live) if live else None
        is_due = call.key in self._watched and self._can_afford(self._watched[call.key])
        if not (is_due and live and entry.name != "__hash__") or self._is_watching:
            return step, None, None
        self._is_watching, call.began = True, work_clock()
        self._put_back = seed_for_a_call()
        self._random = random_state()
        self._text = None
        if self.plan["describe"]:
            self._text = describing.scenario(self._package, [live], [[live.args, live.kwargs]])
        self.here.tracer.take()
        watch = self._observer.watch(live.observed, tuple(live.args), kwargs)
        watch.thorough = False
        return step, watch, None

    def _can_afford(self, rank: int) -> bool:
        """Where watching is slow, both sides keep to the calls that the plan lists first."""
        spent, count = sum(self._costs), len(self._costs)
        if self.plan["leave"] or count < 5:
            return True
        return rank * spent / count < _WATCH_SECONDS and spent < 3 * _WATCH_SECONDS

    def _after(
        self,
        call: Call,
        step: Step | None,
        watch: Any,
        entry: Entry,
        args: tuple[Any, ...],
        result: Any,
    ) -> None:
        made = args[0] if entry.name == "__init__" else result
        if self.entries.is_ours(made):
            self._returned.add(type(made))
        elif type(made) is FunctionType:
            self.entries.add_closure(made, f"{call.function}()")
        if self._is_scouting:
            self._scouted(call, entry, args, made)
            return
        if step:
            self._package.history.note(step, args, made)
        if watch is not None:
            self._is_watching = False
            self._costs.append(work_clock() - call.began)
            if (state := random_state()) == self._random:
                self._put_back()  # else the test's later calls would not be those that were scouted
            if result is not NotImplemented:
                self.here.write(
                    "seen",
                    key=call.key,
                    observation=packed(watch.observation),
                    random=None if state == self._random else state,
                    text=self._text,
                )
        if (self._is_workload or self.plan["leave"]) and call.key in self._pending:
            self._pending.remove(call.key)
            if not any(f"\t{self._program} " in key for key in self._pending):
                self._leave()

    def _scouted(self, call: Call, entry: Entry, args: tuple[Any, ...], made: Any) -> None:
        call.seconds = round(cpu_clock() - call.began, 5)
        self._credit(call, self.here.tracer.take())
        objects = [value for value in (made, *args[:1]) if self.entries.is_ours(value)]
        names = {kind.__name__ for value in objects for kind in type(value).__mro__}
        if self.plan["everything"] or not names.isdisjoint(self.plan["classes"]):
            call.strength = max(call.strength, AFFECTED)
        if call.strength >= AFFECTED:
            self._reached_at = min(self._reached_at, call.began)
            self._touched.update(map(id, objects))
            if type(made) is FunctionType:
                self._lazy.append(call)
        is_lazy = issubclass(type(made), Iterator) and not hasattr(type(made), "__length_hint__")
        if is_lazy or hasattr(type(made), "__aiter__"):
            self._lazy.append(call)
        self._calls.append(call)

    def _credit_lazy_calls(self) -> None:
        """Code that ran between two calls belongs to an iterator that one of the last returned."""
        if marks := self.here.tracer.take():
            for call in self._lazy[-3:]:
                self._credit(call, marks)

    def _credit(self, call: Call, marks: set[str]) -> None:
        near = self._package.near(marks)
        call.marks |= near
        if not near.isdisjoint(self._package.changed):
            call.strength = CHANGED
        elif not near.isdisjoint(self._package.affected):
            call.strength = max(call.strength, AFFECTED)

    def _leave(self) -> None:
        """End a process that has nothing more to show."""
        self.end()
        os._exit(0)


def _class_of(entry: Entry, args: tuple[Any, ...]) -> type:
    takes_class = entry.kind == "classmethod" or entry.name == CONSTRUCTORS[1]
    return args[0] if takes_class and isinstance(args[0], type) else type(args[0])


def _head(value: Any) -> Any:
    return value[:200] if type(value) in (list, tuple) else value
