"""The `call` gate: a Python function has to do all that the baseline does, and nothing else."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, field_validator

from heldapart.behaviour.face import MAX_ITEMS, face
from heldapart.behaviour.rules import ASPECTS, Comparison
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput, Blocked, CandidateFault
from heldapart.core.objective import Metrics
from heldapart.core.yamlfile import Settings
from heldapart.gap.acceptance import ACCURACY
from heldapart.sandbox.session import module_file, split_target
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman import functions, only_function
from heldapart.seats.swordsman.base import Capabilities, Gate, Setup
from heldapart.seats.swordsman.equality import shown
from heldapart.seats.swordsman.programs import built
from heldapart.seats.swordsman.proof import Draw, Proof
from heldapart.seats.swordsman.survey import Plan, properties, survey
from heldapart.seats.swordsman.verdicts import (
    BUILT,
    STATED,
    Judge,
    draws_at_random,
    holds_objects,
    works_in_place,
)

_MAY_VARY = {"printed", "warnings", "logs", "files", "globals", "interpreter", "arguments"}
_LONGEST_CALL = 600  # characters
_RERUN = 32  # cases on which the baseline is compared with itself


class CallOptions(Settings):
    call: str
    """The function that answers a case, as module:function or module:Class.method."""
    tolerance: float = Field(0, ge=0, lt=1)
    """How far a float may be from the expected one, as a share of it."""
    absolute_tolerance: float = Field(0, ge=0, allow_inf_nan=False)
    """How far a float may be from the expected one, however small that is."""
    only_function: bool = False
    """The rest of the module has to stay as it is; imports and private helpers may be added."""
    waive: list[str] = Field(default_factory=list)
    """What is not compared, by name."""
    check: str | None = None
    """`file.py:function`, which says whether an answer is right where several may be."""
    build: str | None = None
    """A shell line that is run once, in the sandbox, before the function is imported."""
    max_items: int = Field(MAX_ITEMS, ge=1)
    """How many items are taken from a returned iterator."""
    hunt: float = Field(2.5, ge=0, le=86_400)
    """Seconds of processor time in which to hunt for a counterexample. 0 turns the search off."""
    valid: str | None = None
    """`file.py:function`, which gets a call's arguments and says whether the hunt may try them."""
    vary_rows: bool = False
    """Whether the hunt may vary the arguments in a bank's rows that have no type hint."""

    @field_validator("call")
    @classmethod
    def _is_target(cls, call: str) -> str:
        try:
            split_target(call)
        except BadInput:
            raise ValueError("write it as module:function, such as solution:solve") from None
        return call

    @field_validator("waive")
    @classmethod
    def _are_aspects(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in ASPECTS]:
            raise ValueError(f"`{unknown[0]}` is not one of {', '.join(ASPECTS)}")
        return names

    @field_validator("check", "valid")
    @classmethod
    def _is_function(cls, check: str | None) -> str | None:
        if check is not None and not check.rpartition(":")[0].endswith(".py"):
            raise ValueError("write it as file.py:function, such as check.py:is_right")
        return check


