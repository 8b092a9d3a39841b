"""Wall time of a run with 8 finders and a model that takes 1 s, over the default 20 rounds.

All eight replies then land at once, and nothing can overlap their proofs. In the last line they
take from 0.3 to 1 s, as a real model's differ.
"""

from parts import ours
from parts.figures import Figure, at_most
from parts.task import scratch, shrinking

FINDERS, ROUNDS, DELAY = 8, 20, 1.0


def figures():
    wall, (first, second, *_, end) = _run(DELAY)
    excess = wall / (ROUNDS * DELAY) - 1
    yield at_most("the whole command, over the model's time", excess, 0.05, "{:.1%}")
    yield Figure("of that, starting and ending", f"{(wall - end + first) * 1000:.0f} ms")
    yield Figure("the first round", f"{(second - first - DELAY) * 1000:.0f} ms")
    yield Figure("each later round", _later(second, end))
    _, (_, second, *_, end) = _run(lambda n: DELAY * (1 - n % FINDERS / 10))
    yield Figure("each later round, with replies spread out", _later(second, end))


def _run(delay):
    task, candidate = shrinking(FINDERS * ROUNDS + 1)
    with scratch() as folder:
        ours.set_up(folder, task, finders=FINDERS)
        cost, summary = ours.run(folder, candidate, ROUNDS, delay=delay)
        ours.require_looks(folder, summary, FINDERS * ROUNDS)
        return cost.wall, ours.times(folder, summary, "round", "closed")


def _later(second, end):
    return f"{((end - second) / (ROUNDS - 1) - DELAY) * 1000:.0f} ms"
