"""Landlock: the kernel's allow-list of files, which any user may put on a process."""

import os
import stat
import struct
from collections.abc import Callable

from heldapart.sandbox.inside.kernel import prepared_syscall, syscall

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446

_EXECUTE, _WRITE_FILE, _READ_FILE, LIST = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE, _IOCTL = 1 << 14, 1 << 15
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL
READ = _EXECUTE | _READ_FILE | LIST
WRITE = (1 << 17) - 1 & ~_MAKE_DEVICE

RENAMES_ABI = 2  # from this version on, a file can move from one folder to another
SIGNALS_ABI = 6  # from this version on, a domain cannot signal a process outside it
_SOCKETS_ABI = 9  # from this version on, a Unix socket's path is guarded as a file's is


def abi() -> int:
    """The kernel's Landlock version; 0 if it has none."""
    try:
        return syscall(_CREATE, None, 0, 1)
    except OSError:
        return 0


def ruleset(rules: "list[tuple[str, int]]", newest: int = 99, guard_sockets: bool = False) -> int:
    """A descriptor that allows each (path, access) and no other file. Made once, used often.

    It uses nothing that came after version `newest`.
    """
    version = min(abi(), newest)
    rights = {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)
    if guard_sockets and version >= _SOCKETS_ABI:
        rights = 17
    handled = (1 << rights) - 1
    scoped = 3 if version >= SIGNALS_ABI else 0  # signals and abstract sockets
    attributes = struct.pack("QQQ", handled, 0, scoped)
    descriptor = syscall(_CREATE, attributes, len(attributes), 0)
    for path, access in rules:
        try:
            opened = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(opened).st_mode):
            access &= _ON_FILES
        if access & handled:
            syscall(_ADD_RULE, descriptor, 1, struct.pack("=Qi", access & handled, opened), 0)
        os.close(opened)
    return descriptor


def restrict(descriptor: int) -> None:
    """Put this process, and all that it starts, in a new domain of its own."""
    syscall(_RESTRICT, descriptor, 0)


def restriction(descriptor: int) -> Callable[[], int]:
    """The same, for later."""
    return prepared_syscall(_RESTRICT, descriptor, 0)
