"""A compiled contract, deployed on a chain of its own."""

from collections.abc import Iterator, Sequence

from ..compilers import Compiled
from .chain import EXHAUSTED, OK, Chain, Outcome
from .steps import Step

_PUSH1, _PUSH32, _JUMPDEST = 0x60, 0x7F, 0x5B


class Contract:
    def __init__(self, compiled: Compiled, deployment: Step, gas_limit: int) -> None:
        self.compiled = compiled
        self.chain, self.deployment = Chain(compiled.bytecode, gas_limit).send(deployment)

    def run(self, steps: Sequence[Step]) -> Iterator[Outcome]:
        """It ends early if gas runs out, or if another deployment fails."""
        chain = self.chain
        for step in steps:
            chain, outcome = chain.send(step)
            yield outcome
            if outcome.status == EXHAUSTED or (step.deploys and outcome.status != OK):
                return

    def constants(self) -> set[int]:
        """What its code pushes, less the targets of jumps."""
        code, at, pushed, targets = self.chain.code, 0, set(), set()
        while at < len(code):
            size = code[at] - _PUSH1 + 1 if _PUSH1 <= code[at] <= _PUSH32 else 0
            if size:
                pushed.add(int.from_bytes(code[at + 1 : at + 1 + size]))
            elif code[at] == _JUMPDEST:
                targets.add(at)
            at += 1 + size
        return pushed - targets
