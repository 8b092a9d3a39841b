import getpass
import json
import os
import pty
import select
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from support import cli, write
from support.harnesses import BASELINE, HONEST, MEMORISED, PADDED, Script, harness, prove

import heldapart
import heldapart.kit
from heldapart import Decision


@pytest.fixture
def folder(tmp_path):
    candidates = {"c/1.py": "# \x1b[2J\n" + BASELINE, "c/2.py": MEMORISED, "c/3.py": HONEST}
    return harness(tmp_path, candidates, mage="files:c")


def test_a_run_parks_and_is_reviewed_and_resumed(folder, home, monkeypatch):
    monkeypatch.chdir(folder.parent)
    ran = cli("run", folder.name, "--json")
    run = ran.json["run"]
    assert (ran.code, ran.json["status"], ran.json["best"]) == (3, "paused", None)
    monkeypatch.chdir("/")
    listing = cli("review").out
    assert "+# \\x1b[2J" in listing
    assert "\x1b" not in listing
    assert cli("resume", run).code == 3
    assert cli("review", run, "--decline", "1.1", "--reason", "No.").code == 0
    assert cli("resume", run[:4]).code == 3
    assert cli("review", "--accept-all", "--json").json["decided"] == [
        {"run": run, "id": "2.1", "accept": True}
    ]
    ran = cli("resume", run, "--approve", "all")
    assert ran.code == 0
    for words in (f"→ {len(HONEST)}", "1 caught", "fewer than", "heldapart apply"):
        assert words in ran.out
    (listed,) = cli("status", "--json").json["runs"]
    assert listed["verdicts"] == {"declined": 1, "mirage": 1, "validated": 1}
    kappa = listed["best"]["kappa"]
    assert kappa[7:19] in cli("log", "digits").out
    assert "+    return sum(map(int, str(n)))" in cli("show", kappa[7:12]).out
    assert "mirage" in cli("show", run).out
    assert "No." in cli("show", run, "1.1").out
    record = json.dumps(heldapart.show(kappa)["record"])
    assert not [
        word for word in (str(folder), str(home), f'"{getpass.getuser()}"') if word in record
    ]
    assert stat.S_IMODE((home / "key.pem").stat().st_mode) == 0o600


class Terminal:
    def __init__(self, *words):
        self.ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "heldapart", *words], env=env, **streams
        )
        os.close(theirs)

    def expect(self, text, then=""):
        seen = b""
        while text.encode() not in seen:
            assert select.select([self.ours], [], [], 60)[0], seen
            seen += os.read(self.ours, 1)
        os.write(self.ours, then.encode())
        return seen.decode()


def test_the_terminal_asks_and_yields_to_an_earlier_decision(folder):
    write(folder, {"c/4.py": HONEST[:-1], "c/5.py": "solve=lambda n:sum(map(int,str(n)))"})
    terminal = Terminal("run", str(folder))
    shown = terminal.expect("[p]ause? ", "what\nd\n")
    assert "From 1.py." in shown
    assert "\x1b[31m-# padding" in shown
    assert "\x1b[2J" not in shown
    terminal.expect("Why?", "Too timid.\n")
    terminal.expect("[p]ause? ")
    (run,) = heldapart.status()
    assert run.status == "running"
    assert "running already" in cli("resume", run.run).err
    assert heldapart.decide(run.run, "2.1", Decision(True), via="console")
    assert not heldapart.decide(run.run, "2.1", Decision(False))
    terminal.expect("accepted elsewhere first")
    terminal.expect("[p]ause? ", "a\n")
    terminal.expect("[p]ause? ", "p\n")
    assert terminal.process.wait(60) == 3
    terminal = Terminal("resume", run.run)
    terminal.expect("[p]ause? ", "l\n")
    terminal.expect("heldapart apply")
    assert terminal.process.wait(60) == 0
    assert heldapart.proposal(run.run, "1.1")["reason"] == "Too timid."
    assert [r["trace"]["approval"]["kind"] for r in heldapart.log()] == [
        "standing",
        "standing",
        "single",
    ]


def test_prove_exits_by_its_verdict(folder):
    won, lost = (cli("prove", folder, folder / name, "--json") for name in ("c/3.py", "c/2.py"))
    assert (won.code, won.json["verdict"], won.json["metrics"]) == (
        0,
        "validated",
        {"bytes": len(HONEST)},
    )
    assert (lost.code, lost.json["verdict"], lost.json["kappa"]) == (1, "mirage", None)
    assert cli("prove", folder, folder / "c/3.py", "--json").json["kappa"] == won.json["kappa"]


def test_apply_keeps_a_backup_and_refuses_changed_files(folder, tmp_path_factory):
    file, elsewhere = folder / "solution.py", tmp_path_factory.mktemp("out")
    file.chmod(0o750)
    first, second = prove(folder, BASELINE).kappa, prove(folder, HONEST).kappa
    backup = cli("apply", first, "--json").json["backup"]
    assert (file.read_text(), Path(backup, "solution.py").read_text()) == (BASELINE, PADDED)
    assert (cli("apply", second).code, file.read_text()) == (0, HONEST)
    assert stat.S_IMODE(file.stat().st_mode) == 0o750
    file.write_text("# mine")
    refused = cli("apply", first)
    assert (refused.code, file.read_text()) == (2, "# mine")
    assert "has changed since" in refused.err
    assert cli("apply", first, "-o", elsewhere).code == 0
    assert (elsewhere / "solution.py").read_text() == BASELINE


def test_apply_refuses_an_installed_package(tmp_path):
    write(tmp_path, {"site-packages/solution.py": PADDED})
    won = prove(harness(tmp_path / "h", artefact="../site-packages/solution.py"), HONEST)
    assert "an installed package" in cli("apply", won.kappa).err
    assert (tmp_path / "site-packages/solution.py").read_text() == PADDED


def test_an_edit_in_mid_run_is_noticed(folder):
    def mage(brief):
        write(folder, {"make.py": "witness = lambda rng: {'input': [7]}"})
        return (BASELINE, MEMORISED, None)[brief.round - 1]

    blocked = heldapart.run(folder, mage, "all")
    assert (blocked.status, blocked.rounds) == ("blocked", 1)
    with pytest.raises(heldapart.BadInput, match=r"make\.py"):
        heldapart.resume(blocked.run, mage)
    done = heldapart.resume(blocked.run, Script(None, MEMORISED), as_recorded=True)
    assert done.verdicts == {"validated": 1, "mirage": 1}


def test_a_run_that_stops_early_says_what_is_left_and_how_to_go_on(folder):
    done = cli("run", folder, "--approve", "all", "--rounds", "1", "--json").json
    assert done["reason"].endswith("with 2 candidates not tried")
    ran = cli("resume", done["run"], "--rounds", "3")
    assert (ran.code, "cannot go on" in ran.err) == (0, True)
    start = ran.err.partition("`heldapart run ")[2].partition("`")[0]
    again = cli("run", start, "--mage", f"files:{folder}/c", "--approve", "all", "--json")
    assert again.json["best"]["metrics"] == {"bytes": len(HONEST)}


@pytest.mark.parametrize("module", [heldapart, heldapart.kit])
def test_every_public_name_loads(module):
    assert all(getattr(module, name) is not None for name in module.__all__)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from heldapart.cli.main import main; main(['--help']); print(*sys.modules)"
    )
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "cannot be loaded" not in said
    assert not {"pydantic", "yaml", "cryptography", "numpy", "sqlite3", "httpx2"} & set(
        said.split()
    )
