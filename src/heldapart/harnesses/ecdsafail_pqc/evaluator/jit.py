# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators, allow-subclassing-any
"""Compiling with numba, once for each installation, and values wider than numba's own.

numba renews its cache by the date of a function's own file: after a change here or in ops.py,
touch kernels.py and points.py.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic, models, register_model

from heldapart.kit import home


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code in the first place that can be written.

    numba tries the package's folder and then the user's cache; heldapart's home is the last resort.
    """
    config: Any = numba.config
    chosen = config.CACHE_DIR
    try:
        for config.CACHE_DIR in (chosen, str(home() / "cache" / "numba")):
            try:
                return numba.njit(nogil=True, cache=True)(function)
            except RuntimeError:
                continue
    finally:
        config.CACHE_DIR = chosen
    return numba.njit(nogil=True)(function)


class Row(types.Type):
    """A whole row of an array as one value of an LLVM type, which stays in registers."""

    def __init__(self, llvm):
        super().__init__(f"heldapart.Row({llvm})")
        self.llvm = llvm


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager, row):
        super().__init__(manager, row, row.llvm)


def accessors(row):
    """`load(rows, index)` and `store(rows, index, value)` for compiled code. No bounds checks."""

    def address(context, builder, signature, args):
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.gep(builder.bitcast(data, row.llvm.as_pointer()), [args[1]])

    @intrinsic
    def load(typing, rows, index):
        def emit(context, builder, signature, args):
            return builder.load(address(context, builder, signature, args), align=8)

        return row(rows, types.int64), emit

    @intrinsic
    def store(typing, rows, index, value):
        def emit(context, builder, signature, args):
            builder.store(args[2], address(context, builder, signature, args), align=8)

        return types.void(rows, types.int64, row), emit

    return load, store
