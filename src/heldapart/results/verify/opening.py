"""What `verify` was given: a κ, a file or its bytes, or a record. It finds the head and a store."""

import contextlib
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from heldapart.attestation import png
from heldapart.attestation.canonical import canonical
from heldapart.attestation.records import Record
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.files import MB, read_bytes
from heldapart.core.terminal import short
from heldapart.ledger.store import Ledger
from heldapart.results.verify.stores import (
    MOST_RECORD,
    BundleStore,
    FolderStore,
    HomeStore,
    Store,
    WebStore,
    read_json,
)

Place = str | os.PathLike[str]
Verifiable = Place | bytes | dict[str, Any]

_ZIP = b"PK"
_MOST_PIPED = 256 * MB
_LABEL = re.compile(r"(?:sha256:)?([0-9a-f]{4,64})")


@dataclass(frozen=True)
class Opened:
    head: Record
    store: Store
    is_own: bool = False
    """Whether it was named by κ and a run of this home signed it, so its harness is trusted."""


def open_what(what: Verifiable, source: Place | None, stack: contextlib.ExitStack) -> Opened:
    store = _source(source, stack) if source is not None else None
    if isinstance(what, dict):
        return _lone(canonical(what), "The record", store, stack)
    if isinstance(what, bytes):
        return _data(what, "The data", store, stack)
    text = os.fspath(what)
    path = Path(os.path.expanduser(text))
    label = _LABEL.fullmatch(text.strip().lower()) if isinstance(what, str) else None
    if label and not os.path.isfile(path):
        return _labelled(label[1], store, stack)
    if os.path.isdir(path):
        raise BadInput(f"{text} is a folder.", f"Name a result in it: verify κ --from {text}")
    if not os.path.exists(path):
        raise BadInput(f"{text}: no such file, and it is not a κ.", "`heldapart log` lists those.")
    if not os.path.isfile(path):
        return _data(read_bytes(path, _MOST_PIPED), text, store, stack)
    if (bundle := open_bundle(path, stack)) is not None:
        return _head_of(bundle)
    return _data(read_bytes(path, MOST_RECORD), text, store, stack)


def open_bundle(path: Path, stack: contextlib.ExitStack) -> BundleStore | None:
    """None if the file is of another kind."""
    try:
        file = stack.enter_context(path.open("rb"))
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}.") from None
    return _bundle(file, str(path)) if file.read(2) == _ZIP else None


def _bundle(file: IO[bytes], name: str) -> BundleStore:
    from heldapart.ledger.bundle import Archive

    return BundleStore(Archive(file, name))


def _head_of(store: BundleStore) -> Opened:
    if (head := store.record(store.archive.head)) is None:
        raise NotVerified(f"{store.name} lacks its own result, {short(store.archive.head)}.")
    return Opened(head, store)


def _data(data: bytes, name: str, store: Store | None, stack: contextlib.ExitStack) -> Opened:
    if data.startswith(_ZIP):
        return _head_of(_bundle(io.BytesIO(data), name))
    if len(data) > MOST_RECORD:
        raise BadInput(f"{name} is larger than the limit of {MOST_RECORD // MB} MB.")
    if data.startswith(png.MAGIC):
        data = png.read_key(data, name)
    elif data[:100].lstrip().startswith(b"<"):
        raise BadInput(f"{name} is a web page.", "Open it in a browser, or ask for the bundle.")
    return _lone(data, name, store, stack)


def _lone(data: bytes, name: str, store: Store | None, stack: contextlib.ExitStack) -> Opened:
    if not isinstance(head := read_json(data, name), dict):
        raise BadInput(f"{name} is not a result, a bundle or a City Key: it is no JSON object.")
    if "kappa" not in head and {"payloadType", "signatures"} <= head.keys():
        raise BadInput(
            f"{name} is a DSSE envelope.", "Check it with in-toto's tools, or ask for the bundle."
        )
    if store is None:
        ledger = stack.enter_context(Ledger(create=False))
        known = ledger.has_record(str(head.get("kappa")))
        store = HomeStore(ledger, complete=bool(known))
    return Opened(head, store)


def _labelled(digits: str, store: Store | None, stack: contextlib.ExitStack) -> Opened:
    if store is None:
        ledger = stack.enter_context(Ledger(create=False))
        name, home = ledger.resolve(digits), HomeStore(ledger)
        return Opened(ledger.record(name), home, home.is_own(name))
    name = _resolved(digits, store)
    if (head := store.record(name)) is None:
        raise BadInput(f"{store.name} does not hold {name}.", "`export --format folder` fills one.")
    return Opened(head, store)


def _resolved(digits: str, store: Store) -> str:
    if len(digits) == 64:
        return "sha256:" + digits
    if isinstance(store, FolderStore):
        found = [path.name for path in store.folder.glob(f"objects/{digits}*")]
    elif isinstance(store, BundleStore):
        found = [p[-64:] for p in store.archive.entries if p.startswith(f"objects/{digits}")]
    else:
        raise BadInput("A web server cannot be searched for a short κ.", "Give all 64 digits.")
    if len(found) > 1:
        raise BadInput(f"`{digits}` is ambiguous in {store.name}.", "Give more digits.")
    return "sha256:" + (found[0] if found else digits)


def _source(source: Place, stack: contextlib.ExitStack) -> Store:
    text = os.fspath(source)
    if re.match(r"https?://", text, re.IGNORECASE):
        return WebStore(text, stack)
    path = Path(os.path.expanduser(text))
    if os.path.isdir(path):
        return FolderStore(path)
    if os.path.isfile(path) and (bundle := open_bundle(path, stack)) is not None:
        return bundle
    raise BadInput(f"--from {text}: this is no folder, bundle or http(s) URL.")
