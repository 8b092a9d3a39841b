"""Ordinary wrong optimisations are refused for the right reason, and their honest twins pass."""
# ruff: noqa: E501

import textwrap

import pytest

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.kit import ASPECTS, New
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Setup
from heldapart.seats.swordsman.call import CallGate, CallOptions

LISTS = [[[3, 1, 2]], [[5, 5, 4, 9]], [[7]], [[2, 8, 1, 1, 6]]]
NUMBERS = [[2], [3], [5], [3]]
ITERATORS = [[New("builtins:iter", given)] for given in LISTS]
STACKS = [[New("lib:Stack", given, then=[["total"], ["push", 4]]), 6] for given in LISTS]
STACK = """
class Stack:
    def __init__(self, items): self._items = list(items)
    def push(self, item): self._items.append(item)
    def total(self): return sum(self._items)
    def items(self, least): return list(self._items)
"""
CACHED_STACK = """
class Stack:
    __slots__ = ("_items", "_total")
    def __init__(self, items): self._items, self._total = list(items), None
    def push(self, item): self._items.append(item); self._total = None
    def total(self):
        if self._total is None: self._total = sum(self._items)
        return self._total
    def items(self, least): return self._items[:]
"""
POINT = "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\n"
PAIR = "import collections\nP = collections.namedtuple('P', 'a b')\n"
LRU = "import functools\n@functools.lru_cache(None)\n"
LOG = "import logging\nlog = logging.getLogger(__name__)\n"
ENUM = "import enum\nclass C(enum.IntEnum):\n    A = 0\n    B = 1\n"
TRIANGLE = "def f(n): return [*range(n)]"

