"""Witnesses a second through the sandbox, on one core: generated, sent, answered and judged.

The median of three draws of 100,000, each timed from its `attempt` event to its verdict.
"""

from statistics import median

from parts import ours
from parts.figures import Figure, at_least
from parts.task import scratch, shrinking

DRAW, ROUNDS = 100_000, 3
_INPUTS_ONLY = "def witness(rng):\n    return {'input': [rng.randrange(10**8, 10**9)]}\n"


def figures():
    yield at_least("the generator states the answers", _rate(ours.GENERATOR), 100_000, "{:,.0f}")
    yield Figure("the baseline has to answer each one too", f"{_rate(_INPUTS_ONLY):,.0f}")


def _rate(generator):
    task, candidate = shrinking(ROUNDS + 1)
    with scratch() as folder:
        ours.set_up(folder, task, {"make.py": generator}, gap={"draw": DRAW})
        _, summary = ours.run(folder, candidate, ROUNDS, cores=1)
        ours.require_wins(summary, ROUNDS)
        at = ours.times(folder, summary, "attempt", "verdict")
    return DRAW / median(end - start for start, end in zip(at[::2], at[1::2], strict=True))
