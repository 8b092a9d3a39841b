"""CPU for the diff of a long file that has lost every tenth line, and of one ten times as long."""

import time

from heldapart import Candidate
from parts.figures import Figure, at_most


def figures():
    _seconds(1000)  # loads the library
    (size, short), (long_size, long) = _seconds(22_727), _seconds(227_270)
    yield Figure(f"{size / 1000:,.0f} KB", f"{short:.2f} s")
    yield Figure(f"{long_size / 1000:,.0f} KB", f"{long:.2f} s")
    yield at_most("ten times the file takes", long / short, 15, "{:.1f}×")


def _seconds(count):
    rows = [f"    {i * 7919 % 100_003},  # row {i % 50}\n" for i in range(count)]
    kept = (row for i, row in enumerate(rows) if i % 10)
    before, after = (Candidate({"a.py": "".join(lines).encode()}) for lines in (rows, kept))
    start = time.process_time()
    after.diff(before)
    return len(before.files["a.py"]), time.process_time() - start
