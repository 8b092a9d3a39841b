"""What the loop works with: a run, its harness, and the evaluator and seats made from that."""

import contextlib
import functools
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from heldapart.attestation.canonical import kappa
from heldapart.attestation.keys import Key
from heldapart.attestation.result import Result
from heldapart.core import plain
from heldapart.core.brief import Diagnosis, Finder
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, Blocked
from heldapart.core.objective import Metrics
from heldapart.core.yamlfile import YamlFile
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.interpreter import remember_python
from heldapart.engine.evaluation.banks import bank_warnings
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.executors import Executor, LocalExecutor
from heldapart.engine.evaluation.selftest import gate_warnings, try_gate
from heldapart.engine.run import Run
from heldapart.engine.search import diagnoses
from heldapart.engine.search.finders import FUNCTION, ExampleTrials, MageSpec, seat_finders
from heldapart.engine.state import RUN, RunState, View
from heldapart.gap import exposure
from heldapart.gap.accounts import Account, merge
from heldapart.gap.feedback import disclose
from heldapart.gap.sources import Bank
from heldapart.ledger import locks
from heldapart.ledger.events import Closed, Entry, Opened, SavedOptions, Stopped
from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Event, Ledger
from heldapart.models.budget import Budget
from heldapart.registry.mages import anchored
from heldapart.sandbox.policy import is_foreign
from heldapart.sandbox.python import PythonSpec
from heldapart.seats.critic import Critic
from heldapart.seats.human import Approver, on_a_terminal


@dataclass(frozen=True)
class Mode:
    """How the command that started a run differs from `run`."""

    name: str
    searches: bool = True
    """If not, there is one given candidate: no critic, no target and no further finders."""
    competes: bool = False
    """Whether it is one of several runs that are compared, and share one sealed test."""


MODES = {
    m.name: m for m in (Mode("run"), Mode("prove", searches=False), Mode("compare", competes=True))
}


@dataclass
class Options:
    """What the caller asked for. None means the harness's choice or, on a resume, the run's."""

    mage: MageSpec | None = None
    approve: str | Approver | None = None
    rounds: int | None = None
    budget: Mapping[str, float] | None = None
    settings: Mapping[str, Any] | None = None
    cluster: str | None = None
    python: PythonSpec | None = None
    unsafe: bool = False
    mode: Mode = MODES["run"]

    def __post_init__(self) -> None:
        if not callable(self.approver) and self.approver not in ("ask", "all", "pause"):
            raise BadInput(f"`approve` is {self.approve!r}.", "Use ask, all, pause, or a function.")
        if self.rounds is not None and self.rounds < 0:
            raise BadInput("The number of rounds cannot be negative.")
        try:
            YamlFile("", dict(self.budget or {})).check(Budget)
        except BadInput as error:
            raise BadInput(f"--budget:{error.message.partition(':')[2]}", error.advice) from None
        if isinstance(self.mage, str):  # so that a resume from another folder finds its files
            self.mage = anchored(self.mage, Path.cwd())

    @property
    def approver(self) -> str | Approver:
        return self.approve or ("ask" if on_a_terminal() else "pause")

    def saved(self) -> SavedOptions:
        mage = FUNCTION if callable(self.mage) else self.mage
        budget, settings = dict(self.budget or {}), dict(self.settings or {})
        return SavedOptions(self.mode.name, mage, self.rounds, budget, settings)


