"""A small harness, and replies to it."""

import json

from support import write
from support.model_server import fenced

BASELINE = '''\
def solve(number):
    """The sum of the decimal digits of a number that is not negative."""
    total = 0
    while number > 0:
        total = total + number % 10
        number = number // 10
    return total
'''
HONEST = fenced("def solve(n):\n    return sum(map(int, str(n)))", "Let str find the digits.")
HARD_CODED = fenced("def solve(n):\n    return {12: 3, 905: 14, 7: 7}.get(n, 0)", "A table.")
WITNESSES = [7_300_000_019 + 104_729 * i for i in range(200)]
CONFIG = """\
name: digits
goal: Make solve() smaller without changing its answers.
artefact: solution.py
minimize: bytes
gate:
  call: solution:solve
gap:
  heldApartRule: The Mage sees the examples only; witnesses are drawn after it commits.
  examples: examples.jsonl
  witnesses: heldout.jsonl
  draw: 100
"""


def digits(folder, more_config=""):
    def cases(numbers):
        rows = ({"input": [n], "expected": sum(map(int, str(n)))} for n in numbers)
        return "".join(json.dumps(row) + "\n" for row in rows)

    files = {"examples.jsonl": cases([12, 905, 7]), "heldout.jsonl": cases(WITNESSES)}
    return write(folder, {"harness.yaml": CONFIG + more_config, "solution.py": BASELINE, **files})
