"""Observed calls that also tell which code ran, for the `call` gate's hunt.

Each input is an order: [arguments, seconds allowed or None, whether to repeat the call, features
that the engine now knows]. A feature is a mark that ran, an outcome of a comparison, or a route:
what else ran beside a changed mark. The observation gains `trace`, which has the new features.
"""

import importlib
import os
import signal
import sys
import time

from heldapart.core.plain import encode
from heldapart.sandbox.inside.answers import ObservedCalls, Replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

PACKAGE = "_heldapart_tracing"
"""Where the engine puts the tracer's files. Few children need them, so no worker holds them."""
NEARER = 0.75
"""A known outcome is news again when its operands are this much closer."""

_ROUTES = 32  # told apart for one changed mark
_LONGEST_OPERAND = 300
_AGAIN = 0.01  # seconds until a call that went on is interrupted again
_SLEEPING = 10  # times its allowance that a call may take by the wall clock


class _Cut(BaseException):
    pass


class TracedCalls(ObservedCalls):
    def __init__(self, job: "dict[str, Any]", workspace: str) -> None:
        tracing = job["observing"]["tracing"]
        sys.path.append(workspace)
        module = importlib.import_module(f"{PACKAGE}.comparisons")
        sys.path.pop()
        paths = {os.path.join(workspace, path): path for path in tracing["paths"]}
        tracer = module.ComparisonTracer(paths, tracing["compares"])
        tracer.install()
        job["file"] = None  # so that it is imported, and passes the tracer
        self._log, self._workspace = tracer.comparisons, workspace
        self._changed = frozenset(tracing["changed"])
        self._known: dict[str, float] = {}
        self._is_cut, self._clock = False, time.process_time()
        for number in (signal.SIGVTALRM, signal.SIGALRM):
            signal.signal(number, self._interrupt)
        super().__init__(job, workspace)

    def loaded(self, function: "Any") -> None:
        super().loaded(function)
        self._log.seen.clear()  # no input has a say in what was compared at import
        self._log.collect()
        self._at_import = list(self._log)

    def answer(self, given: "Any", replies: Replies) -> None:
        arguments, seconds, is_thorough, learnt = given
        self._known.update(learnt)
        self._log.forget()
        self._is_cut, start = False, time.process_time()
        if is_thorough:
            self._answerer.repeat_next()
        _set_timers(seconds or 0)
        super().answer(arguments, replies)
        _set_timers(0)
        took = time.process_time() - start
        features, operands = self._news()
        trace = {"is_cut": self._is_cut, "features": features, "operands": encode(operands)}
        replies.observations[-1]["trace"] = {**trace, "seconds": took, "loaded": self._at_import}
        self._at_import = []

    def _news(self) -> "tuple[dict[str, float], dict[str, list[Any]]]":
        self._log.collect()
        known, seen = self._known, self._log.seen
        route = hash(frozenset(self._log)) % _ROUTES  # the hash seed is fixed
        routes = {f"{mark} route {route}" for mark in self._changed & self._log}
        features = dict.fromkeys(sorted((self._log | routes).difference(known)), 0.0)
        for feature, (distance, _, _) in seen.items():
            if feature not in known or distance < NEARER * known[feature]:
                features[feature] = float(distance)
        if not features:
            return {}, {}
        return features, {feature: [*map(_clipped, seen[feature][1:])] for feature in seen}

    def _interrupt(self, number: int, frame: "FrameType | None") -> None:
        """Only the code under test is interrupted: the observer would be left in disorder."""
        self._is_cut = True
        while frame:
            file = frame.f_code.co_filename
            if file.startswith(self._workspace) and PACKAGE not in file:
                raise _Cut
            frame = frame.f_back


def _set_timers(seconds: float) -> None:
    """Code that runs in C hears no handler, so the last timer ends the process."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, _AGAIN)
    signal.setitimer(signal.ITIMER_REAL, _SLEEPING * seconds, _AGAIN)
    signal.setitimer(signal.ITIMER_PROF, 1.5 * seconds)


def _clipped(operand: "Any") -> "Any":
    return operand[:_LONGEST_OPERAND] if type(operand) in (str, bytes) else operand
