"""The raw Linux calls that confinement needs."""

import ctypes
import functools
import os
from collections.abc import Callable

libc = ctypes.CDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_SECCOMP = 22
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38


def checked(result: int, what: str) -> int:
    """A C function's result, or the `OSError` that it means."""
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{what}: {os.strerror(number)}")
    return result


def _words(arguments: tuple[object, ...]) -> list[object]:
    return [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]


def syscall(number: int, *arguments: object) -> int:
    return checked(libc.syscall(*_words((number, *arguments))), f"system call {number}")


def prctl(option: int, *arguments: object) -> None:
    checked(libc.prctl(option, *_words((*arguments, 0, 0, 0, 0)[:4])), f"prctl {option}")


def prepared(*arguments: object) -> Callable[[], int]:
    """A `prctl` for later: in a fresh child, every object that is touched costs a page."""
    return functools.partial(libc.prctl, *_words((*arguments, 0, 0, 0, 0)[:5]))


def prepared_syscall(*arguments: object) -> Callable[[], int]:
    return functools.partial(libc.syscall, *_words(arguments))


def drop_privileges() -> None:
    """Give up every capability for good, so that root is an ordinary user from here on."""
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    header = (ctypes.c_uint32 * 2)(0x20080522, 0)  # version 3, this process
    checked(libc.capset(header, (ctypes.c_uint32 * 6)()), "capset")
