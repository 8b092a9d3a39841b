"""The system calls that a candidate may not make: what Landlock and namespaces leave open."""

import ctypes
import errno
import os
import struct

from heldapart.sandbox.inside.kernel import PR_SET_DUMPABLE, PR_SET_SECCOMP, prctl

# name: (number on x86-64, number on arm64), or None where there is no such call.
_Numbers = dict[str, tuple[int, int | None]]

Filter = tuple[bytes, bytes]
"""What the kernel is given, and the code that it points to."""

_DENIED: _Numbers = {
    # The network, in every family.
    "socket": (41, 198),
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
# or takes memory or disk that no limit counts.
_ABSENT: _Numbers = {
    "io_uring_setup": (425, 425),
    "clone3": (435, 435),
    "openat2": (437, 437),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "fallocate": (285, 47),
}
# Landlock does not guard a file's mode, owner, times or attributes. Compilers and copying tools
# give up if setting them fails, so these report success and do nothing.
_IGNORED: _Numbers = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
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
}
_OTHER: _Numbers = {
    "setsid": (112, 157),
    "setpgid": (109, 154),
    "pidfd_send_signal": (424, 424),
    "socketpair": (53, 199),
    "clone": (56, 220),
    "open": (2, None),
    "openat": (257, 56),
    "fcntl": (72, 25),
    "ioctl": (16, 29),
    "prctl": (157, 167),
}
_NEWEST = 462  # later calls are unknown here, so they are "not implemented"; so is all of x32
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_NAMESPACES = 0x7E020000

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x00050000, 0x80000000


def is_supported() -> bool:
    return os.uname().machine in _MACHINES


def worker_filter() -> Filter:
    """The rules that the worker and all its children share. Set once: compiling them is slow."""
    code = [_op(_LOAD, 4), _op(_IF_EQUAL, _MACHINES[os.uname().machine][1], 1), _op(_RETURN, _KILL)]
    code += [_op(_LOAD, 0), _op(_IF_ABOVE, _NEWEST, 0, 1), _op(_RETURN, _ERRNO | errno.ENOSYS)]
    for names, number in ((_DENIED, errno.EPERM), (_ABSENT, errno.ENOSYS), (_IGNORED, 0)):
        for name in names:
            code += _when(names[name], [_op(_RETURN, _ERRNO | number)])
    for numbers in _OWN_PROCESS_ONLY.values():
        code += _when(numbers, _test(0, [0], allow=True))
    # A datagram pair could be pointed at a socket outside.
    code += _when(_OTHER["socketpair"], _test(1, [1, 5], allow=True, mask=0xF))
    code += _when(_OTHER["clone"], _test(0, [0], allow=True, mask=_NAMESPACES))
    # Old Landlock lets a read-only open empty a file.
    for name, flags in (("open", 1), ("openat", 2)):
        code += _when(_OTHER[name], _test(flags, [os.O_TRUNC], allow=False, mask=os.O_TRUNC | 3))
    # Naming another process as the owner of a descriptor sends it signals; leases stall openers.
    code += _when(_OTHER["fcntl"], _test(1, [8, 15, 1024], allow=False))
    # The same by ioctl, typing into a terminal, and setting a file's flags.
    requests = [0x8901, 0x8902, 0x5412, 0x541C, 0x40086602, 0x401C5820, 0x40087602, 0x40086604]
    code += _when(_OTHER["ioctl"], _test(1, requests, allow=False))
    return _program(code)


def child_filter(leader: int | None) -> Filter:
    """Nothing leaves the child's process group, so one signal ends its whole tree.

    Given its `leader`, where Landlock cannot do it, the tree can signal only that or itself whole.
    """
    code = [_op(_LOAD, 0)]
    for name in ("setsid", "setpgid"):
        code += _when(_OTHER[name], [_op(_RETURN, _ERRNO)])
    code += _when(_OTHER["prctl"], _test(0, [PR_SET_DUMPABLE], allow=False))  # blinds the watchdog
    if leader:
        own = [leader, -leader & 0xFFFFFFFF, 0]
        for numbers in _SIGNALS.values():
            code += _when(numbers, _test(0, own, allow=True))
        code += _when(_OTHER["pidfd_send_signal"], [_op(_RETURN, _ERRNO | errno.EPERM)])
    return _program(code)


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _when(numbers: tuple[int, int | None], then: list[bytes]) -> list[bytes]:
    number = numbers[_MACHINES[os.uname().machine][0]]
    return [] if number is None else [_op(_IF_EQUAL, number, 0, len(then)), *then]


def _test(argument: int, values: list[int], allow: bool, mask: int = 0xFFFFFFFF) -> list[bytes]:
    """Allow the call only if (or unless) an argument, masked, is one of `values`."""
    outcomes = [_op(_RETURN, _ERRNO | errno.EPERM), _op(_RETURN, _ALLOW)]
    return [
        _op(_LOAD, 16 + 8 * argument),
        _op(_AND, mask),
        *(_op(_IF_EQUAL, value, len(values) - i) for i, value in enumerate(values)),
        *(outcomes if allow else reversed(outcomes)),
    ]


def _program(code: list[bytes]) -> Filter:
    program = b"".join([*code, _op(_RETURN, _ALLOW)])
    address = ctypes.c_void_p.from_buffer_copy(ctypes.c_char_p(program)).value
    return struct.pack("HP", len(code) + 1, address), program


def install(program: Filter) -> None:
    prctl(PR_SET_SECCOMP, 2, program[0])
