"""Running a comparison: an ordinary run for each seat and repeat, then one signed record."""

import contextlib
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from heldapart.attestation.keys import Key
from heldapart.attestation.records import Record, sign
from heldapart.core.errors import BadInput
from heldapart.core.objective import Objective, Verdict
from heldapart.engine.api import Watch, opened, resumed
from heldapart.engine.config.load import HarnessSpec, find_harness
from heldapart.engine.context import MODES, Context, Options
from heldapart.engine.loop import AWAITS_JOINT_LOOK, drive, finish, log_stops
from heldapart.engine.scheduling.turns import why_stop
from heldapart.engine.search.finders import FUNCTION, MageSpec
from heldapart.engine.summary import OnFront, Summary, find_run, summarise
from heldapart.ledger import locks
from heldapart.ledger.events import Called
from heldapart.ledger.journal import Journal, Spend, Tally
from heldapart.ledger.store import Ledger, now
from heldapart.registry.mages import public_name
from heldapart.results.compare import figures
from heldapart.results.compare.events import Began, Concluded, Joined, Reserved, Terms
from heldapart.sandbox.python import PythonSpec
from heldapart.seats.human import Approver

COMPARISON = "heldapart.comparison/1"
MOST_SEATS, MOST_REPEATS = 16, 1000


class SeatFigures(TypedDict):
    """A gain is a share of the baseline, a cost is in US dollars and a latency in seconds."""

    mage: str
    label: NotRequired[str]
    runs: list[str]
    verdicts: dict[str, int]
    best: OnFront | None
    gains: list[float]
    """One for each run."""
    gain: figures.Estimate
    validated_rate: figures.Estimate
    mirage_rate: figures.Estimate
    cost_per_win: figures.Estimate
    latency: figures.Estimate
    spend: Spend


@dataclass(frozen=True)
class Comparison:
    id: str
    status: str
    """`done`, `paused` or `blocked`."""
    reason: str
    seats: list[SeatFigures]
    """As in the record, with each `mage` as it was given, and the record's as its `label`."""
    record: Record | None

    def as_dict(self) -> dict[str, Any]:
        record = self.record or {}
        return {"comparison": self.id, "status": self.status, "reason": self.reason} | {
            "seats": self.seats,
            **{key: record.get(key) for key in ("kappa", "pairs", "conclusion")},
        }


def compare(
    harness: HarnessSpec,
    mages: Sequence[MageSpec],
    approve: str | Approver | None = None,
    rounds: int | None = None,
    *,
    repeats: int = 1,
    budget: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: str | None = None,
    cluster: str | None = None,
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
    watch: Watch | None = None,
) -> Comparison:
    """Run each seat `repeats` times, each run with the whole `budget`.

    If it parks or is stopped, call it again with the same arguments and `resume` set to its id.
    Besides the runs' events, `watch` gets a `member` for each, whose `run` is `compare:ID`.
    """
    if not 2 <= len(mages) <= MOST_SEATS:
        raise BadInput(f"A comparison takes 2 to {MOST_SEATS} seats.", "Pass --mage for each.")
    if not 1 <= repeats <= MOST_REPEATS:
        raise BadInput(f"--repeats is from 1 to {MOST_REPEATS:,}.")
    common = Options(None, approve, rounds, budget, settings, cluster, python, unsafe_no_sandbox)
    options = [replace(common, mage=mage, mode=MODES["compare"]) for mage in mages]
    with contextlib.ExitStack() as stack:
        ledger = stack.enter_context(Ledger())
        with find_harness(harness, common.settings, python) as (found, _):
            terms = Terms(harness=found.kappa, mages=_labels(mages), repeats=repeats)
            for each in options:  # a seat that cannot work is found before another is paid for
                with Context(ledger, found, each):
                    pass
        journal = Journal(ledger, f"compare:{resume or secrets.token_hex(4)}", Tally)
        if resume and not ((began := journal.get(Began, Began.KEY)) and began.terms == terms):
            raise BadInput(f"There is no comparison `{resume}` of this harness, seats and repeats.")
        stack.enter_context(locks.holding(ledger.folder, journal.run))
        seats = [each.saved().mage for each in options]
        journal.record(Began(COMPARISON, terms, seats), Began.KEY)
        contest = Contest(journal, harness, options, watch)
        try:
            runs = contest.play(repeats)
        except BadInput as error:
            advice = error.advice.partition("Then: heldapart resume")[0]
            again = f"Then the same command again, with --resume {contest.id}"
            raise BadInput(error.message, f"{advice.strip()} {again}".strip()) from None
        return contest.report(runs, mages, _labels(mages), repeats)


