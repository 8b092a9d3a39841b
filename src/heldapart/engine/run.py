"""A run: what it holds while it is live, and how it opens, resumes, stops and closes."""

import contextlib
import functools
import os
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from heldapart.attestation.canonical import kappa
from heldapart.attestation.keys import Key
from heldapart.core import plain
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, Blocked
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.interpreter import remember_python
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.executors import Executor, LocalExecutor
from heldapart.engine.evaluation.selftest import try_gate
from heldapart.engine.search.pareto import Entry
from heldapart.engine.seating import FUNCTION, MageSpec, Seat, Trials, seat_finders
from heldapart.engine.state import RUN, fold
from heldapart.gap import exposure, seeds
from heldapart.gap.accounts import Account, merge
from heldapart.gap.sources import Bank, Generator
from heldapart.ledger import locks
from heldapart.ledger.journal import Journal, State
from heldapart.ledger.store import Event, Ledger
from heldapart.models.calls import Calls
from heldapart.registry import mages
from heldapart.sandbox.policy import is_foreign
from heldapart.sandbox.python import PythonSpec
from heldapart.seats.critic import Critic
from heldapart.seats.human import Approver


@dataclass(frozen=True)
class Options:
    mage: MageSpec | None = None
    approve: str | Approver = "pause"
    rounds: int | None = None
    budget: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    unsafe: bool = False
    cluster: str | None = None
    kind: str = "run"
    """`run`, `prove` or `compare`."""
    python: PythonSpec | None = None

    def stored(self) -> dict[str, Any]:
        """What a resume takes over."""
        mage = FUNCTION if callable(self.mage) else self.mage
        kept = {"rounds": self.rounds, "budget": dict(self.budget), "kind": self.kind}
        return kept | {"mage": mage, "settings": dict(self.settings)}


