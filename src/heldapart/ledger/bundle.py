"""A bundle: a ZIP archive of objects and run logs. It is read in place, and never unpacked.

    bundle.json        the head's κ, and the κ of the list of all other entries
    objects/<hex>      each object, under the SHA-256 of its bytes
    runs/<run>.json    each run's signed log

A static folder has the same `objects` and `runs`.
"""

import hashlib
import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

from heldapart.attestation.canonical import canonical, digest, kappa, parse_json
from heldapart.attestation.chain import refuse_newer
from heldapart.attestation.result import RUN_NAME, is_kappa
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.files import MB

BUNDLE = "heldapart.bundle/1"
MANIFEST = "bundle.json"
MOST_BYTES = 1024 * MB
MOST_ENTRIES = 100_000

_MOST_DIRECTORY = 16 * MB
_MOST_MANIFEST = 4096
_MOST_INFLATION = 100
_LENGTHS_AT = 26  # where a local header gives the lengths of its name and its extra field
_ENTRY = re.compile(rf"objects/[0-9a-f]{{64}}|runs/{RUN_NAME.pattern}\.json|bundle\.json")
_FOLDERS = ("objects/", "runs/")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OverflowError,
    ValueError,
    RuntimeError,
    OSError,
)


def write(head: str, entries: Mapping[str, bytes]) -> bytes:
    """Sorted, undated and uncompressed, so that the same content gives the same bytes anywhere."""
    manifest = {
        "type": BUNDLE,
        "head": head,
        "contents": kappa({path: digest(data) for path, data in entries.items()}),
    }
    listed = [
        (MANIFEST, canonical(manifest | {"kappa": kappa(manifest)})),
        *sorted(entries.items()),
    ]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in listed:
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, data)
    if buffer.tell() > MOST_BYTES or len(listed) > MOST_ENTRIES:
        raise BadInput(
            f"The bundle would pass its limit, {MOST_BYTES // MB:,} MB or {MOST_ENTRIES:,} files.",
            "Use --format folder.",
        )
    return buffer.getvalue()


class Archive:
    """An open bundle whose list of entries is the one that its manifest names."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name, self._file = name, file
        if (size := file.seek(0, io.SEEK_END)) > MOST_BYTES:
            raise BadInput(f"{name} is larger than the limit of {MOST_BYTES // MB:,} MB.")
        try:
            self._zip = zipfile.ZipFile(_Rationed(file, size, name))
        except _DAMAGE:
            raise BadInput(f"{name} is cut short or damaged.", "Fetch it again.") from None
        self.entries = {e.filename: e for e in self._zip.infolist() if e.filename not in _FOLDERS}
        manifest = self._manifest()
        self._check_entries(size)
        del self.entries[MANIFEST]
        listing = {path: self._digest(path) for path in self.entries}
        if manifest.get("kappa") != kappa(manifest) or manifest.get("contents") != kappa(listing):
            raise NotVerified(f"{name} does not hold what its {MANIFEST} lists: it was altered.")
        self.head: str = manifest["head"]

    def chunks(self, path: str) -> Iterator[bytes]:
        entry = self.entries[path]
        try:
            if entry.compress_type == zipfile.ZIP_STORED and entry.file_size <= MB:
                # A tenth of zipfile's time for a small entry. Its hash stands in for the CRC.
                self._file.seek(entry.header_offset + _LENGTHS_AT)
                self._file.seek(sum(struct.unpack("<HH", self._file.read(4))), io.SEEK_CUR)
                yield self._file.read(entry.file_size)
                return
            with self._zip.open(entry) as stream:
                while chunk := stream.read(MB):
                    yield chunk
        except _DAMAGE:
            raise NotVerified(f"{self.name}: the entry {path} is damaged.") from None

    def _digest(self, path: str) -> str:
        """An object is checked against its name when it is read."""
        if path.startswith("objects/"):
            return "sha256:" + path.removeprefix("objects/")
        hasher = hashlib.sha256()
        for chunk in self.chunks(path):
            hasher.update(chunk)
        return "sha256:" + hasher.hexdigest()

    def _manifest(self) -> dict[str, Any]:
        """Read first, so that a newer layout is called newer, not malformed."""
        entry = self.entries.get(MANIFEST)
        if entry is None or entry.file_size > _MOST_MANIFEST or not _is_readable(entry):
            raise BadInput(
                f"{self.name} is a ZIP archive, but has no {MANIFEST} of a bundle at its top.",
                "`heldapart export κ --format bundle` makes one.",
            )
        found = parse_json(b"".join(self.chunks(MANIFEST)), f"{self.name}: {MANIFEST}")
        manifest = found if isinstance(found, dict) else {}
        refuse_newer(manifest.get("type"), BUNDLE, self.name)
        if manifest.get("type") != BUNDLE or not is_kappa(manifest.get("head")):
            raise BadInput(f"{self.name}: {MANIFEST} is not in the format {BUNDLE}.")
        return manifest

    def _check_entries(self, size: int) -> None:
        files = [entry for entry in self._zip.infolist() if entry.filename not in _FOLDERS]
        for entry in files:
            is_link = entry.external_attr >> 16 & 0o170000 == 0o120000
            if is_link or not _ENTRY.fullmatch(entry.orig_filename):
                raise BadInput(
                    f"{self.name}: the entry {entry.orig_filename[:100]!r} points outside the "
                    "bundle's own files."
                )
            if self.entries[entry.filename] is not entry:
                raise BadInput(f"{self.name}: the entry {entry.filename} is there twice.")
            if not _is_readable(entry):
                raise BadInput(f"{self.name}: {entry.filename} is neither stored nor deflated.")
        most = min(MOST_BYTES, max(16 * MB, _MOST_INFLATION * size))
        if len(files) > MOST_ENTRIES or sum(entry.file_size for entry in files) > most:
            raise BadInput(
                f"{self.name} unpacks past its limit, {most // MB:,} MB or {MOST_ENTRIES:,} files."
            )


def _is_readable(entry: zipfile.ZipInfo) -> bool:
    return entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class _Rationed:
    """A file that refuses one huge read: zipfile loads the whole directory before any check."""

    def __init__(self, file: IO[bytes], size: int, name: str) -> None:
        self._file, self._size, self._name = file, size, name
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, count: int = -1, /) -> bytes:
        left = self._size - self._file.tell()
        if (count := left if count < 0 else min(count, left)) > _MOST_DIRECTORY:
            raise BadInput(f"{self._name} lists more than the limit of {MOST_ENTRIES:,} files.")
        return self._file.read(max(count, 0))
