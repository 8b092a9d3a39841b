"""`heldapart zk check` on circomlib, which is installed apart since it is under the GPL.

npm install --prefix /tmp/zk circom2 circomlib@2.0.5
python benchmarks/zk.py /tmp/zk
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from heldapart.harnesses.zk import sources
from heldapart.harnesses.zk.analysis.audit import audit
from heldapart.harnesses.zk.analysis.model import Model
from heldapart.harnesses.zk.compiler import system_of

TEMPLATES = {
    "gates": "XOR() AND() OR() NOT() NAND() NOR() MultiAND(5)",
    "comparators": "IsZero() IsEqual() LessThan(32) LessEqThan(32) GreaterThan(64) "
    "GreaterEqThan(252)",
    "bitify": "Num2Bits(32) Num2Bits(253) Num2Bits(254) Bits2Num(32) Num2BitsNeg(16) "
    "Num2Bits_strict()",
    "binsum": "BinSum(32,3)",
    "binsub": "BinSub(32)",
    "compconstant": "CompConstant(12345)",
    "sign": "Sign()",
    "switcher": "Switcher()",
    "mux1": "Mux1()",
    "mux4": "Mux4()",
    "multiplexer": "Decoder(8) Multiplexer(3,8) EscalarProduct(4)",
    "montgomery": "Edwards2Montgomery() Montgomery2Edwards() MontgomeryAdd() MontgomeryDouble()",
    "babyjub": "BabyAdd() BabyDbl()",
    "escalarmulany": "BitElementMulAny()",
    "pedersen": "Window4() Pedersen(8)",
    "pointbits": "Bits2Point_Strict()",
    "mimc": "MiMC7(91)",
    "mimcsponge": "MiMCSponge(2,220,1)",
    "poseidon": "Poseidon(2)",
    "smt/smtverifier": "SMTLevIns(8)",
    "sha256/sigmaplus": "SigmaPlus()",
}
FAULTY = {
    "Num2Bits(254)",
    "Decoder(8)",
    "Edwards2Montgomery()",
    "Montgomery2Edwards()",
    "MontgomeryAdd()",
    "MontgomeryDouble()",
    "BitElementMulAny()",
    "Window4()",
}
LARGE = ("sha256/sha256_2", "Sha256_2()")
DRIVER = Path(sources.__file__).with_name("compile.cjs")


def compile_all(modules: Path, folder: Path, circuits: list[tuple[str, str]], level: str) -> None:
    """In one process, with private inputs, as a project would build them."""
    lines = []
    for number, (file, main) in enumerate(circuits):
        project = sources.read_project(f"{modules}/circomlib/circuits/{file}.circom:{main}")
        texts = sources.gathered(project.files(), project.path.name)
        (place := folder / str(number)).mkdir(parents=True)
        first = next(iter(texts))
        texts["_.circom"] = f'pragma circom 2.0.0;\ninclude "{first}";\n'
        texts["_.circom"] += f"component main = {main};"
        for name, text in texts.items():
            (place / name).write_text(text)
        lines.append([f"{number}/_.circom", level, "--r1cs", "--sym", "-o", str(number)])
    command = ["node", "--no-warnings", DRIVER, modules / "circom2/circom.wasm", json.dumps(lines)]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def templates(modules: Path, folder: Path) -> None:
    circuits = [(file, main) for file, mains in TEMPLATES.items() for main in mains.split()]
    compile_all(modules, folder, circuits, "--O0")
    verdicts, found = Counter[str](), 0
    for number, (_, main) in enumerate(circuits):
        start = time.process_time()
        made = {
            f"main.{end}": (folder / f"{number}/_.{end}").read_bytes() for end in ("r1cs", "sym")
        }
        verdict = audit(Model(system := system_of(made))).verdict
        verdicts[verdict] += 1
        found += main in FAULTY and verdict == "under-constrained"
        seconds, size = time.process_time() - start, len(system.constraints)
        print(f"{main:<24}{size:>7,} constraints  {verdict:<18}{seconds:6.2f} s", flush=True)
    print(f"{len(circuits)} templates: {dict(verdicts)}; {found} of {len(FAULTY)} known faults")


def large(modules: Path, folder: Path) -> None:
    compile_all(modules, folder, [LARGE], "--O1")
    command = [sys.executable, "-m", "heldapart", "zk", "check", folder / "0/_.r1cs", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        said, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    print(
        f"{LARGE[1]}: {said['constraints']:,} constraints, {said['verdict']}, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder that holds node_modules")
    parser.add_argument("--only", choices=["templates", "large"])
    args = parser.parse_args()
    for part in (templates, large):
        if args.only in (None, part.__name__):
            with tempfile.TemporaryDirectory() as scratch:
                part(args.prefix.resolve() / "node_modules", Path(scratch))
