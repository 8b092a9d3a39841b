"""Judging a batch of answers as it arrives: one exchange each would take most of a large draw.

It only saves time. A pass is kept for that very case and answer, and all else is asked as usual.
"""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

from heldapart.core.cases import Answer, Case
from heldapart.engine.evaluation.foreign.link import Link
from heldapart.engine.evaluation.foreign.wire import pack_answer

_MOST_KEPT = 200_000


class BatchJudge(threading.local):
    """A look draws, asks and judges on one thread. Objects are kept, and known by identity."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._cases: dict[int, Case] = {}
        self._passed: dict[int, tuple[Case, Answer]] = {}

    def drawn(self, cases: list[Case]) -> list[Case]:
        for kept in (self._cases, self._passed):
            if len(kept) > _MOST_KEPT:
                kept.clear()
        self._cases |= {id(case.input): case for case in cases if case.is_answered}
        return cases

    def judge(self, answers: Sequence[Answer], inputs: Iterator[Any]) -> None:
        """`inputs` goes on from where the last batch ended."""
        pairs = [
            (case, answer)
            for answer, given in zip(answers, inputs, strict=False)
            if (case := self._cases.pop(id(given), None)) and not answer.fault
        ]
        if pairs:
            packed = [[case.as_dict(), pack_answer(answer)] for case, answer in pairs]
            for pair, right in zip(pairs, self._link.do("judge_all", packed), strict=True):
                if right is True:
                    self._passed[id(pair[1])] = pair

    def passed(self, case: Case, answer: Answer) -> bool:
        return self._passed.pop(id(answer), (None,))[0] is case
