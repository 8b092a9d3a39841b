"""Harnesses that have a name: those of the entry point group `heldapart.harnesses`.

An entry names a package whose folder holds `harness.yaml`.
"""

from pathlib import Path

from heldapart.core.errors import BadInput
from heldapart.registry.plugins import plugins, summary


def harnesses() -> dict[str, str]:
    return {name: summary(entry) for name, entry in plugins("harnesses").items()}


def harness_folder(name: str) -> Path | None:
    if name not in plugins("harnesses"):
        return None
    try:
        return Path(plugins("harnesses")[name].load().__file__).parent
    except (ImportError, AttributeError, TypeError) as error:
        raise BadInput(f"The harness `{name}` cannot be loaded: {error}.") from None
