"""`heldapart vet` from end to end, in the sandbox."""

import json
import subprocess
import sys
import textwrap

import pytest
from support import cli, write
from support.pythons import environment
from support.repositories import commit, everything_in, git, vet

import heldapart

QUICK = ("--search", "1")
LIBRARY = """
import asyncio, functools, os, time

LIMIT = 10


def unique(items):
    found = []
    for item in items:
        if item not in found:
            found.append(item)
    return found


def doubled(items):
    for item in items:
        yield 2 * item


def median(numbers):
    return sorted(numbers)[len(numbers) // 2]


def digits(number):
    return [int(digit) for digit in str(abs(number))]


def apply_all(callback, items):
    return [callback(item) for item in items]


async def fetch(names):
    await asyncio.sleep(0)
    return [name.lower() for name in names]


def capped(number):
    return min(number, LIMIT)


def scaled(array):
    return array / 2


def tags(words):
    return list(set(words))


class Token:
    def __init__(self, name):
        self.name = name


def tokens(names):
    return [token.name for token in {Token(name) for name in names}]


def stamp(name):
    return {"name": name, "at": time.time(), "where": os.getcwd(), "took": time.perf_counter()}


def mean(numbers):
    return sum(numbers) / len(numbers)


class Basket:
    def __init__(self):
        self._prices = []

    def add(self, price):
        self._prices.append(price)

    def total(self):
        return sum(self._prices)
"""
TESTS = """
import asyncio
import numpy
from shop import *

class Big(Basket):
    pass

def test_unique(): assert unique([1, 2, 2, 3]) == [1, 2, 3]
def test_doubled(): assert list(doubled([1, 2])) == [2, 4]
def test_median(): assert median([3, 1, 2]) == 2
def test_digits(): assert digits(12) == [1, 2]
def test_apply_all(): assert apply_all(lambda x: x + 1, [1, 2]) == [2, 3]
def test_fetch(): assert asyncio.run(fetch(["Ab"])) == ["ab"]
def test_capped(): assert capped(9) == 9
def test_scaled(): assert scaled(numpy.array([2.0, 4.0])).tolist() == [1, 2]
def test_tags(): assert sorted(tags(list("abcdefgab"))) == list("abcdefg")
def test_tokens(): assert sorted(tokens(list("abcde"))) == list("abcde")
def test_stamp(): assert stamp("a")["name"] == "a"
def test_mean(): assert abs(mean([0.1, 0.2, 0.3]) - 0.2) < 1e-9
def test_known_failure(): assert False

def test_basket():
    basket = Big()
    basket.add(2)
    basket.add(3)
    assert basket.total() == 5
"""
WRONG = {
    "    found = []\n": "    return sorted(set(items))\n    found = []\n",
    "for item in items:\n        yield 2 * item": "return iter([2 * item for item in items])",
    "return sorted(numbers)[": "numbers.sort()\n    return numbers[",
    "def digits": "@functools.cache\ndef digits",
    "[callback(item) for item in items]": "[callback(item) for item in items if item]",
    "name.lower()": "name.casefold()",
    "LIMIT = 10": "LIMIT = 9",
    "return array / 2": "return array // 2",
    "return sum(self._prices)": "if not hasattr(self, '_sum'):\n"
    "            self._sum = sum(self._prices)\n        return self._sum",
}
HONEST = {
    "[callback(item) for item in items]": "list(map(callback, items))",
    "return list(set(words))": "return list(set(list(words)[::-1]))",
    "{Token(name) for name in names}": "set([Token(name) for name in names][::-1])",
    '{"name": name, "at"': '{"name": (name,)[0], "at"',
    "self._prices = []": "self._sum = 0",
    "self._prices.append(price)": "self._sum += price",
    "return sum(self._prices)": "return self._sum",
    "sum(numbers) / len(numbers)": "sum(numbers) * (1 / len(numbers))",
}


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def shop(tmp_path):
    files = {"src/shop/__init__.py": LIBRARY, "tests/test_shop.py": TESTS}
    commit(tmp_path / "shop", files)
    return tmp_path / "shop"


