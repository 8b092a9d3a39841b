"""Φ, as this project defines it. Pure.

Each signal on a page, and each thing that the agreement permits, has a weight under one factor.
Spells divide weights and blocking removes them. What is left is the exposure, and a factor is
10 / (10 + mean exposure). No weight is negative, so protection never lowers Φ and tracking never
raises it.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypedDict

from .catalogue import PROVIDERS, REGISTRY, SPELLS, listed
from .scan import Page
from .terms import Terms

HALF = 10
"""The exposure at which a factor is one half."""


class Visit(TypedDict):
    """What one page is like under some terms."""

    exposure: dict[str, float]
    friction: int
    broken: list[str]
    """The features and hosts of the page that no longer work."""


def visit(page: Page, terms: Terms) -> Visit:
    spells = {SPELLS[name].effect: SPELLS[name] for name in sorted(terms.spells)}.values()
    block = frozenset(terms.block)
    blocked = [host for host in page["hosts"] if listed(host, block)]
    signals = _signals(page, terms.agreement)
    signals.subtract(page["hosts"][host] for host in blocked)
    exposure = {
        factor: math.fsum(
            signals[signal] * weight / math.prod(s.weight for s in spells if signal in s.covers)
            for signal, weight in weights.items()
        )
        for factor, weights in REGISTRY.weights.items()
    }
    # Nobody misses a tracker; any other host may have been doing something useful.
    friction = sum(page["hosts"][host] in ("unknown", "service") for host in blocked)
    friction += sum(signals[signal] for spell in spells for signal in spell.costs)
    broken = {*blocked, *map(_feature, blocked)} - {""}
    features = set(map(_feature, page["hosts"]))
    if "password" in page["sensitive"]:
        features.add("login")
    broken |= {feature for spell in spells for feature in spell.breaks} & features
    return Visit(exposure=exposure, friction=friction, broken=sorted(broken))


def factors(visits: Sequence[Visit]) -> dict[str, float]:
    return {
        name: round(HALF / (HALF + math.fsum(v["exposure"][name] for v in visits) / len(visits)), 6)
        for name in REGISTRY.weights
    }


def phi(metrics: Mapping[str, float]) -> float:
    return math.prod(metrics[name] for name in REGISTRY.weights)


def _signals(page: Page, agreement: str) -> Counter[str]:
    signals = Counter([*page["hosts"].values(), *REGISTRY.agreements[agreement]])
    signals.update(
        {
            "banner": int(page["banner"]),
            "dark-pattern": len(page["dark"]),
            "sensitive-input": len(page["sensitive"]),
            "hidden-input": int(page["hidden_input"]),
            "no-policy": int(not page["policy"]),
        }
    )
    return signals


def _feature(host: str) -> str:
    return PROVIDERS.get(listed(host, PROVIDERS), "")
