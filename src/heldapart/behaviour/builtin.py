"""Values made of built-in types and NumPy arrays alone, which are checked and copied at C speed."""

from __future__ import annotations

import _pickle
import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SCALARS = frozenset({type(None), bool, int, float, str})
ATOMS = SCALARS | {bytes, complex}


class _Pickler(_pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        array: Any = getattr(sys.modules.get("numpy"), "ndarray", complex)
        kind: Any = type(value)
        if kind is complex or value is complex or value is array:
            return NotImplemented
        if kind is array and value.dtype.kind in "biufcSUmM" and value.itemsize:
            flat = value.ravel().view("u1")  # no copy, if it lies in one piece
            data = _pickle.PickleBuffer(flat if flat.flags.writeable else flat.copy())
            return array, (value.shape, value.dtype.str, data)
        raise TypeError("not a built-in type")


def snapshot(value: object, is_tree: bool = False) -> bytes | None:
    """Bytes that change when `value` does. None if it holds anything of another type.

    `is_tree` is several times quicker and gives equal bytes for equal values. It writes a shared
    part out each time, so it is for data that did not come from a running program.
    """
    pickler = _Pickler(stream := io.BytesIO(), 5)
    pickler.fast = is_tree
    try:
        pickler.dump(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return stream.getvalue()


def restore(taken: bytes) -> Any:
    """The value as it was. Only for what `snapshot` returned in this process."""
    return _pickle.loads(taken)


def is_flat(items: Iterable[object]) -> bool:
    """Whether there is nothing inside any of the items."""
    return ATOMS.issuperset(map(type, items))
