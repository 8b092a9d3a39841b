"""A harness given as a dict, jobs, and reading a run's files and calls."""

import pytest

import heldapart
from heldapart import BadInput, Candidate, Decision, kit

LONG = "def f(x):\n    doubled = x + x\n    return doubled\n"
SHORT = "def f(x):\n    return x + x\n"
GATE = """
from heldapart.kit import Answer, Case, Gate

class Doubles(Gate):
    census = True
    uses_baseline = runs_candidate = False

    def cases(self, baseline):
        return [Case("adds", True)], [Case("adds", True)]

    def ask(self, candidate, inputs):
        return (Answer(b"x + x" in candidate.files["f.py"]) for _ in inputs)

    def judge(self, case, answer):
        return answer.value is True

    def measure(self, candidate):
        return {"bytes": len(candidate.files["f.py"])}

    def known_bad(self, cases):
        return {"blank": self.setup.baseline.with_text("")}
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    (folder / "f.py").write_text(LONG)
    (folder / "gate.py").write_text(GATE)
    monkeypatch.chdir(folder)
    return {
        "name": "d",
        "goal": "Shorter.",
        "artefact": "f.py",
        "minimize": "bytes",
        "gate": {"class": "gate.py:Doubles"},
        "gap": {"heldApartRule": "The Mage edits f.py alone."},
    }


def test_a_dict_is_read_as_if_saved_in_the_current_folder(config, tmp_path):
    assert heldapart.check(config).ok
    proved = heldapart.prove(config, Candidate({"f.py": SHORT.encode()}))
    assert heldapart.files(proved.kappa) == {"f.py": SHORT.encode()}
    heldapart.apply(proved.kappa)
    assert (tmp_path / "project/f.py").read_text() == SHORT
    with pytest.raises(BadInput, match="no files"):
        heldapart.files(heldapart.status(proved.run)[0].harness)
    with pytest.raises(BadInput, match="unknown key `minimise_it`"):
        heldapart.check(config | {"minimise_it": 1})


def test_a_job_resumes_its_parked_run_and_then_starts_anew(config, tmp_path):
    config |= {
        "artefact": Candidate({"f.py": LONG.encode()}),
        "gate": {"class": f"{tmp_path}/project/gate.py:Doubles"},
    }
    (reply := tmp_path / "reply.md").write_text(f"```python\n{SHORT}```\n")
    mage = f"cmd:cat {reply}"
    first = heldapart.run(config, mage, "pause", 1, job="key")
    assert first.status == "paused"
    heldapart.decide(first.run, first.waiting[0], Decision(True))
    second = heldapart.run(config, mage, "pause", 1, job="key")
    assert (second.run, second.status) == (first.run, "done")
    assert heldapart.files(second.best.kappa) == {"f.py": SHORT.encode()}
    (call,), (proposal,) = heldapart.calls(first.run), heldapart.proposals(first.run)
    assert SHORT in call.text
    assert [claimed["reply"] for claimed in proposal["calls"]] == [call.reply]
    assert heldapart.run(config, mage, "pause", 1, job="key").run != first.run


def test_a_record_log_signs_links_and_stores():
    with kit.Ledger() as ledger:
        log = kit.RecordLog(ledger, "notes")
        first = log.append({"type": "example.note/1", "name": "one"})
        second = log.append({"type": "example.note/1", "name": "two"})
        assert (first["prior"], second["prior"]) == (None, first["kappa"])
        assert list(log.chain()) == log.records()[::-1] == [second, first]
        log.add(second | {"name": "forged"})
        with pytest.raises(kit.NotVerified):
            list(log.chain())
    assert heldapart.verify(second["kappa"]).ok
