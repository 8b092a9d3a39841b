"""Methods, objects, coroutines and frames, from `new --from` to a verdict."""

import json
import shlex
import sys

import pytest
from support import cli, write
from support.harnesses import harness

SHOP = """import enum
from dataclasses import dataclass


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@dataclass
class Item:
    price: int
    size: Size = Size.SMALL


class Cart:
    def __init__(self, discount: int = 0):
        self._items = []
        self.discount = discount

    def add(self, item: Item) -> None:
        self._items.append(item)

    def total(self) -> int:
        prices = sorted(list(reversed([item.price * item.size.value for item in self._items])))
        amounts = [price for price in prices if price is not None]
        return sum([amount for amount in amounts]) - self.discount
"""
HEAD = SHOP[: SHOP.index("class Cart")].replace("@dataclass\n", "@dataclass(slots=True)\n")
RUNNING = (
    HEAD
    + """class Cart:
    def __init__(self, discount=0):
        self._sum, self.discount = 0, discount

    def add(self, item):
        self._sum += item.price * item.size.value

    def total(self):
        return self._sum - self.discount
"""
)
STALE = (
    SHOP[: SHOP.index("        prices =")]
    + """        total = sum(item.price * item.size.value for item in self._items)
        return vars(self).setdefault("_total", total) - self.discount
"""
)
USE = """from shop import *
for n in range(80):
    cart = Cart(n % 7)
    cart.add(Item(n, Size.LARGE))
    cart.total()
    cart.add(Item(3))
    cart.discount += 1
    cart.total(), cart.total()
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def proved(project, source, folder="h"):
    write(project, {"candidate.py": source})
    found = cli(
        "prove", folder, "candidate.py", "--set", "gap.draw=100", "--set", "gate.hunt=1", "--json"
    ).json
    return found["verdict"], found["reason"]


@pytest.mark.parametrize("more", [[], ["--record", f"{shlex.quote(sys.executable)} use.py"]])
def test_a_method_may_store_its_state_otherwise_but_not_go_stale(project, more):
    write(project, {"shop.py": SHOP, "use.py": USE})
    assert cli("new", "h", "--from", "shop.py:Cart.total", *more).code == 0
    assert proved(project, STALE)[0] in ("failed", "mirage")
    verdict, reason = proved(project, RUNNING)
    assert verdict == "validated", reason


def test_a_cache_may_not_outlive_an_assignment(project):
    head = (
        "import functools\nclass Cart:\n    def __init__(self, price: int, discount: int):\n"
        "        self.price = price\n        self.discount = discount\n    def due(self):\n"
    )
    padded = "        return sum([part for part in [self.price, -self.discount] if True])\n"
    plain = "        return self.price - self.discount\n"
    cached = "        return self._due\n    @functools.cached_property\n    def _due(self):\n"
    write(project, {"shop.py": head + padded})
    assert cli("new", "h", "--from", "shop.py:Cart.due").code == 0
    verdict, reason = proved(project, head + cached + plain)
    assert verdict in ("failed", "mirage") and (
        "obj.discount = " in reason or "obj.price = " in reason
    )
    assert proved(project, head + plain)[0] == "validated"


def test_a_recording_keeps_order_and_frequency(project):
    files = {"m.py": "def f(n): return n", "use.py": "import m\n[m.f(n % 3) for n in (2, 0, 5, 1)]"}
    write(project, files)
    record = f"{shlex.quote(sys.executable)} use.py"
    assert cli("new", "h", "--template", "faster", "--from", "m.py:f", "--record", record).code == 0
    rows = (project / "h/calls.jsonl").read_text().splitlines()
    assert [json.loads(row)["input"] for row in rows] == [[2], [0], [2], [1]]


def test_a_coroutine_over_an_iterator(project):
    head = "from typing import Iterable\nasync def first(xs: Iterable[int]):\n"
    loop = "    for x in xs:\n        if x % 2 == 1 and x is not None:\n            return x\n"
    write(project, {"m.py": head + loop})
    assert cli("new", "h", "--from", "m.py:first").code == 0
    assert (
        "items from the iterator `xs`"
        in proved(project, head + "    for x in [*xs]:\n        if x % 2: return x\n")[1]
    )
    assert (
        proved(project, head + "    for x in xs:\n        if x % 2: return x\n")[0] == "validated"
    )


def test_a_generator_may_return_a_frame(project):
    pytest.importorskip("pandas")
    make = (
        "import pandas\ndef witness(rng):\n"
        "    return {'input': [pandas.DataFrame({'a': rng.sample(range(999), 3)}, [4, 2, 9])]}"
    )
    files = {
        "solution.py": "def solve(df):\n    return df.assign(b=df.a * 2)  # copy",
        "make.py": make,
    }
    folder = harness(project / "h", files, gap={"examples": 5}, limits={"seconds": 60, "start": 60})
    in_place = "def solve(df):\n    df['b'] = df.a * 2\n    return df"
    assert "changes its argument `df`" in proved(project, in_place, folder)[1]


def test_check_build_and_a_waiver(project):
    files = {
        "solution.py": "def solve(n):\n    print(n)\n    return [n // 2, n - n // 2]  # halves\n",
        "check.py": "def adds_up(n, parts, expected):\n    return sum(parts) == sum(expected) == n",
    }
    gate = {
        "call": "solution:solve",
        "check": "check.py:adds_up",
        "build": "echo 'Z = 0' > made.py",
        "waive": ["printed"],
    }
    folder = harness(project / "h", files, gap={"examples": 5}, gate=gate)
    assert "`check` rejects" in proved(project, "def solve(n): return [n, 1]", folder)[1]
    write(project, {"good.py": "from made import Z\ndef solve(n): return [n, Z]"})
    found = cli("prove", folder, "good.py", "--json").json
    assert found["verdict"] == "validated", found["reason"]
    assert any("`printed`" in warning for warning in found["warnings"])
