"""`run`, `resume` and `prove`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from heldapart.core.brief import Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.figures import change
from heldapart.core.objective import Metrics, Verdict
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.interpreter import recall_python, remember_python
from heldapart.engine.config.load import HarnessSpec, find_harness, harness_of_run
from heldapart.engine.context import MODES, Context, Options
from heldapart.engine.evaluation.variety import distinct_warnings
from heldapart.engine.loop import drive
from heldapart.engine.propose import brief_for
from heldapart.engine.search.finders import FUNCTION, MageSpec
from heldapart.engine.state import View
from heldapart.engine.summary import Summary, find_run, summarise
from heldapart.ledger import locks
from heldapart.ledger.events import Entry, Judged, Resumed
from heldapart.ledger.store import Event, Ledger
from heldapart.sandbox.python import PythonSpec
from heldapart.seats import human
from heldapart.seats.mage.files import read_proposal

Watch = Callable[[Event], None]


@dataclass(frozen=True)
class Proved:
    verdict: str
    reason: str
    metrics: Metrics
    kappa: str | None
    run: str
    baseline: Metrics
    """The figures to set beside `metrics`: the baseline's, on the same witnesses."""
    change: str = ""
    """The two in words, as every command shows them."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What the gate's own proof found."""
    warnings: Sequence[str] = ()
    races: Sequence[Mapping[str, Any]] = ()
    """The paired measurements, won or not, as in a result's `witness.races`."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def run(
    harness: HarnessSpec,
    mage: MageSpec | None = None,
    approve: str | human.Approver | None = None,
    rounds: int | None = None,
    *,
    job: str | None = None,
    budget: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    cluster: str | None = None,
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
    watch: Watch | None = None,
) -> Summary:
    """Run the loop until it is done, paused or blocked.

    `mage` is a seat's spec or a function of a `Brief`. `approve` is "ask", "all", "pause" or a
    function of a `Pending`. `settings` replace values of `harness.yaml`, as in {"gap.draw": 900}.
    `watch` hears each event once it is logged. A run that cannot start raises, and leaves nothing.
    `python` is the interpreter or environment that candidates run under; by default the project's.
    `job` is any key of yours: if the last run under it has not finished, it is resumed instead.
    """
    if job is not None and (parked := _parked(job)):
        return resume(
            parked,
            mage,
            approve,
            rounds,
            budget=budget,
            cluster=cluster,
            python=python,
            unsafe_no_sandbox=unsafe_no_sandbox,
            watch=watch,
        )
    options = Options(mage, approve, rounds, budget, settings, cluster, python, unsafe_no_sandbox)
    with opened(harness, options, watch) as live:
        if job is not None:
            live.ledger.remember("job", job, live.run.id)
        drive(live)
        return summarise(live.journal)


def resume(
    run: str,
    mage: MageSpec | None = None,
    approve: str | human.Approver | None = None,
    rounds: int | None = None,
    *,
    budget: Mapping[str, float] | None = None,
    as_recorded: bool = False,
    cluster: str | None = None,
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
    watch: Watch | None = None,
) -> Summary:
    """Carry on after a pause, a block or a crash. What is not given stays as it was."""
    given = Options(mage, approve, rounds, budget, None, cluster, python, unsafe_no_sandbox)
    with resumed(run, given, watch, as_recorded) as live:
        if isinstance(live, Summary):
            return live
        drive(live)
        return summarise(live.journal)


def prove(
    harness: HarnessSpec,
    candidate: str | os.PathLike[str] | Candidate,
    *,
    settings: Mapping[str, Any] | None = None,
    cluster: str | None = None,
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
    watch: Watch | None = None,
    accept: Sequence[str] = (),
) -> Proved:
    """Put one file or folder of your own through the gate. It is a run of one round.

    `accept` adds to the harness's `gap.accept`.
    """
    if not isinstance(candidate, Candidate) and not os.path.exists(candidate):
        raise BadInput(f"{candidate}: no such file or folder.", "Name the candidate to prove.")
    if accept:
        with find_harness(harness, settings, python) as (found, _):
            ids = [*found.config.gap.accept, *([accept] if isinstance(accept, str) else accept)]
        settings = {**(settings or {}), "gap.accept": ids}
    offered: list[Proposal] = []
    options = Options(lambda brief: offered[0], "all", 1, None, settings, cluster, python)
    options.unsafe, options.mode = unsafe_no_sandbox, MODES["prove"]

    def read_candidate(harness: Harness) -> Candidate | None:
        if isinstance(candidate, Candidate):
            offered.append(Proposal(candidate))
        else:
            offered.append(read_proposal(Path(candidate), harness.baseline, harness.context))
        return offered[0].candidate

    with opened(harness, options, watch, read_candidate) as live:
        drive(live)
        run, state, baseline = live.run.id, live.state, live.state.opened.metrics
        verdicts = list(live.journal.all(Judged))
    if state.status != "done" or not verdicts:
        return Proved(Verdict.BLOCKED.value, state.reason, {}, None, run, baseline)
    last, against = verdicts[-1], verdicts[-1].against or {}
    return Proved(
        verdict=last.verdict,
        reason=last.reason,
        metrics=last.metrics,
        kappa=last.result,
        run=run,
        baseline=baseline | against,
        change=change(against, last.metrics, state.opened.objective),
        details=last.details or {},
        races=last.races or [],
        warnings=distinct_warnings([*state.opened.warnings, *(last.warnings or ())]),
    )


@contextlib.contextmanager
def opened(
    spec: HarnessSpec,
    options: Options,
    watch: Watch | None = None,
    given: Callable[[Harness], Candidate | None] = lambda harness: None,
) -> Iterator[Context]:
    """A new run, in the ledger only once everything that it needs has been checked."""
    with (
        find_harness(spec, options.settings, options.python) as (harness, start),
        Ledger() as ledger,
        Context(ledger, harness, options, watch) as live,
    ):
        opening = live.opening(start)
        first_calls(live, opening.start)
        candidate = given(harness)
        live.open(replace(opening, given=ledger.put_candidate(candidate) if candidate else None))
        yield live


@contextlib.contextmanager
def resumed(
    name: str, given: Options, watch: Watch | None, as_recorded: bool = False
) -> Iterator[Context | Summary]:
    """A parked run made live again, or the summary of one that is done."""
    with Ledger(create=False) as ledger:
        journal = find_run(ledger, name)
        with locks.holding(ledger.folder, journal.run):
            journal.refresh()
            state, before = journal.state, journal.state.opened.options
            if state.status == "done":
                yield summarise(journal)
                return
            if not MODES[before.kind].searches:
                given = replace(given, mage=_given(state.opened.given, ledger), approve="all")
            elif given.mage is None and before.mage == FUNCTION:
                raise BadInput(
                    f"Run {journal.run} had a Python function as its Mage.",
                    "Pass it to heldapart.resume again, or name another seat with --mage.",
                )
            options = replace(
                given,
                mage=given.mage or before.mage,
                rounds=before.rounds if given.rounds is None else given.rounds,
                budget=before.budget | given.saved().budget,
                settings=before.settings,
                mode=MODES[before.kind],
            )
            python = given.python or recall_python(ledger, journal.run)
            with (
                contextlib.closing(
                    harness_of_run(ledger, state.opened, as_recorded, python)
                ) as harness,
                Context(ledger, harness, options, watch, journal.run) as live,
            ):
                standing = options.approve == "all" or (not given.approve and state.opened.standing)
                live.caveats  # noqa: B018  (it may run the baseline: not while a verdict is written)
                remember_python(ledger, journal.run, harness.python)
                live.journal.record(Resumed(options.saved(), standing))
                yield live


def first_calls(live: Context, start: Entry) -> list[dict[str, Any]]:
    """Each model seat's forecast of its first call. One that cannot fit the artefact raises."""
    view = View.first(start, live.evaluator.rules.objective)
    calls = (s.mage.forecast(brief_for(live, s, view, 1, start.shown)) for s in live.seats)
    return [call for call in calls if call]


def _parked(job: str) -> str | None:
    with Ledger(create=False) as ledger:
        name: str | None = ledger.recall("job", job)
        return name if name and find_run(ledger, name).state.status != "done" else None


def _given(name: str | None, ledger: Ledger) -> MageSpec:
    candidate = ledger.get_candidate(name) if name else None
    return lambda brief: Proposal(candidate)
