"""What release 0.1 stored still opens, on a machine that never saw its ledger or its key."""

import shutil
from pathlib import Path

import pytest
from support import cli

STORED = Path(__file__).with_name("data") / "stored-0.1"


@pytest.fixture(autouse=True)
def _laid_out(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def test_an_audit_folder_opens_and_carries_on(audit):
    assert audit("status").code == 0
    assert audit.json("check", "--baseline", audit.folder / "baseline.json")["findings"] == []
    third = audit.json("cycle")
    assert third["critiques"] == {"open": 1, "accepted": 0, "resolved": 2, "rejected": 1}
    assert (third["cycle"], third["health"], third["change"]) == (3, 0.9231, 0)
    (reviewer,) = third["reviewers"]
    assert (reviewer["gain"], reviewer["recall"]["planted"]) == (1, 15)
    assert audit("status").code == 0


def test_its_seals_still_hold(audit):
    (path,) = audit.critiques("rejected")
    path.write_text(path.read_text().replace("The day varies", "No reason"))
    assert audit("status").code == 1


def test_a_shared_folder_of_reports_opens(tmp_path):
    words = ("--reports", tmp_path / "reports", "--aggregation", "cross-system", "--json")
    built = cli("audit", "meta", "build", "--at", "2026-03-18", *words).json
    assert (built["skipped"], built["plan"][0]["action"]) == ([], "skip")
    assert [row["class"] for row in built["metas"][0]["findings"]] == ["unverifiable"]
