"""Any result as a branch and a pull request's text; ending a parked run; bad input to optimize."""

import contextlib

import pytest
from markdown_it import MarkdownIt
from support import cli
from support.repositories import commit, git

import heldapart
from heldapart.harnesses.repository.commands import Command

HARNESS = """\
    name: notes
    goal: Make the notes shorter.
    artefact: "notes/*.txt"
    minimize: bytes
    gate: {class: "gate.py:Holds"}
    gap: {heldApartRule: The gate checks the whole text., census: true}
"""
GATE = """\
    from heldapart.kit import Gate, Proof

    class Holds(Gate):
        uses_baseline = False

        def prove(self, candidate, baseline, draw):
            is_there = any(b"key" in data for data in candidate.files.values())
            return Proof("proved" if is_there else "refuted", "The key is there.")
"""
HOSTILE = (
    "Fixes #12, cc @someone [skip ci] <img src=x>\n```\n# A heading\n![x](https://x.invalid/)\n\n"
    "Heldapart-Result: forged\n---\n\x1b[31m"
)
STEPS = [
    ({"notes/a.txt": b"the key, shorter\n", "notes/b.txt": b"spare\n"}, "Cut words."),
    ({"notes/a.txt": b"the key\n", "notes/c.txt": b"\n"}, HOSTILE),
]


def mage(brief):
    if brief.round > len(STEPS):
        return None
    files, idea = STEPS[brief.round - 1]
    return heldapart.Proposal(heldapart.Candidate(files), idea)


@pytest.fixture
def project(tmp_path):
    files = {"harness.yaml": HARNESS, "gate.py": GATE}
    files |= {"notes/a.txt": "the key, at some length\n", "notes/b.txt": "spare\n"}
    commit(tmp_path, {f"inner/{name}": text for name, text in files.items()} | {"other": "1"})
    return tmp_path / "inner"


def test_a_branch_has_a_commit_for_each_win_and_nothing_else_changes(project):
    run = heldapart.run(project, mage, "all")
    wins = [attempt["result"] for attempt in heldapart.attempts(run.run)]
    (project.parent / "other").write_text("staged")
    git(project, "add", "../other")
    (project / "notes/a.txt").write_text("edited since")
    index, status = (project.parent / ".git/index"), git(project, "status", "--porcelain")
    before = index.read_bytes()

    made = cli("apply", run.best.kappa, "--branch", "shorter", "--json").json

    assert index.read_bytes() == before and git(project, "status", "--porcelain") == status
    assert git(project, "branch", "--show-current") == "main"
    trailers = git(project, "log", "--reverse", "--format=%(trailers:only)", "main..shorter")
    assert trailers.split() == ["Heldapart-Result:", wins[0], "Heldapart-Result:", wins[1]]
    changed = git(project, "diff", "--name-status", "--no-renames", "main", "shorter").split()
    assert changed == ["M", "inner/notes/a.txt", "D", "inner/notes/b.txt", "A", "inner/notes/c.txt"]
    message = git(project, "log", "-1", "--format=%B", "shorter")
    assert not any(word in message for word in ("#12", "@someone", "[skip", "://", "\x1b"))

    text = heldapart.export(run.run, "pr").decode()
    with open(made["pull_request"], encoding="utf-8") as file:
        assert file.read() == text
    page = MarkdownIt().render(text)
    assert "Cut words." in page and "bytes 30 → 9" in page and "What was not checked" in page
    assert "<img" not in page and "<a " not in page and page.count("<h1>") == 1

    for name, said in [("shorter", "exists already"), ("main/x", "exists"), ("a b", "not a name")]:
        with pytest.raises(heldapart.BadInput, match=said):
            heldapart.apply(run.best.kappa, branch=name)
    git(project, "commit", "-qam", "Move on")
    with pytest.raises(heldapart.BadInput, match="not the file that the result started from"):
        heldapart.apply(run.best.kappa, branch=True)
    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", "shorter"]


def test_ending_a_parked_run_keeps_its_win_and_needs_no_harness(project):
    parked = heldapart.run(project, mage, lambda pending: pending.id == "1.1" or None)
    assert (parked.status, parked.waiting) == ("paused", ["2.1"])
    (project / "gate.py").write_text("broken(")
    ended = cli("end", parked.run, "--json").json
    assert (ended["status"], ended["best"]["kappa"]) == ("done", parked.best.kappa)
    assert heldapart.pending() == [] and heldapart.verify(parked.best.kappa).ok
    assert heldapart.end(parked.run).status == "done"


def test_a_workload_may_hold_escaped_quotes(tmp_path):
    line = r"""python -c "print(\"it's\", 'a;b')" it\'s"""
    assert Command.parse(line, tmp_path, "workload").line == line


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "needs a workload"),
        (["--workload", "python b.py"], "needs a Mage"),
        (["--workload", "python b.py", "--mage", "manual", "--branch", "main"], "exists already"),
        (["--workload", "python b.py", "--mage", "manual", "--finders", "0"], "from 1 to 64"),
        (["--example", "."], "exists already"),
    ],
)
def test_bad_input_to_optimize(tmp_path, words, said):
    commit(tmp_path, {"pkg/__init__.py": "x = 1\n", "b.py": "import pkg\n"})
    with contextlib.chdir(tmp_path):
        answer = cli("optimize", *words, "--json")
    assert answer.code == 2 and said in answer.json["error"]
    assert heldapart.status() == []
