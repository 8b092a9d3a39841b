"""The warm worker: forks one confined child at a time, watches it, and ends its whole tree.

No candidate, input or answer passes through this process, since every child inherits its memory.
The engine writes `F` with the child's descriptors, then `K` when it has had enough; the worker
answers each `F` with one line, once the tree is gone (see `Ending`). It leaves with the engine.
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
from heldapart.sandbox.inside.supervisor import Supervisor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICK = 0.05  # seconds between two looks of the watchdog
_FATAL = (signal.SIGKILL.value, signal.SIGTERM.value)
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_ROOM_FOR_FDS = _socket.CMSG_SPACE(16)


def main(plan: "dict[str, Any]") -> None:
    control = _socket.socket(fileno=os.dup(0))
    try:
        worker = _Worker(plan, control)
    except OSError as error:
        sys.exit(str(error))
    worker.serve()


def _preload(imports: "list[tuple[str, list[str]]]", provided: "list[str]") -> None:
    before = set(sys.modules)
    for module, names in imports:
        __import__(module, fromlist=names)
    if {name.partition(".")[0] for name in sys.modules.keys() - before} & set(provided):
        raise OSError("a library imports one of the project's modules")


class _Worker:
    def __init__(self, plan: "dict[str, Any]", control: _socket.socket) -> None:
        self.plan, self.control = plan, control
        self.abi = 0
        self.filtered = plan["level"] in ("bubblewrap", "landlock")
        if sys.platform == "linux":
            kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        self.confinement: list[Callable[[], int]] = []
        """What each child does to itself first. Each step returns 0, or it has failed."""
        self.refusal = ctypes.c_char_p()
        """Why macOS refused the profile."""
        self.supervisor: Supervisor | None = None
        self.listener = -1
        self.listeners, self.hand_over = _socket.socketpair()
        """Each child sends its filter's listener this way."""
        self.listeners.setblocking(False)
        if self.filtered:
            self._confine()
        elif plan["level"] == "seatbelt":
            profile, error = plan["profile"].encode(), ctypes.byref(self.refusal)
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
        if plan["preload"]:
            _preload(**plan["preload"])
        self.null = os.open(os.devnull, os.O_RDWR)
        self.wake, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.own = {n: sys.modules.pop(n) for n in list(sys.modules) if n.startswith("heldapart")}
        self.events = select.poll()
        for fd in (control.fileno(), self.wake, self.listeners.fileno()):
            self.events.register(fd, select.POLLIN)
        child.warm_up(plan["scratch"])
        gc.freeze()

    def _confine(self) -> None:
        if not seccomp.is_supported():
            raise OSError(f"no system call filter is written for {os.uname().machine}")
        kernel.drop_privileges()
        self.abi = min(landlock.abi(), self.plan["newest_landlock"])
        self.confinement.append(kernel.prepared(kernel.PR_SET_DUMPABLE, 1))
        self.confinement.append(kernel.prepared(kernel.PR_SET_PDEATHSIG, signal.SIGKILL.value))
        if self.abi:
            ruleset = landlock.ruleset(self.plan["rules"], self.abi, guard_sockets=True)
            self.confinement.append(landlock.restriction(ruleset))
        elif self.plan["level"] == "landlock":
            raise OSError("this kernel has no Landlock")
        seccomp.install(seccomp.worker_filter(self.plan["loopback"]))
        self.signals_are_scoped = self.abi >= landlock.SIGNALS_ABI
        if self.plan["supervise"] and seccomp.can_supervise():
            self.supervisor = Supervisor(self.plan["scratch"], self.signals_are_scoped)
            self.child_filter = seccomp.supervised_filter(
                all_signals=not self.signals_are_scoped, renames=0 < self.abi < landlock.RENAMES_ABI
            )
            # Landlock 2 came with Linux 5.19.
            self.install_filter = seccomp.listener_for(self.child_filter, self.abi >= 2)
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)  # a child cannot open this process under /proc

    def serve(self) -> None:
        """After a fork, each page that this process writes to faults again: so it does little."""
        receive, send = self.control.recvmsg, self.control.sendall
        send(b"%d\n" % self.abi)
        while True:
            order, attached, _, _ = receive(1, _ROOM_FOR_FDS)
            if not order:
                return
            if order != b"F":
                continue  # a `K` that crossed the child's own end
            fds = memoryview(attached[0][2]).cast("i").tolist()
            if not (pid := os.fork()):
                try:
                    self._be_child(fds)
                finally:
                    os._exit(0)
            for fd in fds:
                os.close(fd)
            self.listener = -1
            try:
                limit = self._watch(pid)
                by_itself = pid in _ended
            finally:
                status, cpu, memory = _end_tree(pid)
            unexplained = self._end_supervision(status) and by_itself
            try:
                send(b"%d %d %f %d %b\n" % (status, unexplained, cpu, memory, limit.encode()))
            except OSError:
                return  # the engine is gone

    def _be_child(self, fds: list[int]) -> None:
        os.setsid()
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # `signal` would touch the enum machinery
        for step in self.confinement:
            if step():
                os.write(fds[0], self.refusal.value or os.strerror(ctypes.get_errno()).encode())
                return
        # A container's own supervisor rules out a second one.
        if self.supervisor and (listener := self.install_filter()) >= 0:
            rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))
            self.hand_over.sendmsg([b"L"], [rights])
        elif self.filtered:
            leader = None if self.signals_are_scoped else os.getpid()
            seccomp.install(seccomp.unsupervised_filter(leader))
        channel, *streams = fds
        for number, fd in enumerate(streams or [self.null] * 3):
            os.dup2(fd, number)
        os.dup2(channel, child.CHANNEL, inheritable=False)
        os.closerange(child.CHANNEL + 1, 256)
        child.main(self.plan["workspace"], child.CHANNEL)

    def _watch(self, pid: int) -> str:
        """Wait until the child ends, the engine has had enough, or it passes a limit: say which."""
        due = time.monotonic() + _TICK
        if self.supervisor:
            self.supervisor.begin(pid)
        while True:
            ready = dict(self.events.poll(max(due - time.monotonic(), 0) * 1000))
            if self.wake in ready:
                os.read(self.wake, 4096)
                if _has_ended(pid):
                    return ""
            if self.control.fileno() in ready:
                return ""
            if self.listeners.fileno() in ready:
                self._take_listener()
            elif self.supervisor and ready.get(self.listener, 0) & select.POLLIN:
                self.supervisor.answer(self.listener)
            elif self.listener in ready:  # the whole tree is exiting
                self.events.unregister(self.listener)
            if time.monotonic() >= due:
                if limit := watchdog.passed_limit(self.plan["limits"], self.plan["scratch"]):
                    return limit
                due = time.monotonic() + _TICK

    def _take_listener(self) -> None:
        _, attached, _, _ = self.listeners.recvmsg(1, _ROOM_FOR_FDS)
        self.listener = int.from_bytes(attached[0][2], sys.byteorder)
        self.events.register(self.listener, select.POLLIN)

    def _end_supervision(self, status: int) -> bool:
        """Returns whether `status` is that of a kill which the tree is known not to have sent."""
        if not self.supervisor:
            return False
        try:
            if self.listener < 0:
                self._take_listener()  # the tree ended before it was taken
            self.events.unregister(self.listener)
        except BlockingIOError:
            return False
        except KeyError:
            pass
        os.close(self.listener)
        if -status in _FATAL:
            return not self.supervisor.may_have_killed_leader
        return status - 128 in _FATAL and not self.supervisor.sent_fatal_signal  # a shell's report


_ended: dict[int, tuple[int, int, resource.struct_rusage]] = {}


def _has_ended(pid: int) -> bool:
    if (waited := os.wait4(pid, os.WNOHANG))[0]:
        _ended[pid] = waited
    return pid in _ended


def _end_tree(pid: int) -> tuple[int, float, int]:
    """Kill the child's process group and wait for all of it.

    Returns the child's exit code, the tree's CPU seconds and its largest process's peak bytes.
    """
    if pid not in _ended:
        os.kill(pid, _signal.SIGKILL)  # it may not lead a group yet
    try:  # noqa: SIM105  (`contextlib.suppress` costs several pages)
        os.killpg(pid, _signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
    _, status, usage = _ended.pop(pid) if pid in _ended else os.wait4(pid, 0)
    cpu, memory = 0.0, 0
    try:
        while True:
            cpu += usage.ru_utime + usage.ru_stime
            memory = max(memory, usage.ru_maxrss)
            usage = os.wait4(-pid, 0)[2]  # orphans come to this process, their subreaper
    except ChildProcessError:
        return os.waitstatus_to_exitcode(status), cpu, memory * _RSS_UNIT
