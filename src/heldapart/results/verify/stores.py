"""Where objects and run logs come from. Whatever is read is checked against its name."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heldapart.attestation.canonical import canonical, digest, parse_json
from heldapart.attestation.records import Record
from heldapart.core.errors import BadInput, Blocked, NotVerified
from heldapart.core.files import MB
from heldapart.core.terminal import short
from heldapart.ledger.store import Ledger
from heldapart.results.verify.runlog import LoggedCall, RunLog, calls_of, log_of, read_calls

if TYPE_CHECKING:
    from heldapart.ledger.bundle import Archive

MOST_RECORD = 8 * MB
MOST_JSON = 32 * MB
MOST_OBJECT = 900 * MB
MOST_VALUES = 1_000_000

_PATIENCE = 30  # seconds for a web server to answer


def read_json(data: bytes, name: object) -> Any:
    """As `parse_json`, with a cap on the memory that the parsed value can take."""
    if len(data) > MOST_VALUES and sum(map(data.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise BadInput(f"{name} holds more than the limit of {MOST_VALUES:,} values.")
    return parse_json(data, name)


def object_path(name: str) -> str:
    return "objects/" + name.removeprefix("sha256:")


def log_path(run: str) -> str:
    return f"runs/{run}.json"


class Store:
    name: str
    complete = True
    """Whether it should hold all that a chain names, so that a gap is a failure."""

    def chunks(self, path: str) -> Iterable[bytes] | None:
        """An entry's bytes, or None if it is not here."""
        raise NotImplementedError

    def has(self, name: str) -> bool:
        """Reads the object, a part at a time, to see that it is what its name says."""
        if (chunks := self.chunks(object_path(name))) is None:
            return False
        hasher = hashlib.sha256()
        for chunk in self._capped(chunks, name, MOST_OBJECT):
            hasher.update(chunk)
        self._compare(name, "sha256:" + hasher.hexdigest())
        return True

    def get_bytes(self, name: str, most: int = MOST_OBJECT) -> bytes | None:
        if (data := self._read(object_path(name), most)) is not None:
            self._compare(name, digest(data))
        return data

    def get(self, name: str, most: int = MOST_JSON) -> Record | None:
        if (data := self.get_bytes(name, most)) is None:
            return None
        if not isinstance(value := read_json(data, f"Object {short(name)}"), dict):
            raise NotVerified(f"Object {short(name)} is not a JSON object.")
        return value

    def record(self, name: str) -> Record | None:
        """A record is stored without its `kappa`, so that its bytes hash to it."""
        found = self.get(name, MOST_RECORD)
        return None if found is None else found | {"kappa": name}

    def log_bytes(self, run: str, signer: str) -> bytes | None:
        return self._read(log_path(run), MOST_JSON)

    def log(self, run: str, signer: str) -> RunLog | None:
        """The log of a run that a result of `signer`'s names."""
        if (data := self.log_bytes(run, signer)) is None:
            return None
        return RunLog.of(run, read_json(data, f"The log of run {run}"), signed=True)

    def calls(self, log: RunLog) -> list[LoggedCall] | None:
        listing = self.get(log.calls) if log.calls else None
        return None if listing is None else read_calls(listing, log.run)

    def _read(self, path: str, most: int) -> bytes | None:
        chunks = self.chunks(path)
        return None if chunks is None else b"".join(self._capped(chunks, path, most))

    def _capped(self, chunks: Iterable[bytes], what: str, most: int) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            if (size := size + len(chunk)) > most:
                raise BadInput(f"{self.name}: {what} is larger than the limit of {most // MB} MB.")
            yield chunk

    def _compare(self, name: str, actual: str) -> None:
        if actual != name:
            raise NotVerified(f"Object {short(name)} in {self.name} was altered.")


class HomeStore(Store):
    """The user's ledger. The log of a run made here is read from its events."""

    name = "the ledger"

    def __init__(self, ledger: Ledger, complete: bool = True) -> None:
        self.ledger, self.complete = ledger, complete

    def chunks(self, path: str) -> Iterable[bytes] | None:
        name = "sha256:" + path.removeprefix("objects/")
        data = self.ledger.unchecked_bytes(name)
        return None if data is None else [data]

    def is_own(self, name: str) -> bool:
        """Whether a record was signed by a run of this home, and not imported."""
        return self.ledger.run_that_signed(name) is not None

    def log_bytes(self, run: str, signer: str) -> bytes | None:
        name = self.ledger.recall("runlog", f"{signer}/{run}")
        return self.get_bytes(name, MOST_JSON) if name else None

    def log(self, run: str, signer: str) -> RunLog | None:
        if imported := super().log(run, signer):
            return imported
        own = log_of(self.ledger, run)
        return RunLog.of(run, own, signed=False) if own else None

    def calls(self, log: RunLog) -> list[LoggedCall] | None:
        if log.signer:
            return super().calls(log)
        listing = calls_of(self.ledger, log.run)
        return read_calls(listing, log.run) if listing else None

    def calls_bytes(self, log: RunLog) -> bytes | None:
        if log.signer:
            return self.get_bytes(log.calls) if log.calls else None
        return canonical(calls_of(self.ledger, log.run)) if log.calls else None


class BundleStore(Store):
    def __init__(self, archive: "Archive") -> None:
        self.archive, self.name = archive, archive.name
        self._unread = set(archive.entries)

    def unnamed(self, head: str) -> set[str]:
        """The entries that nothing led to, once all that `head` names has been read."""
        return self._unread - {object_path(head)} if head == self.archive.head else set()

    def chunks(self, path: str) -> Iterable[bytes] | None:
        self._unread.discard(path)
        return self.archive.chunks(path) if path in self.archive.entries else None


class FolderStore(Store):
    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, str(folder)

    def chunks(self, path: str) -> Iterable[bytes] | None:
        def read() -> Iterator[bytes]:
            with (self.folder / path).open("rb") as file:
                while chunk := file.read(MB):
                    yield chunk

        return read() if os.path.isfile(self.folder / path) else None


class WebStore(Store):
    """A folder on a web server. Nothing is asked of any other address."""

    def __init__(self, url: str, stack: contextlib.ExitStack) -> None:
        import httpx2

        try:
            self._url = httpx2.URL(url.rstrip("/") + "/")
        except httpx2.InvalidURL as error:
            raise BadInput(f"--from is not a usable URL: {error}.") from None
        self.name = str(self._url.copy_with(userinfo=b""))
        # A compressed answer could unpack to any size before its length is seen.
        self._client = stack.enter_context(
            httpx2.Client(timeout=_PATIENCE, headers={"Accept-Encoding": "identity"})
        )

    def chunks(self, path: str) -> Iterable[bytes] | None:
        import httpx2

        def read() -> Iterator[bytes]:
            with self._reaching(), contextlib.closing(answer):
                yield from answer.iter_raw()

        with self._reaching():
            request = self._client.build_request("GET", self._url.join(path))
            answer = self._client.send(request, stream=True)
        if answer.status_code == httpx2.codes.OK:
            return read()
        answer.close()
        if answer.status_code in (403, 404, 410):  # an object store says 403 for a missing key
            return None
        if answer.is_redirect:
            raise BadInput(
                f"{self.name} redirects to {answer.headers.get('location', '?')[:200]}.",
                "Give --from that address, if you trust it.",
            )
        raise Blocked(f"{self.name}{path} answered with status {answer.status_code}.")

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        import httpx2

        try:
            yield
        except httpx2.HTTPError as error:
            raise Blocked(f"{self.name} could not be read: {error}.") from None