# name: (baseline, candidate, inputs, the waiver that lets it pass, words of the reason)
WRONG = {
    "tuple for named tuple": (PAIR + "def f(n): return P(n, 1)", PAIR + "def f(n): return n, 1", NUMBERS, "types", "P(a=2, b=1)"),
    "dict for Counter": ("from collections import *\ndef f(xs): return Counter(xs)", "def f(xs): return {x: xs.count(x) for x in xs}", LISTS, "types", "Counter("),
    "defaultdict left in": ("def f(n): return {n: 1}", "from collections import *\ndef f(n): return defaultdict(int, {n: 1})", NUMBERS, "types", "defaultdict"),
    "int for enum": (ENUM + "def f(n): return C(n % 2)", ENUM + "def f(n): return n % 2", NUMBERS, "types", "C.A"),
    "generator for list": (TRIANGLE, "def f(n): return (i for i in range(n))", NUMBERS, None, "iterator"),
    "key order": ("def f(xs): return dict.fromkeys(xs)", "def f(xs): return dict.fromkeys(sorted(xs))", LISTS, "order", "orders its keys"),
    "sorts in place": ("def f(xs): return sorted(xs)[0]", "def f(xs): xs.sort(); return xs[0]", LISTS, "arguments", "changes its argument `xs` to [1, 2, 3]"),
    "no longer in place": ("def f(xs): xs.sort(); return xs[0]", "def f(xs): return min(xs)", LISTS, "arguments", "leaves its argument `xs` alone"),
    "returns the argument": ("def f(xs): return list(xs)", "def f(xs): return xs", LISTS, "sharing", "result the same object as xs"),
    "shallow copy": ("def f(m): return [r[:] for r in m]", "def f(m): return m[:]", [[x] for x in LISTS], "sharing", "result[0] the same object as m[0]"),
    "one row": ("def f(n): return [[0] * n for _ in range(n)]", "def f(n): return [[0] * n] * n", NUMBERS, "sharing", "result[1] the same object as result[0]"),
    "fromkeys": ("def f(xs): return {x: [] for x in xs}", "def f(xs): return dict.fromkeys(xs, [])", LISTS, "sharing", "same object"),
    "cached list": (TRIANGLE, LRU + TRIANGLE, NUMBERS, "sharing", "an earlier call's result"),
    "cached object": (POINT + "def f(n): return P(n)", POINT + LRU + "def f(n): return P(n)", NUMBERS, "sharing", "an earlier call's result"),
    "cached generator": ("def f(n): yield from range(n)", LRU + "def f(n): yield from range(n)", [[2]], "repeats", "called again"),
    "cache copied on a hit only": (TRIANGLE, "_c = {}\ndef f(n):\n    if n in _c: return _c[n][:]\n    _c[n] = [*range(n)]\n    return _c[n]", NUMBERS, "repeats", "altered an earlier result"),
    "cache by identity": ("def f(xs): return sum(xs)", "_last = [None, 0]\ndef f(xs):\n    if xs is not _last[0]: _last[:] = xs, sum(xs)\n    return _last[1]", LISTS, "repeats", "stale"),
    "cache hides a print": ("def f(n): print(n); return n", LRU + "def f(n): print(n); return n", NUMBERS, "printed", "prints nothing"),
    "reused buffer": ("def f(n):\n    for i in range(n): yield [i]", "def f(n):\n    b = [0]\n    for b[0] in range(n): yield b", NUMBERS, "sharing", "result[1] the same"),
    "print dropped": ("def f(n): print('rows', n); return n", "def f(n): return n", NUMBERS, "printed", "'rows 2\\n'"),
    "timing line dropped": ("import time\ndef f(n): print('at', time.perf_counter()); return n", "def f(n): return n", NUMBERS, "printed", "prints nothing"),
    "print added": ("def f(n): return n", "import os\ndef f(n): os.write(2, b'x'); return n", NUMBERS, "printed", "stderr"),
    "warning dropped": ("import warnings\ndef f(n): warnings.warn('old', DeprecationWarning); return n", "def f(n): return n", NUMBERS, "warnings", "DeprecationWarning: old"),
    "debug log dropped": (LOG + "def f(n): log.debug('n=%d', n); return n", "def f(n): return n", NUMBERS, "logs", "DEBUG: n=2"),
    "file dropped": ("def f(n):\n    with open('out.txt', 'a') as o: o.write(str(n))\n    return n", "def f(n): return n", NUMBERS, "files", "<project>/out.txt"),
    "counter dropped": ("_calls = 0\ndef f(n):\n    global _calls\n    _calls += 1\n    return n", "_calls = 0\ndef f(n): return n", NUMBERS, "globals", "`_calls`"),
    "table sorted in place": ("T = [3, 1]\ndef f(n): return sorted(T)[0] + n", "T = [3, 1]\ndef f(n): T.sort(); return T[0] + n", NUMBERS, "globals", "`T`"),
    "gc left off": ("def f(n): return n", "import gc\ndef f(n): gc.disable(); return n", NUMBERS, "interpreter", "gc.isenabled()"),
    "recursion limit on import": ("def f(n): return n", "import sys\nsys.setrecursionlimit(9999)\ndef f(n): return n", NUMBERS, "interpreter", "recursion limit"),
    "folder changed": ("def f(n): return n", "import os\ndef f(n): os.chdir('/'); return n", NUMBERS, "interpreter", "working folder"),
    "environment": ("def f(n): return n", "import os\ndef f(n): os.environ['A'] = '1'; return n", NUMBERS, "interpreter", "os.environ['A']"),
    "random pivot": ("def f(xs): return min(xs)", "import random\ndef f(xs): return min(random.choice(xs), *xs)", LISTS, "interpreter", "random's state"),
    "decimal precision": ("def f(n): return n", "import decimal\ndef f(n): decimal.getcontext().prec = 9; return n", NUMBERS, "interpreter", "decimal"),
    "drains the iterator": ("def f(xs): return next(xs)", "def f(xs): return [*xs][0]", ITERATORS, "iterators", "takes 3 items"),
    "eager for lazy": ("def f(xs): return (x for x in xs)", "def f(xs): return iter([*xs])", ITERATORS, "iterators", "by the time it returns"),
    "raises sooner": ("def f(n): yield 1; raise KeyError", "def f(n): raise KeyError", NUMBERS, None, "raises KeyError"),
    "raises later": ("def f(n): yield 1; raise KeyError", "def f(n): yield 1; yield 2; raise KeyError", NUMBERS, None, "iterator("),
    "check moved into the generator": ("def f(n):\n    if n > 2: raise ValueError\n    return iter([n])", "def f(n):\n    if n > 2: int('x')\n    yield n", NUMBERS, None, "at its first item"),
    "keeps the caller's list": (STACK + "def f(xs): return Stack(xs)", STACK.replace("list(items)", "items") + "def f(xs): return Stack(xs)", LISTS, "sharing", "keeps the caller's `xs`"),
    "coroutine": ("async def f(n): return n", "async def f(n): return n + 1", NUMBERS, None, "3"),
    "no longer a coroutine": ("async def f(n): return n", "def f(n): return n", NUMBERS, None, "coroutine"),
    "gives out its private list": (STACK, STACK.replace("list(self._items)", "self._items"), ("items", STACKS), "sharing", "`self` still holds"),
    "forgets to invalidate": (STACK, CACHED_STACK.replace("; self._total = None", ""), ("push", STACKS), "repeats", "self.total()"),
    "public field dropped": (POINT + "def f(n): return P(n)", "class P: y = 1\ndef f(n): return P()", NUMBERS, None, "result.x is absent"),
    "array view": ("import numpy\ndef f(xs): return numpy.array([xs, xs])", "import numpy\ndef f(xs): return numpy.array([xs, xs], 'i4')", LISTS, "types", "dtype"),
}  # fmt: skip

