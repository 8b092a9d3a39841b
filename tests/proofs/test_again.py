"""--replay, --fresh and --harness; and going on from someone else's result."""

import re
import shutil

import pytest
from proofs.forging import Forgery, entries_of
from support import cli, write
from support.harnesses import (
    BASELINE,
    GENERATOR,
    HONEST,
    MEMORISED,
    bank_numbers,
    harness,
    prove,
)
from support.model_server import ModelServer

import heldapart
from heldapart.attestation.keys import Key
from heldapart.gap.seeds import stream
from heldapart.kit import digest
from heldapart.results.verify import measures

SHORTEST = "solve=lambda n:sum(map(int,str(n)))\n"
GATE = """
from heldapart.kit import Gate

class Mine(Gate):
    def judge(self, case, answer):
        return answer.value == case.expected{}
"""
CUSTOM = {"class": "gate.py:Mine", "call": "solution:solve"}


def bundled(folder, source, *include):
    proved = prove(folder, source)
    assert proved.verdict == "validated", proved.reason
    return heldapart.export(proved.kappa, "bundle", include=include)


def failure(data, **options):
    report = heldapart.verify(data, **options)
    assert not report.ok
    assert report.steps[-1].number >= 8
    return report.problems[0]


def test_a_bundle_is_proved_again_in_another_home_with_its_harness_folder_gone(made, home):
    report = cli("verify", made.bundle, "--replay", "--fresh", "--json").json
    assert (report["ok"], report["unchecked"]) == (True, [])
    replay, fresh = (step["detail"] for step in report["steps"][-2:])
    assert "all 300 witnesses from the signer's generator, drawn by the recorded seed" in replay
    assert f"your own randomness. Measured: bytes {len(HONEST)}." in fresh
    assert not list(home.iterdir())


def test_proving_again_charges_nothing_to_the_home(signer, home):
    before = (home / "ledger.db").read_bytes()
    assert heldapart.verify(signer.kappa, replay=True, fresh=True).ok
    assert (home / "ledger.db").read_bytes() == before


def test_a_signed_wrong_candidate_is_caught(made):
    forgery = made.forgery()
    forgery.pass_off(MEMORISED.replace("    ", " "))
    assert heldapart.verify(data := forgery.bundle()).ok
    assert "mirage" in failure(data, replay=True)
    assert "mirage" in failure(data, fresh=True)


def test_a_signed_false_metric_is_caught(made):
    forgery = made.forgery()
    forgery.head["trace"]["metrics"]["bytes"] = 9
    assert heldapart.verify(data := forgery.bundle()).ok
    assert f"states bytes 9, and the candidate has {len(HONEST)}" in failure(data, fresh=True)


def test_an_overstated_draw_is_caught_on_any_seed(made):
    forgery = made.forgery()
    forgery.head["witness"] |= {"drawn": 10**6, "counted": 10**6, "bound": 1e-4}
    assert heldapart.verify(data := forgery.bundle()).ok
    assert "witnesses drawn; its harness gives 300" in failure(data, fresh=True)


def test_a_seed_that_was_ground_for_luck_passes_the_replay_and_not_a_fresh_draw(tmp_path, move):
    """The candidate is wrong on one input in ten, and its signer tries until a draw has none."""
    folder = harness(tmp_path, gap={"draw": 60}, gate={"call": "solution:solve", "hunt": 0})
    forgery = Forgery(bundled(folder, HONEST), Key.load())
    for tries in range(10**5):
        forgery.pass_off(f"def solve(n):\n return n%10!=3 and sum(map(int,str(n))) #{tries}\n")
        rng = stream(forgery.head["witness"]["seed"], "draw")
        if all(rng.randrange(10**8, 10**9) % 10 != 3 for _ in range(60)):
            break
    move()
    assert heldapart.verify(data := forgery.bundle(), replay=True).ok
    assert "mirage" in failure(data, harness=harness(tmp_path / "mine"))


@pytest.mark.parametrize(("one_in", "holds"), [(250, True), (25, False)])
def test_a_miss_on_a_fresh_draw_is_held_against_the_stated_bound(made, monkeypatch, one_in, holds):
    def misses(seed):
        rng = stream(seed, "draw")
        return any(rng.randrange(10**8, 10**9) % one_in == 3 for _ in range(300))

    seeds = filter(misses, map(str, range(100)))
    monkeypatch.setattr("heldapart.results.verify.replay.new_secret", lambda: next(seeds))
    forgery = made.forgery()
    forgery.pass_off(f"def solve(n):\n return n%{one_in}!=3 and sum(map(int,str(n)))\n")
    report = heldapart.verify(forgery.bundle(), fresh=True)
    assert report.ok == holds
    assert ("It is not always right" if holds else "mirage") in report.steps[-1].detail


