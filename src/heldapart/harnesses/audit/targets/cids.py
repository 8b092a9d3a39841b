"""IPFS content ids, and the blocks that they name. No I/O."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

RAW, DAG_PB = 0x55, 0x70
_SHA256 = b"\x12\x20"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_UNIXFS_FOLDER, _UNIXFS_FILE = 1, 2

WRITTEN = re.compile(r"baf[ky][a-z2-7]{55}(?![\w…])|Qm[1-9A-HJ-NP-Za-km-z]{44}(?![\w…])")


@dataclass(frozen=True)
class Cid:
    codec: int
    sha256: bytes

    @classmethod
    def parse(cls, text: str) -> "Cid | None":
        """None for an abbreviation, or a hash other than SHA-256."""
        if not WRITTEN.fullmatch(text):
            return None
        if text.startswith("Qm"):
            number = sum(_BASE58.index(c) * 58**n for n, c in enumerate(reversed(text)))
            return cls.unpack(number.to_bytes(34))
        return cls.unpack(base64.b32decode(text[1:].upper() + "======"))

    @classmethod
    def unpack(cls, raw: bytes) -> "Cid | None":
        if len(raw) == 34 and raw[:2] == _SHA256:
            return cls(DAG_PB, raw[2:])
        if len(raw) == 36 and raw[0] == 1 and raw[2:4] == _SHA256:
            return cls(raw[1], raw[4:])
        return None

    @classmethod
    def of(cls, data: bytes) -> "Cid":
        return cls(RAW, hashlib.sha256(data).digest())

    def __str__(self) -> str:
        raw = bytes([1, self.codec]) + _SHA256 + self.sha256
        return "b" + base64.b32encode(raw).decode().lower().rstrip("=")

    def names(self, block: bytes) -> bool:
        return hashlib.sha256(block).digest() == self.sha256


@dataclass(frozen=True)
class Node:
    """A dag-pb block: a folder, or a piece of a file."""

    is_folder: bool
    data: bytes
    links: list[tuple[str, Cid]]

    @classmethod
    def parse(cls, block: bytes) -> "Node":
        """Raises ValueError for anything but a plain UnixFS file or folder."""
        links, unixfs = [], {}
        for number, value in _fields(block):
            if number == 1:
                unixfs = dict(_fields(value))
            elif number == 2:
                link = dict(_fields(value))
                if not (cid := Cid.unpack(link.get(1, b""))):
                    raise ValueError("a link does not use SHA-256")
                links.append((link.get(2, b"").decode(), cid))
        kind = int.from_bytes(unixfs.get(1, b"\xff"))
        if kind > _UNIXFS_FILE:
            raise ValueError("it is neither a plain file nor a plain folder")
        return cls(kind == _UNIXFS_FOLDER, unixfs.get(2, b""), links)


def file_block(content: bytes) -> bytes:
    """The dag-pb block that `ipfs add` makes of a file that fits in one."""
    size = _varint(len(content))
    unixfs = b"\x08\x02" + (b"\x12" + size + content if content else b"") + b"\x18" + size
    return b"\x0a" + _varint(len(unixfs)) + unixfs


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """A protobuf message's fields; a number comes as its big-endian bytes."""
    position = 0

    def number() -> int:
        nonlocal position
        value = 0
        for n, byte in enumerate(message[position : position + 10]):
            value |= (byte & 127) << 7 * n
            if byte < 128:
                position += n + 1
                return value
        raise ValueError("a block is malformed")

    while position < len(message):
        tag, value = number(), number()
        if tag & 7 == 0:
            yield tag >> 3, value.to_bytes(9)
        elif tag & 7 == 2 and position + value <= len(message):
            position += value
            yield tag >> 3, message[position - value : position]
        else:
            raise ValueError("a block is malformed")
