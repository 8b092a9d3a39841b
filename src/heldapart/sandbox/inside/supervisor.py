"""The system calls that the worker decides for a child, since no rule in the kernel can.

A child's filter stops these calls and tells the worker (seccomp's user notification):

- A change of mode or times, which Landlock does not guard. The worker makes it if the file is in
  the scratch folder. Elsewhere it reports success and does nothing, so that copying tools go on.
- A signal. Before Landlock 6 it goes through only to the child's own process group. In any case
  the worker learns whether a child that was killed did that to itself.
- A rename or link, which Landlock 1 refuses between any two folders. The worker makes those that
  stay in the scratch folder.

The worker acts on descriptors that it opened and checked itself, so a child gains nothing by
changing a path after the check.
"""

import _signal  # type: ignore[import-not-found,unused-ignore]
import ctypes
import errno
import os
import stat
import struct

from heldapart.sandbox.inside import kernel, seccomp

_RECEIVE, _SEND = ctypes.c_ulong(0xC0502100), ctypes.c_ulong(0xC0182101)
_NOTIFICATION = struct.Struct("QIIiIQ6Q")  # id, thread, flags, call, machine, address, arguments
_RESPONSE = struct.Struct("QqiI")  # id, value, minus errno, flags
_CONTINUE = 1  # the kernel makes the call after all, under the child's own rules

_AT_CWD, _AT_NO_FOLLOW, _AT_FOLLOW, _AT_EMPTY = -100, 0x100, 0x400, 0x1000
_NO_REPLACE_OR_EXCHANGE = 3
_LONGEST_PATH = 4096


