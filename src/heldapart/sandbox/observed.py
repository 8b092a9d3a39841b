"""The value of an answer that plain data cannot spell, made from its public face."""

from typing import Any

from heldapart.behaviour import nodes
from heldapart.behaviour.render import render
from heldapart.core.plain import Record


def value_of(face: Any) -> Any:
    """An object is a `Record` of its public attributes, and a frame is a dict of its columns."""
    form = nodes.form_of(face)
    if form is None:
        return face
    name, content = face[1], face[2]
    if form == nodes.DEEP:
        return value_of(content[0])
    if form in (nodes.SEQUENCE, nodes.SET, nodes.ITERATOR):
        items = [value_of(item) for item in content]
        if form == nodes.ITERATOR:
            return Record(kind="iterator", content=items)
        return tuple(items) if name == "tuple" or "_fields" in nodes.attributes_of(face) else items
    if form == nodes.MAPPING:
        keys = (key if nodes.form_of(key) is None else render(key, 200) for key in content[0])
        return dict(zip(keys, map(value_of, content[1]), strict=False))
    if form == nodes.OBJECT:
        attributes = nodes.attributes_of(face).items()
        public = {n: value_of(a) for n, a in attributes if nodes.form_of(a) != nodes.UNREAD}
        return Record(kind=name.rpartition(".")[2], content=public)
    return render(face, 200)
