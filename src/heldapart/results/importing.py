"""Taking a bundle into the ledger, whole or not at all."""

import contextlib
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from heldapart.attestation.keys import public_key
from heldapart.core.errors import BadInput, NotVerified
from heldapart.ledger.store import Ledger
from heldapart.results.verify import Report, examine
from heldapart.results.verify.contents import PRIVATE
from heldapart.results.verify.opening import Place, open_what
from heldapart.results.verify.runlog import RunLog, log_of
from heldapart.results.verify.steps import Verification
from heldapart.results.verify.stores import BundleStore, HomeStore, Store


@dataclass(frozen=True)
class Imported:
    kappa: str
    harness: str | None
    added: int
    """How many of its records the ledger did not have."""
    report: Report

    def as_dict(self) -> dict[str, Any]:
        return self.report.as_dict() | {k: v for k, v in asdict(self).items() if k != "report"}


def import_bundle(bundle: Place | bytes, signer: str | None = None) -> Imported:
    """Verify a bundle and store it. Nothing runs, and its harness stays someone else's.

    If it does not verify, `NotVerified` is raised and nothing is written.
    """
    if signer is not None:
        public_key(signer)
    with contextlib.ExitStack() as stack:
        opened = open_what(bundle if isinstance(bundle, bytes) else Path(bundle), None, stack)
        if not isinstance(store := opened.store, BundleStore):
            raise BadInput(
                f"{'The data' if isinstance(bundle, bytes) else os.fspath(bundle)} is no bundle.",
                "Ask for one: heldapart export κ --format bundle",
            )
        verification = Verification(opened.head, store, [signer] if signer else [])
        report = examine(verification)
        if not (report.ok and report.signer):
            raise NotVerified([*report.problems, "It is unsigned."][0], "Nothing was imported.")
        with Ledger() as ledger, ledger.transaction():
            before = ledger.count("records")
            _store(verification, ledger)
            added = ledger.count("records") - before
    claim = verification.chain.claims.get(opened.head["kappa"])
    return Imported(opened.head["kappa"], claim.harness if claim else None, added, report)


def _store(verification: Verification, ledger: Ledger) -> None:
    store, chain = verification.store, verification.chain
    for name, asked in verification.contents.objects.items():
        ledger.put_bytes(store.get_bytes(name) or b"", private=PRIVATE in asked)
    for (_, signer), log in verification.contents.logs.items():
        if log:
            _keep_log(store, log, signer, ledger)
    # Oldest first: the newest row of a chain is what the next result will name as its prior.
    first = f"imported {list(chain.signers)[chain.length - 1]}"
    for name in reversed(chain.signers):
        claim = chain.claims.get(name)
        ledger.add_record(store.record(name) or {}, claim.harness if claim else first)


def _keep_log(store: Store, log: RunLog, signer: str, ledger: Ledger) -> None:
    """A run's own events outrank any log of it, and a later log by its signer an earlier one."""
    own = log_of(ledger, log.run)
    if own and own["commitment"] == log.commitment:
        return
    home = HomeStore(ledger)
    kept = home.log(log.run, signer) if home.log_bytes(log.run, signer) else None
    if kept is None or _rank(log, signer) > _rank(kept, signer):
        name = ledger.put_bytes(store.log_bytes(log.run, signer) or b"")
        ledger.remember("runlog", f"{signer}/{log.run}", name)


def _rank(log: RunLog, signer: str) -> tuple[bool, bool, int, int]:
    return log.signer == signer, log.secret is not None, len(log.results), len(log.candidates)
