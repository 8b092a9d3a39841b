"""Making the gate that a harness names."""

from collections.abc import Sequence
from pathlib import Path

from heldapart.core.errors import HeldapartError
from heldapart.core.places import described
from heldapart.engine.config.harness import Harness
from heldapart.models.calls import Calls
from heldapart.registry import gates
from heldapart.registry.code import HarnessCode, file_of
from heldapart.seats.swordsman.base import Gate, Setup


def make_gate(
    harness: Harness, code: HarnessCode, wanted: Sequence[str], calls: Calls | None
) -> Gate:
    if harness.gate_kind == gates.CUSTOM:
        kind = code.load(str(harness.config.gate[gates.CUSTOM]))
        if not (isinstance(kind, type) and issubclass(kind, Gate)):
            raise harness.source.error(
                ("gate", gates.CUSTOM), "this is not a gate.", "Subclass heldapart.kit.Gate."
            )
    else:
        kind = gates.gate_class(harness.gate_kind)
    options, limits = harness.gate_options(kind), harness.config.limits
    try:
        gate: Gate = kind(
            Setup(
                options,
                harness.baseline,
                harness.folder,
                as_written(harness),
                wanted,
                limits,
                calls,
                harness.config.gap.ceiling,
                code.load,
                harness.held(),
                python=harness.python,
                rules_version=harness.rules_version,
            )
        )
    except HeldapartError:
        raise
    except Exception as error:
        problem = f"{kind.__name__} could not be set up: {described(error)}"
        raise harness.source.error(("gate",), problem) from None
    return gate


def is_run_here(harness: Harness) -> bool:
    """Whether the gate's code is the user's own or installed, and so needs no sandbox."""
    kind = harness.gate_kind
    if harness.trusted or kind in gates.BUILT_IN:
        return True
    return kind != gates.CUSTOM and gates.gate_class(kind).portable


def as_written(harness: Harness) -> dict[str, Path]:
    """The harness's files, also under the spellings that its config uses, such as ./make.py."""
    config = harness.config
    references = [config.gap.witnesses, config.gate.get(gates.CUSTOM)]
    written = [*(file_of(str(reference)) for reference in references), *config.gate.values()]
    written += [file_of(str(value)) for value in config.gate.values()]
    names = {entry: harness.name_of(entry) for entry in written if entry and isinstance(entry, str)}
    return harness.files | {e: harness.files[n] for e, n in names.items() if n in harness.files}