def test_faults_that_the_tests_miss_are_found(shop):
    commit(shop, {"src/shop/__init__.py": edited(LIBRARY, WRONG)})
    ran = vet(shop, "HEAD~1..HEAD", "--search", "4", "--json")
    assert (ran.code, ran.json["verdict"], ran.json["behaviour"]) == (1, "mirage", "differs")
    calls = "\n".join(found["call"] for found in ran.json["differences"])
    names = ("unique", "doubled", "median", "digits", "apply_all", "fetch", "capped", "scaled")
    assert [name for name in (*names, ".total") if f"{name}(" not in calls] == []
    pasted = [found["test"] for found in ran.json["differences"] if found["test"]]
    write(shop, {"test_pasted.py": "\n".join(pasted)})

    def outcome():
        command = [
            sys.executable,
            "-B",
            "-m",
            "pytest",
            "-q",
            "-o",
            "pythonpath=src",
            "test_pasted.py",
        ]
        return subprocess.run(
            command, cwd=shop, capture_output=True, text=True
        ).stdout.splitlines()[-1]

    assert outcome().startswith(f"{len(pasted)} failed in") and len(pasted) >= 3
    git(shop, "checkout", "-q", "HEAD~1")
    assert outcome().startswith(f"{len(pasted)} passed in")


def test_order_by_address_or_hash_times_paths_private_fields_and_rounding_are_no_alarm(shop):
    write(shop, {"src/shop/__init__.py": edited(LIBRARY, HONEST)})
    ran = vet(shop, *QUICK, "--json")
    assert ran.json["verdict"] == "validated", ran.json["reason"]
    counts = ran.json["details"]["counts"]
    assert counts["watched"] >= 6 and counts["variants"] > 50 and counts["failing_before"] == 1


SMALL = """
def count(items):
    if items == "secret word":
        raise ValueError("no")
    return len([item for item in items if items.count(item) > 1])
"""
FAST = """
from collections import Counter


def count(items):
    if items == "secret word":
        raise ValueError("no")
    items.count
    keys = Counter(items)
    return sum(number for number in keys.values() if number > 1)
"""
UNITTEST = """
import unittest
from repeats import count

class Count(unittest.TestCase):
    def test_count(self):
        self.assertEqual(count("abca"), 2)

    def test_refusal(self):
        self.assertRaises(ValueError, count, "secret word")
"""
BENCH = """
import random, sys, time
from repeats import count
rng, start = random.Random(int(sys.argv[1])), time.perf_counter()
found = count([rng.randrange(9000) for _ in range(3000)])
print("repeats", found, f"in {time.perf_counter() - start:.1f}")
"""
WITH_UNITTEST = (*QUICK, "--tests", "python -m unittest")


@pytest.fixture
def small(tmp_path):
    commit(tmp_path / "small", {"repeats/__init__.py": SMALL, "test_repeats.py": UNITTEST})
    return tmp_path / "small"


def test_a_speed_up_is_signed_with_both_commits_and_replays_elsewhere(small, tmp_path, monkeypatch):
    base = git(small, "rev-parse", "HEAD")
    moved = {"repeats/__init__.py": "from ._fast import count\n", "repeats/_fast.py": FAST}
    head = commit(small, moved)
    write(small, {"bench.py": BENCH})
    installed = {"repeats/__init__.py": "raise SystemExit('the installed copy')"}
    python = environment(tmp_path / "env", files=installed)
    before = everything_in(small)
    words = ("--workload", "python bench.py {seed}", "--python", python, "--json")
    ran = vet(small, "HEAD~1..HEAD", *WITH_UNITTEST, *words)
    assert (ran.code, ran.json["behaviour"]) == (0, "same"), ran.json["reason"]
    assert ran.json["interval"][0] <= ran.json["metrics"]["time"] < 0.7
    assert everything_in(small) == before
    for form in ("result", "bundle"):
        assert cli("export", ran.json["kappa"], "--format", form, "-o", tmp_path / form).code == 0
    result = (tmp_path / "result").read_text()
    proof = json.loads(result)["witness"]["proof"]
    assert (proof["base"], proof["head"]) == (base, head) and "/tmp" not in result
    assert proof["ran"]["added"]["repeats/_fast.py"] and proof["counts"]["tests"] == 2
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "other"))
    checked = cli("verify", tmp_path / "bundle", "--replay", "--json")
    assert checked.json["ok"], checked.json["problems"]


def test_an_intended_difference_is_accepted_by_an_id_that_holds(small, tmp_path, monkeypatch):
    write(small, {"repeats/__init__.py": SMALL.replace('"no"', '"not that"')})
    (found,) = vet(small, *WITH_UNITTEST, "--json").json["differences"]
    assert (
        found["call"] == "count('secret word')" and found["after"] == "raises ValueError: not that"
    )
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "other"))
    ran = vet(small, *WITH_UNITTEST, "--accept", found["id"], "--format", "markdown")
    assert ran.code == 0 and f"Accepted as intended: {found['id']}" in ran.out


