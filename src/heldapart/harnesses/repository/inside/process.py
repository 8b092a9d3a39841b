"""One process of a run: its plan, its records, its probes, and the test that it is in."""

import _imp
import base64
import fcntl
import hashlib
import json
import marshal
import os
import random
import resource
import sys
import time
import zlib
from array import array
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, Protocol

from ....behaviour.tracer import Tracer

UNIT = "HELDAPART_UNIT"
"""Tells a subprocess which test started it."""

SCRATCH = os.environ.get("HELDAPART_SCRATCH", "\0")
"""The folder that holds the copy of the project and all temporary files."""

current: "Process"

# Tests replace these, and the records must not notice.
_write, _dumps, _open = os.write, json.dumps, open
cpu_clock, wall_clock = time.process_time, time.perf_counter


def work_clock() -> float:
    """Budgets go by CPU time, with the forks', so that a busy machine searches no less."""
    forks = resource.getrusage(resource.RUSAGE_CHILDREN)
    return cpu_clock() + forks.ru_utime + forks.ru_stime + wall_clock() / 10


def number(mark: str) -> int:
    """Marks travel as numbers."""
    return zlib.crc32(mark.encode(errors="replace"))


def packed(value: Any) -> str:
    return base64.b64encode(zlib.compress(_dumps(value).encode(), 1)).decode()


class Follower(Protocol):
    """Hears of each module of the package, and of the start and the end of each test."""

    def imported(self, module: ModuleType) -> None: ...

    def begin(self) -> None: ...

    def end(self) -> None: ...


class Process:
    def __init__(self, plan_file: str) -> None:
        with _open(plan_file, encoding="utf-8") as file:
            self.plan: dict[str, Any] = json.load(file)
        self._folder = os.path.dirname(plan_file)
        self.root = os.path.dirname(self._folder)
        self.unit = os.environ.get(UNIT, "")
        self.selected = None if self.plan["units"] is None else set(self.plan["units"])
        self.sources = {f"{self.root}/{path}": path for path in self.plan["sources"]}
        self.intercepted = {f"{self.root}/{path}" for path in self.plan["intercepted"]}
        self.tracer = Tracer(self.sources)
        self.watcher: Follower | None = None
        self.keeps_code = True
        """Whether code that is compiled here is saved for later runs."""
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        opened = os.open(f"{self._folder}/records.jsonl", flags, 0o600)
        self.records = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 200)  # out of the tests' way
        os.close(opened)
        self._numbers: dict[str, int] = {}
        self._between: set[str] = set()
        self._began = 0.0

    def write(self, kind: str, **fields: Any) -> None:
        _write(self.records, (_dumps({"kind": kind, **fields}) + "\n").encode())

    def numbers(self, marks: Iterable[str]) -> list[int]:
        known = self._numbers
        return [known.get(mark) or known.setdefault(mark, number(mark)) for mark in marks]

    def begin(self, unit: str) -> None:
        self._between |= self.tracer.take()
        self.unit = os.environ[UNIT] = unit.replace("\0", " ")[:2000]
        self.seed()
        if self.watcher:
            self.watcher.begin()
        self._began = cpu_clock()

    def end(self, unit: str, outcome: str, message: str = "") -> None:
        seconds = cpu_clock() - self._began
        if self.watcher:
            self.watcher.end()
        self._write_marks(unit, self.tracer.take())
        self.write("test", unit=unit, outcome=outcome, message=message[:2000], seconds=seconds)
        self.unit = ""
        os.environ.pop(UNIT, None)

    def finish(self) -> None:
        if self.watcher:
            self.watcher.end()
        self._write_marks(self.unit, self._between | self.tracer.take())

    def seed(self) -> None:
        """Tests that draw their inputs at random draw the same ones in every run."""
        seed = number(self.unit)
        random.seed(seed)
        if numpy_random := getattr(sys.modules.get("numpy"), "random", None):  # it loads late
            numpy_random.seed(seed)
        if self.plan["noise"]:
            self._shuffle_heap(seed)

    def hook_imports(self) -> None:
        get_code, exec_module = SourceFileLoader.get_code, SourceFileLoader.exec_module

        def get_our_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.path.abspath(loader.path)
            if not path.startswith(f"{self.root}/") or self.plan["mode"] == "plain":
                return get_code(loader, name)
            return self._code(path, loader.get_data(path))

        def exec_and_intercept(loader: SourceFileLoader, module: ModuleType) -> None:
            exec_module(loader, module)
            if self.watcher and os.path.abspath(loader.path) in self.intercepted:
                self.watcher.imported(module)

        SourceFileLoader.get_code = get_our_code  # type: ignore[method-assign,assignment]
        if self.watcher:
            SourceFileLoader.exec_module = exec_and_intercept  # type: ignore[method-assign,assignment]

    def _code(self, path: str, source: bytes) -> CodeType:
        """A file's code, with probes if it is the package's. Adding them is slow, so it is kept."""
        is_probed = path in self.sources
        name = f"{path[len(self.root) :]}:{is_probed}:".encode(errors="replace") + source
        saved = f"{self._folder}/code/{hashlib.sha256(name).hexdigest()[:32]}"
        try:
            with _open(saved, "rb") as file:
                code: CodeType = marshal.load(file)
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
        except (OSError, EOFError, ValueError):
            if is_probed:
                code = self.tracer.instrument(source, path)
            else:
                code = compile(source, path, "exec", dont_inherit=True)
            if self.keeps_code:
                with _open(saved, "wb") as file:
                    marshal.dump(code, file)
        return self.tracer.bind(code) if is_probed else code

    def _write_marks(self, unit: str, marks: set[str]) -> None:
        if marks and self.plan["mode"] == "trace":
            data = array("I", sorted(self.numbers(marks))).tobytes()
            self.write("marks", unit=unit, marks=base64.b64encode(data).decode())

    def _shuffle_heap(self, seed: int) -> None:
        """The low bits of addresses repeat from run to run, and with them the order of sets."""
        rng = random.Random(seed + self.plan["noise"])
        blocks = [bytes(size) for size in range(2, 200, 16) for _ in range(rng.randrange(20, 90))]
        rng.shuffle(blocks)
        self._ballast = blocks[: len(blocks) // 2]
