"""The `harness.yaml` of a harness for one function."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from heldapart.authoring.new import schema
from heldapart.authoring.new.files import harness_name, scalar
from heldapart.authoring.new.target import Target
from heldapart.authoring.new.trials import Trial
from heldapart.engine.config.harness import Harness
from heldapart.gap.acceptance import CPU, TIME

EXAMPLES = 10
_VARY_ROWS = ("  vary_rows: true", "the hunt may try calls like the recorded ones")


@dataclass
class Plan:
    """Where the witnesses come from."""

    witnesses: str = "make.py:witness"
    files: dict[str, str] = field(default_factory=dict)
    trial: Trial | None = None
    """None if the user has yet to finish the generator."""
    notes: list[str] = field(default_factory=list)
    todo: str = ""
    hidden: list[Path] = field(default_factory=list)
    max_items: int | None = None


def config_text(folder: Path, model: Harness, target: Target, plan: Plan | None) -> str:
    """With no plan, it is a draft that only says where the function is."""
    metrics = model.config.minimize
    aim = "faster" if {TIME, CPU} & set(metrics) else "smaller"
    lines: list[tuple[str, str]] = [
        (schema.POINTER, ""),
        (f"name: {scalar(harness_name(folder))}", ""),
        (f"goal: Make {target.name}() {aim} without changing what it does.", ""),
        (f"artefact: {scalar(target.artefact(folder))}", ""),
        (f"minimize: {metrics[0] if len(metrics) == 1 else metrics}", ""),
        ("\ngate:", ""),
        (f"  call: {scalar(target.call)}", ""),
        ("  only_function: true", "the rest of the module stays; imports and helpers may be added"),
        ("  # tolerance: 1e-9", "floats must match exactly unless you allow this share"),
        *([_VARY_ROWS] if plan and "heldout.jsonl" in plan.files else []),
        ("  # waive: [printed]", "what a candidate may do otherwise; docs/gates.md has the names"),
        *(
            [(f"  max_items: {plan.max_items}", "of an iterator")]
            if plan and plan.max_items
            else []
        ),
        ("\ngap:", ""),
        (
            "  heldApartRule: The Mage sees only examples; witnesses are drawn after it commits.",
            "",
        ),
    ]
    if plan:
        examples = "examples.jsonl" if "examples.jsonl" in plan.files else EXAMPLES
        lines += [(f"  examples: {examples}", ""), (f"  witnesses: {plan.witnesses}", "")]
        if "calls.jsonl" in plan.files:
            lines.append(("  workload: calls.jsonl", "timed in the order in which they were made"))
        if trial := plan.trial:
            lines.append(
                (f"  draw: {trial.draw}", f"a call took about {trial.seconds * 1000:,.2g} ms")
            )
        if plan.hidden:
            lines.append(("  hidden:", "they made the recorded calls, so no Mage may read them"))
            paths = (os.path.relpath(path, folder.resolve()) for path in plan.hidden)
            lines += [(f"    - {scalar(path)}", "") for path in paths]
        if "heldout.jsonl" in plan.files:
            lines.append(("  # census: true", "claim only that these calls are answered as before"))
        if model.config.mage and not model.config.mage.startswith(("files:", "class:")):
            lines.append((f"\nmage: {scalar(model.config.mage)}", "or --mage anthropic:MODEL"))
        else:
            lines.append(("\n# mage: anthropic:MODEL", "or files:DIR, for candidates of your own"))
        if trial:
            lines.append(
                (f"limits: {{seconds: {2 + math.ceil(100 * trial.seconds)}}}", "for one case")
            )
    return "".join(
        f"{code:<{32 + code.count(chr(10))}} # {comment}\n" if comment else f"{code}\n"
        for code, comment in lines
    )
