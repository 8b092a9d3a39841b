"""Your circuit: --from ops.bin; or --from SOURCE --arg 'BUILD LINE'. --arg toyN picks a curve."""

import os
import re
from pathlib import Path

from heldapart import kit

_MANIFESTS = ("Cargo.toml", "go.mod", "pyproject.toml", "package.json", "Makefile")
_CURVE = re.compile(r"secp256k1|toy\d+")


def write(request: kit.TemplateRequest) -> kit.Template:
    from .evaluator import curves, program

    source = Path(os.path.abspath(Path(request.source).expanduser()))
    named = [each for each in request.arguments if _CURVE.fullmatch(each)]
    lines = [each for each in request.arguments if each not in named]
    curve = curves.named(named[-1] if named else "secp256k1")
    if not source.exists():
        raise kit.BadInput(f"{request.source}: no such file or folder.")
    if len(lines) > 1 or (source.is_dir() and not lines):
        raise kit.BadInput(
            "A builder needs one build line, which writes ops.bin.",
            "Give it in quotes, as in --arg 'cargo run --release --bin build_circuit'.",
        )

    quoted, relative = request.quoted, request.path_to
    artefact, gate = relative(source), f"curve: {curve.name}"
    if lines:
        start = source if source.is_dir() else source.parent
        roots = (f for f in (start, *start.parents) if any((f / m).is_file() for m in _MANIFESTS))
        root = next(roots, start)
        if source == root:
            raise kit.BadInput(
                f"{request.source} is the whole project.",
                "Name the file or folder in it that a candidate may change.",
            )
        artefact += f"\nproject: {relative(root)}"
        gate += f"\n  build: {quoted(lines[0])}"
        if re.search(r"\b(cargo|rustc)\b", lines[0]):
            gate += "\n  tools: [rustc]"
    else:
        program.load(source, curve)
    config = f"""name: {quoted(request.name)}
goal: Make the reversible point addition cheaper, in Toffoli gates × qubits, and keep it correct.
artefact: {artefact}
minimize: [toffoli, qubits]

gate:
  class: {__package__}.gate:CircuitGate
  {gate}

gap:
  heldApartRule: >
    The Mage may see the official draw. The witnesses are further points and measurement outcomes,
    drawn from the run's secret after the ops file has been committed.
  examples: 0
  draw: 90240           # ten times the official 9,024
  ceiling: 0            # the share of shots that may fail; an approximate circuit needs more

limits: {{total: 1800, output: 512, memory: 8192, disk: 4096}}
"""
    return kit.Template({"harness.yaml": config}, candidate="YOUR/ops.bin")
