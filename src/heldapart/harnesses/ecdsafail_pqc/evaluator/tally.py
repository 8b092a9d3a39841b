"""What a circuit did on some shots."""

import math
from dataclasses import dataclass

from heldapart import kit

_BATCH = 64


@dataclass(frozen=True)
class Tally:
    """In `wrong`, `phased` and `dirty`, bit i is set if shot i failed that check."""

    shots: int = 0
    wrong: int = 0
    phased: int = 0
    dirty: int = 0
    toffoli_total: int = 0
    clifford_total: int = 0

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(
            self.shots + later.shots,
            self.wrong | later.wrong << self.shots,
            self.phased | later.phased << self.shots,
            self.dirty | later.dirty << self.shots,
            self.toffoli_total + later.toffoli_total,
            self.clifford_total + later.clifford_total,
        )

    @property
    def failed_shots(self) -> int:
        return (self.wrong | self.phased | self.dirty).bit_count()

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of the failure rate."""
        return kit.rate_interval(self.failed_shots, self.shots)

    @property
    def wrong_shots(self) -> int:
        return self.wrong.bit_count()

    @property
    def phase_batches(self) -> int:
        return self._batches(self.phased)

    @property
    def ancilla_batches(self) -> int:
        return self._batches(self.dirty)

    @property
    def toffoli_rounded(self) -> int:
        """The official mean, which charges the spare lanes of a short batch to the other shots."""
        return _half_up(self.toffoli_total / max(self.shots, 1))

    @property
    def toffoli_per_lane(self) -> int:
        """The mean over all lanes that ran. It is the official one when no batch is short."""
        return _half_up(self.toffoli_total / (max(math.ceil(self.shots / _BATCH), 1) * _BATCH))

    @property
    def faults(self) -> dict[str, int]:
        """The checks that failed, in words, each with the shots that failed it."""
        checks = {
            "a wrong sum": self.wrong,
            "a phase left": self.phased,
            "a scratch qubit left at 1": self.dirty,
        }
        return {fault: shots for fault, shots in checks.items() if shots}

    def describe(self) -> str:
        summary = f"{self.failed_shots:,} of {self.shots:,} shots failed"
        kinds = ", ".join(f"{s.bit_count():,} with {fault}" for fault, s in self.faults.items())
        return f"{summary} ({kinds})" if kinds else summary

    def describe_rate(self) -> str:
        rate, low, high = map(percent, (self.failed_shots / self.shots, *self.interval))
        return f"{rate} (95% interval {low} to {high})"

    def _batches(self, shots: int) -> int:
        return sum(bool(shots >> start & 2**_BATCH - 1) for start in range(0, self.shots, _BATCH))


def percent(rate: float) -> str:
    """To three digits, and never with an exponent."""
    return f"{float(f'{rate * 100:.3g}'):.10f}".rstrip("0").rstrip(".") + "%"


def _half_up(mean: float) -> int:
    return math.floor(mean) + (mean % 1 >= 0.5)
