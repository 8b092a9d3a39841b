"""Running two contracts on the same transactions. This part needs the `gas` extra."""

import sys

from heldapart import kit

_recursion_limit = sys.getrecursionlimit()
try:
    import eth.vm.forks.prague  # noqa: F401
    import eth_abi  # noqa: F401
except ImportError:
    raise kit.MissingExtra.of("gas", "The `evm` gate") from None
finally:
    # py-evm raises the limit for the whole process, so far that deep input would crash it.
    sys.setrecursionlimit(_recursion_limit)
