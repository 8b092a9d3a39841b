"""Whether a circuit's inputs fix its outputs: a proof, two witnesses, or neither."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from heldapart.kit import some

from .algebra import Effort, Form
from .inputs import InputMaker, effort_for
from .model import Model
from .search import Search
from .uniqueness import Uniqueness, prove_unique

Verdict = Literal["unique", "under-constrained", "unknown"]

_MOST_AIMS = 200
_MOST_LISTED = 8


@dataclass(frozen=True)
class Audit:
    verdict: Verdict
    sentence: str
    proof: Uniqueness
    witnesses: Sequence[Sequence[int]] = field(default=(), repr=False)
    """Two that satisfy every constraint, with the same inputs and different outputs."""


def audit(model: Model, honest: Iterable[Sequence[int]] = ()) -> Audit:
    """`honest` are witnesses to start from. They are read only if the proof fails."""
    system, proof = model.system, prove_unique(model)
    if not proof.doubtful:
        said = "The inputs fix every output." if system.outputs else "It has no outputs."
        return Audit("unique", said, proof)
    doubt = f"It was not shown that the inputs fix {listed(model, proof.doubtful)}"
    if system.lost_inputs:  # two witnesses might differ only because those inputs do
        lost = f"the compiler removed {system.lost_inputs:,} of the private inputs"
        return Audit("unknown", f"{doubt}: {lost}. Give the source, or compile with --O0.", proof)
    rng, effort = random.Random(0), Effort(6_000_000 + 40 * model.size)
    for first in _starts(model, proof.factors, iter(honest), rng, effort):
        if second := second_witness(model, first, rng, effort):
            return Audit("under-constrained", _told(model, first, second), proof, [first, second])
        if effort.left <= 0:
            break
    where = f" The proof stopped at {listed(model, proof.causes)}." if proof.causes else ""
    return Audit("unknown", f"{doubt}, and no second witness was found.{where}", proof)


def second_witness(
    model: Model, first: Sequence[int], rng: random.Random, within: Effort | None = None
) -> list[int] | None:
    """One with the same inputs and other outputs."""
    system = model.system
    search = Search(model, Effort(3 * effort_for(model).left, within), rng, first)
    if not (found := search.solve({wire: first[wire] for wire in system.inputs})):
        return None
    for witness in itertools.chain([found], search.others()):
        if any(witness[wire] != first[wire] for wire in system.outputs):
            return witness
    return None


def _starts(
    model: Model,
    factors: Sequence[Form],
    honest: Iterator[Sequence[int]],
    rng: random.Random,
    effort: Effort,
) -> Iterator[Sequence[int]]:
    maker, system = InputMaker(model), model.system
    checked = (witness for witness in honest if system.holds(witness))
    yield from itertools.islice(checked, 2)
    yield from maker.solved(rng, effort, [None, *factors[:_MOST_AIMS]])
    yield from checked
    edges = (
        {wire: 1, 0: -value % model.p} if value else {wire: 1}
        for wire in system.inputs[:_MOST_LISTED]
        for value in (0, 1, model.p - 1)
    )
    yield from maker.solved(rng, effort, [*edges, None, None])


def listed(model: Model, wires: Sequence[int]) -> str:
    return some(map(model.system.name, wires), _MOST_LISTED)


def number(value: int, p: int) -> str:
    """A value just below the prime reads better as a negative one."""
    return str(value - p if p - value < min(value, 1 << 64) and p >> 64 else value)


def assignments(model: Model, wires: Sequence[int], values: Sequence[int] | dict[int, int]) -> str:
    shown = [f"{model.system.name(w)} = {number(values[w], model.p)}" for w in wires[:_MOST_LISTED]]
    return ", ".join(shown) + (", …" if wires[_MOST_LISTED:] else "")


def _told(model: Model, first: Sequence[int], second: Sequence[int]) -> str:
    system = model.system
    differing = [wire for wire in system.outputs if first[wire] != second[wire]]
    given = f", for {assignments(model, system.inputs, first)}" if system.inputs else ""
    return (
        f"The constraints allow both {assignments(model, differing, first)} "
        f"and {assignments(model, differing, second)}{given}."
    )
