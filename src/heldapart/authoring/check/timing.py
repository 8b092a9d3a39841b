"""Whether the pipe and start-up would drown a real gain in `time`."""

import re
from statistics import median

from heldapart.authoring.check.findings import Checked
from heldapart.authoring.check.helpers import TIMED, observed
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.timing import Race, margin_of
from heldapart.gap.acceptance import TIME
from heldapart.gap.seeds import new_secret
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.functions import as_arguments

_DROWNED = 0.5  # the share of a measurement that is not the candidate's work
_REPEATS = 5
_IDLE = {"python": "-c pass", "node": "-e 0", "ruby": "-e 0", "perl": "-e 0"}


def check_timing(evaluator: Evaluator, checked: Checked) -> None:
    racing = Race(evaluator, new_secret())
    count, options = racing.batch_size(evaluator.baseline), evaluator.gate.options
    command = next(
        filter(None, (getattr(options, key, None) for key in ("command", "benchmark", "suite"))),
        None,
    )
    if subject := observed(evaluator, trace=False):
        pairs = [_of_function(subject, racing, count, i) for i in range(_REPEATS)]
        what = "passing inputs and answers"
        advice = (
            "Give it larger inputs, or have `gate.call` name a small wrapper that makes the input "
            "from a seed, calls it many times and returns a digest."
        )
    elif isinstance(command, str):
        pairs = [_of_command(command, racing, count, i) for i in range(3)]
        what, advice = "starting the program", "Give each run of it more work."
    else:
        checked.add("timing", "note", "The gate measures time in a way of its own.")
        return
    seconds = median(whole for whole, _ in pairs)
    share = min(0.99, max(0, median(idle / whole for whole, idle in pairs)))
    margin = margin_of(evaluator)
    found = f"A measurement takes {seconds * 1000:,.3g} ms, and {share:.0%} of that is {what}."
    if share <= _DROWNED:
        checked.add("timing", "ok", found)
        return
    least = margin / (1 + margin) / (1 - share)
    lost = "no gain" if least >= 1 else f"no gain under {least:.0%}"
    checked.add(
        "timing",
        "warning",
        f"{found} Work done twice as fast would save only {(1 - share) / 2:.0%} of it, and {lost} "
        f"could be proven. {advice}",
    )


def _of_function(subject: Subject, racing: Race, count: int, turn: int) -> tuple[float, float]:
    """The gate's clock, and how much of it the baseline's own clock does not account for."""
    cases, warm_up = racing.inputs(f"check {turn}", count)
    with subject.session(TIMED, pin=True) as session:
        list(session.answers([*as_arguments([c.input for c in warm_up]), {"_seconds": 0}]))
        whole, _ = session.timed(as_arguments([case.input for case in cases]))
        (work,) = session.answers([{"_seconds": 0}])
    return whole, whole - work.value


def _of_command(command: str, racing: Race, count: int, turn: int) -> tuple[float, float]:
    """The gate's clock, and what as many starts of a program that does nothing take."""
    evaluator = racing.grader
    cases, warm_up = racing.inputs(f"check {turn}", count)
    whole = racing.sample(evaluator.baseline, cases, warm_up, turn)[0][TIME]
    known = re.match(rf"\s*(?:\S*/)?({'|'.join(_IDLE)})[\d.]*(?=\s)", command)
    idle = f"{known[0]} {_IDLE[known[1]]}" if known else "env true"
    start = evaluator.subject(evaluator.baseline).run(idle, pin=True).seconds
    return whole, start * max(1, len(cases))
