"""The warm worker: forks one confined child at a time, watches it, and ends its whole tree.

No candidate, input or answer passes through this process, since every child inherits its memory.
The engine writes `F` with the child's descriptors, then `K` when it has had enough; the worker
answers each `F` with one line, once the tree is gone. It leaves when the engine does.
"""

import _signal  # type: ignore[import-not-found,unused-ignore]
import _socket
import contextlib
import ctypes
import gc
import os
import resource
import select
import signal
import site
import sys
import time
from collections.abc import Callable

from heldapart.sandbox.inside import child, kernel, landlock, seccomp, watchdog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICK = 0.05


def main(plan: "dict[str, Any]") -> None:
    control = _socket.socket(fileno=os.dup(0))
    try:
        worker = _Worker(plan, control)
    except OSError as error:
        sys.exit(str(error))
    worker.serve()


class _Worker:
    def __init__(self, plan: "dict[str, Any]", control: _socket.socket) -> None:
        self.plan, self.control = plan, control
        self.abi = 0
        self.filtered = plan["level"] in ("bubblewrap", "landlock")
        if sys.platform == "linux":
            kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        self.confinement: list[Callable[[], int]] = []
        """What each child does to itself first. Each step returns 0, or it has failed."""
        if self.filtered:
            self._confine()
        elif plan["level"] == "seatbelt":
            profile, error = plan["profile"].encode(), ctypes.byref(ctypes.c_char_p())
            self.confinement.append(lambda: kernel.libc.sandbox_init(profile, 0, error))
        for which, most in (
            (resource.RLIMIT_DATA, plan["limits"]["memory"]),
            (resource.RLIMIT_FSIZE, plan["limits"]["disk"]),
            (resource.RLIMIT_NOFILE, 1024),
            (resource.RLIMIT_CORE, 0),
        ):
            with contextlib.suppress(ValueError):  # the user's own limit is lower
                resource.setrlimit(which, (most, most))
        sys.path[:], sys.prefix, sys.executable = plan["path"], plan["prefix"], plan["executable"]
        sys.exec_prefix = sys.prefix
        for hook in plan["hooks"]:  # of editable installs; `site` would start these
            with contextlib.suppress(ImportError, AttributeError):
                __import__(hook).install()
        site.setquit()
        self.null = os.open(os.devnull, os.O_RDWR)
        self.wake, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.own = {n: sys.modules.pop(n) for n in list(sys.modules) if n.startswith("heldapart")}
        self.events = select.poll()
        for fd in (control.fileno(), self.wake):
            self.events.register(fd, select.POLLIN)
        child.warm_up(plan["scratch"])
        gc.freeze()

    def _confine(self) -> None:
        if not seccomp.is_supported():
            raise OSError(f"no system call filter is written for {os.uname().machine}")
        kernel.drop_privileges()
        self.abi = min(landlock.abi(), self.plan["newest_landlock"])
        self.confinement.append(kernel.prepared(kernel.PR_SET_DUMPABLE, 1))
        if self.abi:
            self.confinement.append(landlock.restriction(landlock.ruleset(self.plan["rules"])))
        elif self.plan["level"] == "landlock":
            raise OSError("this kernel has no Landlock")
        seccomp.install(seccomp.worker_filter())
        if self.abi >= landlock.SIGNALS_ABI:
            self.child_filter = seccomp.child_filter(None)
            self.confinement.append(kernel.prepared(kernel.PR_SET_SECCOMP, 2, self.child_filter[0]))
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)  # a child cannot open this process under /proc

    def serve(self) -> None:
        """After a fork, each page that this process writes to faults again: so it does little."""
        receive, send = self.control.recvmsg, self.control.sendall
        room = _socket.CMSG_SPACE(16)
        send(b"%d\n" % self.abi)
        while True:
            order, attached, _, _ = receive(1, room)
            if not order:
                return
            if order != b"F":
                continue  # a `K` that crossed the child's own end
            _used[:] = 0, 0
            fds = memoryview(attached[0][2]).cast("i").tolist()
            if not (pid := os.fork()):
                try:
                    self._be_child(fds)
                finally:
                    os._exit(0)
            for fd in fds:
                os.close(fd)
            try:
                limit = self._watch(pid)
            finally:
                status = _end_tree(pid)
            try:
                send(b"%d %f %d %b\n" % (status, _used[0], _used[1], limit.encode()))
            except OSError:
                return  # the engine is gone

    def _be_child(self, fds: list[int]) -> None:
        os.setsid()
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # `signal` would touch the enum machinery
        for step in self.confinement:
            if step():
                return
        if self.filtered and self.abi < landlock.SIGNALS_ABI:
            seccomp.install(seccomp.child_filter(os.getpid()))
        channel, *streams = fds
        for number, fd in enumerate(streams or [self.null] * 3):
            os.dup2(fd, number)
        os.dup2(channel, child.CHANNEL, inheritable=False)
        os.closerange(child.CHANNEL + 1, 256)
        child.main(self.plan["workspace"], child.CHANNEL)

    def _watch(self, pid: int) -> str:
        """Wait until the child ends, the engine has had enough, or it passes a limit: say which."""
        due = time.monotonic() + _TICK
        while True:
            for fd, _ in self.events.poll(max(due - time.monotonic(), 0) * 1000):
                if fd != self.wake:
                    return ""
                os.read(self.wake, 4096)
                if _has_ended(pid):
                    return ""
            if time.monotonic() >= due:
                if limit := watchdog.passed_limit(self.plan["limits"], self.plan["scratch"]):
                    return limit
                due = time.monotonic() + _TICK


_ended: dict[int, int] = {}
_used = [0.0, 0.0]  # by this child's tree: CPU seconds, and the peak memory of one process


def _wait(pid: int, options: int = 0) -> tuple[int, int]:
    found, status, usage = os.wait4(pid, options)
    if found:
        _used[:] = _used[0] + usage.ru_utime + usage.ru_stime, max(_used[1], usage.ru_maxrss)
    return found, status


def _has_ended(pid: int) -> bool:
    found, status = _wait(pid, os.WNOHANG)
    if found:
        _ended[pid] = status
    return bool(found)


def _end_tree(pid: int) -> int:
    """Kill the child's process group, wait for all of it, and return the child's exit code."""
    if pid not in _ended:
        os.kill(pid, _signal.SIGKILL)  # it may not lead a group yet
    try:  # noqa: SIM105  (`contextlib.suppress` costs several pages)
        os.killpg(pid, _signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
    status = _ended.pop(pid) if pid in _ended else _wait(pid)[1]
    try:
        while True:
            _wait(-pid)  # orphans come to this process, their subreaper
    except ChildProcessError:
        return os.waitstatus_to_exitcode(status)