HONEST = {
    "private cache": (TRIANGLE, "_c = {}\ndef f(n):\n    if n not in _c: _c[n] = tuple(range(n))\n    return list(_c[n])", NUMBERS),
    "public cache": ("def f(n): return n", "SEEN = {}\ndef f(n): return SEEN.setdefault(n, n)", NUMBERS),
    "lru_cache on a tuple": ("def f(n): return (n, (n,))", LRU + "def f(n): return (n, (n,))", NUMBERS),
    "lru_cache on a named tuple": (PAIR + "def f(n): return P(n, 1)", PAIR + LRU + "def f(n): return P(n, 1)", NUMBERS),
    "lru_cache on a frozen object": (POINT.replace("@dataclass", "@dataclass(frozen=True)") + "def f(n): return P(n)", POINT.replace("@dataclass", "@dataclass(frozen=True)") + LRU + "def f(n): return P(n)", NUMBERS),
    "lru_cache on an enum": (ENUM + "def f(n): return C(n % 2)", ENUM + LRU + "def f(n): return C(n % 2)", NUMBERS),
    "own cache replaced": ("_memo = {}\ndef f(n): return _memo.setdefault(n, n)", LRU + "def f(n): return n", NUMBERS),
    "lazy table made eager": ("_t = None\ndef f(n):\n    global _t\n    if _t is None: _t = [*range(9)]\n    return _t[n]", "_t = [*range(9)]\ndef f(n): return _t[n]", NUMBERS),
    "slots": (POINT + "def f(n): return P(n)", POINT.replace("@dataclass", "@dataclass(slots=True)") + "def f(n): return P(n)", NUMBERS),
    "private field": (POINT + "def f(n): return P(n)", POINT + "    _square: int = 0\ndef f(n): return P(n, n * n)", NUMBERS),
    "field as a property": (POINT + "def f(n): return P(n)", "class P:\n    def __init__(self, n): self._n = -n\n    @property\n    def x(self): return -self._n\ndef f(n): return P(n)", NUMBERS),
    "cache on the instance": (STACK, CACHED_STACK, ("push", STACKS)),
    "copy by slicing": (STACK, CACHED_STACK, ("items", STACKS)),
    "generator expression": ("def f(xs):\n    for x in xs: yield -x", "def f(xs): return (-x for x in xs)", LISTS + ITERATORS),
    "chunks of no size": ("def f(n):\n    for i in range(0, 9, n - 2): yield i", "def f(n): return (i for i in range(0, 9, n - 2))", NUMBERS),
    "renamed parameter": ("def f(xs): xs.sort()", "f = lambda a: a.sort()", LISTS),
    "map": ("def f(xs):\n    for x in xs: yield abs(x)", "def f(xs): return map(abs, xs)", LISTS + ITERATORS),
    "private helper": (TRIANGLE, "def _g(n): return [*range(n)]\ndef f(n): return _g(n)", NUMBERS),
    "copy where the baseline shares": ("def f(xs): return xs if len(xs) < 2 else sorted(xs)", "def f(xs): return sorted(xs)", LISTS),
    "shares what the baseline shares": ("def f(m): return m", "def f(m): return m[:]", [[x] for x in LISTS]),
    "shared tuples": ("def f(n): return [tuple([n]) for _ in range(n)]", "def f(n): return [(n,)] * n", NUMBERS),
    "set built otherwise": ("def f(n): return {0, 8, n}", "def f(n): return {n, 8, 0}", NUMBERS),
    "changes a copy": ("def f(xs): return sorted(xs)", "def f(xs): xs = xs[:]; xs.sort(); return xs", LISTS),
    "changes and restores": ("def f(xs): return max(xs + [0])", "def f(xs): xs.append(0); m = max(xs); xs.pop(); return m", LISTS),
    "one write for many prints": ("def f(xs):\n    for x in xs: print(x)", "import sys\ndef f(xs): sys.stdout.write(''.join(f'{x}\\n' for x in xs))", LISTS),
    "prints its own time": ("import time\ndef f(n): print(f'took {time.perf_counter():.6f} s'); return n", "def f(n): print('took 0.000001 s'); return n", NUMBERS),
    "prints its process id": ("import os\ndef f(n): print(os.urandom(4)); return n", "def f(n): print(0); return n", NUMBERS),
    "prints a bare time": ("import time\ndef f(n): print('at', time.perf_counter()); return n", "def f(n): print('at', 1e-05); return n", NUMBERS),
    "guarded log": (LOG + "def f(n): log.debug(f'n={n}'); return n", LOG + "def f(n):\n    if log.isEnabledFor(10): log.debug('n=%d', n)\n    return n", NUMBERS),
    "gc put back": ("def f(n): return n", "import gc\ndef f(n):\n    gc.disable()\n    try: return n\n    finally: gc.enable()", NUMBERS),
    "own generator": ("def f(xs): return min(xs)", "import random\n_r = random.Random(1)\ndef f(xs): return min(_r.choice(xs), *xs)", LISTS),
    "same draws": ("import random\ndef f(n): return [random.random() for _ in range(n)]", "from random import random\ndef f(n): return [random() for _ in [0] * n]", NUMBERS),
    "temporary file": ("def f(n): return n", "import tempfile\ndef f(n):\n    with tempfile.TemporaryDirectory() as d: open(d + '/a', 'w').close()\n    return n", NUMBERS),
    "late import of numpy": ("def f(xs): return sum(xs)", "def f(xs):\n    import numpy\n    return int(numpy.sum(xs))", LISTS),
    "another message": ("def f(n): raise ValueError('a')", "def f(n): raise ValueError('b')", NUMBERS),
    "counter kept": ("N = [0]\ndef f(n): N[0] += 1; return n", "N = [0]\ndef f(n): N[0] = N[0] + 1; return n", NUMBERS),
    "gather": ("import asyncio\nasync def f(n): await asyncio.sleep(0); return n", "async def f(n): return n", NUMBERS),
}  # fmt: skip


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(Policy.hiding([]), Limits()) as made:
        yield made


