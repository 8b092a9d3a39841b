"""What `vet` and `optimize` are told: flags, over `[tool.heldapart]` of `pyproject.toml`."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heldapart import kit

TESTS = "python -m pytest"
SEARCH = 10.0
TOLERANCE = 1e-9

_TEXT, _LIST, _FORMAT = "a string", "a list of strings", '"text" or "markdown"'
_SECONDS, _SHARE = "seconds, above 0 and up to 3600", "a share, from 0 to below 1"
_COUNT = "a whole number"
KEYS = {
    "base": _TEXT,
    "tests": _TEXT,
    "workload": _TEXT,
    "build": _TEXT,
    "python": _TEXT,
    "accept": _LIST,
    "search": _SECONDS,
    "tolerance": _SHARE,
    "format": _FORMAT,
    "limits": "a table",
    "branch": _TEXT,
    "mage": _TEXT,
    "approve": _TEXT,
    "cluster": _TEXT,
    "finders": _COUNT,
    "rounds": _COUNT,
    "budget": "a table",
    "set": "a table",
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
    for key in ("search", "tolerance"):
        if key in stated and not _fits(stated[key], KEYS[key]):
            raise kit.BadInput(f"--{key} has to be {KEYS[key]}.")
    return stored | stated | {"accept": sorted(set(accepted))}


def stored_tests(pyproject: bytes) -> str | None:
    """The command that another version of the file gives for the tests."""
    try:
        line = tomllib.loads(pyproject.decode("utf-8-sig"))["tool"]["heldapart"]["tests"]
    except (ValueError, LookupError, TypeError):
        return None
    return line if isinstance(line, str) else None


def _fits(value: Any, kind: str) -> bool:
    if kind in (_SECONDS, _SHARE):
        is_number = type(value) in (int, float)
        return is_number and (0 < value <= 3600 if kind == _SECONDS else 0 <= value < 1)
    if kind == _COUNT:
        return type(value) is int
    if kind == _FORMAT:
        return value in ("text", "markdown")
    if kind == _LIST:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return isinstance(value, str if kind == _TEXT else dict)
