"""Opening a case file in the encoding that it was saved in, and the limits on what it holds."""

import codecs
import re
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from heldapart.core.errors import BadInput
from heldapart.core.files import MB, encoding_of
from heldapart.core.plain import MAX_DEPTH

MAX_FILE = 900 * MB  # what the ledger can keep
MAX_CASE = 16 * MB

TOO_LONG = f"a case is longer than the limit of {MAX_CASE // MB} MB."
TOO_DEEP = f"a value is nested deeper than the limit of {MAX_DEPTH} levels."

_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")
# Western text has its accents one or two at a time, and seldom beside another accent in UTF-8.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


class Unreadable(Exception):
    """What is wrong with one case, and the fix. The reader adds the file and the line."""

    def at(self, name: str, line: int) -> BadInput:
        return BadInput(f"{name}, line {line}: {self.args[0]}", *self.args[1:])


def open_text(path: Path, name: str, encoding: str | None) -> TextIO:
    """The file as text with `\\n` line ends."""
    size = path.stat().st_size
    if not path.is_file():
        raise BadInput(f"{name} is not a file.", "Name a JSON Lines, JSON, CSV or TSV file.")
    if size > MAX_FILE:
        raise BadInput(f"{name} is larger than the limit of {MAX_FILE // MB} MB.")
    with path.open("rb") as file:
        return path.open(encoding=_encoding(file, name, encoding))


def _encoding(file: BinaryIO, name: str, stated: str | None) -> str:
    head = file.read(4)
    if head.startswith(_PACKED):
        raise BadInput(f"{name} is a workbook or an archive, not text.", "Save it as CSV.")
    encoding = encoding_of(head)
    if encoding == "utf-8" and stated:
        encoding = stated
    elif encoding == "utf-8" and head[:2].count(0) == 1:
        encoding = "utf-16-le" if head[0] else "utf-16-be"
    if not (line := _undecodable_line(file, encoding)):
        return encoding
    if encoding == "utf-8" and not stated and _is_western(file):
        return "cp1252"  # what Excel calls CSV
    raise BadInput(
        f"{name}, line {line}: this is not {encoding.upper().removesuffix('-SIG')} text.",
        "Save it as UTF-8, or name its encoding in `gap.columns.encoding`.",
    )


def _undecodable_line(file: BinaryIO, encoding: str) -> int | None:
    file.seek(0)
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        while chunk := file.read(MB):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start)
    except UnicodeError:
        return line
    return None


def _is_western(file: BinaryIO) -> bool:
    file.seek(0)
    while chunk := file.read(MB):
        if _NOT_WESTERN.search(chunk):
            return False
    return not _undecodable_line(file, "cp1252")


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [v for v in level if isinstance(v, dict | list | tuple | set | frozenset)]
        if not nests:
            return
        level = [v for nest in nests for v in (nest.values() if isinstance(nest, dict) else nest)]
    raise Unreadable(TOO_DEEP)
