"""`new --from` and `--record`."""

import json
import random
import runpy
import shlex
import sys
from collections import Counter

import pytest
from support import cli, write

from heldapart.core import plain

MODULE = '''"""Prices."""

from shop.rates import RATE


def repeats(items: list[int], most: int = 7) -> int:
    """How many items stand earlier too."""
    count = 0
    for i in range(len(items)):
        if any(items[j] == items[i] for j in range(i)):
            count += RATE
    return count + most


def other():
    return 1
'''
FASTER = (
    MODULE[: MODULE.index("    count = 0")]
    + "    return RATE * (len(items) - len(set(items))) + most\n"
    + MODULE[MODULE.index("\n\ndef other") :]
)
PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "src/shop/__init__.py": "from .prices import repeats as count_repeats\n",
        "src/shop/prices.py": MODULE,
        "src/shop/rates.py": "RATE = 2\n",
    }
    return write(tmp_path, files)


def new(source, *more, folder="h"):
    return cli("new", folder, "--from", source, *more, "--json")


def inputs(folder, count=300):
    names, rng = {}, random.Random(1)
    exec((folder / "make.py").read_text("utf-8"), names)
    return [names["witness"](rng)["input"] for _ in range(count)]


def test_from_a_function_to_a_validated_speed_up_in_its_own_file(project):
    assert new("src/shop/prices.py:repeats", "--template", "faster").code == 0
    candidates = {
        "1.py": FASTER.replace("return 1", "return 2"),
        "2.py": FASTER.replace("= 7", "= 8"),
        "3.py": FASTER,
    }
    write(project / "mine", candidates)
    ran = cli(
        "run", "h", "--mage", "files:mine", "--approve", "all", "--set", "gap.draw=100", "--json"
    )
    verdicts = ran.json["verdicts"]
    assert (verdicts.pop("validated"), sum(verdicts.values())) == (1, 2), ran.err
    assert set(verdicts) <= {"failed", "mirage"}
    assert cli("apply", ran.json["best"]["kappa"]).code == 0
    assert (project / "src/shop/prices.py").read_text() == FASTER


def test_a_dotted_name_is_followed_to_where_the_function_is_written(project):
    assert new("shop:count_repeats").code == 0
    config = (project / "h/harness.yaml").read_text()
    assert "artefact: ../src/shop/prices.py\n" in config
    assert "call: shop.prices:repeats\n" in config


def test_an_installed_function(project):
    made = new("packaging.utils:canonicalize_name").json
    assert "-o DIR" in " ".join(made["notes"])
    assert "artefact: module:packaging.utils\n" in (project / "h/harness.yaml").read_text()
    assert cli("check", "h", "--set", "gap.draw=100").code == 0


def test_hints_become_values_of_those_types_with_edge_cases(project):
    source = """from __future__ import annotations
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal, NewType, Optional, TypedDict
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from decimal import Decimal
    from pathlib import Path
Id = NewType("Id", int)
Pair = tuple[Id, float]
class Row(TypedDict):
    when: date
    tags: frozenset[bytes]
def f(a: Sequence[Pair], b: Mapping[str, Row], c: Literal["x", 3], d: Optional[Decimal],
      e: Path | str, g: Annotated[int, "n"], *, flag=False, hook=print):
    return [len(a), len(b), e == "sesame", g == 4242]
"""
    write(project, {"m.py": source})
    made = new("m.py:f").json
    assert (made["todo"], "`hook`" in made["notes"][0]) == (None, True)
    named = [given for given in inputs(project / "h", 3000) if isinstance(given, dict)]
    kinds = {key: {type(g[key]).__name__ for g in named if key in g} for key in [*"abcdeg", "flag"]}
    assert kinds == {
        "a": {"list"},
        "b": {"dict"},
        "c": {"str", "int"},
        "d": {"Decimal", "NoneType"},
        "e": {"str", "New"},
        "g": {"int"},
        "flag": {"bool"},
    }
    assert {tuple(map(type, pair)) for g in named for pair in g["a"]} == {(int, float)}
    assert {type(row["tags"]) for g in named for row in g["b"].values()} == {frozenset}
    assert {"", "sesame"} <= {g["e"] for g in named}
    assert {0, -1, 4241, 4242, 2**63} <= {g["g"] for g in named}


def test_text_holds_characters_that_the_function_does_not_spell(project):
    write(project, {"m.py": "def f(text: str):\n    return text.split()\n"})
    assert new("m.py:f").code == 0
    texts = (given["text"] for given in inputs(project / "h", 6000) if isinstance(given, dict))
    assert set("".join(texts)) >= {*map(chr, range(128)), "\xa0", "İ"}


def test_arguments_that_have_no_names(project):
    write(project, {"m.py": "def f(a: int, /, b: str = '', *c: bool):\n    return a, b, c\n"})
    assert new("m.py:f").code == 0
    shapes = {tuple(type(value) for value in given[:3]) for given in inputs(project / "h")}
    assert shapes == {(int,), (int, str), (int, str, bool)}


def test_a_slow_function_gets_small_inputs_and_a_small_draw(project):
    source = "import time\ndef f(n: int):\n    time.sleep(0.005 if n < 99 else 9)\n    return n\n"
    write(project, {"m.py": source})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("heldapart.authoring.new.trials._PATIENCE", 0.6)
        patch.setattr("heldapart.authoring.new.trials._TOO_SLOW", 1)
        made = new("m.py:f", "--template", "faster").json
    assert "No witness holds a huge" in made["notes"][0]
    assert max(map(abs, (g[0] for g in inputs(project / "h") if isinstance(g, list)))) <= 6
    config = (project / "h/harness.yaml").read_text()
    assert "draw: 200 " in config or "draw: 100 " in config


