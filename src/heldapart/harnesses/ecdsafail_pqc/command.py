"""evaluate or build an ecdsa.fail point-addition circuit

The cost of one reversible point addition on secp256k1, in Toffoli gates × qubits, is a resource
estimate: a signal of how long the curve will last, and not an attack on it.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heldapart import kit

if TYPE_CHECKING:
    from .evaluator.program import Program

MAX_DRAWS = 10_000


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    about = "check and score a circuit. Exit status: 0 it passes, 1 it fails, 2 it is refused"
    evaluate = actions.add_parser("eval", help=about, description=about)
    evaluate.add_argument("ops", type=Path, metavar="OPS", help="an ops.bin, or the text form")
    evaluate.add_argument(
        "--fresh",
        type=int,
        metavar="N",
        help="also test on N draws of 9,024 shots from a new secret, which nobody could grind",
    )
    evaluate.add_argument(
        "--ceiling",
        type=float,
        metavar="RATE",
        help="with --fresh: pass if the failure rate is shown to be below this (default: 0)",
    )
    evaluate.add_argument("--seed", help="with --fresh: repeat the draws of an earlier report")
    about = "write the baseline circuit as an ops.bin"
    build = actions.add_parser("build", help=about, description=about)
    build.add_argument("out", type=Path, metavar="OUT", help="the file to write")
    for action in (evaluate, build):
        action.add_argument(
            "--curve", default="secp256k1", help="secp256k1 (default), or toyN for N bits"
        )


def main(args: argparse.Namespace) -> kit.Output:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no matrices here, and its threads spin
    return _evaluate(args) if args.action == "eval" else _build(args)


def _evaluate(args: argparse.Namespace) -> kit.Output:
    _check_flags(args)
    from .evaluator import curves, draws
    from .evaluator.program import load

    program = load(args.ops, curves.named(args.curve))
    tally = draws.official(program)
    passed = not tally.failed_shots
    score = min(tally.toffoli_rounded * program.qubits, 2**64 - 1)
    data: dict[str, Any] = {
        "pass": passed,
        "curve": program.curve.name,
        "ops": len(program.code),
        "qubits": program.qubits,
        "bits": program.bits,
        "shots": tally.shots,
        "failed_shots": tally.failed_shots,
        "wrong_shots": tally.wrong_shots,
        "phase_batches": tally.phase_batches,
        "ancilla_batches": tally.ancilla_batches,
        "toffoli_total": tally.toffoli_total,
        "clifford_total": tally.clifford_total,
        "toffoli_rounded": tally.toffoli_rounded,
        "score": score if passed else None,
    }
    cost = f"{tally.toffoli_rounded:,} Toffoli × {program.qubits:,} qubits"
    lines: list[kit.Line] = [
        f"{args.ops}: {len(program.code):,} ops on {program.curve.name}",
        f"Score:          {cost} = {score:,}" if passed else f"No score:       {cost}",
        _verdict("Official draw:", passed, tally.describe()),
    ]
    if args.fresh:
        data["fresh"], more = _fresh(program, args.fresh, args.ceiling or 0, args.seed)
        lines += more
        passed = passed and data["fresh"]["pass"]
    elif passed:
        lines.append(("dim", "The official draw is public and can be ground: add --fresh 10."))
    return kit.Output(data, lines, 0 if passed else 1)


def _fresh(
    program: Program, count: int, ceiling: float, seed: str | None
) -> tuple[dict[str, Any], list[kit.Line]]:
    import secrets

    from .evaluator import draws
    from .evaluator.tally import Tally, percent

    # The circuit has been read by now, so it cannot depend on the secret.
    seed = seed or secrets.token_hex(32)
    tallies = list(draws.fresh(program, seed.encode(errors="surrogatepass"), count))
    total = sum(tallies, Tally())
    failed_draws = sum(bool(tally.failed_shots) for tally in tallies)
    low, high = total.interval
    passed = high <= ceiling if ceiling else not total.failed_shots
    data = {
        "pass": passed,
        "draws": count,
        "failed_draws": failed_draws,
        "shots": total.shots,
        "failed_shots": total.failed_shots,
        "failure_rate": total.failed_shots / total.shots,
        "interval": [low, high],
        "ceiling": ceiling,
        "seed": seed,
    }
    found = f"{total.describe()}, in {failed_draws:,} of {count:,} draws"
    return data, [
        _verdict("Fresh draws:", passed, found),
        f"Failure rate:   {total.describe_rate()}; the ceiling is {percent(ceiling)}",
        ("dim", f"Seed:           {seed}"),
    ]


def _check_flags(args: argparse.Namespace) -> None:
    if args.fresh is None:
        if args.ceiling is not None or args.seed is not None:
            raise kit.BadInput("--ceiling and --seed are about fresh draws.", "Add --fresh N.")
    elif not 1 <= args.fresh <= MAX_DRAWS:
        raise kit.BadInput(f"--fresh takes from 1 to {MAX_DRAWS:,} draws, each of 9,024 shots.")
    if not 0 <= (args.ceiling or 0) < 1:
        raise kit.BadInput("--ceiling is a share from 0 to below 1.", "For 0.5%, write 0.005.")


def _verdict(label: str, passed: bool, found: str) -> kit.Line:
    return "good" if passed else "bad", f"{label:<16}{'pass' if passed else 'FAIL'}, {found}"


def _build(args: argparse.Namespace) -> kit.Output:
    import io

    from .evaluator import curves

    curve = curves.named(args.curve)
    if args.out.is_file() and args.out.stat().st_size:  # it may be the user's own circuit
        raise kit.BadInput(f"{args.out} already exists.", "Name another file, or remove it.")
    from .addition import builder, opsfile  # after the evaluator has looked for the extra

    file = io.BytesIO()
    count = opsfile.write(file, builder.build(curve.p, 0))
    kit.write_atomic(args.out, file.getvalue())
    return kit.Output(
        {"path": str(args.out), "curve": curve.name, "ops": count},
        f"Wrote {args.out}: {count:,} ops on {curve.name}.",
    )
