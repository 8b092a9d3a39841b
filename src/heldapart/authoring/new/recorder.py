"""Runs as `sitecustomize` in each Python that a recorded command starts, and notes the calls.

It is copied as text beside `core/plain.py`, so it imports nothing from heldapart.
"""

import functools
import importlib
import importlib.util
import inspect
import os
import sys
import threading
import traceback
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_MOST_CALLS = 100_000
_LONGEST = 1 << 20
_CONTAINERS = (list, tuple, set, frozenset)
_LEAVES = ("builtins", "decimal", "fractions", "datetime", "uuid", "numpy")


def install(file: str, module: str, name: str, folder: str) -> None:
    sys.meta_path.insert(0, _Finder(file, module, name, folder))
    here = os.path.dirname(__file__)
    # This file stands in the way of any `sitecustomize` that Python would have run.
    theirs = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if theirs and theirs.loader:
        theirs.loader.exec_module(importlib.util.module_from_spec(theirs))


class _Finder:
    """Wraps the function as soon as its module has run, before anything can import it by name."""

    def __init__(self, file: str, module: str, name: str, folder: str) -> None:
        self._file, self._module, self._name, self._folder = file, module, name, folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.rpartition(".")[2] != self._module.rpartition(".")[2]:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if not spec or (name != self._module and os.path.realpath(spec.origin or "") != self._file):
            return None
        loader: Any = spec.loader
        run = loader.exec_module

        def run_and_wrap(module: Any) -> None:
            run(module)
            if module.__name__ == name:
                self._wrap(module)

        loader.exec_module = run_and_wrap
        return spec

    def _wrap(self, owner: Any) -> None:
        *classes, name = self._name.split(".")
        owner = functools.reduce(getattr, classes, owner)
        noted = _noting(getattr(owner, name), self._folder)
        setattr(owner, name, staticmethod(noted) if classes else noted)


def _noting(function: Any, folder: str) -> Any:
    plain = importlib.import_module("_heldapart_plain")
    signature, inside = inspect.signature(function), threading.local()
    seen: set[int] = set()
    callers: set[str] = set()

    def write(line: str) -> None:
        with open(os.path.join(folder, f"{os.getpid()}.calls"), "ab", buffering=0) as file:
            file.write(line.encode() + b"\n")

    def note(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        try:
            line = plain.dumps({"input": _as_input(signature, args, kwargs)})
            if len(line) > _LONGEST:
                raise ValueError("more than 1 MB of arguments")
        except Exception as error:
            line = plain.dumps({"skipped": str(error)[:200]})
        if hash(line) not in seen:
            seen.add(hash(line))
            write(line)
            for frame, _ in traceback.walk_stack(sys._getframe()):
                if (file := frame.f_code.co_filename) not in callers:
                    callers.add(file)
                    is_main = frame.f_globals.get("__name__") == "__main__"
                    write(plain.dumps({"caller": os.path.realpath(file), "is_main": is_main}))

    @functools.wraps(function)
    def noted(*args: Any, **kwargs: Any) -> Any:
        if getattr(inside, "call", False) or len(seen) >= _MOST_CALLS:
            return function(*args, **kwargs)
        inside.call = True  # a function's calls to itself are no caller's cases
        try:
            note(args, kwargs)
            return function(*args, **kwargs)
        finally:
            inside.call = False

    for extra in ("cache_clear", "cache_info"):
        if hasattr(function, extra):
            setattr(noted, extra, getattr(function, extra))
    return noted


def _as_input(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _check_plain([args, kwargs])
    if not kwargs:
        return list(args)
    named = [p.name for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    only = any(p.kind is p.POSITIONAL_ONLY for p in signature.parameters.values())
    if not only and len(args) <= len(named):
        return dict(zip(named, args, strict=False)) | kwargs
    bound = signature.bind(*args, **kwargs)
    if bound.kwargs:
        raise ValueError("arguments both by position and by name")
    return list(bound.args)


def _check_plain(value: Any) -> None:
    """Encoding an iterator would use it up, and an object would come back as something else."""
    kind = type(value)
    if isinstance(value, (dict, *_CONTAINERS)) and not hasattr(value, "_fields"):
        for item in value.items() if isinstance(value, dict) else value:
            _check_plain(item)
    elif kind.__module__ not in _LEAVES or hasattr(kind, "__next__"):
        raise ValueError(f"a value of type {kind.__qualname__}")
