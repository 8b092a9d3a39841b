"""Audit a suite of documents: checks gate, models review, a person triages.

It works in a folder that holds manifest.yaml. Start with `heldapart audit init`.
"""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heldapart.kit import Output

_SUITE = {
    "init": "write a starter manifest.yaml",
    "sync": "fetch the targets into workspace/",
    "check": "run the checks; exit 1 on a blocker",
    "review": "have a model read the suite and file critiques",
    "intake": "fill the registers from the documents, and file critiques",
    "triage": "accept or reject the open critiques",
    "plan": "write the patch plan",
    "apply": "have a seat patch the accepted critiques, in a scratch copy",
    "verify": "resolve the critiques whose patch passes the checks",
    "cycle": "sync, check, review, triage, plan, verify and write the chronicle",
    "status": "show the critiques, the lags and the health",
}
_FOLDER = "the folder that holds manifest.yaml (default: here, or the nearest above)"
_AUDITORS = {
    "meta": "compare audit reports across machines, models and time",
    "coverage": "check that derived documents kept all of their source",
    "agent": "audit an agent or skill definition",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    class OnDemand(type(parser)):  # type: ignore[misc]
        """Imports its sub-command only when that one is named."""

        module = ""

        def parse_known_args(self, *words: Any, **named: Any) -> Any:
            if self.module:
                _mount(self, self.module)  # type: ignore[arg-type,unused-ignore]
                self.module = ""
            return super().parse_known_args(*words, **named)

    commands = parser.add_subparsers(metavar="COMMAND", required=True, parser_class=OnDemand)
    for name, about in (_SUITE | _AUDITORS).items():
        module = f"commands.{name}" if name in _SUITE else f"{name}.command"
        child = commands.add_parser(name, help=about, formatter_class=parser.formatter_class)
        child.module = f"{__package__}.{module}"
        if name in _SUITE:
            child.add_argument("-C", "--folder", type=Path, metavar="DIR", help=_FOLDER)


def main(args: argparse.Namespace) -> Output:
    output: Output = args.audit_main(args)
    return output


def _mount(parser: argparse.ArgumentParser, name: str) -> None:
    module = importlib.import_module(name)
    parser.description = module.__doc__
    if hasattr(module, "arguments"):
        module.arguments(parser)
    parser.set_defaults(audit_main=module.main)