@dataclass
class Contest:
    journal: Journal[Tally]
    harness: HarnessSpec
    options: list[Options]
    watch: Watch | None

    @property
    def id(self) -> str:
        return self.journal.run.partition(":")[2]

    def play(self, repeats: int) -> list[list[Summary]]:
        """Each seat's runs. The order is random, since earlier attempts get more of α."""
        runs: dict[tuple[int, int], Summary] = {}
        for repeat in range(repeats):
            seats = list(range(len(self.options)))
            secrets.SystemRandom().shuffle(seats)
            for seat in seats:
                runs[seat, repeat] = self._search(seat, repeat)
        champions = [key for key, run in runs.items() if run.reason == AWAITS_JOINT_LOOK]
        if all(run.status == "done" or key in champions for key, run in runs.items()):
            for seat, repeat in champions:
                runs[seat, repeat] = self._seal(runs[seat, repeat].run, seat, len(champions))
        return [[runs[s, r] for r in range(repeats)] for s in range(len(self.options))]

    def _search(self, seat: int, repeat: int) -> Summary:
        key, options = f"{seat}.{repeat}", self.options[seat]
        if member := self.journal.get(Joined, key):
            begun = resumed(member.run, options, self.watch)
        else:
            begun = opened(self.harness, options, self.watch)
        with begun as live:
            if isinstance(live, Summary):
                return live
            self.journal.record(Joined(live.run.id), key)
            if self.watch and (event := live.ledger.event(self.journal.run, Joined.KIND, key)):
                self.watch(event)
            drive(live)
            return summarise(live.journal)

    def _seal(self, run: str, seat: int, champions: int) -> Summary:
        """Test a run's best candidate on the sealed bank. All runs share one declared look."""
        with resumed(run, self.options[seat], self.watch) as live:
            assert isinstance(live, Context)
            with live.journal.transaction():
                reserved = self.journal.get(Reserved, Reserved.KEY)
                share, level = reserved.each if reserved else live.account.reserve(champions)
                each = Reserved([share, level]).to_dict()  # in the run's transaction and connection
                live.ledger.append(self.journal.run, Reserved.KIND, each, Reserved.KEY)
            with log_stops(live):
                finish(live, why_stop(live) or "its budget is spent", (share, level))
            return summarise(live.journal)

    def report(
        self,
        runs: list[list[Summary]],
        mages: Sequence[MageSpec],
        labels: Sequence[str],
        repeats: int,
    ) -> Comparison:
        ledger, name = self.journal.ledger, self.id
        seats = [_figures(ledger, label, own) for label, own in zip(labels, runs, strict=True)]
        as_given: list[SeatFigures] = [
            seat | {"mage": mage if isinstance(mage, str) else seat["mage"], "label": seat["mage"]}
            for seat, mage in zip(seats, mages, strict=True)
        ]
        everyone = [run for own in runs for run in own]
        if parked := [run for run in everyone if run.status != "done"]:
            worst = min(parked, key=lambda run: (run.status, run.reason == AWAITS_JOINT_LOOK))
            return Comparison(
                name, worst.status, f"Run {worst.run}: {worst.reason}", as_given, None
            )
        states = [find_run(ledger, run.run).state.opened for run in everyone]
        if len({(state.harness, state.baseline) for state in states}) > 1:
            raise BadInput("The harness changed during the comparison.", "Start it again.")
        pairs = figures.judge_pairs({seat["mage"]: seat["gains"] for seat in seats})
        content = {
            key: states[0].to_dict()[key]
            for key in ("name", "harness", "baseline", "objective", "budget")
        }
        content |= {"type": COMPARISON, "created": now(), "repeats": repeats, "seats": seats}
        content |= {"rounds": self.options[0].rounds, "pairs": pairs}
        content["conclusion"] = figures.conclusion(pairs, repeats)
        with self.journal.transaction():
            if not (closed := self.journal.get(Concluded, Concluded.KEY)):
                record = sign(content | {"prior": ledger.tip(COMPARISON)}, Key.load())
                ledger.add_record(record, COMPARISON)
                self.journal.record(closed := Concluded(record["kappa"]), Concluded.KEY)
        return Comparison(name, "done", "", as_given, ledger.record(closed.record))


def _figures(ledger: Ledger, mage: str, runs: Sequence[Summary]) -> SeatFigures:
    verdicts = sum((Counter(run.verdicts) for run in runs), Counter[str]())
    tried, wins = verdicts.total() - verdicts[Verdict.BLOCKED], verdicts[Verdict.VALIDATED]
    gains = [_gain(run) for run in runs]
    best = runs[gains.index(max(gains))].best
    costs = [cost for run in runs if (cost := run.spend["money"]) is not None]
    money = sum(costs) if len(costs) == len(runs) else None
    calls = [call for run in runs for call in find_run(ledger, run.run).all(Called)]
    tokens = sum(run.spend["tokens"] for run in runs)
    return {
        "mage": mage,
        "runs": [run.run for run in runs],
        "verdicts": dict(verdicts),
        "best": OnFront(kappa=best.kappa, metrics=best.metrics) if best else None,
        "gains": gains,
        "gain": figures.mean(gains),
        "validated_rate": figures.rate(wins, tried),
        "mirage_rate": figures.rate(verdicts[Verdict.MIRAGE], tried),
        "cost_per_win": figures.cost_per_win(money, wins, tried),
        "latency": figures.median_estimate([call.seconds for call in calls if call.role == "mage"]),
        "spend": Spend(calls=sum(run.spend["calls"] for run in runs), tokens=tokens, money=money),
    }


def _gain(run: Summary) -> float:
    """As a share of the baseline; where that is zero, the difference itself."""
    if not run.best:
        return 0.0
    objective = Objective.of(run.objective)
    before, after = objective.value(run.against), objective.value(run.best.metrics)
    return (objective.cost(before) - objective.cost(after)) / (abs(before) or 1)


def _labels(mages: Sequence[MageSpec]) -> list[str]:
    """Distinct names that hold no path."""

    def label(mage: MageSpec) -> str:
        if not isinstance(mage, str):
            return f"{FUNCTION}:{getattr(mage, '__name__', type(mage).__name__)}"
        return f"files:{Path(mage[6:]).name}" if mage.startswith("files:") else public_name(mage)

    names = list(map(label, mages))
    return [
        f"{n} #{names[: i + 1].count(n)}" if names.count(n) > 1 else n for i, n in enumerate(names)
    ]
