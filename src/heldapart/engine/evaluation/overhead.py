"""Whether start-up or the passing of data weighs on a measurement of `time` or `cpu`."""

from collections.abc import Sequence
from statistics import median
from typing import Literal

from heldapart.sandbox.stopwatch import Reading

_DROWNED_COMMAND = 0.5  # the share of a run that is start-up
_DROWNED_CALL = 0.9  # the share that is transport, which is left out but adds its noise


def judge_overhead(
    totals: Sequence[Reading], timing: str | None, margin: float, are_first_calls: bool
) -> tuple[Literal["ok", "note", "warning"], str]:
    """`check` reports this of the baseline. A race puts a warning of it in its result."""
    if not totals and timing == "custom":
        return "note", "The gate measures time in a way of its own."
    if not totals:
        return "warning", (
            "The whole of the gate's `ask` is timed, with any start-up and the gate's own "
            "work, since it runs the candidate by neither `calls` nor `run`."
        )
    work = median(total.work.seconds for total in totals)
    around = median(total.around.seconds for total in totals)
    found = f"A measurement times {work * 1000:,.3g} ms of work"
    if not around and timing == "ask":
        advice = "To leave that out, have `ask` give the program its input on standard input."
        return "warning", f"{found}, start-up included. {advice}"
    if not around:
        return "ok", f"{found}, start-up included."
    share = min(0.99, around / (work + around))
    if totals[0].is_command:
        found += f". Starting the program is left out of the ratio, and takes {share:.0%} of a run."
        if share <= _DROWNED_COMMAND:
            return "ok", found
        least = margin / (1 + margin) / (1 - share)
        lost = "no gain" if least >= 1 else f"no gain under {least:.0%}"
        return "warning", (
            f"{found} A win has to shorten the whole run, so {lost} in the work could be proven. "
            "Give each run of it more work."
        )
    if are_first_calls:
        return "warning", (
            f"{found}, but the gate's `ask` starts a process for each input, so every timed call "
            "is a first call and pays for cold caches and lazy imports. Pass all the inputs to "
            "one `candidate.calls`."
        )
    if share <= _DROWNED_CALL:
        return "ok", f"{found}. Passing inputs and answers is left out."
    return "warning", (
        f"{found}. Passing inputs and answers is left out, but takes {share:.0%} of the whole, "
        "and its noise could leave a small gain unproven. Give it larger inputs, if its work "
        "grows faster than they do."
    )
