"""What a Mage seat is, and what the engine hands it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heldapart.core.brief import Brief, Feedback, Proposal
from heldapart.core.candidate import Candidate
from heldapart.models.calls import Calls


@dataclass(frozen=True)
class Desk:
    """A seat's surroundings. Nothing here leads to a witness."""

    argument: str
    """What follows the colon in `kind:argument`."""
    calls: Calls
    """The way to a model: budgeted, logged, and never paid for twice."""
    trial: Callable[[Candidate], Feedback]
    """Runs a candidate on the examples, in the sandbox, before the person has seen it. That is
    for searches made of code: a model's work must not go through it."""
    folder: Path
    """This run's own folder, for files that a person or a later resume needs."""
    hidden: tuple[Path, ...] = ()
    """What a process of the seat must not read: banks, generators, the ledger and the key."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """A named seat's keys in `harness.yaml`, without `mage`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The `gate:` block of `harness.yaml`."""
    unsafe_no_sandbox: bool = False
    baseline: Candidate = field(default_factory=lambda: Candidate({}))
    project: Path | None = None
    """The harness folder."""


class Mage:
    """Proposes candidates. Raise `BadInput` from `__init__` if the seat cannot work.

    The finders of a round call `propose` at once, each in a thread. It may raise `Paused`,
    `Blocked` or `OverBudget`; after a resume it gets the same brief again.
    """

    blind: bool = False
    """Whether this seat could not have read the witnesses. Results state it."""
    explores: bool = True
    """Whether it may be given a parent from the archive, and not only from the frontier."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    def propose(self, brief: Brief) -> Proposal | None:
        """A proposal, or None when this finder has nothing more to offer."""
        raise NotImplementedError

    def left_after(self, round: int) -> int:
        """How many prepared candidates are still untried, for a seat that has a fixed list."""
        return 0

    def forecast(self, brief: Brief) -> dict[str, Any] | None:
        """For a seat that calls a model: what the call for this brief could cost."""
        return None
