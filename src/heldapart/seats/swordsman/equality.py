"""Strict comparison of plain data, outside the sandbox."""

import math
import reprlib
from collections.abc import Callable
from typing import Any

Close = Callable[[float, float], bool]
_SCALARS = frozenset({int, str, bool, bytes, type(None)})
_NUMBERS = (int, float)

_repr = reprlib.Repr()
_repr.maxstring = _repr.maxother = 200
_repr.maxlist = _repr.maxtuple = _repr.maxdict = _repr.maxset = 20
_repr.maxlevel = 4


def same(expected: Any, got: Any, tolerance: float = 0, close: Close | None = None) -> bool:
    """Equal in type as well as value, all the way down: True is not 1, and (1,) is not [1].

    `tolerance` is relative to the expected number and applies to floats, so zero has to be met
    exactly. NaN and the infinities match only themselves. `close` replaces that test.
    """
    kind = type(expected)
    if kind is not type(got):
        mixed = tolerance and kind in _NUMBERS and type(got) in _NUMBERS
        return bool(mixed) and (close(expected, got) if close else _close(expected, got, tolerance))
    if kind in _SCALARS:
        return bool(expected == got)
    if kind is float:
        return close(expected, got) if close else _close(expected, got, tolerance)
    if kind is complex:
        return same([expected.real, expected.imag], [got.real, got.imag], tolerance, close)
    if kind is list or kind is tuple:
        return len(expected) == len(got) and all(
            same(e, g, tolerance, close) for e, g in zip(expected, got, strict=True)
        )
    if isinstance(expected, dict):
        return _same_keys(expected, got) and all(
            same(value, got[key], tolerance, close) for key, value in expected.items()
        )
    if kind is set or kind is frozenset:
        return _same_keys(expected, got)
    if kind.__module__ == "numpy":
        return (expected.dtype, expected.shape) == (got.dtype, got.shape) and same(
            expected.ravel().astype(_widest(expected)).tolist(),
            got.ravel().astype(_widest(got)).tolist(),
            tolerance,
            close,
        )
    return str(expected) == str(got) if kind.__module__ != "fractions" else bool(expected == got)


def shown(value: Any) -> str:
    """A value for a message, cut short."""
    try:
        return _repr.repr(value)[:600]
    except ValueError:  # Python will not print an integer of many thousand digits
        return "a very long number"


def _widest(array: Any) -> Any:
    """The dtype whose items `tolist` turns into Python's own types."""
    return {"f": float, "c": complex}.get(array.dtype.kind, array.dtype)


def _close(expected: float, got: float, tolerance: float) -> bool:
    try:
        if not (math.isfinite(expected) and math.isfinite(got)):
            return expected == got or (math.isnan(expected) and math.isnan(got))
        return abs(got - expected) <= tolerance * abs(expected)
    except OverflowError:
        return False


def _same_keys(expected: Any, got: Any) -> bool:
    """Python takes 1, 1.0 and True for one key, so each is checked against its match."""
    match = {key: key for key in got}
    return len(expected) == len(got) and all(k in match and same(k, match[k]) for k in expected)
