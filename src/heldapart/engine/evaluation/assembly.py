"""From a harness to its working parts: the gate, the source of witnesses and the sandbox."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, CandidateFault, UnsoundGate
from heldapart.core.steps import step, stepping
from heldapart.engine.config.declared import is_generator
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.examples import charged_to_candidate
from heldapart.engine.evaluation.gates import as_written, make_gate
from heldapart.engine.evaluation.kept import Keeper
from heldapart.engine.evaluation.toolchain import Toolchain
from heldapart.gap.acceptance import ACCURACY, CPU, MEMORY, METERED, TIME, Rules
from heldapart.gap.casefiles import Columns, Reading, read_cases
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank, Generator
from heldapart.models.calls import Calls
from heldapart.registry.code import HarnessCode
from heldapart.registry.plugins import unknown
from heldapart.sandbox.memo import Remembered
from heldapart.sandbox.policy import Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.preload import preload_for
from heldapart.sandbox.session import module_file
from heldapart.sandbox.subject import Subject
from heldapart.sandbox.toolchains import toolchains_for
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.metrics import STATIC

MOST_EXAMPLES = 10_000
MOST_WORKLOAD = 20_000
_GENERATED_EXAMPLES = 10

ChooseShown = Callable[[Bank, Sequence[Case]], frozenset[int]]
"""Says which rows of a bank a Mage has seen or will see, given the examples."""


@dataclass(frozen=True)
class Parts:
    gate: Gate
    source: Generator | Bank | None
    examples: list[Case]
    edges: list[Case]
    rules: Rules
    sandbox: Sandbox
    code: HarnessCode
    workload: list[Case]
    keeper: Keeper | None
    readings: list[Reading]
    """One for each case file, with what its user should be told."""


def assemble(
    harness: Harness,
    stack: contextlib.ExitStack,
    calls: Calls | None,
    choose_shown: ChooseShown,
    unsafe: bool,
    keeps: bool = False,
) -> Parts:
    """Everything made here is closed with `stack`. With `keeps`, the baseline's work is kept."""
    config, gap = harness.config, harness.config.gap
    code = stack.enter_context(
        contextlib.closing(
            HarnessCode(harness.folder, as_written(harness), harness.python.packages())
        )
    )
    constraints = {name: b.model_dump(exclude_none=True) for name, b in config.constraints.items()}
    wanted = Rules(config.objective, "", constraints).wanted
    gate, generator = _load(harness, code, wanted, calls, stack)

    _check_metrics(harness, gate, wanted)

    readings: list[Reading] = []

    def cases(entry: str) -> Iterator[Case]:
        name = os.path.join(os.path.dirname(harness.source.name), entry)
        reading = Reading(name, gap.columns or Columns(), gate.text_cases, gate.questions)
        reading.skips_comments = harness.rules_version > 1
        readings.append(reading)
        rows = read_cases(harness.files_under(entry) or harness.path(entry), reading)
        for number, case in enumerate(stepping(f"reading {name}", rows), 1):
            try:
                gate.check_case(case)
            except BadInput as error:
                raise BadInput(f"{name}, case {number}: {error.message}", error.advice) from None
            yield case

    def listed(entry: str) -> list[Case]:
        if len(found := list(islice(cases(entry), MOST_EXAMPLES + 1))) > MOST_EXAMPLES:
            raise BadInput(f"{entry} is past the limit of {MOST_EXAMPLES:,} cases.")
        return found

    examples = listed(gap.examples) if isinstance(gap.examples, str) else []
    edges = listed(gap.edges) if gap.edges else []
    workload = list(islice(cases(gap.workload), MOST_WORKLOAD)) if gap.workload else []
    source: Generator | Bank | None = generator
    if bank := gap.cases or (None if generator else gap.witnesses):
        source = stack.enter_context(contextlib.closing(Bank(cases(bank), bank)))
        if not source.size:
            raise BadInput(f"{bank} holds no cases.")
        source.is_split = bool(gap.cases)
    readable = [harness.folder / Path(p).expanduser() for p in config.readable if harness.trusted]
    names = {*harness.baseline.files, *harness.context}
    toolchains = toolchains_for(names, harness.root or harness.origin, harness.trusted)
    toolchain = Toolchain.of(harness, gate.toolchain(), toolchains)
    readable += toolchain.readable
    policy = Policy.hiding(harness.hidden, [*readable, *gate.reads()], harness.python, toolchains)
    sandbox = stack.enter_context(Sandbox(policy, config.limits, unsafe=unsafe))
    if (target := gate.capabilities.target) and {TIME, CPU} & {*wanted} and MEMORY not in wanted:
        main = module_file(target, {**harness.context, **harness.baseline.files})
        if (preload := preload_for(harness.baseline.files, harness.context, main)).imports:
            with step("importing the baseline's libraries"):
                sandbox.preload(preload)
    gate.tools = toolchain.choose(sandbox)
    harness.found_tools = [tool.record() for tool in gate.tools.values()]
    keeper, baseline = None, Subject(harness.baseline, sandbox, harness.context)
    if keeps and harness.trusted and gate.runs_candidate:
        keeper = Keeper(harness, sandbox, [*readable, *gate.reads()])
        baseline = Remembered(harness.baseline, sandbox, harness.context, _memo=keeper.memo)
    try:
        with step("preparing the gate"), charged_to_candidate():
            gate.prepare(replace(baseline, _building=True))
    except CandidateFault as fault:
        raise baseline_fails(harness, fault.message) from None
    with step("finding the gate's cases"):
        found = None if source else gate.cases(baseline)
    if found:
        examples += found[0]
        source = stack.enter_context(contextlib.closing(Bank(found[1], "the gate's cases")))

    census = gap.census or gate.census
    if isinstance(source, Generator):
        if census:
            raise harness.source.error(("gap", "census"), "a generator has no end to check.")
        if not isinstance(gap.examples, str):
            count = _GENERATED_EXAMPLES if gap.examples is None else gap.examples
            examples = source.draw(stream("", "examples"), count)
    elif isinstance(gap.examples, int) and gap.examples:
        raise harness.source.error(
            ("gap", "examples"),
            "only a generator can make examples.",
            "Name a file, or use `cases`.",
        )
    elif source:
        source.shown = choose_shown(source, examples)
        if source.is_split:
            examples = source.cases(sorted(source.shown))
    elif not census:
        raise harness.source.error(
            ("gap",),
            "the gap has no witnesses.",
            "Add `witnesses` (a bank or a generator) or `cases`; or `census: true` if the gate "
            "checks the whole problem.",
        )
    kind = "census" if census else "generator" if isinstance(source, Generator) else "bank"
    rules = Rules(
        config.objective, kind, constraints, gap.max_failure, gap.ceiling, harness.rules_version
    )
    return Parts(gate, source, examples, edges, rules, sandbox, code, workload, keeper, readings)


