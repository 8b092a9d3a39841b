"""Calling the baseline's function through a helper module, inside the sandbox."""

from dataclasses import replace
from pathlib import Path

from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.sandbox.session import job_for
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.survey import survey

_MODULE = "_heldapart_tracing"
TRACED, GIVEN_TO = (f"{_MODULE}:{name}" for name in ("traced", "given_to"))


def traced_baseline(evaluator: Evaluator) -> Subject | None:
    """The baseline with `tracing.py` beside it. None unless the gate calls a Python function."""
    target = evaluator.gate.capabilities.target
    if not target:
        return None
    subject = with_helper(evaluator.subject(evaluator.baseline, "check"), target, trace=True)
    if not evaluator.gate.capabilities.observes:
        return subject
    return replace(survey(subject.candidate, target), effects=False).applied_to(subject)


def with_helper(subject: Subject, target: str, trace: bool = False) -> Subject:
    job = job_for(target, {**subject.context, **subject.files, **subject.product})
    watched = [name for name in subject.files if trace and name.endswith(".py")]
    source = Path(__file__).with_name("tracing.py").read_text("utf-8")
    return subject.with_files({f"{_MODULE}.py": f"{source}\nload({job!a}, {watched!a})\n".encode()})
