"""One version of the code as the search sees it: a traced process, and what has run in it."""

import contextlib
import json
import math
import signal
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from heldapart.behaviour.shipping import behaviour_files
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.sandbox.session import Session, job_for
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.functions import as_arguments
from heldapart.seats.swordsman.hunt.inputs import Input

_SERVER = "_heldapart_behaviour.hunted:serve"
_CRASHES = ("exited with", "was killed by a signal")
_OUR_TIMER = str(signal.strsignal(signal.SIGPROF))
_CHUNK = 100


@dataclass(frozen=True)
class Reading:
    """What one version did with one input."""

    observation: str | None = None
    """As JSON. None if it crashed or was cut short."""
    is_cut: bool = False
    """It ran out of time, memory or stack."""
    features: Mapping[str, float] = field(default_factory=dict)
    """Marks that ran, and outcomes of comparisons with their distance. Known ones are left out."""
    operands: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    seconds: float = 0


class Version:
    """`traced` names the files to trace, `changed` this version's marks in the change."""

    def __init__(
        self,
        name: str,
        subject: Subject,
        target: str,
        traced: Sequence[str],
        changed: Collection[str],
        settings: Mapping[str, Any],
    ) -> None:
        self.name, self._subject = name, subject.with_files(behaviour_files())
        self._job = {**job_for(target, {**subject.context, **subject.files}), **settings}
        self._traced = list(traced)
        self._changed_lines = {_line_of(mark) for mark in changed}
        self.ran: set[str] = set()
        """The marks that ran in a call whose behaviour was checked."""
        self.known: dict[str, float] = {}
        """The features that some kept input has, each with its least distance."""
        self.usual_seconds = 0.0
        self._unsent: dict[str, float] = {}
        self._stack = contextlib.ExitStack()
        self._session: Session | None = None

    def close(self) -> None:
        """End the process. The next input starts another."""
        self._session = None
        self._stack.close()

    def is_changed(self, feature: str) -> bool:
        return _line_of(feature) in self._changed_lines

    def news(self, reading: Reading) -> dict[str, float]:
        known = self.known
        return {f: d for f, d in reading.features.items() if d < 0.75 * known.get(f, math.inf)}

    def learn(self, reading: Reading) -> dict[str, float]:
        news = self.news(reading)
        self.known |= news
        self._unsent |= news
        return news

    def has_new_change(self, reading: Reading) -> bool:
        return any(self.is_changed(f) and f not in self.ran for f in reading.features)

    def cover(self, cases: Sequence[Case], wanted: Collection[str] | None = None) -> None:
        """Trace cases that have been judged already, until the `wanted` marks have all run."""
        seconds: list[float] = []
        for start in range(0, len(cases), _CHUNK):
            if wanted is not None and self.ran.issuperset(wanted):
                break
            inputs = as_arguments([case.input for case in cases[start : start + _CHUNK]])
            for reading in self._answers([["cover", given] for given in inputs]):
                self.ran.update(reading.features)
                seconds.append(reading.seconds)
        if seconds and not self.usual_seconds:
            self.usual_seconds = sorted(seconds)[len(seconds) * 3 // 4]

    def read(self, orders: Sequence[tuple[Input, float | None]]) -> Iterator[Reading]:
        """Each input comes with its patience, in seconds. With None, the harness's limit holds."""
        inputs = as_arguments([made.case.input for made, _ in orders])
        pairs = zip(inputs, orders, strict=True)
        return self._answers([["observe", given, patience] for given, (_, patience) in pairs])

    def read_untraced(self, made: Input, patience: float | None) -> Reading:
        (given,) = as_arguments([made.case.input])
        try:
            with self._subject.session(_SERVER) as session:
                list(session.answers([["start", self._job, []]]))
                return _reading(*session.answers([["observe", given, patience]]))
        except CandidateFault as fault:
            return _ended(fault, patience)

    def _answers(self, orders: Sequence[list[Any]]) -> Iterator[Reading]:
        done = 0
        while done < len(orders):
            session = self._session or self._start()
            news, self._unsent = self._unsent, {}
            try:
                answers = session.answers([["learn", news], *orders[done:]], 0)
                next(answers)
                for answer in answers:
                    done += 1
                    yield _reading(answer)
            except CandidateFault as fault:
                self.close()
                done += 1
                yield _ended(fault, orders[done - 1][2] if len(orders[done - 1]) > 2 else None)

    def _start(self) -> Session:
        session = self._stack.enter_context(self._subject.session(_SERVER))
        (answer,) = session.answers([["start", self._job, self._traced]])
        if answer.raised or answer.fault:
            raise CandidateFault(f"{answer.raised or answer.fault}: {answer.detail}")
        self.ran.update(_reading(answer).features)
        self._session, self._unsent = session, dict(self.known)
        return session


def raised(reading: Reading) -> Mapping[str, Any]:
    """The `raised` part of its observation, which is empty if the call returned."""
    is_there = reading.observation and '"raised"' in reading.observation
    return json.loads(reading.observation or "").get("raised", {}) if is_there else {}


def _reading(answer: Answer) -> Reading:
    """The code under test shares the process that sent this, so nothing in it is taken on trust."""
    match answer.value:
        case [str() | None as observation, bool(is_cut), dict(features), dict(pairs), float(took)]:
            features = {f: d for f, d in features.items() if type(f) is str and _is_amount(d)}
            operands = {f: p for f, p in pairs.items() if type(f) is str and _is_pair(p)}
            return Reading(observation, is_cut, features, operands, took if _is_amount(took) else 0)
    return Reading(is_cut=True)


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e200


def _is_pair(pair: Any) -> bool:
    if type(pair) is not list or len(pair) != 2:
        return False
    are_numbers = all(type(each) in (int, float) and abs(each) < 1e100 for each in pair)
    return are_numbers or {type(each) for each in pair} in ({str}, {bytes})


def _ended(fault: CandidateFault, patience: float | None) -> Reading:
    is_crash = fault.message.startswith(_CRASHES) and _OUR_TIMER not in fault.message
    return Reading(is_cut=not is_crash, seconds=2 * (patience or 0))


def _line_of(mark: str) -> tuple[str, str]:
    path, _, rest = mark.partition(".py:")
    return path, rest.partition(":")[0]
