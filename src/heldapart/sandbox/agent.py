"""The sandbox of an agent in the Mage's seat.

A candidate gets nothing but what is listed. An agent is the user's own tool and keeps the network,
the environment and the files, its login among them, except that:

1. it cannot read the hidden paths, their git history, the home folder or the signing key;
2. it sees no other process's environment or memory, and no other sandbox's files;
3. it can write only to its own folder and to the places that are named;
4. its whole process tree ends with it, at its time limit, or with heldapart.
"""

import contextlib
import json
import os
import re
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from heldapart.attestation.keys import KEY_VARIABLE
from heldapart.core.errors import BadInput, Blocked
from heldapart.core.files import MB, home
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.sandbox.levels import NONE, levels_to_try
from heldapart.sandbox.policy import PACKAGE, Policy

KEPT_OUTPUT = MB
_DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "shm")
# The keeper runs without site-packages, so an empty package stands in for heldapart's own.
_KEEPER = (
    "import sys; package = sys.modules['heldapart'] = type(sys)('heldapart'); "
    "package.__path__ = [sys.argv[1] + '/heldapart']; "
    "from heldapart.sandbox.agent_keeper import main; main(*sys.argv[2:])"
)


@dataclass(frozen=True)
class Ended:
    status: int | None
    """None if it was stopped."""
    stdout: str
    stderr: str


class AgentSandbox:
    """Finds the strongest level that works here. Raises Blocked if there is none."""

    def __init__(self, hidden: Iterable[Path], unsafe: bool = False) -> None:
        self._secret = _secrets(hidden)
        self._writable: list[Path] = []
        refusals = []
        for self.level in (level for level in levels_to_try(unsafe) if level != "seatbelt"):
            with contextlib.closing(TemporaryFolder()) as folder:
                try:
                    ended = self.run("true", folder.path, folder.path, b"", 60)
                except OSError as error:
                    ended = Ended(1, "", str(error))
            if ended.status == 0:
                return
            reason = ended.stderr.strip().rpartition("\n")[2]
            refusals.append(f"{self.level}: {reason}")
        raise Blocked(
            f"No sandbox for an agent works here ({'; '.join(refusals) or 'none is on offer'}).",
            "Install bubblewrap, or use Linux 5.13 or later with Landlock. To let the agent read "
            "the witnesses and your key, pass --unsafe-no-sandbox.",
        )

    def let_write(self, path: Path) -> None:
        path = _real(path)
        if any(s.is_relative_to(path) or path.is_relative_to(s) for s in self._secret):
            raise BadInput(
                f"An agent cannot be let write to {path}: witnesses or the ledger are there.",
                "Name a folder of its own in `writable`.",
            )
        self._writable.append(path)

    def run(
        self,
        command: str,
        folder: Path,
        cwd: Path,
        stdin: bytes,
        seconds: float,
        env: Mapping[str, str] | None = None,
        stop: Callable[[], bool] = lambda: False,
    ) -> Ended:
        """Run a shell command that may write in `folder`."""
        (folder / "tmp").mkdir(exist_ok=True)
        env = {**os.environ, **(env or {})}
        policy = self._policy([command, os.getcwd(), *env.values()])
        env |= {"TMPDIR": str(folder / "tmp"), "PWD": str(cwd)}
        for name in (KEY_VARIABLE, "HELDAPART_HOME"):
            env.pop(name, None)
        writable = [*(path for path in self._writable if path.exists()), folder]
        with contextlib.ExitStack() as stack:
            feed = stack.enter_context(_holding(stdin))
            if self.level == "bubblewrap":
                words, passed, end = _bubblewrap(policy, writable, cwd, command), [], signal.SIGKILL
            else:
                rules = _landlock(policy, writable) if self.level != NONE else None
                job = stack.enter_context(_holding(json.dumps([command, rules]).encode()))
                words = [sys.executable, "-I", "-S", "-c", _KEEPER, str(PACKAGE.parent)]
                words += [str(job.fileno()), str(os.getpid())]
                passed, end = [job.fileno()], signal.SIGTERM
            process = stack.enter_context(
                subprocess.Popen(
                    words,
                    cwd=cwd,
                    env=env,
                    stdin=feed,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=passed,
                    start_new_session=True,
                )
            )
            stack.callback(process.send_signal, end)
            deadline = time.monotonic() + seconds
            return _watch(process, end, lambda: stop() or time.monotonic() > deadline)

    def _policy(self, texts: list[str]) -> Policy:
        """Of the temporary folder, where sandboxes come and go, only what `texts` name is seen."""
        shared = {Path(tempfile.gettempdir()), Path("/tmp")}
        own = [Path(sys.prefix), Path(sys.base_prefix)]
        readable = {Path("/"), *map(_real, own)}
        for folder in shared:
            names = re.findall(rf"{re.escape(str(folder))}/([^/\s:;'\"]+)", "\n".join(texts))
            readable |= {_real(folder / n) for n in names if not n.startswith("heldapart-sandbox-")}
        hidden = self._secret | {_real(folder) for folder in shared} | {Path("/dev")}
        # Naming a path must not uncover it.
        covered = {
            path
            for path in readable - set(map(_real, own))
            if any(map(path.is_relative_to, self._secret))
        }
        readable = {path for path in readable - covered - hidden if os.path.exists(path)}
        return Policy(tuple(sorted(readable)), tuple(sorted(hidden)))