class Supervisor:
    """Serves one child's tree at a time."""

    def __init__(self, scratch: str, signals_are_scoped: bool) -> None:
        self._scratch = os.fsencode(scratch)
        self._signals_are_scoped = signals_are_scoped
        self._names = seccomp.supervised_names()
        self._leader = self._thread = 0
        self._opened: list[int] = []
        self.sent_fatal_signal = self.may_have_killed_leader = False

    def begin(self, leader: int) -> None:
        self._leader = leader
        self.sent_fatal_signal = self.may_have_killed_leader = False

    def answer(self, listener: int) -> None:
        """Decide the one call that is waiting."""
        buffer = ctypes.create_string_buffer(_NOTIFICATION.size)
        if kernel.libc.ioctl(listener, _RECEIVE, buffer) < 0:
            return  # its caller has ended, or was interrupted
        name, self._thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(buffer.raw)
        error = flags = 0
        try:
            if not self._perform(self._names[number], arguments):
                flags = _CONTINUE
        except OSError as refusal:
            error = refusal.errno or errno.EPERM
        finally:
            while self._opened:
                os.close(self._opened.pop())
        kernel.libc.ioctl(listener, _SEND, _RESPONSE.pack(name, 0, -error, flags))

    def _perform(self, call: str, arguments: list[int]) -> bool:
        """True if the call is done, and False to leave it to the kernel. OSError refuses it."""
        a, b, c, d, e, _ = arguments
        if call in seccomp.SIGNAL_ARGUMENT:
            self._check_signal(call, _as_int(a), _as_int(arguments[seccomp.SIGNAL_ARGUMENT[call]]))
            return False
        if call in ("timer_create", "setrlimit", "prlimit64"):  # the kernel may send the signal
            self.sent_fatal_signal = self.may_have_killed_leader = True
            return False
        if call == "chmod":
            return self._set_mode(self._open(_AT_CWD, a), b)
        if call == "fchmod":
            return self._set_mode(self._open(a, 0), b)
        if call in ("fchmodat", "fchmodat2"):
            return self._set_mode(self._open(a, b, d if call == "fchmodat2" else 0), c)
        if call == "utimensat":
            return self._set_times(self._open(a, b, d), self._read(c, 32) if c else None)
        if call in ("rename", "link"):
            a, b, c, d = _AT_CWD, a, _AT_CWD, b
        flags = e if call in ("renameat2", "linkat") else 0
        move = self._link if call.startswith("link") else self._rename
        try:
            source, target = self._open_parent(a, b), self._open_parent(c, d)
        except OSError:
            return False
        if not (self._in_scratch(source[0]) and self._in_scratch(target[0])):
            return False
        return move(source, target, _as_int(flags))

    def _check_signal(self, call: str, target: int, number: int) -> None:
        leader = self._leader
        by_descriptor = call == "pidfd_send_signal"
        # No process leaves the leader's group, so that group is the whole tree.
        if not self._signals_are_scoped and (
            by_descriptor
            or (target not in (0, -leader) and (target < 0 or os.getpgid(target) != leader))
        ):
            raise OSError(errno.EPERM, call)
        if number in (_signal.SIGKILL, _signal.SIGTERM):
            self.sent_fatal_signal = True
            if by_descriptor or target <= 0 or os.path.exists(f"/proc/{leader}/task/{target}"):
                self.may_have_killed_leader = True

    def _set_mode(self, file: int, mode: int) -> bool:
        if self._may_change(file):
            # The watchdog has to be able to measure a folder.
            kept = 0o500 if stat.S_ISDIR(os.fstat(file).st_mode) else 0
            os.chmod(f"/proc/self/fd/{file}", mode & 0o777 | kept)
        return True

    def _set_times(self, file: int, times: bytes | None) -> bool:
        if times is not None and len(times) < 32:
            raise OSError(errno.EFAULT, "utimensat")
        if self._may_change(file):
            path = b"/proc/self/fd/%d" % file
            kernel.checked(kernel.libc.utimensat(_AT_CWD, path, times, 0), "utimensat")
        return True

    def _rename(self, source: tuple[int, bytes], target: tuple[int, bytes], flags: int) -> bool:
        if flags & ~_NO_REPLACE_OR_EXCHANGE:
            return False
        kernel.syscall(seccomp.number_of("renameat2"), *source, *target, flags)
        return True

    def _link(self, source: tuple[int, bytes], target: tuple[int, bytes], flags: int) -> bool:
        if not source[1] or (
            flags & _AT_FOLLOW and stat.S_ISLNK(os.lstat(source[1], dir_fd=source[0]).st_mode)
        ):
            return False  # it could lead out of the scratch folder
        kernel.syscall(seccomp.number_of("linkat"), *source, *target, 0)
        return True

    def _may_change(self, file: int) -> bool:
        return self._in_scratch(file, itself=False) and not stat.S_ISLNK(os.fstat(file).st_mode)

    def _in_scratch(self, file: int, itself: bool = True) -> bool:
        path = os.readlink(b"/proc/self/fd/%d" % file)
        return path.startswith(self._scratch + b"/") or (itself and path == self._scratch)

    def _open(self, folder: int, address: int, flags: int = 0) -> int:
        """The file that the caller means by a descriptor and the address of a path, or of none."""
        path = self._read_path(address) if address else b""
        if address and not path and not flags & _AT_EMPTY:
            raise OSError(errno.ENOENT, "an empty path")
        return self._resolve(folder, path, os.O_NOFOLLOW if flags & _AT_NO_FOLLOW else 0)

    def _open_parent(self, folder: int, address: int) -> tuple[int, bytes]:
        """The folder that holds a path's last name, and that name."""
        parent, name = os.path.split(self._read_path(address).rstrip(b"/"))
        return self._resolve(folder, parent or b".", os.O_DIRECTORY), name

    def _resolve(self, folder: int, path: bytes, flags: int) -> int:
        process, folder = b"/proc/%d/" % self._thread, _as_int(folder)
        if path.startswith(b"/proc/self/"):
            path = process + path.removeprefix(b"/proc/self/")
        if path.startswith(b"/"):
            return self._keep(os.open(path, os.O_PATH | flags))
        start = process + (b"cwd" if folder == _AT_CWD else b"fd/%d" % folder)
        base = self._keep(os.open(start, os.O_PATH))
        return self._keep(os.open(path, os.O_PATH | flags, dir_fd=base)) if path else base

    def _read_path(self, address: int) -> bytes:
        path, end, _ = self._read(address, _LONGEST_PATH).partition(b"\0")
        if not end:
            raise OSError(errno.ENAMETOOLONG, "a path")
        return path

    def _read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of the caller's memory."""
        if address >> 62:
            raise OSError(errno.EFAULT, "an address")
        memory = self._keep(os.open(f"/proc/{self._thread}/mem", os.O_RDONLY))
        return os.pread(memory, size, address)

    def _keep(self, descriptor: int) -> int:
        """It is closed once the call is answered."""
        self._opened.append(descriptor)
        return descriptor


def _as_int(register: int) -> int:
    """An argument as the C `int` that the kernel takes it for."""
    return ctypes.c_int32(register).value
