"""Signed records as the page shows them. Every before-and-after figure is worded here."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import heldapart
from heldapart.kit import BadInput, Objective, before_and_after

MOST_CHAIN = 500
MOST_RECORDS = 2000

Data = dict[str, Any]


def listing() -> list[Data]:
    records = heldapart.log(most=MOST_RECORDS)
    measured, keys = changes(records), ("kappa", "type", "name", "created")
    return [{key: r.get(key) for key in keys} | measured.get(r["kappa"], {}) for r in records]


def stored(kappa: str) -> Data:
    chain = heldapart.log(kappa, most=MOST_CHAIN)
    return heldapart.show(kappa) | {"chain": chain, "changes": changes(chain)}


def dropped(path: Path, name: str) -> Data:
    """The report of `verify`, with the file's `content` if it passes."""
    try:
        found = heldapart.read(path, most=MOST_CHAIN)
    except BadInput as error:
        detail = str(error).replace(str(path), name)
        return {"ok": False, "steps": [{"name": "file", "status": "failed", "detail": detail}]}
    content = {key: value for key, value in found.items() if key != "report"}
    content["changes"] = changes(found["chain"] or ())
    return found["report"].as_dict() | {"content": content if found["record"] else None}


def changes(records: Iterable[Mapping[str, Any]]) -> dict[str, Data]:
    """By κ, for those that are results. Anyone can sign a record of any shape."""
    found: dict[str, Data] = {}
    for record in records:
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError, OverflowError):
            trace = record["trace"]
            objective = Objective.of(trace["objective"])
            measured = before_and_after(trace["against"], trace["metrics"], objective)
            found[record["kappa"]] = dict(measured)
    return found
