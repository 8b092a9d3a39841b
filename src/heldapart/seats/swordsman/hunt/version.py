"""One version of the code as the search sees it: a traced process, and what has run in it."""

import contextlib
import math
import signal
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from heldapart.behaviour.shipping import behaviour_files
from heldapart.behaviour.sites import Site, sites_of
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.sandbox.session import HOLD, Session
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.functions import as_arguments

_PACKAGE, _NEARER = "_heldapart_tracing", 0.75  # as in sandbox.inside.traced
_TRACER = ("/__init__.py", "/sites.py", "/jitted.py", "/tracer.py", "/comparisons.py")
_CRASHES = ("exited with", "was killed by a signal")
_OUR_TIMER = str(signal.strsignal(signal.SIGPROF))
_CHUNK = 100
_MOST_CUT = 2  # cases that pass a limit while they are traced


@dataclass(frozen=True)
class Reading:
    """What one version did with one input."""

    answer: Answer | None = None
    """None if it ran out of time or memory. A crash is an answer with a fault."""
    features: Mapping[str, float] = field(default_factory=dict)
    """Marks that ran, and outcomes of comparisons with their distance. Known ones are left out."""
    operands: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    seconds: float = 0


class Version:
    """`subject` is an observed one, and `changed` has this version's marks in the change."""

    def __init__(
        self, subject: Subject, target: str, traced: Sequence[str], changed: Collection[str]
    ) -> None:
        self.subject, self._target = subject, target
        # Tracing is slow, and the hunt has timers of its own, which count processor time.
        limits = subject._limits or subject._sandbox.limits
        roomy = limits.model_copy(update={"seconds": 4 * limits.seconds, "start": 4 * limits.start})
        self._with_tracer = replace(_with_tracer(subject), _limits=roomy)
        self._traced = list(traced)
        self._changed = sorted(changed)
        self._changed_lines = {_line_of(mark) for mark in changed}
        self.ran: set[str] = set()
        """The marks that ran in a call whose behaviour was checked."""
        self.known: dict[str, float] = {}
        """The features that some kept input has, each with its least distance."""
        self.usual_seconds = 0.0
        self._unsent: dict[str, float] = {}
        self._stack = contextlib.ExitStack()
        self._session: Session | None = None
        self._tracing: Mapping[str, Any] = {}

    def close(self) -> None:
        """End the process. The next input starts another."""
        self._session = None
        self._stack.close()

    def is_changed(self, feature: str) -> bool:
        return _line_of(feature) in self._changed_lines

    def news(self, reading: Reading) -> dict[str, float]:
        known = self.known
        return {f: d for f, d in reading.features.items() if d < _NEARER * known.get(f, math.inf)}

    def learn(self, reading: Reading) -> dict[str, float]:
        news = self.news(reading)
        self.known |= news
        self._unsent |= news
        return news

    def has_new_change(self, reading: Reading) -> bool:
        new = (f for f in reading.features if f not in self.ran and " route " not in f)
        return any(map(self.is_changed, new))

    def warm_up(self, cases: Sequence[Case], patience: float) -> None:
        """Learn how long a call takes, from cases that have been judged already."""
        seconds: list[float] = []
        for case in cases:
            (reading,) = self.read([(case, patience)])
            seconds.append(reading.seconds)
            if reading.answer:
                self.ran.update(reading.features)
            if sum(seconds) > patience / 4:
                break
        self.usual_seconds = sorted(seconds)[len(seconds) // 2] if seconds else 0

    def cover(self, cases: Sequence[Case], wanted: Collection[str]) -> None:
        """Trace cases that have been judged already, until the wanted marks have all run."""
        cut = end = 0
        while end < len(cases) and not self.ran.issuperset(wanted):
            start, end = end, end + min(end + 2, _CHUNK)
            orders = [(case, None) for case in cases[start:end]]
            for reading in self._read(orders, self._traced, compares=False):
                self.ran.update(reading.features)
                if not reading.answer and (cut := cut + 1) == _MOST_CUT:
                    self.close()
                    return

    def read(
        self, orders: Sequence[tuple[Case, float | None]], is_thorough: bool = False
    ) -> Iterator[Reading]:
        """Each case comes with its patience, in seconds. With None, the harness's limit holds."""
        return self._read(orders, self._traced, compares=True, is_thorough=is_thorough)

    def read_untraced(
        self, case: Case, patience: float | None, is_thorough: bool = False
    ) -> Reading:
        (reading,) = self._read([(case, patience)], [], compares=False, is_thorough=is_thorough)
        return reading

    def _read(
        self,
        orders: Sequence[tuple[Case, float | None]],
        paths: Sequence[str],
        compares: bool,
        is_thorough: bool = False,
    ) -> Iterator[Reading]:
        inputs = as_arguments([case.input for case, _ in orders])
        done = 0
        while done < len(orders):
            session = self._opened({"paths": list(paths), "compares": compares})
            rest: list[list[Any]] = [
                [inputs[i], orders[i][1], is_thorough, {}] for i in range(done, len(orders))
            ]
            rest[0][3], self._unsent = self._unsent, {}
            try:
                for answer in session.answers(rest, 0 if compares else HOLD):
                    done += 1
                    yield self._reading(answer)
            except CandidateFault as fault:
                self.close()
                done += 1
                is_crash = fault.message.startswith(_CRASHES) and _OUR_TIMER not in fault.message
                crash = Answer(fault=fault.message) if is_crash else None
                yield Reading(crash, seconds=1.5 * (orders[done - 1][1] or 0))

    def _opened(self, tracing: Mapping[str, Any]) -> Session:
        if self._session is None or tracing != self._tracing:
            self.close()
            plan = {
                **(self.subject._observing or {}),
                "tracing": {**tracing, "changed": self._changed},
            }
            if tracing["paths"] and not tracing["compares"]:  # nothing is judged
                plan["globals"] = []
            subject = replace(self._with_tracer, _observing=plan)
            self._session = self._stack.enter_context(subject.session(self._target))
            self._tracing, self._unsent = tracing, dict(self.known)
        return self._session

    def _reading(self, answer: Answer) -> Reading:
        """The code under test shares the process that sent the trace, so it is checked."""
        match answer.effects.pop("trace", None):
            case {
                "is_cut": bool(is_cut),
                "features": dict(features),
                "operands": dict(operands),
                "seconds": float(seconds),
                "loaded": list(loaded),
            } if _is_amount(seconds):
                self.ran.update(map(str, loaded))
                return Reading(
                    None if is_cut or answer.fault else answer,
                    {f: d for f, d in features.items() if type(f) is str and _is_amount(d)},
                    {f: pair for f, pair in operands.items() if type(f) is str and _is_pair(pair)},
                    seconds,
                )
        return Reading()


def sites_in(subject: Subject, path: str) -> list[Site]:
    """Syntax that is too new for our Python is parsed by the project's, which runs none of it."""
    try:
        return sites_of(subject.files[path], path)
    except SyntaxError:
        parser = replace(_with_tracer(subject), _observing=None)
        rows = parser.call(f"{_PACKAGE}.sites:site_rows", subject.files[path], path)
        return [Site(*row) for row in rows]


def _with_tracer(subject: Subject) -> Subject:
    files = behaviour_files(_PACKAGE)
    return subject.with_files({name: files[name] for name in files if name.endswith(_TRACER)})


def _is_amount(value: Any) -> bool:
    return type(value) is float and 0 <= value < 1e200


def _is_pair(pair: Any) -> bool:
    if type(pair) is not list or len(pair) != 2:
        return False
    are_numbers = all(type(each) in (int, float) and abs(each) < 1e100 for each in pair)
    return are_numbers or {type(each) for each in pair} in ({str}, {bytes})


def _line_of(mark: str) -> tuple[str, str]:
    path, _, rest = mark.partition(".py:")
    return path, rest.partition(":")[0]
