"""A small harness that tests bend to their needs: the digit sum of a number."""

import json
import random

import yaml

import heldapart
from support import write

BASELINE = '''def solve(n):
    """The sum of the decimal digits of a number that is not negative."""
    total = 0
    while n > 0:
        total = total + n % 10
        n = n // 10
    return total
'''
# Room for a long candidate to count as smaller.
PADDED = BASELINE + "# padding\n" * 400
HONEST = "def solve(n):\n    return sum(map(int, str(n)))\n"
EXAMPLES = (0, 7, 19, 305)
MEMORISED = "def solve(n):\n    return {0:0,7:7,19:10,305:8}.get(n)\n"
GENERATOR = "def witness(rng):\n    return {'input': [rng.randrange(10**8, 10**9)]}\n"
# With these, a candidate reaches its race whichever of its lines run.
NO_HUNT = {"call": "solution:solve", "hunt": 0}
EVERY_LINE = [f"solution.py:{line}" for line in range(1, 40)]
RULE = "The Mage sees the examples only."


def digit_sum(n):
    return sum(map(int, str(n)))


def rows(numbers):
    return "".join(json.dumps({"input": [n], "expected": digit_sum(n)}) + "\n" for n in numbers)


def bank_numbers(count=300, seed=1):
    return random.Random(seed).sample(range(10**8, 10**9), count)


def harness(folder, files=None, *, bank=None, gap=None, **config):
    """With `bank`, that many rows are the witnesses; otherwise a generator is."""
    gap = {
        "heldApartRule": RULE,
        "examples": "examples.jsonl",
        "witnesses": "heldout.jsonl" if bank else "make.py:witness",
        "draw": 300,
    } | (gap or {})
    config = {
        "name": "digits",
        "goal": "Make solve() smaller.",
        "artefact": "solution.py",
        "minimize": "bytes",
        "gate": {"call": "solution:solve"},
        "gap": {key: value for key, value in gap.items() if value is not None},
    } | config
    config = {key: value for key, value in config.items() if value is not None}
    held = {"heldout.jsonl": rows(bank_numbers(bank))} if bank else {"make.py": GENERATOR}
    start = {"solution.py": PADDED, "examples.jsonl": rows(EXAMPLES), **held}
    return write(folder, start | {"harness.yaml": yaml.safe_dump(config)} | (files or {}))


def prove(folder, source, **options):
    return heldapart.prove(folder, heldapart.Candidate({"solution.py": source.encode()}), **options)


class Script:
    """A Mage that offers these texts in turn, and keeps the briefs that it was given."""

    def __init__(self, *offers):
        self.offers, self.briefs = offers, []

    def __call__(self, brief):
        self.briefs.append(brief)
        return self.offers[brief.round - 1] if brief.round <= len(self.offers) else None


def run(folder, *offers, **options):
    """The verdicts, in order, on these candidates."""
    options = {"settings": {"stop": {"rounds": 999, "dry": 999}}} | options
    done = heldapart.run(folder, Script(*offers), "all", **options)
    assert done.status == "done", done.reason
    return [attempt["verdict"] for attempt in heldapart.attempts(done.run)]
