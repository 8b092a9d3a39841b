"""Does the archive beat greedy search at an equal number of calls? `python benchmarks/archive.py`

A candidate is 32 lines, each with a bit, and its cost comes from a seeded NK landscape: K = 0 is
smooth, with one peak, and a larger K is more rugged. The "model" flips one random bit of the parent
that it is given, or two, or three (4:2:1). Parents are chosen, and the archive is kept, by the
engine's own code; greedy is the same with an empty archive. Both meet the same landscapes, starts
and random numbers. A positive gain is a lower final cost than greedy's, as a share of it.
"""

import argparse
import random
from dataclasses import replace
from statistics import fmean, stdev

from heldapart.core.brief import Finder
from heldapart.core.candidate import Candidate
from heldapart.core.objective import Objective
from heldapart.engine.search.strategy import BestThenArchive, Position, sketch
from heldapart.ledger.events import Archived, Judged, Proposed

N = 32
RUGGEDNESS = (0, 2, 4, 8)
FINDERS = (1, 4)
CALLS = (20, 100, 400, 1600)
COST = Objective("minimize", ("cost",))
PROPOSED = Proposed(None, "", "", True, "", "", "", [], None)
JUDGED = Judged(None, None, "no-gain", "", {}, {}, None, 0, None)


def landscape(k, rng):
    """Kauffman's NK model: each bit's cost is a random function of itself and K others."""
    sites = []
    for bit in range(N):
        others = rng.sample([other for other in range(N) if other != bit], k)
        masks = [0]
        for each in (bit, *others):
            masks += [mask | 1 << each for mask in masks]
        sites.append((masks[-1], {mask: rng.random() for mask in masks}))
    return lambda bits: sum([table[bits & mask] for mask, table in sites]) / N


def mutate(bits, rng):
    (count,) = rng.choices((1, 2, 3), (4, 2, 1))
    return bits ^ sum(1 << bit for bit in rng.sample(range(N), count))


def sketch_of(bits):
    text = "".join(f"x{bit} = {bits >> bit & 1}\n" for bit in range(N))
    return sketch(Candidate({"bits.py": text.encode()}))


def search(cost, seed, finders, explores):
    """The best cost after each number of `CALLS`. Rounds go as in `engine.state`."""
    rng = random.Random(f"search {seed}")
    start = rng.getrandbits(N)
    best, strategy, dry = version(start, cost), BestThenArchive(COST), 0
    seats, found = [Finder("", index) for index in range(finders)], []
    for round in range(1, CALLS[-1] // finders + 1):
        before, position = best, Position([best], round, dry, finders)
        parents = [strategy.choose_parent(position, seat, explores) for seat in seats]
        for parent in parents:
            strategy = strategy.observe(replace(PROPOSED, parent=parent.candidate))
        for parent in parents:
            entry = version(mutate(parent.candidate, rng), cost)
            if entry.shown["cost"] < best.shown["cost"]:
                best = entry
            elif explores:
                entry = replace(entry, sketch=sketch_of(entry.candidate))
                strategy = strategy.observe(replace(JUDGED, archive=entry))
        dry = dry + 1 if best is before else 0
        if round * finders in CALLS:
            found.append(best.shown["cost"])
    return found


def version(bits, cost):
    return Archived("", bits, {"cost": cost(bits)}, [])


def cell(greedy, explored):
    """The mean paired gain with its 95% interval, starred if that leaves out zero."""
    gains = [(g - e) / fmean(greedy) for g, e in zip(greedy, explored, strict=True)]
    mean, half = fmean(gains), 1.96 * stdev(gains) / len(gains) ** 0.5
    return f"{mean:+.1%} ± {half:.1%}{'*' if abs(mean) > half else ' '}"


def main(seeds):
    print(f"Gain over greedy, seeds {seeds[0]} to {seeds[-1]}; target: above 0 where it is rugged")
    print(f"{'K':>2}{'finders':>9}" + "".join(f"{f'{calls} calls ':>17}" for calls in CALLS))
    for k in RUGGEDNESS:
        costs = {seed: landscape(k, random.Random(f"landscape {k} {seed}")) for seed in seeds}
        for finders in FINDERS:
            greedy, explored = (
                zip(*(search(costs[seed], seed, finders, explores) for seed in seeds), strict=True)
                for explores in (False, True)
            )
            cells = "".join(f"{text:>17}" for text in map(cell, greedy, explored))
            print(f"{k:>2}{finders:>9}{cells}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=100, help="how many (30 or more)")
    args = parser.parse_args()
    if args.seeds < 30:
        parser.error("the intervals need at least 30 seeds")
    main(range(args.first, args.first + args.seeds))
