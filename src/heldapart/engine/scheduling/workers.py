"""The threads on which finders propose and proposals are judged."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from heldapart.core.errors import HeldapartError
from heldapart.engine.attempt import is_paired, run_trial
from heldapart.engine.attest import attest
from heldapart.engine.context import Context
from heldapart.engine.propose import propose
from heldapart.ledger.events import ProposalId

Step = Callable[[Context, ProposalId], None]


class Workers:
    """A lone finder works on the caller's thread."""

    def __init__(self, context: Context) -> None:
        self._context, self._is_alone = context, len(context.seats) == 1
        self._has_ended = False
        self._finished = queue.SimpleQueue[tuple[ProposalId, BaseException | None]]()
        # Rule 11: paired trials run one at a time, so the incumbent stays the best.
        width = 1 if is_paired(context) else context.executor.width
        self._judges = ThreadPoolExecutor(width, "judge")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._context.ledger.lock:
            self._has_ended = True
        self._judges.shutdown(wait=False, cancel_futures=True)

    def propose(self, id: ProposalId) -> None:
        if self._context.state.turn_of(id.finder)[1].proposed:  # before the run was resumed
            self._finished.put((id, None))
        elif self._is_alone:
            self._work(propose, id)
        else:  # a daemon, so that Ctrl-C need not wait for a model
            threading.Thread(target=self._work, args=(propose, id), daemon=True).start()

    def judge(self, id: ProposalId) -> None:
        if self._is_alone:
            self._work(self._judge, id)
        else:
            self._judges.submit(self._work, self._judge, id)

    def next_finished(self) -> tuple[ProposalId, HeldapartError | None]:
        """Waits for a step to end. An error that is not heldapart's own is raised."""
        id, error = self._finished.get()
        if error and not isinstance(error, HeldapartError):
            raise error
        return id, error if isinstance(error, HeldapartError) else None

    def _work(self, step: Step, id: ProposalId) -> None:
        try:
            step(self._context, id)
        except BaseException as error:
            self._finished.put((id, error))
        else:
            self._finished.put((id, None))

    def _judge(self, context: Context, id: ProposalId) -> None:
        trial = run_trial(context, id)
        # Rule 9: Ctrl-C takes the gate down around a trial, which must not fail its candidate.
        with context.ledger.lock:
            if not self._has_ended:
                attest(context, trial)