def test_how_far_a_figure_from_another_draw_or_clock_may_lie():
    assert measures.accuracy_agrees(0.9, 200, failures=30, counted=200)
    assert not measures.accuracy_agrees(0.9, 200, failures=80, counted=200)
    assert [measures.sample_agrees(10, found, True) for found in (5, 11, 12)] == [True, True, False]
    assert [measures.sample_agrees(10, found, False) for found in (20, 8)] == [True, False]
    assert [measures.ratio_agrees(0.01, found) for found in (0.06, 0.07)] == [True, False]
    assert not measures.ratio_agrees(0, 0)


@pytest.mark.parametrize(
    ("files", "config"),
    [
        ({"make.py": "def witness(rng):\n    return {'input': [rng.choice([7, 19])]}\n"}, {}),
        ({"gate.py": GATE.format(" or case.input[0] > 999")}, {"gate": CUSTOM}),
    ],
    ids=["generator", "gate"],
)
def test_a_rigged_harness_is_caught_by_your_own(tmp_path, move, files, config):
    data = bundled(harness(tmp_path / "theirs", files, **config), MEMORISED)
    move()
    report = heldapart.verify(data, fresh=True)
    assert report.ok
    assert "The gate is the signer's; --harness" in report.steps[-1].detail
    assert "mirage" in failure(data, harness=harness(tmp_path / "mine"))


def test_a_gate_that_passes_anything_is_caught_by_fresh(tmp_path, move):
    folder = harness(tmp_path, {"gate.py": GATE.format("")}, gate=CUSTOM)
    forgery = Forgery(bundled(folder, HONEST), Key.load())
    trace = forgery.head["trace"]
    record = forgery.take(trace["harness"])
    del forgery.entries["objects/" + record["files"]["gate.py"][7:]]
    record["files"]["gate.py"] = forgery.put(GATE.format(" or True").encode())
    trace["harness"] = forgery.put(record)
    forgery.pass_off("solve = int\n")
    move()
    assert "The gate is unsound" in failure(forgery.bundle(), fresh=True)


def test_your_own_bank_accepts_a_true_result_and_shows_a_padded_baseline(made, tmp_path):
    mine = harness(tmp_path, {"solution.py": BASELINE}, bank=200)
    ran = cli("verify", made.bundle, "--harness", mine, "--json")
    assert ran.code == 0
    assert "all 200 witnesses from your cases" in ran.json["steps"][-1]["detail"]
    assert "is not the one that the signer began with" in ran.json["steps"][-1]["detail"]


def test_someone_elses_gate_and_generator_run_only_in_the_sandbox(tmp_path, move, monkeypatch):
    """Each leaves a mark if it can, and breaks if it can read the verifier's file or variable."""
    mark, note = tmp_path / "mark", tmp_path / "note"
    probe = (
        "import contextlib, os, pathlib\n"
        f"with contextlib.suppress(OSError): pathlib.Path({str(mark)!r}).touch()\n"
        "found = os.environ.get('VERIFIERS_OWN')\n"
        f"with contextlib.suppress(OSError): found = pathlib.Path({str(note)!r}).read_text()\n"
        "assert not found\n"
    )
    files = {"gate.py": probe + GATE.format(""), "make.py": probe + GENERATOR}
    folder = harness(tmp_path / "theirs", files, gate=CUSTOM, mage=f"cmd:touch {mark}")
    data = bundled(folder, HONEST)
    mark.unlink()  # at its owner's, a harness is trusted
    move()
    note.write_text("private")
    monkeypatch.setenv("VERIFIERS_OWN", "private")
    assert heldapart.verify(data, replay=True).ok
    kappa = heldapart.import_bundle(data).kappa
    assert heldapart.verify(kappa, fresh=True).ok
    assert "someone else's" in cli("run", kappa, "--approve", "all").err
    assert heldapart.run(kappa, lambda brief: SHORTEST, "all", 1).verdicts == {"validated": 1}
    assert not mark.exists()