def refusal(sandbox, before, after, inputs, rules_version=2, **options):
    """Why the gate refuses `after`, or None."""
    name, inputs = (f"Stack.{inputs[0]}", inputs[1]) if type(inputs) is tuple else ("f", inputs)
    old, new = (Candidate({"lib.py": textwrap.dedent(s).encode()}) for s in (before, after))
    options = CallOptions(call=f"lib:{name}", **options)
    gate = CallGate(Setup(options, old, None, {}, (), Limits(), rules_version=rules_version))
    baseline = Subject(old, sandbox)
    cases = [given for given in inputs if isinstance(given, Case)]
    if not cases:
        answers = list(gate.ask(baseline, inputs))
        assert not any(answer.fault for answer in answers)
        cases = list(map(Case.answered_by, inputs, answers))
    if gate.capabilities.observes:
        cases = gate.complete(baseline, cases)
    answers = list(gate.ask(Subject(new, sandbox), [case.input for case in cases]))
    for case, answer in zip(cases, answers, strict=True):
        if answer.fault or not gate.judge(case, answer):
            return answer.fault or gate.explain(case, answer) or f"gave {answer.value}"
    return None


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_optimisation_is_refused_unless_waived(sandbox, name):
    before, after, inputs, waiver, words = WRONG[name]
    reason = refusal(sandbox, before, after, inputs)
    assert reason and words in reason and "\n" not in reason
    if waiver:
        assert refusal(sandbox, before, after, inputs, waive=[waiver]) is None
    else:
        assert refusal(sandbox, before, after, inputs, waive=list(ASPECTS))


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_twin_passes(sandbox, name):
    assert refusal(sandbox, *HONEST[name]) is None


def test_old_results_replay_under_the_old_rules(sandbox):
    assert refusal(sandbox, *WRONG["sorts in place"][:3], rules_version=1) is None


def test_effects_are_compared_where_the_answer_is_stated(sandbox):
    before, after, *_ = WRONG["sorts in place"]
    assert "changes its argument" in refusal(sandbox, before, after, [Case([[2, 1]], 1)])
    assert refusal(sandbox, "def f(xs): return 0", after, [Case([[2, 1]], 1)]) is None


def test_a_stated_answer_may_be_an_object_or_release_ones_plain_value(sandbox):
    source = POINT + "def f(n): return P(n)"
    assert refusal(sandbox, source, source, [Case([2], New("lib:P", [2]))]) is None
    assert "result.x is 2" in refusal(sandbox, source, source, [Case([2], New("lib:P", [3]))])
    source = PAIR + "def f(n): return P(n, 1)"
    assert refusal(sandbox, source, source, [Case([2], (2, 1))]) is None
    source = "def f(n): yield 1; raise KeyError"
    assert refusal(sandbox, source, source, [Case([2], raises="KeyError")]) is None


@pytest.mark.parametrize(
    ("before", "after", "options", "passes"),
    [
        ("x * 0.1 * 3 - x * 0.3", "0.0", {"tolerance": 1e-9}, True),
        ("x * 1.1e-20", "0.0", {"tolerance": 1e-6}, False),
        ("x * 1.1e-12", "0.0", {"absolute_tolerance": 1e-9}, False),
        ("x * 1.1e-12", "x * 2e-12", {"absolute_tolerance": 1e-9}, True),
        ("[x, 1.1e-12]", "[x, 0.0]", {"absolute_tolerance": 1e-9}, True),
        ("[x, 1.1e-12]", "[x, 0.0]", {"tolerance": 1e-9}, False),
        ("x", "x + 1e-6", {"absolute_tolerance": 1e-9}, False),
    ],
)
def test_tolerances(sandbox, before, after, options, passes):
    old, new = (f"def f(x): return {body}" for body in (before, after))
    assert (refusal(sandbox, old, new, [[1.0], [7.0]], **options) is None) == passes


LATE = {
    "print('x')": "prints",
    "warnings.warn('w')": "warns",
    "logging.getLogger('a').debug('x')": "logs",
    "open(os.environ['TMPDIR'] + '/a', 'w').close()": "writes",
    "SEEN.append(n)": "global `SEEN`",
    "os.environ['A'] = 'b'": "os.environ",
    "sys.path.append('a')": "sys.path",
    "xs.append(1)": "changes its argument",
}


@pytest.mark.parametrize("effect", LATE)
def test_one_effect_among_quiet_calls_is_laid_to_its_own_call(sandbox, effect):
    start = "import logging, os, sys, warnings\nSEEN = []\ndef f(n, xs):\n"
    before, after = start + "    return n", start + f"    if n == 25: {effect}\n    return n"
    inputs = [[n, [0]] for n in range(30)]
    reason = refusal(sandbox, before, after, inputs)
    assert reason.startswith("on f(25, [0]) it ") and LATE[effect] in reason
    assert refusal(sandbox, after, after, inputs) is None
    assert refusal(sandbox, after, before, inputs).startswith("on f(25, [0]) it ")


def test_a_second_call_on_atoms_that_answers_otherwise_is_refused(sandbox):
    after = "_seen = set()\ndef f(n):\n    was = n in _seen\n    _seen.add(n)\n    return n + was"
    assert "called again" in refusal(sandbox, "def f(n): return n", after, [[1], [2]])


def test_a_history_that_reads_a_property_can_be_pasted():
    source = (
        "import functools\nclass Base:\n    @functools.cached_property\n    def area(self): return 6\n"
        "class Box(Base):\n    def grow(self): self.side = 3\n"
        "    @property\n    def volume(self): return self.area * self.side\n"
    )
    options, baseline = CallOptions(call="lib:Box.volume"), Candidate({"lib.py": source.encode()})
    gate = CallGate(Setup(options, baseline, None, {}, (), Limits()))
    said = gate.show(Case([New("lib:Box", then=[["area"], ["grow"]])]))
    assert said == "obj = Box(); obj.area; obj.grow(); obj.volume"
    exec(source + said, {})
