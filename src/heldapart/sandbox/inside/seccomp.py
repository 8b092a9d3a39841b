"""The system calls that a candidate may not make: what Landlock and namespaces leave open."""

import ctypes
import errno
import os
import struct
from collections.abc import Callable

from heldapart.sandbox.inside.kernel import (
    PR_SET_DUMPABLE,
    PR_SET_SECCOMP,
    prctl,
    prepared_syscall,
)

# name: (number on x86-64, number on arm64), or None where there is no such call.
_Numbers = dict[str, tuple[int, int | None]]

Filter = tuple[bytes, bytes]
"""What the kernel is given, and the code that it points to."""

_DENIED: _Numbers = {
    # Other processes' memory and scheduling.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    "process_madvise": (440, 440),
    "migrate_pages": (256, 238),
    "move_pages": (279, 239),
    "setpriority": (141, 140),
    "ioprio_set": (251, 30),
    "perf_event_open": (298, 241),
    # Whatever outlives a process and could carry a message to the next candidate.
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "semctl": (66, 191),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "msgctl": (71, 187),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Ways round the file rules, and parts of the kernel that nothing here needs.
    "truncate": (76, 45),
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "open_by_handle_at": (304, 265),
    "inotify_add_watch": (254, 27),
    "fanotify_init": (300, 262),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
# Libraries fall back when these are "not implemented". Each hides its arguments from a filter,
# or takes memory that no limit counts.
_ABSENT: _Numbers = {
    "io_uring_setup": (425, 425),
    "clone3": (435, 435),
    "openat2": (437, 437),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
}
# Landlock does not guard a file's mode, owner, times or attributes. Compilers and copying tools
# give up if setting them fails, so these report success and do nothing.
_IGNORED: _Numbers = {
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
}
# The supervisor makes these in the scratch folder. Without one, they are ignored too.
_MODES_AND_TIMES: _Numbers = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "utimensat": (280, 88),
}
_RENAMES: _Numbers = {
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "link": (86, None),
    "linkat": (265, 37),
}
_OWN_PROCESS_ONLY: _Numbers = {
    "prlimit64": (302, 261),
    "sched_setaffinity": (203, 122),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
}
_SIGNALS: _Numbers = {
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
}
SIGNAL_ARGUMENT = dict.fromkeys(_SIGNALS, 1) | {"tgkill": 2, "rt_tgsigqueueinfo": 2}
"""Which argument of each is the signal."""
_OTHER: _Numbers = {
    "setsid": (112, 157),
    "setpgid": (109, 154),
    "timer_create": (222, 107),
    "setrlimit": (160, 164),
    "seccomp": (317, 277),
    "fallocate": (285, 47),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "clone": (56, 220),
    "open": (2, None),
    "openat": (257, 56),
    "fcntl": (72, 25),
    "ioctl": (16, 29),
    "prctl": (157, 167),
}
_NAMED = _MODES_AND_TIMES | _RENAMES | _OWN_PROCESS_ONLY | _SIGNALS | _OTHER
_NEWEST = 462  # later calls are unknown here, so they are "not implemented"; so is all of x32
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_NAMESPACES, _EXIT_SIGNAL = 0x7E020000, 0xFF  # among the flags of `clone`
_SIGKILL, _SIGTERM, _SIGCHLD = 9, 15, 17
_UNIX, _IPV4, _IPV6 = 1, 2, 10
_RLIMIT_CPU = 0
_NEW_LISTENER, _WAIT_KILLABLE = 8, 32

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _NOTIFY, _ERRNO, _KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
_REFUSE = _ERRNO | errno.EPERM


def is_supported() -> bool:
    return os.uname().machine in _MACHINES


def number_of(name: str) -> int:
    number = _here(_NAMED[name])
    assert number is not None
    return number


def supervised_names() -> dict[int, str]:
    """This machine's calls by number, among them all that `supervised_filter` reports."""
    return {n: name for name, numbers in _NAMED.items() if (n := _here(numbers)) is not None}


def worker_filter(loopback: bool) -> Filter:
    """The rules that the worker and all its children share. Set once: compiling them is slow.

    `loopback` allows sockets, for a worker with a network namespace of its own.
    """
    code = [_op(_LOAD, 4), _op(_IF_EQUAL, _MACHINES[os.uname().machine][1], 1), _op(_RETURN, _KILL)]
    code += [_op(_LOAD, 0), _op(_IF_ABOVE, _NEWEST, 0, 1), _op(_RETURN, _ERRNO | errno.ENOSYS)]
    for names, number in ((_DENIED, errno.EPERM), (_ABSENT, errno.ENOSYS), (_IGNORED, 0)):
        code += _when_any(list(names.values()), _ERRNO | number)
    # It takes disk faster than the watchdog looks. Go's linker falls back on this answer alone.
    code += _when_any([_OTHER["fallocate"]], _ERRNO | errno.EOPNOTSUPP)
    code += _when(_OTHER["socket"], _allow_only(0, [_UNIX, _IPV4, _IPV6] if loopback else []))
    for numbers in _OWN_PROCESS_ONLY.values():
        code += _when(numbers, _allow_only(0, [0]))
    if not loopback:  # a datagram pair could be pointed at a socket outside
        code += _when(_OTHER["socketpair"], _allow_only(1, [1, 5], mask=0xF))
    code += _when(_OTHER["clone"], _allow_only(0, [0, _SIGCHLD], mask=_NAMESPACES | _EXIT_SIGNAL))
    # Old Landlock lets a read-only open empty a file.
    for name, flags in (("open", 1), ("openat", 2)):
        code += _when(_OTHER[name], _test(flags, [os.O_TRUNC], _REFUSE, mask=os.O_TRUNC | 3))
    # A descriptor's owner is sent signals, of a number that can be chosen; leases stall openers.
    code += _when(_OTHER["fcntl"], _test(1, [8, 10, 15, 1024], _REFUSE))
    # The same by ioctl, typing into a terminal, and setting a file's flags.
    requests = [0x8901, 0x8902, 0x5412, 0x541C, 0x40086602, 0x401C5820, 0x40087602, 0x40086604]
    code += _when(_OTHER["ioctl"], _test(1, requests, _REFUSE))
    return _program(code)