def baseline_fails(harness: Harness, why: str) -> UnsoundGate:
    advice = "Mend the artefact, the cases or the config; no run was started."
    if "ModuleNotFoundError" in why:
        advice = "If that module is your project's, set `project` to its root. " + advice
    return UnsoundGate(
        f"{harness.source.name}: the baseline fails its own gate: {why.rstrip('.')}.", advice
    )


def _check_metrics(harness: Harness, gate: Gate, wanted: Sequence[str]) -> None:
    """A gate with metrics of its own is asked for them later."""
    known = [*STATIC, *METERED, ACCURACY, *gate.noisy, *gate.costs]
    has_own = gate.capabilities.metrics or gate.capabilities.scores
    for name in wanted:
        is_factor = name in harness.config.objective.factors
        place = (harness.config.objective.direction,) if is_factor else ("constraints", name)
        if name not in known and not has_own:
            error = unknown("metric", name, known)
            raise harness.source.error(place, error.message, error.advice)
        if name == "nodes" and not any(file.endswith(".py") for file in harness.baseline.files):
            raise harness.source.error(place, "`nodes` counts Python, and the artefact has none.")


def _load(
    harness: Harness,
    code: HarnessCode,
    wanted: Sequence[str],
    calls: Calls | None,
    stack: contextlib.ExitStack,
) -> tuple[Gate, Generator | None]:
    """The gate, and the generator if there is one."""
    witnesses = harness.config.gap.witnesses
    if not harness.trusted:
        from heldapart.engine.evaluation.foreign.loading import load_foreign

        return load_foreign(harness, wanted, calls, stack)
    gate = make_gate(harness, code, wanted, calls)
    if witnesses and is_generator(witnesses):
        return gate, Generator(code.load(witnesses), witnesses, gate.capabilities.observes)
    if not (witnesses or harness.config.gap.cases) and gate.capabilities.makes_witnesses:
        return gate, Generator(gate.witness, f"{type(gate).__name__}.witness")
    return gate, None
