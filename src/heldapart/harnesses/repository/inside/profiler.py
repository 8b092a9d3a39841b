"""Profiles every Python that a workload starts. It is put first on the path, as `sitecustomize`.

With no lines to time, cProfile records functions and their callers. With some, a trace function
counts and times each of those lines, and notes the shape of the functions' arguments.
"""

import atexit
import json
import os
import sys
import threading
import time
from collections import defaultdict
from importlib import import_module
from types import CodeType, FrameType, GetSetDescriptorType
from typing import Any

_SIZED = (str, bytes, list, tuple, set, frozenset, dict)
_MOST_FIELDS = 6
_BATCH = 30_000  # lines of one function; after each batch, half as many of its calls are traced
_GOLDEN = 0.6180339887498949  # its multiples fall evenly, in step with no pattern of calls
_PAUSE = 2e-4  # seconds; another process's turn on the core is longer
_read_at = _away = 0.0


def _clock() -> float:
    """CPU time. That is slow to read, so the wall clock stands in between pauses."""
    global _read_at, _away
    now = time.perf_counter()
    if now - _read_at > _PAUSE:
        _away = now - time.process_time()
    _read_at = now
    return now - _away


class Functions:
    def __init__(self) -> None:
        self._profiles: list[Any] = []

    def start(self) -> None:
        if sys.version_info < (3, 12):  # later, one profiler sees all threads
            threading.setprofile(self._start_here)
        self._start_here()

    def clear(self) -> None:
        for profile in self._profiles:
            profile.disable()
        self._profiles = []
        self._start_here()

    def stop(self) -> list[Any]:
        """For each function: its place, calls, own and total time, and the same for its callees."""
        rows = []
        for profile in self._profiles:
            profile.disable()
            for entry in profile.getstats():
                rows.append([*_figures(entry), [_figures(call) for call in entry.calls or ()]])
        return rows

    def _start_here(self, *_: object) -> None:
        self._profiles.append(import_module("cProfile").Profile())
        self._profiles[-1].enable()


def _figures(entry: Any) -> list[Any]:
    code = entry.code
    is_python = isinstance(code, CodeType)
    place = [code.co_filename, code.co_firstlineno, code.co_name] if is_python else ["", 0, code]
    return [place, entry.callcount, entry.inlinetime, entry.totaltime]


