"""Whatever a signer puts in a result's fields is refused, or shown without a traceback."""

import contextlib

from proofs.forging import changed, places
from support import cli

import heldapart
from heldapart.attestation.records import sign
from heldapart.attestation.result import Result, Unstated
from heldapart.ledger.store import Ledger

ODD = (..., None, [{"a": None}], -1e308)
OPTIONAL = {"warnings": ["w"], "toolchain": [], "proof": {}, "races": [], "paired": {}, "p": 0.1}


def test_a_field_that_is_missing_null_or_of_another_type(signer):
    record, shown = signer.record | {"witness": OPTIONAL | signer.record["witness"]}, 0
    paths = [path for path in places(record) if path[0] in ("trace", "witness") and len(path) < 4]
    for path in paths:
        for value in ODD:
            odd = sign(changed(record, path, value), signer.key)
            with contextlib.suppress(Unstated):
                Result.from_dict(odd)
                with Ledger() as ledger, ledger.transaction():
                    ledger.add_record(odd, signer.record["trace"]["harness"], signer.run)
                assert cli("show", odd["kappa"]).code == 0, (path, value)
                shown += 1
    assert shown > 50
    assert cli("log").code == 0
    assert heldapart.show(signer.kappa)["change"]
