"""What the baseline's slow commands and calls gave, so that a later run need not repeat them."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from heldapart.core.cases import Answer
from heldapart.sandbox.inside import bulk
from heldapart.sandbox.process import Completed
from heldapart.sandbox.subject import Subject

_SLOW = 0.1  # seconds; quicker work is not worth a file

Key = tuple[bytes, int]


@dataclass
class Memo:
    outcomes: dict[Key, Any] = field(default_factory=dict)
    is_open: bool = True
    is_changed: bool = False
    _uses: Counter[bytes] = field(default_factory=Counter)

    def key(self, *request: object) -> Key | None:
        """Each repeat of a request has its own, so a gate that runs one twice gets two outcomes."""
        if not (self.is_open and (data := bulk.dumps(request, is_plain=False))):
            return None
        self._uses[digest := hashlib.sha256(data).digest()] += 1
        return digest, self._uses[digest]

    def keep(self, key: Key | None, outcome: object, began: float) -> None:
        if key and self.is_open and time.monotonic() - began >= _SLOW:
            self.outcomes[key], self.is_changed = outcome, True


@dataclass(frozen=True, kw_only=True)
class Remembered(Subject):
    """The baseline while a run is being opened. A timing is never taken from the memo."""

    _memo: Memo

    def calls(self, target: str, inputs: Sequence[Any]) -> Iterator[Answer]:
        if not (key := self._key(target, inputs)):
            yield from super().calls(target, inputs)
        elif key in self._memo.outcomes:
            yield from self._memo.outcomes[key]
        else:
            began, answers = time.monotonic(), []
            for answer in super().calls(target, inputs):
                answers.append(answer)
                yield answer
            if not any(answer.fault for answer in answers):
                self._memo.keep(key, answers, began)

    def run(self, command: str | Sequence[str], stdin: str | bytes = b"", **how: Any) -> Completed:
        key, began = None if how.get("pin") else self._key(command, stdin, how), time.monotonic()
        if key and key in self._memo.outcomes:
            kept: Completed = self._memo.outcomes[key]
            return kept
        done = super().run(command, stdin, **how)
        if not done.fault:
            self._memo.keep(key, done, began)
        return done

    def _key(self, *request: object) -> Key | None:
        if self._stopwatch:
            return None
        return self._memo.key(self.candidate.kappa, dict(self.product), *request)
