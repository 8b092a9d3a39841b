"""A face as a line of text, written as Python would write the value."""

from __future__ import annotations

import itertools
import struct

from . import nodes
from .nodes import Face

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


_CODES = {
    "b1": "?",
    "f2": "e",
    "f4": "f",
    "f8": "d",
    "c8": "f",
    "c16": "d",
    "m8": "q",
    "M8": "q",
    "i1": "b",
    "i2": "h",
    "i4": "i",
    "i8": "q",
    "u1": "B",
    "u2": "H",
    "u4": "I",
    "u8": "Q",
}
_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "set": ("{", "}"), "dict": ("{", "}")}


def render(face: Face, width: int = 80) -> str:
    text = ""
    for piece in _pieces(face):
        text += piece
        if len(text) > width:
            return text[: width - 1] + "…"
    return text


def array_items(content: list[Any]) -> tuple[Any, ...]:
    """The numbers in an array's node. A complex one counts as two."""
    dtype, data = content[0], bytes.fromhex(content[2])
    code = _CODES[dtype[1:].partition("[")[0]]
    order = ">" if dtype[0] == ">" else "<"
    return struct.unpack(f"{order}{len(data) // struct.calcsize(order + code)}{code}", data)


def _pieces(face: Face) -> Iterator[str]:
    form = nodes.form_of(face)
    if form is None:
        yield repr(face)
        return
    name, content = face[1].rpartition(".")[2], face[2]
    attributes = nodes.attributes_of(face)
    if form == nodes.DEEP:
        yield from _pieces(content[0])
    elif form in (nodes.UNREAD, nodes.CUT, nodes.BELOW, nodes.CYCLE):
        yield "…"
    elif form == nodes.VALUE:
        yield _value(name, content, "value" in attributes)
    elif form == nodes.BYTES:
        data = repr(bytes.fromhex(content[:400].partition("…")[0]))
        yield data if name == "bytes" else f"{name}({data})"
    elif form == nodes.ARRAY:
        yield from _joined(
            f"array({'×'.join(map(str, content[1]))}: ", _each(array_items(content)), ")"
        )
    elif form == nodes.OBJECT:
        yield from _object(name, attributes)
    elif content == nodes.unread():
        yield f"{name}(…)"
    elif "_fields" in attributes:
        yield from _object(name, dict(zip(attributes["_fields"].split(), content, strict=False)))
    else:
        yield from _collection(form, name, content)


def _value(name: str, content: Any, is_member: bool) -> str:
    if name == "int" and "…" not in content:
        return str(int(content, 16)) if len(content) < 200 else content
    if name in ("raises", "goes on"):
        return f"<{name} {content}>" if content else f"<{name}>"
    return f"{name}.{content}" if is_member else f"{name}({render(content, 200)})"


def _object(name: str, attributes: dict[str, Face]) -> Iterator[str]:
    shown = {
        n: a for n, a in attributes.items() if n[:1] != "_" and nodes.form_of(a) != nodes.UNREAD
    }
    if not shown and type(text := attributes.get("__repr__")) is str:
        yield text if text.isprintable() else repr(text)
        return
    yield from _joined(f"{name}(", (_labelled(f"{n}=", a) for n, a in shown.items()), ")")


def _collection(form: str, name: str, content: list[Any]) -> Iterator[str]:
    if form == nodes.MAPPING:
        pairs = zip(*content, strict=False)
        items: Iterable[Any] = (_labelled(f"{render(k)}: ", v) for k, v in pairs)
    else:
        items = _each(content)
    opening, closing = (
        _BRACKETS.get(name) or _BRACKETS["dict" if form in (nodes.MAPPING, nodes.SET) else "list"]
    )
    if name == "tuple" and len(content) == 1:
        closing = ",)"
    if name not in _BRACKETS or (name == "set" and not content):
        opening, closing = f"{name}({opening}", f"{closing})"
    yield from _joined(opening, items, closing)


def _each(faces: Iterable[Face]) -> Iterator[Iterator[str]]:
    return map(_pieces, faces)


def _labelled(label: str, face: Face) -> Iterator[str]:
    return itertools.chain([label], _pieces(face))


def _joined(opening: str, items: Iterable[Iterable[str]], closing: str) -> Iterator[str]:
    yield opening
    for index, item in enumerate(items):
        if index:
            yield ", "
        yield from item
    yield closing
