"""The task that every tool is given: the digit sum of a number, in fewer bytes or less time."""

import contextlib
import json
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = (0, 7, 19, 305)
WITNESSES = 150  # about the fewest that validate a 250th attempt under the default bound
CORRECT = "def solve(n):\n    return sum(map(int, str(n)))\n"


@dataclass(frozen=True)
class Task:
    baseline: str
    minimize: str = "bytes"

    @property
    def goal(self):
        return f"Make solve() take {'less time' if self.minimize == 'time' else 'fewer bytes'}."


def padded(size):
    return f"{CORRECT}#{'x' * size}\n"


def shrinking(size):
    """A task, and a model's candidates for it: each is right, and a byte shorter than the last."""
    return Task(padded(size)), lambda n: padded(size - n)


def cases(numbers):
    return [{"input": [n], "expected": sum(map(int, str(n)))} for n in numbers]


def held_out(count=WITNESSES):
    return random.Random(1).sample(range(10**8, 10**9), count)


def case_file(numbers):
    return "".join(json.dumps(case) + "\n" for case in cases(numbers))


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="heldapart-bench-") as folder:
        yield Path(folder).resolve()


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder
