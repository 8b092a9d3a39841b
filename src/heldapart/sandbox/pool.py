"""The engine's side of the warm workers: starting them, lending them out, and ending children."""

import contextlib
import functools
import importlib.util
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from heldapart.core.errors import Blocked, CandidateFault
from heldapart.sandbox import levels
from heldapart.sandbox.ending import Ending, killed_from_outside
from heldapart.sandbox.environment import prepare_environment
from heldapart.sandbox.folders import TemporaryFolder, lay_out, remove, room_in, size_of, wipe
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.toolchains import make_links

_INSIDE = "heldapart.sandbox.inside"
_MODULES = (
    "heldapart.core.plain",
    "heldapart.behaviour",
    *(
        f"heldapart.behaviour.{m}"
        for m in ("nodes", "builtin", "classes", "libraries", "iterators")
    ),
    *(
        f"heldapart.behaviour.{m}"
        for m in ("face", "sharing", "output", "state", "forked", "calls")
    ),
    *(f"heldapart.behaviour.{m}" for m in ("watch", "repeats", "observe", "answering")),
    _INSIDE,
    *(f"{_INSIDE}.{m}" for m in ("kernel", "landlock", "seccomp", "supervisor", "watchdog")),
    *(f"{_INSIDE}.{m}" for m in ("answers", "bulk", "timed", "traced", "child", "worker")),
)
_BOOT = """
import marshal, sys
sys.path[:] = filter(None, sys.path)
stream = open(0, "rb", closefd=False)
plan, modules = marshal.loads(stream.read(int(stream.readline())))
sys.modules["heldapart"] = type(sys)("heldapart")
for name, code in modules:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(code, name, "exec") if type(code) is str else code, vars(module))
module.main(plan)
"""
_MAGIC = importlib.util.MAGIC_NUMBER.hex()
_MARSHAL = 4  # every supported Python reads this version's text, numbers and containers
_PATIENCE = 60  # seconds for the worker to start, or to end a tree
_READY = b"[]\n"  # a child's first words, once it is confined
_CRASHED = 1  # the exit status of a worker that raised an exception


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
        self.environment: dict[str, str] = {}
        self._spare_folders: list[Path] = []
        self._lock = threading.Lock()
        self._closed = False
        refusals = []
        try:
            support.mkdir()
            for level in levels.levels_to_try(unsafe):
                self.level: str = level
                try:
                    wipe(support)
                    self.environment = prepare_environment(self.policy, level, support)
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

    @property
    def has_loopback(self) -> bool:
        """Whether a command can be given sockets: a network of its own, or else the machine's."""
        return levels.has_loopback(self.level) or self.level == levels.NONE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End every worker and child. A thread that is still using one gets `Blocked`."""
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.close()
            self._workers.clear()
            with contextlib.suppress(OSError):  # such a thread may be writing; a sweep follows
                self._folder.close()

    @contextlib.contextmanager
    def lease(self, files: Mapping[str, bytes], loopback: bool = False) -> Iterator["Worker"]:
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

    def _take(self, loopback: bool) -> "Worker":
        with self._lock:
            if self._closed:
                raise Blocked("The sandbox was closed.")
            while self._idle and not loopback:
                if (worker := self._idle.pop()).is_alive():
                    return worker
                self._retire(worker)
            return self._start(loopback)

    def _give_back(self, worker: "Worker") -> None:
        worker.end()
        with self._lock:
            if self._closed:
                raise Blocked("The sandbox was closed.")
            if worker.reusable:
                wipe(worker.scratch)
                self._idle.append(worker)
            else:
                self._retire(worker)

    def _start(self, loopback: bool = False) -> "Worker":
        """A retired worker's folder is used again, so that runs in turn see the same paths."""
        spare = self._spare_folders
        folder = spare.pop() if spare else Path(tempfile.mkdtemp(dir=self._folder.path))
        worker = Worker(self, folder, loopback)
        self._workers.add(worker)
        return worker

    def _retire(self, worker: "Worker") -> None:
        worker.close()
        self._workers.discard(worker)
        with contextlib.suppress(OSError):  # what a killed worker's child started may be writing
            wipe(worker.folder)
            self._spare_folders.append(worker.folder)


