"""The parent of an agent that runs without bubblewrap: confines it, and outlives all it starts."""

import contextlib
import glob
import json
import os
import signal
import subprocess
import sys

from heldapart.sandbox.inside import kernel, landlock


def main(job: str, engine: str) -> None:
    with open(int(job), "rb") as file:
        command, rules = json.load(file)
    if sys.platform == "linux":
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)  # daemons too end up as its children
    ruleset = None if rules is None else landlock.ruleset(rules)

    def confine() -> None:
        if ruleset is not None:
            kernel.drop_privileges()
            landlock.restrict(ruleset)

    told: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, frame: told.append(number))
    agent = subprocess.Popen(["/bin/sh", "-c", command], preexec_fn=confine, start_new_session=True)
    while agent.returncode is None and not told and os.getppid() == int(engine):
        with contextlib.suppress(subprocess.TimeoutExpired):
            agent.wait(0.1)
    status = 1 if agent.returncode is None else agent.returncode
    with contextlib.suppress(OSError):
        os.killpg(agent.pid, signal.SIGKILL)
    _end_children()
    sys.exit(status if status >= 0 else 128 - status)


def _end_children() -> None:
    """Each one that ends hands its own children up, until there are none."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for path in glob.glob("/proc/[0-9]*/stat"):
                with contextlib.suppress(OSError, IndexError), open(path, "rb") as file:
                    if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(path.split("/")[2]), signal.SIGKILL)
