"""The checks, in order."""

import contextlib
import functools
from collections.abc import Mapping
from statistics import median
from typing import Any

from heldapart.authoring.check import contract
from heldapart.authoring.check.findings import Checked, Severity
from heldapart.authoring.check.lines import check_lines
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, Blocked, CandidateFault, UnsoundGate
from heldapart.core.files import home
from heldapart.core.terminal import RATIOS, clip, figures
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.load import HarnessSpec, find_harness
from heldapart.engine.evaluation import banks
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.overhead import judge_overhead
from heldapart.engine.evaluation.selftest import try_gate
from heldapart.engine.evaluation.timing import Race, margin_of
from heldapart.engine.evaluation.toolchain import named
from heldapart.engine.evaluation.variety import ANSWERED, distinct_warnings, weaknesses
from heldapart.gap import exposure
from heldapart.gap.seeds import new_secret, stream
from heldapart.ledger.journal import Journal, Tally
from heldapart.ledger.store import Ledger
from heldapart.sandbox.policy import Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.probe import not_enforced, probe
from heldapart.sandbox.python import PythonSpec

_WITNESS_SECONDS = 5
_MIN_WITNESSES = 10
_MAX_WITNESSES = 5000
_SLOW_START = 0.7  # seconds


def check(
    harness: HarnessSpec,
    *,
    settings: Mapping[str, Any] | None = None,
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
) -> Checked:
    """Test a harness, writing nothing to the ledger and calling no model.

    A broken config raises `BadInput`, and a machine with no sandbox `Blocked`.
    """
    with contextlib.ExitStack() as stack:
        found, _ = stack.enter_context(find_harness(harness, settings, python))
        ledger = stack.enter_context(Ledger(create=False))
        config = found.config
        checked = Checked(config.name, str(config.objective), found.kappa)
        contract.name_left_out(found, checked)
        calls = contract.NoCalls(Journal(ledger, "", Tally), config.budget, found.seats)
        stack.callback(calls.close)
        choose_shown = functools.partial(exposure.choose_shown, ledger)
        try:
            evaluator = stack.enter_context(
                Evaluator(found, calls, choose_shown, unsafe=unsafe_no_sandbox)
            )
        except contract.WouldPay as error:
            checked.add("gate", "warning", f"Not tested, since check calls no model. {error}")
        except (UnsoundGate, Blocked) as error:
            _add_failure(error, checked)
        else:
            contract.describe(evaluator, checked)
            contract.try_seats(evaluator, calls, unsafe_no_sandbox, checked)
            _check_proving(evaluator, ledger, checked)
            _check_sandbox(evaluator.parts.sandbox, found, checked)
            return checked
        # If it was the sandbox that blocked the harness, this raises.
        with Sandbox(
            Policy.hiding(found.hidden, python=found.python),
            config.limits,
            unsafe=unsafe_no_sandbox,
        ) as sandbox:
            _check_sandbox(sandbox, found, checked)
        return checked


def _check_proving(evaluator: Evaluator, ledger: Ledger, checked: Checked) -> None:
    cases = list(evaluator.parts.edges)
    try:
        is_tested = _check_gate(evaluator, checked)
        if evaluator.source:
            affordable = int(_WITNESS_SECONDS / max(evaluator.case_pace.seconds, 1e-9))
            count = min(evaluator.draw, _MAX_WITNESSES, max(_MIN_WITNESSES, affordable))
            drawn = evaluator.source.draw(stream(seed := new_secret(), "draw"), count)
            cases += drawn
            _check_witnesses(evaluator, ledger, drawn, seed, is_tested, checked)
        if is_tested and evaluator.ratios:
            _check_timing(evaluator, checked)
        if is_tested and evaluator.gate.runs_candidate:
            check_lines(evaluator, cases or evaluator.examples, checked)
    except (UnsoundGate, Blocked, CandidateFault) as error:
        _add_failure(error, checked)
        if what := _cannot_cross(evaluator):
            checked.add("gate", "problem", f"On a witness, the baseline {what}.")


