"""The `reduce` seat: deletes and simplifies Python statements while the examples still pass.

It knows only the examples, so it overfits them as a model might; the Gap is what stops that.
"""

import ast
import time

from heldapart.core.brief import Brief, Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.objective import Verdict
from heldapart.gap.feedback import NOT_VALIDATED
from heldapart.sandbox.session import module_file, split_target
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.simplify import Edit, edits
from heldapart.seats.swordsman.functions import definition, spliced
from heldapart.seats.swordsman.metrics import parse

_STEP = 8  # edits in a proposal: few enough for a person to read
_SECONDS = 30  # of search in a round, once it has something to propose
_MARKER = "EVOLVE-BLOCK-"


class ReduceMage(Mage):
    blind = True
    explores = False

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        names = [name for name in desk.baseline.files if name.endswith(".py")]
        if not names:
            raise BadInput("`reduce` edits Python, and the artefact has none.", "Pass --mage.")
        if any(_MARKER in desk.baseline.text(name) for name in names):
            raise BadInput(
                "`reduce` rewrites whole files, so it cannot keep to EVOLVE-BLOCK markers.",
                "Pass another --mage.",
            )
        self._names, self._only = names, ""
        if desk.options.get("only_function"):
            self._only = split_target(desk.options["call"])[1]
            self._names = [module_file(desk.options["call"], desk.baseline.files) or names[0]]
        self._rejected: set[str] = set()
        self._last: list[str] = []
        self._step = _STEP
        self._known = 0

    def propose(self, brief: Brief) -> Proposal | None:
        if brief.finder.index:
            return None
        self._learn(brief)
        candidate, metrics = brief.parent, brief.metrics
        done: list[str] = []
        self._last = []
        due = time.monotonic() + _SECONDS
        for name in self._names:
            source = candidate.text(name)
            module = parse(source, name)
            tree = definition(module, self._only) or module
            queue = edits(tree)
            while queue and len(done) < self._step and not (done and time.monotonic() > due):
                edit = queue.pop(0)
                if (key := _key(name, edit)) in self._rejected:
                    continue
                said, before = edit.describe(), edit.apply()
                trying = _render(tree, source, candidate, name)
                told = self.desk.trial(trying) if trying else None
                if not (trying and told) or told.outcome == Verdict.FAILED:
                    self._rejected.add(key)
                    edit.undo(before)
                elif not brief.objective.improves(metrics | told.metrics, metrics):
                    edit.undo(before)
                else:
                    candidate, metrics, queue = trying, metrics | told.metrics, edits(tree)
                    done.append(said)
                    self._last.append(key)
        if not done:
            return None
        lines = "".join(f"\n- {said}" for said in done)
        return Proposal(candidate, f"The examples pass without these:{lines}")

    def _learn(self, brief: Brief) -> None:
        """After a refusal that brought no counterexample, halve the step to find the bad edit."""
        outcome = brief.history[-1].outcome if brief.history else None
        taught, self._known = len(brief.counterexamples) != self._known, len(brief.counterexamples)
        if outcome == Verdict.DECLINED:
            self._rejected.update(self._last)
        elif outcome in (NOT_VALIDATED, Verdict.FAILED, Verdict.NO_GAIN):
            if len(self._last) == 1 and not taught:
                self._rejected.update(self._last)
            self._step = max(1, len(self._last) // (2 if taught else 4))
        else:
            self._step = min(_STEP, self._step * 2)


def _key(name: str, edit: Edit) -> str:
    """Names an edit across rounds, in which line numbers move."""
    owner = getattr(edit.owner, "name", None) or getattr(edit.owner, "test", edit.field)
    where = ast.dump(owner) if isinstance(owner, ast.AST) else owner
    return f"{name} {where} {edit.verb} {getattr(edit.old, 'name', None) or ast.dump(edit.old)}"


def _render(
    tree: ast.Module | ast.stmt, source: str, candidate: Candidate, name: str
) -> Candidate | None:
    try:
        text = ast.unparse(tree)
        text = text + "\n" if isinstance(tree, ast.Module) else spliced(source, tree, text)
        return candidate.with_text(text, name)
    except (BadInput, ValueError):
        return None
