"""CPU of two short commands, the median of nine."""

import sys
from statistics import median

from parts import ours
from parts.figures import Figure, at_most
from parts.meter import measure
from parts.task import scratch, shrinking

REPEATS = 9


def figures():
    task, candidate = shrinking(2)
    with scratch() as folder:
        ours.set_up(folder, task)
        _, summary = ours.run(folder, candidate, 1)
        ours.require_wins(summary, 1)
        for what, words, most in (
            ("heldapart --help", ["--help"], 0.15),
            ("heldapart verify, of one result", ["verify", summary["best"]["kappa"]], 0.3),
        ):
            cpu = median(ours.command(folder, *words).cpu for _ in range(REPEATS))
            yield at_most(what, cpu, most, "{:.3f} s")
        bare = median(measure([sys.executable, "-c", ""], folder).cpu for _ in range(REPEATS))
        yield Figure("Python alone", f"{bare:.3f} s")
