"""Wall time of a run with 8 finders and a model that takes 1 s, over the default 20 rounds."""

from parts import ours
from parts.figures import Figure, at_most
from parts.task import scratch, shrinking

FINDERS, ROUNDS, DELAY = 8, 20, 1.0


def figures():
    task, candidate = shrinking(FINDERS * ROUNDS + 1)
    with scratch() as folder:
        ours.set_up(folder, task, finders=FINDERS)
        cost, summary = ours.run(folder, candidate, ROUNDS, delay=DELAY)
        ours.require_looks(folder, summary, FINDERS * ROUNDS)
        first, second, *_, end = ours.times(folder, summary, "round", "closed")
    excess = cost.wall / (ROUNDS * DELAY) - 1
    yield at_most("the whole command, over the model's time", excess, 0.05, "{:.1%}")
    yield Figure("of that, starting and ending", f"{(cost.wall - end + first) * 1000:.0f} ms")
    yield Figure("the first round", f"{(second - first - DELAY) * 1000:.0f} ms")
    yield Figure("each later round", f"{((end - second) / (ROUNDS - 1) - DELAY) * 1000:.0f} ms")
