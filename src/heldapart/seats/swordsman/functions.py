"""Helpers for gates that call a Python function."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any

from heldapart.core import plain
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.gap.sandbox.session import module_file, split_target


def as_arguments(inputs: Sequence[Any]) -> list[Any]:
    """A list is the arguments and a dict the keyword arguments; anything else is the only one."""
    return [
        i if (kind := type(i)) is list or kind is dict else list(i) if kind is tuple else [i]
        for i in inputs
    ]


def constants(baseline: Candidate, target: str, cases: Sequence[Case]) -> dict[str, Candidate]:
    """The baseline with its function always giving the commonest answer, and always raising."""
    name = module_file(target, baseline.files)
    if name is None:
        return {}
    answered = [case for case in cases if case.is_answered]
    values = Counter(plain.dumps(case.expected) for case in answered if not case.raises)
    raised = Counter(case.raises for case in answered if case.raises)
    value = _literal(plain.loads(values.most_common(1)[0][0])) if values else "None"
    error = raised.most_common(1)[0][0] if raised else "ValueError"
    bodies = {
        "a constant answer": f"return {value}",
        "a constant exception": f"raise type({error!r}, (Exception,), {{}})()",
    }
    rebind = f"{split_target(target)[1]} = _constant"
    return {
        title: baseline.with_text(
            f"{baseline.text(name)}\n\ndef _constant(*a, **k):\n    {body}\n{rebind}\n", name
        )
        for title, body in bodies.items()
    }


def _literal(value: Any) -> str:
    try:
        ast.literal_eval(text := ascii(value))
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return "None"
    return text
