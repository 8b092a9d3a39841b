import contextlib
import sqlite3

import pytest
from support import cli
from support.harnesses import HONEST

import heldapart
from heldapart.kit import digest

CANDIDATE = f"kappa = '{digest(HONEST.encode())}'"
SWAP = "UPDATE events SET id = {} WHERE id = {};"


def damage(home, script):
    with contextlib.closing(sqlite3.connect(home / "ledger.db")) as db:
        db.executescript(script)


def test_an_empty_home_is_sound_and_stays_empty(home):
    assert cli("fsck").code == 0
    assert not list(home.iterdir())


def test_a_sound_home(signer):
    found = cli("fsck", "--json").json
    assert (found["ok"], found["problems"], found["records"]) == (True, [], 2)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("DELETE FROM events WHERE id = 5", "Event 5 was removed"),
        ("DELETE FROM events WHERE id < 3", "Events 1 to 2 were removed"),
        ("DELETE FROM events WHERE kind = 'closed'", "removed from the end"),
        (SWAP.format(0, 4) + SWAP.format(4, 5) + SWAP.format(5, 0), "out of order"),
        ("UPDATE events SET data = replace(data, 'mirage', 'failed')", "was edited"),
        ("UPDATE events SET at = '2001' WHERE id = 3", "Event 3 (proposed"),
        ("UPDATE events SET data = x'ff00' WHERE id = 1", "Event 1 (opened"),
        (f"UPDATE objects SET data = 'pass' WHERE {CANDIDATE}", "was altered"),
        (f"DELETE FROM objects WHERE {CANDIDATE}", "solution.py of a candidate"),
        ("DELETE FROM records WHERE rowid = 2", "removed from its chain"),
        ("DELETE FROM runs", "removed from the list of runs"),
        ("UPDATE runs SET secret = '00'", "not the one that it committed to"),
        ("UPDATE runs SET state = replace(state, 'mirage', 'failed')", "saved state"),
        ("DELETE FROM memory WHERE kind = 'account'", "was set back"),
        ("DROP TABLE head", "no such table"),
        ("PRAGMA user_version = 2", "Upgrade heldapart"),
    ],
)
def test_damage_is_found_and_not_touched(signer, home, script, said):
    damage(home, script)
    before = (home / "ledger.db").read_bytes()
    ran = cli("fsck")
    assert ran.code == 1
    assert said in ran.out
    assert (home / "ledger.db").read_bytes() == before


def test_a_file_that_is_no_ledger(home):
    (home / "ledger.db").write_bytes(b"x" * 5000)
    assert "is damaged" in heldapart.fsck().problems[0]


def test_a_key_that_others_can_read(signer, home):
    (home / "key.pem").chmod(0o644)
    assert "chmod 600" in heldapart.fsck().problems[0]


def test_a_broken_key_is_found_though_the_environment_has_another(signer, home, monkeypatch):
    monkeypatch.setenv("HELDAPART_KEY", (home / "key.pem").read_text())
    (home / "key.pem").write_text("")
    assert "does not hold an ed25519 private key" in heldapart.fsck().problems[0]


def test_nothing_is_exported_from_a_damaged_chain(signer, home, tmp_path):
    damage(home, f"UPDATE objects SET data = 'pass' WHERE {CANDIDATE}")
    for format in ("bundle", "folder"):
        assert cli("export", signer.kappa, "--format", format, "-o", tmp_path / "out").code == 1
    assert not list(tmp_path.iterdir())