class CallGate(Gate):
    """Calls a Python function with each input, and compares all that a caller can notice."""

    Options = CallOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options, baseline = self.options, setup.baseline
        self._observes = setup.rules_version > 1
        self.capabilities = Capabilities(
            options.call, "calls", divisible=True, observes=self._observes
        )
        self._function = split_target(options.call)[1].partition(".")[0]
        self._file = module_file(options.call, baseline.files)
        if options.only_function and self._file is None:
            raise BadInput(f"`only_function` needs {options.call} to be in the artefact.")
        self.plan = replace(
            survey(baseline, options.call),
            max_items=options.max_items,
            repeats="repeats" not in options.waive,
            patience=setup.limits.seconds / 10,
        )
        """How the sandbox observes each call."""
        rules = Comparison(
            options.waive,
            options.tolerance,
            options.absolute_tolerance,
            times=self.plan.reads_clock,
        )
        self._judge = Judge(rules, _checker(setup.load(options.check)) if options.check else None)
        self._valid = _predicate(setup.load(options.valid)) if options.valid else None
        self._unstable: list[str] | None = None
        self._works_in_place = self._draws_at_random = False

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        return [name.rpartition(":")[0] for name in (options.check, options.valid) if name], ()

    def describe(self) -> str:
        options, text = self.options, super().describe()
        if options.check:
            text += f" {options.check} says whether an answer is right; exceptions match in type."
        else:
            text += " Answers must match in type and value, exceptions in type."
        if self._observes:
            kept = [what for name, what in ASPECTS.items() if name not in self._judge.rules.waive]
            text += f" These must stay as they are too: {'; '.join(kept)}." if kept else ""
        if options.build:
            text += f" First it runs `{options.build}`."
        if options.only_function:
            text += (
                f" Change only {self._function}; you may add imports, and helpers whose names "
                "start with an underscore."
            )
        return text

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        if self.options.only_function and (name := self._file):
            before, after = self.setup.baseline.text(name), candidate.text(name)
            function, classes, spare = self._function, set[str](), set[int]()
            if self._observes:
                classes = only_function.classes_used(before, function, name)
                spare = only_function.spare_imports(before, after, {function, *classes}, name)
            only_function.check_rest(before, after, function, classes, spare, name)
            only_function.check_classes(before, after, classes, name)
        return built(candidate, self.options.build, self.setup.limits.total)

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        return super().ask(self._observed(candidate, self.plan), inputs)

    def sample(
        self, candidate: Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        seeded = self.plan.seeded and (self._draws_at_random or not self.plan.effects)
        plan = replace(self.plan, in_place=self._works_in_place, seeded=seeded)  # seeding is timed
        return super().sample(self._observed(candidate, plan), inputs, warm_up, seed)

    def complete(self, baseline: Subject, cases: list[Case]) -> list[Case]:
        """A stated answer says nothing of effects, so the baseline is asked for those."""
        if stated := [case for case in cases if case.effects is None]:
            observed = iter(self._with_effects(baseline, stated))
            cases = [next(observed) if case.effects is None else case for case in cases]
        is_open = "arguments" not in self.options.waive and not self._works_in_place
        if is_open and any(works_in_place(c) for c in cases if "arguments" in c.effects):
            self._works_in_place = True
        if self.plan.seeded and not self._draws_at_random and any(map(draws_at_random, cases)):
            self._draws_at_random = True
        if self._unstable is None and cases:
            self._unstable = []
            self._compare_with_itself(baseline, cases[:_RERUN])
        return cases

    def judge(self, case: Case, answer: Answer) -> bool:
        if not self._observes:
            return super().judge(case, answer)
        return self._judge.difference(case, answer) is None

    def show(self, case: Case) -> str | None:
        return self._spelt(case)

    def explain(self, case: Case, answer: Answer) -> str | None:
        found = self._judge.difference(case, answer) if self._observes else None
        if found is None:
            return None
        if (
            found.aspect in ("value", "exception")
            and found.where.startswith("result")
            and not self.options.check
            and _is_short(case, answer)
        ):
            return None
        return f"on {self._spelt(case)} it {found.sentence}"

    def prove(self, candidate: Subject, baseline: Subject, draw: Draw) -> Proof | None:
        if not self._observes or ACCURACY in self.setup.metrics:
            return None
        from heldapart.seats.swordsman.hunt.verdict import Terms, hunt

        def describe(case: Case, answer: Answer) -> str:
            found = self._judge.difference(case, answer)
            return found.sentence if found else "differs"

        options = self.options
        seconds = 0 if self.setup.ceiling else options.hunt  # a ceiling allows wrong answers
        terms = Terms(
            options.call,
            seconds,
            describe,
            self._spelt,
            self._valid,
            options.vary_rows,
            options.build,
        )
        new, old = (self._observed(subject, self.plan) for subject in (candidate, baseline))
        return hunt(self, terms, new, old, draw)

    def warnings(self, baseline: Subject, cases: Sequence[Case]) -> Sequence[str]:
        found = []
        if waived := [f"{ASPECTS[name]} (`{name}`)" for name in self.options.waive]:
            found.append(f"Not compared, as the harness waives them: {'; '.join(waived)}.")
        if not self._judge.rules.figures:
            found.append("Numbers in the output are not compared: the baseline's vary by run.")
        if varying := [f"{ASPECTS[name]} (`{name}`)" for name in self._unstable or ()]:
            found.append(
                f"Not compared, as the baseline's differ from run to run: {'; '.join(varying)}."
            )
        if self._observes and not self.options.hunt:
            found.append("No counterexample is hunted for, as the harness sets `hunt: 0`.")
        if self._valid and (refused := sum(not self._valid(case) for case in cases)):
            found.append(
                f"{self.options.valid} refuses or raises on {refused:,} of {len(cases):,} cases "
                "of the harness's own, so the hunt may be kept from inputs that matter."
            )
        return found

    @functools.cached_property
    def _properties(self) -> set[str]:
        return properties(self.setup.baseline)

    def _spelt(self, case: Case, longest: int = _LONGEST_CALL) -> str:
        from heldapart.seats.swordsman.hunt.wording import call

        return call(self.options.call, case, longest, self._properties)

    def _observed(self, subject: Subject, plan: Plan) -> Subject:
        return plan.applied_to(subject) if self._observes else subject

    def _with_effects(self, baseline: Subject, cases: list[Case]) -> list[Case]:
        cases = [Case(case.input, case.expected, case.raises, {STATED: None}) for case in cases]
        if objects := [case for case in cases if holds_objects(case.expected)]:
            echo = self._observed(baseline, replace(self.plan, echo=True, repeats=False))
            made = echo.calls(self.options.call, [[case.expected] for case in objects])
            for case, answer in zip(objects, made, strict=True):
                if answer.fault or answer.raised:
                    why = answer.fault or f"{answer.raised}: {answer.detail}"
                    raise BadInput(f"An expected answer cannot be built: {why[:200]}.")
                case.effects[BUILT] = answer.effects.get("returned") or face(answer.value)
        try:
            answers = self.ask(baseline, [case.input for case in cases])
            for case, answer in zip(cases, answers, strict=True):
                if answer.fault:
                    break  # it is too slow for these cases, which is why their answers are stated
                if self.judge(case, answer):
                    case.effects |= {**answer.effects, STATED: [answer.value]}
        except CandidateFault:
            pass  # the gate's own test reports a baseline that cannot be loaded
        return cases

    def _compare_with_itself(self, baseline: Subject, cases: list[Case]) -> None:
        """What the baseline does not repeat, such as a printed process id, cannot be compared."""
        effects = [case.effects for case in cases]
        if any("globals" in one or one.get("repeats", {}).get("again") for one in effects):
            # Its calls depend on earlier ones, so both sides have to make them in one order.
            self.capabilities = replace(self.capabilities, divisible=False)
        if not any(_MAY_VARY & {*one} or "methods" in one.get("repeats", ()) for one in effects):
            return
        unstable: list[str] = []
        for case, answer in zip(cases, self.ask(baseline, [c.input for c in cases]), strict=True):
            while not answer.fault and (found := self._judge.difference(case, answer)):
                if found.aspect not in (*_MAY_VARY, "repeats"):
                    break
                wordy = replace(self._judge, rules=replace(self._judge.rules, figures=False))
                if wordy.difference(case, answer) is None:  # only a number in the text varies
                    self._judge = wordy
                    break
                unstable.append(found.aspect)
                rules = replace(self._judge.rules, waive=[*self.options.waive, *unstable])
                self._judge = replace(self._judge, rules=rules)
        self._unstable = unstable


def _is_short(case: Case, answer: Answer) -> bool:
    """Whether the two values, written out, say it best."""
    is_plain = not any("returned" in (side.effects or ()) for side in (case, answer))
    return is_plain and len(shown(case.expected)) + len(shown(answer.value)) < 120


def _predicate(valid: Callable[..., Any]) -> Callable[[Case], bool]:
    """An input on which it raises is not valid."""

    def is_valid(case: Case) -> bool:
        given = copy.deepcopy(functions.as_arguments([case.input])[0])
        try:
            return bool(valid(**given) if type(given) is dict else valid(*given))
        except Blocked:
            raise
        except Exception:
            return False

    return is_valid


def _checker(check: Callable[..., Any]) -> Callable[[Case, Any], bool]:
    """`check(*arguments, answer)`. It also gets the baseline's answer if it takes `expected`."""
    takes_expected = "expected" in inspect.signature(check).parameters

    def is_right(case: Case, value: Any) -> bool:
        given = copy.deepcopy(functions.as_arguments([case.input])[0])
        more = {"expected": case.expected} if takes_expected else {}
        right = check(*(given.values() if type(given) is dict else given), value, **more)
        return type(right).__name__ in ("bool", "bool_") and bool(right)

    return is_right
