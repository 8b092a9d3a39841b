"""What `Gate.prove` is given, and what it answers."""

import functools
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from heldapart.core.cases import Case
from heldapart.core.objective import Objective
from heldapart.gap.seeds import stream


@dataclass(frozen=True)
class Draw:
    """The attempt that a candidate has passed so far. No Mage has seen or chosen its seed."""

    seed: str
    objective: Objective
    source: str
    """`generator`, `bank` or `census`."""
    examples: Sequence[Case] = ()
    edges: Sequence[Case] = ()
    witnesses: Sequence[Case] = ()
    """The first 2,000 of the draw, with their answers; for a census, all of them."""
    generate: Callable[[random.Random], Case] | None = None
    """Makes one more witness, without its answer. None unless the source is a generator."""
    accepted: frozenset[str] = frozenset()
    """The ids of findings that the person has accepted: `gap.accept`.

    A refuted candidate is tested again only once an id is accepted that its proof named, in its
    sentence or its details.
    """
    signed: Mapping[str, Any] = field(default_factory=dict)
    """When a result is replayed on its own seed, the `details` that it was signed with."""

    @functools.cached_property
    def rng(self) -> random.Random:
        return stream(self.seed, "proof")


@dataclass(frozen=True)
class Proof:
    """The outcome of a gate's own argument, search or analysis."""

    status: Literal["proved", "refuted", "failed", "unknown"]
    """`refuted` makes a mirage, `failed` a plain failure, and `unknown` leaves it unproven."""
    sentence: str
    """What was shown, which joins the claim; or else the reason."""
    counterexample: Case | None = None
    """It becomes an example, unless it is `private`."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON. It is logged with the verdict, and signed as `witness.proof`."""
    private: bool = False
    """Whether the finding derives from a bank's rows, so that the Mage must learn none of it."""
