"""The person's chain of bilateral records and forgings, and the standing that follows from it."""

import json
from pathlib import Path
from typing import Any

from heldapart import kit

from . import lattice
from .results import Result
from .terms import hexagram

RECORD = "heldapart.myterms-record/1"
FORGING = "heldapart.myterms-forging/1"
OFFERED, AGREED, DECLINED, NO_MATCH = "offered", "agreed", "declined", "no-match"
CHAIN = "myterms"

Record = dict[str, Any]


def chain(ledger: kit.Ledger) -> list[Record]:
    """Newest first. Each link is read by its κ, and its signature is checked."""
    records = list(kit.RecordLog(ledger, CHAIN).chain())
    if newer := next((r for r in records if r["type"] not in (RECORD, FORGING)), None):
        raise kit.BadInput(
            f"{kit.short(newer['kappa'])} is a {newer['type']}.", "Upgrade heldapart."
        )
    return records


def latest(records: list[Record], result: Result) -> Record | None:
    """Where the offer of a result stands."""
    return next((r for r in records if r["type"] == RECORD and r["result"] == result.kappa), None)


def standing(records: list[Record]) -> lattice.Standing:
    forgings = [record for record in records if record["type"] == FORGING]
    spent = frozenset(forging["witness"]["constellationHash"] for forging in forgings)
    return lattice.Standing(spent, len({forging["domain"] for forging in forgings}))


def publish_standing(ledger: kit.Ledger) -> Path:
    """Write the copy that harnesses link to, so each run pins the standing that judged it."""
    path = ledger.folder / "myterms" / lattice.FILE
    with ledger.transaction():
        kit.write_atomic(path, json.dumps(standing(chain(ledger)).as_dict()).encode() + b"\n")
    return path


def forge(ledger: kit.Ledger, result: Result) -> Record:
    """Spend a result's constellation. It is judged by the signed chain, never by a copy."""
    terms = result.terms
    with ledger.transaction():
        records = chain(ledger)
        if refusal := standing(records).refusal(terms.blade, terms.hash):
            raise kit.CandidateFault(f"Not forged: {refusal}.")
        if not (record := latest(records, result)):
            raise kit.CandidateFault(
                "Not forged: these terms have no bilateral record.",
                f"Offer them first: heldapart myterms offer {kit.short(result.kappa)}",
            )
        if record["status"] not in (OFFERED, AGREED):
            raise kit.CandidateFault(f"Not forged: the offer ended as {record['status']}.")
        forging = {
            "type": FORGING,
            "name": f"blade {terms.blade} at {result.site.domain}",
            "domain": result.site.domain,
            "result": result.kappa,
            "record": record["kappa"],
            "status": record["status"],
            "blade": terms.blade,
            "spells": list(terms.spells),
            "witness": {"constellationHash": terms.hash, "hexagramAtForge": hexagram(terms.spells)},
        }
        forging = kit.RecordLog(ledger, CHAIN).append(forging)
    publish_standing(ledger)
    return forging
