"""Validated results: what the gate built for one, and how to find it again."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import heldapart
from heldapart import kit

from .catalogue import REGISTRY
from .phi import phi
from .site import Site

PRODUCT = "constellation.json"


class Constellation(kit.Settings):
    """All that an offer and a forging need. A result's signature covers it."""

    type: Literal["heldapart.myterms-constellation/1"] = "heldapart.myterms-constellation/1"
    site: str
    did: str | None
    listed: tuple[str, ...]
    weakest: str
    agreement: str
    spells: tuple[str, ...]
    block: tuple[str, ...]
    blade: int
    hash: str
    basis: str
    """The κ of the held-out pages, the intent and the site's statement: Φ compares within one."""

    def as_bytes(self) -> bytes:
        return json.dumps(self.model_dump(), indent=2).encode() + b"\n"


@dataclass(frozen=True)
class Result:
    kappa: str
    phi: float
    terms: Constellation

    @property
    def site(self) -> Site:
        return Site.of(self.terms.site)


def find(ledger: kit.Ledger, name: str) -> Result:
    """The result with this κ, or the best one for the site of this name."""
    if re.fullmatch(r"(sha256:)?[0-9a-f]{4,64}", name):
        return _own(ledger, _read(ledger, ledger.resolve(name)), name)
    if found := best(ledger, name):
        return found
    raise kit.BadInput(
        f"There is no validated result for the site `{kit.clip(name, 80)}`.",
        "Run its harness first, then name the site or a result's κ.",
    )


def best(ledger: kit.Ledger, site: str) -> Result | None:
    """The highest Φ on the pages and the intent that the site's latest result was made on."""
    results = [result for result in _all(ledger) if result.site.is_called(site)]
    alike = [
        r for r in results if (r.site, r.terms.basis) == (results[0].site, results[0].terms.basis)
    ]
    top = max(alike, key=lambda result: result.phi, default=None)
    return top and _own(ledger, top, top.kappa)


def _all(ledger: kit.Ledger) -> Iterator[Result]:
    for run in heldapart.status():
        if run.best and REGISTRY.weights.keys() <= run.best.metrics.keys():
            yield from filter(None, [_read(ledger, run.best.kappa)])


def _read(ledger: kit.Ledger, kappa: str) -> Result | None:
    record = ledger.record(kappa)
    product = record["trace"].get("product") if record["type"] == "heldapart.result/1" else None
    if not product or PRODUCT not in ledger.get(product)["files"]:
        return None
    data = json.loads(ledger.get_files(product)[PRODUCT])
    terms = kit.YamlFile(f"{PRODUCT} of {kit.short(kappa)}", data).check(Constellation)
    return Result(kappa, phi(record["trace"]["metrics"]), terms)


def _own(ledger: kit.Ledger, result: Result | None, name: str) -> Result:
    if result is None:
        raise kit.BadInput(f"{name} is not a result of a myterms harness.")
    if kit.check_signature(ledger.record(result.kappa)) != kit.Key.load().did:
        raise kit.BadInput(f"{name} is someone else's result.", "Run the harness yourself.")
    return result
