"""The format of a face: a value as a caller sees it, in JSON's types alone.

None, booleans, strings, floats and small integers stand for themselves. Anything else is a node,
`[form, type name, content]`, with a dict of public attributes as a fourth item if it has any.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Face: TypeAlias = Any
else:
    Face = object

SEQUENCE = "sequence"
"""The content is the items' faces."""
SET = "set"
"""The content is the members' faces, sorted."""
MAPPING = "mapping"
"""The content is `[keys, values]`, in the mapping's own order."""
VALUE = "value"
"""The content is one scalar: the text of a date, or the name of an enum member."""
BYTES = "bytes"
"""The content is the bytes in hex."""
ARRAY = "array"
"""The content is `[dtype, shape, data in hex, digest of the data that was left out]`."""
OBJECT = "object"
"""It has attributes alone."""
ITERATOR = "iterator"
"""The content is what it yielded. The attribute `end` says how it ended."""
CYCLE = "cycle"
"""A value that was met before and is part of a cycle. The content says which."""
DEEP = "deep"
"""A deeply nested value, in layers. The content is the top layer, then the others."""
BELOW = "below"
"""The content is the number of the layer where this value goes on."""
CUT = "cut"
"""The last item of a long collection. The content is `[items left out, their digest or None]`."""
UNREAD = "unread"
"""Reading it would have run the program's code, or passed the limit. It matches anything."""


def unread() -> Face:
    return [UNREAD, "", None]


def form_of(face: Face) -> str | None:
    """None for a scalar."""
    return face[0] if type(face) is list else None


def attribute_names(part: Any) -> set[tuple[str, str]]:
    """(type, name) for each attribute of the faces anywhere in `part`."""
    found, pending = set[tuple[str, str]](), [part]
    for inner in pending:
        if type(inner) is dict:
            pending += inner.values()
        elif type(inner) is list:
            pending += inner
            if len(inner) == 4 and type(inner[3]) is dict:
                found.update((inner[1], name) for name in inner[3])
    return found


def attributes_of(face: Face) -> dict[str, Face]:
    return face[3] if type(face) is list and len(face) > 3 else {}
