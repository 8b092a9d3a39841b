"""A harness's own signed records: each is dated, linked to an earlier one, signed and stored."""

from collections.abc import Iterator

from heldapart.attestation.keys import Key
from heldapart.attestation.records import Record, check_signature, sign
from heldapart.ledger.events import RunEvent
from heldapart.ledger.store import Ledger, now


class RecordLog:
    """The records under one name. `heldapart log`, `show` and `verify` all read them."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self.ledger, self.name = ledger, name

    def append(self, content: Record) -> Record:
        """Sign and store `content`. Its `prior` is the newest record, unless it names one."""
        with self.ledger.transaction():
            linked = {"created": now(), "prior": self.ledger.tip(self.name)} | content
            self.add(record := sign(linked, Key.load()))
        return record

    def add(self, record: Record) -> None:
        """Store a record that is signed already, as one from another machine is."""
        self.ledger.add_record(record, self.name)

    def note(self, event: RunEvent) -> None:
        """Log something that happened and needs no signature."""
        self.ledger.append(self.name, event.KIND, event.to_dict())

    def records(self) -> list[Record]:
        """Every record, oldest first."""
        query = "SELECT kappa FROM records WHERE chain = ? ORDER BY rowid"
        return [self.ledger.record(kappa) for (kappa,) in self.ledger.sql(query, self.name)]

    def chain(self) -> Iterator[Record]:
        """From the newest record back along `prior`. A bad signature raises `NotVerified`."""
        for record in self.ledger.chain(self.ledger.tip(self.name)):
            check_signature(record)
            yield record
