"""The circuit evaluator's speed and memory, and the baseline's score on secp256k1.

    python benchmarks/pqc.py              about a minute
    python benchmarks/pqc.py --baseline   also the full-size baseline: some minutes, and 2 GB

Each measurement is a process of its own, so start-up and the reading of the file are included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHOTS = 9024
LEADER_OPS = 9_000_000
PUBLISHED = {
    "the challenge's initial circuit": (3_942_753, 2_715),
    "the leading public circuit (approximate)": (1_285_658, 1_154),
}


def write_random_circuit(path: Path, count: int) -> None:
    """The leading circuit's size and mix: 1,154 qubits, a ninth of the ops measurements.

    It is harder on the evaluator than a real one: its ops come in no order that a processor could
    predict, on any qubits, and each measurement has a bit of its own.
    """
    import numpy as np
    import zstandard

    from heldapart.harnesses.ecdsafail_pqc.evaluator.ops import C1, C2, IF, REG, B, Kind, T

    mix = {Kind.CX: 0.5, Kind.CCX: 0.15, Kind.X: 0.1, Kind.SWAP: 0.03}
    mix |= {Kind.HMR: 0.08, Kind.R: 0.032, Kind.CZ: 0.108}
    rng, qubits, bits = np.random.default_rng(0), 1154, 512
    layout = np.full((1024, 7), -1)
    layout[:, 0], layout[:, REG] = Kind.APPEND_TO_REGISTER, np.arange(1024) // 256
    layout[:512, T] = layout[512:, B] = np.arange(512)
    with path.open("wb") as file:
        file.write(b"QECCOPSZ" + count.to_bytes(8, "little"))
        with zstandard.ZstdCompressor(level=1).stream_writer(file) as packed:
            packed.write(layout.tobytes())
            for start in range(1024, count, 100_000):
                size = min(100_000, count - start)
                rows = np.full((size, 7), -1)
                kinds = rows[:, 0] = rng.choice(list(mix), size, p=list(mix.values()))
                t = rows[:, T] = rng.integers(qubits, size=size)
                near, far = rng.integers(1, qubits // 2, (2, size))
                controlled = np.isin(kinds, [Kind.CX, Kind.CCX, Kind.CZ, Kind.SWAP])
                rows[:, C1] = np.where(controlled, (t + near) % qubits, -1)
                rows[:, C2] = np.where(kinds == Kind.CCX, (t - far) % qubits, -1)
                latest = bits - 1 + np.cumsum(kinds == Kind.HMR)
                rows[:, B] = np.where(kinds == Kind.HMR, latest, -1)
                rows[:, IF] = np.where(kinds == Kind.CZ, latest, -1)
                bits = latest[-1] + 1
                packed.write(rows.tobytes())


def measured(*words: object) -> tuple[str, float, float, float]:
    """A Python command's output, CPU seconds, seconds on the clock, and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE) as child:
        out = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode > 1:
        sys.exit(f"{words} ended with status {child.returncode}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return out, usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes


def evaluate(path: Path, *flags: object) -> tuple[dict, float, float, float]:
    out, *figures = measured("-m", "heldapart", "pqc", "eval", path, "--json", *flags)
    return json.loads(out), *figures


def speed(folder: Path) -> None:
    peaks = {}
    for count in (2_000, LEADER_OPS // 2, LEADER_OPS):  # the first fills numba's cache
        measured(__file__, "--write", path := folder / "random.bin", count)
        report, cpu, clock, peaks[count] = evaluate(path)
        assert (report["ops"], report["shots"]) == (count, SHOTS)
    further = (evaluate(path, "--fresh", 4)[1] - cpu) / 4
    small, half, whole = peaks.values()
    print(f"{LEADER_OPS:,} ops, {SHOTS:,} shots, {os.cpu_count()} cores")
    print(f"  official draw   {cpu:6.1f} s of CPU   target 7.9 s   ({clock:.1f} s on the clock)")
    print(f"  a further draw  {further:6.1f} s of CPU   target 2.2 s")
    print(f"  peak memory     {whole:6.0f} MB         target 590 MB")
    each = [step * 2e6 / LEADER_OPS for step in (half - small, whole - half)]
    print(f"  growth          {each[0]:.0f}, then {each[1]:.0f} bytes an op   target: linear")


def baseline(folder: Path) -> None:
    path = folder / "baseline.bin"
    for name, passes in {
        "the baseline": "",
        "after the built-in finders": "fold_constants measure_uncomputes defer_copies",
    }.items():
        _, building, _, _ = measured(__file__, "--build", path, *passes.split())
        report, cpu, _, peak = evaluate(path, "--fresh", 1)
        print(
            f"{name}: {report['toffoli_rounded']:,} Toffoli × {report['qubits']:,} qubits = "
            f"{report['toffoli_rounded'] * report['qubits']:,}\n"
            f"  failed shots: {report['failed_shots']} of {report['shots']:,} official, "
            f"{report['fresh']['failed_shots']} of {SHOTS:,} fresh   target 0\n"
            f"  {report['ops']:,} ops; CPU: {building:.0f} s to build, {cpu:.0f} s to test; "
            f"{peak:.0f} MB"
        )
    for name, (toffoli, qubits) in PUBLISHED.items():
        print(f"{name}: {toffoli:,} Toffoli × {qubits:,} qubits = {toffoli * qubits:,}")


def write_baseline(path: Path, names: list[str]) -> None:
    from heldapart.harnesses.ecdsafail_pqc.addition import builder, opsfile, passes
    from heldapart.harnesses.ecdsafail_pqc.evaluator.curves import SECP256K1

    with path.open("wb") as file:
        opsfile.write(file, passes.apply(names, builder.build(SECP256K1.p, 0)))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", path, count]:
            write_random_circuit(Path(path), int(count))
        case ["--build", path, *names]:
            write_baseline(Path(path), names)
        case [] | ["--baseline"] as flags:
            with tempfile.TemporaryDirectory() as scratch:
                speed(Path(scratch))
                if flags:
                    baseline(Path(scratch))
        case _:
            sys.exit(__doc__)
