"""The `command` gate: a program in any language has to print the expected answers."""

import json
import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from heldapart.core import plain
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput, UnsoundGate
from heldapart.core.objective import Metrics
from heldapart.core.yamlfile import Settings
from heldapart.sandbox.process import Completed
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Capabilities, Gate, Setup
from heldapart.seats.swordsman.equality import same
from heldapart.seats.swordsman.programs import built, ending, in_order, last_words

_SHELLS_OWN = 126  # statuses from here up mean that the program did not run, or was killed
_EXIT = re.compile(r"exit_[1-9][0-9]{0,2}")
_DECIMAL = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_ENOUGH_TO_VARY = 10

_COMPARED = {
    "lines": "line by line, ignoring space at the ends of lines",
    "words": "word by word",
    "exact": "byte for byte",
}


class CommandOptions(Settings):
    command: str = Field(min_length=1)
    """The shell line that reads one case on standard input and prints its answer."""
    build: str | None = None
    """A shell line that runs once for each candidate, such as a compiler."""
    compare: Literal["lines", "words", "exact"] = "lines"
    """`lines` ignores space at line ends, `words` all spacing, and `exact` nothing."""
    tolerance: float = Field(default=0, ge=0, lt=1)
    """How far a printed number may be from the expected one, as a share of it."""

    @model_validator(mode="after")
    def _exact_is_exact(self) -> Self:
        if self.tolerance and self.compare == "exact":
            raise ValueError("`compare: exact` allows no `tolerance`; remove one of them")
        return self


class CommandGate(Gate):
    """Runs a program on each input, each time in a fresh process, and compares what it prints."""

    Options = CommandOptions
    text_cases = True
    options: CommandOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.capabilities = Capabilities(divisible=True)
        # However a draw is divided, a program that shared its core would meet its limit early.
        self._core = threading.Semaphore(os.cpu_count() or 1)

    def describe(self) -> str:
        build = f"builds it with `{self.options.build}`, then " if self.options.build else ""
        return (
            f"The gate {build}runs `{self.options.command}` once for each input, which is on "
            f"standard input. Standard output is compared {_COMPARED[self.options.compare]}. "
            "The exit status must be 0, or N where a case raises exit_N."
        )

    def check_case(self, case: Case) -> None:
        if case.raises and not _EXIT.fullmatch(case.raises):
            raise BadInput(
                f"a command cannot raise {case.raises}.", "Write exit_2 for the exit status 2."
            )

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        return built(candidate, self.options.build, self.setup.limits.total)

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        def answer(given: Any) -> Answer:
            with self._core:
                return _answer(candidate.run(self.options.command, _stdin(given)))

        # A candidate that hangs is found out by one process, before several wait for it.
        yield from map(answer, inputs[:1])
        yield from in_order(answer, inputs[1:], min(4, os.cpu_count() or 1))

    def sample(
        self, candidate: Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        runs = [candidate.run(self.options.command, _stdin(given), pin=True) for given in inputs]
        return {"time": sum(done.usage.seconds for done in runs)}, list(map(_answer, runs))

    def judge(self, case: Case, answer: Answer) -> bool:
        if answer.raised or case.raises:
            return answer.raised == case.raises
        expected, printed, options = case.expected, answer.value, self.options
        if isinstance(expected, bytes):
            return expected == (printed.encode() if isinstance(printed, str) else printed)
        if not isinstance(printed, str):
            return False
        if not isinstance(expected, str):
            return _is_json_of(expected, printed, options.tolerance)
        if options.compare == "exact":
            return expected == printed
        wanted, got = (_parts(text, options.compare) for text in (expected, printed))
        if wanted == got or not options.tolerance:
            return wanted == got
        return same(_with_numbers(wanted), _with_numbers(got), options.tolerance)

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        """No constant program can be written in every language, so its answer is judged here."""
        if len(cases) >= _ENOUGH_TO_VARY:
            first = cases[0]
            value = first.expected
            if not first.raises and not isinstance(value, str | bytes):
                value = _stdin(value)
            constant = Answer(value, first.raises)
            if all(self.judge(case, constant) for case in cases):
                what = f"ends with {first.raises}" if first.raises else "prints the same thing"
                raise UnsoundGate(
                    f"The gate would pass a program that always {what}.",
                    "Check `gate.command`, and give it cases whose answers vary.",
                )
        return super().known_bad(cases)


def _stdin(given: Any) -> str | bytes:
    """Text and bytes go as they are, and any other value as a line of JSON."""
    if isinstance(given, str | bytes):
        return given
    return json.dumps(given, ensure_ascii=False, default=plain.encode) + "\n"


def _answer(done: Completed) -> Answer:
    if done.fault or not 0 <= done.status < _SHELLS_OWN:
        return Answer(fault=ending(done))
    if done.status:
        return Answer(raised=f"exit_{done.status}", detail=last_words(done.stderr))
    try:
        return Answer(done.stdout.decode())
    except UnicodeDecodeError:
        return Answer(done.stdout)


def _parts(text: str, compare: str) -> list[str]:
    if compare == "words":
        return text.split()
    return [line.rstrip() for line in text.rstrip().split("\n")]


def _with_numbers(parts: list[str]) -> list[Any]:
    """Each part as the text around its numbers, and the numbers. Whole numbers stay exact."""
    return [
        (_DECIMAL.split(part), [_number(found) for found in _DECIMAL.findall(part)])
        for part in parts
    ]


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("+-").isdigit() and len(text) < 4000 else float(text)


def _is_json_of(expected: Any, printed: str, tolerance: float) -> bool:
    """JSON has one kind of number, so 3 is 3.0 here."""
    try:
        got = plain.loads(printed)
    except plain.NotPlain:
        return False
    return same(_whole(expected), _whole(got), tolerance) or same(expected, got, tolerance)


def _whole(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_whole, value))
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value
