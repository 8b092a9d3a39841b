"""Reading and writing users' files: size limits, clear errors and atomic writes."""

import contextlib
import errno
import io
import os
from collections.abc import Callable, Mapping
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
        raise text.not_text(io.BytesIO(data), name, text.encoding_of(data)) from None


def read_text(path: Path, most: int = 16 * MB) -> str:
    return decode(read_bytes(path, most), path)


def write_atomic(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its owner and its permissions."""
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(data)  # a pipe or a device such as /dev/stdout
    else:
        write_all({path: data})


def write_all(files: Mapping[Path, bytes | None]) -> None:
    """Write all of these files, and delete those that are None; or change nothing.

    Each is first written beside its place. The rest is renames, which need no room and are undone.
    """
    drafts: dict[Path, Path | None] = {}
    with contextlib.ExitStack() as undo:
        leftovers: list[Path] = []
        try:
            for path, data in files.items():
                place = path if data is None else Path(os.path.realpath(path))
                drafts[place] = None if data is None else _draft(place, data, undo)
            for path, draft in drafts.items():
                if len(drafts) > 1 or not draft:
                    leftovers += _set_aside(path, undo)
                draft.replace(path) if draft else path.unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(f"{path}: cannot be written: {error.strerror}.") from None
        undo.pop_all()
    for old in leftovers:
        _quietly(old.unlink)


def _draft(path: Path, data: bytes, undo: contextlib.ExitStack) -> Path:
    """A new file or folder takes the owner of the folder that it is in, if root writes it."""
    model = next(each for each in (path, *path.parents) if each.exists())
    like = model.stat()

    def give_away(made: Path) -> None:
        if model == path or os.geteuid() == 0:
            with contextlib.suppress(PermissionError):  # only root can change an owner
                os.chown(made, like.st_uid, like.st_gid)

    for folder in reversed([each for each in path.parents if not each.exists()]):
        folder.mkdir(exist_ok=True)
        undo.callback(_quietly, folder.rmdir)
        give_away(folder)
    draft = _beside(path)
    undo.callback(_quietly, draft.unlink)
    with draft.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    give_away(draft)
    if model == path:
        draft.chmod(like.st_mode & 0o7777)
    return draft


def _set_aside(path: Path, undo: contextlib.ExitStack) -> list[Path]:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if not os.path.lexists(path):
        undo.callback(_quietly, path.unlink)
        return []
    old = path.rename(_beside(path))
    undo.callback(old.replace, path)
    return [old]


def _beside(path: Path) -> Path:
    return path.with_name(f".{os.urandom(6).hex()}.tmp")


def _quietly(action: Callable[[], None]) -> None:
    with contextlib.suppress(OSError):
        action()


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