class Context:
    def __init__(
        self,
        ledger: Ledger,
        harness: Harness,
        options: Options,
        watch: Callable[[Event], None] | None = None,
        name: str | None = None,
    ) -> None:
        """With `name`, it goes on with that run, whose lock the caller holds."""
        self.ledger, self.harness, self.options = ledger, harness, options
        self.journal = Journal(ledger, name or secrets.token_hex(4), RunState, watch)
        self._stamps = self._stamp_files()
        self.load = functools.lru_cache(64)(ledger.get_candidate)
        self._case = functools.lru_cache(256)(lambda k: Case.of(plain.loads(ledger.get_bytes(k))))
        config, is_own = harness.config, harness.trusted
        budget = config.budget.model_validate(config.budget.model_dump() | options.saved().budget)
        self.diagnose = functools.lru_cache(64)(self._diagnose)
        self.run = Run(self.journal, budget, harness.seats, self.state.seconds)
        calls, unsafe = self.run.calls, options.unsafe
        with contextlib.ExitStack() as stack:
            stack.callback(calls.close)
            evaluator = Evaluator(harness, calls, self._choose_shown, unsafe=unsafe, keeps=not name)
            self.evaluator = stack.enter_context(evaluator)
            folder = locks.run_folder(ledger.folder, self.run.id)
            trials = ExampleTrials(evaluator, self.retired)
            self.seats = seat_finders(evaluator, options.mage, calls, folder, trials, unsafe)
            if not options.mode.searches:
                self.seats = [replace(self.seats[0], name=options.mode.name)]
            self.critic = Critic(config.critic if is_own and options.mode.searches else None, calls)
            self.executor = stack.enter_context(contextlib.closing(self._make_executor()))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.run.calls.close()
        self._stack.close()

    @property
    def state(self) -> RunState:
        return self.journal.state

    @functools.cached_property
    def key(self) -> Key:
        return Key.load()

    @functools.cached_property
    def account(self) -> Account:
        is_bank, declared = self.evaluator.rules.source == "bank", self.evaluator.declared_looks
        return Account(self.ledger, self.state.opened.account, is_bank, declared)

    @functools.cached_property
    def caveats(self) -> Sequence[str]:
        """The gate's opening warnings. Release 1 did not keep them, so its runs ask again."""
        kept = self.state.opened.caveats
        return gate_warnings(self.evaluator) if kept is None else kept

    def opening(self, result: Result | None) -> Opened:
        """Test the gate (rule 1), and say how the run begins: from the baseline or a result."""
        harness, evaluator = self.harness, self.evaluator
        tested = try_gate(evaluator, times=self.options.mode.searches)
        start, self._products = entry_of("baseline", tested.baseline), [tested.baseline.product]
        if result:
            proven, screened = result.metrics, evaluator.screen(self.load(result.candidate))
            if screened.fault:
                raise BadInput(f"The result {result.kappa[7:19]} fails here: {screened.fault}.")
            start = entry_of("start", screened, {name: proven[name] for name in evaluator.noisy})
            start = replace(start, result=result.kappa, proven=proven)
            self._products.append(screened.product)
        return Opened(
            type=RUN,
            name=harness.config.name,
            harness=harness.kappa,
            baseline=harness.baseline.kappa,
            metrics=tested.baseline.metrics,
            objective=evaluator.rules.objective,
            start=start,
            installed=bool(harness.temporary) or is_foreign(harness.root or Path(), harness.python),
            isolation=evaluator.isolation,
            warnings=tested.warnings + bank_warnings(evaluator, self.ledger),
            mages=list(dict.fromkeys(seat.name for seat in self.seats)),
            budget=self.run.calls.budget.model_dump(exclude_none=True),
            options=self.options.saved(),
            standing=self.options.approve == "all",
            origin=str(harness.watched[0]) if harness.watched else None,
            commitment=self.run.commitment,
            account=harness.scope,
            caveats=tested.warnings,
        )

    def open(self, opened: Opened) -> None:
        """Commit to the secret before any proposal (rule 2). Now the run is in the ledger."""
        self.key  # noqa: B018  (a key that cannot be read should stop the run before it exists)
        ledger, source = self.ledger, self.evaluator.source
        fingerprint = self.evaluator.finish_opening()
        self._stack.enter_context(locks.holding(ledger.folder, self.run.id))
        with self.journal.transaction():
            self.harness.store(ledger)
            for product in self._products:
                ledger.put_files(product)
            exposure.record_shown(ledger, self.evaluator.examples)
            account, shown = opened.account, None
            if fingerprint:
                account = merge(ledger, [account, fingerprint]) or account
            elif isinstance(source, Bank):
                shown = ledger.put(sorted(source.shown))
                if self.evaluator.rules.source == "bank":
                    account = exposure.enrol(ledger, source, self.run.id)
            remember_python(ledger, self.run.id, self.harness.python)
            ledger.add_run(self.run.id, self.run.secret)
            self.journal.record(replace(opened, account=account, shown=shown))

    def end(self, event: Stopped | Closed) -> None:
        with self.journal.transaction():
            self.journal.record(event)
            self.journal.save()

    @functools.cached_property
    def outcome_cache_key(self) -> str:
        """Names all that decides whether a candidate is right: under it, an outcome is kept."""
        harness, config = self.harness, self.harness.config
        skills = set(harness.personas.values())
        files = sorted(digest for name, digest in harness.digests.items() if name not in skills)
        gap = config.gap.model_dump(include={"ceiling", "census", "columns"})
        gate = [config.gate, gap, config.gap.witnesses, config.limits.model_dump(), files]
        project = [harness.record["context"], self.state.opened.baseline]
        return kappa([*gate, *project, self.evaluator.isolation == "none"])[7:39]

    def screened(self, entry: Entry) -> Screened:
        return Screened(self.load(entry.candidate), self.load(entry.product).files, entry.metrics)

    def retired(self, view: View | None = None) -> list[Case]:
        """The counterexamples of a view, or else all so far."""
        return list(map(self._case, (view or self.state.latest).retired))

    def check_unedited(self) -> None:
        """Rule 13: one run meets one gate."""
        for path, stamp in self._stamp_files().items():
            if stamp != self._stamps[path]:
                raise Blocked(
                    f"{path} changed during the run.",
                    "Put it back and resume, or pass --as-recorded; or start a new run.",
                )

    def _diagnose(self, parent: str, finder: Finder) -> Diagnosis | None:
        if known := diagnoses.kept(self.ledger, self.run.id, parent, finder):
            return known
        is_baseline = parent == self.harness.baseline.kappa  # it may not be in the ledger yet
        candidate = self.harness.baseline if is_baseline else self.load(parent)
        return disclose(self.evaluator.diagnose(candidate, finder))

    def _stamp_files(self) -> dict[Path, tuple[int, int] | None]:
        stamps = dict.fromkeys([*self.harness.files.values(), *self.harness.watched])
        for path in stamps:
            with contextlib.suppress(OSError):
                stamps[path] = ((stat := path.stat()).st_mtime_ns, stat.st_size)
        return stamps

    def _choose_shown(self, bank: Bank, examples: Sequence[Case]) -> frozenset[int]:
        if self.state.status != "new" and self.state.opened.shown:
            return frozenset(self.ledger.get(self.state.opened.shown))
        return exposure.choose_shown(self.ledger, bank, examples)

    def _make_executor(self) -> Executor:
        if address := self.options.cluster:
            from heldapart.engine.evaluation.cluster import ClusterExecutor

            return ClusterExecutor(address, self.evaluator, self.ledger, self.options.unsafe)
        return LocalExecutor(self.evaluator, self.options.unsafe, len(self.seats) > 1)


def entry_of(name: str, screened: Screened, noisy: Metrics | None = None) -> Entry:
    candidate, product, shown = screened.candidate, Candidate(screened.product), screened.metrics
    return Entry(name, candidate.kappa, product.kappa, shown | (noisy or {}), shown, shown, None)
