"""Write a starter manifest.yaml, for the repository here or for a known suite."""

import argparse
import json
from pathlib import Path

from heldapart.harnesses.audit.board import in_scope
from heldapart.harnesses.audit.checks.claims import Bindings, collisions, readings
from heldapart.harnesses.audit.folder import MANIFEST, Folder, slug, write_text
from heldapart.harnesses.audit.reading.ids import split_id
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Output

STARTERS = Path(__file__).parents[1] / "starters"
_IN_PROSE = {"REQ-": r"|REQ[- ]#?\d{1,4}", "C": r"|C\d{1,4}"}
"""The starter's series that a page may as well use for a list of its own, and their patterns."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", choices=["agentprivacy"], help="that suite's own manifest")


def main(args: argparse.Namespace) -> Output:
    folder: Path = args.folder or Path()
    if (folder / MANIFEST).exists():
        raise BadInput(f"{folder / MANIFEST} exists already.", "Edit it, or use another folder.")
    starter, name = STARTERS / (args.suite or "repository"), slug(folder.resolve().name)
    files = {path.relative_to(starter).as_posix(): path for path in sorted(starter.rglob("*.yaml"))}
    files |= {"CLAUDE.md": STARTERS / "standing-instructions.md"} if args.suite else {}
    written = [path for path in files if not (folder / path).exists()]
    for path in written:
        write_text(folder / path, files[path].read_text("utf-8").replace("$NAME", json.dumps(name)))
    text = [f"Wrote {', '.join(written)}."]
    for letters in [] if args.suite else _local_series(Folder(folder.resolve())):
        manifest = (folder / MANIFEST).read_text("utf-8")
        write_text(folder / MANIFEST, manifest.replace(_IN_PROSE[letters], ""))
        text.append(
            f"`claims.pattern` leaves out {letters}1, {letters}2…: here they seem to number lists."
        )
    text.append(f"Next: heldapart audit {'sync' if args.suite else 'cycle'}")
    return Output({"folder": str(folder.resolve()), "written": written}, text)


def _local_series(folder: Folder) -> list[str]:
    """Those that start anew on each page, and `C1` among numbered files; but no conjectures."""
    suite = in_scope(Suite.read(folder), collisions)
    bindings, noun = Bindings(suite), suite.manifest.claims.noun
    is_named: dict[str, bool] = {}
    for _, reading in readings(suite):
        for name, (_, line) in reading.citations.items():
            letters = split_id(name)[0]
            is_named[letters] = is_named.get(letters) or noun in line.lower()
    return [
        letters
        for letters in _IN_PROSE
        if not is_named.get(letters, True)
        and (bindings.restarts(letters) or (letters == "C" and bindings.filed))
    ]
