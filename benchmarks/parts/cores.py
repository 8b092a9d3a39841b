"""A CPU-bound gate on 2 cores against 1, set by CPU affinity. A look takes about a second.

The engine learns in the first round that the gate is slow, so the target is held against the
rounds after it. The whole command, with its start and that round, is given too.
"""

import os

from parts import ours
from parts.figures import Figure, at_least
from parts.meter import require
from parts.task import CORRECT, Task, scratch, shrinking

_WORK = "sum(i * i % 7 for i in range(100_000))"
_SLOW_JUDGE = f"""from heldapart.kit import Gate

class Slow(Gate):
    def judge(self, case, answer):
        {_WORK}
        return super().judge(case, answer)
"""


def figures():
    require(len(os.sched_getaffinity(0)) >= 2, "this machine has one core")
    slow = CORRECT.replace("    return", f"    {_WORK}\n    return")
    task, candidate = Task(slow + "#" * 20), lambda n: slow + "#" * (18 - n)
    yield from _compare("a slow candidate, 1 finder", task, candidate, rounds=8, finders=1)
    task, candidate = shrinking(20)
    gate = {"class": "gate.py:Slow", "call": "solution:solve"}
    yield from _compare("a slow judge, 4 finders", task, candidate, rounds=4, finders=4, gate=gate)


def _compare(what, task, candidate, rounds, finders, **config):
    whole, later = [], []
    for cores in (1, 2):
        with scratch() as folder:
            ours.set_up(folder, task, {"gate.py": _SLOW_JUDGE}, finders=finders, **config)
            cost, summary = ours.run(folder, candidate, rounds, cores=cores)
            ours.require_looks(folder, summary, rounds * finders)
            _, second, *_, end = ours.times(folder, summary, "round", "closed")
        whole.append(cost.wall)
        later.append(end - second)
    yield at_least(what, later[0] / later[1], 1.8, "{:.2f}×")
    what = f"  the whole command: {whole[0]:.1f} s, then {whole[1]:.1f} s"
    yield Figure(what, f"{whole[0] / whole[1]:.2f}×")
