"""Two finders that need no model: one removes Toffoli gates, the other qubits."""

import ast
import re
from collections.abc import Iterator

from heldapart import kit
from heldapart.harnesses.ecdsafail_pqc.addition import passes

_PASSES = re.compile(r"^PASSES\b[^=\n]*= *(\[[^\]]*\])", re.MULTILINE)


class PassSearch(kit.Mage):
    """Adds to the builder the first optimizer of the finder's factor that a trial shows to help."""

    blind = True

    def __init__(self, desk: kit.Desk) -> None:
        super().__init__(desk)
        self._useless: set[str] = set()

    def propose(self, brief: kit.Brief) -> kit.Proposal | None:
        refused = {told.candidate for told in (*brief.history, *brief.killed)}
        for name, source in _edits(brief.parent.text(), brief.finder.factor):
            if name in self._useless:
                continue
            candidate = brief.parent.with_text(source)
            tried = self.desk.trial(candidate)
            if tried.candidate in refused or tried.outcome == "failed":
                continue
            if brief.objective.improves(tried.metrics, brief.metrics):
                about = " ".join((passes.BY_NAME[name].__doc__ or "").split())
                return kit.Proposal(candidate, f"Add the pass {name}. {about}")
            self._useless.add(name)
        return None


def _edits(source: str, factor: str | None) -> Iterator[tuple[str, str]]:
    """Each pass that the builder lacks, with the source that has it."""
    if not (found := _PASSES.search(source)):
        return
    try:
        present = ast.literal_eval(found[1])
    except (ValueError, SyntaxError):
        return
    for kind in [factor] if factor else passes.BY_FACTOR:
        for name in (optimizer.__name__ for optimizer in passes.BY_FACTOR.get(kind, ())):
            if name not in present:
                # Gates go first and qubits are placed last, when it is known which are needed.
                names = [name, *present] if kind == "toffoli" else [*present, name]
                listed = ", ".join(f'"{one}"' for one in names)
                yield name, f"{source[: found.start(1)]}[{listed}]{source[found.end(1) :]}"