def supervised_filter(all_signals: bool, renames: bool) -> Filter:
    """A child's own rules, which hand some calls to the supervisor.

    Those are the signals that kill, or `all_signals`; and `renames` if Landlock cannot judge them.
    """
    reported = [*_MODES_AND_TIMES.values(), _OTHER["timer_create"]]
    if renames:
        reported += _RENAMES.values()
    code = _child_rules()
    if all_signals:
        reported += _SIGNALS.values()
    else:
        for name, numbers in _SIGNALS.items():
            code += _when(numbers, _test(SIGNAL_ARGUMENT[name], [_SIGKILL, _SIGTERM], _NOTIFY))
    code += _when(_OTHER["setrlimit"], _test(0, [_RLIMIT_CPU], _NOTIFY))
    code += _when(_OWN_PROCESS_ONLY["prlimit64"], _test(1, [_RLIMIT_CPU], _NOTIFY))
    return _program(code + _when_any(reported, _NOTIFY))


def unsupervised_filter(leader: int | None) -> Filter:
    """A child's own rules where it can have no supervisor.

    Given its `leader`, where Landlock cannot do it, the tree can signal only that or itself whole.
    """
    code = _child_rules() + _when_any(list(_MODES_AND_TIMES.values()), _ERRNO)
    if leader:
        for name, numbers in _SIGNALS.items():
            own = [] if name == "pidfd_send_signal" else [leader, -leader & 0xFFFFFFFF, 0]
            code += _when(numbers, _allow_only(0, own))
    return _program(code)


def _child_rules() -> list[bytes]:
    """Nothing leaves the child's process group, so one signal ends its whole tree."""
    code = [_op(_LOAD, 0), *_when_any([_OTHER["setsid"], _OTHER["setpgid"]], _ERRNO)]
    # A process that is not dumpable is hidden from the watchdog.
    return code + _when(_OTHER["prctl"], _test(0, [PR_SET_DUMPABLE], _REFUSE))


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _here(numbers: tuple[int, int | None]) -> int | None:
    return numbers[_MACHINES[os.uname().machine][0]]


def _when(numbers: tuple[int, int | None], then: list[bytes]) -> list[bytes]:
    number = _here(numbers)
    return [] if number is None else [_op(_IF_EQUAL, number, 0, len(then)), *then]


def _when_any(calls: list[tuple[int, int | None]], outcome: int) -> list[bytes]:
    *others, last = (number for number in map(_here, calls) if number is not None)
    jumps = [_op(_IF_EQUAL, number, len(others) - i) for i, number in enumerate(others)]
    return [*jumps, _op(_IF_EQUAL, last, 0, 1), _op(_RETURN, outcome)]


def _test(
    argument: int, values: list[int], then: int, otherwise: int = _ALLOW, mask: int = 0xFFFFFFFF
) -> list[bytes]:
    """The outcome is `then` if an argument, masked, is one of `values`."""
    return [
        _op(_LOAD, 16 + 8 * argument),
        _op(_AND, mask),
        *(_op(_IF_EQUAL, value, len(values) - i) for i, value in enumerate(values)),
        _op(_RETURN, otherwise),
        _op(_RETURN, then),
    ]


def _allow_only(argument: int, values: list[int], mask: int = 0xFFFFFFFF) -> list[bytes]:
    return _test(argument, values, _ALLOW, _REFUSE, mask)


def _program(code: list[bytes]) -> Filter:
    program = b"".join([*code, _op(_RETURN, _ALLOW)])
    address = ctypes.c_void_p.from_buffer_copy(ctypes.c_char_p(program)).value
    return struct.pack("HP", len(code) + 1, address), program


def install(program: Filter) -> None:
    prctl(PR_SET_SECCOMP, 2, program[0])


def listener_for(program: Filter, uninterrupted: bool) -> Callable[[], int]:
    """For later: installs `program`, and gives the descriptor that it reports to, or -1.

    With `uninterrupted` (Linux 5.19), a signal cannot restart a call that is being served.
    """
    flags = _NEW_LISTENER | (_WAIT_KILLABLE if uninterrupted else 0)
    return prepared_syscall(number_of("seccomp"), 1, flags, program[0])


def can_supervise() -> bool:
    """Whether the kernel can go on with a call that it has reported, as from Linux 5.5."""
    major, minor, *_ = os.uname().release.replace("-", ".").split(".")
    return (int(major), int(minor)) >= (5, 5)
