"""Nothing of the user's is damaged, whatever the disk, the folder or another run does."""

import errno
import os
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import cli
from support.harnesses import HONEST, harness, prove

import heldapart
import heldapart.kit
from heldapart.ledger.store import Ledger


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_apply_writes_all_files_or_none(tmp_path, monkeypatch, step):
    folder = harness(tmp_path / "h", {"lib/a.py": "# old"}, artefact=["solution.py", "lib"])
    files = {"lib/new/b.py": b"# new", "solution.py": HONEST.encode(), "lib/z.py": b"# last"}
    kappa, before = heldapart.prove(folder, heldapart.Candidate(files)).kappa, contents(folder)
    real = getattr(os, step)

    def failing(first, *rest):
        path = Path(f"/proc/self/fd/{first}" if step == "fsync" else first)
        if path.read_bytes() == b"# last":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(first, *rest)

    with monkeypatch.context() as patch, pytest.raises(heldapart.BadInput, match="None of your"):
        patch.setattr(os, step, failing)
        heldapart.apply(kappa)
    assert contents(folder) == before
    assert len(heldapart.apply(kappa).written) == 4


def test_apply_keeps_the_owner_in_a_folder_of_any_name(tmp_path):
    folder = harness(tmp_path / os.fsdecode(b"Donn\xe9es #1?"))
    owner = (1234, 5678) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    os.chown(file := folder / "solution.py", *owner)
    assert cli("apply", prove(folder, HONEST).kappa).code == 0
    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == (HONEST, *owner)


@pytest.mark.parametrize("kept", [(), ("-wal",), ("-wal", "-shm")], ids=str)
def test_a_read_only_home_is_read_and_verified(tmp_path, home, monkeypatch, kept):
    """With a write-ahead log, it is a copy that was taken while a run was live."""
    copy = tmp_path / "a ?copy"
    with Ledger() as reader:
        kappa = prove(harness(tmp_path / "h"), HONEST).kappa
        if not kept:
            reader.close()
        shutil.copytree(home, copy)
    for ending in {"-wal", "-shm"} - set(kept):
        (copy / f"ledger.db{ending}").unlink(missing_ok=True)
    before = contents(copy)
    monkeypatch.setenv("HELDAPART_HOME", str(copy))
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    assert heldapart.fsck().problems == []
    assert heldapart.verify(kappa).ok
    assert heldapart.status()[0].best.kappa == kappa
    with pytest.raises(heldapart.Blocked, match="is read-only"), Ledger() as ledger:
        ledger.remember("a", "b", 1)
    assert contents(copy) == before


def test_an_export_is_what_its_name_says(tmp_path):
    kappa = prove(harness(tmp_path / "h"), HONEST).kappa
    for name, form in {"x.ZIP": "bundle", "x.graph.json": "graph", "x.json": "result"}.items():
        assert cli("export", kappa, "-o", tmp_path / name, "--json").json["format"] == form
    assert zipfile.is_zipfile(tmp_path / "x.ZIP")


def test_two_runs_that_test_one_attempt_sign_it_once(tmp_path):
    folder, both_charged = harness(tmp_path), threading.Barrier(2, timeout=60)
    heldapart.kit.Key.load()

    def go(_):
        return prove(folder, HONEST, watch=lambda e: e.kind == "attempt" and both_charged.wait())

    first, second = ThreadPoolExecutor(2).map(go, range(2))
    assert first.kappa == second.kappa is not None
    assert len(heldapart.log()) == 1
