"""The `prompt` gate: a solver model answers each case under the artefact, and code scores it."""

import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from heldapart.core import plain
from heldapart.core.candidate import Candidate
from heldapart.core.cases import ANY_OF, UNSTATED, Answer, Case
from heldapart.core.errors import BadInput, Blocked, CandidateFault, HeldapartError, UnsoundGate
from heldapart.core.terminal import clip
from heldapart.core.yamlfile import Settings
from heldapart.gap.acceptance import ACCURACY, METERED
from heldapart.models.calls import Calls
from heldapart.models.messages import Reply, Request, split_reasoning
from heldapart.models.retry import PromptTooLong
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman import answers, scorers
from heldapart.seats.swordsman.base import Capabilities, Gate, Setup
from heldapart.seats.swordsman.programs import in_order

_LONGEST_REPLY = 4096  # tokens, where the solver's seat sets no `max_tokens`
_PLACEHOLDER = re.compile(r"\{\{ ?([\w -]{1,100}?) ?\}\}|\{([\w -]{1,100})\}")
_ENOUGH_TO_VARY = 10
_SCORERS = {
    "exact": "The whole reply must be the expected answer exactly.",
    "normalised": "The whole reply must be the expected answer, in any case and punctuation.",
    "number": "The last number in the reply must be the expected one.",
    "regex": "The reply must match the expected answer, a regular expression.",
    "json": "The last JSON value in the reply must be the expected one.",
}
_UNREADABLE = {
    "truncated": "gave a reply that was cut off",
    "refused": "was refused by the solver",
    "empty": "gave an empty reply",
}


class PromptOptions(Settings):
    prompt: str = Field(min_length=1)
    """The solver: a model such as openai:MODEL, a seat's name, or a function as solver.py:reply."""
    scorer: str = "normalised"
    """exact, normalised, number, regex, json, or a function of your own as score.py:name."""
    pattern: str | None = None
    """For `regex`: the first group of its last match is the answer."""
    field: str | None = None
    """For `json`: where the answer is, such as `result.label`."""
    tolerance: float = Field(default=0, ge=0, lt=1)
    """For `number`: how far it may be from the expected one, as a share of it."""
    instructions: str = ""
    """Text that the solver gets before the artefact, and that the Mage cannot change."""
    concurrency: int = Field(default=8, ge=1, le=256)
    """Calls to the solver at once, for each candidate."""

    @field_validator("scorer")
    @classmethod
    def _is_a_scorer(cls, scorer: str) -> str:
        name = scorer.strip().lower().replace("normalized", "normalised")
        if name not in _SCORERS and not (":" in scorer and scorer.split(":")[-1].isidentifier()):
            raise ValueError(f"give one of {', '.join(_SCORERS)}, or score.py:function")
        return name if name in _SCORERS else scorer

    @field_validator("pattern")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"this is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _options_fit_the_scorer(self) -> Self:
        for option, scorer in (("pattern", "regex"), ("field", "json"), ("tolerance", "number")):
            if getattr(self, option) and self.scorer != scorer:
                raise ValueError(f"`{option}` needs `scorer: {scorer}`")
        return self