class Lines:
    """A line's CPU time runs until the next line of its frame, so it includes what it calls."""

    def __init__(self, spans: dict[str, list[list[int]]]) -> None:
        self._spans = spans
        self._wanted: dict[CodeType, bool] = {_idle.__code__: True}
        self._unseen = 0.0
        """The part of an event's cost that lies outside our own readings of the clock."""
        self.clear()

    def start(self) -> None:
        # It varies by more than a simple line costs, and taking off too much would hide those.
        self._unseen = 0.8 * min(self._calibrate() for _ in range(5))
        threading.settrace(self._called)
        sys.settrace(self._called)

    def clear(self) -> None:
        self._lines: dict[CodeType, dict[int, list[float]]] = defaultdict(dict)
        self._calls: dict[CodeType, int] = defaultdict(int)
        self._shapes: dict[CodeType, list[str]] = defaultdict(list)
        self._steps: dict[CodeType, list[int]] = defaultdict(lambda: [0])
        self._depth: dict[CodeType, int] = defaultdict(int)
        self._overhead = 0.0

    def stop(self) -> list[Any]:
        sys.settrace(None)
        return [
            [[code.co_filename, code.co_firstlineno, code.co_name], dict(lines), self._shapes[code]]
            for code, lines in list(self._lines.items())
        ]

    def _calibrate(self) -> float:
        sys.settrace(self._called)
        _idle()
        sys.settrace(None)
        hits, seconds = map(sum, zip(*self._lines[_idle.__code__].values(), strict=True))
        self.clear()
        began = _clock()
        _idle()
        return max(0.0, float(seconds - (_clock() - began)) / hits)

    def _called(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if (is_wanted := self._wanted.get(code)) is None:
            spans = self._spans.get(code.co_filename, ())
            is_inside = any(first <= code.co_firstlineno <= last for first, last in spans)
            is_wanted = self._wanted[code] = is_inside and code.co_name != "<module>"
        self._overhead += self._unseen
        if not is_wanted:
            return None
        began = _clock()
        count = self._calls[code] = self._calls[code] + 1
        if not count & (count - 1):  # calls 1, 2, 4, 8 and so on
            self._shapes[code].append(_arguments(frame))
        steps = self._steps[code]
        weight = 1 << min(steps[0] // _BATCH, 20)
        if count * _GOLDEN % 1 * weight >= 1:
            frame.f_trace = None  # a generator keeps the one from its last turn
            self._overhead += _clock() - began
            return None
        self._depth[code] += 1
        lines, current, since = self._lines[code], [0, 0.0], 0.0
        is_outermost = self._depth[code] == 1

        def stepped(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal current, since
            now = _clock()
            if is_outermost:  # a recursive call's time is in its caller's line already
                current[1] += weight * (now - self._overhead - since)
            if event == "line":
                current = lines.setdefault(frame.f_lineno, [0, 0.0])
                current[0] += weight
                steps[0] += 1
            elif event == "return":
                self._depth[code] -= 1
            since = now - self._overhead
            self._overhead += _clock() - now + self._unseen
            return stepped

        self._overhead += _clock() - began
        return stepped


def _idle() -> None:
    for _ in range(200):
        pass


def _arguments(frame: FrameType) -> str:
    code, values = frame.f_code, frame.f_locals
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    shapes = {name: _shape(values[name]) for name in names if name in values}
    if "self" in shapes:
        shapes["self"] += _fields(values["self"])
    return ", ".join(f"{name}: {shape}" for name, shape in shapes.items())


def _fields(value: object) -> str:
    """A method's input is often in its object."""
    getter = next((vars(c)["__dict__"] for c in type(value).__mro__ if "__dict__" in vars(c)), None)
    fields = getter.__get__(value) if type(getter) is GetSetDescriptorType else {}
    shapes = [f"{name}: {_shape(each, 1)}" for name, each in list(fields.items())[:_MOST_FIELDS]]
    return f"({', '.join(shapes)})" if shapes else ""


def _shape(value: Any, depth: int = 2) -> str:
    """Its type and size. None of the project's code is run to find them."""
    kind = type(value)
    if kind.__module__.startswith(("numpy", "pandas")) and hasattr(kind, "shape"):
        sizes = "x".join(map(str, getattr(value, "shape", ())))
        return f"{kind.__name__}[{sizes} {getattr(value, 'dtype', '')}".rstrip() + "]"
    if kind not in _SIZED:
        return "None" if value is None else kind.__name__
    inner = ""
    if value and depth and kind not in (str, bytes):
        first = next(iter(value))
        inner = f" of {_shape(first, depth - 1)}"
        inner += f": {_shape(value[first], depth - 1)}" if kind is dict else ""
    return f"{kind.__name__}[{len(value)}{inner}]"


def _start() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    root = os.path.dirname(os.path.dirname(folder))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    del sys.modules[__name__]
    import_module(__name__)  # the gate's own, which pins the imports
    with open(f"{folder}/spans.json", encoding="utf-8") as file:
        spans = {f"{root}/{path}": found for path, found in json.load(file).items()}
    profiler = Lines(spans) if spans else Functions()
    usual_exit = os._exit

    def save() -> None:
        found = {"root": root, "rows": profiler.stop()}
        with open(f"{folder}/{os.getpid()}.profile", "w", encoding="utf-8") as file:
            json.dump(found, file)

    def exit_now(status: int) -> Any:
        """A forked worker, such as those of `multiprocessing`, ends with no `atexit`."""
        save()
        usual_exit(status)

    os._exit = exit_now
    os.register_at_fork(after_in_child=profiler.clear)
    atexit.register(save)
    profiler.start()


if __name__ == "sitecustomize":
    _start()
