"""What a command costs, with every process that it starts.

Run as a script, this is the command's parent. It adopts orphans and waits for them too, so a tool
that leaves its workers behind is charged for them like one that waits.
"""

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

_PR_SET_CHILD_SUBREAPER = 36


class Unmeasured(Exception):
    """A run did not do the work that its figure would be about."""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    output: str


def measure(command, folder, env=None, cores=None, status=0):
    """Run `command` in `folder`, on the first `cores` cores if that is given."""
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-P", __file__, figures.name, str(cores or 0), *map(str, command)],
            cwd=folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != status:
            said = f"{done.stdout[:800]}\n{done.stderr[-800:]}"
            raise Unmeasured(f"{' '.join(map(str, command))} exited {done.returncode}:\n{said}")
        return Cost(*json.load(figures), done.stdout)


def require(condition, otherwise):
    if not condition:
        raise Unmeasured(otherwise)


def _be_parent(figures, cores, *command):
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if int(cores):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    start = time.perf_counter()
    status = subprocess.call(command)
    wall = time.perf_counter() - start
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(figures, "w") as file:
        json.dump([usage.ru_utime + usage.ru_stime, wall], file)
    return status


if __name__ == "__main__":
    sys.exit(_be_parent(*sys.argv[1:]))
