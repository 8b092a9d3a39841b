"""Values made of Python's built-in types alone, which can be checked and copied at C speed."""

from __future__ import annotations

import _pickle
import io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

SCALARS = frozenset({type(None), bool, int, float, str})
ATOMS = SCALARS | {bytes, complex}


class _Pickler(_pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        raise TypeError("not a built-in type")


def snapshot(value: object) -> bytes | None:
    """Bytes that change when `value` does. None if it holds anything but built-in types."""
    stream = io.BytesIO()
    try:
        _Pickler(stream, 5).dump(value)
    except (TypeError, RecursionError):
        return None
    return stream.getvalue()


def restore(taken: bytes) -> Any:
    """The value as it was. Only for what `snapshot` returned in this process."""
    return _pickle.loads(taken)


def is_flat(items: Iterable[object]) -> bool:
    """Whether there is nothing inside any of the items."""
    return ATOMS.issuperset(map(type, items))
