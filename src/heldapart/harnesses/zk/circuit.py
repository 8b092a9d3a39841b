"""A compiled circuit, and what it does with an input: its program and its constraints."""

import functools
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

from heldapart import kit

from .analysis.audit import Audit, assignments, audit
from .analysis.inputs import InputMaker, Inputs, effort_for
from .analysis.model import Model, Range
from .analysis.r1cs import System
from .analysis.search import Search
from .compiler import Compiler, system_of

_PROBE_TERMS = 1_000_000


class Outcome(TypedDict):
    status: Literal["computed", "forgeable", "refused", "undecided"]
    """The witness program satisfies the constraints; or it refuses, and they have a solution all
    the same, have none, or could not be solved."""
    outputs: list[int]


class Circuit:
    def __init__(
        self, compiler: Compiler, product: Mapping[str, bytes], assume_bits: Mapping[str, int]
    ) -> None:
        self._compiler, self._product = compiler, product
        self.system = system = system_of(product)
        self.model = Model(system, assumed_ranges(system, assume_bits))
        self.maker = InputMaker(self.model)
        self._audit: Audit | None = None

    @functools.cached_property
    def interface(self) -> tuple[list[str], list[str]]:
        system = self.system
        return list(map(system.name, system.inputs)), list(map(system.name, system.outputs))

    def audit(self, subject: kit.Subject) -> Audit:
        def honest() -> Iterator[list[int]]:
            rng = random.Random(0)
            inputs = [self.maker.plain(rng, bits) for bits in (None, 1, 8, 0, 32)]
            yield from filter(None, self.witnesses(subject, inputs))

        if not self._audit:
            with kit.step("proving that the outputs are unique"):
                self._audit = audit(self.model, honest())
        return self._audit

    def witnesses(
        self, subject: kit.Subject, inputs: Sequence[Inputs]
    ) -> Iterator[list[int] | None]:
        return self._compiler.witnesses(subject.with_files(self._product), self.system, inputs)

    def outcomes(self, subject: kit.Subject, inputs: Sequence[Inputs]) -> Iterator[Outcome]:
        """That the program refuses an input proves nothing, so the constraints are solved too."""
        model, outputs = self.model, self.system.outputs
        for given, witness in zip(inputs, self.witnesses(subject, inputs), strict=True):
            if witness:
                yield Outcome(status="computed", outputs=[witness[wire] for wire in outputs])
                continue
            search = Search(model, effort_for(model), random.Random(0))
            if forged := search.solve(given):
                yield Outcome(status="forgeable", outputs=[forged[wire] for wire in outputs])
            else:
                yield Outcome(status="refused" if search.is_exhaustive else "undecided", outputs=[])

    def unenforced(self, subject: kit.Subject) -> str | None:
        """A sentence, if some fixed trials show a check that only the witness program makes."""
        rng, count = random.Random(0), self.affordable(_PROBE_TERMS, 2, 200)
        inputs = [self.maker.plain(rng, None), *(self.maker.draw(rng) for _ in range(count))]
        for given, outcome in zip(inputs, self.outcomes(subject, inputs), strict=True):
            if outcome["status"] == "forgeable":
                return (
                    f"The witness program refuses {self.show(given)}, but the constraints have a "
                    "solution for it: a check such as `assert` adds no constraint."
                )
        return None

    def affordable(self, terms: int, least: int, most: int) -> int:
        """How many inputs can be tried for that many terms of constraints."""
        return max(least, min(most, terms // self.model.size))

    def show(self, inputs: Inputs) -> str:
        return assignments(self.model, self.system.inputs, inputs) or "no input"

    def as_json(self, inputs: Inputs) -> dict[str, Any]:
        """As in circom's `input.json`, with arrays flat."""
        return {
            name: inputs[wires[0]]
            if self.system.name(wires[0]) == name
            else [*map(inputs.get, wires)]
            for name, wires in self.system.signals.items()
        }

    def from_json(self, given: Any) -> Inputs:
        signals, inputs = self.system.signals, dict[int, int]()
        if not isinstance(given, dict) or given.keys() != signals.keys():
            raise kit.BadInput(f"An input is an object with the keys {', '.join(signals)}.")
        for name, wires in signals.items():
            values = [value % self.system.prime for value in numbers(given[name], name)]
            if len(values) != len(wires):
                raise kit.BadInput(f"`{name}` takes {len(wires)} values, not {len(values)}.")
            inputs |= dict(zip(wires, values, strict=True))
        return self.maker.as_assumed(inputs)


def assumed_ranges(system: System, assume_bits: Mapping[str, int]) -> dict[int, Range]:
    assumed: dict[int, Range] = {}
    for name, bits in assume_bits.items():
        if name not in system.signals:
            raise kit.unknown("input", name, system.signals)
        if not 0 < bits < system.prime.bit_length():
            raise kit.BadInput(f"`{name}` cannot be assumed to have {bits} bits in this field.")
        assumed |= dict.fromkeys(system.signals[name], Range(0, (1 << bits) - 1))
    return assumed


def numbers(value: Any, name: str) -> Iterator[int]:
    """Those of an array of any shape. Large ones are usually written as text."""
    if isinstance(value, list):
        for item in value:
            yield from numbers(item, name)
        return
    try:
        text = str(int(value) if isinstance(value, bool) else value).strip().lower()
        yield int(text, 16 if text.startswith("0x") else 10)
    except ValueError:
        raise kit.BadInput(f"`{name}`: {kit.clip(repr(value), 60)} is no whole number.") from None
