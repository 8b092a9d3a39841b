"""A candidate adds, deletes and renames files under the artefact's globs, and sets modes."""

import os

import pytest
from support.harnesses import HONEST, PADDED, harness

import heldapart
from heldapart import Candidate

FILES = {"lib/old.py": "# unused\n" * 9, "notes.txt": "Not a part of the artefact."}
GOOD = {"solution.py": HONEST.encode(), "lib/old.py": b""}


def test_a_rename_and_a_mode_are_signed_verified_and_applied(tmp_path):
    folder = harness(tmp_path / "digits", FILES, artefact=["solution.py", "lib/*.py"])
    files = {"solution.py": b"from lib.new import solve\n", "lib/new.py": HONEST.encode()}
    candidate = Candidate(files, {"lib/new.py": 0o755})
    proved = heldapart.prove(folder, candidate)
    assert proved.verdict == "validated", proved.reason
    assert candidate.kappa == heldapart.kappa(candidate.tree) != Candidate(files).kappa
    heldapart.export(proved.kappa, "bundle", tmp_path / "result.zip")
    assert heldapart.verify(tmp_path / "result.zip", replay=True).ok

    applied = heldapart.apply(proved.kappa)
    assert [path.name for path in (folder / "lib").iterdir()] == ["new.py"]
    assert os.access(folder / "lib/new.py", os.X_OK)
    assert (tmp_path / applied.backup / "lib/old.py").read_text() == FILES["lib/old.py"]
    assert (tmp_path / applied.backup / "solution.py").read_text() == PADDED


@pytest.mark.parametrize(
    ("artefact", "candidate", "why"),
    [
        ("lib/*.py", Candidate(GOOD | {"lib/a.txt": b""}), "lib/a.txt is outside the artefact"),
        ("lib/*.py", Candidate({"lib/old.py": b""}), "solution.py is missing"),
        ("lib", Candidate(GOOD | {"lib/../a.py": b""}), "is outside the artefact"),
        ("lib", Candidate(GOOD | {"lib/.git/config": b""}), "is outside the artefact"),
        ("lib", Candidate(GOOD | {"lib/old.py/a": b""}), "both a file and a folder"),
        ("**/*.py", Candidate(GOOD | {"make.py": b""}), "make.py is outside the artefact"),
        ("lib", Candidate(GOOD, {"solution.py": 0o4755}), "644 or 755"),
    ],
)
def test_what_the_globs_do_not_allow_fails(tmp_path, artefact, candidate, why):
    proved = heldapart.prove(
        harness(tmp_path, FILES, artefact=["solution.py", artefact]), candidate
    )
    assert proved.verdict == "failed"
    assert why in proved.reason


def test_a_file_that_one_result_deleted_comes_back_with_another(tmp_path):
    folder = harness(tmp_path, {"lib/old.py": HONEST}, artefact=["solution.py", "lib/*.py"])
    uses_it = {"solution.py": b"from lib.old import solve\n", "lib/old.py": HONEST.encode()}
    results = [
        heldapart.prove(folder, Candidate(files)).kappa
        for files in ({"solution.py": HONEST.encode()}, uses_it)
    ]
    heldapart.apply(results[0])
    assert not (folder / "lib/old.py").exists()
    heldapart.apply(results[1])
    assert (folder / "lib/old.py").read_text() == HONEST