def _check_gate(evaluator: Evaluator, checked: Checked) -> bool:
    """False if only a model could say."""
    try:
        tested = try_gate(evaluator, is_thorough=True)
    except contract.WouldPay as error:
        severity: Severity = "warning" if isinstance(error, contract.NotReady) else "note"
        checked.add("gate", severity, f"Not tested, since check calls no model. {error}")
        return False
    metrics = {name: value for name, value in tested.baseline.metrics.items() if name not in RATIOS}
    measured = f" The baseline has {figures(metrics)}." if metrics else ""
    checked.add("gate", "ok", f"Canary: {tested.canary}.{measured}")
    for name, why in tested.refused.items():
        checked.add("gate", "ok", f"Refused {name}: {clip(why, max(20, 68 - len(name)))}")
    checked.add("gate", "warning", *(w for w in tested.warnings if w not in checked.warnings))
    if not tested.refused:
        checked.add("gate", "note", "It names no known-bad candidate to try.")
    return True


def _check_witnesses(
    evaluator: Evaluator,
    ledger: Ledger,
    drawn: list[Case],
    seed: str,
    is_tested: bool,
    checked: Checked,
) -> None:
    if evaluator.rules.source == "census":
        checked.add("witnesses", "ok", "They are checked whole, and support no bound.")
        return
    warnings: list[str | None] = [*banks.bank_warnings(evaluator, ledger)]
    if is_tested:
        drawn = [*evaluator.answered(drawn[:ANSWERED], seed), *drawn[ANSWERED:]]
    warnings += weaknesses(evaluator, drawn, seed)
    checked.add("witnesses", "warning", *(distinct := distinct_warnings(warnings)))
    if not distinct:
        checked.add("witnesses", "ok", banks.reach(evaluator, ledger))


def _check_timing(evaluator: Evaluator, checked: Checked) -> None:
    measurements = Race(evaluator, new_secret()).measure_baseline(3)
    totals = [measurement.total for measurement in measurements if measurement.readings]
    start = median(total.start for total in totals) if totals else 0
    if start > _SLOW_START and not totals[0].is_command:
        checked.add(
            "timing",
            "note",
            f"Importing and warming up take {start:.1f} s. That is not timed, but a race waits "
            "for it about 20 times. If packages were installed without bytecode, as uv does, "
            "`python -m compileall` on their folder shortens it.",
        )
    timing, are_first_calls = evaluator.gate.capabilities.timing, measurements[0].are_first_calls
    checked.add("timing", *judge_overhead(totals, timing, margin_of(evaluator), are_first_calls))


def _cannot_cross(evaluator: Evaluator) -> str | None:
    """A run says nothing of what went wrong on a bank's row. The name of a type is safe to say."""
    if evaluator.may_quote or not evaluator.source or not evaluator.gate.runs_candidate:
        return None
    with contextlib.suppress(BadInput, Blocked, CandidateFault):
        cases = evaluator.source.draw(
            stream(new_secret(), "draw"), min(evaluator.draw, _MAX_WITNESSES)
        )
        subject = evaluator.subject(evaluator.baseline, "check")
        with contextlib.closing(evaluator.ask(subject, cases)) as answers:
            fault = next((answer.fault for answer in answers if answer.fault), "")
        names_a_type = fault.endswith(("cannot cross as plain data", "shows nothing to compare"))
        return fault if names_a_type else None
    return None


def _add_failure(error: BadInput | Blocked | CandidateFault, checked: Checked) -> None:
    text = str(error).replace("; no run was started", "")
    if isinstance(error, CandidateFault):
        text = f"The baseline {text}."
    checked.add("gate", "problem", text)


def _check_sandbox(sandbox: Sandbox, harness: Harness, checked: Checked) -> None:
    hidden = (*harness.withheld, *harness.hidden, home())
    checked.isolation, checked.enforced = sandbox.isolation, probe(sandbox, hidden)
    if held := [name for name, holds in checked.enforced.items() if holds]:
        checked.add(
            "sandbox", "ok", f"Probed under {sandbox.isolation}. A candidate {'; '.join(held)}."
        )
    python = harness.python
    whose = "heldapart's own" if python.is_own else python.executable
    checked.add("sandbox", "ok", f"Its Python is {python.version} ({whose}).")
    if harness.found_tools:
        checked.add("sandbox", "ok", f"Its tools: {', '.join(map(named, harness.found_tools))}.")
    checked.add("sandbox", "warning", *not_enforced(sandbox.isolation, checked.enforced))
