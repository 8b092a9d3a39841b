"""Reading and writing users' files: size limits, clear errors and atomic writes."""

import os
from pathlib import Path

from heldapart.core import text
from heldapart.core.errors import BadInput

MB = 1 << 20


def read_bytes(path: Path, most: int = 16 * MB) -> bytes:
    """A file's content, refused if it is missing, unreadable or longer than `most`."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe has no size, so it is read up to the cap.
            data = b"" if size > most else file.read(size + 1 if size else most + 1)
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file.", "Check the path.") from None
    except IsADirectoryError:
        raise BadInput(f"{path} is a folder.", "Name a file.") from None
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}.") from None
    if max(size, len(data)) > most:
        raise BadInput(f"{path} is larger than the limit of {most / MB:g} MB.")
    return data


def decode(data: bytes, name: object) -> str:
    """Text with `\\n` line ends, from UTF-8 or from what a byte order mark names."""
    try:
        return text.decode(data, text.UNICODE).text.replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise text.not_unicode(data, name) from None


def read_text(path: Path, most: int = 16 * MB) -> str:
    return decode(read_bytes(path, most), path)


def write_atomic(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its permissions."""
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(data)  # a pipe or a device such as /dev/stdout
        return
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode & 0o7777)
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise BadInput(f"{path}: cannot be written: {error.strerror}.") from None


def is_inside(name: str) -> bool:
    """Whether `name` is a plain relative path that stays inside the folder it is joined to."""
    return (
        len(name) < 1024
        and not any(c in name for c in "\\\0")
        and not any("\ud800" <= c <= "\udfff" for c in name)
        and all(part not in ("", ".", "..") for part in name.split("/"))
    )


def home() -> Path:
    """The per-user folder that holds the ledger and the key."""
    if named := os.environ.get("HELDAPART_HOME"):
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "heldapart"
