"""What a gate is. Every method has a default; SEAT_CONTRACT.md says when each is called."""

import functools
import os
import random
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from heldapart.core.brief import Diagnosis, Finder
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput
from heldapart.core.objective import Metrics
from heldapart.core.yamlfile import Settings
from heldapart.gap.acceptance import RULES_VERSION
from heldapart.models.calls import Calls
from heldapart.sandbox.policy import Limits
from heldapart.sandbox.python import Python, own_python
from heldapart.sandbox.subject import Subject
from heldapart.sandbox.tools import InstalledTool, Tool
from heldapart.seats.swordsman import functions
from heldapart.seats.swordsman.equality import same
from heldapart.seats.swordsman.proof import Draw, Proof


class OpenOptions(Settings):
    """The `gate:` block of a custom gate. Keys of your own become attributes."""

    model_config = ConfigDict(extra="allow")

    call: str | None = None
    """The function that answers a case, as module:function."""
    tolerance: float = Field(0, ge=0, lt=1)
    """How far a float may be from the expected one, as a share of it."""


@dataclass(frozen=True)
class Setup:
    """What a gate is made from."""

    options: Any
    """The `gate:` block, as an instance of the gate's `Options`."""
    baseline: Candidate
    folder: Path
    """The harness folder."""
    files: Mapping[str, Path]
    """The harness's own files, private ones too, by their path from that folder."""
    metrics: Sequence[str]
    """The metrics that the objective and the constraints name."""
    limits: Limits
    calls: Calls | None = None
    """The way to a solver model. None on a cluster, and for someone else's gate."""
    ceiling: float = 0
    """`gap.ceiling`: the failure rate that a candidate may have."""
    load: Callable[[str], Any] = lambda reference: None
    """Gives the object that `file.py:name` means among the harness's own code."""
    held: Mapping[str, Path] = field(default_factory=dict)
    """The private files that lie in the artefact's project, by their path from its root."""
    python: Python = field(default_factory=own_python)
    """The one that candidates run under."""
    rules_version: int = RULES_VERSION
    """Lower while an old result is replayed: leave out the checks that were added since."""

    def file(self, entry: str) -> Path:
        """The harness's file that an option names. It is never any other file of this machine."""
        path = Path(os.path.normpath(self.folder / os.path.expanduser(entry)))
        found = self.files.get(entry) or self.files.get(os.path.normpath(entry))
        if not found and path not in self.files.values():
            raise BadInput(f"`{entry[:200]}` is not one of the harness's files.")
        return found or path


@dataclass(frozen=True)
class Capabilities:
    """What a gate can do. The engine decides by this alone, never by looking at its methods."""

    target: str | None = None
    """The Python function that answers a case. None if the gate asks in a way of its own."""
    timing: Literal["calls", "ask", "custom"] = "custom"
    """`calls` if a measurement times calls of `target` in a process that has already started;
    `ask` if it times all the calls and commands that `ask` makes, each without its start-up."""
    divisible: bool = False
    """Whether `ask` may be given parts of a slow draw at once, one a core."""
    makes_witnesses: bool = False
    """Whether `witness` is a generator."""
    metrics: bool = False
    """Whether `measure` gives metrics of the gate's own."""
    scores: bool = False
    """Whether `score` gives metrics that depend on the cases."""
    forecast: Callable[[Sequence[Case]], dict[str, Any] | None] | None = None
    """For a gate that calls a model: what one call would cost, given the examples."""
    diagnoses: bool = False
    """Whether `diagnose` has something to tell a finder."""
    observes: bool = False
    """Whether `complete` is called, and objects in a generator's inputs become `New` recipes."""


