"""What `vet` and `optimize` are told: flags, over `[tool.heldapart]` of `pyproject.toml`."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heldapart import kit

TESTS = "python -m pytest"
SEARCH = 10.0

_TEXT, _NUMBER, _LIST = "a string", "a number above 0", "a list of strings"
KEYS = {
    "base": _TEXT,
    "tests": _TEXT,
    "workload": _TEXT,
    "build": _TEXT,
    "python": _TEXT,
    "accept": _LIST,
    "search": _NUMBER,
    "format": _TEXT,
    "limits": "a table",
}


def read_settings(folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values in `given` that are not None, and the project's defaults for the others."""
    file = folder / "pyproject.toml"
    try:
        tools = tomllib.loads(kit.read_text(file)).get("tool", {}) if file.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise kit.BadInput(f"{file}: {error}.", "Mend the file.") from None
    stored = tools.get("heldapart", {}) if isinstance(tools, dict) else {}
    if not isinstance(stored, dict):
        raise kit.BadInput(f"{file}: `tool.heldapart` is no table.", "Write [tool.heldapart].")
    stored = dict(stored)
    if isinstance(stored.get("accept"), str):
        stored["accept"] = [stored["accept"]]
    for key, value in stored.items():
        if key not in KEYS:
            near = difflib.get_close_matches(key.lower(), KEYS, 1)
            raise kit.BadInput(
                f"{file}: [tool.heldapart] has an unknown key, `{key}`.",
                f"Did you mean `{near[0]}`?" if near else f"It takes {', '.join(KEYS)}.",
            )
        if not _fits(value, KEYS[key]):
            raise kit.BadInput(f"{file}: `{key}` in [tool.heldapart] has to be {KEYS[key]}.")
    if "/" in stored.get("python", ""):
        stored["python"] = str(folder / Path(stored["python"]).expanduser())
    accepted = [*stored.get("accept", ()), *(given.get("accept") or ())]
    stated = {key: value for key, value in given.items() if value is not None}
    return stored | stated | {"accept": sorted(set(accepted))}


def _fits(value: Any, kind: str) -> bool:
    if kind == _NUMBER:
        return type(value) in (int, float) and 0 < value < float("inf")
    if kind == _LIST:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return isinstance(value, str if kind == _TEXT else dict)
