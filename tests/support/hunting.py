"""Harnesses for one function, as `new --from` writes them, in which any candidate is smaller."""

import sys

import heldapart
from support import write

SQUARES = "def f(xs: list[int]) -> int:\n    return sum(x * x for x in xs)\n"
SUFFIX = "def f(name: str) -> str:\n    return name.rpartition('.')[2]\n"


def made(folder, source, *, make=None, workload=None, function="f"):
    write(folder, {"lib.py": source + "# padding\n" * 60, "work.py": workload or ""})
    record = f"{sys.executable} {folder / 'work.py'}" if workload else None
    heldapart.new(folder / "h", "smaller", function=f"{folder}/lib.py:{function}", record=record)
    if make:
        write(folder / "h", {"make.py": make, "examples.jsonl": ""})
    return folder / "h"


def guarded(source, condition, answer):
    """The source with an early return."""
    head, body = source.split("\n", 1)
    return f"{head}\n    if {condition}:\n        return {answer}\n{body}"


def settings(more=None):
    return {"minimize": "bytes", "gap.draw": 100, **(more or {})}


def prove(harness, source, more=None, **options):
    candidate = heldapart.Candidate({"lib.py": source.encode()})
    return heldapart.prove(harness, candidate, settings=settings(more), **options)
