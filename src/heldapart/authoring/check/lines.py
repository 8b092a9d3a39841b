"""The baseline's lines that no witness reaches. The gate cannot defend those."""

import ast
import contextlib
import time
from collections.abc import Iterator, Sequence

from heldapart.authoring.check.findings import Checked
from heldapart.authoring.check.helpers import TRACED, traced_baseline
from heldapart.core.cases import Case
from heldapart.core.errors import CandidateFault
from heldapart.core.terminal import some
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.sandbox.session import module_file, split_target
from heldapart.seats.swordsman.functions import as_arguments
from heldapart.seats.swordsman.metrics import parse
from heldapart.seats.swordsman.regions import frozen_lines

_PATIENCE = 20  # seconds
_MAX_RANGES = 30


def check_lines(evaluator: Evaluator, cases: Sequence[Case], checked: Checked) -> None:
    if not (subject := traced_baseline(evaluator)):
        checked.add("lines", "note", "Not traced: only a Python function that the gate calls is.")
        return
    reached: set[tuple[str, int]] = set()
    traced, due = 0, time.monotonic() + _PATIENCE
    answers = subject.calls(TRACED, as_arguments([case.input for case in cases]))
    with contextlib.suppress(CandidateFault), contextlib.closing(answers):  # type: ignore[type-var]
        for answer in answers:
            if isinstance(answer.value, list):
                reached.update(map(tuple, answer.value))
                traced += 1
            if time.monotonic() > due:
                break
    if not traced:
        checked.add("lines", "note", "Not traced: under the tracer, the baseline passes a limit.")
        return
    checked.unreached, places = {}, []
    for name, statements in _in_question(evaluator):
        missed = {
            node.lineno: not any((name, line) in reached for line in _own_lines(node))
            for node in sorted(statements, key=lambda node: (node.lineno, -node.col_offset))
        }
        if lines := [line for line, is_missed in missed.items() if is_missed]:
            checked.unreached[name] = lines
            places.append(f"{name} {_ranges(missed)}")
    if places:
        checked.add(
            "lines",
            "warning",
            f"None of {traced:,} witnesses reaches these lines, so a candidate may break or delete "
            f"them unnoticed: {'; '.join(places)}. If they matter, add cases that reach them.",
        )
    else:
        checked.add("lines", "ok", f"{traced:,} witnesses reach every line that may change.")


def _in_question(evaluator: Evaluator) -> Iterator[tuple[str, list[ast.stmt]]]:
    """The statements that a candidate may change, by file."""
    options, files = evaluator.gate.options, evaluator.harness.baseline.files
    for name, data in files.items():
        if not name.endswith(".py"):
            continue
        try:
            body = parse(data, name).body
        except CandidateFault:
            continue
        if getattr(options, "only_function", False) and name == module_file(options.call, files):
            function = split_target(options.call)[1].partition(".")[0]
            body = [node for node in body if getattr(node, "name", None) == function]
        frozen = frozen_lines(evaluator.harness.baseline.text(name))
        statements = (s for node in body for s in _statements(node))
        yield name, [node for node in statements if node.lineno not in frozen]


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Those that compile to something: no docstring, declaration or bare annotation does."""
    if isinstance(node, ast.stmt) and not (
        isinstance(node, ast.Global | ast.Nonlocal | ast.Try | ast.TryStar)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
    ):
        yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _own_lines(node: ast.stmt) -> range:
    """A statement has run if any of its lines has; a block's body cannot run without its head."""
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _ranges(missed: dict[int, bool]) -> str:
    """Such as "3, 7-12": a range goes on until a statement that was reached."""
    runs: list[list[int]] = [[]]
    for line, is_missed in missed.items():
        if is_missed:
            runs[-1].append(line)
        elif runs[-1]:
            runs.append([])
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if run]
    return some(spans, _MAX_RANGES)