def _secrets(hidden: Iterable[Path]) -> set[Path]:
    secret = {_real(path) for path in (*hidden, home())}
    for path in list(secret):
        secret |= {_real(f / ".git") for f in path.parents if os.path.exists(f / ".git")}
        if path.suffix == ".py":
            secret.add(path.parent / "__pycache__")
    for link in [path for path in secret if path.name == ".git" and path.is_file()]:
        # A work tree's or a submodule's history lies elsewhere.
        store = _real(link.parent / link.read_text().removeprefix("gitdir:").strip())
        secret.add(next((f for f in store.parents if f.name == ".git"), store))
    return secret


def _bubblewrap(policy: Policy, writable: list[Path], cwd: Path, command: str) -> list[str]:
    if not (bwrap := shutil.which("bwrap")):
        raise FileNotFoundError("bwrap is not installed")
    # --die-with-parent follows the starting thread, which waits here until the agent has ended.
    words = [bwrap, "--unshare-all", "--share-net", "--die-with-parent", "--new-session"]
    words += ["--cap-drop", "ALL", "--as-pid-1"]
    for path, readable in policy.changes():
        if readable:
            words += ["--ro-bind", str(path), str(path)]
        elif path == Path("/dev"):
            words += ["--dev", "/dev", "--proc", "/proc"]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
        elif path.exists():
            words += ["--ro-bind", os.devnull, str(path)]
    for path in writable:
        words += ["--bind", str(path), str(path)]
    # The outer shell is the namespace's first process: when it exits, the kernel ends the rest.
    return [*words, "--chdir", str(cwd), "/bin/sh", "-c", '/bin/sh -c "$0"; exit $?', command]


def _landlock(policy: Policy, writable: list[Path]) -> list[tuple[str, int]]:
    from heldapart.sandbox.inside.landlock import LIST, READ, WRITE

    rules = [(str(path), READ if whole else LIST) for path, whole in policy.allow_list()]
    places = [*map(str, writable), *(f"/dev/{name}" for name in _DEVICES)]
    return rules + [(place, WRITE) for place in places]


def _watch(process: "subprocess.Popen[bytes]", end: int, stop: Callable[[], bool]) -> Ended:
    """Keeps the end of its output until it exits, or until `stop` says that it must."""
    assert process.stdout
    assert process.stderr
    kept = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    stopped = False
    with selectors.DefaultSelector() as selector:
        for pipe in kept:
            selector.register(pipe, selectors.EVENT_READ)
        while True:
            if not stopped and (stopped := stop()):
                process.send_signal(end)
            gone = process.poll() is not None
            ready = selector.select((0 if gone else 0.05) if selector.get_map() else 0.002)
            for key, _ in ready:
                if more := os.read(key.fd, 1 << 16):
                    kept[key.fd] += more
                    del kept[key.fd][:-KEPT_OUTPUT]
                else:
                    selector.unregister(key.fd)
            if gone and (stopped or not ready):
                break
    stdout, stderr = (data.decode(errors="replace") for data in kept.values())
    return Ended(None if stopped else process.returncode, stdout, stderr)


def _holding(data: bytes) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
