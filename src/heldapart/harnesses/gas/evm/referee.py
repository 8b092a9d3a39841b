"""What it means for a candidate to behave as the baseline does, and what a sequence costs."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from heldapart import kit

from ..compilers import Compiled
from ..options import EvmOptions
from .abi import Interface, read_number
from .accounts import MOST_WEI
from .chain import EXHAUSTED, OK, Outcome
from .contract import Contract
from .sequences import Sequencer
from .steps import Step, decoded, simpler
from .wording import show_difference, show_result, show_steps

RECEIVE = "receive"
_MOST_SHRINKS = 600


@dataclass(frozen=True)
class Difference:
    index: int
    aspect: str
    old: Outcome
    new: Outcome


class Referee:
    def __init__(self, compiled: Compiled, options: EvmOptions) -> None:
        self.options, self.interface = options, Interface(compiled.abi)
        self._deployment = _deployment(self.interface, options)
        self.baseline = Contract(compiled, self._deployment, options.gas_limit)
        if self.baseline.deployment.status != OK:
            how = show_result(self._deployment, self.baseline.deployment, self.interface)
            raise kit.BadInput(
                f"The contract cannot be deployed: {self.show([self._deployment])} {how}.",
                "Check `gate.arguments` (--arg). Its code may have 24,576 bytes, and the only "
                "other contracts on the chain are the tokens `token` and `token2`.",
            )
        self._constants = sorted(self.baseline.constants())
        try:
            named = [(self.interface.function(name), w) for name, w in options.weights.items()]
        except ValueError as error:
            raise kit.BadInput(f"In `gate.weights`, {error}.") from None
        self._weights = {self.interface.label(function): weight for function, weight in named}
        self._labels = {f: self.interface.label(f) for f in self.interface.functions.values()}

    def admit(self, compiled: Compiled) -> Contract:
        """The candidate deployed. It needs the same ABI, and a deployment within the bound."""
        old, new = (self._declarations(i) for i in (self.interface, Interface(compiled.abi)))
        if old != new:
            raise kit.CandidateFault(f"the ABI must stay the same, and it {_changed(old, new)}")
        old, new = set(self.baseline.compiled.layout), set(compiled.layout)
        if self.options.same_storage and old != new:
            raise kit.CandidateFault(f"the storage layout must stay, and it {_changed(old, new)}")
        candidate = Contract(compiled, self._deployment, self.options.gas_limit)
        before, after = self.baseline.deployment, candidate.deployment
        if aspect := self.differs(self._deployment, before, after):
            how = show_difference(aspect, self._deployment, before, after, self.interface)
            raise kit.CandidateFault(f"at deployment, {how}")
        if after.gas > (most := int(before.gas * self.options.max_deployment)):
            raise kit.CandidateFault(
                f"its deployment takes {after.gas:,} gas, and `max_deployment` allows {most:,}"
            )
        return candidate

    def draw(self, rng: random.Random) -> tuple[list[Step], list[Outcome]]:
        """A sequence, and what the baseline does on it."""
        maker = Sequencer(self.baseline, self.interface, self._constants, rng)
        maker.make(self.options.length, self._deployment, self.options.vary_arguments)
        return maker.steps, maker.outcomes

    def differs(self, step: Step, old: Outcome, new: Outcome) -> str | None:
        """The first aspect that does. Nothing is known where the baseline runs out of gas."""
        if old.status == EXHAUSTED:
            return None
        is_malformed = step.raw[:4] in self.interface.selectors
        if old.status != OK and new.status != OK and is_malformed:
            return None  # where a decoder gives up depends on `memory` or `calldata`
        aspects = ["status", "output", "logs", "calls", "balances"]
        if not self.options.same_revert_data:
            old, new = old.without_revert_data(), new.without_revert_data()
        if self.options.same_storage:
            aspects.append("storage")
        return next((each for each in aspects if getattr(old, each) != getattr(new, each)), None)

    def difference(
        self, steps: Sequence[Step], old: Iterable[Outcome], new: Iterable[Outcome]
    ) -> Difference | None:
        for index, (step, before, after) in enumerate(zip(steps, old, new, strict=False)):
            if aspect := self.differs(step, before, after):
                return Difference(index, aspect, before, after)
            if after.status == EXHAUSTED != before.status:  # its later steps were not run
                return Difference(index, "status", before, after)
        return None

    def shortest(self, steps: Sequence[Step], candidate: Contract) -> tuple[list[Step], str]:
        """A sequence that differs, with all taken out that can be; and what differs on it."""

        def differs(tried: Sequence[Step]) -> Difference | None:
            return self.difference(tried, self.baseline.run(tried), candidate.run(tried))

        steps = [decoded(step, self.interface) for step in steps]
        if not (found := differs(steps)):
            raise ValueError("the contracts agree on this sequence")
        best = list(steps[: found.index + 1])
        trials = simpler(best)
        for _ in range(_MOST_SHRINKS):
            if (trial := next(trials, None)) is None:
                break
            if smaller := differs(trial):
                best, found = trial[: smaller.index + 1], smaller
                trials = simpler(best)
        how = show_difference(found.aspect, best[-1], found.old, found.new, self.interface)
        return best, f"on [{self.show(best)}] {how}"

    def show(self, steps: Sequence[Step]) -> str:
        return show_steps(steps, self.interface)

    def charged(
        self, steps: Sequence[Step], outcomes: Sequence[Outcome]
    ) -> Iterator[tuple[str, int]]:
        """The function and gas of each call that counts: a well-formed one that succeeds."""
        for step, outcome in zip(steps, outcomes, strict=False):
            if outcome.status == OK and not (step.is_read or step.deploys or step.raw):
                yield self._labels[step.function] if step.function else RECEIVE, outcome.gas

    def cost(self, steps: Sequence[Step], outcomes: Sequence[Outcome]) -> float:
        """The weighted mean of those."""
        calls = [(self._weights.get(name, 1), gas) for name, gas in self.charged(steps, outcomes)]
        return sum(weight * gas for weight, gas in calls) / (sum(w for w, _ in calls) or 1)

    def gas_by_function(
        self, runs: Iterable[tuple[Sequence[Step], Sequence[Outcome]]]
    ) -> dict[str, list[int]]:
        found = defaultdict(list)
        for steps, outcomes in runs:
            for name, gas in self.charged(steps, outcomes):
                found[name].append(gas)
        return dict(sorted(found.items()))

    def unreached(self, runs: Iterable[tuple[Sequence[Step], Sequence[Outcome]]]) -> list[str]:
        """The functions of which no call succeeded."""
        left = dict(self._labels)
        for steps, outcomes in runs:
            for step, outcome in zip(steps, outcomes, strict=False):
                if step.function and outcome.status == OK:
                    left.pop(step.function, None)
            if not left:
                break
        return list(left.values())

    def covering(
        self, runs: Sequence[tuple[Sequence[Step], Sequence[Outcome]]], count: int
    ) -> Iterator[Sequence[Step]]:
        """The first sequences, and any later one in which a function first succeeds."""
        left = set(self._labels.values())
        for number, run in enumerate(runs):
            still = left.intersection(self.unreached([run]))
            if number < count or still != left:
                yield run[0]
            left = still

    def _declarations(self, interface: Interface) -> set[str]:
        kept = (e for e in interface.entries if e.kind != "error" or self.options.same_revert_data)
        return {entry.declaration for entry in kept}


def _changed(old: set[str], new: set[str]) -> str:
    parts = {"lacks": old - new, "adds": new - old}
    said = (f"{verb} {', '.join(sorted(names))}" for verb, names in parts.items() if names)
    return kit.clip(" and ".join(said), 600)


def _deployment(interface: Interface, options: EvmOptions) -> Step:
    constructor, given = interface.constructor, options.arguments
    named = list(zip(constructor.inputs.parts, constructor.parameters, strict=True))
    declared = ", ".join(f"{part.name} {name}".strip() for part, name in named)
    advice = "Give each in order, with --arg or under `gate.arguments`."
    if len(given) != len(named):
        raise kit.BadInput(f"The constructor takes ({declared}), and got {len(given)}.", advice)
    arguments = []
    for (part, name), value in zip(named, given, strict=True):
        try:
            arguments.append(part.read(value))
        except ValueError as error:
            problem = f"The constructor's `{part.name} {name}` cannot be {str(value)[:80]!a}"
            raise kit.BadInput(f"{problem}: {error}.", advice) from None
    try:
        wei = read_number(options.value)
    except ValueError as error:
        raise kit.BadInput(f"In `gate.value`, {error}.") from None
    if not 0 <= wei <= MOST_WEI:
        raise kit.BadInput("`gate.value` must be from 0 to 2**128.")
    return Step("owner", constructor, arguments, value=wei)
