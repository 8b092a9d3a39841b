"""Runs in the sandbox beside the baseline, to see which lines run.

It is copied there as text, so it imports nothing from heldapart.
"""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

_function: Any = None
_files: dict[str, str] = {}
_left: dict[CodeType, set[int]] = {}
_reached: list[list[Any]] = []


def load(job: dict[str, Any], watched: list[str]) -> None:
    global _function
    _files.update({os.path.realpath(name): name for name in watched})
    sys.path[:0] = [os.path.abspath(folder) for folder in job["path"]]
    for name in [name for name in sys.modules if name.partition(".")[0] in job["shadows"]]:
        del sys.modules[name]
    sys.settrace(_on_call if watched else None)
    try:
        _function = importlib.import_module(job["module"])
    finally:
        sys.settrace(None)
    for name in job["function"].split("."):
        _function = getattr(_function, name)


def traced(*args: Any, **kwargs: Any) -> list[list[Any]]:
    """The [file, line] pairs that this call was the first to reach."""
    sys.settrace(_on_call)
    with contextlib.suppress(Exception, SystemExit):
        _finished(_function(*args, **kwargs))
    sys.settrace(None)
    new, _reached[:] = _reached[:], []
    return new


def given_to(module: str, name: str) -> Any:
    """What another helper makes of the function itself."""
    return getattr(importlib.import_module(module), name)(_function)


def _finished(value: Any) -> Any:
    return (
        iter(list(value)) if hasattr(value, "__next__") and isinstance(value, Iterator) else value
    )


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
