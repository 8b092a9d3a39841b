"""Auditing a circuit on disk, outside any harness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldapart import kit

from . import sources
from .analysis import r1cs
from .analysis.audit import Audit, audit
from .analysis.model import Model
from .circuit import Circuit, assumed_ranges
from .compiler import TOOLS, Compiler

_LIMITS = kit.Limits.model_validate({"seconds": 120, "memory": 8192, "output": 256, "disk": 2048})


@dataclass(frozen=True)
class Checked:
    model: Model
    audit: Audit
    unenforced: str | None = None
    """A check that only the witness program makes. It can be found only from the source."""


def check_r1cs(path: Path, assume_bits: Mapping[str, int]) -> Checked:
    """Wires are named by the .sym file beside it, if there is one."""
    data, beside = kit.read_bytes(path, r1cs.MOST_BYTES), path.with_suffix(".sym")
    r1cs.read_header(data, str(path))
    symbols = kit.read_text(beside, r1cs.MOST_BYTES) if beside.is_file() else ""
    with kit.step("checking the constraints"):
        system = r1cs.read(data, str(path), symbols)
        model = Model(system, assumed_ranges(system, assume_bits))
        return Checked(model, audit(model))


def check_source(project: sources.Project, prime: str, assume_bits: Mapping[str, int]) -> Checked:
    near: Sequence[Path] = [project.path.parent]
    try:
        texts = sources.gathered(project.files(), project.path.name)
        with kit.sandboxed({}, TOOLS, near, _LIMITS) as (subject, tools):
            compiler = Compiler(tools, project.main, prime, _LIMITS)
            with kit.step("compiling"):
                product = compiler.build(subject, texts, compiler.input_names(subject, texts))
            circuit = Circuit(compiler, product, assume_bits)
            return Checked(circuit.model, circuit.audit(subject), circuit.unenforced(subject))
    except kit.CandidateFault as fault:
        raise kit.BadInput(f"{project.path.name}, {project.main}: {fault.message}") from None
