"""Helpers for gates that call a Python function."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any

from heldapart.core import plain
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.sandbox.session import module_file, split_target
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.metrics import parse


def as_arguments(inputs: Sequence[Any]) -> list[Any]:
    """A list is the arguments and a dict the keyword arguments; anything else is the only one."""
    return [
        i if (kind := type(i)) is list or kind is dict else list(i) if kind is tuple else [i]
        for i in inputs
    ]


def time_calls(
    candidate: Subject, target: str, inputs: Sequence[Any], warm_up: Sequence[Any]
) -> tuple[dict[str, float], Sequence[Answer]]:
    """The time for the calls alone: the process has started and warmed up before the clock does."""
    with candidate.session(target, pin=True) as session:
        list(session.answers(as_arguments(warm_up)))
        seconds, answers = session.timed(as_arguments(inputs))
    return {"time": seconds}, answers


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
    source, function = baseline.text(name), split_target(target)[1]
    return {
        title: baseline.with_text(_rebound(source, function, body), name)
        for title, body in bodies.items()
    }


def definition(tree: ast.Module, function: str) -> ast.stmt | None:
    """The top-level `def` of a function, or the `class` of a method."""
    name = function.partition(".")[0]
    found = [node for node in tree.body if getattr(node, "name", None) == name]
    return found[-1] if found else None


def spliced(source: str, node: ast.stmt, text: str) -> str:
    """`source` with `text` on the lines of one top-level definition."""
    lines = source.split("\n")
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return "\n".join([*lines[: first - 1], text, *lines[node.end_lineno :]])


def _rebound(source: str, function: str, body: str) -> str:
    """In the place of its own definition where that will do, which `only_function` allows."""
    try:
        tree = parse(source, "the baseline")
    except CandidateFault:  # it may be written for a newer Python than ours
        tree = ast.Module([], [])
    node, (owner, _, method) = definition(tree, function), function.partition(".")
    stores = (n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    if node is None or "." in method or any(store.id == owner for store in stores):
        return f"{source}\n\ndef _constant(*a, **k):\n    {body}\n{function} = _constant\n"
    if not isinstance(node, ast.ClassDef) or not method:
        return spliced(source, node, f"def {owner}(*a, **k): {body}")
    node.body += ast.parse(f"def {method}(*a, **k): {body}").body  # its instances are still built
    return spliced(source, node, ast.unparse(node))


def _literal(value: Any) -> str:
    try:
        ast.literal_eval(text := ascii(value))
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return "None"
    return text
