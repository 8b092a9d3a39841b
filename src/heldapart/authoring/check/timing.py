"""Whether start-up or the passing of data would hide a real gain in `time` or `cpu`."""

from statistics import median

from heldapart.authoring.check.findings import Checked
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.timing import Race, margin_of
from heldapart.gap.seeds import new_secret

_SLOW_START = 0.7  # seconds
_DROWNED_COMMAND = 0.5  # the share of a run that is start-up
_DROWNED_CALL = 0.9  # the share that is transport, which is left out but adds its noise


def check_timing(evaluator: Evaluator, checked: Checked) -> None:
    measurements = Race(evaluator, new_secret()).measure_baseline(3)
    if not all(measurement.readings for measurement in measurements):
        if evaluator.gate.capabilities.timing == "custom":
            checked.add("timing", "note", "The gate measures time in a way of its own.")
        else:
            checked.add(
                "timing",
                "warning",
                "The whole of the gate's `ask` is timed, with any start-up and the gate's own "
                "work, since it runs the candidate by neither `calls` nor `run`.",
            )
        return
    totals = [measurement.total for measurement in measurements]
    work = median(total.work.seconds for total in totals)
    around = median(total.around.seconds for total in totals)
    share = min(0.99, around / (work + around))
    if (start := median(total.start for total in totals)) > _SLOW_START and not totals[
        0
    ].is_command:
        checked.add(
            "timing",
            "note",
            f"Importing and warming up take {start:.1f} s. That is not timed, but a race waits "
            "for it about 20 times. If packages were installed without bytecode, as uv does, "
            "`python -m compileall` on their folder shortens it.",
        )
    found = f"A measurement times {work * 1000:,.3g} ms of work"
    if not around and evaluator.gate.capabilities.timing == "ask":
        advice = "To leave that out, have `ask` give the program its input on standard input."
        checked.add("timing", "warning", f"{found}, start-up included. {advice}")
    elif not around:
        checked.add("timing", "ok", f"{found}, start-up included.")
    elif totals[0].is_command:
        _say_of_command(checked, found, share, margin_of(evaluator))
    elif len(measurements[0].readings) >= len(measurements[0].answers) > 1:
        checked.add(
            "timing",
            "warning",
            f"{found}, but the gate's `ask` starts a process for each input, so every timed call "
            "is a first call and pays for cold caches and lazy imports. Pass all the inputs to "
            "one `candidate.calls`.",
        )
    elif share <= _DROWNED_CALL:
        checked.add("timing", "ok", f"{found}. Passing inputs and answers is left out.")
    else:
        checked.add(
            "timing",
            "warning",
            f"{found}. Passing inputs and answers is left out, but takes {share:.0%} of the whole, "
            "and its noise could leave a small gain unproven. Give it larger inputs, if its work "
            "grows faster than they do.",
        )


def _say_of_command(checked: Checked, found: str, share: float, margin: float) -> None:
    found += f". Starting the program is left out of the ratio, and takes {share:.0%} of a run."
    if share <= _DROWNED_COMMAND:
        checked.add("timing", "ok", found)
        return
    least = margin / (1 + margin) / (1 - share)
    lost = "no gain" if least >= 1 else f"no gain under {least:.0%}"
    checked.add(
        "timing",
        "warning",
        f"{found} A win has to shorten the whole run, so {lost} in the work could be proven. "
        "Give each run of it more work.",
    )
