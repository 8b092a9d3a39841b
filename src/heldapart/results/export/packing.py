"""A result with every object that it refers to, as a bundle or in a static folder."""

from collections.abc import Iterator
from pathlib import Path

from heldapart.attestation.canonical import canonical
from heldapart.attestation.keys import Key
from heldapart.attestation.records import sign
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.files import write_atomic
from heldapart.ledger import bundle as archive
from heldapart.ledger.store import Ledger
from heldapart.results.verify import examine
from heldapart.results.verify.contents import PRIVATE, TRANSCRIPTS, Contents
from heldapart.results.verify.runlog import log_of
from heldapart.results.verify.steps import Verification
from heldapart.results.verify.stores import HomeStore, log_path, object_path


def bundle(ledger: Ledger, name: str, extras: frozenset[str]) -> bytes:
    return archive.write(name, dict(_entries(ledger, name, extras)))


def write_folder(ledger: Ledger, name: str, extras: frozenset[str], folder: Path) -> None:
    """The result itself is written last, so that a reader never finds it without the rest."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file.", "Name a folder.")
    for entry, data in _entries(ledger, name, extras):
        path = folder / entry
        if not (path.is_file() and path.read_bytes() == data):
            write_atomic(path, data)


def _entries(ledger: Ledger, name: str, extras: frozenset[str]) -> Iterator[tuple[str, bytes]]:
    store = HomeStore(ledger)
    with ledger.snapshot():
        verification = Verification(ledger.record(name), store)
        if problems := examine(verification).problems:
            raise NotVerified(problems[0], "Nothing was exported. Run `heldapart fsck`.")
        contents = verification.contents if verification.claims else Contents(store)
        yield from _logs(store, contents, extras)
        for item, needs in contents.objects.items():
            private = {PRIVATE} if needs and ledger.is_private(item) else set()
            if needs | private <= extras:
                yield object_path(item), ledger.get_bytes(item)
        for item in reversed(verification.chain.signers):
            yield object_path(item), ledger.get_bytes(item)


def _logs(
    store: HomeStore, contents: Contents, extras: frozenset[str]
) -> Iterator[tuple[str, bytes]]:
    """The runs' logs. An imported one is copied as it is, and a local one is signed now."""
    for (run, signer), log in contents.logs.items():
        assert log
        data = store.log_bytes(run, signer)
        yield (
            log_path(run),
            data or canonical(sign(dict(log_of(store.ledger, run) or {}), Key.load())),
        )
        if TRANSCRIPTS in extras and log.calls and (calls := store.calls_bytes(log)):
            yield object_path(log.calls), calls
