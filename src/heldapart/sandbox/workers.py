"""The engine's end of one warm worker: starting it, forking its children, and ending them."""

import contextlib
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldapart.core.errors import Blocked, CandidateFault
from heldapart.sandbox import levels
from heldapart.sandbox.boot import boot_command, boot_message
from heldapart.sandbox.ending import Ending, killed_from_outside
from heldapart.sandbox.folders import lay_out, remove, room_in, size_of
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.preload import Preload
from heldapart.sandbox.toolchains import make_links

_PATIENCE = 60  # seconds for the worker to start, or to end a tree
_READY = b"[]\n"  # a child's first words, once it is confined
_CRASHED = 1  # the exit status of a worker that raised an exception


@dataclass(frozen=True)
class WorkerSetting:
    """What all the workers of one sandbox share."""

    level: str
    policy: Policy
    limits: Limits
    environment: dict[str, str]
    newest_landlock: int
    supervise: bool
    preload: Preload | None = None


class Worker:
    """One warm worker, with a workspace that its child can read and a scratch folder to write."""

    def __init__(self, setting: WorkerSetting, folder: Path, loopback: bool) -> None:
        self.folder = folder
        self.workspace, self.scratch = folder / "work", folder / "scratch"
        self.workspace.mkdir()
        self.scratch.mkdir()
        if loopback:
            (self.scratch / levels.SHARED_MEMORY).mkdir()
        self.reusable = not loopback
        self._setting = setting
        self._links: list[str] = []
        self._files: Mapping[str, bytes] = {}
        self.child: int | None = None
        """The process id of a metered child, as this process knows it."""
        self._running = False
        self._ending = Ending(0)
        level, policy, limits = setting.level, setting.policy, setting.limits
        python = policy.python
        plan = {
            "level": level,
            "newest_landlock": setting.newest_landlock,
            "supervise": setting.supervise,
            "loopback": loopback,
            "workspace": str(self.workspace),
            "scratch": str(self.scratch),
            "path": [str(p) for p in python.import_path if policy.can_read(p.resolve())],
            "hooks": python.hooks,
            "preload": setting.preload and vars(setting.preload),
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
        command += boot_command(python)
        self.control, theirs = socket.socketpair()
        self.control.settimeout(_PATIENCE)
        with theirs, (folder / "errors").open("wb") as errors:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd="/",
                env=setting.environment | dict.fromkeys(("HOME", "TMPDIR"), str(self.scratch)),
                start_new_session=True,
            )
        try:
            self.control.sendall(boot_message(python, plan))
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
            links = self._setting.policy.toolchains.links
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
                if self._setting.level == levels.NONE or self._process.returncode == _CRASHED:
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
        due = min(self._setting.limits.disk << 20, capacity // 2)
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
