"""What passes between the loop and its seats: the brief out, a proposal back, and the decision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.objective import Metrics, Objective
from heldapart.core.profile import Profile


@dataclass(frozen=True)
class Finder:
    """One lens of the Mage. The finders of a round are blind to each other."""

    name: str
    index: int = 0
    lens: str = ""
    """Advice on where to look, in words."""
    factor: str | None = None
    """The factor of a product objective that this finder works on."""


@dataclass(frozen=True)
class Feedback:
    """All that the Mage and the critic may learn of one proposal. Made by `gap.feedback` alone."""

    idea: str
    """The start of the proposal's own reasoning."""
    outcome: str
    """`validated`, `provisional`, `no-gain`, `failed`, `declined`, or `not-validated`: the one
    bit of a look at witnesses, which does not say whether it was a mirage or merely unproven."""
    detail: str
    """The error on an example, the broken rule, or the person's reason for declining."""
    metrics: Metrics = field(default_factory=dict)
    """Measured on the examples."""
    finder: str = ""
    candidate: str | None = None
    """Its κ."""
    cause: str = ""
    """Why it was not validated: `failed`, `wrong`, `unreached`, `unchecked`, `no-gain`, `bound`,
    `timing` or `evidence`. It is empty where a bank allows one bit only."""


@dataclass(frozen=True)
class Diagnosis:
    """What a gate measured on the examples that shows where to work, such as a profile."""

    text: str
    """The definitions that it names, as `path:line` or `Class.method`, lead the brief's code."""
    files: Sequence[str] = ()
    """The paths that matter, most relevant first."""
    lens: str = ""
    """What this finder should work on."""
    profile: Profile | None = None
    """The figures behind it, for `--dry-run`, the console and a pull request."""


def _no_path(path: str) -> bool:
    return False


@dataclass(frozen=True)
class Brief:
    """All that one finder sees in one round."""

    name: str
    goal: str
    objective: Objective
    parent: Candidate
    """The version to improve."""
    metrics: Metrics
    """The parent's."""
    examples: Sequence[Case]
    round: int = 1
    finder: Finder = Finder("finder-1")
    rules: str = ""
    """How the gate uses the artefact, and the harness's `heldApartRule`."""
    constraints: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    baseline: Metrics = field(default_factory=dict)
    frontier: Sequence[Metrics] = ()
    """The best so far, first; for a product, the rest of the Pareto front after it."""
    history: Sequence[Feedback] = ()
    """The latest proposals of earlier rounds, oldest first."""
    killed: Sequence[Feedback] = ()
    """Older ideas that came to nothing, no longer in `history`."""
    counterexamples: Sequence[Case] = ()
    """Generated witnesses that caught a proposal and were retired into the examples."""
    context: Mapping[str, bytes] = field(default_factory=dict)
    """The project's other files, which a candidate can read and not change."""
    personas: Mapping[str, str] = field(default_factory=dict)
    """The text of each SKILL.md in this seat, by name."""
    lead: str = ""
    """The critic's advice."""
    noisy: bool = False
    """Whether the objective is measured with noise, as time and accuracy are."""
    diagnosis: Diagnosis | None = None
    may_change: Callable[[str], bool] = field(default=_no_path, compare=False, repr=False)
    """Whether a candidate may add or delete a path."""
    patterns: Sequence[str] = ()
    """The artefact's globs and folders, which say where files may be added."""
    seconds: float | None = None
    """The baseline's time for one pass over the examples or the workload, if it is known."""
    near_miss: str = ""
    """The diff of this finder's last proposal from `parent`, if it is known why that missed."""


@dataclass(frozen=True)
class Proposal:
    """A finder's answer: a candidate, or the reason why its reply could not be made into one."""

    candidate: Candidate | None
    reasoning: str = ""
    error: str = ""
    calls: Sequence[Mapping[str, Any]] = ()
    """The model calls behind it: {"model", "prompt", "request": κ, "reply": κ} for each."""


@dataclass(frozen=True)
class Pending:
    """A proposal that waits for the person. None of its code has run."""

    run: str
    id: str
    finder: str
    mage: str
    reasoning: str
    candidate: Candidate
    parent: Candidate

    @property
    def diff(self) -> str:
        return self.candidate.diff(self.parent)


@dataclass(frozen=True)
class Decision:
    accept: bool
    reason: str = ""
    """Why it was declined. The Mage is told."""
    standing: bool = False
    """Accept this proposal and every later one of the run."""
