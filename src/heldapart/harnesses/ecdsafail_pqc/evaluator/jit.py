"""Compiling with numba, once for each installation."""

from collections.abc import Callable
from typing import Any

import numba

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
