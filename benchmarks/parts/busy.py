"""Races of a 1 ms function while a spinning process on each core keeps it busy.

With BENCH_SPINNERS=0 none is started, for a machine that is busy already.
"""

import contextlib
import os
import subprocess
import sys
from statistics import median

from parts import racing
from parts.figures import Figure, at_least, at_most

REAL, NOISE = 10, 10
TASK = racing.counting("a 10% gain", 20_000, 18_000, 20, "examples: 2")
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"


def figures():
    with _spinning(), racing.racetrack(TASK) as race:
        real = [race(TASK.fast) for _ in range(REAL)]
        noise = [race(f"{TASK.slow}# {i}\n") for i in range(NOISE)]
        load = os.getloadavg()[0]
    won = sum(is_won for is_won, _ in real)
    yield at_least(f"a real 10% gain is validated, of {REAL}", won / REAL, 0.9, "{:.0%}")
    yield Figure("  its median ratio", f"{median(found['ratio'] for _, found in real):.3f}")
    pairs = median(found["wins"] + found["losses"] for _, found in real)
    yield Figure("  the median number of pairs", f"{pairs:g}")
    lucky = sum(is_won for is_won, _ in noise)
    yield at_most(f"a changed comment is validated, of {NOISE}", lucky / NOISE, 0.05, "{:.0%}")
    yield Figure("load at the end", f"{load:.1f}")


@contextlib.contextmanager
def _spinning():
    cores = [] if os.environ.get("BENCH_SPINNERS") == "0" else os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        for core in cores:
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN]))
            stack.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {core})
        yield
