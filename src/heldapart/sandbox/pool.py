"""A sandbox: a pool of warm workers at the strongest level that works here."""

import contextlib
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from heldapart.core.errors import Blocked
from heldapart.sandbox import levels
from heldapart.sandbox.copies import SpareFiles
from heldapart.sandbox.environment import prepare_environment
from heldapart.sandbox.folders import TemporaryFolder, wipe
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.preload import Preload
from heldapart.sandbox.workers import Worker, WorkerSetting


class Sandbox:
    """A pool of workers under one policy. It grows to the number of threads that use it."""

    newest_landlock = 99
    """Lowered by the tests, to stand in for older kernels."""
    supervise = True
    """Turned off by the tests, to stand in for a container that has a supervisor of its own."""

    def __init__(self, policy: Policy, limits: Limits, *, unsafe: bool = False) -> None:
        self.limits = limits
        self._folder = TemporaryFolder()
        support = self._folder.path / "support"
        self.policy = replace(
            policy, hidden=(*policy.hidden, self._folder.path), readable=(*policy.readable, support)
        )
        self._idle: list[Worker] = []
        self._workers: set[Worker] = set()
        self._spare_folders: list[Path] = []
        self._lock = threading.Lock()
        self._closed = False
        refusals = []
        try:
            support.mkdir()
            self.spare_files = SpareFiles(self._folder.path / "spare")
            for level in levels.levels_to_try(unsafe):
                self.level: str = level
                try:
                    wipe(support)
                    environment = prepare_environment(self.policy, level, support)
                    self._setting: WorkerSetting = WorkerSetting(
                        level,
                        self.policy,
                        limits,
                        environment,
                        self.newest_landlock,
                        self.supervise,
                    )
                    first = self._start()
                    first.fork().close()  # a level may be refused only when a child is confined
                    first.end()
                except OSError as error:
                    refusals.append(f"{self.level}: {error}")
                else:
                    self._idle.append(first)
                    self.isolation = first.isolation
                    return
            raise Blocked(
                f"No sandbox can be had here ({'; '.join(refusals) or 'none is on offer'}).",
                "Install bubblewrap, or use Linux 5.13 or later with Landlock. To run candidates "
                "with all your own rights, pass --unsafe-no-sandbox.",
            )
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables that it sets for every candidate."""
        return self._setting.environment

    def close(self) -> None:
        """End every worker and child. A thread that is still using one gets `Blocked`."""
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.close()
            self._workers.clear()
            with contextlib.suppress(OSError):  # such a thread may be writing; a sweep follows
                self._folder.close()

    def preload(self, preload: Preload) -> None:
        """Have the workers import these libraries, unless one cannot. Call it before any lease."""
        usual, self._setting = self._setting, replace(self._setting, preload=preload)
        try:
            worker = self._start()
        except OSError:
            self._setting = usual
            return
        while self._idle:
            self._retire(self._idle.pop())
        self._idle.append(worker)

    @contextlib.contextmanager
    def lease(self, files: Mapping[str, bytes], loopback: bool = False) -> Iterator[Worker]:
        """A worker whose workspace holds `files` and nothing else.

        The last one returned is lent first, so that timings taken in turn fork from one process.
        One with a `loopback` serves once, since a network remembers the ports that were used.
        """
        try:
            worker = self._take(loopback and levels.has_loopback(self.level))
            try:
                worker.hold(files)
                yield worker
            finally:
                self._give_back(worker)
        except OSError as error:
            raise Blocked(f"The sandbox could not work: {error}.") from None
        if self._closed:  # whatever the child seemed to do, it was this that ended it
            raise Blocked("The sandbox was closed.")

    def _take(self, loopback: bool) -> Worker:
        with self._lock:
            if self._closed:
                raise Blocked("The sandbox was closed.")
            while self._idle and not loopback:
                if (worker := self._idle.pop()).is_alive():
                    return worker
                self._retire(worker)
            return self._start(loopback)

    def _give_back(self, worker: Worker) -> None:
        worker.end()
        with self._lock:
            if self._closed:
                raise Blocked("The sandbox was closed.")
            if worker.reusable:
                wipe(worker.scratch)
                self._idle.append(worker)
            else:
                self._retire(worker)

    def _start(self, loopback: bool = False) -> Worker:
        """A retired worker's folder is used again, so that runs in turn see the same paths."""
        spare = self._spare_folders
        folder = spare.pop() if spare else Path(tempfile.mkdtemp(dir=self._folder.path))
        worker = Worker(self._setting, folder, loopback)
        self._workers.add(worker)
        return worker

    def _retire(self, worker: Worker) -> None:
        worker.close()
        self._workers.discard(worker)
        with contextlib.suppress(OSError):  # what a killed worker's child started may be writing
            wipe(worker.folder)
            self._spare_folders.append(worker.folder)
