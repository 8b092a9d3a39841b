"""What a config declares: its kind of gate, and the files that belong to that gate."""

import os
from pathlib import Path
from typing import Any

from heldapart.core.yamlfile import Place, YamlFile
from heldapart.engine.config import artefact as artefacts
from heldapart.engine.config.schema import Config
from heldapart.registry import gates
from heldapart.registry.code import file_of
from heldapart.registry.plugins import unknown


def gate_kind(config: Config, source: YamlFile) -> str:
    if gates.CUSTOM in config.gate:
        return gates.CUSTOM
    kinds = [key for key in config.gate if key in gates.BUILT_IN] or [
        key for key in config.gate if key in gates.gate_kinds()
    ]
    if len(kinds) > 1:
        raise source.error(("gate", kinds[1]), f"the gate is both `{kinds[0]}` and `{kinds[1]}`.")
    if not kinds:
        error = unknown("kind of gate", first := next(iter(config.gate), ""), gates.gate_kinds())
        raise source.error(("gate", first), error.message, error.advice)
    return kinds[0]


def own_files(config: Config, folder: Path, source: YamlFile) -> tuple[set[Path], ...]:
    """The files that the config names: public data, files that hold witnesses, and code."""
    gap = config.gap
    for reference, place, usual in (
        (gap.witnesses, ("gap", "witnesses"), "witness"),
        (config.gate.get(gates.CUSTOM), ("gate", gates.CUSTOM), "MyGate"),
    ):
        if meant := _meant(str(reference), usual, folder):
            raise source.error(place, "name the file and what it defines.", f"Write {meant}.")
    public: list[tuple[Any, Place]] = [(gap.examples, ("gap", "examples"))]
    public += [(entry, ("include", i)) for i, entry in enumerate(config.include)]
    private: list[tuple[Any, Place]] = [(e, ("gap", "hidden", i)) for i, e in enumerate(gap.hidden)]
    private += [(gap.cases, ("gap", "cases")), (gap.edges, ("gap", "edges"))]
    private.append((gap.workload, ("gap", "workload")))
    references: list[tuple[Any, Place]] = [(config.gate.get(gates.CUSTOM), ("gate", gates.CUSTOM))]
    (references if is_generator(gap.witnesses) else private).append(
        (gap.witnesses, ("gap", "witnesses"))
    )
    specs = [
        config.mage,
        *(f.mage for f in config.finders),
        *(s.mage for s in config.seats.values()),
    ]
    for spec in specs:
        if spec and spec.startswith("class:"):
            references.append((spec.removeprefix("class:"), ("mage",)))
    code = [(file_of(str(reference)), place) for reference, place in references]
    if (kind := gate_kind(config, source)) != gates.CUSTOM:
        gate = gates.gate_class(kind)
        seen, held = gate.own_files(source.check(gate.Options, config.gate, ("gate",)))
        for entry in seen:
            (code if entry.endswith(".py") else public).append((entry, ("gate",)))
        private += [(entry, ("gate",)) for entry in held]
    return tuple(
        {
            path
            for entry, place in entries
            if isinstance(entry, str)
            for path in artefacts.expand(entry, folder, source, place)
        }
        for entries in (public, private, code)
    )


def banks(config: Config, folder: Path) -> list[Path]:
    """The case files that hold witnesses."""
    gap = config.gap
    entries = filter(None, (gap.witnesses, gap.cases, gap.edges, gap.workload))
    paths = (os.path.normpath(folder / os.path.expanduser(entry)) for entry in entries)
    return [Path(path) for path in paths if os.path.isfile(path)]


def named_by_gate(config: Config, folder: Path) -> list[Path]:
    """A custom gate's option that is the path of a file makes that file part of the harness."""
    values = config.gate.values() if gates.CUSTOM in config.gate else ()
    paths = (os.path.normpath(folder / value) for value in values if isinstance(value, str))
    return [Path(path) for path in paths if os.path.isfile(path)]


def is_generator(witnesses: str | None) -> bool:
    return (
        witnesses is not None and ":" in witnesses and witnesses.rpartition(":")[2].isidentifier()
    )


def _meant(reference: str, usual: str, folder: Path) -> str | None:
    """`make.py` would be read as a bank, and `make:witness` sought among installed modules."""
    if reference.endswith(".py"):
        return f"{reference}:{usual}"
    module, _, name = reference.rpartition(":")
    return f"{module}.py:{name}" if module and os.path.isfile(folder / f"{module}.py") else None
