"""Seconds from the command `prove` to `validated`, in a new home, beside what the cases need.

They need the generator and both versions once each, for the examples, the witnesses and the
timed inputs. The target is one and a half times that, plus 2 s. The hunt for a
counterexample has its default of 2.5 s of CPU, unless it says otherwise.
"""

from dataclasses import replace

from parts import racing
from parts.figures import at_most
from parts.task import scratch

_EXAMPLES = 10
TASKS = [
    racing.SMALL,
    replace(racing.SMALL, name="  the same, with no hunt", gate=", hunt: 0"),
    racing.counting("1 ms a call", 15_000, 3000, 20),
    racing.counting("100 ms a call", 1_500_000, 300_000, 1),
    racing.ANSWERS,
    racing.PAIRS,
    replace(racing.PAIRS, name="  the same, with no hunt", gate=", hunt: 0"),
    replace(racing.ARRAY, gap="draw: 40"),
]


def figures():
    for task in TASKS:
        one = racing.direct(task, 3)
        with scratch() as folder:
            seconds, witness = racing.prove(folder, task)
        (race,) = witness["races"]
        cases = _EXAMPLES + witness["drawn"] + (race["wins"] + race["losses"]) * race["inputs"]
        needed = cases * (one.draw + one.slow + one.fast)
        what = f"{task.name} (needs {needed:.1f} s)"
        yield at_most(what, seconds, 1.5 * needed + 2, "{:.1f} s")
        if task is racing.PAIRS:
            yield at_most("  against its own target", seconds, 10, "{:.1f} s")
