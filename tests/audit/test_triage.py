import io
import json
import shutil

import pytest

from heldapart.harnesses.audit import panel
from heldapart.kit import BadInput

PAGE = {"docs/a.md": "# Guide\n\nThe launch is in March.\n\nTODO: finish this.\n"}
MARCH = [{"target": "docs", "path": "a.md", "line": 3, "quote": "in March"}]
TODO = [{"target": "docs", "path": "a.md", "line": 5, "quote": "TODO: finish"}]


@pytest.fixture
def filed(audit):
    return audit.has(PAGE).critique(1, claim="The date is wrong", evidence=MARCH, kind="slip")


def test_triage_is_never_automatic(filed):
    for command in ("triage", "cycle", "review"):
        ran = filed(command, "--approve", "all")
        assert (ran.code, "never automatic" in ran.err) == (2, True)
    assert filed("triage").code == 3
    assert filed("cycle").code == 0
    assert len(filed.critiques("open")) == 1


def test_the_lifecycle_is_enforced(filed):
    assert "needs a reason" in filed("triage", "--reject", "1", "--reason", " ").err
    assert "is open" in filed("verify", "1").err
    assert filed("triage", "--reject", "crit-2026-0001", "--reason", "It is right.").code == 0
    assert "is rejected" in filed("triage", "--accept", "1").err
    assert "reason: It is right." in filed.critiques("rejected")[0].read_text()


def edit(path):
    path.write_text(path.read_text().replace("right", "wrong"))


def reopen(path):
    (path.parents[1] / "open" / path.name).write_text(path.read_text().replace("rejected", "open"))
    path.unlink()


def unseal(path):
    shutil.rmtree(path.parents[1] / "seals")


def forge(path):
    (seal,) = (path.parents[1] / "seals").iterdir()
    seal.write_text(json.dumps(json.loads(seal.read_text()) | {"file": "sha256:0"}))


@pytest.mark.parametrize(
    "change",
    [edit, reopen, unseal, forge, lambda path: path.unlink(), lambda path: path.write_text("")],
)
def test_a_closed_critique_is_immutable_on_any_machine(filed, change, monkeypatch, tmp_path):
    filed("triage", "--reject", "1", "--reason", "It is right.")
    (path,) = filed.critiques("rejected")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "another"))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert filed("status").code == 0
    change(path)
    assert filed("status").code == filed("cycle").code == 1
    assert not (filed.folder / "chronicles").exists()


def test_removing_a_critique_with_its_seal_shows_after_a_cycle(filed):
    filed("triage", "--reject", "1", "--reason", "It is right.")
    filed("cycle")
    shutil.rmtree(filed.folder / "critiques")
    assert "is gone" in filed("status").out


def test_moving_a_file_accepts_nothing(filed):
    (path,) = filed.critiques("open")
    filed.has(
        {
            "audit/critiques/accepted/1.md": path.read_text().replace(
                "date:", "status: accepted\ndate:"
            )
        }
    )
    path.unlink()
    assert "has no seal" in filed("verify").err


def test_a_recurring_class_needs_a_check_that_finds_it(filed):
    filed.critique(2, claim="Unfinished", evidence=TODO, kind="slip")
    assert "none is named" in filed("triage", "--accept", "2", "--recurring").err
    assert filed("triage", "--accept", "1").code == 0
    assert "same class as CRIT-2026-0001" in filed("triage", "--accept", "2").err
    assert "does not find it" in filed("triage", "--accept", "2", "--check", "AP-STY-001").err
    filed.has({}, "checks: {NO-TODO: {forbid: TODO}}")
    assert filed.json("triage", "--accept", "2", "--check", "no-todo")["decided"][0][
        "resolves_with"
    ] == ["NO-TODO"]


def test_a_mirage_is_marked_and_cannot_be_accepted(filed):
    filed.critique(
        2, claim="Misquoted", severity="blocker", evidence=[MARCH[0] | {"quote": "in May"}]
    )
    assert [bool(critique["mirage"]) for critique in filed.json("triage")["open"]] == [False, True]
    assert "is a mirage" in filed("triage", "--accept", "2").err


def test_a_person_at_a_terminal(filed, monkeypatch):
    filed.critique(2, claim="Second", evidence=TODO).critique(3, claim="Third", evidence=TODO)
    monkeypatch.setattr("sys.stdin", io.StringIO("what\na\n\nr\n\nr\nNo fault.\n"))
    answer = filed.json("triage", "--approve", "ask")
    assert [critique["status"] for critique in answer["decided"]] == ["accepted", "rejected"]
    assert [critique["claim"] for critique in answer["open"]] == ["Third"]


def test_the_panel(filed):
    assert panel.places() == panel.inbox() == []
    filed("cycle")
    (place,), (item,) = panel.places(), panel.inbox()
    view = panel.view(place["id"])
    assert json.loads(json.dumps([place, item, view])) == [place, item, view]
    assert (item["title"], item["evidence"], item["mirage"]) == ("The date is wrong", MARCH, False)
    assert [point["health"] for point in view["trend"]] == [place["health"]] == [0.97]
    with pytest.raises(BadInput, match="needs a reason"):
        panel.decide(place["id"], item["id"], False, "", {})
    assert panel.decide(place["id"], item["id"], True, "", {"checks": "AP-STY-001"})
    assert not panel.decide(place["id"], item["id"], False, "Too late.", {})
    assert len(filed.critiques("accepted")) == 1


def test_health_weighs_critiques_by_severity_and_canon(audit):
    audit.has({"docs/a.md": "A — b."}, "targets: [{id: docs, path: ../docs, canon_weight: 0.5}]")
    for number, severity in enumerate(("blocker", "major", "minor", "minor"), 1):
        audit.critique(
            number,
            claim=f"<b>{number}|—",
            severity=severity,
            scope="docs",
            date=f"2026-01-0{5 - number}",
        )
    assert audit.json("cycle")["health"] == round(12 / 13 * (1 - 0.05 - 0.015), 4)
    report = (audit.folder / "benchmarks/REPORT.md").read_text()
    assert [line[2:16] for line in report.split("\n") if line.startswith("- ")] == [
        f"CRIT-2026-000{number}" for number in (4, 3, 2)
    ]
    assert "<b>" not in report
    assert "—" not in report


@pytest.mark.parametrize("name", ["chronicles/*", "benchmarks/history.jsonl"])
def test_an_edited_record_of_a_cycle_shows(audit, name):
    audit.has(PAGE)("cycle")
    (path,) = audit.folder.glob(name)
    assert audit("status").code == 0
    path.write_text(
        path.read_text()
        .replace("13", "12", 1 if "hist" in name else -1)
        .replace('"health": 1.0', '"health": 0.5')
    )
    assert audit("status").code == 1


def test_evidence_that_is_not_there_is_never_accepted(audit):
    evidence = [{"target": "docs", "path": "a.md", "line": 1, "quote": "made of cheese"}]
    audit.has({"docs/a.md": "The moon.\n"})
    audit.critique(claim="Pasted from a chat", source="review", evidence=evidence)
    audit.critique(2, claim="True when filed", source="review", evidence=evidence, format=1)
    audit("status")
    with pytest.raises(BadInput, match="is a mirage"):
        panel.decide(panel.places()[0]["id"], "1", accept=True)
    assert "is there now" in audit("triage", "--accept", "2").err
    assert "Add `--accept ID`" in audit("triage", "--check", "AP-STY-001").err
