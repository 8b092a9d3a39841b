"""Where a version spends its time, as a gate's diagnosis may state it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Target:
    """A function that is worth working on."""

    function: str
    path: str
    line: int
    share: float
    """Of the whole time: what its own lines take, with the library code that they call."""
    total: float
    """The same, with the project's other functions that it calls."""
    calls: int
    tests: int | None = None
    """How many tests run it. None if that is not known."""
    lines: int = 0
    """How many executable lines it has."""
    unreached: Sequence[int] = ()
    """Those that no check is known to run."""


@dataclass(frozen=True)
class Profile:
    seconds: float
    """The whole time, with no profiler running."""
    targets: Sequence[Target]
    """The largest share first."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(saved["seconds"], [Target(**target) for target in saved["targets"]])
