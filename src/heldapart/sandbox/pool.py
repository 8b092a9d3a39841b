"""The engine's side of the warm workers: starting them, lending them out, and ending children."""

import contextlib
import functools
import importlib.util
import marshal
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from heldapart.core.errors import Blocked
from heldapart.sandbox import levels
from heldapart.sandbox.folders import TemporaryFolder, lay_out, wipe
from heldapart.sandbox.policy import Limits, Policy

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
    f"{_INSIDE}.answers",
    *(f"{_INSIDE}.{m}" for m in ("bulk", "timed")),
    *(f"{_INSIDE}.{m}" for m in ("kernel", "landlock", "seccomp", "watchdog", "child", "worker")),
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


@dataclass(frozen=True)
class Ending:
    """How a child's tree ended."""

    status: int
    limit: str | None
    cpu: float = 0
    """Seconds, of all the processes that were waited for."""
    memory: float = 0
    """The most megabytes that one of them held."""

    def __str__(self) -> str:
        if self.limit:
            return self.limit
        if self.status >= 0:
            return f"exited with status {self.status}"
        return f"was killed by a signal ({signal.strsignal(-self.status) or -self.status})"


class Sandbox:
    """A pool of workers under one policy. It grows to the number of threads that use it."""

    newest_landlock = 99
    """Lowered by the tests, to stand in for older kernels."""

    def __init__(self, policy: Policy, limits: Limits, *, unsafe: bool = False) -> None:
        self.limits = limits
        self._folder = TemporaryFolder()
        self.programs = policy.python.on_path(self._folder.path / "bin")
        self.policy = replace(
            policy,
            hidden=(*policy.hidden, self._folder.path),
            readable=(*policy.readable, *self._folder.path.glob("bin")),
        )
        self._idle: list[Worker] = []
        self._workers: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False
        refusals = []
        try:
            for level in levels.levels_to_try(unsafe):
                self.level: str = level
                try:
                    self._idle.append(first := self._start())
                except OSError as error:
                    refusals.append(f"{self.level}: {error}")
                else:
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
    def lease(self, files: Mapping[str, bytes]) -> Iterator["Worker"]:
        """A worker whose workspace holds `files` and nothing else.

        The last one returned is lent first, so that timings taken in turn fork from one process.
        """
        try:
            worker = self._take()
            try:
                worker.hold(files)
                yield worker
            finally:
                self._give_back(worker)
        except OSError as error:
            raise Blocked(f"The sandbox could not work: {error}.") from None
        if self._closed:  # whatever the child seemed to do, it was this that ended it
            raise Blocked("The sandbox was closed.")

    def _take(self) -> "Worker":
        with self._lock:
            if self._closed:
                raise Blocked("The sandbox was closed.")
            return self._idle.pop() if self._idle else self._start()

    def _give_back(self, worker: "Worker") -> None:
        worker.end()
        with self._lock:
            if worker.sound and not self._closed:
                wipe(worker.scratch)
                self._idle.append(worker)
                return
            worker.close()
            self._workers.discard(worker)
        if self._closed:
            raise Blocked("The sandbox was closed.")

    def _start(self) -> "Worker":
        worker = Worker(self, Path(tempfile.mkdtemp(dir=self._folder.path)))
        self._workers.add(worker)
        return worker


class Worker:
    """One warm worker, with a workspace that its child can read and a scratch folder to write."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self.workspace, self.scratch = folder / "work", folder / "scratch"
        self.workspace.mkdir()
        self.scratch.mkdir()
        self.sound = True
        self._files: Mapping[str, bytes] = {}
        self.child: int | None = None
        """The process id of a metered child, as this process knows it."""
        self._running = False
        self._ending = Ending(0, None)
        level, policy, limits = sandbox.level, sandbox.policy, sandbox.limits
        python = policy.python
        plan = {
            "level": level,
            "newest_landlock": sandbox.newest_landlock,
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
            **levels.child_rules(level, policy, self.workspace, self.scratch),
        }
        command = levels.wrapper(level, policy, self.workspace, self.scratch)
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
                env=_environment(policy, sandbox.programs, self.scratch),
                start_new_session=True,
            )
        try:
            message = marshal.dumps((plan, _code(as_source=python.magic != _MAGIC)), _MARSHAL)
            self.control.sendall(b"%d\n%b" % (len(message), message))
            abi = int(self._hear())
        except OSError as error:
            self.close()
            said = (folder / "errors").read_text(errors="replace").strip().splitlines()
            raise OSError(said[-1] if said else str(error)) from None
        self.isolation = {
            "bubblewrap": "bubblewrap+landlock+seccomp" if abi else "bubblewrap+seccomp",
            "landlock": "landlock+seccomp",
        }.get(level, level)

    def hold(self, files: Mapping[str, bytes]) -> None:
        self.sound = False
        lay_out(self.workspace, files, self._files)
        self._files, self.sound = files, True

    def fork(self, streams: Sequence[int] = (), is_metered: bool = False) -> socket.socket:
        """Start a confined child, with these as its standard streams. Returns its channel."""
        ours, theirs = socket.socketpair()
        try:
            if is_metered := is_metered and sys.platform == "linux":
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
            with theirs:
                self._running = True
                socket.send_fds(self.control, [b"F"], [theirs.fileno(), *streams])
            ours.settimeout(_PATIENCE)
            greeting, sender, _, _ = ours.recvmsg(64, socket.CMSG_SPACE(12))
            if not greeting:
                raise OSError("a child could not be confined")
            self.child = memoryview(sender[0][2]).cast("i")[0] if is_metered and sender else None
        except BaseException:
            ours.close()
            self.sound = False
            raise
        ours.setblocking(False)
        return ours

    def end(self) -> Ending:
        """End the child's whole tree if it is still there, and say how the child ended."""
        if self._running:
            self._running, sound, self.sound = False, self.sound, False
            try:
                self.control.sendall(b"K")
                status, cpu, peak, limit = self._hear().split(" ", 3)
                megabytes = int(peak) / (1 << 20 if sys.platform == "darwin" else 1 << 10)
                self._ending = Ending(int(status), limit or None, float(cpu), megabytes)
                self.sound = sound
            except OSError:
                self._ending = Ending(-signal.SIGKILL, "took the sandbox's worker down with it")
        return self._ending

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        self.control.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _hear(self) -> str:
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


def _environment(policy: Policy, programs: Sequence[Path], scratch: Path) -> dict[str, str]:
    """Nothing of the user's environment gets in but the readable part of PATH."""
    # A `pytest` from heldapart's environment would run the tests under the wrong Python.
    inherited = [p for p in os.get_exec_path() if p != os.path.dirname(sys.executable)]
    search = [*map(str, programs), *inherited, "/usr/bin", "/bin"]
    return {
        "PATH": ":".join(dict.fromkeys(p for p in search if policy.can_read(Path(p).resolve()))),
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",  # so that a candidate and the baseline walk a set in one order
        "PYTHONDONTWRITEBYTECODE": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
