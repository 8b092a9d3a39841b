"""Lines that Numba compiles count as run when their machine code runs, and only then."""

import warnings

import pytest

from heldapart.behaviour.comparisons import ComparisonTracer
from heldapart.behaviour.sites import sites_of

pytest.importorskip("numba")

SOURCE = """\
import numba, numpy
quick = numba.njit(fastmath=True)

@quick
def sign(x):
    return (
        -1 if x < 0
        else 1
    )

def half(x):
    return x / 2
halved = numba.njit(half, cache=True)

@numba.vectorize(["f8(f8)"])
def doubled(x):
    return 2 * x

@numba.njit(cache=True, parallel=PARALLEL)
def total(xs):
    found = 0.0
    for i in numba.prange(len(xs)):
        if xs[i] > 100:
            found += 100
        else:
            found += halved(xs[i]) * sign(xs[i])
    return found

def f(xs):
    return total(doubled(numpy.array(xs)))
"""


@pytest.mark.parametrize("is_parallel", [False, True])
def test_compiled_lines_count_once_they_run(is_parallel):
    tracer, names = ComparisonTracer({"m.py": "m.py"}), {"PARALLEL": is_parallel}
    sites = [site for site in sites_of(SOURCE, "m.py") if site.scope and site.required]

    def missed(*xs):
        with warnings.catch_warnings():
            warnings.simplefilter("error", category=names["numba"].NumbaWarning)
            found = names["f"](list(xs))
        ran = tracer.take()
        return found, [site.text for site in sites if site.mark not in ran]

    exec(tracer.compile(SOURCE, "m.py"), names)
    assert missed(1.0, 2.0) == (3.0, ["-1", "found += 100"])
    assert missed(-1.0, 60.0) == (101.0, ["1"])
