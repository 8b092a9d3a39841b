"""Nothing that a candidate adds may change what the rest of its module does."""

import pytest

REST = """try:
    import json
    def _scale(n): return n
except ImportError:
    pass


def other(array):
    import math
    return pow(_scale(array), math.e)

"""


@pytest.mark.parametrize(
    ("added", "verdict"),
    [
        ("from math import pow", "failed"),
        ("def _scale(n): return 0", "failed"),
        ("import pickle as json", "failed"),
        ("import json, math, array; _n = 1", "validated"),
    ],
)
def test_an_addition_takes_no_name_in_use(bench, added, verdict):
    bench.lay(
        {
            "maths.py": REST + f"def double(n):\n    return n + n{' + 0' * 20}\n",
            "make.py": "def witness(rng): return {'input': [rng.randrange(10**6)]}",
        },
        artefact="maths.py",
        minimize="bytes",
        gate={"call": "maths:double", "only_function": True},
        gap={"witnesses": "make.py:witness"},
    )
    proved = bench.prove({"maths.py": f"{REST}{added}\ndef double(n): return 2 * n\n"})
    assert proved["verdict"] == verdict


@pytest.mark.parametrize(
    ("head", "verdict"),
    [("from math import e, tau", "validated"), ("from math import tau", "failed")],
)
def test_an_import_may_go_if_only_the_function_used_it(bench, head, verdict):
    rest = "\ndef other(): return e\n"
    bench.lay(
        {
            "maths.py": f"import copy\nfrom math import e{rest}def same(n): return copy.copy(n)\n",
            "make.py": "def witness(rng): return {'input': [rng.randrange(10**6)]}",
        },
        artefact="maths.py",
        minimize="bytes",
        gate={"call": "maths:same", "only_function": True},
        gap={"witnesses": "make.py:witness"},
    )
    assert bench.prove({"maths.py": f"{head}{rest}def same(n): return n\n"})["verdict"] == verdict
