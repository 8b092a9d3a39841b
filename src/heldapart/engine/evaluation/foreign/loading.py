"""Stand-ins for a foreign harness's gate, generator and functions."""

import contextlib
import inspect
import random
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, cast

from heldapart.core.cases import Case
from heldapart.core.errors import Blocked
from heldapart.engine.config.declared import is_generator
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.foreign.batch_judge import BatchJudge
from heldapart.engine.evaluation.foreign.gate import ForeignGate, blamed_on_harness
from heldapart.engine.evaluation.foreign.hosting import WITNESS
from heldapart.engine.evaluation.foreign.link import Link
from heldapart.engine.evaluation.foreign.wire import unpack_case
from heldapart.engine.evaluation.gates import is_run_here, make_gate
from heldapart.gap.sources import Generator
from heldapart.models.calls import Calls, Model
from heldapart.registry.code import HarnessCode
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.hunt.choices import SteeredRandom, TooManyChoices

# With these, the user's environment alone says which server is asked.
_OWN_SERVERS = ("anthropic:", "openai:")


def load_foreign(
    harness: Harness, wanted: Sequence[str], calls: Calls | None, stack: contextlib.ExitStack
) -> tuple[Gate, Generator | None]:
    """A built-in or portable gate runs here, with any function that it loads in the sandbox."""
    link, gap = Link(harness, stack), harness.config.gap
    judge = BatchJudge(link)
    with blamed_on_harness():
        if is_run_here(harness):
            code = SimpleNamespace(load=lambda reference: _function(link, reference))
            guarded = calls and _GuardedCalls(calls)
            gate = make_gate(harness, cast(HarnessCode, code), wanted, cast(Calls, guarded))
        else:
            gate = ForeignGate(link, judge, harness, wanted)
        if gap.witnesses and is_generator(gap.witnesses):
            link.do("load", gap.witnesses)
            return gate, _Generator(link, gap.witnesses, judge)
    if not (gap.witnesses or gap.cases) and gate.capabilities.makes_witnesses:
        if is_run_here(harness):
            return gate, Generator(gate.witness, f"{type(gate).__name__}.witness")
        return gate, _Generator(link, WITNESS, judge)
    return gate, None


class _GuardedCalls:
    """Calls to a solver, as long as the foreign config cannot choose where they go."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._calls, name)

    def model(self, spec: str) -> Model:
        if not spec.startswith(_OWN_SERVERS):
            raise Blocked(
                f"This harness is someone else's, so its solver `{spec[:100]}` is not called.",
                "Use a harness of your own, which says where that solver is.",
            )
        return self._calls.model(spec)


def _function(link: Link, reference: str) -> Callable[..., Any]:
    def function(*arguments: Any, **named: Any) -> Any:
        return link.do("call", reference, list(arguments), named)

    takes = link.do("load", reference)
    counts = [count for count in range(8) if count in takes]
    kind, needed = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.empty
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(f"_{i}", kind, default=needed if i < counts[0] else None)
            for i in range(max(counts, default=0))
        ]
    )
    return function


class _Generator(Generator):
    """The stream's state goes there and back, so a seed draws what it drew for the signer."""

    def __init__(self, link: Link, name: str, judge: BatchJudge) -> None:
        self._link, self.name, self._judge = link, name, judge

    def _make(self, rng: random.Random, count: int) -> list[Case]:
        if isinstance(rng, SteeredRandom):
            return [self._steered(rng) for _ in range(count)]
        rows, state = self._link.do("draw", self.name, rng.getstate(), count)
        rng.setstate(state)
        if len(rows) != count:
            raise ValueError(f"it made {len(rows)} cases, not {count}")
        return self._judge.drawn(list(map(unpack_case, rows)))

    def _steered(self, rng: SteeredRandom) -> Case:
        if not (made := self._link.do("steer", self.name, rng.first_seed, rng.plan)):
            raise TooManyChoices
        rng.unpack(made[1])
        return unpack_case(made[0])
