"""Runs in the sandbox beside the baseline, to see which lines run.

It is copied there as text, so it imports nothing from heldapart.
"""

import contextlib
import importlib
import itertools
import os
import sys
from types import CodeType, FrameType
from typing import Any

_MAX_ITEMS = 1000
_function: Any = None
_owner: Any = None
_files: dict[str, str] = {}
_left: dict[CodeType, set[int]] = {}
_reached: list[list[Any]] = []


def load(job: dict[str, Any], watched: list[str]) -> None:
    global _function, _owner
    _files.update({os.path.realpath(name): name for name in watched})
    sys.path[:0] = [os.path.abspath(folder) for folder in job["path"]]
    for name in [name for name in sys.modules if name.partition(".")[0] in job["shadows"]]:
        del sys.modules[name]
    sys.settrace(_on_call if watched else None)  # it stays on: arguments are built between calls
    _function = importlib.import_module(job["module"])
    for name in job["function"].split("."):
        _owner, _function = _function, getattr(_function, name)
    if not callable(_function):  # a property
        _function = getattr(_function, "fget", None) or getattr(_function, "func", _function)


def traced(*args: Any, **kwargs: Any) -> list[list[Any]]:
    """The [file, line] pairs that this call was the first to reach."""
    sys.settrace(_on_call)
    with contextlib.suppress(Exception, SystemExit):
        _finish(_function(*args, **kwargs))
    new, _reached[:] = _reached[:], []
    return new


def given_to(module: str, name: str, is_method: bool) -> Any:
    """What another helper makes of the function itself, and of a method's class."""
    return getattr(importlib.import_module(module), name)(_function, _owner if is_method else None)


def _finish(value: Any) -> None:
    if hasattr(value, "__next__"):
        list(itertools.islice(value, _MAX_ITEMS))
    elif hasattr(value, "__await__") or hasattr(value, "__anext__"):
        importlib.import_module("asyncio").run(_awaited(value))


async def _awaited(value: Any) -> None:
    if hasattr(value, "__await__"):
        await value
    else:
        for _ in range(_MAX_ITEMS):
            await anext(value)


def _on_call(frame: FrameType, event: str, _: Any) -> Any:
    code = frame.f_code
    if (left := _left.get(code)) is None:
        is_watched = os.path.realpath(code.co_filename) in _files
        left = _left[code] = {line for *_, line in code.co_lines() if line and is_watched}
    return _on_line(frame, event, None) if left else None


def _on_line(frame: FrameType, event: str, _: Any) -> Any:
    code, line = frame.f_code, frame.f_lineno
    if line in (left := _left[code]):
        left.remove(line)
        _reached.append([_files[os.path.realpath(code.co_filename)], line])
    return _on_line
