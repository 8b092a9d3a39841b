"""Which code a brief shows, and how a model gets to see more."""

from dataclasses import replace

import pytest
from support.model_server import KEY, fenced

from heldapart.core.brief import Diagnosis
from heldapart.core.candidate import Candidate
from heldapart.core.errors import Paused
from heldapart.core.objective import Objective
from heldapart.prompts import briefing
from heldapart.prompts.graph import Project
from heldapart.seats.mage.manual import ManualMage
from heldapart.seats.mage.model import ModelMage

MANUAL = "".join(f"    Line {n} of the manual.\n" for n in range(60))
HOT = f'''\
import pkg
from . import tables as t
from .shapes import Square


def cold():
    total = 0
    return "a cold body"


def hot(sides):
    """Sums areas.

{MANUAL}    """
    total = 0
    for side in sides:
        total += Square(side).area() * t.SCALE + pkg.offset()
    return total
'''
SHAPES = """\
class Shape:
    def area(self):
        return self.side * self.side


class Square(Shape):
    def __init__(self, side):
        self.side = side
"""
FILES = {
    **{
        f"src/pkg/a{n:03}.py": "".join(f"def idle_{n}_{m}():\n    return {m}\n" for m in range(40))
        for n in range(300)
    },
    "src/pkg/__init__.py": "from .z_offsets import *\n",
    "src/pkg/z_api.py": "from pkg.z_hot import hot\ndef api(n):\n    return hot(range(n))\n",
    "src/pkg/z_hot.py": HOT,
    "src/pkg/shapes.py": SHAPES,
    "src/pkg/tables.py": "SCALE = 77\nUNUSED = 'a constant that nothing reads'\n",
    "src/pkg/z_offsets.py": "def offset():\n    return 1234\n",
}
CONTEXT = {
    "CHANGELOG.md": b"An old release.\n" * 9000,
    "bench.py": b"from pkg.z_api import api\napi(1000)\n",
    "secrets.yaml": b"hunter2",
    "settings.py": f"TOKEN = '{KEY}'\n".encode(),
}


@pytest.fixture
def large(brief):
    return replace(
        brief,
        goal="Make it faster.",
        objective=Objective("minimize", ("time",)),
        parent=Candidate({name: text.encode() for name, text in FILES.items()}),
        metrics={"time": 0.5},
        seconds=1.5,
        context=CONTEXT,
        diagnosis=Diagnosis("81% of the time: src/pkg/z_hot.py:76", ["src/pkg/z_hot.py"]),
    )


def test_a_large_artefact_is_cut_to_what_the_diagnosis_reaches(large):
    request = briefing.compose(large, 60_000).request
    for words in (
        "81% of the time",
        "total += Square(side)",
        "from . import tables as t",
        "self.side = side",
        "return self.side * self.side",
        "SCALE = 77",
        "return 1234",
        "return hot(range(n))",
        "original takes 1.5 s",
        "about 750 ms",
        "CHANGELOG.md",
    ):
        assert words in request.user
    for words in ("idle_", "An old release", "a cold body", "nothing reads", "Line 30"):
        assert words not in request.user


@pytest.mark.parametrize(
    "told",
    [
        {"rules": "The gate calls pkg.z_hot:hot with each input."},
        {"rules": "It measures `python bench.py`."},
        {"goal": "Make hot() faster."},
    ],
)
def test_without_a_diagnosis_the_search_starts_from_the_gate_or_the_goal(told, large):
    request = briefing.compose(replace(large, diagnosis=None, **told), 60_000).request
    assert "total += Square(side)" in request.user
    assert "idle_" not in request.user


def test_a_small_artefact_brings_what_it_calls_in_any_language(brief):
    files = {f"a{n}.h": b"int unused(void) {\n    return 0;\n}\n" * 50 for n in range(20)}
    files["z.h"] = b"static int twice(int n) {\n    return n + n;\n}\n"
    parent = Candidate({"main.c": b'#include "z.h"\nint main(void) {\n    return twice(2);\n}\n'})
    user = briefing.compose(replace(brief, parent=parent, context=files), 60_000).request.user
    assert "return n + n" in user
    assert "unused" not in user