class Worker:
    """One warm worker, with a workspace that its child can read and a scratch folder to write."""

    def __init__(self, sandbox: Sandbox, folder: Path, loopback: bool) -> None:
        self.folder = folder
        self.workspace, self.scratch = folder / "work", folder / "scratch"
        self.workspace.mkdir()
        self.scratch.mkdir()
        if loopback:
            (self.scratch / levels.SHARED_MEMORY).mkdir()
        self.reusable = not loopback
        self._sandbox = sandbox
        self._links: list[str] = []
        self._files: Mapping[str, bytes] = {}
        self.child: int | None = None
        """The process id of a metered child, as this process knows it."""
        self._running = False
        self._ending = Ending(0)
        level, policy, limits = sandbox.level, sandbox.policy, sandbox.limits
        python = policy.python
        plan = {
            "level": level,
            "newest_landlock": sandbox.newest_landlock,
            "supervise": sandbox.supervise,
            "loopback": loopback,
            "workspace": str(self.workspace),
            "scratch": str(self.scratch),
            "path": [str(p) for p in python.import_path if policy.can_read(p.resolve())],
            "hooks": python.hooks,
            "prefix": str(python.prefix),
            "executable": str(python.executable),
            "limits": {
                "memory": limits.memory << 20,
                "disk": limits.disk << 20,
                "processes": limits.processes,
            },
            **levels.child_rules(level, policy, self.workspace, self.scratch, loopback),
        }
        command = levels.wrapper(level, policy, self.workspace, self.scratch, loopback)
        command += [os.path.realpath(python.executable), "-sSB", "-c", _BOOT]
        self.control, theirs = socket.socketpair()
        self.control.settimeout(_PATIENCE)
        with theirs, (folder / "errors").open("wb") as errors:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd="/",
                env=sandbox.environment | dict.fromkeys(("HOME", "TMPDIR"), str(self.scratch)),
                start_new_session=True,
            )
        try:
            message = marshal.dumps((plan, _code(as_source=python.magic != _MAGIC)), _MARSHAL)
            self.control.sendall(b"%d\n%b" % (len(message), message))
            abi = int(self._read_line())
        except OSError as error:
            self.close()
            said = (folder / "errors").read_text(errors="replace").strip().splitlines()
            raise OSError(said[-1] if said else str(error)) from None
        self.isolation = {
            "bubblewrap": "bubblewrap+landlock+seccomp" if abi else "bubblewrap+seccomp",
            "landlock": "landlock+seccomp",
        }.get(level, level)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def hold(self, files: Mapping[str, bytes]) -> None:
        """Make the workspace hold `files`, and links to the project's installed packages."""
        reusable, self.reusable = self.reusable, False
        if files != self._files:
            remove(self.workspace, self._links)
            lay_out(self.workspace, files, self._files)
            links = self._sandbox.policy.toolchains.links
            self._links = make_links(self.workspace, links) if files else []
        self._files, self.reusable = files, reusable

    def fork(self, streams: Sequence[int] = (), is_metered: bool = False) -> socket.socket:
        """Start a confined child, with these as its standard streams. Returns its channel."""
        ours, theirs = socket.socketpair()
        try:
            if is_metered := is_metered and sys.platform == "linux":
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
            # macOS may lose a descriptor that is closed while it is on its way.
            with theirs:
                self._running = True
                socket.send_fds(self.control, [b"F"], [theirs.fileno(), *streams])
                poll = select.poll()
                for each in (ours, self.control):
                    poll.register(each, select.POLLIN)
                poll.poll(_PATIENCE * 1000)
            ours.settimeout(1)
            said, sender, _, _ = ours.recvmsg(1024, socket.CMSG_SPACE(12))
            if said != _READY:
                why = said.decode(errors="replace").strip() or "it ended first"
                raise OSError(f"a child could not be confined: {why}")
            self.child = memoryview(sender[0][2]).cast("i")[0] if is_metered and sender else None
        except BaseException:
            ours.close()
            self.reusable = False
            raise
        ours.setblocking(False)
        return ours

    def end(self) -> Ending:
        """End the child's whole tree if it is still there, and say how the child ended."""
        if self._running:
            self._running, reusable, self.reusable = False, self.reusable, False
            try:
                with contextlib.suppress(BrokenPipeError):  # its last report may still be there
                    self.control.sendall(b"K")
                self._ending = Ending.parse(self._read_line())
                self.reusable = reusable
            except OSError:
                self.close()
                # A confined child cannot signal the worker; at most it could make it raise.
                if self._sandbox.level == levels.NONE or self._process.returncode == _CRASHED:
                    self._ending = Ending(-signal.SIGKILL, "took the sandbox's worker down with it")
                else:
                    self._ending = Ending(-signal.SIGKILL, unexplained=True)
        return self._ending

    def own_ending(self) -> Ending:
        """As `end`, but raises `Blocked` if the machine and not the candidate is to blame."""
        ending = self.end()
        if ending.unexplained and ending.status < 0:
            raise killed_from_outside()
        return ending

    def check_disk(self, complained: bool) -> None:
        """Raise if the scratch disk is full: `Blocked`, unless the child filled it itself.

        A child that `complained` of a full disk had a right to more room than one that did not.
        """
        free, capacity = room_in(self.scratch)
        due = min(self._sandbox.limits.disk << 20, capacity // 2)
        if not complained:
            due = min(1 << 20, due // 4)
        if free >= due:
            return
        self.end()  # which frees the files that it holds open
        if (room := room_in(self.scratch)[0] + size_of(self.scratch)) >= due:
            raise CandidateFault("filled the disk that holds its scratch folder")
        raise Blocked(
            f"The disk that holds the sandbox, {self.folder.parents[1]}, has only "
            f"{room >> 20} MB left.",
            "Free some space, or set TMPDIR to another disk. Then resume: a candidate is tried "
            "again on the same seed.",
        )

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        self.control.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read_line(self) -> str:
        line = b""
        while not line.endswith(b"\n"):
            if not (more := self.control.recv(4096)):
                raise OSError("the worker ended")
            line += more
        return line[:-1].decode()


@functools.cache
def _code(as_source: bool) -> list[tuple[str, object]]:
    """The worker's modules: compiled, unless it runs another version of Python."""
    modules = []
    for name in _MODULES:
        loader: Any = importlib.util.find_spec(name).loader  # type: ignore[union-attr]
        modules.append((name, loader.get_source(name) if as_source else loader.get_code(name)))
    return modules