class Gate:
    """Deterministic code that proves a candidate. It may be called from several threads.

    Raising `Blocked` stops the run with no verdict. Anything else raised while a candidate is
    built, asked, judged or measured fails that candidate; `CandidateFault` says why in your words.
    """

    Options: ClassVar[type[Settings]] = OpenOptions
    text_cases: bool = False
    """Whether the cells of a CSV file stay text."""
    questions: Literal["no", "shown", "scored"] = "no"
    """Whether rows are questions, read with their passages and options as docs/cases.md says."""
    uses_baseline: bool = True
    """Whether a case with no `expected` gets the baseline's answer before it is judged."""
    census: bool = False
    """Whether its cases are checked whole and support no bound, whatever `gap.census` says."""
    noisy: Sequence[str] = ()
    """Metrics besides `time`, `cpu` and `memory` that `sample` measures."""
    samples_cases: bool = True
    """Whether `sample` needs inputs. If not, it gets a seed alone."""
    divisible: bool = False
    """Whether your own `ask` may be given parts of a slow draw at once, one a core."""
    runs_candidate: bool = True
    """False if the time that `ask` takes is not the candidate's, so no limit applies to it."""
    caveat: str = ""
    """How this gate's isolation is weaker than the sandbox's. Every result repeats it."""
    costs: Sequence[str] = ()
    """Metrics that each answer gives for its own case, in `Answer.metrics`. Their mean counts."""
    portable: ClassVar[bool] = False
    """For an installed plug-in: whether it is safe with a stranger's options, as it is when it
    does nothing with them outside the sandbox. A stranger's bundle then replays with it."""
    tools: Mapping[str, InstalledTool] = MappingProxyType({})
    """What `toolchain` declared, by name. The engine sets it before anything is built."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.options = setup, setup.options

    @functools.cached_property
    def capabilities(self) -> Capabilities:
        """Assign your own to declare them. This shim derives them from the overridden methods."""

        def overrides(method: str) -> bool:
            return getattr(getattr(self, method), "__func__", None) is not getattr(Gate, method)

        target = None if overrides("ask") else self._target
        return Capabilities(
            target=target,
            timing="custom" if overrides("sample") else "calls" if target else "ask",
            divisible=self.divisible or bool(target),
            makes_witnesses=overrides("witness"),
            metrics=overrides("measure"),
            scores=overrides("score"),
            diagnoses=overrides("diagnose"),
            forecast=getattr(self, "forecast", None),
        )

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        """Paths or globs of files that this gate reads: (public ones, ones that hold witnesses)."""
        return (), ()

    def reads(self) -> Sequence[Path]:
        """Folders outside the system's that candidates need, such as a compiler's."""
        return ()

    def toolchain(self) -> Sequence[Tool]:
        """The programs that this gate runs in the sandbox. Each result names their builds."""
        return ()

    def prepare(self, baseline: Subject) -> None:
        """Runs once, before any case is made: for what `witness` has to know of the baseline."""

    def may_change(self, path: str) -> bool:
        """Whether a candidate may add or delete this file, besides those that `artefact` allows."""
        return False

    def describe(self) -> str:
        """For the Mage: how the artefact is used."""
        if not self._target:
            return ""
        return f"The gate calls {self._target} with each input as its arguments."

    def preview(self, case: Case) -> Sequence[str]:
        """For `check`: sentences on how this example is put to a candidate, and judged."""
        return ()

    def witness(self, rng: random.Random) -> Mapping[str, Any]:
        """One case. Define this, or name `gap.witnesses`."""
        raise NotImplementedError

    def cases(self, baseline: Subject) -> tuple[Sequence[Case], Sequence[Case]] | None:
        """(examples, bank), for a gate that finds its own cases."""
        return None

    def check_case(self, case: Case) -> None:
        """Raise `BadInput` for a row of a case file that this gate could not judge."""

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        """Runs once, before any draw. The files returned are `candidate.product` from then on."""
        return {}

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        """One answer for each input, in order. The expected answers never come here."""
        if not self._target:
            raise BadInput("The gate has no way to ask a candidate.", "Add `call:` or `ask()`.")
        return candidate.calls(self._target, functions.as_arguments(inputs))

    def complete(self, baseline: Subject, cases: list[Case]) -> list[Case]:
        """The answered cases, with whatever else `judge` needs to know of the baseline.

        Like `ask`, it may get the parts of one draw on several threads at once.
        """
        return cases

    def judge(self, case: Case, answer: Answer) -> bool:
        """Whether an answer is right. Only True passes."""
        if answer.raised or case.raises:
            return answer.raised == case.raises
        return same(case.expected, answer.value, getattr(self.options, "tolerance", 0))

    def measure(self, candidate: Subject) -> Metrics:
        """Metrics of your own, taken before any draw. The Mage sees them."""
        return {}

    def score(
        self, candidate: Subject, cases: Sequence[Case], answers: Sequence[Answer]
    ) -> Metrics:
        """Metrics that depend on the cases. A gain on the examples must hold on the witnesses."""
        return {}

    def sample(
        self, candidate: Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        """One measurement of the noisy metrics in a fresh process, and the answers to `inputs`."""
        if target := self.capabilities.target:
            return functions.time_calls(candidate, target, inputs, warm_up)
        start = time.perf_counter()
        answers = list(self.ask(candidate, inputs))
        return {"time": time.perf_counter() - start}, answers

    def prove(self, candidate: Subject, baseline: Subject, draw: Draw) -> Proof | None:
        """A proof, or a search for a counterexample, once a likely win has passed its witnesses.

        It can only refuse a win, so it costs no α. Take all randomness from `draw.rng`.
        """
        return None

    def shrink(self, case: Case) -> Iterable[Case]:
        """Simpler versions of a witness that a candidate failed, the boldest first."""
        return ()

    def show(self, case: Case) -> str | None:
        """A case's input as a person should read it in a reason."""
        return None

    def explain(self, case: Case, answer: Answer) -> str | None:
        """Why an answer that `judge` refused is wrong, in one line that names the input."""
        return None

    def diagnose(self, parent: Subject, finder: Finder) -> Diagnosis | None:
        """What a finder should know of the version that it improves. Use no witness for it."""
        return None

    def warnings(self, baseline: Subject, cases: Sequence[Case]) -> Sequence[str]:
        """What weakens this gate's claims here. `check` prints them, and every result has them."""
        return ()

    def canary(self) -> Candidate | None:
        """A candidate that must pass. None if there is none, as when the baseline is the bug."""
        return self.setup.baseline

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        """Candidates that must not pass, by name. `cases` are some answered ones."""
        baseline = self.setup.baseline
        blank = {"a blank": Candidate(dict.fromkeys(baseline.files, b""))}
        return blank | (functions.constants(baseline, self._target, cases) if self._target else {})

    @property
    def _target(self) -> str | None:
        return getattr(self.options, "call", None)
