"""What a release stored keeps its meaning: κs, failed attempts, α accounts and a parked run."""

import contextlib
import json
import re

import pytest
from release import scenes
from release.surface import events, fields, memory, query
from support import cli
from support.harnesses import MEMORISED, prove

import heldapart
from heldapart import kit
from heldapart.seats.swordsman.call import CallGate


def attempt_of(home, run):
    (attempt,) = (data for kind, _, data in events(home, run) if kind == "attempt")
    return attempt


def test_the_same_files_get_the_same_kappas_keys_and_terms(then, home, tmp_path):
    now = scenes.identities(home, scenes.harnesses(tmp_path))
    for name, before in then("surface/identities").items():
        if name == "bank":
            del before["account"]  # it is named after the first run that used the bank
        assert {key: now[name][key] for key in before} == before


def test_an_old_failure_stands_and_is_not_charged_again(then, sample, tmp_path):
    home = sample / "home"
    accounts, seen = memory(home, "account"), memory(home, "seen")
    for name, folder in scenes.harnesses(tmp_path).items():
        first = seen[then("surface/identities")[name]["seen"]]
        proved = prove(folder, MEMORISED)
        assert (proved.verdict, proved.reason) == ("mirage", first["look"]["broke"])
        attempt = attempt_of(home, proved.run)
        assert (attempt["run"], attempt["number"]) == (first["run"], first["number"])
    assert memory(home, "account") == accounts


@pytest.mark.parametrize("name", ["generator", "bank"])
def test_an_account_goes_on_from_its_balance(then, sample, tmp_path, name):
    home, account = sample / "home", then("surface/identities")[name]["account"]
    accounts = memory(home, "account")
    before = accounts[account]
    proved = prove(scenes.harnesses(tmp_path)[name], MEMORISED + "# new\n")
    attempt, after = attempt_of(home, proved.run), memory(home, "account")
    assert after.keys() == accounts.keys()
    assert attempt["number"] == after[account]["attempts"] == before["attempts"] + 1 > 1
    spent = before["wealth"] - after[account]["wealth"]
    assert attempt["level"] == pytest.approx(0.05 * spent)
    assert spent > 0


def test_a_parked_run_resumes_with_its_history(then, sample):
    run, briefs = then("about")["parked"], []
    assert heldapart.fsck().problems == []
    assert [(one.id, one.finder) for one in heldapart.pending(run)] == [
        ("3.1", "one"),
        ("3.3", "three"),
    ]
    earlier = heldapart.attempts(run)
    verdicts = ["mirage", "validated", "failed", "no-gain", "declined"]
    assert [attempt["verdict"] for attempt in earlier] == verdicts

    ended = heldapart.resume(run, briefs.append, "all")
    assert (ended.status, ended.best.metrics) == ("done", {"bytes": len(scenes.SHORTEST)})
    assert heldapart.attempts(run)[: len(earlier)] == earlier
    assert {brief.round for brief in briefs} == {4}
    assert len(briefs[0].history) > len(earlier)
    assert earlier[1]["result"] in [record["kappa"] for record in heldapart.log(ended.best.kappa)]
    assert heldapart.verify(ended.best.kappa).ok
    assert heldapart.fsck().problems == []


def test_a_parked_run_signs_with_the_gates_warnings(then, sample, monkeypatch):
    monkeypatch.setattr(CallGate, "warnings", lambda *_: ["It sees only return values."])
    ended = heldapart.resume(then("about")["parked"], lambda brief: None, "all")
    witness = heldapart.show(ended.best.kappa)["record"]["witness"]
    assert "It sees only return values." in witness["warnings"]


def test_fsck_still_compares_an_old_cached_state(then, sample):
    run = then("about")["parked"]
    ((state,),) = query(sample / "home", "SELECT state FROM runs WHERE run = ?", run)
    altered = json.dumps(json.loads(state) | {"verdicts": {"validated": 9}})
    query(sample / "home", "UPDATE runs SET state = ? WHERE run = ?", altered, run)
    assert [run in problem for problem in heldapart.fsck().problems] == [True]


def test_a_page_holds_what_it_did_then(then, sample):
    def content(page):
        return json.loads(re.search(rb'id="content"[^>]*>(.*?)</script>', page, re.DOTALL)[1])

    before = content((sample / "page.html").read_bytes())
    now = content(heldapart.export(then("about")["result"], "html"))
    assert now["chain"] == before["chain"]
    assert fields(before) <= fields(now)


@pytest.mark.parametrize("name", ["agent", "coverage"])
def test_an_audit_reports_what_it_did_then(then, tmp_path, name):
    with contextlib.chdir(tmp_path):
        now = cli("audit", name, "--sample", "--json").json

    def fingerprints(report):
        return {finding["fingerprint"] for finding in report["findings"]}

    before = then(f"audit-{name}")
    assert now["type"] == before["type"]
    assert fingerprints(now) >= fingerprints(before) != set()


def test_a_sites_answer_is_still_its_agreement(then, sample):
    answer = then("myterms-answer")
    assert kit.check_signature(answer) == then("about")["colleague"]
    words = [then("about")["terms"], "--answer", sample / "myterms-answer.json", "--json"]
    record = cli("myterms", "offer", *words).json["record"]
    assert (record["status"], record["messages"][1]) == ("agreed", answer)
    assert heldapart.verify(record["kappa"]).ok