def test_a_line_that_nothing_runs_is_unknown_and_a_failing_test_fails(small):
    hidden = SMALL.replace(
        "    return", "    if hash(repr(items)) == 7:\n        return 0\n    return"
    )
    write(small, {"repeats/__init__.py": hidden})
    ran = vet(small, *WITH_UNITTEST, "--json")
    assert (ran.code, ran.json["verdict"], ran.json["behaviour"]) == (1, "unproven", "unknown")
    assert [(line["path"], line["line"]) for line in ran.json["unreached"]] == [
        ("repeats/__init__.py", 6)
    ]
    excuse = UNITTEST.replace('"abca"), 2', '"abca"), 4')
    write(small, {"repeats/__init__.py": SMALL.replace("> 1", "> 0"), "test_repeats.py": excuse})
    ran = vet(small, *WITH_UNITTEST, "--json")
    assert (ran.json["verdict"], ran.json["behaviour"]) == ("failed", "differs")
    assert ran.json["differences"][0]["call"] == "test_repeats.Count.test_count"


def test_a_change_that_only_private_calls_reach_is_unknown(tmp_path):
    test = "from lib import _half\nassert _half(4) == 2\n"
    commit(tmp_path, {"lib.py": "def _half(n):\n    return n // 2\n", "test_lib.py": test})
    write(tmp_path, {"lib.py": "def _half(n):\n    return n >> 1\n"})
    vetted = heldapart.vet(folder=tmp_path, tests="python test_lib.py", search=1)
    assert vetted.behaviour == "unknown" and "no call of the public API" in vetted.reason


def test_compiled_code_needs_a_build_line_and_the_result_says_what_was_not_watched(tmp_path):
    source = "int twice(int n) { return 2 * n; }\n"
    module = """
        import ctypes, os
        _library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "twice.so"))
        def twice(n):
            return _library.twice(n) if type(n) is int and abs(n) < 1000 else None
    """
    test = "from native import twice\nassert twice(4) == 8\n"
    files = {"native/twice.c": source, "native/__init__.py": textwrap.dedent(module)}
    commit(tmp_path, files | {"test_native.py": test, ".gitignore": "*.so\n"})
    build = "gcc -shared -fPIC -o native/twice.so native/twice.c"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)

    def vetted(body, **how):
        write(tmp_path, {"native/twice.c": source.replace("2 * n", body)})
        return heldapart.vet(folder=tmp_path, tests="python test_native.py", search=0.5, **how)

    assert "nothing compiled it" in vetted("n + n").reason
    assert "native/twice.c cannot be watched" in vetted("n + n", build=build).reason
    assert vetted("n + 4", build=build).behaviour == "differs"


@pytest.mark.parametrize(
    ("files", "words", "said"),
    [
        (
            {"test_more.py": "import absent\n"},
            ("--tests", "pytest"),
            "cannot be collected: test_more.py",
        ),
        ({}, ("--tests", "no-such-runner"), "not found"),
        ({}, ("--tests", "sleep 4; no-such-runner"), "not found"),
        ({"bench.py": "1 / 0\n"}, ("--workload", "python bench.py"), "ZeroDivisionError"),
        ({"bench.py": "print(1)\n"}, ("--workload", "python bench.py"), "too short to time"),
    ],
)
def test_a_base_that_cannot_be_checked_gets_one_message(small, files, words, said):
    commit(small, files)
    write(small, {"repeats/__init__.py": FAST})
    ran = vet(small, *words)
    assert ran.code == 2 and said in ran.err and "Traceback" not in ran.err


PADDING = """
def _padded(text, width):
    return text + " " * (width - len(text))


def cell(text):
    return _padded(text[:8], 8)
"""


@pytest.mark.parametrize(("result", "behaviour"), [("text", "same"), ("''", "unknown")])
def test_a_line_that_no_public_call_runs_counts_only_if_direct_calls_agree(
    tmp_path, result, behaviour
):
    commit(tmp_path, {"lib.py": PADDING, "test_lib.py": "from lib import cell\ncell('abc')\n"})
    guarded = PADDING.replace("width):\n", f"width):\n    if width < 1:\n        return {result}\n")
    write(tmp_path, {"lib.py": guarded})
    vetted = heldapart.vet(folder=tmp_path, tests="python test_lib.py", search=1)
    assert vetted.behaviour == behaviour, vetted.reason
    assert ("1 only when their function was called" in vetted.reason) == (behaviour == "same")


def test_watching_leaves_a_test_its_random_inputs(tmp_path):
    test = "import random, lib\nfor _ in range(5):\n    lib.half(random.randrange(10**6))\n"
    commit(tmp_path, {"lib.py": "def half(n):\n    return n // 2\n", "test_lib.py": test})
    write(tmp_path, {"lib.py": "def half(n):\n    return divmod(n, 2)[0]\n"})
    vetted = heldapart.vet(folder=tmp_path, tests="python test_lib.py", search=0.2)
    assert vetted.details["counts"]["watched"] == 5


