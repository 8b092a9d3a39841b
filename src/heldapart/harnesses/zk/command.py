"""audit a circom circuit: do its inputs fix its outputs?

heldapart zk check circuit.r1cs
heldapart zk check 'comparators.circom:LessThan(32)'
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heldapart import kit

if TYPE_CHECKING:
    from .checking import Checked

_STYLES = {"unique": "good", "under-constrained": "bad", "unknown": "warn"}


def arguments(parser: argparse.ArgumentParser) -> None:
    about = (
        "answer unique (proved), under-constrained (with two witnesses) or unknown. "
        "Exit status: 0 only for unique, 2 if the file is refused"
    )
    actions = parser.add_subparsers(dest="action", required=True)
    check = actions.add_parser("check", help=about, description=about)
    check.add_argument("circuit", metavar="FILE.r1cs|FILE.circom:Name(args)")
    check.add_argument(
        "-l",
        "--library",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="where else to look for includes; node_modules is searched anyway",
    )
    check.add_argument("--prime", metavar="NAME", help="circom's name for the field (bn128)")
    check.add_argument(
        "--assume-bits",
        action="append",
        default=[],
        metavar="INPUT=N",
        help="take it that the circuit's callers keep this input to N bits",
    )


def main(args: argparse.Namespace) -> kit.Output:
    from . import checking, compiler, sources

    assumed = dict(map(_assumption, args.assume_bits))
    if ".circom" in args.circuit.lower() and not args.circuit.lower().endswith(".r1cs"):
        if (prime := args.prime or "bn128") not in compiler.PRIMES:
            raise kit.unknown("prime", prime, compiler.PRIMES)
        project = sources.read_project(args.circuit, args.library)
        return _report(checking.check_source(project, prime, assumed), assumed)
    if args.prime or args.library:
        raise kit.BadInput("--prime and -l are for a .circom file.", "An R1CS states its field.")
    return _report(checking.check_r1cs(Path(args.circuit), assumed), assumed)


def _assumption(text: str) -> tuple[str, int]:
    name, _, bits = text.partition("=")
    if not (bits.isdecimal() and len(bits) < 5):
        raise kit.BadInput(f"--assume-bits {text}: write it as INPUT=N, as in amount=64.")
    return name, int(bits)


def _report(checked: Checked, assumed: dict[str, int]) -> kit.Output:
    system, found = checked.model.system, checked.audit
    warnings = [f"`{name}` is assumed to fit in {bits} bits." for name, bits in assumed.items()]
    if not system.outputs:
        warnings.append("Without outputs, this says nothing of which inputs the circuit accepts.")
    if checked.unenforced:
        warnings.append(checked.unenforced)
    in_doubt = dict.fromkeys([*found.proof.doubtful, *found.proof.causes])
    data: dict[str, Any] = {
        "verdict": found.verdict,
        "reason": found.sentence,
        "prime": str(system.prime),
        "constraints": len(system.constraints),
        "inputs": len(system.inputs),
        "outputs": len(system.outputs),
        "in_doubt": list(map(system.name, in_doubt)),
        "witnesses": [list(map(str, witness)) for witness in found.witnesses],
        "signals": list(map(system.name, range(system.wires))) if found.witnesses else [],
        "warnings": warnings,
    }
    sizes = ", ".join(f"{key} {data[key]:,}" for key in ("constraints", "inputs", "outputs"))
    lines: list[kit.Line] = [(_STYLES[found.verdict], found.verdict), f"  {found.sentence}"]
    if found.witnesses:
        lines.append("  Both witnesses satisfy every constraint. --json prints them whole.")
    lines += [("dim", f"  {sizes}"), *(("warn", f"  Warning: {each}") for each in warnings)]
    return kit.Output(data, lines, 0 if found.verdict == "unique" else 1)
