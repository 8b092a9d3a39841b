"""Plain data as a pickle, which is many times quicker than JSON.

A child loads the pickles that the engine sends it. The engine never loads one from a child: it only
compares their bytes. They hold no references to earlier objects, so equal values give equal bytes.
"""

import _pickle
import _socket
import gc
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _AnyPickler(_pickle.Pickler):
    """Spells an array alike under every NumPy, and whatever its layout."""

    def reducer_override(self, value: "Any") -> "Any":
        numpy = sys.modules.get("numpy")
        if numpy and type(value) is numpy.ndarray and value.dtype.kind in "biufcSUmM":
            flat = numpy.ascontiguousarray(value).reshape(-1).view("u1")
            data = _pickle.PickleBuffer(flat if flat.flags.writeable else flat.copy())
            return numpy.ndarray, (value.shape, value.dtype.str, data)
        return NotImplemented


class _PlainPickler(_AnyPickler):
    def reducer_override(self, value: "Any") -> "Any":
        numpy = sys.modules.get("numpy")
        if type(value) is complex or value is complex or (numpy and value is numpy.ndarray):
            return NotImplemented
        if (reduced := super().reducer_override(value)) is NotImplemented:
            raise TypeError("not a built-in type")
        return reduced


def dumps(value: object, is_plain: bool = True) -> bytes:
    """Empty if that cannot be done; `is_plain` allows only built-in types and arrays."""
    for is_tree in (True,) if is_plain else (True, False):
        pickler = (_PlainPickler if is_plain else _AnyPickler)(file := io.BytesIO(), 5)
        pickler.fast = is_tree
        try:
            pickler.dump(value)
        except Exception:
            continue
        return file.getvalue()
    return b""


def receive(channel: int) -> bytes:
    """The content of a file that the engine hands over. It comes whole, with no waiting."""
    socket = _socket.socket(fileno=channel)
    try:
        attached = socket.recvmsg(1, _socket.CMSG_SPACE(4))[1]
    finally:
        socket.detach()
    with open(memoryview(attached[0][2]).cast("i")[0], "rb", 0) as file:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        return file.readall()


def loads(data: bytes) -> "Any":
    """The collector would walk the new objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return _pickle.loads(data)
    finally:
        if was_enabled:
            gc.enable()
