"""A writable copy is as new in every run, though it is made from the files of earlier ones."""

import os

import pytest

from heldapart.core.candidate import Candidate
from heldapart.sandbox.copies import SpareFiles, WorkCopy
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.subject import Subject

FILES = {"a": b"same", "b": b"same", "pkg/c": b"c", "pkg/__pycache__/c.pyc": b"code", "empty": b""}
LOOK = (
    "find . -mindepth 1 -printf '%p %y %m %n\\n' | sort; cat a b pkg/c pkg/*/c.pyc; find . -mmin +9"
)


@pytest.fixture(scope="module")
def subject():
    with Sandbox(Policy.hiding([]), Limits()) as sandbox:
        yield Subject(Candidate(FILES), sandbox)


@pytest.mark.parametrize(
    ("damage", "made"),
    [
        ("true", {}),
        ("printf diff > a", {"a": b"diff"}),
        ("printf evil > pkg/__pycache__/c.pyc", {}),
        ("chmod 500 a pkg", {}),
        ("touch -d 2001-01-01 a pkg", {}),
        ("ln -f a b", {}),
        ("mv pkg moved && ln -s moved pkg", {"moved/c": b"c"}),
        ("rm a && mkdir a && printf x > a/x", {"a/x": b"x"}),
    ],
)
def test_nothing_that_a_run_does_is_seen_by_the_next(subject, damage, made):
    fresh = subject.run(LOOK, writable=True)
    assert fresh.stdout.endswith(b"samesameccode")
    assert subject.run(damage, writable=True).files == made
    assert subject.run(LOOK, writable=True).stdout == fresh.stdout


def test_untouched_files_are_moved_and_the_spare_ones_stay_few(tmp_path):
    spares, held = SpareFiles(tmp_path / "spare"), []
    for run in range(20):
        folder = tmp_path / str(run)
        copy = WorkCopy(folder, {"kept": b"kept", "new": b"%d" % run}, spares)
        held.append(os.open(folder / "kept", os.O_RDONLY))
        assert copy.collect(100) == {}
    assert len({os.fstat(file).st_ino for file in held}) == 1
    assert len(os.listdir(tmp_path / "spare")) == 8
    for file in held:
        os.close(file)