class PromptGate(Gate):
    """Gives the artefact and each input to a solver model, and scores the reply with code."""

    Options = PromptOptions
    text_cases = True
    uses_baseline = False
    runs_candidate = False
    options: PromptOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.capabilities = Capabilities(forecast=self.forecast)
        for name in set(METERED) & set(setup.metrics):
            raise BadInput(f"The prompt gate cannot measure `{name}`.", "Use `words` for its cost.")
        options = self.options
        is_current = setup.rules_version > 1
        same = scorers.with_symbols if is_current else scorers.normalised
        built_in = {
            "exact": scorers.exact,
            "normalised": same,
            "number": scorers.number(options.tolerance),
            "regex": scorers.regex(options.pattern, same),
            "json": scorers.json_field(options.field, same),
        }
        self._is_own = options.scorer not in built_in
        self._scorer: Any = setup.load(options.scorer) if self._is_own else built_in[options.scorer]
        if is_current:
            is_search = options.scorer == "regex" and not options.pattern
            self.questions = "shown" if self._is_own or is_search else "scored"
        if self.questions == "scored":
            self._scorer = answers.published(self._scorer, options.scorer in ("regex", "json"))
        self._takes_input = self._is_own and _takes_input(self._scorer, options.scorer)
        self._function: Any = None
        if options.prompt.rpartition(":")[0].endswith(".py"):
            self._function = setup.load(options.prompt)
            self.caveat = (
                f"The solver was the harness's own function {options.prompt.rpartition('/')[2]}; "
                "heldapart called no model."
            )

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        files = (name.rpartition(":")[0] for name in (options.scorer, options.prompt))
        return [file for file in files if file.endswith(".py")], ()

    def _scoring(self) -> str:
        options = self.options
        scoring = _SCORERS.get(options.scorer, "A function compares it with the expected answer.")
        if options.pattern:
            scoring = f"The answer is read from the reply with the pattern `{options.pattern}`."
        elif options.field:
            scoring = f"The reply must hold JSON whose field `{options.field}` is the answer."
        return scoring

    def describe(self) -> str:
        options, scoring = self.options, self._scoring()
        before = f" It is told first: {options.instructions}" if options.instructions else ""
        return (
            "A solver model gets the artefact as its system message and each input as the user's "
            "message. If the artefact holds {input}, {question}, or an input's field in braces, "
            f"that is filled in and the artefact is the user's message. {scoring}{before}"
        )

    def preview(self, case: Case) -> Sequence[str]:
        request, options = self._request(_joined(self.setup.baseline), case.input), self.options
        system = f"the system message {clip(request.system, 200)!r} and " if request.system else ""
        user = (
            request.user
            if len(request.user) < 900
            else f"{request.user[:450]} … {request.user[-450:]}"
        )
        lines = [f"For the first example, the solver gets {system}the user message {user!r}."]
        if self.questions == "scored":
            lines.append(
                f"A right reply has to {answers.in_words(case.expected)}. {self._scoring()}"
            )
        if isinstance(case.expected, list) and options.scorer != "json" and not self._is_own:
            lines.append("If any one item of that list is right, set `gap.columns.answer_is: any`.")
        return lines

    def check_case(self, case: Case) -> None:
        if case.raises:
            raise BadInput("a solver raises no exceptions.", "Give the answer instead.")
        if not self._is_own:
            if not case.is_answered:
                raise BadInput(
                    "it has no answer.", "Add one, or name its column in `gap.columns.expected`."
                )
            self._scorer("", case.expected)

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        text = _joined(candidate.candidate)
        if self._function:
            yield from (self._own_reply(text, given, candidate.held) for given in inputs)
            return

        def answer(position: int) -> Answer:
            # The position keeps a repeated input from being answered by one stored reply.
            asked = plain.dumps([candidate.occasion, position, inputs[position]])
            key = f"solver/{hashlib.sha256(asked.encode()).hexdigest()}"
            try:
                reply = self._reply(self._request(text, inputs[position]), key, candidate.held)
            except PromptTooLong as error:
                if not candidate.held:
                    raise CandidateFault(error.message) from None
                return Answer(fault="was too long for the solver")
            return Answer(reply.text) if reply.complete else Answer(fault=_UNREADABLE[reply.ending])

        # One call first: a wrong key is met once, and the server's prompt cache is filled.
        yield from map(answer, range(len(inputs))[:1])
        yield from in_order(answer, range(1, len(inputs)), self.options.concurrency)

    def judge(self, case: Case, answer: Answer) -> bool:
        if self._is_own:
            expected = None if case.expected is UNSTATED else case.expected
            more = [case.input] if self._takes_input else []
            right = self._scorer(answer.value, expected, *more)
            if right and right != 1 and not isinstance(right, re.Match):
                raise Blocked(
                    f"{self.options.scorer} returned neither True nor False.",
                    "A reply is right or wrong: there are no part marks.",
                )
            return bool(right)
        try:
            self.check_case(case)
        except BadInput:
            raise Blocked(
                f"A case has no answer that the scorer `{self.options.scorer}` can use.",
                "Have the generator return one as `expected`.",
            ) from None
        return bool(self._scorer(answer.value, case.expected))

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        """A blank is worth the solver's time only where it would win, as the shortest text."""
        if len(cases) >= _ENOUGH_TO_VARY and cases[0].is_answered:
            first = cases[0].expected
            first = first.get(ANY_OF, [first])[0] if isinstance(first, dict) else first
            constant = Answer(scorers.as_text(first))
            if all(self._passes(case, constant) for case in cases):
                raise UnsoundGate(
                    "The scorer finds one constant reply right on every example.",
                    "Give it cases whose answers vary.",
                )
        return {} if self.setup.metrics[0] == ACCURACY else super().known_bad(cases)

    def forecast(self, examples: Sequence[Case]) -> dict[str, Any] | None:
        """One call to the solver, on the longest example."""
        if self._function:
            return None
        longest = max((case.input for case in examples), key=lambda given: len(str(given)))
        request = self._request(_joined(self.setup.baseline), longest)
        return self._calls.forecast(self._calls.model(self.options.prompt), request)

    @property
    def _calls(self) -> Calls:
        if self.setup.calls is None:
            raise Blocked(
                "The prompt gate cannot reach its solver from here.",
                "Run it without a cluster, from a harness folder of your own.",
            )
        return self.setup.calls

    def _passes(self, case: Case, answer: Answer) -> bool:
        try:
            return self.judge(case, answer)
        except Blocked:
            raise
        except Exception:  # a scorer of the user's own that cannot read this reply
            return False

    def _request(self, text: str, given: Any) -> Request:
        fields = given if isinstance(given, dict) else {}
        values = {str(name): scorers.as_text(value) for name, value in fields.items()}
        whole = "\n".join(f"{name}: {value}" for name, value in values.items())
        values.setdefault("input", whole if fields else scorers.as_text(given))
        if not fields:
            values["question"] = values["input"]
        instructions = self.options.instructions
        if any((a or b) in values for a, b in _PLACEHOLDER.findall(text)):
            system = instructions
            user = _PLACEHOLDER.sub(lambda found: values.get(found[1] or found[2], found[0]), text)
        else:
            system, user = f"{instructions}\n\n{text}".strip(), whole or values["input"]
        return Request(system, user if user.strip() else "(empty)", max_tokens=_LONGEST_REPLY)

    def _answer_in(self, reply: str) -> str:
        """A solver function's reply, less any inline reasoning of the model behind it."""
        return split_reasoning(reply)[1] if self.setup.rules_version > 1 else reply

    def _own_reply(self, text: str, given: Any, held: bool) -> Answer:
        """A function that raises is out of order, unless it can answer under the baseline."""

        def attempt(artefact: str) -> Answer:
            request = self._request(artefact, given)
            try:
                reply = self._function(request.system, request.user)
            except Blocked:
                raise
            except Exception as error:
                detail = "" if held else f": {clip(str(error), 300)}"  # it may quote the witness
                return Answer(fault=f"made the solver raise {type(error).__name__}{detail}")
            return Answer("" if reply is None else self._answer_in(str(reply)))

        if not (answer := attempt(text)).fault:
            return answer
        if fault := attempt(_joined(self.setup.baseline)).fault:
            raise Blocked(
                f"{self.options.prompt} cannot answer: even the baseline {fault.rstrip('.')}.",
                "It is called as reply(system, user), and returns text.",
            )
        return attempt(text)

    def _reply(self, request: Request, key: str, held: bool) -> Reply:
        calls = self._calls
        if stored := calls.stored(key):
            return stored
        model = calls.model(self.options.prompt)
        try:
            return calls.ask(model, request, role="solver", key=key, private=True)
        except (BadInput, Blocked) as error:
            if not held or isinstance(error, PromptTooLong):
                raise
            # What the server said, after the colon, may quote the witness.
            what = error.message.partition(": ")[0].rstrip(".")
            raise Blocked(f"The solver {what}.", error.advice) from None
        except HeldapartError:
            raise
        except Exception as error:  # no code of the candidate's ran, so it is not to blame
            raise Blocked(f"The call to the solver broke down: {type(error).__name__}.") from error


def _joined(candidate: Candidate) -> str:
    return "\n\n".join(map(candidate.text, sorted(candidate.files)))


def _takes_input(scorer: Any, name: str) -> bool:
    for count in (2, 3):
        try:
            inspect.signature(scorer).bind(*range(count))
        except (TypeError, ValueError):
            continue
        return count == 3
    raise BadInput(f"{name} is not a scorer.", "Define it as `def right(reply, expected) -> bool`.")
