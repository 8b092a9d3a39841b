"""A CPU-bound gate on 2 cores against 1, set by CPU affinity. A look takes about a second.

The engine learns in the first round that the gate is slow, so the target is held against the
rounds after it: the median round of a run on 1 core and of one on 2. Two bare processes
that share the same work show what the machine allows.
"""

import itertools
import os
import sys
from statistics import median

from parts import ours
from parts.figures import Figure, at_least
from parts.meter import measure, require
from parts.task import CORRECT, Task, scratch, shrinking

REPEATS = 1
_WORK = "sum(i * i % 7 for i in range(100_000))"
_SLOW_JUDGE = f"""from heldapart.kit import Gate

class Slow(Gate):
    def judge(self, case, answer):
        {_WORK}
        return super().judge(case, answer)
"""
_BARE = f"import os\npid = os.fork()\nfor _ in range(150): {_WORK}\npid and os.wait()"


def figures():
    require(len(os.sched_getaffinity(0)) >= 2, "this machine has one core")
    slow = CORRECT.replace("    return", f"    {_WORK}\n    return")
    task, candidate = Task(slow + "#" * 20), lambda n: slow + "#" * (18 - n)
    yield from _compare("a slow candidate, 1 finder", task, candidate, rounds=6, finders=1)
    task, candidate = shrinking(20)
    gate = {"class": "gate.py:Slow", "call": "solution:solve"}
    yield from _compare("a slow judge, 4 finders", task, candidate, rounds=3, finders=4, gate=gate)


def _compare(what, task, candidate, rounds, finders, **config):
    later, whole, bare = ({1: [], 2: []} for _ in range(3))
    for _, cores in itertools.product(range(REPEATS), (1, 2)):
        with scratch() as folder:
            ours.set_up(folder, task, {"gate.py": _SLOW_JUDGE}, finders=finders, **config)
            cost, summary = ours.run(folder, candidate, rounds, cores=cores)
            ours.require_looks(folder, summary, rounds * finders)
            at = ours.times(folder, summary, "round", "closed")[1:]
            bare[cores].append(measure([sys.executable, "-c", _BARE], folder, cores=cores).wall)
        whole[cores].append(cost.wall)
        later[cores] += [end - start for start, end in itertools.pairwise(at)]
    yield at_least(what, _gain(later), 1.8, "{:.2f}×")
    yield Figure("  the whole command", f"{_gain(whole):.2f}×")
    yield Figure("  two bare processes", f"{_gain(bare):.2f}×")


def _gain(seconds):
    return median(seconds[1]) / median(seconds[2])
