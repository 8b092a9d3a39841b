"""What `verify` found."""

from dataclasses import asdict, dataclass
from typing import Any

PASSED, FAILED, UNCHECKED = "passed", "failed", "unchecked"


@dataclass(frozen=True)
class Step:
    number: int
    name: str
    status: str
    """`passed`, `failed`, or `unchecked` if something that it needs is not at hand."""
    detail: str


@dataclass(frozen=True)
class Report:
    kappa: str | None
    signer: str | None
    trust: str
    """The signer is `you`, `trusted`, `expected` (named with `signer`), `unknown` or `none`."""
    chain: int
    """How many records were checked, from this one back along `prior`."""
    steps: tuple[Step, ...]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    @property
    def problems(self) -> list[str]:
        return [step.detail for step in self.steps if step.status == FAILED]

    @property
    def unchecked(self) -> list[str]:
        return [step.detail for step in self.steps if step.status == UNCHECKED]

    def as_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "kappa": self.kappa,
            "signer": self.signer,
            "trust": self.trust,
            "chain": self.chain,
            "problems": self.problems,
            "unchecked": self.unchecked,
            "steps": [asdict(step) for step in self.steps],
        }