@pytest.mark.parametrize("tokens", [2500, 6000, 60_000])
def test_a_brief_keeps_to_its_size_however_much_is_relevant(tokens, large):
    paths = [name for name in FILES if "/a" in name]
    diagnosis = Diagnosis("".join(f"{path}:1 is slow\n" for path in paths * 20), paths)
    request = briefing.compose(replace(large, diagnosis=diagnosis), tokens).request
    assert request.likely_tokens() <= min(tokens, 15_000)
    assert "def idle_0_0" in request.user


@pytest.mark.parametrize(
    "reply",
    [
        "<<<<<<< SEARCH\n    total = 0\n=======\n    total = 0.0\n>>>>>>> REPLACE",
        fenced(
            HOT[HOT.index("def hot") :].replace(MANUAL, "⋮ lines 14-73\n").replace("= 0", "= 0.0")
        ),
    ],
)
def test_edits_apply_to_a_file_that_was_shown_in_part(reply, large, serve, desk):
    serve(reply)
    candidate = ModelMage(desk("test"), "openai").propose(large).candidate
    wanted = "= 0.0".join(HOT.rsplit("= 0", 1)).encode()
    assert candidate.files == {**large.parent.files, "src/pkg/z_hot.py": wanted}


def test_a_model_may_read_what_a_candidate_may(large, serve, desk):
    reads = "READ z_hot.py:cold\nREAD settings.py\nREAD secrets.yaml\nREAD /etc/passwd\n"
    reads += "READ ../heldout.jsonl\n`READ CHANGELOG.md`\nREAD src/pkg/a007.py:3-4"
    server = serve([reads, fenced("def cold():\n    return 1")])
    proposal = ModelMage(desk("test"), "openai").propose(large)
    assert "def cold():\n    return 1\n" in proposal.candidate.text("src/pkg/z_hot.py")
    assert len(proposal.calls) == 2
    told = server.requests[1].user
    assert all(
        words in told for words in ("a cold body", "TOKEN = '[key]'", "idle_7_1", "too much")
    )
    assert not any(words in told for words in ("hunter2", "idle_7_2", "Square(side)"))
    assert told.count("is not a file that you may read") == 3


def test_reading_has_an_end(large, serve, desk):
    server = serve("READ bench.py")
    proposal = ModelMage(desk("test"), "openai").propose(large)
    assert "No more files" in proposal.error
    assert len(server.requests) == 5


def test_the_manual_seat_adds_what_is_asked_for_to_the_brief(large, desk):
    asked, answer = (desk("").folder / f"round-1-finder-1.{p}.md" for p in ("brief", "reply"))
    with pytest.raises(Paused):
        ManualMage(desk("")).propose(large)
    for request in ("READ src/pkg/z_hot.py:cold", "READ src/pkg/tables.py"):
        answer.write_text(request)
        with pytest.raises(Paused, match="now at the end of"):
            ManualMage(desk("")).propose(large)
    assert all(words in asked.read_text() for words in ("a cold body", "nothing reads"))
    assert answer.read_text() == ""
    answer.write_text(fenced("def cold():\n    return 1"))
    assert ManualMage(desk("")).propose(large).candidate


def test_a_star_import_is_followed_past_namesakes_in_its_folder():
    define = b"def empty():\n    pass\n"
    files = {
        "pkg/__init__.py": b"from pkg.kinds import *\n",
        "pkg/kinds/__init__.py": b"from .classic import *\n",
        "pkg/kinds/bipartite.py": define,
        "pkg/kinds/classic.py": define,
        "pkg/kinds/tests/test_a.py": define,
    }
    found = Project(files).lookup("pkg/__init__.py", ["empty"])
    assert [node.path for node in found] == ["pkg/kinds/classic.py"]
