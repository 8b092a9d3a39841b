"""A City Key inside a PNG: base64 of its JSON, in a text chunk with the keyword `cityKey`."""

import base64
import binascii
import struct
import zlib
from collections.abc import Iterator

from heldapart.core.errors import BadInput
from heldapart.core.files import MB

MAGIC = b"\x89PNG\r\n\x1a\n"

_KEYWORD = b"cityKey\0"
_MOST_TEXT = 8 * MB
_MOST_CHUNKS = 100_000


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def key_chunk(key: bytes) -> bytes:
    return chunk(b"tEXt", _KEYWORD + base64.b64encode(key))


def read_key(image: bytes, name: object) -> bytes:
    """The JSON that a PNG carries. An editor may have moved it to a compressed kind of chunk."""
    found = [(kind, data) for kind, data in _chunks(image, name) if data.startswith(_KEYWORD)]
    if len(found) != 1:
        raise BadInput(
            f"{name} holds {'more than one' if found else 'no'} City Key.",
            "Send the PNG as a file: chat programs and editors often strip the key.",
        )
    kind, text = found[0][0], found[0][1].removeprefix(_KEYWORD)
    try:
        if kind == b"zTXt":
            text = _inflated(text[1:])
        elif kind == b"iTXt":
            body = text[2:].split(b"\0", 2)[2]
            text = _inflated(body) if text[0] else body
        return base64.b64decode(b"".join(text.split()), validate=True)
    except (binascii.Error, zlib.error, IndexError):
        raise BadInput(f"{name}: its City Key is not base64 of at most 8 MB.") from None


def _chunks(image: bytes, name: object) -> Iterator[tuple[bytes, bytes]]:
    """The text chunks."""
    start = len(MAGIC)
    for _ in range(_MOST_CHUNKS):
        end = start + 12 + int.from_bytes(image[start : start + 4])
        if end > len(image):
            break
        if (kind := image[start + 4 : start + 8]) == b"IEND":
            return
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            yield kind, image[start + 8 : end - 4]
        start = end
    raise BadInput(f"{name} is cut short or damaged.", "Fetch it again.")


def _inflated(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    text = inflater.decompress(data, _MOST_TEXT)
    if not inflater.eof:
        raise zlib.error
    return text
