"""Calling the baseline's function through a helper module, inside the sandbox."""

from pathlib import Path

from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.sandbox.session import job_for
from heldapart.sandbox.subject import Subject

_MODULE = "_heldapart_observer"
TRACED, GIVEN_TO = (f"{_MODULE}:{name}" for name in ("traced", "given_to"))


def observed(evaluator: Evaluator, trace: bool) -> Subject | None:
    """The baseline with `observer.py` beside it. None unless the gate calls a Python function."""
    target = evaluator.gate.capabilities.target
    if not target:
        return None
    return observe(evaluator.subject(evaluator.baseline, "check"), target, trace)


def observe(subject: Subject, target: str, trace: bool = False) -> Subject:
    job = job_for(target, {**subject.context, **subject.files, **subject.product})
    watched = [name for name in subject.files if trace and name.endswith(".py")]
    source = Path(__file__).with_name("observer.py").read_text("utf-8")
    return subject.with_files({f"{_MODULE}.py": f"{source}\nload({job!a}, {watched!a})\n".encode()})
