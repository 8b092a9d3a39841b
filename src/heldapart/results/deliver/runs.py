"""Runs that end in a branch, whichever command brings them to their end."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ParamSpec

from heldapart.core.errors import BadInput
from heldapart.core.terminal import short
from heldapart.engine import api
from heldapart.engine.config.load import HarnessSpec
from heldapart.engine.context import Options
from heldapart.engine.loop import drive
from heldapart.engine.scheduling import ending
from heldapart.engine.search.finders import MageSpec
from heldapart.engine.summary import Summary, find_run, summarise
from heldapart.ledger.memory import Delivery
from heldapart.ledger.store import Ledger
from heldapart.results.deliver.branch import make_branch
from heldapart.results.deliver.git import Git
from heldapart.results.deliver.wins import Checkout
from heldapart.sandbox.python import PythonSpec
from heldapart.seats.human import Approver

P = ParamSpec("P")


def _then_deliver(go_on: Callable[P, Summary]) -> Callable[P, Summary]:
    @functools.wraps(go_on)
    def delivering(*args: P.args, **kwargs: P.kwargs) -> Summary:
        run = go_on(*args, **kwargs)
        if run.status != "done" or not run.best or run.branch:
            return run
        with Ledger(create=False) as ledger:
            if not (wanted := Delivery.recall(ledger, run.run)):
                return run
            try:
                made = make_branch(ledger, run.best.kappa, wanted.name)
            except BadInput as error:
                advice = (
                    f"The result is kept: heldapart apply {short(run.best.kappa)} --branch NAME"
                )
                raise BadInput(error.message, advice) from None
            Delivery(wanted.name, made.name, made.pull_request).remember(ledger, run.run)
            return summarise(find_run(ledger, run.run))

    return delivering


resume = _then_deliver(api.resume)


@_then_deliver
def end(run: str, *, unsafe_no_sandbox: bool = False, watch: api.Watch | None = None) -> Summary:
    """End a parked run for good. Its wins stand, and proposals that still wait are dropped.

    A provisional best meets the sealed bank first, and a run of `optimize` makes its branch.
    """
    return ending.end(run, unsafe_no_sandbox, watch)


@_then_deliver
def run_to_branch(
    harness: HarnessSpec,
    checkout: Checkout,
    branch: str | None = None,
    *,
    mage: MageSpec | None = None,
    approve: str | Approver | None = None,
    rounds: int | None = None,
    budget: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    cluster: str | None = None,
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
    watch: api.Watch | None = None,
) -> Summary:
    """`run`, for a harness that was made from a commit. Once it ends, its wins become a branch."""
    if branch is not None:
        Git(Path(checkout.folder)).check_new(branch)
    options = Options(mage, approve, rounds, budget, settings, cluster, python, unsafe_no_sandbox)
    with api.opened(harness, options, watch) as live:
        with live.ledger.transaction():
            checkout.remember(live.ledger, live.harness.kappa)
            Delivery(branch).remember(live.ledger, live.run.id)
        drive(live)
        return summarise(live.journal)
