"""The one place where the bytes of users' files become text, and text becomes bytes again."""

import contextlib
import io
import json
import re
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from heldapart.core.errors import BadInput

UNICODE = ("utf_8", "utf_16", "utf_32")
READINGS = (*UNICODE, "cp1252", "latin_1")  # Latin-1 fits any bytes, and gives them back

_WITH_MARK = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "utf_32": "utf-32"}
_UNMARKED = {"utf-16-le": ["utf_16_le"], "utf-16-be": ["utf_16_be"]}
_NAMES = {"cp1252": "windows-1252"}
_CONTROLS = re.compile(r"[\0-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class Decoded:
    text: str
    """Without a byte order mark, and with the line ends that it had."""
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """If not, the encoding may be a guess, and the user should be told."""
        return self.encoding.startswith("utf-")

    @property
    def is_binary(self) -> bool:
        head = self.text[:4096]
        is_certain = self.encoding in ("utf-8", *_WITH_MARK.values())
        return "\0" in head or (not is_certain and bool(_CONTROLS.search(head)))


def decode(data: bytes, encodings: Sequence[str] = READINGS) -> Decoded:
    """Read `data` by its byte order mark, else as UTF-8, else as Windows-1252, else as Latin-1.

    Raises UnicodeError if `encodings` leaves none that fits.
    """
    from charset_normalizer import from_bytes

    # An empty sample turns the library's statistics off: they misread short files of valid UTF-8.
    found = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=list(encodings), preemptive_behaviour=False
    ).best()
    if found is None:
        raise UnicodeError(f"it is in none of these encodings: {', '.join(encodings)}")
    name = (_WITH_MARK if found.bom else _NAMES).get(found.encoding, found.encoding)
    return Decoded(str(found), name.replace("_", "-"))


def decode_document(data: bytes) -> Decoded:
    """As `decode`, for a table or a document, which some programs export as unmarked UTF-16."""
    # Offered UTF-16 for every file, the library reads Windows-1252 "cafés" as Chinese.
    return decode(data, _UNMARKED.get(unicode_form(data), READINGS))


def decode_source(data: bytes, name: str) -> Decoded:
    """As `decode`, but a Python file is read as Python reads it, by its `coding:` line."""
    return _as_python(data, name) or decode(data)


def encode_like(text: str, original: bytes, name: str) -> bytes:
    """`text` in the encoding of `original`. Python source takes the one that `text` declares."""
    encoding, mark = decode_source(original, name).encoding, b""
    if encoding != "utf-8-sig" and _as_python(original, name):
        declared = _as_python(text.encode("ascii", "replace"), name)
        encoding = declared.encoding if declared else encoding
    if encoding in ("utf-16", "utf-32"):  # keep the byte order too
        mark = original[: len("".encode(encoding))]
        encoding += "-le" if mark[0] == 0xFF else "-be"
    try:
        return mark + text.encode(encoding)
    except UnicodeEncodeError as error:
        problem = f"{name} is saved as {encoding}, which cannot hold {text[error.start]!a}."
        raise BadInput(problem) from None


def encoding_of(data: bytes) -> str:
    """The encoding that a byte order mark names, else UTF-8."""
    return form if (form := unicode_form(data)) in _WITH_MARK.values() else "utf-8"


def unicode_form(head: bytes) -> str:
    """As `encoding_of`, but zeros in the first character also show UTF-16 or UTF-32."""
    return json.detect_encoding(head)


def not_text(file: BinaryIO, name: object, encoding: str, advice: str = "") -> BadInput:
    """The error for a file that is not in `encoding`, with the first line that is not."""
    line, called = 1, encoding.upper().removesuffix("-SIG")
    with io.TextIOWrapper(file, encoding, "replace") as lines, contextlib.suppress(UnicodeError):
        line = next((n for n, text in enumerate(lines, 1) if "\ufffd" in text), 1)
    return BadInput(f"{name}, line {line}: this is not {called}.", f"Save it as UTF-8{advice}.")


def encoding_note(data: bytes, name: str) -> str | None:
    """What to tell the user, if a source file's encoding was guessed."""
    if _as_python(data, name) or (found := decode(data)).is_unicode or found.is_binary:
        return None
    advice = (
        "name its encoding in a `# coding:` line" if name.endswith(".py") else "save it as UTF-8"
    )
    return f"{name} is not UTF-8; it was read as {found.encoding}. If that is wrong, {advice}."


def _as_python(data: bytes, name: str) -> Decoded | None:
    """None unless it is a Python file that Python can decode."""
    # `importlib.util.decode_source` would lose the line ends and the encoding, which an edit keeps.
    if not name.endswith((".py", ".pyi")):
        return None
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return Decoded(data.decode(encoding), encoding)
    except (SyntaxError, LookupError, UnicodeError):
        return None
