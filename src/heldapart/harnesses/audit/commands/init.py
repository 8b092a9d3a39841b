"""Write a starter manifest.yaml, for the repository here or for a known suite."""

import argparse
import json
from pathlib import Path

from heldapart.harnesses.audit.folder import MANIFEST, slug, write_text
from heldapart.kit import BadInput, Output

STARTERS = Path(__file__).parents[1] / "starters"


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
    step = "sync" if args.suite else "check"
    text = [f"Wrote {', '.join(written)}.", f"Next: heldapart audit {step}"]
    return Output({"folder": str(folder.resolve()), "written": written}, text)
