"""Accept or reject the open critiques. Only a person does this, and names each one.

On a terminal it asks about each. Elsewhere it lists them and exits with status 3.
"""

import argparse
import contextlib
from typing import Any

from heldapart.harnesses.audit.checks.catalogue import checks_of, named
from heldapart.harnesses.audit.commands.common import add_approve, open_folder, will_ask
from heldapart.harnesses.audit.critiques import triage
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.filing import mark_mirages
from heldapart.harnesses.audit.critiques.store import WORDING_CHECKS, Critiques
from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Line, Output, Paused, progress

_PLACES = 8


def arguments(parser: argparse.ArgumentParser) -> None:
    add_approve(parser)
    decision = parser.add_mutually_exclusive_group()
    ids: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "ID"}
    decision.add_argument("--accept", help="a critique's id, or its number; repeatable", **ids)
    decision.add_argument("--reject", "--withdraw", help="an open or an accepted one", **ids)
    add = parser.add_argument
    add("--reason", default="", help="required to reject; on accepting, advice for the patch")
    add("--check", action="append", default=[], metavar="ID", help="a check that must pass")
    add("--recurring", action="store_true", help="its class recurs, so a check must find it")


def main(args: argparse.Namespace) -> Output:
    asks, folder = will_ask(args), open_folder(args)
    if not args.accept and (args.check or args.recurring):
        raise BadInput("`--check` and `--recurring` are for accepting.", "Add `--accept ID`.")
    suite = Suite.read(folder)
    with folder.locked():
        critiques = Critiques(folder).require_intact()
        mark_mirages(critiques, suite)
        decided: list[Critique] = []
        checks = [named(checks_of(folder), name) for name in args.check]
        for critique in {c.id: c for c in map(critiques.get, args.accept or args.reject)}.values():
            try:
                if args.accept:
                    done = triage.accept(
                        critiques, suite, critique, checks, args.reason, args.recurring
                    )
                else:
                    done = triage.reject(critiques, critique, args.reason)
            except BadInput:
                progress(*map(_outcome, decided))  # these stand
                raise
            decided.append(done)
    is_listing = not (decided or asks)
    decided = decided or (ask(folder, suite) if asks else [])
    waiting = Critiques(folder).with_status("open")
    lines: list[Line] = [_outcome(critique) for critique in decided]
    lines += [line for critique in waiting if is_listing for line in (*shown(critique), "")]
    lines.append(f"Open: {len(waiting)}.")
    if waiting:
        lines.append("Decide with `--accept ID`, or `--reject ID --reason TEXT`.")
    data = {"decided": [_as_data(c) for c in decided], "open": [_as_data(c) for c in waiting]}
    return Output(data, lines, Paused.exit_code if is_listing and waiting else 0)


def _outcome(critique: Critique) -> str:
    said = f"{critique.id} is {critique.status}."
    if critique.status != "rejected" or not critique.check:
        return said
    if critique.check in WORDING_CHECKS:
        return f"{said} These places no longer block; a new claim under the same id will."
    waiver = f"{{check: {critique.check}, path: PATH, reason: TEXT}}"
    return f"{said} The check still reports it, unless `waivers` in manifest.yaml has {waiver}."


def ask(folder: Folder, suite: Suite) -> list[Critique]:
    """The folder is locked only while a decision is written, so the console can decide too."""
    decided: list[Critique] = []
    with contextlib.suppress(EOFError):
        for critique in Critiques(folder).with_status("open"):
            progress("", *shown(critique))
            options = "[r]eject, [s]kip" if critique.mirage else "[a]ccept, [r]eject, [s]kip"
            while (choice := _answer(f"{options} or [q]uit?").lower()[:1]) != "s":
                if choice == "q":
                    return decided
                try:
                    if choice in ("a", "r"):
                        decided += _decide(folder, suite, critique, choice == "a")
                        break
                except BadInput as error:
                    progress(("bad", str(error)))
    return decided


def shown(critique: Critique) -> list[Line]:
    by = critique.model or critique.check or critique.source
    by += f", confidence {critique.confidence:g}" if critique.confidence is not None else ""
    lines: list[Line] = [("bold", f"{critique.id}  {critique.severity}  ({by})")]
    lines.append(f"  {' '.join(critique.claim.split())}")
    if critique.mirage:
        return [*lines, ("warn", f"  Mirage: {critique.mirage}")]
    for evidence in critique.evidence[:_PLACES]:
        lines += [("note", f"  {evidence.place}"), f"      {' '.join(evidence.quote.split())}"]
    if hidden := critique.evidence[_PLACES:]:
        lines.append(("dim", f"  and {len(hidden):,} more places, which its file lists"))
    body = "" if critique.check and critique.evidence else critique.body
    return [*lines, *(("dim", f"  {line}") for line in body.splitlines() if line)]


def _decide(folder: Folder, suite: Suite, critique: Critique, accept: bool) -> list[Critique]:
    said = _answer("Checks that must pass (Enter for none):" if accept else "Why?")
    with folder.locked():
        critiques = Critiques(folder).require_intact()
        if (critique := critiques.get(critique.id)).status != "open":
            progress(("warn", f"{critique.id} was {critique.status} elsewhere first. That stands."))
            return []
        if accept:
            checks = [named(checks_of(folder), name) for name in said.replace(",", " ").split()]
            return [triage.accept(critiques, suite, critique, checks)]
        return [triage.reject(critiques, critique, said)]


def _answer(question: str) -> str:
    progress(("bold", question))
    return input().strip()


def _as_data(critique: Critique) -> dict[str, Any]:
    return critique.model_dump(mode="json")
