"""How long `verify` takes, and how much memory: on one result, and on a chain of 10,000.

The chain is one real result and 9,999 like it, each with a candidate, a seed, an attempt and a
signature of its own, so that every step has all its work to do.
"""

import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RESULTS = 10_000
HARNESS = """
name: chain
goal: Make it shorter.
artefact: solution.py
minimize: bytes
gate: {call: "solution:solve"}
gap: {heldApartRule: Witnesses are drawn after each proposal., witnesses: "make.py:witness"}
"""
SOLUTION = "def solve(n):\n    return n + 1\n"


def make(folder: Path) -> None:
    import heldapart
    from heldapart.attestation.keys import Key
    from heldapart.attestation.records import sign
    from heldapart.gap.seeds import seed_of
    from heldapart.gap.statistics import ALPHA, failure_bound
    from heldapart.ledger.store import Ledger

    (folder / "harness.yaml").write_text(HARNESS)
    (folder / "solution.py").write_text(SOLUTION + "#" * 2 * RESULTS)
    (folder / "make.py").write_text("def witness(rng):\n    return {'input': [rng.random()]}\n")
    first = heldapart.run(folder, lambda brief: SOLUTION + "#" * RESULTS, "all", rounds=1)
    with Ledger() as ledger, ledger.transaction():
        record, key, run = ledger.record(first.best.kappa), Key.load(), first.run
        secret = ledger.one("SELECT secret FROM runs")
        for n in range(2, RESULTS + 1):
            before, record = record, copy.deepcopy(record)
            candidate = ledger.put_files({"solution.py": f"{SOLUTION}# {n}\n".encode()})
            metrics, level = {"bytes": before["trace"]["metrics"]["bytes"] - 1}, ALPHA / n / (n + 1)
            record["trace"] |= {"candidate": candidate, "metrics": metrics, "proposal": f"{n}.1"}
            record["trace"] |= {"beats": before["kappa"], "against": before["trace"]["metrics"]}
            record["witness"] |= {"attempt": n, "seed": seed_of(secret, candidate, n)}
            record["witness"] |= {"level": level, "bound": failure_bound(0, 500, level)}
            record = sign(record | {"prior": before["kappa"]}, key)
            ledger.add_record(record, first.harness, run)
            about = {"id": f"{n}.1", "candidate": candidate}
            parent = before["trace"]["candidate"]
            ledger.append(run, "proposed", about | {"parent": parent, "mage": "python"})
            ledger.append(run, "attempt", about | {"run": run, "number": n, "level": level})
            verdict = {"verdict": "validated", "metrics": metrics, "result": record["kappa"]}
            ledger.append(run, "verdict", about | verdict)
    heldapart.export(first.best.kappa, "result", folder / "one.json")
    heldapart.export(record["kappa"], "bundle", folder / "chain.zip")
    print(record["kappa"])


def measure(title: str, what: object, home: Path, length: int, target: str) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "heldapart", "verify", str(what), "--json"],
        stdout=subprocess.PIPE,
        env=os.environ | {"HELDAPART_HOME": str(home)},
    )
    report = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    if not report["ok"] or report["chain"] != length or (length > 1 and report["unchecked"]):
        sys.exit(f"{title} did not verify in full: {report}")
    megabytes = usage.ru_maxrss >> 10
    print(f"{title:<34}{seconds:6.2f} s ({cpu:.2f} s of CPU) {megabytes:4} MB   target: {target}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        home, empty, target = folder / "home", folder / "empty", "5 s, 200 MB"
        (harness := folder / "harness").mkdir()
        # In a process of its own, since a child's peak memory starts from its parent's.
        head = subprocess.check_output(
            [sys.executable, __file__, harness], env=os.environ | {"HELDAPART_HOME": str(home)}
        )
        measure("one result", harness / "one.json", empty, 1, "0.3 s of CPU")
        measure(f"{RESULTS:,} results, in a bundle", harness / "chain.zip", empty, RESULTS, target)
        measure(f"{RESULTS:,} results, in the ledger", head.decode().strip(), home, RESULTS, target)


if __name__ == "__main__":
    make(Path(sys.argv[1])) if sys.argv[1:] else main()
