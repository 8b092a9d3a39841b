"""Inputs aimed at where two circuits could differ, which random ones would not meet."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence

from .analysis.algebra import Effort, Form
from .analysis.inputs import Inputs
from .circuit import Circuit

_NUMBER = re.compile(r"\b(?:0x[0-9a-fA-F]{1,70}|[0-9]{1,80})\b")
_MOST_FOLDED = 40
_TERMS = 4_000_000


def constants(code: str) -> set[int]:
    return {int(text, 16 if "x" in text else 10) for text in _NUMBER.findall(code)}


def _coefficients(circuit: Circuit) -> set[int]:
    p, constraints = circuit.system.prime, circuit.system.constraints
    return {min(k, p - k) for each in constraints for form in each for k in form.values()}


def aimed_inputs(
    circuits: Sequence[tuple[Circuit, Sequence[Form]]],
    accepted: Sequence[Inputs],
    values: Sequence[int],
    rng: random.Random,
) -> list[Inputs]:
    """Both circuits come with their factors. `values` are constants that the change touches."""
    first = circuits[0][0]
    p, wires = first.system.prime, list(first.system.inputs)
    rng.shuffle(wires)

    # The compiler folds constants, so the constraints hold some that the source does not.
    old, new = (_coefficients(circuit) for circuit, _ in circuits)
    values = [*values, *(sign * k for k in sorted(old ^ new)[:_MOST_FOLDED] for sign in (1, -1))]

    def varied(wire: int, value: int) -> Inputs:
        return rng.choice(accepted) | {wire: value % p}

    def at_edges(circuit: Circuit) -> Iterator[Inputs]:
        yield from (varied(w, circuit.maker.edges(w)[i]) for i in range(5) for w in wires)

    def at_zeros(circuit: Circuit, factors: Sequence[Form]) -> Iterator[Inputs]:
        effort = Effort(_TERMS + 20 * circuit.model.size)
        aims = [*rng.sample(factors, len(factors)), *[None] * 10]
        for witness in circuit.maker.solved(rng, effort, aims):
            yield {wire: witness[wire] for wire in wires}

    kinds = [at_edges(circuit) for circuit, _ in circuits]
    kinds += [at_zeros(circuit, factors) for circuit, factors in circuits]
    kinds.append(varied(w, v + step) for step in (0, 1, -1) for w in wires for v in values)
    kinds.append(dict.fromkeys(wires, value % p) for value in (0, 1, -1, *values))
    pairs = itertools.combinations(wires[:30], 2)
    kinds.append((base := rng.choice(accepted)) | {one: base[other]} for one, other in pairs)
    in_turn = (each for turn in itertools.zip_longest(*kinds) for each in turn if each is not None)
    chosen = itertools.islice(in_turn, first.affordable(_TERMS, 40, 2000))
    return list(
        {tuple(each.values()): each for each in map(first.maker.as_assumed, chosen)}.values()
    )
