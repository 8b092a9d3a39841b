"""Runs as `sitecustomize` in each Python that a recorded command starts, and notes the calls.

It is copied as text beside `core/plain.py` and `behaviour/`, so it imports nothing from heldapart.
"""

import contextlib
import contextvars
import functools
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_MAX_DISTINCT = 100_000
_MAX_IN_ORDER = 20_000
_LONGEST = 1 << 20


def install(file: str, module: str, name: str, folder: str) -> None:
    sys.meta_path.insert(0, finder := _Finder(file, module, name, folder))
    if os.path.realpath(getattr(sys.modules.get(module), "__file__", None) or "") == file:
        finder.wrap(sys.modules[module])  # one of the standard library's that this file imports
    here = os.path.dirname(__file__)
    # This file stands in the way of any `sitecustomize` that Python would have run.
    theirs = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if theirs and theirs.loader:
        theirs.loader.exec_module(importlib.util.module_from_spec(theirs))


class _Finder:
    """Wraps the function as soon as its module has run, before anything can import it by name."""

    def __init__(self, file: str, module: str, name: str, folder: str) -> None:
        self._file, self._module, self._name, self._folder = file, module, name, folder
        self._followed: set[type] = set()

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
                self.wrap(module)

        loader.exec_module = run_and_wrap
        return spec

    def wrap(self, module: Any) -> None:
        plain = importlib.import_module("_heldapart_plain")
        histories = importlib.import_module("_heldapart_behaviour.histories").Histories(plain.New)
        package = module.__name__.partition(".")[0]
        for value in list(vars(module).values()):
            if isinstance(value, type) and value.__module__.partition(".")[0] == package:
                for kind in value.__mro__[:-1]:
                    if kind.__module__.partition(".")[0] == package and kind not in self._followed:
                        self._followed.add(kind)
                        histories.follow(kind)
        *classes, name = self._name.split(".")
        owner = functools.reduce(getattr, classes, module)
        member = inspect.getattr_static(owner, name)
        log = _Log(plain, histories, self._folder)
        if isinstance(member, type):
            member.__init__ = log.noting(member.__init__, skip=1)  # type: ignore[misc]
        elif isinstance(member, staticmethod | classmethod):
            setattr(owner, name, staticmethod(log.noting(getattr(owner, name))))
        elif isinstance(member, property):
            setattr(owner, name, member.getter(log.noting(member.fget)))
        elif isinstance(member, functools.cached_property):
            member.func = log.noting(member.func)
        else:
            setattr(owner, name, log.noting(member))


class _Log:
    """Writes a line for each call: the input, or the number of the earlier line that has it."""

    def __init__(self, plain: Any, histories: Any, folder: str) -> None:
        self._plain, self._histories, self._folder = plain, histories, folder
        self._inside = contextvars.ContextVar("inside", default=False)
        self._pid = 0
        self._numbers: dict[int, int] = {}
        self._callers: set[str] = set()
        self._count = 0

    def noting(self, function: Any, skip: int = 0) -> Any:
        """`function`, which now notes its calls, less the first `skip` arguments."""
        signature = inspect.signature(function)
        signature = signature.replace(parameters=list(signature.parameters.values())[skip:])

        @contextlib.contextmanager
        def noted(args: Any, kwargs: dict[str, Any]) -> Iterator[Any]:
            if not self._inside.get():  # a function's calls to itself are no caller's cases
                token = self._inside.set(True)
                try:
                    passed = self._note(signature, args[skip:], kwargs)
                    yield (*args[:skip], *passed[0]), passed[1]
                finally:
                    self._inside.reset(token)
            else:
                yield args, kwargs

        def ordinary(*args: Any, **kwargs: Any) -> Any:
            with noted(args, kwargs) as (args, kwargs):
                return function(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with noted(args, kwargs) as (args, kwargs):
                return await function(*args, **kwargs)

        wrapper = functools.wraps(function)(
            awaited if inspect.iscoroutinefunction(function) else ordinary
        )
        for extra in ("cache_clear", "cache_info"):
            if hasattr(function, extra):
                setattr(wrapper, extra, getattr(function, extra))
        return wrapper

    def _note(self, signature: inspect.Signature, args: Any, kwargs: dict[str, Any]) -> Any:
        """Returns the arguments to pass on, since an iterator among them has been read."""
        if self._pid != os.getpid():  # each process has a file and numbers of its own
            self._pid, self._numbers, self._count = os.getpid(), {}, 0
        if len(self._numbers) >= _MAX_DISTINCT:
            return args, kwargs
        passed, recipes = [*args, *kwargs.values()], []
        try:
            for position, value in enumerate(passed):
                recipe, passed[position] = self._histories.of_argument(value)
                if isinstance(recipe, Exception):
                    raise recipe
                recipes.append(recipe)
            named = dict(zip(kwargs, recipes[len(args) :], strict=True))
            line = self._plain.dumps({"input": _as_input(signature, recipes[: len(args)], named)})
            if len(line) > _LONGEST:
                raise ValueError("more than 1 MB of arguments")
        except Exception as error:
            line = self._plain.dumps({"skipped": str(error)[:200]})
        self._count += 1
        if hash(line) not in self._numbers:
            self._numbers[hash(line)] = len(self._numbers)
            self._write(line)
            self._note_callers()
        elif self._count <= _MAX_IN_ORDER:
            self._write(self._plain.dumps({"again": self._numbers[hash(line)]}))
        return passed[: len(args)], dict(zip(kwargs, passed[len(args) :], strict=True))

    def _note_callers(self) -> None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if (file := frame.f_code.co_filename) not in self._callers:
                self._callers.add(file)
                is_main = frame.f_globals.get("__name__") == "__main__"
                self._write(
                    self._plain.dumps({"caller": os.path.realpath(file), "is_main": is_main})
                )

    def _write(self, line: str) -> None:
        with open(os.path.join(self._folder, f"{self._pid}.calls"), "ab", buffering=0) as file:
            file.write(line.encode() + b"\n")


def _as_input(signature: inspect.Signature, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if not kwargs:
        return args
    named = [p.name for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    only = any(p.kind is p.POSITIONAL_ONLY for p in signature.parameters.values())
    if not only and len(args) <= len(named):
        return dict(zip(named, args, strict=False)) | kwargs
    bound = signature.bind(*args, **kwargs)
    if bound.kwargs:
        raise ValueError("arguments both by position and by name")
    return list(bound.args)
