"""The signed ratio beside a direct measurement, from 100 bytes to 10 MB and from 2 µs to 1 s.

Each race is the one that `prove` signs. The direct figure is the median of some batches in this
process, by `process_time`, taken between the races.
"""

from statistics import median

from parts import racing
from parts.figures import Figure, at_least, at_most

RUNS = [(racing.SMALL, 5), (racing.PAIRS, 5), (racing.ANSWERS, 5), (racing.ARRAY, 5)]
RUNS.append((racing.SLOW, 1))


def figures():
    held = total = 0
    for task, runs in RUNS:
        directs, races = [], []
        with racing.racetrack(task) as race:
            for run in range(runs):  # on new inputs each time: a ratio can depend on them
                one = racing.direct(task, 3, run)
                directs.append(one.fast / one.slow)
                races.append(race(task.fast)[1])
        direct, signed = median(directs), median(found["ratio"] for found in races)
        yield Figure(f"{task.name}: direct, signed", f"{direct:.3g}, {signed:.3g}")
        yield at_most("  apart by", abs(signed / direct - 1), 0.15, "{:.0%}")
        intervals = [found["interval"] for found in races if found["interval"]]
        inside = sum(low <= direct <= high for low, high in intervals)
        yield Figure("  intervals that hold the direct figure", f"{inside} of {runs}")
        held, total = held + inside, total + runs
    yield at_least("all intervals that hold it", held / total, 0.9, "{:.0%}")
