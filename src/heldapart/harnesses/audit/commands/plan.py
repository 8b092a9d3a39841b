"""Write the patch plan: accepted critiques and failed checks, worst first, with their branches."""

import argparse

from heldapart.harnesses.audit.board import run_board, with_pins
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.commands.common import open_folder
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.health import current_cycle
from heldapart.harnesses.audit.patching.plan import write_plan
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import Output, plural, table


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    checks, critiques = checks_of(folder), Critiques(folder).require_intact()
    board = run_board(with_pins(Suite.read(folder), checks), checks)
    path, steps = write_plan(folder, current_cycle(folder), critiques, board)
    columns = ("severity", "id", "target", "branch")
    lines = table(columns, [[step[name] for name in columns] for step in steps]) if steps else []
    lines.append(f"Wrote {folder.name_of(path)}: {plural(len(steps), 'step')}.")
    return Output({"plan": folder.name_of(path), "steps": steps}, lines)