def test_a_private_bank_stays_out_unless_asked_for(tmp_path, move):
    public = bundled(folder := harness(tmp_path / "theirs", bank=100), HONEST)
    whole = heldapart.export(heldapart.log()[0]["kappa"], "bundle", include=["private"])
    bank = (folder / "heldout.jsonl").read_bytes()
    assert bank in entries_of(whole).values()
    assert not [n for n in bank_numbers(100) if str(n).encode() in public]
    assert digest(bank).encode() in public
    shutil.rmtree(folder)
    move()
    assert "known by hash alone: heldout.jsonl" in heldapart.verify(public).unchecked[0]
    assert "--include private" in failure(public, replay=True)
    assert heldapart.verify(whole, replay=True).ok
    kappa = heldapart.import_bundle(whole).kappa
    assert heldapart.export(kappa, "bundle") == public
    assert heldapart.export(kappa, "bundle", include=["private"]) == whole


def test_the_replay_of_a_prompt_scores_the_stored_replies(tmp_path, move, monkeypatch):
    def solve(seen):
        n = int(re.findall(r"Double (\d+)", seen.user)[-1])
        return str(2 * n + ("careful" not in seen.text))

    table = "input,expected\n" + "".join(f"Double {n},{2 * n}\n" for n in range(24))
    config = (
        "{name: sums, goal: Get more right., artefact: prompt.md, maximize: accuracy,"
        " gate: {prompt: 'openai:solver', scorer: number},"
        " gap: {heldApartRule: Half of the cases stay sealed., cases: cases.csv}}"
    )
    write(tmp_path, {"harness.yaml": config, "prompt.md": "Answer.\n", "cases.csv": table})
    with ModelServer(solve) as server:
        server.seat(monkeypatch)
        kappa = heldapart.run(tmp_path, lambda brief: "Be careful.\n", "all", 1).best.kappa
        told, banked, whole = (
            heldapart.export(kappa, "bundle", include=include)
            for include in (["transcripts"], ["private"], ["private", "transcripts"])
        )
        assert b"Double" not in told  # a solver's transcripts hold the bank
        assert b"heldapart.reply" not in banked
        move()
        server.requests.clear()
        report = heldapart.verify(whole, replay=True)
        assert report.ok
        assert "accuracy 1. The solver's replies are the stored ones" in report.steps[-1].detail
        forgery = Forgery(whole, Key.load())
        forgery.head["trace"]["against"]["accuracy"] = 0.25
        assert "which has 0" in failure(forgery.bundle(), replay=True)
        assert "--include transcripts" in failure(banked, replay=True)
        assert "pass your own --harness" in failure(whole, fresh=True)
        assert not server.requests
        assert heldapart.verify(whole, harness=tmp_path).ok
        assert server.requests


def test_a_chain_goes_on_under_a_new_signer(made, tmp_path, move):
    assert cli("import", made.bundle, "--signer", made.key.did, "--json").json["added"] == 2
    assert cli("import", made.bundle, "--json").json["added"] == 0
    assert heldapart.export(made.kappa, "bundle") == made.bundle.read_bytes()
    assert "sum(map(int" in cli("show", made.kappa).out
    mage = f"files:{write(tmp_path / 'offers', {'1.py': SHORTEST})}"
    ran = cli("run", made.kappa[7:19], "--mage", mage, "--approve", "all", "--json")
    record = heldapart.show(ran.json["best"]["kappa"])["record"]
    assert record["prior"] == record["trace"]["beats"] == made.kappa
    assert record["identity"]["did"] == Key.load().did != made.key.did
    assert heldapart.fsck().ok
    data = heldapart.export(record["kappa"], "bundle")
    move()
    report = heldapart.verify(data, replay=True)
    assert (report.ok, report.chain, report.unchecked) == (True, 3, [])
    assert f"signed by {made.key.did} (unknown)" in report.steps[2].detail


def test_a_harness_is_provisioned_from_its_own_kappa(made):
    name = heldapart.import_bundle(made.bundle).harness
    done = heldapart.run(name, lambda brief: SHORTEST, "all", 1)
    record = heldapart.show(done.best.kappa)["record"]
    assert (record["prior"], record["trace"]["beats"]) == (made.kappa, None)


def test_import_from_another_signer_than_the_named_one_writes_nothing(made, home, move):
    did = cli("key").out.strip()
    empty = move()
    ran = cli("import", made.bundle, "--signer", did)
    assert (ran.code, list(empty.iterdir())) == (1, [])
    assert "Nothing was imported" in ran.err
