import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from proofs.forging import Forgery
from support import cli
from support.harnesses import BASELINE, HONEST, MEMORISED, harness, run

import heldapart
from heldapart.attestation.keys import Key


@dataclass
class Made:
    """One closed run: a mirage, a win, a failure and a better win. Its harness folder is gone."""

    home: Path
    key: Key
    run: str
    first: str
    kappa: str
    record: dict
    bundle: Path

    def forgery(self):
        return Forgery(self.bundle.read_bytes(), self.key)


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HELDAPART_HOME", str(folder / "home"))
        patch.delenv("HELDAPART_KEY", raising=False)
        offers = (MEMORISED, BASELINE, "def solve(n): 1\n", HONEST)
        verdicts = run(harness(folder / "digits"), *offers)
        assert verdicts == ["mirage", "validated", "failed", "validated"]
        shutil.rmtree(folder / "digits")
        last, first = heldapart.log()
        heldapart.export(last["kappa"], "bundle", bundle := folder / "bundle.zip")
        names = (heldapart.status()[0].run, first["kappa"], last["kappa"])
        return Made(folder / "home", Key.load(), *names, last, bundle)


@pytest.fixture
def signer(made, home):
    """The same, with the test's home a copy of the signer's."""
    shutil.copytree(made.home, home, dirs_exist_ok=True)
    return made


@pytest.fixture
def move(tmp_path_factory, monkeypatch):
    """Go to an empty home."""

    def move():
        monkeypatch.setenv("HELDAPART_HOME", str(folder := tmp_path_factory.mktemp("home")))
        return folder

    return move


@pytest.fixture
def check(tmp_path):
    """`heldapart verify` on these bytes."""

    def check(data, *flags):
        (path := tmp_path / "given").write_bytes(data)
        return cli("verify", path, *flags)

    return check
