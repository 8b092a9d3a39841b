"""`new --from`: a whole harness for one function of the user's."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from heldapart.authoring.check.helpers import GIVEN_TO, with_helper
from heldapart.authoring.new.files import write_files
from heldapart.authoring.new.generator import Parameter, Reach, generator_text, left_out
from heldapart.authoring.new.plan import EXAMPLES, Plan, config_text
from heldapart.authoring.new.recording import record_calls
from heldapart.authoring.new.target import Target, find_target
from heldapart.authoring.new.trials import Trial, calibrate, small_cases, try_cases
from heldapart.core import plain
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, CandidateFault
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.schema import FILE
from heldapart.gap.acceptance import METERED
from heldapart.gap.statistics import ALPHA, witnesses_needed
from heldapart.sandbox.policy import Limits, Policy, is_installed
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.python import Python
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.metrics import STATIC
from heldapart.seats.swordsman.survey import survey

_LONGEST_EXAMPLE = 200  # characters
_ENDLESS = 5000  # items from a small input, past which an iterator is taken to have no end
_OF_ENDLESS = 200
_TRIAL_LIMITS = {"seconds": 1, "start": 60, "memory": 1024, "output": 4}


def write_for_function(
    folder: Path, model: Harness, spec: str, record: str | None, python: Python, unsafe: bool
) -> Plan:
    metrics = model.config.minimize
    if model.gate_kind != "call" or not metrics or not set(metrics) <= {*METERED, *STATIC}:
        raise BadInput(
            f"The template `{model.config.name}` does not go with --from.",
            "Choose one that makes a function faster or smaller; `heldapart list` has them.",
        )
    target, is_timed = find_target(spec, python), bool({*METERED} & {*metrics})
    write_files(folder, {FILE: config_text(folder, model, target, None)})
    draft = Harness.read(folder, python=python.executable)
    limits = Limits.model_validate(_TRIAL_LIMITS | ({"seconds": 60} if record else {}))
    with Sandbox(Policy.hiding(draft.hidden, python=python), limits, unsafe=unsafe) as sandbox:
        baseline = Subject(draft.baseline, sandbox, draft.context, _hold=0)
        try:
            parameters = _parameters(baseline, target)
            if record is None:
                plan = _from_hints(baseline, target, parameters, is_timed)
            else:
                plan = _from_calls(baseline, target, record, is_timed)
            if plan.trial:
                plan.notes += _about_answers(baseline, target, plan)
        except CandidateFault as fault:
            raise BadInput(
                f"In the sandbox, {target.call} {fault.message.rstrip('.')}.",
                "What it imports has to be in its own package, or installed for "
                f"{python.executable}; --python names another.",
            ) from None
    if is_installed(target.file, python):
        plan.notes.append("The module is installed, so write a win with `apply κ -o DIR`.")
    write_files(folder, plan.files | {FILE: config_text(folder, model, target, plan)})
    return plan


def _parameters(baseline: Subject, target: Target) -> list[Parameter]:
    sources = Path(__file__).with_name("hints").glob("*.py")
    hints = {f"_heldapart_hints/{file.name}": file.read_bytes() for file in sources}
    reader = with_helper(baseline.with_files(hints), target.call)
    found = [
        Parameter(**each)
        for each in reader.call(
            GIVEN_TO, "_heldapart_hints.objects", "parameters", target.needs_instance
        )
    ]
    kinds = {p.kind for p in found if p.required}
    if not found or kinds >= {"POSITIONAL_ONLY", "KEYWORD_ONLY"}:
        needs = "needs arguments both by position and by name" if found else "takes no arguments"
        raise BadInput(
            f"{target.name}() {needs}, so no case can be made for it.",
            "Write a function that takes plain data and calls this one, and name it in --from.",
        )
    return found


def _from_hints(
    baseline: Subject, target: Target, parameters: list[Parameter], is_timed: bool
) -> Plan:
    literals, columns = target.literals(), target.columns()

    def text_for(reach: Reach) -> str:
        return generator_text(target.name, parameters, literals, reach, columns)

    if missing := [p for p in parameters if p.required and not p.expression]:
        reasons = map(_why_missing, missing)
        todo = (
            f"{'; '.join(reasons)}. In make.py, replace each `...` with a random value, such as "
            "rng.randint(0, 99), and delete the `raise`. Or start again with type hints, or with "
            "--record 'pytest tests/' to take the cases from your tests."
        )
        return Plan(files={"make.py": text_for(Reach(20))}, todo=todo)
    max_items = _max_items(baseline, target, small_cases(text_for))
    reach, trial = calibrate(_asked(baseline, target, max_items), target.call, text_for, is_timed)
    plan = Plan(files={"make.py": text_for(reach)}, max_items=max_items)
    if "COLUMNS" in plan.files["make.py"]:
        plan.notes.append(f"Frames get the columns {', '.join(columns)}; see COLUMNS in make.py.")
    if not reach.iterators:
        plan.notes.append(f"No witness holds an iterator: {target.name}() needs a collection.")
    if unset := left_out(parameters):
        names = ", ".join(f"`{p.name}`" for p in unset)
        plan.notes.append(f"No witness sets {names}, and the gate defends only what witnesses do.")
    if trial.fault:
        plan.todo = (
            f"On {plain.dumps(trial.cases[len(trial.answers) - 1].input)[:200]}, {target.name}() "
            f"{trial.fault}. Keep make.py to inputs that it answers."
        )
        return plan
    if not reach.extreme:
        kinds = "huge or infinite" if reach.negative else "huge, infinite or negative"
        plan.notes.append(f"No witness holds a {kinds} number: some took {target.name}() too long.")
    plan.trial = trial
    plan.files["examples.jsonl"] = _lines(_examples(trial))
    return plan


def _from_calls(baseline: Subject, target: Target, command: str, is_timed: bool) -> Plan:
    recording = record_calls(target, command)
    cases = recording.cases
    if len(cases) < 2:
        raise BadInput(
            f"`{command}` gave {target.name}() only one input, and none would be left to hold out.",
            "Record a command that calls it more, or leave out --record to use its type hints.",
        )
    random.Random(0).shuffle(cases)
    max_items = _max_items(baseline, target, cases[:30])
    trial = try_cases(_asked(baseline, target, max_items), target.call, cases[:300])
    if trial.fault:
        raise CandidateFault(f"{trial.fault} on a recorded call")
    count = max(1, min(EXAMPLES, len(cases) // 5))
    first = sorted(cases[: 3 * count], key=lambda case: len(_lines([case])) > _LONGEST_EXAMPLE)
    examples, bank = first[:count], first[count:] + cases[3 * count :]
    files = {"examples.jsonl": _lines(examples), "heldout.jsonl": _lines(bank)}
    notes = [
        f"{len(cases):,} distinct calls were recorded: {len(examples)} for the examples and "
        f"{len(bank):,} to hold out.",
        *recording.notes,
    ]
    if is_timed:
        files["calls.jsonl"] = _lines(recording.calls)
    if len(bank) < (needed := witnesses_needed(0.1, ALPHA / 2)):
        notes.append(
            f"Under {needed} witnesses, no win can be proven. Record more calls; or set `census: "
            "true` in harness.yaml, and a win claims to be right on these calls and no others."
        )
    return Plan("heldout.jsonl", files, trial, notes, hidden=recording.scripts, max_items=max_items)


def _why_missing(parameter: Parameter) -> str:
    if parameter.lacks:
        return parameter.lacks
    if parameter.hint or parameter.instance_of:
        kind = parameter.hint or parameter.instance_of
        return f"`{parameter.name}` is a {kind}, which cannot be generated"
    return f"`{parameter.name}` has no type hint"


def _asked(
    baseline: Subject, target: Target, max_items: int | None, effects: bool = False
) -> Subject:
    """The baseline, to be called as the gate will call it."""
    plan = replace(survey(baseline.candidate, target.call), effects=effects, repeats=False)
    return replace(plan, max_items=max_items or plan.max_items).applied_to(baseline)


def _max_items(baseline: Subject, target: Target, cases: list[Case]) -> int | None:
    """How much to take of a result that may be an endless iterator."""
    probed = _asked(baseline, target, _ENDLESS, effects=True)
    trial = try_cases(probed, target.call, cases[:8])
    _refuse_if_blank(target, trial.fault or "")
    return _OF_ENDLESS if trial.is_endless else None


def _refuse_if_blank(target: Target, fault: str) -> None:
    if fault.endswith("shows nothing to compare"):
        raise BadInput(
            f"{target.name}() {fault}.",
            "Beside it, write a function that uses that value and returns what comes of it. Name "
            "that in --from; then set `only_function: false`.",
        )


def _examples(trial: Trial) -> list[Case]:
    """Short cases whose answers differ, with one for each exception."""
    chosen: dict[str, Case] = {}
    pairs = list(zip(trial.cases, trial.answers, strict=False))
    for case, answer in sorted(pairs, key=lambda p: len(_lines([p[0]])) > _LONGEST_EXAMPLE):
        chosen.setdefault(answer.raised or plain.dumps(answer.value), case)
    spare = [case for case, _ in pairs if len(_lines([case])) <= _LONGEST_EXAMPLE]
    return list({_lines([c]): c for c in [*chosen.values(), *spare]}.values())[:EXAMPLES]


def _about_answers(baseline: Subject, target: Target, plan: Plan) -> list[str]:
    trial = plan.trial
    assert trial
    total = len(trial.answers)
    raised = Counter(answer.raised for answer in trial.answers if answer.raised)
    if raised.total() > total / 2:
        return [
            f"{target.name}() raises on {raised.total() / total:.0%} of the witnesses, mostly "
            f"{raised.most_common(1)[0][0]}, so they barely test its work. Make them valid."
        ]
    if plan.max_items:
        return [f"Its iterator may have no end, so the first {plan.max_items} items are compared."]
    if all(answer.value is None for answer in trial.answers):
        asked = _asked(baseline, target, None, effects=True)
        answers = try_cases(asked, target.call, trial.cases[:30]).answers
        if not any(answer.effects for answer in answers):
            return [
                f"{target.name}() returns None, and was seen to do nothing else. Point `gate.call` "
                "at a function that calls it and returns what it changed."
            ]
    return []


def _lines(cases: Iterable[Case]) -> str:
    return "".join(plain.dumps({"input": case.input}) + "\n" for case in cases)
