"""`apply`, where two harnesses share a file or a folder is in use."""

import json
import os
import subprocess

import pytest
from support import cli, write

MODULE = "def double(n):\n    return n + n + 0\n\n\ndef triple(n):\n    return n + n + n\n"
EDITS = {"double": ("n + n + 0", "2 * n"), "triple": ("n + n + n", "3 * n")}


def won(root, name, artefact="../maths.py", candidate=None):
    config = {"name": "same", "goal": "Shorten it.", "artefact": artefact, "minimize": "bytes"}
    config["gate"] = {"call": f"maths:{name}"}
    config["gap"] = {"heldApartRule": "The Mage sees examples only.", "witnesses": "make.py:case"}
    files = {"harness.yaml": json.dumps(config), "better.py": MODULE.replace(*EDITS[name])}
    write(
        root / name, files | {"make.py": "def case(rng): return {'input': [rng.random() // 1e-6]}"}
    )
    return cli("prove", root / name, candidate or root / name / "better.py", "--json").json["kappa"]


@pytest.fixture
def module(tmp_path):
    return write(tmp_path, {"maths.py": MODULE}) / "maths.py"


def test_one_harnesss_result_does_not_undo_anothers(module, tmp_path):
    first, second = won(tmp_path, "double"), won(tmp_path, "triple")
    assert cli("apply", first).code == 0
    refused = cli("apply", second)
    assert (refused.code, module.read_text()) == (2, MODULE.replace(*EDITS["double"]))
    assert "has changed since" in refused.err


def test_what_is_in_the_way_stays(module, tmp_path):
    kappa = won(tmp_path, "double")
    write(tmp_path, {"used/maths.py": "mine", "odd/maths.py/inner": "", "file": ""})
    for folder, words in (("used", "in the way"), ("odd", "is a folder"), ("file", "cannot be")):
        refused = cli("apply", kappa, "-o", tmp_path / folder)
        assert refused.code == 2
        assert words in refused.err
    assert (tmp_path / "used/maths.py").read_text() == "mine"


def test_a_candidates_hidden_file_counts_if_the_artefact_has_it(module, tmp_path):
    write(tmp_path, {".conf/.rc": "long", "new/.conf/.rc": "s", "new/.DS_Store": ""})
    kappa = won(tmp_path, "double", ["../maths.py", "../.conf/.rc"], tmp_path / "new")
    assert cli("apply", kappa, "--json").json["written"] == [".conf/.rc"]


def test_a_program_that_is_written_elsewhere_can_be_run(module, tmp_path):
    write(tmp_path, {"greet": "#!/bin/sh\necho  hello\n", "new/greet": "#!/bin/sh\necho hi\n"})
    kappa = won(tmp_path, "double", ["../maths.py", "../greet"], tmp_path / "new")
    assert cli("apply", kappa, "-o", tmp_path / "out").code == 0
    assert subprocess.check_output([tmp_path / "out/greet"]) == b"hi\n"
    assert not os.access(tmp_path / "out/maths.py", os.X_OK)