def test_a_frame_is_varied_and_written_out(tmp_path):
    pytest.importorskip("pandas")
    code = "def shops(frame):\n    return list(frame['shop'].unique())\n"
    test = "import lib, pandas\nlib.shops(pandas.DataFrame({'shop': [1, 2, 3]}))\n"
    commit(tmp_path, {"lib.py": code, "test_lib.py": test})
    write(tmp_path, {"lib.py": code.replace("list", "sorted")})
    found = heldapart.vet(folder=tmp_path, tests="python test_lib.py", search=2).differences[0]
    assert found["call"].startswith("shops(pandas.DataFrame({'shop': [")


DECORATOR = """
def clipped(most):
    def decorator(function):
        def wrapper(number):
            return min(function(number), most)

        return wrapper

    return decorator
"""
DECORATED = """
import unittest, lib

@lib.clipped(10)
def double(number):
    return 2 * number

class Double(unittest.TestCase):
    def test_small(self):
        self.assertEqual(double(4), 8)
"""


def test_a_decorator_that_a_test_file_applies_at_import_is_watched(tmp_path):
    commit(tmp_path, {"lib.py": DECORATOR, "test_lib.py": DECORATED})
    write(
        tmp_path, {"lib.py": DECORATOR.replace("min(function(number), most)", "function(number)")}
    )
    vetted = heldapart.vet(folder=tmp_path, tests="python -m unittest", search=0.5)
    assert vetted.differences[0]["before"] == "returns 10"


RELEASES = """
def dashed(word):
    return word.replace("_", "-")


def label(number, tag: str | None = None):
    return f"{number}-{tag}" if tag is not None else str(number)
"""


@pytest.mark.parametrize(
    ("edits", "call"),
    [({"word": "text"}, "dashed(word="), ({"tag is not None": "tag"}, "tag='')")],
)
def test_a_renamed_parameter_and_an_empty_value_for_none_are_tried_first(tmp_path, edits, call):
    test = "import lib\nlib.dashed('a_b')\nlib.label(1)\n"
    commit(tmp_path, {"lib.py": RELEASES, "test_lib.py": test})
    write(tmp_path, {"lib.py": edited(RELEASES, edits)})
    vetted = heldapart.vet(folder=tmp_path, tests="python test_lib.py", search=0.2)
    assert call in vetted.differences[0]["call"]


DOCUMENTED = '''
def half(n):
    """
    >>> half(4)
    2
    """
    return n // 2


def third(n):
    """
    >>> third(9)
    3
    """
    return n // 3
'''


@pytest.mark.parametrize(("offered", "gone"), [("half, third", []), ("half", ["third"])])
def test_code_moves_with_its_doctests_if_it_keeps_its_public_name(tmp_path, offered, gone):
    test = "import lib\ndef test_half():\n    assert lib.half(2) == 1\n"
    commit(tmp_path, {"lib/__init__.py": DOCUMENTED, "test_lib.py": test})
    write(
        tmp_path, {"lib/__init__.py": f"from .core import {offered}\n", "lib/core.py": DOCUMENTED}
    )
    vetted = heldapart.vet(folder=tmp_path, tests="pytest --doctest-modules", search=0.5)
    assert [found["call"] for found in vetted.differences] == gone
    assert vetted.behaviour == ("differs" if gone else "same"), vetted.reason


TABLE = """
PLURALS = {}


def _add(one, many):
    PLURALS[one] = many


def plural(word):
    return PLURALS.get(word, word + "s")


_add("man", "men")
"""


@pytest.mark.parametrize(
    ("text", "behaviour"),
    [(TABLE.replace("_add", "_enter"), "same"), (TABLE + '_add("cat", "kittens")\n', "differs")],
)
def test_a_table_that_is_filled_at_import_is_watched_where_it_is_read(tmp_path, text, behaviour):
    commit(tmp_path, {"lib.py": TABLE, "test_lib.py": "import lib\nlib.plural('cat')\n"})
    write(tmp_path, {"lib.py": text})
    vetted = heldapart.vet(folder=tmp_path, tests="python test_lib.py", search=0.5)
    assert vetted.behaviour == behaviour, vetted.reason


def test_a_syntax_error_is_one_finding_with_its_line(small):
    write(small, {"repeats/__init__.py": SMALL + "def broken(:\n"})
    (found,) = vet(small, *WITH_UNITTEST, "--json").json["differences"]
    assert "repeats/__init__.py, line 6" in found["after"]
