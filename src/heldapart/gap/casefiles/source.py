"""The encoding that a case file was saved in, and the limits on what it holds."""

from pathlib import Path
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.core.files import MB
from heldapart.core.plain import MAX_DEPTH
from heldapart.core.text import decode, unicode_form

MAX_FILE = 900 * MB  # what the ledger can keep
MAX_CASE = 16 * MB

TOO_LONG = f"a case is longer than the limit of {MAX_CASE // MB} MB."
TOO_DEEP = f"a value is nested deeper than the limit of {MAX_DEPTH} levels."

_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")
_UNPACK = "Unpack it, or save it as CSV. A workbook or a table has to end in .xlsx or .parquet."


class Unreadable(Exception):
    """What is wrong with one case, and the fix. The reader adds the file and the line."""

    def at(self, name: str, line: int, unit: str = "line") -> BadInput:
        return BadInput(f"{name}, {unit} {line}: {self.args[0]}", *self.args[1:])


def check_size(path: Path, name: str) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise BadInput(f"{name} is not a file.", "Name a JSON Lines, JSON, CSV or TSV file.")
    if size > MAX_FILE:
        raise BadInput(f"{name} is larger than the limit of {MAX_FILE // MB} MB.")


def choose_encoding(path: Path, name: str, stated: str | None) -> str:
    """What its first bytes show, else what the harness states, else what `decode` takes it for."""
    with path.open("rb") as file:
        if (head := file.peek(4)).startswith(_PACKED):
            raise BadInput(f"{name} is a workbook or an archive, not text.", _UNPACK)
        if (shown := unicode_form(head)) != "utf-8":
            return shown
        if stated:
            return stated
        # The file may be too large to hold, so its first block that is not ASCII stands for it.
        blocks = iter(lambda: file.read(MB), b"")
        sample = next((block + file.readline(MB) for block in blocks if not block.isascii()), b"")
        if file.peek(1):  # it may have been cut in the middle of a character
            sample = sample.rstrip(bytes(range(128, 256)))
    return decode(sample).encoding


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [v for v in level if isinstance(v, dict | list | tuple | set | frozenset)]
        if not nests:
            return
        level = [v for nest in nests for v in (nest.values() if isinstance(nest, dict) else nest)]
    raise Unreadable(TOO_DEEP)
