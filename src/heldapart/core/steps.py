"""Long steps say what they are doing and how far they are.

    with step("asking the candidate", total=len(cases)) as asking:
        for case in cases:
            ...
            asking.advance()

A step costs almost nothing and is silent for its first two seconds. After that a thread reports
it: on standard error if `report_to` was called, as the command line does, and in a small file under
the home, where `status` reads it. A step may be begun inside another, and in any thread.
"""

import contextlib
import json
import os
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO, TypeVar

from heldapart.core import terminal

T = TypeVar("T")

QUIET = 2.0  # seconds before a step is shown
_TICK = 0.25
_STALE = 10.0
_LOG_EVERY = 10.0  # seconds between two lines on one step, off a terminal


@dataclass(eq=False)
class Step:
    """Work under way. Mages never see it, but keep witnesses out of its words all the same."""

    what: str
    total: int | None = None
    done: int = 0
    note: str = ""
    """How far it is in words, such as the test that is running. Set it at any time."""
    _began: float = field(default_factory=time.monotonic)
    _thread: int = field(default_factory=threading.get_ident)

    def advance(self, count: int = 1) -> None:
        self.done += count

    def __str__(self) -> str:
        count = f"{self.done:,}" if self.done else ""
        if self.total:
            count = f"{self.done:,} of {self.total:,}"
        return ", ".join(part for part in (self.what, count, self.note) if part)


class _Reporter:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.stream: TextIO | None = None
        self.files: list[Path] = []
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._logged: tuple[float, list[Step]] = (0, [])
        self._published: list[str] = []

    def begin(self, step: Step) -> None:
        with self._starting:
            self.steps.append(step)
            if not self._thread and (self.stream or self.files):
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()

    def end(self, step: Step) -> None:
        self.steps.remove(step)
        if not self.steps:
            terminal.set_status(None)

    def _watch(self) -> None:
        while True:
            time.sleep(_TICK)
            with contextlib.suppress(OSError, ValueError):  # a closed stream must not end the work
                self._report()
            with self._starting:
                if not self.steps and not self._published:
                    self._thread = None
                    return

    def _report(self) -> None:
        now = time.monotonic()
        threads: dict[int, list[Step]] = {}
        for step in self.steps[:]:
            threads.setdefault(step._thread, []).append(step)
        slow = [nest for nest in threads.values() if now - nest[0]._began >= QUIET]
        lines = [
            terminal.clip(f"{': '.join(map(str, nest))} ({now - nest[0]._began:.0f} s)", 300)
            for nest in slow
        ]
        self._publish(lines)
        if not self.stream:
            return
        if self.stream.isatty():
            more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
            terminal.set_status(self.stream, lines[-1] + more if lines and self.steps else "")
        elif lines:
            long = [step for nest in slow for step in nest if now - step._began >= QUIET]
            when, said = self._logged
            if now - when >= (_LOG_EVERY if set(long) <= set(said) else QUIET):
                self._logged = now, long
                terminal.show([f"… {line}" for line in lines], self.stream)

    def _publish(self, lines: list[str]) -> None:
        if lines == self._published:
            return
        self._published, files = lines, self.files[:]
        for path in files:
            with contextlib.suppress(OSError):  # the home may be read-only, or not there yet
                if lines and path == files[-1]:
                    path.parent.mkdir(mode=0o700, exist_ok=True)
                    path.with_suffix(".new").write_text(json.dumps({"version": 1, "steps": lines}))
                    os.replace(path.with_suffix(".new"), path)
                else:
                    path.unlink()


_reporter = _Reporter()


@contextlib.contextmanager
def step(what: str, total: int | None = None) -> Iterator[Step]:
    """Name the work of a `with` block. `total` is how many times it will `advance`, if known."""
    _reporter.begin(begun := Step(what, total))
    try:
        yield begun
    finally:
        _reporter.end(begun)


def stepping(what: str, items: Iterable[T], total: int | None = None) -> Generator[T, None, None]:
    """`items`, as a step that advances with each."""
    with step(what, len(items) if isinstance(items, Sized) else total) as begun:
        for item in items:
            yield item
            begun.done += 1


@contextlib.contextmanager
def report_to(stream: TextIO) -> Iterator[None]:
    """Show long steps on a stream: as one changing line on a terminal, else as lines of a log."""
    before, _reporter.stream = _reporter.stream, stream
    try:
        yield
    finally:
        _reporter.stream = before
        terminal.set_status(None)


@contextlib.contextmanager
def publishing(path: Path) -> Iterator[None]:
    """Keep this process's long steps in a file, for `published`. The innermost one is used."""
    _reporter.files.append(path)
    try:
        yield
    finally:
        _reporter.files.remove(path)
        with contextlib.suppress(OSError):
            path.unlink(missing_ok=True)
            path.parent.rmdir()  # if it is empty, so that a command that only reads leaves nothing


def published(path: Path) -> list[str]:
    """Nothing if the file is stale, as that of a process that was killed soon is."""
    try:
        if time.time() - path.stat().st_mtime > _STALE:
            return []
        return [str(line) for line in json.loads(path.read_bytes())["steps"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []
