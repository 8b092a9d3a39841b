"""Changed lines, and whether they ran."""

import subprocess
import sys
import textwrap

import pytest

from heldapart.behaviour.reach import Change
from heldapart.behaviour.tracer import Tracer

BASELINE = """
def f(xs, limit=3):
    if limit < 0:
        raise ValueError("negative")
    if not xs:
        return 0
    return sum(xs[:limit])
"""


def run(source, calls):
    tracer, names = Tracer({"m.py": "m.py"}), {}
    exec(tracer.compile(textwrap.dedent(source), "m.py"), names)
    return [names["f"](*call) for call in calls], tracer.take()


def unreached(after, before=BASELINE, calls=(([],), ([1, 2],))):
    change = Change({"m.py": textwrap.dedent(before)}, {"m.py": textwrap.dedent(after)})
    return change.unreached(run(before, calls)[1], run(after, calls)[1])


def test_layout_hints_imports_and_docstrings_are_no_change():
    after = '''
    """A module."""
    from typing import TYPE_CHECKING
    if TYPE_CHECKING:
        Numbers = list[int]
    def f(xs: "Numbers", limit: int = 3) -> int:
        """Adds."""
        if (limit
                < 0):  # never
            import os
            raise ValueError(
                'nega' 'tive'
            )
        if not xs: return 0
        return sum(xs[:limit])
    '''
    change = Change({"m.py": BASELINE}, {"m.py": textwrap.dedent(after)})
    assert not change.marks_before
    assert not change.marks_after


def test_code_moved_to_a_helper_or_another_file_is_no_change():
    guard = '    if limit < 0:\n        raise ValueError("negative")\n'
    helper, rest = f"def _check(limit):\n{guard}", BASELINE.replace(guard, "    _check(limit)\n")
    assert unreached(helper + rest) == []
    change = Change({"m.py": BASELINE}, {"m.py": rest, "checks.py": helper})
    assert [site.text for site in change.added] == ["_check(limit)", "def _check(limit):"]
    assert not change.deleted


def test_the_old_function_kept_as_a_fallback_is_no_change():
    body = textwrap.indent(BASELINE.split("\n", 2)[2], "    ")
    fast = "def f(xs, limit=3):\n    if limit == 3:\n        return sum(xs[:3])\n    else:\n"
    assert unreached(fast + body) == []


@pytest.mark.parametrize(
    ("last_line", "text", "line"),
    [
        ("if len(xs) > 99: return 0\n    return sum(xs[:limit])", "return 0", 7),
        ("return 1 if len(xs) > 99 else sum(xs[:limit])", "1", 7),
        ("return sum(xs[:limit]) + max([], key=lambda x: -x, default=0)", "-x", 7),
        ("return sum(xs[:limit], sum(x * 2 for x in xs if x > 99))", "x * 2", 7),
        ("return (\n        sum(xs[:limit])\n        or min(xs)\n    )", "min(xs)", 9),
        ("try: return sum(xs[:limit])\n    except TypeError: pass", "except TypeError:", 8),
        ("match xs:\n     case [_]: pass\n    return sum(xs[:limit])", "case [_]:", 8),
    ],
)
def test_a_branch_that_never_ran_is_named(last_line, text, line):
    (found,) = unreached(BASELINE.replace("return sum(xs[:limit])", last_line))
    assert (found.text, found.line, found.deleted) == (text, line, False)


def test_a_statement_over_several_lines_and_a_module_level_line_ran():
    after = BASELINE.replace("sum(xs[:limit])", "sum(\n  xs[:limit],\n  START,\n)")
    assert unreached(after + "START = (\n  0\n)\n") == []


def test_a_new_decorator_counts_only_once_its_function_is_called():
    other = "def g():\n    return 1\n"
    (found,) = unreached(f"{BASELINE}@staticmethod\n{other}", BASELINE + other)
    assert found.text == "@staticmethod def g():"
    assert unreached(BASELINE.replace("def f", "@(lambda f: f)\ndef f")) == []


def test_a_deleted_line_must_have_run_in_the_old_version():
    (found,) = unreached("def f(xs, limit=3):\n    return sum(xs[:limit])\n")
    assert str(found) == "m.py:4 (deleted) `raise ValueError('negative')`"


def test_a_replaced_line_is_listed_once_and_keeps_its_id_when_lines_shift():
    after = BASELINE.replace("ValueError", "KeyError")
    (found,), (shifted,) = unreached(after), unreached("\n\n" + after)
    assert shifted.is_accepted({found.id})
    assert found.is_accepted({"m.py:4"})
    assert not shifted.is_accepted({"m.py:4"})


def test_old_code_behind_a_new_condition_is_new():
    (found,) = unreached(BASELINE.replace("if not xs:", "if len(xs) > 99:"))
    assert found.text == "return 0"


def test_probes_change_nothing_that_code_can_see():
    source = """
    from __future__ import annotations
    import enum, sys, typing
    class Colour(enum.Enum):
        "Colours."
        RED = 1
    class Point(typing.NamedTuple):
        x: int
        y: (1 if x else 2) = 0
    def f():
        "Says."
        names = [name for name in globals() if name[0] != "_" or "race" in name]
        return f.__doc__, Colour.__doc__, Point(1), names, sys._getframe().f_lineno, 0 or [] or ""
    """
    plain = {}
    exec(textwrap.dedent(source), plain)
    assert run(source, [()])[0] == [plain["f"]()]


def test_an_installed_tracer_sees_imports_and_threads(tmp_path):
    (tmp_path / "m.py").write_text(BASELINE)
    script = """
    from heldapart.behaviour.tracer import Tracer
    tracer = Tracer({"m.py": "m.py"})
    tracer.install()
    import m, threading
    thread = threading.Thread(target=m.f, args=([],))
    thread.start(), thread.join()
    print(sorted({int(mark.split(":")[1]) for mark in tracer.take()}), tracer.take())
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "[2, 3, 5, 6] set()\n"
    assert not (tmp_path / "__pycache__").exists()
