"""Resolve each accepted critique whose patch passes the checks. Exit status 1 if one does not.

The patch is the one given, else a local target's branch from the plan, else the one that `apply`
made. With none, the targets are taken as they are now.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from heldapart.harnesses.audit.board import with_pins
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.commands.common import chosen_targets, open_folder
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.patching.runs import Outcome, Patcher
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Line, Output, short

_STYLES = {"resolved": "good", "patched": "good"}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("critiques", nargs="*", metavar="ID", help="default: every accepted one")
    parser.add_argument(
        "--patch", action="append", default=[], metavar="[TARGET=]FILE", help="a patch of your own"
    )


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    with folder.locked():
        work = patcher(folder)
        critiques = chosen(work, args.critiques)
        if args.patch and len(critiques) != 1:
            raise BadInput("`--patch` is for one accepted critique.", "Name it.")
        given = dict(_patch(folder, critiques[0], text) for text in args.patch)
        outcomes = [work.verify(critique, given) for critique in critiques]
    failed = any(outcome["state"] != "resolved" for outcome in outcomes)
    return Output({"critiques": outcomes}, described(outcomes), int(failed))


def patcher(folder: Folder) -> Patcher:
    checks = checks_of(folder)
    return Patcher(
        Critiques(folder).require_intact(), with_pins(Suite.read(folder), checks), checks
    )


def chosen(work: Patcher, names: Sequence[str]) -> list[Critique]:
    named = {critique.id: critique for critique in map(work.critiques.get, names)}
    for critique in named.values():
        if critique.status != "accepted":
            raise BadInput(f"{critique.id} is {critique.status}.", "Name an accepted critique.")
    return list(named.values()) or work.critiques.with_status("accepted")


def described(outcomes: Sequence[Outcome]) -> list[Line]:
    lines: list[Line] = []
    for one in outcomes:
        proof = f" ({short(one['kappa'])})" if one.get("kappa") else ""
        said = f"{one['critique']} {one['state'].replace('-', ' ')}: {one['reason']}{proof}"
        lines.append((_STYLES.get(one["state"], "warn"), said))
        lines += [f"  patch   {path}" for path in one.get("patches", ())]
        lines += [f"  branch  {b['branch']} in {b['clone']}" for b in one.get("branches", ())]
        lines += [("warn", f"  {warning}") for warning in one.get("warnings", ())]
    if any(one["state"] == "not-resolved" for one in outcomes):
        lines.append("To withdraw one: heldapart audit triage --reject ID --reason TEXT")
    return lines or ["No critique is accepted. `heldapart audit triage` accepts one."]


def _patch(folder: Folder, critique: Critique, text: str) -> tuple[str, Path]:
    target, _, file = ("", "", text) if Path(text).exists() else text.rpartition("=")
    if not Path(file).is_file():
        raise BadInput(f"{file}: no such file.", "Make a patch with `git diff`.")
    targets = chosen_targets(folder, [target] if target else list(critique.scope))
    if len(targets) != 1:
        raise BadInput(f"{critique.id} spans several targets.", f"Write --patch TARGET={file}.")
    return targets[0].id, Path(file)
