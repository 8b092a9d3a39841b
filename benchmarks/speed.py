"""Speed beside its targets, and false candidates, for heldapart and its peers.

`python benchmarks/speed.py [ROW…]` runs the rows that are named. With none it runs those that take
under ten minutes together, and `--long` runs the others. It needs Linux and a quiet machine. A
missed target is printed as missed; the exit status is 1 only if a row could not be measured.
"""

import argparse
import compileall
import importlib
import os
import platform
import sys
import textwrap
import time
from pathlib import Path

from parts.meter import Unmeasured

import heldapart

USUAL = (
    *("candidate", "witnesses", "start", "verdict", "ratio", "busy"),
    *("finders", "again", "cores", "diff"),
)
LONG = ("growth", "ledger", "cluster", "fooled")
ROWS = (*USUAL, *LONG)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--long", action="store_true", help=f"run {', '.join(LONG)}")
    given = parser.parse_args()
    rows = [*given.rows, *(LONG if given.long else ())] or USUAL
    if unknown := [row for row in rows if row not in ROWS]:
        parser.error(f"there is no row `{unknown[0]}`; choose from {', '.join(ROWS)}")
    if sys.platform != "linux":
        parser.error("counting every process's CPU and pinning to cores need Linux")
    compile_bytecode()
    print(
        f"Python {platform.python_version()}, {len(os.sched_getaffinity(0))} cores "
        f"({platform.machine()}), load {os.getloadavg()[0]:.1f} at the start"
    )
    start = time.monotonic()
    failures = [row for row in rows if not show(row)]
    print(f"\n{time.monotonic() - start:.0f} s in all")
    return 1 if failures else 0


def compile_bytecode():
    """As pip does on installing. An editable install, or one made by uv, may have none."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(heldapart.__file__).parent, quiet=2)
    from parts import ours
    from parts.task import scratch, shrinking

    task, candidate = shrinking(2)
    with scratch() as folder:  # one run compiles what it imports of the dependencies
        ours.set_up(folder, task)
        ours.run(folder, candidate, 1)


def show(row):
    part = importlib.import_module(f"parts.{row}")
    print(f"\n{row}: {part.__doc__.strip()}\n", flush=True)
    start, cpu = time.monotonic(), sum(os.times()[:4])
    try:
        for figure in part.figures():
            print(figure, flush=True)
    except Unmeasured as error:
        print(textwrap.indent(f"NOT MEASURED: {error}", "  "), flush=True)
        return False
    print(f"  ({time.monotonic() - start:.0f} s; {sum(os.times()[:4]) - cpu:.0f} s of CPU)")
    return True


if __name__ == "__main__":
    sys.exit(main())
