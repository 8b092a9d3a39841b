"""Whether a stated figure agrees with one that was measured again. Pure.

A figure that depends on nothing but the candidate has to be equal, and so has one from the same
draw. One from another draw, or from a clock, only has to be not much worse than stated.
"""

import math

from heldapart.gap.statistics import failure_bound

SURE = 0.001
"""The chance of calling an honest accuracy overstated, for each of the two samples."""

_SAMPLED = 0.1
_NOISE = 1.5


def is_equal(stated: float, measured: float) -> bool:
    return math.isclose(stated, measured, rel_tol=1e-9)


def accuracy_agrees(stated: float, of: int, failures: int, counted: int) -> bool:
    """Unless the two samples' intervals lie apart."""
    if not 0 <= stated <= 1:
        return False
    at_least = 1 - failure_bound(round((1 - stated) * of), of, SURE)
    return failure_bound(counted - failures, counted, SURE) >= at_least


def sample_agrees(stated: float, measured: float, lower_is_better: bool) -> bool:
    """A score on other witnesses may be worse by a tenth."""
    worse_by = measured - stated if lower_is_better else stated - measured
    return worse_by <= _SAMPLED * max(abs(stated), abs(measured))


def ratio_agrees(stated: float, measured: float) -> bool:
    """Ratios to a rival, lower being better, perhaps from different machines.

    Three fifths of the gain has to be there, in orders of magnitude. A small gain gets more room.
    """
    return stated > 0 and measured <= max(_NOISE * stated, stated**0.6)
