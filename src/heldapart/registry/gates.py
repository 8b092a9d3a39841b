"""The kinds of gate: the keys that can open a `gate:` block."""

import importlib

from heldapart.registry.plugins import plugins
from heldapart.seats.swordsman.base import Gate

CUSTOM = "class"
BUILT_IN = {
    "call": "CallGate",
    "command": "CommandGate",
    "prompt": "PromptGate",
    "suite": "SuiteGate",
}


def gate_kinds() -> list[str]:
    return [*BUILT_IN, CUSTOM, *plugins("gates")]


def gate_class(kind: str) -> type[Gate]:
    if kind in BUILT_IN:
        found: type[Gate] = getattr(
            importlib.import_module(f"heldapart.seats.swordsman.{kind}"), BUILT_IN[kind]
        )
    else:
        found = plugins("gates")[kind].load()
    return found
