"""`optimize` from the profile to the branch, in the real sandbox."""

import shutil
from pathlib import Path

import pytest
from support import cli
from support.repositories import commit, everything_in, git

import heldapart
from heldapart.harnesses.repository.optimizing.example import write_example
from heldapart.prompts.briefing import as_text, compose

PACKAGE = """\
    import re

    class Text:
        def __init__(self, text):
            self.text = text

        def search(self, rounds):
            if rounds < 0:
                raise ValueError(rounds)
            for _ in range(rounds):
                found = re.findall(r"(a|b)+c", self.text)
            return len(found)

    def add(count):
        return sum(n * n for n in range(count))
"""
BENCH = """\
    import os, threading, pkg
    thread = threading.Thread(target=pkg.add, args=(100_000,))
    thread.start()
    thread.join()
    if not os.fork():
        pkg.Text("ab" * 200).search(60)
        os._exit(0)
    os.wait()
"""


def test_a_dry_run_ranks_the_work_of_threads_and_forks(tmp_path):
    commit(tmp_path, {"src/pkg/__init__.py": PACKAGE, "bench.py": BENCH})
    before = everything_in(tmp_path)
    plan = heldapart.optimize("python bench.py", folder=tmp_path, tests="true", dry_run=True)
    targets = {target["function"]: target for target in plan["targets"]}
    assert list(targets)[:2] == ["Text.search", "add"] and plan["calls"] == 0
    assert targets["Text.search"]["path"] == "src/pkg/__init__.py"
    assert list(targets["Text.search"]["unreached"]) == [9]
    assert everything_in(tmp_path) == before and heldapart.status() == []


def test_a_decorators_calls_are_those_of_the_function_that_it_returns(tmp_path):
    code = "def summed(f):\n    def inner(n):\n        return sum(range(f(n)))\n    return inner\n"
    bench = "import lib\nsquare = lib.summed(abs)\nfor _ in range(500):\n    square(40_000)\n"
    commit(tmp_path, {"lib/__init__.py": code, "bench.py": bench})
    plan = heldapart.optimize("python bench.py", folder=tmp_path, tests="true", dry_run=True)
    assert (plan["targets"][0]["function"], plan["targets"][0]["calls"]) == ("summed", 500)


def test_a_parked_run_ends_in_its_branch(tmp_path, home):
    write_example(str(tmp_path))
    options = {"folder": tmp_path, "mage": "manual", "approve": "all", "search": 0.3}
    parked = heldapart.optimize(**options, finders=2, branch="faster")
    assert (parked.status, parked.branch) == ("paused", None)
    folder = home / "runs" / parked.run
    briefs = [(folder / f"round-1-finder-{n}.brief.md").read_text() for n in (1, 2)]
    assert len({brief.partition("Work on ")[2].split()[0] for brief in briefs}) == 2
    assert "Arguments: items: list[2000 of str" in briefs[0] and "rng.choices" in briefs[0]
    assert "of numpy, scipy, numba, Cython, it has numpy" in briefs[0]

    (folder / "round-1-finder-1.reply.md").write_text(
        "One pattern, in a new module.\n\n"
        'wordstats/patterns.py\n```python\nimport re\n\nWORD = re.compile("[A-Za-z]+")\n```\n\n'
        "REWRITE wordstats/splitting.py\n```python\nfrom .patterns import WORD\n\n\n"
        "def words(text):\n    return [word.lower() for word in WORD.findall(text + ' ')]\n```\n"
    )
    assert heldapart.resume(parked.run).verdicts == {"validated": 1}
    again = (folder / "round-2-finder-1.brief.md").read_text()
    assert "Work on wordstats/counting.py:commonest" in again

    ended = cli("end", parked.run, "--json").json
    assert ended["branch"] == "faster" and git(tmp_path, "status", "--porcelain") == ""
    changed = git(tmp_path, "diff", "--name-only", "main", "faster").split()
    assert changed == ["wordstats/patterns.py", "wordstats/splitting.py"]
    assert git(tmp_path, "log", "-1", "--format=%s", "faster") == "Speed up words"
    text = Path(ended["pull_request"]).read_text()
    assert "95% interval" in text and "..faster --tests" in text and "Where the time goes" in text
    profiles = heldapart.profiles(parked.run)
    assert profiles["after"]["targets"][0]["function"] == "commonest"


SETUP = """\
import subprocess, sys, sysconfig
if "--help" in sys.argv:
    print("Builds.")
"""
COMPILE = """\
include = "-I" + sysconfig.get_path("include")
subprocess.run(["cc", "-shared", "-fPIC", include, "pkg/_sum.c", "-opkg/_sum.so"], check=True)
"""
EXTENSION = """\
#include <Python.h>
static PyObject *squares(PyObject *self, PyObject *count) {
    long long total = 0, end = PyLong_AsLongLong(count);
    for (long long n = 0; n < end; n++) total += n * n;
    return PyLong_FromLongLong(total);
}
static PyMethodDef methods[] = {{"squares", squares, METH_O, 0}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_sum", 0, -1, methods};
PyMODINIT_FUNC PyInit__sum(void) { return PyModule_Create(&module); }
"""
SQUARES = "def add(count):\n    return sum(n * n for n in range(count))\n"
FAST_PATH = """\
from ._sum import squares

def add(count):
    if type(count) is int and 0 <= count <= 2_000_000:
        return squares(count)
    return sum(n * n for n in range(count))
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_model_adds_c_to_the_build_and_mends_a_line_that_nothing_ran(tmp_path):
    files = {"pkg/__init__.py": SQUARES, "setup.py": SETUP}
    commit(tmp_path, files | {"bench.py": "import pkg\nprint(pkg.add(2_000_000))\n"})
    briefs = []

    def mage(brief):
        briefs.append(as_text(compose(brief, 100_000).request))
        rare = "" if briefs[1:] else "if sys.platform == 'win32':\n    sys.exit('No compiler.')\n"
        setup = SETUP + rare + COMPILE
        return {"setup.py": setup, "pkg/_sum.c": EXTENSION, "pkg/__init__.py": FAST_PATH}

    commands = {"tests": "true", "build": "python setup.py", "search": 0.3}
    run = heldapart.optimize(
        "python bench.py", folder=tmp_path, mage=mage, approve="all", rounds=2, **commands
    )
    assert run.verdicts == {"unproven": 1, "validated": 1}
    assert "nothing ran 1 changed line: setup.py:5 (new) `sys.exit('No compiler.')`" in briefs[1]
    assert "+    sys.exit('No compiler.')" in briefs[1] and "Your last proposal" not in briefs[0]
    changed = git(tmp_path, "diff", "--name-only", "main", run.branch).split()
    assert changed == ["pkg/__init__.py", "pkg/_sum.c", "setup.py"]
