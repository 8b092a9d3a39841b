"""What a release stored opens in every later one. Never edit a sample to make these pass."""

import json
import re
import shutil
from pathlib import Path

import pytest
from proofs import outsider
from support import ROOT, cli
from support.harnesses import BASELINE, HONEST, harness, prove

import heldapart
from heldapart.ledger import schema
from heldapart.ledger.store import Ledger

SAMPLES = sorted(Path(__file__).parent.glob("samples/[0-9]*"))
FORMAT = re.compile(rb"heldapart\.([a-z.-]+)/\d+")
RELEASES = sorted((ROOT / "tests/release").glob("[0-9]*"))
ONLY_LABELS = {b"myterms-key", b"pqc.draw"}


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "sample")


@pytest.fixture
def at_home(sample, monkeypatch):
    (sample / "home/key.pem").chmod(0o600)
    monkeypatch.setenv("HELDAPART_HOME", str(sample / "home"))
    return sample


def done(*words):
    ran = cli(*words, "--json")
    assert ran.code == 0, ran.err or ran.out
    return ran.json


def formats_in(paths):
    found = (FORMAT.finditer(path.read_bytes()) for path in paths if path.is_file())
    return {match[0]: match[1] for matches in found for match in matches}


def test_every_format_has_a_sample_and_a_row_in_the_docs():
    used = formats_in((ROOT / "src").rglob("*.py"))
    kept = formats_in(path for folder in SAMPLES + RELEASES for path in folder.rglob("*"))
    lacking = {used[name] for name in used.keys() - kept.keys()}
    assert lacking <= ONLY_LABELS, "run make_samples.py"
    assert used.keys() <= formats_in([ROOT / "docs/formats.md"]).keys()
    versions = [(folder / "home/ledger.db").read_bytes()[60:64] for folder in SAMPLES]
    assert schema.VERSION in map(int.from_bytes, versions)


def test_a_new_ledger_has_the_tables_of_one_that_was_opened(at_home, tmp_path):
    """A table that is added needs a new version, and a step that brings old ledgers up to it."""
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    with Ledger() as old, Ledger(tmp_path / "new") as new:
        assert old.sql(query) == new.sql(query)


def test_the_exported_files_verify_in_an_empty_home(sample):
    result = json.loads((sample / "result.json").read_bytes())
    for name in ("result.json", "city-key.png", "bundle.zip"):
        report = done("verify", sample / name, "--signer", result["identity"]["did"])
        assert report["kappa"] == result["kappa"]
    for path in (sample / "comparison.json", *sample.glob("reports/*.json")):
        assert done("verify", path)["unchecked"] == []
    assert outsider.check_bundle(sample / "bundle.zip")[0] == result


@pytest.mark.parametrize("name", ["bundle.zip", "banked.zip"])
def test_a_bundle_replays_and_imports(sample, name):
    assert done("verify", sample / name, "--replay")["unchecked"] == []
    kappa = done("import", sample / name)["kappa"]
    whole = heldapart.export(kappa, "bundle", include=["private", "transcripts"])
    assert whole == (sample / name).read_bytes()


def test_a_home_opens_whole(at_home):
    records, runs = done("log")["records"], done("status")["runs"]
    assert done("fsck")["records"] == len(records) > 10
    assert [signer["name"] for signer in done("key")["trusted"]] == ["A colleague"]
    for record in records:
        assert done("verify", record["kappa"])["trust"] in ("you", "trusted")
        assert cli("show", record["kappa"]).code == 0
    assert len(runs) > 5
    for run in runs:
        assert cli("show", run["run"]).code == 0
        assert run["run"] in heldapart.export(run["run"], "chronicle").decode()
    with Ledger() as ledger:  # and so it does from its events alone
        ledger.sql("UPDATE runs SET state = NULL, folded = 0")
    assert done("status")["runs"] == runs


def test_a_home_exports_what_it_did_then(at_home):
    kappa = json.loads((at_home / "result.json").read_bytes())["kappa"]
    for format, name in (("result", "result.json"), ("in-toto", "statement.intoto.json")):
        assert heldapart.export(kappa, format) == (at_home / name).read_bytes()
    then = (at_home / "bundle.zip").read_bytes()
    assert heldapart.export(kappa, "bundle", include=["transcripts"]) == then
    assert kappa.encode() in heldapart.export(kappa, "html")


def test_a_parked_run_resumes(at_home):
    (parked,) = heldapart.pending()
    ended = heldapart.resume(parked.run, lambda brief: None, "all")
    assert (ended.status, ended.best.metrics) == ("done", {"bytes": len(HONEST)})
    assert heldapart.fsck().ok


def test_a_bank_keeps_the_looks_that_were_spent_on_it(at_home, tmp_path):
    folder = harness(tmp_path / "again", {"solution.py": BASELINE}, bank=70)
    assert heldapart.show(prove(folder, HONEST).kappa)["record"]["witness"]["attempt"] == 2


def test_an_audit_folder_and_its_reports_open(at_home, monkeypatch):
    monkeypatch.chdir(at_home / "handbook")
    assert "1 resolved" in cli("audit", "status").out
    assert cli("audit", "verify").code == 0
    assert "Cycle 2" in cli("audit", "cycle").out
    day = min(at_home.glob("reports/*.json")).name[:10]
    built = done("audit", "meta", "build", "--reports", "../reports", "--at", day)
    assert built["skipped"] == []
    assert "shed" in json.dumps(built)


def test_the_terms_that_were_offered_open(at_home):
    assert "1 forging on 1 domain." in cli("myterms", "status").out
