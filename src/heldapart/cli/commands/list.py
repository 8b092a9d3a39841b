"""Show the installed harnesses, the templates of `heldapart new`, and the seats of `--mage`."""

import argparse

from heldapart.core.terminal import Line, Output
from heldapart.registry.harnesses import harnesses
from heldapart.registry.mages import seats
from heldapart.registry.templates import templates

_HEADINGS = {
    "harnesses": "Harnesses: heldapart run NAME",
    "templates": "Templates: heldapart new DIR --template NAME (a harness's name works too)",
    "seats": "Seats: heldapart run HARNESS --mage SEAT",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(args: argparse.Namespace) -> Output:
    groups = {"harnesses": harnesses(), "templates": templates(), "seats": seats()}
    width = max(len(name) for group in groups.values() for name in group)
    lines: list[Line] = []
    for kind, group in groups.items():
        lines += ["", ("bold", _HEADINGS[kind])]
        lines += [f"  {name:<{width}}  {summary}" for name, summary in group.items()]
    data = {
        kind: [{"name": name, "summary": summary} for name, summary in group.items()]
        for kind, group in groups.items()
    }
    return Output(data, lines[1:])