def test_inputs_grow_until_a_quadratic_method_outweighs_building_its_instance(project, monkeypatch):
    monkeypatch.setattr("heldapart.authoring.new.trials._HEAVY", 0.02)  # room for a slow machine
    source = """
class Cart:
    def __init__(self, prices: list[int]):
        self.prices = list(prices)
        sum(range(30_000))

    def dearest(self) -> int:
        return sum(price == max(self.prices) for price in self.prices)
"""
    (project / "cart.py").write_text(source)
    assert cli("new", "h", "--template", "faster", "--from", "cart.py:Cart.dearest").code == 0
    assert runpy.run_path(str(project / "h" / "make.py"))["SIZE"] >= 60


def test_with_no_hints_it_says_what_to_write_and_that_works(project):
    write(project, {"m.py": "def f(n):\n    return n * n\n"})
    ran = cli("new", "h", "--from", "m.py:f")
    assert "`n` has no type hint" in ran.out
    assert "--record" in ran.out
    assert "write how to make n" in cli("check", "h", "--json").json["problems"][0]
    lines = (project / "h/make.py").read_text().replace("...", "rng.random()").split("\n")
    (project / "h/make.py").write_text("\n".join(line for line in lines if "raise" not in line))
    assert cli("check", "h").code == 0


def test_a_function_that_does_nothing_is_told_and_fails_the_check(project):
    write(project, {"m.py": "def f(items: list[int]):\n    sorted(items)\n"})
    assert "returns None" in new("m.py:f").json["notes"][0]
    assert "known-bad" in cli("check", "h", "--set", "gap.draw=50", "--json").json["problems"][0]


def test_recorded_calls_become_examples_and_a_bank(project):
    calls = """import subprocess, sys
from shop import count_repeats
for n in range(60):
    assert count_repeats((n, n)) == count_repeats((n, n)) == 9
count_repeats([1], most=3)
try:
    count_repeats(lambda: 5)
except TypeError:
    pass
subprocess.run([sys.executable, "-c", "import shop; shop.count_repeats(b'child')"], check=True)
"""
    write(project, {"src/calls.py": calls})
    made = new("shop.prices:repeats", "--record", f"cd src && {PYTHON} calls.py").json
    assert made["notes"] == [
        "62 distinct calls were recorded: 10 for the examples and 52 to hold out.",
        "Some calls were left out, for they held `<lambda>`, which cannot be imported.",
    ]
    lines = [
        line
        for name in ("examples", "heldout")
        for line in (project / f"h/{name}.jsonl").read_text().splitlines()
    ]
    wanted = [*([(n, n)] for n in range(60)), {"items": [1], "most": 3}, [b"child"]]
    assert Counter(lines) == Counter(plain.dumps({"input": given}) for given in wanted)
    assert json.loads(cli("check", "h", "--json").out)["ok"]


def test_the_tests_that_were_recorded_stay_out_of_the_brief(project, home):
    cases = [[7_300_000 + n] * (n % 3) + [n] for n in range(60)]
    test = f"from shop import count_repeats\nfor case in {cases}:\n    count_repeats(case)\n"
    write(project, {"src/shop/test_prices.py": test, "src/run.py": "import shop.test_prices"})
    new("shop.prices:repeats", "--record", f"cd src && {PYTHON} run.py")
    listed = "    - ../src/run.py\n    - ../src/shop/test_prices.py\n"
    assert listed in (project / "h/harness.yaml").read_text()
    assert cli("run", "h", "--mage", "manual").code == 3
    (brief,) = (path.read_text() for path in home.rglob("*.brief.md"))
    assert "RATE = 2" in brief
    assert sum(str(case) in brief or str(case).replace(" ", "") in brief for case in cases) == 10


@pytest.mark.parametrize(
    ("source", "more", "said"),
    [
        ("m.py", [], "does not name a function"),
        ("none.py:f", [], "no such file"),
        ("no.such:f", [], "No module `no.such`"),
        ("shop.prices:repeat", [], "Did you mean `repeats`?"),
        ("shop.prices:repeats", ["--template", "suite"], "does not go with --from"),
        ("shop.prices:other", [], "takes no arguments"),
        ("shop.prices:repeats", ["--record", "exit 3"], "status 3 without a call"),
        ("m.py:C.methd", [], "defines no method `methd`"),
        ("m.py:later", [], "takes no arguments"),
        ("m.py:make", [], "a value of type m.C"),
        ("needs.py:f", [], "No module named 'absent'"),
        ("broken.py:f", [], "line 1: SyntaxError"),
    ],
)
def test_what_cannot_be_done_gets_one_message_and_leaves_no_folder(project, source, more, said):
    files = {
        "m.py": "class C:\n    def method(self): ...\nasync def later(): ...\n"
        "def make(n: int):\n    return C()\n",
        "needs.py": "import absent\ndef f(n: int): ...\n",
        "broken.py": "def f(:\n",
    }
    write(project, files)
    ran = new(source, *more, folder="new/h")
    assert (ran.code, said in ran.json["error"]) == (2, True), ran.err
    assert not (project / "new").exists()
