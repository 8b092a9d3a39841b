"""Checking a record."""

import os
from pathlib import Path
from typing import Any

from heldapart.attestation.canonical import parse_json
from heldapart.attestation.records import check_kappa, check_signature
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.files import read_bytes
from heldapart.engine.verify.report import FAILED, PASSED, UNCHECKED, Report, Step
from heldapart.ledger.store import Ledger


def verify(what: Any, *, signer: str | None = None) -> Report:
    with Ledger(create=False) as ledger:
        if isinstance(what, bytes):
            what = parse_json(what, "the data")
        elif not isinstance(what, dict):
            is_file = os.path.exists(what)
            what = (
                parse_json(read_bytes(Path(what)), what)
                if is_file
                else ledger.record(ledger.resolve(str(what)))
            )
        if not isinstance(what, dict):
            raise BadInput("This is not a JSON object.")
        steps, did, count, record = [], None, 1, what
        try:
            steps.append(Step(1, "κ", PASSED, check_kappa(what)))
            steps.append(Step(2, "signature", PASSED, did := check_signature(what)))
            if signer and did != signer:
                raise NotVerified(f"It is signed by {did}, not by {signer}.")
            while record.get("prior") and ledger.has(record["prior"]):
                check_signature(record := ledger.record(record["prior"]))
                count += 1
            steps.append(
                Step(3, "chain", UNCHECKED if record.get("prior") else PASSED, f"{count} records")
            )
        except NotVerified as error:
            steps.append(Step(len(steps) + 1, "check", FAILED, error.message))
        return Report(what.get("kappa"), did, "unknown", count, tuple(steps))