class Run:
    """Nothing is written until `open` or `resume`, so a run that cannot start leaves no trace."""

    def __init__(
        self,
        ledger: Ledger,
        harness: Harness,
        options: Options,
        watch: Callable[[Event], None] | None = None,
        name: str | None = None,
    ) -> None:
        self.ledger, self.harness, self.options = ledger, harness, options
        self.id = name or secrets.token_hex(4)
        self.journal = Journal(ledger, self.id, fold, watch)
        self._started: float = time.monotonic() - self.state.get("seconds", 0)
        self._stamps = self._stamp()
        self.load = functools.lru_cache(64)(self._load)
        self._case = functools.lru_cache(256)(lambda k: Case.of(plain.loads(ledger.get_bytes(k))))
        config = harness.config
        budget = config.budget.model_validate(config.budget.model_dump() | dict(options.budget))
        seats = {
            n: s.model_dump(exclude_unset=True) for n, s in config.seats.items() if harness.trusted
        }
        with contextlib.ExitStack() as stack:
            self.calls = Calls(self.journal, budget, seats, self.elapsed)
            stack.callback(self.calls.close)
            self.evaluator = stack.enter_context(
                Evaluator(harness, self.calls, self._choose_shown, unsafe=options.unsafe)
            )
            self.seats: list[Seat] = seat_finders(
                *(
                    self.evaluator,
                    options.mage,
                    self.calls,
                    locks.run_folder(ledger.folder, self.id),
                ),
                trial=Trials(self.evaluator, self.retired),
                unsafe=options.unsafe,
            )
            if options.kind == "prove":
                self.seats = [replace(self.seats[0], name="prove")]
            asks_critic = harness.trusted and options.kind != "prove"
            self.critic = Critic(config.critic if asks_critic else None, self.calls)
            self.executor = stack.enter_context(contextlib.closing(self._start_worker()))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.calls.close()
        self._stack.close()

    @property
    def state(self) -> State:
        return self.journal.state

    @functools.cached_property
    def key(self) -> Key:
        return Key.load()

    @functools.cached_property
    def account(self) -> Account:
        rules, declared = self.evaluator.rules, self.evaluator.declared_looks
        return Account(self.ledger, self.state["account"], rules.source == "bank", declared)

    def elapsed(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def opening(self, start: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Test the gate and say how the run would begin: from the baseline, or from a result."""
        from heldapart.engine.evaluation.banks import bank_warnings

        tested = try_gate(self.evaluator)
        baseline = tested.baseline
        first = self.entry("baseline", baseline)
        self._products = [baseline.product]
        if start:
            trace = start["trace"]
            built = self.evaluator.screen(self.load(trace["candidate"]))
            if built.fault:
                raise BadInput(f"The result {start['kappa'][7:19]} fails here: {built.fault}.")
            noisy = {name: trace["metrics"][name] for name in self.evaluator.noisy}
            first = self.entry("start", built, noisy)
            first |= {"result": start["kappa"], "proven": trace["metrics"]}
            self._products.append(built.product)
        return {
            "type": RUN,
            "name": self.harness.config.name,
            "harness": self.harness.kappa,
            "baseline": baseline.candidate.kappa,
            "metrics": baseline.metrics,
            "objective": self.evaluator.rules.objective.as_dict(),
            "start": first,
            "installed": bool(self.harness.temporary)
            or is_foreign(self.harness.root or Path(), self.harness.python),
            "isolation": self.evaluator.isolation,
            "warnings": tested.warnings + bank_warnings(self.evaluator, self.ledger),
            "mages": list(dict.fromkeys(seat.name for seat in self.seats)),
            "budget": self.calls.budget.model_dump(exclude_none=True),
            "options": self.options.stored(),
            "standing": self.options.approve == "all",
        }

    def open(self, opening: Mapping[str, Any]) -> None:
        """Commit to a secret. From here on the run is in the ledger."""
        self.key  # noqa: B018  (a key that cannot be read should stop the run before it exists)
        source = self.evaluator.source
        fingerprint = source.fingerprint() if isinstance(source, Generator) else None
        self._stack.enter_context(locks.holding(self.ledger.folder, self.id))
        self.secret = seeds.new_secret()
        with self.journal.transaction():
            self.harness.store(self.ledger)
            remember_python(self.ledger, self.id, self.harness.python)
            for product in self._products:
                self.ledger.put_files(product)
            exposure.record_shown(self.ledger, self.evaluator.examples)
            data = {
                **opening,
                "commitment": seeds.commitment(self.secret),
                "account": self.harness.scope,
            }
            if fingerprint:
                data["account"] = merge(self.ledger, [self.harness.scope, fingerprint])
            elif isinstance(source, Bank):
                data["shown"] = self.ledger.put(sorted(source.shown))
                if self.evaluator.rules.source == "bank":
                    data["account"] = exposure.enrol(self.ledger, source, self.id)
            self.ledger.sql("INSERT INTO runs (run, secret) VALUES (?,?)", self.id, self.secret)
            self.journal.log("opened", data)

    def resume(self, keep_standing: bool) -> None:
        """The caller holds the run's lock."""
        self.secret = self.ledger.one("SELECT secret FROM runs WHERE run = ?", self.id)
        remember_python(self.ledger, self.id, self.harness.python)
        standing = self.options.approve == "all" or (keep_standing and self.state["standing"])
        self.journal.log("resumed", {"options": self.options.stored(), "standing": standing})

    def stop(self, status: str, reason: str) -> None:
        with self.journal.transaction():
            self.journal.log(
                "stopped", {"status": status, "reason": reason, "elapsed": self.elapsed()}
            )
            self.journal.save()

    def close(self, reason: str) -> None:
        """Publish the secret: no further draw can come from it."""
        with self.journal.transaction():
            self.journal.log(
                "closed", {"reason": reason, "secret": self.secret, "elapsed": self.elapsed()}
            )
            self.journal.save()

    @functools.cached_property
    def judge(self) -> str:
        """Names all that decides whether a candidate is right: under it, an outcome is kept."""
        harness, config = self.harness, self.harness.config
        skills = set(harness.personas.values())
        files = sorted(digest for name, digest in harness.digests.items() if name not in skills)
        gap = config.gap.model_dump(include={"ceiling", "census", "columns"})
        parts = [config.gate, gap, config.gap.witnesses, config.limits.model_dump(), files]
        return kappa(
            [
                *parts,
                harness.record["context"],
                self.state["baseline"],
                self.evaluator.isolation == "none",
            ]
        )[7:39]

    def entry(self, name: str, built: Screened, noisy: Mapping[str, float] | None = None) -> Entry:
        return {
            "id": name,
            "candidate": built.candidate.kappa,
            "product": Candidate(built.product).kappa,
            "metrics": built.metrics | dict(noisy or {}),
            "shown": built.metrics,
            "proven": built.metrics,
            "result": None,
        }

    def built(self, entry: Entry) -> Screened:
        return Screened(
            self.load(entry["candidate"]), self.load(entry["product"]).files, entry["metrics"]
        )

    def retired(self) -> list[Case]:
        """The counterexamples as this round began."""
        return [self._case(name) for name in self.state.get("view", {}).get("retired", ())]

    def begin_round(self) -> None:
        self._check_unedited()
        with self.journal.transaction(sync=False):
            self.journal.log("round", {"round": self.state["round"] + 1, "elapsed": self.elapsed()})

    def _check_unedited(self) -> None:
        for path, stamp in self._stamp().items():
            if stamp != self._stamps[path]:
                raise Blocked(
                    f"{path} changed during the run.",
                    "Put it back and resume, or pass --as-recorded; or start a new run.",
                )

    def _stamp(self) -> dict[Path, object]:
        paths = [*self.harness.files.values(), *self.harness.watched]
        return {p: (s.st_mtime_ns, s.st_size) if (s := _stat(p)) else None for p in paths}

    def _load(self, name: str) -> Candidate:
        return self.ledger.get_candidate(name)

    def _choose_shown(self, bank: Bank, examples: Sequence[Case]) -> frozenset[int]:
        if "shown" in self.state:
            return frozenset(self.ledger.get(self.state["shown"]))
        if bank.is_split:
            return exposure.split(self.ledger, bank)
        return exposure.find_shown(self.ledger, bank, examples)

    def _start_worker(self) -> Executor:
        if self.options.cluster:
            from heldapart.engine.evaluation.cluster import ClusterExecutor

            return ClusterExecutor(
                self.options.cluster, self.evaluator, self.ledger, self.options.unsafe
            )
        return LocalExecutor(self.evaluator, self.options.unsafe, len(self.seats) > 1)


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def anchored(mage: MageSpec | None) -> MageSpec | None:
    return mages.anchored(mage, Path.cwd()) if isinstance(mage, str) else mage
