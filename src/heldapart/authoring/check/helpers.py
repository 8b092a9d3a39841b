"""Calling the baseline's function through a helper module, inside the sandbox."""

from pathlib import Path

from heldapart.engine.evaluation.evaluator import Prover
from heldapart.sandbox.session import job_for
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Gate

_MODULE = "_heldapart_observer"
TRACED, TIMED, GIVEN_TO = (f"{_MODULE}:{name}" for name in ("traced", "timed", "given_to"))


def observed(prover: Prover, trace: bool) -> Subject | None:
    """The baseline with `observer.py` beside it. None unless the gate calls a Python function."""
    target = getattr(prover.gate.options, "call", None)
    if not target or type(prover.gate).ask is not Gate.ask:
        return None
    return observe(prover.subject(prover.baseline, "check"), target, trace)


def observe(subject: Subject, target: str, trace: bool = False) -> Subject:
    job = job_for(target, {**subject.context, **subject.files, **subject.product})
    watched = [name for name in subject.files if trace and name.endswith(".py")]
    source = Path(__file__).with_name("observer.py").read_text("utf-8")
    return subject.with_files({f"{_MODULE}.py": f"{source}\nload({job!a}, {watched!a})\n".encode()})
