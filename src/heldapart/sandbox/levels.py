"""The levels of isolation, strongest first, and how a policy is put to each."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.sandbox.policy import Policy

LEVEL_VARIABLE = "HELDAPART_SANDBOX"
NONE = "none"
SHARED_MEMORY = ".shm"  # in a scratch folder: what a command with a loopback sees as /dev/shm

_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# `uname`, which `import ctypes` calls on macOS, and what libc and numerical libraries ask.
_SYSCTL_PREFIXES = ("hw.", "machdep.cpu.", "kern.os", "kern.max", "kern.usrstack")
_SYSCTLS = ("kern.hostname", "kern.version", "kern.argmax", "kern.boottime", "kern.ngroups")


def levels_to_try(unsafe: bool) -> list[str]:
    """`unsafe` permits running with no sandbox; one that works is still preferred."""
    usual = {"linux": ["bubblewrap", "landlock"], "darwin": ["seatbelt"]}.get(sys.platform, [])
    if named := os.environ.get(LEVEL_VARIABLE):
        if named not in ("bubblewrap", "landlock", "seatbelt", NONE):
            raise BadInput(
                f"{LEVEL_VARIABLE} is `{named}`.", "Use bubblewrap, landlock or seatbelt."
            )
        usual = [level for level in usual if level == named]
    return [*usual, NONE] if unsafe else usual


def has_loopback(level: str) -> bool:
    """Whether a worker at this level has a network and a /dev/shm of its own to offer."""
    return level == "bubblewrap"


def wrapper(
    level: str, policy: Policy, workspace: Path, scratch: Path, loopback: bool
) -> list[str]:
    """The command that the worker is started under."""
    if level != "bubblewrap":
        return []
    if not (bwrap := shutil.which("bwrap")):
        raise FileNotFoundError("bwrap is not installed")
    # Not --die-with-parent, which follows the starting thread: the worker leaves by itself.
    words = [bwrap, "--unshare-all", "--as-pid-1", "--new-session", "--cap-drop", "ALL"]
    words += ["--proc", "/proc", "--dev", "/dev"]
    sealed = ["/dev", "/"]
    for path, readable in policy.changes():
        if readable:
            words += ["--ro-bind", str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
            sealed.append(str(path))
        elif path.exists() and not path.is_symlink():
            words += ["--ro-bind", os.devnull, str(path)]
    made: list[Path] = []
    for link, target in sorted(policy.links):
        if not policy.can_read(link) and not any(map(link.is_relative_to, made)):
            words += ["--symlink", str(target), str(link)]
            made.append(link)
    words += ["--ro-bind", str(workspace), str(workspace), "--bind", str(scratch), str(scratch)]
    if loopback:
        words += ["--bind", str(scratch / SHARED_MEMORY), "/dev/shm"]
    return [*words, *(word for path in sealed for word in ("--remount-ro", path)), "--chdir", "/"]


def child_rules(
    level: str, policy: Policy, workspace: Path, scratch: Path, loopback: bool
) -> dict[str, Any]:
    """What the worker needs to confine each child."""
    if level == "seatbelt":
        return {"profile": seatbelt_profile(policy, workspace, scratch)}
    if level == NONE:
        return {}
    from heldapart.sandbox.inside.landlock import LIST, READ, WRITE

    rules = [(str(path), READ if whole else LIST) for path, whole in policy.allow_list()]
    rules += [(str(workspace), READ), (str(scratch), WRITE), *((d, WRITE) for d in _DEVICES)]
    if level == "bubblewrap":
        rules.append(("/proc", READ))  # a /proc of its own, which shows no process outside
    else:
        rules += [(f"/proc/{name}", READ) for name in ("cpuinfo", "meminfo", "stat")]
    if loopback:
        rules.append(("/dev/shm", WRITE))
    return {"rules": rules}


def seatbelt_profile(policy: Policy, workspace: Path, scratch: Path) -> str:
    """A macOS sandbox profile. Its last matching rule wins."""

    def under(path: object) -> str:
        return '(subpath "' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '")'

    return "\n".join(
        [
            "(version 1)",
            "(deny default)",
            "(allow process-fork process-exec file-read-metadata)",
            *(f'(allow sysctl-read (sysctl-name-prefix "{name}"))' for name in _SYSCTL_PREFIXES),
            *(f'(allow sysctl-read (sysctl-name "{name}"))' for name in _SYSCTLS),
            "(allow signal process-info* (target same-sandbox))",
            "(deny syscall-unix (syscall-number SYS_setsid SYS_setpgid))",
            '(allow file-read* (literal "/"))',
            *(
                f"({'allow' if readable else 'deny'} file-read* file-map-executable {under(path)})"
                for path, readable in policy.changes()
            ),
            f"(allow file-read* file-map-executable {under(workspace)} {under(scratch)})",
            f"(allow file-read* file-write* {' '.join(map(under, (scratch, *_DEVICES)))})",
        ]
    )
