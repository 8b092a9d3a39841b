"""Wall time of 8 finders and 160 calls to a model whose replies vary, over the model's own time.

Replies take a lognormal time around 1.4 s (σ 0.7, cut at 8 s), from a fixed seed. The model's own
time is their sum over 8. Each finder makes exactly 20 calls, so no engine can finish before the
finder with the slowest 20; that floor is given too. OpenEvolve's workers share one queue.
"""

import math
import random
from collections import Counter

import heldapart.kit
from parts import ours, peers
from parts.figures import Figure, at_most
from parts.task import scratch, shrinking

FINDERS, ROUNDS = 8, 20
CALLS = FINDERS * ROUNDS
_rng = random.Random(1)
DELAYS = [min(8, _rng.lognormvariate(math.log(1.4), 0.7)) for _ in range(CALLS)]
OWN = sum(DELAYS) / FINDERS


def figures():
    task, candidate = shrinking(CALLS + 1)
    with scratch() as folder:
        ours.set_up(folder, task, finders=FINDERS)
        cost, summary = ours.run(folder, candidate, ROUNDS, delay=_delay)
        ours.require_looks(folder, summary, CALLS)
        slowest = max(_seconds_by_finder(folder, summary).values())
    yield at_most("the whole command, over the model's own time", cost.wall / OWN, 1.25, "{:.2f}")
    yield Figure("of that, the slowest finder's calls alone", f"{slowest / OWN:.2f}")
    yield Figure("the whole command, over those", f"{cost.wall / slowest:.2f}")
    with scratch() as folder:
        cost, _ = peers.openevolve(folder, task, candidate, CALLS, FINDERS, _delay)
    yield Figure(f"OpenEvolve with {FINDERS} workers", f"{cost.wall / OWN:.2f}")


def _delay(n):
    return DELAYS[(n - 1) % CALLS]


def _seconds_by_finder(folder, summary):
    seconds = Counter()
    with heldapart.kit.Ledger(folder / "home", create=False) as ledger:
        for call in ledger.events(summary["run"], kinds=["call"]):
            seconds[call.key.split("/")[2]] += call.data["seconds"]
    return seconds
