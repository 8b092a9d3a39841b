"""Plug-ins: what installed packages add under the entry point groups `heldapart.*`."""

import functools
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points

from heldapart.core.errors import BadInput


@functools.cache
def plugins(group: str) -> dict[str, EntryPoint]:
    """The entries of `heldapart.<group>`, by name."""
    return {entry.name: entry for entry in sorted(entry_points(group=f"heldapart.{group}"))}


def summary(entry: EntryPoint) -> str:
    """The first line of a plug-in's docstring. One broken plug-in must not hide the others."""
    try:
        line = (entry.load().__doc__ or "").strip().partition("\n")[0].rstrip(".")
    except Exception as error:
        return f"(cannot be loaded: {error})"
    return line[:1].lower() + line[1:]


def unknown(what: str, name: str, known: Iterable[str]) -> BadInput:
    import difflib

    known = list(known)
    near = difflib.get_close_matches(name.lower(), known, 1)
    guess = f"Did you mean `{near[0]}`? " if near else ""
    return BadInput(f"Unknown {what} `{name}`.", f"{guess}Known: {', '.join(known)}.")
