"""Writes a sample of each stored format into the next free folder of samples/.

Run it when a format gets a new version: `cd tests && python -m proofs.make_samples`. The earlier
folders stay as they are for good; test_samples.py opens them all.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support import ROOT, cli, write
from support.harnesses import BASELINE, HONEST, MEMORISED, Script, harness, prove
from support.model_server import ModelServer, fenced

import heldapart
from heldapart.ledger.store import event_hash

SAMPLES = Path(__file__).parent / "samples"
# The key of RFC 8032's first test: everyone has it, so it protects nothing.
KEY = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
SMALL = {"solution.py": BASELINE + "# padding\n"}
EXPORTS = {
    "result": "result.json",
    "city-key": "city-key.png",
    "in-toto": "statement.intoto.json",
    "graph": "graph.json",
}


def do(*words, code=0):
    ran = cli(*words, "--json")
    assert ran.code == code, ran.err
    return ran.json


def enter(home):
    os.environ["HELDAPART_HOME"] = str(home)


def results(work, out):
    """Every metric is `bytes`, since `nodes` and `time` depend on the interpreter."""
    enter(work / "elsewhere")
    theirs = prove(harness(work / "banked", SMALL, bank=60, name="banked"), HONEST).kappa
    heldapart.export(theirs, "bundle", out / "banked.zip", include=["private"])
    signer = do("key")["did"]
    enter(out / "home")
    do("key", "trust", signer, "--name", "A colleague")
    do("import", out / "banked.zip")
    prove(harness(work / "mine", SMALL, bank=70, name="mine"), BASELINE)
    runnable = heldapart.Candidate({"solution.py": HONEST.encode()}, {"solution.py": 0o755})
    heldapart.prove(harness(work / "modes", SMALL, name="modes"), runnable)

    folder = harness(work / "digits", SMALL)
    with ModelServer([fenced(text) for text in (MEMORISED, BASELINE, HONEST)]) as server:
        os.environ.update(server.env)
        kappa = heldapart.run(folder, "openai:test", "all", 3).best.kappa
    heldapart.export(kappa, "bundle", out / "bundle.zip", include=["transcripts"])
    for format, name in EXPORTS.items():
        heldapart.export(kappa, format, out / name)

    seats = [f"files:{write(work / name, {'1.py': HONEST})}" for name in ("one", "two")]
    words = ["--mage", seats[0], "--mage", seats[1], "--approve", "all"]
    compared = do("compare", harness(work / "both", SMALL, name="both"), *words)
    heldapart.export(compared["kappa"], "result", out / "comparison.json")
    parked = heldapart.run(harness(work / "parked", SMALL, name="parked"), Script(HONEST), "pause")
    assert parked.status == "paused"


def audits(out):
    page = "# Ferry\n\nIt leaves at dawn — or on the tide.\n"
    with contextlib.chdir(write(out / "handbook", {"ferry.md": page})):
        do("audit", "init")
        manifest = Path("manifest.yaml")
        manifest.write_text(manifest.read_text().replace("banned: []", "banned: [—]"))
        do("audit", "intake", "--check", "AP-STY-001")
        do("audit", "triage", "--accept", "1")
        mend = "cmd:sed -i 's/ —/,/' handbook/ferry.md"
        do("audit", "apply", "--mage", mend, "--approve", "all")
        do("audit", "cycle")
        with ModelServer(['{"critiques": []}']) as server:
            os.environ.update(server.env)
            do("audit", "review", "--model", "openai:test", "--prompt", "formal-gaps")
        for system in ("desk", "shed"):
            do("audit", "meta", "report", ".", "--reports", "../reports", "--system", system)
        do("audit", "meta", "build", "--reports", "../reports", "--system", "desk")


def terms():
    do("run", "myterms", "--approve", "all", "--rounds", "1")
    do("myterms", "offer", "shop.example")
    do("myterms", "forge", "shop.example")


def without_paths(home, folders):
    """A home knows where its harnesses lay. Rename those places, and chain the events anew."""
    with contextlib.closing(sqlite3.connect(home / "ledger.db")) as db:
        for folder in map(str, folders):
            for table, column in (("events", "data"), ("runs", "state"), ("memory", "data")):
                query = f"UPDATE {table} SET {column} = replace({column}, ?, '/sample')"
                db.execute(query, [folder])
            db.execute("UPDATE memory SET key = replace(key, ?, '/sample')", [folder])
        link = ""
        for number, *row, _ in db.execute("SELECT * FROM events ORDER BY id").fetchall():
            link = event_hash(link, *row)
            db.execute("UPDATE events SET hash = ? WHERE id = ?", [link, number])
        db.execute("UPDATE head SET hash = ?", [link])
        db.commit()
        db.execute("VACUUM")
    for note in home.glob("runs/*/cmd.json"):
        note.write_text(json.dumps(json.loads(note.read_text()) | {"cwd": "/sample"}))
    for lock in list(home.glob("runs/*/lock")):
        lock.unlink()


def main():
    os.environ.pop("HELDAPART_KEY", None)
    pem = Ed25519PrivateKey.from_private_bytes(KEY).private_bytes(
        form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()
    )
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        out = write(work / "out", {"home/key.pem": pem})
        results(work, out)
        audits(out)
        terms()
        without_paths(out / "home", [work, ROOT])
        for path in filter(Path.is_file, out.rglob("*")):
            for folder in (work, ROOT, Path.home()):
                assert bytes(folder) + b"/" not in path.read_bytes(), f"{path} names {folder}"
        print(shutil.copytree(out, SAMPLES / str(1 + len(list(SAMPLES.glob("[0-9]*"))))))


if __name__ == "__main__":
    main()
